//! Python's built-in functions.

use std::cmp::Ordering;
use std::rc::Rc;

use super::arguments::Arguments;
use super::containers::{Entry, Shape};
use super::exception::Exception;
use super::machine::{Eval, Machine};
use super::objects::Native;
use super::types::{is_instance, is_subclass, type_of};
use super::value::{Value, any};
use crate::graph::GapCause;
use crate::model::python::need::Origin;
use facts::base::text::UNKNOWN;
use facts::python::Name;

/// Of a longer range only the start is run. The application's loops count epochs and steps.
const MOST_OF_RANGE: usize = 256;
const MOST_OF_OWN_RANGE: usize = 2;

/// What a name stands for if no scope has it.
pub fn named(name: &Name) -> Value {
    match &**name {
        "__debug__" => Value::Bool(true),
        "IOError" | "EnvironmentError" => Value::Named("OSError".into()),
        "__import__" | "all" | "any" | "bool" | "bytes" | "callable" | "classmethod"
        | "complex" | "delattr" | "dict" | "dir" | "enumerate" | "exec" | "exit" | "filter"
        | "float" | "frozenset" | "getattr" | "globals" | "hasattr" | "hash" | "id" | "int"
        | "isinstance" | "issubclass" | "iter" | "len" | "list" | "locals" | "map" | "max"
        | "min" | "next" | "object" | "open" | "print" | "property" | "quit" | "range" | "repr"
        | "reversed" | "set" | "setattr" | "sorted" | "staticmethod" | "str" | "sum" | "super"
        | "tuple" | "type" | "vars" | "zip" | "KeyboardInterrupt" | "NotImplemented" => {
            Value::Named(name.clone())
        }
        _ if ["Error", "Exception", "Exit", "Iteration", "Warning"]
            .iter()
            .any(|it| name.ends_with(it)) =>
        {
            Value::Named(name.clone())
        }
        _ => Value::Unknown,
    }
}

impl Machine<'_, '_> {
    pub(super) fn builtin(&mut self, name: &str, arguments: &Arguments) -> Eval {
        let first = arguments.at(0);
        if let Some(value) = self.on_iterables(name, arguments)? {
            return Ok(value);
        }
        Ok(match (name, first.plain()) {
            ("__import__", _) => return self.builtin_import(arguments),
            ("exit" | "quit" | "SystemExit", _) => return Err(self.exit(arguments)),
            ("exec", _) => return self.exec(arguments),
            ("open", _) => return self.open_file(&first, arguments.get(1, "mode")),
            ("getattr", _) => return self.getattr(arguments),
            ("hasattr", _) => {
                Value::truth_of(self.try_attribute(&first, &arguments.at(1))?.is_there())
            }
            ("setattr" | "delattr", _) => {
                self.setattr(&first, &arguments.at(1), arguments.at(2))?;
                Value::None
            }
            ("globals", _) => Value::Namespace(self.frame.source.module),
            ("locals" | "vars", _) if arguments.len() == 0 => self.locals(),
            ("vars", _) => return self.attribute(&first, &"__dict__".into()),
            ("dir", _) => {
                let names = if arguments.len() == 0 { self.locals() } else { first.clone() };
                let (Value::Module(module) | Value::Namespace(module)) = names else {
                    return Ok(Value::Unknown);
                };
                let (names, is_open) = self.names_of(module).items();
                let is_open = is_open || self.global(module, "__dir__").is_some();
                Value::collection(Shape::List, names, is_open)
            }
            ("print", _) => Value::None,
            ("bool", _) if arguments.len() == 0 => Value::Bool(false),
            ("bool", _) => Value::truth_of(self.truth(&first)?),
            ("str", _) if arguments.len() == 0 => Value::text(""),
            ("str", _) if matches!(&first, Value::Instance(own) if self.has_special(&own.class, "__str__") && own.class.source.origin == Origin::Own) =>
            {
                self.unknown_call(arguments);
                Value::text(&UNKNOWN.to_string())
            }
            ("str", _) if arguments.len() == 1 => Value::text(&first.spelled()),
            ("repr" | "str", _) => Value::text(&UNKNOWN.to_string()),
            ("int", _) if arguments.len() == 0 => Value::Int(0),
            ("int", number) if let Some(number) = number.int() => Value::Int(number),
            ("int", text) if let (1, Some(text)) = (arguments.len(), text.known()) => match text
                .trim()
                .parse()
            {
                Ok(number) => Value::Int(number),
                Err(_)
                    if text.trim().contains(|c: char| !c.is_numeric() && !"_+-".contains(c))
                        || text.is_empty() =>
                {
                    return self.found_or_raise(Entry::Absent, "ValueError");
                }
                Err(_) => Value::Something,
            },
            ("len", Value::Collection(own)) => {
                own.len().map_or(Value::Unknown, |len| Value::Int(len as i64))
            }
            ("len", Value::Dict(own)) if !own.is_open() => Value::Int(own.len() as i64),
            ("len", text) if let Some(text) = text.known() => {
                Value::Int(text.chars().count() as i64)
            }
            ("len" | "id" | "hash", _) => Value::Unknown,
            ("int" | "float" | "bytes", _) => {
                self.risks += usize::from(first.is_vague() && !matches!(first, Value::Literal));
                Value::Literal
            }
            ("isinstance", _) => Value::truth_of(is_instance(&first, &arguments.at(1))),
            ("issubclass", _) => Value::truth_of(is_subclass(&first, &arguments.at(1))),
            ("type", _) if arguments.len() == 1 => type_of(&first),
            ("callable", _) => Value::truth_of(self.is_callable(&first)),
            ("object", _) => self.blank_object(),
            ("super", _) => self.super_object(arguments).unwrap_or_default(),
            ("property", _) => Value::native(Native::Property {
                getter: arguments.get(0, "fget").unwrap_or_default(),
                is_cached: false,
            }),
            ("staticmethod", _) => Value::native(Native::StaticMethod(first)),
            ("classmethod", _) => Value::native(Native::ClassMethod(first)),
            ("dict", _) => {
                let (pairs, is_open) = self.updates(arguments);
                Value::dict(pairs, is_open)
            }
            ("range", _) => self.range(arguments).unwrap_or_default(),
            ("next", _) => match (self.next_item(&first), arguments.get(1, "")) {
                (entry, Some(default)) => entry.or(default),
                (entry, None) => return self.found_or_raise(entry, "StopIteration"),
            },
            _ => self.unknown_call(arguments),
        })
    }

