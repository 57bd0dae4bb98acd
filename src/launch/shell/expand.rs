//! Expands words into fields.

use super::Shell;
use super::syntax::{Operator, PartKind, Word};
use crate::base::text::{self, UNKNOWN};
use crate::base::wildcard::wildcard;
use crate::base::{limits, path};

const MOST_FIELDS: usize = 4096;
/// Longer values are not searched for a pattern, which takes quadratic time.
const MATCHED_BYTES: usize = 4096;

#[derive(Clone, Default)]
pub struct Field {
    pub text: String,
    /// The same, with what was quoted escaped.
    pub pattern: String,
}

impl Field {
    fn push(&mut self, text: &str, is_quoted: bool) {
        if self.text.len() + text.len() > limits::SHELL_VALUE_BYTES {
            *self = Self { text: UNKNOWN.to_string(), pattern: UNKNOWN.to_string() };
            return;
        }
        self.text.push_str(text);
        for c in text.chars() {
            self.pattern
                .extend((is_quoted && "*?[\\(".contains(c)).then_some('\\').into_iter().chain([c]));
        }
    }

    /// The plain patterns that one with an `@(a|b)` in it stands for.
    fn patterns(&self) -> Vec<String> {
        let group = self
            .pattern
            .split_once("@(")
            .and_then(|(before, rest)| Some((before, rest.split_once(')')?)));
        match group {
            Some((before, (choices, after))) => {
                choices.split('|').take(16).map(|choice| [before, choice, after].concat()).collect()
            }
            None => vec![self.pattern.clone()],
        }
    }

    /// `None` if it cannot be known.
    pub fn matches(&self, text: &str) -> Option<bool> {
        let is_known = text::is_known(text)
            && text::is_known(&self.pattern)
            && text.len().max(self.pattern.len()) <= MATCHED_BYTES;
        (is_known || self.pattern == "*")
            .then(|| self.patterns().iter().any(|pattern| wildcard(pattern, text)))
    }
}

