//! The programs in which an entry point may end, and what each of them goes on to run.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{FirstOf, Names};
use facts::base::version::Version;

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
    /// It waits for its user if it is given nothing to run.
    #[serde(default)]
    pub is_interpreter: bool,
    /// It waits for its user, rather than running code that is not followed.
    #[serde(default)]
    pub is_interactive: bool,
}

/// A Python program that imports the application that its arguments name.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PythonLauncher {
    /// Of its script, or of the module that `python -m` runs.
    pub names: Names,
    /// If there are any, the row only holds where one of them is the first operand.
    #[serde(default)]
    pub command_words: Vec<String>,
    pub runs: Argument,
    pub manifest: Option<Manifest>,
    /// Options whose values are modules or files, with commas between them, that it imports first.
    #[serde(default)]
    pub preload_options: Vec<String>,
    /// Options whose value is `MODULE:NAME`, and goes before whatever else names the application.
    #[serde(default)]
    pub object_options: Vec<String>,
    /// With one of these, it runs or installs code that is not followed.
    #[serde(default)]
    pub unread_options: Vec<String>,
    /// Options whose value it gives to a function, which an `imports` row with `by_prefix` has.
    #[serde(default)]
    pub passes: BTreeMap<String, String>,
    /// Names the application if no argument does.
    pub variable: Option<String>,
    /// If the application is a package, this module of it is imported too.
    pub submodule: Option<String>,
    /// Options whose value may look like an application, and is none.
    #[serde(default)]
    pub other_options: Vec<String>,
    /// Options whose value is a directory to import from. One that starts with `$` is a variable.
    #[serde(default)]
    pub dir_options: Vec<String>,
    /// The same, for a directory to work in.
    #[serde(default)]
    pub chdir_options: Vec<String>,
    /// With one of these, the application is a module rather than a script.
    #[serde(default)]
    pub module_options: Vec<String>,
    /// With this, the object is a function that is called.
    pub factory_option: Option<String>,
    /// Functions that are called if the module has no variable `app`.
    #[serde(default)]
    pub factories: Vec<String>,
    /// Options whose value is a class to import, or a key of `class_names`.
    #[serde(default)]
    pub class_options: Vec<String>,
    #[serde(default)]
    pub class_names: BTreeMap<String, String>,
    /// A variable that holds further arguments.
    pub more_arguments: Option<String>,
    pub configuration: Option<Configuration>,
    /// The files that are tried if nothing names the application.
    #[serde(default)]
    pub defaults: Vec<String>,
    /// A file is imported as a module, rather than run as `__main__`.
    #[serde(default)]
    pub imports_file: bool,
    /// Modules that it imports by a computed name.
    #[serde(default)]
    pub imports: Vec<FirstOf>,
}

/// A Python file that a launcher runs, whose variables stand for its long options.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Configuration {
    pub options: Vec<String>,
    /// It is run if it is there and no option names another.
    pub file: String,
    /// The variable that names the application.
    pub application: String,
}

/// A file of YAML or TOML that names the application.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// They are looked for in a directory that is named, or else in the working directory.
    #[serde(default)]
    pub files: Vec<String>,
    pub keys: Vec<String>,
    /// With one of these, the application gets code from elsewhere.
    #[serde(default)]
    pub unread_keys: Vec<String>,
    /// For some of the files, the directory beside them in which the code lies.
    #[serde(default)]
    pub code_dirs: BTreeMap<String, String>,
}

/// Which argument names the application.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Argument {
    /// The one of the form `MODULE:NAME`.
    Object,
    /// The first that ends in `.py`.
    Script,
    /// The first, which is `MODULE.FUNCTION`.
    Handler,
    /// It is its own application.
    Itself,
    /// The value of one of these options.
    Options(Vec<String>),
}

/// A framework that makes the commands of a program from decorated functions.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PythonCommands {
    pub packages: Names,
    /// The names of its decorators.
    pub commands: Vec<String>,
    #[serde(default)]
    pub groups: Vec<String>,
    /// The methods of an application that add another to it as a group.
    #[serde(default)]
    pub mounts: Vec<String>,
    /// A class whose instances are groups.
    pub application: Option<String>,
}

/// Packages after whose import there are top-level modules that have no file on `sys.path`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PythonHook {
    #[serde(default)]
    pub after: Vec<String>,
    #[serde(default)]
    pub supplies: Names,
    /// The modules to which compiled code adds names, or in whose place the hook puts others.
    #[serde(default)]
    pub fills: Names,
}

/// Names in the standard library that not every version of Python has, and whose code is not read.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StandardNames {
    pub names: Vec<String>,
    pub versions: super::Range,
}

/// Modules that come with Python.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StandardModules {
    /// The public ones, of any version and platform.
    #[serde(default)]
    pub names: Names,
    /// Built into every interpreter, so that no file can take their place.
    #[serde(default)]
    pub core: Names,
    /// Written in C, so that they may be built in and have no file.
    #[serde(default)]
    pub compiled: Names,
    /// Those in C that a build leaves out if it lacks their library.
    #[serde(default)]
    pub optional: Names,
}

/// Modules that a version of Python no longer has.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RemovedModules {
    pub version: Version,
    pub names: Names,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModuleProviders {
    /// For a module, what to give to pip.
    #[serde(default)]
    pub distributions: BTreeMap<String, String>,
    /// The modules whose distributions have their names, separated by white space.
    #[serde(default)]
    pub named_alike: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SoughtLibraries {
    /// For a name that is given to `find_library`, the library that is meant.
    pub sonames: BTreeMap<String, String>,
}
