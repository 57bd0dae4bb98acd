//! The words for a command that cannot start, and for what to do about it.

use std::fmt;

use crate::deployment::Role;
use crate::graph::Site;
use crate::launch::Obstacle;
use facts::base::text::{is_known, shell_word};
use facts::elf::Abi;
use facts::image::{DataKind, Unreachable, User};

const USE_BASH: &str = "run the script with bash, as with the first line #!/bin/bash";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StartFailure {
    /// The file at fault, or the name that was looked for.
    pub file: String,
    pub obstacle: Obstacle,
    /// The script that runs it.
    pub script: Option<String>,
    /// It is what the script's `#!` line names.
    pub is_interpreter: bool,
    /// The line that fails, if it is in a script.
    pub site: Option<Site>,
    /// What runs it, if that is not the container's own command.
    pub role: Option<Role>,
    /// Of the image.
    pub uid: u32,
    pub abi: Abi,
}

impl fmt::Display for StartFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (file, state) = (&self.file, self.state());
        match &self.script {
            _ if matches!(self.obstacle, Obstacle::NoProject | Obstacle::NoTask(_)) => {
                write!(f, "the project's script cannot be run: {file} {state}")
            }
            _ if self.is_the_shells_own() || self.is_the_launchers_own() => match &self.site {
                Some(site) => write!(f, "{site} {state}"),
                None => write!(f, "the container's command {state}"),
            },
            Some(script) if self.is_interpreter => {
                write!(f, "{script} cannot start: its #! line names {file}, which {state}")
            }
            Some(script) => write!(f, "{script} runs {file}, which {state}"),
            None if let Some(role) = &self.role => write!(f, "{role} runs {file}, which {state}"),
            None if self.is_an_option() => {
                write!(f, "the command starts with the option `{file}`, and names no program")
            }
            None => write!(f, "{file} cannot start: it {state}"),
        }
    }
}

impl StartFailure {
    /// Whether the shell itself stumbles, and not a program that it starts.
    pub fn is_the_shells_own(&self) -> bool {
        matches!(
            self.obstacle,
            Obstacle::NothingToSource(_)
                | Obstacle::NoDirectory(_)
                | Obstacle::BashBuiltin { .. }
                | Obstacle::BashSyntax { .. }
                | Obstacle::Syntax { .. }
                | Obstacle::NoCondaHook
                | Obstacle::NoModulefile
                | Obstacle::Insisted
        )
    }

    /// Whether a launcher refuses what it is asked for.
    fn is_the_launchers_own(&self) -> bool {
        matches!(
            self.obstacle,
            Obstacle::NoEnvironment
                | Obstacle::NoUser
                | Obstacle::NoLoginShell(_)
                | Obstacle::NoSettings
        )
    }

    /// Whether a command has lost its program, as when `command` is written for `args`.
    fn is_an_option(&self) -> bool {
        matches!(self.obstacle, Obstacle::NotOnPath { .. }) && self.file.starts_with('-')
    }

    /// Completes "it ...".
    fn state(&self) -> String {
        let (file, user) = (&self.file, User::title(self.uid));
        match &self.obstacle {
            Obstacle::NotOnPath { path_variable } if !is_known(path_variable) => {
                "is nowhere in the image".into()
            }
            Obstacle::NotOnPath { .. } => "is not on PATH".into(),
            Obstacle::Unreachable(Unreachable::Dangling { target }) => {
                format!("is a dangling link to {target}")
            }
            Obstacle::Unreachable(Unreachable::Loop) => "is a loop of links".into(),
            Obstacle::Unreachable(Unreachable::Denied { path }) => {
                format!("is out of reach of {user}: {path} is closed to it")
            }
            Obstacle::Unreachable(_) => "does not exist".into(),
            Obstacle::NotAFile => "is a directory, or another thing that is no file".into(),
            Obstacle::NoExecuteBit => "is not executable".into(),
            Obstacle::NotForUser => format!("may not be run by {user}"),
            Obstacle::OtherArchitecture(abi) => {
                format!("is built for {}, and the image is for {}", abi.name(), self.abi.name())
            }
            Obstacle::NotAProgram(DataKind::Empty) => "is empty".into(),
            Obstacle::NotAProgram(DataKind::Text) => "is text without a #! line".into(),
            Obstacle::NotAProgram(DataKind::ScriptWithBom) => {
                "has a byte order mark before its #! line".into()
            }
            Obstacle::NotAProgram(DataKind::GitLfsPointer) => "is a Git LFS pointer".into(),
            Obstacle::NotAProgram(DataKind::ForeignProgram) => {
                "is a program for macOS or Windows".into()
            }
            Obstacle::NotAProgram(_) => "is not a program".into(),
            Obstacle::Damaged(why) => format!("is a damaged ELF file: {why}"),
            Obstacle::CarriageReturn => {
                "has CRLF line endings, so that its #! line ends in a carriage return".into()
            }
            Obstacle::OwnInterpreter => "is the script itself".into(),
            Obstacle::NothingToSource(_) => format!("sources {file}, which does not exist"),
            Obstacle::NoDirectory(Unreachable::NotADirectory) => {
                format!("changes to {file}, which is no directory")
            }
            Obstacle::NoDirectory(_) => {
                format!("changes to the directory {file}, which does not exist")
            }
            Obstacle::BashBuiltin { shell } => {
                format!("uses `{file}`, which {shell} does not have")
            }
            Obstacle::BashSyntax { shell, construct } => {
                format!("uses `{construct}`, which {shell} does not have")
            }
            Obstacle::Syntax { what, instead_of_bash: Some(shell) } => {
                format!("is written for bash, and {shell} cannot parse it: {what}")
            }
            Obstacle::Syntax { what, instead_of_bash: None } => {
                format!("has a syntax error: {what}")
            }
            Obstacle::NoEnvironment => {
                format!("needs the conda environment {file}, which does not exist")
            }
            Obstacle::NoModulefile => format!("loads the module {file}, which has no modulefile"),
            Obstacle::NoUser => format!("switches to the user {file}, which does not exist"),
            Obstacle::NoLoginShell(user) => {
                format!("gives a command to the shell of {user}, which is {file} and runs none")
            }
            Obstacle::NoSettings => format!("starts a supervisor on {file}, which does not exist"),
            Obstacle::Insisted => format!("gives up without {file}, which does not exist"),
            Obstacle::Unwritable(barrier) => format!("cannot be written, since {barrier}"),
            Obstacle::NoProject => "does not exist".into(),
            Obstacle::NoTask(task) => format!("has no script named {task}"),
            Obstacle::NoCondaHook => {
                format!("runs `{file}` in a shell that has not loaded its hook")
            }
        }
    }