impl Shell<'_> {
    /// With splitting and file name patterns, as for a command's arguments.
    pub(super) fn fields(&mut self, words: &[Word]) -> Vec<String> {
        let mut texts = Vec::new();
        for word in words {
            let mut fields = vec![None];
            self.expand(word, false, true, &mut fields);
            for field in fields.into_iter().flatten() {
                let keeps_unmatched = !self.state.drops_unmatched_patterns;
                let files =
                    self.files(&field).filter(|files| !(files.is_empty() && keeps_unmatched));
                texts.extend(files.unwrap_or_else(|| vec![field.text]));
            }
            texts.truncate(MOST_FIELDS);
        }
        texts
    }

    /// As one field, as for an assignment.
    pub(super) fn field(&mut self, word: &Word) -> Field {
        let mut fields = vec![None];
        self.expand(word, false, false, &mut fields);
        fields.pop().flatten().unwrap_or_default()
    }

    /// `None` if the field is no pattern.
    fn files(&mut self, field: &Field) -> Option<Vec<String>> {
        if !field.pattern.contains(['*', '?'])
            || field.pattern.contains('\\')
            || !text::is_known(&field.text)
        {
            return None;
        }
        let (tree, cwd) = (self.container.tree, &self.state.cwd);
        let mut files: Vec<_> = field
            .patterns()
            .iter()
            .flat_map(|pattern| tree.glob(&path::join(cwd, pattern)))
            .collect();
        files.sort();
        self.steps += files.len() + 16;
        let as_written = |file: &String| {
            path::below(file, cwd)
                .filter(|_| !field.text.starts_with('/'))
                .unwrap_or(file)
                .to_owned()
        };
        Some(files.iter().map(as_written).collect())
    }

    /// The last of `fields` is the one being written; `None` until something is.
    fn expand(
        &mut self,
        word: &Word,
        is_quoted: bool,
        splits: bool,
        fields: &mut Vec<Option<Field>>,
    ) {
        let push = |fields: &mut Vec<Option<Field>>, text: &str, is_quoted| {
            fields
                .last_mut()
                .into_iter()
                .for_each(|last| last.get_or_insert_default().push(text, is_quoted));
        };
        for (position, part) in word.0.iter().enumerate() {
            let is_quoted = is_quoted || part.is_quoted;
            let (values, are_separate) = match &part.kind {
                PartKind::Literal(text) => {
                    let tilde = text.strip_prefix('~').filter(|rest| {
                        position == 0 && !is_quoted && (rest.is_empty() || rest.starts_with('/'))
                    });
                    if tilde.is_some() {
                        push(fields, self.state.get("HOME").unwrap_or("~"), true);
                    }
                    push(fields, tilde.unwrap_or(text), is_quoted);
                    continue;
                }
                PartKind::Opaque => (vec![UNKNOWN.to_string()], false),
                PartKind::Output(commands) => (vec![self.output_of(commands)], false),
                PartKind::Parameter { name, index, operation } => {
                    let values = self.parameter(name, index.as_deref());
                    let values = match operation {
                        None => values,
                        Some((operator, word)) => match self.operate(name, values, *operator, word)
                        {
                            Some(values) => values,
                            None => {
                                if is_quoted {
                                    push(fields, "", true);
                                }
                                self.expand(word, is_quoted, splits, fields);
                                continue;
                            }
                        },
                    };
                    (values, name == "@" || index.as_deref() == Some("@"))
                }
            };
            self.steps +=
                values.iter().map(|value| value.len() / 1024).sum::<usize>() + values.len() / 16;
            if !splits || (is_quoted && !are_separate) {
                push(fields, &values.join(" "), is_quoted);
                continue;
            }
            let separators: Vec<char> =
                self.state.get("IFS").unwrap_or(" \t\n").chars().filter(|_| !is_quoted).collect();
            for (n, piece) in values
                .iter()
                .flat_map(|value| value.split(&separators[..]))
                .take(MOST_FIELDS)
                .enumerate()
            {
                fields.extend((n > 0).then_some(None));
                if is_quoted || !piece.is_empty() {
                    push(fields, piece, is_quoted);
                }
            }
        }
    }

    /// Nothing if it is unset.
    fn parameter(&self, name: &str, index: Option<&str>) -> Vec<String> {
        let arguments = &self.state.arguments;
        let one = |value: &str| vec![value.to_owned()];
        match name {
            "@" | "*" => arguments.iter().skip(1).cloned().collect(),
            "#" if arguments.iter().all(|argument| text::is_known(argument)) => {
                one(&arguments.len().saturating_sub(1).to_string())
            }
            "?" if self.status == Some(true) => one("0"),
            "-" => one(if self.is_interactive { "himBH" } else { "hB" }),
            "#" | "?" | "$" | "!" | "RANDOM" | "HOSTNAME" | "SECONDS" | "PPID" => {
                one(&UNKNOWN.to_string())
            }
            "PWD" => one(&self.state.cwd),
            "BASH_SOURCE" => one(&self.script),
            "UID" | "EUID" => one(&self.container.user.uid.to_string()),
            _ => match (name.parse::<usize>(), self.state.variables.get(name), index) {
                (Ok(position), ..) => arguments.get(position).cloned().into_iter().collect(),
                (_, None, _) => Vec::new(),
                (_, Some(variable), Some("@" | "*")) => variable.values.clone(),
                (_, Some(variable), _) => match index.map_or(Ok(0), str::parse::<usize>) {
                    Ok(index) => variable.values.get(index).cloned().into_iter().collect(),
                    Err(_) => one(&UNKNOWN.to_string()),
                },
            },
        }
    }

    /// `None` if the result is the operator's word itself.
    fn operate(
        &mut self,
        name: &str,
        values: Vec<String>,
        operator: Operator,
        word: &Word,
    ) -> Option<Vec<String>> {
        let value = values.join(" ");
        let is_unset = |colon| values.is_empty() || (colon && value.is_empty());
        let result = match operator {
            Operator::Default { colon } => return (!is_unset(colon)).then_some(values),
            Operator::Alternative { colon } => return is_unset(colon).then(Vec::new),
            Operator::Assign { colon } if is_unset(colon) => {
                let value = self.field(word).text;
                self.assign(name, vec![value.clone()]);
                Some(value)
            }
            // The user is expected to supply it.
            Operator::Demand if is_unset(true) => None,
            Operator::Assign { .. } | Operator::Demand => return Some(values),
            Operator::Length => text::is_known(&value)
                .then(|| if values.len() == 1 { value.len() } else { values.len() }.to_string()),
            Operator::Slice if matches!(name, "@" | "*") => {
                match slice(&self.state.arguments.clone(), &self.field(word).text) {
                    Some(arguments) => return Some(arguments),
                    None => None,
                }
            }
            Operator::Slice => {
                let chars: Vec<_> = value.chars().collect();
                slice(&chars, &self.field(word).text)
                    .filter(|_| text::is_known(&value))
                    .map(String::from_iter)
            }
            Operator::TrimPrefix { longest } | Operator::TrimSuffix { longest } => {
                let is_prefix = matches!(operator, Operator::TrimPrefix { .. });
                self.steps += value.len() / 16;
                trim(&value, &self.field(word), is_prefix, longest)
            }
            Operator::Replace { all } => {
                let given = self.field(word);
                let (from, to) = given.text.split_once('/').unwrap_or((&given.text, ""));
                let is_plain = !from.is_empty()
                    && !from.contains(['*', '?', '[', '#', '%'])
                    && value.len() * to.len() < 1 << 20;
                is_plain.then(|| value.replacen(from, to, if all { usize::MAX } else { 1 }))
            }
        };
        Some(vec![result.unwrap_or_else(|| UNKNOWN.to_string())])
    }
}

/// `bounds` is `OFFSET` or `OFFSET:LENGTH`.
fn slice<T: Clone>(items: &[T], bounds: &str) -> Option<Vec<T>> {
    let (offset, len) =
        bounds.split_once(':').map_or((bounds, None), |(offset, len)| (offset, Some(len)));
    let len = len.map_or(Ok(usize::MAX), |len| len.trim().parse()).ok()?;
    Some(items.iter().skip(offset.trim().parse().ok()?).take(len).cloned().collect())
}

fn trim(value: &str, pattern: &Field, is_prefix: bool, longest: bool) -> Option<String> {
    // Cutting a separator off a search path must not lose its known directories.
    if !pattern.pattern.contains(['*', '?', '[']) {
        let cut = if is_prefix {
            value.strip_prefix(&pattern.text)
        } else {
            value.strip_suffix(&pattern.text)
        };
        return Some(cut.unwrap_or(value).to_owned());
    }
    let mut cuts: Vec<_> = value.char_indices().map(|(at, _)| at).chain([value.len()]).collect();
    if is_prefix == longest {
        cuts.reverse();
    }
    for (head, tail) in cuts.into_iter().map(|at| value.split_at(at)) {
        let (cut, kept) = if is_prefix { (head, tail) } else { (tail, head) };
        if pattern.matches(cut)? {
            return Some(kept.to_owned());
        }
    }
    Some(value.to_owned())
}
