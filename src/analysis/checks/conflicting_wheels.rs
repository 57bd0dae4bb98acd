use std::collections::BTreeMap;

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Finding, Problem};
use crate::graph::{Fault, Harm};
use crate::model::ImageIndex;
use facts::base::path;
use facts::packages::{Claim, Manager, Package};

struct Conflict<'a> {
    loser: &'a Package,
    winner: &'a Package,
    files: Vec<String>,
}

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let index = input.analysis.index;
    let mut conflicts: BTreeMap<[&str; 4], Conflict> = BTreeMap::new();
    for loser in index.packages.wheels() {
        for claim in &loser.files {
            let Some(winner) = overwriter(index, loser, claim) else { continue };
            // The CPU wheel written over its GPU twin is `cpu-fallback`.
            if !are_twins(index, winner, loser) {
                let key = [&loser.name[..], &loser.version, &winner.name, &winner.version];
                let conflict =
                    conflicts.entry(key).or_insert(Conflict { loser, winner, files: Vec::new() });
                conflict.files.push(claim.path.clone());
            }
        }
    }
    conflicts.into_values().filter_map(|conflict| finding(input, conflict)).collect()
}

/// The other wheel whose version of a claimed file is the one in the image, going by its size.
fn overwriter<'a>(index: &'a ImageIndex, loser: &Package, claim: &Claim) -> Option<&'a Package> {
    let size = index.image.tree.object(&claim.path)?.size;
    if claim.size? == size {
        return None;
    }
    index.packages.owners(&claim.path).find(|other| {
        other.manager == Manager::Wheel
            && other.name != loser.name
            && other
                .files
                .iter()
                .any(|theirs| theirs.path == claim.path && theirs.size == Some(size))
    })
}

fn are_twins(index: &ImageIndex, cpu: &Package, gpu: &Package) -> bool {
    index
        .tables
        .twins
        .iter()
        .any(|twins| twins.cpu.matches(&cpu.name) && twins.gpu.matches(&gpu.name))
}

fn finding(input: &CheckInput, Conflict { loser, winner, files }: Conflict) -> Option<Finding> {
    let (analysis, first) = (input.analysis, files.first()?);
    // The GPU twin does all that the CPU one does.
    let is_harmless = are_twins(analysis.index, loser, winner) || analysis.index.is_extra(first);
    let mut dists = analysis.pythons.dists().map(|(_, dist)| dist);
    let dist = dists.find(|dist| dist.package.is_some_and(|package| std::ptr::eq(package, loser)));
    let fault = dist.map_or(input.container(), |dist| Fault::at(dist.nodes.files));
    let fault = fault.harm(if is_harmless { Harm::Harmless } else { Harm::Impairs });
    let name = path::file_name(first);
    let problem = Problem::WheelsConflict {
        loser: loser.label(),
        winner: winner.label(),
        file: name.to_owned(),
    };
    let finding = input.finding([fault.wanting(name)], name, problem)?;
    let advice = Advice::KeepOneWheel(loser.name.clone(), winner.name.clone());
    Some(evidence::of_files(analysis, files, finding).advise(advice))
}
