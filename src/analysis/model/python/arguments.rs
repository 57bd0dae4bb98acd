//! What the arguments of Python, and of a launcher such as uvicorn, tell it to run.

use crate::launch::{Given, Style, Syntax};
use crate::tables::{Argument, PythonLauncher};
use loader::Environ;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Main<'a> {
    Script(&'a str),
    Module(&'a str),
    Code(&'a str),
}

/// The options of the interpreter that bear on imports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags {
    pub ignores_environment: bool,
    pub skips_site: bool,
    pub skips_user_site: bool,
    /// The script's directory, or the working directory, is left off.
    pub has_safe_path: bool,
    /// What `-X lazy_imports` says of whether all imports are lazy.
    pub is_all_lazy: Option<bool>,
}

pub struct Invocation<'a> {
    pub main: Main<'a>,
    pub flags: Flags,
    /// The arguments for `main`.
    pub rest: &'a [String],
}

/// `None` if the interpreter reads standard input.
pub fn python_invocation(arguments: &[String]) -> Option<Invocation<'_>> {
    let valued = ["-m", "-c", "-W", "-X", "--check-hash-based-pycs"];
    let syntax = Syntax::new(Style::Letters).taking(1, &valued);
    let (mut scanner, mut flags) = (syntax.scan(arguments), Flags::default());
    let main = loop {
        let Some(Given { name, value, .. }) = scanner.option() else {
            break Main::Script(scanner.operand().filter(|script| *script != "-")?);
        };
        let name = name.as_str();
        flags.ignores_environment |= matches!(name, "-E" | "-I");
        flags.skips_site |= name == "-S";
        flags.skips_user_site |= matches!(name, "-s" | "-I");
        flags.has_safe_path |= matches!(name, "-P" | "-I");
        match name {
            "-V" | "-h" | "--version" | "--help" => return None,
            "-m" => break Main::Module(value?),
            "-c" => break Main::Code(value?),
            "-X" if let Some(mode) = value?.strip_prefix("lazy_imports=") => {
                flags.is_all_lazy = Some(mode == "all")
            }
            _ => {}
        }
    };
    Some(Invocation { main, flags, rest: scanner.rest() })
}

/// The word that names the application among a launcher's arguments. Not all of its options are
/// known, so a word behind one is only taken if it looks like an application or `exists`.
pub fn named_application(
    row: &PythonLauncher,
    arguments: &[String],
    exists: impl Fn(&str) -> bool,
    is_directory: impl Fn(&str) -> bool,
) -> Option<String> {
    let syntax = Syntax::new(Style::Usual)
        .taking(1, &row.other_options)
        .taking(1, &row.dir_options)
        .taking(1, &row.chdir_options);
    let mut scanner = syntax.scan(arguments);
    // Each comes with the option before it, if it may be that option's value.
    let mut operands = Vec::new();
    loop {
        let last = std::iter::from_fn(|| scanner.option()).last();
        let Some(word) = scanner.operand() else { break };
        operands.push((word, last.filter(|it| it.value.is_none()).map(|it| it.name)));
    }
    if !row.command_words.is_empty() && !operands.is_empty() {
        operands.remove(0);
    }
    let is_place = |word: &str| is_yaml(word) || is_directory(word);
    let place = operands.iter().find(|(word, option)| option.is_none() && is_place(word));
    let place =
        place.filter(|_| row.manifest.is_some() || row.imports_file).map(|it| it.0.to_owned());
    let named = match &row.runs {
        Argument::Itself => None,
        Argument::Handler => operands.first().map(|(word, _)| match word.rsplit_once('.') {
            Some((module, function)) => format!("{}:{function}", module.replace('/', ".")),
            None => (*word).to_owned(),
        }),
        Argument::Options(options) => given(arguments, options).pop(),
        Argument::Script => {
            let is_module = |option: &String| row.module_options.contains(option);
            let mut named = operands.iter().filter(|(word, _)| !word.contains("://"));
            named
                .find(|(word, option)| {
                    word.ends_with(".py") || option.as_ref().is_some_and(is_module)
                })
                .map(|(word, _)| (*word).to_owned())
        }
        Argument::Object => {
            if operands.iter().any(|(word, _)| is_object(word)) {
                operands.retain(|(word, _)| is_object(word));
            } else {
                operands
                    .retain(|(word, option)| is_dotted(word) && (option.is_none() || exists(word)));
            }
            if operands.len() > 1 {
                operands.retain(|(_, option)| option.is_none());
            }
            if let [(object, _)] = operands[..] { Some(object.to_owned()) } else { None }
        }
    };
    if named.as_deref().is_none_or(is_place) { place.or(named) } else { named }
}

/// The values of these options, whether written as `--option value` or `--option=value`. An option
/// that starts with `$` is a variable, and the others come after it.
pub fn values(arguments: &[String], options: &[String], environ: &Environ) -> Vec<String> {
    let variables = options.iter().filter_map(|option| environ.vars.get(option.strip_prefix('$')?));
    variables.cloned().chain(given(arguments, options)).collect()
}

fn given(arguments: &[String], options: &[String]) -> Vec<String> {
    let (all, _) = Syntax::new(Style::Usual).taking(1, options).scan(arguments).all();
    all.values(options).map(str::to_owned).collect()
}

fn is_name(part: &str) -> bool {
    part.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

/// `main:app` or `pkg.wsgi:create_app()`, but not `localhost:8000` or `unix:/run/app.sock`.
fn is_object(word: &str) -> bool {
    word.split_once(':').is_some_and(|(module, name)| is_name(module) && is_name(name))
}

pub fn is_yaml(file: &str) -> bool {
    file.ends_with(".yaml") || file.ends_with(".yml")
}

pub fn is_dotted(word: &str) -> bool {
    word.split('.').all(is_name) && word.chars().all(|c| c.is_alphanumeric() || "._-".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn options_of_the_interpreter_are_passed_over() {
        for (line, expected) in [
            ("-u -X dev -W ignore app.py -m x", Some(Main::Script("app.py"))),
            ("-um job --flag", Some(Main::Module("job"))),
            ("-Wignore -mjob", Some(Main::Module("job"))),
            ("-I -c pass", Some(Main::Code("pass"))),
            ("-i", None),
            ("-V app.py", None),
            ("- app.py", None),
        ] {
            assert_eq!(python_invocation(&words(line)).map(|it| it.main), expected, "{line}");
        }
    }

    #[test]
    fn a_letter_in_an_options_value_is_no_flag() {
        assert_eq!(python_invocation(&words("-uWIgnorES a.py")).unwrap().flags, Flags::default());
        assert!(python_invocation(&words("-uSm job")).unwrap().flags.skips_site);
    }
}
