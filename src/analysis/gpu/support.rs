//! What an image asks of GPUs and drivers, when no target is named.

use serde::Serialize;

use super::compiler::Compiler;
use super::driver::is_older;
use super::file::CudaFile;
use super::fit::Fit;
use crate::graph::Likelihood;
use crate::tables::{Generation, Tables};
use facts::base::version::Version;
use facts::elf::{Arch, CodeKind, FatBinaries, Placement};

/// The long-lived branches; those after the last are all shown.
const BRANCHES: [u32; 6] = [470, 525, 535, 550, 570, 580];

#[derive(Clone, Debug, Serialize)]
pub struct Requirements {
    pub driver: Option<Version>,
    /// The package that sets `driver`.
    pub driver_for: Option<String>,
    /// For each GPU generation, with a driver that is new enough. Empty if the image has no GPU code.
    pub gpus: Vec<Support>,
    pub inventory: Vec<Holding>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Support {
    pub arch: String,
    pub generation: String,
    pub example: String,
    #[serde(flatten)]
    pub cell: Cell,
}

/// One file's GPU code.
#[derive(Clone, Debug, Serialize)]
pub struct Holding {
    pub path: String,
    pub package: String,
    pub machine_code: Vec<String>,
    pub ptx: Vec<String>,
    pub fat_binaries: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Cell {
    pub status: Status,
    pub limited_by: Option<String>,
    pub reason: Option<String>,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Runs,
    Jit,
    Unknown,
    Partial,
    Fails,
    /// The driver does not support the GPU.
    NoDriver,
}

#[derive(Clone, Debug, Serialize)]
pub struct Matrix {
    pub drivers: Vec<Version>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub arch: String,
    pub generation: String,
    pub example: String,
    /// One for each driver.
    pub cells: Vec<Cell>,
}

/// What sets the limits: the files and compilers that are likeliest to be used.
struct Deciding<'u, 'a> {
    files: Vec<&'u CudaFile<'a>>,
    compilers: Vec<&'u Compiler<'a>>,
    likelihood: Likelihood,
}

impl<'u, 'a> Deciding<'u, 'a> {
    /// `None` if nothing uses CUDA.
    fn of(files: &'u [CudaFile<'a>], compilers: &'u [Compiler<'a>]) -> Option<Self> {
        let of_compilers = compilers.iter().map(|compiler| compiler.likelihood);
        let likelihood = files.iter().map(|file| file.likelihood).chain(of_compilers).max()?;
        // Files that nothing is likely to load do not limit a compiler that is in use.
        let of_files = files.iter().map(|file| file.likelihood).max();
        let of_files = of_files.filter(|&most| most >= likelihood.min(Likelihood::Plausible));
        let mut files: Vec<_> = files.iter().filter(|it| Some(it.likelihood) == of_files).collect();
        // Of equals the first is named, and users know a framework better than the libraries under it.
        files.sort_by_key(|file| (file.is_vendors, std::cmp::Reverse(file.object().size)));
        let compilers = compilers.iter().filter(|it| it.likelihood == likelihood).collect();
        Some(Self { files, compilers, likelihood })
    }

    fn cell(&self, tables: &Tables, arch: Arch, driver: Option<&Version>) -> Cell {
        let mut worst = cell_of_files(&self.files, tables, arch, driver);
        for compiler in &self.compilers {
            let cell = cell_of_compiler(compiler, tables, arch, driver);
            if cell.status > worst.status {
                worst = cell;
            }
        }
        worst
    }

    /// The least driver for the runtimes, the driver functions and what the compilers make.
    fn floor(&self, tables: &'a Tables) -> Option<(&'a Version, String)> {
        let mut floors = Vec::new();
        for compiler in self.compilers.iter().filter(|it| it.need.from_arch.is_none()) {
            floors.extend(compiler.least_driver(tables).map(|least| (least, &compiler.user)));
            floors.extend(compiler.toolkit_of_ptx(tables).map(|it| (&it.driver, &compiler.user)));
        }
        for file in self.files.iter().rev() {
            let needs = file.driver_needs(tables).into_iter();
            floors.extend(needs.filter_map(|need| Some((need.least?, &file.label))));
        }
        let (least, label) = floors.into_iter().max_by_key(|(least, _)| *least)?;
        Some((least, label.clone()))
    }
}

