use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Evidence, Finding, Problem};
use crate::gpu::{self, Compiler, CudaFile, Fit};
use crate::graph::Doubt;
use crate::host::{Driver, Gpu};
use facts::base::version::Version;

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let mut findings = Vec::new();
    if input.analysis.target.gpus.is_empty() {
        findings.extend(finding(input, None, &on_every_gpu(input)));
    }
    for (gpu, fits) in evidence::fits(input, too_new) {
        findings.extend(finding(input, Some(gpu), &fits));
    }
    let tables = input.analysis.index.tables;
    let compilers = evidence::uses_by_compiler(input, |compiler| {
        compiler.driver.as_ref().is_some_and(|it| compiler.ptx_too_new(tables, it).is_some())
    });
    findings.extend(compilers.iter().filter_map(|uses| of_compiler(input, uses)));
    findings
}

/// Minor version compatibility does not extend to PTX, so a compiler's own driver is needed.
fn of_compiler(input: &CheckInput, uses: &[&Compiler]) -> Option<Finding> {
    let (analysis, first) = (input.analysis, uses.first()?);
    let (tables, driver) = (analysis.index.tables, analysis.target.driver.as_ref()?);
    let toolkit = first.toolkit_of_ptx(tables)?;
    let tool = tables.tool(first.need.tool)?.title.clone();
    let problem = Problem::CompilerTooNew {
        users: evidence::users(uses),
        tool: tool.clone(),
        release: first.release.clone(),
        driver: driver.clone(),
    };
    let doubt = compat_doubt(input, driver, &analysis.target.gpus, &toolkit.driver);
    let finding =
        evidence::of_compilers(input, uses, problem, |_, fault| fault.unless(doubt.clone()))?;
    let older = tables.toolkit_of_driver(&driver.version).map(|it| it.version.clone());
    let advice = Advice::UpgradeForCompiler { least: toolkit.driver.clone(), tool, older };
    Some(finding.with([Evidence::UnsupportedPtx]).advise(advice))
}

/// The image's `cuda-compat` may supply the branch of driver `least`.
fn compat_doubt(
    input: &CheckInput,
    driver: &Driver,
    gpus: &[Gpu],
    least: &Version,
) -> Option<Doubt> {
    let compat = gpu::forward_compat(input.analysis, driver, gpus)?;
    (compat.version.major() >= least.major()).then(|| compat.doubt())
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
    let gpus = gpu.map(std::slice::from_ref).unwrap_or_default();
    let doubt = compat_doubt(input, driver, gpus, &toolkit.driver);
    let finding = evidence::of_cuda_files(input, &files, &worst.loaded.real, problem, |file| {
        file.kernel_faults().map(|fault| fault.unless(doubt.clone())).collect()
    })?;
    let advice =
        Advice::UpgradeForPtx { least: toolkit.driver.clone(), arch: gpu.and_then(|gpu| gpu.arch) };
    Some(finding.with([Evidence::UnsupportedPtx]).advise(advice))
}
