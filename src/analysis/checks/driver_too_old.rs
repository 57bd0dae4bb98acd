//! A driver that is too old for a CUDA runtime, for a function, for a compiler's code or for a GPU.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Evidence, Problem, Topic};
use crate::gpu::{self, DriverNeed, GpuUser, Mismatch, MismatchKind};
use crate::grading::{Case, Sink};
use crate::graph::Harm;
use crate::host::Driver;
use crate::model::Analysis;

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let Some(driver) = &input.analysis.target.driver else { return };
    let runtimes = evidence::mismatch_cases(input.mismatches, |mismatch| match mismatch.kind {
        MismatchKind::Driver(DriverNeed::Runtime { .. }) => mismatch.least,
        _ => None,
    });
    sink.report(runtimes, move |_, mismatches| describe_runtime(input, driver, mismatches));

    // The driver that a runtime calls for brings all that an older one has.
    let mut others = Vec::new();
    for mismatch in input.mismatches {
        let (is_compiler, file) = match (&mismatch.kind, mismatch.user) {
            (MismatchKind::Driver(DriverNeed::Functions(_)), GpuUser::File(it)) => {
                (false, &it.loaded.real)
            }
            (MismatchKind::Driver(DriverNeed::MachineCode), GpuUser::Compiler(it)) => {
                (true, &it.file)
            }
            _ => continue,
        };
        let mut topics = vec![Topic::DriverFor(file.clone())];
        topics.extend(mismatch.least.cloned().map(Topic::DriverBelow));
        let cases = evidence::user_cases(
            (is_compiler, file),
            mismatch.user,
            mismatch.faults.clone(),
            mismatch,
        );
        others.extend(cases.into_iter().map(|case| case.yielding_to(topics.clone())));
    }
    sink.report(others, move |analysis, mismatches| describe_other(analysis, driver, mismatches));
    if input.analysis.target.host.is_none() {
        report_gpus(input, driver, sink);
    }
}

fn describe_runtime(
    input: CheckInput,
    driver: &Driver,
    mismatches: &[&Mismatch],
) -> Option<Description> {
    let (tables, least) = (input.analysis.index.tables, mismatches.first()?.least?);
    let (mut runtimes, mut topics) = (Vec::new(), Vec::new());
    for mismatch in mismatches {
        if let MismatchKind::Driver(DriverNeed::Runtime { cuda, is_static }) = &mismatch.kind
            && let GpuUser::File(file) = mismatch.user
        {
            runtimes.push((*is_static, cuda));
            topics.push(Topic::DriverFor(file.loaded.real.clone()));
        }
    }
    let older = input.mismatches.iter().filter_map(|other| other.least).filter(|it| *it <= least);
    topics.extend(older.cloned().map(Topic::DriverBelow));

    let (is_static, version) = runtimes.into_iter().min_by_key(|(is_static, _)| *is_static)?;
    let cuda = if version.major() < 11 { version.to_string() } else { version.major().to_string() };
    let number = tables.component("libcudart").and_then(|runtime| runtime.number_under(version));
    let subject = format!("libcudart.so.{}", number.unwrap_or_else(|| cuda.clone()));
    let (users, least) = (evidence::labels(mismatches), least.clone());
    let older_cuda = tables.toolkit_of_driver(&driver.version).map(|it| it.version.major());
    let advice = Advice::UpgradeDriver { least: least.clone(), older_cuda };
    let problem = Problem::DriverTooOld { driver: driver.clone(), users, cuda, is_static, least };
    let finding = Description::new(&subject, problem).with([Evidence::InsufficientDriver]);
    Some(finding.advise(advice).covering(topics))
}

fn describe_other(
    analysis: &Analysis,
    driver: &Driver,
    mismatches: &[&Mismatch],
) -> Option<Description> {
    let (tables, first, driver) = (analysis.index.tables, mismatches.first()?, driver.clone());
    let least = first.least.cloned();
    match (&first.kind, first.user) {
        (MismatchKind::Driver(DriverNeed::Functions(names)), user) => {
            let functions = names.iter().map(|name| (*name).to_owned()).collect();
            let problem =
                Problem::DriverLacksFunctions { driver, functions, user: user.label().clone() };
            let finding = Description::new(names.first()?, problem).related_to(&names[1..]);
            Some(finding.advise(Advice::UpgradeForFunction { least }))
        }
        (_, GpuUser::Compiler(compiler)) => {
            let tool = tables.tool(compiler.need.tool)?.title.clone();
            let older = tables.toolkit_of_driver(&driver.version).map(|it| it.version.clone());
            let advice = Advice::UpgradeForCompiler { least: least?, tool: tool.clone(), older };
            let (users, release) = (evidence::labels(mismatches), compiler.release.clone());
            let problem = Problem::DriverOlderThanCompiler { driver, users, tool, release };
            Some(evidence::about_compiler(analysis, compiler, problem).advise(advice))
        }
        _ => None,
    }
}

/// No such host exists, so the target is probably mistaken, and what the image does there is unknown.
fn report_gpus(input: CheckInput, driver: &Driver, sink: &mut Sink) {
    let (target, tables) = (input.analysis.target, input.analysis.index.tables);
    for gpu in &target.gpus {
        let first = gpu.capability().and_then(|arch| tables.generation(arch)?.first_driver.clone());
        if let Some(first) = first.filter(|first| gpu::is_older(&driver.version, first)) {
            let advice = Advice::CheckTarget(first.clone());
            let problem =
                Problem::DriverOlderThanGpu { driver: driver.clone(), gpu: gpu.clone(), first };
            let case = Case::alone(input.container().harm(Harm::Unknown));
            sink.report_one(case, Description::new(&gpu.name, problem).advise(advice));
        }
    }
}
