//! How the code that a file has or compiles suits one GPU.

use facts::base::version::Version;

/// From best to worst.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Runs,
    /// After the driver has compiled PTX of this version.
    Jit(Version),
    /// After HIP has compiled SPIR-V.
    SpirV,
    Unknown,
    /// Some of its fat binaries have nothing for the GPU.
    Partial {
        unfit: u32,
        total: u32,
    },
    /// Only PTX of this version fits, and the driver is too old for it.
    PtxTooNew(Version),
    NoCode,
}

impl Fit {
    pub(super) fn works(&self) -> bool {
        *self == Self::Runs || self.is_compiled_at_start()
    }

    pub fn is_compiled_at_start(&self) -> bool {
        matches!(self, Self::Jit(_) | Self::SpirV)
    }
}
