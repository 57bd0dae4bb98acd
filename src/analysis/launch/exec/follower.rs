//! Builds the tree of commands, one root after another.

use std::sync::Arc;

use crate::deployment::{Role, SideCommand};
use crate::graph::{Basis, Gap, GapCause, Heuristic, Site, Step, When};
use crate::launch::barrier::Barrier;
use crate::launch::changes::Changes;
use crate::launch::command::{Command, CommandId, Exceeded, Failure, Launch, Obstacle, Outcome};
use crate::launch::container::Container;
use crate::launch::files::{Actor, Files};
use crate::launch::limit::Limit;
use facts::base::limits;
use facts::image::Node;
use loader::Environ;

/// An `--entry` that starts so names a module to import, rather than a command.
pub const MODULE_ENTRY: &str = "python:";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Caller {
    /// `execve` by the runtime, which has no fallback for a script without `#!`.
    Runtime,
    /// A shell or `execvp`.
    Program,
    Shebang,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Root {
    EntryPoint,
    /// An `--entry`.
    Stated,
    /// A script that a user may run.
    OnPath,
}

/// How a command comes to be run.
#[derive(Clone)]
pub(super) struct Call {
    pub environ: Arc<Environ>,
    pub parent: Option<CommandId>,
    pub step: Step,
    /// The line of a script that leads to it.
    pub site: Option<Site>,
    pub caller: Caller,
    /// It is where its root ends up.
    pub is_main: bool,
    /// A script gives it its input.
    pub is_fed: bool,
    /// For `id -u`. Files are judged for the image's user, since a script may have changed their owner.
    pub uid: u32,
    /// The name may be meant as an argument of the command in this unset variable.
    pub unset_variable: Option<String>,
    /// A command above it has first installed the Python packages that its project lacks.
    pub installs_packages: bool,
    /// Every run gets to it, so what it does to the files holds for all later commands.
    pub is_sure: bool,
    /// All that it does has been accounted for, as for the program behind `conda activate`.
    pub is_understood: bool,
    /// Commands that were not read may have defined a function of its name.
    pub may_be_function: bool,
    /// The dynamic loader that is run to start it.
    pub loader: Option<String>,
}

impl Call {
    /// A call that nothing leads to.
    pub fn new(environ: Arc<Environ>, caller: Caller, uid: u32) -> Self {
        Self {
            environ,
            parent: None,
            step: Step::SURE,
            site: None,
            caller,
            is_main: true,
            is_fed: false,
            uid,
            unset_variable: None,
            installs_packages: false,
            is_sure: true,
            is_understood: false,
            may_be_function: false,
            loader: None,
        }
    }

    /// What the command `parent` is sure to run in its turn.
    pub fn under(&self, parent: CommandId) -> Self {
        Self {
            parent: Some(parent),
            step: Step::SURE,
            unset_variable: None,
            may_be_function: false,
            loader: None,
            ..self.clone()
        }
    }

    /// As a line of a script or of a supervisor's settings makes it.
    pub fn at(&self, file: &str, line: u32) -> Self {
        let site = Some(Site { file: file.into(), line });
        Self { step: Step { basis: Basis::Read(site.clone()), ..self.step }, site, ..self.clone() }
    }

    pub fn with(&self, environ: Environ) -> Self {
        Self { environ: Arc::new(environ), ..self.clone() }
    }

    /// A command beside the main one.
    pub fn aside(&self, when: When) -> Self {
        let step = self.step.clone().and(&Step::row(when));
        Self {
            step,
            is_main: false,
            is_sure: self.is_sure && when <= When::Unchecked,
            ..self.clone()
        }
    }

    pub fn doubted(&self, doubt: Option<Heuristic>) -> Self {
        doubt.map_or_else(|| self.clone(), |heuristic| self.guessed(heuristic))
    }

    pub fn guessed(&self, heuristic: Heuristic) -> Self {
        Self { step: Step { when: self.step.when, basis: Basis::Guess(heuristic) }, ..self.clone() }
    }
}

pub struct Follower<'a> {
    /// Its tree is the image's. `now` has the files that the commands so far have left.
    pub(super) container: Container<'a>,
    pub launch: Launch,
    pub(super) root: Root,
    /// That of the current root, if it is a side command.
    role: Option<Role>,
    /// The scripts that lead to the command being followed, outermost first.
    pub(super) through: Vec<String>,
    /// The scripts whose `#!` lines lead to it with no other command between.
    pub(super) shebangs: Vec<String>,
    pub(super) files: Files,
    changes_at_start: Changes,
    /// Every file that may be a program, once a name with an unknown part has asked for them.
    pub(super) programs: Option<Arc<[String]>>,
    pub(super) depth: usize,
    /// What is left for the current root, and for all the scripts on `PATH`.
    pub(super) steps_left: usize,
    steps_left_on_path: usize,
    first_command: usize,
}

