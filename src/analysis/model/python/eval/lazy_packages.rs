//! Packages that import a module when one of its names is first asked for.
//!
//! Such a package has a `__getattr__`, or has put an object with one in its place in `sys.modules`.
//! That function is run. Where it rests on what cannot be known, such as a scan of its own files, the
//! package's declarations say where the name lives.

use std::rc::Rc;

use super::containers::Entry;
use super::declarations::{Declarations, Home, Package, Part};
use super::exception::{Cause, Exception};
use super::machine::{Eval, Machine};
use super::objects::Native;
use super::value::Value;
use crate::model::python::module::top_of;
use crate::model::python::need::{Absent, ModuleId, Need, Target};
use facts::base::path;
use facts::base::when::When;
use facts::image::Content;
use facts::python::{Code, Name};

/// A name that has been imported, with the modules that this took.
pub struct LazyName {
    value: Value,
    modules: Vec<ModuleId>,
}

impl Machine<'_, '_> {
    pub(super) fn is_lazy_package(&self, module: ModuleId) -> bool {
        self.runs.get(&module).is_some_and(|run| {
            run.stand_in.is_some() || self.scopes[run.scope].names.contains_key("__getattr__")
        })
    }

    /// The package keeps what it has imported, but each module that asks for it needs it.
    pub(super) fn lazy_name(&mut self, module: ModuleId, name: &str) -> Option<Value> {
        let LazyName { value, modules } = self.runs.get(&module)?.lazy_names.get(name)?;
        let (value, modules) = (value.clone(), modules.clone());
        modules.into_iter().for_each(|needed| self.need(Target::Module(needed)));
        Some(value)
    }

    pub(super) fn attribute_of_lazy(
        &mut self,
        module: ModuleId,
        name: &Name,
    ) -> Result<Entry, Exception> {
        let (first, is_sure) = (self.here.needs.len(), self.when_here() == When::Always);
        let mut entry = self.ask_getter(module, name)?;
        let has_imported =
            self.here.needs[first..].iter().any(|(need, _)| need.when == When::Always);
        let is_answered =
            matches!(&entry, Entry::Found(value) if has_imported || !value.is_vague());
        if !is_answered {
            let declarations = self.declarations(module);
            entry = match (declarations.homes.get(name), entry) {
                (Some(Home::In(home, own)), _) => {
                    self.here.needs.truncate(first);
                    Entry::Found(self.import_declared(module, home, own.as_deref())?)
                }
                (Some(Home::Unknown), _) => Entry::Unknown,
                (None, _) if self.has_submodule(module, name) => {
                    let full = format!("{}.{name}", self.modules[module].name);
                    Entry::Found(self.unsurely(|machine| machine.import(&full)).unwrap_or_default())
                }
                (None, Entry::Absent)
                    if !self.may_have_unseen(module, name)
                        || self.refuses_on_purpose(module, name) =>
                {
                    Entry::Absent
                }
                (None, _) if self.is_undeclared(module, &declarations, name) => Entry::Absent,
                _ => Entry::Unknown,
            };
        }
        if let (Entry::Found(value), true) = (&entry, is_sure) {
            let sure =
                self.here.needs[first..].iter().filter(|(need, _)| need.when == When::Always);
            let modules = sure.filter_map(|(need, _)| need.module()).collect();
            let known = LazyName { value: value.clone(), modules };
            self.runs
                .entry(module)
                .and_modify(|run| drop(run.lazy_names.insert(Rc::clone(name), known)));
        }
        Ok(entry)
    }

    /// Whether its `__getattr__` has a refusal just for this name, as for one that was removed. That
    /// holds whatever other names it may have.
    fn refuses_on_purpose(&mut self, module: ModuleId, name: &Name) -> bool {
        let (first, getter) =
            (self.here.needs.len(), self.global(module, "__getattr__").unwrap_or_default());
        let mut site_for = |name: &str| {
            let ask =
                |machine: &mut Self| Ok(machine.call_with(&getter, vec![Value::text(name)]).err());
            self.thoroughly(|machine| machine.catching("Exception", ask))
                .ok()??
                .and_then(|refusal| refusal.site)
        };
        let (own, usual) = (site_for(name), site_for("no_module_has_this_name"));
        self.here.needs.truncate(first);
        own.is_some() && usual.is_some() && own != usual
    }

    fn ask_getter(&mut self, module: ModuleId, name: &Name) -> Result<Entry, Exception> {
        let stand_in = self.runs.get(&module).and_then(|run| run.stand_in.clone());
        let getter = self.global(module, "__getattr__").unwrap_or_default();
        let wanted = Value::Str(Rc::clone(name));
        self.thoroughly(|machine| match stand_in {
            Some(stand_in) => machine.try_attribute(&stand_in, &wanted).map(|entry| match entry {
                Entry::Unknown => Entry::Found(Value::Unknown),
                other => other,
            }),
            None => {
                let answer =
                    machine.catching("AttributeError", |it| it.call_with(&getter, vec![wanted]))?;
                Ok(answer.map_or(Entry::Absent, Entry::Found))
            }
        })
        .or_else(|refusal| match refusal.cause {
            // It says in words of its own that the name is gone.
            None if refusal.is_a("ImportError") => Ok(Entry::Absent),
            _ => Err(refusal),
        })
    }

