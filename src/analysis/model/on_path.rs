//! What a user of the image can run by name.

use rustc_hash::FxHashSet;

use super::index::ImageIndex;
use crate::graph::Purpose;
use crate::launch::Container;
use facts::base::path;
use facts::image::Content;
use loader::Environ;

/// The commands on `PATH`, with what each is to the image.
#[derive(Default)]
pub struct OnPath {
    pub programs: Vec<(String, Purpose)>,
    /// Without the distribution's own.
    pub scripts: Vec<(String, Purpose)>,
}

impl OnPath {
    pub fn list(index: &ImageIndex, container: Container, environ: &Environ) -> Self {
        let mut on_path = Self::default();
        let (mut names, mut dirs) = (FxHashSet::default(), FxHashSet::default());
        for dir in environ.dirs("PATH").map(|dir| container.tree.real_path(&dir)) {
            if !dirs.insert(dir.clone()) {
                continue;
            }
            for (name, _) in container.tree.list(&dir) {
                let command = path::join(&dir, name);
                let Ok(found) = container.tree.resolve_as(&command, container.user) else {
                    continue;
                };
                if !container.user.can_execute(found.node) {
                    continue;
                }
                let is_first = names.insert(name);
                // A package's link may lead to source, which its record is not read for.
                let is_link_owned =
                    found.path.ends_with(".py") && index.packages.is_owned(&command);
                let is_owned = is_link_owned || index.packages.is_owned(&found.path);
                let purpose = if index.is_set_apart(&found.path) {
                    Purpose::Unused
                } else if is_first && !is_owned {
                    Purpose::Chosen
                } else {
                    Purpose::Installed
                };
                match found.node.content() {
                    Some(Content::Elf(object)) if object.is_program() => {
                        // One for another architecture may be there for an emulator or a target.
                        let most =
                            if object.abi == index.abi { purpose } else { Purpose::Installed };
                        on_path.programs.push((command, purpose.max(most)));
                    }
                    Some(Content::Script(_))
                        if index.packages.is_from_distribution(&found.path) => {}
                    // A package's shell scripts often want tools that few of its users need.
                    Some(Content::Script(script)) if is_owned && script.python.is_none() => {
                        on_path.scripts.push((command, purpose.max(Purpose::Incidental)));
                    }
                    Some(Content::Script(_)) => on_path.scripts.push((command, purpose)),
                    _ => {}
                }
            }
        }
        on_path
    }
}
