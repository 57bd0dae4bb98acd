//! The state of the evaluator, and how sure it is to be where it is.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::mem::Discriminant;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::classes::ClassBody;
use super::command::Command;
use super::containers::Key;
use super::declarations::Declarations;
use super::exception::{Cause, Exception};
use super::functions::Memo;
use super::heap::{Heap, Moment};
use super::lazy_packages::LazyName;
use super::managers::Body;
use super::metadata::EntryPoint;
use super::names::RowNames;
use super::objects::{Class, ClassKind, Function};
use super::scopes::{Binding, ScopeId, Scopes};
use super::source::Source;
use super::supply::Supply;
use super::value::Value;
use super::versions::VersionChecks;
use crate::graph::{Basis, Doubt, GapCause, Site};
use crate::launch::Changes;
use crate::model::index::ImageIndex;
use crate::model::python::finder::Finder;
use crate::model::python::libraries::LibraryOracle;
use crate::model::python::modules::Modules;
use crate::model::python::need::{ModuleId, Need, Origin, Target};
use crate::model::python::requirements::Unmet;
use crate::model::python::search_path::SearchPath;
use crate::model::python::sites::Pairing;
use facts::base::limits::{
    PYTHON_APPLICATION_STEPS, PYTHON_FREE_STEPS, PYTHON_THOROUGH_STEPS, PYTHON_VALUE_BYTES,
};
use facts::base::when::When;
use facts::python::{Import, Name};
use loader::Environ;

pub type Eval = Result<Value, Exception>;
pub type Outcome = Result<Flow, Exception>;

/// How a statement ends, on the ways through the code that have not been left before.
pub enum Flow {
    Next,
    Return(Binding),
    Break,
    Continue,
}

/// How many steps code is given. Each has a pool of its own, so that neither can starve the other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// For what a library does as it is imported.
    Usual,
    /// For the application and all that it calls.
    Thorough,
}

pub struct Machine<'m, 'a> {
    pub modules: Modules<'a>,
    /// The environment variables that the application's own code sets.
    pub own_variables: BTreeMap<String, String>,
    /// Those that any code has looked at.
    pub read_variables: BTreeSet<String>,
    /// The modules with a program among their needs that is yet to be handed back.
    pub spawners: BTreeSet<ModuleId>,
    pub unmet: Vec<Unmet>,
    /// So that a loop or many calls make one gap.
    pub(super) gaps: FxHashMap<(ModuleId, Option<Site>, Discriminant<GapCause>), ModuleId>,
    pub(super) applications: usize,
    pub(super) index: &'a ImageIndex<'a>,
    pub(super) pairing: &'m Pairing,
    pub(super) oracle: LibraryOracle<'a>,
    pub(super) names: RowNames<'a>,
    pub(super) scopes: Scopes,
    pub(super) heap: Heap,
    /// The class of what `object()` makes.
    pub(super) blank_class: Rc<Class>,
    pub(super) runs: FxHashMap<ModuleId, ModuleRun>,
    pub(super) supply: Supply,
    pub(super) process: Process,
    pub(super) here: Activation,
    pub(super) frame: Frame,
    /// The frames of the calls that are under way, but for the innermost.
    pub(super) callers: Vec<Frame>,
    /// The failure that has had a part in the expression being evaluated.
    pub(super) witness: Option<Cause>,
    /// Counts what may have raised an exception unseen.
    pub(super) risks: usize,
    pub(super) nesting: usize,
    /// How many steps have been taken.
    pub(super) steps: usize,
    /// For each `Effort`, what calls and loops may still take in this environment.
    pub(super) step_pools: [usize; 2],
    /// What long strings and collections may still take.
    pub(super) value_room: usize,
    /// How often each file has been run by way of a link.
    pub(super) aliases: FxHashMap<String, usize>,
    /// The lazy imports of each module, by the names that they bind.
    pub(super) lazy_imports: FxHashMap<(ModuleId, Name), Rc<Import>>,
    /// The application's functions that are yet to be run for the sake of their imports.
    pub(super) own_functions: Vec<Rc<Function>>,
    pub(super) commands: Vec<Command>,
    /// By the address of a function with a cache, and its arguments.
    pub(super) memos: FxHashMap<(usize, Vec<Key>), Memo>,
    /// How often each of the libraries' decorators has been run at once.
    pub(super) decorator_uses: FxHashMap<Key, u8>,
    pub(super) entry_points: OnceCell<Vec<EntryPoint>>,
    /// The lines of `.pth` files that have been run.
    pub(super) startup_lines: FxHashSet<(Arc<str>, u32)>,
}

