//! Tuples, lists, sets and dictionaries. Each may be *open*, and then holds more than is known.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::exception::Cause;
use super::heap::Moment;
use super::value::Value;
use facts::base::limits::PYTHON_ITEMS;
use facts::python::Name;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Tuple,
    List,
    /// Also anything else whose order is not known.
    Set,
    /// Its items are used up as they are read.
    Iterator,
}

/// What all containers have.
#[derive(Default)]
pub struct State {
    pub is_open: Cell<bool>,
    /// The failure in whose wake it was changed.
    pub cause: RefCell<Option<Cause>>,
    /// When an expression first had it for its value.
    pub born: Cell<Option<Moment>>,
    /// The heap holds on to it.
    pub is_kept: Cell<bool>,
    pub depth: u8,
}

pub struct Collection {
    pub shape: Shape,
    /// If it is open, these are its first ones.
    pub items: RefCell<Vec<Value>>,
    pub state: State,
}

#[derive(Default)]
pub struct Dict {
    entries: RefCell<IndexMap<Key, (Value, Value), FxBuildHasher>>,
    /// What makes the value for an absent key, if it is a `defaultdict`.
    pub factory: RefCell<Option<Value>>,
    pub state: State,
}

/// What a value is told by in a dictionary or a set.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    None,
    Int(i64),
    Str(Name),
    Named(Name),
    Module(usize),
    Address(usize),
    Tuple(Box<[Key]>),
}

/// What looking up a key or a name gives.
pub enum Entry {
    Found(Value),
    Absent,
    Unknown,
}

impl Entry {
    /// What a subscript gives, where an absent key raises nothing.
    pub fn value(self) -> Value {
        if let Self::Found(value) = self { value } else { Value::Unknown }
    }

    pub fn is_there(&self) -> Option<bool> {
        match self {
            Self::Found(_) => Some(true),
            Self::Absent => Some(false),
            Self::Unknown => None,
        }
    }

    pub fn or(self, default: Value) -> Value {
        if matches!(self, Self::Absent) { default } else { self.value() }
    }
}

impl Shape {
    pub fn is_sequence(self) -> bool {
        matches!(self, Self::Tuple | Self::List)
    }
}

impl Key {
    /// `None` if it is not known which other values it equals.
    pub fn of(value: &Value) -> Option<Self> {
        Some(match value.plain() {
            Value::None => Self::None,
            Value::Bool(truth) => Self::Int(i64::from(*truth)),
            Value::Int(number) => Self::Int(*number),
            text @ Value::Str(own) => text.known().map(|_| Self::Str(Rc::clone(own)))?,
            Value::Named(name) => Self::Named(Rc::clone(name)),
            Value::Module(id) => Self::Module(id.0),
            Value::Function(function) => Self::Address(Rc::as_ptr(function).addr()),
            Value::Class(class) => Self::Address(Rc::as_ptr(class).addr()),
            Value::Instance(instance) if !instance.class.has_own_equality => {
                Self::Address(Rc::as_ptr(instance).addr())
            }
            Value::Collection(own) if own.shape == Shape::Tuple && !own.is_open() => {
                let of_item =
                    |item: &Value| if item.plain().is_container() { None } else { Self::of(item) };
                Self::Tuple(own.items.borrow().iter().map(of_item).collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }
}

impl Collection {
    pub fn new(shape: Shape, mut items: Vec<Value>, is_open: bool, depth: u8) -> Self {
        if shape == Shape::Set && items.len() > 1 {
            let mut seen = FxHashSet::default();
            items.retain(|item| Key::of(item).is_none_or(|key| seen.insert(key)));
        }
        let state = State { is_open: is_open.into(), depth, ..State::default() };
        Self { shape, items: items.into(), state }
    }

    pub fn is_open(&self) -> bool {
        self.state.is_open.get()
    }

    /// `None` if it is not known.
    pub fn len(&self) -> Option<usize> {
        let items = self.items.borrow();
        let may_repeat = self.shape == Shape::Set
            && items.len() > 1
            && items.iter().any(|item| Key::of(item).is_none());
        (!self.is_open() && !may_repeat).then_some(items.len())
    }

    /// Adds an item at the end.
    pub fn push(&self, item: Value) {
        let mut items = self.items.borrow_mut();
        if self.shape == Shape::Set
            && items.iter().any(|known| known.is_same(&item) && !item.is_vague())
        {
            return;
        }
        if items.len() == PYTHON_ITEMS {
            self.state.is_open.set(true);
        } else if !self.is_open() || self.shape == Shape::Set {
            items.push(item);
        } else if items.is_empty() {
            // Whatever it had before, it now has a first item.
            items.push(Value::Unknown);
        }
    }

    /// Any of its items may have changed.
    pub fn forget(&self) {
        drop(self.items.take());
        self.state.is_open.set(true);
    }
}

impl Dict {
    pub fn new(is_open: bool, depth: u8) -> Self {
        let state = State { is_open: is_open.into(), depth, ..State::default() };
        Self { state, ..Self::default() }
    }

    pub fn is_open(&self) -> bool {
        self.state.is_open.get()
    }

    pub fn factory(&self) -> Option<Value> {
        self.factory.borrow().clone()
    }

    /// How many entries are known.
    pub fn len(&self) -> usize {
        self.entries.borrow().len()
    }

    pub fn pairs(&self) -> Vec<(Value, Value)> {
        self.entries.borrow().values().cloned().collect()
    }

    pub fn get(&self, key: &Value) -> Entry {
        match Key::of(key) {
            Some(key) => self.by_key(&key),
            None if self.len() == 0 && !self.is_open() => Entry::Absent,
            None => Entry::Unknown,
        }
    }

    pub fn named(&self, name: &Name) -> Entry {
        self.by_key(&Key::Str(Rc::clone(name)))
    }

    fn by_key(&self, key: &Key) -> Entry {
        match self.entries.borrow().get(key) {
            Some((_, value)) => Entry::Found(value.clone()),
            // One thing may have two dotted names.
            None if matches!(key, Key::Named(name) if name.contains('.')) => Entry::Unknown,
            None if self.is_open() => Entry::Unknown,
            None => Entry::Absent,
        }
    }

    pub fn insert(&self, key: Value, value: Value) {
        match Key::of(&key) {
            Some(own) if self.len() < PYTHON_ITEMS => {
                let earlier = self.entries.borrow_mut().insert(own, (key, value));
                drop(earlier);
            }
            _ => self.state.is_open.set(true),
        }
    }

    /// Returns how many entries had to be moved.
    pub fn remove(&self, key: &Value) -> usize {
        let removed =
            Key::of(key).and_then(|key| self.entries.borrow_mut().shift_remove_full(&key));
        removed.map_or(0, |(position, ..)| self.len() - position)
    }

    pub fn clear(&self) {
        drop((self.entries.take(), self.factory.take()));
    }

    /// Any of its entries may have changed.
    pub fn forget(&self) {
        self.clear();
        self.state.is_open.set(true);
    }
}
