use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Finding, Problem};
use crate::gpu::Fit;
use crate::graph::Harm;

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (gpu, fits) in evidence::fits(input, |fit| matches!(fit, Fit::Jit(_)).then_some(())) {
        let Some(arch) = gpu.arch else { continue };
        let files: Vec<_> =
            fits.into_iter().map(|(file, ())| file).filter(|file| !file.is_special).collect();
        let problem = Problem::JitOnly { users: evidence::labels(&files), gpu: gpu.clone() };
        let finding = evidence::of_cuda_files(input, &files, &arch.to_string(), problem, |file| {
            file.faults().map(|fault| fault.harm(Harm::Harmless)).collect()
        });
        findings.extend(finding.map(|finding| finding.advise(Advice::AvoidJit(arch))));
    }
    findings
}
