//! The dynamic loaders of glibc and musl, run on a file tree.
//!
//! Unlike the real ones they carry on after a failure, so that one run shows every fault. They know
//! nothing of CUDA or Python: a driver is just more files in the tree.

mod bind;
mod environ;
mod glibc;
pub mod ldcache;
pub mod ldconfig;
mod musl;
mod process;
mod search;
mod variables;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

pub use environ::{Environ, LIBRARY_PATH};
pub use glibc::Glibc;
pub use musl::system_path_file as musl_path_file;
pub use process::{
    Attempt, Doubt, Fault, FaultKind, Flavor, Link, Loaded, Mode, ObjectId, Process, Refusal,
    Request, Seen, Skip, Via,
};
pub use variables::Variables;

use facts::base::{limits, path, text};
use facts::elf::{Object, Stack};
use facts::image::{Found, Tree, Unreachable, User};
use search::{Outcome, Search};

const TRAIL: usize = 128;

pub struct Loader<'t> {
    tree: &'t Tree,
    user: &'t User,
    /// Directories that are filled at run time.
    mounts: &'t [String],
    flavors: Mutex<FxHashMap<String, Flavor>>,
    bindings: bind::BindingCache,
    attempts: AtomicUsize,
}

impl<'t> Loader<'t> {
    pub fn new(tree: &'t Tree, user: &'t User, mounts: &'t [String]) -> Self {
        Self {
            tree,
            user,
            mounts,
            flavors: Mutex::default(),
            bindings: bind::BindingCache::default(),
            attempts: AtomicUsize::new(0),
        }
    }

    /// Loads a program with its libraries. `None` if it is no ELF file.
    pub fn start(&self, program: &str, environ: &Arc<Environ>) -> Option<Process> {
        self.start_with(program, None, environ)
    }

    /// A process of one file, for which nothing is loaded.
    pub fn hold(&self, file: &str, environ: &Arc<Environ>) -> Option<Process> {
        let found = self.tree.resolve(file).ok()?;
        let mut process = Process::new(Arc::clone(environ), false);
        process.add(Loaded::new(
            found.path.clone(),
            &found,
            found.node.object()?,
            Via::Program,
            None,
        ));
        Some(process)
    }

    /// The same as `start`, where `ld_so` is run to load the program, whichever one that names.
    pub fn start_with(
        &self,
        program: &str,
        ld_so: Option<&String>,
        environ: &Arc<Environ>,
    ) -> Option<Process> {
        let found = self.tree.resolve(&path::join(&environ.cwd, program)).ok()?;
        let object = found.node.object()?;
        let access = found.node.access;
        let is_secure = (access.mode & 0o4000 != 0 && access.uid != self.user.uid)
            || (access.mode & 0o2010 == 0o2010
                && self.user.groups.first().copied().unwrap_or(0) != access.gid);
        let mut process = Process::new(Arc::clone(environ), is_secure);
        process.add(Loaded::new(found.path.clone(), &found, object, Via::Program, None));
        let Some(name) = &object.interpreter else { return Some(process) };
        let name = ld_so.unwrap_or(name);
        let interpreter = self.tree.resolve_as(&path::join(&environ.cwd, name), self.user).ok();
        let interpreter = interpreter.and_then(|found| Some((found.node.object()?, found)));
        let Some((loader, found)) = interpreter.filter(|(loader, _)| loader.abi == object.abi)
        else {
            process.fail(0, FaultKind::Interpreter { path: name.clone() }, None);
            return Some(process);
        };
        let mut preloads = Vec::new();
        let (loader, found) = match self.behind_gcompat(loader) {
            Some(musl) => {
                preloads.push("libgcompat.so.0".to_owned());
                musl
            }
            None => (loader, found),
        };
        process.flavor = Some(self.flavor(name, &found, loader));
        let id = process.add(Loaded::new(name.clone(), &found, loader, Via::Interpreter, None));
        process.name(name, id);

        preloads.extend(self.preloads(&process));
        let mut scope = vec![0];
        for name in preloads {
            scope.extend(self.request(&mut process, &name, 0, 0, Request::Preload));
        }
        // A preload that fails is skipped, but musl maps one for another machine and stops at its
        // relocations.
        let own = (process.is_musl(), object.abi.class, object.abi.order);
        for fault in &mut process.faults {
            if let FaultKind::Refused { why: Refusal::OtherArchitecture(abi), .. } = fault.kind
                && (true, abi.class, abi.order) == own
            {
                Arc::make_mut(fault).request = Request::Needed;
            }
        }
        self.link(&mut process, scope, 0, Mode { binds_now: false, is_global: true });
        process.has_executable_stack =
            process.objects.iter().any(|loaded| needs_executable_stack(&loaded.object));
        Some(process)
    }

