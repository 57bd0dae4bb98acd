//! Checksummed files that any number of processes share without a lock.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::SystemTime;

use twox_hash::XxHash3_64;

use facts::base::digest::Digest;
use facts::base::limits;

const SUFFIX: &str = ".facts";
const PARTIAL_SUFFIX: &str = ".partial.facts";
const TURN_SUFFIX: &str = ".turn.facts";
const PRIVATE: u32 = 0o700;
const CHECKSUM_BYTES: usize = 8;
/// The least that a file takes on disk.
const BLOCK_BYTES: u64 = 4096;

pub struct Directory {
    path: PathBuf,
    most_bytes: u64,
    /// What has been written since the last trim.
    growth: AtomicU64,
    has_trimmed: AtomicBool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub entries: usize,
    pub bytes: u64,
}

/// Held until it is dropped, or its process ends.
pub struct Turn {
    path: PathBuf,
    _locked: File,
}

impl Drop for Turn {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.path));
    }
}

struct CacheFile {
    path: PathBuf,
    bytes: u64,
    used: SystemTime,
}

impl Directory {
    pub fn new(root: &Path, most_bytes: u64) -> Self {
        Self { path: root.join("layers"), most_bytes, growth: 0.into(), has_trimmed: false.into() }
    }

    pub fn read(&self, name: &Digest) -> Option<Vec<u8>> {
        let path = self.file(name);
        let is_sane =
            |file: &fs::Metadata| file.is_file() && file.len() <= 2 * limits::LAYER_FACT_BYTES;
        let len = fs::metadata(&path).ok().filter(is_sane)?.len();
        let (mut file, mut bytes) = (File::open(&path).ok()?, Vec::with_capacity(len as usize));
        file.read_to_end(&mut bytes).ok()?;
        let stored = bytes.split_off(bytes.len().checked_sub(CHECKSUM_BYTES)?);
        // The time of the last use decides what is evicted.
        drop(file.set_modified(SystemTime::now()));
        (stored == checksum(name, &bytes)).then_some(bytes)
    }

    /// Nothing is synced: after a power cut, the checksum makes a torn file a miss.
    pub fn write(&self, name: &Digest, bytes: &[u8]) -> io::Result<()> {
        if bytes.len() as u64 > self.most_bytes {
            return Ok(());
        }
        let mode = self.create()? & 0o666;
        self.growth.fetch_add(BLOCK_BYTES.max(bytes.len() as u64), Ordering::Relaxed);
        let (path, checksum) = (self.file(name), checksum(name, bytes));
        let fill = |file: &mut File| file.write_all(bytes).and_then(|()| file.write_all(&checksum));
        if crate::system::write_nameless(&path, mode, fill).is_ok() {
            return Ok(());
        }
        let mut builder = tempfile::Builder::new();
        builder.suffix(PARTIAL_SUFFIX).permissions(Permissions::from_mode(mode));
        let mut partial = builder.tempfile_in(&self.path)?;
        fill(partial.as_file_mut())?;
        partial.persist(path).map(drop).map_err(|failure| failure.error)
    }

    /// Waits until no other process has the turn to make an entry.
    pub fn turn(&self, name: &Digest) -> io::Result<Turn> {
        let mode = self.create()? & 0o666;
        let path = self.path.join(format!("{}{TURN_SUFFIX}", name.hex()));
        let file = File::options().create(true).append(true).mode(mode).open(&path)?;
        file.lock()?;
        Ok(Turn { path, _locked: file })
    }

    /// Entries hold the scripts of images, so a new cache is private. What is made within a cache is
    /// no more open than its root, whose mode this returns.
    fn create(&self) -> io::Result<u32> {
        let root = self.path.parent().unwrap_or(&self.path);
        DirBuilder::new().recursive(true).mode(PRIVATE).create(root)?;
        let mode = fs::metadata(root)?.permissions().mode() & 0o777;
        DirBuilder::new().recursive(true).mode(mode).create(&self.path)?;
        Ok(mode)
    }

    pub fn trim(&self) -> io::Result<()> {
        // Listing all files after each of many small images would take longer than checking them.
        let slack = if self.has_trimmed.load(Ordering::Relaxed) { self.most_bytes / 64 } else { 0 };
        if self.growth.load(Ordering::Relaxed) <= slack {
            return Ok(());
        }
        self.growth.store(0, Ordering::Relaxed);
        self.has_trimmed.store(true, Ordering::Relaxed);
        let mut files = self.list()?;
        files.sort_by_key(|file| std::cmp::Reverse(file.used));
        let mut kept = 0;
        for file in files {
            kept += file.bytes;
            if kept > self.most_bytes {
                drop(fs::remove_file(file.path));
            }
        }
        Ok(())
    }

    pub fn usage(&self) -> io::Result<Usage> {
        Ok(total(&self.list()?))
    }

    pub fn clean(&self) -> io::Result<Usage> {
        let files = self.list()?;
        for file in &files {
            match fs::remove_file(&file.path) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        Ok(total(&files))
    }

    pub fn file(&self, name: &Digest) -> PathBuf {
        self.path.join(format!("{}{SUFFIX}", name.hex()))
    }

    /// Only the cache's own files: the user may have named a directory that holds others.
    fn list(&self) -> io::Result<Vec<CacheFile>> {
        let entries = match fs::read_dir(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let describe = |entry: fs::DirEntry| {
            let is_ours = entry.file_name().to_str()?.ends_with(SUFFIX);
            let file = entry.metadata().ok().filter(|file| is_ours && file.is_file())?;
            let bytes = file.len().max(BLOCK_BYTES);
            Some(CacheFile { path: entry.path(), bytes, used: file.modified().ok()? })
        };
        Ok(entries.flatten().filter_map(describe).collect())
    }
}

/// Closes a cache to other users, unless it is a link to one that is elsewhere.
pub fn make_private(root: &Path) {
    let is_open = |it: fs::Metadata| it.is_dir() && it.permissions().mode() & 0o077 != 0;
    if root.symlink_metadata().is_ok_and(is_open) {
        // Only its owner can, and a cache that belongs to someone else is theirs to share.
        drop(fs::set_permissions(root, Permissions::from_mode(PRIVATE)));
    }
}

fn total(files: &[CacheFile]) -> Usage {
    Usage { entries: files.len(), bytes: files.iter().map(|file| file.bytes).sum() }
}

/// Covers the name too, so that an entry is no good under another.
fn checksum(name: &Digest, bytes: &[u8]) -> [u8; CHECKSUM_BYTES] {
    let seed = XxHash3_64::oneshot(name.hex().as_bytes());
    XxHash3_64::oneshot_with_seed(seed, bytes).to_le_bytes()
}
