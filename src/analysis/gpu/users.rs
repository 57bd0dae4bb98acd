//! The files and compilers that use a GPU.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::file::{GpuFile, gpu_files};
use super::nvidia::{Compiler, MissingTool, Tools};
use crate::graph::Fault;
use crate::model::Analysis;
use crate::model::python::shared_name;
use crate::tables::Vendor;
use facts::base::path;

pub struct GpuUsers<'a> {
    /// A framework comes before the libraries under it, since people know it better.
    pub files: Vec<GpuFile<'a>>,
    pub compilers: Vec<Compiler<'a>>,
    pub missing_tools: Vec<MissingTool<'a>>,
}

#[derive(Clone, Copy)]
pub enum GpuUser<'a> {
    File(&'a GpuFile<'a>),
    Compiler(&'a Compiler<'a>),
}

impl<'a> GpuUsers<'a> {
    pub fn find(analysis: &'a Analysis) -> Self {
        let (mut files, Tools { compilers, missing }) =
            (gpu_files(analysis), Tools::find(analysis));
        files.sort_by_key(|file| (file.is_vendors, Reverse(file.object().size)));
        Self { files, compilers, missing_tools: missing }
    }

    pub fn all(&self) -> impl Iterator<Item = GpuUser<'_>> {
        let files = self.files.iter().map(GpuUser::File);
        files.chain(self.compilers.iter().map(GpuUser::Compiler))
    }
}

impl PartialEq for GpuUser<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Self::File(own), Self::File(other)) => std::ptr::eq(own, other),
            (Self::Compiler(own), Self::Compiler(other)) => std::ptr::eq(own, other),
            _ => false,
        }
    }
}

impl<'a> GpuUser<'a> {
    /// Its package, or else the name of its file.
    pub fn label(self) -> &'a String {
        match self {
            Self::File(file) => &file.label,
            Self::Compiler(compiler) => &compiler.user,
        }
    }

    /// What it has in common with the other builds of it.
    pub(super) fn build(self) -> String {
        match self {
            Self::File(file) => shared_name(&file.loaded.real),
            Self::Compiler(compiler) => compiler.file.clone(),
        }
    }

    pub fn vendor(self) -> Vendor {
        match self {
            Self::File(file) => file.platform.vendor(),
            Self::Compiler(_) => Vendor::Nvidia,
        }
    }

    /// Whether it has GPU code or makes some, rather than only calls a runtime.
    pub fn has_code(self) -> bool {
        !matches!(self, Self::File(file) if !file.object().has_gpu_code())
    }

    /// What fails if it does not suit a machine. A file has one fault for each of its places.
    pub fn faults(self) -> Vec<Fault> {
        match self {
            Self::File(file) => file.places.iter().map(|place| place.fault()).collect(),
            Self::Compiler(compiler) => compiler.faults.clone(),
        }
    }
}

/// A file or a package that asks for a GPU, though it may hold no code to judge.
pub fn first_to_ask(analysis: &Analysis) -> Option<String> {
    let (tables, packages) = (analysis.index.tables, &analysis.index.packages);
    let mut seen = FxHashSet::default();
    for run in &analysis.runs {
        for link in run.process.links.iter().filter(|link| run.reaches(link.from)) {
            if !seen.insert(&link.name) {
                continue;
            }
            let name = path::file_name(&link.name);
            if name.starts_with("libcuda.so") || tables.component(name).is_some() {
                return Some(packages.owner_or_name(&run.process.objects[link.from].real));
            }
        }
    }
    // A file for another interpreter or architecture is never loaded, but may hold GPU code.
    if let Some(file) = analysis.index.survey.files.iter().find(|file| file.object.has_gpu_code()) {
        return Some(packages.owner_or_name(&file.path));
    }
    let mut dists = analysis.pythons.dists().map(|(_, dist)| dist);
    dists.find(|dist| dist.gpu_use().is_some() || dist.cuda.is_some()).map(|dist| dist.label())
}
