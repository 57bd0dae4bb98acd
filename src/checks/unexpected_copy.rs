use std::collections::BTreeMap;

use super::Case;
use super::evidence;
use crate::base::{path, text};
use crate::finding::{Change, Finding, Importance, Severity};
use crate::loader::{LIBRARY_PATH, ObjectId, Via};
use crate::model::{Analysis, Run};
use crate::options::Expectation;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Loss<'a> {
    /// Another copy of the same soname is found first.
    Order(&'a str),
    /// The directory has no copy with the soname that is asked for.
    Soname(&'a str),
    Static,
}

/// A process, the file in it that asks, and the copy that it gets.
type User<'a> = (&'a Run, ObjectId, Option<ObjectId>);

pub fn check(case: &Case) -> Vec<Finding> {
    case.analysis
        .facts
        .options
        .expectations
        .iter()
        .flat_map(|expectation| judge(case.analysis, expectation))
        .collect()
}

fn judge(analysis: &Analysis, Expectation { soname, dir }: &Expectation) -> Vec<Finding> {
    let (tree, tables, stem) = (&analysis.tree, analysis.facts.tables, path::library_stem(soname));
    let offered: Vec<_> = tree
        .list(dir)
        .map(|(name, _)| name)
        .filter(|name| {
            path::library_stem(name) == stem && tree.object(&path::join(dir, name)).is_some()
        })
        .collect();
    if offered.is_empty() {
        return vec![
            Finding::new(
                Severity::Error,
                soname,
                format!("{soname} is expected in {dir}, but is not there"),
            )
            .fix(format!("install it in {dir}, or correct --expect")),
        ];
    }
    let is_expected = |run: &Run, id: ObjectId| {
        offered
            .iter()
            .any(|name| tree.real_path(&path::join(dir, name)) == run.process.objects[id].real)
    };
    let mut losses: BTreeMap<Loss, Vec<User>> = BTreeMap::new();
    // NVIDIA's own libraries all carry a runtime inside, which nobody expects to replace.
    let is_users = |run: &Run, id: ObjectId| {
        tables.component(run.process.objects[id].soname()).is_none() && !is_expected(run, id)
    };
    for run in analysis.runs.iter().filter(|run| run.importance > Importance::Optional) {
        for (id, _) in run.reached().filter(|(_, importance)| *importance > Importance::Optional) {
            if stem == "libcudart"
                && run.process.objects[id].object.cuda_runtime.is_some()
                && is_users(run, id)
            {
                losses.entry(Loss::Static).or_default().push((run, id, None));
            }
            let requests = run.process.links.iter().filter(|link| {
                link.from == id && path::library_stem(path::file_name(&link.name)) == stem
            });
            for link in requests.filter(|link| !link.to.is_some_and(|to| is_expected(run, to))) {
                let name = path::file_name(&link.name);
                let loss =
                    if offered.contains(&name) { Loss::Order(name) } else { Loss::Soname(name) };
                losses.entry(loss).or_default().push((run, id, link.to));
            }
        }
    }
    let finding = |(loss, users): (Loss, Vec<User>)| {
        let (run, asker, winner) = users[0];
        let winner = winner.map(|id| &run.process.objects[id]);
        let start = |why: String| {
            Finding::new(
                Severity::Error,
                soname,
                format!("{soname} from {dir} is not the one in use: {why}"),
            )
        };
        let finding = match (loss, winner) {
            (Loss::Static, _) => {
                start("the CUDA runtime is statically linked, so no library is loaded".to_owned())
                    .fix("link the program with nvcc -cudart shared")
            }
            (Loss::Soname(asked), _) => start(format!(
                "another soname is asked for, {asked}, and the directory has {}",
                text::list(&offered, 4)
            ))
            .fix(format!(
                "build the program and the library against the same CUDA version, so that the \
                 directory has {asked}"
            )),
            (Loss::Order(name), winner) => {
                let why = winner.map_or_else(
                    || "its directory is not on the search path".to_owned(),
                    |winner| {
                        format!(
                            "it loses on path order to {}, found through {}",
                            winner.path,
                            run.process.describe(winner.via)
                        )
                    },
                );
                let fix = match winner.map(|winner| winner.via) {
                    Some(Via::Rpath(_)) => {
                        "link the program without that RPATH, or preload the library".to_owned()
                    }
                    _ => format!("put {dir} first in {LIBRARY_PATH}"),
                };
                start(why)
                    .fix(fix)
                    .remedy([Change::Prepend(dir.clone())])
                    .remedy([evidence::preload(analysis, &path::join(dir, name))])
            }
        };
        let files = evidence::unique(
            users.iter().map(|(run, id, _)| run.process.objects[*id].real.clone()),
        );
        let roots = evidence::unique(users.iter().map(|(run, ..)| run.root.clone()));
        Finding { roots, chain: run.chain(asker), ..evidence::of_files(analysis, files, finding) }
            .blame(winner.and_then(|winner| winner.layer))
    };
    losses.into_iter().map(finding).collect()
}
