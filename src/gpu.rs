//! Whether an image's CUDA code works on a GPU and a driver.

mod fit;
pub mod require;
mod support;

use std::collections::BTreeMap;

pub use fit::Fit;
pub use support::{Cell, Holding, Matrix, Requirements, Status};

use crate::base::path;
use crate::base::version::Version;
use crate::elf::{Arch, Object};
use crate::finding::Importance;
use crate::host::mount::CUDA_DRIVER;
use crate::host::{Driver, Gpu};
use crate::loader::{Loaded, ObjectId};
use crate::model::{Analysis, RootKind, Run};
use crate::tables::Tables;

const COMPAT_DIR: &str = "/usr/local/cuda/compat";
/// The start-up script of NGC's images links this onto the path if a trial with it succeeds.
const NGC_COMPAT_DIR: &str = "/usr/local/cuda/compat/lib.real";
/// NVIDIA's stubs take 70 KB, and WSL's small loader imports `dlopen`.
const STUB_BYTES: u64 = 1 << 20;

/// A file that has GPU code, holds the CUDA runtime or calls the driver, and that something loads.
pub struct CudaFile<'a> {
    pub loaded: &'a Loaded,
    /// How much its use of the GPU matters.
    pub importance: Importance,
    /// The runs that load it, the most important first.
    pub users: Vec<(&'a Run, ObjectId)>,
    /// The package that has it, or else its name.
    pub label: String,
    is_vendors: bool,
    /// What loads it has GPU code of its own, and runs without calling it.
    is_sideline: bool,
}

/// Why a file needs a driver of some version.
pub struct DriverNeed<'a> {
    /// `None` if the tables do not reach that far.
    pub least: Option<&'a Version>,
    pub reason: Reason<'a>,
}

pub enum Reason<'a> {
    Runtime { version: Version, is_static: bool },
    Function { name: &'a str },
}

pub fn units<'a>(analysis: &'a Analysis) -> Vec<CudaFile<'a>> {
    let facts = analysis.facts;
    let mut units: BTreeMap<&str, CudaFile> = BTreeMap::new();
    for run in &analysis.runs {
        for (id, importance) in run.reached() {
            let loaded = &*run.process.objects[id];
            let (object, importance) = (&loaded.object, importance.min(run.gpu));
            let names_cuda = |name: &str| name == CUDA_DRIVER || name.starts_with("libcudart");
            let uses_cuda = !object.gpu_code.is_empty()
                || object.cuda_runtime.is_some()
                || object.needed.iter().any(|name| names_cuda(name))
                || loaded.soname().starts_with("libcudart");
            if !uses_cuda || facts.tables.driver_library(loaded.soname()).is_some() {
                continue;
            }
            let unit = units.entry(&loaded.real).or_insert_with(|| CudaFile {
                loaded,
                importance,
                users: Vec::new(),
                label: facts.packages.owner_or_name(&loaded.real),
                is_vendors: facts.tables.component(loaded.soname()).is_some(),
                is_sideline: false,
            });
            let position = if importance > unit.importance { 0 } else { unit.users.len() };
            unit.users.insert(position, (run, id));
            unit.importance = unit.importance.max(importance);
        }
    }
    let component = |loaded: &Loaded| facts.tables.component(loaded.soname());
    let is_framework = |loaded: &Loaded| {
        loaded.object.is_library()
            && !loaded.object.gpu_code.is_empty()
            && component(loaded).is_none()
    };
    for unit in
        units.values_mut().filter(|unit| component(unit.loaded).is_some_and(|row| row.sideline))
    {
        let leading = unit.users.first().map(|(run, _)| *run);
        unit.is_sideline = leading
            .is_some_and(|run| run.reached().any(|(id, _)| is_framework(&run.process.objects[id])));
    }
    let mut units: Vec<_> = units.into_values().collect();
    set_special_builds_aside(analysis, &mut units);
    units
}

/// A Python package that has one file for many architectures, and one for a few that its import
/// does not need, only calls the second on those.
fn set_special_builds_aside(analysis: &Analysis, units: &mut [CudaFile]) {
    let breadth = |unit: &CudaFile| fit::archs(&unit.object().gpu_code).len();
    let mut widest: BTreeMap<String, usize> = BTreeMap::new();
    for unit in units.iter().filter(|unit| !unit.is_vendors) {
        let most = widest.entry(unit.label.clone()).or_default();
        *most = breadth(unit).max(*most);
    }
    for unit in units.iter_mut().filter(|unit| !unit.is_vendors) {
        let is_optional = |(run, id): &(&Run, ObjectId)| {
            let RootKind::Python(environment, dist) = run.kind else { return false };
            let natives = &analysis.pythons.environments[environment].dists[dist].natives;
            let native = natives.iter().find(|native| native.path == run.root);
            run.head == Some(*id)
                && native.is_some_and(|native| native.role.importance() < Importance::Required)
        };
        unit.is_sideline =
            breadth(unit) < widest[&unit.label] && unit.users.iter().all(is_optional);
    }
}

