use std::collections::BTreeMap;

use super::Case;
use super::evidence;
use crate::base::{path, text};
use crate::finding::{Finding, Severity};
use crate::packages::{Claim, Manager, Package};

pub fn check(case: &Case) -> Vec<Finding> {
    let (analysis, facts) = (case.analysis, case.analysis.facts);
    let mut overwritten: BTreeMap<(String, String), (&Package, &Package, Vec<String>)> =
        BTreeMap::new();
    for loser in facts.packages.wheels() {
        for Claim { path: file, size } in loser.files.iter().filter(|claim| claim.size.is_some()) {
            let Some(object) =
                analysis.tree.object(file).filter(|object| Some(object.size) != *size)
            else {
                continue;
            };
            let wrote_it = |other: &&Package| {
                other.manager == Manager::Wheel
                    && other.name != loser.name
                    && other
                        .files
                        .iter()
                        .any(|claim| claim.path == *file && claim.size == Some(object.size))
            };
            if let Some(winner) = facts.packages.owners(file).find(wrote_it) {
                overwritten
                    .entry((loser.to_string(), winner.to_string()))
                    .or_insert((loser, winner, Vec::new()))
                    .2
                    .push(file.clone());
            }
        }
    }
    let finding = |(loser, winner, files): (&Package, &Package, Vec<String>)| {
        let is_twin = |cpu: &Package, gpu: &Package| {
            facts
                .tables
                .twins
                .iter()
                .any(|twins| twins.cpu.matches(&cpu.name) && twins.gpu.matches(&gpu.name))
        };
        // The GPU twin does all that the CPU one does; the other way round is `cpu-fallback`.
        let severity = if is_twin(loser, winner) || facts.is_extra(&files[0]) {
            Severity::Note
        } else {
            Severity::Warning
        };
        let name = path::file_name(&files[0]).to_owned();
        let message = format!(
            "{} and {} both install {name}; the file is that of {}",
            loser, winner, winner.name
        );
        let fix = format!(
            "pip uninstall -y {} {}, then install only the one that is needed",
            text::shell_word(&loser.name),
            text::shell_word(&winner.name)
        );
        (!is_twin(winner, loser)).then(|| {
            evidence::of_files(analysis, files, Finding::new(severity, name, message).fix(fix))
        })
    };
    overwritten.into_values().filter_map(finding).collect()
}
