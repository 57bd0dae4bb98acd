//! Reading, setting and deleting by a key, a position or a slice.

use std::ops::Range;

use super::arguments::Arguments;
use super::containers::{Entry, Shape};
use super::exception::Exception;
use super::machine::{Eval, Machine};
use super::value::{Value, is_definition};
use facts::base::text::UNKNOWN;
use facts::python::Expr;

impl Machine<'_, '_> {
    /// The owner of a subscript. To look at a part of `sys.argv` is no sign that more may be given.
    pub(super) fn subscripted(&mut self, owner: &Expr) -> Eval {
        match owner {
            Expr::Attribute(module, name) if &**name == "argv" => {
                let module = self.eval(module)?;
                self.attribute(&module, name)
            }
            _ => self.eval(owner),
        }
    }

    pub(super) fn subscript(&mut self, owner: &Expr, key: &Expr) -> Eval {
        let owner = self.subscripted(owner)?;
        if let Expr::Slice(bounds) = key {
            let bounds = [self.eval(&bounds[0])?, self.eval(&bounds[1])?, self.eval(&bounds[2])?];
            if let Value::Collection(own) = &owner {
                self.spend(own.items.borrow().len() / 16);
            }
            return Ok(slice(owner.plain(), &bounds).unwrap_or_default());
        }
        let key = self.eval(key)?;
        self.item(&owner, &key)
    }

    pub(super) fn item(&mut self, owner: &Value, key: &Value) -> Eval {
        if let Some(item) =
            self.call_special(owner, "__getitem__", Arguments::of(vec![key.clone()]))
        {
            return item;
        }
        let (entry, error) = match (owner.plain(), key.plain()) {
            (Value::Dict(dict), _) => match (dict.get(key), dict.factory()) {
                (Entry::Absent, Some(factory)) => {
                    let made = self.call_with(&factory, Vec::new())?;
                    self.store(dict, key.clone(), made.clone());
                    return Ok(made);
                }
                (entry, factory) => {
                    dict.state
                        .is_open
                        .set(dict.is_open() || (factory.is_some() && entry.is_there().is_none()));
                    (entry, "KeyError")
                }
            },
            (Value::Collection(set), Value::Int(_))
                if set.shape == Shape::Set && set.len() != Some(1) =>
            {
                return Ok(Value::Unknown);
            }
            (Value::Collection(list), Value::Int(position)) => {
                let entry = match place(*position, list.items.borrow().len()) {
                    Some(own) if *position >= 0 || !list.is_open() => Entry::Found(owner.item(own)),
                    _ if list.is_open() => Entry::Unknown,
                    _ => Entry::Absent,
                };
                (entry, "IndexError")
            }
            (Value::Collection(_), Value::Str(group)) => {
                return Ok(self.entry_points_in(owner, group));
            }
            (Value::Str(text), Value::Int(position)) => (letter(text, *position), "IndexError"),
            (Value::Namespace(module), _) => (
                key.known().map_or(Entry::Unknown, |name| self.variable_of(*module, name)),
                "KeyError",
            ),
            (Value::Class(class), Value::Str(name)) if class.is_enum() && key.known().is_some() => {
                (self.member(class, name), "KeyError")
            }
            // A generic class with its types is still that class.
            (Value::Class(class), _) if !class.is_enum() && class.metaclass.is_none() => {
                return Ok(owner.clone());
            }
            (Value::Native(_), _) => return Ok(self.group_of(owner, key).unwrap_or_default()),
            _ if owner.is_named("os.environ") => match self.variable_of_process(key) {
                // Whoever asks for a setting without a default will be given that setting.
                Value::None if self.is_own_code() => return Ok(Value::Unknown),
                Value::None => (Entry::Absent, "KeyError"),
                value => return Ok(value),
            },
            _ if owner.is_named("sys.modules") => (self.entry_of_modules(key), "KeyError"),
            (Value::Named(name), _) if is_definition(name) => return Ok(owner.clone()),
            _ => return Ok(Value::Unknown),
        };
        if matches!(entry, Entry::Unknown) && self.is_own_code() {
            // Whoever changes what this gives changes one of the items.
            let items = if let Value::Dict(dict) = owner {
                dict.pairs().into_iter().map(|it| it.1).collect()
            } else {
                owner.items().0
            };
            self.spend(items.len() / 4);
            items.iter().filter(|it| it.is_container()).for_each(|it| self.hand_over(it));
        }
        let value = self.found_or_raise(entry, error)?;
        // Whoever may have added to a container may have added to what is in it.
        if owner.state().is_some_and(|state| state.is_open.get()) {
            value.open();
        }
        Ok(value)
    }

    pub(super) fn assign_item(
        &mut self,
        owner: &Expr,
        key: &Expr,
        value: Value,
    ) -> Result<(), Exception> {
        let owner = self.subscripted(owner)?;
        if let (Value::Collection(list), Expr::Slice(bounds)) = (&owner, key) {
            let bounds = [self.eval(&bounds[0])?, self.eval(&bounds[1])?, self.eval(&bounds[2])?];
            let (more, may_be_more) = self.iterate_all(&value);
            let range = list.len().and_then(|len| range(&bounds, len)).filter(|_| !may_be_more);
            let items = range.map(|range| {
                let mut items = owner.items().0;
                items.splice(range, more);
                items
            });
            self.replace_items(list, items);
            return Ok(());
        }
        let key = self.eval(key)?;
        self.set_item(&owner, key, value)
    }

