//! GPU code that only runs once its PTX or SPIR-V has been compiled.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Problem};
use crate::gpu::MismatchKind;
use crate::grading::Sink;
use crate::host::GpuArch;

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    for gpu in &input.analysis.target.gpus {
        let cases = evidence::mismatch_cases(input.mismatches, |it| {
            (it.gpu == Some(gpu)
                && matches!(&it.kind, MismatchKind::Code(fit) if fit.is_compiled_at_start()))
            .then_some(())
        });
        sink.report(cases, move |_, mismatches| {
            let problem =
                Problem::JitOnly { users: evidence::labels(mismatches), gpu: gpu.clone() };
            let advice = match gpu.arch? {
                GpuArch::Sm(arch) => Advice::AvoidJit(arch),
                GpuArch::Gfx(chip, _) => {
                    Advice::BuildForChip { package: None, chip, pose_as: None }
                }
            };
            Some(Description::new(&gpu.arch?.to_string(), problem).advise(advice))
        });
    }
}
