//! The two ways to write an ignore: an `[[ignore]]` table, and `--ignore`.

use anyhow::Result;
use serde::Deserialize;
use toml::Spanned;

use super::mistake::{Source, Text};
use super::rule_id::rule;
use analysis::policy::{Expiry, Ignore, Repositories, Selector};
use analysis::verdict::Verdict;

const KEYS: [&str; 5] = ["rule", "subject", "path", "package", "repository"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a `reason`")]
pub struct Table {
    rule: Option<Text>,
    subject: Option<Text>,
    path: Option<Text>,
    package: Option<Text>,
    repository: Option<Text>,
    reason: Text,
    expires: Option<Spanned<toml::Value>>,
}

pub fn resolve(table: &Spanned<Table>, source: Source) -> Result<Ignore> {
    let Table { rule, subject, path, package, repository, reason, expires } = table.get_ref();
    let mut selector = Selector::default();
    for (key, value) in KEYS.into_iter().zip([rule, subject, path, package, repository]) {
        if let Some(value) = value {
            source.check(value, |value| set(&mut selector, key, value))?;
        }
    }
    if selector.is_empty() {
        let why = "this would hide every finding; add `rule`, `subject`, `path` or `package`";
        return Err(source.mistake(table.span(), why));
    }
    let reason = source.check(reason, |reason| match reason.trim() {
        "" => Err("say why this is acceptable"),
        reason => Ok(reason.to_owned()),
    })?;
    let expires = expires.as_ref().map(|day| source.check(day, expiry)).transpose()?;
    Ok(Ignore { selector, reason, expires, place: source.place(table.span()) })
}

fn expiry(value: &toml::Value) -> Result<Expiry, String> {
    match value {
        toml::Value::String(day) => day.parse(),
        toml::Value::Datetime(day) => day.to_string().parse(),
        other => other.to_string().parse(),
    }
}

/// `RULE`, `RULE:SUBJECT`, a soname, an absolute path, or `KEY=VALUE,...`.
pub fn parse_flag(text: &str) -> Result<Ignore, String> {
    let mut selector = Selector::default();
    // A comma that no key follows belongs to a value, as in `path=/opt/{a,b}`.
    let mut pairs: Vec<(&str, String)> = Vec::new();
    for part in text.split(',') {
        match (part.split_once('=').filter(|(key, _)| KEYS.contains(key)), pairs.last_mut()) {
            (Some((key, value)), _) => pairs.push((key, value.to_owned())),
            (None, _) if part.contains('=') && !part.contains(['/', ':']) => {
                return Err(format!(
                    "the key in `{part}` is not rule, subject, path, package or repository"
                ));
            }
            (None, Some((_, value))) => value.extend([",", part]),
            (None, None) if part.starts_with('/') => pairs.push(("path", part.to_owned())),
            (None, None) => match part.split_once(':') {
                Some((id, subject)) => {
                    pairs.extend([("rule", id.to_owned()), ("subject", subject.to_owned())])
                }
                None if part.contains(".so") => pairs.push(("subject", part.to_owned())),
                None => pairs.push(("rule", part.to_owned())),
            },
        }
    }
    pairs.iter().try_for_each(|(key, value)| set(&mut selector, key, value))?;
    if selector.is_empty() {
        return Err("this would hide every finding; add rule, subject, path or package".to_owned());
    }
    let (reason, place) = ("given with --ignore".to_owned(), "--ignore".to_owned());
    Ok(Ignore { selector, reason, expires: None, place })
}

fn set(selector: &mut Selector, key: &str, value: &str) -> Result<(), String> {
    let was_set = match key {
        _ if value.is_empty() => return Err(format!("`{key}` is empty")),
        "rule" if value == Verdict::Unverified.name() => {
            selector.rule.replace(Verdict::Unverified.name()).is_some()
        }
        "rule" => selector.rule.replace(rule(value)?.id).is_some(),
        "subject" => selector.subject.replace(value.to_owned()).is_some(),
        "path" => selector.path.replace(value.parse()?).is_some(),
        "repository" => selector.repository.replace(Repositories(value.to_owned())).is_some(),
        _ => selector.package.replace(value.to_owned()).is_some(),
    };
    if was_set {
        Err(format!("`{key}` is given twice; use --ignore once for each"))
    } else {
        Ok(())
    }
}
