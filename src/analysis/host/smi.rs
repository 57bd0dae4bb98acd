//! The output of `nvidia-smi`, as people paste it: the table, `--query-gpu` as CSV, `-L` or `-q`. It may be
//! that of many nodes, one after another or with the prefixes of `pdsh`.

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;

use super::profile::{FORMAT, HostGpu, Node, Profile};
use super::{amd_smi, table};
use crate::tables::{Runtime, Tables};
use facts::base::version::Version;

/// At least one node.
pub fn parse(text: &str, tables: &Tables) -> Result<Vec<Node>> {
    let mut nodes = Vec::new();
    for (name, text) in by_node(text) {
        let own = parse_section(&text, tables);
        let own = match &name {
            Some(name) => own.with_context(|| format!("the node {name}"))?,
            None => own?,
        };
        nodes.extend(own.into_iter().map(|node| Node { name: name.clone().or(node.name), ..node }));
    }
    ensure!(!nodes.is_empty(), NOT_UNDERSTOOD);
    Ok(nodes)
}

const TOOLS: [&str; 5] = ["nvidia-smi", "amd-smi", "rocm-smi", "rocminfo", "rocm_agent_enumerator"];
const NOT_UNDERSTOOD: &str = "it is neither a profile from `loadline host` nor the output of nvidia-smi, rocminfo or amd-smi";

/// Sorts the lines under the names that `pdsh`, `clush` or `srun --label` put before them, or that
/// `dshbak` puts between two rules above them.
fn by_node(text: &str) -> IndexMap<Option<String>, String> {
    let is_command =
        |line: &str| TOOLS.iter().any(|it| line.contains(it)) && split_prefix(line).is_none();
    let lines: Vec<_> =
        text.lines().filter(|it| !it.trim().is_empty() && !is_command(it)).collect();
    let has_prefixes = lines
        .iter()
        .all(|line| split_prefix(line).is_some_and(|(prefix, _)| !amd_smi::is_key(prefix)));
    let is_rule = |line: &str| line.len() > 3 && line.trim_end().bytes().all(|byte| byte == b'-');
    let (mut nodes, mut name, mut rest) = (IndexMap::<_, String>::new(), None, &lines[..]);
    while let [line, after @ ..] = rest {
        let mut line = *line;
        rest = after;
        if has_prefixes && let Some((prefix, own)) = split_prefix(line) {
            (name, line) = (Some(prefix.to_owned()), own);
        } else if let [heading, rule, after @ ..] = after
            && is_rule(line)
            && is_rule(rule)
        {
            (name, rest) = (heading.split_whitespace().next().map(str::to_owned), after);
            continue;
        }
        nodes.entry(name.clone()).or_default().extend([line, "\n"]);
    }
    nodes
}

fn split_prefix(line: &str) -> Option<(&str, &str)> {
    let (prefix, rest) = line.trim_start().split_once(':')?;
    let is_name = prefix.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    (is_name && !prefix.is_empty() && (rest.is_empty() || rest.starts_with(' ')))
        .then_some((prefix, rest))
}

fn parse_section(text: &str, tables: &Tables) -> Result<Vec<Node>> {
    let starts_report = |line: &str| line.contains("NVIDIA-SMI") || states_driver(line);
    if let Some(gpus) = amd_smi::parse(text, tables)? {
        let is_nvidias =
            |line: &str| line.contains("NVIDIA-SMI") || gpu_in_list(line.trim()).is_some();
        let mut profile = match text.lines().any(is_nvidias) {
            true => parse_report(text)?,
            false => Profile { format: FORMAT, ..Profile::default() },
        };
        profile.gpus.extend(gpus);
        return Ok(vec![Node { name: None, profile }]);
    }
    if !text.lines().any(|line| starts_report(line) || gpu_in_list(line.trim()).is_some()) {
        let nodes = table::parse(text)?;
        ensure!(!nodes.is_empty(), NOT_UNDERSTOOD);
        return Ok(nodes);
    }
    // A report names its driver once, before its GPUs.
    let (mut reports, mut has_driver) = (vec![String::new()], false);
    for line in text.lines() {
        if states_driver(line) && std::mem::replace(&mut has_driver, true) {
            reports.push(String::new());
        }
        if let Some(report) = reports.last_mut() {
            report.extend([line, "\n"]);
        }
    }
    reports.iter().map(|report| Ok(Node { name: None, profile: parse_report(report)? })).collect()
}

/// A heading of a table has no colon after it.
fn states_driver(line: &str) -> bool {
    let rest = ["Driver Version", "KMD Version"].iter().find_map(|label| line.split_once(label));
    rest.is_some_and(|(before, rest)| {
        rest.trim_start().starts_with(':') && !before.trim().ends_with(char::is_alphabetic)
    })
}

/// The table of one node, its list, or its `-q`.
pub fn parse_report(text: &str) -> Result<Profile> {
    let mut profile = Profile { format: FORMAT, ..Profile::default() };
    let after = |label: &str| {
        let value = text
            .split_once(label)?
            .1
            .trim_start_matches([' ', ':', '\t'])
            .split_whitespace()
            .next()?;
        Version::leading(value).map(|_| value.to_owned())
    };
    profile.driver = after("Driver Version").or_else(|| after("KMD Version"));
    profile.cuda = after("CUDA Version")
        .or_else(|| after("CUDA UMD Version"))
        .and_then(|text| Version::leading(&text));
    for line in text.lines().map(str::trim) {
        let name = gpu_in_table(line).or_else(|| gpu_in_list(line));
        profile.gpus.extend(name.map(|name| HostGpu { name, ..HostGpu::default() }));
    }
    // Under WSL the tool is Linux's and the driver's number is Windows', so the two differ.
    let is_wsl = after("NVIDIA-SMI")
        .zip(profile.driver.as_ref())
        .is_some_and(|(tool, driver)| tool != *driver && driver.split('.').count() == 2);
    if is_wsl && profile.cuda.is_some() {
        (profile.driver, profile.runtime) = (None, Some(Runtime::Wsl2));
    }
    profile.gpus.dedup();
    let is_understood =
        profile.driver.is_some() || profile.cuda.is_some() || !profile.gpus.is_empty();
    ensure!(is_understood, NOT_UNDERSTOOD);
    Ok(profile)
}

/// `|   0  NVIDIA H200      On  | 00000000:00:06.0 Off | ...`
fn gpu_in_table(line: &str) -> Option<String> {
    let mut cells = line.strip_prefix('|')?.split('|');
    let (first, second) = (cells.next()?, cells.next()?);
    let words: Vec<_> = first.split_whitespace().collect();
    match words[..] {
        [index, ref name @ .., _mode]
            if index.parse::<u32>().is_ok() && second.contains(':') && !name.is_empty() =>
        {
            Some(name.join(" "))
        }
        _ => None,
    }
}

/// `GPU 0: NVIDIA H200 (UUID: ...)` or `Product Name : NVIDIA H200`
fn gpu_in_list(line: &str) -> Option<String> {
    let (label, rest) = line.split_once(": ")?;
    let is_gpu = label.trim_end() == "Product Name"
        || label.strip_prefix("GPU ").is_some_and(|index| index.parse::<u32>().is_ok());
    is_gpu.then(|| rest.split(" (UUID").next().unwrap_or(rest).trim().to_owned())
}
