//! What may be imported by code that was not followed: the modules that a library or an extension names in a string,
//! the entry points of the groups that it names, and what lazy packages declare.
//!
//! None of these is run, and each is only possible. They complete the graph's upper bound.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::machine::Machine;
use crate::graph::{Basis, Heuristic};
use crate::model::python::module::is_test;
use crate::model::python::need::{ModuleId, Need, Origin, Target};
use facts::base::limits::{PYTHON_CHOICES, PYTHON_NAME_BYTES};
use facts::base::when::When;
use facts::python::is_word_byte;

/// Every package lists its programs there, and nothing imports them by that.
const SCRIPT_GROUPS: [&str; 2] = ["console_scripts", "gui_scripts"];

impl Machine<'_, '_> {
    pub fn add_possible_imports(&mut self) {
        let mut groups: FxHashMap<String, Vec<ModuleId>> = FxHashMap::default();
        for entry in
            self.all_entry_points().iter().filter(|it| !SCRIPT_GROUPS.contains(&&*it.group))
        {
            groups
                .entry(entry.group.to_string())
                .or_default()
                .extend(self.modules.named(entry.module()));
        }
        let tops: FxHashSet<_> = self
            .modules
            .all
            .iter()
            .filter(|it| it.origin == Origin::Installed && !it.name.contains('.'))
            .map(|it| Arc::clone(&it.name))
            .collect();
        for id in (0..self.modules.all.len()).map(ModuleId) {
            let mut found = self.declared_imports(id);
            let module = &self.modules[id];
            let source = self.runs.get(&id).and_then(|run| run.source.as_ref());
            for name in source
                .filter(|_| module.origin == Origin::Installed)
                .into_iter()
                .flat_map(|it| quoted_names(&it.code.source))
            {
                found.extend(groups.get(name).into_iter().flatten());
                if let Some(package) = name.strip_suffix('.') {
                    let relative = format!("{}{package}", module.top());
                    let package = if package.starts_with('.') { &relative } else { package };
                    found.extend(
                        self.modules_in(package)
                            .filter(|it| self.modules[*it].top() == module.top()),
                    );
                }
                let is_known_to_it = |other: &ModuleId| {
                    let top = self.modules[*other].top();
                    top == module.top() || self.index.requires(&module.file, top)
                };
                let top_level = || self.modules.named(tops.get(name)?);
                found.extend(self.module_in(name).or_else(top_level).filter(is_known_to_it));
            }
            let object = Some(&module.file)
                .filter(|_| module.is_native)
                .and_then(|it| self.index.python_tree().object(it));
            found.extend(
                object.iter().flat_map(|it| &it.module_strings).filter_map(|it| self.module_in(it)),
            );
            let origin = module.origin;
            found.sort_unstable();
            found.dedup();
            let need = |other| Need {
                target: Target::Module(other),
                when: When::Guarded,
                basis: Basis::Guess(Heuristic::NamesModule),
                by: origin,
                is_run: false,
                follows_exception: false,
            };
            self.modules.all[id.0].needs.extend(found.into_iter().map(need));
        }
    }

    /// The module that a dotted name is, or that it is an object of.
    pub(super) fn module_in(&self, name: &str) -> Option<ModuleId> {
        let (owner, _) = name.rsplit_once('.')?;
        let found = self
            .modules
            .named(name)
            .or_else(|| self.modules.named(owner).filter(|_| owner.contains('.')));
        found.filter(|id| !is_test(&self.modules[*id].name))
    }

    /// The modules directly in a package, whose name code completes.
    fn modules_in(&self, package: &str) -> impl Iterator<Item = ModuleId> {
        let is_child = move |id: &ModuleId| {
            self.modules[*id].name.rsplit_once('.').is_some_and(|it| it.0 == package)
                && !is_test(&self.modules[*id].name)
        };
        let inner = self.modules.below(package).filter(|_| package.contains('.'));
        inner.take(16 * PYTHON_CHOICES).filter(is_child).take(PYTHON_CHOICES)
    }

    /// What the statements of a module that were not run would get from lazy packages.
    fn declared_imports(&mut self, id: ModuleId) -> Vec<ModuleId> {
        let (source, was_run) = (self.modules[id].source, self.modules[id].was_run);
        let mut found = Vec::new();
        for import in source
            .iter()
            .flat_map(|source| &source.imports)
            .filter(|it| it.is_in_function || !was_run)
        {
            let module = &self.modules[id];
            let package = match import.module() {
                relative if relative.starts_with('.') => {
                    module.absolute_name(relative).and_then(|it| self.modules.named(&it))
                }
                name => self.modules.named(name),
            };
            if let Some(package) = package.filter(|package| self.is_lazy_package(*package)) {
                found.extend(import.names().filter_map(|name| self.declared_module(package, name)));
            }
        }
        found
    }
}

/// The strings in code that are a dotted name, that have one before a colon, or that start one.
fn quoted_names(code: &[u8]) -> impl Iterator<Item = &str> {
    memchr::memchr2_iter(b'"', b'\'', code).filter_map(|quote| {
        let rest = &code[quote + 1..];
        let len = rest
            .iter()
            .take(PYTHON_NAME_BYTES)
            .take_while(|&&it| is_word_byte(it) || it == b'.')
            .count();
        let ends = if rest[..len].ends_with(b".") {
            [code[quote], b'{', b'%']
        } else {
            [code[quote], b':', b':']
        };
        let is_whole = len > 2 && rest.get(len).is_some_and(|end| ends.contains(end));
        str::from_utf8(&rest[..len]).ok().filter(|_| is_whole)
    })
}
