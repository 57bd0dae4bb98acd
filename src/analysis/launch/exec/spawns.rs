//! The programs that another follower hands back, as Python does for `os.execvp` and `subprocess`.

use std::sync::Arc;

use super::follower::{Call, Caller, Follower, Root};
use crate::graph::{NodeId, Step, When};
use crate::launch::command::CommandId;
use loader::Environ;

/// A program that starts itself anew does so to change its environment, and only once or twice.
const MOST_RESTARTS: usize = 2;

/// A program that code starts.
#[derive(Clone, Debug)]
pub struct Spawn {
    /// The module that starts it.
    pub caller: NodeId,
    pub step: Step,
    pub request: Arc<SpawnRequest>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SpawnRequest {
    pub argv: Vec<String>,
    /// The variables in which its environment differs from that with which its starter began.
    pub variables: Vec<(String, Option<String>)>,
    pub cwd: String,
    pub kind: SpawnKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SpawnKind {
    /// It takes its starter's place.
    Exec,
    /// Its starter fails if it does.
    Checked,
    /// Its starter only fails if it cannot be started at all.
    Unchecked,
    /// Its starter goes on whatever happens.
    Ignored,
}

impl SpawnRequest {
    /// Its environment, where its starter began with `given`.
    pub fn environ(&self, given: &Environ) -> Environ {
        let mut environ = Environ { cwd: self.cwd.clone(), ..given.clone() };
        for (name, value) in &self.variables {
            environ.vars.set(name, value.clone());
        }
        environ
    }
}

impl Follower<'_> {
    /// Adds what the command `starter` starts, in that order.
    pub fn follow_spawns(&mut self, starter: CommandId, spawns: &[Spawn]) {
        let Some(start) = self.launch[starter].start().filter(|_| !spawns.is_empty()) else {
            return;
        };
        let (given, changes) = (Arc::clone(&start.environ), start.changes.clone());
        if self.restarts(starter) > MOST_RESTARTS {
            return;
        }
        let is_end = self.launch.ends.contains(&starter);
        // The steps that the last root has left are all that these get, however many they are.
        self.note_changes_of_entry_point();
        self.root = if is_end { Root::EntryPoint } else { Root::Stated };
        self.files.changes = changes;
        for Spawn { caller, step, request } in spawns {
            let environ = Arc::new(request.environ(&given));
            let mut step = step.clone();
            let can_start = self.now().find_program(&request.argv[0], &environ).is_some();
            if request.kind == SpawnKind::Ignored
                || (request.kind == SpawnKind::Unchecked && can_start)
            {
                step.when = step.when.max(When::Unchecked);
            }
            let site = step.site().cloned();
            let call = Call {
                parent: Some(starter),
                is_main: is_end && request.kind == SpawnKind::Exec && step.when == When::Always,
                step,
                site,
                is_sure: false,
                ..Call::new(environ, Caller::Program, self.container.user.uid)
            };
            let first = self.launch.commands.len();
            self.exec(&request.argv, &call);
            if let Some(command) = self.launch.commands.get_mut(first) {
                command.caller = Some(*caller);
            }
        }
    }

    /// How many of the commands that lead to this one are the same program with the same arguments.
    fn restarts(&self, id: CommandId) -> usize {
        let line = |id: CommandId| self.launch[id].start().map(|it| (&it.program, &it.arguments));
        let earlier = std::iter::successors(self.launch[id].parent, |id| self.launch[*id].parent);
        earlier.filter(|&other| line(other) == line(id)).count()
    }
}
