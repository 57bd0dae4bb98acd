//! What packages and libraries open at run time. `docs/tables-python.md` describes each key for users.

use serde::Deserialize;

use super::compilers::{NotOlder, ToolNeed};
use super::{Base, FirstOf, Globs, Names, Range, Spot, Vendor};
use facts::base::when::When;

/// Facts about a Python package. Every row that matches applies. Paths are relative to its
/// `site-packages`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PackageRow {
    pub names: Names,
    #[serde(default)]
    pub versions: Range,
    /// Where it states its CUDA version, if not in its name or requirements.
    pub cuda: Option<Constant>,
    pub cudnn: Option<Constant>,
    pub gpu: Option<GpuUse>,
    /// Whose GPUs `gpu` speaks of.
    #[serde(default)]
    pub vendor: Vendor,
    /// The package whose version it has, and for whose release alone it is built.
    pub released_with: Option<String>,
    /// The releases of other packages beside which its import fails, in code that is not read.
    #[serde(default)]
    pub refuses: std::collections::BTreeMap<String, Range>,
    #[serde(default)]
    pub required: Globs,
    #[serde(default)]
    pub on_use: Globs,
    #[serde(default)]
    pub optional: Globs,
    /// Sonames that only optional features need.
    #[serde(default)]
    pub optional_libraries: Names,
    /// Its files that it loads, in this order, before any other.
    #[serde(default)]
    pub first: Vec<String>,
    #[serde(default)]
    pub preloads: Vec<Opens>,
    #[serde(default)]
    pub opens: Vec<Opens>,
    /// Where it looks for a CUDA library that one of its files is linked to, before loading that file.
    #[serde(default)]
    pub linked_search: Vec<Spot>,
    /// Where it looks for such a library after the loader has failed to find it.
    #[serde(default)]
    pub fallback_search: Vec<Spot>,
    /// Where it looks for such a library only if the user's code asks it to.
    #[serde(default)]
    pub user_search: Vec<Spot>,
    /// The function with which it does.
    pub user_search_call: Option<String>,
    /// Sonames that mark another package's file as an extension of this one.
    #[serde(default)]
    pub hosts: Names,
    pub variant: Option<Variant>,
    /// It refuses to load beside this package if their CUDA majors differ.
    pub same_cuda_as: Option<String>,
    /// Packages of which any one gives it the GPU in place of `gpu_files`.
    pub gpu_plugin: Option<Names>,
    /// Its plug-in must have the same version.
    #[serde(default)]
    pub exact_plugin: bool,
    /// Without one of these files it is a build for the CPU.
    pub gpu_files: Option<Globs>,
    /// The same if one of these has no GPU code, for a package that is often meant for the CPU.
    #[serde(default)]
    pub gpu_code_in: Globs,
    #[serde(default)]
    pub compiles_with: Vec<ToolNeed>,
    /// Variables that keep the functions of `compiles_for` from compiling.
    #[serde(default)]
    pub compiles_for_unless: Vec<String>,
    /// Variables under which the package compiles nothing, as with a simulator.
    #[serde(default)]
    pub compiles_unless: Vec<String>,
    /// Other packages that compile whenever this one is used.
    #[serde(default)]
    pub compiles_through: Names,
    #[serde(default)]
    pub not_older: Vec<NotOlder>,
    /// The row's tools and `not_older` only count where the application calls one of these.
    #[serde(default)]
    pub only_for: Vec<String>,
    /// Functions of other packages, such as `torch.compile`, whose call makes this one compile.
    #[serde(default)]
    pub compiles_for: Vec<String>,
}

impl PackageRow {
    pub fn tools(&self) -> impl Iterator<Item = &ToolNeed> {
        self.compiles_with.iter()
    }

    /// The functions whose calls it gives a meaning to.
    pub fn functions(&self) -> impl Iterator<Item = &String> {
        self.compiles_for.iter().chain(&self.only_for).chain(&self.user_search_call)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GpuUse {
    /// Nobody installs it but for the GPU.
    Always,
    /// The one wheel serves both, so its GPU path only counts in an image made for a GPU.
    InGpuImages,
    /// It falls back to the CPU, so another package's CUDA libraries do not show that it should
    /// use a GPU.
    IfPossible,
}

/// A quoted value after `key` in one of the package's files.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Constant {
    pub file: String,
    pub key: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Opens {
    /// The file on whose behalf they are opened; none if it is the package's Python code.
    #[serde(default)]
    pub caller: Globs,
    /// Sonames, or names such as `cublas` that become the soname for the package's CUDA version.
    pub libraries: Vec<FirstOf>,
    #[serde(default = "by_caller")]
    pub search: Vec<Spot>,
    #[serde(default)]
    pub when: When,
}

fn by_caller() -> Vec<Spot> {
    vec![Spot { base: Base::Caller, rest: String::new() }]
}

/// One file of many is loaded, by the CUDA version of another package.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Variant {
    /// `{cuda}` or `{rocm}` stands for the version without its dot.
    pub file: String,
    pub follows: String,
    /// An environment variable that overrides the version.
    pub variable: Option<String>,
    /// Without an exact match it takes the nearest of the same major.
    #[serde(default)]
    pub nearest: bool,
}

/// What a library opens, in whichever process it is.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LibraryRow {
    /// Patterns for its soname. A copy that a wheel has renamed needs one that fits its new name.
    pub sonames: Names,
    /// The row only holds with this vendor's GPUs.
    pub vendor: Option<Vendor>,
    /// Patterns for the whole names in its data that it opens.
    #[serde(default)]
    pub opens_strings: Names,
    /// Names ending in `.so`, tried with its own version appended, then with less and less of it.
    #[serde(default)]
    pub opens_versioned: Vec<String>,
    /// Patterns for files that it opens in the program's directory and in its own.
    #[serde(default)]
    pub opens_beside: Names,
    /// Where it looks for those instead. A relative directory starts at its own.
    #[serde(default)]
    pub plugin_dirs: Vec<Spot>,
    /// Names of which it opens the first that is found. With `variable` set, those with `{}` count.
    #[serde(default)]
    pub opens_if_there: Vec<String>,
    pub variable: Option<String>,
    #[serde(default)]
    pub when: When,
    /// Python packages that load what it opens from its own directory, when they load it by path.
    #[serde(default)]
    pub helped_by: Names,
    /// It first looks among what is loaded, so a copy that a wheel renamed and links to will do.
    #[serde(default)]
    pub takes_renamed: bool,
    /// All that it opens must come from one release.
    #[serde(default)]
    pub one_release: bool,
}

/// Wheels that write the same files, one built for the CPU and one for the GPU.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Twins {
    pub cpu: Names,
    pub gpu: Names,
}
