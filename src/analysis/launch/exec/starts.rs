//! Follows a program to the commands that it starts, by its `starts` row.

use super::follower::{Call, Caller, Follower};
use super::line::{Line, Lost};
use super::projects;
use crate::graph::{GapCause, Heuristic, Step};
use crate::launch::container::{Container, DEFAULT_PATH};
use crate::launch::place::Places;
use crate::tables::{Like, MpiLauncher, Spot, Starts, Surroundings, Tables, UserArgument};
use facts::base::{path, secrets};
use loader::Environ;

const MPI_LAUNCHERS: [&str; 4] = ["mpirun", "mpiexec", "orterun", "prterun"];

impl<'a> Container<'a> {
    /// What is known of the program at `file`, if it is one of MPI's launchers.
    pub fn mpi_launcher(self, file: &str) -> Option<&'a MpiLauncher> {
        self.mpi_row(self.tables, file)?.mpi.as_ref()
    }

    /// Every MPI calls its launcher `mpirun`, so its real name or its neighbours tell whose it is.
    fn mpi_row<'t>(self, tables: &'t Tables, file: &str) -> Option<&'t Starts> {
        if !MPI_LAUNCHERS.iter().any(|name| path::file_name(file).starts_with(name)) {
            return None;
        }
        let real = self.tree.real_path(file);
        let has = |name: &String| self.tree.exists(&path::join(path::parent(&real), name));
        let rows = || tables.starts.iter().filter_map(|row| Some((row, row.mpi.as_ref()?)));
        let by_name = rows().find(|(row, _)| row.names.matches(path::file_name(&real)));
        Some(by_name.or_else(|| rows().find(|(_, mpi)| mpi.beside.iter().any(has)))?.0)
    }

    /// `tables` are the container's own, and outlive its view of the files.
    pub(super) fn starts_row<'t>(
        self,
        tables: &'t Tables,
        file: &str,
        environ: &Environ,
    ) -> Option<&'t Starts> {
        let is_named =
            |row: &&Starts| row.mpi.is_none() && row.names.matches(path::file_name(file));
        let mut rows =
            self.mpi_row(tables, file).into_iter().chain(tables.starts.iter().filter(is_named));
        rows.find(|row| {
            Places::new(self, environ, &self.tree.real_path(file)).all_hold(&row.only_if)
        })
    }
}

