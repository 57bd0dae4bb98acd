//! The environment of a project, in which `uv run` and its kin start a command.

use super::line::Line;
use crate::launch::container::Container;
use crate::launch::dialect::Dialect;
use crate::launch::options::Options;
use crate::launch::place::Places;
use crate::launch::shell::Activation;
use crate::tables::{Like, Spot, Starts};
use facts::base::{path, text};
use facts::image::Tree;
use loader::Environ;

/// The variables inside the environment that a launcher's row asks for. `None` if that is not found.
pub fn enter(container: Container, line: &Line, mut environ: Environ) -> Option<Environ> {
    let Line { row, options, .. } = line;
    let Some(places) = &row.environments else { return Some(environ) };
    let name = options.last(&row.name_options).unwrap_or("default");
    let program = container.tree.real_path(line.file);
    let mut from = environ.clone();
    if let Some(manifest) =
        options.last(&["-m", "--manifest-path"]).filter(|_| row.like == Some(Like::Pixi))
    {
        from.cwd = path::join(&environ.cwd, manifest);
    }
    let Some(prefix) = find_environment(container, places, name, &program, &from) else {
        return row.may_use_path.then_some(environ);
    };
    if container.conda_prefixes.contains(&prefix) {
        let how = if row.like == Some(Like::Pixi) { Activation::Pixi } else { Activation::Plain };
        return Some(
            container.prepared(Dialect::Bash, &environ, |it| it.activate(&prefix, how)).environ,
        );
    }
    environ.vars.insert("PATH".to_owned(), format!("{prefix}/bin:{}", environ.var("PATH")));
    environ.vars.insert("VIRTUAL_ENV".to_owned(), prefix);
    Some(environ)
}

/// The first place that is one environment, from the working directory or a directory above it.
fn find_environment(
    container: Container,
    spots: &[Spot],
    name: &str,
    program: &str,
    environ: &Environ,
) -> Option<String> {
    if !text::is_known(&environ.cwd) {
        return None;
    }
    for spot in spots {
        for dir in path::ancestors(&environ.cwd) {
            // A variable may hold a relative path too.
            let there = Environ { cwd: dir.to_owned(), ..environ.clone() };
            let mut found =
                Places::new(container, &there, program).with("{name}", name).expand(spot);
            found.retain(|prefix| container.tree.exists(&path::join(prefix, "bin")));
            if let [prefix] = &found[..] {
                return Some(container.tree.real_path(prefix));
            }
        }
    }
    None
}

/// Whether the runner first installs what the environment lacks.
pub fn installs(row: &Starts, options: &Options, environ: &Environ) -> bool {
    let mut variables = row.installs_unless.iter().filter_map(|name| name.strip_prefix('$'));
    !row.installs_unless.is_empty()
        && !options.has(&row.installs_unless)
        && variables.all(|name| matches!(environ.var(name), "" | "0" | "false"))
}

/// Puts Python before a script or a module. `None` for a script that gets an environment of its own.
pub fn with_python(
    tree: &Tree,
    options: &Options,
    environ: &Environ,
    mut command: Vec<String>,
) -> Option<Vec<String>> {
    if options.has(&["-m", "--module"]) {
        command.splice(..0, ["python".to_owned(), "-m".to_owned()]);
    } else if command[0].ends_with(".py") {
        let script = tree.node(&path::join(&environ.cwd, &command[0]));
        if script.and_then(|it| it.content()?.python()).is_some_and(|it| it.has_inline_metadata) {
            return None;
        }
        command.insert(0, "python".to_owned());
    }
    Some(command)
}

/// `None` if the text of one of the files is not known.
pub fn read_env_files(
    tree: &Tree,
    row: &Starts,
    options: &Options,
    environ: &mut Environ,
) -> Option<()> {
    let names = &row.env_file_options;
    let mut files: Vec<_> = options.values(names).map(str::to_owned).collect();
    if files.is_empty() {
        let lists = names.iter().filter_map(|name| Some(environ.var(name.strip_prefix('$')?)));
        files.extend(lists.flat_map(str::split_whitespace).map(str::to_owned));
    }
    // The process's own variables win over those of a file, and a later file over an earlier one.
    for file in files.iter().rev() {
        let text = tree.text(&path::join(&environ.cwd, file))?;
        for (name, value) in text.lines().filter_map(assignment) {
            environ.vars.insert_unless_set(name, value);
        }
    }
    Some(())
}

/// A line of a `.env` file. A value that is more than plain text is unknown.
pub fn assignment(line: &str) -> Option<(&str, String)> {
    let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
    let (name, value) = (name.trim(), value.split(" #").next()?.trim());
    let unquoted = ['"', '\''].iter().find_map(|&it| value.strip_prefix(it)?.strip_suffix(it));
    let value = unquoted.unwrap_or(value);
    let is_plain = !value.contains(['$', '\\', '"', '\'']);
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| (name, if is_plain { value.to_owned() } else { text::UNKNOWN.to_string() }))
}
