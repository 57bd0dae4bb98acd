//! What several rules need: who is hit by a fault, which other copies exist, and what to install.

mod advice;
mod copies;

use std::collections::BTreeMap;

pub use advice::install;
pub use copies::{Miss, hidden_copy, preload, removal, with_hidden_copy};

use super::Case;
use crate::base::{path, text};
use crate::finding::{Change, Finding, Importance, Severity};
use crate::gpu::{CudaFile, Fit, ForwardCompat};
use crate::host::Gpu;
use crate::loader::{Doubt, FaultKind, LIBRARY_PATH, Loaded, ObjectId};
use crate::model::{Analysis, Issue, Run};
use crate::packages::Package;

/// Groups in key order; within each, the most important issue comes first.
pub fn group<'a, K: Ord>(
    issues: impl Iterator<Item = (K, Issue<'a>)>,
) -> BTreeMap<K, Vec<Issue<'a>>> {
    let mut groups: BTreeMap<K, Vec<Issue>> = BTreeMap::new();
    issues.for_each(|(key, issue)| groups.entry(key).or_default().push(issue));
    // A file that is linked to what it lacks tells the story best.
    let rank = |issue: &Issue| {
        (
            std::cmp::Reverse(severity(issue)),
            issue.fault.request != crate::loader::Request::Needed,
            Some(issue.fault.needer) != issue.run.head,
        )
    };
    groups.values_mut().for_each(|issues| issues.sort_by_key(rank));
    groups
}

/// An error must be certain, so a search through what is not known gives less.
pub fn severity(issue: &Issue) -> Severity {
    issue.importance.severity().min(match issue.fault.doubt {
        None => Severity::Error,
        Some(Doubt::UnknownPath) => Severity::Warning,
        Some(Doubt::Mount(_)) => Severity::Note,
    })
}

/// The libraries that were not found, other than the driver's and those that the driver needs.
pub fn misses<'a>(analysis: &'a Analysis) -> impl Iterator<Item = (&'a str, Issue<'a>)> {
    analysis.issues().filter_map(|issue| match &issue.fault.kind {
        FaultKind::NotFound { name, .. }
            if !is_hosts(issue.needer())
                && analysis.facts.tables.driver_library(name).is_none() =>
        {
            Some((name.as_str(), issue))
        }
        _ => None,
    })
}

pub fn is_hosts(loaded: &Loaded) -> bool {
    loaded.object.stand_in.is_some()
}

pub fn unique<T: Ord + Clone>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::BTreeSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

/// A finding about faults of the loader. `issues` is not empty.
pub fn of_issues(analysis: &Analysis, issues: &[Issue], subject: &str, message: String) -> Finding {
    let mut finding =
        Finding::new(issues.iter().map(severity).max().unwrap_or(Severity::Note), subject, message);
    // The interpreter only asks on behalf of a package's code.
    let asker = |issue: &Issue| {
        if issue.fault.needer == 0 { issue.run.root.clone() } else { issue.needer().real.clone() }
    };
    finding.files = unique(issues.iter().map(asker));
    finding.roots = unique(issues.iter().map(|issue| issue.run.root.clone()));
    let Some(first) = issues.first() else { return finding };
    finding.chain = if first.fault.needer == 0 {
        vec![asker(first)]
    } else {
        first.run.chain(first.fault.needer)
    };
    finding = attributed(analysis, finding);
    match &first.fault.doubt {
        Some(Doubt::UnknownPath) => finding.detail(
            "unless",
            "a part of LD_LIBRARY_PATH that is only known at run time supplies it",
        ),
        Some(Doubt::Mount(dir)) => {
            finding.detail("unless", format!("the mount at {dir} supplies it"))
        }
        None => finding,
    }
}

/// A finding about files that use CUDA. `units` is not empty.
pub fn of_units(
    analysis: &Analysis,
    units: &[&CudaFile],
    subject: &str,
    message: String,
) -> Finding {
    let mut units = units.to_vec();
    units.sort_by_key(|unit| {
        (
            std::cmp::Reverse(unit.importance),
            unit.is_vendors(),
            std::cmp::Reverse(unit.object().size),
        )
    });
    let mut finding = Finding::new(
        units.first().map_or(Importance::Optional, |unit| unit.importance).severity(),
        subject,
        message,
    );
    finding.files = unique(units.iter().map(|unit| unit.loaded.real.clone()));
    finding.roots =
        unique(units.iter().flat_map(|unit| &unit.users).map(|(run, _)| run.root.clone()));
    finding.chain = units
        .iter()
        .flat_map(|unit| &unit.users)
        .next()
        .map(|(run, id)| run.chain(*id))
        .unwrap_or_default();
    attributed(analysis, finding)
}

/// A finding about files that the loader never gets to.
pub fn of_files(analysis: &Analysis, files: Vec<String>, finding: Finding) -> Finding {
    attributed(analysis, Finding { roots: files.clone(), files, ..finding })
}

/// Names the first file's package, and blames the layer that added it.
fn attributed(analysis: &Analysis, mut finding: Finding) -> Finding {
    let Some(file) = finding.files.first() else { return finding };
    finding.package = analysis.facts.packages.owner(file).map(Package::label);
    let layer = analysis.tree.entry(file).and_then(|node| node.layer);
    finding.blame(layer)
}

