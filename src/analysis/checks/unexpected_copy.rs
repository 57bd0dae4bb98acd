use std::collections::BTreeMap;

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, CopyLoss, Finding, Problem};
use crate::graph::Likelihood;
use crate::model::{Change, Expectation, Run};
use facts::base::path;
use loader::{ObjectId, Via};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Loss<'a> {
    /// Another copy of the same soname is found first.
    Order(&'a str),
    /// The directory has no copy with the soname that is asked for.
    Soname(&'a str),
    Static,
}

/// A file in a process that asks for the library, and the copy that it gets.
struct User<'a> {
    run: &'a Run,
    asker: ObjectId,
    winner: Option<ObjectId>,
}

/// An expectation is about the image as a whole: it holds for all that ordinary use loads.
pub fn check(input: &CheckInput) -> Vec<Finding> {
    let tree = &input.analysis.tree;
    let mut findings = Vec::new();
    for expectation in input.analysis.index.options.expectations {
        let Expectation { soname, dir } = expectation;
        let mut offered: Vec<_> = tree.list(dir).map(|(name, _)| name).collect();
        offered.retain(|name| {
            path::library_stem(name) == path::library_stem(soname)
                && tree.object(&path::join(dir, name)).is_some()
        });
        if offered.is_empty() {
            let problem = Problem::ExpectedCopyAbsent { soname: soname.clone(), dir: dir.clone() };
            let finding = input.finding([input.container()], soname, problem);
            findings.extend(
                finding.map(|finding| finding.advise(Advice::InstallExpected(dir.clone()))),
            );
            continue;
        }
        for (loss, users) in losses(input, expectation, &offered) {
            findings.extend(finding(input, expectation, &offered, &loss, &users));
        }
    }
    findings
}

fn losses<'a>(
    input: &CheckInput<'a>,
    Expectation { soname, dir }: &Expectation,
    offered: &[&str],
) -> BTreeMap<Loss<'a>, Vec<User<'a>>> {
    let (analysis, stem) = (input.analysis, path::library_stem(soname));
    let expected: Vec<_> =
        offered.iter().map(|name| analysis.tree.real_path(&path::join(dir, name))).collect();
    let mut losses: BTreeMap<Loss, Vec<User>> = BTreeMap::new();
    for run in &analysis.runs {
        for (asker, loaded) in run.reached() {
            if input.paths.likelihood(run.node_of(asker)) < Likelihood::Plausible {
                continue;
            }
            // NVIDIA's own libraries all carry a runtime inside, which nobody expects to replace.
            let is_users = analysis.index.tables.component(loaded.soname()).is_none()
                && !expected.contains(&loaded.real);
            if stem == "libcudart" && loaded.object.cuda_runtime.is_some() && is_users {
                losses.entry(Loss::Static).or_default().push(User { run, asker, winner: None });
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
                    losses.entry(loss).or_default().push(User { run, asker, winner: link.to });
                }
            }
        }
    }
    losses
}

fn finding(
    input: &CheckInput,
    Expectation { soname, dir }: &Expectation,
    offered: &[&str],
    loss: &Loss,
    users: &[User],
) -> Option<Finding> {
    let User { run, asker, winner } = *users.first()?;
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
    let files = evidence::unique(
        users.iter().map(|user| user.run.process.objects[user.asker].real.clone()),
    );
    let mut finding = evidence::of_files(
        input.analysis,
        files,
        input.finding([input.container()], soname, problem)?,
    )
    .advise(advice)
    .blame(winner.and_then(|winner| winner.layer));
    finding.roots = evidence::unique(users.iter().map(|user| user.run.root.clone()));
    finding.chain = run.chain(asker);
    if let Loss::Order(name) = loss {
        let preload = evidence::preload(input.analysis, &path::join(dir, name));
        finding = finding.remedy([Change::Prepend(dir.clone())]).remedy([preload]);
    }
    Some(finding)
}
