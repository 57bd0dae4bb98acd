//! How a user of CUDA does not suit a machine's GPUs and driver.

use super::driver::{compat_doubt, is_older};
use super::file::CudaFile;
use super::fit::{self, Fit};
use super::users::{CudaUser, DriverNeed};
use crate::graph::{Doubt, Fault, Harm};
use crate::host::mount::CUDA_DRIVER;
use crate::host::{Driver, Gpu};
use crate::model::Analysis;
use facts::base::version::Version;
use facts::elf::Arch;

#[derive(Clone, Copy)]
pub struct GpuHost<'a> {
    pub analysis: &'a Analysis<'a>,
    pub gpus: &'a [Gpu],
    pub driver: Option<&'a Driver>,
    /// The functions of its driver, if its profile lists them. They beat the tables.
    pub exports: Option<&'a str>,
}

pub struct Mismatch<'a> {
    pub user: CudaUser<'a>,
    pub kind: MismatchKind<'a>,
    /// `None` if it holds for every GPU.
    pub gpu: Option<&'a Gpu>,
    /// The first driver that would do.
    pub least: Option<&'a Version>,
    /// As `CudaUser::faults`, with the harm and the doubts of this mismatch.
    pub faults: Vec<Fault>,
}

pub enum MismatchKind<'a> {
    Driver(DriverNeed<'a>),
    /// The code that it has or compiles does not simply run.
    Code(Fit),
}

impl<'a> GpuHost<'a> {
    pub fn target(analysis: &'a Analysis<'a>) -> Self {
        let target = analysis.target;
        let cuda = target.libraries.iter().find(|library| library.soname == CUDA_DRIVER);
        let exports = cuda.and_then(|library| library.exports.as_deref());
        Self { analysis, gpus: &target.gpus, driver: target.driver.as_ref(), exports }
    }

    pub fn mismatches(self, users: impl IntoIterator<Item = CudaUser<'a>>) -> Vec<Mismatch<'a>> {
        let mut mismatches = Vec::new();
        for user in users {
            let driver = self.driver_of(user);
            if let Some(driver) = driver {
                mismatches.extend(self.with_driver(user, driver));
            }
            for gpu in self.gpus {
                let fit = gpu.arch.map_or(Fit::Runs, |arch| self.fit(user, arch, driver));
                mismatches.extend(self.in_code(user, Some(gpu), fit));
            }
            if self.gpus.is_empty() && driver.is_some() {
                let generations = self.analysis.index.tables.generations.iter();
                let best = generations.map(|row| self.fit(user, row.arch, driver)).min();
                if let Some(fit @ Fit::PtxTooNew(_)) = best {
                    mismatches.extend(self.in_code(user, None, fit));
                }
            }
        }
        mismatches
    }

    /// The driver's user space that a user gets: the image's own, if that wins and is newer.
    fn driver_of(self, user: CudaUser<'a>) -> Option<&'a Version> {
        let host = &self.driver?.version;
        let own = match user {
            CudaUser::File(file) => &file.own_driver,
            CudaUser::Compiler(compiler) => &compiler.own_driver,
        };
        Some(own.as_ref().filter(|own| own.major() > host.major()).unwrap_or(host))
    }

    fn fit(self, user: CudaUser, arch: Arch, driver: Option<&Version>) -> Fit {
        let tables = self.analysis.index.tables;
        match user {
            CudaUser::File(file) => {
                fit::judge(file.object(), file.is_vendors, tables, arch, driver)
            }
            CudaUser::Compiler(compiler) => compiler.fit(tables, arch),
        }
    }

    fn with_driver(self, user: CudaUser<'a>, driver: &Version) -> Vec<Mismatch<'a>> {
        let is_too_old = |least: Option<&Version>| least.is_some_and(|it| is_older(driver, it));
        let is_hosts = self.driver.is_some_and(|host| host.version == *driver);
        let is_lacking = |name: &str, least: Option<&Version>| match self.exports {
            Some(exports) if is_hosts => !exports.split_whitespace().any(|export| export == name),
            _ => is_too_old(least),
        };
        let mut doubts = Vec::new();
        if let CudaUser::Compiler(compiler) = user {
            let archs: Vec<_> = self.gpus.iter().filter_map(|gpu| gpu.arch).collect();
            if archs.is_empty() && compiler.need.from_arch.is_some() {
                doubts.push(Doubt::DependsOnHost);
            } else if !archs.is_empty() && !archs.iter().any(|&arch| compiler.need.serves(arch)) {
                return Vec::new();
            }
        }
        let mut mismatches = Vec::new();
        for (need, least) in user.driver_needs(self.analysis.index.tables, is_lacking) {
            let is_unmet = match need {
                DriverNeed::Runtime { .. } | DriverNeed::MachineCode => is_too_old(least),
                DriverNeed::Functions(_) => true,
                DriverNeed::Ptx(toolkit) => driver.major() < toolkit.driver.major(),
            };
            if is_unmet {
                let compat = self.compat_doubt(self.gpus, least);
                let doubts: Vec<_> = compat.into_iter().chain(doubts.clone()).collect();
                let faults =
                    user.faults().into_iter().map(|it| it.unless(doubts.clone())).collect();
                mismatches.push(Mismatch {
                    user,
                    kind: MismatchKind::Driver(need),
                    gpu: None,
                    least,
                    faults,
                });
            }
        }
        mismatches
    }

    fn in_code(self, user: CudaUser<'a>, gpu: Option<&'a Gpu>, fit: Fit) -> Option<Mismatch<'a>> {
        let tables = self.analysis.index.tables;
        let is_remark = matches!(fit, Fit::Jit(_) | Fit::Unknown);
        let (mut doubts, mut least) = (Vec::new(), None);
        match user {
            _ if fit == Fit::Runs => return None,
            CudaUser::File(CudaFile { is_for_some_gpus: true, .. }) if is_remark => return None,
            CudaUser::File(file) if file.is_for_some_gpus => {
                doubts.push(Doubt::OnlyCalledWhereItFits)
            }
            CudaUser::Compiler(compiler) if !compiler.has_dropped(tables, gpu?.arch?) => {
                doubts.extend(compiler.arch_doubt.clone());
            }
            _ => {}
        }
        if let Fit::PtxTooNew(ptx) = &fit {
            least = tables.toolkit_of_ptx(ptx).map(|toolkit| &toolkit.driver);
            doubts.extend(self.compat_doubt(gpu.map_or(&[], std::slice::from_ref), least));
        } else if let Fit::Partial { .. } = fit {
            doubts.push(Doubt::KernelsNotLaunched);
        }
        let qualify = |fault: Fault| {
            if is_remark { fault.harm(Harm::Harmless) } else { fault.unless(doubts.clone()) }
        };
        let faults = user.faults().into_iter().map(qualify).collect();
        Some(Mismatch { user, kind: MismatchKind::Code(fit), gpu, least, faults })
    }

    fn compat_doubt(self, gpus: &[Gpu], least: Option<&Version>) -> Option<Doubt> {
        compat_doubt(self.analysis, self.driver?, gpus, least)
    }
}
