//! The programs in which an entry point may end, and what each of them goes on to run.

use serde::Deserialize;

use super::{Names, Source};

/// Programs and modules after which it is open what the container does.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Toolbox {
    /// Of a program, a Python script, or a module that `python -m` runs.
    #[serde(default)]
    pub names: Names,
    /// Frameworks that import what their configuration names, if an application imports them.
    #[serde(default)]
    pub modules: Names,
    /// It waits for its user, rather than running code that is not followed.
    #[serde(default)]
    pub is_interactive: bool,
    #[serde(rename = "source")]
    _source: Source,
}

/// A Python program that imports the application that its arguments name.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PythonLauncher {
    /// Of its script, or of the module that `python -m` runs.
    pub names: Names,
    pub runs: Argument,
    /// Names the application if no argument does.
    pub variable: Option<String>,
    /// If the application is a package, this module of it is imported too.
    pub submodule: Option<String>,
    /// Options whose value may look like an application, and is none.
    #[serde(default)]
    pub other_options: Vec<String>,
    /// Options whose value is a directory to import from.
    #[serde(default)]
    pub dir_options: Vec<String>,
    #[serde(rename = "source")]
    _source: Source,
}

/// Which argument names the application.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Argument {
    /// The one of the form `MODULE:NAME`.
    Object,
    /// The first that ends in `.py`.
    Script,
    /// The value of one of these options.
    Options(Vec<String>),
}

/// Modules that come with Python. Some are built into the interpreter, and so have no file.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StandardModules {
    pub names: Names,
    #[serde(rename = "source")]
    _source: Source,
}
