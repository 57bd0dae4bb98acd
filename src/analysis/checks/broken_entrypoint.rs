use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::evidence::{self, Told};
use super::input::CheckInput;
use crate::finding::{Advice, Evidence, Finding, Nearest, Problem, StartFailure};
use crate::graph::{Doubt, Fault, Purpose, Severity};
use crate::launch::{Failure, Obstacle, Outcome};
use crate::model::{Analysis, Commands, LoadFailure, RootKind, Shortfall, ShortfallKind};
use facts::base::path;
use facts::base::wildcard::escape;
use facts::image::Unreachable;
use loader::FaultKind;

/// Linux's capabilities, in the order of their bits. Docker grants those with a plus sign.
const CAPABILITIES: &str = "+chown +dac_override dac_read_search +fowner +fsetid +kill +setgid +setuid \
    +setpcap linux_immutable +net_bind_service net_broadcast net_admin +net_raw ipc_lock ipc_owner \
    sys_module sys_rawio +sys_chroot sys_ptrace sys_pacct sys_admin sys_boot sys_nice sys_resource \
    sys_time sys_tty_config +mknod lease +audit_write audit_control +setfcap mac_override mac_admin \
    syslog wake_alarm block_suspend audit_read perfmon bpf checkpoint_restore";

/// One command that fails.
struct Failed<'a> {
    failure: &'a Failure,
    is_interpreter: bool,
    fault: Fault,
}

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let analysis = input.analysis;
    let mut causes: BTreeMap<&str, Vec<Failed>> = BTreeMap::new();
    for failed in failed_commands(&analysis.entry) {
        causes.entry(&failed.failure.path).or_default().push(failed);
    }
    for mut failed in failed_commands(&analysis.wrappers) {
        // A script on PATH is followed without the arguments and the variables that it is meant for.
        let cannot_begin = failed.failure.through.len() == usize::from(failed.is_interpreter);
        if cannot_begin {
            failed.fault.doubts.push(Doubt::HelperScript);
        } else if input.paths.purpose(failed.fault.at) <= Purpose::Chosen {
            failed.fault.doubts.push(Doubt::OtherArguments);
        } else {
            // That says nothing of a package's script, which its makers have tested with those.
            continue;
        }
        causes.entry(&failed.failure.path).or_default().push(failed);
    }
    let mut findings: Vec<_> =
        causes.into_values().filter_map(|failed| of_commands(input, failed)).collect();

    let lacking = analysis.failures().filter_map(|failure| match &failure.fault.kind {
        FaultKind::Interpreter { path } => Some((path, failure)),
        _ => None,
    });
    for (loader, failures) in evidence::group(input, lacking) {
        findings.extend(without_loader(input, loader, &failures));
    }
    findings.extend(evidence::of_shortfalls(input, |shortfall| of_helper(analysis, shortfall)));
    // Apptainer mounts an image with `nosuid`, under which file capabilities are not read.
    if !analysis.runtime.name.is_apptainer() {
        findings.extend(with_capabilities(input));
    }
    if let Some(name) = &analysis.index.account.unknown_name {
        let finding =
            input.finding([input.container()], name, Problem::UnknownUser { name: name.clone() });
        findings.extend(finding.map(|finding| finding.advise(Advice::CreateUser)));
    }
    findings
}

fn of_helper(analysis: &Analysis, shortfall: &Shortfall) -> Option<Told> {
    let ShortfallKind::Program(program) = &shortfall.kind else { return None };
    let user = shortfall.file.clone().unwrap_or(shortfall.language.to_string());
    Some(Told {
        subject: program.clone(),
        problem: Problem::NoHelper { user, program: program.clone() },
        advice: evidence::install_program(analysis, program).unwrap_or(Advice::SupplyApplication),
        evidence: None,
    })
}

/// The kernel refuses a program whose file capabilities are outside the bounding set.
fn with_capabilities(input: &CheckInput) -> Vec<Finding> {
    let analysis = input.analysis;
    let mut programs: BTreeMap<&String, (u64, Vec<Fault>)> = BTreeMap::new();
    for run in analysis.runs.iter().filter(|run| run.kind == RootKind::Program) {
        let bits = analysis.tree.node(&run.root).map_or(0, |node| node.access.capabilities);
        if bits != 0 {
            let fault = Fault::at(run.node).unless([Doubt::CapabilityAdded]);
            programs.entry(&run.root).or_insert((bits, Vec::new())).1.push(fault);
        }
    }
    let mut findings = Vec::new();
    for (program, (bits, faults)) in programs {
        let all = CAPABILITIES.split_whitespace().enumerate();
        let ungranted = all.filter(|(bit, name)| bits >> bit & 1 == 1 && !name.starts_with('+'));
        let names: Vec<_> = ungranted.map(|(_, name)| format!("cap_{name}")).collect();
        if names.is_empty() {
            continue;
        }
        let problem = Problem::UngrantedCapability { program: program.clone(), names };
        findings.extend(input.finding(faults, program, problem).map(|finding| {
            let finding = evidence::of_files(analysis, vec![program.clone()], finding);
            finding.advise(Advice::DropCapabilities(program.clone()))
        }));
    }
    findings
}

fn failed_commands(commands: &Commands) -> impl Iterator<Item = Failed<'_>> {
    commands.iter().filter_map(|(node, command)| {
        let Outcome::Failure(failure) = &command.outcome else { return None };
        Some(Failed { failure, is_interpreter: command.is_interpreter, fault: Fault::at(node) })
    })
}

