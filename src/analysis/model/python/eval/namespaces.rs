//! The names of a module: which it has, which it may have unseen, and which it is sure to lack.

use std::rc::Rc;
use std::sync::Arc;

use super::arguments::Arguments;
use super::containers::Entry;
use super::exception::Exception;
use super::machine::{Eval, Machine};
use super::scopes::Binding;
use super::source::has_word;
use super::value::Value;
use crate::launch::Sought;
use crate::model::python::need::{Absence, Absent, ModuleId, Origin};
use facts::base::text::{self, UNKNOWN};
use facts::base::wildcard::{escape, wildcard};
use facts::python::Name;

/// These modules of the standard library are run as a package is, since a program's arguments or a
/// version decide what they give.
const FOLLOWED_STANDARD: [&str; 4] = ["argparse", "getopt", "optparse", "distutils.version"];
/// With more names that are partly unknown, a module may have any.
const MOST_PATTERNS: usize = 16;

impl Machine<'_, '_> {
    /// Whether other code only knows what is in it by name.
    pub(super) fn is_known_by_name(&self, module: ModuleId) -> bool {
        let module = &self.modules[module];
        module.origin == Origin::Standard && !FOLLOWED_STANDARD.contains(&&*module.name)
    }

    /// It may have names that were not seen to be bound.
    pub(super) fn open_module(&mut self, module: ModuleId) {
        if let Some(run) = self.runs.get_mut(&module).filter(|run| !run.is_open) {
            tracing::trace!(
                module = &*self.modules[module].name,
                by = &*self.frame.source.file,
                "it may have any name"
            );
            run.is_open = true;
        }
    }

    /// A function that gets hold of its caller's variables may add to them.
    pub(super) fn note_use_of_frame(&mut self, attribute: &str) {
        let code = &self.frame.source.code;
        let statement = self.frame.statement.map_or(&[][..], |it| code.text(it));
        let function =
            self.frame.function.as_ref().map_or(&[][..], |it| code.whole_text(it.header));
        let only_asks_name =
            has_word(statement, "__name__") || has_word(function, "f_globals.get(\"__name__");
        if matches!(attribute, "f_globals" | "f_locals") && !only_asks_name {
            self.open_module(self.here.module);
        }
    }

    pub(super) fn global(&mut self, module: ModuleId, name: &str) -> Option<Value> {
        let run = self.runs.get(&module)?;
        let binding = self.scopes[run.scope].names.get(name).cloned();
        let Some(source) = run.source.clone() else { return binding.map(|it| it.value) };
        let Some(binding) = binding else {
            return source.volatile.contains(name).then_some(Value::Unknown);
        };
        Some(self.read_global(&source, name, binding))
    }

    /// What a module's own dictionary has for a name.
    pub(super) fn variable_of(&mut self, module: ModuleId, name: &str) -> Entry {
        match self.global(module, name) {
            // It may have been bound on only some ways, or deleted.
            Some(Value::Unknown) => Entry::Unknown,
            Some(value) => Entry::Found(value),
            None if self.may_have_unseen(module, name) => Entry::Unknown,
            None => Entry::Absent,
        }
    }

    fn may_have_any_unseen(&self, module: ModuleId) -> bool {
        let Some(run) = self.runs.get(&module) else { return true };
        run.is_open || run.source.as_ref().is_some_and(|source| source.may_define_unseen())
    }

    pub(super) fn may_have_unseen(&self, id: ModuleId, name: &str) -> bool {
        let (module, Some(run)) = (&self.modules[id], self.runs.get(&id)) else { return true };
        let is_mentioned =
            || run.source.as_ref().is_some_and(|it| it.has_word(name) || it.has("import *"));
        self.may_have_any_unseen(id)
            || run.unseen.iter().any(|pattern| wildcard(pattern, name))
            || (name.starts_with("__") && !name.starts_with("__version"))
            // Modules that import each other may run in another order than they do here.
            || (run.is_running && self.here.module != id && is_mentioned())
            // An extension may put modules of its own into its package.
            || (run.has_extension && !module.name.contains('.') && !name.contains(char::is_uppercase))
            || self.is_filled_unseen(id)
            || self.heap.set_unseen.contains(name)
            || self.supply.names.contains(&format!("{}.{name}", module.name))
    }

