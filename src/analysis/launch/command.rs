//! What following a container's start gives: a tree of the commands that lead to one another.

use std::sync::Arc;

use super::barrier::Barrier;
use super::changes::Changes;
use crate::deployment::Role;
use crate::graph::{Gap, NodeId, Site, Step};
use facts::elf::Abi;
use facts::image::{DataKind, Node, Unreachable};
use loader::Environ;

pub struct Launch {
    /// A command comes after the one that starts it.
    pub commands: Vec<Command>,
    /// The command of the image's entry point, if it has one.
    pub entry_point: Option<CommandId>,
    /// One command for each `--entry`, or for each script that was asked for, in their order.
    pub stated: Vec<CommandId>,
    /// The health check, the probes and the hooks.
    pub sides: Vec<(Role, CommandId)>,
    /// One command for each SCIF app or Python script that a user may run.
    pub chosen: Vec<CommandId>,
    /// Where the entry point ends up: the programs that the container is there to run, or the
    /// commands at which following failed or stopped. There are several if a script may choose.
    pub ends: Vec<CommandId>,
    /// What the container's main program runs with.
    pub environ: Arc<Environ>,
    /// The directories given to `ldconfig`, if an entry script runs it.
    pub ldconfig: Option<Vec<String>>,
    /// The files that the commands copy, link or write, in their order.
    pub placed: Vec<(String, Node)>,
    /// What else the entry point may have done to the files.
    pub changes: Changes,
    /// The entry script that last set the library path.
    pub path_set_by: Option<String>,
    /// The first limit that cut the following short.
    pub exceeded: Option<Exceeded>,
}

/// A position in `Launch::commands`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CommandId(pub(super) usize);

pub struct Command {
    pub parent: Option<CommandId>,
    /// The module in its parent that starts it, if a follower has handed it back.
    pub caller: Option<NodeId>,
    /// How its parent comes to run it. This says nothing of how the parent is reached.
    pub step: Step,
    /// As it is written, such as `uvicorn` or `/start.sh`.
    pub name: String,
    /// It is what the `#!` line of its parent names, or what `env` makes of that line.
    pub is_interpreter: bool,
    /// Its failure seems to be survived, but may yet stop its parent or keep that waiting.
    pub may_decide_end: bool,
    pub outcome: Outcome,
}

pub enum Outcome {
    /// An ELF program starts. The children of a shell or a launcher are what it runs.
    Program(Box<Start>),
    /// The script in this file starts. Its child is its interpreter.
    Script(String),
    /// One of its children runs, and it is not known which.
    AnyOf,
    Failure(Failure),
    Unknown(Gap),
}

/// An ELF program that gets started.
#[derive(Clone)]
pub struct Start {
    /// As it was found, with its links unresolved.
    pub program: String,
    pub arguments: Vec<String>,
    pub environ: Arc<Environ>,
    pub uid: u32,
    /// The dynamic loader that was run to start it, in the place of the one that it names.
    pub loader: Option<String>,
    /// What runs it has first installed the Python packages that its project lacks.
    pub has_installed_packages: bool,
    /// The command that it runs has been followed, as its child.
    pub is_handed_over: bool,
    /// A script gives it its input, which is its program if it is an interpreter without one.
    pub is_fed: bool,
    /// What the commands before it may have done to the files.
    pub changes: Changes,
}

/// A command that cannot be started, or a script that cannot go on.
pub struct Failure {
    /// The file at fault, or the name that was looked for.
    pub path: String,
    pub obstacle: Obstacle,
    /// The scripts that lead to it, outermost first.
    pub through: Vec<String>,
    /// The line that fails, if it is in a script.
    pub site: Option<Site>,
    /// What runs it, if that is not the container's own command.
    pub role: Option<Role>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    NotOnPath {
        path_variable: String,
    },
    Unreachable(Unreachable),
    NotAFile,
    NoExecuteBit,
    /// It has an execute bit, but not for this user; or a script is not readable.
    NotForUser,
    OtherArchitecture(Abi),
    NotAProgram(DataKind),
    Damaged(String),
    CarriageReturn,
    /// Its `#!` line leads back to the script itself.
    OwnInterpreter,
    /// `.` or `source` cannot read the file.
    NothingToSource(Unreachable),
    /// `cd` cannot enter the directory.
    NoDirectory(Unreachable),
    /// The path is the name of a builtin that bash has and this shell lacks.
    BashBuiltin {
        shell: &'static str,
    },
    /// The script stops at an expansion or an option that bash has and this shell lacks.
    BashSyntax {
        shell: &'static str,
        construct: String,
    },
    /// The shell cannot parse the script.
    Syntax {
        /// As in "unexpected `fi`".
        what: String,
        /// The shell that reads it, if bash would take the script.
        instead_of_bash: Option<&'static str>,
    },
    /// The path is `conda activate` or the like, in a shell that lacks the function of that name.
    NoCondaHook,
    /// The path is the name of a conda environment that is nowhere in the image.
    NoEnvironment,
    /// The path is the name of a module for which there is no modulefile.
    NoModulefile,
    /// The path is the name of a user to switch to, which the image does not define.
    NoUser,
    /// The path is a shell such as `nologin`, to which `su` gives this user's command.
    NoLoginShell(String),
    /// The path is a file or a directory without which a supervisor does not start.
    NoSettings,
    /// The script tests for the file, and gives up without it.
    Insisted,
    /// The path is a `package.json` that is not there.
    NoProject,
    /// The path is a `package.json` without a script of this name.
    NoTask(String),
    /// A redirection or a file tool cannot write to the path.
    Unwritable(Barrier),
}

/// A limit of `base::limits` that a script went past.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exceeded {
    /// What is counted, in the plural: "steps in one script".
    pub what: &'static str,
    pub limit: usize,
    pub script: String,
}

impl Launch {
    pub fn iter(&self) -> impl Iterator<Item = (CommandId, &Command)> {
        (0..).map(CommandId).zip(&self.commands)
    }

    pub fn command_at(&self, position: usize) -> Option<(CommandId, &Command)> {
        Some((CommandId(position), self.commands.get(position)?))
    }
}

impl Start {
    pub fn argv(&self) -> Vec<String> {
        [std::slice::from_ref(&self.program), &self.arguments].concat()
    }
}

impl Command {
    /// The line that runs it.
    pub fn site(&self) -> Option<Site> {
        self.step.site().cloned()
    }

    /// The program or the script that starts.
    pub fn file(&self) -> Option<&str> {
        match &self.outcome {
            Outcome::Program(start) => Some(&start.program),
            Outcome::Script(file) => Some(file),
            _ => None,
        }
    }

    pub fn start(&self) -> Option<&Start> {
        if let Outcome::Program(start) = &self.outcome { Some(start) } else { None }
    }
}

impl CommandId {
    pub fn index(self) -> usize {
        self.0
    }
}

impl std::ops::Index<CommandId> for Launch {
    type Output = Command;

    fn index(&self, id: CommandId) -> &Command {
        &self.commands[id.0]
    }
}
