use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Finding, Problem};
use crate::gpu::{CudaFile, Fit, Reason};
use crate::graph::{Fault, Harm};

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let (analysis, tables) = (input.analysis, input.analysis.index.tables);
    let mut findings = Vec::new();
    for gpu in &analysis.target.gpus {
        if gpu.arch.is_none() && !input.cuda_files.is_empty() {
            let fault = input.container().harm(Harm::Harmless);
            findings.extend(input.finding(
                [fault],
                &gpu.name,
                Problem::UnknownGpu { gpu: gpu.clone() },
            ));
        }
    }
    for (gpu, fits) in evidence::fits(input, |fit| (fit == Fit::Unknown).then_some(())) {
        let files: Vec<_> =
            fits.into_iter().map(|(file, ())| file).filter(|file| !file.is_special).collect();
        let problem = Problem::UnknownFit { users: evidence::labels(&files), gpu: gpu.clone() };
        findings.extend(evidence::of_cuda_files(input, &files, &gpu.name, problem, remarks));
    }
    let mut files: Vec<_> = input.cuda_files.iter().collect();
    files.retain(|file| {
        let needs = file.driver_needs(tables);
        needs
            .iter()
            .any(|need| need.least.is_none() && matches!(need.reason, Reason::Runtime { .. }))
    });
    let problem = Problem::UnknownCuda { users: evidence::labels(&files) };
    findings.extend(evidence::of_cuda_files(input, &files, "libcudart", problem, remarks));
    let mut compilers = evidence::compilers(input);
    compilers.retain(|compiler| tables.toolkit(&compiler.release).is_none());
    let users = evidence::users(&compilers);
    let problem = Problem::UnknownCompiler { users };
    findings.extend(evidence::of_compilers(input, &compilers, problem, |_, fault| {
        fault.harm(Harm::Harmless)
    }));
    findings.into_iter().map(|finding| finding.advise(Advice::AddRows)).collect()
}

/// That the tables end here is no fault of the image's.
fn remarks(file: &CudaFile) -> Vec<Fault> {
    file.faults().map(|fault| fault.harm(Harm::Harmless)).collect()
}
