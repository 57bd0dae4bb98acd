//! YAML and JSON as objects that know their lines. A list's items are handed on one at a time, so that
//! a cluster's pods are never all in memory.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use anyhow::{Result, anyhow};
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::options::{DuplicateKeyPolicy, NonFiniteFloatPolicy};
use serde_saphyr::{Error, Spanned, budget, options};

use facts::base::limits::{self, MANIFEST_DEPTH, MANIFEST_VALUES};

/// The keys of a container or a service that a finding may point at.
const PLACED_KEYS: [&str; 21] = [
    "args",
    "build",
    "command",
    "entrypoint",
    "env",
    "environment",
    "healthcheck",
    "image",
    "kind",
    "livenessProbe",
    "postStart",
    "preStop",
    "read_only",
    "readinessProbe",
    "securityContext",
    "startupProbe",
    "user",
    "volumeMounts",
    "volumes",
    "workingDir",
    "working_dir",
];

#[derive(Default)]
pub struct Object {
    pub value: Value,
    /// The line of each placed key, by its JSON pointer.
    pub lines: BTreeMap<String, u32>,
    /// How many values it holds.
    size: usize,
}

/// What is kept of the objects of a text.
pub trait Extract: Default {
    fn add(&mut self, object: Object);
    fn append(&mut self, other: Self);
}

/// Reads as Kubernetes does, where `0755` is octal, `yes` is true, and the last of two equal keys wins.
/// Only a second `kind` is refused.
pub fn read<D: Extract>(text: &str) -> Result<D> {
    let repeated_bytes = 16 * limits::MIB as usize;
    let options = options! {
        budget: budget! {
            max_depth: MANIFEST_DEPTH,
            max_documents: usize::MAX,
            max_events: usize::MAX,
            max_nodes: text.len() + MANIFEST_VALUES,
            max_total_scalar_bytes: text.len() + repeated_bytes,
            enforce_alias_anchor_ratio: false,
        },
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        legacy_octal_numbers: true,
        // The lines around a mistake may hold a secret.
        with_snippet: false,
    };
    let mut all = D::default();
    for document in serde_saphyr::iter_from_str_with_options::<Items<D>>(text, options) {
        all.append(document.map_err(|error| explained(&error))?.0);
    }
    Ok(all)
}

/// A complaint names the key at fault.
pub fn typed<T: DeserializeOwned>(value: &Value) -> Result<T> {
    Ok(serde_path_to_error::deserialize(value)?)
}

fn explained(error: &Error) -> anyhow::Error {
    let mut cause = error;
    while let Error::AliasError { error, .. } = cause {
        cause = error;
    }
    let line = error.location().map_or(1, |it| it.line());
    match cause {
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => {
            anyhow!("line {line} is nested more deeply than the limit of {MANIFEST_DEPTH} levels")
        }
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => {
            anyhow!("at line {line}, its anchors and aliases grow past the limit")
        }
        _ => anyhow!("{error}"),
    }
}

impl Object {
    fn scalar(value: impl Into<Value>) -> Self {
        Self { value: value.into(), lines: BTreeMap::new(), size: 1 }
    }

    /// Takes over a part's lines and its size, and returns its value.
    fn adopt<E: de::Error>(&mut self, step: impl fmt::Display, part: Self) -> Result<Value, E> {
        self.size += part.size;
        if self.size > MANIFEST_VALUES {
            return Err(E::custom(format!(
                "an object has more than the limit of {MANIFEST_VALUES} values"
            )));
        }
        self.lines.extend(
            part.lines.into_iter().map(|(pointer, line)| (format!("/{step}{pointer}"), line)),
        );
        Ok(part.value)
    }

