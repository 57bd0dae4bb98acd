//! The gaps of an installed tool that no row knows: what it is given, and is not seen to reach.

use super::arguments::is_dotted;
use super::eval::Machine;
use super::need::{ModuleId, Origin};
use crate::graph::{Bound, Gap, GapCause};
use crate::launch::asks_for_usage;
use crate::model::index::ImageIndex;
use facts::base::{path, secrets, text};
use facts::image::Node;
use facts::packages::Package;

/// `main` has been run, under `name` and with these arguments. Returns whether it is such a tool.
pub fn mark(
    index: &ImageIndex,
    machine: &mut Machine,
    main: ModuleId,
    name: &str,
    arguments: &[String],
    cwd: &str,
) -> bool {
    let module = &machine.modules[main];
    let file = index.image.tree.real_path(&module.file);
    let owner = index.packages.owner(&file);
    // Those of the standard library that run other code have a row.
    let is_tool = module.origin == Origin::Installed
        || owner.is_some()
        || path::parent(&file).ends_with("/bin");
    if !is_tool
        || module.origin == Origin::Standard
        || arguments.iter().any(|word| asks_for_usage(word))
    {
        return is_tool;
    }
    // A password may look like `module:object`, and must not end up in a gap.
    let shown = secrets::hide_in_command(&[&[name.to_owned()], arguments].concat());
    let words: Vec<_> = shown[1..].iter().map(|it| it.rsplit('=').next().unwrap_or(it)).collect();
    let commands: Vec<_> = [name].into_iter().chain(words.first().copied()).collect();
    if let Some(cause) = owner.and_then(|package| absent_extra(index, package, &commands)) {
        machine.add_gap(main, Gap::new(cause, None));
    }
    let mut is_given_code = false;
    for word in words.into_iter().filter(|word| text::is_known(word)) {
        is_given_code |= mark_argument(index, machine, main, word);
    }
    let has_reached_own = machine.modules.own_behind(main).len() > 1;
    let is_in_project = cwd != "/" && index.image.tree.node(cwd).is_some_and(holds_modules);
    if is_in_project && !is_given_code && !has_reached_own {
        machine.add_gap(main, Gap::new(GapCause::UnreachedModules(cwd.to_owned()), None));
    }
    true
}

/// Returns whether the word names code. If that is there, it is all that lies behind the gap.
fn mark_argument(index: &ImageIndex, machine: &mut Machine, main: ModuleId, word: &str) -> bool {
    let (place, object) = word.split_once(':').unwrap_or((word, ""));
    // What follows the colon is left out, since a `user:password` has the same form.
    let shown = if object.is_empty() { place.to_owned() } else { format!("{place}:…") };
    let gap = Gap::new(GapCause::UnreachedArgument(shown), None);
    let names_object = is_dotted(place) && is_dotted(object.trim_end_matches("()"));
    let file = machine.path_of(place);
    if machine.has_run_file(&file) || (names_object && machine.has_imported(place)) {
        return true;
    }
    if place.ends_with(".py") && machine.has_file(place) {
        machine.behind_gap(main, gap.within(Bound::Choices), |machine| machine.try_script(place));
    } else if names_object || (place.contains('.') && is_dotted(place) && machine.has_module(place))
    {
        machine.put_first(".");
        let gap = if machine.has_module(place) { gap.within(Bound::Choices) } else { gap };
        machine.behind_gap(main, gap, |machine| {
            machine.try_import(if machine.has_module(place) { word } else { place })
        });
    } else if place.ends_with(".py")
        || place.ends_with(".ipynb")
        || (!word.is_empty() && index.image.tree.node(&file).is_some_and(holds_modules))
    {
        machine.add_gap(main, gap);
    } else {
        return false;
    }
    true
}

/// Whether a directory has a module or a package.
fn holds_modules(dir: &Node) -> bool {
    dir.children().any(|(name, node)| name.ends_with(".py") || node.child("__init__.py").is_some())
}

/// A command that has the name of one of its package's extras is taken to need that extra.
fn absent_extra(index: &ImageIndex, package: &Package, commands: &[&str]) -> Option<GapCause> {
    for wanted in package.requires.iter().filter(|wanted| wanted.is_extra) {
        let extra = wanted.extra().unwrap_or_default();
        if commands.contains(&extra) && index.packages.wheels().all(|it| it.name != wanted.name) {
            let (extra, package) = (extra.to_owned(), wanted.name.clone());
            return Some(GapCause::AbsentExtra { extra, package });
        }
    }
    None
}
