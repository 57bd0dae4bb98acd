use std::collections::BTreeMap;

use super::Case;
use super::evidence;
use crate::base::{path, text};
use crate::finding::{Finding, Importance, Severity};
use crate::image::{DataKind, Unreachable};
use crate::launch::Obstacle;
use crate::loader::FaultKind;
use crate::model::Analysis;
use crate::model::flat::Failure;

const USE_BASH: &str = "run the script with bash, as with the first line #!/bin/bash";

pub fn check(case: &Case) -> Vec<Finding> {
    let analysis = case.analysis;
    let mut causes: BTreeMap<&str, Vec<(&Failure, Importance)>> = BTreeMap::new();
    // A command in a branch that may not be taken is often one that the script checks for first.
    let of_entry =
        analysis.launch.failures.iter().filter(|failure| failure.importance > Importance::Optional);
    of_entry.for_each(|failure| {
        causes.entry(&failure.path).or_default().push((failure, failure.importance))
    });
    // Other scripts on PATH only count where they cannot even begin.
    let cannot_begin =
        |failure: &&Failure| failure.through.len() == usize::from(failure.is_interpreter);
    for failure in analysis.script_failures.iter().filter(cannot_begin) {
        causes
            .entry(&failure.path)
            .or_default()
            .push((failure, failure.importance.min(Importance::OnUse)));
    }
    let mut findings: Vec<_> =
        causes.into_values().map(|failures| of_failures(analysis, failures)).collect();
    findings.extend(without_loader(analysis));
    findings.extend(analysis.facts.account.unknown_name.as_ref().map(|name| {
        Finding::new(
            Severity::Error,
            name,
            format!(
                "the container cannot start: USER names {name}, which /etc/passwd or /etc/group \
                 lacks"
            ),
        )
        .fix("create the user in the image, or give USER as a number")
    }));
    findings
}

