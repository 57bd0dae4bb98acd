//! The files that a shell reads before its script, or before its prompt.

use super::machine::Shell;
use crate::launch::dialect::Dialect;
use facts::base::{path, text};

/// bash reads the first of these that exists, and other shells only the last.
const PROFILES: [&str; 3] = [".bash_profile", ".bash_login", ".profile"];
const SYSTEM_BASHRCS: [&str; 2] = ["/etc/bash.bashrc", "/etc/bashrc"];

#[derive(Clone, Copy)]
pub struct StartUp {
    pub is_login: bool,
    pub is_interactive: bool,
}

impl Shell<'_> {
    pub fn start_up(&mut self, StartUp { is_login, is_interactive }: StartUp) {
        // Under Apptainer the home is the caller's, for which the image's own root stands.
        let home = self.state.get("HOME").filter(|home| text::is_known(home) || !is_interactive);
        let home = home.unwrap_or("/root").to_owned();
        let is_bash = self.dialect == Dialect::Bash;
        if is_interactive {
            self.is_interactive = true;
            self.assign_one("PS1", "$ ");
        }
        if is_login {
            self.prepare_with("/etc/profile");
            let names = if is_bash { &PROFILES[..] } else { &PROFILES[2..] };
            let mut files = names.iter().map(|name| path::join(&home, name));
            if let Some(file) = files.find(|file| self.files.tree.exists(file)) {
                self.prepare_with(&file);
            }
        }
        if is_bash && is_interactive {
            SYSTEM_BASHRCS.iter().for_each(|file| self.prepare_with(file));
            self.prepare_with(&path::join(&home, ".bashrc"));
        } else if let Some(file) = self.state.get("BASH_ENV").filter(|it| is_bash && !it.is_empty())
        {
            self.prepare_with(&self.absolute(&file.replace('~', &home)));
        }
    }
}
