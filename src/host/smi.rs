//! The output of `nvidia-smi`, as people paste it: the table, `--query-gpu` as CSV, `-L` or `-q`.

use anyhow::{Result, ensure};

use super::profile::{FORMAT, HostGpu, Profile};
use crate::base::version::Version;
use crate::tables::Runtime;

pub fn parse(text: &str) -> Result<Profile> {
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
    let is_table = text.contains("NVIDIA-SMI") || text.contains("Product Name");
    let mut columns = Vec::new();
    for line in text.lines().map(str::trim) {
        if let Some(name) = gpu_in_table(line).or_else(|| gpu_in_list(line)) {
            profile.gpus.push(HostGpu { name, compute_capability: None });
        } else if !is_table {
            read_csv(line, &mut columns, &mut profile);
        }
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
    ensure!(
        is_understood,
        "it is neither a profile from `loadline host` nor the output of nvidia-smi"
    );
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

/// Without a header, each cell is recognised by its shape.
fn read_csv(line: &str, columns: &mut Vec<String>, profile: &mut Profile) {
    let cells: Vec<_> =
        line.split([',', ';', '\t']).map(|cell| cell.trim().trim_matches('"').trim()).collect();
    let is_heading = |cell: &&str| {
        ["name", "gpu_name", "driver_version", "compute_cap"]
            .contains(&cell.to_lowercase().as_str())
    };
    if line.contains("nvidia-smi") {
        return;
    } else if cells.iter().any(is_heading) {
        *columns = cells.iter().map(|cell| cell.to_lowercase()).collect();
        return;
    }
    let cell = |headings: &[&str], has_shape: &dyn Fn(&str) -> bool| {
        let in_column = |at: usize| {
            columns.is_empty()
                || columns.get(at).is_some_and(|column| headings.contains(&column.as_str()))
        };
        cells
            .iter()
            .enumerate()
            .find(|(at, cell)| in_column(*at) && has_shape(cell))
            .map(|(_, cell)| (*cell).to_owned())
    };
    let is_version = |cell: &str, is_driver: bool| {
        let is_whole = !cell.contains(' ') && (cell.contains('.') || !columns.is_empty());
        is_whole
            && Version::leading(cell).is_some_and(|version| (version.major() >= 100) == is_driver)
    };
    let is_name = |cell: &str| {
        (!columns.is_empty() && !cell.is_empty())
            || ["NVIDIA ", "Tesla ", "GeForce ", "Quadro ", "TITAN ", "GRID "]
                .iter()
                .any(|brand| cell.starts_with(brand))
    };
    let compute_capability = cell(&["compute_cap"], &|cell| is_version(cell, false))
        .map(|text| if text.contains('.') { text } else { text + ".0" });
    profile.driver =
        profile.driver.take().or(cell(&["driver_version"], &|cell| is_version(cell, true)));
    let name = cell(&["name", "gpu_name"], &is_name).filter(|_| cells.len() >= columns.len());
    profile.gpus.extend(
        name.or(compute_capability.clone()).map(|name| HostGpu { name, compute_capability }),
    );
}
