use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Finding, Problem};
use crate::gpu::{Compiler, Fit};
use crate::host::Gpu;
use crate::tables::Base;

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let tables = input.analysis.index.tables;
    let mut findings = Vec::new();
    for gpu in &input.analysis.target.gpus {
        let Some(arch) = gpu.arch else { continue };
        let unfit =
            evidence::uses_by_compiler(input, |it| it.fit(tables, arch, None) == Fit::NoCode);
        findings.extend(unfit.iter().filter_map(|uses| finding(input, gpu, uses)));
    }
    findings
}

fn finding(input: &CheckInput, gpu: &Gpu, uses: &[&Compiler]) -> Option<Finding> {
    let (tables, arch, first) = (input.analysis.index.tables, gpu.arch?, uses.first()?);
    let tool = tables.tool(first.need.tool)?.title.clone();
    let problem = Problem::UnfitCompiler {
        users: evidence::users(uses),
        tool: tool.clone(),
        release: first.release.clone(),
        gpu: gpu.clone(),
    };
    let doubt = |it: &Compiler| it.arch_doubt.clone().filter(|_| !it.has_dropped(tables, arch));
    let finding =
        evidence::of_compilers(input, uses, problem, |it, fault| fault.unless(doubt(it)))?;
    let fitting = tables.toolkits.iter().filter(|toolkit| first.compiles(toolkit, arch));
    let versions = fitting.map(|toolkit| toolkit.version.clone());
    let nearest = if first.has_dropped(tables, arch) { versions.max() } else { versions.min() };
    let variable = first.need.search.iter().find_map(|spot| match &spot.base {
        Base::Variable(name) if spot.rest.is_empty() => Some(name.clone()),
        _ => None,
    });
    Some(finding.advise(Advice::UseCompiler { user: first.user.clone(), tool, nearest, variable }))
}
