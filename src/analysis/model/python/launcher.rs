//! Does what a launcher such as gunicorn does with its arguments, by its row.

use super::arguments::{self, is_dotted, values};
use super::eval::Machine;
use super::need::ModuleId;
use crate::graph::GapCause;
use crate::model::gaps::Stop;
use crate::tables::{Argument, FirstOf, PythonLauncher};
use facts::base::{path, text};
use loader::Environ;

/// Why a launcher does not get to an application.
pub enum Lost {
    Stop(Stop),
    Gap(GapCause),
}

const UNREAD: Lost = Lost::Gap(GapCause::UnreadWork);

struct Launch<'l, 'm, 'a> {
    machine: &'l mut Machine<'m, 'a>,
    row: &'l PythonLauncher,
    /// The module that the interpreter runs.
    launcher: ModuleId,
    arguments: Vec<String>,
    environ: &'l Environ,
}

/// Returns the application's module.
pub fn launch(
    machine: &mut Machine,
    row: &PythonLauncher,
    launcher: ModuleId,
    given: &[String],
    environ: &Environ,
) -> Result<ModuleId, Lost> {
    let more = row.more_arguments.iter().flat_map(|name| environ.var(name).split_whitespace());
    let mut arguments: Vec<_> =
        more.map(|word| word.trim_matches(['"', '\'']).to_owned()).collect();
    arguments.extend_from_slice(given);
    if given.first().is_some_and(|word| matches!(&**word, "--help" | "--version")) {
        return Err(Lost::Stop(Stop::Interactive));
    }
    Launch { machine, row, launcher, arguments, environ }.run()
}

impl Launch<'_, '_, '_> {
    fn run(mut self) -> Result<ModuleId, Lost> {
        let row = self.row;
        self.enter_directories();
        let configured = self.read_configuration()?;
        for class in self.values(&row.class_options) {
            let module = row.class_names.get(&class).map(String::as_str);
            let module = module.or(class.rsplit_once('.').map(|(module, _)| module));
            if let Some(module) = module.filter(|module| is_dotted(module)) {
                self.machine.import_any_for(self.launcher, &FirstOf::only(module));
            }
        }
        let exists = |name: &str| self.machine.has_module(name);
        let named = arguments::named_application(row, &self.arguments, exists);
        let in_variable =
            row.variable.as_ref().and_then(|name| self.environ.vars.get(name)).cloned();
        let is_there = |file: &&String| self.machine.has_file(file);
        let usual = || row.defaults.iter().find(is_there).cloned();
        let named = named.or(configured).or(in_variable).or_else(usual).ok_or(UNREAD)?;
        if !text::is_known(&named) {
            return Err(Lost::Gap(GapCause::ComputedName));
        }
        for modules in &row.imports {
            self.machine.import_any_for(self.launcher, modules);
        }
        self.start_application(&named)
    }

    fn values(&self, options: &[String]) -> Vec<String> {
        values(&self.arguments, options, self.environ)
    }

    fn enter_directories(&mut self) {
        if let Some(dir) = self.values(&self.row.chdir_options).last() {
            self.machine.change_directory(dir);
        }
        // A script gets its own directory instead.
        if !matches!(self.row.runs, Argument::Script) {
            self.machine.put_first(".");
        }
        for list in self.values(&self.row.dir_options) {
            list.split(',').for_each(|dir| self.machine.put_first(dir));
        }
    }

    /// Takes what the configuration file sets for options, and returns the application it names.
    fn read_configuration(&mut self) -> Result<Option<String>, Lost> {
        let (row, Some(configuration)) = (self.row, &self.row.configuration) else {
            return Ok(None);
        };
        let module = match self.values(&configuration.options).pop() {
            Some(named) if !text::is_known(&named) => return Err(UNREAD),
            Some(named) => match named.strip_prefix("python:") {
                Some(name) => self.machine.import_for(self.launcher, name, false),
                None => Some(self.run_file(named.trim_start_matches("file:"), "__config__")),
            },
            None if self.machine.has_file(&configuration.file) => {
                Some(self.run_file(&configuration.file, "__config__"))
            }
            None => return Ok(None),
        };
        let module = module.filter(|&id| self.machine.modules[id].is_importable).ok_or(UNREAD)?;
        let mut configured = Vec::new();
        for option in
            [&row.chdir_options, &row.dir_options, &row.class_options].into_iter().flatten()
        {
            let name = option.strip_prefix("--").map(|name| name.replace('-', "_"));
            let is_given = !self.values(std::slice::from_ref(option)).is_empty();
            if let Some(value) =
                name.filter(|_| !is_given).and_then(|it| self.machine.setting(module, &it))
            {
                configured.extend([option.clone(), value]);
            }
        }
        let given = std::mem::replace(&mut self.arguments, configured);
        self.enter_directories();
        self.arguments.extend(given);
        Ok(self.machine.setting(module, &configuration.application))
    }

    fn run_file(&mut self, written: &str, name: &str) -> ModuleId {
        let module = self.machine.run_file(written, name);
        self.machine.lead(self.launcher, module);
        module
    }

    fn start_application(&mut self, named: &str) -> Result<ModuleId, Lost> {
        let row = self.row;
        let named = named.strip_prefix("asgi:").filter(|it| it.contains(':')).unwrap_or(named);
        let (place, object) = named.split_once(':').unwrap_or((named, ""));
        let is_file = place.ends_with(".py") || place.contains('/');
        if matches!(row.runs, Argument::Script)
            && !(row.imports_file && self.machine.has_file(place))
        {
            if !is_file {
                self.machine.put_first(".");
            }
            let module = if is_file {
                self.machine.run_script(place, false)
            } else {
                self.machine.run_as_main(place)
            };
            self.machine.lead(self.launcher, module);
            return Ok(module);
        }
        let mut name = if is_file { self.module_of_file(place) } else { place.to_owned() };
        if let Some(inner) = row.submodule.as_ref().map(|inner| format!("{name}.{inner}")) {
            // Such a launcher also takes `module.object`.
            if object.is_empty() && self.machine.has_module(&inner) {
                name = inner;
            } else if let Some((module, _)) = name.rsplit_once('.')
                && !self.machine.has_module(&name)
                && self.machine.has_module(module)
            {
                name = module.to_owned();
            }
        }
        let is_factory = row.factory_option.as_ref().is_some_and(|it| self.arguments.contains(it));
        let module =
            self.machine.import_for(self.launcher, &format!("{name}:{object}"), is_factory);
        let module = module.ok_or_else(|| Lost::Stop(Stop::AbsentApplication(name.clone())))?;
        let mut has = |variable: &str| self.machine.setting(module, variable).is_some();
        let factory = match object {
            "" if has("app") || has("application") => None,
            "" => row.factories.iter().find(|factory| has(factory)).map(String::as_str),
            _ => Some(object).filter(|it| !row.factories.is_empty() && !it.contains('(')),
        };
        if let Some(factory) = factory {
            self.machine.import_for(self.launcher, &format!("{name}:{factory}"), true);
        }
        Ok(module)
    }

    /// The name of a file's module, once the directory above its packages is on the path.
    fn module_of_file(&mut self, written: &str) -> String {
        let file = self.machine.path_of(written);
        let base = file.trim_end_matches(".py").trim_end_matches("/__init__");
        let mut dir = path::parent(base);
        while dir.len() > 1 && self.machine.has_file(&path::join(dir, "__init__.py")) {
            dir = path::parent(dir);
        }
        self.machine.put_first(dir);
        path::below(base, dir).unwrap_or(base).replace('/', ".")
    }
}
