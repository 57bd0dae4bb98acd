//! Commands and programs that the kernel or the shell cannot start.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Evidence, Nearest, Problem, StartFailure};
use crate::grading::{Case, Proviso, Sink};
use crate::graph::{Doubt, Fault};
use crate::launch::{Failure, Obstacle, Outcome};
use crate::model::{Analysis, Change, LoadFailure, RootKind, Shortfall, ShortfallKind};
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

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let analysis = input.analysis;
    sink.report(failed_commands(analysis), describe_command);
    let lacking = evidence::failure_cases(analysis, |failure| match &failure.fault.kind {
        FaultKind::Interpreter { path } => Some(path),
        _ => None,
    });
    sink.report(lacking, describe_loader);
    evidence::report_shortfalls(analysis, sink, |shortfall| describe_helper(analysis, shortfall));
    // Apptainer mounts an image with `nosuid`, under which file capabilities are not read.
    if !analysis.runtime.name.is_apptainer() {
        report_capabilities(analysis, sink);
    }
    if let Some(name) = &analysis.index.account.unknown_name {
        let finding = Description::new(name, Problem::UnknownUser { name: name.clone() });
        sink.report_one(Case::alone(input.container()), finding.advise(Advice::CreateUser));
    }
    for refusal in &analysis.index.options.deployed.refusals {
        let mut finding = Description::new(refusal.subject(), Problem::Refused(refusal.clone()));
        finding.setting = refusal.setting();
        sink.report_one(
            Case::alone(input.container()),
            finding.advise(Advice::MendRefusal(refusal.clone())),
        );
    }
}

fn describe_helper(analysis: &Analysis, shortfall: &Shortfall) -> Option<Description> {
    let ShortfallKind::Program(program) = &shortfall.kind else { return None };
    let user = shortfall.file.clone().unwrap_or(shortfall.language.to_string());
    let advice = evidence::install_program(analysis, program).unwrap_or(Advice::SupplyApplication);
    Some(
        Description::new(program, Problem::NoHelper { user, program: program.clone() })
            .advise(advice),
    )
}

/// The kernel refuses a program whose file capabilities are outside the bounding set.
fn report_capabilities(analysis: &Analysis, sink: &mut Sink) {
    let mut cases = Vec::new();
    for run in analysis.runs.iter().filter(|run| run.kind == RootKind::Program) {
        let program = &run.root;
        let bits = analysis.tree.node(program).map_or(0, |node| node.access.capabilities);
        let all = CAPABILITIES.split_whitespace().enumerate();
        let ungranted = all.filter(|(bit, name)| bits >> bit & 1 == 1 && !name.starts_with('+'));
        let names: Vec<_> = ungranted.map(|(_, name)| format!("cap_{name}")).collect();
        if names.is_empty() {
            continue;
        }
        let problem = Problem::UngrantedCapability { program: program.clone(), names };
        let finding =
            Description::new(program, problem).advise(Advice::DropCapabilities(program.clone()));
        let fault = Fault::at(run.node).unless([Doubt::CapabilityAdded]);
        cases.push(Case::new(program, fault, finding).in_file(program));
    }
    sink.report_described(cases);
}

/// The detail of each is its failure, and whether the command is a script's interpreter.
fn failed_commands<'a>(analysis: &'a Analysis) -> Vec<Case<'a, &'a String, (&'a Failure, bool)>> {
    let mut cases = Vec::new();
    for (commands, is_wrapper) in [(&analysis.entry, false), (&analysis.wrappers, true)] {
        for (node, command) in commands.iter() {
            let Outcome::Failure(failure) = &command.outcome else { continue };
            let Failure { path: file, through, obstacle, .. } = failure;
            if matches!(obstacle, Obstacle::Unwritable(_)) {
                continue;
            }
            let cannot_begin = through.len() == usize::from(command.is_interpreter);
            let fault =
                Fault::at(node).unless((is_wrapper && cannot_begin).then_some(Doubt::HelperScript));
            let case = Case::new(file, fault, (failure, command.is_interpreter))
                .provided((is_wrapper && !cannot_begin).then_some(Proviso::WithoutArguments))
                .in_file(through.last().unwrap_or(file))
                .breaking(through.first().unwrap_or(file));
            cases.push(case);
        }
    }
    cases
}

fn describe_command(analysis: &Analysis, failed: &[(&Failure, bool)]) -> Option<Description> {
    let tree = &analysis.tree;
    let &(Failure { path: file, obstacle, through, site, role }, is_interpreter) =
        failed.first()?;
    let start = StartFailure {
        file: file.clone(),
        obstacle: obstacle.clone(),
        script: through.last().cloned(),
        is_interpreter,
        site: site.clone(),
        role: role.clone(),
        uid: analysis.index.account.user.uid,
        abi: analysis.index.abi,
    };
    let line = if start.is_the_shells_own() { None } else { site.clone() };
    let mut finding = Description::new(file, Problem::CannotStart(start.clone()))
        .with(line.map(Evidence::Line))
        .blame(evidence::layer(analysis, file));
    finding.chain = through.clone();
    if let Obstacle::NotOnPath { path_variable } = obstacle {
        finding.evidence.push(Evidence::SearchPath(path_variable.clone()));
        if let Some(program) = program_like(analysis, file) {
            return Some(with_program(analysis, finding, file, program));
        }
    }
    let finding = finding.advise(advice(analysis, &start).unwrap_or(Advice::MendStart(start)));
    if tree.exists(file) {
        return Some(finding);
    }
    let real = tree.real_path(file);
    let mut kin = analysis.index.survey.kin(file).iter();
    let elsewhere = kin.find(|other| {
        path::file_name(other) == path::file_name(file) && tree.real_path(other) != real
    });
    let finding =
        finding.with(elsewhere.map(|other| Evidence::Nearest(Nearest::File(other.clone()))));
    let removal = evidence::removal(analysis, &real).or_else(|| evidence::removal(analysis, file));
    Some(evidence::with_removal(analysis, finding, removal))
}