    pub(super) fn is_filled_unseen(&self, module: ModuleId) -> bool {
        let name = &self.modules[module].name;
        let mut rows = self.index.tables.python_hooks.iter().filter(|row| row.fills.matches(name));
        rows.any(|row| row.after.is_empty() || self.is_installed(row))
    }

    /// A copy of a module's variables.
    pub(super) fn names_of(&mut self, module: ModuleId) -> Value {
        let Some(run) = self.runs.get(&module) else { return Value::Unknown };
        let mut pairs = Vec::new();
        for (name, binding) in &self.scopes[run.scope].names {
            pairs.push((Value::Str(Rc::clone(name)), binding.value.clone()));
        }
        let volatile = run.source.iter().flat_map(|source| &source.volatile);
        pairs.extend(volatile.map(|name| (Value::Str(Rc::clone(name)), Value::Unknown)));
        let is_open = self.may_have_any_unseen(module) || !run.unseen.is_empty();
        self.spend(pairs.len() / 4);
        Value::dict(pairs, is_open)
    }

    pub(super) fn set_global(&mut self, module: ModuleId, name: &Value, value: Value) {
        let (horizon, name) = (self.horizon(), name.plain().spelled());
        if !text::is_known(&name) {
            self.blur_globals(module, &name);
        } else if self.modules[module].origin == Origin::Standard {
            self.note_patch(&Arc::clone(&self.modules[module].name), &name);
        }
        let Some(run) = self.runs.get_mut(&module) else { return };
        if !text::is_known(&name) {
            value.open();
            if name.chars().all(|c| c == UNKNOWN) || run.unseen.len() == MOST_PATTERNS {
                return self.open_module(module);
            }
            let pattern = escape(&name).replace(UNKNOWN, "*");
            run.unseen.retain(|known| *known != pattern);
            return run.unseen.push(pattern);
        } else if name == "__class__" {
            run.stand_in = Some(Value::Unknown);
            return self.open_module(module);
        } else if name == "__path__" && value.is_container() {
            let dirs: Vec<_> = value.items().0.iter().map(Value::spelled).collect();
            run.dirs = dirs
                .into_iter()
                .filter(|dir| text::is_known(dir))
                .chain(run.dirs.iter().cloned())
                .collect();
        }
        let scope = &mut self.scopes[run.scope];
        let value = if scope.born >= horizon { value } else { Value::Unknown };
        scope.names.insert(name.into(), Binding { value, cause: None });
    }

    pub(super) fn namespace_method(
        &mut self,
        module: ModuleId,
        name: &str,
        arguments: &Arguments,
    ) -> Eval {
        let first = arguments.at(0);
        let entry = first.known().map_or(Entry::Unknown, |name| self.variable_of(module, name));
        Ok(match (name, entry) {
            ("get", entry) => entry.or(arguments.get(1, "").unwrap_or(Value::None)),
            ("setdefault", Entry::Found(value)) => value,
            ("setdefault", Entry::Absent) => {
                self.set_global(module, &first, arguments.at(1));
                arguments.at(1)
            }
            ("setdefault" | "pop" | "__setitem__", _) => {
                if name != "pop" || first.known().is_some() {
                    self.set_global(module, &first, Value::Unknown);
                }
                Value::Unknown
            }
            ("update", _) => {
                let (pairs, is_open) = self.updates(arguments);
                for (name, value) in pairs.into_iter().chain(is_open.then(Default::default)) {
                    self.set_global(module, &name, value);
                }
                Value::None
            }
            _ => match self.names_of(module) {
                Value::Dict(copy) => return self.dict_method(&copy, name, arguments),
                _ => Value::Unknown,
            },
        })
    }

