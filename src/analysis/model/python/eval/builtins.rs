//! Python's built-in functions.

use super::arguments::Arguments;
use super::machine::{Eval, Machine};
use super::value::{Shape, Value, any};
use crate::graph::GapCause;
use crate::model::python::need::Origin;
use facts::python::Name;

const KNOWN: [&str; 23] = [
    "__import__",
    "all",
    "any",
    "bool",
    "dict",
    "exec",
    "exit",
    "frozenset",
    "getattr",
    "hasattr",
    "int",
    "isinstance",
    "len",
    "list",
    "object",
    "print",
    "quit",
    "set",
    "sorted",
    "str",
    "tuple",
    "reversed",
    "KeyboardInterrupt",
];

/// What a name stands for if no scope has it.
pub fn named(name: &Name) -> Value {
    match &**name {
        "IOError" | "EnvironmentError" => Value::Named("OSError".into()),
        _ if KNOWN.contains(&&**name) => Value::Named(name.clone()),
        _ if ["Error", "Exception", "Exit", "Iteration"].iter().any(|it| name.ends_with(it)) => {
            Value::Named(name.clone())
        }
        _ => Value::Unknown,
    }
}

impl Machine<'_, '_> {
    pub(super) fn builtin(&mut self, name: &str, arguments: &Arguments) -> Eval {
        let first = arguments.at(0);
        let truths = || {
            let (items, is_open) = first.items();
            items.iter().map(Value::truth).chain(is_open.then_some(None)).collect::<Vec<_>>()
        };
        let copy = |shape| match (arguments.len(), first.items()) {
            (0, _) => Value::collection(shape, Vec::new(), false),
            (_, (items, is_open)) => Value::collection(shape, items, is_open),
        };
        Ok(match (name, &first) {
            ("__import__", _) => return self.builtin_import(arguments),
            ("exit" | "quit" | "SystemExit", _) => return Err(self.exit(arguments)),
            ("exec", _) => {
                self.unknown_call(arguments);
                self.gap_here(GapCause::ComputedCode)
            }
            ("getattr", _) => return self.getattr(arguments),
            ("hasattr", Value::Module(id)) if self.modules[*id].origin != Origin::Standard => {
                let value = arguments.at(1).known().and_then(|name| self.global(*id, name));
                Value::truth_of(value.filter(|it| !matches!(it, Value::Unknown)).map(|_| true))
            }
            ("print" | "hasattr", _) => Value::Unknown,
            ("bool", _) => Value::truth_of(first.truth()),
            ("any", _) => Value::truth_of(any(truths())),
            ("all", _) => {
                Value::truth_of(any(truths().iter().map(|it| it.map(|it| !it))).map(|it| !it))
            }
            ("str", Value::Str(_) | Value::Path(_) | Value::Int(_)) => {
                Value::text(&first.spelled())
            }
            ("int", Value::Int(_)) => first,
            ("int", Value::Str(text)) if arguments.len() == 1 => {
                text.parse().map_or(Value::Unknown, Value::Int)
            }
            ("len", Value::Collection(own)) if !own.is_open.get() && own.shape != Shape::Set => {
                Value::Int(own.items.borrow().len() as i64)
            }
            ("isinstance", _) => Value::truth_of(is_instance(&first, &arguments.at(1))),
            ("tuple", _) => copy(Shape::Tuple),
            ("list", _) => copy(Shape::List),
            // Their order is not worked out, as that of a set is not.
            ("set" | "frozenset" | "sorted" | "reversed", _) => copy(Shape::Set),
            ("dict", _) if first.is_named("os.environ") && !arguments.is_open => {
                let copy = self.copy_of_environ();
                for (name, value) in &arguments.keywords {
                    self.set_item(&copy, Value::text(name), value.clone());
                }
                copy
            }
            ("dict", _) if !arguments.is_open && arguments.positional.is_empty() => {
                let pair = |(key, value): &(Name, Value)| {
                    Value::tuple(vec![Value::Str(key.clone()), value.clone()])
                };
                Value::collection(Shape::Dict, arguments.keywords.iter().map(pair).collect(), false)
            }
            ("len" | "str" | "int", _) => Value::Unknown,
            _ => self.unknown_call(arguments),
        })
    }

    fn getattr(&mut self, arguments: &Arguments) -> Eval {
        let Some(name) = arguments.at(1).known().map(Name::from) else { return Ok(Value::Unknown) };
        match (self.attribute(&arguments.at(0), &name), arguments.get(2, "")) {
            // These mark an interpreter other than the image's.
            (Ok(value), Some(default)) if value.is_named("sys.frozen") => Ok(default),
            (Err(exception), Some(default)) if exception.class.is_named("AttributeError") => {
                Ok(default)
            }
            (found, _) => found,
        }
    }
}

fn is_instance(value: &Value, class: &Value) -> Option<bool> {
    const TYPES: [&str; 4] = ["str", "list", "tuple", "dict"];
    let own = match value {
        Value::Str(_) => "str",
        Value::None => "",
        Value::Collection(own) if own.shape == Shape::Tuple => "tuple",
        Value::Collection(own) if own.shape == Shape::Dict => "dict",
        _ => return None,
    };
    match class {
        Value::Collection(_) => any(class.items().0.iter().map(|it| is_instance(value, it))),
        Value::Named(name) if TYPES.contains(&&**name) => Some(**name == *own),
        _ => None,
    }
}
