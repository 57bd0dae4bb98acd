//! An interpreter's options and operands, by its row.

use super::words;
use crate::tables::Interpreter;
use facts::base::text::is_known;
use facts::code::Language;
use loader::Environ;

#[derive(Default)]
pub struct CommandLine {
    /// As they were given.
    pub arguments: Vec<String>,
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
        let mut line = Self { arguments: arguments.to_vec(), ..Self::default() };
        // Java's launcher has rules of its own, which `java_launcher` follows.
        if row.language == Language::Java {
            return line;
        }
        let more = Self::words_of_variables(row, environ);
        let mut words = more.iter().chain(arguments).map(String::as_str);
        while let Some(word) = words.next() {
            if word == "--" || word == "--args" {
                break;
            } else if !word.starts_with('-') {
                line.operands.push(word.to_owned());
                break;
            }
            let (name, value) = split(row, word);
            // Node takes an underscore in an option's name for a hyphen.
            let name = if row.language == Language::Node {
                name.replace('_', "-")
            } else {
                name.to_owned()
            };
            let value = value.or_else(|| takes_value(row, &name).then(|| words.next())?);
            let value = value.unwrap_or_default().to_owned();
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
        let main = line.code.as_ref().or(line.operands.first());
        line.is_unfollowed |= main.is_some_and(|main| !is_known(main));
        line
    }

    pub fn words_of_variables(row: &Interpreter, environ: &Environ) -> Vec<String> {
        let values = row.option_variables.iter().map(|name| environ.var(name));
        values.flat_map(|value| words::of_variable(row.language, value)).collect()
    }

    pub fn values<'l, S: AsRef<str>>(&'l self, names: &'l [S]) -> impl Iterator<Item = &'l str> {
        let is_named = |name: &str| names.iter().any(|other| other.as_ref() == name);
        self.options.iter().filter(move |(name, _)| is_named(name)).map(|(_, value)| &value[..])
    }

    pub fn has<S: AsRef<str>>(&self, names: &[S]) -> bool {
        self.values(names).next().is_some()
    }
}

pub fn takes_value(row: &Interpreter, name: &str) -> bool {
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
    if takes_value(row, word) {
        return (word, None);
    } else if word.starts_with("--") {
        return word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
    }
    match word.split_at_checked(2) {
        Some((name, value)) if !value.is_empty() && takes_value(row, name) => (name, Some(value)),
        _ => (word, None),
    }
}
