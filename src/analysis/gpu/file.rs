//! The loaded files that use CUDA, and what each asks of a driver.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::driver::driver_of;
use super::fit::{self, Fit};
use crate::graph::{Doubt, Fault, Harm, Likelihood, NodeId, Paths};
use crate::model::{Analysis, RootKind, Run};
use crate::tables::Tables;
use facts::base::path;
use facts::base::version::Version;
use facts::elf::{Arch, Object};
use loader::{Loaded, ObjectId};

/// A file that has GPU code, holds the CUDA runtime or calls the driver, and that something loads.
pub struct CudaFile<'a> {
    pub loaded: &'a Loaded,
    /// How likely it is to get as far as the GPU.
    pub likelihood: Likelihood,
    /// The processes that load it, the likeliest first.
    pub users: Vec<User<'a>>,
    /// The package that has it, or else its name.
    pub label: String,
    /// It is one of NVIDIA's own libraries.
    pub is_vendors: bool,
    /// What loads it has GPU code of its own, and only calls this file's on some GPUs.
    pub is_special: bool,
}

#[derive(Clone, Copy)]
pub struct User<'a> {
    pub run: &'a Run,
    pub object: ObjectId,
    gpu_code: NodeId,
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

pub fn cuda_files<'a>(analysis: &'a Analysis, paths: &Paths) -> Vec<CudaFile<'a>> {
    let index = analysis.index;
    let mut users: BTreeMap<&str, Vec<User>> = BTreeMap::new();
    for run in &analysis.runs {
        for (object, loaded) in run.reached() {
            if let Some(gpu_code) = run.gpu_code_of(object)
                && index.tables.driver_library(loaded.soname()).is_none()
            {
                users.entry(&loaded.real).or_default().push(User { run, object, gpu_code });
            }
        }
    }
    let mut files = Vec::new();
    for mut users in users.into_values() {
        users.sort_by_key(|user| {
            (Reverse(paths.likelihood(user.gpu_code)), paths.purpose(user.gpu_code))
        });
        let User { run, object, gpu_code } = users[0];
        let loaded = &*run.process.objects[object];
        let component = index.tables.component(loaded.soname());
        files.push(CudaFile {
            loaded,
            likelihood: paths.likelihood(gpu_code),
            label: index.packages.owner_or_name(&loaded.real),
            is_vendors: component.is_some(),
            is_special: component.is_some_and(|row| row.sideline)
                && has_framework(index.tables, run),
            users,
        });
    }
    mark_special_builds(analysis, &mut files);
    files
}

fn has_framework(tables: &Tables, run: &Run) -> bool {
    run.reached().any(|(_, loaded)| {
        loaded.object.is_library()
            && !loaded.object.gpu_code.is_empty()
            && tables.component(loaded.soname()).is_none()
    })
}

/// A Python package that has one file for many architectures, and one for a few that its import
/// does not need, is taken to call the second only on those.
fn mark_special_builds(analysis: &Analysis, files: &mut [CudaFile]) {
    let mut widest: BTreeMap<String, usize> = BTreeMap::new();
    for file in files.iter().filter(|file| !file.is_vendors) {
        let most = widest.entry(file.label.clone()).or_default();
        *most = file.breadth().max(*most);
    }
    for file in files.iter_mut().filter(|file| !file.is_vendors) {
        file.is_special = file.breadth() < widest[&file.label]
            && file.users.iter().all(|user| user.is_loaded_on_demand(analysis));
    }
}

impl User<'_> {
    fn is_loaded_on_demand(&self, analysis: &Analysis) -> bool {
        let RootKind::Python(id) = self.run.kind else { return false };
        let mut natives = analysis.pythons.dist(id).1.natives.iter();
        self.run.head == Some(self.object)
            && natives.any(|native| native.path == self.run.root && !native.is_core())
    }
}

impl<'a> CudaFile<'a> {
    pub fn object(&self) -> &'a Object {
        &self.loaded.object
    }

    /// For how many architectures it has code.
    fn breadth(&self) -> usize {
        fit::archs(&self.object().gpu_code).len()
    }

    /// The faults of its not running on the named GPU or driver, one in each process.
    pub fn faults(&self) -> impl Iterator<Item = Fault> {
        self.users.iter().map(|user| {
            // What cannot even be loaded does not get as far as the target.
            let harm = if user.run.is_broken() { Harm::Fails } else { Harm::FailsOnTarget };
            Fault::at(user.gpu_code).harm(harm)
        })
    }

    /// The same, where only its kernels are at fault.
    pub fn kernel_faults(&self) -> impl Iterator<Item = Fault> {
        self.faults()
            .map(|fault| fault.unless(self.is_special.then_some(Doubt::OnlyCalledWhereItFits)))
    }

    /// Without a driver, any PTX that the tables know is taken to compile.
    pub fn fit(&self, tables: &Tables, arch: Arch, driver: Option<&Version>) -> Fit {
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

    pub fn driver(&self, analysis: &Analysis) -> Option<Version> {
        driver_of(analysis, &self.users.first()?.run.process)
    }
}
