//! Entries in a temporary file that has no name. No other user can open it, and the kernel removes
//! it however the process ends.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use facts::base::digest::Digest;

pub struct Scratch {
    file: File,
    end: AtomicU64,
    entries: Mutex<HashMap<Digest, Range<u64>>>,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        Ok(Self { file: tempfile::tempfile()?, end: 0.into(), entries: Mutex::default() })
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<Digest, Range<u64>>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has(&self, name: &Digest) -> bool {
        self.entries().contains_key(name)
    }

    pub fn read(&self, name: &Digest) -> Option<Vec<u8>> {
        let Range { start, end } = self.entries().get(name)?.clone();
        let mut bytes = vec![0; (end - start) as usize];
        self.file.read_exact_at(&mut bytes, start).ok()?;
        Some(bytes)
    }

    pub fn write(&self, name: Digest, bytes: &[u8]) -> io::Result<()> {
        let start = self.end.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.file.write_all_at(bytes, start)?;
        self.entries().insert(name, start..start + bytes.len() as u64);
        Ok(())
    }
}
