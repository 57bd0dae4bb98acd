//! What mounts make of an image's files.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Manager, Refusal, Supplies};
use crate::launch::{Writability, is_run_time_path};
use facts::base::path;
use facts::image::{Access, Image, Node, Tree};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Volume {
    /// Absolute and clean.
    pub target: String,
    pub source: Source,
    pub is_read_only: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    /// A new volume, which the engine fills from the image.
    Anonymous,
    /// The same at first, but it may have been used before.
    Named,
    /// Without a mode, it gets that of the directory which it covers.
    Empty {
        mode: Option<u16>,
        uid: u32,
        gid: u32,
    },
    /// A path on the machine that runs the container. It is unknown unless it was read here.
    Host(PathBuf),
    /// The keys of a ConfigMap. One without a name is the mount itself.
    Files(Vec<File>),
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct File {
    pub name: String,
    pub mode: u16,
    pub gid: u32,
    pub bytes: Arc<[u8]>,
}

/// The files of a container.
pub(super) struct Mounted {
    pub tree: Tree,
    /// The places whose content is not known.
    pub unknown: Vec<String>,
    /// The places that start out as the image has them, and that may hold more.
    pub volumes: Vec<String>,
    pub writability: Writability,
    pub refusals: Vec<Refusal>,
}

pub(super) fn mount(
    image: &Image,
    given: &[Volume],
    manager: Manager,
    supplies: &Supplies,
) -> Mounted {
    let mut mounted = Mounted {
        tree: image.tree.clone(),
        unknown: Vec::new(),
        volumes: Vec::new(),
        writability: Writability::default(),
        refusals: Vec::new(),
    };
    let mut all = given.to_vec();
    for target in image.config.volumes.iter().map(|it| path::clean(it)) {
        // A manifest lists all mounts. Without one, the user may yet bring a volume of their own.
        let source = if manager == Manager::User { Source::Named } else { Source::Anonymous };
        if given.iter().all(|volume| volume.target != target) && target != "/" {
            all.push(Volume { target, source, is_read_only: false });
        }
    }
    // An outer mount comes first, so that those within it show.
    all.sort_by_key(|volume| volume.target.matches('/').count());
    for volume in &all {
        mounted.add(&image.tree, volume, supplies.get(volume), &all);
    }
    mounted
}

impl Mounted {
    fn add(&mut self, built: &Tree, volume: &Volume, supplied: Option<&Node>, all: &[Volume]) {
        let target = self.tree.real_path(&volume.target);
        // No verdict rests on what the runtime puts there.
        if is_run_time_path(&target) || target == "/" {
            return;
        }
        let covered = self.tree.node(&target).cloned();
        let empty = |access| Node { access, ..Node::directory(None) }.mounted();
        let node = match (&volume.source, supplied) {
            (_, Some(node)) => node.clone(),
            (Source::Anonymous | Source::Named, _) => {
                self.volumes.extend((volume.source == Source::Named).then(|| target.clone()));
                let own = built.node(&volume.target).filter(|node| node.is_directory());
                own.cloned().unwrap_or(empty(Access::PUBLIC))
            }
            (&Source::Empty { mode, uid, gid }, _) => {
                let mode = mode.or(covered.as_ref().map(|it| it.access.mode)).unwrap_or(0o1777);
                empty(Access { mode, uid, gid, ..Access::PUBLIC })
            }
            (Source::Host(_) | Source::Files(_) | Source::Unknown, None) => {
                match covered {
                    Some(node) if node.is_directory() => {
                        self.tree.put(&target, empty(Access::PUBLIC))
                    }
                    Some(_) => self.tree.remove(&target),
                    None => {}
                }
                self.writability.add(&target, volume.is_read_only);
                return self.unknown.push(target);
            }
        };
        match covered {
            Some(covered) if covered.is_directory() != node.is_directory() => {
                let is_directory = node.is_directory();
                self.refusals
                    .push(Refusal::OtherKind { target: volume.target.clone(), is_directory });
            }
            None if let Some(outer) = self.read_only_bind(volume, all) => {
                self.refusals.push(Refusal::NoMountPoint { target: volume.target.clone(), outer });
            }
            _ => {}
        }
        self.tree.put(&target, node);
        self.writability.add(&target, volume.is_read_only);
    }

    /// The mount just outside this one, if it is known and no mount point can be made in it.
    fn read_only_bind(&self, volume: &Volume, all: &[Volume]) -> Option<String> {
        let outer = all.iter().rfind(|it| path::below(&volume.target, &it.target).is_some())?;
        let is_known = !self.unknown.contains(&self.tree.real_path(&outer.target));
        let is_closed = outer.is_read_only && matches!(outer.source, Source::Host(_));
        (is_known && is_closed).then(|| outer.target.clone())
    }
}
