//! Works through a list on several threads.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use anyhow::{Result, anyhow};

/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// The results come in any order. After an error, no further item is begun.
pub fn each<I: Sync, T: Send>(
    items: &[I],
    jobs: usize,
    work: impl Fn(&I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (next, has_failed) = (AtomicUsize::new(0), AtomicBool::new(false));
    let job = || {
        let mut results = Vec::new();
        while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed))
            && !has_failed.load(Ordering::Relaxed)
        {
            results.push(work(item).inspect_err(|_| has_failed.store(true, Ordering::Relaxed))?);
        }
        Ok(results)
    };
    std::thread::scope(|scope| {
        let spawn =
            |_| std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, job);
        let threads = (0..jobs.min(items.len())).map(spawn).collect::<Result<Vec<_>, _>>()?;
        let ends: Vec<_> = threads.into_iter().map(|thread| thread.join()).collect();
        let mut results = Vec::new();
        for end in ends {
            results.extend(end.unwrap_or_else(|_| Err(anyhow!("a check crashed")))?);
        }
        Ok(results)
    })
}
