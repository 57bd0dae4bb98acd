//! Regular expressions, with which code takes versions and arguments apart.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use regex_lite::{Captures, Regex, RegexBuilder};

use super::arguments::Arguments;
use super::containers::Shape;
use super::machine::Machine;
use super::objects::Native;
use super::value::Value;
use facts::base::limits::PYTHON_STRING_BYTES;
use facts::python::Name;

const MOST_COMPILED_BYTES: usize = 64 * 1024;
/// Python's flags, each with its number and its letter. Those without a letter change nothing in ASCII.
const FLAGS: [(&str, i64, &str); 6] = [
    ("IGNORECASE", 2, "i"),
    ("MULTILINE", 8, "m"),
    ("DOTALL", 16, "s"),
    ("UNICODE", 32, ""),
    ("VERBOSE", 64, "x"),
    ("ASCII", 256, ""),
];

pub struct Pattern {
    text: Name,
    flags: i64,
    /// For `search`, `match` and `fullmatch`. Most patterns are never used.
    compiled: [OnceCell<Option<Regex>>; 3],
}

pub struct Match {
    subject: Name,
    groups: Vec<(Option<Name>, Option<Range<usize>>)>,
}

/// The value of `re.IGNORECASE` or `re.I`.
pub fn flag(name: &str) -> Option<Value> {
    let name = match name {
        "S" => "DOTALL",
        "X" => "VERBOSE",
        other => other,
    };
    let is_it =
        |(own, ..): &&(&str, i64, &str)| *own == name || (name.len() == 1 && own.starts_with(name));
    FLAGS.iter().find(is_it).map(|(_, number, _)| Value::Int(*number))
}

impl Pattern {
    /// `None` if it uses what the crate lacks, such as a look-ahead.
    fn regex(&self, method: &str) -> Option<&Regex> {
        let (position, start, end) = match method {
            "match" => (1, r"\A", ""),
            "fullmatch" => (2, r"\A", r"\z"),
            _ => (0, "", ""),
        };
        let compile = || {
            // The crate reads these otherwise than Python does.
            if ["++", "*+", "?+", "}+", r"\\<", r"\\>"].iter().any(|it| self.text.contains(it)) {
                return None;
            }
            let own = self.text.replace(r"\Z", r"\z").replace(r"\<", "<").replace(r"\>", ">");
            let letters: String =
                FLAGS.iter().filter(|it| self.flags & it.1 != 0).map(|it| it.2).collect();
            // A comment in a verbose pattern only ends with its line.
            let newline = if letters.contains('x') { "\n" } else { "" };
            let text = format!("{start}(?{letters}:{own}{newline}){end}");
            RegexBuilder::new(&text).size_limit(MOST_COMPILED_BYTES).build().ok()
        };
        self.compiled[position].get_or_init(compile).as_ref()
    }
}

impl Machine<'_, '_> {
    /// A function of the module `re`. `None` if its result is not known.
    pub(super) fn pattern_function(&mut self, name: &str, arguments: &Arguments) -> Option<Value> {
        let flags_at = match name {
            "compile" => 1,
            "match" | "fullmatch" | "search" | "findall" => 2,
            "split" => 3,
            "sub" => 4,
            _ => return None,
        };
        let mut pattern = arguments.at(0);
        if let Value::Str(text) = &pattern {
            pattern.known()?;
            let flags = arguments.get(flags_at, "flags").map_or(Some(0), |flags| flags.int())?;
            pattern = Value::native(Native::Pattern(Pattern {
                text: Rc::clone(text),
                flags,
                compiled: Default::default(),
            }));
        }
        let Native::Pattern(own) = pattern.as_native()? else { return None };
        if name == "compile" {
            return Some(pattern.clone());
        }
        let mut rest = arguments.without_first();
        rest.positional.truncate(flags_at - 1);
        rest.keywords.retain(|(name, _)| &**name != "flags");
        self.pattern_method(own, name, &rest)
    }

