//! Marks each start whose work was not read, and finds where the entry point ends up.
//!
//! A start is read if a launcher's row, the shell, Python or another language's follower took it.
//! Any other is a compiled program. The loader reads that, unless its work lies in other files.

use rustc_hash::FxHashMap;

use super::commands::Commands;
use super::context::LoadContext;
use super::index::ImageIndex;
use crate::graph::When;
use crate::graph::{Bound, Gap, GapCause, Graph, Node, NodeId, Site, Step};
use crate::launch::{CommandId, Launch, Outcome, Start, asks_for_usage, is_chore, reads_commands};
use crate::tables::Tables;
use facts::base::{path, secrets, text};
use facts::elf::Object;
use facts::image::{Content, Tree};
use loader::LIBRARY_PATH;

/// The functions with which compiled code starts a program.
const STARTERS: [&str; 12] = [
    "execl",
    "execle",
    "execlp",
    "execv",
    "execve",
    "execvp",
    "execvpe",
    "fexecve",
    "popen",
    "posix_spawn",
    "posix_spawnp",
    "system",
];

/// Code that an embedded interpreter runs.
const SCRIPT_ENDINGS: [&str; 8] = [".py", ".pl", ".lua", ".tcl", ".rb", ".js", ".ts", ".sh"];

/// A place where the entry point ends up, or how far one start was followed.
#[derive(Clone)]
pub struct End {
    pub node: NodeId,
    /// `None` if it runs an application.
    pub stop: Option<Stop>,
}

impl End {
    /// The gap, if it is not even known which command or script is run here.
    pub fn unknown_command<'g>(&self, graph: &'g Graph) -> Option<&'g Gap> {
        let Node::Gap(gap) = &graph[self.node] else { return None };
        Some(&**gap).filter(|gap| gap.bound == Bound::Unknown)
    }
}

/// Why there is no application to follow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    NoEntryPoint,
    /// It is a shell, a bare interpreter or the like, which waits for its user.
    Interactive,
    /// It cannot start.
    Failure,
    /// An interpreter is to run this script or module, which the image does not have.
    AbsentApplication(String),
}

/// What the followers of Python and of the other languages made of the starts that they took, by
/// the node of each command.
pub type Followed = FxHashMap<NodeId, End>;

/// Whether compiled code can start or open files by names that it computes.
pub fn may_compute_names(object: &Object) -> bool {
    object.imports("dlopen") || STARTERS.iter().any(|name| object.imports(name))
}

/// Adds the gaps to the graph, and returns the ends.
pub fn mark(
    context: LoadContext,
    commands: &Commands,
    followed: &Followed,
    graph: &mut Graph,
) -> Vec<End> {
    let launch = &commands.launch;
    let mut ends: FxHashMap<CommandId, Option<End>> =
        launch.ends.iter().map(|&id| (id, None)).collect();
    let has_unknown_command =
        launch.commands.iter().any(|command| matches!(command.outcome, Outcome::Unknown(_)));
    for (id, command) in launch.iter() {
        let (node, is_end) = (commands.node(id), ends.contains_key(&id));
        let mut end = End { node, stop: None };
        let mut gaps = Vec::new();
        match &command.outcome {
            // A script on `PATH` is followed without arguments, and may rightly refuse to go on.
            Outcome::Unknown(gap)
                if gap.cause == GapCause::GivesUp && !std::ptr::eq(launch, context.launch) => {}
            Outcome::Unknown(gap) => end.node = graph.add_gap(node, gap.clone(), Step::SURE),
            Outcome::Failure(_) => end.stop = Some(Stop::Failure),
            Outcome::Script(_) | Outcome::AnyOf => {}
            Outcome::Program(start) => {
                match followed.get(&node) {
                    Some(own) => end = own.clone(),
                    None if waits_for_user(context, start, is_end) => {
                        end.stop = Some(Stop::Interactive);
                    }
                    None => gaps.extend(gap_of_program(context, start, command.site())),
                }
                // An unknown command already stands for what it may have set.
                if is_end && !has_unknown_command {
                    let cause = unknown_variable(start);
                    gaps.extend(cause.map(|cause| Gap::new(cause, command.site())));
                }
            }
        }
        if let Some(parent) = command.parent.filter(|_| command.may_decide_end) {
            let gap = Gap::new(GapCause::DecidingStatus, command.site()).within(Bound::Choices);
            let gap = graph.add_gap(commands.node(parent), gap, Step::read(When::OnUse));
            graph.link(gap, node, Step::read(When::Guarded));
        }
        let unread = &context.index.options.deployed.deployment.unread_config_map;
        if let Some(name) =
            unread.as_ref().filter(|_| is_end && std::ptr::eq(launch, context.launch))
        {
            gaps.push(Gap::new(GapCause::UnreadConfigMap(name.clone()), None));
        }
        for gap in gaps {
            graph.add_gap(node, gap, Step::SURE);
        }
        ends.entry(id).and_modify(|known| *known = Some(end));
    }
    launch.ends.iter().filter_map(|id| ends.remove(id)?).collect()
}

