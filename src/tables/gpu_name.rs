//! Finds a GPU's model in the names that `nvidia-smi`, Slurm and Kubernetes give it.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::GpuModel;

/// What a site may run together with a model, before it and after it.
static MAKER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new("^(nvidia|nv|tesla|geforce|grid|gpu)*$").ok());
static VARIANT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^(ti|super|[dlx]|nvl|nvlink|sxm\d?|pcie?|hbm\de?|mig|[1-9]\d{0,2}gb?)*$").ok()
});

/// The longest name wins, so that `RTX A4000` is no `A40` and `Quadro RTX 6000` no `RTX 6000 Ada`.
pub fn model<'m>(models: &'m [GpuModel], name: &str) -> Option<&'m GpuModel> {
    let given = words(name);
    // Runs of neighbouring words are joined, so that `rtx3090` and `RTX 3090` are the same.
    let mut runs = Vec::new();
    for start in 0..given.len() {
        for end in start + 1..=given.len() {
            runs.push(given[start..end].concat());
        }
    }
    // Words are only taken apart where no model stands whole, since `A100 80GB` is no `A10 0`.
    longest(models, |name| runs.iter().any(|run| run == name))
        .or_else(|| longest(models, |name| runs.iter().any(|run| is_variant(run, name))))
}

fn longest(models: &[GpuModel], fits: impl Fn(&str) -> bool) -> Option<&GpuModel> {
    let mut best: Option<(usize, &GpuModel)> = None;
    for model in models {
        for name in &model.names {
            let name = words(name).concat();
            // Of two names of one length the earlier row's wins, and users' rows come first.
            if best.is_none_or(|(longest, _)| name.len() > longest) && fits(&name) {
                best = Some((name.len(), model));
            }
        }
    }
    best.map(|(_, model)| model)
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
