//! PTX that is the only code for a GPU, and that the driver cannot compile.

use std::cmp::Reverse;

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Evidence, Problem};
use crate::gpu::{DriverNeed, Fit, GpuUser, Mismatch, MismatchKind, require};
use crate::grading::{Sink, prefer};
use crate::model::Analysis;

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    for gpu in require::each_gpu(&input.analysis.target.gpus) {
        let mut cases = evidence::mismatch_cases(input.mismatches, |it| {
            (it.gpu == gpu && matches!(it.kind, MismatchKind::Code(Fit::PtxTooNew(_))))
                .then_some(())
        });
        prefer(&mut cases, |mismatch| {
            let is_aside = matches!(mismatch.user, GpuUser::File(file) if file.is_for_some_gpus);
            let file = evidence::prominence(mismatch);
            let file = file.map(|(is_vendors, Reverse((_, path)))| (is_vendors, Reverse(path)));
            (is_aside, Reverse(mismatch.least), file)
        });
        sink.report(cases, describe_files);
    }
    let compilers = evidence::mismatch_cases(input.mismatches, |it| match (&it.kind, it.user) {
        (MismatchKind::Driver(DriverNeed::Ptx(_)), GpuUser::Compiler(compiler)) => {
            Some(&compiler.file)
        }
        _ => None,
    });
    sink.report(compilers, describe_compiler);
}

fn describe_files(analysis: &Analysis, mismatches: &[&Mismatch]) -> Option<Description> {
    let Mismatch {
        user: GpuUser::File(file),
        kind: MismatchKind::Code(Fit::PtxTooNew(ptx)),
        gpu,
        ..
    } = mismatches.first()?
    else {
        return None;
    };
    let toolkit = analysis.index.tables.toolkit_of_ptx(ptx)?;
    let problem = Problem::PtxTooNew {
        users: evidence::labels(mismatches),
        ptx: ptx.clone(),
        cuda: toolkit.version.clone(),
        gpu: gpu.cloned(),
        driver: analysis.target.driver.clone()?,
    };
    let advice = Advice::UpgradeForPtx {
        least: toolkit.driver.clone(),
        arch: gpu.and_then(|gpu| gpu.capability()),
    };
    Some(
        Description::new(&file.loaded.real, problem)
            .with([Evidence::UnsupportedPtx])
            .advise(advice),
    )
}

fn describe_compiler(analysis: &Analysis, mismatches: &[&Mismatch]) -> Option<Description> {
    let Mismatch { user: GpuUser::Compiler(compiler), least, .. } = mismatches.first()? else {
        return None;
    };
    let (tables, driver) = (analysis.index.tables, analysis.target.driver.clone()?);
    let tool = tables.tool(compiler.need.tool)?.title.clone();
    let older = tables.toolkit_of_driver(&driver.version).map(|it| it.version.clone());
    let advice = Advice::UpgradeForCompiler { least: least.cloned()?, tool: tool.clone(), older };
    let (users, release) = (evidence::labels(mismatches), compiler.release.clone());
    let problem = Problem::CompilerTooNew { users, tool, release, driver };
    let finding = evidence::about_compiler(analysis, compiler, problem);
    Some(finding.with([Evidence::UnsupportedPtx]).advise(advice))
}
