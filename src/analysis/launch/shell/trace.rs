//! What came of one shell's script: the events, each with when it happens.

use std::sync::Arc;

use crate::graph::{GapCause, Heuristic, Site, When};
use crate::launch::command::Obstacle;
use crate::launch::files::Writing;
use crate::launch::limit::Limit;
use loader::Environ;

pub struct Trace {
    /// In the script's order.
    pub events: Vec<Event>,
    /// What the shell itself is left with.
    pub environ: Arc<Environ>,
    pub path_set_by: Option<Arc<str>>,
    pub steps: usize,
    /// The limit at which the evaluation stopped, and in which script.
    pub exceeded: Option<(Limit, Option<Site>)>,
}

pub struct Event {
    pub action: Action,
    pub site: Option<Site>,
    pub when: When,
    /// Every run gets to it, whether or not it then survives a failure.
    pub is_certain: bool,
    /// Every run gets to one of the events that have the same group, and depends on it.
    pub group: Option<GroupId>,
    /// The script may end with it.
    pub is_end: bool,
    /// Its failure seems to be survived, but may yet stop the script or keep it waiting.
    pub may_decide_end: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupId(pub(super) usize);

pub enum Action {
    Run(Invocation),
    /// The shell itself cannot do what the script says.
    Fault(Fault),
    Gap {
        name: String,
        cause: GapCause,
    },
    Write(Writing),
}

/// A program that a script starts.
pub struct Invocation {
    pub argv: Vec<String>,
    pub environ: Arc<Environ>,
    /// The script gives it its input.
    pub is_fed: bool,
    /// The script that last set the library path.
    pub path_set_by: Option<Arc<str>>,
    /// The command starts with this unset variable, so `argv[0]` may be meant as an argument.
    pub unset_variable: Option<String>,
    /// The shell has accounted for all that it does.
    pub is_understood: bool,
    /// Commands that were not read may have defined a function of its name.
    pub may_be_function: bool,
}

pub struct Fault {
    /// The builtin, or whatever else fails.
    pub name: String,
    pub path: String,
    pub obstacle: Obstacle,
    /// Why it may not fail after all.
    pub doubt: Option<Heuristic>,
}
