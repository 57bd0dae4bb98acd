//! Import statements, and the running of the modules that they find.

use std::rc::Rc;
use std::sync::Arc;

use super::arguments::Arguments;
use super::containers::{Entry, Shape};
use super::exception::Exception;
use super::lookup::Lookup;
use super::machine::{Effort, Eval, Frame, Machine, ModuleRun};
use super::objects::{Native, Spec};
use super::scopes::Binding;
use super::source::Source;
use super::value::Value;
use crate::graph::{Basis, Bound, Gap, GapCause, Site};
use crate::model::python::finder::{Form, Miss};
use crate::model::python::module::{Cut, absolute_name, top_of};
use crate::model::python::need::{Absence, Absent, ModuleId, Need, Origin, Target};
use facts::base::limits::{
    PYTHON_ALIASES, PYTHON_LIBRARY_STEPS, PYTHON_OWN_STEPS, PYTHON_STEPS_PER_STATEMENT,
};
use facts::base::when::When;
use facts::base::{path, text};
use facts::python::{Import, Name};

/// What `from ctypes import *` brings, for an image in which that module's source is not read.
const CTYPES_OPENERS: [&str; 4] = ["CDLL", "PyDLL", "cdll", "pydll"];

impl<'a> Machine<'_, 'a> {
    pub(super) fn import_statement(&mut self, import: &Import) -> Result<(), Exception> {
        let name = self.modules[self.frame.source.module].absolute_name(&import.module);
        let module = match &name {
            Some(name) => self.import(name)?,
            None => Value::Unknown,
        };
        if !import.is_from() {
            let top = top_of(&import.module);
            let (bound, value) = match &import.alias {
                Some(alias) => (&alias[..], module.clone()),
                None => (top, self.process.loaded.get(top).cloned().unwrap_or_default()),
            };
            let value =
                self.or_named(value, name.as_deref().filter(|_| bound != top).unwrap_or(top));
            self.bind(&bound.into(), value);
        }
        for (wanted, bound) in &import.names {
            self.witness = None;
            let value = self.import_from(&module, name.as_deref().unwrap_or_default(), wanted)?;
            self.bind(&bound.as_str().into(), value);
        }
        if import.is_star {
            self.import_star(&module)?;
        }
        Ok(())
    }

    /// What is unknown is still known by its name, which a row may have.
    fn or_named(&mut self, value: Value, name: &str) -> Value {
        if matches!(value, Value::Unknown) { self.named(name) } else { value }
    }

    /// Imports a module after the packages that it is in.
    pub(super) fn import(&mut self, name: &str) -> Eval {
        // A library's unsure imports lead all over its environment, and need not be run to be edges.
        let is_unsure_call =
            !self.is_sure() && (!self.here.calls.is_empty() || self.here.remote > 0);
        let is_minor = match self.frame.source.origin {
            Origin::Own => false,
            Origin::Installed => is_unsure_call,
            Origin::Standard => !self.is_sure(),
        };
        if is_minor {
            tracing::debug!(
                module = name,
                site = self.site().map(|site| site.to_string()),
                "not run: a library only imports it on some ways"
            );
            if let Some(module) = self.modules.nearest(name) {
                self.record(Need { is_run: false, ..self.need_here(Target::Module(module)) });
            }
            self.risks += 1;
            return Ok(self.process.loaded.get(name).cloned().unwrap_or_default());
        }
        let (mut is_risky, is_sure) = (false, self.horizon() == Default::default());
        let (mut value, mut innermost, mut failure) = (Value::None, None, None);
        let mut parent = Value::None;
        for end in name.match_indices('.').map(|(at, _)| at).chain([name.len()]) {
            value = match self.load(&name[..end], &parent) {
                Ok(value) => value,
                Err(absence) => {
                    if let Some(package) = innermost {
                        self.need(Target::Module(package));
                    }
                    return self.fail_for(*absence);
                }
            };
            if is_sure && !self.process.unsurely_loaded.is_empty() {
                self.process.unsurely_loaded.remove(&name[..end]);
            }
            // A module that puts something else in its place has still run, and keeps its submodules.
            let found = self.process.found.get(&name[..end]);
            parent = found.map_or(value.clone(), |&id| Value::Module(id));
            if let Value::Module(id) = parent {
                innermost = Some(id);
                failure = failure.or_else(|| {
                    // A package that has failed and is run on does not fail its own imports again.
                    self.runs.get(&id).filter(|run| !run.is_running)?.failure.clone()
                });
                is_risky |= self.runs.get(&id).is_none_or(|run| run.is_risky);
            } else {
                is_risky |= !self.is_always_built_in(name);
            }
        }
        if is_risky {
            self.risks += 1;
            let is_passed_on =
                self.here.guards == 0 && self.frame.source.origin != Origin::Standard;
            self.runs.entry(self.here.module).and_modify(|run| run.is_risky |= is_passed_on);
        }
        let Some(module) = innermost else { return Ok(value) };
        let is_child = self.modules[module].name.rsplit_once('.').map(|(parent, _)| parent)
            == Some(&self.modules[self.here.module].name);
        if is_child && self.modules[module].is_native {
            self.runs.entry(self.here.module).and_modify(|run| run.has_extension = true);
        }
        let Some(Exception { class, .. }) = failure else {
            self.need(Target::Module(module));
            return Ok(value);
        };
        self.fail(Target::Module(module), class)?;
        Ok(value)
    }

    /// `parent` is `None` for a name without a dot.
    fn load(&mut self, name: &str, parent: &Value) -> Result<Value, Box<Absence>> {
        if let Some(value) = self.process.loaded.get(name) {
            return Ok(value.clone());
        }
        let found = match self.look_up(name, parent) {
            Lookup::Found(found) => found,
            Lookup::Supplied(value) => {
                tracing::debug!(module = name, "not followed: it is built in, or code supplies it");
                self.process.loaded.insert(name.into(), value.clone());
                return Ok(value);
            }
            Lookup::Absent(absence) => {
                tracing::debug!(module = name, searched = absence.searched.join(":"), "not found");
                return Err(Box::new(absence));
            }
        };
        let id = self.modules.intern(name, &found, self.origin_of(&found.file));
        self.process.loaded.insert(name.into(), Value::Module(id));
        self.process.found.insert(name.into(), id);
        if self.horizon() != Default::default() {
            self.process.unsurely_loaded.insert(name.into());
        }
        if !self.runs.contains_key(&id) {
            if let Value::Module(package) = parent {
                self.import_package_of(id, *package);
            }
            tracing::debug!(module = name, file = found.file, "import");
            self.run_module(id, name, &found.dirs, None);
            let is_outline = self.modules[id]
                .source
                .is_some_and(|it| it.code.is_none() && !it.imports.is_empty());
            if is_outline
                && self.modules[id].cut.is_none()
                && self.modules[id].origin == Origin::Installed
            {
                self.add_gap(id, Gap::new(GapCause::UnreadWork, None));
            }
            if matches!(found.form, Form::Compiled) && self.modules[id].origin != Origin::Standard {
                let is_own = self.modules[id].origin == Origin::Own;
                let bound = if is_own { Bound::Unknown } else { Bound::Package };
                self.add_gap(id, Gap::new(GapCause::UnreadWork, None).within(bound));
            }
            // Its code may have bound the name to something else, but the import system comes last.
            if let (Value::Module(package), Some((_, own))) = (parent, name.rsplit_once('.'))
                && let Some(run) = self.runs.get(package)
            {
                let value = self.process.loaded[name].clone();
                self.scopes[run.scope].names.insert(own.into(), Binding { value, cause: None });
            }
        }
        Ok(self.process.loaded[name].clone())
    }

    pub(super) fn import_package_of(&mut self, module: ModuleId, package: ModuleId) {
        let module = &mut self.modules.all[module.0];
        let (target, when) = (Target::Module(package), When::Always);
        let (basis, by) = (Basis::Read(None), module.origin);
        module.needs.push(Need { target, when, basis, by, is_run: true, follows_exception: false });
    }

    pub(super) fn look_up(&mut self, name: &str, parent: &Value) -> Lookup<'a> {
        let own = name.rsplit('.').next().unwrap_or(name);
        let (package, dirs) = match parent {
            Value::None if self.is_always_built_in(name) => {
                return Lookup::Supplied(Value::Named(name.into()));
            }
            Value::None => (None, None),
            Value::Module(id) => (Some(*id), self.runs.get(id).map(|run| Arc::clone(&run.dirs))),
            Value::Named(_) => return Lookup::Supplied(self.named(name)),
            _ => return Lookup::Supplied(Value::Unknown),
        };
        let miss =
            match self.finder().find(dirs.as_deref().unwrap_or(&self.process.search.dirs), own) {
                Ok(found) => return Lookup::Found(found),
                Err(miss) => miss,
            };
        if let Some(place) = self.supply.editable.get(name) {
            let (dir, file) = (path::parent(place).to_owned(), path::file_name(place));
            match self.finder().find(&[dir], file.trim_end_matches(".py")) {
                Ok(found) => return Lookup::Found(found),
                Err(_) => {
                    return self.absent(
                        name,
                        Miss::Absent,
                        [path::parent(place).to_owned()].into(),
                    );
                }
            }
        }
        match package {
            Some(package) => self.missing_submodule(name, package, miss),
            None => self.missing_top(name, miss),
        }
    }

    pub(super) fn origin_of(&self, file: &str) -> Origin {
        let library = self.process.search.library.as_ref().or(self.pairing.library.as_ref());
        let is_packaged = |file: &str| self.index.packages.owner(file).is_some();
        if path::is_in_site(file) || file.contains(".egg/") {
            Origin::Installed
        } else if library.is_some_and(|library| file.starts_with(library.as_str())) {
            Origin::Standard
        } else if self.is_copy_of_installed(file) {
            Origin::Installed
        } else {
            // `pip install --target` fills any directory. Its records name each top-level package.
            let mut dirs =
                std::iter::successors(Some(file), |it| (it.len() > 1).then(|| path::parent(it)));
            let is_owned =
                is_packaged(file) || dirs.any(|it| is_packaged(&format!("{it}/__init__.py")));
            if is_owned { Origin::Installed } else { Origin::Own }
        }
    }

    /// A wheel may put a module among its scripts too, where the scripts beside it find it first.
    fn is_copy_of_installed(&self, file: &str) -> bool {
        let name = path::file_name(file)
            .strip_suffix(".py")
            .filter(|_| path::parent(file).ends_with("/bin"));
        name.and_then(|it| self.modules.named(it))
            .is_some_and(|id| self.modules[id].origin == Origin::Installed)
    }

    /// Runs a module under a name. `text` is its code, if it has no file.
    pub(super) fn run_module(
        &mut self,
        id: ModuleId,
        name: &str,
        dirs: &[String],
        text: Option<(&str, Site)>,
    ) {
        let is_alias = self.count_aliases(id, name) > 1;
        let module = &self.modules[id];
        let (text, start) = match text {
            Some((text, start)) => (Some(text.as_bytes().to_vec()), start),
            None => {
                let packed = module.source.and_then(|source| source.code.as_ref());
                let stem = path::file_name(&module.file).split('.').next().unwrap_or_default();
                let beside =
                    || path::join(path::parent(&module.file), &format!("{stem}.py")).into();
                let file = if module.is_native { beside() } else { Arc::clone(&module.file) };
                (packed.and_then(|it| it.unpack()), Site { file, line: 1 })
            }
        };
        let source = text.map(|text| Rc::new(Source::new(text, id, module.origin, start)));
        let source = source.filter(|source| !module.is_native || self.is_compiled_from(id, source));
        let is_open = module.is_native || (source.is_none() && module.source.is_some());
        let is_open = is_open || module.cut.is_some() || module.file.ends_with(".pyc");

        let scope = self.scopes.add(None, self.heap.now);
        self.scopes[scope].is_captured = true;
        let package = module.absolute_name(".").unwrap_or_default();
        let paths = dirs.iter().map(|dir| Value::text(dir)).collect();
        if module.is_package {
            let value = Value::collection(Shape::List, paths, false);
            self.scopes[scope].bind("__path__".into(), Binding { value, cause: None });
        }
        let spec = Spec::new(name, &module.file, dirs);
        for (name, value) in [
            ("__name__", Value::text(name)),
            ("__file__", Value::text(&module.file)),
            ("__package__", Value::text(&package)),
            (
                "__spec__",
                if name == "__main__" { Value::Unknown } else { Value::native(Native::Spec(spec)) },
            ),
        ] {
            self.scopes[scope].bind(name.into(), Binding { value, cause: None });
        }
        let failure = self.is_unloadable(id).then(|| Exception::named("ImportError", None));
        let is_risky = is_open && !self.is_sure_to_load(id);
        let run = ModuleRun {
            scope,
            source: source.clone(),
            dirs: dirs.into(),
            is_running: true,
            is_open,
            unseen: Vec::new(),
            swallowed: Vec::new(),
            stand_in: None,
            lazy_names: Default::default(),
            declarations: Default::default(),
            is_risky,
            is_alias,
            has_extension: false,
            failure,
        };
        self.runs.insert(id, run);
        if let Some(source) = source {
            self.modules.all[id.0].was_run = true;
            let module = &self.modules[id];
            let is_script = name == "__main__" && *module.name == *path::file_name(&module.file);
            self.activate(Frame::new(source, scope), |machine| {
                if machine.refuses_source(is_script) {
                    machine.runs.entry(id).and_modify(|run| run.is_open = true);
                } else {
                    machine.run_body();
                }
            });
        }
        self.follow_module_rows(id, name, scope);
        self.runs.entry(id).and_modify(|run| run.is_running = false);
    }

    /// Under how many names links have led to a module's file. Past the limit, it is cut off.
    fn count_aliases(&mut self, id: ModuleId, name: &str) -> usize {
        let module = &mut self.modules.all[id.0];
        // The modules of the sites were listed without following links, and only packages form circles.
        if module.site != usize::MAX || !name.contains('.') {
            return 1;
        }
        let count =
            self.aliases.entry(self.index.python_tree().real_path(&module.file)).or_default();
        *count += 1;
        if *count > PYTHON_ALIASES {
            (module.cut, module.source) = (Some(Cut::Aliases), None);
        }
        *count
    }

    /// Whether an extension does what the source beside it says. That source may also be a
    /// fall-back, a stub that loads the extension, or code that only Cython's compiler understands.
    fn is_compiled_from(&self, extension: ModuleId, source: &Source) -> bool {
        let module = &self.modules[extension];
        let Some(object) = self.index.python_tree().object(&module.file) else { return false };
        let cython_mark = format!("__pyx_module_is_main_{}", module.name.replace('.', "__"));
        // mypyc gives each of its modules a second start function, in case it is a package.
        let is_from_mypyc = object.exports.has("PyInit___init__");
        let is_from_cython = object.exports.has(&cython_mark) && !source.has_word("cython");
        (is_from_mypyc || is_from_cython) && !source.has("__bootstrap__")
    }

    /// Whether an extension is sure not to load. The loader's own verdict comes later.
    fn is_unloadable(&mut self, id: ModuleId) -> bool {
        let (module, tree) = (&self.modules[id], self.index.python_tree());
        let is_one_of_many = self.modules.extension(&module.file).is_some_and(|it| it.is_variant);
        let object = tree.object(&module.file).filter(|_| module.is_native && !is_one_of_many);
        !module.is_importable || object.is_some_and(|object| self.oracle.lacks_library(object))
    }

    fn is_sure_to_load(&self, id: ModuleId) -> bool {
        let module = &self.modules[id];
        let object = self.index.python_tree().object(&module.file).filter(|_| module.is_native);
        // Whether it suits this NumPy is judged later.
        object.is_some_and(|it| !it.needs_numpy_1) && self.oracle.loads_alone(&module.file)
    }

    fn run_body(&mut self) {
        let mut rest = 0..self.frame.source.code.statements.len();
        self.step_pools[Effort::Usual as usize] += PYTHON_STEPS_PER_STATEMENT * rest.len();
        while !rest.is_empty() {
            (self.here.effort, self.here.steps_left) = match self.is_for_application() {
                true => (Effort::Thorough, PYTHON_OWN_STEPS),
                false => (Effort::Usual, PYTHON_LIBRARY_STEPS),
            };
            let Err(exception) = self.next_statement(&mut rest) else { continue };
            self.open_module(self.here.module);
            if exception.cause.is_some() {
                self.note_failure(exception);
                continue;
            }
            let is_exit = exception.is_success();
            if let Some(site) = exception.site.clone()
                && self.is_sure()
            {
                self.need_gap(Gap::new(GapCause::Raises, Some(site)));
            }
            // This is how a module for another platform refuses to be imported.
            if !exception.is_refusal() && !exception.class.is_named("AttributeError") {
                self.note_failure(exception);
            }
            // Either the exception is not sure after all, or the module fails. So only an exit makes
            // what follows harmless.
            self.here.has_raised |= !is_exit && !self.here.may_have_exited;
            self.here.remote += usize::from(is_exit);
            self.here.may_have_exited = true;
        }
    }

    /// `from module import wanted`. `name` is the module's.
    pub(super) fn import_from(&mut self, module: &Value, name: &str, wanted: &str) -> Eval {
        let value = match (self.attribute_or_submodule(module, name, wanted)?, module) {
            (Entry::Absent, Value::Module(id)) => self.missing_name(*id, wanted)?,
            (Entry::Absent, _) => {
                let kind = Absent::Name { file: self.pairing.interpreter.as_str().into() };
                self.fail_for(Absence::new(&format!("{name}.{wanted}"), kind, [].into()))?
            }
            (entry, _) => entry.value(),
        };
        if !matches!(value, Value::Unknown) || name.is_empty() {
            return Ok(value);
        }
        self.risks += 1;
        Ok(self.named(&format!("{name}.{wanted}")))
    }

    pub(super) fn attribute_or_submodule(
        &mut self,
        module: &Value,
        name: &str,
        wanted: &str,
    ) -> Result<Entry, Exception> {
        let full = || format!("{name}.{wanted}");
        let Value::Module(id) = *module else {
            return Ok(match module {
                Value::Unknown if self.modules.named(&full()).is_some() => {
                    Entry::Found(self.import(&full())?)
                }
                _ if self.names.absent_from_python.contains(&*full()) => Entry::Absent,
                _ => Entry::Unknown,
            });
        };
        let is_submodule = match self.global(id, wanted) {
            // Something else has imported it, but this statement needs it too.
            Some(Value::Module(inner)) => *self.modules[inner].name == *full(),
            Some(_) => false,
            None if self.is_lost(id, wanted) => true,
            None => {
                self.has_submodule(id, wanted)
                    && !(self.is_lazy_package(id) && self.declares_object(id, wanted))
            }
        };
        if is_submodule {
            return self.import(&full()).map(Entry::Found);
        }
        self.attribute_of_module(id, &wanted.into())
    }

    pub(super) fn has_submodule(&self, package: ModuleId, name: &str) -> bool {
        let dirs = self.runs.get(&package).map_or(&[][..], |run| &run.dirs);
        !matches!(self.finder().find(dirs, name), Err(Miss::Absent))
    }

    fn import_star(&mut self, module: &Value) -> Result<(), Exception> {
        let name = self.dotted_name(module).unwrap_or_default();
        let mut names: Vec<Name> = Vec::new();
        let (mut is_exact, mut is_whole) = (false, false);
        // Code that is not followed may have added any of its names to `__all__`.
        let mut unlisted: Vec<Name> = Vec::new();
        if let Value::Module(id) = *module {
            let listed = self.global(id, "__all__").map(|all| all.items());
            let (all, is_open) = self.names_of(id).items();
            is_whole = !is_open && self.runs.get(&id).is_some_and(|run| !run.is_running);
            is_exact = listed.is_none();
            names.extend(
                all.iter()
                    .filter_map(|it| it.known())
                    .filter(|it| !it.starts_with('_'))
                    .map(Name::from),
            );
            if let Some((items, is_open)) = listed {
                let known: Vec<Name> =
                    items.iter().filter_map(|it| Some(it.known()?.into())).collect();
                is_exact = !is_open && known.len() == items.len();
                is_whole = is_exact || (is_whole && !self.is_lazy_package(id));
                if is_exact {
                    unlisted = std::mem::take(&mut names);
                }
                names.extend(known);
            }
        }
        if &*name == "ctypes" {
            names.extend(CTYPES_OPENERS.map(Name::from));
        }
        self.spend(names.len());
        if !self.take_room(names.len() * size_of::<(Name, Binding)>()) {
            (names, is_whole) = (Vec::new(), false);
        }
        for wanted in names {
            self.witness = None;
            let value = match *module {
                Value::Module(id) if self.is_lazy_package(id) && is_exact => {
                    Some(self.import_from(module, &name, &wanted)?)
                }
                Value::Module(id) if !self.is_known_by_name(id) => self.global(id, &wanted),
                _ => Some(self.named(&format!("{name}.{wanted}"))),
            };
            let value = match (value, module) {
                (None, Value::Module(id)) if self.has_submodule(*id, &wanted) => {
                    self.import(&format!("{name}.{wanted}"))?
                }
                (value, _) => value.unwrap_or_default(),
            };
            // Where it is not known whether the star brings a name, an earlier value may stay.
            let earlier = self.scopes[self.frame.scope].names.get(&wanted);
            let is_known = is_exact || earlier.is_none_or(|earlier| earlier.value.is_same(&value));
            self.bind(&wanted, if is_known { value } else { Value::Unknown });
        }
        for name in unlisted {
            if !self.scopes[self.frame.scope].names.contains_key(&name)
                && !super::builtins::named(&name).is_named(&name)
            {
                self.bind(&name, Value::Unknown);
            }
        }
        if !is_whole {
            self.open_module(self.frame.source.module);
        }
        Ok(())
    }

    pub(super) fn import_module(&mut self, arguments: &Arguments) -> Eval {
        let package = arguments.get(1, "package").unwrap_or_default();
        let written = arguments.get(0, "name").unwrap_or_default();
        match absolute_name(&written.spelled(), package.known().unwrap_or_default()) {
            Some(name) if !name.is_empty() && text::is_known(&name) => self.import(&name),
            name => Ok(self.computed_import(&name.unwrap_or_default())),
        }
    }

    pub(super) fn builtin_import(&mut self, arguments: &Arguments) -> Eval {
        let written = arguments.get(0, "name").unwrap_or_default();
        let level = match arguments.get(4, "level") {
            None => Some(0),
            Some(Value::Int(level @ 0..10)) => Some(level as usize),
            Some(_) => None,
        };
        let importer = &self.modules[self.frame.source.module];
        let name = level.and_then(|level| {
            importer.absolute_name(&format!("{}{}", ".".repeat(level), written.spelled()))
        });
        let name = name.unwrap_or_default();
        if name.is_empty() || !text::is_known(&name) {
            return Ok(self.computed_import(&name));
        }
        let module = self.import(&name)?;
        let has_names = arguments.get(3, "fromlist").map_or(Some(false), |names| names.truth());
        Ok(match has_names {
            _ if !name.contains('.') => module,
            Some(true) => module,
            Some(false) => self.loaded_module(&Value::text(top_of(&name))),
            None => Value::Unknown,
        })
    }

    /// What `sys.modules` has for a name. Python imports much of its library as it starts.
    pub(super) fn entry_of_modules(&self, name: &Value) -> Entry {
        let Some(name) = name.known() else { return Entry::Unknown };
        let is_standard = || {
            let top = top_of(name);
            top.starts_with('_')
                || self.index.tables.standard_modules.iter().any(|row| row.names.matches(top))
        };
        match self.process.loaded.get(name) {
            Some(Value::Module(id))
                if *id == self.here.module || *id == self.frame.source.module =>
            {
                Entry::Found(Value::Module(*id))
            }
            Some(_) if self.process.unsurely_loaded.contains(name) => Entry::Unknown,
            Some(module) => Entry::Found(module.clone()),
            None if name == &*self.modules[self.frame.source.module].name => {
                Entry::Found(Value::Module(self.frame.source.module))
            }
            None if is_standard() => Entry::Unknown,
            None => Entry::Absent,
        }
    }

    pub(super) fn loaded_module(&self, name: &Value) -> Value {
        name.known().and_then(|name| self.process.loaded.get(name)).cloned().unwrap_or_default()
    }
}
