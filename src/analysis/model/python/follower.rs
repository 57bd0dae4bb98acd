//! Python's follower. It takes each start of an interpreter from the work list, runs it in the
//! environment that it belongs to, and hands back the programs that it starts.

use std::sync::Arc;

use super::discover::Discovery;
use super::environment::{Pythons, Role, agree_on_search};
use super::sites::{self, Pairing};
use crate::graph::{Graph, Node};
use crate::launch::{Command, CommandId, Launch, Spawn, Start};
use crate::model::index::ImageIndex;
use facts::base::{limits, path};
use facts::image::{self, Tree};
use loader::Environ;

/// The interpreters of the image, each with the directories that it imports from.
pub fn pairings(index: &ImageIndex, launch: &Launch) -> Vec<Pairing> {
    let starts = launch.commands.iter().filter_map(Command::start);
    let programs: Vec<_> = starts.map(|start| start.program.as_str()).collect();
    sites::pair(index, &launch.environ, &programs)
}

/// The image's files, and those that a script has copied or linked by the time Python first starts.
/// The installed packages stay as the image has them, since their records were read from there.
pub fn tree_at_first_start<'n>(
    index: &ImageIndex,
    pairings: &[Pairing],
    launch: &Launch,
    placed: impl Iterator<Item = &'n (String, image::Node)>,
) -> Tree {
    let (built, mut tree) = (&index.image.tree, index.image.tree.clone());
    let mut starts = launch.commands.iter().filter_map(Command::start);
    let Some(first) = starts.find(|start| pairings.iter().any(|it| runs_in(index, it, start)))
    else {
        return tree;
    };
    for (file, node) in placed {
        if first.changes.has_placed(&tree, file) && !built.exists(file) && !path::is_in_site(file) {
            tree.put(file, node.clone());
        }
    }
    tree
}

pub struct Follower<'p, 'a> {
    index: &'a ImageIndex<'a>,
    pairings: &'p [Pairing],
    graph: Graph,
    /// The first ones are the main environment of each pairing, in their order.
    discoveries: Vec<Discovery<'p, 'a>>,
}

impl<'p, 'a> Follower<'p, 'a> {
    pub fn new(index: &'a ImageIndex<'a>, pairings: &'p [Pairing], launch: &Launch) -> Self {
        let (mut graph, mut discoveries) = (Graph::default(), Vec::new());
        for pairing in pairings {
            let environ = main_environ(index, pairing, launch);
            discoveries.push(Discovery::new(index, pairing, environ, Role::Main, &mut graph));
        }
        Self { index, pairings, graph, discoveries }
    }

    /// A start that is not Python's is left alone.
    pub fn follow(&mut self, command: CommandId, start: &Start) -> Vec<Spawn> {
        let Some(pairing) = self.pairings.iter().find(|it| runs_in(self.index, it, start)) else {
            return Vec::new();
        };
        let is_its = |discovery: &Discovery| std::ptr::eq(discovery.pairing, pairing);
        let fits = |it: &Discovery| is_its(it) && agree_on_search(&it.environ, &start.environ);
        // A module only runs once in a discovery, so other search paths need another one.
        let position = match self.discoveries.iter().position(fits) {
            Some(position) => position,
            None if self.discoveries.iter().filter(|it| is_its(it)).count()
                >= limits::PYTHON_ENVIRONMENTS =>
            {
                return Vec::new();
            }
            None => {
                let (index, graph) = (self.index, &mut self.graph);
                let other = Discovery::new(index, pairing, &start.environ, Role::Further, graph);
                self.discoveries.push(other);
                self.discoveries.len() - 1
            }
        };
        self.discoveries[position].follow(command, start, &mut self.graph)
    }

    /// Runs what no start has led to, and turns all that the modules need into edges.
    pub fn finish(mut self, launch: &Launch) -> Pythons<'a> {
        // An import that finds nothing may be meant for packages that are stranded.
        let mut stranded = Vec::new();
        for pairing in self.pairings.iter().filter(|pairing| pairing.is_stranded) {
            for site in pairing.sites.iter().take(1) {
                stranded.push((site.clone(), self.graph.add(Node::File(site.as_str().into()))));
            }
        }
        let mut environments = Vec::new();
        for discovery in self.discoveries {
            environments.push(discovery.finish(&stranded, launch, &mut self.graph));
        }
        Pythons::new(environments, self.graph, launch)
    }
}

/// What an interpreter's packages are judged with: the environment of the container's main program,
/// unless the interpreter is only ever started with other search paths.
fn main_environ<'l>(index: &ImageIndex, pairing: &Pairing, launch: &'l Launch) -> &'l Arc<Environ> {
    let starts = launch.commands.iter().filter_map(Command::start);
    let mut last = None;
    for start in starts.filter(|start| runs_in(index, pairing, start)) {
        if agree_on_search(&start.environ, &launch.environ) {
            return &launch.environ;
        }
        last = Some(&start.environ);
    }
    last.unwrap_or(&launch.environ)
}

fn runs_in(index: &ImageIndex, pairing: &Pairing, start: &Start) -> bool {
    let tree = &index.image.tree;
    let is_python = path::file_name(&start.program).starts_with("python")
        || tree.real_path(&start.program) == tree.real_path(&pairing.interpreter);
    is_python
        && !pairing.is_stranded
        && sites::home(tree, &start.program) == sites::home(tree, &pairing.interpreter)
}
