//! Indexes a directory as one layer. Links are recorded and never followed.

use std::collections::hash_map::Entry;
use std::fs::{self, File, Metadata};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use rustix::fs::OFlags;

use super::entries::Entries;
use super::keep::Keep;
use super::{Progress, content};
use facts::base::{path, text};
use facts::image::{Access, Content, DataKind, EntryKind, Layer};

const KERNEL_DIRS: [&str; 3] = ["/proc", "/sys", "/dev"];

struct UnreadFile {
    position: usize,
    on_disk: PathBuf,
    size: u64,
    is_executable: bool,
}

/// Which parts of a root are read.
#[derive(Clone, Debug, Default)]
pub struct Extent {
    /// Directories that are not entered, as the image names them.
    pub excluded: Vec<String>,
    pub crosses_file_systems: bool,
}

/// A directory on this machine, and where it lies in an image.
pub struct Walk {
    pub root: PathBuf,
    pub at: String,
    pub extent: Extent,
    pub most_entries: usize,
}

pub fn scan(walk: &Walk, progress: &dyn Progress) -> Result<Layer> {
    let Listing { mut entries, files, left_out } = list(walk)?;
    let bar = progress.bar("files", Some(files.iter().map(|file| file.size).sum()));
    let contents: Vec<_> = files
        .par_iter()
        .with_max_len(16)
        .map(|file| read(entries.path(file.position), file).inspect(|_| bar.advance(file.size)))
        .collect();
    for (file, content) in files.iter().zip(contents) {
        entries.set_size(file.position, file.size);
        entries.set_content(file.position, content.with_context(|| unreadable(&file.on_disk))?)?;
    }
    Ok(Layer { left_out, ..entries.finish() })
}

fn unreadable(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

struct Listing {
    entries: Entries,
    files: Vec<UnreadFile>,
    left_out: Vec<String>,
}

fn list(Walk { root, at, extent, most_entries }: &Walk) -> Result<Listing> {
    let (mut entries, mut files, mut left_out) = (Entries::default(), Vec::new(), Vec::new());
    // Only directories are compared with it, since an overlay's files keep the device of their layer.
    let own_device = fs::metadata(root).with_context(|| unreadable(root))?.dev();
    let mut first_names: FxHashMap<(u64, u64), String> = FxHashMap::default();
    // A chroot under the root can have the kernel's file systems mounted too.
    let kernel_devices = crate::system::kernel_devices();
    let mut dirs = vec![(root.clone(), at.clone())];
    while let Some((dir, dir_path)) = dirs.pop() {
        for (on_disk, metadata) in children(&dir).with_context(|| unreadable(&dir))? {
            ensure!(
                entries.count() < *most_entries,
                "it holds more than the limit of {most_entries} entries"
            );
            let name = text::decode(on_disk.file_name().unwrap_or_default().as_bytes());
            let path = path::join(&dir_path, &name);
            let mode = (metadata.mode() & 0o7777) as u16;
            let is_program = metadata.is_file() && mode & 0o111 != 0;
            let capabilities = if is_program { capabilities(&on_disk) } else { 0 };
            let access = Access { mode, uid: metadata.uid(), gid: metadata.gid(), capabilities };
            let kind = if metadata.is_dir() {
                let is_kernels = KERNEL_DIRS.contains(&path.as_str())
                    || kernel_devices.contains(&metadata.dev());
                let is_foreign = metadata.dev() != own_device && !extent.crosses_file_systems;
                if !is_kernels && (is_foreign || extent.excluded.contains(&path)) {
                    left_out.push(path.clone());
                } else if !is_kernels {
                    dirs.push((on_disk, path.clone()));
                }
                EntryKind::Directory
            } else if metadata.is_symlink() {
                let target = fs::read_link(&on_disk).with_context(|| unreadable(&on_disk))?;
                EntryKind::Symlink(text::decode(target.as_os_str().as_bytes()).into())
            } else if !metadata.is_file() {
                EntryKind::Special
            } else {
                // Only for programs and libraries is it worth knowing that two names are one file.
                let has_identity =
                    metadata.nlink() > 1 && may_be_loaded(&path, access.is_executable());
                match has_identity.then(|| first_names.entry((metadata.dev(), metadata.ino()))) {
                    Some(Entry::Occupied(first)) => EntryKind::HardLink(first.get().clone()),
                    first => {
                        first.map(|first| first.or_insert_with(|| path.clone()));
                        let position = entries.push(path, access, EntryKind::Special)?;
                        let (size, is_executable) = (metadata.len(), access.is_executable());
                        files.push(UnreadFile { position, on_disk, size, is_executable });
                        continue;
                    }
                }
            };
            entries.push(path, access, kind)?;
        }
    }
    left_out.sort();
    Ok(Listing { entries, files, left_out })
}

fn capabilities(file: &Path) -> u64 {
    let mut value = [0; 24];
    let length = rustix::fs::lgetxattr(file, "security.capability", &mut value[..]).unwrap_or(0);
    Access::capabilities_in(&value[..length])
}

/// In name order. On a running machine, what vanishes meanwhile is left out.
fn children(dir: &Path) -> std::io::Result<Vec<(PathBuf, Metadata)>> {
    let listing = match fs::read_dir(dir) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing?,
    };
    let mut children = Vec::new();
    for child in listing {
        let child = child?;
        match child.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            metadata => children.push((child.path(), metadata?)),
        }
    }
    children.sort_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
    Ok(children)
}

fn may_be_loaded(path: &str, is_executable: bool) -> bool {
    is_executable || path::file_name(path).contains(".so") || path.ends_with(".node")
}

fn read(path: &str, file: &UnreadFile) -> Result<Content> {
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32;
    // Secrets such as /etc/shadow cannot change a verdict.
    let is_irrelevant = || {
        !may_be_loaded(path, file.is_executable) && Keep::for_file(path, file.size, b"\0").is_none()
    };
    match File::options().read(true).custom_flags(flags).open(&file.on_disk) {
        Ok(opened) => content::read(path, opened.metadata()?.len(), &opened),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Content::Data(DataKind::Other)),
        Err(error) if error.kind() == ErrorKind::PermissionDenied && is_irrelevant() => {
            Ok(Content::Data(DataKind::Other))
        }
        Err(error) => Err(error.into()),
    }
}