impl Follower<'_> {
    /// Returns whether the program is there to launch. Then its command or a gap has been recorded.
    pub(super) fn start_by_row(
        &mut self,
        row: &Starts,
        file: &str,
        arguments: &[String],
        call: &Call,
    ) -> bool {
        let cause = match self.launch_by(row, file, arguments, call) {
            Ok(()) | Err(Lost::Nothing) => return true,
            Err(Lost::OtherWork) => return false,
            Err(Lost::Option(name)) => GapCause::UnknownOption(secrets::hide(&name)),
            Err(Lost::Work) => GapCause::UnreadWork,
        };
        self.lose_trail(path::file_name(file), cause, call);
        true
    }

    fn launch_by(
        &mut self,
        row: &Starts,
        file: &str,
        arguments: &[String],
        call: &Call,
    ) -> Result<(), Lost> {
        let passed_on = &Call { caller: Caller::Program, ..call.clone() };
        // These have a grammar of their own.
        match row.like {
            Some(Like::Env) => return self.env(row, arguments, call),
            Some(Like::S6Overlay) => return self.s6_overlay(row, arguments, passed_on),
            _ => {}
        }
        let line = &Line::scan(row, file, arguments)?;
        let call = &self.prepare(line, passed_on)?;
        match row.like {
            Some(Like::Xargs) => self.xargs(line, call),
            Some(Like::Loader) => self.loader(line, call)?,
            Some(Like::StartStopDaemon) => self.start_daemon(line, call),
            Some(Like::Su) => self.su(line, call)?,
            Some(Like::Sg) => self.sg(line, call),
            Some(Like::Sudo) => self.sudo(line, call)?,
            Some(Like::Conda) => self.conda_run(line, call)?,
            Some(Like::Execlineb) => self.execlineb(line, call)?,
            Some(Like::Execline) => self.execline_command(line, call)?,
            Some(Like::RunParts) => self.run_parts(line, call)?,
            Some(Like::Supervisord) => self.supervisord(line, call)?,
            Some(Like::Runit) => self.runit(call),
            Some(Like::Runsvdir) => self.service_tree(line, call)?,
            Some(Like::Runsv) => self.service(line.command.first().ok_or(Lost::Nothing)?, call),
            Some(Like::Pixi) if self.run_pixi_task(line, call) => {}
            _ => self.run_command(line, arguments, call)?,
        }
        Ok(())
    }

    /// The user, the directory and the variables that the row's keys give the command.
    fn prepare(&mut self, line: &Line, call: &Call) -> Result<Call, Lost> {
        let Line { row, options, operands, .. } = line;
        let mut environ = Environ::clone(&call.environ);
        if options.has(&row.clear_options) {
            environ.vars = [("PATH".to_owned(), DEFAULT_PATH.to_owned())].into();
        }
        if row.like == Some(Like::Chroot) && !options.has(&["--skip-chdir"]) {
            environ.cwd = "/".to_owned();
        }
        if let Some(dir) = options.last(&row.dir_options) {
            environ.cwd = path::join(&environ.cwd, dir);
        }
        for (name, value) in options.values(&row.export_options).filter_map(|it| it.split_once('='))
        {
            environ.vars.insert(name.to_owned(), value.to_owned());
        }
        for dir in options.values(&row.env_dir_options) {
            self.read_env_dir(dir, &mut environ);
        }
        match (row.like, operands.first()) {
            (Some(Like::Envdir), Some(dir)) => self.read_env_dir(dir, &mut environ),
            (Some(Like::WithContenv), _) => self.restore_container_environment(&mut environ),
            _ => {}
        }
        projects::read_env_files(&self.files.tree, row, options, &mut environ).ok_or(Lost::Work)?;
        let user = match row.user {
            Some(UserArgument::FirstOperand) => operands.first().map(String::as_str),
            _ => options.last(&row.user_options()),
        };
        let mut uid = call.uid;
        if let Some(user) = user {
            let account = self.switch_to(user, call)?;
            uid = account.user.uid;
            environ.vars.extend(row.sets_home.then(|| ("HOME".to_owned(), account.home)));
        }
        let environ = projects::enter(self.now(), line, environ).ok_or(Lost::Work)?;
        Ok(Call { step: call.step.clone().and(&Step::row(row.when)), uid, ..call.with(environ) })
    }

    fn run_command(&mut self, line: &Line, arguments: &[String], call: &Call) -> Result<(), Lost> {
        let (Line { row, options, .. }, container, environ) = (line, self.now(), &call.environ);
        let shell = || environ.vars.get("SHELL").map_or("/bin/sh", String::as_str).to_owned();
        let mut command = match (&row.to, options.last(&row.shell_options)) {
            (Some(programs), _) => {
                let real = container.tree.real_path(line.file);
                let program =
                    first_program(container, programs, &real, environ).ok_or(Lost::Work)?;
                [vec![program], passed_on(line, arguments)].concat()
            }
            (None, Some(text)) => vec![shell(), "-c".to_owned(), text.to_owned()],
            _ if !line.command.is_empty() => line.command.clone(),
            _ if row.shell_by_default => vec![shell()],
            _ => return Err(Lost::Nothing),
        };
        let is_program = |name: &str| container.find_program(name, environ).is_some();
        if row.runs_scripts {
            command = projects::with_python(container.tree, options, environ, command)
                .ok_or(Lost::Work)?;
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
            return Err(Lost::Work);
        }
        let installs = projects::installs(row, options, environ);
        let mut call =
            Call { installs_packages: call.installs_packages || installs, ..call.clone() };
        if installs && !is_there {
            call = call.guessed(Heuristic::FilesAreUnchanged);
        }
        self.exec(&command, &call);
        Ok(())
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

/// The arguments that a program gives to the one that it hands over to, out of `all` its own.
fn passed_on(line: &Line, all: &[String]) -> Vec<String> {
    let Some(script_option) = &line.row.script_option else { return all.to_vec() };
    let mut words = all[..all.len() - line.command.len()].to_vec();
    // The rest is the script's own business.
    if let Some(script) = line.command.first()
        && !line.options.has(&line.row.code_options)
    {
        words.push(format!("{script_option}{script}"));
    }
    words
}
