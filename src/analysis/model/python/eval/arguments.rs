//! The evaluated arguments of a call.

use super::value::Value;
use facts::python::Name;

#[derive(Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub keywords: Vec<(Name, Value)>,
    /// A `*` or a `**` gives more than is known.
    pub is_open: bool,
    /// A coroutine only runs if it is awaited.
    pub is_awaited: bool,
}

impl Arguments {
    /// `None` if it is sure not to be given.
    pub fn get(&self, position: usize, keyword: &str) -> Option<Value> {
        let by_name = self.keywords.iter().find(|(name, _)| **name == *keyword).map(|(_, it)| it);
        let given = self.positional.get(position).or(by_name).cloned();
        given.or(self.is_open.then_some(Value::Unknown))
    }

    pub fn at(&self, position: usize) -> Value {
        self.positional.get(position).cloned().unwrap_or_default()
    }

    /// It is more than any call has if it is unknown.
    pub fn len(&self) -> usize {
        if self.is_open { usize::MAX } else { self.positional.len() + self.keywords.len() }
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.positional.iter().chain(self.keywords.iter().map(|(_, value)| value))
    }

    /// The positional ones, with an unknown one for all that may follow.
    pub fn in_order(&self) -> impl Iterator<Item = Value> {
        self.positional.iter().cloned().chain(self.is_open.then_some(Value::Unknown))
    }
}
