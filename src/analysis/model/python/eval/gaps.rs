//! Where the evaluator stops knowing what is imported or run.
//!
//! A gap is a module without a file. Code needs it as it needs any other module, so a handler
//! around it makes it as harmless as it makes a failed import. The gap in turn needs whatever could
//! lie behind it.

use std::sync::Arc;

use super::lookup::Lookup;
use super::machine::Machine;
use super::value::Value;
use crate::graph::{Bound, Gap, GapCause};
use crate::model::catalog::stem_of;
use crate::model::python::module::{Module, is_test, top_of};
use crate::model::python::need::{ModuleId, Origin, Target};
use facts::base::limits::PYTHON_CHOICES;
use facts::base::text::{self, UNKNOWN};
use facts::base::wildcard::{escape, wildcard};

impl Machine<'_, '_> {
    /// Nothing leads to it yet.
    pub fn new_gap(&mut self, gap: Gap) -> ModuleId {
        tracing::debug!(site = gap.site.as_ref().map(ToString::to_string), "gap: {}", gap.cause);
        let module = Module::new("", "", Origin::Installed);
        self.modules.push(Module { gap: Some(Arc::new(gap)), ..module })
    }

    /// A gap that a module is sure to get to.
    pub fn add_gap(&mut self, module: ModuleId, gap: Gap) {
        let gap = self.new_gap(gap);
        self.lead(module, gap);
    }

    /// The same, and `work` runs what may lie behind it. Any failure there is only a note.
    pub fn behind_gap(&mut self, module: ModuleId, gap: Gap, work: impl FnOnce(&mut Self)) {
        let gap = self.new_gap(gap);
        self.lead(module, gap);
        self.act_for(gap, |machine| {
            machine.here.remote = 1;
            machine.unsurely(work);
        });
    }

    pub fn try_import(&mut self, written: &str) {
        let _ = self.import_object(written, false);
    }

    pub fn try_script(&mut self, written: &str) {
        let script = self.run_script(written, false);
        self.need(Target::Module(script));
    }

    /// A gap at the statement that is running. A library's stays within its package.
    pub(super) fn gap_here(&mut self, cause: GapCause) -> Value {
        // A package's script is run as the application, and is a wrapper for that package's programs.
        let is_wrapper = cause == GapCause::ComputedCommand
            && self.site().is_some_and(|site| self.index.packages.is_owned(&site.file));
        match self.frame.source.origin {
            Origin::Own if !is_wrapper => self.need_gap(Gap::new(cause, self.site())),
            Origin::Own | Origin::Installed => {
                self.need_gap(Gap::new(cause, self.site()).within(Bound::Package));
            }
            // The standard library computes names on behalf of its caller.
            Origin::Standard => {}
        }
        Value::Unknown
    }

    pub(super) fn need_gap(&mut self, gap: Gap) {
        let key = (self.here.module, gap.site.clone(), std::mem::discriminant(&gap.cause));
        let known = self.gaps.get(&key).copied();
        let id = known.unwrap_or_else(|| self.new_gap(gap));
        self.gaps.insert(key, id);
        self.need(Target::Module(id));
    }

    /// An import whose name has an unknown part. If its package is known, each module there that
    /// fits is imported, as one that may be meant.
    pub(super) fn computed_import(&mut self, name: &str) -> Value {
        let is_own = self.is_own_code();
        let is_wanted = is_own || (self.is_sure() && self.frame.source.origin == Origin::Installed);
        let choices = if is_wanted { self.modules_that_fit(name) } else { Vec::new() };
        if choices.is_empty() || choices.len() > PYTHON_CHOICES {
            if is_own {
                self.open_own_containers();
            }
            return self.gap_here(GapCause::ComputedImport);
        }
        let gap = Gap::new(GapCause::ComputedImport, self.site()).within(Bound::Choices);
        let gap = self.new_gap(gap);
        self.need(Target::Module(gap));
        self.act_for(gap, |machine| {
            // A library has back ends for packages that it does not require.
            machine.here.remote = usize::from(!is_own);
            for name in &choices {
                let _ = machine.unsurely(|it| it.import(name));
            }
        });
        Value::Unknown
    }