fn of_failures(analysis: &Analysis, mut failures: Vec<(&Failure, Importance)>) -> Finding {
    failures.sort_by_key(|(_, importance)| std::cmp::Reverse(*importance));
    let (Failure { path: file, obstacle, is_interpreter, through, site, .. }, importance) =
        failures[0];
    let (word, uid) = (text::shell_word(file), analysis.facts.account.user.uid);
    let add_shebang = "start it with a line such as #!/bin/sh".to_owned();
    let (problem, fix) = match obstacle {
        Obstacle::NotOnPath { .. } => {
            ("is not on PATH".to_owned(), format!("install {file}, or add its directory to PATH"))
        }
        Obstacle::Unreachable(Unreachable::Dangling { target }) => {
            (format!("is a dangling link to {target}"), format!("put {target} into the image too"))
        }
        Obstacle::Unreachable(Unreachable::Loop) => {
            ("is a loop of links".to_owned(), "replace the link with the program".to_owned())
        }
        Obstacle::Unreachable(Unreachable::Denied { path }) => (
            format!("is out of reach of USER (uid {uid}): {path} is closed to it"),
            format!("chmod a+rx {}", text::shell_word(path)),
        ),
        Obstacle::Unreachable(_) if *is_interpreter => {
            ("does not exist".to_owned(), format!("install {file}, or correct the #! line"))
        }
        Obstacle::Unreachable(_) => (
            "does not exist".to_owned(),
            format!("copy {file} into the image, or correct the path"),
        ),
        Obstacle::NotAFile => (
            "is a directory, or another thing that is no file".to_owned(),
            "name the program itself".to_owned(),
        ),
        Obstacle::NoExecuteBit => ("is not executable".to_owned(), format!("chmod +x {word}")),
        Obstacle::NotForUser => {
            (format!("may not be run by USER (uid {uid})"), format!("chmod a+rx {word}"))
        }
        Obstacle::OtherArchitecture(abi) => {
            let own = analysis.facts.abi.name();
            (
                format!("is built for {}, and the image is for {own}", abi.name()),
                format!("build it for {own}"),
            )
        }
        Obstacle::NotAProgram(DataKind::Empty) => {
            ("is empty".to_owned(), "copy the program again".to_owned())
        }
        Obstacle::NotAProgram(DataKind::Text) => {
            ("is text without a #! line".to_owned(), add_shebang)
        }
        Obstacle::NotAProgram(DataKind::ScriptWithBom) => (
            "has a byte order mark before its #! line".to_owned(),
            "save it as UTF-8 without a BOM".to_owned(),
        ),
        Obstacle::NotAProgram(DataKind::GitLfsPointer) => (
            "is a Git LFS pointer".to_owned(),
            "run git lfs pull before building the image".to_owned(),
        ),
        Obstacle::NotAProgram(DataKind::ForeignProgram) => {
            ("is a program for macOS or Windows".to_owned(), "build it for Linux".to_owned())
        }
        Obstacle::NotAProgram(_) => {
            ("is not a program".to_owned(), "name a program or a script with a #! line".to_owned())
        }
        Obstacle::Damaged(why) => {
            (format!("is a damaged ELF file: {why}"), "copy the program again".to_owned())
        }
        Obstacle::CarriageReturn => (
            "has CRLF line endings, so that its #! line ends in a carriage return".to_owned(),
            format!("sed -i 's/\\r$//' {word}"),
        ),
        Obstacle::OwnInterpreter => (
            "is the script itself".to_owned(),
            "name the interpreter in the #! line, such as #!/bin/sh".to_owned(),
        ),
        Obstacle::NothingToSource(_) => (
            format!("sources {file}, which does not exist"),
            format!(
                "copy {file} into the image, correct the path, or name its directory with --mount"
            ),
        ),
        Obstacle::NoDirectory(Unreachable::NotADirectory) => {
            (format!("changes to {file}, which is no directory"), "correct the path".to_owned())
        }
        Obstacle::NoDirectory(_) => (
            format!("changes to the directory {file}, which does not exist"),
            format!("make {file} in the image, correct the path, or name it with --mount"),
        ),
        Obstacle::BashBuiltin { shell } if file == "source" => (
            format!("uses `source`, which {shell} does not have"),
            format!("write `.` for `source`, or {USE_BASH}"),
        ),
        Obstacle::BashBuiltin { shell } => {
            (format!("uses `{file}`, which {shell} does not have"), USE_BASH.to_owned())
        }
        Obstacle::BashSyntax { shell, construct } => {
            (format!("uses `{construct}`, which {shell} does not have"), USE_BASH.to_owned())
        }
        Obstacle::Syntax { what, instead_of_bash: Some(shell) } => (
            format!("is written for bash, and {shell} cannot parse it: {what}"),
            USE_BASH.to_owned(),
        ),
        Obstacle::Syntax { what, instead_of_bash: None } => (
            format!("has a syntax error: {what}"),
            "correct the script; the shell's option -n checks it without running it".to_owned(),
        ),
        Obstacle::NoCondaHook => (
            format!("runs `{file}` in a shell that has not loaded its hook"),
            if file.starts_with("conda") {
                "run eval \"$(conda shell.posix hook)\" first, or use conda run".to_owned()
            } else {
                let manager = file.trim_end_matches(" activate");
                format!(
                    "run eval \"$({manager} shell hook --shell bash)\" first, or use {manager} run"
                )
            },
        ),
    };
    let message = match through.last() {
        _ if is_in_script(obstacle) => match site {
            Some(site) => format!("{site} {problem}"),
            None => format!("the container's command {problem}"),
        },
        Some(script) if *is_interpreter => {
            format!("{script} cannot start: its #! line names {file}, which {problem}")
        }
        Some(script) => format!("{script} runs {file}, which {problem}"),
        None => format!("{file} cannot start: it {problem}"),
    };
    let at_fault = |failure: &Failure| failure.through.last().unwrap_or(&failure.path).clone();
    let finding = Finding::new(importance.severity(), file, message).fix(fix);
    let mut finding = evidence::of_files(
        analysis,
        evidence::unique(failures.iter().map(|(failure, _)| at_fault(failure))),
        finding,
    );
    finding.roots = evidence::unique(
        failures
            .iter()
            .map(|(failure, _)| failure.through.first().unwrap_or(&failure.path).clone()),
    );
    finding.chain = through.clone();
    if let Obstacle::NotOnPath { path_variable } = obstacle {
        finding = finding.detail("PATH", path_variable);
    }
    let elsewhere = analysis.facts.survey.kin(file).iter().find(|other| {
        path::file_name(other) == path::file_name(file)
            && analysis.tree.real_path(other) != analysis.tree.real_path(file)
    });
    if let Some(other) = elsewhere.filter(|_| !analysis.tree.exists(file)) {
        finding = finding.detail("nearest", other);
    }
    match evidence::removal(analysis, &analysis.tree.real_path(file))
        .or_else(|| evidence::removal(analysis, file))
        .filter(|_| !analysis.tree.exists(file))
    {
        Some(removal) => finding
            .detail("deleted", format!("by {}", evidence::layer_name(analysis, removal.by)))
            .blame(Some(removal.by)),
        None => finding.blame(analysis.tree.entry(file).and_then(|node| node.layer)),
    }
}

/// Whether the shell itself stumbles, and not a program that it starts.
fn is_in_script(obstacle: &Obstacle) -> bool {
    matches!(
        obstacle,
        Obstacle::NothingToSource(_)
            | Obstacle::NoDirectory(_)
            | Obstacle::BashBuiltin { .. }
            | Obstacle::BashSyntax { .. }
            | Obstacle::Syntax { .. }
            | Obstacle::NoCondaHook
    )
}

fn without_loader(analysis: &Analysis) -> Vec<Finding> {
    let lacking = analysis.issues().filter_map(|issue| {
        if let FaultKind::Interpreter { path } = &issue.fault.kind {
            Some((path, issue))
        } else {
            None
        }
    });
    let finding = |(loader, issues): (&String, Vec<crate::model::Issue>)| {
        let state =
            if analysis.tree.exists(loader) { "cannot be used" } else { "is not in the image" };
        let fix =
            match (loader.contains("ld-musl"), analysis.tree.glob("/lib/ld-musl-*").is_empty()) {
                (true, _) => {
                    "it is built for musl, as on Alpine: build it on this image's base, or link it \
                     statically"
                }
                (false, false) => {
                    "it is built for glibc and the image has musl: use a base with glibc, or link \
                     it statically"
                }
                (false, true) => {
                    "use a base image that has the C library for this architecture, or link it \
                     statically"
                }
            };
        let message =
            format!("{} cannot start: its ELF interpreter {loader} {state}", issues[0].run.root);
        let removed =
            evidence::removal(analysis, &analysis.tree.real_path(loader)).map(|removal| removal.by);
        evidence::of_issues(analysis, &issues, loader, message).fix(fix).blame(removed)
    };
    evidence::group(lacking).into_iter().map(finding).collect()
}