/// Where an entry script sets the library path, a change to the image's environment may be lost.
pub fn with_setter(analysis: &Analysis, finding: Finding) -> Finding {
    let changes_path =
        finding.remedies.iter().flatten().any(|change| change.variable() == Some(LIBRARY_PATH));
    match analysis.launch.path_set_by.as_ref().filter(|_| changes_path) {
        Some(script) => {
            let text = format!("{}; {script} sets {LIBRARY_PATH} at start-up", finding.fix.text);
            finding.fix(text)
        }
        None => finding,
    }
}

/// "layer 3 (RUN rm ...)"
pub fn layer_name(analysis: &Analysis, index: crate::image::LayerIndex) -> String {
    match analysis.facts.image.layers.get(usize::from(index)).and_then(|layer| layer.step()) {
        Some(step) => format!("layer {index} ({step})"),
        None => format!("layer {index}"),
    }
}

pub fn labels(units: &[&CudaFile]) -> String {
    let mut units = units.to_vec();
    units.sort_by_key(|unit| {
        (
            std::cmp::Reverse(unit.importance),
            unit.is_vendors(),
            std::cmp::Reverse(unit.object().size),
        )
    });
    text::list(unique(units.iter().map(|unit| &unit.label)), 2)
}

/// Lowers a finding about an old driver where the image's `cuda-compat` may make up for it.
pub fn unless_lifted(finding: Finding, lift: Option<&ForwardCompat>) -> Finding {
    let Some(ForwardCompat { version, is_sure }) = lift else { return finding };
    let text = format!(
        "the image's cuda-compat {version} is used, which takes a data-centre GPU and a host \
         driver that it supports"
    );
    finding
        .at_most(if *is_sure { Severity::Note } else { Severity::Warning })
        .detail("unless", text)
}

/// A file of the image's own that some roots load, with what asks for it in each.
pub struct Winner<'a> {
    pub loaded: &'a Loaded,
    users: Vec<(&'a Run, ObjectId, Importance)>,
}

/// The loaded files for which `is_wanted` holds, in path order.
pub fn winners<'a>(analysis: &'a Analysis, is_wanted: impl Fn(&Loaded) -> bool) -> Vec<Winner<'a>> {
    let mut winners: BTreeMap<&str, Winner> = BTreeMap::new();
    for run in &analysis.runs {
        for (id, importance) in run.reached().filter(|(id, _)| Some(*id) != run.head) {
            let loaded = &*run.process.objects[id];
            if loaded.layer.is_some() && is_wanted(loaded) {
                winners
                    .entry(&loaded.real)
                    .or_insert(Winner { loaded, users: Vec::new() })
                    .users
                    .push((run, id, importance));
            }
        }
    }
    winners.values_mut().for_each(|winner| {
        winner.users.sort_by_key(|(.., importance)| std::cmp::Reverse(*importance))
    });
    winners.into_values().collect()
}

impl Winner<'_> {
    /// A finding whose remedy is to get the file out of the way.
    pub fn finding(&self, analysis: &Analysis, message: String) -> Finding {
        let (loaded, (run, id, importance)) = (self.loaded, self.users[0]);
        let asker = |(run, id, _): &(&Run, ObjectId, Importance)| {
            run.chain(*id).into_iter().rev().nth(1).unwrap_or_else(|| run.root.clone())
        };
        let mut finding = Finding::new(importance.severity(), loaded.soname(), message);
        finding.files = unique(self.users.iter().map(asker));
        finding.roots = unique(self.users.iter().map(|(run, ..)| run.root.clone()));
        finding.chain = run.chain(id);
        let finding = attributed(analysis, finding).detail(
            "found",
            format!("{}, through {}", loaded.path, run.process.describe(loaded.via)),
        );
        let finding = finding
            .blame(analysis.tree.entry(&loaded.path).and_then(|node| node.layer).or(loaded.layer));
        let finding =
            if loaded.doubt.is_some() { finding.at_most(Severity::Warning) } else { finding };
        finding
            .remedy([Change::Drop(path::parent(&loaded.path).to_owned())])
            .remedy([Change::Remove(loaded.path.clone())])
    }
}

/// For each GPU of the target, the files for which `select` gives something from their fit.
pub fn fits<'c, T>(
    case: &'c Case,
    select: impl Fn(Fit) -> Option<T>,
) -> Vec<(&'c Gpu, Vec<(&'c CudaFile<'c>, T)>)> {
    let (analysis, tables) = (case.analysis, case.analysis.facts.tables);
    let of_gpu = |gpu: &'c Gpu| {
        let arch = gpu.arch?;
        let selected = |unit: &'c CudaFile| {
            Some((unit, select(unit.fit(tables, arch, unit.driver(analysis).as_ref()))?))
        };
        Some((gpu, case.units.iter().filter_map(selected).collect::<Vec<_>>()))
            .filter(|(_, units)| !units.is_empty())
    };
    analysis.target.gpus.iter().filter_map(of_gpu).collect()
}
