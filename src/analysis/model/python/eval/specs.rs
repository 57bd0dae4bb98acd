//! `importlib`'s specs and loaders, and `runpy`.

use std::rc::Rc;
use std::sync::Arc;

use super::arguments::Arguments;
use super::containers::Shape;
use super::lookup::Lookup;
use super::machine::{Eval, Machine};
use super::objects::{Native, Spec};
use super::value::Value;
use crate::graph::GapCause;
use crate::model::python::finder::{Form, Found};
use crate::model::python::need::{Absent, ModuleId, Target};
use facts::base::text;

impl Machine<'_, '_> {
    /// `None` for any other function.
    pub(super) fn loader_function(&mut self, name: &str, arguments: &Arguments) -> Option<Eval> {
        let first = arguments.at(0);
        Some(match (name, first.as_native()) {
            ("importlib.util.find_spec" | "pkgutil.find_loader", _) => self.find_spec(&first),
            ("importlib.util.spec_from_file_location", _) => {
                Ok(self.spec_of_file(&first, &arguments.get(1, "location")?))
            }
            ("importlib.util.module_from_spec", Some(Native::Spec(spec))) => {
                Ok(Value::native(Native::Unloaded(spec.clone())))
            }
            ("importlib.util.LazyLoader", Some(Native::Spec(spec))) => {
                spec.is_lazy.set(true);
                Ok(first.clone())
            }
            ("runpy.run_module", _) if let Some(module) = first.known() => {
                let is_main =
                    arguments.keyword("run_name").is_some_and(|it| it.known() == Some("__main__"));
                if !is_main {
                    return Some(self.import(module).map(|_| Value::Unknown));
                }
                let main = self.run_as_main(module);
                self.need(Target::Module(main));
                Ok(Value::Unknown)
            }
            ("runpy.run_path", _) if let Some(file) = first.known() => {
                let name = arguments
                    .keyword("run_name")
                    .map_or("<run_path>".to_owned(), |it| it.spelled());
                let module = self.run_file(file, &name);
                self.need(Target::Module(module));
                Ok(Value::Unknown)
            }
            ("pkgutil.resolve_name", _)
                if let Some(written) = first.known().filter(|it| it.contains(':')) =>
            {
                self.import_object(written, false)
            }
            _ => return None,
        })
    }

    /// Code uses it to ask whether an optional package is there.
    fn find_spec(&mut self, name: &Value) -> Eval {
        let Some(name) = name.known().filter(|name| !name.starts_with('.')) else {
            return Ok(Value::Unknown);
        };
        let parent = match name.rsplit_once('.') {
            Some((package, _)) => self.import(package)?,
            None => Value::None,
        };
        // A package asks this of others, and not of what it supplies by itself.
        let hooked = std::mem::take(&mut self.supply.packages);
        let lookup = self.look_up(name, &parent);
        self.supply.packages = hooked;
        Ok(match lookup {
            Lookup::Found(Found { form: Form::Namespace, .. }) | Lookup::Supplied(_) => {
                Value::Unknown
            }
            Lookup::Found(found) => {
                Value::native(Native::Spec(Spec::new(name, &found.file, &found.dirs)))
            }
            Lookup::Absent(absence)
                if !absence.doubts.is_empty() || absence.kind != Absent::Module =>
            {
                Value::Unknown
            }
            Lookup::Absent(absence) => {
                self.witness = Some(self.attempt(Target::Absent(Arc::new(absence))));
                Value::None
            }
        })
    }

    fn spec_of_file(&mut self, name: &Value, file: &Value) -> Value {
        let (name, file) = (name.spelled(), self.resolved(&file.spelled()));
        if !text::is_known(&name)
            || !file.ends_with(".py")
            || !self.index.python_tree().exists(&file)
        {
            return self.gap_here(GapCause::ComputedImport);
        }
        let is_by_path = self.modules.named(&name).is_none_or(|id| *self.modules[id].file != *file);
        Value::native(Native::Spec(Spec { is_by_path, ..Spec::new(&name, &file, &[]) }))
    }

    pub(super) fn attribute_of_spec(&mut self, owner: &Value, spec: &Spec, name: &str) -> Value {
        match name {
            "name" => Value::Str(Rc::clone(&spec.name)),
            "parent" if spec.dirs.is_empty() => {
                Value::text(spec.name.rsplit_once('.').map_or("", |it| it.0))
            }
            "parent" => Value::Str(Rc::clone(&spec.name)),
            "origin" => Value::text(&spec.file),
            "submodule_search_locations" if spec.dirs.is_empty() => Value::None,
            "submodule_search_locations" => {
                Value::texts(Shape::List, spec.dirs.iter().map(String::as_str))
            }
            "loader" => owner.clone(),
            "exec_module" | "load_module" => {
                Value::native(Native::Method { receiver: owner.clone(), name: name.into() })
            }
            _ => Value::Unknown,
        }
    }

    pub(super) fn loader_method(&mut self, spec: &Spec) -> Eval {
        if spec.is_lazy.get() {
            let _ = self.unsurely(|machine| machine.load_spec(spec));
            return Ok(Value::None);
        }
        self.load_spec(spec)
    }

    fn run_spec(&mut self, spec: &Spec) -> Option<ModuleId> {
        let form = Form::Source(self.index.python_tree().node(&spec.file)?);
        let dirs = Vec::from_iter(spec.file.strip_suffix("/__init__.py").map(str::to_owned));
        let found = Found { file: spec.file.to_string(), form, dirs };
        let id = self.modules.intern(&spec.name, &found, self.origin_of(&found.file));
        if !self.runs.contains_key(&id) {
            self.run_module(id, &spec.name, &found.dirs, None);
        }
        Some(id)
    }

    pub(super) fn load_spec(&mut self, spec: &Spec) -> Eval {
        if !spec.is_by_path {
            return self.import(&spec.name);
        }
        let Some(module) = spec.module.get().or_else(|| self.run_spec(spec)) else {
            return Ok(Value::Unknown);
        };
        spec.module.set(Some(module));
        self.need(Target::Module(module));
        Ok(Value::Module(module))
    }
}
