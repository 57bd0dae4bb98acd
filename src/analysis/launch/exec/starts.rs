//! Follows a program to the commands that it starts, by its `starts` and `requires` rows.

use std::sync::Arc;

use super::follower::{Call, Caller, Follower};
use super::projects;
use crate::graph::{Heuristic, Step};
use crate::launch::container::Container;
use crate::launch::options::{Options, Style, Syntax};
use crate::launch::place::Places;
use crate::launch::user;
use crate::tables::{MpiLauncher, PythonFiles, Spot, Starts, Surroundings, UserArgument};
use facts::base::{path, wildcard};
use loader::Environ;

/// Stands for a user that a script creates or computes.
const NOBODY: u32 = 65_534;
const MPI_LAUNCHERS: [&str; 4] = ["mpirun", "mpiexec", "orterun", "prterun"];

impl<'a> Container<'a> {
    /// What is known of the program at `file`, if it is one of MPI's launchers.
    pub fn mpi_launcher(self, file: &str) -> Option<&'a MpiLauncher> {
        self.mpi_row(file)?.mpi.as_ref()
    }

    /// Every MPI calls its launcher `mpirun`, so its real name or its neighbours tell whose it is.
    fn mpi_row(self, file: &str) -> Option<&'a Starts> {
        if !MPI_LAUNCHERS.iter().any(|name| path::file_name(file).starts_with(name)) {
            return None;
        }
        let real = self.tree.real_path(file);
        let has = |name: &String| self.tree.exists(&path::join(path::parent(&real), name));
        let rows = || self.tables.starts.iter().filter_map(|row| Some((row, row.mpi.as_ref()?)));
        let by_name = rows().find(|(row, _)| row.names.matches(path::file_name(&real)));
        Some(by_name.or_else(|| rows().find(|(_, mpi)| mpi.beside.iter().any(has)))?.0)
    }

    pub(super) fn starts_row(self, file: &str, environ: &Environ) -> Option<&'a Starts> {
        let is_named =
            |row: &&Starts| row.mpi.is_none() && row.names.matches(path::file_name(file));
        let mut rows =
            self.mpi_row(file).into_iter().chain(self.tables.starts.iter().filter(is_named));
        rows.find(|row| {
            Places::new(self, environ, &self.tree.real_path(file)).all_hold(&row.only_if)
        })
    }
}

