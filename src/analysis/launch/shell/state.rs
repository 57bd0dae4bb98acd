//! All that differs between two possible futures of a shell.

use std::sync::Arc;

use super::choice;
use super::reach::Reach;
use super::shared_map::SharedMap;
use super::status::{EventId, EventSet, Status};
use super::syntax::Command;
use loader::{Environ, Variables};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variable {
    /// One for a scalar; none for a name that is exported before it is set.
    pub values: Vec<String>,
    pub is_exported: bool,
    /// The script that last assigned it.
    pub set_by: Option<Arc<str>>,
    /// It holds `$?`, or the `$!` of a job that will end with this status.
    pub saved: Option<Arc<SavedStatus>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SavedStatus {
    pub status: Status,
    /// Where it was saved.
    pub reach: Reach,
    pub work: Work,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub body: Arc<Command>,
    /// The script that defines it.
    pub script: Option<Arc<str>>,
    /// It was defined by `eval`, so its lines are not the script's.
    pub is_inline: bool,
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.body, &other.body)
    }
}

/// What a function's name may stand for. `None` is for the runs that have not defined it.
pub type Definitions = Vec<Option<Function>>;

/// The programs that the script has last spent its time on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Work {
    pub events: Vec<EventId>,
    /// They are more than chores such as `rm`, which never take the place of a server.
    pub is_major: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub errexit: bool,
    pub nounset: bool,
    pub pipefail: bool,
    pub allexport: bool,
    pub noglob: bool,
    pub nullglob: bool,
    pub inherit_errexit: bool,
    /// A trap on `EXIT` makes the shell succeed whatever has failed.
    pub forgives: bool,
}

#[derive(Clone, Debug, Default)]
pub struct State {
    variables: SharedMap<Variable>,
    exported: Variables,
    cwd: String,
    /// The exported variables and the directory, until one of them changes.
    environ: Option<Arc<Environ>>,
    pub functions: SharedMap<Definitions>,
    /// From `$1` on. One that is unknown may stand for any number of them.
    pub arguments: Arc<[String]>,
    /// What `pushd` has put aside.
    pub earlier_dirs: Vec<String>,
    pub options: Options,
    /// Commands that could not be read have run, so any variable or function may be set.
    pub has_lost_track: bool,
    /// What has been printed, inside `$(...)`.
    pub output: Option<String>,
    /// What is left to be read of the standard input, if that is known.
    pub input: Option<Arc<str>>,
    pub status: Status,
    /// The events that may have failed.
    pub suspects: EventSet,
    pub reach: Reach,
    pub work: Work,
    /// The work of the commands in the background.
    pub jobs: Work,
    /// The commands that have been left running, in the background or by themselves.
    pub daemons: EventSet,
    /// No run gets here: all have left by `exit`, `return` or the like.
    pub is_over: bool,
}

impl Work {
    pub fn add(&mut self, other: &Self) {
        self.events.extend(&other.events);
        self.events.sort_unstable();
        self.events.dedup();
        self.is_major |= other.is_major;
    }

    /// `later` comes after this work.
    pub fn go_on_with(&mut self, later: Self) {
        if later.is_major || (!self.is_major && !later.events.is_empty()) {
            *self = later;
        }
    }
}

impl State {
    pub fn new(environ: &Environ, arguments: &[String]) -> Self {
        let Environ { vars, cwd } = environ.clone();
        let mut variables = SharedMap::default();
        for (name, value) in vars.iter() {
            let variable =
                Variable { values: vec![value.clone()], is_exported: true, ..Variable::default() };
            variables.set(name, Some(Arc::new(variable)));
        }
        Self { arguments: arguments.into(), variables, exported: vars, cwd, ..Self::default() }
    }

    /// What a program started now would get.
    pub fn environ(&mut self) -> Arc<Environ> {
        let make =
            || Arc::new(Environ { vars: self.exported.clone(), cwd: choice::plain(&self.cwd) });
        Arc::clone(self.environ.get_or_insert_with(make))
    }

    pub fn cwd(&self) -> &str {
        &self.cwd
    }

    pub fn set_cwd(&mut self, dir: String) {
        self.cwd = dir;
        self.environ = None;
    }

    pub fn variable(&self, name: &str) -> Option<&Arc<Variable>> {
        self.variables.get(name)
    }

    /// A copy to change and `put` back.
    pub fn copy_of(&self, name: &str) -> Variable {
        self.variable(name).map(|variable| Variable::clone(variable)).unwrap_or_default()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.variable(name)?.values.first().map(String::as_str)
    }

    pub fn put(&mut self, name: &str, variable: Variable) {
        self.restore(name, Some(Arc::new(variable)));
    }

    /// `None` unsets it.
    pub fn restore(&mut self, name: &str, variable: Option<Arc<Variable>>) {
        if [self.variable(name), variable.as_ref()].iter().flatten().any(|it| it.is_exported) {
            let value =
                variable.as_ref().filter(|it| it.is_exported).and_then(|it| it.values.first());
            self.exported.set(name, value.map(|value| choice::plain(value)));
            self.environ = None;
        }
        self.variables.set(name, variable);
    }

    pub fn differing_variables(&self, other: &Self) -> Vec<Arc<str>> {
        self.variables.differences(&other.variables)
    }
}
