//! Small blobs that have been fetched in this run.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

use facts::base::digest::Digest;
use facts::base::limits::MIB;

const MOST_BYTES: u64 = 32 * MIB;

type Slot = Arc<Mutex<Option<Vec<u8>>>>;

/// With the sum of their sizes.
#[derive(Default)]
pub struct Documents(Mutex<(HashMap<Digest, Slot>, u64)>);

impl Documents {
    /// Whoever asks for a blob while it is being fetched waits for that.
    pub fn get(
        &self,
        digest: &Digest,
        size: u64,
        fetch: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let slot = {
            let (slots, bytes) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
            if *bytes > MOST_BYTES {
                (*slots, *bytes) = Default::default();
            }
            *bytes += if slots.contains_key(digest) { 0 } else { size };
            Arc::clone(slots.entry(digest.clone()).or_default())
        };
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(bytes) = &*slot {
            return Ok(bytes.clone());
        }
        Ok(slot.insert(fetch()?).clone())
    }
}
