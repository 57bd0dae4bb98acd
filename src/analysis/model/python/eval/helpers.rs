//! The parts of the standard library with which code is put together: `functools`, `typing`,
//! `collections` and their like.

use std::rc::Rc;

use super::arguments::Arguments;
use super::containers::Shape;
use super::machine::{Eval, Machine};
use super::objects::{ClassKind, Native};
use super::value::Value;
use facts::python::Comparison;

/// What stands for the object that lays out the texts of `argparse`, and changes nothing.
pub const FORMATTER: &str = "argparse.HelpFormatter";

impl Machine<'_, '_> {
    /// `None` for any other function.
    pub(super) fn helper_function(&mut self, name: &str, arguments: &Arguments) -> Option<Eval> {
        let first = arguments.at(0);
        let itself = || Value::Named(name.into());
        Some(Ok(match name {
            "typing.cast" => arguments.at(1),
            "typing.final"
            | "typing.override"
            | "typing.overload"
            | "typing.runtime_checkable"
            | "typing.no_type_check"
            | "abc.abstractmethod"
            | "functools.total_ordering"
            | "enum.unique"
            | "types.MappingProxyType"
            | "gettext.gettext"
            | "sys.intern"
            | "atexit.register" => first,
            "functools.cache" | "functools.lru_cache" => match &first {
                Value::Function(function) => {
                    function.is_cached.set(true);
                    first
                }
                _ if first.is_code() || first.is_vague() && arguments.positional.len() == 1 => {
                    first
                }
                _ => itself(),
            },
            "functools.cached_property" => {
                Value::native(Native::Property { getter: first, is_cached: true })
            }
            "functools.partial" => Value::partial(first, arguments.without_first()),
            "types.MethodType" => Value::bound(first, arguments.at(1)),
            "functools.wraps" => {
                let keywords = vec![("wrapped".into(), first)];
                Value::partial(
                    Value::Named("functools.update_wrapper".into()),
                    Arguments { keywords, ..Arguments::default() },
                )
            }
            "functools.update_wrapper" => {
                self.update_wrapper(&first, &arguments.get(1, "wrapped").unwrap_or_default());
                first
            }
            "contextlib.suppress" => Value::partial(itself(), arguments.clone()),
            "contextlib.contextmanager" | "contextlib.asynccontextmanager"
                if matches!(first, Value::Function(_)) =>
            {
                Value::native(Native::ManagerFactory(first))
            }
            "dataclasses.dataclass" => match &first {
                // Its fields cannot be given by position, or it has a constructor of its own.
                Value::Class(class)
                    if arguments.keyword("kw_only").or(arguments.keyword("init")).is_none() =>
                {
                    class.kind.update(|kind| {
                        if kind == ClassKind::Plain { ClassKind::Record } else { kind }
                    });
                    first
                }
                _ if arguments.positional.is_empty() => Value::partial(itself(), arguments.clone()),
                _ => Value::Unknown,
            },
            "dataclasses.field" => Value::native(Native::Field(arguments.clone())),
            "inspect.cleandoc" | "textwrap.dedent" => Value::Something,
            "json.loads" if let Some(Ok(document)) = first.known().map(serde_json::from_str) => {
                of_json(&document)
            }
            "enum.auto" => itself(),
            "collections.OrderedDict" => return Some(self.builtin("dict", arguments)),
            "collections.defaultdict" => {
                let (pairs, is_open) = self.updates(&arguments.without_first());
                let dict = Value::dict(pairs, is_open);
                if let (Value::Dict(dict), true) = (&dict, first.is_none() != Some(true)) {
                    dict.factory
                        .replace(Some(first).filter(|it| it.depth() == 0).or(Some(Value::Unknown)));
                }
                dict
            }
            "collections.deque" if arguments.len() < 2 && arguments.keywords.is_empty() => {
                return Some(self.builtin("list", arguments));
            }
            "dict.fromkeys" => {
                let ((keys, is_open), value) =
                    (self.iterate_all(&first), arguments.get(1, "").unwrap_or(Value::None));
                Value::dict(keys.into_iter().map(|key| (key, value.clone())).collect(), is_open)
            }
            "itertools.chain" => self.chain(arguments.positional.clone(), arguments.is_open),
            "itertools.chain.from_iterable" => {
                let (parts, is_open) = self.iterate_all(&first);
                self.chain(parts, is_open)
            }
            "copy.copy" | "copy.deepcopy" if first.is_scalar() || first.is_code() => first,
            "copy.copy" if first.is_container() => {
                return Some(self.builtin_method(&first, "copy", &Arguments::default()));
            }
            "copy.copy" | "copy.deepcopy" | "json.dumps" | "pprint.pformat" | "pprint.pprint" => {
                Value::Unknown
            }
            "types.SimpleNamespace" | "threading.local"
                if arguments.positional.is_empty() && !arguments.has_more_keywords =>
            {
                let object = self.blank_object();
                for (name, value) in &arguments.keywords {
                    self.set_attribute(&object, name, value.clone()).ok()?;
                }
                object
            }
            "inspect.isclass" if !first.is_vague() => Value::Bool(matches!(first, Value::Class(_))),
            "inspect.ismodule" if !first.is_vague() => {
                Value::Bool(matches!(first, Value::Module(_)))
            }
            "inspect.iscoroutinefunction" | "asyncio.iscoroutinefunction"
                if let Value::Function(function) = &first =>
            {
                Value::Bool(function.signature().is_async)
            }
            "asyncio.run" | "uvloop.run" => return Some(self.awaited(&first)),
            "logging.getLogger" => Value::Object,
            "warnings.warn" => Value::None,
            _ if name.starts_with(FORMATTER) => Value::Something,
            _ if name.starts_with("inspect.") || name.starts_with("typing.") => Value::Unknown,
            _ => match name.split_once('.')? {
                ("object", method) => return Some(self.object_method(method, arguments)),
                ("str", method) if matches!(first, Value::Str(_)) => {
                    return Some(self.builtin_method(&first, method, &arguments.without_first()));
                }
                ("re", function) => self.pattern_function(function, arguments).unwrap_or_default(),
                ("operator", operator) => {
                    Value::truth_of(self.compare(comparison(operator)?, &first, &arguments.at(1)))
                }
                _ => return None,
            },
        }))
    }

