//! The best path from any root to each node.
//!
//! A path is as likely as its weakest step. There are four likelihoods, so four breadth-first
//! searches find the best paths in linear time: the first follows only sure edges from sure roots,
//! and each later one goes on from the edges and roots that those before it had to put off.
//!
//! What an edge out of an `AnyOf` is worth depends on which of its choices fail. That is found
//! first, by carrying each sure failure backwards along sure edges.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use super::fault::{Fault, Harm};
use super::likelihood::Likelihood;
use super::node::{Edge, Graph, ImageKind, Node, NodeId, Pick, Purpose};
use super::step::{Step, When};

/// A node on a path, with the step that leads to it.
#[derive(Clone, Debug)]
pub struct Hop {
    pub node: Node,
    pub step: Step,
    /// What that step is worth.
    pub likelihood: Likelihood,
}

pub struct Paths<'g> {
    graph: &'g Graph,
    /// Shared with the revisions of these paths.
    adjacency: Arc<Adjacency>,
    /// For each node that a root leads to, the end of its best path.
    arrivals: Vec<Option<Arrival>>,
    /// Those nodes, the surest first. Each comes after the one before it on its path.
    order: Vec<NodeId>,
    /// What each edge is worth.
    worth: Vec<Likelihood>,
}

#[derive(Clone, Copy)]
struct Arrival {
    likelihood: Likelihood,
    purpose: Purpose,
    /// The position of the last edge; none for a root.
    edge: Option<usize>,
}

