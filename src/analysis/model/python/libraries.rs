//! Whether Python can open a library, and what `ctypes.util.find_library` gives.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::need::Library;
use crate::launch::Container;
use crate::model::index::ImageIndex;
use facts::base::{path, text};
use facts::elf::Object;
use loader::{Environ, FaultKind, Flavor, LIBRARY_PATH, Loader, Mode, Process, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loads {
    Yes,
    /// It depends on what the process has loaded before, or on the host.
    Unknown,
    NotFound,
    /// The file is found, but what it needs is not.
    Broken,
}

pub enum Sought {
    Found(String),
    Unknown,
    NotFound,
}

/// Answers for an interpreter that has loaded nothing yet. A load is only said to fail if nothing
/// that Python code may have loaded before can mend it.
pub struct LibraryOracle<'a> {
    index: &'a ImageIndex<'a>,
    loader: Loader<'a>,
    host: Option<Process>,
    may_mount_libraries: bool,
    opened: FxHashMap<String, Loads>,
    /// For a library's name, whether it or something that it needs is nowhere in the image.
    lacking: FxHashMap<&'a str, bool>,
}

impl<'a> LibraryOracle<'a> {
    pub fn new(index: &'a ImageIndex<'a>, interpreter: &str, environ: &Arc<Environ>) -> Self {
        let loader = Loader::new(&index.image.tree, &index.account.user, index.options.mounts);
        let host = loader.start(interpreter, environ).filter(|host| host.flavor.is_some());
        let may_mount_libraries = may_mount_libraries(index, environ);
        Self {
            index,
            loader,
            host,
            may_mount_libraries,
            opened: FxHashMap::default(),
            lacking: FxHashMap::default(),
        }
    }

    pub fn host(&self) -> Option<&Process> {
        self.host.as_ref()
    }

    pub fn open(&mut self, name: &str) -> Loads {
        if !self.opened.contains_key(name) {
            let loads = self.try_open(name);
            self.opened.insert(name.to_owned(), loads);
        }
        self.opened[name]
    }

    fn try_open(&mut self, name: &str) -> Loads {
        // The libraries of wheels can be very large, and are loaded in earnest later.
        if path::is_in_site(name)
            && let Some(object) = self.index.image.tree.object(name)
        {
            return if self.lacks_library(object) { Loads::Broken } else { Loads::Unknown };
        }
        let (Some(host), true) = (&self.host, text::is_known(name)) else {
            return Loads::Unknown;
        };
        let mut process = host.clone();
        self.loader.open(&mut process, name, 0, 0, Mode::LAZY);
        let mut loads = Loads::Yes;
        for fault in &process.faults[host.faults.len()..] {
            let is_sure = fault.doubt.is_none()
                && match &fault.kind {
                    FaultKind::NotFound { name, .. } => !self.may_be_loaded(name),
                    FaultKind::Refused { .. } | FaultKind::Version { .. } => true,
                    FaultKind::Symbol { .. } | FaultKind::Interpreter { .. } => false,
                };
            match fault.kind {
                _ if !is_sure => loads = Loads::Unknown,
                FaultKind::NotFound { .. } if fault.request == Request::Open => {
                    return Loads::NotFound;
                }
                _ => return Loads::Broken,
            }
        }
        loads
    }

    /// Whether an extension loads without a fault, and without what another has loaded before.
    pub fn loads_alone(&self, file: &str) -> bool {
        // With more, the answer would take long, and is likely to depend on the host.
        const MOST_SYMBOLS: usize = 1500;
        let object = self.index.image.tree.object(file);
        let is_hosts =
            |name: &String| self.index.tables.packages.iter().any(|row| row.hosts.matches(name));
        let is_plain = |it: &Object| {
            it.imports.len() <= MOST_SYMBOLS && !it.uses_gpu() && !it.needed.iter().any(is_hosts)
        };
        let (Some(host), true) = (&self.host, object.is_some_and(|it| is_plain(it))) else {
            return false;
        };
        let mut process = host.clone();
        self.loader.open(&mut process, file, 0, 0, Mode::NOW);
        process.faults.len() == host.faults.len()
    }