fn waits_for_user(context: LoadContext, start: &Start, is_end: bool) -> bool {
    let Some(row) = context.index.tables.toolbox(path::file_name(&start.program)) else {
        return false;
    };
    let is_bare =
        is_end && !start.is_fed && start.arguments.iter().all(|word| word.starts_with('-'));
    let is_asked = start.arguments.first().is_some_and(|word| asks_for_usage(word));
    !is_fed_shell(start) && (row.is_interactive || is_asked || (row.is_interpreter && is_bare))
}

/// Whether the entry point may leave open what is run, as far as the names of its commands tell.
pub fn seems_open(tables: &Tables, launch: &Launch) -> bool {
    let is_open = |start: &Start| {
        let argv = start.argv();
        let named = argv.iter().take(3).filter(|word| !word.starts_with('-'));
        let rows: Vec<_> =
            named.take(2).map(|word| tables.toolbox(path::file_name(word))).collect();
        match rows[..] {
            [Some(only)] => only.is_interactive || only.is_interpreter,
            [Some(first), _] if !first.is_interpreter => first.is_interactive,
            [Some(_), Some(second)] => second.is_interactive,
            _ => false,
        }
    };
    launch.ends.is_empty() || launch.ends.iter().filter_map(|&end| launch[end].start()).any(is_open)
}

fn is_fed_shell(start: &Start) -> bool {
    start.is_fed && reads_commands(&start.argv())
}

fn gap_of_program(context: LoadContext, start: &Start, site: Option<Site>) -> Option<Gap> {
    let has_row = context.index.tables.toolbox(path::file_name(&start.program)).is_some();
    if (start.is_handed_over && !is_fed_shell(start)) || runs_judged_script(context, start) {
        return None;
    } else if has_row || is_fed_shell(start) {
        return Some(Gap::new(GapCause::UnreadWork, site));
    }
    let object = context.container.tree.object(&start.program)?;

    let embeds_python = object.needed.iter().any(|name| name.starts_with("libpython"));
    // A static program has no imports to tell by.
    let may_run = embeds_python || object.needed.is_empty() || may_compute_names(object);
    if !may_run || is_chore(&start.argv()) {
        return None;
    }
    let shown = secrets::hide_in_command(&start.argv());
    // The value of an option such as `--user=postgres` is seldom a program, though one has that name.
    let mut words = shown[1..].iter().filter_map(|word| match word.rsplit_once('=') {
        Some((_, value)) => value.contains(['/', '.']).then_some(value),
        None => Some(word.as_str()),
    });
    Some(match words.find(|word| names_code(context, start, word)) {
        Some(word) => Gap::new(GapCause::UnreachedArgument(word.to_owned()), site),
        None => Gap::new(GapCause::ComputedCommand, site).within(Bound::Package),
    })
}

/// Whether it runs a script on `PATH` whose work is judged elsewhere.
fn runs_judged_script(context: LoadContext, start: &Start) -> bool {
    let file = start.arguments.first().filter(|file| path::parent(file).ends_with("/bin"));
    let Some(file) = file else { return false };
    let launch = context.launch;
    let is_chosen = launch.chosen.iter().any(|&id| launch[id].file() == Some(file));
    is_chosen || is_console_script(context.index, context.container.tree, file)
}

/// Whether a script only calls into an installed package, as those do that pip writes. Such a script
/// adds nothing to that package, which is judged as a whole.
pub fn is_console_script(index: &ImageIndex, tree: &Tree, file: &str) -> bool {
    let content = tree.node(file).and_then(|node| node.content());
    let Some(script) = content.and_then(Content::python) else { return false };
    let mut imports = script.imports.iter().filter(|it| !matches!(it.module(), "re" | "sys"));
    let (Some(only), None) = (imports.next(), imports.next()) else { return false };
    let top = only.module().split('.').next().unwrap_or_default();
    let has_it = |site: &String| {
        [top.to_owned(), format!("{top}.py")].iter().any(|it| tree.exists(&path::join(site, it)))
    };
    index.survey.module_dirs.iter().any(has_it)
}

/// Whether an argument is a script, or a program that is there or that a package has lost.
fn names_code(context: LoadContext, start: &Start, word: &str) -> bool {
    let LoadContext { index, container, .. } = context;
    if word.is_empty() || word.starts_with('-') || !text::is_known(word) {
        return false;
    } else if SCRIPT_ENDINGS.iter().any(|ending| word.ends_with(ending)) {
        return true;
    }
    let Some(file) = container.find_program(word, &start.environ) else {
        let is_in_bin = !word.contains('/') || path::parent(word).ends_with("bin");
        return is_in_bin && (word.contains('/') || index.package_missing_file(word).is_some());
    };
    // A bare word such as `sort` or `test` is more often a subcommand than the tool of that name.
    let is_subcommand = !word.contains('/') && is_chore(&[word.to_owned()]);
    let content = container.tree.node(&file).and_then(|node| node.content());
    matches!(content, Some(Content::Elf(_) | Content::Script(_))) && !is_subcommand
}

/// A search path with an unknown part may lead to other files than those that were judged.
fn unknown_variable(start: &Start) -> Option<GapCause> {
    let mut names = [LIBRARY_PATH, "LD_PRELOAD", "PYTHONPATH", "PATH"].into_iter();
    names.find(|name| !text::is_known(start.environ.var(name))).map(GapCause::UnknownVariable)
}
