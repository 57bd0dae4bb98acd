//! The general forms of row, into which new knowledge goes. `docs/tables-forms.md` describes each key.
//!
//! Each says of something what it goes on to need, `when` it does, and `only_if` what holds.

use serde::Deserialize;

use super::{Condition, FirstOf, MpiLauncher, Names, Spot};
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

/// Each of the `wanted` patterns is for one argument, or for two with a space between them.
fn is_command(names: &Names, wanted: Option<&Names>, program: &str, given: &[String]) -> bool {
    names.matches(path::file_name(program))
        && wanted.is_none_or(|wanted| {
            given.iter().any(|word| wanted.matches(word))
                || given.windows(2).any(|pair| wanted.matches(&pair.join(" ")))
        })
}

/// A program that starts another: the command in its arguments, or the one that `to` names.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Starts {
    pub names: Names,
    /// The word that must come before the command, as the `run` of `uv run` does.
    pub command_word: Option<String>,
    /// How many arguments come between the options and the command.
    #[serde(default)]
    pub operands: usize,
    /// The options without a value. If they are listed, an option that no list has is not passed over.
    pub flags: Option<Vec<String>>,
    #[serde(default)]
    pub valued_options: Vec<String>,
    /// Options that take two values.
    #[serde(default)]
    pub paired_options: Vec<String>,
    /// With one of these it is not known what it starts, or how.
    #[serde(default)]
    pub unfollowed_options: Vec<String>,
    /// Their value is the directory to work in.
    #[serde(default)]
    pub dir_options: Vec<String>,
    /// Their value is `NAME` or `NAME=VALUE`, a variable for the command.
    #[serde(default)]
    pub export_options: Vec<String>,
    /// Options and variables that name files of further variables.
    #[serde(default)]
    pub env_file_options: Vec<String>,
    /// What names the user that the command runs as.
    pub user: Option<UserArgument>,
    /// Where the command's Python or conda environment may be, if it is run in one.
    pub environments: Option<Vec<Spot>>,
    /// Their value is the `{name}` in those, which is otherwise `default`.
    #[serde(default)]
    pub name_options: Vec<String>,
    /// Without an environment it runs the command as it is.
    #[serde(default)]
    pub may_use_path: bool,
    /// It first installs what the environment lacks, unless one of these options or variables is set.
    #[serde(default)]
    pub installs_unless: Vec<String>,
    /// It gives a `.py` file or `-m` to Python.
    #[serde(default)]
    pub runs_scripts: bool,
    /// A command that is no program may be defined in the project's manifest.
    #[serde(default)]
    pub has_tasks: bool,
    /// It passes its arguments to the first of these programs whose directory exists.
    pub to: Option<Vec<Spot>>,
    /// What it joins to the front of its script's name as it does so.
    pub script_option: Option<String>,
    /// Their value is code, which takes the place of that script.
    #[serde(default)]
    pub code_options: Vec<String>,
    pub mpi: Option<MpiLauncher>,
    #[serde(default)]
    pub when: When,
    #[serde(default)]
    pub only_if: Vec<Condition>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UserArgument {
    FirstOperand,
    Option(String),
}

impl Starts {
    /// Whether it does no work of its own besides starting the command, as `tini` and `gosu` do.
    pub fn is_plain_launcher(&self) -> bool {
        self.environments.is_none() && self.to.is_none() && self.mpi.is_none()
    }
}