/// One start of the interpreter.
#[derive(Default)]
pub struct Process {
    pub search: SearchPath,
    /// The environment that it began with.
    pub given: Environ,
    pub environ: Environ,
    pub uid: u32,
    /// What earlier commands, and its own, may have done to the files.
    pub changes: Changes,
    /// The files that the application has named to code which is not followed.
    pub named_paths: FxHashSet<String>,
    /// Code has made a directory, or may have.
    pub has_made_directory: bool,
    /// The frameworks whose settings a row has followed.
    pub configured: Vec<String>,
    /// Code has changed variables whose names are unknown.
    pub is_environ_unknown: bool,
    /// Code has entered a directory for a while.
    pub is_cwd_unknown: bool,
    /// How many programs it has started.
    pub spawns: usize,
    pub arguments: Vec<String>,
    /// `sys.argv`, which code may change.
    pub argv: Value,
    /// An option or a variable asks that all imports be lazy.
    pub is_all_lazy: bool,
    /// Why any top-level module may be there after all.
    pub doubt: Option<Doubt>,
    /// It works in a directory of the host's, of which nothing is known.
    pub is_in_users_directory: bool,
    /// `sys.modules`.
    pub loaded: FxHashMap<Name, Value>,
    /// Those of them that may not have been imported.
    pub unsurely_loaded: FxHashSet<Name>,
    /// The modules that were found under these names. Code may put something else in their place.
    pub found: FxHashMap<Name, ModuleId>,
}

/// A module that has begun to run.
pub struct ModuleRun {
    pub scope: ScopeId,
    pub source: Option<Rc<Source>>,
    /// `__path__`.
    pub dirs: Arc<[String]>,
    pub is_running: bool,
    /// It may have names that were not seen to be bound.
    pub is_open: bool,
    /// Patterns for names that were bound, and that are only partly known.
    pub unseen: Vec<String>,
    /// The failures that its top level has caught, each with the header of its `try`.
    pub swallowed: Vec<(usize, Cause)>,
    /// What has taken its place in `sys.modules`.
    pub stand_in: Option<Value>,
    pub lazy_names: FxHashMap<Name, LazyName>,
    pub declarations: OnceCell<Rc<Declarations>>,
    /// Its import may fail in a way that is not seen here, as that of compiled code may.
    pub is_risky: bool,
    /// Its file has been run under another name before.
    pub is_alias: bool,
    /// It imports an extension of its own, whose code may add submodules to it.
    pub has_extension: bool,
    /// What its import is sure to raise.
    pub failure: Option<Exception>,
}

/// The run of one module's code, with all that it calls. The needs of those calls are its own.
pub struct Activation {
    pub module: ModuleId,
    /// Each with the count of risks before it.
    pub needs: Vec<(Need, usize)>,
    /// The `try` statements around this point.
    pub guards: usize,
    /// What their handlers take, each with the number of calls that were under way at its `try`.
    pub catchers: Vec<(Value, usize)>,
    /// The branches around this point that may not be taken.
    pub unsure: usize,
    /// The handlers around this point that nothing is known to lead to.
    pub remote: usize,
    /// The generators around this point, which run later than they are called.
    pub lazy: usize,
    /// The program may have ended by now, and without an error.
    pub may_have_exited: bool,
    /// An exception seems to have ended the module by now.
    pub has_raised: bool,
    /// It is a function of the application's that nothing was seen to call.
    pub is_exploring: bool,
    /// It is a callback, which is only run to learn what it may change.
    pub is_for_effects: bool,
    /// It has looked at an argument or a variable that its user may give another value.
    pub has_read_settings: bool,
    pub effort: Effort,
    pub steps_left: usize,
    pub versions: VersionChecks,
    /// The `def`s of the calls that are under way.
    pub calls: Vec<(ModuleId, usize)>,
    /// The directories that it has put first on `sys.path`.
    pub front_dirs: Vec<String>,
}

/// The body of a module or of a function.
pub struct Frame {
    pub source: Rc<Source>,
    pub scope: ScopeId,
    /// The statement that is running; `None` for what a row does.
    pub statement: Option<usize>,
    pub function: Option<Rc<Function>>,
    /// The first argument of that function.
    pub receiver: Value,
    /// The class whose body is running.
    pub class: Option<ClassBody>,
    /// The `with` whose manager this generator is, until it yields.
    pub body: Option<Body>,
    pub loops: usize,
    /// What it has returned on other ways through the code.
    pub returned: Option<Value>,
    pub may_have_broken: bool,
    pub may_have_continued: bool,
    /// When it may last have been left in one of those ways.
    pub left_at: Moment,
    /// The failure because of which this block runs.
    pub cause: Option<Cause>,
    /// A failed import made this function skip a `return`. A later `raise` is blamed on that import.
    pub lasting_cause: Option<Cause>,
    /// What a bare `raise` raises.
    pub handled: Option<Exception>,
    /// The list of what a generator has yielded.
    pub yielded: Value,
}

