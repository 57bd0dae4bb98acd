//! Files that are builds of one thing, of which the package loads the one that suits the image.

use std::collections::BTreeMap;

use super::{Native, Role};
use crate::finding::Importance;
use crate::model::run::Run;
use crate::path;

/// Lowers the builds that need not load. Says for each run whether it is such a spare one.
pub(super) fn weigh_builds(natives: &[&Native], runs: &mut [Run]) -> Vec<bool> {
    let mut builds: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (position, native) in natives.iter().enumerate() {
        if !matches!(native.role, Role::Core | Role::Required) {
            builds.entry(shared_name(&native.path)).or_default().push(position);
        }
    }
    let mut is_spare = vec![false; runs.len()];
    for positions in builds.values().filter(|positions| positions.len() > 1) {
        let loads = |position: &&usize| !runs[**position].is_broken();
        let chosen = positions.iter().rfind(loads).or(positions.last());
        for &position in positions {
            let ceiling = match (Some(&position) == chosen, natives[position].role) {
                _ if !runs[position].is_broken() => continue,
                (false, _) => Importance::Optional,
                // Its name is computed, so none of the builds may be meant for this image.
                (true, Role::Library) => Importance::OnUse,
                (true, _) => continue,
            };
            runs[position].importance = runs[position].importance.min(ceiling);
            is_spare[position] = Some(&position) != chosen;
        }
    }
    is_spare
}

/// Builds differ in numbers, or after the first dot: `MPI.mpich.so` and `MPI.openmpi.so`.
fn shared_name(file: &str) -> String {
    let stem = path::file_name(file).split('.').next().unwrap_or_default();
    path::join(path::parent(file), stem).replace(|c: char| c.is_ascii_digit(), "")
}
