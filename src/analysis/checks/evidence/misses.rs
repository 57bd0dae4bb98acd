//! From what Python asks for in vain to findings.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::files::{of_files, unique};
use super::modules::ModuleCause;
use crate::checks::input::CheckInput;
use crate::finding::{Evidence, Finding, Problem};
use crate::graph::{Basis, Doubt, Fault, Likelihood, Purpose, Severity, When};
use crate::model::python::{Absent, Environment, Missed};

/// One finding for each name of the kinds that `is_wanted` takes.
pub fn of_misses(input: &CheckInput, is_wanted: fn(&Absent) -> bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    for environment in &input.analysis.pythons.environments {
        let mut groups: BTreeMap<&str, Vec<(&Missed, Fault)>> = BTreeMap::new();
        for missed in &environment.missed {
            // No root leads to the code of a `.pth` file, or to a script that is never run.
            if is_wanted(&missed.absence.kind)
                && input.paths.likelihood(missed.node) > Likelihood::Unused
            {
                groups
                    .entry(&missed.absence.name)
                    .or_default()
                    .push((missed, fault(input, missed)));
            }
        }
        for mut group in groups.into_values() {
            group.sort_by_cached_key(|(missed, fault)| {
                (Reverse(Severity::of(input.paths, fault)), input.paths.purpose(missed.node))
            });
            findings.extend(finding(input, environment, &group));
        }
    }
    findings
}

/// Packages are often installed without what only some of their users need. So the import of one
/// that no command is seen to need is only sure to matter on the GPU path.
fn fault(input: &CheckInput, missed: &Missed) -> Fault {
    let is_always = missed.step.when == When::Always;
    let doubt = match input.paths.purpose(missed.node) {
        Purpose::Entry | Purpose::Stated => None,
        Purpose::GpuPath if missed.is_core || !is_always => None,
        Purpose::Chosen if missed.is_core && is_always => Some(Doubt::UsersSupplyIt),
        _ => Some(Doubt::NotImported),
    };
    let fault = Fault { step: missed.step.clone(), ..Fault::at(missed.node) };
    fault.wanting(&missed.absence.name).unless(missed.absence.doubts.iter().cloned()).unless(doubt)
}

fn finding(
    input: &CheckInput,
    environment: &Environment,
    group: &[(&Missed, Fault)],
) -> Option<Finding> {
    let (analysis, (first, _)) = (input.analysis, group.first()?);
    let name = first.absence.name.clone();
    let problem = match &first.absence.kind {
        Absent::Module => Problem::NoModule { name: name.clone() },
        Absent::Invalid(mistake) => {
            Problem::InvalidPython { file: name.clone(), mistake: *mistake }
        }
        Absent::StandardLibrary { .. } => Problem::NoStandardLibrary { home: name.clone() },
        Absent::Script => Problem::NoScript { file: name.clone() },
        Absent::Name { .. } => {
            let (module, name) = name.rsplit_once('.')?;
            Problem::NoName { module: module.to_owned(), name: name.to_owned() }
        }
        Absent::Unreadable { .. } => Problem::Unreadable { names: vec![name.clone()] },
    };
    let site = |missed: &Missed| match &missed.step.basis {
        Basis::Read(site) => site.clone(),
        _ => None,
    };
    let files =
        group.iter().map(|(missed, _)| site(missed).map_or(missed.file.clone(), |it| it.file));
    let files = files.filter(|file| file.starts_with('/') && analysis.tree.exists(file));
    let files = unique(files.map(|file| file.to_string()));

    let faults = group.iter().map(|(_, fault)| fault.clone());
    let finding = input.finding(faults, &name, problem)?.with(site(first).map(Evidence::Line));
    let alternatives = Some(first.absence.alternatives.clone()).filter(|it| !it.is_empty());
    let finding = of_files(analysis, files, finding).with(alternatives.map(Evidence::TriedBefore));
    Some(ModuleCause { analysis, environment, absence: &first.absence }.explain(finding))
}
