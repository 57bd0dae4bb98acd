//! Native code of a package that is built for another interpreter or system.

use super::evidence::{self, installers};
use super::input::CheckInput;
use crate::finding::{Advice, Description, Evidence, Problem};
use crate::grading::{Case, Sink};
use crate::graph::{Fault, Harm, NodeId};
use crate::model::python::{Dist, Environment, Native};
use crate::model::{Analysis, Shortfall, ShortfallKind};
use facts::base::path;

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let (analysis, mut sites, mut dists) = (input.analysis, Vec::new(), Vec::new());
    for environment in &analysis.pythons.environments {
        if let Some(node) = environment.stranded {
            sites.extend(stranded_site(analysis, environment, node));
            continue;
        }
        for dist in &environment.dists {
            let foreign: Vec<_> = dist.natives.iter().filter(|it| it.foreign.is_some()).collect();
            let case = |native, fault| {
                Case::new((&dist.site, &dist.name), fault, (environment, dist, native))
            };
            dists.extend(foreign.iter().map(|&it| case(it, Fault::at(it.node)).in_file(&it.path)));
            // A package that survives without any of its extensions falls back to slower code.
            if let Some(&first) = foreign.first()
                && dist.natives.iter().all(|it| it.module.is_none() || it.foreign.is_some())
            {
                dists.push(case(first, Fault::at(dist.nodes.files).harm(Harm::Impairs)));
            }
        }
    }
    sink.report_described(sites);
    sink.report(dists, describe_dist);
    evidence::report_shortfalls(analysis, sink, describe_shortfall);
}

fn describe_shortfall(shortfall: &Shortfall) -> Option<Description> {
    let ShortfallKind::Native { package, misfit } = shortfall.kind.clone() else { return None };
    let (language, subject) =
        (shortfall.language, shortfall.file.clone().unwrap_or(package.clone()));
    let advice = Advice::RebuildNative(language, package.clone());
    Some(
        Description::new(&subject, Problem::NativeMisfit { language, package, misfit })
            .advise(advice),
    )
}

fn describe_dist(
    analysis: &Analysis,
    foreign: &[(&Environment, &Dist, &Native)],
) -> Option<Description> {
    let (environment, dist, first) = foreign.first()?;
    let problem = Problem::ForeignExtension {
        package: dist.label(),
        module: first.module.clone()?,
        built_for: first.foreign.clone()?,
        interpreter: environment.build.clone(),
    };
    let interpreter = environment.interpreter.clone();
    let advice = match dist.package.map(|wheel| installers::packager(analysis, wheel)) {
        Some(package) => Advice::InstallWithInterpreter(installers::again(analysis, package)),
        // Files that no record claims are the image's own, and no index has them.
        None => Advice::BuildWithInterpreter,
    };
    let finding = Description::new(&dist.name, problem).with([Evidence::Interpreter(interpreter)]);
    Some(finding.advise(advice))
}

/// Packages that were copied from an image with another Python.
fn stranded_site<'a>(
    analysis: &Analysis,
    environment: &'a Environment,
    node: NodeId,
) -> Option<Case<'a, &'a String, Description>> {
    let site = environment.sites.first()?;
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
    let natives = dists.iter().flat_map(|dist| &dist.natives);
    let extensions: Vec<_> = natives.filter(|it| it.module.is_some()).map(|it| &it.path).collect();
    let layer = if extensions.is_empty() { analysis.tree.node(site)?.layer } else { None };
    let finding = Description::new(site, problem)
        .with([Evidence::Interpreter(environment.interpreter.clone())])
        .advise_all(evidence::build_with_same_python(site, environment))
        .blame(layer);
    Some(Case::new(site, fault, finding).in_files(extensions))
}
