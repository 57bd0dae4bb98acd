//! A finished load, with its objects as nodes of the graph.

use std::sync::Arc;

use super::load::{Granted, Lack, Load, LoadFault, RootKind};
use crate::graph::{Doubt, Fault, Graph, Node, NodeId, Step};
use crate::host::mount::CUDA_DRIVER;
use loader::{self, FaultKind, Link, Loaded, ObjectId, Process, Request};

pub struct Run {
    /// The program, extension or library that was loaded.
    pub root: String,
    pub kind: RootKind,
    pub process: Process,
    /// The root in its process; `None` if it was refused, or is Python code.
    pub head: Option<ObjectId>,
    /// Where the edges into this run lead.
    pub node: NodeId,
    /// When its objects go on to use the GPU.
    pub gpu: Step,
    /// Libraries with a part that they opened, where all parts must be of one release.
    pub suites: Vec<(ObjectId, ObjectId)>,
    pub lacks: Vec<Lack>,
    /// For each object of the process, its place if the root leads to it.
    places: Vec<Option<Place>>,
    /// Those that `dlopen` made, and that are not always made.
    unsure_requests: Vec<Granted>,
    faults: Vec<LoadFault>,
}

#[derive(Clone, Copy)]
struct Place {
    node: NodeId,
    gpu_code: Option<NodeId>,
    /// The first object that asked for it.
    asker: Option<ObjectId>,
}

/// A fault of the loader in one run.
#[derive(Clone, Copy)]
pub struct LoadFailure<'a> {
    pub run: &'a Run,
    pub fault: &'a loader::Fault,
    context: &'a LoadFault,
}

impl Run {
    /// Adds a load's objects and requests to the graph. Nothing leads to them yet.
    pub(super) fn new(load: Load, graph: &mut Graph) -> Self {
        let Load {
            root,
            kind,
            process,
            head,
            gpu,
            reached,
            mut requests,
            faults,
            suites,
            lacks,
            ..
        } = load;
        let mut places = vec![None; process.objects.len()];
        for id in reached {
            let loaded = &process.objects[id];
            let node = graph.add(Node::Object(Arc::clone(loaded)));
            let gpu_code =
                uses_gpu(loaded).then(|| graph.add_below(node, Node::GpuCode, gpu.clone()));
            places[id] = Some(Place { node, gpu_code, asker: None });
        }
        let node = match head.and_then(|head| places[head]) {
            Some(place) => place.node,
            None => graph.add(Node::File(root.as_str().into())),
        };
        for Granted { from, to, step } in &requests {
            let asker = places[*from].map(|place| place.node);
            let Some(place) = &mut places[*to] else { continue };
            graph.link(asker.unwrap_or(node), place.node, step.clone());
            // An object gets its node before those that it brings in, so no chain can be a loop.
            if place.asker.is_none() && asker.is_some_and(|asker| asker < place.node) {
                place.asker = Some(*from);
            }
        }
        if tracing::enabled!(tracing::Level::DEBUG) {
            trace_links(&root, &process, &places);
        }
        requests.retain(|request| request.step != Step::SURE);
        requests.shrink_to_fit();
        Self {
            root,
            kind,
            process,
            head,
            node,
            gpu,
            suites,
            lacks,
            places,
            unsure_requests: requests,
            faults,
        }
    }

