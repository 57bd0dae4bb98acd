//! The record of a simulated load: what was loaded, for whom, from where, and what failed.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::environ::{Environ, LIBRARY_PATH};
use super::glibc::Glibc;
use facts::elf::{Abi, Flaw, Import, Object};
use facts::image::{Found, LayerIndex, Unreachable};

/// A position in `Process::objects`. The program is 0, and its interpreter 1.
pub type ObjectId = usize;

/// An object's identity, which lasts as long as the tree that holds it.
pub(super) type Identity = usize;

pub(super) fn identity(object: &Arc<Object>) -> Identity {
    Arc::as_ptr(object) as usize
}

/// Libraries that were loaded in another process, with all that they need.
#[derive(Clone, Default)]
pub struct Seen(Arc<FxHashSet<Identity>>);

impl Seen {
    pub fn has(&self, object: &Arc<Object>) -> bool {
        self.0.contains(&identity(object))
    }

    pub fn add(&mut self, object: &Arc<Object>) {
        Arc::make_mut(&mut self.0).insert(identity(object));
    }
}

/// Cloning is cheap, so that each plug-in can be tried in its own copy of its host.
#[derive(Clone)]
pub struct Process {
    pub environ: Arc<Environ>,
    /// `None` for a static program, and when the interpreter is missing.
    pub flavor: Option<Flavor>,
    pub objects: Vec<Arc<Loaded>>,
    /// Every request for a library, in the order made.
    pub links: Vec<Arc<Link>>,
    pub faults: Vec<Arc<Fault>>,
    /// The objects whose symbols every later one sees, in lookup order.
    pub global: Vec<ObjectId>,
    /// If set, these are loaded without what they need, and their own symbols are not looked up.
    pub leaves: Option<Seen>,
    pub(super) is_secure: bool,
    pub(super) has_executable_stack: bool,
    names: FxHashMap<Arc<str>, ObjectId>,
    files: FxHashMap<Identity, ObjectId>,
    is_linked: Vec<bool>,
}

/// Which C library's loader runs a process.
#[derive(Clone)]
pub enum Flavor {
    Glibc(Arc<Glibc>),
    Musl { system_path: Arc<[String]> },
}

#[derive(Debug)]
pub struct Loaded {
    /// As it was opened.
    pub path: String,
    /// With links resolved.
    pub real: String,
    pub object: Arc<Object>,
    pub layer: Option<LayerIndex>,
    pub via: Via,
    /// The object whose `DT_NEEDED` brought it in.
    pub parent: Option<ObjectId>,
    pub doubt: Option<Doubt>,
}

impl Loaded {
    pub(super) fn new(
        path: String,
        found: &Found,
        object: &Arc<Object>,
        via: Via,
        parent: Option<ObjectId>,
    ) -> Self {
        let (real, layer) = (found.path.clone(), found.node.layer);
        Self { path, real, object: Arc::clone(object), layer, via, parent, doubt: None }
    }

    /// The name that others know it by.
    pub fn soname(&self) -> &str {
        self.object.soname.as_deref().unwrap_or_else(|| facts::base::path::file_name(&self.path))
    }
}

#[derive(Debug)]
pub struct Link {
    pub from: ObjectId,
    pub name: String,
    pub to: Option<ObjectId>,
    /// It was in the process already.
    pub is_reuse: bool,
    pub request: Request,
}

/// How a library is asked for: by `DT_NEEDED`, as a preload, or by `dlopen`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Needed,
    Preload,
    Open,
}

#[derive(Clone, Copy, Debug)]
pub struct Mode {
    pub binds_now: bool,
    pub is_global: bool,
}

impl Mode {
    /// As Python and most hosts of plug-ins call `dlopen`.
    pub const NOW: Self = Self { binds_now: true, is_global: false };
    pub const LAZY: Self = Self { binds_now: false, is_global: false };
    pub const GLOBAL: Self = Self { binds_now: false, is_global: true };
}

