//! Collects a shell's events and the ways in which it ends, and then works out when each event
//! happens and what its failure does.

use std::collections::BTreeSet;

use super::reach::{Cover, Forks, Reach};
use super::status::{EventId, EventSet};
use super::trace::{Action, Event, GroupId};
use crate::graph::{Site, When};

/// What a command's status is used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Plain,
    /// It runs for its output, inside `$(...)`.
    Output,
    /// It stands before `&&` or `||`.
    Tested,
    /// It is the condition of an `if` or a loop.
    Condition,
}

pub struct Entry {
    pub action: Action,
    pub site: Option<Site>,
    pub reach: Reach,
    pub used_as: Use,
    pub is_major: bool,
    /// Its status was known, so the script has been followed as it really goes on.
    pub is_settled: bool,
}

#[derive(Default)]
pub struct Ledger {
    pub entries: Vec<Entry>,
    /// The events that may have failed in a run that ends well.
    pub survivable: EventSet,
    /// The last work of the runs that may end well.
    pub ends: BTreeSet<EventId>,
    /// How many events there were when the script last exited with an error or an unknown status.
    pub before_last_exit: usize,
    /// The same for when it was last taken to go on, with no sign of why it gives up.
    pub before_blind_excuse: usize,
    /// The last event that is sure to fail.
    pub last_fault: Option<EventId>,
    /// The conditions of loops.
    pub awaited: BTreeSet<EventId>,
}

impl Ledger {
    pub fn settle(self, forks: &Forks) -> Vec<Event> {
        let reached = forks.whens();
        let ends = self.main_ends();
        let mut groups = vec![None; self.entries.len()];
        let mut whens = vec![When::Guarded; self.entries.len()];
        let mut cover = Cover::new(forks);
        // From the back, so that each branch is represented by its last command.
        for (position, entry) in self.entries.iter().enumerate().rev() {
            if matches!(entry.action, Action::Write(_)) {
                continue;
            }
            let is_vital = !self.survivable.contains(EventId(position));
            whens[position] = match (reached.at(entry.reach), is_vital) {
                (When::Always, true) => When::Always,
                (When::Always, false) if entry.used_as == Use::Plain => When::Unchecked,
                (When::OnUse, true) => When::OnUse,
                _ => When::Guarded,
            };
            if whens[position] == When::OnUse {
                for member in cover.add(entry.reach, position).into_iter().flatten() {
                    groups[member] = Some(GroupId(position));
                }
            }
        }
        let mut events = Vec::with_capacity(self.entries.len());
        for (position, entry) in self.entries.into_iter().enumerate() {
            let Entry { action, site, reach, used_as, is_settled, .. } = entry;
            let is_blamed = is_settled && position < self.before_blind_excuse;
            let is_end = ends.contains(&EventId(position));
            // A variable may carry its status to that exit, in a way that merging has lost.
            let may_decide = (used_as >= Use::Tested && position < self.before_last_exit)
                || self.awaited.contains(&EventId(position));
            events.push(Event {
                may_decide_end: (is_blamed || (may_decide && !is_settled))
                    && whens[position] == When::Guarded,
                is_certain: reached.at(reach) == When::Always,
                action,
                site,
                when: whens[position],
                group: groups[position],
                is_end,
            });
        }
        events
    }

    /// Chores and probes only count as ends of a script that has no other.
    fn main_ends(&self) -> BTreeSet<EventId> {
        let is_main = |id: &EventId| {
            let Some(entry) = self.entries.get(id.0) else { return false };
            entry.is_major && !(entry.used_as == Use::Condition && self.survivable.contains(*id))
        };
        let main: BTreeSet<_> = self.ends.iter().copied().filter(is_main).collect();
        if main.is_empty() { self.ends.clone() } else { main }
    }
}
