//! The shell that is being simulated: how it is set up, and what it records.

use std::sync::Arc;

use super::choice::{self, Choices};
use super::ledger::{Entry, Ledger, Use};
use super::merge;
use super::reach::{Forks, Reach};
use super::state::{State, Variable};
use super::status::{Code, EventId, Status};
use super::trace::Action;
use crate::graph::Site;
use crate::launch::SEARCH_PATHS;
use crate::launch::changes;
use crate::launch::container::Container;
use crate::launch::dialect::Dialect;
use crate::launch::files::Files;
use crate::launch::limit::Limit;
use loader::{Environ, LIBRARY_PATH};

pub const DEFAULT_IFS: &str = " \t\n";

pub struct Setup<'s> {
    pub dialect: Dialect,
    pub environ: &'s Environ,
    /// `$0`
    pub name: &'s str,
    pub arguments: &'s [String],
    pub uid: u32,
    /// As they are when the shell starts.
    pub files: Files,
    /// The shell is what was asked for, and no helper of something else. If it stops without doing
    /// its work, that is a failure whatever its status.
    pub is_main: bool,
    /// How many steps it may take.
    pub budget: usize,
}

/// How runs leave the commands that they are in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Jump {
    /// Out of the loop that has this many others around it.
    Break(usize),
    Continue(usize),
    Return,
    /// Out of a subshell.
    Exit,
}

/// Something that a condition looked for in vain.
#[derive(Clone, Debug)]
pub(super) enum Want {
    Variable(String),
    Arguments,
    File(String),
    Program(String),
    /// A command that has been run, and is not there.
    Command(EventId),
    /// The directory of a `cd`.
    Directory,
    /// A file to be sourced.
    Script,
}

/// A function or a sourced file that is being run.
pub(super) struct Frame {
    /// As in `FUNCNAME`.
    pub name: String,
    /// The function's name or the file's path.
    pub identity: String,
    pub reach: Reach,
    /// The variables to put back; `None` for a sourced file.
    pub locals: Option<Vec<(String, Option<Arc<Variable>>)>>,
}

/// What follows from where a command stands. It is put back after each construct.
#[derive(Clone, Copy)]
pub(super) struct Context {
    pub used_as: Use,
    /// `set -e` is suspended, as it is in a condition.
    pub ignores_errexit: bool,
    pub is_subshell: bool,
    /// Its input comes from a pipe, a file or a text in the script.
    pub is_fed: bool,
    /// A start-up file is being read. What it starts is not the shell's purpose.
    pub is_start_up: bool,
    /// The text comes from `eval` or `-c`, and all of it counts as the line that gave it.
    pub is_inline: bool,
    /// `command` has taken away what is fatal about a special builtin.
    pub forgives_builtins: bool,
    /// The loops around the command, within its function.
    pub loops: usize,
    /// The way here was taken because a command is sure to fail, which explains any giving up.
    pub follows_fault: bool,
    /// If the runs of this reach give up, an enclosing branch goes the other way instead.
    pub excused: Option<Reach>,
}

pub struct Shell<'a> {
    pub(super) container: Container<'a>,
    pub(super) dialect: Dialect,
    pub(super) name: String,
    pub(super) uid: u32,
    pub(super) is_main: bool,
    /// It is asked to `start` something, as an init script is.
    pub(super) is_init_script: bool,
    pub(super) is_interactive: bool,
    pub(super) state: State,
    pub(super) context: Context,
    /// The file being read, and the line in it.
    pub(super) script: Option<Arc<str>>,
    pub(super) line: u32,
    pub(super) frames: Vec<Frame>,
    /// The runs that have jumped, until the construct that they jump to takes them.
    pub(super) jumps: Vec<(Jump, State)>,
    pub(super) wants: Vec<Want>,
    /// The runs of `Context::excused` have given up.
    pub(super) needs_excuse: bool,
    /// How often the script was taken to go on although it gives up as it stands.
    pub(super) excuses: usize,
    /// The state in which runs last ended well, and the same for giving up.
    pub(super) ended: Option<State>,
    pub(super) gave_up: Option<(State, Option<Site>)>,
    pub(super) aliases: Vec<String>,
    /// The variables that the script has asked the user to set.
    pub(super) demanded: Vec<String>,
    /// The variables whose values bash works out by itself, as after `declare -i`.
    pub(super) computed: Vec<String>,
    /// How many substitutions have run, which tells whether a command had one.
    pub(super) substitutions: usize,
    pub(super) files: Files,
    /// Another script has run, whose effect on the files this shell does not see.
    pub(super) has_run_script: bool,
    /// The latest tools that have changed `PATH`, each with what that was before.
    pub(super) suppliers: Vec<(EventId, Arc<Environ>)>,
    pub(super) choices: Choices,
    pub(super) forks: Forks,
    pub(super) ledger: Ledger,
    pub(super) depth: usize,
    pub(super) steps: usize,
    budget: usize,
    pub(super) exceeded: Option<(Limit, Option<Site>)>,
}