    /// What `module.name` finds.
    pub(super) fn attribute_of_module(
        &mut self,
        module: ModuleId,
        name: &Name,
    ) -> Result<Entry, Exception> {
        if &**name == "__dict__" {
            return Ok(Entry::Found(Value::Namespace(module)));
        } else if self.is_known_by_name(module) {
            return Ok(self.attribute_of_standard(module, name));
        } else if let Some(value) = super::metadata::equivalent(&self.modules[module].name, name) {
            return Ok(Entry::Found(value));
        }
        self.follow_use_rows(module, name)?;
        let entry = match self.lazy_name(module, name).or_else(|| self.global(module, name)) {
            Some(value) => {
                self.use_lazy_import(module, name)?;
                Entry::Found(value)
            }
            None if self.is_lazy_package(module) => self.attribute_of_lazy(module, name)?,
            None if self.may_have_unseen(module, name) => Entry::Unknown,
            None => Entry::Absent,
        };
        Ok(match entry {
            entry if matches!(&**name, "__version__" | "VERSION" | "version") => {
                self.version_of_module(module, name, entry)
            }
            // Code that was not followed may have imported it.
            Entry::Absent
                if self.has_submodule(module, name) || self.may_make_submodule(module, name) =>
            {
                Entry::Unknown
            }
            entry => entry,
        })
    }

    fn attribute_of_standard(&mut self, module: ModuleId, name: &str) -> Entry {
        let full = format!("{}.{name}", self.modules[module].name);
        let (value, own) = (self.named(&full), self.global(module, name));
        let has_code = self.runs.get(&module).is_some_and(|run| run.source.is_some());
        match own {
            _ if self.names.absent_from_python.contains(&*full) => Entry::Absent,
            _ if !matches!(value, Value::Named(_)) => Entry::Found(value),
            Some(constant @ (Value::Int(_) | Value::Str(_)))
                if !name.contains(char::is_lowercase) =>
            {
                Entry::Found(constant)
            }
            // It is the same module under whatever name, unless its functions are known by this one.
            Some(inner @ Value::Module(_)) if &*full != "os.path" => Entry::Found(inner),
            Some(Value::Unknown) | None if matches!(&*full, "os.environ" | "os.path") => {
                Entry::Found(value)
            }
            None if has_code
                && !self.may_have_unseen(module, name)
                && !self.is_lazy_package(module)
                && !self.has_submodule(module, name) =>
            {
                Entry::Absent
            }
            Some(Value::Unknown) | None => {
                self.risks += 1;
                Entry::Unknown
            }
            Some(_) => Entry::Found(value),
        }
    }

    /// Whether a name that is missed here is to be told of. Where a condition is unknown, it may well
    /// be a test of versions that keeps the code from getting here.
    pub(super) fn is_worth_a_name(&self) -> bool {
        let is_top_of_function =
            self.here.is_exploring && self.here.unsure == 1 && !self.frame.may_have_left();
        (self.is_sure() && self.here.lazy == 0) || is_top_of_function
    }

    pub(super) fn missing_attribute(&mut self, module: ModuleId, name: &str) -> Eval {
        let is_own_package = self.modules[module].top()
            == self.modules[self.frame.source.module].top()
            && !self.is_own_code();
        // A package has the names that it uses itself, in ways that may not have been followed.
        if !self.is_worth_a_name() || is_own_package || self.frame.source.origin == Origin::Standard
        {
            self.risks += 1;
            return self.found_or_raise(
                if is_own_package { Entry::Unknown } else { Entry::Absent },
                "AttributeError",
            );
        }
        let file = Arc::clone(&self.modules[module].file);
        self.fail_for_name(module, name, Absent::Attribute { file })
    }

    pub(super) fn fail_for_name(&mut self, module: ModuleId, name: &str, kind: Absent) -> Eval {
        if let Some(cause) = self.swallowed_before(module, name) {
            return self.use_placeholder(&cause);
        }
        let dirs = self.runs.get(&module).map(|run| Arc::clone(&run.dirs)).unwrap_or_default();
        let module = &self.modules[module];
        let doubts =
            self.doubts(&[&dirs[..], &[module.file.to_string()]].concat(), Sought::Installed);
        self.fail_for(Absence {
            doubts,
            ..Absence::new(&format!("{}.{name}", module.name), kind, dirs)
        })
    }
}
