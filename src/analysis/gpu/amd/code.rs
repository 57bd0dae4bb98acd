//! Whether a file's bundles have code for a GPU.

use super::runtime::{HipLack, Rocm};
use crate::gpu::{Fit, GpuFile};
use crate::graph::Doubt;
use crate::tables::Tables;
use facts::elf::{Bundle, Bundles, Features, Gfx, GfxTarget, Placement, Processor};

/// A GPU as one process sees it.
pub struct Device<'d> {
    pub chip: Gfx,
    pub features: Features,
    pub rocm: &'d Rocm,
    pub tables: &'d Tables,
}

/// The code would suit the GPU, if the runtime could load it.
pub type Unloadable = (HipLack, Option<Doubt>);

impl Device<'_> {
    /// The chips whose code it runs.
    pub fn chips(&self) -> Vec<Gfx> {
        [vec![self.chip], self.rocm.fallbacks(self.chip, self.tables)].concat()
    }

    /// Unlike CUDA's, code for one chip runs on no other, however close that is.
    pub fn code_fit(&self, target: GfxTarget) -> Fit {
        let row = self.tables.amd_chip(self.chip);
        match target.processor {
            _ if !target.features.agree(self.features) => Fit::NoCode,
            Processor::Chip(chip) if self.chips().contains(&chip) => Fit::Runs,
            Processor::Generic { .. } if row.is_none() => Fit::Unknown,
            generic if row.is_some_and(|row| row.generic == Some(generic)) => Fit::Runs,
            Processor::SpirV => Fit::SpirV,
            _ => Fit::NoCode,
        }
    }

    fn bundle_fit(&self, bundle: &Bundle) -> Result<Fit, Unloadable> {
        let Some(targets) = &bundle.targets else { return Ok(Fit::Unknown) };
        let (mut best, mut first_lack) = (Fit::NoCode, None);
        for target in targets {
            let fit = self.code_fit(*target);
            let lack = self.rocm.lack(bundle, target.processor, self.chip, self.tables);
            match lack.filter(|_| fit.works()) {
                Some(lack) => first_lack = first_lack.or(Some(lack)),
                None => best = best.min(fit),
            }
        }
        first_lack.filter(|_| !best.works()).map_or(Ok(best), Err)
    }

    /// HIP chooses for each bundle alone, and only fails at the launch of a kernel that it lacks.
    /// `is_packaged` says that a package's makers have tried the file on the GPUs that they build for.
    pub fn fit(&self, file: &GpuFile, is_packaged: bool) -> Result<Fit, Unloadable> {
        if file.object().kpack_paths.as_ref().is_some_and(Vec::is_empty) {
            return Ok(Fit::Unknown);
        }
        let all = &file.object().bundles;
        let mut groups: Vec<_> =
            all.iter().filter(|group| group.placement == Placement::Registered).collect();
        // Among bundles in other data, and among a vendor's, the file's own code chooses.
        let chooses = groups.is_empty() || file.is_vendors;
        if chooses {
            groups = all.iter().collect();
        }
        let fits: Vec<_> = groups.iter().map(|group| self.bundle_fit(&group.bundle)).collect();
        let may_run = |fit: &Result<Fit, _>| fit.as_ref().is_ok_and(|fit| *fit <= Fit::Unknown);
        let Some(best) = fits.iter().filter(|fit| may_run(fit)).flatten().min() else {
            let lack = fits.iter().find(|fit| fit.is_err());
            return lack.or(fits.first()).cloned().unwrap_or(Ok(Fit::Runs));
        };
        if chooses {
            return Ok(best.clone());
        }
        if let Some(Err((lack, _))) = fits.iter().find(|fit| fit.is_err()) {
            return Err((*lack, Some(Doubt::KernelsNotLaunched)));
        }
        // A package's library calls code for a few chips, beside code for more, only on those few.
        let widest = groups.iter().map(|group| processors([*group]).len()).max();
        let dispatches = is_packaged && file.object().is_library();
        let is_general = |group| !dispatches || Some(processors([group]).len()) == widest;
        let (mut unfit, mut worst) = (0, best);
        for (group, fit) in groups.iter().zip(&fits) {
            match fit {
                Ok(fit) if *fit <= Fit::Unknown => worst = worst.max(fit),
                _ if is_general(*group) => unfit += group.count,
                _ => {}
            }
        }
        let total = groups.iter().map(|group| group.count).sum();
        Ok(if unfit > 0 { Fit::Partial { unfit, total } } else { worst.clone() })
    }
}

/// Sorted, each once.
pub fn processors<'b>(groups: impl IntoIterator<Item = &'b Bundles>) -> Vec<Processor> {
    let targets = groups.into_iter().flat_map(|group| group.bundle.targets.iter().flatten());
    let mut processors: Vec<_> = targets.map(|target| target.processor).collect();
    processors.sort_unstable();
    processors.dedup();
    processors
}
