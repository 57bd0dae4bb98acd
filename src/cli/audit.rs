//! `loadline audit`: many images against many targets.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::judging::JudgeArgs;
use super::reading::{ReadArgs, parse_file_up_to};
use super::{Outcome, output};
use crate::audit::{self, Audit, Format, OutDir, Runner, Shard, Sources};
use crate::base::limits;
use crate::input::scan::Silent;
use crate::input::scan::cache::Cache;
use crate::input::source::ReadOptions;
use crate::input::source::registry::Pool;

/// A large image takes 400 MiB, and its layers keep several cores busy.
const MOST_JOBS_BY_DEFAULT: usize = 4;
const SHARE_PREFIX: &str = "share-";

const EXAMPLES: &str = "\
Examples:
  loadline audit /apps/containers --host old-nodes.txt --host new-nodes.txt --out audit
  loadline audit 'docker://registry.example.com/ml/*' --gpu a100,h100 --format csv
  kubectl get pods -A -o json | loadline audit - --host nodes.json
  loadline audit images.txt --shard 0/4 --out audit
  loadline audit --merge audit --out audit";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Images, directories of them, lists (- for standard input), `kubectl get pods -o json`,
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
    let audit = if args.merge { merged(&args.sources)? } else { checked(args, out.as_ref())? };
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
    let (options, network, pool) =
        (args.judge.options()?, args.read.network.network(), Pool::default());
    let mut sources = Sources::new(&pool, &network);
    for argument in &args.sources {
        if Sources::is_list(argument) {
            parse_file_up_to(Path::new(argument), limits::AUDIT_FILE_BYTES, |text| {
                sources.add_list(text)
            })?;
        } else {
            sources.add_argument(argument)?;
        }
    }
    ensure!(
        !sources.images.is_empty(),
        "no image was found in {}",
        crate::base::text::list(&args.sources, 3)
    );

    // A shared layer is read once even with --no-cache, whose cache then ends with the run.
    let (cache, _scratch) = match args.read.cache() {
        Some(cache) => (cache, None),
        None => {
            let dir = tempfile::tempdir().context("cannot make a temporary directory")?;
            (Cache::new(dir.path(), u64::MAX), Some(dir))
        }
    };
    let own =
        (0..sources.images.len()).filter(|position| args.shard.is_none_or(|it| it.has(*position)));
    let style = ProgressStyle::with_template("[{bar:30}] {pos} of {len} images, {eta} left")?;
    let bar = ProgressBar::new(own.count() as u64).with_style(style.progress_chars("=> "));
    let bar = bar.with_finish(ProgressFinish::AndClear);
    bar.tick();
    let platform = args.read.platform.as_ref();
    let runner = Runner {
        options: &options,
        fingerprint: args.judge.fingerprint(&options, args.read.verification()),
        read: ReadOptions {
            platform,
            network: &network,
            cache: Some(&cache),
            verification: args.read.verification(),
            progress: &Silent,
        },
        pool: &pool,
        out,
        jobs: args.jobs.map_or(rayon::current_num_threads().min(MOST_JOBS_BY_DEFAULT), usize::from),
        on_done: &|| bar.inc(1),
    };
    runner.run(&sources.images, args.shard)
}

fn merged(sources: &[String]) -> Result<Audit> {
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
    let read = |file: &PathBuf| {
        Ok((file.display().to_string(), parse_file_up_to(file, limits::AUDIT_FILE_BYTES, parse)?))
    };
    audit::merge(files.iter().map(read).collect::<Result<_>>()?)
}
