use std::cmp::Reverse;

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, CpuFault, Finding, Problem};
use crate::graph::{Fault, Harm, Likelihood};
use crate::model::RootKind;
use facts::elf::{Abi, CpuLevel};
use loader::Loaded;

/// Nearly every machine since 2010 has this level, so it is only mentioned for a named CPU.
const USUAL_LEVEL: CpuLevel = CpuLevel::V2;
/// Grace and other servers with arm64 run with such pages.
const LARGE_PAGE: u32 = 65_536;

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let (image, cpu) = (input.analysis.index.abi, &input.analysis.target.cpu);
    let node = cpu.architecture.as_deref().and_then(Abi::from_oci);
    if let Some(node) = node.filter(|node| *node != image && !(node.is_x86() && image.is_x86())) {
        let problem = Problem::Cpu(CpuFault::Architecture { image, node });
        let finding = input.finding([input.container()], &image.name(), problem);
        return finding.map(|it| it.advise(Advice::UseImageFor(node))).into_iter().collect();
    }
    let mut findings = Vec::new();
    for needs in CpuLevel::ALL.into_iter().filter(|it| *it > cpu.level.unwrap_or(USUAL_LEVEL)) {
        let tell = |file| CpuFault::Level { file, needs, node: cpu.level };
        let is_unfit = |it: &Loaded| it.object.cpu_level == needs;
        let finding = of_files(input, &needs.to_string(), cpu.level.is_some(), is_unfit, tell);
        findings.extend(finding.map(|it| it.advise(Advice::BuildForOlderCpu)));
    }
    if Some(image) == Abi::from_oci("arm64") {
        let page_size = cpu.page_size.unwrap_or(LARGE_PAGE);
        let is_unfit = |it: &Loaded| it.object.largest_page.is_some_and(|most| most < page_size);
        let tell = |file| CpuFault::PageSize { file, page_size };
        let finding = of_files(input, "page size", cpu.page_size.is_some(), is_unfit, tell);
        findings.extend(finding.map(|it| it.advise(Advice::LinkForLargePages)));
    }
    findings
}

/// One finding for all loaded files that are unfit. It is a note unless the node is known.
fn of_files(
    input: &CheckInput,
    subject: &str,
    is_node_known: bool,
    is_unfit: impl Fn(&Loaded) -> bool,
    tell: impl Fn(String) -> CpuFault,
) -> Option<Finding> {
    let harm = if is_node_known { Harm::Fails } else { Harm::Harmless };
    let mut unfit = Vec::new();
    for run in &input.analysis.runs {
        // glibc's loader runs even if no file is linked to it.
        let is_loaded = |id, it: &Loaded| {
            run.reaches(id) || (run.kind == RootKind::Program && it.object.loader.is_some())
        };
        let objects = run.process.objects.iter().enumerate();
        for (id, loaded) in
            objects.filter(|(id, loaded)| is_unfit(loaded) && is_loaded(*id, loaded))
        {
            // The loader takes these only on a CPU that suits them.
            let is_chosen_by_cpu = loaded.real.contains("/glibc-hwcaps/");
            // It is the loader that reads the note, so a static program is not stopped by its own.
            let is_unread = run.process.flavor.is_none() && loaded.object.largest_page.is_none();
            let fault =
                Fault::at(run.node_of(id)).harm(if is_unread { Harm::Harmless } else { harm });
            if !is_chosen_by_cpu && input.paths.likelihood(fault.at) > Likelihood::Unused {
                unfit.push((fault, loaded.real.clone()));
            }
        }
    }
    unfit.sort_by_key(|(fault, _)| Reverse(input.paths.likelihood(fault.at)));
    let (faults, files): (Vec<_>, Vec<_>) = unfit.into_iter().unzip();
    let finding = input.finding(faults, subject, Problem::Cpu(tell(files.first()?.clone())))?;
    Some(evidence::of_files(input.analysis, evidence::unique(files), finding))
}
