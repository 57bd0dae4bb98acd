use std::collections::BTreeMap;

use super::Case;
use super::evidence;
use crate::finding::{Finding, Severity};
use crate::gpu::{CudaFile, Fit, Holding};
use crate::host::Gpu;
use crate::model::Analysis;

pub fn check(case: &Case) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (gpu, units) in
        evidence::fits(case, |fit| matches!(fit, Fit::NoCode | Fit::Partial { .. }).then_some(fit))
    {
        // NVIDIA's libraries are replaced together with the package that brought them.
        let leader = |vendors: &CudaFile| {
            let shares_a_root = |unit: &&CudaFile| {
                unit.users.iter().any(|(run, _)| {
                    vendors.users.iter().any(|(other, _)| std::ptr::eq(*run, *other))
                })
            };
            let others = units
                .iter()
                .filter(|(unit, fit)| !unit.is_vendors() && *fit == Fit::NoCode)
                .map(|(unit, _)| *unit);
            others
                .filter(shares_a_root)
                .max_by_key(|unit| (unit.importance, unit.object().size))
                .map(|unit| unit.label.as_str())
        };
        let mut packages: BTreeMap<&str, Vec<(&CudaFile, &Fit)>> = BTreeMap::new();
        for (unit, fit) in &units {
            let label =
                if unit.is_vendors() { leader(unit).unwrap_or("CUDA") } else { &unit.label };
            packages.entry(label).or_default().push((unit, fit));
        }
        findings.extend(packages.values().filter_map(|units| finding(case.analysis, gpu, units)));
    }
    findings
}

fn finding(analysis: &Analysis, gpu: &Gpu, units: &[(&CudaFile, &Fit)]) -> Option<Finding> {
    let severity = |unit: &CudaFile, fit: &Fit| {
        unit.importance.severity().min(if *fit == Fit::NoCode {
            Severity::Error
        } else {
            Severity::Warning
        })
    };
    let (unit, fit) = *units
        .iter()
        .max_by_key(|(unit, fit)| (severity(unit, fit), !unit.is_vendors(), unit.object().size))?;
    let (arch, holding) = (gpu.arch?, Holding::as_linked(unit));
    let message = match fit {
        Fit::Partial { unfit, total } => format!(
            "{} covers {gpu} only in part: {unfit} of its {total} fat binaries have no code for it",
            unit.label
        ),
        _ => format!("{} has no kernel image for {gpu}", unit.label),
    };
    let tables = analysis.facts.tables;
    let first_toolkit = tables
        .generation(arch)?
        .first_driver
        .as_ref()
        .and_then(|driver| tables.toolkit_of_driver(driver));
    let is_newer_than_code =
        unit.object().gpu_code.iter().flat_map(|group| &group.codes).all(|code| code.arch < arch);
    let toolkit = first_toolkit
        .filter(|_| is_newer_than_code)
        .map(|toolkit| format!(" (CUDA {} or later)", toolkit.version))
        .unwrap_or_default();
    let flag = format!("-gencode arch=compute_{0},code=sm_{0}", arch.0);
    let fix = match analysis.facts.packages.owner(&unit.loaded.real) {
        Some(package) => format!(
            "install a build of {} for {arch}{toolkit}, or compile it with {flag}",
            package.name
        ),
        None => format!("compile it with {flag}{toolkit}"),
    };
    let all: Vec<_> = std::iter::once(unit).chain(units.iter().map(|(unit, _)| *unit)).collect();
    let finding =
        evidence::of_units(analysis, &all, &unit.loaded.real, message).at_most(severity(unit, fit));
    Some(finding.detail("has", [holding.machine_code, holding.ptx].concat().join(" ")).fix(fix))
}
