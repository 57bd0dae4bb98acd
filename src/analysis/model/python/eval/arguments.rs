//! The evaluated arguments of a call.

use super::value::Value;
use facts::python::Name;

#[derive(Clone, Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub keywords: Vec<(Name, Value)>,
    /// A `*` gives more than is known.
    pub is_open: bool,
    /// A `**` does.
    pub has_more_keywords: bool,
}

impl Arguments {
    pub fn of(positional: Vec<Value>) -> Self {
        Self { positional, ..Self::default() }
    }

    pub fn unknown() -> Self {
        Self { is_open: true, has_more_keywords: true, ..Self::default() }
    }

    /// `None` if it is sure not to be given.
    pub fn get(&self, position: usize, keyword: &str) -> Option<Value> {
        let by_name = || self.keywords.iter().rfind(|(name, _)| **name == *keyword).map(|it| &it.1);
        let given = self.positional.get(position).or_else(by_name).cloned();
        let may_be_given = self.has_more_keywords || (self.is_open && position != usize::MAX);
        given.or(may_be_given.then_some(Value::Unknown))
    }

    /// One that can only be given by its name.
    pub fn keyword(&self, keyword: &str) -> Option<Value> {
        self.get(usize::MAX, keyword)
    }

    pub fn at(&self, position: usize) -> Value {
        self.positional.get(position).cloned().unwrap_or_default()
    }

    /// It is more than any call has if it is unknown.
    pub fn len(&self) -> usize {
        if self.is_open || self.has_more_keywords {
            return usize::MAX;
        }
        self.positional.len() + self.keywords.len()
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.positional.iter().chain(self.keywords.iter().map(|(_, value)| value))
    }

    pub fn depth(&self) -> u8 {
        self.values().map(Value::depth).max().unwrap_or(0)
    }

    /// The positional ones, with an unknown one for all that may follow.
    pub fn in_order(&self) -> impl Iterator<Item = Value> {
        self.positional.iter().cloned().chain(self.is_open.then_some(Value::Unknown))
    }

    pub fn keyword_pairs(&self) -> Vec<(Value, Value)> {
        self.keywords
            .iter()
            .map(|(name, value)| (Value::Str(name.clone()), value.clone()))
            .collect()
    }

    pub fn after(mut self, first: Value) -> Self {
        self.positional.insert(0, first);
        self
    }

    pub fn without_first(&self) -> Self {
        Self { positional: self.positional.get(1..).unwrap_or_default().to_vec(), ..self.clone() }
    }

    /// Those of a partial function, when it is called with more.
    pub fn and(&self, more: Self) -> Self {
        let mut all = self.clone();
        if !all.is_open {
            all.positional.extend(more.positional);
        }
        all.keywords.extend(more.keywords);
        all.is_open |= more.is_open;
        all.has_more_keywords |= more.has_more_keywords;
        all
    }
}
