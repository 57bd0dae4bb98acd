use super::Case;
use super::evidence;
use crate::base::{path, text};
use crate::finding::{Finding, Importance, Severity};
use crate::model::python::{Dist, Environment};
use crate::model::{Analysis, GpuIntent};
use crate::packages::Package;

pub fn check(case: &Case) -> Vec<Finding> {
    let analysis = case.analysis;
    // If nothing else uses the GPU, this package is what the image has one for.
    let has_other_user = case.units.iter().any(|unit| unit.importance == Importance::Required);
    let severity = match analysis.gpu_intent {
        GpuIntent::None => None,
        GpuIntent::Libraries if has_other_user => Some(Severity::Note),
        GpuIntent::Stated if !has_other_user => Some(Severity::Error),
        _ => Some(Severity::Warning),
    };
    let of_dist = |(environment, dist): (&Environment, &Dist)| {
        let finding = overwritten(analysis, environment, dist)
            .or_else(|| wrong_plugin(environment, dist))
            .or_else(|| {
                cpu_build(
                    environment,
                    dist,
                    severity.filter(|_| !has_gpu_twin(analysis, environment, dist))?,
                )
            })
            .or_else(|| without_variant(analysis, environment, dist))?;
        let file = dist
            .natives
            .iter()
            .max_by_key(|native| native.role.importance())
            .map(|native| native.path.clone());
        let file = finding.files.first().cloned().or(file);
        Some(evidence::of_files(
            analysis,
            file.into_iter().collect(),
            finding.at_most(dist.ceiling.severity()),
        ))
    };
    analysis.pythons.dists().filter_map(of_dist).collect()
}

fn plugins<'e, 'a>(environment: &'e Environment<'a>, dist: &Dist) -> Vec<&'e Dist<'a>> {
    let is_plugin = |other: &&Dist| {
        dist.rows
            .iter()
            .filter_map(|row| row.gpu_plugin.as_ref())
            .any(|names| names.matches(&other.name))
    };
    environment.dists.iter().filter(is_plugin).collect()
}

/// Then it is the order of their installation that decides.
fn has_gpu_twin(analysis: &Analysis, environment: &Environment, dist: &Dist) -> bool {
    let mut twins = analysis.facts.tables.twins.iter();
    twins.any(|twins| {
        twins.cpu.matches(&dist.name)
            && environment
                .dists
                .iter()
                .any(|other| twins.gpu.matches(&other.name) && other.site == dist.site)
    })
}

fn wrong_plugin(environment: &Environment, dist: &Dist) -> Option<Finding> {
    let plugins = plugins(environment, dist);
    let is_wrong = dist.rows.iter().any(|row| row.exact_plugin)
        && plugins.iter().all(|plugin| plugin.version != dist.version);
    let plugin = plugins.first().filter(|_| is_wrong)?;
    let message = format!(
        "{} does not use {}: a plug-in must have the same version, so there is no working GPU back end",
        dist.label(),
        plugin.label()
    );
    let wanted = format!("{}=={}", plugin.name, dist.version.as_ref()?);
    Some(
        Finding::new(Severity::Error, &dist.name, message)
            .fix(format!("pip install {}", text::shell_word(&wanted))),
    )
}

fn cpu_build(environment: &Environment, dist: &Dist, severity: Severity) -> Option<Finding> {
    let gpu_files = dist.rows.iter().find_map(|row| row.gpu_files.as_ref())?;
    let has_gpu_file =
        dist.natives.iter().any(|native| gpu_files.matches(dist.relative(&native.path)));
    // Under conda the libraries lie outside the package, which then still states its CUDA version.
    if has_gpu_file || dist.states_cuda || !plugins(environment, dist).is_empty() {
        return None;
    }
    let (problem, fix) = match dist.rows.iter().any(|row| row.gpu_plugin.is_some()) {
        true => (
            "has no CUDA plug-in",
            "install the plug-in of the same version, as with: pip install 'jax[cuda12]'"
                .to_owned(),
        ),
        false => (
            "is a build for the CPU only",
            format!("install a build of {} for CUDA", dist.name.trim_end_matches("-cpu")),
        ),
    };
    Some(
        Finding::new(
            severity,
            &dist.name,
            format!("{} {problem}, so it computes on the CPU in this GPU image", dist.label()),
        )
        .fix(fix),
    )
}

/// The CPU wheel was installed after its GPU twin.
fn overwritten(analysis: &Analysis, environment: &Environment, dist: &Dist) -> Option<Finding> {
    let twins = analysis.facts.tables.twins.iter().find(|twins| twins.gpu.matches(&dist.name))?;
    let (gpu, cpu) = (
        dist.package?,
        environment
            .dists
            .iter()
            .find(|other| twins.cpu.matches(&other.name) && other.site == dist.site)?
            .package?,
    );
    let size_in =
        |package: &Package, file: &str| package.files.iter().find(|claim| claim.path == file)?.size;
    let is_cpus = |file: &&String| {
        let size = analysis.tree.object(file).map(|object| object.size);
        size.is_some() && size == size_in(cpu, file) && size != size_in(gpu, file)
    };
    let file = gpu.files.iter().map(|claim| &claim.path).find(is_cpus)?;
    let message = format!(
        "{} {} has overwritten {}, which therefore computes on the CPU",
        cpu.name,
        cpu.version,
        dist.label()
    );
    let [cpu_name, gpu_name] = [&cpu.name, &gpu.name].map(|name| text::shell_word(name));
    let finding = Finding::new(Severity::Error, &dist.name, message).detail("replaced", file);
    let finding = Finding { files: vec![file.clone()], ..finding };
    Some(finding.fix(format!("pip uninstall -y {cpu_name} {gpu_name} && pip install {gpu_name}")))
}

fn without_variant(analysis: &Analysis, environment: &Environment, dist: &Dist) -> Option<Finding> {
    let variant = dist.rows.iter().find_map(|row| row.variant.as_ref())?;
    let file = environment
        .variant(dist, variant, &analysis.launch.environ)
        .filter(|file| !analysis.tree.exists(file))?;
    let severity =
        if analysis.gpu_intent == GpuIntent::None { Severity::Note } else { Severity::Error };
    let name = path::file_name(&file);
    let message = format!(
        "{} has no {name}, the build that it would choose for {}, so it cannot use the GPU",
        dist.label(),
        variant.follows
    );
    Some(
        Finding::new(severity, name, message)
            .fix(format!("install a release of {} that supports this CUDA version", dist.name)),
    )
}
