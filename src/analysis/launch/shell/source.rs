//! Where commands come from: the shell's script, sourced files, start-up files and `eval`.

use std::sync::Arc;

use super::choice;
use super::field::Field;
use super::machine::{Context, Frame, Shell, Want};
use super::parse::{Parser, Refusal};
use super::status::Code;
use super::trace::Fault;
use crate::graph::{GapCause, Site};
use crate::launch::command::Obstacle;
use crate::launch::dialect::Dialect;
use crate::launch::limit::Limit;
use facts::base::path;
use facts::base::text::{self, UNKNOWN};
use facts::image::{Rest, ScriptText, Unreachable};

/// Parsing is charged as one step for this much text.
const BYTES_A_STEP: usize = 256;

/// How a text gets to the shell, which decides what a syntax error in it does.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    Script,
    /// By `.` or `eval`.
    Included,
}

impl Shell<'_> {
    /// Runs the shell's own script. `text` is `None` if it was not kept.
    pub fn run_file(&mut self, file: &str, text: Option<&str>) {
        (self.script, self.line) = (Some(file.into()), 1);
        match text {
            Some(text) => self.run_text(text, Reading::Script),
            None => self.stop_reading(GapCause::UnreadScript, Reading::Script),
        }
    }

    /// Runs the argument of `-c`, which is written at `site`.
    pub fn run_argument(&mut self, text: &str, site: Option<Site>) {
        (self.script, self.line) = site.map_or((None, 1), |site| (Some(site.file), site.line));
        self.context.is_inline = true;
        self.run_text(text, Reading::Script);
    }

    /// Reads a start-up file, if it exists. Only its effect on the shell counts.
    pub fn prepare_with(&mut self, file: &str) {
        if !self.files.tree.exists(file) {
            return;
        }
        let (before, jumps) = (self.state.clone(), self.jumps.len());
        let context =
            Context { is_start_up: true, ignores_errexit: true, excused: None, ..self.context };
        self.within(context, |shell| shell.source(".", file, &[]));
        let left: Vec<_> = self.jumps.drain(jumps..).collect();
        if self.state.is_over {
            // It has ended the shell, as `exec zsh` in a `.bashrc` does.
            self.state = left.into_iter().next_back().map_or(before.clone(), |(_, state)| state);
        }
        (self.state.reach, self.state.work) = (before.reach, before.work);
        self.set_code(Code::Zero);
    }

    fn run_text(&mut self, text: &str, reading: Reading) {
        let ScriptText { text, rest } = ScriptText::of(text);
        let mut parser = Parser::new(text, self.dialect);
        let mut is_empty = true;
        while !parser.is_at_end() && self.goes_on() {
            let before = parser.remaining();
            let parsed = parser.next_line();
            self.steps += (before - parser.remaining()).div_ceil(BYTES_A_STEP) / 2;
            let refusal = match parsed {
                Ok(commands) => {
                    is_empty &= commands.is_empty();
                    self.run_all(&commands);
                    continue;
                }
                Err(refusal) => refusal,
            };
            self.go_to_line(parser.line());
            // The rest of an unfinished command may be in the part that was not kept.
            if rest == Rest::Nothing || refusal == Refusal::TooDeep {
                return self.refuse(refusal, text, reading);
            }
            break;
        }
        if !self.goes_on() {
            return;
        }
        match rest {
            Rest::Nothing if is_empty => self.set_code(Code::Zero),
            Rest::Nothing => {}
            Rest::Binary => {
                self.go_to_line(parser.line());
                self.stop_reading(GapCause::UnreadScript, reading);
            }
            Rest::TooLong => self.exceed(Limit::ScriptBytes),
        }
    }

    fn go_to_line(&mut self, line: u32) {
        if !self.context.is_inline {
            self.line = line;
        }
    }

    fn refuse(&mut self, refusal: Refusal, text: &str, reading: Reading) {
        // An alias or an unknown part may stand for any syntax.
        let is_as_written = self.aliases.is_empty() && text::is_known(text);
        let what = match refusal {
            Refusal::TooDeep => return self.exceed(Limit::SyntaxDepth),
            Refusal::Invalid(what) if is_as_written && !self.context.is_start_up => what,
            _ => return self.stop_reading(GapCause::UnknownSyntax, reading),
        };
        self.steps += text.len() / BYTES_A_STEP;
        let is_for_bash =
            !self.dialect.has_arrays() && Parser::new(text, Dialect::Bash).all_lines().is_ok();
        let shell = is_for_bash.then(|| self.dialect.name());
        let events = self.ledger.entries.len();
        self.fail(self.fault_of_script(Obstacle::Syntax { what, instead_of_bash: shell }));
        let is_fatal = !self.dialect.has_arrays() && !self.context.forgives_builtins;
        if reading == Reading::Script || is_fatal {
            self.be_replaced(events);
        } else {
            self.wants.push(Want::Script);
        }
    }

    /// The rest of the text is run, but it is not known what it does.
    fn stop_reading(&mut self, cause: GapCause, reading: Reading) {
        let (name, events) = (self.script_name(), self.ledger.entries.len());
        self.lose_track();
        self.print(&UNKNOWN.to_string());
        self.gap(&name, cause);
        if reading == Reading::Script {
            self.be_replaced(events);
        }
    }

    fn script_name(&self) -> String {
        self.script.as_deref().unwrap_or(&self.name).to_owned()
    }

    /// A fault that lies in the text being read.
    pub(super) fn fault_of_script(&self, obstacle: Obstacle) -> Fault {
        Fault { name: self.script_name(), path: self.script_name(), obstacle, doubt: None }
    }

    pub(super) fn eval(&mut self, arguments: &[Field]) {
        let words: Vec<_> = arguments.iter().map(|it| it.text.as_str()).collect();
        let text = words.join(" ");
        // `eval "name=$unknown"` does little harm; a program's whole output may do anything.
        if text.trim_start().starts_with(UNKNOWN) {
            self.lose_track();
            self.print(&UNKNOWN.to_string());
            return self.gap("eval", GapCause::ComputedName);
        }
        let context = Context { is_inline: true, ..self.context };
        self.within(context, |shell| shell.run_text(&choice::plain(&text), Reading::Included));
    }

    pub(super) fn source_command(&mut self, command: &str, arguments: &[Field]) {
        match arguments.split_first() {
            Some((name, arguments)) if !name.text.is_empty() => {
                self.source(command, &name.text, arguments)
            }
            _ => self.unread_source(command, GapCause::ComputedName),
        }
    }

    fn unread_source(&mut self, name: &str, cause: GapCause) {
        self.lose_track();
        self.gap(&choice::plain(name), cause);
    }

    fn source(&mut self, command: &str, name: &str, arguments: &[Field]) {
        let tree = &self.files.tree.clone();
        let environ = self.environ();
        let mut on_path = environ.dirs("PATH").map(|dir| path::join(&dir, name));
        let found = if name.contains('/') { None } else { on_path.find(|file| tree.exists(file)) };
        let file = found.unwrap_or_else(|| self.absolute(name.strip_prefix("./").unwrap_or(name)));
        if name.starts_with(UNKNOWN) || !text::is_known(&file) {
            return self.unread_source(name, GapCause::ComputedName);
        } else if tree.exists(&file)
            && (self.source_conda_hook(&file) || self.source_module_hook(&file))
        {
            return self.set_code(Code::Zero);
        } else if let Some(mount) = self.container.mount_of(&file) {
            return self.unread_source(name, GapCause::Mounted(mount.to_owned()));
        } else if file == "/dev/null" {
            return self.set_code(Code::Zero);
        } else if self.files.changes.may_have_written(tree, &file) && !tree.exists(&file) {
            return self.unread_source(name, GapCause::UnreadScript);
        } else if let Err(why) = tree.resolve(&file) {
            return self.source_absent(command, name, file, why);
        }
        let Some(text) = tree.text(&file) else {
            // Completions are large and harmless, and so is a file of aliases for the prompt.
            let has_extension = path::file_name(&file).trim_start_matches('.').contains('.');
            if file.contains("completion") || (self.context.is_start_up && !has_extension) {
                return self.set_code(Code::Unknown);
            }
            return self.unread_source(name, GapCause::UnreadScript);
        };
        let takes_arguments = !arguments.is_empty() && self.dialect != Dialect::Dash;
        let arguments =
            takes_arguments.then(|| arguments.iter().map(|it| it.text.clone()).collect());
        let frame = Frame {
            name: "source".to_owned(),
            identity: file.clone(),
            reach: self.state.reach,
            locals: None,
        };
        let is_rewritten = self.files.changes.may_have_written(tree, &file);
        let outer_script = self.script.replace(Arc::from(file));
        self.within(Context { is_inline: false, ..self.context }, |shell| {
            shell.in_frame(frame, arguments, |shell| shell.run_text(text, Reading::Included));
        });
        self.script = outer_script;
        if is_rewritten {
            self.lose_track();
        }
    }

    fn source_absent(&mut self, command: &str, name: &str, file: String, why: Unreachable) {
        let is_path_unknown =
            !name.contains('/') && !text::is_known(self.state.get("PATH").unwrap_or(""));
        if self.context.is_start_up {
            return self.set_code(Code::of(1));
        } else if is_path_unknown || self.may_appear(&file) {
            return self.unread_source(name, GapCause::UnreadScript);
        }
        let doubt = self.files.changes.doubt_of_absence();
        if doubt.is_some() {
            self.lose_track();
        }
        let fault = Fault {
            name: command.to_owned(),
            path: file,
            obstacle: Obstacle::NothingToSource(why),
            doubt,
        };
        self.wants.push(Want::Script);
        if self.dialect.is_strict() && !self.context.forgives_builtins {
            // The file will have set something that the rest of the script needs.
            self.lose_track();
            self.fail_fatally(fault);
        } else {
            self.fail(fault);
        }
    }
}
