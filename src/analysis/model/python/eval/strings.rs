//! The methods of strings, and formatting.

use super::arguments::Arguments;
use super::containers::Shape;
use super::value::{Value, any};
use facts::base::limits::PYTHON_STRING_BYTES;
use facts::base::text::{self, UNKNOWN};

/// `None` if the result is not known.
pub fn string_method(own: &str, name: &str, arguments: &Arguments) -> Option<Value> {
    let first = arguments.at(0).plain().clone();
    let separator = first.known().filter(|separator| !separator.is_empty());
    match (name, arguments.len()) {
        ("startswith" | "endswith", 1) => {
            let (affixes, is_open) =
                if first.is_container() { first.items() } else { (vec![first], false) };
            let answers =
                affixes.iter().map(|it| has_affix(own, it.known()?, name == "startswith"));
            return Some(Value::truth_of(any(answers.chain(is_open.then_some(None)))));
        }
        ("format", _) => return Some(format(own, arguments).unwrap_or(Value::Something)),
        ("join", 1) => {
            let (items, is_open) = first.items();
            let mut parts: Vec<_> = items.iter().map(Value::spelled).collect();
            let len: usize = parts.iter().map(|part| part.len() + own.len()).sum();
            parts =
                vec![parts.join(own), if is_open { UNKNOWN.to_string() } else { String::new() }];
            return (len <= PYTHON_STRING_BYTES).then(|| Value::text(&parts.concat()));
        }
        ("lower" | "casefold", 0) => return Some(Value::text(&own.to_lowercase())),
        ("upper", 0) => return Some(Value::text(&own.to_uppercase())),
        ("split", count @ (0 | 1)) if let Some((known, _)) = own.split_once(UNKNOWN) => {
            let mut parts: Vec<_> = match count {
                0 => known.split(char::is_whitespace).collect(),
                _ => known.split(separator?).collect(),
            };
            // The last part goes on into what is unknown.
            parts.pop();
            let parts = parts.into_iter().filter(|it| count == 1 || !it.is_empty());
            let parts = parts.map(Value::text).collect();
            return Some(Value::collection(Shape::List, parts, true));
        }
        _ if !text::is_known(own) => return None,
        _ => {}
    }
    let is_cut = |c: char| first.known().map_or(c.is_whitespace(), |chars| chars.contains(c));
    let all = |holds: fn(char) -> bool| Value::Bool(!own.is_empty() && own.chars().all(holds));
    let position =
        |at: Option<usize>| Value::Int(at.map_or(-1, |at| own[..at].chars().count() as i64));
    Some(match (name, arguments.len()) {
        ("strip" | "lstrip" | "rstrip", 1) if first.known().is_none() => return None,
        ("strip", _) => Value::text(own.trim_matches(is_cut)),
        ("lstrip", _) => Value::text(own.trim_start_matches(is_cut)),
        ("rstrip", _) => Value::text(own.trim_end_matches(is_cut)),
        ("removeprefix", 1) => Value::text(own.strip_prefix(first.known()?).unwrap_or(own)),
        ("removesuffix", 1) => Value::text(own.strip_suffix(first.known()?).unwrap_or(own)),
        ("replace", 2 | 3) => {
            let (new, count) =
                (arguments.at(1), arguments.get(2, "count").map_or(Some(-1), |it| it.int())?);
            let grows_by = own.matches(separator?).count() * new.known()?.len();
            (grows_by <= PYTHON_STRING_BYTES).then_some(())?;
            Value::text(&own.replacen(
                separator?,
                new.known()?,
                usize::try_from(count).unwrap_or(usize::MAX),
            ))
        }
        ("split", 0) => Value::texts(Shape::List, own.split_whitespace()),
        ("capitalize", 0) if own.is_ascii() && !own.is_empty() => {
            Value::text(&(own[..1].to_uppercase() + &own[1..].to_lowercase()))
        }
        ("splitlines", 0) if own.chars().all(|c| c == '\n' || (' '..='~').contains(&c)) => {
            Value::texts(Shape::List, own.lines())
        }
        ("split" | "rsplit", 1 | 2) => {
            let most = arguments.get(1, "maxsplit").map_or(Some(-1), |most| most.int())?;
            let parts = usize::try_from(most).map_or(usize::MAX, |most| most.saturating_add(1));
            if name == "split" {
                return Some(Value::texts(Shape::List, own.splitn(parts, separator?)));
            }
            let parts: Vec<_> = own.rsplitn(parts, separator?).collect();
            Value::texts(Shape::List, parts.into_iter().rev())
        }
        ("partition", 1) => match own.split_once(separator?) {
            Some((before, after)) => Value::texts(Shape::Tuple, [before, separator?, after]),
            None => Value::texts(Shape::Tuple, [own, "", ""]),
        },
        ("rpartition", 1) => match own.rsplit_once(separator?) {
            Some((before, after)) => Value::texts(Shape::Tuple, [before, separator?, after]),
            None => Value::texts(Shape::Tuple, ["", "", own]),
        },
        ("find", 1) => position(own.find(first.known()?)),
        ("rfind", 1) => position(own.rfind(first.known()?)),
        ("index", 1) => position(Some(own.find(first.known()?)?)),
        ("count", 1) => Value::Int(own.matches(separator?).count() as i64),
        ("isdigit" | "isdecimal" | "isnumeric", 0) => all(char::is_numeric),
        ("isalpha", 0) => all(char::is_alphabetic),
        ("isalnum", 0) => all(char::is_alphanumeric),
        ("isspace", 0) => all(char::is_whitespace),
        ("isidentifier", 0) if own.starts_with(char::is_numeric) => Value::Bool(false),
        ("isidentifier", 0) => all(|c| c.is_alphanumeric() || c == '_'),
        ("isupper", 0) => {
            Value::Bool(own.contains(char::is_uppercase) && !own.contains(char::is_lowercase))
        }
        ("islower", 0) => {
            Value::Bool(own.contains(char::is_lowercase) && !own.contains(char::is_uppercase))
        }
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

/// `pattern % values`, for `%s` and `%d`.
pub fn interpolate(pattern: &str, values: &Value) -> Value {
    let is_tuple = matches!(values, Value::Collection(tuple) if tuple.shape == Shape::Tuple);
    let mut values = if is_tuple { values.items().0 } else { vec![values.clone()] }.into_iter();
    let mut parts = pattern.split('%');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let Some(rest) =
            part.strip_prefix(['s', 'd']).filter(|_| text.len() <= PYTHON_STRING_BYTES)
        else {
            return Value::Something;
        };
        text.extend([&values.next().unwrap_or_default().spelled(), rest]);
    }
    Value::text(&text)
}
