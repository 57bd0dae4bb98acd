//! The lazy imports of Python 3.15, which happen when their name is first used.

use std::rc::Rc;

use super::exception::Exception;
use super::machine::Machine;
use crate::model::python::module::top_of;
use crate::model::python::need::ModuleId;
use facts::python::Import;

impl Machine<'_, '_> {
    /// As PEP 810 has it. An import within a function, a class or a `try` is never lazy.
    pub(super) fn is_lazy(&mut self, import: &Import) -> bool {
        if import.is_lazy {
            return true;
        }
        let is_at_top = self.scopes[self.frame.scope].parent.is_none() && self.here.guards == 0;
        if !self.pairing.build.is_at_least(3, 15) || !is_at_top || import.is_star {
            return false;
        }
        let module = self.frame.source.module;
        let Some(listed) = self.global(module, "__lazy_modules__") else {
            return self.process.is_all_lazy;
        };
        let (names, may_have_more) = listed.items();
        let name = self.modules[module].absolute_name(&import.module);
        self.process.is_all_lazy
            || may_have_more
            || names.iter().any(|it| it.known().is_none() || it.known() == name.as_deref())
    }

    /// Not every use of a name is seen, so the import counts as one that may happen.
    pub(super) fn import_lazily(&mut self, import: &Import) {
        let _ = self.unsurely(|machine| machine.import_statement(import));
        let module = self.frame.source.module;
        if !import.is_from() {
            let bound = import.alias.as_deref().unwrap_or(top_of(&import.module));
            self.lazy_imports.insert((module, bound.into()), Rc::new(import.clone()));
        }
        for name in &import.names {
            let (names, from) = (vec![name.clone()], import.module.clone());
            let alone = Import { module: from, names, alias: None, is_star: false, is_lazy: true };
            self.lazy_imports.insert((module, name.1.as_str().into()), Rc::new(alone));
        }
    }

    /// Makes the import behind a variable of a module, if there is one.
    pub(super) fn use_lazy_import(
        &mut self,
        module: ModuleId,
        name: &str,
    ) -> Result<(), Exception> {
        if self.lazy_imports.is_empty() {
            return Ok(());
        }
        // It is taken out meanwhile, since modules may lazily import a name from each other.
        let key = (module, name.into());
        let Some(import) = self.lazy_imports.remove(&key) else { return Ok(()) };
        let mut result = Ok(());
        if let Some(from) = self.modules[module].absolute_name(&import.module) {
            result = self.import(&from).and_then(|imported| match import.names.first() {
                Some((wanted, _)) => self.import_from(&imported, &from, wanted).map(drop),
                None => Ok(()),
            });
        }
        self.lazy_imports.insert(key, import);
        result
    }
}
