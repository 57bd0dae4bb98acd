//! Which shell a program is. `/bin/sh` is dash on Debian, BusyBox on Alpine and bash on Fedora.

use facts::base::path;
use facts::elf::Object;
use facts::image::Tree;

pub const SHELLS: [&str; 7] = ["sh", "bash", "dash", "ash", "ksh", "mksh", "zsh"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Dash,
    /// BusyBox's shell.
    Ash,
    Bash,
    /// bash under the name `sh`, which keeps its syntax and follows POSIX in what is fatal.
    BashAsSh,
    /// An `sh` that is none of the above. Whatever bash takes is taken.
    Sh,
    /// ksh or zsh, which have syntax of their own.
    Other,
}

impl Dialect {
    /// `file` is the shell as it is called, with its links unresolved.
    pub fn of(tree: &Tree, file: &str) -> Self {
        let (called, real) = (path::file_name(file), tree.real_path(file));
        let object = tree.object(file);
        match path::file_name(&real) {
            "dash" => Self::Dash,
            name if name.starts_with("busybox") => Self::Ash,
            name if name.starts_with("bash") && called == "sh" => Self::BashAsSh,
            name if name.starts_with("bash") => Self::Bash,
            "sh" if object.is_some_and(|object| has_imports_of_dash(object)) => Self::Dash,
            "sh" | "ash" => Self::Sh,
            _ => Self::Other,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Dash => "dash",
            Self::Ash => "BusyBox ash",
            Self::Bash | Self::BashAsSh => "bash",
            Self::Sh | Self::Other => "sh",
        }
    }

    pub fn is_bash(self) -> bool {
        matches!(self, Self::Bash | Self::BashAsSh)
    }

    /// Whether it may have arrays, and with them the rest of what bash took from ksh.
    pub fn has_arrays(self) -> bool {
        !matches!(self, Self::Dash | Self::Ash)
    }

    /// Whether an error in a special builtin, such as `.`, is sure to end the shell.
    pub fn is_strict(self) -> bool {
        matches!(self, Self::Dash | Self::Ash | Self::BashAsSh)
    }

    /// Whether bash has this builtin or keyword, and this shell is sure not to.
    pub fn lacks(self, name: &str) -> bool {
        const NOT_IN_ASH: [&str; 13] = [
            "declare",
            "typeset",
            "shopt",
            "pushd",
            "popd",
            "dirs",
            "mapfile",
            "readarray",
            "disown",
            "builtin",
            "complete",
            "compgen",
            "caller",
        ];
        const NOT_IN_DASH: [&str; 6] = ["source", "[[", "function", "let", "select", "history"];
        match self {
            Self::Dash => NOT_IN_ASH.contains(&name) || NOT_IN_DASH.contains(&name),
            Self::Ash => NOT_IN_ASH.contains(&name),
            _ => false,
        }
    }

    /// Whether `set -o pipefail` is sure to fail. Later releases of dash have it, so only the
    /// package's version can tell.
    pub fn lacks_pipefail(self, tree: &Tree) -> bool {
        const WITHOUT: [&str; 6] = ["0.5.7", "0.5.8", "0.5.10", "0.5.11", "0.5.12-2", "0.5.12-6"];
        if self != Self::Dash {
            return false;
        }
        let status = tree.text("/var/lib/dpkg/status").unwrap_or_default();
        let record = status.split_once("Package: dash\n").map_or("", |(_, rest)| rest);
        let version = record.lines().find_map(|it| it.strip_prefix("Version: ")).unwrap_or("");
        WITHOUT.iter().any(|old| version.starts_with(old))
    }
}

/// A copy of dash has no name to go by. It controls jobs through these old calls, and unlike the
/// other shells it never touches the terminal's modes or loads a module.
fn has_imports_of_dash(object: &Object) -> bool {
    ["wait3", "killpg", "sigsuspend", "tcsetpgrp"].iter().all(|name| object.imports(name))
        && !["tcgetattr", "ioctl", "dlopen"].iter().any(|name| object.imports(name))
}
