use super::Case;
use super::evidence;
use crate::base::{path, text};
use crate::finding::{Finding, Importance, Severity};
use crate::model::Analysis;
use crate::model::python::{Dist, Environment, Role};

pub fn check(case: &Case) -> Vec<Finding> {
    let analysis = case.analysis;
    let (stranded, paired): (Vec<_>, Vec<_>) =
        analysis.pythons.environments.iter().partition(|environment| environment.is_stranded);
    let of_dists = paired.into_iter().flat_map(|environment| {
        environment.dists.iter().filter_map(|dist| of_dist(analysis, environment, dist))
    });
    stranded
        .into_iter()
        .filter_map(|environment| of_site(analysis, environment))
        .chain(of_dists)
        .collect()
}

fn of_dist(analysis: &Analysis, environment: &Environment, dist: &Dist) -> Option<Finding> {
    let mut foreign: Vec<_> =
        dist.natives.iter().filter(|native| native.foreign.is_some()).collect();
    foreign.sort_by_key(|native| std::cmp::Reverse(native.role.importance()));
    let first = foreign.first()?;
    let has_no_other =
        dist.natives.iter().all(|native| native.module.is_none() || native.foreign.is_some());
    let importance = match first.role {
        // The package falls back to slower code.
        Role::Guarded if has_no_other => Importance::OnUse,
        Role::Module if has_no_other => Importance::Required,
        // The wheel is for this interpreter, and its makers left a stray build in it.
        Role::Module => Importance::Optional,
        Role::Core if !has_no_other && is_private_top(first.module.as_ref()?) => {
            Importance::Optional
        }
        role => role.importance(),
    };
    let message = format!(
        "{} is built for {}, so that {} cannot be imported by {}",
        dist.label(),
        first.foreign.as_ref()?,
        first.module.as_ref()?,
        environment.build
    );
    let fix = format!(
        "install it with the image's own interpreter: {} -m pip install --force-reinstall {}",
        text::shell_word(&environment.interpreter),
        text::shell_word(&dist.name)
    );
    let finding = Finding::new(importance.min(dist.ceiling).severity(), &dist.name, message)
        .detail("imported by", &environment.interpreter)
        .fix(fix);
    Some(evidence::of_files(
        analysis,
        foreign.iter().map(|native| native.path.clone()).collect(),
        finding,
    ))
}

/// Such a module only counts as core because nothing says who imports it.
fn is_private_top(module: &str) -> bool {
    module.starts_with('_') && !module.contains('.')
}

/// Packages that were copied from an image with another Python.
fn of_site(analysis: &Analysis, environment: &Environment) -> Option<Finding> {
    let site = environment.sites.first()?;
    let is_users = |dist: &&Dist| !matches!(dist.name.as_str(), "pip" | "setuptools" | "wheel");
    let dists: Vec<_> = environment.dists.iter().filter(is_users).collect();
    let installed_too = |dist: &&Dist| {
        analysis.pythons.dists().any(|(other, known)| !other.is_stranded && known.name == dist.name)
    };
    let severity = if dists.iter().all(installed_too) { Severity::Note } else { Severity::Error };
    let message = format!(
        "{} in {site} cannot be imported: that directory is for {}, and the interpreter is {}",
        text::list(dists.iter().map(|dist| &dist.name), 3),
        path::file_name(path::parent(site)),
        environment.build
    );
    let finding = Finding::new(severity.min(dists.first()?.ceiling.severity()), site, message)
        .detail("imported by", &environment.interpreter);
    let files = dists
        .iter()
        .flat_map(|dist| &dist.natives)
        .filter(|native| native.module.is_some())
        .map(|native| native.path.clone());
    let finding = finding
        .fix("build the packages with the same Python version as the final image")
        .blame(analysis.tree.node(site)?.layer);
    Some(evidence::of_files(analysis, files.collect(), finding))
}
