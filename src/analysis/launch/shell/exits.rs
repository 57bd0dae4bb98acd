//! The ways in which a shell ends: `exit`, `exec`, `set -e`, and the end of its script.

use super::ledger::Entry;
use super::machine::{Jump, Shell, Want};
use super::reach::Reach;
use super::state::Work;
use super::status::{Code, EventId, EventSet, Status};
use super::trace::{Action, Fault, Trace};
use crate::graph::GapCause;
use crate::launch::command::Obstacle;
use crate::launch::tools;

impl Shell<'_> {
    /// Notes an event whose outcome is the command's status.
    pub(super) fn happen(&mut self, action: Action, code: Code, is_major: bool) {
        let Some(event) = self.record(action, is_major) else {
            return self.set_code(if code == Code::Fault { Code::Failure(None) } else { code });
        };
        if code == Code::Fault {
            self.ledger.last_fault = Some(event);
        }
        self.state.status = Status::of_event(code, event);
        self.state.suspects.add(&EventSet::of(event));
        self.state.work.go_on_with(Work { events: vec![event], is_major });
    }

    /// Commands run that cannot be read.
    pub(super) fn gap(&mut self, name: &str, cause: GapCause) {
        self.happen(Action::Gap { name: name.to_owned(), cause }, Code::Unknown, true);
    }

    /// The command fails, and the script may go on.
    pub(super) fn fail(&mut self, fault: Fault) {
        let code = if fault.doubt.is_some() { Code::Unknown } else { Code::Fault };
        self.happen(Action::Fault(fault), code, false);
    }

    /// An environment cannot be entered. Under `set -e`, what it would have brought is then not missed
    /// program by program.
    pub(super) fn fail_to_enter(&mut self, name: String, obstacle: Obstacle) {
        let doubt = self.files.changes.doubt_of_absence();
        let stops = self.state.options.errexit && !self.context.ignores_errexit;
        if stops && doubt.is_some() {
            self.lose_track();
        }
        self.fail(Fault { path: name.clone(), name, obstacle, doubt });
        if stops && doubt.is_none() {
            self.exit();
        }
    }

    /// The command ends the shell. The script is followed on as it will go once that is mended.
    pub(super) fn fail_fatally(&mut self, fault: Fault) {
        let is_sure = fault.doubt.is_none();
        self.fail(fault);
        if self.context.is_subshell && is_sure {
            self.jump(Jump::Exit);
        } else {
            self.stop_if_failed(self.wants.len());
        }
    }

    /// Applies `set -e`. `wants` is how many wants there were before the command.
    pub(super) fn check_status(&mut self, wants: usize) {
        if self.state.options.errexit && !self.context.ignores_errexit && !self.state.is_over {
            self.stop_if_failed(wants);
        }
    }

    fn stop_if_failed(&mut self, wants: usize) {
        let code = self.state.status.code;
        if code == Code::Zero {
            // A program whose answer is known would still have stopped the script if it had failed.
            if !self.state.options.forgives {
                self.state.suspects.remove(&self.state.status.cleared_by_success);
            }
            return;
        } else if self.context.is_subshell {
            return self.leave_subshell_if_failed();
        }
        let wants = wants..self.wants.len();
        let is_bare_test = !wants.is_empty() && self.state.reach == Reach::EVERY_RUN;
        match code {
            Code::Failure(_) if !is_bare_test => return self.exit(),
            Code::Failure(_) | Code::Fault => self.supply(wants),
            Code::Zero | Code::Unknown => self.void_failing_branches(),
        }
        if self.state.options.forgives {
            self.ledger.survivable.add(&self.state.suspects);
        }
        self.assume(true);
    }

    fn leave_subshell_if_failed(&mut self) {
        if self.state.status.code != Code::Unknown {
            return self.jump(Jump::Exit);
        }
        // Programs are expected to succeed, so what follows one is as sure as the program was.
        let Status { failing_branches, cleared_by_success, .. } = &self.state.status;
        let is_expected = failing_branches.is_empty() && !cleared_by_success.is_empty();
        let reach = self.state.reach;
        let failed = self.split_off(true);
        self.jumps.push((Jump::Exit, failed));
        if is_expected {
            self.state.reach = reach;
        }
    }

    fn void_failing_branches(&mut self) {
        for reach in std::mem::take(&mut self.state.status.failing_branches) {
            self.forks.make_void(reach);
        }
    }

    /// The runs being followed end with the last status.
    pub(super) fn exit(&mut self) {
        if self.state.is_over {
            return;
        } else if self.context.is_subshell || self.context.is_start_up {
            return self.jump(Jump::Exit);
        }
        if self.state.options.forgives {
            self.set_code(Code::Zero);
        }
        match self.state.status.code {
            Code::Failure(_) => self.give_up(),
            _ => self.end_well(),
        }
    }

    /// `exit 0` in a branch that has started nothing means that there is nothing to do. The
    /// container is not there for that.
    pub(super) fn exit_early(&mut self) {
        let reach = self.state.reach;
        let is_idle = self.ledger.entries.last().is_none_or(|entry| entry.reach < reach);
        let counts = self.is_main && !self.context.is_subshell && !self.context.is_start_up;
        // An init script ends well where its program is not installed, and nothing is served then.
        let lacks_program = matches!(self.wants[..], [.., Want::Program(_), Want::File(_)]);
        let is_for_want = (self.is_init_script && lacks_program)
            || (self.context.follows_fault && !self.state.work.is_major);
        if counts && is_for_want && self.context.excused == Some(reach) {
            self.give_up();
        } else if counts && is_idle && self.state.status.code == Code::Zero && self.is_fresh_arm() {
            self.ledger.survivable.add(&self.state.suspects);
            self.forks.make_void(reach);
            self.gave_up = Some((self.state.clone(), self.site()));
            self.state.is_over = true;
        } else {
            self.exit();
        }
    }

    /// Whether the script has done nothing yet but to test the condition that led here.
    fn is_fresh_arm(&self) -> bool {
        self.state.reach != Reach::EVERY_RUN && !self.state.work.is_major && self.ended.is_none()
    }

    pub(super) fn give_up(&mut self) {
        if self.context.excused == Some(self.state.reach) {
            self.needs_excuse = true;
        } else {
            self.ledger.before_last_exit = self.ledger.entries.len();
            self.forks.make_void(self.state.reach);
            self.gave_up = Some((self.state.clone(), self.site()));
        }
        self.state.is_over = true;
    }

    fn end_well(&mut self) {
        self.void_failing_branches();
        let (status, served) = (&self.state.status, self.served_daemons());
        let mut survivable = self.state.suspects.clone();
        survivable.remove(&status.cleared_by_success);
        if self.is_main {
            survivable.remove(&status.masked);
            survivable.remove(&served);
        }
        self.ledger.survivable.add(&survivable);
        if status.code == Code::Fault {
            self.ledger.ends.extend(self.ledger.last_fault);
        } else if served.is_empty() {
            self.ledger.ends.extend(&self.state.work.events);
        } else {
            self.ledger.ends.extend(served.iter());
        }
        self.ended = Some(self.state.clone());
        self.state.is_over = true;
    }

    /// The daemons that the script is there for: it does nothing after them but to keep the container
    /// alive, or it is an init script.
    fn served_daemons(&self) -> EventSet {
        let daemons = &self.state.daemons;
        let only_waits = |event: &EventId| match self.ledger.entries.get(event.0) {
            Some(Entry { action: Action::Run(run), .. }) if tools::keeps_alive(&run.argv) => true,
            _ => daemons.contains(*event),
        };
        let is_for_them = self.is_init_script || self.state.work.events.iter().all(only_waits);
        if self.is_main && is_for_them { daemons.clone() } else { EventSet::default() }
    }

    /// What has happened since there were `events` events takes the shell's place.
    pub(super) fn be_replaced(&mut self, events: usize) {
        if self.ledger.entries.len() > events {
            let last = EventId(self.ledger.entries.len() - 1);
            self.state.work = Work { events: vec![last], is_major: true };
            self.ledger.entries[last.0].is_major = true;
        }
        self.state.options.forgives = false;
        self.exit();
    }

    pub fn finish(mut self) -> Trace {
        if let Some((limit, site)) = self.exceeded.take() {
            // Nothing is known of the rest, so no command is known to be vital that was not already.
            self.state.is_over = false;
            (self.script, self.line) =
                site.clone().map_or((None, 1), |it| (Some(it.file), it.line));
            self.lose_track();
            self.end_in_gap(GapCause::PastLimit);
            self.exceeded = Some((limit, site));
        }
        self.exit();
        if self.ended.is_none()
            && let Some((state, site)) = self.gave_up.take()
        {
            // A script that cannot end well says nothing of which commands it depends on.
            self.state = state;
            self.state.reach = Reach::EVERY_RUN;
            (self.script, self.line) = site.map_or((None, 1), |it| (Some(it.file), it.line));
            let is_failure = self.state.status.code != Code::Zero;
            self.set_code(Code::Zero);
            if is_failure && !self.state.work.is_major {
                self.end_in_gap(GapCause::GivesUp);
            } else {
                self.end_well();
            }
        }
        if let Some(state) = self.ended.take() {
            self.state = state;
        }
        let (environ, path_set_by) = (self.environ(), self.path_set_by());
        let events = self.ledger.settle(&self.forks);
        Trace { events, environ, path_set_by, steps: self.steps, exceeded: self.exceeded }
    }

    fn end_in_gap(&mut self, cause: GapCause) {
        let event = EventId(self.ledger.entries.len());
        self.ledger.entries.push(Entry {
            action: Action::Gap { name: self.name.clone(), cause },
            site: self.site(),
            reach: self.state.reach,
            used_as: self.context.used_as,
            is_major: true,
            is_settled: false,
        });
        self.state.work = Work { events: vec![event], is_major: true };
        self.state.status = Status::of_event(Code::Unknown, event);
        self.end_well();
    }
}
