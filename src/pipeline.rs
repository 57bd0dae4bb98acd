//! From an image's facts to a report. Nothing here or below touches a file or the network, and
//! the only clock is the one that the policy brings.

use anyhow::Result;

use crate::checks::{self, Case, ShellView};
use crate::finding::{Change, Finding};
use crate::fix::{Prover, Recipe};
use crate::gpu::{self, Matrix, Requirements};
use crate::host::Target;
use crate::image::Image;
use crate::loader::LIBRARY_PATH;
use crate::model::{Analysis, ImageIndex, Model};
pub use crate::options::Options;
use crate::render::Report;

pub fn judge(image: &Image, options: &Options) -> Result<Report> {
    let facts = ImageIndex::new(image, options);
    let model = Model::new(&facts);
    let mut report = Report::new(image, facts.survey.elf_count, options.fail_on);
    for target in &options.targets {
        let analysis = model.analyse(target, &[])?;
        let units = gpu::units(&analysis);
        let trial = |changes: &[Change]| Ok(findings_of(&model.analyse(target, changes)?));

        let shell = shell_view(&analysis, &trial)?;
        let mut findings =
            checks::run(&Case { analysis: &analysis, units: &units, shell: shell.as_ref() });
        shell.iter().for_each(|shell| note_what_a_shell_mends(&mut findings, shell));
        let recipe = if image.origin.kind.is_sif() || image.is_singularity() {
            Recipe::Definition
        } else {
            Recipe::Dockerfile
        };
        Prover { trial: &trial, environ: &analysis.given.environ, recipe }.prove(&mut findings)?;

        let requirements = Requirements::of(&units, &options.tables);
        report.matrix = report.matrix.or_else(|| Matrix::of(&units, &options.tables, &[], &[]));
        let assumption =
            (requirements.is_some() || target.is_stated()).then(|| assumption(&analysis, target));
        report.add(findings, target.host.as_deref(), assumption, requirements);
    }
    let owner = |file: &str| facts.packages.owner(file).map(|package| package.name.clone());
    report.ruling = options.policy.apply(&mut report.findings, &owner);
    Ok(report)
}

fn findings_of(analysis: &Analysis) -> Vec<Finding> {
    checks::run(&Case { analysis, units: &gpu::units(analysis), shell: None })
}

/// `None` if the start-up files of a shell leave the library path alone.
fn shell_view(
    analysis: &Analysis,
    trial: &dyn Fn(&[Change]) -> Result<Vec<Finding>>,
) -> Result<Option<ShellView>> {
    let given = &analysis.given.environ;
    let shell = analysis.facts.container(&analysis.tree).interactive(given);
    let library_path = shell.environ.var(LIBRARY_PATH).to_owned();
    let is_changed = library_path.trim_start_matches([crate::base::text::UNKNOWN, ':'])
        != given.var(LIBRARY_PATH).trim_start_matches([crate::base::text::UNKNOWN, ':']);
    let Some(script) = shell.path_set_by.filter(|_| is_changed) else { return Ok(None) };
    let with =
        trial(&[Change::Set { name: LIBRARY_PATH.to_owned(), value: library_path.clone() }])?;
    Ok(Some(ShellView { script, library_path, without: findings_of(analysis), with }))
}

fn note_what_a_shell_mends(findings: &mut [Finding], shell: &ShellView) {
    let is_among =
        |finding: &Finding, others: &[Finding]| others.iter().any(|other| other.overlaps(finding));
    for finding in findings
        .iter_mut()
        .filter(|finding| is_among(finding, &shell.without) && !is_among(finding, &shell.with))
    {
        let text = format!(
            "it works there, since {} sets {LIBRARY_PATH}; docker run does not read that file",
            shell.script
        );
        *finding = finding.clone().detail("in a shell", text);
    }
}

fn assumption(analysis: &Analysis, target: &Target) -> String {
    let gpus = crate::base::text::list(target.gpus.iter().map(ToString::to_string), 8);
    let parts = [
        if gpus.is_empty() { "any GPU".to_owned() } else { gpus },
        target
            .driver
            .as_ref()
            .map_or_else(|| "any driver".to_owned(), |driver| format!("driver {driver}")),
        format!(
            "{}{}",
            analysis.runtime.title,
            if target.runtime.is_none() { " (see --runtime)" } else { "" }
        ),
    ];
    let host = target.host.as_ref().map(|host| format!("{host}: ")).unwrap_or_default();
    if analysis.runtime.places.is_none() {
        analysis.runtime.title.clone()
    } else {
        host + &parts.join(", ")
    }
}
