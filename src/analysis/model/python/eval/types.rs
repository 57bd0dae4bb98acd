//! `isinstance`, `issubclass` and `type`.

use super::containers::Shape;
use super::objects::{Native, is_foreign};
use super::value::{Value, any, is_definition};

const BUILT_IN: [&str; 12] = [
    "bool",
    "bytes",
    "complex",
    "dict",
    "float",
    "frozenset",
    "int",
    "list",
    "set",
    "str",
    "tuple",
    "type",
];

pub fn type_of(value: &Value) -> Value {
    let name = match value {
        Value::Instance(instance) => return Value::Class(instance.class.clone()),
        Value::Native(native) if let Native::Caught(exception) = &**native => {
            return exception.class.clone();
        }
        Value::None => "NoneType",
        Value::Bool(_) => "bool",
        Value::Int(_) => "int",
        Value::Str(_) => "str",
        Value::Path(_) => "pathlib.Path",
        Value::Dict(_) | Value::Namespace(_) => "dict",
        Value::Collection(own) if own.shape == Shape::Tuple => "tuple",
        Value::Collection(own) if own.shape == Shape::List => "list",
        Value::Function(_) => "types.FunctionType",
        Value::Module(_) => "types.ModuleType",
        Value::Class(class) if class.metaclass.is_none() => "type",
        Value::Named(name) if BUILT_IN.contains(&&**name) => "type",
        _ => return Value::Unknown,
    };
    Value::Named(name.into())
}

pub fn is_instance(value: &Value, class: &Value) -> Option<bool> {
    match (value, class) {
        (_, Value::Collection(_)) => for_any(class, |class| is_instance(value, class)),
        (Value::Class(_), Value::Named(name)) if BUILT_IN.contains(&&**name) => {
            Some(&**name == "type")
        }
        (Value::Named(own), Value::Named(name))
            if is_definition(own) && BUILT_IN.contains(&&**name) && &**name != "type" =>
        {
            Some(false)
        }
        (Value::Literal, Value::Class(_)) => Some(false),
        (Value::Literal, Value::Named(name))
            if matches!(&**name, "dict" | "list" | "set" | "tuple" | "bool") =>
        {
            Some(false)
        }
        (Value::Named(own), Value::Class(_)) if is_definition(own) => Some(false),
        // This may be a set, or a list whose order is not known.
        (Value::Collection(own), _) if !own.shape.is_sequence() => {
            let may_be = ["list", "set", "frozenset", "tuple"].iter().any(|it| class.is_named(it));
            is_subclass(&Value::Named("list".into()), class).filter(|is_one| !is_one && !may_be)
        }
        (Value::Native(native), Value::Class(own)) if matches!(**native, Native::Version(_)) => {
            (&*own.name == "Version").then_some(true)
        }
        (Value::Native(native), Value::Named(name))
            if !native.is_vague() && BUILT_IN.contains(&&**name) =>
        {
            Some(false)
        }
        _ => is_subclass(&type_of(value), class),
    }
}

pub fn is_subclass(own: &Value, class: &Value) -> Option<bool> {
    match (own, class) {
        (_, Value::Collection(_)) => for_any(class, |class| is_subclass(own, class)),
        (Value::Class(_) | Value::Named(_), _)
            if own.is_same(class) || class.is_named("object") =>
        {
            Some(true)
        }
        (Value::Class(own), _) if own.ancestors.iter().any(|it| it.is_same(class)) => Some(true),
        // Such a class may claim any other.
        (_, Value::Class(class))
            if class.derives_from("abc.ABC") && class.source.has(".register") =>
        {
            None
        }
        (_, Value::Class(class))
            if class.metaclass.is_some() || class.derives_from("typing.Protocol") =>
        {
            class
                .metaclass
                .as_ref()
                .filter(|it| matches!(it, Value::Class(_)) && matches!(own, Value::Class(_)))
                .map(|_| false)
        }
        (Value::Class(own), Value::Class(_)) => own
            .ancestors
            .iter()
            .all(|it| matches!(it, Value::Class(_) | Value::Named(_)))
            .then_some(false),
        (Value::Class(own), Value::Named(name)) => {
            let mut foreign = own.ancestors.iter().filter(|it| is_foreign(it) && !own.is_enum());
            let is_concrete =
                BUILT_IN.contains(&&**name) || name.starts_with("enum.") && !own.is_enum();
            (is_concrete && foreign.next().is_none()).then_some(false)
        }
        (Value::Named(name), Value::Class(_)) => {
            (is_of_a_value(name) || !name.contains('.')).then_some(false)
        }
        (Value::Named(name), Value::Named(other)) if is_of_a_value(name) => is_kind_of(name, other),
        (Value::Named(name), Value::Named(_)) if name.ends_with("Error") => class.catches(own),
        _ => None,
    }
}

fn for_any(classes: &Value, holds: impl Fn(&Value) -> Option<bool>) -> Option<bool> {
    let (classes, is_open) = classes.items();
    let answers =
        classes.iter().map(|class| if class.is_container() { None } else { holds(class) });
    any(answers.chain(is_open.then_some(None)))
}

/// Whether it is one of the names that `type_of` gives.
fn is_of_a_value(name: &str) -> bool {
    BUILT_IN.contains(&name)
        || ["NoneType", "pathlib.Path", "types.FunctionType", "types.ModuleType"].contains(&name)
}

fn is_kind_of(own: &str, other: &str) -> Option<bool> {
    let last = other.rsplit('.').next()?;
    let kinds: &[&str] = match last {
        "int" => &["bool"],
        "Mapping" | "MutableMapping" | "Dict" => &["dict"],
        "Sequence" => &["list", "tuple", "str", "bytes"],
        "Iterable" | "Collection" => &["list", "tuple", "str", "bytes", "dict", "set", "frozenset"],
        "PathLike" | "Path" | "PurePath" => &["pathlib.Path"],
        "Enum" | "ModuleType" | "FunctionType" => &[],
        _ if BUILT_IN.contains(&other) => &[],
        _ if own == "NoneType" && last != "Hashable" => &[],
        _ => return None,
    };
    Some(kinds.contains(&own))
}
