use std::collections::BTreeMap;

use super::Case;
use super::evidence;
use crate::base::text;
use crate::base::version::Version;
use crate::finding::{Finding, Severity};
use crate::gpu::{self, CudaFile, DriverNeed, Reason};
use crate::host::Driver;
use crate::host::mount::CUDA_DRIVER;
use crate::model::Analysis;

pub fn check(case: &Case) -> Vec<Finding> {
    let (analysis, tables) = (case.analysis, case.analysis.facts.tables);
    let Some(driver) = &analysis.target.driver else { return Vec::new() };
    let exports = analysis
        .target
        .libraries
        .iter()
        .find(|library| library.soname == CUDA_DRIVER)
        .and_then(|library| library.exports.as_ref());
    let mut by_runtime: BTreeMap<&Version, Vec<(&CudaFile, DriverNeed)>> = BTreeMap::new();
    let mut by_function: Vec<(&CudaFile, Vec<&str>, Option<&Version>)> = Vec::new();
    for unit in case.units {
        let Some(version) = unit.driver(analysis) else { continue };
        let unmet = unit
            .driver_needs(tables)
            .into_iter()
            .filter(|need| need.least.is_some_and(|least| gpu::is_older(&version, least)));
        let (runtimes, mut functions): (Vec<_>, Vec<_>) =
            unmet.partition(|need| matches!(need.reason, Reason::Runtime { .. }));
        functions.sort_by_key(|need| std::cmp::Reverse(need.least));
        // What the host's profile lists beats the tables.
        let names: Vec<_> = match exports.filter(|_| version == driver.version) {
            Some(exports) => unit
                .driver_imports()
                .filter(|name| !exports.split_whitespace().any(|export| export == *name))
                .collect(),
            None => functions
                .iter()
                .filter_map(|need| {
                    if let Reason::Function { name } = need.reason { Some(name) } else { None }
                })
                .collect(),
        };
        if runtimes.is_empty() && !names.is_empty() {
            by_function.push((unit, names, functions.first().and_then(|need| need.least)));
        }
        for need in runtimes {
            need.least
                .into_iter()
                .zip([need])
                .for_each(|(least, need)| by_runtime.entry(least).or_default().push((unit, need)));
        }
    }
    let lift = gpu::lift(analysis, driver, &analysis.target.gpus);
    let lifted = |finding, least: Option<&Version>| {
        evidence::unless_lifted(
            finding,
            lift.as_ref()
                .filter(|lift| least.is_none_or(|least| !gpu::is_older(&lift.version, least))),
        )
    };
    let runtimes = by_runtime.iter().filter_map(|(least, needs)| {
        Some((*least, lifted(for_runtime(analysis, driver, least, needs)?, Some(least))))
    });
    let runtimes: Vec<_> = runtimes.collect();
    // The driver that a runtime calls for brings the older functions with it.
    let functions = by_function.iter().filter_map(|(unit, names, least)| {
        let finding = lifted(for_functions(analysis, driver, unit, names, *least), *least);
        let covers = |(floor, other): &(&Version, Finding)| {
            least.is_some_and(|least| least <= *floor) && other.severity >= finding.severity
        };
        (!runtimes.iter().any(covers)).then_some(finding)
    });
    let functions: Vec<_> = functions.collect();
    runtimes
        .into_iter()
        .map(|(_, finding)| finding)
        .chain(functions)
        .chain(for_gpus(analysis, driver))
        .collect()
}

fn for_runtime(
    analysis: &Analysis,
    driver: &Driver,
    least: &Version,
    needs: &[(&CudaFile, DriverNeed)],
) -> Option<Finding> {
    let units: Vec<_> = needs.iter().map(|(unit, _)| *unit).collect();
    let is_shared =
        |need: &DriverNeed| matches!(need.reason, Reason::Runtime { is_static: false, .. });
    let (_, need) = needs.iter().find(|(_, need)| is_shared(need)).or(needs.first())?;
    let Reason::Runtime { version, is_static } = &need.reason else { return None };
    let cuda = if version.major() < 11 { version.to_string() } else { version.major().to_string() };
    let soname = analysis
        .facts
        .tables
        .component("libcudart")
        .and_then(|runtime| runtime.number_under(version));
    let subject = format!("libcudart.so.{}", soname.unwrap_or_else(|| cuda.clone()));
    let (labels, how) =
        (evidence::labels(&units), if *is_static { "statically linked " } else { "" });
    let message = format!(
        "driver {driver} is too old for {labels}: the {how}CUDA {cuda} runtime needs {least} or later"
    );
    let older = analysis
        .facts
        .tables
        .toolkit_of_driver(&driver.version)
        .map(|toolkit| format!(", or use builds for CUDA {}", toolkit.version.major()));
    let fix = format!("upgrade the host's driver to {least} or later{}", older.unwrap_or_default());
    Some(
        evidence::of_units(analysis, &units, &subject, message)
            .detail("fails with", "error 35, CUDA driver version is insufficient")
            .fix(fix),
    )
}

fn for_functions(
    analysis: &Analysis,
    driver: &Driver,
    unit: &CudaFile,
    names: &[&str],
    least: Option<&Version>,
) -> Finding {
    let message =
        format!("driver {driver} lacks {}, which {} imports", text::list(names, 3), unit.label);
    let upgrade = least.map_or_else(
        || "upgrade the host's driver".to_owned(),
        |least| format!("upgrade the host's driver to {least} or later"),
    );
    let finding = evidence::of_units(analysis, &[unit], names[0], message)
        .fix(format!("{upgrade}, or look the function up with cuGetProcAddress"));
    Finding { related: names[1..].iter().map(|name| (*name).to_owned()).collect(), ..finding }
}

/// No such host exists, so the target is probably mistaken; the image is not at fault.
fn for_gpus(analysis: &Analysis, driver: &Driver) -> Vec<Finding> {
    let finding = |gpu: &crate::host::Gpu| {
        let first = analysis
            .facts
            .tables
            .generation(gpu.arch?)?
            .first_driver
            .as_ref()
            .filter(|first| gpu::is_older(&driver.version, first))?;
        let message = format!("driver {driver} does not support {gpu}, which came with {first}");
        Some(Finding::new(Severity::Warning, &gpu.name, message).fix(format!(
            "check --gpu and --driver, or upgrade the host's driver to {first} or later"
        )))
    };
    analysis
        .target
        .gpus
        .iter()
        .filter(|_| analysis.target.host.is_none())
        .filter_map(finding)
        .collect()
}