impl Activation {
    pub fn new(module: ModuleId) -> Self {
        Self {
            module,
            needs: Vec::new(),
            guards: 0,
            catchers: Vec::new(),
            effort: Effort::Usual,
            versions: VersionChecks::default(),
            unsure: 0,
            remote: 0,
            lazy: 0,
            may_have_exited: false,
            has_raised: false,
            is_exploring: false,
            is_for_effects: false,
            has_read_settings: false,
            steps_left: 0,
            calls: Vec::new(),
            front_dirs: Vec::new(),
        }
    }
}

impl Frame {
    pub fn new(source: Rc<Source>, scope: ScopeId) -> Self {
        Self {
            source,
            scope,
            statement: None,
            function: None,
            receiver: Value::Unknown,
            class: None,
            body: None,
            left_at: Moment::default(),
            loops: 0,
            returned: None,
            may_have_broken: false,
            may_have_continued: false,
            cause: None,
            lasting_cause: None,
            handled: None,
            yielded: Value::Unknown,
        }
    }

    /// A frame without code, in which rows of the tables act for the application.
    pub fn of_rows(module: ModuleId) -> Self {
        let start = Site { file: "".into(), line: 1 };
        Self::new(Rc::new(Source::new(Vec::new(), module, Origin::Own, start)), ScopeId(0))
    }

    pub fn may_have_left(&self) -> bool {
        self.returned.is_some() || self.may_have_broken || self.may_have_continued
    }
}

impl<'m, 'a> Machine<'m, 'a> {
    pub fn new(
        index: &'a ImageIndex<'a>,
        pairing: &'m Pairing,
        modules: Modules<'a>,
        environ: &Arc<Environ>,
        unmet: Vec<Unmet>,
    ) -> Self {
        let (mut scopes, frame) = (Scopes::default(), Frame::of_rows(ModuleId(0)));
        let [_, scope] = [(); 2].map(|()| {
            let scope = scopes.add(None, Moment::default());
            scopes[scope].is_captured = true;
            scope
        });
        let blank_class = Rc::new(Class {
            name: "object".into(),
            source: Rc::clone(&frame.source),
            scope,
            ancestors: Vec::new(),
            metaclass: None,
            fields: Vec::new(),
            kind: ClassKind::Plain.into(),
            has_own_equality: false,
            has_own_truth: false,
        });
        Self {
            unmet,
            names: RowNames::new(index.tables, &pairing.build),
            heap: Heap::default(),
            blank_class,
            callers: Vec::new(),
            steps: 0,
            memos: FxHashMap::default(),
            decorator_uses: FxHashMap::default(),
            entry_points: OnceCell::new(),
            modules,
            index,
            pairing,
            own_variables: BTreeMap::new(),
            // A program that code starts is found by this one.
            read_variables: ["PATH".to_owned()].into(),
            spawners: BTreeSet::new(),
            gaps: FxHashMap::default(),
            applications: 0,
            oracle: LibraryOracle::new(index, &pairing.interpreter, environ),
            scopes,
            runs: FxHashMap::default(),
            supply: Supply::default(),
            process: Process::default(),
            here: Activation::new(ModuleId(0)),
            frame,
            witness: None,
            risks: 0,
            nesting: 0,
            step_pools: [PYTHON_FREE_STEPS, PYTHON_APPLICATION_STEPS],
            value_room: PYTHON_VALUE_BYTES,
            aliases: FxHashMap::default(),
            lazy_imports: FxHashMap::default(),
            own_functions: Vec::new(),
            commands: Vec::new(),
            startup_lines: FxHashSet::default(),
        }
    }

    /// Frees most of its memory, once no more code is to be run.
    pub fn forget_values(&mut self) {
        (self.scopes, self.heap, self.runs, self.memos) = Default::default();
    }

    pub fn finder(&self) -> Finder<'m, 'a> {
        let (tree, user) = (self.index.python_tree(), &self.index.account.user);
        Finder { tree, user, interpreter: &self.pairing.build }
    }

    /// Runs `work` on behalf of a module, and adds what it needs to that module.
    pub(super) fn activate<T>(&mut self, frame: Frame, work: impl FnOnce(&mut Self) -> T) -> T {
        let module = frame.source.module;
        let (horizon, risks) = (self.horizon(), self.risks);
        let outer_heap =
            (std::mem::replace(&mut self.heap.horizon, horizon), self.heap.attempt.take());
        let is_doomed = std::mem::take(&mut self.heap.is_doomed);
        let outer_here = std::mem::replace(&mut self.here, Activation::new(module));
        let outer_frame = std::mem::replace(&mut self.frame, frame);
        let witness = self.witness.take();
        let result = work(self);
        let here = std::mem::replace(&mut self.here, outer_here);
        (self.frame, self.witness, self.risks) = (outer_frame, witness, risks);
        (self.heap.horizon, self.heap.attempt) = outer_heap;
        self.heap.is_doomed = is_doomed;
        self.modules.all[module.0].needs.extend(here.needs.into_iter().map(|(need, _)| need));
        // A library may well take its directories off the path again, in ways that are not followed.
        if self.modules[module].origin != Origin::Own {
            let dirs = &mut self.process.search.dirs;
            dirs.retain(|dir| !here.front_dirs.contains(dir));
            dirs.extend(here.front_dirs);
        }
        result
    }