impl<'a> Shell<'a> {
    pub fn new(container: Container<'a>, setup: Setup) -> Self {
        let context = Context {
            used_as: Use::Plain,
            ignores_errexit: false,
            is_subshell: false,
            is_fed: false,
            is_start_up: false,
            is_inline: false,
            forgives_builtins: false,
            loops: 0,
            follows_fault: false,
            excused: None,
        };
        let mut shell = Self {
            container,
            dialect: setup.dialect,
            name: setup.name.to_owned(),
            uid: setup.uid,
            is_main: setup.is_main,
            is_init_script: matches!(setup.arguments, [action] if action == "start" || action == "restart"),
            is_interactive: false,
            state: State::new(setup.environ, setup.arguments),
            context,
            script: None,
            line: 1,
            frames: Vec::new(),
            jumps: Vec::new(),
            wants: Vec::new(),
            needs_excuse: false,
            excuses: 0,
            ended: None,
            gave_up: None,
            aliases: Vec::new(),
            demanded: Vec::new(),
            computed: Vec::new(),
            substitutions: 0,
            files: setup.files,
            has_run_script: false,
            suppliers: Vec::new(),
            choices: Choices::default(),
            forks: Forks::new(),
            ledger: Ledger::default(),
            depth: 0,
            steps: setup.environ.vars.count() / 8,
            budget: setup.budget,
            exceeded: None,
        };
        shell.assign_one("IFS", DEFAULT_IFS);
        shell.assign_one("OPTIND", "1");
        if setup.dialect.is_bash() {
            shell.assign_one("BASH", "/bin/bash");
            shell.assign_one("BASH_VERSION", "5");
            shell.assign_one("OSTYPE", "linux-gnu");
        }
        shell
    }

    /// The container, with the files as the commands so far have left them.
    pub(super) fn now(&self) -> Container<'_> {
        self.files.of(self.container)
    }

    pub fn export(&mut self, name: &str, value: &str) {
        self.assign_one(name, value);
        self.set_exported(name, true);
    }

    pub fn unset(&mut self, name: &str) {
        self.state.restore(name, None);
    }

    pub fn environ(&mut self) -> Arc<Environ> {
        self.state.environ()
    }

    /// The script that last assigned the library path.
    pub fn path_set_by(&self) -> Option<Arc<str>> {
        self.state.variable(LIBRARY_PATH)?.set_by.clone()
    }

    pub(super) fn assign(&mut self, name: &str, values: Vec<String>) {
        let old = self.state.variable(name);
        let is_exported = old.is_some_and(|old| old.is_exported) || self.state.options.allexport;
        // Apptainer's last script only appends to the path; the one before it is to blame.
        let only_appends = self.script.as_deref().is_some_and(|it| it.ends_with("/99-base.sh"));
        let earlier = if only_appends { old.and_then(|old| old.set_by.clone()) } else { None };
        let set_by = earlier.or_else(|| self.script.clone());
        self.state.put(name, Variable { values, is_exported, set_by, saved: None });
    }

    pub(super) fn assign_one(&mut self, name: &str, value: &str) {
        self.assign(name, vec![value.to_owned()]);
    }

    pub(super) fn set_exported(&mut self, name: &str, is_exported: bool) {
        self.state.put(name, Variable { is_exported, ..self.state.copy_of(name) });
    }

    pub(super) fn set_code(&mut self, code: Code) {
        self.state.status = Status::plain(code);
    }

    /// Something ran that may have set any variable, and changed the search paths in any way.
    pub(super) fn lose_track(&mut self) {
        for name in SEARCH_PATHS {
            self.export(name, &merge::either_path(self.state.get(name).unwrap_or_default(), ""));
        }
        self.state.has_lost_track = true;
    }

    pub(super) fn print(&mut self, text: &str) {
        let Some(output) = &mut self.state.output else { return };
        output.push_str(text);
        let len = output.len();
        self.steps += len / 4096;
        self.check_size(len);
    }

    /// `name` as seen from the working directory.
    pub(super) fn absolute(&self, name: &str) -> String {
        choice::plain(&changes::absolute(self.state.cwd(), name))
    }

    pub(super) fn site(&self) -> Option<Site> {
        Some(Site { file: self.script.clone()?, line: self.line })
    }

    /// Notes an event. `None` if it does not count.
    pub(super) fn record(&mut self, action: Action, is_major: bool) -> Option<EventId> {
        let id = EventId(self.ledger.entries.len());
        if id.0 >= Limit::Commands.value() {
            self.exceed(Limit::Commands);
        }
        if self.context.is_start_up || self.exceeded.is_some() || self.state.is_over {
            return None;
        }
        let (site, reach, used_as) = (self.site(), self.state.reach, self.context.used_as);
        self.ledger.entries.push(Entry {
            action,
            site,
            reach,
            used_as,
            is_major,
            is_settled: false,
        });
        Some(id)
    }

    /// Ends the evaluation.
    pub(super) fn exceed(&mut self, limit: Limit) {
        if self.exceeded.is_none() {
            self.exceeded = Some((limit, self.site()));
        }
    }

    /// Whether a value of this length may be kept.
    pub(super) fn check_size(&mut self, len: usize) -> bool {
        let fits = len <= Limit::ValueBytes.value();
        if !fits {
            self.exceed(Limit::ValueBytes);
        }
        fits
    }

    /// Whether there is anything left to evaluate here.
    pub(super) fn goes_on(&mut self) -> bool {
        if self.steps > self.budget {
            self.exceed(Limit::Steps);
        }
        !self.state.is_over && self.exceeded.is_none()
    }

    /// Runs with a changed context.
    pub(super) fn within<T>(&mut self, context: Context, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let result = run(self);
        self.context = outer;
        result
    }

    /// Goes one level deeper, unless that is too deep for the stack.
    pub(super) fn deeper(&mut self, run: impl FnOnce(&mut Self)) {
        if self.depth >= Limit::CallDepth.value() {
            self.exceed(Limit::CallDepth);
        }
        if self.goes_on() {
            self.depth += 1;
            run(self);
            self.depth -= 1;
        }
    }
}
