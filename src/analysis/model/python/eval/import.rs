//! Import statements, and the running of the modules that they find.

use std::rc::Rc;
use std::sync::Arc;

use super::arguments::Arguments;
use super::lookup::Lookup;
use super::machine::{Eval, Frame, Machine, ModuleRun};
use super::scopes::Binding;
use super::source::Source;
use super::value::{Exception, Shape, Value};
use crate::graph::{Basis, Bound, Gap, GapCause, Site};
use crate::model::python::finder::{Form, Found, Miss};
use crate::model::python::module::{Cut, absolute_name, top_of};
use crate::model::python::need::{Absence, ModuleId, Need, Origin, Target};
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
        self.risks += 1;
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
            return Ok(self.process.loaded.get(name).cloned().unwrap_or_default());
        }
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
            // A module that puts something else in its place has still run, and keeps its submodules.
            let found = self.process.found.get(&name[..end]);
            parent = found.map_or(value.clone(), |&id| Value::Module(id));
            if let Value::Module(id) = parent {
                innermost = Some(id);
                failure = failure.or_else(|| self.runs.get(&id)?.failure.clone());
            }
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
        if !self.runs.contains_key(&id) {
            if let Value::Module(package) = parent {
                self.import_package_of(id, *package);
            }
            tracing::debug!(module = name, file = found.file, "import");
            self.run_module(id, name, &found.dirs, None);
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
        } else {
            // `pip install --target` fills any directory. Its records name each top-level package.
            let mut dirs =
                std::iter::successors(Some(file), |it| (it.len() > 1).then(|| path::parent(it)));
            let is_owned =
                is_packaged(file) || dirs.any(|it| is_packaged(&format!("{it}/__init__.py")));
            if is_owned { Origin::Installed } else { Origin::Own }
        }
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

        let scope = self.scopes.add(None);
        self.scopes[scope].is_captured = true;
        let package = module.absolute_name(".").unwrap_or_default();
        let paths = dirs.iter().map(|dir| Value::text(dir)).collect();
        for (name, value) in [
            ("__name__", Value::text(name)),
            ("__file__", Value::text(&module.file)),
            ("__package__", Value::text(&package)),
            ("__path__", Value::collection(Shape::List, paths, false)),
        ] {
            self.scopes[scope].bind(name.into(), Binding { value, cause: None });
        }
        let failure = self.is_unloadable(id).then(|| Exception::named("ImportError", None));
        let run = ModuleRun {
            scope,
            source: source.clone(),
            dirs: dirs.into(),
            is_running: true,
            is_open,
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
                if machine.is_own_code() && machine.refuses_source(is_script) {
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
        let count = self.aliases.entry(self.index.image.tree.real_path(&module.file)).or_default();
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
        let Some(object) = self.index.image.tree.object(&module.file) else { return false };
        let cython_mark = format!("__pyx_module_is_main_{}", module.name.replace('.', "__"));
        // mypyc gives each of its modules a second start function, in case it is a package.
        let is_from_mypyc = object.exports.has("PyInit___init__");
        let is_from_cython = object.exports.has(&cython_mark) && !source.has_word("cython");
        (is_from_mypyc || is_from_cython) && !source.has("__bootstrap__")
    }

    /// Whether an extension is sure not to load. The loader's own verdict comes later.
    fn is_unloadable(&mut self, id: ModuleId) -> bool {
        let (module, tree) = (&self.modules[id], &self.index.image.tree);
        let is_one_of_many = self.modules.extension(&module.file).is_some_and(|it| it.is_variant);
        let object = tree.object(&module.file).filter(|_| module.is_native && !is_one_of_many);
        !module.is_importable || object.is_some_and(|object| self.oracle.lacks_library(object))
    }

    fn run_body(&mut self) {
        let mut rest = 0..self.frame.source.code.statements.len();
        self.step_pool += PYTHON_STEPS_PER_STATEMENT * rest.len();
        while !rest.is_empty() {
            self.here.steps_left =
                if self.is_own_code() { PYTHON_OWN_STEPS } else { PYTHON_LIBRARY_STEPS };
            let Err(exception) = self.next_statement(&mut rest) else { continue };
            self.runs.entry(self.here.module).and_modify(|run| run.is_open = true);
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
        let full = format!("{name}.{wanted}");
        let Value::Module(id) = *module else {
            if matches!(module, Value::Unknown) && self.modules.named(&full).is_some() {
                return self.import(&full);
            }
            return Ok(if name.is_empty() { Value::Unknown } else { self.named(&full) });
        };
        let value = match self.global(id, wanted) {
            // Something else has imported it, but this statement needs it too.
            Some(Value::Module(inner)) if *self.modules[inner].name == *full => {
                self.import(&full)?
            }
            Some(value) => self.use_lazy_import(id, wanted).map(|()| value)?,
            None if self.has_submodule(id, wanted) => self.import(&full)?,
            None => match self.module_attribute(id, wanted) {
                Some(Err(exception)) if exception.class.is_named("AttributeError") => {
                    self.missing_name(id, &full, wanted)?
                }
                Some(found) => found?,
                None => self.missing_name(id, &full, wanted)?,
            },
        };
        let is_standard = self.modules[id].origin == Origin::Standard;
        Ok(self.or_named(if is_standard { Value::Unknown } else { value }, &full))
    }

    fn has_submodule(&self, package: ModuleId, name: &str) -> bool {
        let dirs = self.runs.get(&package).map_or(&[][..], |run| &run.dirs);
        !matches!(self.finder().find(dirs, name), Err(Miss::Absent))
    }

    fn import_star(&mut self, module: &Value) -> Result<(), Exception> {
        let name = self.dotted_name(module).unwrap_or_default();
        let mut names: Vec<Name> = Vec::new();
        let (mut is_exact, mut is_whole) = (false, false);
        if let Value::Module(id) = *module {
            let listed = self.global(id, "__all__").map(|all| all.items());
            let Some(run) = self.runs.get(&id) else { return Ok(()) };
            let source = run.source.as_ref();
            is_whole = !run.is_open
                && !run.is_running
                && !source.is_some_and(|it| it.may_define_any_name());
            is_exact = listed.is_none();
            names.extend(
                self.scopes[run.scope].names.keys().filter(|it| !it.starts_with('_')).cloned(),
            );
            names.extend(source.iter().flat_map(|source| &source.volatile).cloned());
            if let Some((items, is_open)) = listed {
                let known: Vec<Name> =
                    items.iter().filter_map(|it| Some(it.known()?.into())).collect();
                is_exact = !is_open && known.len() == items.len();
                is_whole &= is_exact;
                names.retain(|_| !is_exact);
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
                Value::Module(id) if self.modules[id].origin != Origin::Standard => {
                    self.global(id, &wanted)
                }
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
        self.runs.entry(self.frame.source.module).and_modify(|run| run.is_open |= !is_whole);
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
        Ok(if has_names == Some(true) || !name.contains('.') { module } else { Value::Unknown })
    }

    /// `importlib.util.find_spec`, which code uses to ask whether an optional package is there.
    pub(super) fn find_spec(&mut self, name: &Value) -> Value {
        let Some(name) = name.known().filter(|name| !name.contains('.')) else {
            return Value::Unknown;
        };
        match self.look_up(name, &Value::None) {
            Lookup::Found(Found { form: Form::Namespace, .. }) | Lookup::Supplied(_) => {
                Value::Unknown
            }
            Lookup::Found(_) => Value::Object,
            Lookup::Absent(absence) if !absence.doubts.is_empty() => Value::Unknown,
            Lookup::Absent(absence) => {
                self.witness = Some(self.attempt(Target::Absent(Arc::new(absence))));
                Value::None
            }
        }
    }

    pub(super) fn loaded_module(&self, name: &Value) -> Value {
        name.known().and_then(|name| self.process.loaded.get(name)).cloned().unwrap_or_default()
    }
}
