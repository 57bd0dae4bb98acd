//! The variables of modules, classes and calls.
//!
//! Where it is not known which branch runs, each is run in turn and then undone. What they changed
//! is merged afterwards, and a variable that they disagree on becomes unknown.

use rustc_hash::FxHashMap;

use super::exception::Cause;
use super::heap::Moment;
use super::value::Value;
use facts::python::Name;

/// A position in `Scopes`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ScopeId(pub usize);

#[derive(Clone, Default)]
pub struct Binding {
    pub value: Value,
    /// The failure that gave it this value, as in `except ImportError: has_gui = False`.
    pub cause: Option<Cause>,
}

/// The names that a branch has bound, with their last values.
pub type Changes = FxHashMap<Name, Binding>;

#[derive(Default)]
pub struct Scope {
    pub names: FxHashMap<Name, Binding>,
    /// `None` for a module's.
    pub parent: Option<ScopeId>,
    pub born: Moment,
    /// A function or a class refers to it, so it outlives its call.
    pub is_captured: bool,
    /// Each name that was bound within a branch, with its earlier value.
    journal: Vec<(Name, Option<Binding>)>,
    open_branches: usize,
}

#[derive(Default)]
pub struct Scopes(Vec<Scope>);

impl Scopes {
    pub fn add(&mut self, parent: Option<ScopeId>, born: Moment) -> ScopeId {
        self.0.push(Scope { parent, born, ..Scope::default() });
        ScopeId(self.0.len() - 1)
    }

    pub fn release(&mut self, id: ScopeId) {
        if self[id].is_captured {
            return;
        }
        self[id].names = FxHashMap::default();
        if id.0 + 1 == self.0.len() {
            self.0.pop();
        }
    }
}

impl Scope {
    pub fn bind(&mut self, name: Name, binding: Binding) {
        let earlier = self.names.insert(name.clone(), binding);
        if self.open_branches > 0 {
            self.journal.push((name, earlier));
        }
    }

    /// Returns a mark for `undo_branch`.
    pub fn begin_branch(&mut self) -> usize {
        self.open_branches += 1;
        self.journal.len()
    }

    pub fn undo_branch(&mut self, mark: usize) -> Changes {
        self.open_branches -= 1;
        let mut changes = Changes::default();
        for (name, earlier) in self.journal.drain(mark..).rev() {
            let last = match earlier {
                Some(earlier) => self.names.insert(name.clone(), earlier),
                None => self.names.remove(&name),
            };
            changes.entry(name).or_insert(last.unwrap_or_default());
        }
        changes
    }

    /// Goes on after branches of which one has run.
    pub fn merge(&mut self, branches: &[Changes]) {
        let mut merged = Changes::default();
        for (name, binding) in branches.iter().flatten() {
            if merged.contains_key(name) {
                continue;
            }
            let mut known = binding.clone();
            for changes in branches {
                match changes.get(name).or(self.names.get(name)) {
                    Some(other) if other.value.is_same(&known.value) => {}
                    other => {
                        let other = other.map_or(&Value::Unknown, |it| &it.value);
                        known = Binding { value: known.value.or(other), cause: None };
                    }
                }
            }
            merged.insert(name.clone(), known);
        }
        self.apply(merged);
    }

    /// Goes on after a branch that has run.
    pub fn apply(&mut self, changes: Changes) {
        for (name, binding) in changes {
            self.bind(name, binding);
        }
    }

    /// Goes on after a branch that may have been left at any point.
    pub fn blur(&mut self, changes: &Changes) {
        for name in changes.keys() {
            self.bind(name.clone(), Binding::default());
        }
    }
}

impl std::ops::Index<ScopeId> for Scopes {
    type Output = Scope;

    fn index(&self, id: ScopeId) -> &Scope {
        &self.0[id.0]
    }
}

impl std::ops::IndexMut<ScopeId> for Scopes {
    fn index_mut(&mut self, id: ScopeId) -> &mut Scope {
        &mut self.0[id.0]
    }
}
