//! `loadline audit`: many images against many targets.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::judging::JudgeArgs;
use super::reading::ReadArgs;
use super::user_files::{UserFiles, parse_large};
use super::{Outcome, output};
use crate::audit::{self, Audit, Format, Merged, Merger, OutDir, Runner, Shard, Sources};
use crate::deploy;
use crate::platforms::Wanted;
use analysis::options::Options;
use facts::base::digest::{Algorithm, Digest};
use facts::base::text;
use read::scan::Silent;
use read::scan::cache::Cache;
use read::source::registry::Pool;
use read::source::{Platforms, ReadOptions};

/// A large image takes 400 MiB, and its layers keep several cores busy.
const MOST_JOBS_BY_DEFAULT: usize = 4;
const SHARE_PREFIX: &str = "share-";

const EXAMPLES: &str = "\
Examples:
  loadline audit /apps/containers --host old-nodes.txt --host new-nodes.txt --out audit
  loadline audit 'docker://registry.example.com/ml/*' --gpu a100,h100 --format csv
  kubectl get pods -A -o json | loadline audit - --host nodes.json
  helm template ./chart | loadline audit -
  docker compose config --format json | loadline audit -
  loadline audit images.txt --shard 0/4 --out audit
  loadline audit --merge audit --out audit";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Images, directories of them, lists, Kubernetes objects, `docker compose config --format json` (- for standard input),
    /// docker://HOST/REPOSITORY for all its tags, or docker://HOST for a whole registry
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<String>,
    /// The form of the table on standard output
    #[arg(long, default_value = "text")]
    format: Format,
    /// Write index.html, audit.json, audit.csv and each image's report here, and resume from what is there
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Check only share I of N
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Join shares. The sources are their JSON files, or the directories of their --out
    #[arg(long, conflicts_with = "shard")]
    merge: bool,
    /// How many images are checked at once [default: the number of cores, up to 4]
    #[arg(long, short, value_name = "COUNT", value_parser = clap::value_parser!(u8).range(1..))]
    jobs: Option<u8>,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    judge: JudgeArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let out = args.out.as_deref().map(OutDir::create).transpose()?;
    let audit = if args.merge { merged(args)? } else { checked(args, out.as_ref())? };
    if let Some(out) = &out {
        let files = match &audit.shard {
            Some(share) => vec![(
                format!("{SHARE_PREFIX}{}-of-{}.json", share.index, share.count),
                Format::Json,
            )],
            None => [
                ("audit.json", Format::Json),
                ("audit.csv", Format::Csv),
                ("index.html", Format::Html),
            ]
            .map(|(name, format)| (name.to_owned(), format))
            .into(),
        };
        for (name, format) in files {
            out.write(&name, &audit::render(&audit, format, None)?)?;
        }
    }
    output::print(&audit::render(&audit, args.format, output::width())?)?;
    Ok(match audit.summary.unreadable {
        0 => Outcome::of(audit.summary.failed == 0),
        _ => Outcome::Incomplete,
    })
}

fn checked(args: &Args, out: Option<&OutDir>) -> Result<Audit> {
    let (files, network) = (UserFiles::default(), args.read.network.network());
    let mut options = args.judge.options(&files)?;
    let pool = Pool::for_arguments(args.sources.iter().map(String::as_str));
    let mut sources = Sources::new(&pool, &network);
    for argument in &args.sources {
        if Sources::is_list(argument) {
            parse_large(Path::new(argument), |text| sources.add_list(argument, text))?;
        } else {
            sources.add_argument(argument)?;
        }
    }
    sources.add_workloads(&options.targets)?;
    if sources.images.is_empty() {
        args.sources.iter().try_for_each(|it| deploy::refuse_unrendered(Path::new(it)))?;
        bail!("no image was found in {}", text::list(&args.sources, 3));
    }
    for workload in sources.workloads.values().flatten() {
        let warnings = deploy::read_sources(&workload.deployment, &mut options.supplies);
        warnings.iter().for_each(|it| output::warn(&format!("{}: {it}", workload.name)));
    }

    // A shared layer is read once even with --no-cache, whose cache then ends with the run.
    let cache = args.read.cache().map_or_else(Cache::scratch, Ok);
    let cache = cache.context("cannot write a temporary file")?;
    let style = ProgressStyle::with_template("[{bar:30}] {pos} of {len} images, {eta} left")?;
    let bar = ProgressBar::new(sources.images.len() as u64).with_style(style.progress_chars("=> "));
    let bar = bar.with_finish(ProgressFinish::AndClear);
    bar.tick();
    let wanted = Wanted::new(args.read.platform.as_ref(), &options.targets);
    let runner = Runner {
        options: &options,
        settings: args.settings(&options, &files),
        read: ReadOptions {
            platforms: wanted.platforms(),
            network: &network,
            cache: Some(&cache),
            verification: args.read.verification(),
            progress: &Silent,
            extent: Some(&args.read.extent()),
        },
        pool: &pool,
        out,
        shard: args.shard,
        jobs: args.jobs(),
        on_done: &|all| {
            bar.set_length(all as u64);
            bar.inc(1);
        },
    };
    runner.run(&sources)
}

impl Args {
    fn jobs(&self) -> usize {
        self.jobs.map_or(rayon::current_num_threads().min(MOST_JOBS_BY_DEFAULT), usize::from)
    }

    /// Differs between two runs if anything does that decides the verdict on an image.
    fn settings(&self, options: &Options, files: &UserFiles) -> Digest {
        let reading = (&self.read.platform, self.read.verification());
        let all =
            (env!("LOADLINE_BUILD"), &self.judge, files, reading, options.policy.next_expiry());
        Digest::of(Algorithm::Sha256, format!("{all:?}").as_bytes())
    }
}

fn merged(args: &Args) -> Result<Audit> {
    let shares = read_shares(&args.sources)?;
    let Merged { audit, unconfirmed } = args.read.with_options(Platforms::Every, |read| {
        let read = ReadOptions { progress: &Silent, ..read };
        let mut pool = Pool::for_arguments([]);
        // The share may have read such a name from an engine that this machine lacks.
        pool.takes_bare_names = false;
        Merger { read, pool: &pool, jobs: args.jobs() }.merge(shares)
    })?;
    if !unconfirmed.is_empty() {
        output::warn(&format!(
            "it cannot be told from here whether {} changed after the shares were made",
            text::list(&unconfirmed, 3)
        ));
    }
    Ok(audit)
}

/// Each with the name of its file.
fn read_shares(sources: &[String]) -> Result<Vec<(String, Audit)>> {
    let mut files = Vec::new();
    for source in sources.iter().map(Path::new) {
        if !source.is_dir() {
            files.push(source.to_owned());
            continue;
        }
        for entry in
            source.read_dir().with_context(|| format!("cannot read {}", source.display()))?
        {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            files.extend(
                (name.starts_with(SHARE_PREFIX) && name.ends_with(".json")).then(|| entry.path()),
            );
        }
    }
    files.sort();
    let parse = |text: &str| serde_json::from_str(text).context("it is not the JSON of an audit");
    let read = |file: &PathBuf| Ok((file.display().to_string(), parse_large(file, parse)?));
    files.iter().map(read).collect()
}