    /// A text such as `config.Production` names an object that its taker is likely to import. It may
    /// lie within a dictionary of settings.
    pub(super) fn note_named_modules(&mut self, value: &Value, depth: usize) {
        const MOST_DEPTH: usize = 4;
        if value.is_container() {
            let items = match value {
                Value::Dict(dict) => dict.pairs().into_iter().map(|(_, value)| value).collect(),
                _ => value.items().0,
            };
            self.spend(items.len());
            if !self.is_spent() && depth < MOST_DEPTH {
                items.iter().for_each(|item| self.note_named_modules(item, depth + 1));
            }
            return;
        }
        let Some((module, object)) = value.known().and_then(|it| it.rsplit_once('.')) else {
            return;
        };
        let is_plain = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let is_module =
            |part: &str| is_plain(part) && part.starts_with(|c: char| c.is_ascii_lowercase());
        let mut letters = object.chars();
        let is_class = is_plain(object)
            && letters.next().is_some_and(|c| c.is_ascii_uppercase())
            && letters.as_str().len() > 2
            && letters.any(|c| c.is_ascii_lowercase());
        if !is_class || !module.split('.').all(is_module) || self.has_imported(module) {
            return;
        }
        let gap = Gap::new(GapCause::NamedModule(module.to_owned()), self.site());
        if self.has_module(module) {
            let gap = self.new_gap(gap.within(Bound::Choices));
            self.need(Target::Module(gap));
            self.act_for(gap, |machine| {
                machine.here.remote = 1;
                machine.unsurely(|it| it.try_import(module));
            });
        } else if matches!(self.look_up(top_of(module), &Value::None), Lookup::Absent(_)) {
            self.need_gap(gap);
        }
    }

    /// The modules that have not been imported, in the top-level packages among these. `None` if
    /// there are too many.
    pub fn other_modules_beside(&self, modules: &[ModuleId]) -> Option<Vec<String>> {
        let mut names = Vec::new();
        for package in modules.iter().map(|&id| &self.modules[id]) {
            let is_top = package.origin == Origin::Own && !package.name.contains('.');
            let Some(dir) = package.file.strip_suffix("/__init__.py").filter(|_| is_top) else {
                continue;
            };
            self.index.python_tree().node(dir)?.walk(
                &mut package.name.to_string(),
                &mut |file, _| {
                    let Some(stem) = file.strip_suffix(".py") else { return };
                    let name = stem.trim_end_matches("/__init__").replace('/', ".");
                    if !is_test(&name) && !self.has_imported(&name) {
                        names.push(name);
                    }
                },
            );
        }
        (names.len() <= PYTHON_CHOICES).then_some(names)
    }

    fn modules_that_fit(&mut self, name: &str) -> Vec<String> {
        let known = name.split(UNKNOWN).next().unwrap_or_default();
        let Some((package, _)) = known.rsplit_once('.') else { return Vec::new() };
        let rest = &name[package.len() + 1..];
        let (own, inner) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
        if !text::is_known(inner) || self.import(package).is_err() {
            return Vec::new();
        }
        let run = self.process.found.get(package).and_then(|id| self.runs.get(id));
        let pattern = escape(own).replace(UNKNOWN, "*");
        let mut names = Vec::new();
        for dir in run.iter().flat_map(|run| run.dirs.iter()) {
            for (file, node) in self.index.python_tree().list(dir) {
                let stem = if node.is_directory() { Some(file) } else { stem_of(file) };
                let Some(stem) = stem.filter(|it| !it.starts_with("__")) else { continue };
                let name = format!("{package}.{stem}{inner}");
                if wildcard(&pattern, stem) && !is_test(&name) && self.has_module(&name) {
                    names.push(name);
                }
            }
        }
        names
    }
}
