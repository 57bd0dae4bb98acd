//! Follows a start of Python to the application's own modules.

use super::arguments::{self, Invocation, Main};
use super::eval::Machine;
use super::launcher::{self, Lost};
use super::need::{ModuleId, Origin};
use super::tool_gaps;
use crate::graph::{Bound, Doubt, Gap, GapCause};
use crate::launch::Start;
use crate::model::gaps::Stop;
use crate::model::index::ImageIndex;
use facts::base::{path, text};

/// What one start of Python leads to.
#[derive(Default)]
pub struct Followed {
    /// What the interpreter runs as `__main__`.
    pub first: Option<ModuleId>,
    /// What that imports by a launcher's row.
    pub launched: Option<ModuleId>,
    /// The first is an installed program, and no application of the author's.
    pub is_tool: bool,
    pub stop: Option<Stop>,
}

pub fn follow(index: &ImageIndex, machine: &mut Machine, start: &Start) -> Followed {
    let mut followed = Followed::default();
    followed.stop = run(index, machine, start, &mut followed).err();
    machine.explore_own_functions();
    if let Some(own) = followed.launched.or(followed.first) {
        mark_frameworks(index, machine, own, followed.is_tool);
        machine.explore_own_functions();
    }
    followed
}

fn run(
    index: &ImageIndex,
    machine: &mut Machine,
    start: &Start,
    followed: &mut Followed,
) -> Result<(), Stop> {
    let invocation = arguments::python_invocation(&start.arguments);
    // Python says its version, or how it is used, before it looks for its library.
    if invocation.is_some() || start.arguments.is_empty() {
        let flags = invocation.as_ref().map(|it| it.flags).unwrap_or_default();
        followed.first = machine.without_library(start, flags);
        if followed.first.is_some() {
            return Err(Stop::Failure);
        }
    }
    let Invocation { main, flags, rest } = invocation.ok_or(Stop::Interactive)?;
    let (Main::Script(word) | Main::Module(word) | Main::Code(word)) = main;
    let is_absolute = matches!(main, Main::Script(file) if file.starts_with('/'));
    if !text::is_known(word) || !(is_absolute || text::is_known(&start.environ.cwd)) {
        followed.first = Some(machine.new_gap(Gap::new(GapCause::ComputedName, None)));
        return Ok(());
    }
    let argv = [&[word.to_owned()], rest].concat();
    machine.start_application(start, flags, argv);
    if start.has_installed_packages {
        machine.doubt_top_level(Doubt::InstalledByRunner);
    }
    let is_at_start = start.environ.cwd == path::clean(&index.image.config.working_dir);
    let is_stated = index.options.deployed.deployment.workdir.is_some();
    if index.image.is_apptainers() && is_at_start && !is_stated && !is_absolute {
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
    if let Some(absent) = machine.modules[first].absent_name() {
        return Err(Stop::AbsentApplication(absent.to_owned()));
    } else if start.is_handed_over {
        return Ok(());
    }
    let rows = index.tables.python_launchers.iter().filter(|row| row.names.matches(name));
    if let Some(row) = rows.min_by_key(|row| !launcher::is_chosen(row, rest)) {
        // Its own code has been followed as far as it goes, and may have changed the directory.
        machine.change_directory(&start.environ.cwd);
        match launcher::launch(machine, row, first, rest, &start.environ) {
            Ok(launched) => followed.launched = Some(launched),
            Err(Lost::Stop(stop)) => return Err(stop),
            Err(Lost::Gap(cause)) => machine.add_gap(first, Gap::new(cause, None)),
            Err(Lost::NoApplication) => {
                followed.is_tool =
                    tool_gaps::mark(index, machine, first, name, rest, &start.environ.cwd)
            }
        }
        return Ok(());
    }
    match index.tables.toolbox(name).filter(|_| !name.ends_with(".py")) {
        Some(row) if row.is_interactive => return Err(Stop::Interactive),
        Some(_) => machine.add_gap(first, Gap::new(GapCause::UnreadWork, None)),
        None => {
            followed.is_tool =
                tool_gaps::mark(index, machine, first, name, rest, &start.environ.cwd)
        }
    }
    Ok(())
}

/// Marks where the application's own modules use a framework that imports what its settings name.
fn mark_frameworks(index: &ImageIndex, machine: &mut Machine, first: ModuleId, is_tool: bool) {
    let mut own = machine.modules.own_behind(first);
    own.drain(..usize::from(is_tool));
    let mut uses = None;
    for &id in own.iter().filter(|&&id| machine.modules[id].origin == Origin::Own) {
        for (imported, need) in machine.modules[id].imports() {
            let top = machine.modules[imported].top();
            if uses.is_none() && index.tables.toolboxes.iter().any(|row| row.modules.matches(top)) {
                uses = Some((id, top.to_owned(), need.basis.site().cloned()));
            }
        }
    }
    let Some((user, framework, site)) = uses else { return };
    let has_settings = machine.has_followed_settings_of(&framework);
    let gap = Gap::new(GapCause::Framework(framework), site);
    // Beyond what its row follows, it finds migrations, commands and the like in the same packages.
    match machine.other_modules_beside(&own).filter(|_| has_settings) {
        Some(others) => machine.behind_gap(user, gap.within(Bound::Choices), |machine| {
            others.iter().for_each(|name| machine.try_import(name));
        }),
        None => machine.add_gap(user, gap),
    }
}
