//! The commands that answer a question rather than give a verdict: `inspect`, `ldd`, `graph`, `why`,
//! `compat` and `host`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::check::IMAGE_HELP;
use super::container::CommandArgs;
use super::judging::{self, JudgeArgs, RunArgs};
use super::reading::ReadArgs;
use super::user_files::UserFiles;
use super::{Outcome, output};
use crate::render::ldd::Libraries;
use crate::render::loads::{self, Listing, Way};
use crate::render::why::Story;
use crate::render::{compat, inventory, json};
use analysis::checks::{self, Checked};
use analysis::gpu::Support;
use analysis::host::{self, Driver, Gpu, Target};
use analysis::model::{Analysis, Model};
use analysis::options::Options;
use analysis::pipeline;
use analysis::tables::Vendor;
use facts::image::{Content, Image};
use loader::{Loader, Mode};

/// How many files of one kind `why` lists without `--verbose`.
const LISTED: usize = 8;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum TableFormat {
    Text,
    Markdown,
    Json,
}

#[derive(clap::Args)]
pub struct InspectArgs {
    #[arg(help = IMAGE_HELP)]
    image: String,
    #[command(flatten)]
    pub command: CommandArgs,
    /// The form of the answer
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    judge: JudgeArgs,
}

#[derive(clap::Args)]
pub struct LddArgs {
    #[arg(help = IMAGE_HELP)]
    image: String,
    /// A program, by its path or its name on PATH, or a library
    path: String,
    #[command(flatten)]
    pub command: CommandArgs,
    /// The form of the answer
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    run: RunArgs,
}

#[derive(clap::Args)]
pub struct GraphArgs {
    #[arg(help = IMAGE_HELP)]
    image: String,
    #[command(flatten)]
    pub command: CommandArgs,
    /// The form of the answer
    #[arg(long, default_value = "text")]
    format: Format,
    /// Also list what is only possible
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    run: RunArgs,
}

#[derive(clap::Args)]
pub struct WhyArgs {
    #[arg(help = IMAGE_HELP)]
    image: String,
    /// A soname such as libcudart.so.12, libcudart for every version, a path, or python:MODULE
    subject: String,
    #[command(flatten)]
    pub command: CommandArgs,
    /// The form of the answer
    #[arg(long, default_value = "text")]
    format: Format,
    /// List every file
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    run: RunArgs,
}

#[derive(clap::Args)]
pub struct CompatArgs {
    #[arg(help = IMAGE_HELP)]
    image: String,
    #[command(flatten)]
    pub command: CommandArgs,
    /// The form of the table
    #[arg(long, default_value = "text")]
    format: TableFormat,
    /// A row to show instead of the usual generations
    #[arg(long, value_name = "GPU", value_delimiter = ',')]
    gpu: Vec<String>,
    /// A column to show instead of the usual branches
    #[arg(long, value_name = "VERSION", value_delimiter = ',')]
    driver: Vec<Driver>,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    run: RunArgs,
}

#[derive(clap::Args)]
pub struct HostArgs {
    /// Where to write the profile [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Describe a node that has no GPU
    #[arg(long)]
    no_gpu: bool,
    /// A TOML file with more rows for the built-in tables
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
}

/// For the commands that show what is loaded, of which a wheel or a single file has nothing.
fn read_whole_image(image: &str, read: &ReadArgs, options: &Options) -> Result<Image> {
    let image = read.read(image, &options.targets[0])?;
    ensure!(
        !image.origin.kind.is_loose(),
        "{} is no image; only check, compat and inspect take a wheel or an ELF file",
        image.origin.reference
    );
    Ok(image)
}

fn analyse<T>(
    image: &Image,
    target: &Target,
    options: &Options,
    answer: impl FnOnce(&Model, &Analysis, Checked) -> Result<T>,
) -> Result<T> {
    let deployment = options.complete(&options.containers[0].deployment);
    pipeline::with_model(image, options, deployment, target, |model, target| {
        let analysis = model.analyse_commonest(target)?;
        answer(model, &analysis, checks::run(&analysis, None))
    })
}

fn with_analysis<T>(
    image: &str,
    read: &ReadArgs,
    options: &Options,
    answer: impl FnOnce(&Model, &Analysis, Checked) -> Result<T>,
) -> Result<T> {
    analyse(&read_whole_image(image, read, options)?, &options.targets[0], options, answer)
}

pub fn inspect(args: &InspectArgs) -> Result<Outcome> {
    let options = args.command.apply(args.judge.options(&UserFiles::default())?);
    let report = pipeline::judge(&args.read.read(&args.image, &options.targets[0])?, &options)?;
    output::print(&match args.format {
        Format::Text => inventory::text(&report, output::width()),
        Format::Json => json::inventory(&report),
    })?;
    Ok(Outcome::Passed)
}

