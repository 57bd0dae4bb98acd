//! When a runtime puts the image's `cuda-compat` in the place of the host's driver.

use super::Driver;
use crate::tables::{RuntimeRow, Tables};
use facts::base::path;
use facts::base::version::Version;
use facts::image::Tree;

pub const COMPAT_DIR: &str = "/usr/local/cuda/compat";

/// A newer user space for the driver, as an image holds it.
#[derive(Clone, Debug)]
pub struct Compat {
    /// The real path of its `libcuda`.
    pub file: String,
    pub version: Version,
    /// The host branches that its note lists.
    pub hosts: Option<Vec<u32>>,
}

/// Whether `cuda-compat` works with the kernel module of a host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BranchFit {
    /// It does, or nothing is known.
    Fits,
    /// NVIDIA only names these branches for it.
    Unlisted(Vec<u32>),
    /// The library itself lists these, and refuses the others.
    Refused(Vec<u32>),
}

impl Compat {
    pub fn in_directory(tree: &Tree, dir: &str) -> Option<Self> {
        let files = tree.glob(&format!("{dir}/libcuda.so.*.*"));
        files.iter().find_map(|file| Self::at(tree, file))
    }

    fn at(tree: &Tree, file: &str) -> Option<Self> {
        let file = tree.real_path(file);
        let version = Version::of_soname(path::file_name(&file)).filter(|it| it.major() >= 100)?;
        Some(Self { hosts: tree.object(&file)?.compat_hosts.clone(), file, version })
    }

    /// The one that a runtime uses on a host. No runtime looks at the GPU for that.
    pub fn chosen(tree: &Tree, runtime: &RuntimeRow, driver: &Driver) -> Option<Self> {
        if !runtime.uses_compat {
            return None;
        }
        let compat = Self::in_directory(tree, COMPAT_DIR)?;
        let host = &driver.version;
        let is_used = match &compat.hosts {
            Some(hosts) if runtime.reads_compat_note => {
                hosts.contains(&host.major()) && compat.version.compare_shared(host).is_gt()
            }
            _ => compat.version.major() > host.major(),
        };
        is_used.then_some(compat)
    }

    pub fn fit(&self, tables: &Tables, driver: &Driver) -> BranchFit {
        let (own, host) = (self.version.major(), driver.version.major());
        let row = tables.compats.iter().find(|row| row.branch == own);
        match (&self.hosts, row) {
            (Some(hosts), _) if !hosts.contains(&host) => BranchFit::Refused(hosts.clone()),
            (None, Some(row)) if own != host && !row.hosts.contains(&host) => {
                BranchFit::Unlisted(row.hosts.clone())
            }
            _ => BranchFit::Fits,
        }
    }
}
