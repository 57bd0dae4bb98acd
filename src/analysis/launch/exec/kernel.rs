//! What `execvp` and the kernel make of a command.

use std::sync::Arc;

use super::follower::{Call, Caller, Follower, Root};
use crate::graph::{GapCause, Heuristic};
use crate::launch::command::{Obstacle, Outcome, Start};
use crate::launch::container::candidates;
use crate::launch::dialect::{Dialect, SHELLS};
use facts::base::{path, text};
use facts::elf::Kind;
use facts::image::{Content, DataKind, Found, Script, User};

impl<'a> Follower<'a> {
    pub(super) fn exec(&mut self, argv: &[String], call: &Call) {
        let Some((name, arguments)) = argv.split_first() else { return };
        if let Some(limit) = self.limit_reached() {
            self.exceed(limit, call.site.as_ref());
            return self.gap(name, GapCause::PastLimit, call);
        }
        if call.caller != Caller::Shebang {
            self.shebangs.clear();
        }
        self.depth += 1;
        if name.is_empty() {
            self.unknown(name, call);
        } else if !text::is_known(name)
            || (name.contains('/') && !name.starts_with('/') && !text::is_known(&call.environ.cwd))
        {
            self.exec_any(name, arguments, call);
        } else {
            self.exec_named(name, arguments, call);
        }
        self.depth -= 1;
    }

    /// It is not known what the name stands for.
    pub(super) fn unknown(&mut self, name: &str, call: &Call) {
        match &call.unset_variable {
            Some(variable) => {
                self.gap(&format!("${variable}"), GapCause::UnsetVariable(variable.clone()), call)
            }
            None => self.gap(name, GapCause::ComputedName, call),
        }
    }

    fn exec_named(&mut self, name: &str, arguments: &[String], call: &Call) {
        let tree = self.container.tree;
        let (file, obstacle) = match self.locate(name, call) {
            Ok((file, found)) => {
                let is_changed =
                    self.changes.has_installed() || self.changes.may_have_written(tree, &file);
                let call =
                    if is_changed { &call.guessed(Heuristic::FilesAreUnchanged) } else { call };
                return self.exec_file(name, &file, &found, arguments, call);
            }
            Err(nearest) => nearest,
        };
        let is_path_unknown = !name.contains('/') && !text::is_known(call.environ.var("PATH"));
        if call.unset_variable.is_some() || !text::is_known(&file) {
            return self.unknown(name, call);
        } else if is_path_unknown {
            return self.gap(name, GapCause::UnknownVariable("PATH"), call);
        } else if self.container.tables.is_driver_program(path::file_name(name)) {
            return self.gap(name, GapCause::FromHost, call);
        }
        let places = candidates(name, &call.environ);
        let mount = places.iter().find_map(|place| self.container.mount_of(place));
        if let Some(mount) = mount {
            self.gap(name, GapCause::Mounted(mount.to_owned()), call);
        } else if self.changes.has_installed()
            || places.iter().any(|it| self.changes.may_have_made(tree, it))
        {
            self.fail(name, &file, obstacle, &call.guessed(Heuristic::FilesAreUnchanged));
        } else {
            self.fail(name, &file, obstacle, call);
        }
    }

