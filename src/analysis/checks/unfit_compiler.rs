//! Compilers in the image that cannot compile for a GPU.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Problem};
use crate::gpu::{Fit, GpuUser, Mismatch, MismatchKind};
use crate::grading::Sink;
use crate::model::Analysis;
use crate::tables::Base;

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    for gpu in &input.analysis.target.gpus {
        let cases = evidence::mismatch_cases(input.mismatches, |it| match (&it.kind, it.user) {
            (MismatchKind::Code(Fit::NoCode), GpuUser::Compiler(compiler))
                if it.gpu == Some(gpu) =>
            {
                Some(&compiler.file)
            }
            _ => None,
        });
        sink.report(cases, describe);
    }
}

fn describe(analysis: &Analysis, uses: &[&Mismatch]) -> Option<Description> {
    let Mismatch { user: GpuUser::Compiler(first), gpu: Some(gpu), .. } = **uses.first()? else {
        return None;
    };
    let (tables, arch) = (analysis.index.tables, gpu.capability()?);
    let tool = tables.tool(first.need.tool)?.title.clone();
    let problem = Problem::UnfitCompiler {
        users: evidence::labels(uses),
        tool: tool.clone(),
        release: first.release.clone(),
        gpu: gpu.clone(),
    };
    let finding = evidence::about_compiler(analysis, first, problem);
    let fitting = tables.toolkits.iter().filter(|toolkit| first.compiles(toolkit, arch));
    let versions = fitting.map(|toolkit| toolkit.version.clone());
    let nearest = if first.has_dropped(tables, arch) { versions.max() } else { versions.min() };
    let variable = first.need.search.iter().find_map(|spot| match &spot.base {
        Base::Variable(name) if spot.rest.is_empty() => Some(name.clone()),
        _ => None,
    });
    Some(finding.advise(Advice::UseCompiler { user: first.user.clone(), tool, nearest, variable }))
}
