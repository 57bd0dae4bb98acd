//! Expands `$name` and `${...}`.

use super::choice;
use super::field::{Field, Piece};
use super::machine::{Shell, Want};
use super::state::SavedStatus;
use super::syntax::{Operator, Parameter, PartKind, Word, is_name};
use facts::base::text::{self, UNKNOWN};

/// The shell sets these anew for each run.
const VOLATILE: [&str; 15] = [
    "$",
    "_",
    "RANDOM",
    "SRANDOM",
    "SECONDS",
    "PPID",
    "BASHPID",
    "LINENO",
    "SHLVL",
    "PIPESTATUS",
    "BASH_REMATCH",
    "BASH_VERSINFO",
    "EPOCHSECONDS",
    "HOSTTYPE",
    "MACHTYPE",
];

fn unknown() -> Vec<String> {
    vec![UNKNOWN.to_string()]
}

impl Shell<'_> {
    pub(super) fn expand_parameter(
        &mut self,
        parameter: &Parameter,
        is_quoted: bool,
        pieces: &mut Vec<Piece>,
    ) {
        let Parameter { name, index, is_indirect, operation } = parameter;
        let mut values = self.parameter(name, index.as_deref());
        let mut name = name.clone();
        if *is_indirect {
            name = values.concat();
            let is_plain = index.is_none() && (is_name(&name) || name.parse::<usize>().is_ok());
            values = if is_plain { self.parameter(&name, None) } else { unknown() };
        }
        let selector = index.as_deref().unwrap_or(&name);
        let is_list = matches!(selector, "@" | "*");
        let values = match operation {
            // `set -u` stops the script until the user supplies the variable.
            None if values.is_empty() && !is_list && self.state.options.nounset => {
                self.demand(&name)
            }
            None => values,
            Some((operator, word)) => match self.operate(&name, is_list, values, *operator, word) {
                Some(values) => values,
                None => {
                    pieces.extend(is_quoted.then(|| Piece::Quoted(String::new())));
                    return self.expand(word, Piece::Expanded, pieces);
                }
            },
        };
        if is_quoted && selector != "@" {
            let separators = self.state.get("IFS").unwrap_or(" ");
            let separator: String = separators.chars().take(1).collect();
            let joined = values.join(&separator);
            return pieces.push(Piece::Quoted(if is_list {
                choice::plain(&joined)
            } else {
                joined
            }));
        }
        for (position, value) in values.into_iter().enumerate() {
            if position > 0 {
                pieces.push(Piece::Break);
            }
            pieces.push(if is_quoted { Piece::Quoted(value) } else { Piece::Expanded(value) });
        }
    }

    fn demand(&mut self, name: &str) -> Vec<String> {
        self.excuses += 1;
        if is_name(name) && !self.context.is_start_up {
            self.demanded.push(name.to_owned());
            self.assign(name, unknown());
        }
        unknown()
    }

    /// Its values; none if it is unset.
    pub(super) fn parameter(&mut self, name: &str, index: Option<&str>) -> Vec<String> {
        let values = match self.special_parameter(name) {
            Some(values) => values,
            None => match self.state.variable(name) {
                Some(variable) if !variable.values.is_empty() => variable.values.clone(),
                _ if self.state.has_lost_track || name == "HOSTNAME" => unknown(),
                None if self.container.may_be_given(name) => unknown(),
                _ => Vec::new(),
            },
        };
        if is_name(name) && values.iter().all(String::is_empty) {
            self.wants.push(Want::Variable(name.to_owned()));
        } else if !is_name(name)
            && self.state.arguments.is_empty()
            && !matches!(name, "?" | "0" | "!" | "$" | "-")
        {
            self.wants.push(Want::Arguments);
        }
        self.steps += values.len() / 16;
        match index {
            _ if matches!(name, "@" | "*") => values,
            Some("@" | "*") => values,
            None => values.into_iter().take(1).collect(),
            Some(index) => match self.calculate(&index.replace('$', "")).map(usize::try_from) {
                Some(Ok(position)) => self.element(&values, position),
                _ => unknown(),
            },
        }
    }

    /// An unknown element may stand for any number of them, which moves those behind it.
    fn element(&self, values: &[String], position: usize) -> Vec<String> {
        if !values.iter().take(position).all(|value| text::is_known(value)) {
            return unknown();
        }
        match values.get(position) {
            Some(value) if self.is_list_choice(value) => unknown(),
            value => value.cloned().into_iter().collect(),
        }
    }

    fn is_list_choice(&self, value: &str) -> bool {
        let values = self.choices.first_in(value).map_or(&[][..], |(_, values)| values);
        values.iter().any(|value| value.contains(choice::FIELD_BREAK))
    }

    fn special_parameter(&self, name: &str) -> Option<Vec<String>> {
        let arguments = &self.state.arguments;
        let is_like_bash = self.dialect.has_arrays();
        let value = match name {
            "@" | "*" => return Some(arguments.to_vec()),
            "0" => Some(self.name.clone()),
            "#" if arguments.iter().all(|it| text::is_known(it)) => {
                Some(arguments.len().to_string())
            }
            "#" => None,
            "?" => self.state.status.code.number().map(|number| number.to_string()),
            "-" => Some(self.option_letters()),
            "PWD" => Some(self.state.cwd().to_owned()),
            "BASH_SOURCE" if is_like_bash => return Some(self.source_names()),
            "FUNCNAME" if is_like_bash => {
                let names = self.frames.iter().rev().map(|frame| frame.name.clone());
                return Some(names.chain(["main".to_owned()]).collect());
            }
            "UID" | "EUID" if is_like_bash && self.state.get(name).is_none() => {
                Some(self.uid.to_string())
            }
            _ if VOLATILE.contains(&name) => None,
            _ => return Some(self.element(arguments, name.parse::<usize>().ok()?.checked_sub(1)?)),
        };
        Some(value.map_or_else(unknown, |value| vec![value]))
    }

    /// Scripts compare `BASH_SOURCE` with `$0` to see whether they are sourced.
    fn source_names(&self) -> Vec<String> {
        let Some(script) = &self.script else { return Vec::new() };
        let is_own = **script == *self.name || script.ends_with(self.name.trim_start_matches('.'));
        let mut names = vec![if is_own { self.name.clone() } else { script.to_string() }];
        names.extend(self.frames.first().map(|_| UNKNOWN.to_string()));
        names
    }

    fn option_letters(&self) -> String {
        let options = self.state.options;
        let letters = [(options.errexit, 'e'), (options.noglob, 'f'), (options.nounset, 'u')];
        let set = letters.into_iter().filter(|(is_set, _)| *is_set).map(|(_, letter)| letter);
        set.chain(if self.is_interactive { "himBH" } else { "hB" }.chars()).collect()
    }

    /// The status that a variable holds, or `$?`.
    pub(super) fn saved_status(&self, name: &str) -> Option<SavedStatus> {
        let reach = self.state.reach;
        let mut saved = if name == "?" {
            SavedStatus { status: self.state.status.clone(), reach, work: self.state.work.clone() }
        } else {
            SavedStatus::clone(self.state.variable(name)?.saved.as_ref()?)
        };
        // Runs that failed back then may have gone other ways since.
        if saved.reach != reach {
            saved.status.failing_branches.clear();
        }
        saved.status.compared = None;
        Some(saved)
    }

    pub(super) fn status_in(&self, field: &Field) -> Option<SavedStatus> {
        self.saved_status(field.variable.as_deref()?)
    }

    /// `None` if the result is the operator's word itself.
    fn operate(
        &mut self,
        name: &str,
        is_list: bool,
        values: Vec<String>,
        operator: Operator,
        word: &Word,
    ) -> Option<Vec<String>> {
        let value = values.join(" ");
        let is_unset = |colon: bool| match self.choices.is_empty(&value) {
            _ if values.is_empty() => Some(true),
            Some(is_empty) => Some(is_empty && colon),
            None => None,
        };
        let result = match operator {
            Operator::Default { colon } | Operator::Assign { colon } => {
                let assigns = matches!(operator, Operator::Assign { .. });
                let value = match is_unset(colon) {
                    Some(false) => return Some(values),
                    Some(true) if !assigns => return None,
                    Some(true) => self.field(word).text,
                    None => self.value_or_default(&value, word),
                };
                if assigns {
                    self.assign_one(name, &value);
                }
                Some(value)
            }
            Operator::Alternative { colon } => match is_unset(colon) {
                Some(true) => return Some(Vec::new()),
                Some(false) => return None,
                // `${PATH:+:$PATH}` must not hide the directories next to it.
                None if extends_list(word) => return None,
                None => None,
            },
            Operator::Demand { colon } if is_unset(colon) == Some(true) => {
                return Some(self.demand(name));
            }
            Operator::Demand { .. } => return Some(values),
            Operator::Length if !text::is_known(&value) => None,
            Operator::Length if is_list => Some(values.len().to_string()),
            Operator::Length => value.is_ascii().then(|| value.len().to_string()),
            Operator::Slice if !text::is_known(&value) => None,
            Operator::Slice if is_list => {
                let zeroth = matches!(name, "@" | "*").then(|| self.name.clone());
                let items: Vec<_> = zeroth.into_iter().chain(values).collect();
                return Some(slice(&items, &self.field(word).text).unwrap_or_else(unknown));
            }
            Operator::Slice => {
                let chars: Vec<_> = value.chars().collect();
                slice(&chars, &self.field(word).text).map(String::from_iter)
            }
            _ if values.len() > 1 => None,
            _ if values.is_empty() => return Some(values),
            Operator::TrimPrefix { longest } | Operator::TrimSuffix { longest } => {
                let is_prefix = matches!(operator, Operator::TrimPrefix { .. });
                self.steps += value.len().min(4096).pow(2) / 1024;
                trim(&value, &self.field(word), is_prefix, longest)
            }
            Operator::Replace { all } => self.replace(&value, word, all),
        };
        Some(result.map_or_else(unknown, |result| vec![result]))
    }

    /// For a variable that may or may not be set.
    fn value_or_default(&mut self, value: &str, default: &Word) -> String {
        let has_effects = default.0.iter().any(|part| !matches!(part.kind, PartKind::Literal(_)));
        if has_effects {
            self.each_of(2, &mut |shell, way| {
                if way == 0 {
                    shell.field(default);
                }
            });
            return UNKNOWN.to_string();
        }
        let default = self.field(default).text;
        self.choices.one_of(&[value, &default])
    }

    fn replace(&mut self, value: &str, word: &Word, all: bool) -> Option<String> {
        // Only a slash that is written without quotes ends the pattern.
        let mut sides = [Word::default(), Word::default()];
        let mut side = 0;
        for part in &word.0 {
            match &part.kind {
                PartKind::Literal(text) if side == 0 && !part.is_quoted && text.contains('/') => {
                    let (from, to) = text.split_once('/')?;
                    sides[0].push(from, false);
                    sides[1].push(to, false);
                    side = 1;
                }
                _ => sides[side].0.push(part.clone()),
            }
        }
        let (from, to) = (self.field(&sides[0]).text, self.field(&sides[1]).text);
        let is_plain = !from.is_empty()
            && text::is_known(&from)
            && !from.contains(['*', '?', '[', '#', '%', '\\', '('])
            && !to.contains(['&', '\\', '~']);
        let is_exact = text::is_known(value) || (all && value.contains(':'));
        let fits = value.len().saturating_mul(to.len()) < 1 << 20;
        let count = if all { usize::MAX } else { 1 };
        (is_plain && is_exact && fits).then(|| choice::plain(value).replacen(&from, &to, count))
    }
}

fn extends_list(word: &Word) -> bool {
    let is_colon = |kind: &PartKind| matches!(kind, PartKind::Literal(text) if text == ":");
    word.0.iter().any(|part| is_colon(&part.kind))
}

/// `bounds` is `OFFSET` or `OFFSET:LENGTH`.
fn slice<T: Clone>(items: &[T], bounds: &str) -> Option<Vec<T>> {
    let (offset, len) = match bounds.split_once(':') {
        Some((offset, len)) => (offset, len.trim().parse().ok()?),
        None => (bounds, usize::MAX),
    };
    Some(items.iter().skip(offset.trim().parse().ok()?).take(len).cloned().collect())
}

fn trim(value: &str, pattern: &Field, is_prefix: bool, longest: bool) -> Option<String> {
    // Cutting a separator off a search path must not lose its known directories.
    if matches!(pattern.text.as_str(), ":" | "/") {
        let value = choice::plain(value);
        let cut = if is_prefix {
            value.strip_prefix(&pattern.text)
        } else {
            value.strip_suffix(&pattern.text)
        };
        return Some(cut.unwrap_or(&value).to_owned());
    }
    if !text::is_known(value) {
        return None;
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