    pub fn failures(&self) -> impl Iterator<Item = LoadFailure<'_>> {
        self.faults.iter().map(|context| LoadFailure { run: self, fault: &context.fault, context })
    }

    /// The objects that the root leads to.
    pub fn reached(&self) -> impl Iterator<Item = (ObjectId, &Loaded)> {
        let objects = self.process.objects.iter().enumerate();
        objects.filter(|(id, _)| self.reaches(*id)).map(|(id, loaded)| (id, &**loaded))
    }

    pub fn reaches(&self, id: ObjectId) -> bool {
        self.places[id].is_some()
    }

    /// An object's node. The interpreter or host that opens the root only asks on its behalf.
    pub fn node_of(&self, id: ObjectId) -> NodeId {
        self.places[id].map_or(self.node, |place| place.node)
    }

    /// The node for what an object does on the GPU, if it has GPU code or calls a runtime for it.
    pub fn gpu_code_of(&self, id: ObjectId) -> Option<NodeId> {
        self.places[id]?.gpu_code
    }

    /// The object that first asked for this one.
    pub fn asker_of(&self, id: ObjectId) -> Option<&Loaded> {
        Some(&self.process.objects[self.places[id]?.asker?])
    }

    /// The files from the root to an object.
    pub fn chain(&self, id: ObjectId) -> Vec<String> {
        let ids = std::iter::successors(Some(id), |&id| self.places[id]?.asker);
        let mut chain: Vec<_> = ids.map(|id| self.process.objects[id].real.clone()).collect();
        chain.reverse();
        chain
    }

    /// The failure of a request for a library, if it failed in this run.
    pub fn failure_of(&self, link: &Link) -> Option<LoadFailure<'_>> {
        self.failures().find(|failure| {
            failure.fault.needer == link.from && failure.fault.kind.name() == Some(&link.name)
        })
    }

    /// The fault that a request would be if it failed.
    pub fn fault_without(&self, link: &Link) -> Fault {
        let mut requests = self.unsure_requests.iter();
        let unsure =
            requests.find(|request| (request.from, Some(request.to)) == (link.from, link.to));
        let step = match unsure {
            Some(request) if link.request == Request::Open => request.step.clone(),
            _ => Step::SURE,
        };
        Fault { step, ..Fault::at(self.node_of(link.from)).wanting(&link.name) }
    }

    /// Whether the root cannot be loaded at all.
    pub fn is_broken(&self) -> bool {
        let is_linked = |id: ObjectId| !self.unsure_requests.iter().any(|request| request.to == id);
        self.faults.iter().any(|LoadFault { fault, doubts, .. }| {
            let is_fatal = fault.request == Request::Needed && is_linked(fault.needer);
            doubts.is_empty() && (is_fatal || self.head.is_none())
        })
    }
}

fn trace_links(root: &str, process: &Process, places: &[Option<Place>]) {
    for link in process.links.iter().filter(|link| places[link.from].is_some()) {
        let (library, by) = (&link.name, &process.objects[link.from].real);
        match link.to.map(|id| &process.objects[id]) {
            Some(found) => {
                let through = process.describe(found.via);
                tracing::debug!(library, by, root, file = found.real, through, "load");
            }
            None => tracing::debug!(library, by, root, "not loaded"),
        }
    }
}

fn uses_gpu(loaded: &Loaded) -> bool {
    let object = &loaded.object;
    object.uses_gpu()
        || object.needed.iter().any(|name| name == CUDA_DRIVER)
        || loaded.soname().starts_with("libcudart")
}

impl<'a> LoadFailure<'a> {
    pub fn needer(&self) -> &'a Loaded {
        self.object(self.fault.needer)
    }

    pub fn object(&self, id: ObjectId) -> &'a Loaded {
        &self.run.process.objects[id]
    }

    pub fn to_fault(self) -> Fault {
        let wants = match &self.fault.kind {
            FaultKind::NotFound { name, .. } | FaultKind::Refused { name, .. } => Some(&name[..]),
            FaultKind::Interpreter { path } => Some(&path[..]),
            FaultKind::Version { provider, .. } => Some(self.object(*provider).soname()),
            FaultKind::Symbol { provider, .. } => provider.map(|id| self.object(id).soname()),
        };
        let of_search = self.fault.doubt.as_ref().map(|doubt| match doubt {
            loader::Doubt::UnknownPath => Doubt::UnknownLibraryPath,
            loader::Doubt::Mount(dir) => Doubt::Mount(dir.clone()),
        });
        let fault = Fault {
            wants: wants.map(str::to_owned),
            step: self.context.step.clone(),
            ..Fault::at(self.run.node_of(self.fault.needer))
        };
        fault.unless(of_search).unless(self.context.doubts.iter().cloned())
    }
}
