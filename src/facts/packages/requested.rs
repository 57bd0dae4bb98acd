//! Which packages an image's author asked conda or apt for.
//!
//! Where the manager has left no account of that, they are those that no other package needs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Package, normalised, requirement, values};
use crate::image::Tree;

/// conda's history has a line such as `# update specs: ['samtools=1.21', 'bioconda::bwa']` for each
/// command. An environment from a lock file has none.
pub fn mark_conda(tree: &Tree, prefix: &str, packages: &mut [Package]) {
    let history = tree.text(&format!("{prefix}/conda-meta/history")).unwrap_or_default();
    let mut asked = FxHashSet::default();
    for list in values(history, "# update specs:") {
        for spec in list.split(['\'', '"']) {
            asked.insert(requirement(spec.rsplit("::").next().unwrap_or(spec)).name);
        }
    }
    asked.remove("");
    let needed = needed_names(packages);
    for package in packages {
        let name = normalised(&package.name);
        package.is_requested =
            if asked.is_empty() { !needed.contains(&name) } else { asked.contains(&name) };
    }
}

/// apt lists what it installed of its own accord. The base system is not on that list either, and is
/// known by its priority. `records` are dpkg's, by name.
pub fn mark_dpkg(tree: &Tree, records: &FxHashMap<&str, &str>, packages: &mut [Package]) {
    let mut unasked = FxHashSet::default();
    for state in tree.text("/var/lib/apt/extended_states").unwrap_or_default().split("\n\n") {
        if values(state, "Auto-Installed:").any(|value| value == "1") {
            unasked.extend(values(state, "Package:").map(normalised));
        }
    }
    if unasked.is_empty() {
        unasked = needed_names(packages);
    }
    for package in packages {
        let Some(record) = records.get(package.name.as_str()) else { continue };
        let is_base = package.is_essential
            || values(record, "Priority:").any(|it| matches!(it, "required" | "important"));
        package.is_requested = !is_base && !unasked.contains(&normalised(&package.name));
    }
}

fn needed_names(packages: &[Package]) -> FxHashSet<String> {
    packages.iter().flat_map(|it| &it.requires).map(|it| it.name.clone()).collect()
}
