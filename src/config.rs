//! `loadline.toml`. Users keep these, so keys are only ever added, and every format goes on opening.

mod container;
mod ignore;
mod mistake;
mod rule_id;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

pub use ignore::parse_flag as parse_ignore;
use mistake::{Source, Text};
pub use rule_id::rule;

use crate::deploy::docker;
use analysis::graph::Severity;
use analysis::host::{Driver, Gpu, Target};
use analysis::launch::{MODULE_ENTRY, Override};
use analysis::options::{Expectation, FailOn, Options};
use analysis::policy::{Policy, Repositories};
use analysis::tables::{Runtime, Tables};

pub const FILE_NAME: &str = "loadline.toml";
pub const SCHEMA: &str = include_str!("config/schema.json");
const FORMAT: u32 = 1;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Document {
    #[serde(rename = "format")]
    _format: u32,
    fail_on: Option<FailOn>,
    entries: Vec<Spanned<String>>,
    mounts: Vec<Text>,
    rule_files: Vec<Text>,
    env: BTreeMap<Text, Spanned<toml::Value>>,
    expect: BTreeMap<String, Text>,
    container: Vec<container::Table>,
    target: Vec<TargetTable>,
    repository: Vec<RepositoryTable>,
    severity: BTreeMap<Text, Severity>,
    ignore: Vec<Spanned<ignore::Table>>,
    rules: Tables,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
struct TargetTable {
    name: Option<String>,
    host: Option<Text>,
    gpus: Vec<Text>,
    driver: Option<Spanned<toml::Value>>,
    runtime: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a `name` and `fail_on`")]
struct RepositoryTable {
    name: String,
    fail_on: FailOn,
}

/// Reads the files that a configuration names.
pub trait Readers {
    fn rules(&self, file: &Path) -> Result<Tables>;
    fn host(&self, file: &Path, tables: &Tables) -> Result<Vec<Target>>;
    fn variables(&self, file: &Path) -> Result<Vec<Override>>;
}

/// The options that the text of `file` gives. The rows of `tables` win over its own.
pub fn parse(file: &Path, text: &str, mut tables: Tables, read: &dyn Readers) -> Result<Options> {
    let source = Source { file, text };
    check_format(source)?;
    let document = read_document(text).map_err(|error| source.explain(&error))?;

    tables.append(document.rules);
    for name in &document.rule_files {
        tables.append(source.check(name, |name| read.rules(&beside(file, name)))?);
    }
    let mut options = Options::new(tables.with_built_in()?);
    options.fail_on = document.fail_on.unwrap_or(options.fail_on);
    for written in &document.entries {
        options.entries.push(source.check(written, |text| entry(text))?);
    }
    for mount in &document.mounts {
        options.mounts.push(source.check(mount, |dir| docker::target(dir))?);
    }
    options.env = variables(source, &document.env)?;
    if !document.container.is_empty() {
        options.containers =
            container::resolve(&document.container, source, &options.tables, read)?;
    }
    for (soname, dir) in document.expect {
        let dir = source.check(&dir, |dir| docker::target(dir))?;
        options.expectations.push(Expectation { soname, dir });
    }

    let mut targets = Vec::new();
    for (index, table) in document.target.iter().enumerate() {
        for mut target in table.resolve(source, &options.tables, read)? {
            // A finding says which of several targets it holds for.
            if target.host.is_none() && document.target.len() > 1 {
                target.host = Some(format!("target {}", index + 1));
            }
            targets.push(target);
        }
    }
    if !targets.is_empty() {
        options.targets = targets;
    }

    options.policy = Policy { file: Some(file.display().to_string()), ..Policy::default() };
    for RepositoryTable { name, fail_on } in document.repository {
        options.policy.fail_on.push((Repositories(name), fail_on));
    }
    for (id, severity) in &document.severity {
        options.policy.severities.insert(source.check(id, |id| rule(id))?.id, *severity);
    }
    for table in &document.ignore {
        options.policy.ignores.push(ignore::resolve(table, source)?);
    }
    Ok(options)
}

fn read_document(text: &str) -> Result<Document, toml::de::Error> {
    let mut document = DeTable::parse(text)?;
    if let Some(DeValue::Table(rules)) = document.get_mut().get_mut("rules").map(Spanned::get_mut) {
        Tables::prepare(rules)?;
    }
    Document::deserialize(Deserializer::from(document))
}

/// Before all else, since a later format's keys would look like mistakes.
fn check_format(source: Source) -> Result<()> {
    #[derive(Deserialize)]
    struct Header {
        format: Option<Spanned<u32>>,
    }
    let header = toml::from_str(source.text).map_err(|error| source.explain(&error))?;
    let Header { format: Some(format) } = header else { return Ok(()) };
    source.check(&format, |format| match format {
        0 => Err("formats start at 1".to_owned()),
        1..=FORMAT => Ok(()),
        _ => Err(format!("this loadline reads up to format {FORMAT}; use a newer one")),
    })
}

impl TargetTable {
    fn resolve(&self, source: Source, tables: &Tables, read: &dyn Readers) -> Result<Vec<Target>> {
        let mut targets = match &self.host {
            Some(host) => {
                source.check(host, |name| read.host(&beside(source.file, name), tables))?
            }
            None => vec![Target::default()],
        };
        if let [only] = &mut targets[..] {
            only.host = self.name.clone().or(only.host.take());
        }
        let gpu = |name| source.check(name, |name: &String| Gpu::parse(name, tables));
        let gpus = self.gpus.iter().map(gpu).collect::<Result<Vec<_>>>()?.concat();
        let driver = self.driver.as_ref().map(|value| source.check(value, driver)).transpose()?;
        let runtime = self.runtime.as_ref().map(|name| source.check(name, |name| runtime(name)));
        let runtime = runtime.transpose()?;
        targets.iter_mut().for_each(|target| restate(target, &gpus, driver.as_ref(), runtime));
        Ok(targets)
    }
}

/// Puts what the user says of a target in the place of what was known.
pub fn restate(
    target: &mut Target,
    gpus: &[Gpu],
    driver: Option<&Driver>,
    runtime: Option<Runtime>,
) {
    // A node without a GPU gets no driver from any runtime.
    if target.nodes.is_empty() || target.runtime != Some(Runtime::None) {
        target.runtime = runtime.or(target.runtime);
    }
    if !gpus.is_empty() {
        target.gpus = gpus.to_vec();
    }
    if driver.is_some() {
        (target.driver, target.libraries) = (driver.cloned(), Vec::new());
    }
}

fn beside(file: &Path, name: &str) -> PathBuf {
    file.parent().unwrap_or(Path::new("")).join(name)
}

/// The name of a `run_by` row.
pub fn platform(name: &str, tables: &Tables) -> Result<String, String> {
    let names = tables.platforms.iter().map(|row| &row.name);
    let row = tables.run_by(name).map(|row| row.name.clone());
    row.ok_or_else(|| {
        format!("unknown job system `{name}`; there are {}", facts::base::text::list(names, 16))
    })
}

/// A command, a library, or `python:MODULE`.
pub fn entry(text: &str) -> Result<String, String> {
    let is_name = |part: &str| {
        !part.is_empty()
            && !part.starts_with(|c: char| c.is_ascii_digit())
            && part.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    match text.strip_prefix(MODULE_ENTRY) {
        Some(module) if !module.split('.').all(is_name) => {
            Err(format!("`{module}` is not the name of a module, such as app or app.main"))
        }
        _ => Ok(text.to_owned()),
    }
}

fn variables(
    source: Source,
    table: &BTreeMap<Text, Spanned<toml::Value>>,
) -> Result<Vec<Override>> {
    let mut variables = Vec::new();
    for (name, value) in table {
        variables
            .push(Override { name: name.get_ref().clone(), value: source.check(value, variable)? });
    }
    Ok(variables)
}

fn variable(value: &toml::Value) -> Result<Option<String>, &'static str> {
    match value {
        toml::Value::String(text) => Ok(Some(text.clone())),
        toml::Value::Integer(number) => Ok(Some(number.to_string())),
        toml::Value::Boolean(false) => Ok(None),
        _ => Err("put the value in quotes, or write false to unset the variable"),
    }
}

fn driver(value: &toml::Value) -> Result<Driver, String> {
    match value {
        toml::Value::String(text) => text.parse(),
        toml::Value::Integer(branch) => branch.to_string().parse(),
        // As a number, 535.10 could not be told from 535.1.
        _ => Err("put the driver's version in quotes, as in \"550.54\"".to_owned()),
    }
}

fn runtime(name: &str) -> Result<Runtime, String> {
    Runtime::from_str(name, true).map_err(|_| {
        let values: Vec<_> =
            Runtime::value_variants().iter().filter_map(Runtime::to_possible_value).collect();
        let names = || values.iter().map(|value| value.get_name());
        let hint = mistake::did_you_mean(name, names())
            .unwrap_or_else(|| format!("there are {}", facts::base::text::list(names(), 9)));
        format!("unknown runtime `{name}`; {hint}")
    })
}
