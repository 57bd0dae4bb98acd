//! Takes one way or both at a condition, and joins the ways again.

use std::ops::Range;
use std::sync::Arc;

use super::machine::{Context, Jump, Shell};
use super::reach::Reach;
use super::state::{SavedStatus, State};
use super::status::{Code, Comparison, Status};

impl Shell<'_> {
    /// Goes on in the runs whose last status is as given.
    pub(super) fn assume(&mut self, is_success: bool) {
        let status = std::mem::take(&mut self.state.status);
        self.state.suspects.remove(status.cleared_by(is_success));
        if let Some(narrowed) = &status.narrowed
            && self.state.get(&narrowed.variable) == Some(&narrowed.tested)
        {
            let mut variable = self.state.copy_of(&narrowed.variable);
            variable.values[0].clone_from(if is_success {
                &narrowed.on_success
            } else {
                &narrowed.on_failure
            });
            self.state.put(&narrowed.variable, variable);
        }
        self.state.status = match status.code {
            _ if is_success => Status { masked: status.masked, ..Status::default() },
            Code::Failure(_) | Code::Fault => Status { compared: None, ..status.clone() },
            Code::Zero | Code::Unknown => Status::plain(Code::Failure(None)),
        };
        let Some(Comparison { variable: name, holds_if_zero }) = status.compared else { return };
        let mut variable = self.state.copy_of(&name);
        let Some(saved) = variable.saved.take() else { return };
        let is_zero = is_success == holds_if_zero;
        if is_zero {
            variable.values = vec!["0".to_owned()];
        }
        let code = if is_zero { Code::Zero } else { Code::Failure(None) };
        let status = Status { code, ..saved.status.clone() };
        variable.saved = Some(Arc::new(SavedStatus { status, ..SavedStatus::clone(&saved) }));
        self.state.put(&name, variable);
    }

    /// Goes on in the runs whose last status is as given, and returns the state of the others.
    pub(super) fn split_off(&mut self, is_success: bool) -> State {
        let failing = std::mem::take(&mut self.state.status.failing_branches);
        let (success, failure) = self.forks.split(self.state.reach, failing);
        let (ours, theirs) = if is_success { (success, failure) } else { (failure, success) };
        let before = self.state.clone();
        self.state.reach = theirs;
        self.assume(!is_success);
        let others = std::mem::replace(&mut self.state, before);
        self.state.reach = ours;
        self.assume(is_success);
        others
    }

    /// Adds the runs of another state to those being followed.
    pub(super) fn join(&mut self, other: State) {
        self.steps += 1 + self.state.merge(other, &mut self.forks, &mut self.choices);
    }

    /// Runs `way` with `true` where the last status is zero, and with `false` where it is not.
    /// `wants` is how many wants there were before the condition ran.
    pub(super) fn branch(&mut self, wants: usize, way: &mut dyn FnMut(&mut Self, bool)) {
        if !self.goes_on() {
            return;
        }
        if let Some(is_success) = self.state.status.code.is_success() {
            if self.is_excused(wants, |shell| way(shell, is_success)) {
                self.assume(!is_success);
                way(self, !is_success);
            }
            return;
        }
        let failed = self.split_off(true);
        way(self, true);
        let first = std::mem::replace(&mut self.state, failed);
        way(self, false);
        self.join(first);
    }

    /// Runs `way` once for each of `count` possibilities, of which one is sure to hold.
    pub(super) fn each_of(&mut self, count: usize, way: &mut dyn FnMut(&mut Self, usize)) {
        self.each_within(0..count.max(1), way);
    }

    /// By halves, so that what one way changes is only merged a few times, however many there are.
    fn each_within(&mut self, ways: Range<usize>, way: &mut dyn FnMut(&mut Self, usize)) {
        if ways.len() == 1 {
            return way(self, ways.start);
        }
        self.state.status.failing_branches.clear();
        let (earlier, later) = self.forks.split(self.state.reach, Vec::new());
        let (middle, mut rest) = (ways.start + ways.len() / 2, self.state.clone());
        (self.state.reach, rest.reach) = (earlier, later);
        self.each_within(ways.start..middle, way);
        let first = std::mem::replace(&mut self.state, rest);
        self.each_within(middle..ways.end, way);
        self.join(first);
    }

    /// Runs the way that a known condition takes. A script that gives up there, for want of a
    /// password or an argument, goes on once the user supplies it. In that case the way is undone
    /// and `true` is returned.
    pub(super) fn is_excused(&mut self, wants: usize, way: impl FnOnce(&mut Self)) -> bool {
        let wants = wants..self.wants.len();
        let is_fault =
            self.state.status.code == Code::Fault || self.has_missed_command(wants.start);
        let is_plain = self.state.reach == Reach::EVERY_RUN && !self.context.follows_fault;
        let has_reason = !wants.is_empty() || is_plain;
        if self.context.is_subshell || !has_reason {
            way(self);
            return false;
        }
        let (before, events) = (self.state.clone(), self.ledger.entries.len());
        let follows_fault = is_fault || self.context.follows_fault;
        self.within(Context { excused: Some(before.reach), follows_fault, ..self.context }, way);
        if !std::mem::take(&mut self.needs_excuse) {
            return false;
        }
        // A branch that has done real work is no mere complaint.
        if self.ledger.entries[events..].iter().any(|entry| entry.is_major) {
            self.give_up();
            return false;
        }
        self.ledger.entries.truncate(events);
        self.state = before;
        if wants.is_empty() && !is_fault {
            self.ledger.before_blind_excuse = events;
        }
        self.supply(wants);
        true
    }

    /// The runs being followed leave for an enclosing construct.
    pub(super) fn jump(&mut self, jump: Jump) {
        if !self.state.is_over {
            self.jumps.push((jump, self.state.clone()));
            self.state.is_over = true;
        }
    }

    /// Takes back the runs that have made this jump since there were `since` jumps.
    pub(super) fn land(&mut self, since: usize, jump: Jump) {
        let landing: Vec<_> = self.jumps.extract_if(since.., |(it, _)| *it == jump).collect();
        for (_, state) in landing.into_iter().rev() {
            self.join(state);
        }
    }
}