impl<'a> Follower<'a> {
    pub fn new(container: Container<'a>, environ: &Environ, changes: Changes) -> Self {
        let launch = Launch {
            commands: Vec::new(),
            entry_point: None,
            stated: Vec::new(),
            sides: Vec::new(),
            chosen: Vec::new(),
            ends: Vec::new(),
            environ: Arc::new(environ.clone()),
            ldconfig: None,
            placed: Vec::new(),
            changes: changes.clone(),
            path_set_by: None,
            exceeded: None,
        };
        Self {
            container,
            launch,
            root: Root::EntryPoint,
            role: None,
            through: Vec::new(),
            shebangs: Vec::new(),
            files: Files::new(container.tree, changes.clone()),
            changes_at_start: changes,
            programs: None,
            depth: 0,
            steps_left: 0,
            steps_left_on_path: limits::SHELL_STEPS,
            first_command: 0,
        }
    }

    pub fn finish(mut self) -> Launch {
        self.note_changes_of_entry_point();
        self.launch.placed = self.placed().cloned().collect();
        self.launch
    }

    /// The files that the commands so far have copied, linked or written, in their order.
    pub fn placed(&self) -> impl Iterator<Item = &(String, Node)> {
        self.files.placed.iter()
    }

    /// Keeps what the entry point has done, before another root starts afresh.
    pub(super) fn note_changes_of_entry_point(&mut self) {
        if self.root == Root::EntryPoint {
            self.launch.changes = self.files.changes.clone();
        }
    }

