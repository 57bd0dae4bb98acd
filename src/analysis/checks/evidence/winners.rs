//! Files of the image's own that win a search which the host's should have won.

use std::collections::BTreeMap;

use super::copies::layer;
use crate::finding::{Description, Evidence, Problem};
use crate::grading::Case;
use crate::graph::{Doubt, Fault};
use crate::model::{Analysis, Change, RootKind, Run};
use facts::base::path;
use loader::{Loaded, ObjectId};

pub struct Winner<'a> {
    pub loaded: &'a Loaded,
    /// The processes that get it.
    users: Vec<(&'a Run, ObjectId)>,
}

/// The loaded files for which `is_wanted` holds, in path order.
pub fn winners<'a>(analysis: &'a Analysis, is_wanted: impl Fn(&Loaded) -> bool) -> Vec<Winner<'a>> {
    let mut winners: BTreeMap<&str, Winner> = BTreeMap::new();
    for run in &analysis.runs {
        for (id, loaded) in run.reached() {
            if Some(id) != run.head && loaded.layer.is_some() && is_wanted(loaded) {
                let winner =
                    winners.entry(&loaded.real).or_insert(Winner { loaded, users: Vec::new() });
                winner.users.push((run, id));
            }
        }
    }
    winners.into_values().collect()
}

impl<'a> Winner<'a> {
    /// A case for each process that gets the file. `qualify` adds the rule's harm and doubts.
    pub fn cases(
        &self,
        qualify: impl Fn(Fault) -> Fault,
    ) -> Vec<Case<'a, (), (&'a Run, ObjectId)>> {
        let mut cases = Vec::new();
        for &(run, id) in &self.users {
            let doubt = run.process.objects[id].doubt.is_some().then_some(Doubt::UnknownCopy);
            let fault = qualify(Fault::at(run.node_of(id)).unless(doubt));
            let asker = run.asker_of(id).map_or(&run.root, |asker| &asker.real);
            let case = Case::new((), fault, (run, id));
            let is_there = run.kind != RootKind::Later;
            cases.push(if is_there { case.in_file(asker).in_process(run, id) } else { case });
        }
        cases
    }

    /// A description whose remedy is to get the file out of the way in that process.
    pub fn describe(
        analysis: &Analysis,
        (run, id): (&Run, ObjectId),
        problem: Problem,
    ) -> Description {
        let loaded = &run.process.objects[id];
        let (file, dir) = (&loaded.path, path::parent(&loaded.path));
        let mut finding = Description::new(loaded.soname(), problem)
            .with([Evidence::Found {
                file: file.clone(),
                through: run.process.describe(loaded.via),
            }])
            .blame(layer(analysis, file).or(loaded.layer))
            .remedy([Change::Drop(dir.to_owned())]);
        let unlisting = listings(analysis, dir);
        if !unlisting.is_empty() {
            finding = finding.remedy(unlisting.into_iter().chain([Change::Ldconfig]));
        }
        finding.remedy([Change::Remove(file.clone())])
    }
}

/// The removal of each of the image's files in `ld.so.conf.d` that names `dir` and nothing else.
fn listings(analysis: &Analysis, dir: &str) -> Vec<Change> {
    let tree = &analysis.index.image.tree;
    let mut removals = Vec::new();
    for file in tree.glob("/etc/ld.so.conf.d/*.conf") {
        let lines = tree.text(&file).unwrap_or_default().lines().map(str::trim);
        let named: Vec<_> = lines.filter(|line| line.starts_with('/')).collect();
        if !named.is_empty() && named.iter().all(|it| tree.real_path(it) == tree.real_path(dir)) {
            removals.push(Change::Remove(file));
        }
    }
    removals
}