    /// Whether the host supplies a library, or a Python package that may have been imported.
    fn may_be_loaded(&self, name: &str) -> bool {
        let mut copies = self.index.survey.kin(name).iter();
        // A copy that a wheel has renamed does not answer to this name.
        let is_in_wheel = |copy: &String| {
            let soname = self.index.image.tree.object(copy).and_then(|it| it.soname.as_deref());
            path::is_in_site(copy) && soname.unwrap_or(path::file_name(copy)) == name
        };
        self.index.tables.driver_library(name).is_some()
            || (!name.contains('/') && copies.any(is_in_wheel))
    }

    /// Whether an extension is linked to a library that the image does not have at all.
    pub fn lacks_library(&mut self, object: &'a Object) -> bool {
        !self.may_mount_libraries && object.needed.iter().any(|name| self.lacks(name))
    }

    fn lacks(&mut self, name: &'a str) -> bool {
        if let Some(&is_lacking) = self.lacking.get(name) {
            return is_lacking;
        }
        // Libraries may need each other.
        self.lacking.insert(name, false);
        let index = self.index;
        let is_musl = self.host.as_ref().is_none_or(Process::is_musl);
        if is_musl || name.contains('/') || index.tables.driver_library(name).is_some() {
            return false;
        }
        let mut is_lacking = true;
        for copy in index.copies_of(name).filter_map(|file| index.image.tree.object(file)) {
            is_lacking &= self.lacks_library(copy);
        }
        self.lacking.insert(name, is_lacking);
        is_lacking
    }

    /// How well a failed attempt tells what is lacking. Code often tries names for other systems.
    pub fn rank(&mut self, library: &Library) -> u8 {
        match library {
            Library::Opened(name) if self.open(name) == Loads::Broken => 5,
            Library::Opened(name) => match path::split_soname(path::file_name(name)) {
                Some((stem, number)) if stem.starts_with("lib") && !number.is_empty() => 4,
                Some(_) => 2,
                None => 0,
            },
            Library::Sought(name) if self.index.tables.known_soname(name).is_some() => 3,
            Library::Sought(name) => u8::from(!name.contains(['.', '/', '\\'])),
        }
    }
}

/// `find_library` asks `ldconfig` for its cache, and then the compiler and the linker. It does not
/// look where the loader would.
pub fn find_library(
    index: &ImageIndex,
    container: Container,
    host: &Process,
    name: &str,
) -> Sought {
    let (tree, prefix) = (container.tree, format!("lib{name}."));
    if let Some(Flavor::Glibc(glibc)) = &host.flavor
        && tree.exists("/sbin/ldconfig")
    {
        let later = glibc.cache().0.range(prefix.clone()..).map(|(soname, _)| soname);
        let named = later.take_while(|soname| soname.starts_with(&prefix));
        let usable =
            named.filter(|soname| glibc.cache().lookup(soname, host.abi(), true).is_some());
        if let Some(soname) = usable.last() {
            return Sought::Found(soname.clone());
        }
    }
    let link = format!("lib{name}.so");
    if index.tables.driver_library(&link).is_some() || may_mount_libraries(index, &host.environ) {
        return Sought::Unknown;
    }
    // conda and Alpine patch it to look in their own directories.
    let conda_lib = path::join(path::parent(path::parent(&host.objects[0].real)), "lib");
    let is_condas = container.conda_prefixes.iter().any(|it| it == path::parent(&conda_lib));
    if is_condas && tree.exists(&path::join(&conda_lib, &link)) {
        return Sought::Found(path::join(&conda_lib, &link));
    }
    let mut tools = ["gcc", "cc", "ld"].into_iter();
    let has_linker = tools.any(|tool| container.find_program(tool, &host.environ).is_some());
    let is_there = index.survey.kin(&link).iter().any(|file| tree.exists(file));
    if (has_linker && index.survey.any_named(&link).is_some()) || (host.is_musl() && is_there) {
        return Sought::Unknown;
    }
    Sought::NotFound
}

/// Whether a mount of unknown content may hold libraries. Most are of data or settings.
fn may_mount_libraries(index: &ImageIndex, environ: &Environ) -> bool {
    let searched: Vec<_> = environ.dirs(LIBRARY_PATH).collect();
    index.options.mounts.iter().any(|mount| {
        mount.contains("/lib") || searched.iter().any(|dir| path::is_within(dir, mount))
    })
}
