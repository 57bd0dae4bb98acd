//! Programs as roots: the entry point, those on `PATH`, and all the others.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::LoadContext;
use super::flat::{Failure, Launch, Start};
use super::python::Pythons;
use super::run::{Run, RunBuilder};
use crate::base::path;
use crate::finding::Importance;
use crate::image::Content;
use crate::loader::{Environ, FaultKind};

struct Root {
    program: String,
    environ: Arc<Environ>,
    importance: Importance,
    /// Nothing is known to start it, so a launcher may well set its library path.
    is_off_path: bool,
}

/// Also returns the scripts on `PATH` that cannot start.
pub(super) fn run(
    context: LoadContext,
    launch: &Launch,
    pythons: &Pythons,
) -> (Vec<Run>, Vec<Failure>) {
    let LoadContext { facts, container, environ, .. } = context;
    let (programs, scripts) = on_path(context);
    let (scripts, importances): (Vec<_>, Vec<_>) = scripts.into_iter().unzip();
    let wrapped =
        Launch::of(container.launch_scripts(&scripts, environ), &importances, context.loader);

    // By real path: a program that a script starts is judged as that script starts it.
    let mut roots: BTreeMap<String, Vec<Root>> = BTreeMap::new();
    let mut add = |start: &Start, importance: Importance| {
        let known = roots.entry(container.tree.real_path(&start.program)).or_default();
        match known.iter_mut().find(|root| root.environ == start.environ) {
            Some(root) => root.importance = root.importance.max(importance),
            None => known.push(Root {
                program: start.program.clone(),
                environ: Arc::clone(&start.environ),
                importance,
                is_off_path: false,
            }),
        }
    };
    launch.starts.iter().for_each(|start| add(start, start.importance));
    let is_own = |start: &&Start| {
        !facts.packages.is_from_distribution(&container.tree.real_path(&start.program))
    };
    wrapped.starts.iter().filter(is_own).for_each(|start| {
        add(start, start.importance.min(facts.ceiling_of_chosen(&start.program)))
    });

    let interpreters = pythons
        .interpreters(context)
        .into_iter()
        .map(|(program, environ)| (program, environ, Importance::OnUse, false));
    let on_path = programs
        .into_iter()
        .map(|(program, importance)| (program, Arc::clone(environ), importance, false));
    let others = facts
        .survey
        .files
        .iter()
        .filter(|file| file.object.is_program() && file.is_executable)
        .map(|file| {
            let is_own = !facts.packages.is_owned(&file.path)
                && !pythons.holds(&file.path)
                && !file.path.contains("/node_modules/");
            let importance = if is_own && file.object.abi == facts.abi {
                Importance::OnUse
            } else {
                Importance::Optional
            };
            (
                file.path.clone(),
                Arc::clone(environ),
                importance.min(facts.ceiling(&file.path)),
                true,
            )
        });
    for (program, environ, importance, is_off_path) in on_path.chain(interpreters).chain(others) {
        let known = roots.entry(container.tree.real_path(&program)).or_default();
        if known.is_empty() {
            known.push(Root { program, environ, importance, is_off_path });
        } else if let Some(root) =
            known.iter_mut().find(|root| root.environ == environ && !is_off_path)
        {
            root.importance = root.importance.max(importance);
        }
    }

    let roots: Vec<_> = roots.into_values().flatten().collect();
    (roots.par_iter().filter_map(|root| start(context, root)).collect(), wrapped.failures)
}

fn start(context: LoadContext, root: &Root) -> Option<Run> {
    let process = context
        .loader
        .start(&root.program, &root.environ)
        .filter(|process| context.facts.abi.runs(process.abi()))?;
    let real = process.objects[0].real.clone();
    let mut run = RunBuilder::program(context, &real, root.importance, process).finish();
    let has_copy = |name: &str| context.facts.survey.any_named(name).is_some();
    run.temper(|process, fault| {
        Some(match &fault.kind {
            FaultKind::NotFound { name, .. } if root.is_off_path && has_copy(name) => {
                Importance::Optional
            }
            // Prebuilt programs come in pairs, one for each C library.
            FaultKind::Interpreter { .. } if root.is_off_path && process.flavor.is_none() => {
                Importance::Optional
            }
            _ => Importance::Required,
        })
    });
    Some(run)
}

type Commands = Vec<(String, Importance)>;

/// The ELF programs on `PATH`, and the scripts that are not the distribution's.
fn on_path(context: LoadContext) -> (Commands, Commands) {
    let LoadContext { facts, container, environ, .. } = context;
    let (mut programs, mut scripts) = (Vec::new(), Vec::new());
    let (mut names, mut dirs) = (FxHashSet::default(), FxHashSet::default());
    for dir in environ
        .dirs("PATH")
        .map(|dir| container.tree.real_path(&dir))
        .filter(|dir| dirs.insert(dir.clone()))
    {
        for (name, _) in container.tree.list(&dir) {
            let command = path::join(&dir, name);
            let Ok(found) = container.tree.resolve_as(&command, container.user) else { continue };
            if !container.user.can_execute(found.node) {
                continue;
            }
            let is_first = names.insert(name);
            let is_own = !facts.packages.is_owned(&found.path);
            let importance =
                if is_own && is_first { Importance::Required } else { Importance::OnUse };
            let importance = importance.min(facts.ceiling_of_chosen(&found.path));
            match found.node.content() {
                Some(Content::Elf(object)) if object.is_program() && object.abi == facts.abi => {
                    programs.push((command, importance))
                }
                Some(Content::Elf(object)) if object.is_program() => {
                    programs.push((command, importance.min(Importance::OnUse)))
                }
                Some(Content::Script(script))
                    if !facts.packages.is_from_distribution(&found.path) =>
                {
                    // A package's own scripts often want tools that few users need.
                    let matters = is_own || script.python.is_some();
                    scripts
                        .push((command, if matters { importance } else { Importance::Optional }));
                }
                _ => {}
            }
        }
    }
    (programs, scripts)
}
