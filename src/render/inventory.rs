//! What is in an image, in words.

use bytesize::ByteSize;

use super::path;
use super::style::{BOLD, PLAIN, Page};
use super::wording::{self, Line, shortened};
use analysis::gpu::{Compatibility, Matrix};
use analysis::inventory::{Environment, EnvironmentKind, Library, Provenance, Waste, WasteKind};
use analysis::report::Report;
use facts::base::path::parent;
use facts::base::text::{count, list, shell_word};
use facts::elf::CpuLevel;

pub fn text(report: &Report, width: Option<usize>) -> String {
    let mut page = Page::new(width);
    page.line(BOLD, &report.origin.reference);
    let digest = report.origin.digest.iter().map(|digest| ("digest", digest.to_string()));
    for (label, line) in digest.chain(lines(report)) {
        page.field(0, label, PLAIN, &line);
    }
    for (label, line) in wording::verdict_lines(report) {
        page.field(0, label, PLAIN, &line);
    }
    if let Some(finding) = report.first_blocker() {
        page.field(0, "fails", PLAIN, &report.message_of(finding));
    }
    let hint = if report.findings.is_empty() { "" } else { "; `loadline check` lists them" };
    page.field(0, "findings", PLAIN, &(wording::summary(report) + hint));
    page.finish()
}

pub fn lines(report: &Report) -> Vec<Line> {
    let inventory = &report.inventory;
    let system = [&inventory.distribution, &inventory.c_library].into_iter().flatten();
    let system: Vec<_> = system.chain([&inventory.architecture]).map(String::as_str).collect();
    let mut lines = vec![("system", system.join(", "))];
    lines.extend(provenance(report));
    if !report.coverage.is_loose {
        lines.push(("starts", start(report)));
        lines.push(("as", inventory.user.clone().unwrap_or("whoever runs Apptainer".to_owned())));
    }
    if !inventory.apps.is_empty() {
        lines.push(("apps", list(&inventory.apps, 12)));
    }
    if !inventory.tools.is_empty() {
        lines.push(("tools", list(&inventory.tools, 12)));
    }
    lines.extend(inventory.environments.iter().map(environment));
    lines.extend(inventory.libraries.iter().map(|it| ("loads", library(it))));
    match &report.requirements {
        Some(requirements) => lines.extend(wording::requirement_lines(requirements)),
        None if let Compatibility::Judged(Matrix { least: Some((least, user)), .. }) =
            &report.compatibility =>
        {
            let need = format!("driver {least} or later, for {user}");
            lines.push(("requires", format!("no GPU as it starts; to use one, {need}")));
        }
        None if report.coverage.is_meant_for_gpu => {
            let why = "it is meant for a GPU, but no GPU code was seen to load";
            lines.push(("requires", format!("unknown: {why}")));
        }
        None => lines.push(("requires", "no GPU that could be seen".to_owned())),
    }
    lines.extend(inventory.cpu_level.map(|level| match level {
        CpuLevel::Baseline => ("CPU", "any x86-64, as far as its files state".to_owned()),
        level => ("CPU", format!("{level} or later")),
    }));
    lines.extend(inventory.waste.iter().map(|it| ("waste", waste(report, it))));
    lines
}

fn provenance(report: &Report) -> Vec<Line> {
    let Provenance { bytes, created, base, labels } = &report.inventory.provenance;
    let mut lines = vec![("size", format!("{} unpacked", ByteSize(*bytes).display().si()))];
    lines.extend(created.clone().map(|time| ("built", time)));
    lines.extend(base.clone().map(|name| ("from", name)));
    // Apptainer writes the date and the base as labels, which the lines above have shown.
    let own = labels.iter().filter(|(name, _)| !name.starts_with("org.label-schema."));
    let short = own.map(|(name, value)| {
        format!(
            "{}={}",
            name.trim_start_matches("org.opencontainers.image."),
            wording::cut(value, 60)
        )
    });
    lines.extend(Some(list(short, 6)).filter(|it| !it.is_empty()).map(|it| ("labels", it)));
    lines
}

fn start(report: &Report) -> String {
    let words: Vec<_> = report.inventory.command.iter().map(|word| shell_word(word)).collect();
    let (command, names) =
        (wording::cut(&words.join(" "), 200), path::names(&report.coverage.main));
    match names.last() {
        _ if words.is_empty() => "nothing by itself".to_owned(),
        Some(end) if !command.contains(end) => format!("{command}, which leads to {end}"),
        _ => command,
    }
}

fn environment(environment: &Environment) -> Line {
    let Environment { kind, path, python, packages, frameworks } = environment;
    let kind = match kind {
        EnvironmentKind::System => "",
        EnvironmentKind::Venv => " in a virtual environment",
        EnvironmentKind::Conda => " from conda",
    };
    let mut contents = count(*packages, "package");
    if !frameworks.is_empty() {
        contents += &format!(", with {}", list(frameworks.iter().map(ToString::to_string), 8));
    }
    match python {
        Some(version) => ("Python", format!("{version}{kind}, {path}: {contents}")),
        None => ("conda", format!("{path}: {contents}")),
    }
}

fn library(Library { name, release, path, is_static, used_by }: &Library) -> String {
    let release = release.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
    match is_static {
        true => format!("{name}{release}, linked into {}", shortened(path)),
        false => {
            format!("{name}{release} from {}, for {}", shortened(parent(path)), list(used_by, 2))
        }
    }
}

fn waste(report: &Report, Waste { kind, bytes, paths, layer }: &Waste) -> String {
    let size = ByteSize(*bytes).display().si();
    let layer = layer
        .and_then(|index| report.layers.get(usize::from(index)))
        .filter(|it| it.digest.is_some());
    let step = layer.map_or("the step that installs it".to_owned(), |layer| {
        format!(
            "layer {}{}",
            layer.index,
            layer.step().map(|it| format!(" ({it})")).unwrap_or_default()
        )
    });
    let first = shortened(paths.first().map_or("", String::as_str));
    match kind {
        WasteKind::UnusedCuda { instead, is_in_wheels } => {
            let advice = match is_in_wheels {
                true => format!("Leave NVIDIA's wheels out of {step}, or use a base without CUDA"),
                false => format!(
                    "Unless something is compiled against them, use a base without CUDA, or drop {step}"
                ),
            };
            format!(
                "{size} of CUDA that nothing loads: {} such as {first}, whose users get {}. {advice}",
                count(paths.len(), "file"),
                shortened(instead)
            )
        }
        WasteKind::PackageCache { manager, advice } => {
            format!("{size} in the cache of {manager}, {}. In {step}, {advice}", list(paths, 3))
        }
        WasteKind::DeletedLater { deleted_by } => format!(
            "{size} that layer {deleted_by} deletes or replaces, and that are still downloaded. The largest \
            part is {first}, from {step}; change it in that step"
        ),
    }
}
