//! From files and compilers that use CUDA to a finding.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::files::{of_files, unique};
use crate::checks::input::CheckInput;
use crate::finding::{Evidence, Finding, Problem};
use crate::gpu::{Compiler, CudaFile, Fit};
use crate::graph::Fault;
use crate::host::Gpu;

/// The likeliest first, and then a framework before the libraries under it.
fn sorted<'f, 'a>(files: &[&'f CudaFile<'a>]) -> Vec<&'f CudaFile<'a>> {
    let mut files = files.to_vec();
    files.sort_by_key(|file| {
        (Reverse(file.likelihood), file.is_vendors, Reverse(file.object().size))
    });
    files
}

/// The packages that have the files, or else their names.
pub fn labels(files: &[&CudaFile]) -> Vec<String> {
    unique(sorted(files).iter().map(|file| file.label.clone()))
}

pub fn of_cuda_files(
    input: &CheckInput,
    files: &[&CudaFile],
    subject: &str,
    problem: Problem,
    faults_of: impl Fn(&CudaFile) -> Vec<Fault>,
) -> Option<Finding> {
    let files = sorted(files);
    let finding = input.finding(files.iter().flat_map(|file| faults_of(file)), subject, problem)?;
    let paths = unique(files.iter().map(|file| file.loaded.real.clone()));
    let mut finding = of_files(input.analysis, paths, finding);
    let users = files.iter().flat_map(|file| &file.users);
    finding.roots = unique(users.map(|user| user.run.root.clone()));
    let first = files.first()?.users.first()?;
    finding.chain = first.run.chain(first.object);
    Some(finding)
}

/// For each GPU of the target, the files for which `select` gives something from their fit.
pub fn fits<'c, T>(
    input: &'c CheckInput,
    select: impl Fn(Fit) -> Option<T>,
) -> Vec<(&'c Gpu, Vec<(&'c CudaFile<'c>, T)>)> {
    let analysis = input.analysis;
    let mut by_gpu = Vec::new();
    for gpu in &analysis.target.gpus {
        let Some(arch) = gpu.arch else { continue };
        let mut selected = Vec::new();
        for file in input.cuda_files {
            let fit = file.fit(analysis.index.tables, arch, file.driver(analysis).as_ref());
            selected.extend(select(fit).map(|value| (file, value)));
        }
        if !selected.is_empty() {
            by_gpu.push((gpu, selected));
        }
    }
    by_gpu
}

/// The compilers that anything leads to, the likeliest first.
pub fn compilers<'c>(input: &'c CheckInput) -> Vec<&'c Compiler<'c>> {
    let mut compilers: Vec<_> = input.tools.compilers.iter().collect();
    compilers.retain(|it| it.faults.iter().any(|fault| input.paths.reaches(fault.at)));
    compilers.sort_by_key(|compiler| Reverse(compiler.likelihood));
    compilers
}

/// The uses of each compiler, among those that `select` accepts.
pub fn uses_by_compiler<'c>(
    input: &'c CheckInput,
    select: impl Fn(&Compiler) -> bool,
) -> Vec<Vec<&'c Compiler<'c>>> {
    let mut by_file: BTreeMap<&str, Vec<&Compiler>> = BTreeMap::new();
    for compiler in compilers(input) {
        if select(compiler) {
            by_file.entry(&compiler.file).or_default().push(compiler);
        }
    }
    by_file.into_values().collect()
}

/// The packages or programs that use a compiler.
pub fn users(uses: &[&Compiler]) -> Vec<String> {
    unique(uses.iter().map(|it| it.user.clone()))
}

/// A finding about one compiler, and all who use it. `qualify` adds the rule's doubts to each fault.
pub fn of_compilers(
    input: &CheckInput,
    uses: &[&Compiler],
    problem: Problem,
    qualify: impl Fn(&Compiler, Fault) -> Fault,
) -> Option<Finding> {
    let file = &uses.first()?.file;
    let mut faults = Vec::new();
    for compiler in uses {
        faults.extend(compiler.faults.iter().map(|fault| qualify(compiler, fault.clone())));
    }
    let finding = input.finding(faults, file, problem)?;
    let users = unique(uses.iter().filter_map(|it| it.user_file.clone()));
    let layer = input.analysis.tree.entry(file).and_then(|node| node.layer);
    Some(
        of_files(input.analysis, users, finding)
            .with([Evidence::Compiler(file.clone())])
            .blame(layer),
    )
}
