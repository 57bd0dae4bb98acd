//! An interpreter's options and operands, by its row.

use super::words;
use crate::launch::{Options, Style, Syntax};
use crate::tables::Interpreter;
use facts::base::text::is_known;
use facts::code::Language;
use loader::Environ;

#[derive(Default)]
pub struct CommandLine {
    /// As they were given.
    pub arguments: Vec<String>,
    pub options: Options,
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
        let words = [Self::words_of_variables(row, environ), arguments.to_vec()].concat();
        let syntax = syntax(row);
        let mut scanner = syntax.scan(&words);
        while let Some(option) = scanner.option().filter(|option| option.name != "--args") {
            let value = option.value.unwrap_or_default();
            let is_script = row.script_options.contains(&option.name);
            if row.code_options.contains(&option.name) {
                line.code.get_or_insert_default().extend([value, "\n"]);
            }
            line.options.push(option);
            if is_script {
                line.operands.push(value.to_owned());
                break;
            }
        }
        line.operands.extend_from_slice(scanner.rest());
        line.is_unfollowed = line.options.has(&row.unfollowed_options);
        let main = line.code.as_ref().or(line.operands.first());
        line.is_unfollowed |= main.is_some_and(|main| !is_known(main));
        line
    }

    pub fn words_of_variables(row: &Interpreter, environ: &Environ) -> Vec<String> {
        let values = row.option_variables.iter().map(|name| environ.var(name));
        values.flat_map(|value| words::of_variable(row.language, value)).collect()
    }
}

pub fn syntax(row: &Interpreter) -> Syntax<'_> {
    Syntax::new(if row.language == Language::Node { Style::Underscores } else { Style::Usual })
        .taking(1, &row.valued_options)
        .taking(1, &row.code_options)
        .taking(1, &row.script_options)
        .taking(1, &row.import_options)
        .taking(1, &row.path_options)
}
