//! The commands that describe loadline itself: `rules`, `explain`, `schema`, `completions`, `man`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use clap::ValueEnum;
use clap_complete::Shell;

use super::user_files::UserFiles;
use super::{Outcome, output};
use crate::config;
use crate::render::{json, rules};

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
enum Document {
    /// What `check --format json` writes
    Report,
    /// loadline.toml
    Config,
}

#[derive(clap::Args)]
pub struct RulesArgs {
    /// The form of the list
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(clap::Args)]
pub struct ExplainArgs {
    /// A rule's id, or an error that a program printed (- reads it from standard input)
    #[arg(required = true, value_name = "RULE|ERROR", trailing_var_arg = true)]
    words: Vec<String>,
}

#[derive(clap::Args)]
pub struct SchemaArgs {
    document: Document,
}

#[derive(clap::Args)]
pub struct CompletionsArgs {
    shell: Shell,
}

#[derive(clap::Args)]
pub struct ManArgs {
    /// Write a page for every command there, instead of the main one to standard output
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

fn show(text: &str) -> Result<Outcome> {
    output::print(text).map(|()| Outcome::Passed)
}

pub fn rules(args: &RulesArgs) -> Result<Outcome> {
    show(&match args.format {
        Format::Text => rules::text(output::width()),
        Format::Json => rules::json(),
    })
}

pub fn explain(args: &ExplainArgs) -> Result<Outcome> {
    let query = match args.words.join(" ") {
        query if query == "-" => {
            UserFiles::default().parse(Path::new("-"), |text| Ok(text.to_owned()))?
        }
        query => query,
    };
    let (query, width) = (query.trim(), output::width());
    match (config::rule(query), &rules::explaining(query)[..]) {
        (Ok(rule), _) => show(&rules::page(rule, &[], width)),
        (_, [best, others @ ..]) => show(&rules::page(best, others, width)),
        (Err(why), []) if !query.contains(char::is_whitespace) => Err(anyhow!(why)),
        _ => bail!("no rule explains that error; `loadline rules` lists them all"),
    }
}

pub fn schema(args: &SchemaArgs) -> Result<Outcome> {
    show(match args.document {
        Document::Report => json::SCHEMA,
        Document::Config => config::SCHEMA,
    })
}

pub fn completions(args: &CompletionsArgs, mut command: clap::Command) -> Result<Outcome> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "loadline", &mut script);
    show(&String::from_utf8(script)?)
}

pub fn man(args: &ManArgs, command: clap::Command) -> Result<Outcome> {
    if let Some(dir) = &args.dir {
        std::fs::create_dir_all(dir)
            .and_then(|()| clap_mangen::generate_to(command, dir))
            .with_context(|| format!("cannot write to {}", dir.display()))?;
        return Ok(Outcome::Passed);
    }
    let mut page = Vec::new();
    clap_mangen::Man::new(command.disable_help_subcommand(true)).render(&mut page)?;
    show(&String::from_utf8(page)?)
}