    /// Whose rights count for a file. After `chmod` or `chown`, it is taken to be open.
    fn user_for(&self, file: &str) -> Option<&'a User> {
        (!self.changes.may_have_opened(self.container.tree, file)).then_some(self.container.user)
    }

    fn locate(&self, name: &str, call: &Call) -> Result<(String, Found<'a>), (String, Obstacle)> {
        let tree = self.container.tree;
        let mut nearest = None;
        for file in candidates(name, &call.environ) {
            let user = self.user_for(&file);
            let obstacle = match (tree.resolve_as(&file, user.unwrap_or(User::ROOT)), user) {
                (Ok(found), _) if found.node.content().is_none() => Obstacle::NotAFile,
                (Ok(found), Some(_)) if !found.node.access.is_executable() => {
                    Obstacle::NoExecuteBit
                }
                (Ok(found), Some(user)) if !user.can_execute(found.node) => Obstacle::NotForUser,
                (Ok(found), _) => return Ok((file, found)),
                (Err(_), _) if !name.contains('/') && tree.entry(&file).is_none() => continue,
                (Err(why), _) => Obstacle::Unreachable(why),
            };
            nearest.get_or_insert((file, obstacle));
        }
        let path_variable = call.environ.var("PATH").to_owned();
        Err(nearest.unwrap_or_else(|| (name.to_owned(), Obstacle::NotOnPath { path_variable })))
    }

    fn exec_file(
        &mut self,
        name: &str,
        file: &str,
        found: &Found,
        arguments: &[String],
        call: &Call,
    ) {
        let is_readable = self.user_for(file).is_none_or(|user| user.can_read(found.node));
        let obstacle = match found.node.content() {
            Some(Content::Elf(object)) if !self.container.abi.runs(object.abi) => {
                Obstacle::OtherArchitecture(object.abi)
            }
            Some(Content::Elf(object)) if object.kind == Kind::Unloadable => {
                Obstacle::NotAProgram(DataKind::Other)
            }
            Some(Content::Elf(_)) => return self.start(name, file, arguments, call),
            Some(Content::DamagedElf(damage)) => Obstacle::Damaged(damage.reason.clone()),
            Some(Content::Script(script)) if script.shebang.ends_with('\r') => {
                Obstacle::CarriageReturn
            }
            Some(Content::Script(_)) if !is_readable => Obstacle::NotForUser,
            Some(Content::Script(_)) if self.shebangs.contains(&found.path) => {
                Obstacle::OwnInterpreter
            }
            Some(Content::Script(script)) if !script.shebang.trim().is_empty() => {
                self.shebangs.push(found.path.clone());
                return self.exec_script(name, file, script, arguments, call);
            }
            Some(Content::Data(
                kind @ (DataKind::Other | DataKind::ForeignProgram | DataKind::GitLfsPointer),
            )) => Obstacle::NotAProgram(*kind),
            Some(Content::Archive(_) | Content::Jar(_) | Content::Class(_)) => {
                Obstacle::NotAProgram(DataKind::Other)
            }
            Some(Content::Data(kind)) if call.caller != Caller::Program => {
                Obstacle::NotAProgram(*kind)
            }
            _ if call.caller != Caller::Program => Obstacle::NotAProgram(DataKind::Text),
            _ => {
                // bash runs such a file by itself and others hand it to `sh`, so either may.
                let call = call.under(self.record(name, Outcome::Script(file.to_owned()), call));
                return self.shell(
                    "sh",
                    Dialect::Sh,
                    &[&[file.to_owned()], arguments].concat(),
                    &call,
                );
            }
        };
        self.fail(name, file, obstacle, call);
    }

    fn exec_script(
        &mut self,
        name: &str,
        file: &str,
        script: &Script,
        arguments: &[String],
        call: &Call,
    ) {
        // All that follows the interpreter is one argument.
        let line = script.shebang.trim_matches([' ', '\t']);
        let (interpreter, option) = line.split_once([' ', '\t']).unwrap_or((line, ""));
        let mut argv = vec![path::join(&call.environ.cwd, interpreter)];
        if !option.trim_start().is_empty() {
            argv.push(option.trim_start().to_owned());
        }
        argv.push(file.to_owned());
        argv.extend_from_slice(arguments);
        let id = self.record(name, Outcome::Script(file.to_owned()), call);
        self.through.push(file.to_owned());
        self.exec(&argv, &Call { caller: Caller::Shebang, ..call.under(id) });
        self.start_required(file, arguments, &call.under(id));
        self.through.pop();
    }

    fn start(&mut self, name: &str, file: &str, arguments: &[String], call: &Call) {
        let program = path::file_name(file);
        // No script supplies a library for a shell, and a doubt here would cover all that it runs.
        let row = self.container.starts_row(file, &call.environ);
        let hands_over = SHELLS.contains(&program)
            || program == "env"
            || row.is_some_and(|row| row.is_plain_launcher());
        let is_doubted = self.changes.has_written_library() && !hands_over;
        let call = if is_doubted { &call.guessed(Heuristic::FilesAreUnchanged) } else { call };
        let argv = [&[file.to_owned()], arguments].concat();
        tracing::debug!(program = file, cwd = call.environ.cwd, "start");
        let start = Start {
            program: file.to_owned(),
            arguments: arguments.to_vec(),
            environ: Arc::clone(&call.environ),
            has_installed_packages: call.installs_packages,
            is_handed_over: false,
            is_fed: call.is_fed,
            changes: self.changes.clone(),
        };
        let id = self.record(name, Outcome::Program(start), call);
        if program == "ldconfig" && self.root == Root::EntryPoint {
            self.note_ldconfig(arguments);
        }
        self.start_required(file, arguments, &call.under(id));
        if !self.hand_over(file, arguments, &call.under(id)) {
            self.changes.note_command(self.container.tree, &argv, &call.environ.cwd);
        } else if let Outcome::Program(start) = &mut self.launch.commands[id.index()].outcome {
            start.is_handed_over = true;
        }
    }

    pub(super) fn note_ldconfig(&mut self, arguments: &[String]) {
        if !arguments.iter().any(|argument| matches!(argument.as_str(), "-p" | "--print-cache")) {
            let dirs = arguments.iter().filter(|dir| dir.starts_with('/'));
            self.launch.ldconfig = Some(dirs.cloned().collect());
        }
    }
}
