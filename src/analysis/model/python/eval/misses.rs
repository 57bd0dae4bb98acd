//! Whether a module that has no file is really absent. Code can supply one in many ways.
//!
//! Where a library may do so, nothing is reported, since that is how healthy packages work. Where
//! the application's own code may, the absence is kept with a doubt.

use std::sync::Arc;

use super::arguments::Arguments;
use super::lookup::Lookup;
use super::machine::{Eval, Machine};
use super::objects::Native;
use super::source::Source;
use super::value::Value;
use crate::graph::{Doubt, GapCause};
use crate::launch::Sought;
use crate::model::python::finder::Miss;
use crate::model::python::module::top_of;
use crate::model::python::need::{Absence, Absent, ModuleId, Origin, Target};
use crate::tables::PythonHook;
use facts::base::limits::PYTHON_PATH_DIRS;
use facts::base::{path, text};

impl<'a> Machine<'_, 'a> {
    pub(super) fn fail_for(&mut self, absence: Absence) -> Eval {
        let class = absence.kind.exception();
        if absence.doubts.is_empty() {
            return self.fail(Target::Absent(Arc::new(absence)), Value::Named(class.into()));
        }
        self.blame(&[self.need_here(Target::Absent(Arc::new(absence)))]);
        Ok(Value::Unknown)
    }

    pub(super) fn is_always_built_in(&self, name: &str) -> bool {
        self.index.tables.standard_modules.iter().any(|row| row.core.matches(name))
    }

    pub(super) fn missing_top(&mut self, name: &str, miss: Miss) -> Lookup<'a> {
        let dirs: Arc<[String]> = self.process.search.dirs.as_slice().into();
        if !matches!(miss, Miss::Absent) {
            return self.absent(name, miss, dirs);
        }
        let was_installed = dirs.iter().any(|dir| self.index.lost_module(dir, name).is_some());
        if !was_installed && self.may_be_built_in(name) {
            return Lookup::Supplied(Value::Named(name.into()));
        } else if self.is_served_by_hook(name) {
            return Lookup::Supplied(Value::Unknown);
        }
        let importer = self.modules[self.frame.source.module].top();
        let is_wanted = was_installed || self.index.is_required(name);
        // What a package puts into `sys.modules` is its own, and no distribution that it can make use of.
        let is_anothers = || {
            self.index.tables.provider_of(name).is_some()
                || self.index.can_use(&self.frame.source.file, name)
        };
        let may_supply_itself =
            !self.is_own_code() && self.supply.packages.contains(importer) && !is_anothers();
        if !is_wanted && (may_supply_itself || self.may_be_on_computed_path(name)) {
            self.gap_here(GapCause::UnfoundImport(name.to_owned()));
            return Lookup::Supplied(Value::Unknown);
        }
        self.absent(name, miss, dirs)
    }

    pub(super) fn missing_submodule(
        &mut self,
        name: &str,
        package: ModuleId,
        miss: Miss,
    ) -> Lookup<'a> {
        let Some(run) = self.runs.get(&package) else { return Lookup::Supplied(Value::Unknown) };
        let (dirs, own) = (Arc::clone(&run.dirs), name.rsplit('.').next().unwrap_or(name));
        if !matches!(miss, Miss::Absent) || self.is_lost(package, own) {
            return self.absent(name, miss, dirs);
        }
        let may_extend = run.source.as_ref().is_some_and(|source| source.may_supply_modules());
        if may_extend || self.is_namespace(package) {
            // A namespace package follows changes to `sys.path`. `pkgutil.extend_path` and the like
            // also join the parts of a package along it.
            let inside = self.modules[package].name.replace('.', "/");
            let parts: Vec<_> =
                self.process.search.dirs.iter().map(|it| path::join(it, &inside)).collect();
            if let Ok(found) = self.finder().find(&parts, own) {
                return Lookup::Found(found);
            }
        }
        if self.may_supply_submodule(name, package) {
            return Lookup::Supplied(Value::Unknown);
        }
        self.absent(name, miss, dirs)
    }

    fn is_namespace(&self, package: ModuleId) -> bool {
        let dirs = self.runs.get(&package).map_or(&[][..], |run| &run.dirs);
        dirs.iter().any(|dir| **dir == *self.modules[package].file)
    }

    /// Whether a package manager's record lists a module of a package that is not there.
    pub(super) fn is_lost(&self, package: ModuleId, name: &str) -> bool {
        let dirs = self.runs.get(&package).map_or(&[][..], |run| &run.dirs);
        dirs.iter().any(|dir| self.index.lost_module(dir, name).is_some())
    }

    fn may_supply_submodule(&self, name: &str, package: ModuleId) -> bool {
        let (module, Some(run)) = (&self.modules[package], self.runs.get(&package)) else {
            return true;
        };
        let source = run.source.as_ref();
        let is_unread = source.is_none() && run.is_open;
        is_unread
            || module.is_native
            || run.has_extension
            || source.is_some_and(|it| it.may_supply_modules() || it.copies_namespace())
            || self.supply.packages.contains(top_of(name))
            || self.is_served_by_hook(name)
            || (self.is_namespace(package) && self.may_be_on_computed_path(top_of(name)))
    }

    /// Whether importing a name from a package may give a module that has no file.
    pub(super) fn may_make_submodule(&self, package: ModuleId, name: &str) -> bool {
        let module = &self.modules[package];
        // Elsewhere in a package with a hook, a name with capitals is that of a class.
        let source = self.runs.get(&package).and_then(|run| run.source.as_ref());
        let may_be_module =
            !name.contains(char::is_uppercase) || source.is_some_and(|it| it.has("meta_path"));
        let is_hooked = self.supply.packages.contains(module.top()) && may_be_module;
        module.is_package
            && module.origin != Origin::Standard
            && (is_hooked || self.is_namespace(package) && self.may_supply_submodule(name, package))
    }

    /// `from module import wanted`, where neither a variable nor a file has that name.
    pub(super) fn missing_name(&mut self, id: ModuleId, wanted: &str) -> Eval {
        let Some(run) = self.runs.get(&id) else { return Ok(Value::Unknown) };
        let module = &self.modules[id];
        let full = format!("{}.{wanted}", module.name);
        // A directory of stubs or of cached bytecode is all that is left of it.
        if self.is_namespace(id)
            && self
                .index
                .lost_module(path::parent(&module.file), path::file_name(&module.file))
                .is_some()
        {
            let dirs = [path::parent(&module.file).to_owned()].into();
            return self.fail_for(Absence::new(&module.name, Absent::Module, dirs));
        }
        let sets_path = |source: &Source| {
            (0..source.code.statements.len())
                .any(|it| source.code.text(it).starts_with(b"__path__"))
        };
        let may_extend = module.is_package && run.source.as_deref().is_none_or(sets_path);
        if may_extend {
            return self.import(&full);
        }
        let file = Arc::clone(&module.file);
        self.fail_for_name(id, wanted, Absent::Name { file })
    }

    pub(super) fn absent(&self, name: &str, miss: Miss, dirs: Arc<[String]>) -> Lookup<'a> {
        let kind = match miss {
            Miss::Unknown => return Lookup::Supplied(Value::Unknown),
            Miss::Absent => Absent::Module,
            Miss::Unreadable { file, barrier } => Absent::Unreadable { file, barrier },
        };
        let own = name.rsplit('.').next().unwrap_or(name);
        let mut places: Vec<_> = dirs.iter().map(|dir| path::join(dir, own)).collect();
        places.extend(dirs.iter().map(|dir| path::join(dir, &format!("{own}.py"))));
        let is_a_distributions = self.index.is_required(top_of(name))
            || self.index.tables.provider_of(top_of(name)).is_some()
            || dirs.iter().any(|dir| self.index.lost_module(dir, own).is_some());
        let may_be_own = self.is_own_code() && !is_a_distributions;
        let mut doubts =
            self.doubts(&places, if may_be_own { Sought::OwnModule } else { Sought::Installed });
        if !name.contains('.') {
            let may_be_users = self.process.is_in_users_directory && self.is_own_code();
            doubts.extend(may_be_users.then_some(Doubt::InUsersDirectory));
            doubts.extend(self.process.doubt.clone());
            doubts.extend(self.supply.own_path.clone().map(Doubt::ComputedPath));
            doubts.extend(self.process.search.has_unknown_part.then_some(Doubt::UnknownPythonPath));
        }
        Lookup::Absent(Absence { doubts, ..Absence::new(name, kind, dirs) })
    }

    /// Why files may be at these places when the container runs.
    pub(super) fn doubts(&self, places: &[String], sought: Sought) -> Vec<Doubt> {
        let (container, changes) = (self.container(), &self.process.changes);
        let doubt = places.iter().find_map(|place| container.may_appear(changes, place, sought));
        // The line that installs says more than that something earlier did.
        let own = self.supply.own_doubt.clone();
        doubt
            .filter(|it| own.is_none() || *it != Doubt::MadeAtStart)
            .into_iter()
            .chain(own)
            .collect()
    }

    /// Not every interpreter exports its built-in modules, so most in C are taken to be there.
    fn may_be_built_in(&self, name: &str) -> bool {
        let rows = &self.index.tables.standard_modules;
        let Some(library) = &self.process.search.library else {
            return rows.iter().any(|row| row.names.matches(name) || row.compiled.matches(name));
        };
        let objects = self.oracle.host().into_iter().flat_map(|host| &host.objects);
        let exports = |symbol: &str| objects.clone().any(|it| it.object.exports.has(symbol));
        if exports(&format!("PyInit_{name}")) {
            return true;
        } else if rows.iter().any(|row| row.optional.matches(name)) {
            let dynload = self.index.python_tree().node(&path::join(library, "lib-dynload"));
            let builds_shared =
                dynload.is_some_and(|dir| dir.children_starting("_socket.").next().is_some());
            return !(exports("PyInit_posix") || builds_shared);
        }
        let is_private = name.starts_with('_') && self.frame.source.origin == Origin::Standard;
        is_private || rows.iter().any(|row| row.compiled.matches(name))
    }

    fn is_served_by_hook(&self, name: &str) -> bool {
        let top = top_of(name);
        let mut rows =
            self.index.tables.python_hooks.iter().filter(|row| row.supplies.matches(top));
        self.supply.names.contains(name)
            || self.supply.startup_code.iter().any(|source| source.quotes(top))
            || rows.any(|row| self.is_installed(row))
    }

    pub(super) fn is_installed(&self, hook: &PythonHook) -> bool {
        hook.after.iter().any(|it| self.process.loaded.contains_key(&**it))
    }

    /// Whether the image has such a module where a directory that code has computed may lead.
    fn may_be_on_computed_path(&self, name: &str) -> bool {
        let setters = &self.supply.path_setters;
        if self.supply.own_path.is_none() && setters.is_empty() {
            return false;
        }
        let importer = self.modules[self.frame.source.module].top();
        self.index.modules_named(name).iter().any(|file| match path::below_site(file) {
            // Libraries do this for the copies that they have bundled, or that another one has.
            Some(inside) => match inside.split_once('/') {
                Some((top, rest)) if rest.contains('/') || setters.contains(importer) => {
                    !self.is_own_code() && (setters.contains(top) || setters.contains(importer))
                }
                _ => false,
            },
            None => !file.contains("/lib/python") && !self.index.is_extra(file),
        })
    }

    /// A method of `sys.path`, `sys.modules` or the like, or a function that changes them.
    pub(super) fn call_on_import_system(&mut self, name: &str, arguments: &Arguments) {
        let first = arguments.at(0);
        match name {
            "sys.path.append" => self.add_to_path(&first, false),
            "sys.path.insert" => {
                self.add_to_path(&arguments.at(1), matches!(first, Value::Int(0 | 1)))
            }
            "sys.path.extend" => self.extend_path(&first, false),
            "site.addsitedir" => match first.known() {
                Some(dir) => self.add_site(&self.resolved(dir)),
                None => self.add_to_path(&first, false),
            },
            "sys.modules.setdefault" => match first.known() {
                Some(name) => drop(self.supply.names.insert(name.to_owned())),
                None => self.note_hook(),
            },
            "sys.modules.update"
            | "sys.meta_path.append"
            | "sys.meta_path.insert"
            | "sys.meta_path.extend"
            | "sys.path_hooks.append"
            | "sys.path_hooks.insert"
            | "sys.path_hooks.extend" => self.note_hook(),
            _ => {}
        }
    }

    /// An assignment to `sys.attribute`, or to one of its items.
    pub(super) fn change_import_system(
        &mut self,
        attribute: &str,
        key: Option<&Value>,
        value: &Value,
    ) {
        match (attribute, key.and_then(Value::known)) {
            ("path", _) if value.is_named("sys.path") => {}
            ("path", _) if matches!(value, Value::Str(_)) => self.add_to_path(value, true),
            ("path", _) => self.extend_path(value, false),
            ("argv", _) if self.is_for_application() => {
                self.process.argv = if self.is_sure() { value.clone() } else { Value::Unknown };
            }
            ("modules", Some(name)) if !self.here.is_exploring => self.replace_module(name, value),
            ("modules" | "meta_path" | "path_hooks", _) => self.note_hook(),
            _ => {}
        }
    }

    /// `sys.modules[name] = value`.
    fn replace_module(&mut self, name: &str, value: &Value) {
        let value = if self.is_sure() { value.clone() } else { Value::Unknown };
        let is_own = *name == *self.modules[self.here.module].name;
        if is_own && !matches!(value, Value::Module(_)) {
            // Others may have got hold of the module before, so it answers for what takes its place.
            let stand_in = if matches!(value, Value::Instance(_)) { value } else { Value::Unknown };
            self.runs.entry(self.here.module).and_modify(|run| run.stand_in = Some(stand_in));
            return;
        } else if is_own {
            self.open_module(self.here.module);
        }
        self.supply.names.insert(name.to_owned());
        match (&value, value.as_native()) {
            (Value::Module(_), _) => drop(self.process.loaded.insert(name.into(), value)),
            // It is about to be run under that name.
            (_, Some(Native::Unloaded(spec))) if !spec.is_by_path => {}
            _ => drop(self.process.loaded.insert(name.into(), Value::Unknown)),
        }
    }

    fn note_hook(&mut self) {
        self.supply.hooks += 1;
        for module in [self.here.module, self.frame.source.module] {
            self.supply.packages.insert(self.modules[module].top().to_owned());
        }
        if self.is_own_code() && !self.here.is_exploring {
            let doubt = self.site().map(Doubt::ImportHook);
            self.supply.own_doubt = self.supply.own_doubt.take().or(doubt);
        }
    }

    pub(super) fn extend_path(&mut self, dirs: &Value, is_first: bool) {
        let (dirs, is_open) = dirs.items();
        for dir in dirs.iter().chain(is_open.then_some(&Value::Unknown)) {
            self.add_to_path(dir, is_first);
        }
    }

    /// Whether it is sure to be added only decides its place, since to find more is the safer error.
    pub(super) fn add_to_path(&mut self, dir: &Value, is_first: bool) {
        let dir = self.resolved(&dir.spelled());
        let is_full = self.process.search.dirs.len() >= PYTHON_PATH_DIRS;
        if !text::is_known(&dir) || self.here.is_exploring || is_full {
            if self.is_own_code() {
                self.supply.own_path = self.supply.own_path.take().or(self.site());
            } else {
                self.supply
                    .path_setters
                    .insert(self.modules[self.frame.source.module].top().to_owned());
            }
            return;
        }
        let is_first = is_first && self.is_sure();
        let dirs = &mut self.process.search.dirs;
        if dirs.contains(&dir) && !is_first {
            return;
        }
        if !dirs.contains(&dir) {
            self.supply.dirs.push(dir.clone());
            self.here.front_dirs.extend(is_first.then(|| dir.clone()));
        }
        dirs.retain(|known| *known != dir);
        dirs.insert(if is_first { 0 } else { dirs.len() }, dir);
    }
}
