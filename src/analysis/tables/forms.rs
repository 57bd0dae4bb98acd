//! The general forms of row, into which new knowledge goes. `docs/tables-forms.md` describes each key.
//!
//! Each says of something what it goes on to need, `when` it does, and `only_if` what holds.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Condition, FirstOf, Names, Range, Spot};
use facts::base::path;
use facts::base::when::When;

/// Libraries that something opens with `dlopen`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Loads {
    /// The sonames or names of the files that open them, whenever those are loaded.
    #[serde(default)]
    pub files: Names,
    /// So does any program or module that imports one of these symbols.
    #[serde(default)]
    pub callers_of: Vec<String>,
    /// So does an application of this kind.
    pub application: Option<ApplicationKind>,
    /// So does a program of this name that a command starts with one of the `arguments`.
    #[serde(default)]
    pub programs: Names,
    pub arguments: Option<Names>,
    pub libraries: Vec<FirstOf<Spot>>,
    /// Relative places start at the first of these directories that exists.
    #[serde(default)]
    pub among: Vec<Spot>,
    /// The library whose search path is used, and without which the row does not hold.
    pub through: Option<String>,
    /// Each library relies on the symbols of those before it, so the first miss is the last.
    #[serde(default)]
    pub global: bool,
    #[serde(default)]
    pub when: When,
    #[serde(default)]
    pub only_if: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ApplicationKind {
    /// Java code in a JAR. Paths are relative to the runtime's home.
    Jar,
    /// Any .NET code. Paths are relative to the framework's directory.
    Dotnet,
    /// The same, unless it runs in invariant mode.
    DotnetWithCultures,
}

impl Loads {
    pub fn is_for_command(&self, program: &str, arguments: &[String]) -> bool {
        is_command(&self.programs, self.arguments.as_ref(), program, arguments)
    }
}

/// Files of JSON with an object that maps the names of modules to whether they are imported.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EnabledModules {
    /// Patterns, in which a relative one starts at the interpreter's prefix.
    pub files: Vec<String>,
    /// A JSON pointer.
    pub at: String,
}

/// Modules that Python code imports under a name which no statement shows.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Imports {
    /// The modules that import them as they are imported themselves.
    #[serde(default)]
    pub modules: Names,
    /// The functions and classes that do so when they are called, each by its top-level package
    /// and its own name.
    #[serde(default)]
    pub calls: Vec<String>,
    /// The names whose mere use by the application leads to that. They are written as `calls` are.
    #[serde(default)]
    pub uses: Vec<String>,
    /// If there are any, the row only holds where one of these distributions is installed.
    #[serde(default)]
    pub packages: Option<Names>,
    #[serde(default)]
    pub versions: Range,
    #[serde(default)]
    pub imports: Vec<FirstOf>,
    /// The keyword of the argument at `position`, which as a string is `MODULE` or `MODULE:OBJECT`.
    pub argument: Option<String>,
    #[serde(default)]
    pub position: usize,
    /// If that argument is a function, it is called.
    #[serde(default)]
    pub calls_argument: bool,
    /// If this is given, the start of that argument chooses the module.
    #[serde(default)]
    pub by_prefix: BTreeMap<String, FirstOf>,
    /// The keyword of an argument that is a directory to import from.
    pub dir_argument: Option<String>,
    pub plugin: Option<ChosenPlugin>,
    pub enabled: Option<EnabledModules>,
    /// An environment variable that names a module of settings.
    pub settings_variable: Option<String>,
    #[serde(default)]
    pub settings: Vec<Setting>,
    #[serde(default)]
    pub when: When,
    #[serde(default)]
    pub only_if: Vec<Condition>,
}

/// A library that a call opens, and that an environment variable chooses.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChosenPlugin {
    /// A pattern below the package's directory, with `{}` for the variable's value.
    pub file: String,
    pub variable: String,
    pub default: String,
}