    pub(super) fn now(&self) -> Container<'_> {
        self.files.of(self.container)
    }

    pub(super) fn actor<'c>(&self, call: &'c Call) -> Actor<'c>
    where
        'a: 'c,
    {
        let (container, environ) = (self.container, &*call.environ);
        Actor { container, environ, uid: call.uid, is_sure: call.is_sure }
    }

    /// Starts a new root, whose command is the next to be recorded.
    pub(super) fn begin(&mut self, root: Root, caller: Caller) -> (CommandId, Call) {
        self.note_changes_of_entry_point();
        self.root = root;
        self.first_command = self.launch.commands.len();
        self.files.changes = self.changes_at_start.clone();
        if root == Root::OnPath {
            self.files = Files::new(self.container.tree, self.changes_at_start.clone());
        }
        self.steps_left = match root {
            Root::OnPath => self.steps_left_on_path.min(limits::SHELL_STEPS_ON_PATH),
            Root::EntryPoint | Root::Stated => limits::SHELL_STEPS,
        };
        let call = Call::new(Arc::clone(&self.launch.environ), caller, self.container.user.uid);
        (CommandId(self.first_command), call)
    }

    pub fn follow_entry_point(&mut self, entrypoint: &[String], cmd: &[String]) {
        // `ENTRYPOINT [""]` clears the one that was inherited.
        let entrypoint = if entrypoint == [""] { &[] } else { entrypoint };
        let argv = [entrypoint, cmd].concat();
        if !argv.is_empty() {
            let (id, call) = self.begin(Root::EntryPoint, Caller::Runtime);
            self.launch.entry_point = Some(id);
            self.exec(&argv, &call);
            // A script that only ever restarts itself is its own end.
            if self.launch.ends.is_empty() {
                self.launch.ends.push(id);
            }
        }
    }

    pub fn follow_stated(&mut self, command: &str) {
        let (id, call) = self.begin(Root::Stated, Caller::Program);
        self.launch.stated.push(id);
        let Some(module) = command.strip_prefix(MODULE_ENTRY) else {
            return self.exec(&[command.to_owned()], &call);
        };
        let has = |name: &str| self.now().find_program(name, &call.environ).is_some();
        let python = if has("python3") || !has("python") { "python3" } else { "python" };
        self.exec(&[python, "-c", &format!("import {module}")].map(str::to_owned), &call);
    }

    /// It gets the container's own variables, and the files as the entry point leaves them.
    pub fn follow_side(&mut self, SideCommand { role, argv }: &SideCommand, environ: &Environ) {
        let (id, call) = self.begin(Root::Stated, Caller::Runtime);
        self.files.changes = self.launch.changes.clone();
        self.files.changes.may_have_written_code = false;
        self.launch.sides.push((role.clone(), id));
        self.role = Some(role.clone());
        self.exec(argv, &call.with(environ.clone()));
        self.role = None;
    }

    pub fn follow_chosen(&mut self, argv: &[String], environ: &Environ) {
        let (id, call) = self.begin(Root::Stated, Caller::Program);
        self.launch.chosen.push(id);
        self.exec(argv, &call.with(environ.clone()));
    }

    pub fn follow_on_path(&mut self, script: &str) {
        let (id, call) = self.begin(Root::OnPath, Caller::Program);
        let granted = self.steps_left;
        self.launch.stated.push(id);
        self.exec(&[script.to_owned()], &call);
        self.steps_left_on_path -= granted - self.steps_left;
    }

    /// What one command may have done to the files by the time that it ends.
    pub fn changes_after(mut self, argv: &[String]) -> Changes {
        let (_, call) = self.begin(Root::OnPath, Caller::Program);
        self.exec(argv, &call);
        self.files.changes
    }

    /// Whether the container is there for this command.
    pub(super) fn is_end(&self, call: &Call) -> bool {
        call.is_main && self.root == Root::EntryPoint
    }

    pub(super) fn record(&mut self, name: &str, outcome: Outcome, call: &Call) -> CommandId {
        let id = CommandId(self.launch.commands.len());
        if self.is_end(call) {
            // A command is the end until it hands over to another.
            self.launch.ends.retain(|end| Some(*end) != call.parent);
            self.launch.ends.push(id);
            self.launch.environ = Arc::clone(&call.environ);
        }
        self.launch.commands.push(Command {
            parent: call.parent,
            caller: None,
            may_decide_end: false,
            step: call.step.clone(),
            name: name.to_owned(),
            is_interpreter: call.caller == Caller::Shebang,
            outcome,
        });
        id
    }

    pub(super) fn gap(&mut self, name: &str, cause: GapCause, call: &Call) {
        self.record(name, Outcome::Unknown(Gap::new(cause, call.site.clone())), call);
    }

    /// Notes that it is not known what a launcher or a supervisor starts. That one stays the end.
    pub(super) fn lose_trail(&mut self, name: &str, cause: GapCause, call: &Call) {
        self.files.changes.note_program();
        self.gap(name, cause, &Call { is_main: false, ..call.clone() });
    }

    /// Reports a file or a directory that is absent, unless something may have made it by now.
    pub(super) fn miss(&mut self, file: &str, obstacle: Obstacle, call: &Call) {
        if self.container.mount_of(file).is_none() && self.files.may_appear(self.container, file) {
            return self.lose_trail(file, GapCause::MadeAtStart, call);
        }
        let doubt = self.files.changes.doubt_of_absence();
        self.fail(file, file, obstacle, &doubt.map_or(call.clone(), |it| call.guessed(it)));
    }

    pub(super) fn fail(&mut self, name: &str, path: &str, obstacle: Obstacle, call: &Call) {
        if let Some(mount) = self.container.mount_of(path) {
            return self.gap(name, GapCause::Mounted(mount.to_owned()), call);
        }
        let (path, through, site) = (path.to_owned(), self.through.clone(), call.site.clone());
        let role = self.role.clone();
        self.record(name, Outcome::Failure(Failure { path, obstacle, through, site, role }), call);
    }

    /// Scripts try many writes that they can do without, so only one that stops them counts.
    pub(super) fn refuse_write(&mut self, file: &str, barrier: Barrier, call: &Call) {
        let when = if call.step.when == When::Always { When::Always } else { When::Guarded };
        let call = Call { step: Step { when, ..call.step.clone() }, ..call.clone() };
        let (path, through, site) = (file.to_owned(), self.through.clone(), call.site.clone());
        let failure =
            Failure { path, obstacle: Obstacle::Unwritable(barrier), through, site, role: None };
        self.record(file, Outcome::Failure(failure), &call);
    }

    /// The limit that keeps one more command from being followed, if any does.
    pub(super) fn limit_reached(&self) -> Option<Limit> {
        if self.depth >= Limit::Nesting.value() {
            Some(Limit::Nesting)
        } else if self.launch.commands.len() - self.first_command >= Limit::Commands.value() {
            Some(Limit::Commands)
        } else {
            None
        }
    }

    pub(super) fn exceed(&mut self, limit: Limit, site: Option<&Site>) {
        if self.root == Root::OnPath || self.launch.exceeded.is_some() {
            return;
        }
        let script = site.map(|site| &*site.file).or(self.through.last().map(String::as_str));
        let script = script.unwrap_or("the entry point").to_owned();
        self.launch.exceeded = Some(Exceeded { what: limit.what(), limit: limit.value(), script });
    }
}
