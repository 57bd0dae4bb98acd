//! The one list of rules. A rule is a source file here, a page in `rules/docs` and a test file in
//! `tests/cli/rules`, all under one name. Rules do not import each other; what they share is in
//! `evidence`. A rule says what fails and where in the graph, and never how much that matters: that
//! is for `grading`.

mod evidence;
mod input;

pub use evidence::fault_of_request;
pub use input::ShellView;

use crate::finding::{Advice, Finding};
use crate::gpu::{GpuHost, GpuUsers};
use crate::grading::{self, Floor, Graded, Hidden, Sink, UnderRuntime};
use crate::graph::{Fault, Paths};
use crate::model::Analysis;
use input::CheckInput;
use loader::LIBRARY_PATH;

pub struct Rule {
    /// Public interface: it never changes.
    pub id: &'static str,
    pub summary: &'static str,
    pub page: &'static str,
    floor: Floor,
    check: for<'a> fn(CheckInput<'a>, &mut Sink<'a>),
}

/// What the rules found, with the paths that graded it.
pub struct Checked<'a> {
    /// The worst first.
    pub findings: Vec<Finding>,
    /// The faults that are in no finding. Their nodes are those of `paths`.
    pub hidden: Vec<Hidden>,
    /// Every fault with such a node, hidden or not. A finding may be of another runtime's graph.
    pub faults: Vec<Fault>,
    pub paths: Paths<'a>,
    pub users: GpuUsers<'a>,
}

macro_rules! rules {
    ($($module:ident = $id:literal from $floor:ident: $summary:literal,)*) => {
        pub const RULES: &[Rule] = &[$(Rule {
            id: $id,
            summary: $summary,
            page: include_str!(concat!("../../rules/docs/", $id, ".md")),
            floor: Floor::$floor,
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
mod idle_command;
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
mod nameless_user;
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
mod unwritable_path;

// Reports list findings of one severity in this order, and a finding can only cover a later one.
// After `from` comes the floor: the rule's faults that are less likely to be met are hidden.
rules! {
    incomplete_image = "incomplete-image" from None: "A part of the image was not read",
    unfit_cpu = "unfit-cpu" from Possible: "A file needs another CPU or page size than the node's",
    broken_entrypoint = "broken-entrypoint" from None: "The entry point or a program cannot start",
    unknown_command = "unknown-command" from None: "The main command cannot be worked out",
    idle_command = "idle-command" from None: "The image has a server, and its command is still the base's shell",
    numpy_mismatch = "numpy-mismatch" from None: "An extension for NumPy 1 meets NumPy 2",
    missing_module = "missing-module" from Possible: "A module, package, script or name is not there",
    syntax_error = "syntax-error" from Possible: "A module is not valid Python for its interpreter",
    unwritable_path = "unwritable-path" from Plausible: "The start writes where the container may not",
    nameless_user = "nameless-user" from Plausible: "Code asks for the name of a user who has none",
    unfit_runtime = "unfit-runtime" from Possible: "The application is built for another Java or .NET",
    missing_library = "missing-library" from None: "A needed library is not in the image",
    unreachable_library = "unreachable-library" from None: "A library is in the image, but is not found",
    unloadable_library = "unloadable-library" from None: "The loader finds a library and refuses it",
    missing_symbol_version = "missing-symbol-version" from None: "A library is too old for a symbol version",
    missing_symbol = "missing-symbol" from None: "Nothing in the process defines a symbol",
    foreign_extension = "foreign-extension" from None: "A package's native code is built for another interpreter or system",
    damaged_elf = "damaged-elf" from None: "An ELF file is cut short or malformed",
    unexpected_copy = "unexpected-copy" from Plausible: "Another copy wins than --expect names",
    shared_with_host = "shared-with-host" from Sure: "Under Apptainer, the host's files take the place of the image's",
    mpi_mismatch = "mpi-mismatch" from Plausible: "The image's MPI does not suit its launcher, Slurm or the host's",
    driver_stub = "driver-stub" from None: "A link-time stub is loaded at run time",
    driver_in_image = "driver-in-image" from None: "Driver files in the image beat the host's",
    driver_not_delivered = "driver-not-delivered" from None: "The runtime does not deliver a driver library",
    host_library_mismatch = "host-library-mismatch" from None: "The host's libraries do not fit the image",
    driver_too_old = "driver-too-old" from Reached: "The driver is too old for the CUDA in use",
    no_kernel_image = "no-kernel-image" from None: "There is no code for the GPU",
    unfit_compiler = "unfit-compiler" from Reached: "A compiler in the image does not know the GPU",
    ptx_too_new = "ptx-too-new" from Reached: "The driver cannot compile the only code that fits",
    host_refused = "host-refused" from None: "NVIDIA's hook refuses to start the container",
    cpu_fallback = "cpu-fallback" from None: "A GPU image silently computes on the CPU",
    conflicting_wheels = "conflicting-wheels" from None: "Two wheels claim one native file",
    library_too_old = "library-too-old" from None: "A library of CUDA or ROCm is too old for what uses it",
    mixed_cuda = "mixed-cuda" from None: "Parts of different CUDA releases meet in a process",
    missing_compiler = "missing-compiler" from Reached: "What is needed to compile at run time is absent",
    shell_environment = "shell-environment" from None: "The image behaves differently in a shell",
    jit_only = "jit-only" from None: "The GPU is only served by compiling PTX",
    unmet_requirement = "unmet-requirement" from None: "A package asks for another version, or an absent package",
    unknown_environment = "unknown-environment" from None: "A search path is only known at run time",
    unknown_target = "unknown-target" from Reached: "A GPU or toolkit is newer than the tables",
}

pub fn run<'a>(analysis: &'a Analysis, shell: Option<&ShellView>) -> Checked<'a> {
    let users = GpuUsers::find(analysis);
    let mismatches = GpuHost::target(analysis).mismatches(users.all());
    let input = CheckInput { analysis, users: &users, mismatches: &mismatches, shell };
    let mut sink = Sink::new(analysis);
    for rule in RULES {
        sink.begin(rule.id, rule.floor);
        (rule.check)(input, &mut sink);
    }
    let Graded { mut findings, hidden, paths } = grading::grade_all(analysis, sink);
    // Where an entry script sets the library path, a change to the image's may be lost.
    if let Some(script) = &analysis.entry.launch.path_set_by {
        for finding in &mut findings {
            if finding.remedies.iter().flatten().any(|it| it.variable() == Some(LIBRARY_PATH)) {
                finding.fix.advice.push(Advice::ScriptSetsPath(script.clone()));
            }
        }
    }
    let shown = findings.iter().flat_map(Finding::faults);
    let faults = shown.chain(hidden.iter().map(|it| &it.fault)).cloned().collect();
    Checked { findings, hidden, faults, paths, users }
}

/// Runs the rules under each of a target's runtimes. The findings are those of all, and the rest is
/// of the first. `None` if there is no analysis.
pub fn run_all<'a>(analyses: &'a [Analysis], shell: Option<&ShellView>) -> Option<Checked<'a>> {
    let mut all: Vec<_> = analyses.iter().map(|analysis| run(analysis, shell)).collect();
    let mut modes = Vec::new();
    for (analysis, checked) in analyses.iter().zip(&mut all) {
        let findings = std::mem::take(&mut checked.findings);
        modes.push(UnderRuntime { analysis, paths: &checked.paths, findings });
    }
    let findings = grading::join_runtimes(&modes);
    Some(Checked { findings, ..all.into_iter().next()? })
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