/// A program in some `bin` directory that has this name, perhaps with an ending such as `.py`.
fn program_like(analysis: &Analysis, name: &str) -> Option<String> {
    let mut found = Vec::new();
    analysis.index.image.tree.walk(|file, node| {
        let own = path::file_name(file);
        let is_like =
            [Some(own), own.strip_suffix(".py"), own.strip_suffix(".sh")].contains(&Some(name));
        let is_program = || {
            node.access.is_executable()
                && node.content().is_some()
                && path::parent(file).ends_with("bin")
        };
        if is_like && is_program() && !analysis.index.is_extra(file) {
            found.push(file.to_owned());
        }
    });
    found.into_iter().min_by_key(|file| (path::file_name(file) != name, file.len()))
}

fn with_program(
    analysis: &Analysis,
    finding: Description,
    name: &str,
    program: String,
) -> Description {
    let finding = finding.with([Evidence::Nearest(Nearest::File(program.clone()))]);
    if path::file_name(&program) != name {
        return finding.advise(Advice::CorrectName(program));
    }
    let dir = path::parent(&program).to_owned();
    let value = format!("{dir}:{}", analysis.given.environ.var("PATH"));
    finding
        .advise(Advice::AddToProgramPath(dir))
        .remedy([Change::Set { name: "PATH".to_owned(), value }])
}

/// The file that a relative path would lead to if Apptainer started in the image's `WORKDIR`.
fn in_working_dir(analysis: &Analysis, file: &str) -> Option<String> {
    let meant = path::clean(&format!("{}/{file}", analysis.index.image.config.working_dir));
    (analysis.index.is_under_apptainer() && analysis.tree.exists(&meant)).then_some(meant)
}

/// Advice that takes more than the failure itself to give.
fn advice(analysis: &Analysis, start: &StartFailure) -> Option<Advice> {
    let file = &start.file;
    match &start.obstacle {
        Obstacle::Unreachable(Unreachable::Denied { path }) => {
            Some(evidence::open_barrier(analysis, file, path))
        }
        Obstacle::Unreachable(Unreachable::Dangling { target }) => {
            evidence::copy_left_behind(analysis, target)
                .or_else(|| rebuild_venv(analysis, file))
                .or_else(|| evidence::install_program(analysis, target))
        }
        Obstacle::Unreachable(_) if let Some(meant) = in_working_dir(analysis, file) => {
            Some(Advice::NameWholePath(meant))
        }
        Obstacle::NotOnPath { .. } => {
            let mut files = analysis.index.survey.files.iter();
            let is_elsewhere = files.any(|it| path::file_name(&it.path) == file);
            if is_elsewhere { None } else { evidence::install_program(analysis, file) }
        }
        Obstacle::Unreachable(_) => evidence::install_program(analysis, file),
        _ => None,
    }
}

/// For the interpreter of a virtual environment that was made with a Python which the image lacks.
fn rebuild_venv(analysis: &Analysis, interpreter: &str) -> Option<Advice> {
    let prefix = escape(path::parent(path::parent(interpreter)));
    let site = analysis.tree.glob(&format!("{prefix}/lib/python3.*/site-packages")).pop()?;
    let mut others = analysis.pythons.environments.iter();
    let own = others.find(|it| it.stranded.is_none() && analysis.tree.exists(&it.interpreter))?;
    let advice = evidence::build_with_same_python(&site, own);
    advice.filter(|it| !matches!(it, Advice::BuildWithSamePython { built, own } if built == own))
}

fn describe_loader(analysis: &Analysis, failures: &[LoadFailure]) -> Option<Description> {
    let (tree, first) = (&analysis.tree, failures.first()?);
    let FaultKind::Interpreter { path: loader } = &first.fault.kind else { return None };
    let advice = if loader.contains("ld-musl") {
        Advice::BuildWithoutMusl
    } else if tree.glob("/lib/ld-musl-*").is_empty() {
        Advice::UseBaseWithLibc
    } else {
        Advice::BuildWithoutGlibc
    };
    let program = first.run.root.clone();
    let problem = Problem::NoElfInterpreter {
        program,
        loader: loader.to_owned(),
        is_there: tree.exists(loader),
    };
    let removal = evidence::removal(analysis, &tree.real_path(loader));
    Some(Description::new(loader, problem).advise(advice).blame(removal.map(|removal| removal.by)))
}
