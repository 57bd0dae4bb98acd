//! The start of a program, and what the shell can know of its outcome.

use std::sync::Arc;

use super::choice;
use super::field::Field;
use super::ledger::Use;
use super::machine::{Shell, Want};
use super::status::{Code, EventId, EventSet};
use super::syntax::Word;
use super::trace::{Action, Invocation};
use crate::launch::files::Writing;
use crate::launch::tools;
use facts::base::path;
use facts::base::text::{self, UNKNOWN};
use facts::image::Content;
use loader::Environ;

const MOST_SUPPLIERS: usize = 8;

impl Shell<'_> {
    /// `words` are those that it was written with, as far as they are known.
    pub(super) fn invoke(&mut self, argv: &[Field], words: &[Word]) {
        let argv: Vec<String> = argv.iter().map(|field| choice::plain(&field.text)).collect();
        let Some(name) = argv.first().cloned() else { return self.set_code(Code::Zero) };
        let mut is_major = !text::is_known(&name) || !tools::is_chore(&argv);
        self.steps += argv.len();
        let mut invocation = self.invocation(argv);
        invocation.unset_variable = self.unset_variable(words);
        let environ = Arc::clone(&invocation.environ);
        let file = self.now().find_program(&name, &environ);
        let is_absent =
            file.is_none() && invocation.unset_variable.is_none() && self.is_absent(&name);

        let answer = if is_absent { None } else { self.answer(&invocation.argv) };
        let code = match &answer {
            Some(answer) => answer.code,
            // Elsewhere the script is followed on as it will go once the program is there.
            None if is_absent && self.context.used_as >= Use::Tested => Code::Fault,
            None => Code::Unknown,
        };
        // A question that cannot be asked is no work.
        is_major &= !(is_absent && self.context.used_as == Use::Condition);
        match &answer {
            Some(answer) => self.print(&answer.output),
            None if is_absent => {}
            None => self.print(&UNKNOWN.to_string()),
        }
        invocation.is_understood =
            answer.as_ref().is_some_and(|it| self.tee(&invocation.argv, &it.output));
        if answer.is_none() && code != Code::Fault {
            self.files.note_command(self.actor(&environ), &invocation.argv);
        }
        let content = file.as_ref().and_then(|file| self.files.tree.node(file)?.content());
        self.has_run_script |=
            is_major && matches!(content, Some(Content::Script(_) | Content::Text(_)));

        let (starts_daemon, first) =
            (tools::starts_daemon(&invocation.argv), self.ledger.entries.len());
        let stops_itself = tools::stops_service(&invocation.argv, &environ.cwd);
        self.happen(Action::Run(invocation), code, is_major && answer.is_none());
        if stops_itself && !self.context.is_subshell {
            self.set_code(Code::Failure(None));
            return self.exit();
        }
        let Some(entry) = self.ledger.entries.get_mut(first) else { return };
        entry.is_settled = is_absent && code == Code::Fault;
        if is_absent && self.context.used_as >= Use::Tested {
            self.wants.push(Want::Command(EventId(first)));
        }
        if starts_daemon && is_major {
            self.state.daemons.add(&self.state.status.cleared_by_success);
        }
        if file.is_some() {
            self.rely_on_suppliers(&name);
        }
    }

    pub(super) fn invocation(&mut self, argv: Vec<String>) -> Invocation {
        Invocation {
            argv,
            environ: self.environ(),
            is_fed: self.context.is_fed,
            path_set_by: self.path_set_by(),
            unset_variable: None,
            is_understood: false,
            may_be_function: self.state.has_lost_track,
        }
    }

    /// Whether a program that is not found is sure not to be there.
    fn is_absent(&mut self, name: &str) -> bool {
        // Without the variable, a shell searches a list of its own.
        !self.has_run_script
            && !self.environ().var("PATH").is_empty()
            && !self.files.changes.may_have_opened(&self.files.tree, &self.absolute(name))
            && matches!(self.find_command(name, false).1, Code::Failure(_))
    }

    /// Returns whether the command is `tee`, whose files then get the text.
    fn tee(&mut self, argv: &[String], text: &str) -> bool {
        if path::file_name(&argv[0]) != "tee" {
            return false;
        }
        let appends = argv.iter().any(|word| word == "-a" || word == "--append");
        for name in argv[1..].iter().filter(|it| !it.starts_with('-') && !it.starts_with("/dev/")) {
            self.write(Writing { file: self.absolute(name), text: text.to_owned(), appends });
        }
        true
    }

    /// Starts a tool whose work, such as an activation, the shell does by itself. `before` is the
    /// environment without that work.
    pub(super) fn run_tool(&mut self, argv: Vec<String>, code: Code, before: Arc<Environ>) {
        let invocation = Invocation {
            environ: Arc::clone(&before),
            is_understood: true,
            ..self.invocation(argv)
        };
        let (event, work) = (EventId(self.ledger.entries.len()), self.state.work.clone());
        self.happen(Action::Run(invocation), code, false);
        self.state.work = work;
        if self.ledger.entries.len() > event.0 {
            self.suppliers.drain(..self.suppliers.len().saturating_sub(MOST_SUPPLIERS));
            self.suppliers.push((event, before));
        }
    }

    /// A program that is only on `PATH` thanks to a tool cannot succeed if that tool has failed.
    fn rely_on_suppliers(&mut self, name: &str) {
        for (tool, before) in &self.suppliers {
            if self.files.of(self.container).find_program(name, before).is_none() {
                self.state.status.cleared_by_success.add(&EventSet::of(*tool));
            }
        }
    }
}
