//! Files and wheels that are builds of one thing, of which the one that suits the image is loaded.

use std::collections::{BTreeMap, BTreeSet};

use super::{Dist, Native, Role};
use crate::base::path;
use crate::base::version::Version;
use crate::finding::Importance;
use crate::model::ImageIndex;
use crate::model::run::Run;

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
                (true, Role::Library | Role::Module) => Importance::OnUse,
                (true, _) => continue,
            };
            runs[position].importance = runs[position].importance.min(ceiling);
            is_spare[position] = Some(&position) != chosen;
        }
    }
    is_spare
}

/// Of `x-cu12` and `x-cu13`, installed side by side, the one whose CUDA the image lacks is spare.
pub(super) fn set_spare_wheels_aside(facts: &ImageIndex, dists: &mut [Dist]) {
    let of_copy = |copy: &String| Some(Version::of_soname(path::file_name(copy))?.major());
    let runtimes: BTreeSet<_> =
        facts.survey.kin("libcudart.so").iter().filter_map(of_copy).collect();
    let has_runtime =
        |dist: &Dist| dist.cuda.as_ref().is_some_and(|cuda| runtimes.contains(&cuda.major()));
    let in_use: BTreeSet<_> = dists
        .iter()
        .filter(|dist| has_runtime(dist))
        .map(|dist| without_digits(&dist.name))
        .collect();
    // Those with rows are known to overwrite each other instead.
    for dist in dists.iter_mut().filter(|dist| dist.cuda.is_some() && dist.rows.is_empty()) {
        if !has_runtime(dist) && in_use.contains(&without_digits(&dist.name)) {
            dist.ceiling = Importance::Optional;
        }
    }
}

fn without_digits(name: &str) -> String {
    name.replace(|c: char| c.is_ascii_digit(), "")
}

/// Builds differ in numbers, or after the first dot: `MPI.mpich.so` and `MPI.openmpi.so`.
fn shared_name(file: &str) -> String {
    let stem = path::file_name(file).split('.').next().unwrap_or_default();
    without_digits(&path::join(path::parent(file), stem))
}
