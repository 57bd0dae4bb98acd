//! How a user of CUDA does not suit a machine's GPUs and driver.

use super::code;
use super::driver::{compat_doubt, is_older};
use super::needs::{DriverNeed, driver_needs};
use crate::gpu::{Fit, GpuFile, GpuHost, GpuUser, Mismatch, MismatchKind, Platform};
use crate::graph::Doubt;
use crate::host::Gpu;
use facts::base::version::Version;
use facts::elf::Arch;

pub fn mismatches<'a>(host: GpuHost<'a>, user: GpuUser<'a>) -> Vec<Mismatch<'a>> {
    let mut mismatches = Vec::new();
    let driver = host.driver_of(user);
    if let Some(driver) = driver {
        mismatches.extend(host.with_driver(user, driver));
    }
    for gpu in host.gpus {
        let fit = gpu.capability().map_or(Fit::Runs, |arch| host.fit(user, arch, driver));
        mismatches.extend(host.in_code(user, Some(gpu), fit));
    }
    if host.gpus.is_empty() && driver.is_some() {
        let generations = host.analysis.index.tables.generations.iter();
        let best = generations.map(|row| host.fit(user, row.arch, driver)).min();
        if let Some(fit @ Fit::PtxTooNew(_)) = best {
            mismatches.extend(host.in_code(user, None, fit));
        }
    }
    mismatches
}

impl<'a> GpuHost<'a> {
    /// The driver's user space that a user gets: the image's own, if that wins and is newer.
    fn driver_of(self, user: GpuUser<'a>) -> Option<&'a Version> {
        let host = &self.driver?.version;
        let own = match user {
            GpuUser::File(GpuFile { platform: Platform::Cuda { own_driver }, .. }) => own_driver,
            GpuUser::File(_) => &None,
            GpuUser::Compiler(compiler) => &compiler.own_driver,
        };
        Some(own.as_ref().filter(|own| own.major() > host.major()).unwrap_or(host))
    }

    fn fit(self, user: GpuUser, arch: Arch, driver: Option<&Version>) -> Fit {
        let tables = self.analysis.index.tables;
        match user {
            GpuUser::File(file) => {
                code::judge(file.object(), file.is_vendors, tables, arch, driver)
            }
            GpuUser::Compiler(compiler) => compiler.fit(tables, arch),
        }
    }

    fn with_driver(self, user: GpuUser<'a>, driver: &Version) -> Vec<Mismatch<'a>> {
        let is_too_old = |least: Option<&Version>| least.is_some_and(|it| is_older(driver, it));
        let is_hosts = self.driver.is_some_and(|host| host.version == *driver);
        let is_lacking = |name: &str, least: Option<&Version>| match self.exports {
            Some(exports) if is_hosts => !exports.split_whitespace().any(|export| export == name),
            _ => is_too_old(least),
        };
        let mut doubts = Vec::new();
        if let GpuUser::Compiler(compiler) = user {
            let archs: Vec<_> = self.gpus.iter().filter_map(Gpu::capability).collect();
            if archs.is_empty() && compiler.need.from_arch.is_some() {
                doubts.push(Doubt::DependsOnHost);
            } else if !archs.is_empty() && !archs.iter().any(|&arch| compiler.need.serves(arch)) {
                return Vec::new();
            }
        }
        let mut mismatches = Vec::new();
        for (need, least) in driver_needs(user, self.analysis.index.tables, is_lacking) {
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

    fn in_code(self, user: GpuUser<'a>, gpu: Option<&'a Gpu>, fit: Fit) -> Option<Mismatch<'a>> {
        let tables = self.analysis.index.tables;
        let mut mismatch = Mismatch::of_code(user, gpu, fit.clone())?;
        if let GpuUser::Compiler(compiler) = user
            && !compiler.has_dropped(tables, gpu?.capability()?)
        {
            mismatch = mismatch.unless(compiler.arch_doubt.clone());
        }
        if let Fit::PtxTooNew(ptx) = &fit {
            let least = tables.toolkit_of_ptx(ptx).map(|toolkit| &toolkit.driver);
            let doubt = self.compat_doubt(gpu.map_or(&[], std::slice::from_ref), least);
            mismatch = Mismatch { least, ..mismatch.unless(doubt) };
        }
        Some(mismatch)
    }

    fn compat_doubt(self, gpus: &[Gpu], least: Option<&Version>) -> Option<Doubt> {
        compat_doubt(self.analysis, self.driver?, gpus, least)
    }
}
