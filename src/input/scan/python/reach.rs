//! How surely the code at some place runs, and whether its failure is survived.

use crate::image::Certainty;

/// An import fails with `ImportError` and the opening of a library with `OSError`, so a handler may
/// guard one and not the other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Reach {
    pub import: Certainty,
    pub open: Certainty,
}

impl Reach {
    pub const ALWAYS: Self = Self::both(Certainty::Always);
    pub const AS_MAIN: Self = Self::both(Certainty::AsMain);
    pub const DEFERRED: Self = Self::both(Certainty::Deferred);
    pub const GUARDED: Self = Self::both(Certainty::Guarded);

    const fn both(certainty: Certainty) -> Self {
        Self { import: certainty, open: certainty }
    }

    /// For code that is within both.
    pub fn and(self, other: Self) -> Self {
        Self { import: self.import.min(other.import), open: self.open.min(other.open) }
    }

    /// For code that is reached in both ways.
    pub fn or(self, other: Self) -> Self {
        Self { import: self.import.max(other.import), open: self.open.max(other.open) }
    }

    pub fn is_sure(self) -> bool {
        self.import.min(self.open) >= Certainty::AsMain
    }
}
