//! Follows R, Julia, Java, Node, Ruby, Perl, PHP and .NET from their command to the code that they load.
//!
//! An `Invocation` is one start of an interpreter. For the languages with source, `imports` walks the
//! outlines from the main file, and asks the language's `Search` what each import finds. Native files
//! are loaded into the interpreter's process in the order in which the walk gets to them.

mod addons;
mod command_line;
mod dotnet;
mod exports;
mod imports;
mod invocation;
mod java;
mod java_launcher;
mod julia;
mod node;
mod perl;
mod php;
mod r;
mod ruby;
mod shortfall;
mod words;

use rustc_hash::FxHashMap;

use invocation::Found;
pub use shortfall::{Misfit, Shortfall, ShortfallKind};

use super::commands::Commands;
use super::context::LoadContext;
use super::gaps::{End, Followed, Stop};
use super::load::RootKind;
use super::run::Run;
use crate::graph::{Gap, GapCause, Graph, NodeId, Step};
use crate::launch::{Command, Start};
use crate::tables::Interpreter;
use command_line::CommandLine;
use facts::base::path;
use facts::base::text::is_known;
use facts::code::Language;
use invocation::Invocation;

pub fn follow(
    context: LoadContext,
    entry: &Commands,
    runs: &[Run],
    followed: &mut Followed,
    graph: &mut Graph,
) -> Found {
    let mut starts: FxHashMap<String, Vec<(NodeId, &Command, &Start)>> = FxHashMap::default();
    for (node, command) in entry.iter() {
        if let Some(start) = command.start() {
            let program = context.container.tree.real_path(&start.program);
            starts.entry(program).or_default().push((node, command, start));
        }
    }
    let mut found = Found::default();
    for host in runs.iter().filter(|run| run.kind == RootKind::Program) {
        let Some(row) = interpreter(context, host) else { continue };
        let environ = &host.process.environ;
        let mut own = starts.get(&host.root).cloned().unwrap_or_default();
        own.retain(|(.., start)| start.environ == *environ);
        for &(node, command, start) in &own {
            let line = CommandLine::parse(row, arguments(entry, command, start), environ);
            let is_bare = line.code.is_none()
                && !start.is_fed
                && start.arguments.iter().all(|it| it.starts_with('-'));
            let waits = is_bare
                && row.names.matches(path::file_name(&host.root))
                && !line.is_unfollowed
                && line.operands.is_empty();
            let end = run(Invocation::new(
                context,
                row,
                host,
                (node, Some(start)),
                line,
                graph,
                &mut found,
            ));
            // A follower that has not got to an application has lost it, unless there is none.
            let end = end.unwrap_or_else(|| {
                if !waits && !start.is_handed_over {
                    graph.add_gap(node, Gap::new(GapCause::UnreadWork, command.site()), Step::SURE);
                }
                End { node, stop: waits.then_some(Stop::Interactive) }
            });
            followed.insert(node, end);
        }
        // One that no command starts may still be what a toolbox is for.
        if own.is_empty() {
            let line = CommandLine::default();
            run(Invocation::new(context, row, host, (host.node, None), line, graph, &mut found));
        }
    }
    found
}

fn interpreter<'a>(context: LoadContext<'_, 'a>, host: &Run) -> Option<&'a Interpreter> {
    let mut rows = context.index.tables.interpreters.iter();
    // A .NET program has any name, and its settings beside it.
    if context.container.tree.exists(&format!("{}{}", host.root, dotnet::SETTINGS)) {
        return rows.find(|row| row.language == Language::Dotnet);
    }
    rows.find(|row| row.names.matches(path::file_name(&host.root)))
}

/// A shell script of the program's own name may rewrite the arguments, as R's does with `sed`. Those
/// that it was given say the same.
fn arguments<'e>(entry: &'e Commands, command: &Command, start: &'e Start) -> &'e [String] {
    let mut parents = std::iter::successors(command.parent, |id| entry.launch[*id].parent);
    let shell = parents.find_map(|id| entry.launch[id].start());
    match shell.and_then(|shell| shell.arguments.split_first()) {
        Some((script, given))
            if path::file_name(script) == path::file_name(&start.program)
                && !start.arguments.iter().all(|word| is_known(word)) =>
        {
            given
        }
        _ => &start.arguments,
    }
}

fn run(mut invocation: Invocation) -> Option<End> {
    match invocation.row.language {
        Language::R => r::follow(&mut invocation),
        Language::Julia => julia::follow(&mut invocation),
        Language::Java => java::follow(&mut invocation),
        Language::Node => node::follow(&mut invocation),
        Language::Ruby => ruby::follow(&mut invocation),
        Language::Perl => perl::follow(&mut invocation),
        Language::Php => php::follow(&mut invocation),
        Language::Dotnet => dotnet::follow(&mut invocation),
    }
    invocation.end
}
