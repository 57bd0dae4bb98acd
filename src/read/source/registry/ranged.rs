//! A blob that is read at any offset, by range requests.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::{Context, Result};

use super::download::RemoteBlob;
use super::repository::Repository;
use crate::scan::cache::{self, LocatedSpan, Location};
use crate::scan::{Blob, Silent};
use crate::source::oci::Descriptor;
use facts::base::limits::MIB;
use facts::base::read_at::{ReadAt, Span};

const SMALLEST_REQUEST: u64 = 128 * 1024;
const LARGEST_REQUEST: u64 = 4 * MIB;
const KEPT_BYTES: u64 = 64 * MIB;
/// Up to this size ranges save nothing, and a blob that is read whole can be verified.
const WHOLE_BYTES: u64 = MIB;

pub fn open(repository: &Repository, blob: &Descriptor) -> Result<LocatedSpan> {
    let span = if blob.size <= WHOLE_BYTES {
        let bytes = repository.head_of(blob, blob.size)?;
        blob.digest.verify(&bytes)?;
        Span::new(bytes, blob.size)
    } else {
        let remote = RemoteBlob::new(repository, blob);
        Span::new(Ranged { remote, extents: Mutex::default(), copy: OnceLock::new() }, blob.size)
    };
    Ok(LocatedSpan { span, location: Location::Registry(repository.stamp(blob)) })
}

struct Extent {
    range: Range<u64>,
    bytes: Vec<u8>,
}

struct Ranged {
    remote: RemoteBlob,
    /// The one used last is at the back.
    extents: Mutex<VecDeque<Arc<Extent>>>,
    /// All of the blob, once it is known that the registry serves no ranges.
    copy: OnceLock<Result<File, String>>,
}

impl Ranged {
    fn extents(&self) -> MutexGuard<'_, VecDeque<Arc<Extent>>> {
        self.extents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn kept(&self, offset: u64) -> Option<Arc<Extent>> {
        let mut extents = self.extents();
        let position = extents.iter().rposition(|extent| extent.range.contains(&offset))?;
        let extent = extents.remove(position)?;
        extents.push_back(Arc::clone(&extent));
        Some(extent)
    }

    /// Requests double in size while reading goes straight on, so that latency does not rule.
    fn plan(&self, offset: u64) -> Range<u64> {
        let (extents, start) = (self.extents(), offset - offset % SMALLEST_REQUEST);
        let before = extents.iter().find(|extent| extent.range.end == start);
        let len = before
            .map_or(SMALLEST_REQUEST, |before| LARGEST_REQUEST.min(2 * before.bytes.len() as u64));
        let following =
            extents.iter().map(|extent| extent.range.start).filter(|&next| next > offset);
        start..following.fold(start.saturating_add(len).min(self.remote.descriptor.size), u64::min)
    }

    /// `None` if the registry serves no ranges.
    fn fetch(&self, range: Range<u64>) -> io::Result<Option<Arc<Extent>>> {
        let mut download = self.remote.download(range.clone());
        download.connect().map_err(|error| io::Error::other(format!("{error:#}")))?;
        // The head alone is enough to find a known SIF in the cache.
        if download.is_range_ignored() && range.start > 0 {
            return Ok(None);
        }
        let mut bytes = vec![0; (range.end - range.start) as usize];
        download.read_exact(&mut bytes)?;
        let (extent, mut extents) = (Arc::new(Extent { range, bytes }), self.extents());
        extents.push_back(Arc::clone(&extent));
        while extents.iter().map(|extent| extent.bytes.len() as u64).sum::<u64>() > KEPT_BYTES {
            extents.pop_front();
        }
        Ok(Some(extent))
    }

    /// The file has no name, so nothing is left behind however the process ends.
    fn copy_whole(&self) -> Result<File> {
        let digest = &self.remote.descriptor.digest;
        let mut file = tempfile::tempfile().context("cannot write a temporary file")?;
        io::copy(&mut self.remote.open()?, &mut io::BufWriter::with_capacity(MIB as usize, &file))?;
        file.rewind()?;
        digest.confirm(&cache::hash(&mut file, digest.algorithm(), &Silent)?)?;
        Ok(file)
    }
}

impl ReadAt for Ranged {
    fn fill_at(&self, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
        while !buffer.is_empty() {
            let extent = match self.kept(offset) {
                _ if self.copy.get().is_some() => None,
                None => self.fetch(self.plan(offset))?,
                kept => kept,
            };
            let Some(extent) = extent else {
                let copy = self
                    .copy
                    .get_or_init(|| self.copy_whole().map_err(|error| format!("{error:#}")));
                return copy
                    .as_ref()
                    .map_err(|why| io::Error::other(why.clone()))?
                    .fill_at(buffer, offset);
            };
            let len = (extent.range.end - offset).min(buffer.len() as u64);
            let (part, rest) = buffer.split_at_mut(len as usize);
            extent.bytes.fill_at(part, offset - extent.range.start)?;
            (buffer, offset) = (rest, offset + len);
        }
        Ok(())
    }
}
