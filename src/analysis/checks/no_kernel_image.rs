//! Files that have no code for a GPU, or only a part of their code.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Evidence, Problem, RocmFault};
use crate::gpu::amd::{self, MissingFiles};
use crate::gpu::{Fit, GpuFile, GpuUser, Holding, Mismatch, MismatchKind, Platform};
use crate::grading::{Sink, prefer};
use crate::host::Gpu;
use crate::model::{Analysis, Change};
use facts::base::path;
use facts::elf::{Arch, Gfx, Processor};

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    for gpu in &input.analysis.target.gpus {
        let mut cases = evidence::mismatch_cases(input.mismatches, |mismatch| {
            let (file, _) = unfit(mismatch, gpu)?;
            // A vendor's libraries are replaced together with the package that brought them.
            Some(if file.is_vendors {
                bringer(file, input.mismatches, gpu).unwrap_or(gpu.vendor.platform())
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

        report_files(input, Some(gpu), sink);

        let cases = evidence::mismatch_cases(input.mismatches, |it| {
            (it.gpu == Some(gpu) && matches!(it.kind, MismatchKind::Disguised(_))).then_some(())
        });
        sink.report(cases, move |_, mismatches| {
            let MismatchKind::Disguised(chip) = mismatches.first()?.kind else { return None };
            let problem = Problem::Rocm(RocmFault::Disguised { gpu: gpu.clone(), chip });
            let advice = Advice::CorrectVariable(amd::OVERRIDE.to_owned());
            Some(Description::new(amd::OVERRIDE, problem).advise(advice))
        });
    }
    report_files(input, None, sink);
    sink.report_described(evidence::foreign_programs(input));
}

fn report_files<'a>(input: CheckInput<'a>, gpu: Option<&'a Gpu>, sink: &mut Sink<'a>) {
    // One wheel brings all of a GPU's archives, so they are one cause.
    let cases = evidence::mismatch_cases(input.mismatches, |it| match &it.kind {
        _ if it.gpu != gpu => None,
        MismatchKind::Files(missing) => Some(Some(&missing.wanted).filter(|_| !missing.is_archive)),
        _ => None,
    });
    sink.report(cases, move |_, mismatches| match &mismatches.first()?.kind {
        MismatchKind::Files(missing) => describe_files(gpu, missing, mismatches),
        _ => None,
    });
}

/// The file of a mismatch, if it is that the file lacks code for this GPU.
fn unfit<'a>(mismatch: &'a Mismatch, gpu: &Gpu) -> Option<(&'a GpuFile<'a>, &'a Fit)> {
    match (mismatch.user, &mismatch.kind) {
        (GpuUser::File(file), MismatchKind::Code(fit @ (Fit::NoCode | Fit::Partial { .. })))
            if mismatch.gpu == Some(gpu) =>
        {
            Some((file, fit))
        }
        _ => None,
    }
}

/// The package that loads one of a vendor's libraries, and has no code for the GPU either.
fn bringer<'a>(library: &GpuFile, mismatches: &'a [Mismatch], gpu: &Gpu) -> Option<&'a str> {
    let has_library = |run| library.places.iter().any(|place| std::ptr::eq(place.run, run));
    let unfit = mismatches.iter().filter_map(|mismatch| unfit(mismatch, gpu));
    let bringers = unfit.filter(|(file, fit)| {
        !file.is_vendors && **fit == Fit::NoCode && file.places.iter().any(|it| has_library(it.run))
    });
    Some(&bringers.min_by_key(|(file, _)| file.is_for_some_gpus)?.0.label)
}