    /// `None` for any other function.
    fn on_iterables(
        &mut self,
        name: &str,
        arguments: &Arguments,
    ) -> Result<Option<Value>, Exception> {
        let first = arguments.at(0);
        let shape = match name {
            "tuple" => Shape::Tuple,
            "list" => Shape::List,
            "set" | "frozenset" => Shape::Set,
            "sorted" => return self.sorted(&first, arguments).map(Some),
            "map" | "filter" if arguments.len() == 2 => return self.map(name, arguments).map(Some),
            "zip" => return Ok(Some(self.zip(arguments))),
            "min" | "max" if arguments.positional.len() > 1 => {
                return self
                    .extreme(name, &Value::tuple(arguments.positional.clone()), arguments)
                    .map(Some);
            }
            "min" | "max" => return self.extreme(name, &first, arguments).map(Some),
            "iter" if arguments.len() != 1 => return Ok(None),
            "iter" if matches!(&first, Value::Collection(own) if own.shape == Shape::Iterator) => {
                return Ok(Some(first));
            }
            "iter" | "any" | "all" | "sum" | "reversed" | "enumerate" => Shape::Iterator,
            _ => return Ok(None),
        };
        let (mut items, is_open) =
            if arguments.len() == 0 { (Vec::new(), false) } else { self.iterate_all(&first) };
        let truths = items.iter().map(Value::truth).chain(is_open.then_some(None));
        match name {
            "any" => return Ok(Some(Value::truth_of(any(truths)))),
            "all" => {
                return Ok(Some(Value::truth_of(
                    any(truths.map(|it| it.map(|it| !it))).map(|it| !it),
                )));
            }
            "sum" => {
                let start = Some(0i64).filter(|_| !is_open && arguments.len() == 1);
                let sum = items.iter().fold(start, |sum, item| sum?.checked_add(item.int()?));
                return Ok(Some(sum.map_or(Value::Unknown, Value::Int)));
            }
            "reversed" if is_open => return Ok(Some(Value::collection(Shape::Set, items, true))),
            "reversed" => items.reverse(),
            "enumerate" => {
                let start = arguments.get(1, "start").map_or(Some(0), |start| start.int());
                for (position, item) in items.iter_mut().enumerate() {
                    let number = start.and_then(|start| start.checked_add(position as i64));
                    *item =
                        Value::tuple(vec![number.map_or(Value::Unknown, Value::Int), item.clone()]);
                }
            }
            _ => {}
        }
        let is_unordered =
            items.len() > 1 && matches!(&first, Value::Collection(own) if own.shape == Shape::Set);
        Ok(Some(Value::collection(
            if is_unordered && self.is_own_code() { Shape::Set } else { shape },
            items,
            is_open,
        )))
    }