fn generations(tables: &Tables) -> Vec<&Generation> {
    let mut generations: Vec<_> = tables
        .generations
        .iter()
        .filter(|generation| !generation.tegra && generation.arch >= Arch(50))
        .collect();
    generations.sort_by_key(|generation| generation.arch);
    generations.dedup_by_key(|generation| generation.arch);
    generations
}

fn cell_of_compiler(
    compiler: &Compiler,
    tables: &Tables,
    arch: Arch,
    driver: Option<&Version>,
) -> Cell {
    let tool = tables.tool(compiler.need.tool).map_or("a compiler", |row| &row.title);
    let release = &compiler.release;
    let least = compiler.least_driver(tables).filter(|_| compiler.need.serves(arch));
    let unmet = least.filter(|least| driver.is_some_and(|driver| is_older(driver, least)));
    let (status, reason) = match compiler.fit(tables, arch, driver) {
        Fit::Runs if unmet.is_some() => (
            Status::Fails,
            format!("uses {tool} of CUDA {release} for it, which needs a newer driver"),
        ),
        Fit::NoCode => {
            let is_sure = compiler.arch_doubt.is_none() || compiler.has_dropped(tables, arch);
            let status = if is_sure { Status::Fails } else { Status::Unknown };
            (status, format!("uses {tool} of CUDA {release}, which cannot compile for it"))
        }
        Fit::PtxTooNew(ptx) => {
            (Status::Fails, format!("makes PTX {ptx}, which needs a newer driver"))
        }
        Fit::Unknown => (
            Status::Unknown,
            format!("uses {tool} of CUDA {release}, which the tables do not know"),
        ),
        _ => return Cell { status: Status::Runs, limited_by: None, reason: None },
    };
    Cell { status, limited_by: Some(compiler.user.clone()), reason: Some(reason) }
}

fn cell_of_files(
    files: &[&CudaFile],
    tables: &Tables,
    arch: Arch,
    driver: Option<&Version>,
) -> Cell {
    // A framework loads libraries that it hardly calls, so their PTX says little about its start.
    let has_framework =
        files.iter().any(|file| !file.is_vendors && !file.object().gpu_code.is_empty());
    let fits = files
        .iter()
        .rev()
        .filter(|file| !file.is_special)
        .map(|file| (file.fit(tables, arch, driver), file));
    let fits = fits
        .filter(|(fit, file)| !(has_framework && file.is_vendors && matches!(fit, Fit::Jit(_))));
    let status_of = |fit: &Fit| match fit {
        Fit::Runs => Status::Runs,
        Fit::Jit(_) => Status::Jit,
        Fit::Unknown => Status::Unknown,
        Fit::Partial { .. } => Status::Partial,
        Fit::PtxTooNew(_) | Fit::NoCode => Status::Fails,
    };
    let (fit, file) = fits.max_by_key(|(fit, _)| status_of(fit)).unzip();
    let reason = match &fit {
        None | Some(Fit::Runs) => None,
        Some(Fit::Jit(_)) => Some("has only PTX for it".to_owned()),
        Some(Fit::Unknown) => Some("has code that the tables do not know".to_owned()),
        Some(Fit::Partial { .. }) => Some("has only part of its code for it".to_owned()),
        Some(Fit::PtxTooNew(ptx)) => {
            Some(format!("has only PTX {ptx} for it, which needs a newer driver"))
        }
        Some(Fit::NoCode) => Some("has no code for it".to_owned()),
    };
    let limited_by = file.filter(|_| reason.is_some()).map(|file| file.label.clone());
    Cell { status: fit.as_ref().map_or(Status::Runs, status_of), limited_by, reason }
}

