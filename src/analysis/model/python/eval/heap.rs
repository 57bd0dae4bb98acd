//! Changes to objects, and what becomes of an object that code which is not followed gets hold of.
//!
//! A variable's changes are taken back after a branch, but an object's are not. So within a branch
//! that may not be taken, only the objects that were made in it are really changed. In an older one,
//! what would be changed becomes unknown.

use std::rc::Rc;

use facts::python::Name;
use rustc_hash::FxHashSet;

use super::containers::{Collection, Dict, Entry, Key, Shape, State};
use super::machine::Machine;
use super::objects::{Instance, Native};
use super::source::{Signature, Source};
use super::value::Value;
use super::writes::Writes;
use crate::model::python::need::Origin;

/// How far the objects that an escaped one holds are taken to be changed too.
const ESCAPE_DEPTH: usize = 2;

/// A time in the evaluation. It only moves on when something becomes unsure.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(u32);

#[derive(Default)]
pub struct Heap {
    pub now: Moment,
    /// The start of the innermost branch that may not be taken.
    pub horizon: Moment,
    /// The start of the innermost `try` whose handler may go on, with the count of risks then.
    pub attempt: Option<(Moment, usize)>,
    /// The branch that is running may not be taken, and ends in an exception. What is lost in it is
    /// of no account for the code that goes on.
    pub is_doomed: bool,
    /// The dotted names in the standard library that the application has given other values.
    pub patched: FxHashSet<String>,
    /// The attributes that the application has set on objects which are not known.
    pub set_unseen: FxHashSet<Name>,
    /// The containers that may be part of a circle.
    kept: Vec<Value>,
}

impl Heap {
    pub fn tick(&mut self) -> Moment {
        self.now = Moment(self.now.0.saturating_add(1));
        self.now
    }

    fn keep(&mut self, container: Value, item: &Value) {
        if let Some(state) = container.state()
            && !item.is_scalar()
            && !state.is_kept.replace(true)
        {
            self.kept.push(container);
        }
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        for container in &self.kept {
            match container {
                Value::Collection(collection) => collection.forget(),
                Value::Dict(dict) => dict.clear(),
                _ => {}
            }
        }
    }
}

impl Machine<'_, '_> {
    /// What is older than this may not be changed by the code that is running.
    pub(super) fn horizon(&self) -> Moment {
        let mut horizon = self.heap.horizon;
        if self.frame.may_have_left() {
            horizon = horizon.max(self.frame.left_at);
        }
        match self.heap.attempt {
            Some((start, risks)) if self.risks > risks => horizon.max(start),
            _ => horizon,
        }
    }

    /// Whether a change that is about to be made is sure to be seen by all who read it later.
    pub(super) fn can_change(&self, state: &State) -> bool {
        if let Some(cause) = self.witness.clone().or_else(|| self.frame.cause.clone()) {
            state.cause.replace(Some(cause));
        }
        state.born.get().is_none_or(|born| born >= self.horizon())
    }

    pub(super) fn append(&mut self, list: &Rc<Collection>, item: Value) {
        if list.shape == Shape::Set {
            self.spend(list.items.borrow().len() / 16);
        }
        if self.can_change(&list.state) && !list.is_open() {
            self.heap.keep(Value::Collection(Rc::clone(list)), &item);
            list.push(item);
            return;
        }
        if self.can_change(&list.state) {
            list.push(Value::Unknown);
        }
        list.state.is_open.set(true);
        item.open();
    }

    pub(super) fn extend(&mut self, list: &Rc<Collection>, more: &Value) {
        let (items, is_open) = self.iterate_all(more);
        if !self.take_room(items.len() * size_of::<Value>()) {
            list.state.is_open.set(true);
        }
        for item in items {
            self.append(list, item);
        }
        list.state.is_open.set(list.is_open() || is_open);
    }

    /// Puts other items in the place of all that a list has.
    pub(super) fn replace_items(&mut self, list: &Rc<Collection>, items: Option<Vec<Value>>) {
        self.spend(list.items.borrow().len() / 16);
        match items {
            Some(items) if self.can_change(&list.state) => {
                self.heap.keep(Value::Collection(Rc::clone(list)), &Value::Unknown);
                drop(list.items.replace(items));
            }
            _ => list.forget(),
        }
    }

