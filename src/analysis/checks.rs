//! The one list of rules. A rule is a source file here, a page in `rules/docs` and a test file in
//! `tests/cli/rules`, all under one name. Rules do not import each other; what they share is in
//! `evidence`. A rule says what fails and where in the graph, and never how much that matters.

mod evidence;
mod input;
mod modes;

use std::cmp::Reverse;

pub use evidence::fault_of_request;
pub use input::ShellView;

use crate::finding::{Advice, Finding};
use crate::gpu::{self, CudaFile, Tools};
use crate::graph::Paths;
use crate::model::Analysis;
use input::CheckInput;
use loader::LIBRARY_PATH;

pub struct Rule {
    /// Public interface: it never changes.
    pub id: &'static str,
    pub summary: &'static str,
    pub page: &'static str,
    check: fn(&CheckInput) -> Vec<Finding>,
}

/// What the rules found, with the paths that graded it.
pub struct Checked<'a> {
    /// The worst first.
    pub findings: Vec<Finding>,
    pub paths: Paths<'a>,
    pub cuda_files: Vec<CudaFile<'a>>,
    pub tools: Tools<'a>,
}

macro_rules! rules {
    ($($module:ident = $id:literal: $summary:literal,)*) => {
        pub const RULES: &[Rule] = &[$(Rule {
            id: $id,
            summary: $summary,
            page: include_str!(concat!("../../rules/docs/", $id, ".md")),
            check: $module::check,
        },)*];
    };
}

mod broken_entrypoint;
mod conflicting_wheels;
mod cpu_fallback;
mod damaged_elf;
mod driver_in_image;
mod driver_not_delivered;
mod driver_stub;
mod driver_too_old;
mod foreign_extension;
mod host_library_mismatch;
mod host_refused;
mod incomplete_image;
mod jit_only;
mod library_too_old;
mod missing_compiler;
mod missing_library;
mod missing_module;
mod missing_symbol;
mod missing_symbol_version;
mod mixed_cuda;
mod mpi_mismatch;
mod no_kernel_image;
mod numpy_mismatch;
mod ptx_too_new;
mod shared_with_host;
mod shell_environment;
mod syntax_error;
mod unexpected_copy;
mod unfit_compiler;
mod unfit_cpu;
mod unfit_runtime;
mod unknown_command;
mod unknown_environment;
mod unknown_target;
mod unloadable_library;
mod unmet_requirement;
mod unreachable_library;

// Reports list findings of one severity in this order.
rules! {
    incomplete_image = "incomplete-image": "A part of the image was not read",
    unfit_cpu = "unfit-cpu": "A file needs another CPU or page size than the node's",
    broken_entrypoint = "broken-entrypoint": "The entry point or a program cannot start",
    unknown_command = "unknown-command": "The main command cannot be worked out",
    missing_module = "missing-module": "A module, package, script or name is not there",
    syntax_error = "syntax-error": "A module of the application is not valid Python",
    unfit_runtime = "unfit-runtime": "The application is built for another Java or .NET",
    missing_library = "missing-library": "A needed library is not in the image",
    unreachable_library = "unreachable-library": "A library is in the image, but is not found",
    unloadable_library = "unloadable-library": "The loader finds a library and refuses it",
    missing_symbol_version = "missing-symbol-version": "A library is too old for a symbol version",
    missing_symbol = "missing-symbol": "Nothing in the process defines a symbol",
    foreign_extension = "foreign-extension": "A package's native code is built for another interpreter or system",
    numpy_mismatch = "numpy-mismatch": "An extension for NumPy 1 meets NumPy 2",
    damaged_elf = "damaged-elf": "An ELF file is cut short or malformed",
    unexpected_copy = "unexpected-copy": "Another copy wins than --expect names",
    shared_with_host = "shared-with-host": "Under Apptainer, the host's files take the place of the image's",
    mpi_mismatch = "mpi-mismatch": "The image's MPI does not suit its launcher, Slurm or the host's",
    driver_stub = "driver-stub": "A link-time stub is loaded at run time",
    driver_in_image = "driver-in-image": "Driver files in the image beat the host's",
    driver_not_delivered = "driver-not-delivered": "The runtime does not deliver a driver library",
    host_library_mismatch = "host-library-mismatch": "The host's libraries do not fit the image",
    driver_too_old = "driver-too-old": "The driver is too old for the CUDA in use",
    no_kernel_image = "no-kernel-image": "There is no code for the GPU",
    unfit_compiler = "unfit-compiler": "A compiler in the image does not know the GPU",
    ptx_too_new = "ptx-too-new": "The driver cannot compile the only code that fits",
    host_refused = "host-refused": "NVIDIA's hook refuses to start the container",
    cpu_fallback = "cpu-fallback": "A GPU image silently computes on the CPU",
    conflicting_wheels = "conflicting-wheels": "Two wheels claim one native file",
    library_too_old = "library-too-old": "A CUDA library is older than a framework needs",
    mixed_cuda = "mixed-cuda": "Parts of different CUDA releases meet in a process",
    missing_compiler = "missing-compiler": "What is needed to compile at run time is absent",
    shell_environment = "shell-environment": "The image behaves differently in a shell",
    jit_only = "jit-only": "The GPU is only served by compiling PTX",
    unmet_requirement = "unmet-requirement": "A package asks for another version, or an absent package",
    unknown_environment = "unknown-environment": "A search path is only known at run time",
    unknown_target = "unknown-target": "A GPU or toolkit is newer than the tables",
}