    /// The command that mends it, if one does.
    pub fn command(&self) -> Option<String> {
        let word = shell_word(&self.file);
        Some(match &self.obstacle {
            Obstacle::Unreachable(Unreachable::Denied { path }) => {
                format!("chmod a+rx {}", shell_word(path))
            }
            Obstacle::NoExecuteBit => format!("chmod +x {word}"),
            Obstacle::NotForUser => format!("chmod a+rx {word}"),
            Obstacle::CarriageReturn => format!("sed -i 's/\\r$//' {word}"),
            Obstacle::NotAProgram(DataKind::ScriptWithBom) => {
                format!("sed -i '1s/^[^#]*#!/#!/' {word}")
            }
            _ => return None,
        })
    }

    pub fn advice(&self) -> String {
        let file = &self.file;
        match &self.obstacle {
            _ if self.is_an_option() => "put the program's name before its options".into(),
            Obstacle::NotOnPath { .. } => format!("install {file}, or add its directory to PATH"),
            Obstacle::Unreachable(Unreachable::Dangling { target }) => {
                format!("put {target} into the image too")
            }
            Obstacle::Unreachable(Unreachable::Loop) => "replace the link with the program".into(),
            Obstacle::Unreachable(Unreachable::Denied { path }) => {
                format!("open {path} to all users")
            }
            Obstacle::Unreachable(_) if self.is_interpreter => {
                format!("install {file}, or correct the #! line")
            }
            Obstacle::Unreachable(_) => format!("copy {file} into the image, or correct the path"),
            Obstacle::NotAFile => "name the program itself".into(),
            Obstacle::NoExecuteBit => "make it executable".into(),
            Obstacle::NotForUser => "let all users run it".into(),
            Obstacle::OtherArchitecture(_) => format!("build it for {}", self.abi.name()),
            Obstacle::NotAProgram(DataKind::Empty) | Obstacle::Damaged(_) => {
                "copy the program again".into()
            }
            Obstacle::NotAProgram(DataKind::Text) => {
                "start it with a line such as #!/bin/sh".into()
            }
            Obstacle::NotAProgram(DataKind::ScriptWithBom) => {
                "save it as UTF-8 without a BOM".into()
            }
            Obstacle::NotAProgram(DataKind::GitLfsPointer) => {
                "run git lfs pull before building the image".into()
            }
            Obstacle::NotAProgram(DataKind::ForeignProgram) => "build it for Linux".into(),
            Obstacle::NotAProgram(_) => "name a program or a script with a #! line".into(),
            Obstacle::CarriageReturn => "save it with LF line endings".into(),
            Obstacle::OwnInterpreter => {
                "name the interpreter in the #! line, such as #!/bin/sh".into()
            }
            Obstacle::NothingToSource(_) => format!(
                "copy {file} into the image, correct the path, or name its directory with --mount"
            ),
            Obstacle::NoDirectory(Unreachable::NotADirectory) => "correct the path".into(),
            Obstacle::NoDirectory(_) => {
                format!("make {file} in the image, correct the path, or name it with --mount")
            }
            Obstacle::BashBuiltin { .. } if file == "source" => {
                format!("write `.` for `source`, or {USE_BASH}")
            }
            Obstacle::BashBuiltin { .. }
            | Obstacle::BashSyntax { .. }
            | Obstacle::Syntax { instead_of_bash: Some(_), .. } => USE_BASH.into(),
            Obstacle::Syntax { .. } => {
                "correct the script; the shell's option -n checks it without running it".into()
            }
            Obstacle::NoEnvironment => "create it in the build, or correct its name".into(),
            Obstacle::NoModulefile => {
                "copy its modulefile into the image, or correct its name".into()
            }
            Obstacle::Unwritable(_) => "write to another place".into(),
            Obstacle::NoUser => "create that user in the build, or give its number".into(),
            Obstacle::NoLoginShell(_) => "name another shell, as with su -s /bin/sh".into(),
            Obstacle::NoSettings | Obstacle::Insisted => {
                format!("copy {file} into the image, or name its directory with --mount")
            }
            Obstacle::NoProject => {
                "copy package.json into the image, or start in the directory that has it".into()
            }
            Obstacle::NoTask(task) => format!("add {task} to its scripts, or correct the command"),
            Obstacle::NoCondaHook => match file.trim_end_matches(" activate") {
                "conda" => "run eval \"$(conda shell.posix hook)\" first, or use conda run".into(),
                manager => format!(
                    "run eval \"$({manager} shell hook --shell bash)\" first, or use {manager} run"
                ),
            },
        }
    }
}