    fn update_wrapper(&mut self, wrapper: &Value, wrapped: &Value) {
        let Value::Function(wrapper) = wrapper else { return };
        let (attributes, wrapped) = (Rc::clone(wrapper.attributes()), self.decorated(wrapped));
        for name in ["__name__", "__module__"] {
            let value = self
                .try_attribute(&wrapped, &Value::text(name))
                .map(|it| it.value())
                .unwrap_or_default();
            self.store(&attributes, Value::text(name), value);
        }
        match &wrapped {
            Value::Function(function) => {
                for (name, value) in
                    function.attributes.get().map(|it| it.pairs()).unwrap_or_default()
                {
                    self.store(&attributes, name, value);
                }
            }
            other => attributes.state.is_open.set(other.is_vague()),
        }
        self.store(&attributes, Value::text("__wrapped__"), wrapped);
    }

    fn chain(&mut self, parts: Vec<Value>, mut is_open: bool) -> Value {
        let mut all = Vec::new();
        for part in parts {
            let (items, may_be_more) = self.iterate_all(&part);
            all.extend(items);
            if may_be_more || all.len() > facts::base::limits::PYTHON_ITEMS {
                is_open = true;
                break;
            }
        }
        Value::collection(Shape::Iterator, all, is_open)
    }
}

fn of_json(document: &serde_json::Value) -> Value {
    use serde_json::Value as Json;
    match document {
        Json::Null => Value::None,
        Json::Bool(truth) => Value::Bool(*truth),
        Json::Number(number) => number.as_i64().map_or(Value::Literal, Value::Int),
        Json::String(text) => Value::text(text),
        Json::Array(items) => Value::list(items.iter().map(of_json).collect()),
        Json::Object(entries) => Value::dict(
            entries.iter().map(|(key, it)| (Value::text(key), of_json(it))).collect(),
            false,
        ),
    }
}

fn comparison(operator: &str) -> Option<Comparison> {
    Some(match operator {
        "eq" => Comparison::Equal,
        "ne" => Comparison::NotEqual,
        "lt" => Comparison::Less,
        "le" => Comparison::AtMost,
        "gt" => Comparison::Greater,
        "ge" => Comparison::AtLeast,
        _ => return None,
    })
}
