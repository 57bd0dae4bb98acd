//! Starts the commands that a program's `requires` rows name.

use std::sync::Arc;

use super::follower::{Call, Caller, Follower};
use crate::graph::Step;
use crate::launch::container::Container;
use crate::launch::options::{Style, Syntax};
use crate::launch::place::Places;
use crate::tables::{PythonFiles, Surroundings};
use facts::base::{path, wildcard};
use loader::Environ;

impl Follower<'_> {
    /// Starts the commands that a program or a script needs, besides any that it hands over to.
    pub(super) fn start_required(&mut self, file: &str, arguments: &[String], call: &Call) {
        if call.is_understood {
            return;
        }
        let tree = self.files.tree.clone();
        let container = Container { tree: &tree, ..self.container };
        for row in
            self.container.tables.requires.iter().filter(|it| it.is_for_command(file, arguments))
        {
            let real = container.tree.real_path(file);
            let places =
                Places::new(container, &call.environ, &real).relative_to([path::parent(&real)]);
            if !places.all_hold(&row.only_if) {
                continue;
            }
            let step = Step::row(row.when);
            let call = Call { step, is_main: false, caller: Caller::Program, ..call.clone() };
            for command in row.commands.iter().filter_map(|choice| places.command(choice)) {
                let command =
                    if command.contains('/') { tree.real_name(&command) } else { command };
                match &row.python_files {
                    Some(files) => self.import_files(&command, files, &real, arguments, &call),
                    None => self.exec(&[command], &call),
                }
            }
        }
    }

    fn import_files(
        &mut self,
        python: &str,
        files: &PythonFiles,
        server: &str,
        arguments: &[String],
        call: &Call,
    ) {
        let (options, _) =
            Syntax::new(Style::Usual).taking(1, &files.dir_options).scan(arguments).all();
        let search = path::clean(&path::join(path::parent(server), &files.search));
        for dir in options.values(&files.dir_options) {
            let pattern =
                path::join(&wildcard::escape(&path::join(&call.environ.cwd, dir)), &files.pattern);
            for file in self.files.tree.glob(&pattern) {
                let mut environ = Environ::clone(&call.environ);
                environ.cwd = path::parent(&file).to_owned();
                let given = environ
                    .vars
                    .get("PYTHONPATH")
                    .map(|dirs| format!("{dirs}:"))
                    .unwrap_or_default();
                environ.vars.insert("PYTHONPATH".to_owned(), given + &search);
                let code =
                    format!("import {}", path::file_name(&files.pattern).trim_end_matches(".py"));
                self.exec(
                    &[python.to_owned(), "-c".to_owned(), code],
                    &Call { environ: Arc::new(environ), ..call.clone() },
                );
            }
        }
    }
}
