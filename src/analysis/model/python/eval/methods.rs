//! The methods of the built-in types.

use std::rc::Rc;

use super::arguments::Arguments;
use super::containers::{Collection, Dict, Entry, Shape};
use super::machine::{Eval, Machine};
use super::objects::Native;
use super::strings::string_method;
use super::subscripts::place;
use super::value::Value;
use facts::python::Operator;

impl Machine<'_, '_> {
    pub(super) fn builtin_method(
        &mut self,
        receiver: &Value,
        name: &str,
        arguments: &Arguments,
    ) -> Eval {
        let first = arguments.at(0);
        match (receiver, name) {
            (_, "__getitem__") => self.item(receiver, &first),
            (_, "__contains__") => Ok(Value::truth_of(self.contains(receiver, &first))),
            (Value::Str(text), "join") if !first.is_container() => {
                let parts = self.builtin("list", arguments)?;
                Ok(string_method(text, name, &Arguments::of(vec![parts])).unwrap_or_default())
            }
            (Value::Str(text), _) => {
                self.spend(text.len() / 64);
                Ok(string_method(text, name, arguments).unwrap_or_default())
            }
            (Value::Path(path), _) => self.path_method(path, name, arguments),
            (Value::Collection(_), "select") => Ok(self.select_entry_points(receiver, arguments)),
            (Value::Collection(_), "get") => Ok(self.entry_points_in(receiver, &first.spelled())),
            (Value::Collection(own), _) => self.collection_method(own, name, arguments),
            (Value::Dict(dict), _) => self.dict_method(dict, name, arguments),
            (Value::Namespace(module), _) => self.namespace_method(*module, name, arguments),
            (Value::Native(native), _) => match &**native {
                Native::Pattern(pattern) => {
                    Ok(self.pattern_method(pattern, name, arguments).unwrap_or_default())
                }
                Native::Match(_) => {
                    Ok(self.match_method(receiver, name, arguments).unwrap_or_default())
                }
                Native::Specifiers(own) if name == "contains" => {
                    Ok(Value::truth_of(self.admits(own, &first)))
                }
                Native::EntryPoint(entry) => self.load_entry_point(entry),
                Native::Spec(spec) => self.loader_method(spec),
                _ => Ok(self.unknown_call(arguments)),
            },
            _ => Ok(self.unknown_call(arguments)),
        }
    }

    fn collection_method(
        &mut self,
        own: &Rc<Collection>,
        name: &str,
        arguments: &Arguments,
    ) -> Eval {
        let (receiver, first) = (Value::Collection(Rc::clone(own)), arguments.at(0));
        let items = || own.items.borrow().clone();
        match name {
            "append" | "add" => self.append(own, first),
            "extend" | "update" => arguments.in_order().for_each(|more| self.extend(own, &more)),
            "copy" => return Ok(Value::collection(own.shape, items(), own.is_open())),
            "union" if arguments.len() == 1 => {
                return Ok(self.binary(Operator::Add, &receiver, &first));
            }
            "intersection" | "difference" if arguments.len() == 1 => {
                return Ok(self.select(&receiver, &first, name == "intersection"));
            }
            "intersection_update" | "difference_update" if arguments.len() == 1 => {
                let (kept, is_open) =
                    self.select(&receiver, &first, name == "intersection_update").items();
                self.replace_items(own, (!is_open).then_some(kept));
            }
            "issubset" | "issuperset" | "isdisjoint" if arguments.len() == 1 => {
                let (from, other) =
                    if name == "issuperset" { (&first, &receiver) } else { (&receiver, &first) };
                let against = self.select(from, other, name == "isdisjoint");
                return Ok(Value::truth_of(against.truth().map(|any| !any)));
            }
            "index" if arguments.len() == 1 => {
                let position = self.position_of(own, &first);
                return self.found_or_raise(position, "ValueError");
            }
            "index" | "count" | "union" | "intersection" | "difference" | "issubset"
            | "issuperset" | "isdisjoint" => return Ok(Value::Unknown),
            "insert" | "appendleft" => {
                let (position, item) = if name == "insert" {
                    (first.int(), arguments.at(1))
                } else {
                    (Some(0), first)
                };
                let mut items = items();
                let position = position.and_then(|it| usize::try_from(it).ok());
                let position = position.filter(|it| *it <= items.len() || !own.is_open());
                if let Some(position) = position {
                    items.insert(position.min(items.len()), item);
                }
                self.replace_items(own, position.map(|_| items));
            }
            "pop" | "popleft" if own.shape != Shape::Set => {
                let usual = if name == "pop" { -1 } else { 0 };
                let position = arguments.get(0, "").map_or(Some(usual), |it| it.int());
                let position = position.filter(|position| *position >= 0 || !own.is_open());
                let mut items = items();
                let Some(position) = position.and_then(|position| place(position, items.len()))
                else {
                    if own.len() == Some(0) {
                        return self.found_or_raise(Entry::Absent, "IndexError");
                    }
                    own.forget();
                    return Ok(Value::Unknown);
                };
                let item = items.remove(position);
                self.replace_items(own, Some(items));
                return Ok(item);
            }
            "remove" | "discard" => match self.position_of(own, &first) {
                Entry::Found(Value::Int(position)) => {
                    let mut items = items();
                    items.remove(position as usize);
                    self.replace_items(own, Some(items));
                }
                Entry::Absent if name == "remove" => {
                    return self.found_or_raise(Entry::Absent, "ValueError");
                }
                Entry::Absent => {}
                _ => own.forget(),
            },
            "clear" => self.replace_items(own, Some(Vec::new())),
            "reverse" => {
                self.replace_items(own, own.len().map(|_| items().into_iter().rev().collect()))
            }
            "sort" => {
                let sorted = self.sorted(&receiver, arguments)?;
                // Its items stay the same, and in a library their order rarely matters.
                if matches!(&sorted, Value::Collection(sorted) if sorted.shape == Shape::List) {
                    self.replace_items(own, Some(sorted.items().0));
                } else if self.is_own_code() {
                    own.forget();
                }
            }
            _ if own.shape == Shape::Tuple => return Ok(Value::Unknown),
            _ => {
                own.forget();
                return Ok(Value::Unknown);
            }
        }
        Ok(Value::None)
    }

