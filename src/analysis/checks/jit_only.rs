//! GPU code that only runs once the driver has compiled its PTX.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Problem};
use crate::gpu::{Fit, MismatchKind};
use crate::grading::Sink;

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    for gpu in &input.analysis.target.gpus {
        let cases = evidence::mismatch_cases(input.mismatches, |it| {
            (it.gpu == Some(gpu) && matches!(it.kind, MismatchKind::Code(Fit::Jit(_))))
                .then_some(())
        });
        sink.report(cases, move |_, mismatches| {
            let problem =
                Problem::JitOnly { users: evidence::labels(mismatches), gpu: gpu.clone() };
            let arch = gpu.arch?;
            Some(Description::new(&arch.to_string(), problem).advise(Advice::AvoidJit(arch)))
        });
    }
}
