//! Libraries of which another copy is used than the one that `--expect` names.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, CopyLoss, Description, Problem};
use crate::grading::{Case, Sink};
use crate::model::{Analysis, Change, Expectation, Run};
use facts::base::path;
use loader::{ObjectId, Via};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Loss<'a> {
    /// Another copy of the same soname is found first.
    Order(&'a str),
    /// The directory has no copy with the soname that is asked for.
    Soname(&'a str),
    Static,
}

/// A process in which a file asks for the library, and the copy that it gets.
#[derive(Clone, Copy)]
struct User<'a> {
    loss: Loss<'a>,
    run: &'a Run,
    winner: Option<ObjectId>,
}

/// An expectation is about the image as a whole: it holds for all that ordinary use loads.
pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let tree = &input.analysis.tree;
    for expectation in input.analysis.index.options.expectations {
        let Expectation { soname, dir } = expectation;
        let mut offered: Vec<_> = tree.list(dir).map(|(name, _)| name).collect();
        offered.retain(|name| {
            path::library_stem(name) == path::library_stem(soname)
                && tree.object(&path::join(dir, name)).is_some()
        });
        if offered.is_empty() {
            let problem = Problem::ExpectedCopyAbsent { soname: soname.clone(), dir: dir.clone() };
            let finding =
                Description::new(soname, problem).advise(Advice::InstallExpected(dir.clone()));
            sink.report_one(Case::alone(input.container()), finding);
            continue;
        }
        sink.report(losses(input, expectation, &offered), move |analysis, users| {
            Some(describe(analysis, expectation, &offered, users.first()?))
        });
    }
}

fn losses<'a>(
    input: CheckInput<'a>,
    Expectation { soname, dir }: &Expectation,
    offered: &[&str],
) -> Vec<Case<'a, Loss<'a>, User<'a>>> {
    let (analysis, stem) = (input.analysis, path::library_stem(soname));
    let expected: Vec<_> =
        offered.iter().map(|name| analysis.tree.real_path(&path::join(dir, name))).collect();
    let mut losses = Vec::new();
    for run in &analysis.runs {
        for (asker, loaded) in run.reached() {
            let mut lose = |loss, winner| {
                let case = Case::new(loss, input.container(), User { loss, run, winner });
                losses.push(
                    case.seen_at(run.node_of(asker)).in_file(&loaded.real).in_process(run, asker),
                );
            };
            // NVIDIA's own libraries all carry a runtime inside, which nobody expects to replace.
            let is_users = analysis.index.tables.component(loaded.soname()).is_none()
                && !expected.contains(&loaded.real);
            if stem == "libcudart" && loaded.object.cuda_runtime.is_some() && is_users {
                lose(Loss::Static, None);
            }
            for link in run.process.links.iter().filter(|link| link.from == asker) {
                let name = path::file_name(&link.name);
                let is_met =
                    link.to.is_some_and(|to| expected.contains(&run.process.objects[to].real));
                if path::library_stem(name) == stem && !is_met {
                    let loss = if offered.contains(&name) {
                        Loss::Order(name)
                    } else {
                        Loss::Soname(name)
                    };
                    lose(loss, link.to);
                }
            }
        }
    }
    losses
}

fn describe(
    analysis: &Analysis,
    Expectation { soname, dir }: &Expectation,
    offered: &[&str],
    User { loss, run, winner }: &User,
) -> Description {
    let winner = winner.map(|id| &run.process.objects[id]);
    let (why, advice) = match (loss, winner) {
        (Loss::Static, _) => (CopyLoss::Static, Advice::LinkSharedRuntime),
        (Loss::Soname(asked), _) => {
            let (asked, offered) =
                ((*asked).to_owned(), offered.iter().map(|name| (*name).to_owned()).collect());
            (CopyLoss::OtherSoname { asked: asked.clone(), offered }, Advice::MatchSoname(asked))
        }
        (Loss::Order(_), None) => (CopyLoss::OffPath, Advice::PutFirst(dir.clone())),
        (Loss::Order(_), Some(winner)) => (
            CopyLoss::Order {
                winner: winner.path.clone(),
                through: run.process.describe(winner.via),
            },
            if matches!(winner.via, Via::Rpath(_)) {
                Advice::DropRpath
            } else {
                Advice::PutFirst(dir.clone())
            },
        ),
    };
    let problem =
        Problem::ExpectedCopyLoses { soname: soname.clone(), dir: dir.clone(), loss: why };
    let mut finding = Description::new(soname, problem)
        .advise(advice)
        .blame(winner.and_then(|winner| winner.layer));
    if let Loss::Order(name) = loss {
        let preload = evidence::preload(analysis, &path::join(dir, name));
        finding = finding.remedy([Change::Prepend(dir.clone())]).remedy([preload]);
    }
    finding
}