impl<'g> Paths<'g> {
    /// `faults` are those found so far. They only bear on what lies behind an `AnyOf`.
    pub fn new<'f>(graph: &'g Graph, faults: impl IntoIterator<Item = &'f Fault>) -> Self {
        Self::from_roots(graph, faults, |_| true)
    }

    /// The paths from only those roots whose purpose `counts`.
    pub fn from_roots<'f>(
        graph: &'g Graph,
        faults: impl IntoIterator<Item = &'f Fault>,
        counts: impl Fn(Purpose) -> bool,
    ) -> Self {
        let adjacency = Arc::new(Adjacency::of(graph));
        let worth = worth_of_edges(graph, &adjacency, faults);
        Self::find(graph, adjacency, worth, counts)
    }

    fn find(
        graph: &'g Graph,
        adjacency: Arc<Adjacency>,
        worth: Vec<Likelihood>,
        counts: impl Fn(Purpose) -> bool,
    ) -> Self {
        let arrivals = vec![None; graph.nodes.len()];
        let mut paths = Self { graph, adjacency, arrivals, order: Vec::new(), worth };

        let mut roots = graph.roots.clone();
        roots.retain(|(_, purpose)| counts(*purpose));
        roots.sort_by_key(|(_, purpose)| *purpose);
        let mut put_off: Vec<(NodeId, Arrival)> = Vec::new();
        for likelihood in
            [Likelihood::Sure, Likelihood::Plausible, Likelihood::Possible, Likelihood::Unused]
        {
            // A path from a stronger root says more, even if a weaker root is nearer.
            let due = put_off.extract_if(.., |(_, arrival)| arrival.likelihood == likelihood);
            let mut starts: Vec<_> = due.collect();
            for &(node, purpose) in &roots {
                if Likelihood::of_root(purpose, graph.kind) == likelihood {
                    starts.push((node, Arrival { likelihood, purpose, edge: None }));
                }
            }
            starts.sort_by_key(|(_, arrival)| arrival.purpose);
            for alike in starts.chunk_by(|a, b| a.1.purpose == b.1.purpose) {
                paths.search(alike, &mut put_off);
            }
        }
        paths
    }

    fn search(&mut self, starts: &[(NodeId, Arrival)], put_off: &mut Vec<(NodeId, Arrival)>) {
        let mut pending: VecDeque<_> = starts.iter().copied().collect();
        while let Some((node, arrival)) = pending.pop_front() {
            if self.arrivals[node.index()].is_some() {
                continue;
            }
            self.arrivals[node.index()] = Some(arrival);
            self.order.push(node);
            for &edge in self.adjacency.outgoing.at(node) {
                let to = self.graph.edges[edge].to;
                if self.arrivals[to.index()].is_some() {
                    continue;
                }
                let likelihood = arrival.likelihood.min(self.worth[edge]);
                let next = (to, Arrival { likelihood, edge: Some(edge), ..arrival });
                if likelihood == arrival.likelihood {
                    pending.push_back(next);
                } else {
                    put_off.push(next);
                }
            }
        }
    }

    /// The paths once these faults are known, if they differ from those that found them.
    pub fn revised<'f>(&self, faults: impl IntoIterator<Item = &'f Fault>) -> Option<Self> {
        let has_choices = self.graph.nodes.iter().any(|node| matches!(node, Node::AnyOf(_)));
        if !has_choices {
            return None;
        }
        let worth = worth_of_edges(self.graph, &self.adjacency, faults);
        let adjacency = Arc::clone(&self.adjacency);
        (worth != self.worth).then(|| Self::find(self.graph, adjacency, worth, |_| true))
    }

    pub fn kind(&self) -> ImageKind {
        self.graph.kind
    }

    pub fn likelihood(&self, node: NodeId) -> Likelihood {
        self.arrivals[node.index()].map_or(Likelihood::Unused, |arrival| arrival.likelihood)
    }

    /// Whether any root leads to a node.
    pub fn reaches(&self, node: NodeId) -> bool {
        self.arrivals[node.index()].is_some()
    }

    /// The nodes that a root leads to.
    pub fn in_order(&self) -> &[NodeId] {
        &self.order
    }

    /// The node before this one on its best path, and the step from there.
    pub fn before(&self, node: NodeId) -> Option<(NodeId, &'g Step)> {
        let edge = &self.graph.edges[self.arrivals[node.index()]?.edge?];
        Some((edge.from, &edge.step))
    }

    /// The best path to a node.
    pub fn to(&self, node: NodeId) -> Vec<Hop> {
        self.to_fault(&Fault::at(node)).1
    }

    /// What the start of the best path to a node is to the image.
    pub fn purpose(&self, node: NodeId) -> Purpose {
        self.arrivals[node.index()].map_or(Purpose::Unused, |arrival| arrival.purpose)
    }

    /// Whether the entry point, or a command that the user named, cannot work without the node.
    pub fn is_sure_from_entry(&self, node: NodeId) -> bool {
        self.likelihood(node) == Likelihood::Sure && self.purpose(node) <= Purpose::Stated
    }

    /// The best path to a fault's node, and on to what that node wants.
    pub(super) fn to_fault(&self, fault: &Fault) -> (Purpose, Vec<Hop>) {
        let mut hops = Vec::new();
        if fault.wants.is_some() || fault.step != Step::SURE {
            let node =
                fault.wants.as_deref().map_or(Node::Container, |name| Node::File(name.into()));
            let likelihood = Likelihood::of_step(&fault.step);
            hops.push(Hop { node, step: fault.step.clone(), likelihood });
        }
        let mut node = fault.at;
        while let Some(position) = self.arrivals[node.index()].and_then(|arrival| arrival.edge) {
            let Edge { from, step, .. } = &self.graph.edges[position];
            let likelihood = self.worth[position];
            hops.push(Hop { node: self.graph[node].clone(), step: step.clone(), likelihood });
            node = *from;
        }
        let likelihood = Likelihood::Sure;
        hops.push(Hop { node: self.graph[node].clone(), step: Step::SURE, likelihood });
        hops.reverse();
        (self.purpose(fault.at), hops)
    }
}

impl Graph {
    /// The two ends of each edge into a node that is sure to fail once it is reached.
    pub fn edges_into_failure<'f>(
        &self,
        faults: impl IntoIterator<Item = &'f Fault>,
    ) -> Vec<(NodeId, NodeId)> {
        let fails = failing_nodes(self, &Adjacency::of(self), faults);
        let into_failure = self.edges.iter().filter(|edge| fails[edge.to.index()]);
        into_failure.map(|edge| (edge.from, edge.to)).collect()
    }
}

