//! The methods of strings, lists and dictionaries.

use super::arguments::Arguments;
use super::machine::Machine;
use super::value::{Collection, Entry, Shape, Value, any};
use facts::base::limits::PYTHON_STRING_BYTES;
use facts::base::text::{self, UNKNOWN};

impl Machine<'_, '_> {
    pub(super) fn collection_method(
        &mut self,
        own: &Collection,
        name: &str,
        arguments: &Arguments,
    ) -> Value {
        let (first, is_open) = (arguments.at(0), own.is_open.get());
        let items = || own.items.borrow().clone();
        match (own.shape, name) {
            (Shape::List, "append") | (Shape::Set, "add") => self.append(own, first),
            (Shape::List, "extend") | (Shape::Set, "update") => self.extend(own, &first),
            (Shape::Dict, "get") => {
                self.spend(own.items.borrow().len() / 8);
                return match own.get(&first) {
                    Entry::Found(value) => value,
                    Entry::Absent => arguments.get(1, "default").unwrap_or(Value::None),
                    Entry::Unknown => Value::Unknown,
                };
            }
            (Shape::Dict, "items") => return Value::collection(Shape::List, items(), is_open),
            (Shape::Dict, "keys" | "values") => {
                let half = usize::from(name == "values");
                let halves = items().iter().map(|pair| pair.item(half)).collect();
                return Value::collection(Shape::List, halves, is_open);
            }
            (_, "copy") => return Value::collection(own.shape, items(), is_open),
            (Shape::Tuple, _)
            | (_, "index" | "count" | "union" | "intersection" | "difference") => {}
            _ => own.forget(),
        }
        Value::Unknown
    }
}

pub fn string_method(own: &str, name: &str, arguments: &Arguments) -> Option<Value> {
    let first = arguments.at(0);
    match name {
        "startswith" | "endswith" if arguments.len() == 1 => {
            let affixes = if first.depth() > 0 { first.items().0 } else { vec![first] };
            let answers =
                affixes.iter().map(|it| has_affix(own, it.known()?, name == "startswith"));
            return Some(Value::truth_of(any(answers)));
        }
        "format" => return format(own, arguments),
        "join" => {
            let (items, is_open) = first.items();
            let parts: Vec<_> = items.iter().map(Value::spelled).collect();
            let len: usize = parts.iter().map(|part| part.len() + own.len()).sum();
            return (!is_open && len <= PYTHON_STRING_BYTES).then(|| Value::text(&parts.join(own)));
        }
        _ if !text::is_known(own) => return None,
        _ => {}
    }
    let strings = |shape, parts: Vec<&str>| {
        Value::collection(shape, parts.into_iter().map(Value::text).collect(), false)
    };
    let is_cut = |c: char| first.known().map_or(c.is_whitespace(), |chars| chars.contains(c));
    let separator = first.known().filter(|separator| !separator.is_empty());
    Some(match (name, arguments.len()) {
        ("lower" | "casefold", 0) => Value::text(&own.to_lowercase()),
        ("upper", 0) => Value::text(&own.to_uppercase()),
        ("strip" | "lstrip" | "rstrip", 1) if first.known().is_none() => return None,
        ("strip", _) => Value::text(own.trim_matches(is_cut)),
        ("lstrip", _) => Value::text(own.trim_start_matches(is_cut)),
        ("rstrip", _) => Value::text(own.trim_end_matches(is_cut)),
        ("replace", 2) => Value::text(&own.replace(separator?, arguments.at(1).known()?)),
        ("split", 0) => strings(Shape::List, own.split_whitespace().collect()),
        ("split" | "rsplit", 1) => strings(Shape::List, own.split(separator?).collect()),
        ("split" | "rsplit", 2) => {
            let Value::Int(most @ 0..1000) = arguments.at(1) else { return None };
            let mut parts: Vec<_> = match name {
                "split" => own.splitn(most as usize + 1, separator?).collect(),
                _ => own.rsplitn(most as usize + 1, separator?).collect(),
            };
            if name == "rsplit" {
                parts.reverse();
            }
            strings(Shape::List, parts)
        }
        ("partition", 1) => strings(
            Shape::Tuple,
            match own.split_once(separator?) {
                Some((before, after)) => vec![before, separator?, after],
                None => vec![own, "", ""],
            },
        ),
        ("rpartition", 1) => strings(
            Shape::Tuple,
            match own.rsplit_once(separator?) {
                Some((before, after)) => vec![before, separator?, after],
                None => vec!["", "", own],
            },
        ),
        _ => return None,
    })
}

fn has_affix(text: &str, affix: &str, is_prefix: bool) -> Option<bool> {
    let known = if is_prefix { text.split(UNKNOWN).next() } else { text.rsplit(UNKNOWN).next() }?;
    let has_it = if is_prefix { known.starts_with(affix) } else { known.ends_with(affix) };
    (known.len() == text.len() || known.len() >= affix.len()).then_some(has_it)
}

fn format(pattern: &str, arguments: &Arguments) -> Option<Value> {
    let mut parts = pattern.split('{');
    let mut text = parts.next()?.to_owned();
    for (position, part) in parts.enumerate() {
        let (field, rest) = part.split_once('}').filter(|_| text.len() <= PYTHON_STRING_BYTES)?;
        let position =
            if field.is_empty() { position } else { field.parse().unwrap_or(usize::MAX) };
        text.extend([&arguments.get(position, field).unwrap_or_default().spelled(), rest]);
    }
    Some(Value::text(&text))
}
