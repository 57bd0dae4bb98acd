use super::Case;
use super::evidence::{self, Winner};
use crate::base::path;
use crate::finding::{Change, Finding, Severity};
use crate::gpu;
use crate::host::mount::CUDA_DRIVER;
use crate::image::SourceKind;
use crate::loader::FaultKind;
use crate::model::{Analysis, Issue};
use crate::tables::Runtime;

pub fn check(case: &Case) -> Vec<Finding> {
    let (analysis, tables) = (case.analysis, case.analysis.facts.tables);
    let is_driver = |name: &str| tables.driver_library(name).is_some();
    let mut real = evidence::winners(analysis, |loaded| {
        is_driver(loaded.soname()) && !gpu::is_stub(tables, &loaded.real, &loaded.object)
    });
    // One driver is one cause; `libcuda` speaks for the rest of its directory.
    real.sort_by_key(|winner| {
        (path::parent(&winner.loaded.real), winner.loaded.soname() != CUDA_DRIVER)
    });
    real.dedup_by_key(|winner| path::parent(&winner.loaded.real));
    let leftovers = analysis.issues().filter_map(|issue| match &issue.fault.kind {
        FaultKind::Refused { name, path, .. } if is_driver(name) => Some((path, issue)),
        _ => None,
    });
    let leftovers =
        evidence::group(leftovers).into_values().filter_map(|issues| leftover(analysis, &issues));
    real.iter().filter_map(|winner| baked(analysis, winner)).chain(leftovers).collect()
}

fn baked(analysis: &Analysis, winner: &Winner) -> Option<Finding> {
    let (loaded, target) = (winner.loaded, analysis.target);
    let is_expected = analysis
        .facts
        .options
        .expectations
        .iter()
        .any(|expectation| path::below(&loaded.path, &expectation.dir).is_some());
    let is_the_hosts =
        analysis.facts.image.origin.kind == SourceKind::Machine && target.driver.is_none();
    if is_expected || is_the_hosts || analysis.runtime.name == Runtime::None {
        return None;
    }
    let owner = analysis.facts.packages.owner(&loaded.real);
    let is_compat =
        loaded.real.contains("compat") || owner.is_some_and(|owner| owner.name.contains("compat"));
    let version = gpu::driver_version(loaded);
    let kind = if is_compat { "cuda-compat" } else { "driver" };
    let what = version.as_ref().map_or_else(
        || format!("the image's own {kind}"),
        |version| format!("the image's {kind} {version}"),
    );
    let lacks_forward = target
        .gpus
        .iter()
        .find(|gpu| gpu.brand.and_then(|brand| brand.has_forward_compatibility()) == Some(false));
    let (severity, outcome) = match version.as_ref().zip(target.driver.as_ref()) {
        None if is_compat => {
            (Severity::Warning, "it only works on older drivers and data-centre GPUs".to_owned())
        }
        None => {
            (Severity::Warning, "it only works where the host has exactly that version".to_owned())
        }
        Some((own, host)) if *own == host.version && host.spelling == host.version.to_string() => {
            return None;
        }
        Some((own, host)) if own.compare_shared(&host.version).is_eq() => {
            (Severity::Warning, format!("it must match the kernel module of {host} exactly"))
        }
        Some((own, host)) if !is_compat || *own < host.version => (
            Severity::Error,
            format!("it does not match the host's {host}, so CUDA fails with error 803"),
        ),
        Some(_) => (
            Severity::Error,
            format!(
                "{} has no forward compatibility, so CUDA fails with error 804",
                lacks_forward?
            ),
        ),
    };
    let finding = winner
        .finding(analysis, format!("{} is {what}, not the host's: {outcome}", loaded.soname()))
        .at_most(severity);
    Some(
        finding.fix(match is_compat {
            true => format!(
                "keep {} off the search path; the runtime uses it by itself where it helps",
                path::parent(&loaded.path)
            ),
            false => {
                "remove the driver's libraries from the image; the runtime supplies the host's"
                    .to_owned()
            }
        }),
    )
}

fn leftover(analysis: &Analysis, issues: &[Issue]) -> Option<Finding> {
    let FaultKind::Refused { name, path: file, why, via } = &issues.first()?.fault.kind else {
        return None;
    };
    let finding = evidence::of_issues(
        analysis,
        issues,
        name,
        format!("{name} in the image hides the host's driver, and it {}", why.reason()),
    )
    .detail("found", format!("{file}, through {}", issues[0].run.process.describe(*via)))
    .fix(format!("remove {file}; docker commit leaves such files where the driver was mounted"));
    Some(
        finding
            .blame(analysis.tree.entry(file).and_then(|node| node.layer))
            .remedy([Change::Remove(file.clone())]),
    )
}
