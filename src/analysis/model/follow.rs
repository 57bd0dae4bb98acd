//! The work list: every start of a program, in the order in which it becomes known.
//!
//! The list is `Launch::commands`. The kernel's and the shell's follower adds to it what the entry
//! point and `--entry` run. Python's follower then takes each start of Python, with that start's own
//! environment, and hands back the programs that the code starts, which join the end of the list.
//! `gaps` goes through the finished list, and marks every start whose work no follower has read.

use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail, ensure};

use super::gaps;
use super::index::ImageIndex;
use super::on_path::OnPath;
use super::python::{self, Pythons};
use crate::graph::Purpose;
use crate::launch::{self, Apps, CommandId, Exceeded, Follower, Launch, Request, Spawn, Start};
use facts::base::text;
use facts::image::Tree;
use loader::{Environ, Glibc, ldconfig};

/// Any further script is left as a gap.
const MOST_CHOSEN_SCRIPTS: usize = 16;

/// The evaluations of Python so far. Most trial changes and targets leave Python's starts as they
/// were, and then an earlier evaluation serves. An entry never moves, so analyses can borrow it.
#[derive(Default)]
pub struct Evaluations<'a>(OnceLock<Box<(Pythons<'a>, Evaluations<'a>)>>);

/// Follows every start. The files that a script places and the cache that it renews go into `tree`.
pub fn start_container<'e, 'a>(
    index: &'a ImageIndex<'a>,
    tree: &mut Tree,
    request: Request,
    evaluations: &'e Evaluations<'a>,
) -> Result<(Launch, &'e Pythons<'a>)> {
    if let Apps::Run(app) = request.apps {
        let apps = launch::apps(tree);
        let offered = if apps.is_empty() { "none".to_owned() } else { text::list(&apps, 16) };
        ensure!(
            apps.contains(&app) && index.image.is_singularity(),
            "it has no app named {app}; it has {offered}"
        );
    }
    let (launch, pythons) = follow(index, tree, request, evaluations);
    if let Some(Exceeded { what, limit, script }) = &launch.exceeded {
        bail!("its start cannot be followed: {script} goes past the limit of {limit} {what}");
    }
    for (file, node) in &launch.placed {
        tree.put(file, node.clone());
    }
    if let Some(dirs) = &launch.ldconfig
        && let Some(glibc) = Glibc::of_tree(tree, index.abi)
    {
        ldconfig::run(tree, &glibc, dirs);
    }
    Ok((launch, pythons))
}

fn follow<'e, 'a>(
    index: &'a ImageIndex<'a>,
    tree: &Tree,
    request: Request,
    mut evaluations: &'e Evaluations<'a>,
) -> (Launch, &'e Pythons<'a>) {
    let container = index.container(tree);
    while let Some((pythons, later)) = evaluations.0.get().map(|entry| &**entry) {
        let (launch, ()) = container.launch(request, |follower| {
            work_through(index, tree, follower, |command, start| pythons.recall(command, start));
        });
        if pythons.serves(&launch) {
            return (launch, pythons);
        }
        evaluations = later;
    }
    let (launch, pythons) = container.launch(request, |follower| {
        let pairings = python::pairings(index, &follower.launch);
        index.settle_python_tree(|| {
            python::tree_at_first_start(index, &pairings, &follower.launch, follower.placed())
        });
        let mut python = python::Follower::new(index, &pairings, &follower.launch);
        work_through(index, tree, follower, |command, start| python.follow(command, start));
        python.finish(&follower.launch)
    });
    (launch, &evaluations.0.get_or_init(|| Box::new((pythons, Evaluations::default()))).0)
}

/// Gives each start to `follow`, and adds the programs that it hands back to the list.
fn work_through(
    index: &ImageIndex,
    tree: &Tree,
    follower: &mut Follower,
    mut follow: impl FnMut(CommandId, &Start) -> Vec<Spawn>,
) {
    let mut next = 0;
    let mut finish_list = |follower: &mut Follower| {
        while let Some((id, command)) = follower.launch.command_at(next) {
            next += 1;
            if let Some(start) = command.start() {
                let spawns = follow(id, start);
                follower.follow_spawns(id, &spawns);
            }
        }
    };
    finish_list(follower);
    if gaps::seems_open(index.tables, &follower.launch) {
        let environ = Arc::clone(&follower.launch.environ);
        for script in chosen_python_scripts(index, tree, &environ) {
            follower.follow_chosen(&[script, text::UNKNOWN.to_string()], &environ);
        }
        finish_list(follower);
    }
}

/// Those of the author's own on `PATH`. One that only calls into a package adds nothing to that.
fn chosen_python_scripts(index: &ImageIndex, tree: &Tree, environ: &Environ) -> Vec<String> {
    let mut scripts = Vec::new();
    for (script, purpose) in OnPath::list(index, index.container(tree), environ).scripts {
        let is_python = tree.node(&script).and_then(|node| node.content()?.python()).is_some();
        if purpose == Purpose::Chosen && is_python && !gaps::is_console_script(index, tree, &script)
        {
            scripts.push(script);
        }
    }
    scripts.truncate(MOST_CHOSEN_SCRIPTS);
    scripts
}
