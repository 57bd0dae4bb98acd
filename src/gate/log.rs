//! Writes the log on a thread of its own, so that no push waits for whoever reads it.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::verdict::Record;

/// A record has a few KiB at most.
const WAITING_RECORDS: usize = 10_000;
const CLOSING_PATIENCE: Duration = Duration::from_secs(2);

/// Hears what the gate does.
pub trait Observer: Send + Sync {
    fn listening(&self, origin: &str);
    fn decided(&self, record: &Record);
}

pub struct Log {
    /// `None` asks the thread to end.
    records: SyncSender<Option<Record>>,
    ended: Mutex<Receiver<()>>,
}

impl Log {
    pub fn new(observer: Arc<dyn Observer>) -> Self {
        let (records, waiting) = mpsc::sync_channel(WAITING_RECORDS);
        let (end, ended) = mpsc::channel();
        std::thread::spawn(move || {
            while let Ok(Some(record)) = waiting.recv() {
                observer.decided(&record);
            }
            let _ = end.send(());
        });
        Self { records, ended: ended.into() }
    }

    /// Returns whether there was room for it.
    pub fn write(&self, record: Record) -> bool {
        self.records.try_send(Some(record)).is_ok()
    }

    /// Waits a little for the records that have yet to be written.
    pub fn close(&self) {
        drop(self.records.try_send(None));
        let ended = self.ended.lock().unwrap_or_else(PoisonError::into_inner);
        let _ = ended.recv_timeout(CLOSING_PATIENCE);
    }
}
