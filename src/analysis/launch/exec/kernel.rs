//! What `execvp` and the kernel make of a command.

use std::sync::Arc;

use super::follower::{Call, Caller, Follower, Root};
use crate::graph::{GapCause, Heuristic, Step, When};
use crate::launch::command::{Obstacle, Outcome, Start};
use crate::launch::container::candidates;
use crate::launch::dialect::Dialect;
use crate::launch::tools;
use crate::tables::Installs;
use facts::base::{path, text};
use facts::elf::Kind;
use facts::image::{Content, DataKind, Found, Script, Tree, User};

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
        let (tree, first) = (self.files.tree.clone(), self.launch.commands.len());
        match self.locate(&tree, name, call) {
            Ok((file, found)) => {
                let is_changed = self.may_differ(&file, &found, arguments);
                let call =
                    if is_changed { &call.guessed(Heuristic::FilesAreUnchanged) } else { call };
                self.exec_file(name, &file, &found, arguments, call);
            }
            Err((file, obstacle)) => self.exec_absent(name, &file, obstacle, call),
        }
        // What a tool does is known by its name, also where it is a script or is absent.
        let argv = [&[name.to_owned()], arguments].concat();
        let has_started = self.launch.commands.get(first).is_some_and(|it| it.start().is_some());
        if !has_started && !call.is_understood && tools::prepares(self.container.tables, &argv) {
            self.note_command(&argv, call);
        }
    }

    /// Whether earlier commands may have replaced a program, or the code that it runs.
    fn may_differ(&self, file: &str, found: &Found, arguments: &[String]) -> bool {
        let (tree, changes) = (&self.files.tree, &self.files.changes);
        let name = path::file_name(file);
        let is_interpreter =
            self.container.tables.toolbox(name).is_some_and(|it| it.is_interpreter);
        let is_compiled = found.node.object().is_some() && !is_interpreter;
        let is_written = |word: &String| {
            word.starts_with('/') && tree.exists(word) && changes.may_have_written(tree, word)
        };
        changes.installed == Some(Installs::Anything)
            || changes.may_have_written(tree, file)
            || (changes.has_installed() && !is_compiled)
            || (changes.has_written_module && name.starts_with("python"))
            || (is_interpreter && arguments.first().is_some_and(is_written))
    }

    fn exec_absent(&mut self, name: &str, file: &str, obstacle: Obstacle, call: &Call) {
        let is_path_unknown = !name.contains('/') && !text::is_known(call.environ.var("PATH"));
        if call.unset_variable.is_some() || !text::is_known(file) {
            return self.unknown(name, call);
        } else if self
            .container
            .tables
            .is_driver_program(path::file_name(name), self.container.user)
        {
            return self.gap(name, GapCause::FromHost, call);
        } else if is_path_unknown && self.may_be_anywhere(name, call) {
            return self.gap(name, GapCause::UnknownVariable("PATH"), call);
        }
        let (tree, changes) = (&self.files.tree, &self.files.changes);
        let places = candidates(name, &call.environ);
        let is_written = match &places[..] {
            [file] if name.contains('/') => {
                changes.may_have_written(tree, file)
                    || (!tree.exists(file) && changes.may_have_rendered(tree, file))
            }
            _ => places.iter().any(|place| changes.has_named(tree, place)),
        };
        if let Some(mount) = places.iter().find_map(|place| self.container.mount_of(place)) {
            self.gap(name, GapCause::Mounted(mount.to_owned()), call);
        } else if is_written {
            self.files.changes.note_program();
            self.gap(name, GapCause::MadeAtStart, call);
        } else if changes.has_installed() || places.iter().any(|it| changes.may_have_made(tree, it))
        {
            self.fail(name, file, obstacle, &call.guessed(Heuristic::FilesAreUnchanged));
        } else {
            self.fail(name, file, obstacle, call);
        }
    }

    /// Whose rights count for a file. After `chmod` or `chown`, it is taken to be open.
    fn user_for(&self, file: &str) -> Option<&'a User> {
        (!self.files.changes.may_have_opened(&self.files.tree, file)).then_some(self.container.user)
    }

    fn locate<'t>(
        &self,
        tree: &'t Tree,
        name: &str,
        call: &Call,
    ) -> Result<(String, Found<'t>), (String, Obstacle)> {
        let mut nearest = None;
        for file in candidates(name, &call.environ) {
            // The loader only has to read the program that it is given.
            let user = self.user_for(&file).filter(|_| call.loader.is_none());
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
        let interpreter = Call { caller: Caller::Shebang, ..call.under(id) };
        match self.now().starts_row(self.container.tables, file, &call.environ) {
            Some(row) if row.is_script && !call.is_understood => {
                self.exec(&argv, &Call { is_understood: true, is_main: false, ..interpreter });
                self.start_by_row(row, file, arguments, &call.under(id));
            }
            _ => self.exec(&argv, &interpreter),
        }
        self.start_required(file, arguments, &call.under(id));
        self.through.pop();
    }

    fn start(&mut self, name: &str, file: &str, arguments: &[String], call: &Call) {
        tracing::debug!(program = file, cwd = call.environ.cwd, "start");
        let start = Start {
            program: file.to_owned(),
            arguments: arguments.to_vec(),
            environ: Arc::clone(&call.environ),
            uid: call.uid,
            loader: call.loader.clone(),
            has_installed_packages: call.installs_packages,
            is_handed_over: false,
            is_fed: call.is_fed,
            changes: self.files.changes.clone(),
        };
        let id = self.record(name, Outcome::Program(Box::new(start)), call);
        self.start_required(file, arguments, &call.under(id));
        let is_followed = call.is_understood || self.hand_over(file, arguments, &call.under(id));
        let argv = [&[file.to_owned()], arguments].concat();
        if let Some((file, barrier)) = self.files.refused_write(self.actor(call), &argv) {
            let step = Step { when: call.step.when, ..Step::SURE };
            self.refuse_write(&file, barrier, &Call { step, is_main: false, ..call.under(id) });
        }
        if call.step.when == When::Always
            && let Some(source) = self.files.absent_source(self.actor(call), &argv)
        {
            let call = Call { step: Step::SURE, is_main: false, ..call.under(id) };
            self.gap(name, GapCause::AbsentSource(source), &call);
        }
        if !is_followed || (call.is_fed && tools::reads_commands(&argv)) {
            self.note_command(&argv, call);
        }
        if let Outcome::Program(start) = &mut self.launch.commands[id.index()].outcome {
            start.is_handed_over = is_followed;
        }
    }

    fn note_command(&mut self, argv: &[String], call: &Call) {
        self.files.note_command(self.actor(call), argv);
        let only_prints = argv.iter().any(|word| matches!(word.as_str(), "-p" | "--print-cache"));
        if path::file_name(&argv[0]) == "ldconfig" && self.root == Root::EntryPoint && !only_prints
        {
            let dirs = argv[1..].iter().filter(|dir| dir.starts_with('/'));
            self.launch.ldconfig = Some(dirs.cloned().collect());
        }
    }
}
