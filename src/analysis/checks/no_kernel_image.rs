//! Files that have no code for a GPU, or only a part of their code.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Evidence, Problem};
use crate::gpu::{CudaFile, CudaUser, Fit, Holding, Mismatch, MismatchKind};
use crate::grading::{Sink, prefer};
use crate::host::Gpu;
use crate::model::Analysis;

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    for gpu in &input.analysis.target.gpus {
        let mut cases = evidence::mismatch_cases(input.mismatches, |mismatch| {
            let (file, _) = unfit(mismatch, gpu)?;
            // NVIDIA's libraries are replaced together with the package that brought them.
            Some(if file.is_vendors {
                bringer(file, input.mismatches, gpu).unwrap_or("CUDA")
            } else {
                &file.label
            })
        });
        prefer(&mut cases, |mismatch| {
            let is_aside = unfit(mismatch, gpu).is_some_and(|(file, _)| file.is_for_some_gpus);
            (is_aside, evidence::prominence(mismatch))
        });
        sink.report(cases, move |analysis, mismatches| {
            describe(analysis, gpu, mismatches.first()?)
        });
    }
}

/// The file of a mismatch, if it is that the file lacks code for this GPU.
fn unfit<'a>(mismatch: &'a Mismatch, gpu: &Gpu) -> Option<(&'a CudaFile<'a>, &'a Fit)> {
    match (mismatch.user, &mismatch.kind) {
        (CudaUser::File(file), MismatchKind::Code(fit @ (Fit::NoCode | Fit::Partial { .. })))
            if mismatch.gpu == Some(gpu) =>
        {
            Some((file, fit))
        }
        _ => None,
    }
}

/// The package that loads one of NVIDIA's libraries, and has no code for the GPU either.
fn bringer<'a>(library: &CudaFile, mismatches: &'a [Mismatch], gpu: &Gpu) -> Option<&'a str> {
    let has_library = |run| library.places.iter().any(|place| std::ptr::eq(place.run, run));
    let unfit = mismatches.iter().filter_map(|mismatch| unfit(mismatch, gpu));
    let bringers = unfit.filter(|(file, fit)| {
        !file.is_vendors && **fit == Fit::NoCode && file.places.iter().any(|it| has_library(it.run))
    });
    Some(&bringers.min_by_key(|(file, _)| file.is_for_some_gpus)?.0.label)
}

fn describe(analysis: &Analysis, gpu: &Gpu, worst: &Mismatch) -> Option<Description> {
    let (index, arch, (file, fit)) = (analysis.index, gpu.arch?, unfit(worst, gpu)?);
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
    let holding = Holding::as_linked(file);
    let code = Evidence::GpuCode([holding.machine_code, holding.ptx].concat());
    Some(Description::new(&file.loaded.real, problem).with([code]).advise(advice))
}
