//! Files of the image's own that win a search which the host's should have won.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::files::{of_files, unique};
use crate::checks::input::CheckInput;
use crate::finding::{Evidence, Finding, Problem};
use crate::graph::{Doubt, Fault};
use crate::model::{Analysis, Change, Run};
use facts::base::path;
use loader::{Loaded, ObjectId};

pub struct Winner<'a> {
    pub loaded: &'a Loaded,
    /// The processes that get it, the likeliest first.
    users: Vec<(&'a Run, ObjectId)>,
}

/// The loaded files for which `is_wanted` holds, in path order.
pub fn winners<'a>(input: &CheckInput<'a>, is_wanted: impl Fn(&Loaded) -> bool) -> Vec<Winner<'a>> {
    let mut winners: BTreeMap<&str, Winner> = BTreeMap::new();
    for run in &input.analysis.runs {
        for (id, loaded) in run.reached() {
            if Some(id) != run.head && loaded.layer.is_some() && is_wanted(loaded) {
                let winner =
                    winners.entry(&loaded.real).or_insert(Winner { loaded, users: Vec::new() });
                winner.users.push((run, id));
            }
        }
    }
    for winner in winners.values_mut() {
        winner.users.sort_by_key(|(run, id)| {
            let node = run.node_of(*id);
            (Reverse(input.paths.likelihood(node)), input.paths.purpose(node))
        });
    }
    winners.into_values().collect()
}

impl Winner<'_> {
    /// A finding whose remedy is to get the file out of the way.
    pub fn finding(
        &self,
        input: &CheckInput,
        problem: Problem,
        qualify: impl Fn(Fault) -> Fault,
    ) -> Option<Finding> {
        let (analysis, loaded) = (input.analysis, self.loaded);
        let (mut faults, mut askers, mut roots) = (Vec::new(), Vec::new(), Vec::new());
        for &(run, id) in &self.users {
            let doubt = run.process.objects[id].doubt.as_ref().map(|_| Doubt::UnknownCopy);
            faults.push(qualify(Fault::at(run.node_of(id)).unless(doubt)));
            askers.push(run.asker_of(id).map_or(&run.root, |asker| &asker.real).clone());
            roots.push(run.root.clone());
        }
        let mut finding =
            of_files(analysis, unique(askers), input.finding(faults, loaded.soname(), problem)?);
        let (run, id) = *self.users.first()?;
        finding.roots = unique(roots);
        finding.chain = run.chain(id);
        let through = run.process.describe(run.process.objects[id].via);
        let mut finding = finding
            .with([Evidence::Found { file: loaded.path.clone(), through }])
            .blame(analysis.tree.entry(&loaded.path).and_then(|node| node.layer).or(loaded.layer))
            .remedy([Change::Drop(path::parent(&loaded.path).to_owned())]);
        let mut unlisting = listings(analysis, path::parent(&loaded.path));
        if !unlisting.is_empty() {
            unlisting.push(Change::Ldconfig);
            finding = finding.remedy(unlisting);
        }
        Some(finding.remedy([Change::Remove(loaded.path.clone())]))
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
