//! Whether a compiler in the image knows a GPU, and whether a driver takes what it makes.

use std::borrow::Cow;

use crate::gpu::Fit;
use crate::graph::{Doubt, Fault};
use crate::tables::{Output, Tables, Tool, ToolNeed, Toolkit};
use facts::base::version::Version;
use facts::elf::Arch;

/// A compiler, as one package or file uses it.
pub struct Compiler<'a> {
    pub need: Cow<'a, ToolNeed>,
    pub file: String,
    /// The toolkit that it is from.
    pub release: Version,
    /// The package that uses it, or else the name of the file that does.
    pub user: String,
    pub user_file: Option<String>,
    /// What fails if it cannot compile.
    pub faults: Vec<Fault>,
    /// Why it may not be asked for the GPU's own architecture.
    pub arch_doubt: Option<Doubt>,
    /// The image's own driver, if its user gets that.
    pub own_driver: Option<Version>,
}

impl Compiler<'_> {
    /// Whether it compiles for a GPU, whatever the driver makes of the result.
    pub fn fit(&self, tables: &Tables, arch: Arch) -> Fit {
        if !self.need.serves(arch) {
            return Fit::Runs;
        }
        let toolkit = tables.toolkit(&self.release).filter(|it| !it.targets.is_empty());
        let Some(toolkit) = toolkit else { return Fit::Unknown };
        if self.compiles(toolkit, arch) { Fit::Runs } else { Fit::NoCode }
    }

    /// Whether its user would get code for the GPU from this toolkit's compiler.
    pub fn compiles(&self, toolkit: &Toolkit, arch: Arch) -> bool {
        let targets = self.targets(toolkit);
        let newest = targets.iter().max().filter(|newest| self.need.caps_arch && **newest < arch);
        targets.contains(&arch)
            || match self.need.output {
                Output::Ptx => self.need.caps_arch && targets.iter().any(|&older| older < arch),
                _ => newest.is_some_and(|newest| newest.major() == arch.major()),
            }
    }

    /// Whether the GPU is older than all that it knows, so that no other target would do.
    pub fn has_dropped(&self, tables: &Tables, arch: Arch) -> bool {
        let toolkit = tables.toolkit(&self.release);
        toolkit.is_some_and(|toolkit| self.targets(toolkit).iter().all(|&target| arch < target))
    }

    fn targets<'t>(&self, toolkit: &'t Toolkit) -> &'t [Arch] {
        match &toolkit.nvrtc_targets {
            Some(own) if self.need.tool == Tool::Nvrtc => own,
            _ => &toolkit.targets,
        }
    }
}
