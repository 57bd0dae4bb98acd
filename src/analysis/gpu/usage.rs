//! Whether an image uses CUDA at all, and if so, on which GPUs and drivers.

use super::compiler::Compiler;
use super::file::CudaFile;
use super::support::Matrix;
use rustc_hash::FxHashSet;

use crate::model::Analysis;
use facts::base::path;
use facts::base::version::Version;
use facts::elf::Arch;

#[derive(Clone, Debug)]
pub enum CudaUse {
    Judged(Matrix),
    /// This file or package asks for CUDA, but no GPU code or runtime was loaded.
    Unjudged(String),
    None,
}

impl CudaUse {
    /// Without `archs` or `drivers`, the usual ones are shown.
    pub fn of<'a>(
        analysis: &Analysis<'a>,
        files: &[CudaFile<'a>],
        compilers: &[Compiler<'a>],
        archs: &[Arch],
        drivers: &[Version],
    ) -> Self {
        match Matrix::of(files, compilers, analysis.index.tables, archs, drivers) {
            Some(matrix) => Self::Judged(matrix),
            None => first_to_ask(analysis).map_or(Self::None, Self::Unjudged),
        }
    }
}

/// A file or a package that asks for CUDA or the driver, though it may hold no code to judge.
fn first_to_ask(analysis: &Analysis) -> Option<String> {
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
