//! Follows a start of Python to the application's own modules.

use super::arguments::{self, Invocation, Main};
use super::eval::Machine;
use super::launcher;
use super::need::{ModuleId, Origin};
use crate::graph::Doubt;
use crate::launch::{Gap, GapCause, Start};
use crate::model::index::ImageIndex;
use crate::model::stop::Stop;
use facts::base::{path, text};

/// What one start of Python leads to.
#[derive(Default)]
pub struct Followed {
    /// What the interpreter runs as `__main__`.
    pub first: Option<ModuleId>,
    /// What that imports by a launcher's row.
    pub launched: Option<ModuleId>,
    pub stop: Option<Stop>,
}

pub fn follow(index: &ImageIndex, machine: &mut Machine, start: &Start) -> Followed {
    let mut followed = Followed::default();
    let started = run(index, machine, start, &mut followed);
    machine.explore_own_functions();
    let own = followed.launched.or(followed.first);
    followed.stop = started.err().or_else(|| stop_in_own_code(index, machine, own?));
    followed
}

fn run(
    index: &ImageIndex,
    machine: &mut Machine,
    start: &Start,
    followed: &mut Followed,
) -> Result<(), Stop> {
    let invocation = arguments::of_python(&start.arguments);
    // Python says its version, or how it is used, before it looks for its library.
    if invocation.is_some() || start.arguments.is_empty() {
        let flags = invocation.as_ref().map(|it| it.flags).unwrap_or_default();
        followed.first = machine.without_library(&start.environ, flags);
        if followed.first.is_some() {
            return Err(Stop::Failure);
        }
    }
    let Invocation { main, flags, rest } = invocation.ok_or(Stop::Interactive)?;
    let (Main::Script(word) | Main::Module(word) | Main::Code(word)) = main;
    let is_absolute = matches!(main, Main::Script(file) if file.starts_with('/'));
    if !text::is_known(word) || !(is_absolute || text::is_known(&start.environ.cwd)) {
        return Err(Stop::Gap(Gap { cause: GapCause::ComputedName, site: None }));
    }
    machine.start(&start.environ, flags, [&[word.to_owned()], rest].concat());
    if start.has_installed_packages {
        machine.doubt_top_level(Doubt::InstalledByRunner);
    }
    let is_at_start = start.environ.cwd == path::clean(&index.image.config.working_dir);
    if index.image.is_apptainers() && is_at_start && !is_absolute {
        machine.work_in_users_directory();
    }
    let is_safe = flags.has_safe_path
        || (!flags.ignores_environment && !start.environ.var("PYTHONSAFEPATH").is_empty());
    if !is_safe && !matches!(main, Main::Script(_)) {
        machine.put_first(".");
    }
    let (first, name) = match main {
        Main::Script(file) => (machine.run_script(file, is_safe), path::file_name(file)),
        Main::Module(name) => (machine.run_as_main(name), name),
        Main::Code(code) => (machine.run_code(code), ""),
    };
    followed.first = Some(first);
    if let Some(absent @ Stop::AbsentApplication(_)) = &machine.modules[first].stop {
        return Err(absent.clone());
    }
    if let Some(row) = index.tables.python_launchers.iter().find(|row| row.names.matches(name)) {
        followed.launched = Some(launcher::launch(machine, row, first, rest, &start.environ)?);
    } else if let Some(stop) = Stop::at(index.tables, name).filter(|_| !name.ends_with(".py")) {
        return Err(stop);
    } else if machine.modules[first].origin == Origin::Standard {
        return Err(Stop::Unfollowed);
    }
    Ok(())
}

/// Looks in the application's own modules for what keeps them from being followed.
fn stop_in_own_code(index: &ImageIndex, machine: &Machine, first: ModuleId) -> Option<Stop> {
    let modules = &machine.modules;
    let (mut pending, mut seen) = (vec![first], rustc_hash::FxHashSet::default());
    while let Some(id) = pending.pop() {
        let module = &modules[id];
        if (id != first && module.origin != Origin::Own) || !seen.insert(id) {
            continue;
        } else if module.stop.is_some() {
            return module.stop.clone();
        } else if module.source.is_none() && module.file.ends_with(".pyc") {
            return Some(Stop::Unfollowed);
        }
        for (imported, _) in module.imports().filter(|_| module.origin == Origin::Own) {
            let top = modules[imported].top();
            if index.tables.toolboxes.iter().any(|row| row.modules.matches(top)) {
                return Some(Stop::Framework(top.to_owned()));
            }
            pending.push(imported);
        }
    }
    None
}
