//! Keeps checks that run side by side, as in the gate, from scanning the same layer twice.

use std::collections::HashSet;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use facts::base::digest::Digest;

#[derive(Default)]
pub struct Claims {
    held: Mutex<HashSet<Digest>>,
    released: Condvar,
}

/// Held until it is dropped.
pub struct Claim<'a>(&'a Claims, Digest);

impl Claims {
    /// Waits for whoever holds `name`.
    pub fn claim(&self, name: Digest) -> Claim<'_> {
        let waited = self.released.wait_while(self.held(), |held| held.contains(&name));
        waited.unwrap_or_else(PoisonError::into_inner).insert(name.clone());
        Claim(self, name)
    }

    fn held(&self) -> MutexGuard<'_, HashSet<Digest>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.held().remove(&self.1);
        self.0.released.notify_all();
    }
}
