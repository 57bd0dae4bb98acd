//! What an image is for, and how far that was followed, in words and as JSON.

use serde::Serialize;

use super::path;
use analysis::finding::unique;
use analysis::graph::{ImageKind, Site};
use analysis::model::{Coverage, Stop};
use analysis::report::Report;
use analysis::verdict::Reason;
use facts::base::secrets;
use facts::base::text::{count, list};

#[derive(Serialize)]
pub struct CoverageJson<'a> {
    kind: ImageKind,
    gpu: bool,
    command: Vec<String>,
    stop: Option<StopJson>,
    stated: &'a [String],
    python_modules: usize,
    source_files: usize,
    elf_files: usize,
    unknown_commands: usize,
    chosen: usize,
    side_commands: Vec<String>,
    unknown_places: &'a [String],
    gpu_packages: usize,
    taken_for: String,
    followed: String,
}

#[derive(Serialize)]
struct StopJson {
    reason: &'static str,
    site: Option<Site>,
}

pub fn json(report: &Report) -> CoverageJson<'_> {
    let coverage = &report.coverage;
    CoverageJson {
        kind: coverage.kind,
        gpu: coverage.is_meant_for_gpu,
        command: path::names(&coverage.main),
        stop: stop_json(report),
        stated: &coverage.stated,
        python_modules: coverage.python_modules,
        source_files: coverage.source_files,
        elf_files: coverage.elf_files,
        unknown_commands: coverage.unknown_commands,
        chosen: coverage.chosen.len(),
        side_commands: coverage.sides.iter().map(ToString::to_string).collect(),
        unknown_places: &report.unknown_places,
        gpu_packages: coverage.gpu_packages,
        taken_for: purpose(coverage),
        followed: followed(coverage),
    }
}

/// Why there is no application, or else the first place where following it ended.
fn stop_json(report: &Report) -> Option<StopJson> {
    let reason = match &report.coverage.stop {
        Some(Stop::NoEntryPoint) => "no-entry-point",
        Some(Stop::Interactive) => "interactive",
        Some(Stop::Failure) => "cannot-start",
        Some(Stop::AbsentApplication(_)) => "absent-application",
        None => {
            let gaps = report.gaps();
            let told = gaps.iter().find(|told| matches!(told.gap.reason, Reason::Unbounded(_)))?;
            let file = told.gap.file.as_deref().map(secrets::hide);
            let site = file.zip(told.gap.line).map(|(file, line)| Site { file: file.into(), line });
            return Some(StopJson { reason: told.kind(), site });
        }
    };
    Some(StopJson { reason, site: None })
}

/// "its command: /start.sh → uvicorn → main"
pub fn purpose(coverage: &Coverage) -> String {
    let gpu = if coverage.is_meant_for_gpu { ", on a GPU" } else { "" };
    let command = path::line(&path::names(&coverage.main));
    let installed = "what its author installed";
    secrets::hide(&match &coverage.stop {
        _ if coverage.is_loose => "its GPU code".to_owned(),
        Some(Stop::NoEntryPoint) => format!("{installed}{gpu}, since it has no command"),
        _ if coverage.kind == ImageKind::Toolbox => {
            format!("{installed}{gpu}, since {command} leaves open what is run")
        }
        Some(Stop::Failure) => format!("its command{gpu}: {command}, which cannot start"),
        Some(Stop::AbsentApplication(name)) => {
            format!("its command{gpu}: {command}, which does not find {name}")
        }
        _ => format!("its command{gpu}: {command}"),
    })
}

/// "the user 1000; a read-only root; 1 mount at /data". It never shows the value of a variable.
pub fn conditions(report: &Report) -> Option<String> {
    let deployment = &report.deployment;
    let mut parts =
        Vec::from_iter(deployment.run_by.iter().map(|name| format!("the settings of {name}")));
    parts.extend(deployment.user.iter().map(|user| format!("the user {user}")));
    parts.extend(deployment.workdir.iter().map(|dir| format!("the directory {dir}")));
    parts.extend(deployment.is_read_only.then(|| "a read-only root".to_owned()));
    if !deployment.volumes.is_empty() {
        let targets = list(deployment.volumes.iter().map(|it| &it.target), 4);
        parts.push(format!("{} at {targets}", count(deployment.volumes.len(), "mount")));
    }
    if !report.unknown_places.is_empty() {
        parts.push(format!("unknown files in {}", list(&report.unknown_places, 4)));
    }
    parts.extend(
        deployment.has_unknown_variables.then(|| "variables that were not read".to_owned()),
    );
    (!parts.is_empty()).then(|| secrets::hide(&parts.join("; ")))
}

/// "the command through 312 Python modules and 41 ELF files; 2 GPU packages"
pub fn followed(coverage: &Coverage) -> String {
    let mut parts = Vec::new();
    let mut starts: Vec<_> = coverage.sides.iter().map(ToString::to_string).collect();
    starts.extend_from_slice(&coverage.stated);
    if !coverage.main.is_empty() {
        starts.insert(0, "the command".to_owned());
    }
    if !starts.is_empty() {
        let mut through = count(coverage.elf_files, "ELF file");
        if coverage.source_files > 0 {
            through = format!("{} and {through}", count(coverage.source_files, "source file"));
        }
        if coverage.python_modules > 0 {
            through = format!("{} and {through}", count(coverage.python_modules, "Python module"));
        }
        parts.push(format!("{} through {through}", list(starts, 3)));
    }
    if coverage.gpu_packages > 0 {
        parts.push(count(coverage.gpu_packages, "GPU package"));
    }
    let names = secrets::hide(&list(unique(&coverage.chosen), 4));
    match coverage.chosen.len() {
        0 => {}
        1 => parts.push(format!("1 program or package that its author chose ({names})")),
        chosen => {
            parts.push(format!("{chosen} programs and packages that its author chose ({names})"))
        }
    }
    if coverage.unknown_commands > 0 {
        parts.push(format!(
            "not {} whose name is unknown",
            count(coverage.unknown_commands, "command")
        ));
    }
    if coverage.is_loose {
        return "each ELF file by itself".to_owned();
    } else if parts.is_empty() {
        return "nothing that must work; name a program with --entry".to_owned();
    }
    parts.join("; ")
}
