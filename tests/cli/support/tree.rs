//! Merges layers into a real directory, sharing no code with `loadline`.

use std::collections::HashSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::layer::{Content, Layer};

const MAX_LINKS: usize = 40;

/// A root file system on disk. Its methods take paths as seen from inside.
pub struct Tree {
    root: PathBuf,
}

impl Tree {
    pub fn new(root: &Path) -> Self {
        fs::create_dir_all(root).unwrap();
        Self { root: root.into() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where `path` is on the host, following no links. Pass it a resolved path.
    pub fn host_path(&self, path: &str) -> PathBuf {
        self.root.join(path.trim_start_matches('/'))
    }

    /// Follows every link without leaving the root. The result may not exist; `None` is a loop.
    pub fn resolve(&self, path: &str) -> Option<String> {
        let mut pending: Vec<String> = path.rsplit('/').map(Into::into).collect();
        let mut resolved = String::new();
        let mut links = 0;
        while let Some(name) = pending.pop() {
            match name.as_str() {
                "" | "." => {}
                ".." => resolved.truncate(resolved.rfind('/').unwrap_or(0)),
                _ => match fs::read_link(self.host_path(&format!("{resolved}/{name}"))) {
                    Err(_) => resolved.extend(["/", &name]),
                    Ok(_) if links == MAX_LINKS => return None,
                    Ok(target) => {
                        links += 1;
                        if target.is_absolute() {
                            resolved.clear();
                        }
                        pending.extend(target.to_str().unwrap().rsplit('/').map(Into::into));
                    }
                },
            }
        }
        Some(resolved)
    }

    /// The type of what is at `path`, following no link in its last component.
    pub fn file_type(&self, path: &str) -> Option<fs::FileType> {
        let (parent, name) = path.rsplit_once('/')?;
        let path = self.host_path(&self.resolve(parent)?).join(name);
        path.symlink_metadata().ok().map(|metadata| metadata.file_type())
    }

    /// Every path in the tree, sorted.
    pub fn paths(&self) -> Vec<String> {
        let mut paths = vec![];
        let mut directories = vec![String::new()];
        while let Some(directory) = directories.pop() {
            for entry in fs::read_dir(self.host_path(&directory)).unwrap().map(Result::unwrap) {
                let path = format!("{directory}/{}", entry.file_name().to_str().unwrap());
                if entry.file_type().unwrap().is_dir() {
                    directories.push(path.clone());
                }
                paths.push(path);
            }
        }
        paths.sort();
        paths
    }

    /// Owners are left out, so that this works without root.
    pub fn apply(&self, layer: &Layer) {
        // Whiteouts hide only lower layers.
        let mut written = HashSet::new();
        for entry in &layer.entries {
            let path = self.place(&entry.path);
            match &entry.content {
                Content::Raw(_) => panic!("raw tar bytes cannot be written to a directory"),
                Content::Whiteout => remove_lower(&path, &written),
                Content::Opaque => {
                    let directory = self.host_path(&self.resolve(&entry.path).unwrap());
                    fs::create_dir_all(&directory).unwrap();
                    written.extend(directory.ancestors().map(PathBuf::from));
                    remove_lower(&directory, &written);
                }
                content => {
                    self.create(&path, content, entry.mode);
                    written.extend(path.ancestors().map(PathBuf::from));
                }
            }
        }
    }

    /// The host path of an entry: links are followed in all but its last component.
    fn place(&self, path: &str) -> PathBuf {
        let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
        self.host_path(&self.resolve(parent).unwrap()).join(name)
    }

    fn create(&self, path: &Path, content: &Content, mode: u32) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if !(matches!(content, Content::Directory) && is_directory(path)) {
            remove_lower(path, &HashSet::new());
        }
        let set_mode = |()| fs::set_permissions(path, Permissions::from_mode(mode));
        match content {
            Content::File(bytes) => fs::write(path, bytes).and_then(set_mode),
            Content::Directory => fs::create_dir_all(path).and_then(set_mode),
            Content::Symlink(target) => symlink(target, path),
            Content::Hardlink(target) => fs::hard_link(self.place(target), path),
            Content::Whiteout | Content::Opaque | Content::Raw(_) => unreachable!(),
        }
        .unwrap_or_else(|error| panic!("cannot create {}: {error}", path.display()));
    }
}

fn is_directory(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

/// Removes everything at and under `path` that is not in `written`.
fn remove_lower(path: &Path, written: &HashSet<PathBuf>) {
    match (written.contains(path), is_directory(path)) {
        (true, true) => {
            for child in fs::read_dir(path).unwrap() {
                remove_lower(&child.unwrap().path(), written);
            }
        }
        (false, true) => fs::remove_dir_all(path).unwrap(),
        (false, false) if path.symlink_metadata().is_ok() => fs::remove_file(path).unwrap(),
        (_, false) => {}
    }
}
