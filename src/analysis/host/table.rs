//! A table with a row for each GPU: the CSV of `nvidia-smi --query-gpu`, or a site's own list.

use anyhow::{Result, bail, ensure};
use indexmap::IndexMap;

use super::gpu::is_amds;
use super::profile::{FORMAT, HostGpu, Node, Profile};
use facts::base::version::Version;

const BRANDS: [&str; 9] = [
    "AMD Instinct ",
    "AMD Radeon ",
    "Radeon ",
    "NVIDIA ",
    "Tesla ",
    "GeForce ",
    "Quadro ",
    "TITAN ",
    "GRID ",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Column {
    Node,
    Gpu,
    /// The GPU's name, unless another column has that.
    Name,
    Capability,
    /// AMD's name for the chip, such as `gfx942`.
    Target,
    Driver,
    /// One of nvidia-smi's other fields, such as `power.limit`.
    Field,
    Unknown,
}

#[derive(Default)]
struct Row {
    node: Option<String>,
    gpu: Option<String>,
    capability: Option<String>,
    target: Option<String>,
    driver: Option<String>,
}

/// One node for each name and driver. None if nothing in the text looks like such a table.
pub fn parse(text: &str) -> Result<Vec<Node>> {
    let mut columns = Vec::new();
    let mut nodes: IndexMap<_, Vec<HostGpu>> = IndexMap::new();
    for line in text.lines().filter(|line| !line.contains("nvidia-smi")) {
        let cells = line.trim_matches([' ', '|']).split([',', ';', '\t', '|']);
        let cells: Vec<_> = cells.map(|cell| cell.trim().trim_matches('"').trim()).collect();
        if let Some(headings) = headings(&cells) {
            columns = headings;
        } else if line.contains(char::is_alphanumeric) {
            let Row { node, gpu, capability, target, driver } = row(&cells, &columns)?;
            let name = gpu.or(capability.clone()).or(target.clone());
            if name.is_some() || driver.is_some() {
                let gpus = nodes.entry((node, driver)).or_default();
                gpus.extend(name.map(|name| HostGpu {
                    name,
                    compute_capability: capability,
                    target,
                }));
            }
        }
    }
    let node = |((name, driver), mut gpus): (_, Vec<_>)| {
        gpus.dedup();
        Node { name, profile: Profile { format: FORMAT, driver, gpus, ..Profile::default() } }
    };
    Ok(nodes.into_iter().map(node).collect())
}

fn headings(cells: &[&str]) -> Option<Vec<Column>> {
    let mut columns: Vec<_> = cells.iter().map(|cell| column(cell)).collect();
    let has = |wanted: Column| columns.contains(&wanted);
    if ![Column::Gpu, Column::Name, Column::Capability, Column::Driver].into_iter().any(has)
        || cells.iter().any(|cell| is_driver(cell))
    {
        return None;
    }
    let name = if has(Column::Gpu) { Column::Node } else { Column::Gpu };
    columns.iter_mut().filter(|it| **it == Column::Name).for_each(|it| *it = name);
    Some(columns)
}

fn column(heading: &str) -> Column {
    let letters = heading.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    match letters.trim_start_matches("nvidia") {
        "host" | "hostname" | "node" | "nodes" | "nodename" | "nodelist" => Column::Node,
        "gpu" | "gpuname" | "gpumodel" | "gputype" | "gpuproduct" | "model" | "product"
        | "productname" => Column::Gpu,
        "name" => Column::Name,
        "computecap" | "computecapability" | "cc" => Column::Capability,
        "gfx" | "gfxversion" | "gfxtarget" | "target" => Column::Target,
        "driver" | "driverversion" | "driverver" | "gpudriver" | "gpudriverversion" => {
            Column::Driver
        }
        _ if heading.contains('.') => Column::Field,
        _ => Column::Unknown,
    }
}

/// The version that a cell of one word starts with.
fn version_in(cell: &str) -> Option<Version> {
    if cell.contains(' ') { None } else { Version::leading(cell) }
}

fn is_driver(cell: &str) -> bool {
    version_in(cell).is_some_and(|it| (100..1000).contains(&it.major()) && it.part(1).is_some())
}

/// Without headings, each cell is recognised by its shape.
fn row(cells: &[&str], columns: &[Column]) -> Result<Row> {
    let mut row = Row::default();
    // The headings say nothing of a row that lacks some cells.
    let headings = if cells.len() >= columns.len() { columns } else { &[] };
    let is_branded = |cell: &str| BRANDS.iter().any(|brand| cell.starts_with(brand));
    let is_amd_gpu = |(position, cell): (usize, &&str)| {
        is_amds(cell) && (is_branded(cell) || headings.get(position) == Some(&Column::Gpu))
    };
    let is_amd_row = cells.iter().enumerate().any(is_amd_gpu);
    for (position, &cell) in cells.iter().enumerate() {
        let is_gpu = is_branded(cell);
        let major = version_in(cell).map(|it| it.major());
        let text = Some(cell.to_owned());
        match headings.get(position) {
            // The version of AMD's kernel driver bears on nothing that is judged.
            Some(Column::Driver | Column::Capability) | None
                if is_amd_row && !is_gpu && !is_driver(cell) => {}
            Some(Column::Driver) => {
                ensure!(major >= Some(100), "the cell `{cell}` is not a driver version");
                row.driver = text;
            }
            Some(Column::Capability) if major.is_some() => {
                row.capability =
                    Some(if cell.contains('.') { cell.to_owned() } else { format!("{cell}.0") });
            }
            Some(Column::Target) if cell.starts_with("gfx") => row.target = text,
            Some(Column::Node) if !is_gpu => row.node = text,
            // A column that is called GPU may hold their numbers.
            Some(Column::Gpu) if cell.parse::<u8>().is_err() && !cell.is_empty() => row.gpu = text,
            Some(Column::Field) => {}
            _ if is_gpu => row.gpu = row.gpu.or(text),
            Some(_) if is_driver(cell) && !columns.contains(&Column::Driver) => {
                bail!(
                    "the cell `{cell}` looks like a driver version; call its column driver_version"
                )
            }
            Some(_) => {}
            None if is_driver(cell) => row.driver = row.driver.or(text),
            None if major.is_some_and(|it| it < 100) && cell.contains('.') => {
                row.capability = row.capability.or(text);
            }
            None if cell.split_whitespace().any(is_driver) && !cell.ends_with(" W") => {
                bail!(
                    "the cell `{cell}` has a driver version among other words; separate them by commas"
                )
            }
            None => {}
        }
    }
    if let Some(gpu) = &row.gpu {
        let has_driver = gpu.split_whitespace().any(is_driver);
        ensure!(
            !has_driver,
            "the cell `{gpu}` has a GPU and a driver version; separate them by a comma"
        );
    } else if let (Some(driver), None, []) = (&row.driver, &row.capability, columns) {
        let other = cells.iter().find(|cell| *cell != driver && cell.contains(char::is_alphabetic));
        if let Some(cell) = other {
            bail!(
                "it is not known what the cell `{cell}` is; give the table the headings name and driver_version"
            );
        }
    }
    Ok(row)
}