    fn position_of(&mut self, list: &Collection, item: &Value) -> Entry {
        self.spend(list.items.borrow().len() / 16);
        for (position, other) in list.items.borrow().iter().enumerate() {
            match other.equals(item) {
                Some(true) => return Entry::Found(Value::Int(position as i64)),
                Some(false) => {}
                None => return Entry::Unknown,
            }
        }
        if list.is_open() { Entry::Unknown } else { Entry::Absent }
    }

    pub(super) fn dict_method(
        &mut self,
        dict: &Rc<Dict>,
        name: &str,
        arguments: &Arguments,
    ) -> Eval {
        let (first, default) = (arguments.at(0), arguments.get(1, "default"));
        let view = |item: fn((Value, Value)) -> Value| {
            Value::collection(
                Shape::List,
                dict.pairs().into_iter().map(item).collect(),
                dict.is_open(),
            )
        };
        if matches!(name, "items" | "keys" | "values" | "copy") {
            self.spend(dict.len() / 4);
        }
        Ok(match name {
            "get" => dict.get(&first).or(default.unwrap_or(Value::None)),
            "items" => view(|(key, value)| Value::tuple(vec![key, value])),
            "keys" => view(|(key, _)| key),
            "values" => view(|(_, value)| value),
            "copy" => Value::dict(dict.pairs(), dict.is_open() || dict.factory.borrow().is_some()),
            "setdefault" => match dict.get(&first) {
                Entry::Absent => {
                    let value = default.unwrap_or(Value::None);
                    self.store(dict, first, value.clone());
                    value
                }
                Entry::Unknown => {
                    self.store(dict, first, Value::Unknown);
                    Value::Unknown
                }
                found => found.value(),
            },
            "pop" => {
                let entry = dict.get(&first);
                self.remove_key(dict, &first);
                match default {
                    Some(default) => entry.or(default),
                    None => return self.found_or_raise(entry, "KeyError"),
                }
            }
            "update" => {
                let (pairs, may_be_more) = self.updates(arguments);
                if may_be_more {
                    for (key, _) in dict.pairs() {
                        dict.insert(key, Value::Unknown);
                    }
                    self.spend(dict.len() / 4);
                    dict.state.is_open.set(true);
                }
                pairs.into_iter().for_each(|(key, value)| self.store(dict, key, value));
                Value::None
            }
            "clear" if self.can_change(&dict.state) => {
                dict.clear();
                Value::None
            }
            "move_to_end" if !self.is_own_code() => Value::None,
            _ => {
                dict.forget();
                Value::Unknown
            }
        })
    }

    /// The entries that `dict(...)` or `update(...)` is given, and whether there may be more.
    pub(super) fn updates(&mut self, arguments: &Arguments) -> (Vec<(Value, Value)>, bool) {
        let (mut pairs, is_open) = match arguments.positional.first() {
            Some(first) => self.pairs_of(first),
            None => (Vec::new(), arguments.is_open),
        };
        if arguments.has_more_keywords {
            pairs.iter_mut().for_each(|pair| pair.1 = Value::Unknown);
        }
        pairs.extend(arguments.keyword_pairs());
        (pairs, is_open || arguments.has_more_keywords)
    }
}
