//! Whether a compiler in the image knows a GPU, and whether a driver takes what it makes.

use std::borrow::Cow;

use super::fit::Fit;
use crate::graph::{Doubt, Fault, Likelihood};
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
    /// What fails if it cannot compile, and how likely it is to be asked to.
    pub faults: Vec<Fault>,
    pub likelihood: Likelihood,
    /// Why it may not be asked for the GPU's own architecture.
    pub arch_doubt: Option<Doubt>,
    /// The driver that its user gets on the target.
    pub driver: Option<Version>,
}

impl Compiler<'_> {
    /// Without a driver, any PTX is taken to compile.
    pub fn fit(&self, tables: &Tables, arch: Arch, driver: Option<&Version>) -> Fit {
        if !self.need.serves(arch) {
            return Fit::Runs;
        }
        let toolkit = tables.toolkit(&self.release).filter(|it| !it.targets.is_empty());
        let Some(toolkit) = toolkit else { return Fit::Unknown };
        if !self.compiles(toolkit, arch) {
            return Fit::NoCode;
        }
        match driver.and_then(|driver| self.ptx_too_new(tables, driver)) {
            Some(toolkit) => Fit::PtxTooNew(toolkit.ptx.clone()),
            None => Fit::Runs,
        }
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

    /// The first toolkit whose driver takes its PTX, if it hands PTX to the driver.
    pub fn toolkit_of_ptx<'t>(&self, tables: &'t Tables) -> Option<&'t Toolkit> {
        let own = tables.toolkit(&self.release).filter(|_| self.need.output == Output::Ptx)?;
        tables.toolkit_of_ptx(&own.ptx)
    }

    /// The least driver that loads its machine code, which is that of its major version.
    pub fn least_driver<'t>(&self, tables: &'t Tables) -> Option<&'t Version> {
        tables.driver_floor(&self.release).filter(|_| self.need.output == Output::MachineCode)
    }

    pub fn ptx_too_new<'t>(&self, tables: &'t Tables, driver: &Version) -> Option<&'t Toolkit> {
        self.toolkit_of_ptx(tables).filter(|toolkit| driver.major() < toolkit.driver.major())
    }

    fn targets<'t>(&self, toolkit: &'t Toolkit) -> &'t [Arch] {
        let own = toolkit.nvrtc_targets.as_ref().filter(|_| self.need.tool == Tool::Nvrtc);
        own.unwrap_or(&toolkit.targets)
    }
}
