//! Loads one file inside its process, and records which object leads to which.
//!
//! Loads are made in parallel, so each keeps its edges to itself until it becomes a `Run`.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::graph::{Doubt, Step, When};
use crate::tables::{Api, FirstOf};
use loader::{Fault, Loader, Mode, ObjectId, Process, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RootKind {
    Program,
    Python(DistId),
    /// A library that interpreted code opens, and that is no file of a Python distribution.
    Opened,
    Plugin,
    /// A library that nothing is known to load.
    Orphan,
    /// A file of a wheel, or one that was given by itself. No process holds it.
    Loose,
    /// A program that is not in the image yet, and that will ask for CUDA's driver.
    Later,
}

/// A Python distribution, by the position of its environment and its own position there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DistId {
    pub(super) environment: usize,
    pub(super) dist: usize,
}

pub struct Load {
    /// The program, extension or library that is being loaded.
    pub root: String,
    pub kind: RootKind,
    pub process: Process,
    /// The root in its process; `None` if it was refused, or is Python code.
    pub head: Option<ObjectId>,
    /// When its objects go on to use the GPU.
    pub gpu: Step,
    /// The objects that the root leads to, in the order in which it gets to them.
    pub reached: Vec<ObjectId>,
    pub requests: Vec<Granted>,
    pub faults: Vec<LoadFault>,
    /// Libraries with a part that they opened, where all parts must be of one release.
    pub suites: Vec<(ObjectId, ObjectId)>,
    pub lacks: Vec<Lack>,
    is_reached: Vec<bool>,
}

/// A plug-in that a library looks for in vain, without any request to the loader.
pub struct Lack {
    pub library: ObjectId,
    pub step: Step,
    pub kind: LackKind,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum LackKind {
    /// No manifest leads the loader of this interface to NVIDIA's driver, as `file` would.
    Manifest { api: Api, file: String },
    /// The file lies beside the library, which only looks in `dir`.
    Misplaced { file: String, dir: String },
}

/// A request for a library that the loader granted.
pub struct Granted {
    pub from: ObjectId,
    pub to: ObjectId,
    pub step: Step,
}

/// A fault of the loader, with how its needer comes to ask.
pub struct LoadFault {
    pub fault: Arc<Fault>,
    pub step: Step,
    pub doubts: Vec<Doubt>,
}

impl LoadFault {
    pub fn new(fault: &Arc<Fault>, step: Step) -> Self {
        Self { fault: Arc::clone(fault), step, doubts: Vec::new() }
    }
}

impl Load {
    /// The root is yet to be opened by `open_root`.
    pub fn inside(process: Process, root: &str, kind: RootKind) -> Self {
        Self {
            root: root.to_owned(),
            kind,
            process,
            head: None,
            gpu: Step::SURE,
            reached: Vec::new(),
            requests: Vec::new(),
            faults: Vec::new(),
            suites: Vec::new(),
            lacks: Vec::new(),
            is_reached: Vec::new(),
        }
    }

    pub fn program(process: Process) -> Self {
        let root = process.objects[0].real.clone();
        let mut load = Self::inside(process, &root, RootKind::Program);
        load.head = Some(0);
        load.reach(0);
        for link in load.process.links.clone() {
            if let (Request::Preload, Some(to)) = (link.request, link.to) {
                load.requests.push(Granted { from: 0, to, step: Step::SURE });
                load.reach(to);
            }
        }
        // The loader complains of a preload that fails, and goes on without it.
        for fault in &load.process.faults {
            if fault.request == Request::Preload {
                load.faults.push(LoadFault::new(fault, Step::read(When::Unchecked)));
            }
        }
        load
    }

    pub fn open_root(&mut self, loader: &Loader, mode: Mode) {
        self.open_root_through(loader, 0, mode);
    }

    /// The same, with the run path of `searcher`.
    pub fn open_root_through(&mut self, loader: &Loader, searcher: ObjectId, mode: Mode) {
        let root = self.root.clone();
        self.head = self.dlopen(loader, &root, [0, searcher], &Step::SURE, mode);
    }

    /// `dlopen` on behalf of `caller`, with the run path of `searcher`.
    pub fn open(
        &mut self,
        loader: &Loader,
        name: &str,
        [caller, searcher]: [ObjectId; 2],
        step: Step,
    ) -> Option<ObjectId> {
        self.open_with_mode(loader, name, [caller, searcher], step, Mode::LAZY)
    }

    pub fn open_with_mode(
        &mut self,
        loader: &Loader,
        name: &str,
        [caller, searcher]: [ObjectId; 2],
        step: Step,
        mode: Mode,
    ) -> Option<ObjectId> {
        let to = self.dlopen(loader, name, [caller, searcher], &step, mode)?;
        self.requests.push(Granted { from: caller, to, step });
        Some(to)
    }

    pub fn open_first(
        &mut self,
        loader: &Loader,
        choice: &FirstOf,
        caller: ObjectId,
        step: Step,
    ) -> Option<ObjectId> {
        let name = choice.choose(|name| loader.finds(&self.process, name, caller));
        self.open(loader, name, [caller, caller], step)
    }

    /// Adds the faults of linking the objects that were reached. It is the last step of a load.
    pub fn collect_link_faults(&mut self) {
        for fault in &self.process.faults {
            if fault.request == Request::Needed && self.is_reached.get(fault.needer) == Some(&true)
            {
                self.faults.push(LoadFault::new(fault, Step::SURE));
            }
        }
    }

    fn dlopen(
        &mut self,
        loader: &Loader,
        name: &str,
        [caller, searcher]: [ObjectId; 2],
        step: &Step,
        mode: Mode,
    ) -> Option<ObjectId> {
        let earlier = self.process.faults.len();
        let opened = loader.open(&mut self.process, name, caller, searcher, mode);
        for fault in &self.process.faults[earlier..] {
            if fault.request == Request::Open {
                self.faults.push(LoadFault::new(fault, step.clone()));
            }
        }
        self.reach(opened?);
        opened
    }

    /// Takes in an object, and all that it is linked to.
    fn reach(&mut self, first: ObjectId) {
        self.is_reached.resize(self.process.objects.len(), false);
        let mut pending = VecDeque::from([first]);
        while let Some(from) = pending.pop_front() {
            if std::mem::replace(&mut self.is_reached[from], true) {
                continue;
            }
            self.reached.push(from);
            for to in self.process.dependencies(from) {
                self.requests.push(Granted { from, to, step: Step::SURE });
                pending.push_back(to);
            }
        }
    }
}