impl<'a> CudaFile<'a> {
    pub fn object(&self) -> &'a Object {
        &self.loaded.object
    }

    pub fn is_vendors(&self) -> bool {
        self.is_vendors
    }

    /// Without a driver, any PTX that the tables know is taken to compile.
    pub fn fit(&self, tables: &Tables, arch: Arch, driver: Option<&Version>) -> Fit {
        if self.is_sideline {
            return Fit::Runs;
        }
        fit::judge(self.object(), self.is_vendors, tables, arch, driver)
    }

    pub fn driver_needs(&self, tables: &'a Tables) -> Vec<DriverNeed<'a>> {
        let object = self.object();
        let of_soname = |name: &str| {
            let (_, number) =
                path::split_soname(name).filter(|_| path::library_stem(name) == "libcudart")?;
            Version::leading(number).map(|version| {
                if version.major() < 11 {
                    version.major_minor()
                } else {
                    Version::new(version.major(), 0)
                }
            })
        };
        let shared = object
            .needed
            .iter()
            .map(String::as_str)
            .chain([self.loaded.soname()])
            .find_map(of_soname);
        // A runtime without any mark may be older than 10.
        let linked_in =
            object.cuda_runtime.filter(|&major| major > 10).map(|major| Version::new(major, 0));
        let runtime =
            shared.map(|version| (version, false)).or(linked_in.map(|version| (version, true)));
        let mut needs: Vec<_> = runtime
            .into_iter()
            .map(|(version, is_static)| DriverNeed {
                least: tables.driver_floor(&version),
                reason: Reason::Runtime { version, is_static },
            })
            .collect();
        for name in self.driver_imports() {
            let toolkit = tables.toolkit_of_function(name);
            needs.extend(toolkit.map(|toolkit| DriverNeed {
                least: Some(&toolkit.driver),
                reason: Reason::Function { name },
            }));
        }
        needs
    }

    pub fn driver_imports(&self) -> impl Iterator<Item = &'a str> {
        let is_linked = self.object().needed.iter().any(|name| name.starts_with("libcuda.so"));
        let names = self.object().imports.iter().map(|import| import.name.as_str());
        names.filter(move |name| {
            is_linked
                && name.strip_prefix("cu").is_some_and(|rest| rest.starts_with(char::is_uppercase))
        })
    }

    /// The driver's user space that it really gets: the image's own, if that wins.
    pub fn driver(&self, analysis: &Analysis) -> Option<Version> {
        let own = self.users.first().and_then(|(run, _)| {
            driver_version(&run.process.objects[run.process.named(CUDA_DRIVER)?])
        });
        let host = analysis.target.driver.as_ref().map(|driver| driver.version.clone());
        host.map(|host| own.filter(|own| own.major() > host.major()).unwrap_or(host))
    }
}

/// A library that only exists to be linked against: it has a driver library's name and functions,
/// but no way to reach the kernel.
pub fn is_stub(tables: &Tables, file: &str, object: &Object) -> bool {
    let soname = object.soname.as_deref().unwrap_or(path::file_name(file));
    let is_driver = tables.driver_library(soname).is_some();
    let is_hollow = match soname {
        CUDA_DRIVER => object.needed.is_empty(),
        _ if is_driver => !["dlopen", "ioctl", "open", "open64", "syscall"]
            .iter()
            .any(|name| object.imports(name)),
        // The toolkit's other libraries have stubs too, but nothing in them tells as much.
        _ => tables.component(soname).is_some() && file.contains("/stubs/"),
    };
    is_hollow
        && object.stand_in.is_none()
        && object.size < STUB_BYTES
        && version_in_name(file).is_none()
}

fn version_in_name(file: &str) -> Option<Version> {
    Version::exact(path::split_soname(path::file_name(file))?.1)
        .filter(|version| version.major() >= 100)
}

/// The version of a driver library that the image holds.
pub fn driver_version(loaded: &Loaded) -> Option<Version> {
    let names = std::iter::once(&loaded.real)
        .chain(&loaded.object.needed)
        .chain(&loaded.object.library_strings);
    names.filter(|_| loaded.object.stand_in.is_none()).find_map(|name| version_in_name(name))
}

/// The newer user space that would be taken from the image's `cuda-compat`.
pub struct ForwardCompat {
    pub version: Version,
    /// Whether every GPU in question is known to allow it.
    pub is_sure: bool,
}

pub fn lift(analysis: &Analysis, driver: &Driver, gpus: &[Gpu]) -> Option<ForwardCompat> {
    let newer_in = |dir: &str| {
        let files = analysis.tree.glob(&format!("{dir}/libcuda.so.*"));
        let version = files.iter().find_map(|file| version_in_name(file));
        version.filter(|version| version.major() > driver.version.major())
    };
    let by_runtime = newer_in(COMPAT_DIR).filter(|_| analysis.runtime.uses_compat);
    let allows: Vec<_> = gpus.iter().map(|gpu| gpu.brand?.has_forward_compatibility()).collect();
    let is_sure = by_runtime.is_some()
        && !allows.is_empty()
        && allows.iter().all(|allows| *allows == Some(true));
    let version = by_runtime.or_else(|| newer_in(NGC_COMPAT_DIR))?;
    (!allows.contains(&Some(false))).then_some(ForwardCompat { version, is_sure })
}

/// Whether a driver is known to be older than a version; a branch alone may be any release of it.
pub fn is_older(driver: &Version, least: &Version) -> bool {
    driver.compare_shared(least).is_lt()
}
