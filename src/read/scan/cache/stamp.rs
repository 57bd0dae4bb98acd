//! Tells, without reading them, that bytes are the same as on an earlier run.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use serde::Serialize;

use facts::base::digest::Digest;
use facts::base::read_at::Span;

/// Names a stretch of bytes, and changes whenever they may have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Stamp {
    whole: FileOrBlob,
    offset: u64,
    len: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
enum FileOrBlob {
    /// No program can set `changed`, so restoring `modified` hides nothing.
    File {
        device: u64,
        inode: u64,
        size: u64,
        modified: (i64, i64),
        changed: (i64, i64),
    },
    Blob {
        registry: String,
        digest: Digest,
    },
}

impl Stamp {
    pub fn of_file(file: &Metadata) -> Self {
        let whole = FileOrBlob::File {
            device: file.dev(),
            inode: file.ino(),
            size: file.len(),
            modified: (file.mtime(), file.mtime_nsec()),
            changed: (file.ctime(), file.ctime_nsec()),
        };
        Self { whole, offset: 0, len: file.len() }
    }

    /// The same on every machine that mounts the file system, though each numbers its devices anew.
    pub fn on_any_machine(&self) -> Self {
        let mut stamp = self.clone();
        if let FileOrBlob::File { device, .. } = &mut stamp.whole {
            *device = 0;
        }
        stamp
    }

    pub fn of_blob(registry: &str, digest: &Digest, len: u64) -> Self {
        let whole = FileOrBlob::Blob { registry: registry.to_owned(), digest: digest.clone() };
        Self { whole, offset: 0, len }
    }
}

/// Where a layer's bytes are.
#[derive(Clone, Debug)]
pub enum Location {
    File(Stamp),
    /// Written so lately that another write could leave its times as they are.
    FreshFile,
    Registry(Stamp),
}

impl Location {
    fn of_file(file: &Metadata) -> Self {
        // Whole seconds are the mark of a file system that keeps nothing finer.
        let tick = Duration::from_millis(if file.ctime_nsec() == 0 { 2000 } else { 50 });
        let changed = Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32);
        let is_settled = SystemTime::UNIX_EPOCH.elapsed().is_ok_and(|now| now > changed + tick);
        if is_settled { Self::File(Stamp::of_file(file)) } else { Self::FreshFile }
    }
}

/// Bytes, and where they are.
#[derive(Clone)]
pub struct LocatedSpan {
    pub span: Span,
    pub location: Location,
}

impl LocatedSpan {
    /// The stamp is taken before any byte is read, so a write meanwhile makes it stale.
    pub fn of_file(file: File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        Ok(Self { span: Span::new(file, metadata.len()), location: Location::of_file(&metadata) })
    }

    pub fn part(&self, offset: u64, len: u64) -> io::Result<Self> {
        let (span, mut location) = (self.span.part(offset, len)?, self.location.clone());
        if let Location::File(stamp) | Location::Registry(stamp) = &mut location {
            (stamp.offset, stamp.len) = (stamp.offset + offset, len);
        }
        Ok(Self { span, location })
    }
}