    /// Whether this point is reached whenever the module runs, unless that fails before.
    pub(super) fn is_sure(&self) -> bool {
        self.here.unsure == 0 && !self.here.may_have_exited && !self.frame.may_have_left()
    }

    pub(super) fn is_own_code(&self) -> bool {
        self.frame.source.origin == Origin::Own
    }

    /// Whether this runs for one of the application's own modules or for `__main__`, if only in a
    /// function of a library.
    pub(super) fn is_for_application(&self) -> bool {
        let module = self.here.module;
        self.modules[module].origin == Origin::Own
            || matches!(self.process.loaded.get("__main__"), Some(Value::Module(main)) if *main == module)
    }

    pub(super) fn site(&self) -> Option<Site> {
        Some(self.frame.source.site(self.frame.statement?))
    }

    pub(super) fn when_here(&self) -> When {
        if self.here.remote > 0 {
            When::Guarded
        } else if self.is_sure() && self.here.lazy == 0 {
            When::Always
        } else {
            When::OnUse
        }
    }

    pub(super) fn need_here(&self, target: Target) -> Need {
        let when = self.when_here();
        let basis = self.site().map_or(Basis::Row, |site| Basis::Read(Some(site)));
        let follows_exception = self.here.has_raised
            && self.here.unsure + self.here.lazy == 0
            && !self.frame.may_have_left();
        Need { target, when, basis, by: self.frame.source.origin, is_run: true, follows_exception }
    }

    pub(super) fn record(&mut self, need: Need) {
        if matches!(need.target, Target::Start(_)) {
            self.spawners.insert(self.here.module);
        }
        self.here.needs.push((need, self.risks));
    }

    pub(super) fn need(&mut self, target: Target) {
        self.record(self.need_here(target));
    }

    /// The failure because of which this point is reached.
    pub(super) fn cause(&self) -> Option<Cause> {
        self.frame.cause.clone().or_else(|| self.frame.lasting_cause.clone())
    }

    /// Runs `work` as a branch that may not be taken.
    pub(super) fn unsurely<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.heap.tick();
        let horizon = std::mem::replace(&mut self.heap.horizon, start);
        self.here.unsure += 1;
        let result = work(self);
        self.here.unsure -= 1;
        self.heap.horizon = horizon;
        result
    }

    /// Gives `work` more steps than a library's statement has.
    pub(super) fn thoroughly<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        if self.here.effort == Effort::Thorough {
            return work(self);
        }
        let steps_left = std::mem::replace(&mut self.here.steps_left, PYTHON_THOROUGH_STEPS);
        self.here.effort = Effort::Thorough;
        let result = work(self);
        (self.here.effort, self.here.steps_left) = (Effort::Usual, steps_left);
        result
    }

    /// Takes steps from what a call or a loop may use. Outside those only bulk work counts, since all
    /// else is bounded by the length of the code.
    pub(super) fn spend(&mut self, steps: usize) {
        const BULK_STEPS: usize = 32;
        self.steps += steps;
        if self.frame.loops > 0 || !self.here.calls.is_empty() || steps >= BULK_STEPS {
            let pool = &mut self.step_pools[self.here.effort as usize];
            *pool = pool.saturating_sub(steps);
            self.here.steps_left = self.here.steps_left.saturating_sub(steps);
        }
    }

    /// Takes room for what is about to be kept. What is small always has room.
    pub(super) fn take_room(&mut self, bytes: usize) -> bool {
        const SMALL_BYTES: usize = 256;
        if bytes > SMALL_BYTES {
            self.value_room = self.value_room.saturating_sub(bytes);
        }
        bytes <= SMALL_BYTES || self.value_room > 0
    }

    pub(super) fn is_spent(&self) -> bool {
        self.here.steps_left == 0 || self.step_pools[self.here.effort as usize] == 0
    }

    pub(super) fn bind(&mut self, name: &Name, value: Value) {
        if !self.lazy_imports.is_empty() && self.scopes[self.frame.scope].parent.is_none() {
            self.lazy_imports.remove(&(self.frame.source.module, Rc::clone(name)));
        }
        let cause = self.witness.clone().or_else(|| self.frame.cause.clone());
        let cause = cause.filter(|_| value.is_scalar() || value.is_container());
        self.scopes[self.frame.scope].bind(Rc::clone(name), Binding { value, cause });
    }
}
