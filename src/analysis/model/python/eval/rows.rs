//! Follows the `imports` and `requires` rows of a function that is called or a module that is run.

use std::rc::Rc;
use std::sync::Arc;

use super::arguments::Arguments;
use super::exception::Exception;
use super::lookup::Lookup;
use super::machine::{Eval, Frame, Machine};
use super::scopes::ScopeId;
use super::source::Source;
use super::value::Value;
use crate::graph::{GapCause, Site, When};
use crate::launch::Places;
use crate::model::python::arguments::is_dotted;
use crate::model::python::finder::Form;
use crate::model::python::module::top_of;
use crate::model::python::need::{Library, ModuleId, Target};
use crate::tables::{
    ChosenPlugin, Condition, EnabledModules, FirstOf, Imports, Names, Requires, Setting, Spot,
    Surroundings,
};
use facts::base::limits::PYTHON_OWN_STEPS;
use facts::base::version::Version;
use facts::base::wildcard::escape;
use facts::base::{path, text};
use facts::packages::Package;
use facts::python::Name;

enum Row<'a> {
    Imports(&'a Imports),
    Requires(&'a Requires),
}

impl<'a> Machine<'_, 'a> {
    /// The module that defines a function or a class, and its own name, if a row has that name.
    /// A method's name has its class before it.
    pub(super) fn place_of(&self, callee: &Value) -> Option<(Name, Name)> {
        let (module, name) = match callee {
            Value::Class(class) => (class.source.module, Rc::clone(&class.name)),
            Value::Named(name) => {
                let (module, name) =
                    name.rsplit_once('.').filter(|it| self.names.called.contains(it.1))?;
                return Some((module.into(), name.into()));
            }
            _ => {
                let function =
                    callee.written_function().filter(|it| self.names.called.contains(&*it.name))?;
                if function.home != function.closure {
                    let name = format!(".{}", function.name);
                    let method = self.names.methods.iter().find(|it| it.ends_with(&name))?;
                    return Some((
                        Name::from(&*self.modules[function.source.module].name),
                        (*method).into(),
                    ));
                }
                (function.source.module, Rc::clone(&function.name))
            }
        };
        self.names.called.contains(&*name).then(|| (Name::from(&*self.modules[module].name), name))
    }

    /// Notes a call by the application that a package's row names.
    fn note_call(&mut self, home: &str, name: (&str, &str), arguments: &Arguments) {
        // Another back end compiles without the packages that the usual one takes.
        let (backend, disable) = (arguments.keyword("backend"), arguments.keyword("disable"));
        if backend.is_some_and(|backend| backend.known() != Some("inductor"))
            || disable.is_some_and(|disable| disable.truth() != Some(false))
        {
            return;
        }
        // `torch.utils.cpp_extension.load` must be defined in that module or below it.
        let is_called = |function: &&String| {
            let module = function.rsplit_once('.').map_or("", |(module, _)| module);
            is_name(function, name) && home.starts_with(module)
        };
        let mut functions = self.index.tables.packages.iter().flat_map(|row| row.functions());
        if let Some(function) = functions.find(is_called) {
            self.need(Target::Call(function.as_str().into()));
        }
    }

    pub(super) fn follow_call_rows(
        &mut self,
        callee: &Value,
        arguments: &Arguments,
    ) -> Result<(), Exception> {
        let Some((home, name)) = self.place_of(callee).filter(|_| self.is_for_application()) else {
            return Ok(());
        };
        // Its top-level package and its own name stay when its code is moved.
        let name = (top_of(&home), &*name);
        if self.is_own_code() {
            self.note_call(&home, name, arguments);
        }
        let rows = self.rows_for(|_, calls| calls.iter().any(|it| is_name(it, name)));
        let package = self.loaded_module(&Value::text(name.0));
        self.follow_rows(&rows, &package, arguments)
    }

    pub(super) fn follow_use_rows(
        &mut self,
        module: ModuleId,
        name: &str,
    ) -> Result<(), Exception> {
        if !self.is_own_code() {
            return Ok(());
        }
        let used = (self.modules[module].top(), name);
        let rows = self
            .index
            .tables
            .imports
            .iter()
            .filter(|row| row.uses.iter().any(|it| is_name(it, used)));
        let rows: Vec<_> = rows.map(Row::Imports).collect();
        self.follow_rows(&rows, &Value::Module(module), &Arguments::default())
    }

    /// What the rows name is needed by the module itself, whose import fails with it.
    pub(super) fn follow_module_rows(&mut self, id: ModuleId, name: &str, scope: ScopeId) {
        let rows = self.rows_for(|modules, _| modules.matches(name));
        let refused = self.refused_by_row(id, name);
        if rows.is_empty() && refused.is_none() {
            return;
        }
        let start = Site { file: Arc::clone(&self.modules[id].file), line: 1 };
        let source = Rc::new(Source::new(Vec::new(), id, self.modules[id].origin, start));
        self.activate(Frame::new(source, scope), |machine| {
            machine.here.steps_left = PYTHON_OWN_STEPS;
            if let Some(absence) = refused {
                let _ = machine.fail_for(absence);
            }
            if let Err(failure) =
                machine.follow_rows(&rows, &Value::Module(id), &Arguments::default())
            {
                machine.note_failure(failure);
            }
        });
    }

    /// `fits` is given the `modules` and the `calls` of each row.
    fn rows_for(&self, fits: impl Fn(&Names, &[String]) -> bool) -> Vec<Row<'a>> {
        let tables = self.index.tables;
        let imports = tables.imports.iter().filter(|row| fits(&row.modules, &row.calls));
        let requires = tables.requires.iter().filter(|row| fits(&row.modules, &row.calls));
        imports.map(Row::Imports).chain(requires.map(Row::Requires)).collect()
    }

    fn follow_rows(
        &mut self,
        rows: &[Row],
        package: &Value,
        arguments: &Arguments,
    ) -> Result<(), Exception> {
        for row in rows {
            let (when, only_if) = match row {
                Row::Imports(row) => (row.when, &row.only_if),
                Row::Requires(row) => (row.when, &row.only_if),
            };
            self.read_variables
                .extend(only_if.iter().filter_map(Condition::variable).map(str::to_owned));
            if !self.places().all_hold(only_if)
                || matches!(row, Row::Imports(row) if !self.has_release_for(row))
            {
                continue;
            }
            let follow = |machine: &mut Self| match row {
                Row::Imports(row) => machine.import_by_row(row, package, arguments),
                Row::Requires(row) => {
                    machine.require_by_row(row);
                    Ok(())
                }
            };
            if when == When::Always {
                follow(self)?;
                continue;
            }
            // The code goes on after a failure that only some of its runs meet.
            let earlier = self.here.needs.len();
            let _ = self.unsurely(follow);
            for (need, _) in &mut self.here.needs[earlier..] {
                need.when = need.when.max(when);
            }
        }
        Ok(())
    }

    fn has_release_for(&self, row: &Imports) -> bool {
        let Some(names) = &row.packages else { return true };
        let mut wheels = self.distributions().map(|id| &self.index.packages[id]);
        let fits = |wheel: &Package| {
            names.matches(&wheel.name)
                && row.versions.admits(Version::leading(&wheel.version).as_ref())
        };
        wheels.any(fits)
    }

    pub(super) fn places(&self) -> Places<'_> {
        Places::new(self.container(), &self.process.environ, &self.pairing.interpreter)
    }

    fn require_by_row(&mut self, row: &Requires) {
        for choice in &row.commands {
            self.read_variables
                .extend(choice.names.iter().filter_map(Spot::variable).map(str::to_owned));
            if let Some(command) = self.places().command(choice) {
                self.require_program(command);
            }
        }
    }

    /// It is not sure, since an argument or the host's display may choose another.
    fn open_plugin(&mut self, package: &Value, plugin: &ChosenPlugin) {
        let Value::Module(package) = package else { return };
        let choice = match self.variable_of_process(&Value::text(&plugin.variable)) {
            Value::None => plugin.default.clone(),
            value => value.spelled(),
        };
        for dir in self.runs.get(package).map(|run| run.dirs.clone()).unwrap_or_default().iter() {
            let pattern = path::join(dir, &plugin.file.replace("{}", &choice));
            for file in self.index.python_tree().glob(&pattern) {
                let library = Target::Library(Arc::new(Library::Opened(file)));
                self.unsurely(|machine| machine.need(library));
            }
        }
    }

    fn import_by_row(
        &mut self,
        row: &Imports,
        package: &Value,
        arguments: &Arguments,
    ) -> Result<(), Exception> {
        if let Some(plugin) = &row.plugin {
            self.open_plugin(package, plugin);
        }
        if let Some(keyword) = &row.dir_argument
            && let Some(dir) = arguments.keyword(keyword)
        {
            self.add_to_path(&dir, true);
        }
        let named = row.argument.as_ref().and_then(|keyword| arguments.get(row.position, keyword));
        if row.calls_argument
            && let Some(function) = named.as_ref().and_then(Value::written_function)
        {
            self.call_for_framework(&function)?;
        }
        let named = named.map(|it| if it.is_container() { it.items().0 } else { vec![it] });
        let mut settings = None;
        for written in named.iter().flatten() {
            let Value::Str(written) = written else { continue };
            if !text::is_known(written) {
                self.gap_here(GapCause::ComputedImport);
            } else if row.by_prefix.is_empty() {
                settings = Some(self.import_object(written, false)?);
            } else if let Some((_, modules)) =
                row.by_prefix.iter().find(|it| written.starts_with(it.0))
            {
                self.import_any(modules)?;
            }
        }
        for modules in &row.imports {
            self.import_any(modules)?;
        }
        for name in row.enabled.iter().flat_map(|it| self.enabled_modules(it)).collect::<Vec<_>>() {
            self.import(&name)?;
        }
        if let Some(variable) = &row.settings_variable {
            let name = self.variable_of_process(&Value::text(variable));
            settings = name.known().map(|it| self.import(it)).transpose()?;
        }
        match settings {
            Some(Value::Module(module)) if !row.settings.is_empty() => {
                self.follow_settings(row, module)
            }
            _ => Ok(()),
        }
    }

    fn follow_settings(&mut self, row: &Imports, settings: ModuleId) -> Result<(), Exception> {
        if row.when == When::Always {
            self.process.configured.extend(row.calls.iter().map(|name| top_of(name).to_owned()));
        }
        for setting in &row.settings {
            let is_loaded = |module: &String| self.process.loaded.contains_key(&**module);
            let is_sure = setting.after.is_empty() || setting.after.iter().any(is_loaded);
            let mut keys = setting.name.split('.');
            let mut value =
                keys.next().and_then(|name| self.global(settings, name)).unwrap_or_default();
            for key in keys {
                value = match &value {
                    Value::Dict(dict) => dict.get(&Value::text(key)).value(),
                    _ => Value::Unknown,
                };
            }
            let names = if value.is_container() { value.items().0 } else { vec![value] };
            for name in names.iter().filter_map(Value::known) {
                if is_sure {
                    self.import_setting(name, setting)?;
                } else {
                    let _ = self.unsurely(|machine| machine.import_setting(name, setting));
                }
            }
        }
        Ok(())
    }

    /// What a function imports for an argument that starts like this.
    pub fn modules_chosen_by(&self, function: &str, argument: &str) -> Option<&'a FirstOf> {
        let rows = self
            .index
            .tables
            .imports
            .iter()
            .filter(|row| row.calls.iter().any(|it| it == function));
        rows.flat_map(|row| &row.by_prefix).find(|it| argument.starts_with(it.0)).map(|it| it.1)
    }

    fn enabled_modules(&self, enabled: &EnabledModules) -> Vec<String> {
        let prefix = escape(path::parent(path::parent(&self.pairing.interpreter)));
        let mut names = Vec::new();
        for file in enabled
            .files
            .iter()
            .flat_map(|it| self.index.python_tree().glob(&path::join(&prefix, it)))
        {
            let settings = self
                .text_of(&file)
                .and_then(|it| serde_json::from_str::<serde_json::Value>(it).ok());
            let modules = settings.as_ref().and_then(|it| it.pointer(&enabled.at)?.as_object());
            for (name, is_on) in modules.into_iter().flatten() {
                if is_on.as_bool() == Some(true) && is_dotted(name) {
                    names.push(name.clone());
                }
            }
        }
        names
    }

    /// A setting names a module, or a class in one.
    fn import_setting(&mut self, name: &str, setting: &Setting) -> Result<(), Exception> {
        if let Some(function) = &setting.passed_to {
            let modules = self.modules_chosen_by(function, name);
            return modules.map_or(Ok(()), |modules| self.import_any(modules).map(drop));
        }
        let module = match name.rsplit_once('.') {
            Some((package, last)) => {
                let package = self.import(package)?;
                self.import_from(&package, &name[..name.len() - last.len() - 1], last)?
            }
            None => self.import(name)?,
        };
        // A class stands for the package above its module, as `shop.apps.ShopConfig` does for `shop`.
        let is_module = matches!(module, Value::Module(_));
        let package = if is_module { Some(name) } else { name.rsplitn(3, '.').nth(2) };
        let Some(package) = package else { return Ok(()) };
        for inner in &setting.submodules {
            let (inner, parent) =
                (format!("{package}.{inner}"), self.loaded_module(&Value::text(package)));
            if matches!(self.look_up(&inner, &parent), Lookup::Found(_)) {
                self.import(&inner)?;
            }
        }
        Ok(())
    }

    /// Imports the first of some modules that is there.
    pub(super) fn import_any(&mut self, modules: &FirstOf) -> Eval {
        let name = modules
            .choose(|name| !matches!(self.look_up(top_of(name), &Value::None), Lookup::Absent(_)));
        // A row cannot know the inner modules of every release.
        let top = self.look_up(top_of(name), &Value::None);
        let is_package =
            matches!(top, Lookup::Found(found) if !matches!(found.form, Form::Namespace));
        let is_inner = name.contains('.') && is_package;
        if is_inner && !self.has_module(name) { Ok(Value::Unknown) } else { self.import(name) }
    }

    /// Imports `module` or `module:object`. An object with parentheses is a factory, and is called.
    pub(super) fn import_object(&mut self, written: &str, is_factory: bool) -> Eval {
        let (name, object) = written.split_once(':').unwrap_or((written, ""));
        let module = self.import(name)?;
        let attribute = object.split(['.', '(']).next().unwrap_or_default();
        if attribute.is_empty() {
            return Ok(module);
        }
        let value = self.import_from(&module, name, attribute)?;
        let rest = &object[attribute.len()..];
        if rest == "()" || (is_factory && rest.is_empty()) {
            return self.call_with(&value, Vec::new());
        }
        Ok(value)
    }
}

pub(super) fn is_name(dotted: &str, (top, last): (&str, &str)) -> bool {
    let has_ends = dotted.starts_with(top) && dotted.ends_with(last);
    has_ends && top_of(dotted) == top && dotted[..dotted.len() - last.len()].ends_with('.')
}