    /// A list, or a set if the order is not known.
    pub(super) fn sorted(&mut self, iterable: &Value, arguments: &Arguments) -> Eval {
        let (items, is_open) = self.iterate_all(iterable);
        let key = arguments.keyword("key").unwrap_or(Value::None);
        let mut keyed = Vec::new();
        for item in &items {
            let own = match &key {
                Value::None => item.clone(),
                _ if self.is_spent() => Value::Unknown,
                _ => self.call_with(&key, vec![item.clone()])?,
            };
            keyed.push((own, item.clone()));
        }
        // The sort may only be given keys that can all be compared.
        let is_comparable = |key: &Value| {
            let (first, own) = (keyed[0].0.items().0, key.items().0);
            let is_alike =
                |(a, b): (&Value, &Value)| a.order(b).is_some() || a.int().and(b.int()).is_some();
            key.order(&keyed[0].0).is_some()
                && first.len() == own.len()
                && first.iter().zip(&own).all(is_alike)
        };
        let is_ordered =
            !is_open && (keyed.len() < 2 || keyed.iter().all(|it| is_comparable(&it.0)));
        let is_reversed = arguments.keyword("reverse").map_or(Some(false), |it| it.truth());
        let (true, Some(is_reversed)) = (is_ordered, is_reversed) else {
            return Ok(Value::collection(Shape::Set, items, is_open));
        };
        keyed.sort_by(|a, b| {
            let order = a.0.order(&b.0).unwrap_or(Ordering::Equal);
            if is_reversed { order.reverse() } else { order }
        });
        Ok(Value::list(keyed.into_iter().map(|it| it.1).collect()))
    }

    fn extreme(&mut self, name: &str, iterable: &Value, arguments: &Arguments) -> Eval {
        let mut arguments = arguments.clone();
        arguments.keywords.push(("reverse".into(), Value::Bool(name == "max")));
        Ok(match self.sorted(iterable, &arguments)? {
            Value::Collection(sorted) if sorted.shape == Shape::List => {
                let first = sorted.items.borrow().first().cloned();
                first.or(arguments.keyword("default")).unwrap_or_default()
            }
            _ => Value::Unknown,
        })
    }

    fn map(&mut self, name: &str, arguments: &Arguments) -> Eval {
        let (function, (items, mut is_open)) =
            (arguments.at(0), self.iterate_all(&arguments.at(1)));
        let mut made = Vec::new();
        self.here.lazy += 1;
        for item in items {
            let result = match &function {
                Value::None => Ok(item.clone()),
                _ => self.call_with(&function, vec![item.clone()]),
            };
            match (name, result) {
                ("map", Ok(result)) => made.push(result),
                (_, Ok(result)) if let Some(is_kept) = result.truth() => {
                    made.extend(is_kept.then_some(item))
                }
                _ => {
                    is_open = true;
                    break;
                }
            }
        }
        self.here.lazy -= 1;
        Ok(Value::collection(Shape::Iterator, made, is_open))
    }

    fn zip(&mut self, arguments: &Arguments) -> Value {
        let all: Vec<_> = arguments.in_order().map(|it| self.iterate_all(&it)).collect();
        let len = all.iter().map(|(items, _)| items.len()).min().unwrap_or(0);
        let is_whole =
            all.is_empty() || all.iter().any(|(items, is_open)| items.len() == len && !is_open);
        let row =
            |at: usize| Value::tuple(all.iter().map(|(items, _)| items[at].clone()).collect());
        Value::collection(Shape::Iterator, (0..len).map(row).collect(), !is_whole)
    }

    fn range(&mut self, arguments: &Arguments) -> Option<Value> {
        let numbers: Option<Vec<_>> = arguments.in_order().map(|it| it.int()).collect();
        let (start, end, step) = match numbers?[..] {
            [end] => (0, end, 1),
            [start, end] => (start, end, 1),
            [start, end, step] if step != 0 => (start, end, step),
            _ => return None,
        };
        let most = if self.is_own_code() { MOST_OF_OWN_RANGE } else { MOST_OF_RANGE };
        let numbers = std::iter::successors(Some(start), |number| number.checked_add(step));
        let mut numbers =
            numbers.take_while(|number| if step > 0 { *number < end } else { *number > end });
        let items: Vec<_> = numbers.by_ref().take(most).map(Value::Int).collect();
        self.spend(items.len() / 4);
        Some(Value::collection(Shape::Tuple, items, numbers.next().is_some()))
    }

    /// At the top of a module, the code may bind any name.
    fn exec(&mut self, arguments: &Arguments) -> Eval {
        self.unknown_call(arguments);
        let is_at_top = arguments.len() == 1 && self.scopes[self.frame.scope].parent.is_none();
        match arguments.at(1) {
            Value::Namespace(module) => self.set_global(module, &Value::Unknown, Value::Unknown),
            _ if is_at_top => {
                self.set_global(self.frame.source.module, &Value::Unknown, Value::Unknown)
            }
            _ => {}
        }
        Ok(self.gap_here(GapCause::ComputedCode))
    }

    fn locals(&mut self) -> Value {
        let scope = &self.scopes[self.frame.scope];
        if scope.parent.is_none() {
            return Value::Namespace(self.frame.source.module);
        }
        let pair = |(name, binding): (&Name, &super::scopes::Binding)| {
            (Value::Str(Rc::clone(name)), binding.value.clone())
        };
        Value::dict(scope.names.iter().map(pair).collect(), true)
    }
}
