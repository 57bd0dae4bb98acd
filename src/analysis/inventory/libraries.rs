//! Which copy of CUDA, cuDNN, NCCL, TensorRT, HIP and MPI each user gets.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::gpu;
use crate::graph::{Likelihood, Paths};
use crate::model::{Analysis, Run, mpi};
use facts::base::path;
use facts::base::version::Version;
use facts::elf::HIP_RUNTIME;
use loader::Loaded;

const PRODUCTS: [(&str, &str); 5] = [
    ("libcudart", "CUDA"),
    ("libcudnn", "cuDNN"),
    ("libnccl", "NCCL"),
    ("libnvinfer", "TensorRT"),
    (HIP_RUNTIME, "HIP"),
];
const MOST_USERS: usize = 16;

#[derive(Clone, Debug, Serialize)]
pub struct Library {
    pub name: String,
    /// It is only the soname's number if nothing tells more.
    pub release: Option<String>,
    pub path: String,
    /// It is a part of the file at `path`.
    pub is_static: bool,
    /// Packages or files, the likeliest first.
    pub used_by: Vec<String>,
}

pub fn winners(analysis: &Analysis, paths: &Paths) -> Vec<Library> {
    let index = analysis.index;
    let mut runs: Vec<_> = analysis.runs.iter().collect();
    runs.retain(|run| paths.likelihood(run.node) >= Likelihood::Plausible);
    runs.retain(|run| !index.tables.is_vendors_library(path::file_name(&run.root)));
    runs.sort_by_key(|run| Reverse(paths.likelihood(run.node)));
    let mut found: BTreeMap<(usize, String), Library> = BTreeMap::new();
    let mut add = |rank: usize,
                   name: &str,
                   run: &Run,
                   loaded: &Loaded,
                   release: &dyn Fn() -> Option<String>| {
        let library = found.entry((rank, loaded.real.clone())).or_insert_with(|| Library {
            name: name.to_owned(),
            release: release(),
            path: loaded.real.clone(),
            is_static: name == "CUDA" && !loaded.soname().starts_with("libcudart"),
            used_by: Vec::new(),
        });
        let user = index.packages.owner_or_name(&run.root);
        if library.used_by.len() < MOST_USERS && !library.used_by.contains(&user) {
            library.used_by.push(user);
        }
    };
    for run in runs {
        for (id, loaded) in run.reached() {
            let stem = path::library_stem(loaded.soname());
            if let Some(rank) = PRODUCTS.iter().position(|(own, _)| *own == stem) {
                let release = || match stem {
                    HIP_RUNTIME => gpu::amd::hip_release(loaded),
                    _ => gpu::release(analysis, loaded).or(Version::of_soname(loaded.soname())),
                };
                add(rank, PRODUCTS[rank].1, run, loaded, &|| release().map(|it| it.to_string()));
            } else if let Some(major) = loaded.object.cuda_runtime
                && run.head == Some(id)
            {
                add(0, "CUDA", run, loaded, &|| Some(major.to_string()));
            }
        }
        for mpi in mpi::in_run(index, run) {
            let owner =
                index.packages.owner(&mpi.library.real).filter(|it| it.name.contains("mpi"));
            let release = || Some(Version::leading(&owner?.version)?.to_string());
            add(PRODUCTS.len(), &mpi.row.family.to_string(), run, mpi.library, &release);
        }
    }
    // Many files hold a runtime of their own. One of each release says enough.
    let mut libraries: Vec<Library> = Vec::new();
    for library in found.into_values() {
        let is_alike = |other: &Library| other.is_static && other.release == library.release;
        if !(library.is_static && libraries.iter().any(is_alike)) {
            libraries.push(library);
        }
    }
    libraries
}
