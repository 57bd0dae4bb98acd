//! The loaded files that use CUDA.

use std::collections::BTreeMap;

use super::driver::own_driver;
use super::fit;
use crate::graph::{Fault, Harm, NodeId};
use crate::model::{Analysis, RootKind, Run};
use crate::tables::Tables;
use facts::base::path;
use facts::base::version::Version;
use facts::elf::Object;
use loader::{Loaded, ObjectId};

/// A file that has GPU code, holds the CUDA runtime or calls the driver, and that something loads.
pub struct CudaFile<'a> {
    pub loaded: &'a Loaded,
    /// The processes that load it.
    pub places: Vec<Place<'a>>,
    /// The image's own driver, if those get that.
    pub own_driver: Option<Version>,
    /// The package that has it, or else its name.
    pub label: String,
    /// It is one of NVIDIA's own libraries.
    pub is_vendors: bool,
    /// What loads it has GPU code of its own, and only calls this file's on some GPUs.
    pub is_for_some_gpus: bool,
}

#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub run: &'a Run,
    pub object: ObjectId,
    gpu_code: NodeId,
}

pub fn cuda_files<'a>(analysis: &'a Analysis) -> Vec<CudaFile<'a>> {
    let index = analysis.index;
    let mut files: BTreeMap<_, CudaFile> = BTreeMap::new();
    for run in &analysis.runs {
        for (object, loaded) in run.reached() {
            let Some(gpu_code) = run.gpu_code_of(object) else { continue };
            if index.tables.driver_library(loaded.soname()).is_some() {
                continue;
            }
            let component = index.tables.component(loaded.soname());
            let own_driver = own_driver(analysis, &run.process);
            let file =
                files.entry((&loaded.real, own_driver.clone())).or_insert_with(|| CudaFile {
                    loaded,
                    places: Vec::new(),
                    own_driver,
                    label: index.packages.owner_or_name(&loaded.real),
                    is_vendors: component.is_some(),
                    is_for_some_gpus: false,
                });
            file.is_for_some_gpus |=
                component.is_some_and(|row| row.sideline) && has_framework(index.tables, run);
            file.places.push(Place { run, object, gpu_code });
        }
    }
    let mut files: Vec<_> = files.into_values().collect();
    mark_narrow_builds(analysis, &mut files);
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
fn mark_narrow_builds(analysis: &Analysis, files: &mut [CudaFile]) {
    let mut widest: BTreeMap<String, usize> = BTreeMap::new();
    for file in files.iter().filter(|file| !file.is_vendors) {
        let most = widest.entry(file.label.clone()).or_default();
        *most = file.breadth().max(*most);
    }
    for file in files.iter_mut().filter(|file| !file.is_vendors) {
        file.is_for_some_gpus = file.breadth() < widest[&file.label]
            && file.places.iter().all(|place| place.is_loaded_on_demand(analysis));
    }
}

impl Place<'_> {
    /// The fault of the file's not running on the named GPU or driver.
    pub fn fault(&self) -> Fault {
        // What cannot even be loaded does not get as far as the target.
        let harm = if self.run.is_broken() { Harm::Fails } else { Harm::FailsOnTarget };
        Fault::at(self.gpu_code).harm(harm)
    }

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

    /// The CUDA runtime that it is linked to or holds, and whether it holds it.
    pub fn runtime(&self) -> Option<(Version, bool)> {
        let names = self.object().needed.iter().map(String::as_str).chain([self.loaded.soname()]);
        let mut runtimes = names.filter(|name| path::library_stem(name) == "libcudart");
        match runtimes.find_map(|name| Version::leading(path::split_soname(name)?.1)) {
            Some(version) if version.major() < 11 => Some((version.major_minor(), false)),
            Some(version) => Some((Version::new(version.major(), 0), false)),
            // A runtime without any mark may be older than 10.
            None => {
                let major = self.object().cuda_runtime.filter(|&major| major > 10)?;
                Some((Version::new(major, 0), true))
            }
        }
    }

    pub fn driver_imports(&self) -> impl Iterator<Item = &'a str> {
        let is_linked = self.object().needed.iter().any(|name| name.starts_with("libcuda.so"));
        let names = self.object().imports.iter().map(|import| import.name.as_str());
        names.filter(move |name| {
            is_linked
                && name.strip_prefix("cu").is_some_and(|rest| rest.starts_with(char::is_uppercase))
        })
    }
}
