//! Two wheels that install different native files under one name.

use super::input::CheckInput;
use crate::finding::{Advice, Description, Problem};
use crate::grading::{Case, Sink};
use crate::graph::{Fault, Harm};
use crate::model::ImageIndex;
use facts::base::path;
use facts::packages::{Claim, Manager, Package};

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let (analysis, index) = (input.analysis, input.analysis.index);
    let mut cases = Vec::new();
    for loser in index.packages.wheels() {
        for claim in &loser.files {
            let Some(winner) = overwriter(index, loser, claim) else { continue };
            // The CPU wheel written over its GPU twin is `cpu-fallback`.
            if are_twins(index, winner, loser) {
                continue;
            }
            // The GPU twin does all that the CPU one does.
            let is_harmless = are_twins(index, loser, winner) || index.is_extra(&claim.path);
            let harm = if is_harmless { Harm::Harmless } else { Harm::Impairs };
            let mut dists = analysis.pythons.dists().map(|(_, dist)| dist);
            let dist = dists.find(|dist| dist.package.is_some_and(|it| std::ptr::eq(it, loser)));
            let fault = dist.map_or(input.container(), |dist| Fault::at(dist.nodes.files));
            let name = path::file_name(&claim.path);
            let problem = Problem::WheelsConflict {
                loser: loser.label(),
                winner: winner.label(),
                file: name.to_owned(),
            };
            let advice = Advice::KeepOneWheel(loser.name.clone(), winner.name.clone());
            let cause = [&loser.name, &loser.version, &winner.name, &winner.version];
            let finding = Description::new(name, problem).advise(advice);
            cases.push(
                Case::new(cause, fault.harm(harm).wanting(name), finding).in_file(&claim.path),
            );
        }
    }
    sink.report_described(cases);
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