impl Requirements {
    /// `None` if the image's ordinary use does not get as far as CUDA.
    pub fn of<'k>(
        files: &[CudaFile<'k>],
        compilers: &[Compiler<'k>],
        tables: &'k Tables,
    ) -> Option<Self> {
        let deciding = Deciding::of(files, compilers)?;
        if deciding.likelihood < Likelihood::Plausible {
            return None;
        }
        let has_code = !deciding.compilers.is_empty()
            || deciding.files.iter().any(|file| !file.object().gpu_code.is_empty());
        let support = |generation: &Generation| Support {
            arch: generation.arch.to_string(),
            generation: generation.name.clone(),
            example: generation.example.clone(),
            cell: deciding.cell(tables, generation.arch, None),
        };
        let (driver, driver_for) =
            deciding.floor(tables).map(|(least, label)| (least.clone(), label)).unzip();
        Some(Self {
            driver,
            driver_for,
            gpus: generations(tables).into_iter().filter(|_| has_code).map(support).collect(),
            inventory: files
                .iter()
                .filter(|file| !file.object().gpu_code.is_empty())
                .map(Holding::of)
                .collect(),
        })
    }

    /// Takes in a driver that something else calls for, if that is newer.
    pub fn raise(&mut self, least: &Version, user: &str) {
        if self.driver.as_ref().is_none_or(|driver| driver < least) {
            (self.driver, self.driver_for) = (Some(least.clone()), Some(user.to_owned()));
        }
    }
}

impl Holding {
    pub fn of(file: &CudaFile) -> Self {
        Self::of_groups(file, file.object().gpu_code.iter().collect())
    }

    /// Without the relocatable code of libraries that were linked in, which may cover more.
    pub fn as_linked(file: &CudaFile) -> Self {
        let groups = file.object().gpu_code.iter();
        let linked: Vec<_> =
            groups.filter(|group| group.placement != Placement::Relocatable).collect();
        if linked.is_empty() { Self::of(file) } else { Self::of_groups(file, linked) }
    }

    fn of_groups(file: &CudaFile, groups: Vec<&FatBinaries>) -> Self {
        let names = |is_wanted: fn(CodeKind) -> bool| {
            let mut codes: Vec<_> = groups
                .iter()
                .flat_map(|group| &group.codes)
                .filter(|code| is_wanted(code.kind))
                .collect();
            codes.sort_by_key(|code| (code.arch, code.suffix));
            let mut names: Vec<_> = codes.iter().map(ToString::to_string).collect();
            names.dedup();
            names
        };
        Self {
            path: file.loaded.real.clone(),
            package: file.label.clone(),
            machine_code: names(|kind| kind == CodeKind::Machine),
            ptx: names(|kind| matches!(kind, CodeKind::Ptx(..))),
            fat_binaries: groups.iter().map(|group| group.count).sum(),
        }
    }
}

impl Matrix {
    /// Without `archs` or `drivers`, the usual ones are shown. `None` if no loaded file has CUDA code.
    pub fn of<'k>(
        files: &[CudaFile<'k>],
        compilers: &[Compiler<'k>],
        tables: &'k Tables,
        archs: &[Arch],
        drivers: &[Version],
    ) -> Option<Self> {
        let deciding = Deciding::of(files, compilers)?;
        let mut drivers = drivers.to_vec();
        if drivers.is_empty() {
            let branches = tables.toolkits.iter().map(|toolkit| toolkit.driver.major());
            let shown = branches
                .filter(|branch| BRANCHES.contains(branch) || Some(branch) > BRANCHES.last());
            drivers = shown.filter_map(|branch| Version::exact(&branch.to_string())).collect();
        }
        drivers.sort();
        drivers.dedup();
        let floor = deciding.floor(tables);
        let row = |arch: Arch| {
            let generation = tables.generation(arch);
            let judge = |driver: &Version| match &floor {
                _ if generation.is_some_and(|generation| !generation.is_supported_by(driver)) => {
                    Cell { status: Status::NoDriver, limited_by: None, reason: None }
                }
                Some((least, label)) if is_older(driver, least) => Cell {
                    status: Status::Fails,
                    limited_by: Some(label.clone()),
                    reason: Some(format!("needs driver {least} or later")),
                },
                _ => deciding.cell(tables, arch, Some(driver)),
            };
            let (generation, example) = generation
                .map(|generation| (generation.name.clone(), generation.example.clone()))
                .unwrap_or_default();
            Row {
                arch: arch.to_string(),
                generation,
                example,
                cells: drivers.iter().map(judge).collect(),
            }
        };
        let usual = generations(tables)
            .into_iter()
            .map(|generation| generation.arch)
            .filter(|_| archs.is_empty());
        let rows = usual.chain(archs.iter().copied()).map(row).collect();
        Some(Self { drivers, rows })
    }
}