fn of_commands(input: &CheckInput, mut failed: Vec<Failed>) -> Option<Finding> {
    let (analysis, tree) = (input.analysis, &input.analysis.tree);
    failed.sort_by_key(|failed| Reverse(Severity::of(input.paths, &failed.fault)));
    let Failure { path: file, obstacle, through, site } = failed.first()?.failure;
    let start = StartFailure {
        file: file.clone(),
        obstacle: obstacle.clone(),
        script: through.last().cloned(),
        is_interpreter: failed[0].is_interpreter,
        site: site.clone(),
        uid: analysis.index.account.user.uid,
        abi: analysis.index.abi,
    };
    let (mut innermost, mut outermost) = (Vec::new(), Vec::new());
    for Failed { failure, .. } in &failed {
        innermost.push(failure.through.last().unwrap_or(&failure.path).clone());
        outermost.push(failure.through.first().unwrap_or(&failure.path).clone());
    }
    let faults = failed.iter().map(|failed| failed.fault.clone());
    let finding = input.finding(faults, file, Problem::CannotStart(start.clone()))?;
    let mut finding = evidence::of_files(analysis, evidence::unique(innermost), finding)
        .with(site.clone().filter(|_| !start.is_the_shells_own()).map(Evidence::Line))
        .advise(cause(analysis, &start).unwrap_or(Advice::MendStart(start)));
    finding.roots = evidence::unique(outermost);
    finding.chain = through.clone();
    if let Obstacle::NotOnPath { path_variable } = obstacle {
        finding.evidence.push(Evidence::SearchPath(path_variable.clone()));
    }
    if tree.exists(file) {
        return Some(finding.blame(tree.entry(file).and_then(|node| node.layer)));
    }
    let real = tree.real_path(file);
    let mut kin = analysis.index.survey.kin(file).iter();
    let elsewhere = kin.find(|other| {
        path::file_name(other) == path::file_name(file) && tree.real_path(other) != real
    });
    let finding = finding
        .with(elsewhere.map(|other| Evidence::Nearest(Nearest::File(other.clone()))))
        .blame(tree.entry(file).and_then(|node| node.layer));
    let removal = evidence::removal(analysis, &real).or_else(|| evidence::removal(analysis, file));
    Some(evidence::with_removal(analysis, finding, removal))
}

/// The file that a relative path would lead to if Apptainer started in the image's `WORKDIR`.
fn in_working_dir(analysis: &Analysis, file: &str) -> Option<String> {
    let meant = path::clean(&format!("{}/{file}", analysis.index.image.config.working_dir));
    (analysis.index.is_under_apptainer() && analysis.tree.exists(&meant)).then_some(meant)
}

/// Advice that takes more than the failure itself to give.
fn cause(analysis: &Analysis, start: &StartFailure) -> Option<Advice> {
    let file = &start.file;
    match &start.obstacle {
        Obstacle::Unreachable(Unreachable::Denied { path }) => {
            Some(evidence::of_barrier(analysis, file, path))
        }
        Obstacle::Unreachable(Unreachable::Dangling { target }) => {
            evidence::of_left_behind(analysis, target)
                .or_else(|| of_venv(analysis, file))
                .or_else(|| evidence::install_program(analysis, target))
        }
        Obstacle::Unreachable(_) if let Some(meant) = in_working_dir(analysis, file) => {
            Some(Advice::NameWholePath(meant))
        }
        Obstacle::NotOnPath { .. } => {
            let mut files = analysis.index.survey.files.iter();
            let is_elsewhere = files.any(|it| path::file_name(&it.path) == file);
            evidence::install_program(analysis, file).filter(|_| !is_elsewhere)
        }
        Obstacle::Unreachable(_) => evidence::install_program(analysis, file),
        _ => None,
    }
}

/// For the interpreter of a virtual environment that was made with a Python which the image lacks.
fn of_venv(analysis: &Analysis, interpreter: &str) -> Option<Advice> {
    let prefix = escape(path::parent(path::parent(interpreter)));
    let site = analysis.tree.glob(&format!("{prefix}/lib/python3.*/site-packages")).pop()?;
    let mut others = analysis.pythons.environments.iter();
    let own = others.find(|it| it.stranded.is_none() && analysis.tree.exists(&it.interpreter))?;
    let advice = evidence::of_other_python(&site, own);
    advice.filter(|it| !matches!(it, Advice::BuildWithSamePython { built, own } if built == own))
}

fn without_loader(input: &CheckInput, loader: &str, failures: &[LoadFailure]) -> Option<Finding> {
    let (analysis, tree) = (input.analysis, &input.analysis.tree);
    let advice = if loader.contains("ld-musl") {
        Advice::BuildWithoutMusl
    } else if tree.glob("/lib/ld-musl-*").is_empty() {
        Advice::UseBaseWithLibc
    } else {
        Advice::BuildWithoutGlibc
    };
    let program = failures.first()?.run.root.clone();
    let problem = Problem::NoElfInterpreter {
        program,
        loader: loader.to_owned(),
        is_there: tree.exists(loader),
    };
    let removal = evidence::removal(analysis, &tree.real_path(loader));
    let finding = evidence::of_failures(input, failures, loader, problem)?;
    Some(finding.advise(advice).blame(removal.map(|removal| removal.by)))
}