    /// `divert` gets each key with its line, and may take the value for itself.
    fn of_map<'de, A: MapAccess<'de>>(
        mut map: A,
        mut divert: impl FnMut(&str, u32, &mut A) -> Result<bool, A::Error>,
    ) -> Result<Self, A::Error> {
        let (mut object, mut entries) = (Self::scalar(Value::Null), Map::new());
        while let Some(Spanned { value: key, referenced, .. }) =
            map.next_key::<Spanned<String>>()?
        {
            let line = u32::try_from(referenced.line()).unwrap_or(1);
            if divert(&key, line, &mut map)? {
                continue;
            }
            if PLACED_KEYS.contains(&key.as_str()) {
                object.lines.insert(format!("/{key}"), line);
            }
            let value = object.adopt(&key, map.next_value()?)?;
            entries.insert(key, value);
        }
        Ok(Self { value: entries.into(), ..object })
    }
}

struct ObjectVisitor;

macro_rules! scalars {
    ($($method:ident: $kind:ty,)*) => {$(
        fn $method<E: de::Error>(self, value: $kind) -> Result<Object, E> {
            Ok(Object::scalar(value))
        }
    )*};
}

impl<'de> Visitor<'de> for ObjectVisitor {
    type Value = Object;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    scalars! { visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str, }

    fn visit_unit<E: de::Error>(self) -> Result<Object, E> {
        Ok(Object::scalar(Value::Null))
    }

    fn visit_none<E: de::Error>(self) -> Result<Object, E> {
        self.visit_unit()
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Object, A::Error> {
        let (mut object, mut items) = (Object::scalar(Value::Null), Vec::new());
        while let Some(item) = list.next_element()? {
            items.push(object.adopt(items.len(), item)?);
        }
        Ok(Object { value: items.into(), ..object })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Object, A::Error> {
        Object::of_map(map, |_, _, _| Ok(false))
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ObjectVisitor)
    }
}

/// An object, a list of them, or an object with `items`.
struct Items<D>(D);

struct ItemsVisitor<D>(PhantomData<D>);

impl<'de, D: Extract> Visitor<'de> for ItemsVisitor<D> {
    type Value = Items<D>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object with a `kind`, or a list of them")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Items<D>, E> {
        Ok(Items(D::default()))
    }

    fn visit_str<E: de::Error>(self, _: &str) -> Result<Items<D>, E> {
        Err(E::custom("there is plain text where an object should be"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Items<D>, A::Error> {
        let mut all = D::default();
        while let Some(Items(item)) = list.next_element()? {
            all.append(item);
        }
        Ok(Items(all))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Items<D>, A::Error> {
        let (mut all, mut has_kind) = (D::default(), false);
        let object = Object::of_map(map, |key, line, map| {
            // The second object would take the place of the first, which nobody intends.
            if key == "kind" && std::mem::replace(&mut has_kind, true) {
                let why = format!("line {line} is an object's second `kind`; a `---` is missing");
                return Err(de::Error::custom(why));
            }
            if key == "items" {
                all.append(map.next_value::<Items<D>>()?.0);
            }
            Ok(key == "items")
        })?;
        all.add(object);
        Ok(Items(all))
    }
}

impl<'de, D: Extract> Deserialize<'de> for Items<D> {
    fn deserialize<T: Deserializer<'de>>(deserializer: T) -> Result<Self, T::Error> {
        deserializer.deserialize_any(ItemsVisitor(PhantomData))
    }
}

/// A string, of which a complaint does not quote what stands in its place.
#[derive(Clone, Default, serde::Deserialize)]
#[serde(try_from = "Value")]
pub struct Text(pub String);

impl TryFrom<Value> for Text {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(text) => Ok(Self(text)),
            _ => Err("a word of a command or a variable's value is not a string; put it in quotes"),
        }
    }
}

/// The words of a command.
#[derive(Clone, Default, serde::Deserialize)]
#[serde(try_from = "Value")]
pub struct Words(pub Vec<String>);

impl TryFrom<Value> for Words {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let Value::Array(words) = value else { return Err("a command is not a list of words") };
        words
            .into_iter()
            .map(|word| Ok(Text::try_from(word)?.0))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}
