use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Finding, MpiFault, Problem};
use crate::graph::{Doubt, Fault, Harm, Likelihood, NodeId};
use crate::launch::{Command, Start};
use crate::model::mpi::{self, Mpi};
use crate::model::{Analysis, RootKind};
use crate::tables::{JobOutcome, MpiLauncher, Pmi};

/// A command that starts the processes of a job.
struct Launch<'a> {
    node: NodeId,
    start: &'a Start,
    row: &'a MpiLauncher,
    /// What it is seen to start, through any scripts.
    ranks: Vec<&'a Start>,
}

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let analysis = input.analysis;
    let mut all: Vec<_> =
        analysis.runs.iter().flat_map(|run| mpi::in_run(analysis.index, run)).collect();
    let likelihood = |mpi: &Mpi| input.paths.likelihood(mpi.run.node_of(mpi.id));
    all.retain(|mpi| likelihood(mpi) >= Likelihood::Plausible);
    all.sort_by_key(|mpi| Reverse(likelihood(mpi)));
    let mut findings: Vec<_> =
        all.iter().find_map(|mpi| two_families(input, mpi)).into_iter().collect();
    let launches = launches(analysis);
    for launch in &launches {
        findings.extend(all.iter().find_map(|mpi| other_launcher(input, launch, mpi)));
        findings.extend(without_agent(input, launch));
    }
    // The likeliest use of each library speaks for it. An MPI's own tools are of no use to a job.
    let mut libraries = BTreeMap::new();
    let is_used = |mpi: &&Mpi| {
        likelihood(mpi) == Likelihood::Sure
            || !analysis.index.packages.is_from_distribution(&mpi.run.root)
    };
    let is_any_sure = all.first().is_some_and(|mpi| likelihood(mpi) == Likelihood::Sure);
    for mpi in
        all.iter().filter(is_used).filter(|it| !is_any_sure || likelihood(it) == Likelihood::Sure)
    {
        libraries.entry(&mpi.library.real).or_insert(mpi);
    }
    for mpi in libraries.into_values().filter(|mpi| !evidence::is_hosts(mpi.library)) {
        findings.extend(beats_host(input, mpi));
        if launches.is_empty() && !analysis.target.job.binds_mpi {
            findings.extend(under_srun(input, mpi));
        }
    }
    findings
}

fn finding(input: &CheckInput, mpi: &Mpi, fault: Fault, what: MpiFault) -> Option<Finding> {
    let finding = input.finding([fault], mpi.library.soname(), Problem::Mpi(what))?;
    let mut finding = evidence::of_files(input.analysis, vec![mpi.run.root.clone()], finding);
    finding.chain = mpi.run.chain(mpi.id);
    Some(finding)
}

fn launches<'a>(analysis: &'a Analysis) -> Vec<Launch<'a>> {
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
        launches.push(Launch { node, start, row, ranks });
    }
    launches
}

fn two_families(input: &CheckInput, first: &Mpi) -> Option<Finding> {
    let mut others = mpi::in_run(input.analysis.index, first.run);
    let other = others.find(|other| other.row.family != first.row.family)?;
    let what = MpiFault::TwoFamilies {
        one: first.library.real.clone(),
        other: other.library.real.clone(),
    };
    let fault = Fault::at(other.run.node_of(other.id)).harm(Harm::Impairs);
    Some(finding(input, &other, fault, what)?.advise(Advice::BuildWithOneMpi))
}

fn other_launcher(input: &CheckInput, launch: &Launch, mpi: &Mpi) -> Option<Finding> {
    let (tree, node) = (&input.analysis.tree, mpi.run.node_of(mpi.id));
    let program = &mpi.run.process.objects.first()?.real;
    let is_started = launch.ranks.iter().any(|rank| tree.real_path(&rank.program) == *program)
        && (mpi.run.kind == RootKind::Program || input.paths.is_sure_from_entry(node));
    let outcome = mpi.row.srun.get(&launch.row.speaks);
    if !is_started || launch.row.family == mpi.row.family || outcome == Some(&JobOutcome::Works) {
        return None;
    }
    let what = MpiFault::OtherLauncher {
        launcher: tree.real_path(&launch.start.program),
        launchers: launch.row.family,
        family: mpi.row.family,
    };
    let container = input.analysis.index.container(tree);
    let files = input.analysis.index.survey.files.iter().map(|file| &file.path);
    let mut fitting = files
        .filter(|it| container.mpi_launcher(it).is_some_and(|row| row.family == mpi.row.family));
    let advice = Advice::UseLauncher { family: mpi.row.family, file: fitting.next().cloned() };
    Some(finding(input, mpi, Fault::at(node).harm(Harm::Impairs), what)?.advise(advice))
}

/// Open MPI before 5 insists on a way to reach other nodes, even for a job on one.
fn without_agent(input: &CheckInput, launch: &Launch) -> Option<Finding> {
    let (analysis, Start { program, environ, arguments, .. }) = (input.analysis, launch.start);
    let container = analysis.index.container(&analysis.tree);
    let is_told = environ.vars.keys().any(|name| name.starts_with("OMPI_MCA_plm"))
        || arguments.iter().any(|word| word.starts_with("plm"));
    let has_agent =
        ["ssh", "rsh"].iter().any(|name| container.find_program(name, environ).is_some());
    if is_told || has_agent || !analysis.tree.real_path(program).ends_with("/orterun") {
        return None;
    }
    let fault = Fault::at(launch.node).wanting("ssh").unless([Doubt::OtherWayToNodes]);
    let problem = Problem::NoHelper { user: program.clone(), program: "ssh".to_owned() };
    let finding = input.finding([fault], "ssh", problem)?;
    Some(finding.advise_all(evidence::install_program(analysis, "ssh")))
}

fn beats_host(input: &CheckInput, mpi: &Mpi) -> Option<Finding> {
    let (target, tables) = (input.analysis.target, input.analysis.index.tables);
    let host = target.mpi.as_ref().filter(|_| target.job.binds_mpi)?.libraries.first()?;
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
    Some(finding(input, mpi, Fault::at(mpi.run.node_of(mpi.id)), what)?.advise(advice))
}

fn under_srun(input: &CheckInput, mpi: &Mpi) -> Option<Finding> {
    let target = input.analysis.target;
    let pmi = target.job.srun.or(target.slurm.as_ref().and_then(|slurm| slurm.default))?;
    let outcome = *mpi.row.srun.get(&pmi).filter(|outcome| **outcome != JobOutcome::Works)?;
    let is_offered =
        |pmi: &Pmi| target.slurm.as_ref().is_none_or(|slurm| slurm.types.contains(pmi));
    let mut working = mpi.row.srun.iter().filter(|(_, outcome)| **outcome == JobOutcome::Works);
    let better = working.find_map(|(pmi, _)| Some(*pmi).filter(is_offered));
    let doubt = target.job.srun.is_none().then_some(Doubt::OtherStartThanSrun);
    let fault = Fault::at(mpi.run.node_of(mpi.id)).unless(doubt);
    let what = MpiFault::UnderSrun { pmi, family: mpi.row.family, outcome };
    Some(finding(input, mpi, fault, what)?.advise(Advice::UseSrunType(better)))
}
