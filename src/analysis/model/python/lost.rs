//! Extensions that a wheel's record lists, that are gone, and that no statement was seen to import.
//! Compiled code imports them, which cannot be followed.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::dist::Dist;
use super::environment::Missed;
use super::modules::Modules;
use super::need::{Absence, Absent, Target};
use crate::graph::{Heuristic, Step, When};
use crate::model::catalog::stem_of;
use crate::model::index::ImageIndex;
use facts::base::path;

pub fn extensions(index: &ImageIndex, modules: &Modules, dists: &[Dist]) -> Vec<Missed> {
    let mut sought = FxHashSet::default();
    for need in modules.all.iter().flat_map(|module| &module.needs) {
        if let Target::Absent(absence) = &need.target {
            sought.insert(absence.name.as_str());
        }
    }
    let mut missed = Vec::new();
    for dist in dists {
        for file in dist.package.iter().flat_map(|wheel| &wheel.files).map(|claim| &claim.path) {
            let stem = stem_of(path::file_name(file)).filter(|_| file.ends_with(".so"));
            let Some(stem) = stem.filter(|_| !index.image.tree.exists(file)) else { continue };
            let base = path::join(path::parent(file), stem);
            let relative = dist.relative(&base);
            let name = relative.trim_end_matches("/__init__").replace('/', ".");
            let is_extra = relative.split_once('/').is_some_and(|(_, rest)| index.is_extra(rest));
            // Another build of it, or the source that it was compiled from, stands in.
            if is_extra || relative.contains(['.', '-']) || modules.named(&name).is_some() {
                continue;
            }
            let step = match dist.need_of(file) {
                Some(When::Guarded) => continue,
                Some(need) => Step::row(need),
                None if sought.contains(name.as_str()) => continue,
                None => Step::guess(When::OnUse, Heuristic::ImportsWhatItShipped),
            };
            let searched = [path::parent(file).to_owned()].into();
            let absence = Arc::new(Absence::new(&name, Absent::Module, searched));
            let is_core = step.when == When::Always;
            missed.push(Missed {
                node: dist.nodes.files,
                step,
                absence,
                file: file.as_str().into(),
                is_core,
            });
        }
    }
    missed
}
