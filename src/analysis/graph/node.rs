//! The graph itself: nodes, the edges between them, and roots.

use std::sync::Arc;

use serde::Serialize;

use super::gap::Gap;
use super::step::Step;
use crate::deployment::Role;
use loader::Loaded;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(u32);

#[derive(Clone, Debug)]
pub enum Node {
    /// The container as a whole, for what fails before any of its files is run.
    Container,
    /// What runs a command besides the container's own.
    Side(Role),
    /// A command as it is written.
    Command(Arc<str>),
    /// The program that a script's `#!` line names.
    Interpreter(Arc<str>),
    /// An installed Python distribution, or a part of one.
    Package(Arc<str>),
    Module(Arc<str>, ModuleKind),
    /// A source file in another language, by its name or that of its package.
    Code(Arc<str>),
    /// An ELF file in one process. The same file in another process is another node.
    Object(Arc<Loaded>),
    /// A file or a directory that does not get as far as being loaded.
    File(Arc<str>),
    /// What the object before it does on the GPU.
    GpuCode,
    /// One of the nodes that it leads to is taken.
    AnyOf(Pick),
    /// The node before it does something that was not followed. It leads to what that could be.
    Gap(Arc<Gap>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModuleKind {
    /// The application's own source.
    Own,
    /// The source of an installed package, or of the standard library.
    Installed,
    Extension,
}

/// How one of several is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    /// By something that only a run shows, such as the CPU.
    Unknown,
    /// They are builds of one thing, and the one that suits the image is taken.
    Working,
}

/// What a root is to the image, from the strongest claim to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    /// The entry point with its default command.
    Entry,
    /// The user named it.
    Stated,
    /// A GPU package in an image that is meant for a GPU.
    GpuPath,
    /// The image's author put it there on purpose.
    Chosen,
    /// It came with something else, and is there to be used.
    Installed,
    /// Nothing is known to use it, though something may.
    Incidental,
    /// A sample, a spare build, or a library that is only there for others to load.
    Unused,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ImageKind {
    /// It is for what its entry point runs, however far that could be followed.
    Application,
    /// Its users may run whatever its author chose to put in it.
    #[default]
    Toolbox,
}

#[derive(Clone, Debug)]
pub(super) struct Edge {
    pub from: NodeId,
    pub to: NodeId,
    pub step: Step,
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub kind: ImageKind,
    pub(super) nodes: Vec<Node>,
    /// For each node, the file that it stands for, if it has one and does not name it itself.
    pub(super) files: Vec<Option<Arc<str>>>,
    pub(super) edges: Vec<Edge>,
    pub(super) roots: Vec<(NodeId, Purpose)>,
}

impl Graph {
    /// A copy with room to grow, since growing a full one would copy it again.
    pub fn fork(&self) -> Self {
        let mut edges = Vec::with_capacity(2 * self.edges.len());
        edges.extend_from_slice(&self.edges);
        let Self { kind, nodes, files, roots, .. } = self;
        Self {
            kind: *kind,
            nodes: nodes.clone(),
            files: files.clone(),
            edges,
            roots: roots.clone(),
        }
    }

    pub fn add(&mut self, node: Node) -> NodeId {
        // The limits on files and on the loader's attempts keep the count far below this.
        let id = NodeId(u32::try_from(self.nodes.len()).unwrap_or(u32::MAX));
        self.nodes.push(node);
        self.files.push(None);
        id
    }

    /// Says which file a command, a module or a source file is.
    pub fn set_file(&mut self, node: NodeId, file: Arc<str>) {
        self.files[node.index()] = Some(file);
    }

    /// The file that a node is, which may be named by way of links.
    pub fn file(&self, node: NodeId) -> Option<&str> {
        match &self[node] {
            Node::Object(loaded) => Some(&loaded.real),
            _ => self.files[node.index()].as_deref(),
        }
    }

    pub fn add_gap(&mut self, at: NodeId, gap: Gap, step: Step) -> NodeId {
        tracing::debug!(site = gap.site.as_ref().map(ToString::to_string), "gap: {}", gap.cause);
        self.add_below(at, Node::Gap(Arc::new(gap)), step)
    }

    pub fn link(&mut self, from: NodeId, to: NodeId, step: Step) {
        self.edges.push(Edge { from, to, step });
    }

    /// Adds a node, and the edge that leads to it.
    pub fn add_below(&mut self, from: NodeId, node: Node, step: Step) -> NodeId {
        let id = self.add(node);
        self.link(from, id, step);
        id
    }

    /// A node that stands for one of `choices`. A single choice stands for itself.
    pub fn any_of(&mut self, pick: Pick, choices: &[NodeId]) -> NodeId {
        if let [only] = choices {
            return *only;
        }
        let id = self.add(Node::AnyOf(pick));
        for &choice in choices {
            self.link(id, choice, Step::SURE);
        }
        id
    }

    /// Each node that stands for one of several, with each of those.
    pub fn choices(&self) -> impl Iterator<Item = (NodeId, NodeId)> {
        let edges = self.edges.iter().filter(|edge| matches!(self[edge.from], Node::AnyOf(_)));
        edges.map(|edge| (edge.from, edge.to))
    }

    pub fn root(&mut self, node: NodeId, purpose: Purpose) {
        self.roots.push((node, purpose));
    }

    pub fn roots(&self, purpose: Purpose) -> impl Iterator<Item = NodeId> {
        self.roots.iter().filter(move |(_, own)| *own == purpose).map(|(node, _)| *node)
    }

    pub fn nodes(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        (0..).map(NodeId).zip(&self.nodes)
    }
}

impl NodeId {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}