/// The step of the search at which a place is tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    Program,
    Interpreter,
    /// The name has a slash.
    Path,
    Rpath(ObjectId),
    LibraryPath,
    Runpath(ObjectId),
    Cache,
    DefaultDirs,
}

#[derive(Clone, Debug)]
pub struct Attempt {
    pub path: String,
    pub via: Via,
    pub why: Skip,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Skip {
    Unreachable(Unreachable),
    OtherArchitecture(Abi),
    /// The cache has no entry for the name.
    NotListed,
    /// The requester is linked with `-z nodefaultlib`.
    NoDefaults,
    /// The directory is only known at run time.
    Unknown,
}

/// Why the real search might end differently.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    UnknownPath,
    Mount(String),
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub needer: ObjectId,
    pub kind: FaultKind,
    pub doubt: Option<Doubt>,
    /// How the library was asked for. The loader does without a preload that fails.
    pub request: Request,
}

#[derive(Clone, Debug)]
pub enum FaultKind {
    Interpreter {
        path: String,
    },
    NotFound {
        name: String,
        trail: Vec<Attempt>,
    },
    Refused {
        name: String,
        path: String,
        why: Refusal,
        via: Via,
    },
    Version {
        provider: ObjectId,
        version: String,
    },
    /// `provider` is the library that the symbol's version names.
    Symbol {
        import: Import,
        provider: Option<ObjectId>,
        is_lazy: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    Empty,
    Directory,
    LinkerScript,
    GitLfsPointer,
    NotElf,
    Damaged(String),
    OtherArchitecture(Abi),
    NotShared,
    NotDynamic,
    Program,
    Flaw(Flaw),
    ExecutableStack,
}

impl Process {
    pub(super) fn new(environ: Arc<Environ>, is_secure: bool) -> Self {
        Self {
            environ,
            flavor: None,
            objects: Vec::new(),
            links: Vec::new(),
            faults: Vec::new(),
            global: Vec::new(),
            leaves: None,
            is_secure,
            has_executable_stack: false,
            names: FxHashMap::default(),
            files: FxHashMap::default(),
            is_linked: Vec::new(),
        }
    }

    pub fn abi(&self) -> Abi {
        self.objects[0].object.abi
    }

    pub fn is_musl(&self) -> bool {
        matches!(self.flavor, Some(Flavor::Musl { .. }))
    }

    /// The object that a request for this name gets without a search.
    pub fn named(&self, name: &str) -> Option<ObjectId> {
        self.names.get(name).copied()
    }

    /// The object that this file is already loaded as, under any name.
    pub(super) fn holding(&self, object: &Arc<Object>) -> Option<ObjectId> {
        self.files.get(&identity(object)).copied()
    }

    /// What an object's `DT_NEEDED` entries got.
    pub fn dependencies(&self, id: ObjectId) -> impl Iterator<Item = ObjectId> {
        let needed = self.objects[id].object.needed.iter();
        needed.filter_map(move |name| self.named(name).or_else(|| self.linked(id, name)))
    }

    /// Whether an object was loaded as the program started, and not by `dlopen`.
    pub fn is_from_start(&self, id: ObjectId) -> bool {
        let first_open = self.links.iter().position(|link| link.request == Request::Open);
        id == 0
            || self.links[..first_open.unwrap_or(self.links.len())]
                .iter()
                .any(|it| it.to == Some(id))
    }

    /// What an object's request for a name got.
    pub fn linked(&self, from: ObjectId, name: &str) -> Option<ObjectId> {
        self.links.iter().find(|link| link.from == from && link.name == name)?.to
    }

    pub fn describe(&self, via: Via) -> String {
        let owner = |id: ObjectId| facts::base::path::file_name(&self.objects[id].path);
        match via {
            Via::Program => "the program".to_owned(),
            Via::Interpreter => "the loader itself".to_owned(),
            Via::Path => "its path".to_owned(),
            Via::Rpath(id) => format!("RPATH of {}", owner(id)),
            Via::LibraryPath => LIBRARY_PATH.to_owned(),
            Via::Runpath(id) => format!("RUNPATH of {}", owner(id)),
            Via::Cache => "ld.so.cache".to_owned(),
            Via::DefaultDirs => "the default directories".to_owned(),
        }
    }

