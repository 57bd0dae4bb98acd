//! Files that need another CPU or page size than the node's.

use super::input::CheckInput;
use crate::finding::{Advice, CpuFault, Description, Problem};
use crate::grading::{Case, Sink};
use crate::graph::{Doubt, Fault, Harm};
use crate::model::{Analysis, RootKind};
use facts::elf::{Abi, CpuLevel};
use loader::Loaded;

/// Nearly every machine since 2010 has this level, so it is only mentioned for a named CPU.
const USUAL_LEVEL: CpuLevel = CpuLevel::V2;
/// Grace and other servers with arm64 run with such pages.
const LARGE_PAGE: u32 = 65_536;

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let analysis = input.analysis;
    let (image, cpu) = (analysis.index.abi, &analysis.target.cpu);
    // A wheel of pure Python has no architecture.
    let has_code =
        !analysis.index.survey.files.is_empty() || !analysis.index.image.origin.kind.is_loose();
    if let Some(node) =
        analysis.target.architecture().filter(|node| has_code && !node.is_like(image))
    {
        let problem = Problem::Cpu(CpuFault::Architecture { image, node });
        let finding = Description::new(&image.name(), problem).advise(Advice::UseImageFor(node));
        sink.report_one(Case::alone(input.container()), finding);
        return;
    }
    for needs in CpuLevel::ALL.into_iter().filter(|it| *it > cpu.level.unwrap_or(USUAL_LEVEL)) {
        let cases = unfit_files(analysis, cpu.level.is_some(), |it| it.object.cpu_level == needs);
        sink.report(cases, move |_, files| {
            let fault =
                CpuFault::Level { file: files.first()?.real.clone(), needs, node: cpu.level };
            Some(
                Description::new(&needs.to_string(), Problem::Cpu(fault))
                    .advise(Advice::BuildForOlderCpu),
            )
        });
    }
    if Some(image) == Abi::from_oci("arm64") {
        let page_size = cpu.page_size.unwrap_or(LARGE_PAGE);
        let is_unfit = |it: &Loaded| it.object.largest_page.is_some_and(|most| most < page_size);
        sink.report(unfit_files(analysis, cpu.page_size.is_some(), is_unfit), move |_, files| {
            let fault = CpuFault::PageSize { file: files.first()?.real.clone(), page_size };
            Some(
                Description::new("page size", Problem::Cpu(fault))
                    .advise(Advice::LinkForLargePages),
            )
        });
        report_jemalloc(analysis, page_size, sink);
    }
}

fn report_jemalloc<'a>(analysis: &'a Analysis, page_size: u32, sink: &mut Sink<'a>) {
    let harm = if analysis.target.cpu.page_size.is_some() { Harm::Fails } else { Harm::Harmless };
    let mut cases = Vec::new();
    for run in &analysis.runs {
        for (id, loaded) in run.reached() {
            let object = &loaded.object;
            let Some(built_for) = object.jemalloc_page.filter(|most| *most < page_size) else {
                continue;
            };
            // Rust's and C's programs and extensions allocate everything through it. A library such as
            // Arrow's has it as one allocator among several.
            let is_only_allocator = run.head == Some(id) || object.exports.has("malloc");
            let doubt = (!is_only_allocator).then_some(Doubt::AllocatorUnused);
            let fault = Fault::at(run.node_of(id)).harm(harm).unless(doubt);
            let case = Case::new(&loaded.real, fault, (loaded, built_for));
            cases.push(case.in_file(&loaded.real).in_process(run, id));
        }
    }
    sink.report(cases, move |_, files| {
        let &(Loaded { real, .. }, built_for) = files.first()?;
        let problem = Problem::Cpu(CpuFault::Jemalloc { file: real.clone(), built_for, page_size });
        Some(Description::new(real, problem).advise(Advice::BuildJemallocForLargePages))
    });
}

/// They are only worth knowing unless the node is known.
fn unfit_files<'a>(
    analysis: &'a Analysis,
    is_node_known: bool,
    is_unfit: impl Fn(&Loaded) -> bool,
) -> Vec<Case<'a, (), &'a Loaded>> {
    let harm = if is_node_known { Harm::Fails } else { Harm::Harmless };
    let mut unfit = Vec::new();
    for run in &analysis.runs {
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
            if !is_chosen_by_cpu {
                unfit.push(Case::new((), fault, &**loaded).in_file(&loaded.real));
            }
        }
    }
    unfit
}