fn describe(analysis: &Analysis, gpu: &Gpu, worst: &Mismatch) -> Option<Description> {
    let (file, fit) = unfit(worst, gpu)?;
    let package = analysis.index.packages.owner(&file.loaded.real).map(|it| it.name.clone());
    let (mut evidence, holding) = (Vec::new(), Holding::as_linked(analysis, file));
    evidence.push(Evidence::GpuCode([holding.machine_code, holding.ptx].concat()));
    let advice = match &file.platform {
        Platform::Cuda { .. } => advise_for_cuda(analysis, file, package, gpu.capability()?)?,
        Platform::Rocm(rocm) => match rocm.disguise() {
            Some(chip) => {
                evidence.push(Evidence::PosesAs(chip));
                Advice::CorrectVariable(amd::OVERRIDE.to_owned())
            }
            None => advise_for_rocm(analysis, file, package, gpu.chip()?.0),
        },
    };
    let (user, gpu) = (file.label.clone(), gpu.clone());
    let problem = match *fit {
        Fit::Partial { unfit, total } => Problem::PartlyCovered { user, gpu, unfit, total },
        _ => Problem::NoKernelImage { user, gpu },
    };
    Some(Description::new(&file.loaded.real, problem).with(evidence).advise(advice))
}

fn advise_for_cuda(
    analysis: &Analysis,
    file: &GpuFile,
    package: Option<String>,
    arch: Arch,
) -> Option<Advice> {
    // A GPU that is newer than all the code may need a newer toolkit too.
    let (tables, mut cuda) = (analysis.index.tables, None);
    if file.object().fat_binaries.iter().flat_map(|group| &group.codes).all(|code| code.arch < arch)
    {
        let first_driver = tables.generation(arch)?.first_driver.as_ref();
        let toolkit = first_driver.and_then(|driver| tables.toolkit_of_driver(driver));
        cuda = toolkit.map(|toolkit| toolkit.version.clone());
    }
    Some(match package {
        Some(package) => Advice::InstallForGpu { package, arch, cuda },
        None => Advice::CompileForGpu { arch, cuda },
    })
}

fn advise_for_rocm(
    analysis: &Analysis,
    file: &GpuFile,
    package: Option<String>,
    chip: Gfx,
) -> Advice {
    // Radeons of one generation have the same instructions, so one can often pose as another.
    let tables = analysis.index.tables;
    let generation = |chip| tables.amd_chip(chip).map(|row| &row.generation);
    let mut processors = amd::processors(&file.object().bundles).into_iter();
    let sibling = processors.find_map(|processor| match processor {
        Processor::Chip(other) if other != chip && generation(other) == generation(chip) => {
            Some(other)
        }
        _ => None,
    });
    let is_radeon = generation(chip).is_some_and(|name| name.starts_with("RDNA"));
    Advice::BuildForChip { package, chip, pose_as: sibling.filter(|_| is_radeon).map(Gfx::version) }
}

fn describe_files(
    gpu: Option<&Gpu>,
    missing: &MissingFiles,
    all: &[&Mismatch],
) -> Option<Description> {
    let MissingFiles { wanted, present, named_by, elsewhere, is_archive, chip } = missing.clone();
    let advice = match named_by.clone() {
        Some(variable) => Advice::CorrectVariable(variable),
        None if is_archive => Advice::SupplyArchives(chip),
        None if gpu.is_none() => Advice::SupplyKernelDirectory,
        None => Advice::SupplyKernelFiles(chip),
    };
    let is_disguised = gpu.and_then(Gpu::chip).is_some_and(|(own, _)| own != chip);
    // No chip's file is missed more than another's.
    let wanted = if gpu.is_some() { wanted } else { wanted.replace(&chip.to_string(), "gfx*") };
    let subject = path::file_name(&wanted).to_owned();
    let fault =
        RocmFault::NoFiles { users: evidence::labels(all), gpu: gpu.cloned(), wanted, named_by };
    let mut finding = Description::new(&subject, Problem::Rocm(fault))
        .with((!present.is_empty()).then_some(Evidence::GpuCode(present)))
        .with(is_disguised.then_some(Evidence::PosesAs(chip)))
        .advise(advice);
    finding.remedies.extend(elsewhere.map(|(name, value)| vec![Change::Set { name, value }]));
    Some(finding)
}
