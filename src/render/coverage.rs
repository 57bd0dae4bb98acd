//! What an image was taken to be for, and how far that was followed, in words and as JSON.

use serde::Serialize;

use super::path;
use analysis::graph::{ImageKind, Site};
use analysis::launch::Gap;
use analysis::model::{Coverage, Stop};
use facts::base::secrets;
use facts::base::text::{count, list};

#[derive(Serialize)]
pub struct CoverageJson<'a> {
    kind: ImageKind,
    gpu: bool,
    command: Vec<String>,
    stop: Option<StopJson<'a>>,
    stated: &'a [String],
    python_modules: usize,
    source_files: usize,
    elf_files: usize,
    unknown_commands: usize,
    chosen: usize,
    gpu_packages: usize,
    taken_for: String,
    followed: String,
}

#[derive(Serialize)]
struct StopJson<'a> {
    reason: &'static str,
    site: Option<&'a Site>,
}

pub fn json(coverage: &Coverage) -> CoverageJson<'_> {
    CoverageJson {
        kind: coverage.kind,
        gpu: coverage.is_meant_for_gpu,
        command: path::names(&coverage.main),
        stop: coverage.stop.as_ref().map(stop_json),
        stated: &coverage.stated,
        python_modules: coverage.python_modules,
        source_files: coverage.source_files,
        elf_files: coverage.elf_files,
        unknown_commands: coverage.unknown_commands,
        chosen: coverage.chosen,
        gpu_packages: coverage.gpu_packages,
        taken_for: taken_for(coverage),
        followed: followed(coverage),
    }
}

fn stop_json(stop: &Stop) -> StopJson<'_> {
    let (reason, site) = match stop {
        Stop::NoEntryPoint => ("no-entry-point", None),
        Stop::Interactive => ("interactive", None),
        Stop::Unfollowed => ("not-followed", None),
        Stop::Failure => ("cannot-start", None),
        Stop::Gap(gap) => ("unknown-command", gap.site.as_ref()),
        Stop::AbsentApplication(_) => ("absent-application", None),
        Stop::ImportNotFound(_, site) => ("import-not-found", Some(site)),
        Stop::ComputedImport(site) => ("computed-import", Some(site)),
        Stop::Framework(_) => ("framework", None),
    };
    StopJson { reason, site }
}

/// "an application: /start.sh → uvicorn → main"
pub fn taken_for(coverage: &Coverage) -> String {
    let gpu = if coverage.is_meant_for_gpu { " for a GPU" } else { "" };
    let command = path::line(&path::names(&coverage.main));
    let Some(stop) = &coverage.stop else { return format!("an application{gpu}: {command}") };
    let why = match stop {
        Stop::NoEntryPoint => "it has no command".to_owned(),
        Stop::Interactive => format!("{command} leaves open what is run"),
        Stop::Unfollowed => format!("what {command} runs is not followed"),
        Stop::Failure => format!("{command} cannot start"),
        Stop::Gap(Gap { site: Some(site), .. }) => format!("it is not known what {site} runs"),
        Stop::Gap(_) => format!("it is not known what {command} runs"),
        Stop::AbsentApplication(name) => format!("{command} runs {name}, which was not found"),
        Stop::ImportNotFound(name, site) => format!("{site} imports {name}, which was not found"),
        Stop::ComputedImport(site) => format!("{site} imports a name that it computes"),
        Stop::Framework(name) => {
            format!("{command} uses {name}, whose configuration is not followed")
        }
    };
    secrets::hide(&format!("a toolbox{gpu}, since {why}"))
}

/// "the command through 312 Python modules and 41 ELF files; 2 GPU packages"
pub fn followed(coverage: &Coverage) -> String {
    let mut parts = Vec::new();
    let mut starts: Vec<_> = coverage.stated.iter().map(String::as_str).collect();
    if !coverage.main.is_empty() {
        starts.insert(0, "the command");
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
    match coverage.chosen {
        0 => {}
        1 => parts.push("1 program or package that its author chose".to_owned()),
        chosen => parts.push(format!("{chosen} programs and packages that its author chose")),
    }
    if coverage.unknown_commands > 0 {
        parts.push(format!(
            "not {} whose name is unknown",
            count(coverage.unknown_commands, "command")
        ));
    }
    if parts.is_empty() {
        return "nothing that must work; name a program with --entry".to_owned();
    }
    parts.join("; ")
}