    fn declarations(&mut self, id: ModuleId) -> Rc<Declarations> {
        let Some(run) = self.runs.get(&id) else { return Rc::default() };
        let read = || {
            let (module, mut declarations) = (&self.modules[id], Declarations::default());
            let name = module.absolute_name(".").unwrap_or_default();
            let package = Package {
                finder: self.finder(),
                search_path: &self.process.search.dirs,
                name: &name,
            };
            if let Some(stub) = self.stub_of(id) {
                declarations.read(&package, &stub, Part::All);
            } else if let Some(source) = &run.source {
                declarations.read(&package, &source.code, Part::ForTypeCheckers);
            }
            Rc::new(declarations)
        };
        Rc::clone(run.declarations.get_or_init(read))
    }

    fn stub_of(&self, module: ModuleId) -> Option<Code<'static>> {
        let file = &self.modules[module].file;
        let node = self
            .index
            .image
            .tree
            .node(&format!("{file}i"))
            .filter(|_| path::file_name(file) == "__init__.py")?;
        let packed = node.content().and_then(Content::python)?.code.as_ref()?;
        Some(Code::of_lines(packed.unpack()?.into()))
    }

    /// Whether the declarations are the whole list of what the package serves, and lack this name.
    fn is_undeclared(&self, id: ModuleId, declarations: &Declarations, name: &str) -> bool {
        let (module, Some(run)) = (&self.modules[id], self.runs.get(&id)) else { return false };
        let Some(source) = &run.source else { return false };
        if declarations.is_partial
            || declarations.homes.is_empty()
            || source.has_word(name)
            || self.may_have_unseen(id, name)
        {
            return false;
        }
        match &run.stand_in {
            // `lazy_loader` serves exactly what the stub has.
            None => source.has("attach_stub(") && !source.has("def __getattr__"),
            Some(Value::Instance(stand_in)) => {
                // It may serve an old name by another one, as it does `BertTokenizerFast`.
                let Entry::Found(getter) = self.member(&stand_in.class, "__getattr__") else {
                    return false;
                };
                let may_rename = getter
                    .written_function()
                    .is_none_or(|it| it.source.quotes_an_end_of(it.header, name));
                let is_listed = |id: ModuleId| {
                    self.modules[id]
                        .source
                        .is_some_and(|it| it.listed.split(' ').any(|own| own == name))
                };
                !may_rename && !self.modules.below(&module.name).any(is_listed)
            }
            Some(_) => false,
        }
    }

    fn import_declared(&mut self, package: ModuleId, home: &str, name: Option<&str>) -> Eval {
        let first = self.here.needs.len();
        self.here.guards += 1;
        let result = self.import(home).and_then(|module| match name {
            // `from . import name` in the package itself can only mean a module.
            Some(name) if module.is_same(&Value::Module(package)) => {
                self.import(&format!("{home}.{name}"))
            }
            Some(name) => Ok(self.attribute_or_submodule(&module, home, name)?.value()),
            None => Ok(module),
        });
        self.here.guards -= 1;
        let Err(exception) = result else { return result };
        let has_stand_in = self.runs.get(&package).is_some_and(|run| run.stand_in.is_some());
        match &exception.cause {
            // What is declared may be left over from an earlier release.
            Some(cause) if matches!(cause.last(), Some(Need { target: Target::Absent(absence), .. }) if home.starts_with(&absence.name)) =>
            {
                self.here.needs.truncate(first);
                Ok(Value::Unknown)
            }
            Some(cause) if has_stand_in && self.is_for_want_of_extra(package, cause) => {
                self.here.needs[first..].iter_mut().for_each(|(need, _)| need.when = When::Guarded);
                Ok(Value::native(Native::Placeholder(Rc::clone(cause))))
            }
            _ => self.throw(exception),
        }
    }

    /// Whether an import has failed in the end for a package that this one does not require.
    fn is_for_want_of_extra(&self, package: ModuleId, cause: &Cause) -> bool {
        const MOST_MODULES: usize = 64;
        let mut cause = cause;
        for _ in 0..MOST_MODULES {
            match cause.last().map(|need| &need.target) {
                Some(Target::Module(failed)) => {
                    let failure = self.runs.get(failed).and_then(|run| run.failure.as_ref());
                    // Another package that is there and is broken is not made up for.
                    let is_own = self.modules[*failed].top() == self.modules[package].top();
                    let Some(earlier) = failure.and_then(|it| it.cause.as_ref()).filter(|_| is_own)
                    else {
                        return false;
                    };
                    cause = earlier;
                }
                Some(Target::Absent(absence)) if absence.kind == Absent::Module => {
                    return !self
                        .index
                        .requires(&self.modules[package].file, top_of(&absence.name));
                }
                _ => return false,
            }
        }
        false
    }

    pub(super) fn use_placeholder(&mut self, cause: &Cause) -> Eval {
        self.blame(cause);
        self.throw(Exception::named("ImportError", Some(Rc::clone(cause))))
    }

    /// Whether it declares a function or a class that has the name of its own module.
    pub(super) fn declares_object(&mut self, package: ModuleId, name: &str) -> bool {
        let own = Rc::<str>::from(&*self.modules[package].name);
        matches!(self.declarations(package).homes.get(name), Some(Home::In(home, Some(_))) if *home != own)
    }

    /// The module that a lazy package declares a name to be from, for a statement that was not run.
    pub(super) fn declared_module(&mut self, package: ModuleId, name: &str) -> Option<ModuleId> {
        if !self.is_lazy_package(package) {
            return None;
        }
        let Home::In(home, own) = self.declarations(package).homes.get(name)?.clone() else {
            return None;
        };
        let inner = own.and_then(|own| self.modules.named(&format!("{home}.{own}")));
        inner.or_else(|| self.modules.nearest(&home))
    }
}