pub fn ldd(args: &LddArgs) -> Result<Outcome> {
    let show = |libraries: Libraries| {
        output::print(&match args.format {
            Format::Text => libraries.text(),
            Format::Json => libraries.json(),
        })?;
        Ok(Outcome::of(libraries.all_load()))
    };
    with_analysis(
        &args.image,
        &args.read,
        &args.command.apply(args.run.options(&UserFiles::default())?),
        |_, analysis, checked| {
            let (index, environ) = (analysis.index, &analysis.entry.launch.environ);
            let file = index
                .container(&analysis.tree)
                .find_program(&args.path, environ)
                .unwrap_or_else(|| facts::base::path::join(&environ.cwd, &args.path));
            let run = analysis.run_of(&file, &checked.paths);
            if let Some((run, head)) = run.filter(|(run, _)| run.process.leaves.is_none()) {
                return show(Libraries { tree: &analysis.tree, process: &run.process, head });
            }
            // It was not loaded whole, or no root leads to it, as with a file for another architecture.
            let loader = Loader::new(&analysis.tree, &index.account.user, &[]);
            let object = match analysis
                .tree
                .node(&file)
                .with_context(|| format!("{file} is not in the image"))?
                .content()
            {
                Some(Content::Elf(object)) => object,
                Some(Content::DamagedElf(damage)) => {
                    bail!("{file} is a damaged ELF file: {}", damage.reason)
                }
                Some(Content::Script(script)) => {
                    bail!("{file} is a script for {}, not an ELF file", script.shebang.trim())
                }
                _ => bail!("{file} is not an ELF file"),
            };
            if !object.is_library() {
                return show(Libraries {
                    tree: &analysis.tree,
                    process: &loader.start(&file, environ).context("it cannot be started")?,
                    head: 0,
                });
            }
            let hosts = analysis
                .runs
                .iter()
                .map(|run| &run.process)
                .filter(|process| process.flavor.is_some() && process.abi() == object.abi);
            let mut process = hosts
                .min_by_key(|process| process.objects.len())
                .with_context(|| format!("no program in the image could load {file}"))?
                .clone();
            let head = loader
                .open(&mut process, &file, 0, 0, Mode::LAZY)
                .with_context(|| format!("the loader refuses {file}"))?;
            show(Libraries { tree: &analysis.tree, process: &process, head })
        },
    )
}

pub fn graph(args: &GraphArgs) -> Result<Outcome> {
    let options = args.command.apply(args.run.options(&UserFiles::default())?);
    let image = read_whole_image(&args.image, &args.read, &options)?;
    let mut loads = None;
    let report = pipeline::judge_container(
        &image,
        &options,
        &options.containers[0],
        &options.targets,
        &mut |analysis| {
            loads.get_or_insert_with(|| loads::of_start(analysis));
        },
    )?;
    let listing = Listing::new(loads.unwrap_or_default(), &report);
    output::print(&match args.format {
        Format::Text => listing.text(args.verbose),
        Format::Json => json::to_text(&listing),
    })?;
    Ok(Outcome::Passed)
}

pub fn why(args: &WhyArgs) -> Result<Outcome> {
    with_analysis(
        &args.image,
        &args.read,
        &args.command.apply(args.run.options(&UserFiles::default())?),
        |_, analysis, checked| {
            if Way::is_asked_for(analysis, &args.subject) {
                let way = Way::new(analysis, &checked, &args.subject);
                output::print(&match args.format {
                    Format::Text => way.text(),
                    Format::Json => json::to_text(&way),
                })?;
                return Ok(Outcome::Passed);
            }
            let story = Story::new(analysis, &checked, &args.subject);
            output::print(&match args.format {
                Format::Text => story.text(if args.verbose { usize::MAX } else { LISTED }),
                Format::Json => json::to_text(&story),
            })?;
            Ok(Outcome::Passed)
        },
    )
}

pub fn compat(args: &CompatArgs) -> Result<Outcome> {
    let options = args.command.apply(args.run.options(&UserFiles::default())?);
    let gpus = Gpu::parse_all(&args.gpu, &options.tables)?;
    // An index gives the platform that all the named GPUs come with.
    let mut target = options.targets[0].clone();
    if gpus.iter().all(|gpu| gpu.cpu.is_some()) {
        target.cpu.architecture =
            gpus.iter().find_map(|gpu| Some(gpu.cpu?.name())).or(target.cpu.architecture);
    }
    let image = args.read.read(&args.image, &target)?;
    let matrix = |vendor: Option<Vendor>| {
        let gpus: Vec<_> = gpus.iter().filter(|gpu| Some(gpu.vendor) == vendor).cloned().collect();
        let mut target = options.targets[0].clone();
        if vendor.is_some() {
            (target.gpus, target.gpu_vendor) = (Vec::new(), vendor);
        }
        analyse(&image, &target, &options, |model, analysis, checked| {
            let rows = |support: &Support| support.matrix(&gpus, &args.driver);
            Ok((Support::with(model, analysis, &checked, rows)?, analysis.index.vendor()))
        })
    };
    let vendors = BTreeSet::from_iter(gpus.iter().map(|gpu| gpu.vendor));
    let (mut compatibility, made_for) = matrix(vendors.first().copied())?;
    for &vendor in vendors.iter().skip(1) {
        compatibility = compatibility.join(matrix(Some(vendor))?.0);
    }
    output::print(&match args.format {
        TableFormat::Text => compat::text(&compatibility, output::width()),
        TableFormat::Markdown => compat::markdown(&compatibility),
        TableFormat::Json => compat::json(&compatibility, made_for),
    })?;
    Ok(Outcome::Passed)
}

pub fn host(args: &HostArgs) -> Result<Outcome> {
    let profile = host::probe(&judging::tables(&args.rules, &UserFiles::default())?, !args.no_gpu)?
        .to_toml()?;
    match &args.output {
        Some(file) => std::fs::write(file, profile)
            .with_context(|| format!("cannot write {}", file.display()))?,
        None => output::print(&profile)?,
    }
    Ok(Outcome::Passed)
}
