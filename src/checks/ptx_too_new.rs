use super::evidence;
use super::input::CheckInput;
use crate::base::version::Version;
use crate::finding::{Advice, Evidence, Finding, Problem};
use crate::gpu::{self, CudaFile, Fit};
use crate::host::Gpu;

pub fn check(input: &CheckInput) -> Vec<Finding> {
    if input.analysis.target.gpus.is_empty() {
        return finding(input, None, &on_every_gpu(input)).into_iter().collect();
    }
    let by_gpu = evidence::fits(input, too_new);
    by_gpu.iter().filter_map(|(gpu, fits)| finding(input, Some(gpu), fits)).collect()
}

fn too_new(fit: Fit) -> Option<Version> {
    if let Fit::PtxTooNew(ptx) = fit { Some(ptx) } else { None }
}

/// The files that the driver runs on no GPU at all, with the PTX that comes nearest.
fn on_every_gpu<'c>(input: &'c CheckInput) -> Vec<(&'c CudaFile<'c>, Version)> {
    let tables = input.analysis.index.tables;
    let mut files = Vec::new();
    for file in input.cuda_files {
        let Some(driver) = file.driver(input.analysis) else { continue };
        let best =
            tables.generations.iter().map(|row| file.fit(tables, row.arch, Some(&driver))).min();
        files.extend(best.and_then(too_new).map(|ptx| (file, ptx)));
    }
    files
}

fn finding(
    input: &CheckInput,
    gpu: Option<&Gpu>,
    fits: &[(&CudaFile, Version)],
) -> Option<Finding> {
    let analysis = input.analysis;
    let driver = analysis.target.driver.as_ref()?;
    let (worst, ptx) = fits
        .iter()
        .max_by_key(|(file, ptx)| (!file.is_special, file.likelihood, ptx, !file.is_vendors))?;
    let toolkit = analysis.index.tables.toolkit_of_ptx(ptx)?;
    let files: Vec<_> = fits.iter().map(|(file, _)| *file).collect();
    let problem = Problem::PtxTooNew {
        users: evidence::labels(&files),
        ptx: ptx.clone(),
        cuda: toolkit.version.clone(),
        gpu: gpu.cloned(),
        driver: driver.clone(),
    };
    let compat =
        gpu::forward_compat(analysis, driver, gpu.map(std::slice::from_ref).unwrap_or_default());
    let doubt = compat
        .filter(|compat| compat.version.major() >= toolkit.driver.major())
        .map(|compat| compat.doubt());
    let finding = evidence::of_cuda_files(input, &files, &worst.loaded.real, problem, |file| {
        file.kernel_faults().map(|fault| fault.unless(doubt.clone())).collect()
    })?;
    let advice =
        Advice::UpgradeForPtx { least: toolkit.driver.clone(), arch: gpu.and_then(|gpu| gpu.arch) };
    Some(finding.with([Evidence::UnsupportedPtx]).advise(advice))
}
