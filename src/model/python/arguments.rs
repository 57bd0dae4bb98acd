//! What the arguments of Python, and of a launcher such as uvicorn, tell it to run.

use crate::loader::Environ;
use crate::tables::{Argument, PythonLauncher};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Main<'a> {
    Script(&'a str),
    Module(&'a str),
    Code(&'a str),
}

/// What the interpreter runs, and the arguments for that. `None` if it reads standard input.
pub fn of_python(arguments: &[String]) -> Option<(Main<'_>, &[String])> {
    let mut rest = arguments;
    loop {
        let (word, after) = rest.split_first()?;
        rest = after;
        let letters = match word.strip_prefix('-') {
            None => return Some((Main::Script(word), rest)),
            Some("") => return None,
            Some("-check-hash-based-pycs") => {
                rest = rest.get(1..)?;
                continue;
            }
            Some(long) if long.starts_with('-') => continue,
            Some(letters) => letters,
        };
        // Letters may be run together, as in `-um`. The first that takes a value ends them.
        let Some(at) = letters.find(['m', 'c', 'W', 'X']) else { continue };
        let mut value = &letters[at + 1..];
        if value.is_empty() {
            let (next, after) = rest.split_first()?;
            (value, rest) = (next, after);
        }
        match &letters[at..=at] {
            "m" => return Some((Main::Module(value), rest)),
            "c" => return Some((Main::Code(value), rest)),
            _ => {}
        }
    }
}

/// The application that a launcher's arguments name.
pub fn of_launcher<'a>(
    row: &PythonLauncher,
    arguments: &'a [String],
    environ: &'a Environ,
) -> Option<Main<'a>> {
    let others = values(arguments, &row.other_options);
    let mut operands = arguments
        .iter()
        .map(String::as_str)
        .filter(|word| !word.starts_with('-') && !others.contains(word));
    let in_arguments = match &row.runs {
        Argument::Object => {
            only_object(arguments, operands.filter(|word| is_object(word)).collect())
        }
        Argument::Script => operands.find(|word| word.ends_with(".py")),
        Argument::Options(options) => values(arguments, options).pop(),
    };
    let in_variable = row.variable.as_ref().and_then(|name| environ.vars.get(name));
    let named = in_arguments.or(in_variable.map(String::as_str))?;
    let module = named.split(':').next().unwrap_or(named);
    Some(if module.ends_with(".py") { Main::Script(module) } else { Main::Module(module) })
}

/// The values of these options, whether written as `--option value` or `--option=value`.
pub fn values<'a>(arguments: &'a [String], options: &[String]) -> Vec<&'a str> {
    let mut values = Vec::new();
    for (position, word) in arguments.iter().enumerate() {
        let (option, joined) =
            word.split_once('=').map_or((&word[..], None), |(a, b)| (a, Some(b)));
        if options.iter().any(|known| known == option) {
            values.extend(joined.or(arguments.get(position + 1).map(String::as_str)));
        }
    }
    values
}

/// Of several words that look like an application, those that follow an option are its values.
fn only_object<'a>(arguments: &[String], mut objects: Vec<&'a str>) -> Option<&'a str> {
    if objects.len() > 1 {
        for pair in arguments.windows(2) {
            if pair[0].starts_with('-') && !pair[0].contains('=') {
                objects.retain(|object| *object != pair[1]);
            }
        }
    }
    if let [object] = objects[..] { Some(object) } else { None }
}

/// `main:app` or `pkg.wsgi:create_app()`, but not `localhost:8000` or `unix:/run/app.sock`.
fn is_object(word: &str) -> bool {
    let is_name = |part: &str| part.starts_with(|c: char| c.is_alphabetic() || c == '_');
    word.split_once(':').is_some_and(|(module, name)| is_name(module) && is_name(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_of_the_interpreter_are_passed_over() {
        for (line, expected) in [
            ("-u -X dev -W ignore app.py -m x", Some(Main::Script("app.py"))),
            ("-um job --flag", Some(Main::Module("job"))),
            ("-Wignore -mjob", Some(Main::Module("job"))),
            ("-I -c pass", Some(Main::Code("pass"))),
            ("-i", None),
            ("- app.py", None),
        ] {
            let arguments: Vec<_> = line.split(' ').map(str::to_owned).collect();
            assert_eq!(of_python(&arguments).map(|(main, _)| main), expected, "{line}");
        }
    }
}