pub fn run<'a>(analysis: &'a Analysis, shell: Option<&ShellView>) -> Checked<'a> {
    let first = run_along(analysis, shell, Paths::new(&analysis.graph, []));
    // Whether every choice of an `AnyOf` fails is only known once all rules have run.
    match first.paths.revised(first.findings.iter().flat_map(Finding::faults)) {
        Some(paths) => run_along(analysis, shell, paths),
        None => first,
    }
}

/// Runs the rules under each of a target's runtimes. The findings are those of all, and the rest is
/// of the first. `None` if there is no analysis.
pub fn run_all<'a>(analyses: &'a [Analysis], shell: Option<&ShellView>) -> Option<Checked<'a>> {
    let mut all: Vec<_> = analyses.iter().map(|analysis| run(analysis, shell)).collect();
    let mut modes = Vec::new();
    for (analysis, checked) in analyses.iter().zip(&mut all) {
        let findings = std::mem::take(&mut checked.findings);
        modes.push(modes::Mode { analysis, paths: &checked.paths, findings });
    }
    let findings = modes::join(&modes);
    Some(Checked { findings, ..all.into_iter().next()? })
}

fn run_along<'a>(
    analysis: &'a Analysis,
    shell: Option<&ShellView>,
    paths: Paths<'a>,
) -> Checked<'a> {
    let cuda_files = gpu::cuda_files(analysis, &paths);
    let tools = Tools::of(analysis, &paths);
    let input =
        CheckInput { analysis, paths: &paths, cuda_files: &cuda_files, tools: &tools, shell };
    let mut findings = Vec::new();
    for rule in RULES {
        for mut finding in (rule.check)(&input) {
            finding.rule = rule.id;
            // Where an entry script sets the library path, a change to the image's may be lost.
            let mut changes = finding.remedies.iter().flatten();
            if let Some(script) = &analysis.entry.launch.path_set_by
                && changes.any(|change| change.variable() == Some(LIBRARY_PATH))
            {
                finding = finding.advise(Advice::ScriptSetsPath(script.clone()));
            }
            findings.push(finding);
        }
    }
    unmet_requirement::drop_explaining(&mut findings);
    findings.sort_by_key(|finding| Reverse(finding.severity()));
    Checked { findings, paths, cuda_files, tools }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_has_its_page_and_its_tests() {
        for rule in RULES {
            assert!(rule.page.starts_with(&format!("# {}\n", rule.id)), "{}", rule.id);
            let tests = format!(
                "{}/../../tests/cli/rules/{}.rs",
                env!("CARGO_MANIFEST_DIR"),
                rule.id.replace('-', "_")
            );
            let cases =
                std::fs::read_to_string(&tests).unwrap_or_default().matches("#[test]").count();
            assert!(cases >= 2, "{tests} needs a failing case and a near miss");
        }
    }
}
