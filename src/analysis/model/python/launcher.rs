//! Does what a launcher such as gunicorn does with its arguments, by its row.

use super::arguments::{self, is_dotted, is_yaml, values};
use super::eval::Machine;
use super::need::ModuleId;
use crate::graph::GapCause;
use crate::model::gaps::Stop;
use crate::tables::{Argument, FirstOf, Manifest, PythonLauncher};
use facts::base::{path, text};
use loader::Environ;

/// Why a launcher does not get to an application.
pub enum Lost {
    Stop(Stop),
    Gap(GapCause),
    /// Its arguments name none, so it is asked for something else.
    NoApplication,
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

/// Whether the arguments choose the command that a row is for.
pub fn is_chosen(row: &PythonLauncher, arguments: &[String]) -> bool {
    let first = arguments.iter().find(|word| !word.starts_with('-'));
    row.command_words.is_empty() || first.is_some_and(|word| row.command_words.contains(word))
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
    if !is_chosen(row, given) {
        return Err(Lost::NoApplication);
    }
    Launch { machine, row, launcher, arguments, environ }.run()
}

impl Launch<'_, '_, '_> {
    fn run(mut self) -> Result<ModuleId, Lost> {
        let row = self.row;
        if !self.values(&row.unread_options).is_empty() {
            return Err(UNREAD);
        }
        self.enter_directories();
        self.pass_options();
        let configured = self.read_configuration()?;
        for class in self.values(&row.class_options) {
            let module = row.class_names.get(&class).map(String::as_str);
            let module = module
                .or(class.split_once(':').or(class.rsplit_once('.')).map(|(module, _)| module));
            if let Some(module) = module.filter(|module| is_dotted(module)) {
                self.machine.import_any_for(self.launcher, &FirstOf::only(module));
            }
        }
        for list in self.values(&row.preload_options) {
            list.split(',').for_each(|named| self.preload(named));
        }
        let exists = |name: &str| self.machine.has_module(name);
        let named = arguments::named_application(row, &self.arguments, exists, |it| {
            self.machine.has_directory(it)
        });
        let in_variable =
            row.variable.as_ref().and_then(|name| self.environ.vars.get(name)).cloned();
        let named = self.values(&row.object_options).pop().or(named).or(configured).or(in_variable);
        let applications = self.applications(named)?;
        if !applications.iter().all(|named| text::is_known(named)) {
            return Err(Lost::Gap(GapCause::ComputedName));
        }
        for modules in &row.imports {
            self.machine.import_any_for(self.launcher, modules);
        }
        let mut last = Err(Lost::NoApplication);
        for named in applications {
            last = Ok(self.start_application(&named)?);
        }
        last
    }

    /// What is named, or else what a manifest or the row's defaults name.
    fn applications(&mut self, named: Option<String>) -> Result<Vec<String>, Lost> {
        let row = self.row;
        match (&row.manifest, named) {
            (Some(manifest), Some(file)) if is_yaml(&file) => {
                return self.read_manifest(manifest, &file)?.ok_or(UNREAD);
            }
            (Some(_), Some(dir)) if !row.imports_file && self.machine.has_directory(&dir) => {
                self.work_in(&dir)
            }
            (_, Some(named)) => return Ok(vec![named]),
            (_, None) => {}
        }
        if let Some(manifest) = &row.manifest {
            for file in &manifest.files {
                if let Some(named) = self.read_manifest(manifest, file)? {
                    return Ok(named);
                }
            }
        }
        let is_its_own_work = row.command_words.is_empty() || matches!(row.runs, Argument::Itself);
        match row.defaults.iter().find(|file| self.machine.has_file(file)) {
            Some(usual) => Ok(vec![usual.clone()]),
            None if is_its_own_work && row.manifest.is_none() => Ok(Vec::new()),
            None => Err(UNREAD),
        }
    }

    /// `None` if the file is not there, or names nothing.
    fn read_manifest(
        &mut self,
        manifest: &Manifest,
        file: &str,
    ) -> Result<Option<Vec<String>>, Lost> {
        let mut named = Vec::new();
        for line in self.machine.text_of(file).unwrap_or_default().lines() {
            let line = line.trim_start_matches([' ', '-']).split(" #").next().unwrap_or_default();
            let Some((key, value)) = line.split_once([':', '=']) else { continue };
            let (key, value) = (key.trim().to_owned(), value.trim().trim_matches(['"', '\'']));
            if manifest.unread_keys.contains(&key) && value != "{}" {
                return Err(UNREAD);
            }
            // The table that a line of TOML is in is not known, so its form has to tell.
            if manifest.keys.contains(&key)
                && value.contains(if is_yaml(file) { &[':', '.'][..] } else { &[':'] })
            {
                named.push(value.to_owned());
            }
        }
        if let Some(dir) = manifest.code_dirs.get(file).filter(|_| !named.is_empty()) {
            self.work_in(dir);
        }
        Ok(Some(named).filter(|it| !it.is_empty()))
    }

    fn work_in(&mut self, dir: &str) {
        self.machine.change_directory(dir);
        self.machine.put_first(".");
    }

    fn pass_options(&mut self) {
        for (option, function) in &self.row.passes {
            for value in self.values(std::slice::from_ref(option)) {
                if let Some(modules) = self.machine.modules_chosen_by(function, &value) {
                    self.machine.import_any_for(self.launcher, modules);
                }
            }
        }
    }

    fn preload(&mut self, named: &str) {
        if named.ends_with(".py") {
            self.run_file(named, "__preload__");
        } else if is_dotted(named) {
            self.machine.import_for(self.launcher, named, false);
        }
    }

    fn values(&self, options: &[String]) -> Vec<String> {
        values(&self.arguments, options, self.environ)
    }

    fn enter_directories(&mut self) {
        if let Some(dir) = self.values(&self.row.chdir_options).last() {
            self.machine.change_directory(dir);
        }
        // A script gets its own directory instead.
        if !matches!(self.row.runs, Argument::Script | Argument::Itself) {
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
        let (place, object) = match (named.split_once(':'), named.rsplit_once('.')) {
            (Some(parts), _) => parts,
            (None, Some((module, object))) if self.is_dotted_object(named, module) => {
                (module, object)
            }
            _ => (named, ""),
        };
        let is_file = place.ends_with(".py")
            || place.contains('/')
            || (row.imports_file && self.machine.has_directory(place));
        let is_imported = row.imports_file && (self.machine.has_file(place) || !object.is_empty());
        if is_imported && !is_file {
            self.machine.put_first(".");
        }
        if matches!(row.runs, Argument::Script) && !is_imported {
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
        if let Some(inner) = row.submodule.as_ref().map(|inner| format!("{name}.{inner}"))
            && object.is_empty()
            && self.machine.has_module(&inner)
        {
            name = inner;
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

    /// Celery and Ray also take a dot before the object.
    fn is_dotted_object(&mut self, named: &str, module: &str) -> bool {
        (self.row.submodule.is_some() || self.row.manifest.is_some())
            && !named.ends_with(".py")
            && !self.machine.has_module(named)
            && self.machine.has_module(module)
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
