//! GPUs, runtimes and compilers that are newer than the tables. That is no fault of the image.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Problem, unique};
use crate::gpu::{Fit, GpuUser, MismatchKind};
use crate::grading::{Case, Sink};
use crate::graph::Harm;

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let tables = input.analysis.index.tables;
    for gpu in &input.analysis.target.gpus {
        if gpu.arch.is_none() && !input.users.files.is_empty() {
            let finding = Description::new(&gpu.name, Problem::UnknownGpu { gpu: gpu.clone() });
            let case = Case::alone(input.container().harm(Harm::Harmless));
            sink.report_one(case, finding.advise(Advice::AddRows));
        }
        let cases = evidence::mismatch_cases(input.mismatches, |it| match (&it.kind, it.user) {
            (MismatchKind::Code(Fit::Unknown), GpuUser::File(_)) if it.gpu == Some(gpu) => Some(()),
            _ => None,
        });
        sink.report(cases, move |_, mismatches| {
            let problem =
                Problem::UnknownFit { users: evidence::labels(mismatches), gpu: gpu.clone() };
            Some(Description::new(&gpu.name, problem).advise(Advice::AddRows))
        });
    }
    let mut cases = Vec::new();
    for user in input.users.all() {
        let is_unknown = match user {
            GpuUser::File(file) => {
                file.cuda_runtime().is_some_and(|(cuda, _)| tables.driver_floor(&cuda).is_none())
            }
            GpuUser::Compiler(compiler) => tables.toolkit(&compiler.release).is_none(),
        };
        if is_unknown {
            let faults = user.faults().into_iter().map(|it| it.harm(Harm::Harmless)).collect();
            let is_compiler = matches!(user, GpuUser::Compiler(_));
            cases.extend(evidence::user_cases(is_compiler, user, faults, user));
        }
    }
    sink.report(cases, |analysis, all| {
        let users = unique(all.iter().map(|user| user.label().clone()));
        let finding = match all.first()? {
            GpuUser::File(_) => Description::new("libcudart", Problem::UnknownCuda { users }),
            GpuUser::Compiler(it) => {
                evidence::about_compiler(analysis, it, Problem::UnknownCompiler { users })
            }
        };
        Some(finding.advise(Advice::AddRows))
    });
}
