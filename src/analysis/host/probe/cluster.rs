//! This machine's CPU, MPI and Slurm.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use clap::ValueEnum;

use crate::host::library::{self, HostLibrary};
use crate::host::machine::{Cpu, HostMpi, Slurm, is_system_dir};
use crate::tables::{Pmi, Tables};
use facts::elf::CpuLevel;

pub fn cpu() -> Cpu {
    let info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let line = info.lines().find(|line| line.starts_with("flags"));
    let flags: Vec<_> = line.unwrap_or_default().split_whitespace().collect();
    let has = |level: &CpuLevel| level.flags().iter().all(|flag| flags.contains(flag));
    Cpu {
        architecture: Some(env::consts::ARCH.to_owned()),
        level: line.and(CpuLevel::ALL.into_iter().take_while(has).last()),
        page_size: u32::try_from(rustix::param::page_size()).ok(),
    }
}

pub fn slurm() -> Option<Slurm> {
    let listing = output("srun", &["--mpi=list"])?;
    let mut types: Vec<_> =
        listing.split_whitespace().filter_map(|it| Pmi::from_str(it, false).ok()).collect();
    types.sort();
    types.dedup();
    let settings = output("scontrol", &["show", "config"]).unwrap_or_default();
    let default =
        settings.lines().find_map(|line| line.strip_prefix("MpiDefault")?.split('=').nth(1));
    // Later releases leave the value empty where earlier ones say `none`.
    let default = default.map(|value| if value.trim() == "(null)" { "none" } else { value.trim() });
    Some(Slurm { default: default.and_then(|it| Pmi::from_str(it, false).ok()), types })
}

fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let output =
        Command::new(program).args(arguments).output().ok().filter(|it| it.status.success())?;
    Some(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

/// The MPI whose launcher is on `PATH`, as after `module load`, or else the first in `dirs`.
pub fn mpi(dirs: &[PathBuf], tables: &Tables) -> Result<Option<HostMpi>> {
    let path = env::var_os("PATH").unwrap_or_default();
    let launcher = env::split_paths(&path).find(|dir| dir.join("mpiexec").exists());
    let prefix = launcher.as_deref().and_then(Path::parent).filter(|it| *it != Path::new("/usr"));
    let own = prefix
        .into_iter()
        .flat_map(|prefix| ["lib", "lib64", "lib/release"].map(|it| prefix.join(it)));
    for dir in own.chain(dirs.iter().cloned()) {
        let entries = fs::read_dir(&dir).into_iter().flatten().flatten();
        let mut names: Vec<_> =
            entries.filter_map(|it| it.file_name().into_string().ok()).collect();
        // The bindings for Fortran and C++ go with it.
        names.retain(|name| name.starts_with("libmpi") && name.matches('.').count() == 2);
        let is_mpi =
            |name: &String| tables.mpi_libraries.iter().any(|row| row.sonames.matches(name));
        names.sort_by_key(|name| (!is_mpi(name), name.clone()));
        if names.first().is_some_and(is_mpi) {
            let libraries = with_needs(&dir, names)?;
            let directory = dir.display().to_string();
            return Ok((!libraries.is_empty()).then_some(HostMpi { directory, libraries }));
        }
    }
    Ok(None)
}

/// With the libraries that they find in their own directories, which a bind mount brings along.
fn with_needs(dir: &Path, mut names: Vec<String>) -> Result<Vec<HostLibrary>> {
    let (mut libraries, mut dirs) = (Vec::new(), vec![dir.to_owned()]);
    let is_shared = is_system_dir(&dir.to_string_lossy());
    let mut next = 0;
    while let Some(name) = names.get(next).cloned() {
        next += 1;
        let Some(file) = dirs.iter().map(|dir| dir.join(&name)).find(|it| it.exists()) else {
            continue;
        };
        let Some(object) = library::read(&file)? else { continue };
        let origin = file.parent().unwrap_or(dir).to_string_lossy();
        let search = object.runpath.iter().chain(&object.rpath).flat_map(|list| list.split(':'));
        let search = search.map(|dir| dir.replace("$ORIGIN", &origin));
        dirs.extend(search.filter(|dir| !is_system_dir(dir)).map(PathBuf::from));
        for needed in &object.needed {
            let is_own = !is_shared || needed.starts_with("libopen-");
            if is_own && !names.contains(needed) {
                names.push(needed.clone());
            }
        }
        libraries.push(HostLibrary::describing(&object, &name));
    }
    Ok(libraries)
}
