//! Describes the machine that loadline runs on. Only this runs other programs.

mod cluster;
mod kfd;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::library::{self, HostLibrary};
use super::profile::{FORMAT, Profile};
use super::smi;
use crate::finding::unique;
use crate::tables::{Runtime, Tables, Vendor};
use facts::base::path;
use facts::base::version::Version;
use facts::base::wildcard::wildcard;
use facts::elf::{self, ByteOrder};
use loader::ldcache::Cache;

const USUAL_DIRS: [&str; 5] = [
    "/usr/lib/wsl/lib",
    "/usr/local/nvidia/lib64",
    "/.singularity.d/libs",
    "/run/opengl-driver/lib",
    "/usr/lib64",
];

pub fn probe(tables: &Tables, has_gpu: bool) -> Result<Profile> {
    let profile = if has_gpu {
        nvidia(tables).or_else(|error| {
            // A machine whose nvidia-smi is broken may have a small GPU of AMD's in its CPU.
            let is_absent = error
                .downcast_ref::<io::Error>()
                .is_some_and(|it| it.kind() == io::ErrorKind::NotFound);
            let has_card =
                |it: &Profile| it.gpus.iter().any(|gpu| !kfd::is_integrated(gpu, tables));
            amd(tables)?.filter(|profile| is_absent || has_card(profile)).ok_or(error)
        })?
    } else {
        Profile { format: FORMAT, runtime: Some(Runtime::None), ..Profile::default() }
    };
    let mpi = cluster::mpi(&library_dirs(), tables).context("cannot read the MPI library")?;
    Ok(Profile { cpu: cluster::cpu(), mpi, slurm: cluster::slurm(), ..profile })
}

/// `None` unless AMD's kernel driver has a GPU.
fn amd(tables: &Tables) -> Result<Option<Profile>> {
    let mut profile = Profile { format: FORMAT, gpus: kfd::gpus(tables), ..Profile::default() };
    if profile.gpus.is_empty() {
        return Ok(None);
    }
    let dirs = library_dirs();
    for name in bound_by(Vendor::Amd, tables) {
        profile.libraries.extend(first_in(&dirs, name, tables)?);
    }
    Ok(Some(profile))
}

/// The host's other libraries that some runtime binds into a container, each once.
fn bound_by(vendor: Vendor, tables: &Tables) -> Vec<&String> {
    unique(tables.runtimes.iter().filter(|row| row.vendor == vendor).flat_map(|row| &row.also))
}

fn first_in(dirs: &[PathBuf], file_name: &str, tables: &Tables) -> Result<Option<HostLibrary>> {
    let found = dirs.iter().find_map(|dir| describe(dir, file_name, tables).transpose());
    found.transpose().with_context(|| format!("cannot read {file_name}"))
}

fn nvidia(tables: &Tables) -> Result<Profile> {
    let mut profile =
        smi::parse_report(&nvidia_smi(&[])?).context("nvidia-smi's output is not understood")?;
    // The table cuts long names short; drivers before 510 cannot tell the capability.
    let listed = nvidia_smi(&["--query-gpu=name,compute_cap", "--format=csv"])
        .or_else(|_| nvidia_smi(&["-L"]))?;
    profile.gpus =
        smi::parse(&listed, tables).context("nvidia-smi lists no GPU")?.remove(0).profile.gpus;

    let dirs = library_dirs();
    let version =
        profile.driver.as_deref().and_then(Version::leading).map(|version| version.to_string());
    let is_wsl = profile.runtime == Some(Runtime::Wsl2);
    let own = tables.driver_libraries.iter().flat_map(|row| &row.sonames);
    for name in own.chain(bound_by(Vendor::Nvidia, tables)) {
        let file_name = match &version {
            Some(version) if !is_wsl && tables.driver_library(name).is_some() => {
                format!("{}.so.{version}", path::library_stem(name))
            }
            _ => name.clone(),
        };
        profile.libraries.extend(first_in(&dirs, &file_name, tables)?);
    }
    let has_cuda = profile.libraries.iter().any(|library| library.soname == "libcuda.so.1");
    ensure!(has_cuda, "the driver's libcuda was not found; add its directory to LD_LIBRARY_PATH");
    Ok(profile)
}

fn nvidia_smi(arguments: &[&str]) -> Result<String> {
    let output = Command::new("nvidia-smi").args(arguments).output();
    let output = output.context(
        "cannot run nvidia-smi; `loadline host` must run on a node with NVIDIA's driver or AMD's, or be given --no-gpu",
    )?;
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    ensure!(output.status.success(), "nvidia-smi failed: {}", text.trim());
    Ok(text)
}

fn library_dirs() -> Vec<PathBuf> {
    let order = if cfg!(target_endian = "big") { ByteOrder::Big } else { ByteOrder::Little };
    let cache = Cache::parse(&fs::read("/etc/ld.so.cache").unwrap_or_default(), order);
    let mut dirs: Vec<PathBuf> =
        std::env::split_paths(&std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default()).collect();
    for dir in cache.0.values().flatten().map(|entry| path::parent(&entry.path)).chain(USUAL_DIRS) {
        if !dirs.iter().any(|known| known == Path::new(dir)) {
            dirs.push(dir.into());
        }
    }
    dirs
}

fn describe(dir: &Path, file_name: &str, tables: &Tables) -> Result<Option<HostLibrary>> {
    let Some(object) = library::read(&dir.join(file_name))? else { return Ok(None) };
    let mut library = HostLibrary::describing(&object, file_name);
    let soname = &library.soname[..];
    let is_linked_to = ["libcuda.so.1", "libnvidia-ml.so.1"].contains(&soname);
    if is_linked_to && let Some(row) = tables.driver_library(soname) {
        let mut names = elf::exported_names(&File::open(dir.join(file_name))?, object.size)?;
        names.retain(|name| row.symbols.iter().any(|pattern| wildcard(pattern, name)));
        library.exports = Some(textwrap::fill(&names.join(" "), 100) + "\n");
    }
    library.has_bare_name = dir.join(format!("{}.so", path::library_stem(soname))).exists();
    Ok(Some(library))
}
