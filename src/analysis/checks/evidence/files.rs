//! The files that a finding is about.

use std::collections::BTreeSet;

use crate::finding::Finding;
use crate::model::Analysis;
use facts::packages::Package;

/// Each item once, in the order of their first appearance.
pub fn unique<T: Ord + Clone>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = BTreeSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

/// Makes a finding one about these files, which are also what it breaks. It names the first file's
/// package, and blames the layer that added that file.
pub fn of_files(analysis: &Analysis, files: Vec<String>, mut finding: Finding) -> Finding {
    finding.roots = files.clone();
    finding.files = files;
    let Some(file) = finding.files.first() else { return finding };
    finding.package = analysis.index.packages.owner(file).map(Package::label);
    let layer = analysis.tree.entry(file).and_then(|node| node.layer);
    finding.blame(layer)
}
