//! `uv run` and its kin, which start a command in a project's environment.

use std::sync::Arc;

use super::follower::{Call, Follower};
use crate::graph::Heuristic;
use crate::tables::EnvironmentRunner;
use facts::base::{path, text};
use loader::Environ;

/// Each option with its value.
type Options<'w> = Vec<(&'w str, &'w str)>;

impl<'a> Follower<'a> {
    pub(super) fn runner(&self, name: &str) -> Option<&'a EnvironmentRunner> {
        self.container.tables.environment_runners.iter().find(|row| row.names.matches(name))
    }

    /// Returns whether the command could be followed.
    pub(super) fn run_in_project(
        &mut self,
        row: &EnvironmentRunner,
        arguments: &[String],
        call: &Call,
    ) -> bool {
        let mut environ = Environ::clone(&call.environ);
        let Some((options, mut command)) = split(row, arguments) else { return false };
        let value =
            |names: &[String]| options.iter().rfind(|it| names.iter().any(|name| name == it.0));
        if let Some((_, dir)) = value(&row.dir_options) {
            environ.cwd = path::join(&environ.cwd, dir);
        }
        if self.read_env_files(row, &options, &mut environ).is_none() {
            return false;
        }
        let name = value(&row.name_options).map_or("default", |(_, name)| name);
        let mut patterns = row.environments.iter().map(|pattern| pattern.replace("{name}", name));
        match patterns.find_map(|pattern| self.environment_at(&pattern, &environ)) {
            _ if value(&row.unfollowed_options).is_some() => return false,
            Some(prefix) if self.container.conda_prefixes.contains(&prefix) => {
                environ = self.container.activated(&environ, &prefix);
            }
            Some(prefix) => {
                environ
                    .vars
                    .insert("PATH".to_owned(), format!("{prefix}/bin:{}", environ.var("PATH")));
                environ.vars.insert("VIRTUAL_ENV".to_owned(), prefix);
            }
            None if row.may_use_path => {}
            None => return false,
        }

        if row.runs_scripts && value(&["-m".to_owned(), "--module".to_owned()]).is_some() {
            command.splice(..0, ["python".to_owned(), "-m".to_owned()]);
        } else if row.runs_scripts && command[0].ends_with(".py") {
            // Such a script is run in an environment that is made for it.
            let script = self.container.tree.node(&path::join(&environ.cwd, &command[0]));
            if script.and_then(|it| it.content()?.python()).is_some_and(|it| it.has_inline_metadata)
            {
                return false;
            }
            command.insert(0, "python".to_owned());
        }
        let is_set = |name: &String| match name.strip_prefix('$') {
            Some(variable) => !matches!(environ.var(variable), "" | "0" | "false"),
            None => options.iter().any(|(option, _)| option == name),
        };
        let installs = !row.installs_unless.is_empty() && !row.installs_unless.iter().any(is_set);
        let is_program = self.container.find_program(&command[0], &environ).is_some();
        if row.has_tasks && !is_program {
            return false;
        }
        let mut call = Call { environ: Arc::new(environ), ..call.clone() };
        call.installs_packages |= installs;
        if installs && !is_program {
            call = call.guessed(Heuristic::FilesAreUnchanged);
        }
        self.exec(&command, &call);
        true
    }

    /// `None` if the text of one of the files is not known.
    fn read_env_files(
        &self,
        row: &EnvironmentRunner,
        options: &Options,
        environ: &mut Environ,
    ) -> Option<()> {
        let names = &row.env_file_options;
        let given = options.iter().filter(|(option, _)| names.iter().any(|name| name == option));
        let mut files: Vec<_> = given.map(|(_, file)| (*file).to_owned()).collect();
        if files.is_empty() {
            let lists = names.iter().filter_map(|name| Some(environ.var(name.strip_prefix('$')?)));
            files.extend(lists.flat_map(str::split_whitespace).map(str::to_owned));
        }
        // The process's own variables win over those of a file, and a later file over an earlier one.
        for file in files.iter().rev() {
            let text = self.container.tree.text(&path::join(&environ.cwd, file))?;
            for (name, value) in text.lines().filter_map(assignment) {
                environ.vars.entry(name.to_owned()).or_insert(value);
            }
        }
        Some(())
    }

    /// The one environment that a row's pattern stands for.
    fn environment_at(&self, pattern: &str, environ: &Environ) -> Option<String> {
        let mut pattern = pattern.to_owned();
        if let Some(rest) = pattern.strip_prefix('$') {
            let (variable, below) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            pattern =
                format!("{}{below}", Some(environ.var(variable)).filter(|it| !it.is_empty())?);
        }
        let tree = self.container.tree;
        let mut dir = Some(environ.cwd.as_str()).filter(|dir| text::is_known(dir))?;
        loop {
            let place = path::join(dir, &pattern);
            let mut found = if place.ends_with("/*") { tree.glob(&place) } else { vec![place] };
            found.retain(|prefix| tree.exists(&path::join(prefix, "bin")));
            if found.len() == 1 {
                return Some(tree.real_path(&found[0]));
            } else if dir.len() <= 1 {
                return None;
            }
            dir = path::parent(dir);
        }
    }
}

/// A line of a `.env` file. A value that is more than plain text is unknown.
fn assignment(line: &str) -> Option<(&str, String)> {
    let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
    let (name, value) = (name.trim(), value.split(" #").next()?.trim());
    let unquoted = ['"', '\''].iter().find_map(|&it| value.strip_prefix(it)?.strip_suffix(it));
    let value = unquoted.unwrap_or(value);
    let is_plain = !value.contains(['$', '\\', '"', '\'']);
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| (name, if is_plain { value.to_owned() } else { text::UNKNOWN.to_string() }))
}

/// The options around `run` with their values, and the command that follows them.
fn split<'w>(
    row: &EnvironmentRunner,
    arguments: &'w [String],
) -> Option<(Options<'w>, Vec<String>)> {
    let valued = [&row.valued_options, &row.dir_options, &row.name_options, &row.env_file_options];
    let (mut options, mut words, mut is_run) = (Vec::new(), arguments.iter(), false);
    while let Some(word) = words.next() {
        if let Some(pair) = word.split_once('=').filter(|_| word.starts_with("--")) {
            options.push(pair);
        } else if valued.iter().any(|names| names.contains(word)) {
            options.push((word, words.next()?));
        } else if word.starts_with('-') {
            options.push((word, ""));
        } else if is_run {
            return Some((options, std::iter::once(word).chain(words).cloned().collect()));
        } else if word == "run" {
            is_run = true;
        } else {
            return None;
        }
    }
    None
}
