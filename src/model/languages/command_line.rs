//! An interpreter's options and operands, by its row.

use crate::base::text::is_known;
use crate::code::Language;
use crate::loader::Environ;
use crate::tables::Interpreter;

#[derive(Default)]
pub struct CommandLine {
    /// Each with its value, which may be empty.
    options: Vec<(String, String)>,
    /// The file or the class to run, and its arguments.
    pub operands: Vec<String>,
    /// The code that is given instead of a file.
    pub code: Option<String>,
    /// An option or an unknown word leaves it open what is run.
    pub is_unfollowed: bool,
}

impl CommandLine {
    pub fn parse(row: &Interpreter, arguments: &[String], environ: &Environ) -> Self {
        let mut line = Self::default();
        let values = row.option_variables.iter().map(|name| environ.var(name));
        let mut words =
            values.flat_map(str::split_whitespace).chain(arguments.iter().map(String::as_str));
        let is_java = row.language == Language::Java;
        let names_code = |word: &str| {
            row.script_options.iter().chain(&row.path_options).any(|option| option == word)
        };
        while let Some(word) = words.next() {
            if word == "--" || word == "--args" {
                break;
            } else if !is_known(word)
                && !word.starts_with('-')
                && is_java
                && words.clone().any(names_code)
            {
                // In `java $OPTIONS -jar app.jar`, it can only be more options.
                continue;
            } else if !word.starts_with('-') {
                line.operands.push(word.to_owned());
                break;
            }
            let (name, value) = split(row, word);
            let value = value.or_else(|| takes_value(row, name).then(|| words.next())?);
            let (name, value) = (name.to_owned(), value.unwrap_or_default().to_owned());
            line.is_unfollowed |= row.unfollowed_options.contains(&name);
            if row.code_options.contains(&name) {
                line.code = Some(line.code.unwrap_or_default() + &value + "\n");
            } else if row.script_options.contains(&name) {
                line.operands.push(value.clone());
                line.options.push((name, value));
                break;
            }
            line.options.push((name, value));
        }
        line.operands.extend(words.map(str::to_owned));
        // Java reads more options from a file after an `@`.
        let main = line.code.as_ref().or(line.operands.first());
        line.is_unfollowed |= main.is_some_and(|main| !is_known(main) || main.starts_with('@'));
        line
    }

    pub fn values<'l, S: AsRef<str>>(&'l self, names: &'l [S]) -> impl Iterator<Item = &'l str> {
        let is_named = |name: &str| names.iter().any(|other| other.as_ref() == name);
        self.options.iter().filter(move |(name, _)| is_named(name)).map(|(_, value)| &value[..])
    }

    pub fn has<S: AsRef<str>>(&self, names: &[S]) -> bool {
        self.values(names).next().is_some()
    }
}

fn takes_value(row: &Interpreter, name: &str) -> bool {
    let lists = [
        &row.valued_options,
        &row.code_options,
        &row.script_options,
        &row.import_options,
        &row.path_options,
    ];
    lists.iter().any(|list| list.iter().any(|option| option == name))
}

/// A value is joined to a long option by `=`, and to a short one by nothing.
fn split<'w>(row: &Interpreter, word: &'w str) -> (&'w str, Option<&'w str>) {
    if word.starts_with("--") {
        return word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
    }
    match word.split_at_checked(2) {
        Some((name, value)) if !value.is_empty() && takes_value(row, name) => (name, Some(value)),
        _ => (word, None),
    }
}
