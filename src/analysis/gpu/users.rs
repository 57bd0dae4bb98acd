//! The files and compilers that use CUDA, and what each asks of a driver.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::compiler::Compiler;
use super::file::{CudaFile, cuda_files};
use super::tools::{MissingTool, Tools};
use crate::graph::Fault;
use crate::model::Analysis;
use crate::tables::{Output, Tables, Toolkit};
use facts::base::path;
use facts::base::version::Version;

pub struct CudaUsers<'a> {
    /// A framework comes before the libraries under it, since people know it better.
    pub files: Vec<CudaFile<'a>>,
    pub compilers: Vec<Compiler<'a>>,
    pub missing_tools: Vec<MissingTool<'a>>,
}

#[derive(Clone, Copy)]
pub enum CudaUser<'a> {
    File(&'a CudaFile<'a>),
    Compiler(&'a Compiler<'a>),
}

/// Why a user needs a driver of some version.
#[derive(Clone)]
pub enum DriverNeed<'a> {
    Runtime {
        cuda: Version,
        is_static: bool,
    },
    /// It imports these, of which the newest comes first.
    Functions(Vec<&'a str>),
    /// A driver does not load machine code from a compiler of a newer major version.
    MachineCode,
    /// Minor version compatibility does not extend to PTX, so this toolkit's own driver is needed.
    Ptx(&'a Toolkit),
}

impl<'a> CudaUsers<'a> {
    pub fn find(analysis: &'a Analysis) -> Self {
        let (mut files, Tools { compilers, missing }) =
            (cuda_files(analysis), Tools::find(analysis));
        files.sort_by_key(|file| (file.is_vendors, Reverse(file.object().size)));
        Self { files, compilers, missing_tools: missing }
    }

    pub fn all(&self) -> impl Iterator<Item = CudaUser<'_>> {
        let files = self.files.iter().map(CudaUser::File);
        files.chain(self.compilers.iter().map(CudaUser::Compiler))
    }
}

impl<'a> CudaUser<'a> {
    /// Its package, or else the name of its file.
    pub fn label(self) -> &'a String {
        match self {
            Self::File(file) => &file.label,
            Self::Compiler(compiler) => &compiler.user,
        }
    }

    /// What fails if it does not suit a machine. A file has one fault for each of its places.
    pub fn faults(self) -> Vec<Fault> {
        match self {
            Self::File(file) => file.places.iter().map(|place| place.fault()).collect(),
            Self::Compiler(compiler) => compiler.faults.clone(),
        }
    }

    /// Each of its needs, with the first driver that meets it. `is_lacking` gets each function that
    /// it imports, with the first driver that has it, and says whether that function counts.
    pub(super) fn driver_needs(
        self,
        tables: &'a Tables,
        is_lacking: impl Fn(&str, Option<&Version>) -> bool,
    ) -> Vec<(DriverNeed<'a>, Option<&'a Version>)> {
        let mut needs = Vec::new();
        match self {
            Self::File(file) => {
                if let Some((cuda, is_static)) = file.runtime() {
                    let least = tables.driver_floor(&cuda);
                    needs.push((DriverNeed::Runtime { cuda, is_static }, least));
                }
                let first_driver = |name| Some(&tables.toolkit_of_function(name)?.driver);
                let mut names: Vec<_> = file.driver_imports().collect();
                names.retain(|name| is_lacking(name, first_driver(name)));
                names.sort_by_cached_key(|name| Reverse(first_driver(name)));
                if let Some(&newest) = names.first() {
                    needs.push((DriverNeed::Functions(names), first_driver(newest)));
                }
            }
            Self::Compiler(Compiler { need, release, .. }) if need.output == Output::Ptx => {
                let first = tables.toolkit(release).and_then(|own| tables.toolkit_of_ptx(&own.ptx));
                needs.extend(first.map(|first| (DriverNeed::Ptx(first), Some(&first.driver))));
            }
            Self::Compiler(Compiler { release, .. }) => {
                needs.push((DriverNeed::MachineCode, tables.driver_floor(release)));
            }
        }
        needs
    }
}

/// A file or a package that asks for CUDA or the driver, though it may hold no code to judge.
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
    if let Some(file) =
        analysis.index.survey.files.iter().find(|file| !file.object.gpu_code.is_empty())
    {
        return Some(packages.owner_or_name(&file.path));
    }
    let mut dists = analysis.pythons.dists().map(|(_, dist)| dist);
    dists.find(|dist| dist.gpu_use().is_some() || dist.cuda.is_some()).map(|dist| dist.label())
}
