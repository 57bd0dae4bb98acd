use std::cmp::Reverse;

use super::evidence::{self, Told, installers};
use super::input::CheckInput;
use crate::finding::{Advice, Evidence, Finding, Problem};
use crate::graph::{Fault, Harm, NodeId};
use crate::model::python::{Dist, Environment};
use crate::model::{Shortfall, ShortfallKind};
use facts::base::path;

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let (mut sites, mut dists) = (Vec::new(), Vec::new());
    for environment in &input.analysis.pythons.environments {
        match environment.stranded {
            Some(node) => sites.extend(of_site(input, environment, node)),
            None => dists.extend(
                environment.dists.iter().filter_map(|dist| of_dist(input, environment, dist)),
            ),
        }
    }
    [sites, dists, evidence::of_shortfalls(input, tell)].concat()
}

fn tell(shortfall: &Shortfall) -> Option<Told> {
    let ShortfallKind::Native { package, misfit } = shortfall.kind.clone() else { return None };
    let language = shortfall.language;
    Some(Told {
        subject: shortfall.file.clone().unwrap_or(package.clone()),
        advice: Advice::RebuildNative(language, package.clone()),
        problem: Problem::NativeMisfit { language, package, misfit },
        evidence: None,
    })
}

fn of_dist(input: &CheckInput, environment: &Environment, dist: &Dist) -> Option<Finding> {
    let mut foreign: Vec<_> =
        dist.natives.iter().filter(|native| native.foreign.is_some()).collect();
    foreign.sort_by_key(|native| Reverse(input.paths.likelihood(native.node)));
    let first = foreign.first()?;
    let mut faults: Vec<_> = foreign.iter().map(|native| Fault::at(native.node)).collect();
    // A package that survives without any of its extensions falls back to slower code.
    if dist.natives.iter().all(|native| native.module.is_none() || native.foreign.is_some()) {
        faults.push(Fault::at(dist.nodes.files).harm(Harm::Impairs));
    }
    let problem = Problem::ForeignExtension {
        package: dist.label(),
        module: first.module.clone()?,
        built_for: first.foreign.clone()?,
        interpreter: environment.build.clone(),
    };
    let interpreter = environment.interpreter.clone();
    let analysis = input.analysis;
    let advice = match dist.package.map(|wheel| installers::packager(analysis, wheel)) {
        Some(package) => Advice::InstallWithInterpreter(installers::again(analysis, package)),
        // Files that no record claims are the image's own, and no index has them.
        None => Advice::BuildWithInterpreter,
    };
    let finding = input
        .finding(faults, &dist.name, problem)?
        .with([Evidence::Interpreter(interpreter)])
        .advise(advice);
    let files = foreign.iter().map(|native| native.path.clone()).collect();
    Some(evidence::of_files(input.analysis, files, finding))
}

/// Packages that were copied from an image with another Python.
fn of_site(input: &CheckInput, environment: &Environment, node: NodeId) -> Option<Finding> {
    let (analysis, site) = (input.analysis, environment.sites.first()?);
    let mut dists: Vec<_> = environment.dists.iter().collect();
    dists.retain(|dist| !matches!(dist.name.as_str(), "pip" | "setuptools" | "wheel"));
    if dists.is_empty() {
        return None;
    }
    let are_spare = dists.iter().all(|dist| {
        analysis
            .pythons
            .dists()
            .any(|(other, known)| other.stranded.is_none() && known.name == dist.name)
    });
    let fault = Fault::at(node).harm(if are_spare { Harm::Harmless } else { Harm::Fails });
    let problem = Problem::StrandedSite {
        packages: dists.iter().map(|dist| dist.name.clone()).collect(),
        site: site.clone(),
        python: path::file_name(path::parent(site)).to_owned(),
        interpreter: environment.build.clone(),
    };
    let finding = input
        .finding([fault], site, problem)?
        .with([Evidence::Interpreter(environment.interpreter.clone())])
        .advise_all(evidence::of_other_python(site, environment))
        .blame(analysis.tree.node(site)?.layer);
    let extensions =
        dists.iter().flat_map(|dist| &dist.natives).filter(|native| native.module.is_some());
    Some(evidence::of_files(
        analysis,
        extensions.map(|native| native.path.clone()).collect(),
        finding,
    ))
}
