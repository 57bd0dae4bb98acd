use super::Case;
use super::evidence;
use crate::cuda::{self, Fit, Unit};
use crate::finding::Finding;
use crate::target::Gpu;
use crate::version::Version;

pub fn check(case: &Case) -> Vec<Finding> {
    let (analysis, knowledge) = (case.analysis, case.analysis.facts.knowledge);
    let finding = |(gpu, fits): (&Gpu, Vec<(&Unit, Version)>)| {
        let driver = analysis.target.driver.as_ref()?;
        let (worst, ptx) =
            fits.iter().max_by_key(|(unit, ptx)| (unit.importance, ptx, !unit.is_vendors()))?;
        let (units, toolkit): (Vec<_>, _) =
            (fits.iter().map(|(unit, _)| *unit).collect(), knowledge.toolkit_of_ptx(ptx)?);
        let message = format!(
            "{} has only PTX {ptx} (CUDA {}) for {gpu}, which driver {driver} cannot compile",
            evidence::labels(&units),
            toolkit.version
        );
        let fix = format!(
            "upgrade the host's driver to {} or later, or compile with -gencode arch=compute_{1},code=sm_{1}",
            toolkit.driver, gpu.arch?.0
        );
        let finding = evidence::of_units(analysis, &units, &worst.loaded.real, message).detail(
            "fails with",
            "error 222, the provided PTX was compiled with an unsupported toolchain",
        );
        let lift = cuda::lift(analysis, driver, std::slice::from_ref(gpu))
            .filter(|lift| lift.version.major() >= toolkit.driver.major());
        Some(evidence::unless_lifted(finding.fix(fix), lift.as_ref()))
    };
    evidence::fits(case, |fit| if let Fit::PtxTooNew(ptx) = fit { Some(ptx) } else { None })
        .into_iter()
        .filter_map(finding)
        .collect()
}