    pub(super) fn set_item(
        &mut self,
        owner: &Value,
        key: Value,
        value: Value,
    ) -> Result<(), Exception> {
        match owner {
            Value::Dict(dict) => self.store(dict, key, value),
            Value::Collection(list) => {
                let mut items = owner.items().0;
                let position = key.int().filter(|position| *position >= 0 || !list.is_open());
                let position = position.and_then(|position| place(position, items.len()));
                if let Some(position) = position {
                    items[position] = value;
                }
                self.replace_items(list, position.map(|_| items));
            }
            Value::Namespace(module) => self.set_global(*module, &key, value),
            Value::Instance(_) => {
                let arguments = Arguments::of(vec![key, value.clone()]);
                match self.call_special(owner, "__setitem__", arguments) {
                    Some(result) => drop(result?),
                    None => value.open(),
                }
            }
            Value::Named(name) if &**name == "os.environ" => self.set_variable(&key, &value),
            Value::Named(name) if name.starts_with("sys.") => {
                self.change_import_system(&name["sys.".len()..], Some(&key), &value);
            }
            _ => value.open(),
        }
        Ok(())
    }

    pub(super) fn delete_item(&mut self, owner: &Expr, key: &Expr) -> Result<(), Exception> {
        let owner = self.subscripted(owner)?;
        let bounds = match key {
            Expr::Slice(bounds) => {
                [self.eval(&bounds[0])?, self.eval(&bounds[1])?, self.eval(&bounds[2])?]
            }
            _ => [self.eval(key)?, Value::Unknown, Value::None],
        };
        match &owner {
            Value::Dict(dict) => self.remove_key(dict, &bounds[0]),
            Value::Collection(list) => {
                let range = list.len().and_then(|len| match key {
                    Expr::Slice(_) => range(&bounds, len),
                    _ => place(bounds[0].int()?, len).map(|at| at..at + 1),
                });
                let mut items = owner.items().0;
                let items = range.map(|range| {
                    items.drain(range);
                    items
                });
                self.replace_items(list, items);
            }
            _ if owner.is_named("os.environ") => self.unset_variable(&bounds[0]),
            _ => self.escape(&owner, None),
        }
        Ok(())
    }
}

/// A negative position counts from the end. `None` if it lies outside.
pub fn place(position: i64, len: usize) -> Option<usize> {
    let from_end = || len.checked_sub(usize::try_from(position.unsigned_abs()).ok()?);
    usize::try_from(position).ok().or_else(from_end).filter(|position| *position < len)
}

fn letter(text: &str, position: i64) -> Entry {
    let letters: Vec<char> = text.chars().collect();
    let Some(own) = place(position, letters.len()) else {
        return if letters.contains(&UNKNOWN) { Entry::Unknown } else { Entry::Absent };
    };
    let passed = if position < 0 { &letters[own..] } else { &letters[..=own] };
    if passed.contains(&UNKNOWN) {
        return Entry::Unknown;
    }
    Entry::Found(Value::text(letters[own].encode_utf8(&mut [0; 4])))
}

/// `None` if a bound is unknown, or if there is a step.
fn range([start, end, step]: &[Value; 3], len: usize) -> Option<Range<usize>> {
    let bound = |value: &Value, usual: usize| match value {
        Value::None => Some(usual),
        Value::Int(position) => {
            Some(place(*position, len).unwrap_or(if *position < 0 { 0 } else { len }))
        }
        _ => None,
    };
    let (start, end) = (bound(start, 0)?, bound(end, len)?);
    matches!(step, Value::None).then(|| start..end.max(start))
}

fn slice(owner: &Value, bounds: &[Value; 3]) -> Option<Value> {
    let is_from_start = |bound: &Value| matches!(bound, Value::None | Value::Int(0..));
    match (owner, bounds) {
        (Value::Collection(list), [Value::None, Value::None, Value::Int(-1)])
            if !list.is_open() =>
        {
            Some(Value::collection(
                list.shape,
                list.items.borrow().iter().rev().cloned().collect(),
                false,
            ))
        }
        (Value::Str(text), [start, end, _]) => {
            let known = text.split(UNKNOWN).next().filter(|known| known.is_ascii())?;
            let is_within = is_from_start(start)
                && end.int().is_some_and(|end| place(end, known.len() + 1).is_some() && end >= 0);
            (known.len() == text.len() || is_within).then_some(())?;
            Some(Value::text(&known[range(bounds, known.len())?]))
        }
        (Value::Collection(list), [start, end, _]) => {
            let items = list.items.borrow();
            let range = range(bounds, items.len())?;
            if list.is_open() && !(is_from_start(start) && is_from_start(end)) {
                return None;
            }
            let is_whole =
                !list.is_open() || end.int().is_some_and(|end| end as usize <= items.len());
            Some(Value::collection(list.shape, items[range].to_vec(), !is_whole))
        }
        _ => None,
    }
}
