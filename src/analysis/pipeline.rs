//! From an image's facts to a report. Nothing here or below touches a file or the network, and
//! the only clock is the one that the policy brings.

use anyhow::{Context, Result, ensure};

use crate::blame;
use crate::checks::{self, ShellView};
use crate::deployment::{Container, Deployed, Deployment};
use crate::finding::{Engine, Evidence, Finding};
use crate::fix::Prover;
use crate::gpu::Support;
use crate::grading::doubt_variables;
use crate::host::Target;
use crate::inventory::Inventory;
use crate::model::{Analysis, Change, Coverage, ImageIndex, Model};
pub use crate::options::Options;
use crate::recipe::Recipe;
use crate::report::Report;
use crate::tables::{Runtime, Vendor};
use crate::verdict;
use facts::base::secrets;
use facts::base::text::{self, UNKNOWN};
use facts::image::{Image, SourceKind};
use loader::LIBRARY_PATH;

pub fn judge(image: &Image, options: &Options) -> Result<Report> {
    judge_for(image, options, &options.targets)
}

/// The same for some of the options' targets.
pub fn judge_for(image: &Image, options: &Options, targets: &[Target]) -> Result<Report> {
    let mut joined = None;
    for container in &options.containers {
        let mut report = judge_container(image, options, container, targets, &mut |_| {});
        if let Some(name) = container.name.as_ref() {
            report = report.with_context(|| format!("for the container {name}"));
        }
        Report::join_to(&mut joined, report?);
    }
    joined.context("there is no container")
}

/// Gives `answer` the model of one container on one target.
pub fn with_model<T>(
    image: &Image,
    options: &Options,
    deployment: Deployment,
    target: &Target,
    answer: impl FnOnce(&Model, &Target) -> Result<T>,
) -> Result<T> {
    let target = options.target_for(image, &deployment, target);
    let deployed = Deployed::new(image, deployment, options, target.runtime)?;
    let index = ImageIndex::new(options.run_options(&deployed), &options.tables);
    answer(&Model::new(&index), &target)
}

/// `look` is shown each target's analysis, which no report keeps.
pub fn judge_container(
    image: &Image,
    options: &Options,
    container: &Container,
    targets: &[Target],
    look: &mut dyn FnMut(&Analysis),
) -> Result<Report> {
    let deployment = options.complete(&container.deployment);
    let targets: Vec<_> =
        targets.iter().map(|it| options.target_for(image, &deployment, it)).collect();
    let mut report = None;
    let mut owners = None;
    // The runtime decides who runs the image, which an index holds.
    for targets in targets.chunk_by(|a, b| a.runtime == b.runtime) {
        let deployed = Deployed::new(image, deployment.clone(), options, targets[0].runtime)?;
        let index = ImageIndex::new(options.run_options(&deployed), &options.tables);
        ensure!(
            !matches!(image.origin.kind, SourceKind::Directory | SourceKind::RootArchive)
                || index.survey.files.iter().any(|file| file.object.is_program()),
            "{} holds no program that could run, so it is not the root of an image; if it holds \
             images, use `loadline audit`",
            image.origin.reference
        );
        let (model, recipe) = (Model::new(&index), Recipe::of(&index));
        for target in targets {
            judge_on(target, &model, &recipe, options, look, &mut report)?;
        }
        drop(model);
        owners = Some((recipe, index.packages));
    }
    let (mut report, (recipe, packages)) = report.zip(owners).context("there is no target")?;
    let owner = |file: &str| packages.owner(file).map(|package| package.name.clone());
    report.name_container(container.name.as_deref());
    report.ruling =
        options.policy.apply(&image.origin, &mut report.findings, &mut report.open_gaps, &owner);
    report.installs = recipe.write(&mut report.findings);
    let ignored = report.ruling.ignored.iter_mut().map(|ignored| &mut ignored.finding);
    report.findings.iter_mut().chain(ignored).for_each(Finding::hide_secrets);
    report.installs = report.installs.iter().map(|line| secrets::hide(line)).collect();
    Ok(report)
}

