//! The commands of a launch, as nodes of the graph.

use crate::graph::{Graph, Node, NodeId, Pick};
use crate::launch::{Command, CommandId, Launch, Outcome, Start};

pub struct Commands {
    pub launch: Launch,
    /// One for each command.
    nodes: Vec<NodeId>,
}

impl Commands {
    /// Adds the commands and their steps to the graph. The caller says what the first ones are for.
    pub(super) fn new(launch: Launch, graph: &mut Graph) -> Self {
        let mut nodes: Vec<NodeId> = Vec::with_capacity(launch.commands.len());
        for command in &launch.commands {
            let node = graph.add(match command.outcome {
                Outcome::AnyOf => Node::AnyOf(Pick::Unknown),
                _ if command.is_interpreter => Node::Interpreter(command.name.as_str().into()),
                _ => Node::Command(command.name.as_str().into()),
            });
            if let Some(from) = command.caller.or(command.parent.map(|id| nodes[id.index()])) {
                graph.link(from, node, command.step.clone());
            }
            if let Some(file) = command.file() {
                graph.set_file(node, file.into());
            }
            nodes.push(node);
        }
        Self { launch, nodes }
    }

    pub fn node(&self, id: CommandId) -> NodeId {
        self.nodes[id.index()]
    }

    pub fn iter(&self) -> impl Iterator<Item = (NodeId, &Command)> {
        self.nodes.iter().copied().zip(&self.launch.commands)
    }

    /// The ELF programs that get started.
    pub fn starts(&self) -> impl Iterator<Item = (NodeId, &Start)> {
        self.iter().filter_map(|(node, command)| Some((node, command.start()?)))
    }
}
