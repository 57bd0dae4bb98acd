//! An MPI that does not suit its launcher, Slurm, the host's MPI or another in its process.

use std::rc::Rc;

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, MpiFault, Problem};
use crate::grading::{Case, Proviso, Sink};
use crate::graph::{Doubt, Fault, Harm, NodeId};
use crate::launch::{Command, Start};
use crate::model::mpi::{self, Mpi};
use crate::model::{Analysis, RootKind};
use crate::tables::{JobOutcome, MpiFamily, MpiLauncher, Pmi};
use facts::base::path;

/// A command that starts the processes of a job.
struct JobStart<'a> {
    node: NodeId,
    start: &'a Start,
    row: &'a MpiLauncher,
    /// What it is seen to start, through any scripts.
    ranks: Vec<&'a Start>,
}

/// Its cause is the file of the MPI library.
type MpiCase<'a> = Case<'a, String, Description>;

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let (analysis, job) = (input.analysis, &input.analysis.target.job);
    let all: Vec<_> =
        analysis.runs.iter().flat_map(|run| mpi::in_run(analysis.index, run)).collect();
    sink.report_described(all.iter().filter_map(|mpi| two_families(analysis, mpi)).collect());
    let launches = launches(analysis);
    for launch in &launches {
        sink.report_described(
            all.iter().filter_map(|mpi| other_launcher(analysis, launch, mpi)).collect(),
        );
        report_no_agent(analysis, launch, sink);
    }
    // A launcher in the image's own command starts the job, unless the user says that srun does.
    let is_under_srun = !job.binds_mpi && (launches.is_empty() || job.srun.is_some());
    let rivals: Rc<[_]> = all.iter().map(node).collect();
    let mut cases = Vec::new();
    for mpi in all.iter().filter(|mpi| !evidence::is_hosts(mpi.library)) {
        let case =
            if is_under_srun { under_srun(analysis, mpi) } else { beats_host(analysis, mpi) };
        let Some(case) = case else { continue };
        // An MPI's own tools are of no use to a job.
        let is_tool = analysis.index.packages.is_from_distribution(&mpi.run.root);
        let case = case.provided(is_tool.then_some(Proviso::Sure));
        cases.push(case.provided([Proviso::NoSureRival(Rc::clone(&rivals))]));
    }
    sink.report_described(cases);
}

fn node(mpi: &Mpi) -> NodeId {
    mpi.run.node_of(mpi.id)
}

fn case<'a>(mpi: &Mpi<'a>, fault: Fault, what: MpiFault, advice: Advice) -> MpiCase<'a> {
    let finding = Description::new(mpi.library.soname(), Problem::Mpi(what)).advise(advice);
    Case::new(mpi.library.real.clone(), fault, finding)
        .in_file(&mpi.run.root)
        .in_process(mpi.run, mpi.id)
}

fn launches<'a>(analysis: &'a Analysis) -> Vec<JobStart<'a>> {
    let (entry, container) = (&analysis.entry, analysis.index.container(&analysis.tree));
    let mut launches = Vec::new();
    for (node, command) in entry.iter() {
        let Some(start) = command.start() else { continue };
        let Some(row) = container.mpi_launcher(&start.program) else { continue };
        let is_below = |other: &&Command| {
            let mut parents = std::iter::successors(other.parent, |id| entry.launch[*id].parent);
            parents.any(|id| entry.node(id) == node)
        };
        let ranks =
            entry.launch.commands.iter().filter(is_below).filter_map(Command::start).collect();
        launches.push(JobStart { node, start, row, ranks });
    }
    launches
}

fn two_families<'a>(analysis: &'a Analysis, first: &Mpi<'a>) -> Option<MpiCase<'a>> {
    // Each pair is told once, from its earlier half.
    let mut later = mpi::in_run(analysis.index, first.run).filter(|other| other.id > first.id);
    let other = later.find(|other| other.row.family != first.row.family)?;
    let what = MpiFault::TwoFamilies {
        one: first.library.real.clone(),
        other: other.library.real.clone(),
    };
    let fault = Fault::at(node(&other)).harm(Harm::Impairs);
    Some(case(&other, fault, what, Advice::BuildWithOneMpi))
}

