use std::collections::BTreeMap;

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Evidence, Finding, Problem};
use crate::gpu::{CudaFile, Fit, Holding};
use crate::graph::{Doubt, Fault, Severity};
use crate::host::Gpu;

/// A file with no code for a GPU, or with only a part of its code.
type Unfit<'a> = (&'a CudaFile<'a>, Fit);

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (gpu, unfit) in
        evidence::fits(input, |fit| matches!(fit, Fit::NoCode | Fit::Partial { .. }).then_some(fit))
    {
        let mut packages: BTreeMap<&str, Vec<Unfit>> = BTreeMap::new();
        for (file, fit) in &unfit {
            // NVIDIA's libraries are replaced together with the package that brought them.
            let label =
                if file.is_vendors { bringer(file, &unfit).unwrap_or("CUDA") } else { &file.label };
            packages.entry(label).or_default().push((file, fit.clone()));
        }
        findings.extend(packages.values().filter_map(|unfit| finding(input, gpu, unfit)));
    }
    findings
}

/// The package that loads one of NVIDIA's libraries, and has no code for the GPU either.
fn bringer<'a>(library: &CudaFile, unfit: &[Unfit<'a>]) -> Option<&'a str> {
    let mut bringers = Vec::new();
    for (file, fit) in unfit {
        let shares_a_process = file
            .users
            .iter()
            .any(|user| library.users.iter().any(|other| std::ptr::eq(user.run, other.run)));
        if !file.is_vendors && *fit == Fit::NoCode && shares_a_process {
            bringers.push(*file);
        }
    }
    let best = bringers
        .into_iter()
        .max_by_key(|file| (!file.is_special, file.likelihood, file.object().size))?;
    Some(&best.label)
}

fn faults(file: &CudaFile, fit: &Fit) -> Vec<Fault> {
    let doubt = (*fit != Fit::NoCode).then_some(Doubt::KernelsNotLaunched);
    file.kernel_faults().map(|fault| fault.unless(doubt.clone())).collect()
}

fn finding(input: &CheckInput, gpu: &Gpu, unfit: &[Unfit]) -> Option<Finding> {
    let (index, arch) = (input.analysis.index, gpu.arch?);
    let (file, fit) = unfit.iter().max_by_key(|(file, fit)| {
        let worst = faults(file, fit).iter().map(|fault| Severity::of(input.paths, fault)).max();
        (worst, !file.is_special, file.likelihood, !file.is_vendors, file.object().size)
    })?;
    let (user, gpu) = (file.label.clone(), gpu.clone());
    let problem = match *fit {
        Fit::Partial { unfit, total } => Problem::PartlyCovered { user, gpu, unfit, total },
        _ => Problem::NoKernelImage { user, gpu },
    };
    // A GPU that is newer than all the code may need a newer toolkit too.
    let mut cuda = None;
    if file.object().gpu_code.iter().flat_map(|group| &group.codes).all(|code| code.arch < arch) {
        let first_driver = index.tables.generation(arch)?.first_driver.as_ref();
        let toolkit = first_driver.and_then(|driver| index.tables.toolkit_of_driver(driver));
        cuda = toolkit.map(|toolkit| toolkit.version.clone());
    }
    let advice = match index.packages.owner(&file.loaded.real) {
        Some(package) => Advice::InstallForGpu { package: package.name.clone(), arch, cuda },
        None => Advice::CompileForGpu { arch, cuda },
    };
    let files: Vec<_> = unfit.iter().map(|(file, _)| *file).collect();
    let finding = evidence::of_cuda_files(input, &files, &file.loaded.real, problem, |file| {
        let fit = unfit.iter().find(|(other, _)| std::ptr::eq(other.loaded, file.loaded));
        fit.map(|(_, fit)| faults(file, fit)).unwrap_or_default()
    })?;
    let holding = Holding::as_linked(file);
    Some(
        finding
            .with([Evidence::GpuCode([holding.machine_code, holding.ptx].concat())])
            .advise(advice),
    )
}
