//! The loaded files that use a GPU.

use std::collections::BTreeMap;

use super::platform::{self, Platform};
use crate::graph::{Fault, Harm, NodeId};
use crate::model::{Analysis, RootKind, Run};
use crate::tables::Tables;
use facts::elf::Object;
use loader::{Loaded, ObjectId};

/// A file that has GPU code or calls a GPU's runtime or driver, and that something loads.
pub struct GpuFile<'a> {
    pub loaded: &'a Loaded,
    /// The processes that load it.
    pub places: Vec<Place<'a>>,
    /// That of those processes.
    pub platform: Platform,
    /// The package that has it, or else its name.
    pub label: String,
    /// It is one of the libraries of CUDA or ROCm themselves.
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

pub fn gpu_files<'a>(analysis: &'a Analysis) -> Vec<GpuFile<'a>> {
    let index = analysis.index;
    let mut files: BTreeMap<_, GpuFile> = BTreeMap::new();
    for run in &analysis.runs {
        let mut platforms = BTreeMap::new();
        for (object, loaded) in run.reached() {
            let Some(gpu_code) = run.gpu_code_of(object) else { continue };
            if index.tables.driver_library(loaded.soname()).is_some() {
                continue;
            }
            let vendor = platform::vendor_of(loaded, analysis.vendor);
            let platform =
                platforms.entry(vendor).or_insert_with(|| Platform::of(vendor, analysis, run));
            let file = files.entry((&loaded.real, platform.clone())).or_insert_with(|| GpuFile {
                loaded,
                places: Vec::new(),
                platform: platform.clone(),
                label: index.packages.owner_or_name(&loaded.real),
                is_vendors: index.tables.is_vendors_library(loaded.soname()),
                is_for_some_gpus: false,
            });
            file.is_for_some_gpus |=
                index.tables.is_sideline(loaded.soname()) && has_framework(index.tables, run);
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
            && loaded.object.has_gpu_code()
            && !tables.is_vendors_library(loaded.soname())
    })
}

/// A Python package that has one file for many architectures, and one for a few that its import
/// does not need, is taken to call the second only on those.
fn mark_narrow_builds(analysis: &Analysis, files: &mut [GpuFile]) {
    let owner = |file: &GpuFile| (file.label.clone(), file.platform.vendor());
    let mut widest: BTreeMap<_, usize> = BTreeMap::new();
    for file in files.iter().filter(|file| !file.is_vendors) {
        let most = widest.entry(owner(file)).or_default();
        *most = platform::breadth(file).max(*most);
    }
    for file in files.iter_mut().filter(|file| !file.is_vendors) {
        file.is_for_some_gpus = platform::breadth(file) < widest[&owner(file)]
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
        let RootKind::Python(id) = self.run.kind else { return self.run.kind == RootKind::Loose };
        let mut natives = analysis.pythons.dist(id).1.natives.iter();
        self.run.head == Some(self.object)
            && natives.any(|native| native.path == self.run.root && !native.is_core())
    }
}

impl<'a> GpuFile<'a> {
    pub fn object(&self) -> &'a Object {
        &self.loaded.object
    }
}
