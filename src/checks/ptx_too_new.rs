use super::Case;
use super::evidence;
use crate::base::version::Version;
use crate::finding::Finding;
use crate::gpu::{self, CudaFile, Fit};
use crate::host::Gpu;

pub fn check(case: &Case) -> Vec<Finding> {
    let (analysis, tables) = (case.analysis, case.analysis.facts.tables);
    let finding = |(gpu, fits): (Option<&Gpu>, Vec<(&CudaFile, Version)>)| {
        let driver = analysis.target.driver.as_ref()?;
        let (worst, ptx) =
            fits.iter().max_by_key(|(unit, ptx)| (unit.importance, ptx, !unit.is_vendors()))?;
        let (units, toolkit): (Vec<_>, _) =
            (fits.iter().map(|(unit, _)| *unit).collect(), tables.toolkit_of_ptx(ptx)?);
        let message = format!(
            "{} has only PTX {ptx} (CUDA {}) for {}, which driver {driver} cannot compile",
            evidence::labels(&units),
            toolkit.version,
            gpu.map_or_else(|| "every GPU".to_owned(), Gpu::to_string)
        );
        let number =
            gpu.and_then(|gpu| gpu.arch).map_or("XX".to_owned(), |arch| arch.0.to_string());
        let fix = format!(
            "upgrade the host's driver to {} or later, or compile with -gencode \
             arch=compute_{number},code=sm_{number}",
            toolkit.driver
        );
        let finding = evidence::of_units(analysis, &units, &worst.loaded.real, message).detail(
            "fails with",
            "error 222, the provided PTX was compiled with an unsupported toolchain",
        );
        let lift = gpu::lift(analysis, driver, gpu.map(std::slice::from_ref).unwrap_or_default())
            .filter(|lift| lift.version.major() >= toolkit.driver.major());
        Some(evidence::unless_lifted(finding.fix(fix), lift.as_ref()))
    };
    let named = evidence::fits(case, too_new).into_iter().map(|(gpu, fits)| (Some(gpu), fits));
    named.chain([(None, on_every_gpu(case))]).filter_map(finding).collect()
}

fn too_new(fit: Fit) -> Option<Version> {
    if let Fit::PtxTooNew(ptx) = fit { Some(ptx) } else { None }
}

/// Where no GPU is named: the files that the driver runs on none.
fn on_every_gpu<'c>(case: &'c Case) -> Vec<(&'c CudaFile<'c>, Version)> {
    let (analysis, tables) = (case.analysis, case.analysis.facts.tables);
    let at_best = |unit: &'c CudaFile| {
        let (driver, generations) = (unit.driver(analysis)?, tables.generations.iter());
        let fits = generations.map(|row| unit.fit(tables, row.arch, Some(&driver)));
        Some((unit, too_new(fits.min()?)?))
    };
    case.units.iter().filter(|_| analysis.target.gpus.is_empty()).filter_map(at_best).collect()
}