impl Follower<'_> {
    /// Starts the commands that a program or a script needs, besides any that it hands over to.
    pub(super) fn start_required(&mut self, file: &str, arguments: &[String], call: &Call) {
        let container = self.container;
        for row in container.tables.requires.iter().filter(|it| it.is_for_command(file, arguments))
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
            for file in self.container.tree.glob(&pattern) {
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

    /// `None` if it is not known which command the program starts, or in which environment.
    pub(super) fn start_by_row(
        &mut self,
        row: &Starts,
        file: &str,
        arguments: &[String],
        call: &Call,
    ) -> Option<()> {
        let (container, (options, operands)) = (self.container, split(row, arguments)?);
        let real = container.tree.real_path(file);
        let environ = environ_of_command(container, row, &real, &options, &call.environ)?;
        let mut command = match &row.to {
            Some(programs) => {
                let program = first_program(container, programs, &real, &environ)?;
                [vec![program], passed_on(row, arguments, &options, operands)].concat()
            }
            None => operands.get(row.operands..).filter(|words| !words.is_empty())?.to_vec(),
        };
        let is_program = |name: &str| container.find_program(name, &environ).is_some();
        if row.runs_scripts {
            command = projects::with_python(container.tree, &options, &environ, command)?;
        }
        if row.mpi.is_some() {
            // After a colon comes another command, with options of its own.
            let first = command.iter().skip(1).take_while(|word| *word != ":");
            command.truncate(1 + first.count());
            // Both launchers also look in the working directory.
            let here = format!("./{}", command[0]);
            if !is_program(&command[0]) && is_program(&here) {
                command[0] = here;
            }
        }
        let is_there = is_program(&command[0]);
        if row.has_tasks && !is_there {
            return None;
        }

        let installs = projects::installs(row, &options, &environ);
        let mut call = Call { environ: Arc::new(environ), ..call.clone() };
        call.step = call.step.and(&Step::row(row.when));
        call.uid = uid(container, row, &options, operands).unwrap_or(call.uid);
        call.installs_packages |= installs;
        if installs && !is_there {
            call = call.guessed(Heuristic::FilesAreUnchanged);
        }
        self.exec(&command, &call);
        Some(())
    }
}

/// The program's own options, and the words after them.
fn split<'w>(row: &Starts, arguments: &'w [String]) -> Option<(Options, &'w [String])> {
    let style = if row.mpi.is_some() { Style::AnyHyphens } else { Style::Usual };
    let mut syntax = Syntax::new(style)
        .taking(0, row.flags.as_deref().unwrap_or_default())
        .taking(1, &row.valued_options)
        .taking(1, &row.dir_options)
        .taking(1, &row.export_options)
        .taking(1, &row.env_file_options)
        .taking(1, &row.name_options)
        .taking(1, &row.code_options)
        .taking(2, &row.paired_options);
    if let Some(UserArgument::Option(option)) = &row.user {
        syntax = syntax.taking(1, std::slice::from_ref(option));
    }
    let mut scanner = syntax.scan(arguments);
    let mut options = scanner.options();
    if let Some(word) = &row.command_word {
        if scanner.operand()? != word {
            return None;
        }
        options.append(scanner.options());
    }
    let has_unknown_option = row.flags.is_some() && options.unlisted().is_some();
    if has_unknown_option || options.has(&row.unfollowed_options) {
        return None;
    }
    Some((options, scanner.rest()))
}

fn environ_of_command(
    container: Container,
    row: &Starts,
    program: &str,
    options: &Options,
    own: &Environ,
) -> Option<Environ> {
    let mut environ = own.clone();
    if let Some(dir) = options.values(&row.dir_options).last() {
        environ.cwd = path::join(&environ.cwd, dir);
    }
    for (name, value) in options.values(&row.export_options).filter_map(|it| it.split_once('=')) {
        environ.vars.insert(name.to_owned(), value.to_owned());
    }
    projects::read_env_files(container.tree, row, options, &mut environ)?;
    let Some(places) = &row.environments else { return Some(environ) };
    let name = options.values(&row.name_options).last().unwrap_or("default");
    match projects::find_environment(container, places, name, program, &environ) {
        Some(prefix) => Some(projects::entered(container, environ, prefix)),
        None => row.may_use_path.then_some(environ),
    }
}

/// The first of the programs whose directory exists. `own` is the real path of the one that looks.
fn first_program(
    container: Container,
    programs: &[Spot],
    own: &str,
    environ: &Environ,
) -> Option<String> {
    let places = Places::new(container, environ, own).relative_to([path::parent(own)]);
    let mut files = programs.iter().flat_map(|spot| places.spell(spot));
    Some(container.tree.real_name(&files.find(|file| container.tree.exists(path::parent(file)))?))
}

/// The arguments that a program gives to the one that it hands over to.
fn passed_on(row: &Starts, all: &[String], options: &Options, operands: &[String]) -> Vec<String> {
    let Some(script_option) = &row.script_option else { return all.to_vec() };
    let mut words = all[..all.len() - operands.len()].to_vec();
    // The rest is the script's own business.
    if let Some(script) = operands.first()
        && !options.has(&row.code_options)
    {
        words.push(format!("{script_option}{script}"));
    }
    words
}

/// The user that the arguments name for the command.
fn uid(container: Container, row: &Starts, options: &Options, operands: &[String]) -> Option<u32> {
    let name = match row.user.as_ref()? {
        UserArgument::FirstOperand => operands.first()?,
        UserArgument::Option(option) => options.values(std::slice::from_ref(option)).last()?,
    };
    let account = user::account(container.tree, name.split(':').next()?);
    Some(if account.unknown_name.is_some() { NOBODY } else { account.user.uid })
}