    pub(super) fn add(&mut self, loaded: Loaded) -> ObjectId {
        let id = self.objects.len();
        // musl never reads DT_SONAME.
        if let Some(soname) = loaded.object.soname.as_ref().filter(|_| !self.is_musl() && id > 0) {
            self.name(soname, id);
        }
        self.files.entry(identity(&loaded.object)).or_insert(id);
        self.is_linked.push(self.is_leaf(&loaded.object));
        self.objects.push(Arc::new(loaded));
        id
    }

    /// Lets go of the set that was lent as `leaves`, so that adding to it takes no copy.
    pub fn keep_own_leaves(&mut self) {
        let objects = self.objects.iter().filter(|loaded| self.is_leaf(&loaded.object));
        let own: FxHashSet<_> = objects.map(|loaded| identity(&loaded.object)).collect();
        self.leaves = (!own.is_empty()).then(|| Seen(Arc::new(own)));
    }

    pub fn is_leaf(&self, object: &Arc<Object>) -> bool {
        self.leaves.as_ref().is_some_and(|leaves| leaves.has(object))
    }

    pub(super) fn name(&mut self, name: &str, id: ObjectId) {
        if !self.names.contains_key(name) {
            self.names.insert(name.into(), id);
        }
    }

    /// True the first time for each object.
    pub(super) fn begin_linking(&mut self, id: ObjectId) -> bool {
        !std::mem::replace(&mut self.is_linked[id], true)
    }

    pub(super) fn fail(&mut self, needer: ObjectId, kind: FaultKind, doubt: Option<Doubt>) {
        self.faults.push(Arc::new(Fault { needer, kind, doubt, request: Request::Needed }));
    }
}

impl Attempt {
    pub fn reason(&self) -> String {
        match &self.why {
            Skip::Unreachable(Unreachable::Absent) => "not there".to_owned(),
            Skip::Unreachable(Unreachable::Dangling { target }) => {
                format!("a link to {target}, which is not there")
            }
            Skip::Unreachable(Unreachable::NotADirectory) => "not a directory".to_owned(),
            Skip::Unreachable(Unreachable::Loop) => "a loop of links".to_owned(),
            Skip::Unreachable(Unreachable::Denied { path }) => format!("no permission for {path}"),
            Skip::OtherArchitecture(abi) => format!("built for {}", abi.name()),
            Skip::NotListed => "not listed".to_owned(),
            Skip::NoDefaults => "skipped: linked with -z nodefaultlib".to_owned(),
            Skip::Unknown => "only known at run time".to_owned(),
        }
    }
}

impl Refusal {
    /// Completes "it ...".
    pub fn reason(&self) -> String {
        match self {
            Self::Empty => "is empty".to_owned(),
            Self::Directory => "is a directory".to_owned(),
            Self::LinkerScript => "is a linker script, not a library".to_owned(),
            Self::GitLfsPointer => "is a Git LFS pointer, not a library".to_owned(),
            Self::NotElf => "is not an ELF file".to_owned(),
            Self::Damaged(why) => format!("is damaged: {why}"),
            Self::OtherArchitecture(abi) => format!("is built for {}", abi.name()),
            Self::NotShared => "is not a shared library".to_owned(),
            Self::NotDynamic => "has no dynamic section".to_owned(),
            Self::Program => "is a program, not a library".to_owned(),
            Self::Flaw(Flaw::OsAbi) => "is built for another operating system".to_owned(),
            Self::Flaw(Flaw::AbiVersion) => "has an invalid ELF ABI version".to_owned(),
            Self::Flaw(Flaw::Misaligned) => "has a misaligned segment".to_owned(),
            Self::ExecutableStack => {
                "needs an executable stack, which dlopen refuses from glibc 2.41 on".to_owned()
            }
        }
    }
}