/// A variable that names modules or classes to import.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setting {
    /// The keys of dictionaries follow behind dots.
    pub name: String,
    /// These are imported too from each package, if it has them.
    #[serde(default)]
    pub submodules: Vec<String>,
    /// It names no module, and is given to this function, which a row with `by_prefix` has.
    pub passed_to: Option<String>,
    /// It is only sure to be used once one of these modules has been imported.
    #[serde(default)]
    pub after: Vec<String>,
}

/// Programs that something runs, in code which is not read.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Requires {
    /// The programs and scripts that run them, if they are started with one of the `arguments`.
    #[serde(default)]
    pub programs: Names,
    pub arguments: Option<Names>,
    /// So do these Python modules and functions, which are named as in `Imports`.
    #[serde(default)]
    pub modules: Names,
    #[serde(default)]
    pub calls: Vec<String>,
    pub commands: Vec<FirstOf<Spot>>,
    /// The commands are Pythons, and each is only run to import these.
    pub python_files: Option<PythonFiles>,
    #[serde(default)]
    pub when: When,
    #[serde(default)]
    pub only_if: Vec<Condition>,
}

/// The modules that a compiled server finds in a directory, and imports.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PythonFiles {
    /// Their values are the directories.
    pub dir_options: Vec<String>,
    /// Below each of those.
    pub pattern: String,
    /// What it adds to `sys.path`, from its own real directory.
    pub search: String,
}

impl Requires {
    pub fn is_for_command(&self, program: &str, arguments: &[String]) -> bool {
        is_command(&self.programs, self.arguments.as_ref(), program, arguments)
    }
}

/// Each of the `wanted` patterns is for one argument, or for two with a space between them.
fn is_command(names: &Names, wanted: Option<&Names>, program: &str, given: &[String]) -> bool {
    names.matches(path::file_name(program))
        && wanted.is_none_or(|wanted| {
            given.iter().any(|word| wanted.matches(word))
                || given.windows(2).any(|pair| wanted.matches(&pair.join(" ")))
        })
}

/// What a tool that prepares a container may do to its files.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Writes {
    /// The programs, scripts and Python modules, if they are started with one of the `arguments`.
    pub programs: Names,
    pub arguments: Option<Names>,
    /// It may write anything at and below these.
    #[serde(default)]
    pub places: Vec<Spot>,
    /// Their value takes the place of `{cwd}` in those.
    #[serde(default)]
    pub dir_options: Vec<String>,
    /// It writes the files that its operands name, less any of these endings.
    pub operands_without: Option<Vec<String>>,
    pub installs: Option<Installs>,
    /// It makes source files whose names its arguments do not give.
    #[serde(default)]
    pub generates: bool,
}

/// From least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Installs {
    /// The packages of a language, and their commands.
    Modules,
    Anything,
}

impl Writes {
    pub fn is_for_command(&self, program: &str, arguments: &[String]) -> bool {
        is_command(&self.programs, self.arguments.as_ref(), program, arguments)
    }
}

/// A directory that a Python package has to write to, such as its cache.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stores {
    /// What reports call the directory.
    pub what: String,
    /// The functions, classes and decorators that need it, named as in `Imports`.
    pub calls: Vec<String>,
    /// The call only needs it if this argument is true.
    pub keyword: Option<String>,
    /// It does without if it is given one of these.
    #[serde(default)]
    pub unless_keywords: Vec<String>,
    /// It does without if this argument, which may also come first, is a path.
    pub unless_path: Option<String>,
    /// It takes the first place that is not an unset variable's. The first one is what a fix sets.
    pub places: Vec<Spot>,
    /// It goes on to the next place if it cannot write to one.
    #[serde(default)]
    pub falls_back: bool,
    /// A directory with files in it may have all that is needed.
    #[serde(default)]
    pub may_be_filled: bool,
    #[serde(default)]
    pub when: When,
    #[serde(default)]
    pub only_if: Vec<Condition>,
}
