//! What the application's own code may change where it is not followed.
//!
//! A library's containers mostly grow, so they keep what is known of them. The application's hold its
//! settings, and a value that stayed there wrongly would make a sure fault of a branch that is not taken.

use std::rc::Rc;

use super::arguments::Arguments;
use super::containers::{Dict, Shape};
use super::machine::Machine;
use super::objects::{Class, Function, Native};
use super::value::Value;
use crate::model::python::need::{ModuleId, Origin};
use facts::base::text::UNKNOWN;
use facts::base::wildcard::{escape, wildcard};

/// How deep within tuples a function or a container is still found.
const MOST_DEPTH: usize = 2;

impl Machine<'_, '_> {
    /// The application gives a value to code of which nothing is known.
    pub(super) fn hand_over(&mut self, value: &Value) {
        if self.is_own_code() && !self.here.is_exploring && !self.heap.is_doomed {
            self.hand_over_within(value, MOST_DEPTH);
        }
    }

    fn hand_over_within(&mut self, value: &Value, depth: usize) {
        if value.is_container() {
            let items = match value {
                Value::Dict(dict) => dict.pairs().into_iter().map(|(_, item)| item).collect(),
                _ => value.items().0,
            };
            self.spend(items.len() / 4);
            for item in items.iter().filter(|item| depth > 0 && !item.is_scalar()) {
                if !self.is_spent() {
                    self.hand_over_within(item, depth - 1);
                }
            }
        }
        match (value, value.as_native()) {
            (Value::Dict(dict), _) => self.blur_entries(dict, &Value::Unknown),
            (Value::Collection(list), _) if list.shape != Shape::Tuple => list.forget(),
            (Value::Instance(_), _) => self.escape(value, None),
            (Value::Function(function), _) => self.run_for_effects(function, Arguments::unknown()),
            (_, Some(Native::Coroutine { function, arguments }))
            | (_, Some(Native::Manager { generator: Value::Function(function), arguments })) => {
                self.run_for_effects(function, arguments.clone())
            }
            _ => {}
        }
    }

    /// It may be called at any time from now on. What it needs is noted when it is explored.
    pub(super) fn run_for_effects(&mut self, function: &Rc<Function>, arguments: Arguments) {
        if function.source.origin != Origin::Own {
            return;
        }
        let (needs, risks) = (self.here.needs.len(), self.risks);
        let before = (self.here.is_for_effects, self.here.may_have_exited);
        self.here.is_for_effects = true;
        let _ = self.unsurely(|machine| machine.run_function(function, &arguments, None));
        (self.here.is_for_effects, self.here.may_have_exited) = before;
        self.here.needs.truncate(needs);
        self.risks = risks;
    }

    /// Something was stored under a key that is not wholly known.
    pub(super) fn blur_entries(&mut self, dict: &Dict, key: &Value) {
        self.spend(dict.len() / 4);
        dict.state.is_open.set(true);
        for (own, _) in dict.pairs() {
            if own.equals(key) != Some(false) {
                dict.insert(own, Value::Unknown);
            }
        }
    }

    /// The same for the variables of a module. Its functions and imports are taken to stay.
    pub(super) fn blur_globals(&mut self, module: ModuleId, name: &str) {
        let Some(run) = self.runs.get(&module).filter(|_| self.is_own_code()) else { return };
        let (scope, pattern) = (run.scope, escape(name).replace(UNKNOWN, "*"));
        self.spend(self.scopes[scope].names.len() / 4);
        for (own, binding) in &mut self.scopes[scope].names {
            let is_setting = binding.value.is_scalar() || binding.value.is_container();
            if is_setting && !own.starts_with("__") && wildcard(&pattern, own) {
                binding.value = Value::Unknown;
            }
        }
    }

    /// A module that was not run may have registered itself in any of the application's containers.
    pub(super) fn open_own_containers(&mut self) {
        let own = self.runs.iter().filter(|(id, _)| self.modules[**id].origin == Origin::Own);
        for (_, run) in own {
            self.scopes[run.scope].names.values().for_each(|binding| binding.value.open());
        }
        self.spend(self.runs.len() / 4);
    }

    /// Code has set a name of the standard library. Libraries do so to fill in what this Python lacks.
    pub(super) fn note_patch(&mut self, owner: &str, name: &str) {
        let full = format!("{owner}.{name}");
        self.names.absent_from_python.remove(&*full);
        // Changes to these are followed.
        if self.is_own_code() && !matches!(name, "argv" | "path" | "modules" | "environ") {
            self.heap.patched.insert(full);
        }
    }

    /// Whether the application has set an attribute of this name on an object that is not known, or
    /// reads a private one, whose real name holds that of its class.
    pub(super) fn may_be_other(&self, class: &Class, name: &str) -> bool {
        let is_method = || self.has_special(class, name);
        if name.starts_with("__") && !name.ends_with("__") && self.is_own_code() {
            return class.lineage().count() > 1 || !is_method();
        }
        self.heap.set_unseen.contains(name) && !is_method()
    }
}
