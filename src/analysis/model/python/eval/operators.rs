//! Arithmetic, comparisons and subscripts.

use std::cmp::Ordering;

use super::machine::{Eval, Machine};
use super::value::{Collection, Entry, Exception, Shape, Value, any};
use facts::base::path;
use facts::base::text::{self, UNKNOWN};
use facts::python::{Comparison, Expr, Operator};

impl Machine<'_, '_> {
    pub(super) fn binary(&mut self, operator: Operator, left: &Value, right: &Value) -> Value {
        use Value::{Bool, Collection, Int, Path, Str, Unknown};
        match (operator, left, right) {
            (Operator::Add, Int(a), Int(b)) => a.checked_add(*b).map_or(Unknown, Int),
            (Operator::Add, Str(_), Str(_) | Unknown) | (Operator::Add, Unknown, Str(_)) => {
                Value::text(&(left.spelled() + &right.spelled()))
            }
            // What is already on the path stays there, so only the other part tells anything.
            (Operator::Add, path, other) | (Operator::Add, other, path)
                if path.is_named("sys.path") =>
            {
                other.clone()
            }
            (Operator::Add, Collection(first), _) if first.shape != Shape::Dict => {
                let ((mut items, is_open), (more, may_be_more)) = (left.items(), right.items());
                self.spend(items.len() + more.len());
                items.extend(more.into_iter().filter(|_| !is_open));
                Value::collection(first.shape, items, is_open || may_be_more)
            }
            // Some write `wanted * [item]` for a list that is empty unless it is wanted.
            (Operator::Multiply, Bool(is_kept), Collection(list))
            | (Operator::Multiply, Collection(list), Bool(is_kept)) => {
                let items = if *is_kept { list.items.borrow().clone() } else { Vec::new() };
                Value::collection(list.shape, items, *is_kept && list.is_open.get())
            }
            (Operator::Divide, Path(_), _) | (Operator::Divide, Unknown, Str(_)) => {
                Value::path(&joined(&left.spelled(), &right.spelled()))
            }
            (Operator::Modulo, Str(pattern), _) => interpolate(pattern, right),
            _ => Unknown,
        }
    }

    pub(super) fn comparisons(&mut self, first: &Expr, others: &[(Comparison, Expr)]) -> Eval {
        let (mut left, mut truth) = (self.eval(first)?, Some(true));
        for (comparison, right) in others {
            let right = self.eval(right)?;
            match self.compare(*comparison, &left, &right) {
                Some(false) => return Ok(Value::Bool(false)),
                Some(true) => {}
                None => truth = None,
            }
            left = right;
        }
        Ok(Value::truth_of(truth))
    }

    fn compare(&mut self, comparison: Comparison, left: &Value, right: &Value) -> Option<bool> {
        let is = || match (left, right) {
            (Value::None, other) | (other, Value::None) => other.is_none(),
            (Value::Bool(a), Value::Bool(b)) => Some(a == b),
            _ => None,
        };
        match comparison {
            Comparison::Equal => left.equals(right),
            Comparison::NotEqual => left.equals(right).map(|truth| !truth),
            Comparison::Less => left.order(right).map(Ordering::is_lt),
            Comparison::AtMost => left.order(right).map(Ordering::is_le),
            Comparison::Greater => left.order(right).map(Ordering::is_gt),
            Comparison::AtLeast => left.order(right).map(Ordering::is_ge),
            Comparison::In => self.contains(right, left),
            Comparison::NotIn => self.contains(right, left).map(|truth| !truth),
            Comparison::Is => is(),
            Comparison::IsNot => is().map(|truth| !truth),
        }
    }

    fn contains(&mut self, whole: &Value, part: &Value) -> Option<bool> {
        match whole {
            Value::Str(text) if text.contains(part.known()?) => Some(true),
            Value::Str(text) => text::is_known(text).then_some(false),
            Value::Collection(_) => {
                let (items, is_open) = whole.items();
                self.spend(items.len() / 8);
                any(items.iter().map(|item| item.equals(part)).chain(is_open.then_some(None)))
            }
            _ if whole.is_named("os.environ") => {
                self.variable_of_process(part).is_none().map(|it| !it)
            }
            // A directory that is on the path may be spelled in another way there.
            _ if whole.is_named("sys.path") => {
                (!self.process.search.dirs.contains(&self.resolved(part.known()?))).then_some(false)
            }
            _ if whole.is_named("sys.builtin_module_names") => match part.known()? {
                "posix" => Some(true),
                "nt" | "__pypy__" => Some(false),
                _ => None,
            },
            _ => None,
        }
    }