/// Adds one target's findings to the report. The first target makes it.
fn judge_on(
    target: &Target,
    model: &Model,
    recipe: &Recipe,
    options: &Options,
    look: &mut dyn FnMut(&Analysis),
    report: &mut Option<Report>,
) -> Result<()> {
    let analyses = model.analyse(target, &[])?;
    let analysis = analyses.first().context("there is no runtime")?;
    look(analysis);
    let trial = |changes: &[Change]| Ok(findings_of(&model.analyse(target, changes)?));
    let shell = shell_view(&analyses, &trial)?;
    let mut checked = checks::run_all(&analyses, shell.as_ref()).context("there is no runtime")?;
    let coverage = Coverage::of(analysis, &checked.paths)?;
    if let Some(shell) = &shell {
        note_what_a_shell_mends(&mut checked.findings, shell, recipe.engine);
    }
    let deployed = analysis.index.options.deployed;
    Prover {
        trial: &trial,
        environ: &analysis.given.environ,
        deployment: &deployed.deployment,
        recipe,
    }
    .prove(&mut checked.findings)?;
    doubt_variables(&mut checked.findings, &deployed.deployment, &checked.paths);
    blame::blame_settings(&mut checked.findings, deployed, &|deployment, program| {
        with_model(deployed.built, options, deployment, target, |model, target| {
            // A start that cannot be followed without the setting shows nothing.
            let Ok(analyses) = model.analyse(target, &[]) else { return Ok(None) };
            let mut commands = analyses[0].entry.iter();
            let is_reached = program.is_none_or(|name| commands.any(|(_, it)| it.name == name));
            Ok(is_reached.then(|| findings_of(&analyses)))
        })
    })?;

    let requirements = Support::with(model, analysis, &checked, |support| {
        report.get_or_insert_with(|| {
            let inventory = Inventory::of(analysis, &checked.paths, &coverage);
            Report::new(analysis.index, coverage, inventory, support.matrix(&[], &[]), options)
        });
        support.requirements()
    })?;
    let report = report.as_mut().context("there is no report")?;
    let assumption = (requirements.is_some() || target.is_stated()).then(|| assumption(&analyses));
    report.add_gaps(verdict::open_gaps(analysis, &checked));
    report.add(checked.findings, target.host.as_deref(), assumption, requirements);
    Ok(())
}

fn findings_of(analyses: &[Analysis]) -> Vec<Finding> {
    checks::run_all(analyses, None).map(|checked| checked.findings).unwrap_or_default()
}

/// `None` if the start-up files of a shell leave the library path alone.
fn shell_view(
    analyses: &[Analysis],
    trial: &dyn Fn(&[Change]) -> Result<Vec<Finding>>,
) -> Result<Option<ShellView>> {
    let Some(analysis) = analyses.first() else { return Ok(None) };
    let given = &analysis.given.environ;
    let shell = analysis.index.container(&analysis.tree).interactive(given);
    let library_path = shell.environ.var(LIBRARY_PATH).to_owned();
    let is_changed = library_path.trim_start_matches([UNKNOWN, ':'])
        != given.var(LIBRARY_PATH).trim_start_matches([UNKNOWN, ':']);
    let (Some(script), true) = (shell.path_set_by, is_changed) else { return Ok(None) };
    let with =
        trial(&[Change::Set { name: LIBRARY_PATH.to_owned(), value: library_path.clone() }])?;
    let without = findings_of(analyses);
    Ok(Some(ShellView { script, library_path, without, with }))
}

fn note_what_a_shell_mends(findings: &mut [Finding], shell: &ShellView, engine: Engine) {
    for finding in findings {
        let [without, with] = [&shell.without, &shell.with]
            .map(|others| others.iter().any(|other| other.overlaps(finding)));
        if without && !with {
            finding.evidence.push(Evidence::WorksInShell { engine, script: shell.script.clone() });
        }
    }
}

/// What the image was taken to run on.
fn assumption(analyses: &[Analysis]) -> String {
    let Analysis { index, target, runtime, vendor, .. } = analyses[0];
    if runtime.name == Runtime::None {
        return runtime.title.clone();
    }
    let host = target.host.as_ref().filter(|host| **host != target.hardware());
    let host = host.map(|host| format!("{host}: ")).unwrap_or_default();
    let mut parts = vec![match (&target.gpus[..], vendor) {
        ([], Vendor::Nvidia) => "any GPU".to_owned(),
        ([], Vendor::Amd) => "any of AMD's GPUs".to_owned(),
        (gpus, _) => text::list(gpus.iter().map(ToString::to_string), 8),
    }];
    if vendor == Vendor::Nvidia {
        let driver = target.driver.as_ref();
        parts.push(driver.map_or("any driver".to_owned(), |driver| format!("driver {driver}")));
    }
    if !index.image.origin.kind.is_loose() {
        let hint = if target.runtime.is_none() { " (see --runtime)" } else { "" };
        let mut titles: Vec<_> = analyses.iter().map(|it| &it.runtime.title[..]).collect();
        titles.dedup();
        parts.push(format!("{}{hint}", titles.join(" or ")));
    }
    format!("{host}{}", parts.join(", "))
}