struct Adjacency {
    outgoing: EdgeLists,
    /// Only a failure is carried backwards.
    incoming: OnceLock<EdgeLists>,
}

impl Adjacency {
    fn of(graph: &Graph) -> Self {
        Self { outgoing: EdgeLists::by(graph, |edge| edge.from), incoming: OnceLock::new() }
    }
}

/// For each node, the positions of the edges that have it at one end. The lists follow one another.
struct EdgeLists {
    starts: Vec<usize>,
    positions: Vec<usize>,
}

impl EdgeLists {
    fn by(graph: &Graph, end: impl Fn(&Edge) -> NodeId) -> Self {
        let mut starts = vec![0; graph.nodes.len() + 1];
        for edge in &graph.edges {
            starts[end(edge).index() + 1] += 1;
        }
        for node in 1..starts.len() {
            starts[node] += starts[node - 1];
        }
        let (mut next, mut positions) = (starts.clone(), vec![0; graph.edges.len()]);
        for (position, edge) in graph.edges.iter().enumerate() {
            let next = &mut next[end(edge).index()];
            positions[*next] = position;
            *next += 1;
        }
        Self { starts, positions }
    }

    fn at(&self, node: NodeId) -> &[usize] {
        &self.positions[self.starts[node.index()]..self.starts[node.index() + 1]]
    }
}

fn worth_of_edges<'f>(
    graph: &Graph,
    adjacency: &Adjacency,
    faults: impl IntoIterator<Item = &'f Fault>,
) -> Vec<Likelihood> {
    let mut worth: Vec<_> =
        graph.edges.iter().map(|edge| Likelihood::of_step(&edge.step)).collect();
    let fails = failing_nodes(graph, adjacency, faults);
    for (id, node) in graph.nodes() {
        let Node::AnyOf(pick) = node else { continue };
        let choices = adjacency.outgoing.at(id);
        for &edge in choices {
            let choice_fails = fails[graph.edges[edge].to.index()];
            let most = match (pick, fails[id.index()]) {
                (Pick::Unknown, true) => Likelihood::Sure,
                // Mending one build is enough, so the last, usually the newest, speaks for all.
                (Pick::Working, true) if choices.last() == Some(&edge) => Likelihood::Sure,
                (Pick::Working, _) if choice_fails => Likelihood::Possible,
                _ => Likelihood::Plausible,
            };
            worth[edge] = worth[edge].min(most);
        }
    }
    worth
}

/// For each node, whether it is sure to fail once it is reached.
fn failing_nodes<'f>(
    graph: &Graph,
    adjacency: &Adjacency,
    faults: impl IntoIterator<Item = &'f Fault>,
) -> Vec<bool> {
    let mut pending = Vec::new();
    for fault in faults {
        let is_failure = matches!(fault.harm, Harm::Fails | Harm::FailsOnTarget);
        if is_failure && fault.step.when == When::Always && fault.doubts.is_empty() {
            pending.push(fault.at);
        }
    }
    let mut fails = vec![false; graph.nodes.len()];
    if pending.is_empty() {
        return fails;
    }
    let incoming = adjacency.incoming.get_or_init(|| EdgeLists::by(graph, |edge| edge.to));
    let mut choices_left: Vec<_> =
        graph.nodes().map(|(id, _)| adjacency.outgoing.at(id).len()).collect();
    while let Some(node) = pending.pop() {
        if std::mem::replace(&mut fails[node.index()], true) {
            continue;
        }
        for &edge in incoming.at(node) {
            let Edge { from, step, .. } = &graph.edges[edge];
            if Likelihood::of_step(step) < Likelihood::Sure {
                continue;
            }
            choices_left[from.index()] -= 1;
            if !matches!(graph[*from], Node::AnyOf(_)) || choices_left[from.index()] == 0 {
                pending.push(*from);
            }
        }
    }
    fails
}