    pub(super) fn subscript(&mut self, owner: &Expr, key: &Expr) -> Eval {
        let owner = self.eval(owner)?;
        if let Expr::Slice(bounds) = key {
            let (start, end) = (self.eval(&bounds[0])?, self.eval(&bounds[1])?);
            return Ok(slice(&owner, &start, &end).unwrap_or_default());
        }
        let key = self.eval(key)?;
        Ok(match (&owner, &key) {
            (Value::Collection(dict), _) if dict.shape == Shape::Dict => {
                self.spend(dict.items.borrow().len() / 8);
                match dict.get(&key) {
                    Entry::Found(value) => value,
                    Entry::Absent if self.here.guards > 0 => {
                        return Err(Exception::named("KeyError", None));
                    }
                    Entry::Absent | Entry::Unknown => Value::Unknown,
                }
            }
            (Value::Collection(list), Value::Int(position)) => {
                let len = list.items.borrow().len();
                let position =
                    place(*position, len).filter(|_| *position >= 0 || !list.is_open.get());
                position.map(|position| owner.item(position)).unwrap_or_default()
            }
            _ if owner.is_named("os.environ") => match self.variable_of_process(&key) {
                Value::None => Value::Unknown,
                value => value,
            },
            _ if owner.is_named("sys.modules") => self.loaded_module(&key),
            _ => Value::Unknown,
        })
    }

    pub(super) fn set_item(&mut self, owner: &Value, key: Value, value: Value) {
        match owner {
            Value::Collection(dict) if dict.shape == Shape::Dict && key.known().is_some() => {
                self.spend(dict.items.borrow().len() / 8);
                dict.items.borrow_mut().retain(|pair| pair.item(0).equals(&key) == Some(false));
                value.escape();
                let value = if value.depth() == 0 { value } else { Value::Unknown };
                self.append(dict, Value::tuple(vec![key, value]));
            }
            Value::Collection(collection) => collection.forget(),
            Value::Named(name) if &**name == "os.environ" => self.set_variable(&key, &value),
            Value::Named(name) if name.starts_with("sys.") => {
                self.change_import_system(&name["sys.".len()..], Some(&key), &value);
            }
            _ => value.escape(),
        }
    }

    pub(super) fn append(&mut self, list: &Collection, item: Value) {
        if self.is_sure() && self.here.guards == 0 {
            list.push(item);
        } else {
            list.is_open.set(true);
        }
        if let Some(cause) = self.witness.clone().or_else(|| self.frame.cause.clone()) {
            list.cause.replace(Some(cause));
        }
    }

    pub(super) fn extend(&mut self, list: &Collection, more: &Value) {
        let (items, is_open) = more.items();
        self.spend(items.len());
        if !self.take_room(items.len() * size_of::<Value>()) {
            list.is_open.set(true);
        }
        items.into_iter().for_each(|item| self.append(list, item));
        list.is_open.set(list.is_open.get() || is_open);
    }
}

/// As `os.path.join` has it. An unknown name may be absolute.
pub fn joined(dir: &str, name: &str) -> String {
    if dir.is_empty() || name.starts_with(UNKNOWN) {
        name.to_owned()
    } else {
        path::join(dir, name)
    }
}

/// A negative position counts from the end.
fn place(position: i64, len: usize) -> Option<usize> {
    usize::try_from(position)
        .ok()
        .or(len.checked_sub(usize::try_from(position.unsigned_abs()).ok()?))
}

fn slice(owner: &Value, start: &Value, end: &Value) -> Option<Value> {
    let range = |len: usize| {
        let bound = |value: &Value, usual: usize| match value {
            Value::None => Some(usual),
            Value::Int(position) => Some(place(*position, len).unwrap_or(0).min(len)),
            _ => None,
        };
        let (start, end) = (bound(start, 0)?, bound(end, len)?);
        Some(start.min(end)..end)
    };
    match owner {
        Value::Str(_) => {
            let text = owner.known().filter(|text| text.is_ascii())?;
            Some(Value::text(&text[range(text.len())?]))
        }
        Value::Collection(list) if !list.is_open.get() => {
            let items = list.items.borrow();
            Some(Value::collection(list.shape, items[range(items.len())?].to_vec(), false))
        }
        _ => None,
    }
}

/// `pattern % values`, for `%s` and `%d`.
fn interpolate(pattern: &str, values: &Value) -> Value {
    let is_tuple = matches!(values, Value::Collection(tuple) if tuple.shape == Shape::Tuple);
    let mut values = if is_tuple { values.items().0 } else { vec![values.clone()] }.into_iter();
    let mut parts = pattern.split('%');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let Some(rest) = part.strip_prefix(['s', 'd']) else { return Value::Unknown };
        text.extend([&values.next().unwrap_or_default().spelled(), rest]);
    }
    Value::text(&text)
}
