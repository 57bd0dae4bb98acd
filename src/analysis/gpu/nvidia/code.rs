//! Whether a file's fat binaries have code for a GPU.

use crate::gpu::Fit;
use crate::tables::Tables;
use facts::base::version::Version;
use facts::elf::{Arch, Code, CodeKind, FatBinaries, Object, Placement, Suffix};

/// With this many fat binaries for one architecture each, a file chooses among them at run time.
const DISPATCHED: u32 = 8;

struct Device<'a> {
    arch: Arch,
    is_tegra: bool,
    /// The newest PTX that the driver is known to compile, and the newest that the tables know.
    ptx: Option<&'a Version>,
    known_ptx: Option<&'a Version>,
}

impl Device<'_> {
    fn code_fit(&self, code: &Code) -> Fit {
        let is_same_major = code.arch.major() == self.arch.major();
        let is_for_it = code.arch <= self.arch
            && match (code.suffix, code.kind) {
                (Suffix::Exact, _) => code.arch == self.arch,
                (Suffix::Family, _) | (_, CodeKind::Machine) => is_same_major,
                (Suffix::None, _) => true,
            };
        match code.kind {
            CodeKind::Machine if is_for_it && self.is_tegra && code.arch != self.arch => {
                Fit::Unknown
            }
            CodeKind::Machine if is_for_it => Fit::Runs,
            CodeKind::Ptx(major, minor) if is_for_it => {
                let version = Version::new(major.into(), minor.into());
                let is_within =
                    |limit: Option<&Version>| limit.is_some_and(|limit| version <= *limit);
                match (is_within(self.ptx), is_within(self.known_ptx)) {
                    (true, _) => Fit::Jit(version),
                    (false, true) => Fit::PtxTooNew(version),
                    (false, false) => Fit::Unknown,
                }
            }
            _ => Fit::NoCode,
        }
    }

    fn fit(&self, group: &FatBinaries) -> Fit {
        group.codes.iter().map(|code| self.code_fit(code)).min().unwrap_or(Fit::NoCode)
    }
}

/// Without a driver, any PTX that the tables know is taken to compile.
pub fn judge(
    object: &Object,
    is_vendors: bool,
    tables: &Tables,
    arch: Arch,
    driver: Option<&Version>,
) -> Fit {
    let groups: Vec<_> = object
        .fat_binaries
        .iter()
        .filter(|group| group.codes.iter().any(|code| code.kind != CodeKind::Lto))
        .collect();
    if groups.is_empty() {
        return Fit::Runs;
    }
    let Some(generation) = tables.generation(arch) else { return Fit::Unknown };
    let known_ptx = tables.newest_toolkit().map(|toolkit| &toolkit.ptx);
    let ptx = driver
        .map_or(known_ptx, |driver| tables.toolkit_of_driver(driver).map(|toolkit| &toolkit.ptx));
    let device = Device { arch, is_tegra: generation.tegra, ptx, known_ptx };
    let placed =
        |placement| groups.iter().copied().filter(move |group| group.placement == placement);
    let best = groups.iter().map(|group| device.fit(group)).min().unwrap_or(Fit::NoCode);

    let registered: Vec<_> = placed(Placement::Registered).collect();
    if is_vendors || registered.is_empty() {
        // NVIDIA also keeps kernels in formats of its own; one token fat binary says nothing of those.
        let is_telling = !is_vendors || archs(groups.iter().copied()).len() > 1;
        return if best.works() || is_telling { best } else { Fit::Runs };
    }

    // The driver links the relocatable units again if the linked one, which has no PTX, does not fit.
    let relinked = placed(Placement::Relocatable).map(|group| device.fit(group)).max();
    let fit_of = |group: &FatBinaries| {
        let is_linked = group.codes.iter().all(|code| code.kind == CodeKind::Machine);
        let own = device.fit(group);
        relinked
            .clone()
            .filter(|relinked| is_linked && *relinked != Fit::Runs)
            .map_or(own.clone(), |relinked| relinked.min(own))
    };
    let singles = || registered.iter().copied().filter(|group| has_one_arch(group));
    let dispatches =
        singles().map(|group| group.count).sum::<u32>() >= DISPATCHED && archs(singles()).len() > 2;
    let is_only_called_where_it_fits = |group: &FatBinaries| {
        (dispatches && has_one_arch(group))
            || is_for_one_gpu(group)
            || (object.is_library() && has_wider_sibling(group, &registered))
    };

    let fits: Vec<_> = registered.iter().map(|group| (fit_of(group), *group)).collect();
    if !fits.iter().any(|(fit, _)| fit.works())
        && !placed(Placement::Embedded).any(|group| device.fit(group).works())
    {
        return fits.into_iter().map(|(fit, _)| fit).min().unwrap_or(Fit::NoCode);
    }
    let general: Vec<_> =
        fits.iter().filter(|(_, group)| !is_only_called_where_it_fits(group)).collect();
    let unfit: u32 =
        general.iter().filter(|(fit, _)| *fit > Fit::Unknown).map(|(_, group)| group.count).sum();
    match general.iter().map(|(fit, _)| fit).max() {
        _ if unfit > 0 => {
            Fit::Partial { unfit, total: registered.iter().map(|group| group.count).sum() }
        }
        Some(worst) => worst.clone(),
        None => best,
    }
}

fn has_one_arch(group: &FatBinaries) -> bool {
    archs([group]).len() == 1
}

/// Whether it has code such as `sm_90a`, and no machine code that other GPUs could run.
fn is_for_one_gpu(group: &FatBinaries) -> bool {
    let is_general = |code: &Code| code.suffix == Suffix::None && code.kind == CodeKind::Machine;
    group.codes.iter().any(|code| code.suffix != Suffix::None)
        && !group.codes.iter().any(is_general)
}

/// Code for a few architectures beside code for many is only called on those few.
fn has_wider_sibling(group: &FatBinaries, siblings: &[&FatBinaries]) -> bool {
    let own = archs([group]);
    siblings.iter().any(|sibling| {
        let theirs = archs([*sibling]);
        let is_subset = own.iter().all(|arch| theirs.contains(arch));
        let is_newer = own.iter().all(|arch| Some(arch) > theirs.first());
        theirs.len() > own.len() && (is_subset || is_newer)
    })
}

/// Sorted, each once.
pub fn archs<'a>(groups: impl IntoIterator<Item = &'a FatBinaries>) -> Vec<Arch> {
    let mut archs: Vec<_> =
        groups.into_iter().flat_map(|group| &group.codes).map(|code| code.arch).collect();
    archs.sort_unstable();
    archs.dedup();
    archs
}
