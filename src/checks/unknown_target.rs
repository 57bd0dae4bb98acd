use super::Case;
use super::evidence;
use crate::finding::{Finding, Severity};
use crate::gpu::{CudaFile, Fit, Reason};

const FIX: &str = "add rows for it with --rules, or use a newer loadline";

pub fn check(case: &Case) -> Vec<Finding> {
    let (analysis, tables) = (case.analysis, case.analysis.facts.tables);
    let mut findings = Vec::new();
    for gpu in
        analysis.target.gpus.iter().filter(|gpu| gpu.arch.is_none() && !case.units.is_empty())
    {
        findings.push(
            Finding::new(
                Severity::Note,
                &gpu.name,
                format!("the compute capability of {gpu} is unknown, so GPU code is not judged"),
            )
            .fix(FIX),
        );
    }
    let mut note = |units: &[&CudaFile], subject: &str, message| {
        findings.push(
            evidence::of_units(analysis, units, subject, message).at_most(Severity::Note).fix(FIX),
        )
    };
    for (gpu, fits) in evidence::fits(case, |fit| (fit == Fit::Unknown).then_some(())) {
        let units: Vec<_> = fits.into_iter().map(|(unit, ())| unit).collect();
        note(
            &units,
            &gpu.name,
            format!(
                "it is unknown whether {} runs on {gpu}: the tables do not cover the GPU or the code",
                evidence::labels(&units)
            ),
        );
    }
    let has_unknown_runtime = |unit: &&CudaFile| {
        unit.driver_needs(tables)
            .iter()
            .any(|need| need.least.is_none() && matches!(need.reason, Reason::Runtime { .. }))
    };
    let units: Vec<_> = case.units.iter().filter(has_unknown_runtime).collect();
    if !units.is_empty() {
        note(
            &units,
            "libcudart",
            format!(
                "it is unknown which driver {} needs: its CUDA version is not in the tables",
                evidence::labels(&units)
            ),
        );
    }
    findings
}
