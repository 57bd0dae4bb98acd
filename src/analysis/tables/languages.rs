//! How the runtimes of other languages start, and where they find their code.

use serde::Deserialize;

use super::{Globs, Names, Spot};
use facts::code::Language;

/// A program that runs code in another language than Python and the shell's.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Interpreter {
    pub language: Language,
    /// The names of its real file.
    pub names: Names,
    /// Options that take the next argument, besides those of the lists below.
    #[serde(default)]
    pub valued_options: Vec<String>,
    /// Their value is the code to run.
    #[serde(default)]
    pub code_options: Vec<String>,
    /// Their value is the file to run.
    #[serde(default)]
    pub script_options: Vec<String>,
    /// Their value is a module to import first.
    #[serde(default)]
    pub import_options: Vec<String>,
    /// Their value is more places to search.
    #[serde(default)]
    pub path_options: Vec<String>,
    /// With one of these it runs none of the application's code, or finds it in another way.
    #[serde(default)]
    pub unfollowed_options: Vec<String>,
    /// The variables that hold more options.
    #[serde(default)]
    pub option_variables: Vec<String>,
    /// Where modules are looked for.
    #[serde(default)]
    pub search: Vec<Spot>,
    /// The modules that are part of the program.
    #[serde(default)]
    pub built_in: Names,
    /// What it imports before any code. It goes on without them.
    #[serde(default)]
    pub default_imports: Vec<String>,
    /// The files that came with a package, and are not the application's own.
    #[serde(default)]
    pub installed: Globs,
    /// The files that it reads its settings from, and the directories with more.
    #[serde(default)]
    pub settings: Vec<Spot>,
    /// The programs that it needs to run code.
    #[serde(default)]
    pub runs: Vec<Spot>,
}

/// A package manager that runs a project's scripts, or the programs of its packages.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskRunner {
    pub names: Names,
    /// The words before the name of a script in `package.json`.
    #[serde(default)]
    pub run_words: Vec<String>,
    /// The scripts that need no such word.
    #[serde(default)]
    pub tasks: Names,
    /// The words before a program. An empty one stands for none.
    #[serde(default)]
    pub exec_words: Vec<String>,
    /// The directories of those programs, relative to the working directory or one above it.
    pub program_dirs: Vec<Spot>,
    /// The options that change nothing of what is run.
    #[serde(default)]
    pub idle_options: Vec<String>,
}

/// A server that loads an application from a file in its working directory.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScriptServer {
    pub language: Language,
    /// Each is a script's name, and perhaps its first argument.
    pub commands: Vec<String>,
    pub loads: String,
}

/// A library whose plug-ins a variable or a file of settings names.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NamedPlugin {
    pub sonames: Names,
    /// The program must import one of these, if any are given.
    #[serde(default)]
    pub callers_of: Vec<String>,
    /// It names the one plug-in that is loaded at the start. `default` does if it is not set.
    pub variable: Option<String>,
    pub default: Option<String>,
    /// The first of these that exists names plug-ins that are loaded on use, each after `key`.
    #[serde(default)]
    pub settings: Vec<Spot>,
    pub key: Option<String>,
    /// Where a plug-in is looked for, with `{}` for its name.
    pub places: Vec<Spot>,
}

/// The functions and classes that a PHP extension adds, besides those that start with its name.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PhpExtensions {
    /// By extension, in lower case.
    pub names: std::collections::BTreeMap<String, Names>,
}

/// Node packages that pick their add-on by code, which is not read.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeAddons {
    /// Whoever requires one of these has it load an add-on.
    #[serde(default)]
    pub loaders: Names,
    /// These are of no use without one of their add-ons.
    #[serde(default)]
    pub packages: Names,
}
