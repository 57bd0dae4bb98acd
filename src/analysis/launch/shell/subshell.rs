//! Commands that run in a copy of the shell: `( ... )`, `$(...)`, pipelines and jobs.

use std::sync::Arc;

use super::field::Field;
use super::ledger::Use;
use super::machine::{Context, Shell};
use super::state::{SavedStatus, Variable, Work};
use super::status::{Code, EventSet, Status};
use super::syntax::Command;
use crate::launch::dialect::Dialect;
use facts::base::text::{self, UNKNOWN};

impl Shell<'_> {
    /// Only the status, the output and what has been started are left of it.
    pub(super) fn subshell(&mut self, run: impl FnOnce(&mut Self)) {
        let (outer, jumps) = (self.state.clone(), self.jumps.len());
        let locals = self.frames.iter().rposition(|frame| frame.locals.is_some());
        let outer_locals = locals.map(|at| (at, self.frames[at].locals.clone()));
        self.state.jobs = Work::default();
        self.within(Context { is_subshell: true, excused: None, ..self.context }, run);
        for (_, state) in self.jumps.split_off(jumps).into_iter().rev() {
            self.join(state);
        }
        if let Some((at, locals)) = outer_locals {
            self.frames[at].locals = locals;
        }
        let inner = std::mem::replace(&mut self.state, outer);
        self.state.status = Status { compared: None, narrowed: None, ..inner.status };
        self.state.suspects = inner.suspects;
        self.state.output = inner.output;
        self.state.input = inner.input;
        self.state.daemons = inner.daemons;
        self.state.work = inner.work;
    }

    pub(super) fn output_of(&mut self, commands: &[Command]) -> String {
        self.substitutions += 1;
        let (line, work) = (self.line, self.state.work.clone());
        let outer_output = self.state.output.replace(String::new());
        let mut context =
            Context { used_as: self.context.used_as.max(Use::Output), ..self.context };
        // dash starts afresh with `set -e` in there, even inside a condition.
        context.ignores_errexit &= self.dialect != Dialect::Dash;
        self.within(context, |shell| {
            shell.subshell(|shell| {
                let options = &mut shell.state.options;
                options.errexit &= matches!(shell.dialect, Dialect::Dash | Dialect::BashAsSh)
                    || options.inherit_errexit;
                if commands.is_empty() {
                    shell.set_code(Code::Zero);
                }
                shell.run_all(commands);
            });
        });
        (self.line, self.state.work) = (line, work);
        let output = std::mem::replace(&mut self.state.output, outer_output);
        self.choices.trimmed(&output.unwrap_or_default())
    }

    pub(super) fn pipeline(&mut self, stages: &[Command]) {
        let (before, output) = (self.state.status.clone(), self.state.output.take());
        let earlier_work = std::mem::take(&mut self.state.work);
        let (mut output, input) = (Some(output), self.state.input.clone());
        let mut work = Work::default();
        let mut statuses = Vec::new();
        for (position, stage) in stages.iter().enumerate() {
            if position > 0 {
                let piped = self.state.output.take().filter(|text| text::is_known(text));
                self.state.input = piped.map(Arc::from);
            }
            let is_last = position + 1 == stages.len();
            self.state.output = if is_last { output.take().flatten() } else { Some(String::new()) };
            self.state.status = Status { failing_branches: Vec::new(), ..before.clone() };
            let context = Context { is_fed: self.context.is_fed || position > 0, ..self.context };
            self.within(context, |shell| shell.subshell(|shell| shell.run(stage)));
            statuses.push(std::mem::take(&mut self.state.status));
            // In `server | tee log`, the first stage that is no chore does the work.
            let stage_work = std::mem::take(&mut self.state.work);
            if work.events.is_empty() || (stage_work.is_major && !work.is_major) {
                work = stage_work;
            }
        }
        self.state.input = input;
        let mut status = statuses.pop().unwrap_or_default();
        if self.state.options.pipefail {
            for earlier in statuses.into_iter().rev() {
                status = with_pipefail(status, &earlier);
            }
        }
        status.masked = masked(&work);
        self.state.status = status;
        self.state.work = earlier_work;
        self.state.work.go_on_with(work);
    }

    pub(super) fn background(&mut self, command: &Command) {
        let earlier_work = std::mem::take(&mut self.state.work);
        let output = self.state.output.take();
        self.subshell(|shell| shell.run(command));
        self.state.output = output;
        self.print(&UNKNOWN.to_string());
        let work = std::mem::replace(&mut self.state.work, earlier_work);
        let status = std::mem::take(&mut self.state.status);
        self.state.jobs.add(&work);
        for event in work.events.iter().filter(|_| work.is_major) {
            self.state.daemons.add(&EventSet::of(*event));
        }
        self.state.work.go_on_with(work.clone());
        let saved = Some(Arc::new(SavedStatus { status, reach: self.state.reach, work }));
        let values = vec![UNKNOWN.to_string()];
        self.state.put("!", Variable { values, saved, ..Variable::default() });
    }

    pub(super) fn wait(&mut self, arguments: &[Field]) {
        let jobs = self.state.jobs.clone();
        let takes_first = arguments.first().is_some_and(|it| it.text == "-n");
        let job = match arguments {
            [_] if takes_first && jobs.events.len() == 1 => self.saved_status("!"),
            [.., last] if !takes_first || arguments.len() == 2 => self.status_in(last),
            _ => None,
        };
        if let Some(job) = job {
            self.state.status = job.status;
            // A job that has been waited for by its number is over, or has decided the status.
            job.work.events.iter().for_each(|it| self.state.daemons.remove(&EventSet::of(*it)));
            return self.state.work.go_on_with(job.work);
        }
        if arguments.is_empty() {
            self.state.status = Status { masked: masked(&jobs), ..Status::default() };
            self.state.jobs = Work::default();
        } else {
            self.set_code(Code::Unknown);
        }
        self.state.work.go_on_with(jobs);
    }
}

/// If one program does all the work, its failure ends the command whatever the status.
fn masked(work: &Work) -> EventSet {
    match work.events[..] {
        [only] if work.is_major => EventSet::of(only),
        _ => EventSet::default(),
    }
}

/// The status of a pipeline whose later stages have given `later`.
fn with_pipefail(later: Status, earlier: &Status) -> Status {
    let code = match (earlier.code, later.code) {
        (code, Code::Zero) => code,
        (Code::Failure(_), Code::Unknown) => Code::Failure(None),
        (_, code) => code,
    };
    let mut cleared_by_success = later.cleared_by_success;
    cleared_by_success.add(&earlier.cleared_by_success);
    Status { code, cleared_by_success, ..Status::default() }
}
