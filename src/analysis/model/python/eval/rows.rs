//! Follows the `imports` and `requires` rows of a function that is called or a module that is run.

use std::rc::Rc;
use std::sync::Arc;

use super::arguments::Arguments;
use super::lookup::Lookup;
use super::machine::{Eval, Frame, Machine};
use super::source::Source;
use super::value::{Exception, FunctionKind, ScopeId, Shape, Value};
use crate::graph::{GapCause, Site, When};
use crate::launch::Places;
use crate::model::python::module::top_of;
use crate::model::python::need::{Library, ModuleId, Target};
use crate::tables::{
    ChosenPlugin, Condition, FirstOf, Imports, Names, Requires, Setting, Spot, Surroundings,
};
use facts::base::limits::PYTHON_OWN_STEPS;
use facts::base::{path, text};

enum Row<'a> {
    Imports(&'a Imports),
    Requires(&'a Requires),
}

impl<'a> Machine<'_, 'a> {
    /// A function's top-level package and its own name, which stay when its code is moved.
    fn short_name<'v>(&'v self, callee: &'v Value) -> Option<(&'v str, &'v str)> {
        match callee {
            Value::Function(function) if function.kind == FunctionKind::Plain => {
                Some((self.modules[function.source.module].top(), &function.name))
            }
            Value::Class(class) => Some((self.modules[class.module].top(), &class.name)),
            Value::Named(name) => Some((top_of(name), name.rsplit_once('.')?.1)),
            _ => None,
        }
    }

    /// The module that defines a function or a class.
    fn home<'v>(&'v self, callee: &'v Value) -> Option<&'v str> {
        match callee {
            Value::Function(function) => Some(&self.modules[function.source.module].name),
            Value::Class(class) => Some(&self.modules[class.module].name),
            Value::Named(name) => Some(name.rsplit_once('.')?.0),
            _ => None,
        }
    }

    /// Notes a call by the application that a package's row names.
    pub(super) fn note_call(&mut self, callee: &Value, arguments: &Arguments) {
        let Some(name) = self.short_name(callee).filter(|_| self.is_own_code()) else { return };
        // Another back end compiles without the packages that the usual one takes.
        let backend = arguments.get(usize::MAX, "backend");
        let disable = arguments.get(usize::MAX, "disable");
        if backend.is_some_and(|backend| backend.known() != Some("inductor"))
            || disable.is_some_and(|disable| disable.truth() != Some(false))
        {
            return;
        }
        let home = self.home(callee).unwrap_or_default();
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
        let Some(name) = self.short_name(callee) else { return Ok(()) };
        let rows = self.rows_for(|_, calls| calls.iter().any(|it| is_name(it, name)));
        if rows.is_empty() || !self.is_for_own_code() {
            return Ok(());
        }
        let package = self.loaded_module(&Value::text(name.0));
        self.follow_rows(&rows, &package, arguments)
    }

    /// What the rows name is needed by the module itself, whose import fails with it.
    pub(super) fn follow_module_rows(&mut self, id: ModuleId, name: &str, scope: ScopeId) {
        let rows = self.rows_for(|modules, _| modules.matches(name));
        if rows.is_empty() {
            return;
        }
        let start = Site { file: Arc::clone(&self.modules[id].file), line: 1 };
        let source = Rc::new(Source::new(Vec::new(), id, self.modules[id].origin, start));
        self.activate(Frame::new(source, scope), |machine| {
            machine.here.steps_left = PYTHON_OWN_STEPS;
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
            if !self.places().all_hold(only_if) {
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

    fn places(&self) -> Places<'_> {
        let container = self.index.container(&self.index.image.tree);
        Places::new(container, &self.process.environ, &self.pairing.interpreter)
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
            for file in self.index.image.tree.glob(&pattern) {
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
            && let Some(dir) = arguments.get(usize::MAX, keyword)
        {
            self.add_to_path(&dir, true);
        }
        let named = row.argument.as_ref().and_then(|keyword| arguments.get(row.position, keyword));
        if row.calls_argument
            && let Some(Value::Function(function)) = &named
        {
            self.call_unwrapped(function)?;
        }
        if let Some(Value::Str(written)) = &named {
            if !text::is_known(written) {
                self.gap_here(GapCause::ComputedImport);
            } else if row.by_prefix.is_empty() {
                self.import_object(written, false)?;
            } else if let Some((_, modules)) =
                row.by_prefix.iter().find(|it| written.starts_with(it.0))
            {
                self.import_any(modules)?;
            }
        }
        for modules in &row.imports {
            self.import_any(modules)?;
        }
        let Some(variable) = &row.settings_variable else { return Ok(()) };
        let name = self.variable_of_process(&Value::text(variable));
        let Some(Value::Module(settings)) = name.known().map(|it| self.import(it)).transpose()?
        else {
            return Ok(());
        };
        self.process.configured.extend(row.calls.iter().map(|name| top_of(name).to_owned()));
        for setting in &row.settings {
            let is_loaded = |module: &String| self.process.loaded.contains_key(&**module);
            if !setting.after.is_empty() && !setting.after.iter().any(is_loaded) {
                continue;
            }
            let mut keys = setting.name.split('.');
            let mut value =
                keys.next().and_then(|name| self.global(settings, name)).unwrap_or_default();
            for key in keys {
                value = match &value {
                    Value::Collection(dict) if dict.shape == Shape::Dict => {
                        dict.get(&Value::text(key)).value()
                    }
                    _ => Value::Unknown,
                };
            }
            let names = if value.depth() > 0 { value.items().0 } else { vec![value] };
            for name in names.iter().filter_map(Value::known) {
                self.import_setting(name, setting)?;
            }
        }
        Ok(())
    }

    /// A setting names a module, or a class in one.
    fn import_setting(&mut self, name: &str, setting: &Setting) -> Result<(), Exception> {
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
        let is_inner = name.contains('.') && self.has_module(top_of(name));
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

fn is_name(dotted: &str, (top, last): (&str, &str)) -> bool {
    let has_ends = dotted.starts_with(top) && dotted.ends_with(last);
    has_ends && top_of(dotted) == top && dotted.rsplit('.').next() == Some(last)
}