fn other_launcher<'a>(
    analysis: &Analysis,
    launch: &JobStart,
    mpi: &Mpi<'a>,
) -> Option<MpiCase<'a>> {
    let tree = &analysis.tree;
    let program = &mpi.run.process.objects.first()?.real;
    let is_started = launch.ranks.iter().any(|rank| tree.real_path(&rank.program) == *program);
    let outcome = mpi.row.srun.get(&launch.row.speaks);
    if !is_started || launch.row.family == mpi.row.family || outcome == Some(&JobOutcome::Works) {
        return None;
    }
    let what = MpiFault::OtherLauncher {
        launcher: tree.real_path(&launch.start.program),
        launchers: launch.row.family,
        family: mpi.row.family,
    };
    let container = analysis.index.container(tree);
    let files = analysis.index.survey.files.iter().map(|file| &file.path);
    let mut fitting = files
        .filter(|it| container.mpi_launcher(it).is_some_and(|row| row.family == mpi.row.family));
    let advice = Advice::UseLauncher { family: mpi.row.family, file: fitting.next().cloned() };
    // An interpreter may have an MPI that the script which it is given does not use.
    let proviso = (mpi.run.kind != RootKind::Program).then_some(Proviso::SureFromEntry);
    Some(case(mpi, Fault::at(node(mpi)).harm(Harm::Impairs), what, advice).provided(proviso))
}

/// Open MPI insisted on a way to reach other nodes, even for a job on one, until release 5 replaced
/// its run-time layer ORTE.
fn report_no_agent(analysis: &Analysis, launch: &JobStart, sink: &mut Sink) {
    let Start { program, environ, arguments, .. } = launch.start;
    let is_orte = launch.row.family == MpiFamily::OpenMpi
        && path::file_name(&analysis.tree.real_path(program)).starts_with("orte");
    let container = analysis.index.container(&analysis.tree);
    let is_told = environ.vars.keys().any(|name| name.starts_with("OMPI_MCA_plm"))
        || arguments.iter().any(|word| word.starts_with("plm"));
    let has_agent =
        ["ssh", "rsh"].iter().any(|name| container.find_program(name, environ).is_some());
    if is_told || has_agent || !is_orte {
        return;
    }
    let fault = Fault::at(launch.node).wanting("ssh").unless([Doubt::OtherWayToNodes]);
    let problem = Problem::NoHelper { user: program.clone(), program: "ssh".to_owned() };
    let advice = evidence::install_program(analysis, "ssh");
    sink.report_one(Case::alone(fault), Description::new("ssh", problem).advise_all(advice));
}

fn beats_host<'a>(analysis: &'a Analysis, mpi: &Mpi<'a>) -> Option<MpiCase<'a>> {
    let (target, tables) = (analysis.target, analysis.index.tables);
    if !target.job.binds_mpi {
        return None;
    }
    let host = target.mpi.as_ref()?.libraries.first()?;
    let mut rows = tables.mpi_libraries.iter().filter(|row| row.needs.0.is_empty());
    let family = rows.find(|row| row.sonames.matches(&host.soname)).map(|row| row.family);
    let (own, host) = (mpi.library.soname().to_owned(), host.soname.clone());
    let advice = if family != Some(mpi.row.family) {
        Advice::BuildWithHostsMpi(family)
    } else if own != host {
        Advice::LinkHostsMpi { own: own.clone(), host: host.clone() }
    } else {
        Advice::LetHostsMpiWin
    };
    let what = MpiFault::HostsUnused { host, file: mpi.library.real.clone() };
    Some(case(mpi, Fault::at(node(mpi)), what, advice))
}

fn under_srun<'a>(analysis: &'a Analysis, mpi: &Mpi<'a>) -> Option<MpiCase<'a>> {
    let target = analysis.target;
    let pmi = target.job.srun.or(target.slurm.as_ref().and_then(|slurm| slurm.default))?;
    let outcome = *mpi.row.srun.get(&pmi).filter(|outcome| **outcome != JobOutcome::Works)?;
    let is_offered =
        |pmi: &Pmi| target.slurm.as_ref().is_none_or(|slurm| slurm.types.contains(pmi));
    let mut working = mpi.row.srun.iter().filter(|(_, outcome)| **outcome == JobOutcome::Works);
    let better = working.find_map(|(pmi, _)| Some(*pmi).filter(is_offered));
    let doubt = target.job.srun.is_none().then_some(Doubt::OtherStartThanSrun);
    let fault = Fault::at(node(mpi)).unless(doubt);
    let what = MpiFault::UnderSrun { pmi, family: mpi.row.family, outcome };
    Some(case(mpi, fault, what, Advice::UseSrunType(better)))
}
