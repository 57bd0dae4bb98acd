//! How a file that uses HIP does not suit a machine's GPUs.

use super::code::{Device, processors};
use super::files::{MissingFiles, missing_archive, missing_kernels};
use super::runtime::{HipLack, Rocm};
use crate::gpu::{Fit, GpuFile, GpuHost, GpuUser, Mismatch, MismatchKind};
use crate::graph::{Doubt, Harm, Step, When};
use crate::host::Gpu;
use crate::model::{GpuIntent, Run};
use crate::tables::{KernelFiles, Tables};
use facts::elf::{Features, Object, Processor};

pub fn mismatches<'a>(host: GpuHost<'a>, file: &'a GpuFile<'a>, rocm: &Rocm) -> Vec<Mismatch<'a>> {
    if let Some(blindness) = rocm.blindness() {
        let mut mismatch = Mismatch::new(GpuUser::File(file), MismatchKind::Blind(blindness), None);
        mismatch.faults.iter_mut().for_each(|fault| fault.harm = Harm::Fails);
        let is_unasked = host.analysis.gpu_intent != GpuIntent::Stated;
        return vec![mismatch.unless(is_unasked.then_some(Doubt::MeantForCpu))];
    }
    if host.gpus.is_empty() {
        return on_every_gpu(host, file, rocm).into_iter().collect();
    }
    host.gpus.iter().filter_map(|gpu| on_gpu(host, file, rocm, gpu)).collect()
}

/// It takes no target to see that a library has no kernel files for any chip.
fn on_every_gpu<'a>(host: GpuHost<'a>, file: &'a GpuFile<'a>, rocm: &Rocm) -> Option<Mismatch<'a>> {
    let (tables, name) = (host.analysis.index.tables, file.loaded.soname());
    let library = tables.rocm_library(name).filter(|row| !row.sideline && rocm.hip.is_some())?;
    let row = library.kernel_files_of(name)?;
    let chip = processors(&file.object().bundles).into_iter().find_map(|it| match it {
        Processor::Chip(chip) => Some(chip),
        _ => None,
    })?;
    let device = Device { chip, features: Features::default(), rocm, tables };
    let missing = missing_kernels(row, file.loaded, &device, host.analysis)?;
    missing.present.is_empty().then(|| without_kernels(file, None, row, missing, tables))
}

fn without_kernels<'a>(
    file: &'a GpuFile<'a>,
    gpu: Option<&'a Gpu>,
    row: &KernelFiles,
    missing: MissingFiles,
    tables: &Tables,
) -> Mismatch<'a> {
    let mut mismatch = Mismatch::new(GpuUser::File(file), MismatchKind::Files(missing), gpu);
    for (fault, place) in mismatch.faults.iter_mut().zip(&file.places) {
        (fault.step, fault.harm) = (use_of(row, place.run, tables), Harm::Fails);
    }
    let object = file.object();
    let is_unseen = object.kpack_paths.is_some() || object.stand_in.is_some();
    mismatch.unless(is_unseen.then_some(Doubt::OnlyRead))
}

/// The first thing that stops the file, since all later ones would be mended with it.
fn on_gpu<'a>(
    host: GpuHost<'a>,
    file: &'a GpuFile<'a>,
    rocm: &Rocm,
    gpu: &'a Gpu,
) -> Option<Mismatch<'a>> {
    let (tree, tables) = (&host.analysis.tree, host.analysis.index.tables);
    let (real, of_host) = gpu.chip()?;
    let chip = rocm.disguise().unwrap_or(real);
    let device = Device { chip, features: rocm.features(of_host), rocm, tables };
    let new = |kind| Mismatch::new(GpuUser::File(file), kind, Some(gpu));
    if rocm.disguises_single_gpus() {
        return Mismatch::of_code(GpuUser::File(file), Some(gpu), Fit::Unknown);
    } else if !rocm.knows(chip) {
        return Some(new(MismatchKind::Hip(HipLack::Chip(chip))));
    }

    let row = tables.rocm_library(file.loaded.soname());
    let is_linked_by_user = |run| {
        own_files(run, tables).any(|it| it.needed.iter().any(|name| name == file.loaded.soname()))
    };
    let is_aside = row.is_some_and(|row| row.sideline)
        && (file.is_for_some_gpus || !file.places.iter().any(|it| is_linked_by_user(it.run)));
    let called_on = row.and_then(|row| row.called_on.as_ref());
    if is_aside && called_on.is_some_and(|chips| !chips.matches(&chip.to_string())) {
        return None;
    }
    let aside = (is_aside || file.is_for_some_gpus).then_some(Doubt::OnlyCalledWhereItFits);

    if let Some(missing) = missing_archive(file.loaded, &device, tree) {
        return Some(new(MismatchKind::Files(missing)).unless(Some(Doubt::OnlyRead)));
    }
    let kernels = row
        .and_then(|row| row.kernel_files_of(file.loaded.soname()))
        .filter(|_| rocm.hip.is_some());
    let missing = kernels
        .and_then(|row| Some((row, missing_kernels(row, file.loaded, &device, host.analysis)?)));
    let is_packaged = host.analysis.index.packages.is_owned(&file.loaded.real);
    match (device.fit(file, is_packaged), missing) {
        (Err((lack, doubt)), _) => Some(new(MismatchKind::Hip(lack)).unless(doubt).unless(aside)),
        // People copy in the files of a chip that a release has dropped, and those kernels do run.
        (Ok(Fit::NoCode), None) if kernels.is_some() => {
            Some(new(MismatchKind::Code(Fit::NoCode)).unless(Some(Doubt::KernelsNotLaunched)))
        }
        (Ok(Fit::NoCode), _) => Some(new(MismatchKind::Code(Fit::NoCode)).unless(aside)),
        (Ok(_), Some((row, missing))) => {
            Some(without_kernels(file, Some(gpu), row, missing, tables).unless(aside))
        }
        (Ok(Fit::Runs), None) if chip.major() != real.major() && file.object().has_gpu_code() => {
            Some(new(MismatchKind::Disguised(chip)).unless(Some(Doubt::OnlyRead)))
        }
        (Ok(fit), None) => Mismatch::of_code(GpuUser::File(file), Some(gpu), fit),
    }
}

/// The files of a process that are no part of ROCm.
fn own_files<'r>(run: &'r Run, tables: &'r Tables) -> impl Iterator<Item = &'r Object> {
    let own = run.reached().filter(|(_, loaded)| !tables.is_vendors_library(loaded.soname()));
    own.map(|(_, loaded)| &*loaded.object)
}

/// When a process gets to a library's kernel files. Many of that library's functions do without them.
fn use_of(row: &KernelFiles, run: &Run, tables: &Tables) -> Step {
    let calls = |object: &Object| object.imports.iter().any(|it| row.calls.matches(&it.name));
    Step::row(if own_files(run, tables).any(calls) {
        When::Always
    } else if run.reached().any(|(_, loaded)| calls(&loaded.object)) {
        When::OnUse
    } else {
        When::Guarded
    })
}