    /// `dlopen`, with `searcher`'s run path. A failure is `caller`'s fault.
    pub fn open(
        &self,
        process: &mut Process,
        name: &str,
        caller: ObjectId,
        searcher: ObjectId,
        mode: Mode,
    ) -> Option<ObjectId> {
        let first_new = process.objects.len();
        let id = self.request(process, name, caller, searcher, Request::Open)?;
        self.link(process, vec![id], first_new, mode);
        if matches!(&process.flavor, Some(Flavor::Glibc(glibc)) if glibc.refuses_executable_stack(process))
        {
            for id in first_new..process.objects.len() {
                let loaded = Arc::clone(&process.objects[id]);
                if needs_executable_stack(&loaded.object) {
                    let (name, path) =
                        (path::file_name(&loaded.path).to_owned(), loaded.real.clone());
                    process.fail(
                        id,
                        FaultKind::Refused {
                            name,
                            path,
                            why: Refusal::ExecutableStack,
                            via: loaded.via,
                        },
                        None,
                    );
                }
            }
        }
        Some(id)
    }

    /// Whether `open` would find a file for this name.
    pub fn finds(&self, process: &Process, name: &str, searcher: ObjectId) -> bool {
        matches!(
            self.search(process, name, searcher, Request::Open).0,
            Outcome::Known(_) | Outcome::File { .. }
        )
    }

    /// Loads what `scope` needs, breadth first, then binds the objects from `first_new` on.
    fn link(
        &self,
        process: &mut Process,
        mut scope: Vec<ObjectId>,
        first_new: ObjectId,
        mode: Mode,
    ) {
        let mut in_scope: FxHashSet<ObjectId> = scope.iter().copied().collect();
        let mut next = 0;
        while let Some(&id) = scope.get(next) {
            next += 1;
            if !process.begin_linking(id) {
                scope.extend(process.dependencies(id).filter(|&id| in_scope.insert(id)));
                continue;
            }
            let object = Arc::clone(&process.objects[id].object);
            for name in &object.needed {
                let dependency = self.request(process, name, id, id, Request::Needed);
                scope.extend(dependency.filter(|&id| in_scope.insert(id)));
            }
        }
        self.bindings.bind(process, &scope, first_new, mode);
        if mode.is_global {
            for id in &process.global {
                in_scope.remove(id);
            }
            scope.retain(|id| in_scope.contains(id));
            process.global.extend(scope);
        }
    }

    fn request(
        &self,
        process: &mut Process,
        name: &str,
        from: ObjectId,
        searcher: ObjectId,
        request: Request,
    ) -> Option<ObjectId> {
        let (outcome, trail, doubt) = self.search(process, name, searcher, request);
        let (to, is_reuse) = match outcome {
            Outcome::Known(id) => (Some(id), true),
            Outcome::File { path, found, object, via } => {
                let known = process.holding(object);
                let is_musl = matches!(process.flavor, Some(Flavor::Musl { .. }));
                let id = known.unwrap_or_else(|| {
                    let parent = (request == Request::Needed).then_some(from);
                    process.add(Loaded {
                        doubt,
                        ..Loaded::new(
                            path::join(&process.environ.cwd, &path),
                            &found,
                            object,
                            via,
                            parent,
                        )
                    })
                });
                if !is_musl {
                    process.name(name, id);
                } else if !name.contains('/') {
                    // musl keeps one name for an object: that of the file it first opened.
                    let loaded = Arc::clone(&process.objects[id]);
                    process.name(path::file_name(&loaded.path), id);
                }
                (Some(id), known.is_some())
            }
            Outcome::Refused { path, why, via } => {
                let kind = FaultKind::Refused { name: name.to_owned(), path, why, via };
                process.faults.push(Arc::new(Fault { needer: from, kind, doubt, request }));
                (None, false)
            }
            Outcome::NotFound => {
                let kind = FaultKind::NotFound { name: name.to_owned(), trail };
                process.faults.push(Arc::new(Fault { needer: from, kind, doubt, request }));
                (None, false)
            }
        };
        process.links.push(Arc::new(Link { from, name: name.to_owned(), to, is_reuse, request }));
        to
    }

