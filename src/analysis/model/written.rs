//! Whether what the entry point writes as it starts may mend a fault of the loader.

use super::context::LoadContext;
use crate::graph::Doubt;
use facts::base::path;
use loader::{Fault, FaultKind, Process, ldconfig};

/// Only a file at a place that the loader has tried can make a difference.
pub fn doubt(context: LoadContext, process: &Process, fault: &Fault) -> Option<Doubt> {
    let (tree, changes) = (context.container.tree, &context.launch.changes);
    if !changes.may_have_written_anything() {
        return None;
    }
    let mut places = vec![process.objects[fault.needer].real.clone()];
    match &fault.kind {
        FaultKind::NotFound { .. } if changes.has_written_loader_settings() => {
            return Some(Doubt::MadeAtStart);
        }
        FaultKind::NotFound { name, trail } => {
            places.extend(trail.iter().map(|attempt| attempt.path.clone()));
            if let Some(given) = &context.launch.ldconfig {
                let dirs = [given.clone(), ldconfig::configured_dirs(tree)].concat();
                places.extend(dirs.iter().map(|dir| path::join(dir, name)));
            }
        }
        FaultKind::Interpreter { path } | FaultKind::Refused { path, .. } => {
            places.push(path.clone())
        }
        FaultKind::Version { .. } | FaultKind::Symbol { .. } => {
            places.extend(process.objects.iter().map(|loaded| loaded.real.clone()));
        }
    }
    if places.iter().any(|place| changes.has_named(tree, place)) {
        return Some(Doubt::WrittenAtStart);
    }
    places.iter().any(|place| changes.may_have_written(tree, place)).then_some(Doubt::MadeAtStart)
}