    pub(super) fn pattern_method(
        &mut self,
        pattern: &Pattern,
        name: &str,
        arguments: &Arguments,
    ) -> Option<Value> {
        let position = usize::from(name == "sub");
        let subject = arguments.at(position);
        let subject = subject
            .plain()
            .known()
            .filter(|it| it.is_ascii() && !it.ends_with('\n') && arguments.len() == position + 1)?;
        self.spend(20 + (pattern.text.len() + 1) * (subject.len() + 16) / 64);
        let is_small =
            subject.len() < 256 && pattern.text.len() < 64 && !pattern.text.contains("){");
        let is_repeated = matches!(name, "findall" | "sub" | "split");
        if is_repeated {
            let size = if is_small { pattern.text.len() } else { MOST_COMPILED_BYTES / 64 };
            self.spend(size * subject.len() * subject.len() / 256);
        }
        let regex = pattern.regex(name).filter(|_| !self.is_spent() || is_small)?;
        // Python also finds an empty match right after another.
        let is_deletion = name == "sub" && arguments.at(0).known() == Some("");
        if is_repeated && !is_deletion && regex.is_match("") {
            return None;
        }
        let text = |captures: &Captures, group| {
            Value::text(captures.get(group).map_or("", |it| it.as_str()))
        };
        Some(match name {
            "match" | "fullmatch" | "search" => {
                regex.captures(subject).map_or(Value::None, |captures| {
                    let groups = regex.capture_names().zip(captures.iter());
                    let groups = groups
                        .map(|(name, group)| (name.map(Name::from), group.map(|it| it.range())));
                    Value::native(Native::Match(Match {
                        subject: subject.into(),
                        groups: groups.collect(),
                    }))
                })
            }
            "findall" if subject.len() < 256 => {
                let item = |captures: Captures| match captures.len() {
                    len @ (1 | 2) => text(&captures, len - 1),
                    len => Value::tuple((1..len).map(|group| text(&captures, group)).collect()),
                };
                Value::list(regex.captures_iter(subject).map(item).collect())
            }
            "split" if regex.captures_len() == 1 && subject.len() < 256 => {
                Value::texts(Shape::List, regex.split(subject))
            }
            "sub" if subject.len() < 256 => {
                let new = arguments.at(0);
                let new = new.known().filter(|new| {
                    !new.contains('\\') && new.len() * subject.len() <= PYTHON_STRING_BYTES
                })?;
                Value::text(&regex.replace_all(subject, regex_lite::NoExpand(new)))
            }
            _ => return None,
        })
    }

    /// `found[key]`.
    pub(super) fn group_of(&self, found: &Value, key: &Value) -> Option<Value> {
        let Native::Match(Match { subject, groups }) = found.as_native()? else { return None };
        let (_, range) = match key {
            Value::Int(number) => groups.get(usize::try_from(*number).ok()?)?,
            _ => {
                groups.iter().find(|(name, _)| name.is_some() && name.as_deref() == key.known())?
            }
        };
        Some(range.clone().map_or(Value::None, |range| Value::text(&subject[range])))
    }

    pub(super) fn match_method(
        &self,
        found: &Value,
        name: &str,
        arguments: &Arguments,
    ) -> Option<Value> {
        let Native::Match(Match { groups, .. }) = found.as_native()? else { return None };
        let group =
            |number: usize| self.group_of(found, &Value::Int(number as i64)).unwrap_or_default();
        Some(match (name, arguments.len()) {
            ("group", 0) => group(0),
            ("group", 1) => self.group_of(found, &arguments.at(0))?,
            ("group", _) => Value::tuple(
                arguments
                    .in_order()
                    .map(|key| self.group_of(found, &key))
                    .collect::<Option<_>>()?,
            ),
            ("groups", 0) => Value::tuple((1..groups.len()).map(group).collect()),
            ("groupdict", 0) => {
                let named = groups
                    .iter()
                    .enumerate()
                    .filter_map(|(number, it)| Some((Value::Str(it.0.clone()?), group(number))));
                Value::dict(named.collect(), false)
            }
            ("start", 0) => Value::Int(groups[0].1.as_ref()?.start as i64),
            ("end", 0) => Value::Int(groups[0].1.as_ref()?.end as i64),
            _ => return None,
        })
    }
}
