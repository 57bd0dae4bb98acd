//! The `starts` form of row. `docs/tables-forms.md` describes each key.

use serde::Deserialize;

use super::{Condition, MpiLauncher, Names, Spot};
use facts::base::when::When;

/// A program that starts another: the command in its arguments, or the one that `to` names.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Starts {
    pub names: Names,
    /// What it does besides what the other keys say.
    pub like: Option<Like>,
    /// The row also holds for a script of that name, whose own text is then not followed.
    #[serde(default)]
    pub is_script: bool,
    /// The word that must come before the command, as the `run` of `uv run` does.
    pub command_word: Option<String>,
    /// How many arguments come between the options and the command.
    #[serde(default)]
    pub operands: usize,
    /// Each of those must fit one of these patterns, or it is not known where the command begins.
    pub operand_names: Option<Names>,
    #[serde(default)]
    pub option_places: OptionPlaces,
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
    /// With one of these it starts nothing.
    #[serde(default)]
    pub idle_options: Vec<String>,
    /// Their value is a command for a shell.
    #[serde(default)]
    pub shell_options: Vec<String>,
    /// Without a command it starts a shell.
    #[serde(default)]
    pub shell_by_default: bool,
    /// Their value is the directory to work in.
    #[serde(default)]
    pub dir_options: Vec<String>,
    /// Their value is `NAME` or `NAME=VALUE`, a variable for the command.
    #[serde(default)]
    pub export_options: Vec<String>,
    /// Options and variables that name files of further variables.
    #[serde(default)]
    pub env_file_options: Vec<String>,
    /// Their value is a directory with a file for each further variable.
    #[serde(default)]
    pub env_dir_options: Vec<String>,
    /// With one of these the command gets none of the program's variables.
    #[serde(default)]
    pub clear_options: Vec<String>,
    /// What names the user that the command runs as.
    pub user: Option<UserArgument>,
    /// `HOME` becomes that user's.
    #[serde(default)]
    pub sets_home: bool,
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

/// The launchers whose work takes code to follow, each named after its best known member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Like {
    Env,
    Chroot,
    Xargs,
    #[serde(rename = "ld.so")]
    Loader,
    StartStopDaemon,
    Su,
    Sg,
    Sudo,
    Conda,
    Pixi,
    Envdir,
    Execlineb,
    /// The commands of execline, each of which does one thing and runs the rest of its line.
    Execline,
    RunParts,
    Supervisord,
    Runit,
    Runsvdir,
    Runsv,
    S6Overlay,
    WithContenv,
}

/// Where in a command line the program's own options may stand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OptionPlaces {
    #[default]
    First,
    /// Also between its operands and the command.
    AfterOperands,
    /// Also among the command's words, up to a `--`.
    Anywhere,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UserArgument {
    FirstOperand,
    /// Its spellings, with `|` between them.
    Option(String),
}

impl Starts {
    pub fn user_options(&self) -> Vec<&str> {
        match &self.user {
            Some(UserArgument::Option(names)) => names.split('|').collect(),
            _ => Vec::new(),
        }
    }
}
