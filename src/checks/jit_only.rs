use super::Case;
use super::evidence;
use crate::finding::{Finding, Severity};
use crate::gpu::{CudaFile, Fit};
use crate::host::Gpu;

pub fn check(case: &Case) -> Vec<Finding> {
    let finding = |(gpu, fits): (&Gpu, Vec<(&CudaFile, ())>)| {
        let (arch, units): (_, Vec<_>) =
            (gpu.arch?, fits.into_iter().map(|(unit, ())| unit).collect());
        let message = format!(
            "{} runs on {gpu} only after JIT compilation of its PTX, which slows the start",
            evidence::labels(&units)
        );
        let fix =
            format!("add machine code for {arch}, or keep CUDA_CACHE_PATH on a volume that lasts");
        Some(
            evidence::of_units(case.analysis, &units, &arch.to_string(), message)
                .at_most(Severity::Note)
                .fix(fix),
        )
    };
    evidence::fits(case, |fit| matches!(fit, Fit::Jit(_)).then_some(()))
        .into_iter()
        .filter_map(finding)
        .collect()
}
