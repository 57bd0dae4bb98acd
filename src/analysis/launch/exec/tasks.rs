//! Package managers that run a project's scripts and programs, as in `npm start` and `bundle exec`.

use std::sync::Arc;

use super::follower::{Call, Follower};
use crate::launch::command::Obstacle;
use crate::launch::options::{Style, Syntax};
use crate::launch::place::Places;
use crate::tables::TaskRunner;
use facts::base::{path, text};
use facts::image::PackageJson;
use loader::Environ;

impl<'a> Follower<'a> {
    pub(super) fn task_runner(&self, script: &str) -> Option<&'a TaskRunner> {
        let name = path::file_name(script);
        let name = name.trim_end_matches(".js").trim_end_matches(".cjs").trim_end_matches("-cli");
        self.container.tables.task_runners.iter().find(|row| row.names.matches(name))
    }

    /// Returns whether the command could be followed.
    pub(super) fn run_task(&mut self, row: &TaskRunner, arguments: &[String], call: &Call) -> bool {
        let syntax = Syntax::new(Style::Usual).taking(0, &row.idle_options);
        let mut scanner = syntax.scan(arguments);
        // Another option may choose another directory or workspace.
        if scanner.options().unlisted().is_some() {
            return false;
        }
        let (task, more) = match scanner.rest() {
            command if row.exec_words.iter().any(String::is_empty) => {
                return self.run_installed(row, command, call);
            }
            [word, command @ ..] if row.exec_words.contains(word) => {
                return self.run_installed(row, command, call);
            }
            [word, task, more @ ..] if row.run_words.contains(word) => (task, more),
            [task, more @ ..] if row.tasks.matches(task) => (task, more),
            _ => return false,
        };
        let (options, _) = scanner.all();
        if options.unlisted().is_some() || !text::is_known(task) {
            return false;
        }
        self.run_script_of_project(row, task, more, call)
    }

    fn run_script_of_project(
        &mut self,
        row: &TaskRunner,
        task: &str,
        more: &[String],
        call: &Call,
    ) -> bool {
        let (tree, cwd) = (&self.files.tree.clone(), &call.environ.cwd);
        let mut files = path::ancestors(cwd).map(|dir| path::join(dir, "package.json"));
        let Some(file) = files.find(|file| tree.exists(file)) else {
            if text::is_known(cwd) {
                let (file, call) = (
                    path::join(cwd, "package.json"),
                    call.doubted(self.files.changes.doubt_of_script()),
                );
                self.fail(task, &file, Obstacle::NoProject, &call);
            }
            return text::is_known(cwd);
        };
        let Some(project) = tree.text(&file).and_then(PackageJson::parse) else { return false };
        let dir = path::parent(&file);
        let has_default = task == "start" && tree.exists(&path::join(dir, "server.js"));
        let script = project.scripts.get(task).map(String::as_str);
        let Some(script) = script.or(has_default.then_some("node server.js")) else {
            // Yarn and pnpm take any other name for that of a program.
            if task == "start" || row.names.matches("npm") {
                self.fail(task, &file, Obstacle::NoTask(task.to_owned()), call);
                return true;
            }
            return false;
        };
        let mut environ = self.with_program_dirs(row, &call.environ);
        environ.cwd = dir.to_owned();
        let call = Call { environ: Arc::new(environ), ..call.clone() };
        let shell = |line: String| ["sh".to_owned(), "-c".to_owned(), line];
        if let Some(first) = project.scripts.get(&format!("pre{task}")) {
            self.exec(&shell(first.clone()), &Call { is_main: false, ..call.clone() });
        }
        let more = more.iter().filter(|word| *word != "--" && !row.idle_options.contains(word));
        let line = more.fold(script.to_owned(), |line, word| line + " " + &text::shell_word(word));
        self.exec(&shell(line), &call);
        true
    }

    /// What is not found may be fetched, or lie where only the runner's settings say.
    fn run_installed(&mut self, row: &TaskRunner, command: &[String], call: &Call) -> bool {
        let environ = self.with_program_dirs(row, &call.environ);
        let is_found =
            command.first().is_some_and(|name| self.now().find_program(name, &environ).is_some());
        if is_found {
            self.exec(command, &Call { environ: Arc::new(environ), ..call.clone() });
        }
        is_found
    }

    fn with_program_dirs(&self, row: &TaskRunner, environ: &Environ) -> Environ {
        let places = Places::new(self.now(), environ, "");
        let mut dirs = places.relative_to(path::ancestors(&environ.cwd)).find(&row.program_dirs);
        dirs.push(environ.var("PATH").to_owned());
        let mut environ = environ.clone();
        environ.vars.insert("PATH".to_owned(), dirs.join(":"));
        environ
    }
}