    fn search(
        &self,
        process: &Process,
        name: &str,
        searcher: ObjectId,
        request: Request,
    ) -> (Outcome<'t>, Vec<Attempt>, Option<Doubt>) {
        let mut search = Search {
            tree: self.tree,
            user: self.user,
            mounts: self.mounts,
            process,
            name,
            trail: Vec::new(),
            doubt: None,
        };
        let outcome = match &process.flavor {
            _ if self.is_exhausted() => Outcome::NotFound,
            Some(Flavor::Glibc(glibc)) => glibc.search(&mut search, searcher),
            Some(Flavor::Musl { system_path }) => {
                let searcher = if request == Request::Open { 0 } else { searcher };
                musl::search(
                    &mut search,
                    (request != Request::Preload).then_some(searcher),
                    system_path,
                )
            }
            None => Outcome::NotFound,
        };
        // The place that answers counts too, which bounds the memory of all processes together.
        self.attempts.fetch_add(search.trail.len() + 1, Ordering::Relaxed);
        // Of a very long trail, only the places that have something to tell are kept.
        let mut seen = 0;
        search.trail.retain(|attempt| {
            seen += 1;
            seen <= TRAIL
                || (seen <= 32 * TRAIL && attempt.why != Skip::Unreachable(Unreachable::Absent))
        });
        search.trail.shrink_to_fit();
        (outcome, search.trail, search.doubt)
    }

    /// Past this point nothing is searched for, and no result may be used.
    pub fn is_exhausted(&self) -> bool {
        self.attempts.load(Ordering::Relaxed) > limits::LOADER_ATTEMPTS
    }

    fn flavor(&self, name: &str, found: &Found, object: &Object) -> Flavor {
        let mut flavors = self.flavors.lock().unwrap_or_else(PoisonError::into_inner);
        let detect = || match musl::is_loader(&found.path, object) {
            true => {
                Flavor::Musl { system_path: musl::system_path(self.tree, name, &found.path).into() }
            }
            false => Flavor::Glibc(Arc::new(Glibc::new(self.tree, object))),
        };
        flavors.entry(name.to_owned()).or_insert_with(detect).clone()
    }

    /// On Alpine, gcompat's loader starts musl with a shim preloaded.
    fn behind_gcompat(&self, loader: &Object) -> Option<(&'t Arc<Object>, Found<'t>)> {
        if loader.loader.as_ref().is_some_and(|build| build.cache_path.is_some())
            || !self.tree.exists("/lib/libgcompat.so.0")
        {
            return None;
        }
        let musl = self.tree.resolve(self.tree.glob("/lib/ld-musl-*.so.1").first()?).ok()?;
        Some((musl.node.object().filter(|object| !std::ptr::eq(&***object, loader))?, musl))
    }

    fn preloads(&self, process: &Process) -> Vec<String> {
        let variable = if process.is_secure { "" } else { process.environ.var("LD_PRELOAD") };
        let is_glibc = matches!(process.flavor, Some(Flavor::Glibc(_)));
        let file = self.tree.text("/etc/ld.so.preload").filter(|_| is_glibc).unwrap_or_default();
        let lines = file.lines().filter_map(|line| line.split('#').next());
        let names =
            std::iter::once(variable).chain(lines).flat_map(|list| list.split([' ', '\t', ':']));
        names.filter(|name| !name.is_empty() && text::is_known(name)).map(str::to_owned).collect()
    }
}

fn needs_executable_stack(object: &Object) -> bool {
    object.stack == Stack::Executable
        || (object.stack == Stack::Unstated && object.abi.is_x86() && object.stand_in.is_none())
}
