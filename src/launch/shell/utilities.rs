//! Small programs that scripts use to find out where they are, and whose answers the image gives.

use super::Shell;
use crate::base::path;
use crate::base::text::{self, UNKNOWN};

/// Their output is meant for `eval`, and leaves the search paths alone.
const HARMLESS_TO_EVAL: [&str; 6] =
    ["dircolors", "lesspipe", "ssh-agent", "fixuid", "locale-check", "register-python-argcomplete"];

impl Shell<'_> {
    /// Whether `name` is one of them.
    pub(super) fn utility(&mut self, name: &str, arguments: &[String]) -> bool {
        let operand =
            arguments.iter().find(|argument| !argument.starts_with('-')).map_or("", String::as_str);
        let has = |option: &str| arguments.iter().any(|argument| argument == option);
        let (tree, absolute) = (self.container.tree, path::join(&self.state.cwd, operand));
        let known = |answer: String| text::is_known(operand).then_some(answer);
        let answer = match path::file_name(name) {
            "echo" => Some(
                arguments
                    [arguments.iter().take_while(|a| matches!(a.as_str(), "-n" | "-e")).count()..]
                    .join(" "),
            ),
            "printf" => match arguments {
                [format, value] if matches!(format.as_str(), "%s" | "%s\\n") => Some(value.clone()),
                _ => None,
            },
            "pwd" if has("-P") => Some(tree.real_path(&self.state.cwd)),
            "pwd" => Some(self.state.cwd.clone()),
            "dirname" => known(path::parent(operand.trim_end_matches('/')).to_owned()),
            "basename" if arguments.len() == 1 => {
                known(path::file_name(operand.trim_end_matches('/')).to_owned())
            }
            "readlink" if arguments.len() == 1 => {
                let target = tree.entry(&absolute).and_then(|node| node.link_target());
                self.status = text::is_known(operand).then_some(target.is_some());
                known(target.unwrap_or_default().to_owned())
            }
            "readlink" | "realpath" => known(tree.real_path(&absolute)),
            "uname" if has("-m") || has("-p") => {
                self.container.abi.architecture().map(|a| a.uname.to_owned())
            }
            "uname" if arguments.is_empty() || has("-s") => Some("Linux".to_owned()),
            "arch" => self.container.abi.architecture().map(|a| a.uname.to_owned()),
            "id" if arguments == ["-u"] => Some(self.uid.to_string()),
            "whoami" if self.uid == 0 => Some("root".to_owned()),
            // The first two follow `command`.
            "-v" | "-V" | "which" | "type" | "hash" => {
                let is_function = self.state.functions.contains_key(operand);
                let program = self.container.find_program(operand, &self.state.environ());
                let is_sure = text::is_known(operand)
                    && (program.is_some() || text::is_known(self.state.get("PATH").unwrap_or("")));
                self.status = (is_sure && !operand.starts_with("nvidia-"))
                    .then_some(is_function || program.is_some());
                self.status.map(|_| program.unwrap_or_default())
            }
            name if HARMLESS_TO_EVAL.contains(&name) => Some(String::new()),
            _ => return false,
        };
        self.print(&answer.unwrap_or_else(|| UNKNOWN.to_string()));
        self.print(if has("-n") { "" } else { "\n" });
        true
    }
}
