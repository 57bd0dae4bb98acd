//! Bounds the memory that large files take, whatever the number of cores, layers and checks.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use facts::base::limits::MIB;
use facts::elf::KeptRanges;

/// A larger file is only read while holding a `Lease`.
pub const SMALL_FILE_BYTES: u64 = 8 * MIB;
const LEASES: usize = 3;

struct Pool {
    lent: usize,
    /// Buffers whose pages are already mapped.
    idle: Vec<KeptRanges>,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { lent: 0, idle: Vec::new() });
static RETURNED: Condvar = Condvar::new();

fn pool() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Lease(pub KeptRanges);

impl Lease {
    /// Waits for a turn if a file of this size needs one.
    pub fn for_file(size: u64) -> Option<Self> {
        (size > SMALL_FILE_BYTES).then(|| {
            let waited = RETURNED.wait_while(pool(), |pool| pool.lent == LEASES);
            let mut pool = waited.unwrap_or_else(PoisonError::into_inner);
            pool.lent += 1;
            Self(pool.idle.pop().unwrap_or_default())
        })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut pool = pool();
        pool.lent -= 1;
        pool.idle.push(std::mem::take(&mut self.0));
        RETURNED.notify_one();
    }
}

pub fn release_idle() {
    pool().idle.clear();
}
