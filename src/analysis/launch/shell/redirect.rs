//! Redirections: what a command reads, and what it leaves in a file.

use std::sync::Arc;

use super::choice;
use super::machine::{Context, Shell};
use super::reach::Reach;
use super::status::Code;
use super::syntax::{Redirection, RedirectionKind};
use super::trace::{Action, Fault};
use crate::launch::barrier::Written;
use crate::launch::command::Obstacle;
use crate::launch::files::{Actor, Writing};
use facts::base::text::{self, UNKNOWN};
use loader::Environ;

/// Where the standard output goes.
enum Sink {
    Unchanged,
    Elsewhere,
    File(Writing),
}

impl<'a> Shell<'a> {
    pub(super) fn redirected(&mut self, redirections: &[Redirection], run: impl FnOnce(&mut Self)) {
        if redirections.is_empty() {
            return run(self);
        }
        let (mut may_fail, mut is_fed) = (false, self.context.is_fed);
        let (mut sink, mut input) = (Sink::Unchanged, None);
        let status = self.state.status.clone();
        for Redirection { kind, is_stdout, is_stdin, target } in redirections {
            let target = self.field(target).text;
            let is_file = !target.starts_with("/dev/")
                && matches!(kind, RedirectionKind::Read | RedirectionKind::Write { .. });
            may_fail |= is_file;
            if *is_stdin {
                is_fed |= target != "/dev/null";
                input = Some(self.input_from(kind, &target));
            }
            match kind {
                RedirectionKind::Write { appends } if is_file => {
                    let (file, text) = (self.absolute(&target), UNKNOWN.to_string());
                    let changes = &self.files.changes;
                    if let Some(barrier) =
                        self.now().barrier(changes, self.uid, &file, Written::File)
                    {
                        let obstacle = Obstacle::Unwritable(barrier);
                        return self.fail(Fault {
                            name: file.clone(),
                            path: file,
                            obstacle,
                            doubt: None,
                        });
                    }
                    let writing = Writing { file, text, appends: *appends };
                    if *is_stdout { sink = Sink::File(writing) } else { self.write(writing) }
                }
                _ if *is_stdout && target != "1" => sink = Sink::Elsewhere,
                _ => {}
            }
        }
        self.state.status = status;
        let outer_input = input.map(|input| std::mem::replace(&mut self.state.input, input));
        let outer_output = match sink {
            Sink::Unchanged => None,
            Sink::Elsewhere => Some(self.state.output.take()),
            Sink::File(_) => Some(self.state.output.replace(String::new())),
        };
        let jumps = self.jumps.len();
        self.within(Context { is_fed, ..self.context }, run);
        let output =
            outer_output.clone().and_then(|it| std::mem::replace(&mut self.state.output, it));
        // The runs that have left by `return` or `break` get the outer ones back too.
        let left = self.jumps.iter_mut().skip(jumps).map(|(_, state)| state);
        for state in left.chain([&mut self.state]) {
            outer_input.iter().for_each(|outer| state.input.clone_from(outer));
            outer_output.iter().for_each(|outer| state.output.clone_from(outer));
        }
        if let Sink::File(writing) = sink {
            let is_whole = self.jumps.len() == jumps;
            let text = output.filter(|_| is_whole).map(|text| choice::plain(&text));
            self.write(Writing { text: text.unwrap_or(writing.text), ..writing });
        }
        // Where the script asks, the answer depends on whether the file could be opened.
        if may_fail && self.context.ignores_errexit && self.state.status.code == Code::Zero {
            self.state.status.code = Code::Unknown;
        }
    }

    /// `None` if the text is not known.
    fn input_from(&mut self, kind: &RedirectionKind, target: &str) -> Option<Arc<str>> {
        let text = match kind {
            RedirectionKind::Read if target == "/dev/null" => String::new(),
            RedirectionKind::Read => {
                self.files.whole_text(self.container, &self.absolute(target))?.to_owned()
            }
            RedirectionKind::Text => format!("{target}\n"),
            RedirectionKind::Document(body) => self.field(body.get()?).text,
            RedirectionKind::Write { .. } | RedirectionKind::Descriptor => return None,
        };
        text::is_known(&text).then(|| text.into())
    }

    pub(super) fn write(&mut self, writing: Writing) {
        // The name is absolute already.
        let environ = Environ::default();
        self.steps += writing.text.len() / 256;
        self.files.write(self.actor(&environ), &writing);
        self.record(Action::Write(writing), false);
    }

    pub(super) fn actor<'e>(&self, environ: &'e Environ) -> Actor<'e>
    where
        'a: 'e,
    {
        let is_sure = self.state.reach == Reach::EVERY_RUN && !self.state.is_over;
        Actor { container: self.container, environ, uid: self.uid, is_sure }
    }
}
