//! Libraries that the loader finds and refuses.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Evidence, Problem};
use crate::grading::{Case, Proviso, Sink};
use crate::graph::Fault;
use crate::model::{Analysis, Change, LoadFailure, RootKind, Run};
use facts::base::{path, text};
use facts::elf::Flaw;
use loader::{FaultKind, Flavor, Refusal, Via};

/// glibc keeps 1,664 bytes of each thread's block for libraries that come later. The rest is for alignment.
const SPARE_TLS_BYTES: u64 = 2048;
const PRELOAD: &str = "LD_PRELOAD";

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let analysis = input.analysis;
    let refusals = evidence::failure_cases(analysis, |failure| match &failure.fault.kind {
        FaultKind::Refused { name, path, .. }
            if analysis.index.tables.driver_library(name).is_none() =>
        {
            Some(analysis.tree.real_path(path))
        }
        _ => None,
    });
    sink.report(refusals, describe);
    report_static_tls(analysis, sink);
}

/// Whether many small blocks exhaust the spare room turns on the order of imports and on a few bytes,
/// so only a block that cannot fit by itself is judged.
fn report_static_tls<'a>(analysis: &'a Analysis, sink: &mut Sink<'a>) {
    let mut cases = Vec::new();
    // The true host of any other library may be linked to it.
    let is_known = |run: &&Run| !matches!(run.kind, RootKind::Orphan | RootKind::Plugin);
    for run in analysis.runs.iter().filter(is_known) {
        let process = &run.process;
        for (id, loaded) in run.reached() {
            let Some(size) = loaded.object.static_tls.filter(|size| *size > SPARE_TLS_BYTES) else {
                continue;
            };
            let tunables = process.environ.var("GLIBC_TUNABLES");
            let is_tuned = !text::is_known(tunables) || tunables.contains("glibc.rtld.");
            if matches!(process.flavor, Some(Flavor::Glibc(_)))
                && !is_tuned
                && !process.is_from_start(id)
            {
                let case = Case::new(&loaded.real, Fault::at(run.node_of(id)), (loaded, size));
                cases.push(
                    case.in_file(&run.root).in_process(run, id).provided([Proviso::Plausible]),
                );
            }
        }
    }
    sink.report(cases, |analysis, all| {
        let &(loaded, size) = all.first()?;
        let name = loaded.soname();
        let others = analysis.given.environ.var(PRELOAD);
        let value = format!("{others}:{}", loaded.real).trim_start_matches(':').to_owned();
        let finding = Description::new(name, Problem::StaticTls { name: name.to_owned(), size });
        let finding = finding.blame(loaded.layer).advise(Advice::LoadAtStart(loaded.real.clone()));
        Some(finding.remedy([Change::Set { name: PRELOAD.to_owned(), value }]))
    });
}

fn describe(analysis: &Analysis, failures: &[LoadFailure]) -> Option<Description> {
    let first = failures.first()?;
    let FaultKind::Refused { name, path: file, why, via } = &first.fault.kind else { return None };
    let name = path::file_name(name);
    let problem = Problem::Unloadable { name: name.to_owned(), why: why.clone() };
    let mut finding = Description::new(name, problem)
        .with([Evidence::Found { file: file.clone(), through: first.run.process.describe(*via) }])
        .blame(analysis.tree.node(file).and_then(|node| node.layer));
    if *via != Via::Path
        && *why != Refusal::ExecutableStack
        && let Some(copy) = sound_copy(analysis, name, file)
    {
        finding = finding
            .with([Evidence::UnreachedCopy { file: copy.clone() }])
            .remedy([Change::Remove(file.clone())])
            .remedy([Change::Prepend(path::parent(copy).to_owned())]);
    }
    Some(finding.advise(match why {
        Refusal::ExecutableStack => Advice::ClearExecutableStack(file.clone()),
        Refusal::LinkerScript => Advice::AskBySoname,
        Refusal::GitLfsPointer => Advice::PullLfs,
        Refusal::Flaw(Flaw::Misaligned) => Advice::DoNotStrip,
        _ => Advice::Replace(file.clone(), first.run.process.abi()),
    }))
}

fn sound_copy<'a>(analysis: &'a Analysis, name: &str, refused: &str) -> Option<&'a String> {
    let tree = &analysis.tree;
    analysis.index.survey.kin(name).iter().find(|copy| {
        path::file_name(copy) == name
            && tree.real_path(copy) != tree.real_path(refused)
            && tree.object(copy).is_some_and(|object| object.flaw.is_none())
    })
}
