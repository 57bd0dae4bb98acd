//! Shows where a TOML file is wrong, and guesses what was meant.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use anyhow::{Error, Result, anyhow};
use toml::Spanned;

use facts::base::text;

/// A string with its position in the file, so that a mistake can point at it.
pub type Text = Spanned<String>;

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub file: &'a Path,
    pub text: &'a str,
}

impl Source<'_> {
    pub fn explain(self, error: &toml::de::Error) -> Error {
        let (span, message) = (error.span().unwrap_or(0..0), error.message().trim_end());
        match suggestion(message, self.locate(span.start).content) {
            Some(hint) => self.mistake(span, format!("{message}\nhelp: {hint}")),
            None => self.mistake(span, message),
        }
    }

    /// Converts a value, and blames its place if that fails.
    pub fn check<T, U, E: Display>(
        self,
        value: &Spanned<T>,
        convert: impl FnOnce(&T) -> Result<U, E>,
    ) -> Result<U> {
        convert(value.get_ref()).map_err(|why| self.mistake(value.span(), format!("{why:#}")))
    }

    /// `FILE:LINE`
    pub fn place(self, span: Range<usize>) -> String {
        format!("{}:{}", self.file.display(), self.locate(span.start).line)
    }

    pub fn mistake(self, span: Range<usize>, message: impl Display) -> Error {
        let Position { line, before, content } = self.locate(span.start);
        let column = before.chars().count() + 1;
        let marked = self.text.get(span).and_then(|marked| marked.lines().next());
        let carets = "^".repeat(marked.unwrap_or_default().chars().count().max(1));
        let (gutter, content) = (" ".repeat(line.to_string().len()), content.replace('\t', " "));
        anyhow!(
            "line {line}, column {column}\n {line} | {content}\n {gutter} | {}{carets}\n{message}",
            " ".repeat(column - 1)
        )
    }

    fn locate(&self, offset: usize) -> Position<'_> {
        let head = &self.text[..self.text.floor_char_boundary(offset)];
        let start = head.rfind('\n').map_or(0, |end| end + 1);
        Position {
            line: head.matches('\n').count() + 1,
            before: &head[start..],
            content: self.text[start..].lines().next().unwrap_or_default(),
        }
    }
}

struct Position<'a> {
    line: usize,
    before: &'a str,
    content: &'a str,
}

/// From the wording of serde's and toml's errors; tests hold each of these to it.
fn suggestion(message: &str, line: &str) -> Option<String> {
    let quoted: Vec<_> = message.split('`').skip(1).step_by(2).collect();
    let says = |words| message.contains(words);
    let hint = match quoted[..] {
        _ if line.contains(['“', '”', '‘', '’']) => {
            "use straight quotes (\"), not curly ones"
        }
        ["off" | "ignore" | "allow", ..] if says("unknown variant") && says("`note`") => {
            "to turn a rule off, add an [[ignore]] with `rule` and `reason`"
        }
        [given, ref known @ ..] if says("unknown field") || says("unknown variant") => {
            return did_you_mean(given, known.iter().copied());
        }
        ["reason"] if says("missing field") => "say why this is acceptable: reason = \"...\"",
        _ if says("expected a sequence") && line.trim_start().starts_with('[') => {
            "this table can be repeated, so it takes double brackets, as in [[ignore]]"
        }
        _ if says("expected a sequence") => "put the value in brackets, as in [\"a\", \"b\"]",
        _ if says("map, expected a string") => "a key with dots needs quotes: \"libz.so.1\" = ...",
        _ if says("sequence, expected a string") => "give one value here, without brackets",
        _ if says("expected a string") || says("must be quoted") || says("invalid float") => {
            "put the value in quotes"
        }
        _ => return None,
    };
    Some(hint.to_owned())
}

pub fn did_you_mean<'a>(given: &str, known: impl Iterator<Item = &'a str>) -> Option<String> {
    let given = text::inert(given).to_lowercase();
    let likeness = known.map(|name| (strsim::jaro_winkler(&given, name), name));
    let (likeness, name) = likeness.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (likeness > 0.8).then(|| format!("did you mean `{name}`?"))
}