    pub(super) fn store(&mut self, dict: &Rc<Dict>, key: Value, value: Value) {
        if self.is_for_application() && Key::of(&key).is_none() {
            self.blur_entries(dict, &key);
        }
        if self.can_change(&dict.state) {
            self.heap
                .keep(Value::Dict(Rc::clone(dict)), if key.is_scalar() { &value } else { &key });
            dict.insert(key, value);
            return;
        }
        match dict.get(&key) {
            Entry::Found(earlier) => dict.insert(key, earlier.or(&value)),
            _ => {
                dict.state.is_open.set(true);
                value.open();
            }
        }
    }

    pub(super) fn remove_key(&mut self, dict: &Dict, key: &Value) {
        let is_known = self.can_change(&dict.state);
        match dict.get(key) {
            Entry::Absent => {}
            Entry::Unknown if key.is_vague() => dict.forget(),
            _ => {
                self.spend(dict.remove(key) / 16);
                dict.state.is_open.set(dict.is_open() || !is_known);
            }
        }
    }

    /// Code that is not followed has got hold of a value. `taker` is its module, if that is known.
    pub(super) fn escape(&mut self, value: &Value, taker: Option<&Source>) {
        if !value.is_scalar() {
            self.escape_to(value, taker.map(|source| Taker { source, function: None }));
        }
    }

    pub(super) fn escape_to(&mut self, value: &Value, taker: Option<Taker>) {
        if !self.heap.is_doomed {
            self.escape_within(value, taker, ESCAPE_DEPTH);
        }
    }

    fn escape_within(&mut self, value: &Value, taker: Option<Taker>, depth: usize) {
        match value {
            Value::Collection(_) | Value::Dict(_) => value.open(),
            Value::Module(module) | Value::Namespace(module) if depth == ESCAPE_DEPTH => {
                self.open_module(*module)
            }
            Value::Instance(instance) if depth > 0 => self.escape_instance(instance, taker, depth),
            Value::Native(native) => {
                // A bound method may be called at any time.
                if let Native::Partial { callee: Value::Function(function), arguments, .. } =
                    &**native
                    && let Some(Value::Instance(receiver)) = arguments.positional.first()
                {
                    let taker = Taker { source: &function.source, function: None };
                    self.escape_instance(receiver, Some(taker), depth.min(1));
                } else if let Native::Method { receiver, .. } = &**native {
                    receiver.open();
                }
            }
            _ => {}
        }
    }

    /// An attribute keeps its value unless a statement is seen that could change it. Only a class's own
    /// package is taken to call the methods that do.
    fn escape_instance(&mut self, instance: &Rc<Instance>, taker: Option<Taker>, depth: usize) {
        let class = &instance.class;
        if instance.is_blurred.get() || class.is_enum() {
            return;
        }
        let top = |source: &Source| self.modules[source.module].top();
        let calls_methods = class.source.origin == Origin::Own
            || taker.is_some_and(|taker| {
                class.lineage().any(|it| top(&it.source) == top(taker.source))
            });
        let mut writers: Vec<&Writes> = taker.iter().map(Taker::writes).collect();
        for source in class.lineage().map(|it| &it.source).filter(|_| calls_methods) {
            if taker.is_none_or(|taker| taker.source.module != source.module) {
                writers.push(source.writes());
            }
        }
        // What calls a function of which nothing is known tells what kind of function that is.
        let sets_any = writers.iter().any(|it| it.sets_any)
            || (taker.is_none() && self.frame.source.writes().sets_any);
        let is_anything = instance.is_dynamic.get() && sets_any;
        if writers.is_empty() && !is_anything {
            return;
        }
        instance.attributes.state.is_open.set(true);
        instance
            .is_blurred
            .set(is_anything || (calls_methods && taker.is_none_or(|it| it.function.is_none())));
        let attributes = instance.attributes.pairs();
        self.spend(attributes.len() / 4);
        for (key, value) in attributes {
            let name = key.known().unwrap_or_default();
            if is_anything || writers.iter().any(|it| it.rebinds(name)) {
                value.open();
                instance.attributes.insert(key, Value::Unknown);
            } else if !value.is_container() || writers.iter().any(|it| it.mutates(name)) {
                self.escape_within(&value, taker, depth.saturating_sub(1));
            }
        }
    }
}

/// Known code that gets hold of a value, and is not followed.
#[derive(Clone, Copy)]
pub struct Taker<'t> {
    pub source: &'t Source,
    /// The header and the signature of the one function, where it is worth telling it from the rest.
    pub function: Option<(usize, &'t Signature)>,
}

impl Taker<'_> {
    fn writes(&self) -> &Writes {
        match self.function {
            Some((header, signature)) => self.source.writes_of(header, signature),
            None => self.source.writes(),
        }
    }
}
