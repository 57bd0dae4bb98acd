//! Lets the caller show how far the reading of each layer has come.

/// Hears how the reading goes.
pub trait Progress: Sync {
    /// A bar ends when it is dropped.
    fn bar(&self, label: &str, total_bytes: Option<u64>) -> Box<dyn Bar>;
}

pub trait Bar: Send + Sync {
    fn advance(&self, bytes: u64);
}

pub struct Silent;

impl Progress for Silent {
    fn bar(&self, _: &str, _: Option<u64>) -> Box<dyn Bar> {
        Box::new(Silent)
    }
}

impl Bar for Silent {
    fn advance(&self, _: u64) {}
}
