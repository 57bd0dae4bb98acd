//! Finds a GPU's model in the names that `nvidia-smi`, Slurm and Kubernetes give it.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

/// What a site may run together with a model, before it and after it.
static MAKER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^(\d{1,2}x|nvidia|nv|tesla|geforce|grid|gpu|amd|radeon|instinct|pro)*$").ok()
});
static VARIANT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r"^(ti|super|[dlx]|nvl|nvlink|sxm\d?|pcie?|hbm\de?|mig|xtx?|gre|oam|vf|[1-9]\d{0,2}gb?)*$",
    )
    .ok()
});

/// A run of neighbouring words, joined, so that `rtx3090` and `RTX 3090` are the same.
struct Run {
    text: String,
    words: Range<usize>,
}

/// Each model in a name, in the order of the name. `models` has each of them under each of its names.
pub fn models<Model: Copy>(models: &[(&String, Model)], name: &str) -> Vec<Model> {
    let given = words(name);
    let mut runs = Vec::new();
    for start in 0..given.len() {
        for end in start + 1..=given.len() {
            runs.push(Run { text: given[start..end].concat(), words: start..end });
        }
    }
    let mut found = Vec::new();
    // Words are only taken apart where no model stands whole, since `A100 80GB` is no `A10 0`.
    while let Some((model, taken)) = longest(models, &runs, |run, name| run == name)
        .or_else(|| longest(models, &runs, is_variant))
    {
        runs.retain(|run| run.words.end <= taken.start || run.words.start >= taken.end);
        found.push((taken.start, model));
    }
    found.sort_by_key(|(start, _)| *start);
    found.into_iter().map(|(_, model)| model).collect()
}

/// The longest name wins, so that `RTX A4000` is no `A40` and `Quadro RTX 6000` no `RTX 6000 Ada`.
fn longest<Model: Copy>(
    models: &[(&String, Model)],
    runs: &[Run],
    fits: fn(&str, &str) -> bool,
) -> Option<(Model, Range<usize>)> {
    let (mut best, mut most_letters) = (None, 0);
    for (name, model) in models {
        let name = words(name).concat();
        // Of two names of one length the earlier row's wins, and users' rows come first.
        if name.len() > most_letters
            && let Some(run) = runs.iter().find(|run| fits(&run.text, &name))
        {
            (best, most_letters) = (Some((*model, run.words.clone())), name.len());
        }
    }
    best
}

fn is_variant(run: &str, name: &str) -> bool {
    let fits = |pattern: &Option<Regex>, text| pattern.as_ref().is_some_and(|it| it.is_match(text));
    run.split_once(name)
        .is_some_and(|(before, after)| fits(&MAKER, before) && fits(&VARIANT, after))
}

/// The first words of a name, in lower case.
fn words(name: &str) -> Vec<String> {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.take(32).map(str::to_lowercase).collect()
}
