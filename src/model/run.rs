//! One root inside its process, with all that it loads at once or later.

use std::sync::Arc;

use super::LoadContext;
use crate::base::path;
use crate::base::version::Version;
use crate::elf::Priority;
use crate::finding::Importance;
use crate::host::mount::CUDA_DRIVER;
use crate::loader::{Fault, Loaded, Mode, ObjectId, Process, Request, Via};
use crate::tables::LibraryRow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RootKind {
    Program,
    /// With the position of its environment, and of its distribution there.
    Python(usize, usize),
    Plugin,
    /// A library that nothing is known to load.
    Orphan,
}

pub struct Run {
    pub root: String,
    pub kind: RootKind,
    pub importance: Importance,
    pub process: Process,
    /// `None` if the root itself was refused.
    pub head: Option<ObjectId>,
    /// How much its use of the GPU counts.
    pub gpu: Importance,
    /// For each object that the root leads to: how much the root needs it, and through which other.
    reach: Vec<Option<(Importance, Option<ObjectId>)>>,
    /// With how much each matters to the root.
    pub(super) faults: Vec<(Arc<Fault>, Importance)>,
    /// Parts of one library that it opened, which must be of one release.
    pub suites: Vec<(ObjectId, ObjectId)>,
}

#[derive(Clone, Copy)]
pub struct Issue<'a> {
    pub run: &'a Run,
    pub fault: &'a Fault,
    pub importance: Importance,
}

impl<'a> Issue<'a> {
    pub fn needer(&self) -> &'a Loaded {
        &self.run.process.objects[self.fault.needer]
    }

    pub fn object(&self, id: ObjectId) -> &'a Loaded {
        &self.run.process.objects[id]
    }
}

impl Run {
    pub fn issues(&self) -> impl Iterator<Item = Issue<'_>> {
        self.faults.iter().map(|(fault, need)| Issue {
            run: self,
            fault,
            importance: self.importance.min(*need),
        })
    }

    /// The objects that the root leads to, with how much the image needs each.
    pub fn reached(&self) -> impl Iterator<Item = (ObjectId, Importance)> {
        self.reach
            .iter()
            .enumerate()
            .filter_map(|(id, reach)| Some((id, self.importance.min(reach.as_ref()?.0))))
    }

    /// The files from the root to an object.
    pub fn chain(&self, id: ObjectId) -> Vec<String> {
        let ids = std::iter::successors(Some(id), |&id| self.reach.get(id).copied().flatten()?.1)
            .take(self.reach.len());
        let mut chain: Vec<_> = ids.map(|id| self.process.objects[id].real.clone()).collect();
        chain.reverse();
        chain
    }

    /// Whether the root cannot be loaded at all.
    pub fn is_broken(&self) -> bool {
        self.faults.iter().any(|(fault, need)| {
            *need > Importance::Optional
                && (fault.request == Request::Needed || self.head.is_none())
        })
    }

    /// Lowers each fault to at most what `ceiling` says, and forgets those for which it says `None`.
    pub(super) fn temper(&mut self, ceiling: impl Fn(&Process, &Fault) -> Option<Importance>) {
        let process = &self.process;
        self.faults.retain_mut(|(fault, need)| {
            ceiling(process, fault).map(|ceiling| *need = ceiling.min(*need)).is_some()
        });
    }
}

/// A run in the making.
pub(super) struct RunBuilder<'s, 'a> {
    context: LoadContext<'s, 'a>,
    pub run: Run,
}

impl<'s, 'a> RunBuilder<'s, 'a> {
    pub fn program(
        context: LoadContext<'s, 'a>,
        root: &str,
        importance: Importance,
        process: Process,
    ) -> Self {
        let mut session = Self::inside(context, root, RootKind::Program, importance, process);
        session.run.head = Some(0);
        session.mark(0, Importance::Required, None);
        let preloads: Vec<_> = session
            .run
            .process
            .links
            .iter()
            .filter(|link| link.request == Request::Preload)
            .filter_map(|link| link.to)
            .collect();
        preloads.into_iter().for_each(|id| session.mark(id, Importance::Required, Some(0)));
        let ignored =
            session.run.process.faults.iter().filter(|fault| fault.request == Request::Preload);
        session.run.faults = ignored.map(|fault| (Arc::clone(fault), Importance::OnUse)).collect();
        session
    }

    /// The root is yet to be opened by `open_root`.
    pub fn inside(
        context: LoadContext<'s, 'a>,
        root: &str,
        kind: RootKind,
        importance: Importance,
        process: Process,
    ) -> Self {
        let (root, gpu) = (root.to_owned(), Importance::Required);
        let run = Run {
            root,
            kind,
            importance,
            process,
            head: None,
            gpu,
            reach: Vec::new(),
            faults: Vec::new(),
            suites: Vec::new(),
        };
        Self { context, run }
    }

    pub fn open_root(&mut self, mode: Mode) {
        let root = self.run.root.clone();
        self.run.head = self.load(&root, 0, 0, Importance::Required, mode);
        self.run.head.into_iter().for_each(|id| self.mark(id, Importance::Required, None));
    }

    /// `dlopen` on behalf of `caller`, which needs the library as much as `need` says.
    pub fn open(
        &mut self,
        name: &str,
        caller: ObjectId,
        searcher: ObjectId,
        need: Importance,
    ) -> Option<ObjectId> {
        let need = self
            .run
            .reach
            .get(caller)
            .copied()
            .flatten()
            .map_or(need, |(reach, _)| reach.min(need));
        let id = self.load(name, caller, searcher, need, Mode::LAZY)?;
        self.mark(id, need, Some(caller));
        Some(id)
    }

    /// Opens the first of the names that is found. If none is, the fault is the last one's.
    pub fn open_any(
        &mut self,
        names: &[String],
        caller: ObjectId,
        need: Importance,
    ) -> Option<ObjectId> {
        let found =
            names.iter().find(|name| self.context.loader.finds(&self.run.process, name, caller));
        self.open(found.or(names.last())?, caller, caller, need)
    }

    fn load(
        &mut self,
        name: &str,
        caller: ObjectId,
        searcher: ObjectId,
        need: Importance,
        mode: Mode,
    ) -> Option<ObjectId> {
        let process = &mut self.run.process;
        let before = process.faults.len();
        let id = self.context.loader.open(process, name, caller, searcher, mode);
        let own = process.faults[before..].iter().filter(|fault| fault.request == Request::Open);
        self.run.faults.extend(own.map(|fault| (Arc::clone(fault), need)));
        id
    }

    fn mark(&mut self, id: ObjectId, need: Importance, from: Option<ObjectId>) {
        let Run { reach, process, .. } = &mut self.run;
        reach.resize(process.objects.len(), None);
        let mut pending = std::collections::VecDeque::from([(id, from)]);
        while let Some((id, from)) = pending.pop_front() {
            if reach[id].is_none_or(|(known, _)| known < need) {
                reach[id] = Some((need, from));
                pending.extend(process.dependencies(id).map(|dependency| (dependency, Some(id))));
            }
        }
    }

    /// Opens what the loaded libraries open in their turn, and collects the faults.
    pub fn finish(mut self) -> Run {
        let mut is_done = Vec::new();
        while let Some(id) = (0..self.run.reach.len())
            .find(|&id| self.run.reach[id].is_some() && is_done.get(id) != Some(&true))
        {
            is_done.resize(self.run.reach.len(), false);
            is_done[id] = true;
            self.open_for(id);
        }
        let Run { reach, process, faults, .. } = &mut self.run;
        let linked = process.faults.iter().filter(|fault| fault.request == Request::Needed);
        faults.extend(
            linked.filter_map(|fault| {
                Some((Arc::clone(fault), reach.get(fault.needer).copied()??.0))
            }),
        );
        self.run
    }

    fn open_for(&mut self, id: ObjectId) {
        let loaded = Arc::clone(&self.run.process.objects[id]);
        let (object, facts, gpu) = (&loaded.object, self.context.facts, self.run.gpu);
        let rows: Vec<_> = facts
            .tables
            .libraries
            .iter()
            .filter(|row| row.sonames.matches(loaded.soname()))
            .collect();
        rows.iter().for_each(|row| self.open_by_row(id, &loaded, row));

        let is_own = || !facts.packages.is_owned(&loaded.real);
        for note in &object.dlopen_notes {
            let need = match note.priority {
                Priority::Required => Importance::Required,
                Priority::Recommended if is_own() => Importance::OnUse,
                _ => Importance::Optional,
            };
            // Best first; a miss is reported under the best name.
            self.open_any(&[&note.soname[..], &note.soname[..1]].concat(), id, need);
        }

        let is_nvidias = || {
            facts.tables.component(loaded.soname()).is_some()
                || facts.tables.driver_library(loaded.soname()).is_some()
        };
        let names_driver = object.library_strings.iter().any(|name| name == CUDA_DRIVER);
        if object.cuda_runtime.is_some() || path::library_stem(loaded.soname()) == "libcudart" {
            self.open(CUDA_DRIVER, id, id, gpu);
        } else if names_driver && object.imports("dlopen") && !is_nvidias() {
            self.open(CUDA_DRIVER, id, id, gpu.min(Importance::OnUse));
        }
        if !object.library_strings.is_empty()
            && rows.is_empty()
            && object.imports("dlopen")
            && !is_nvidias()
        {
            // A string alone proves nothing, least of all in a package that is known to work.
            let need = if self.run.kind == RootKind::Program && is_own() {
                Importance::OnUse
            } else {
                Importance::Optional
            };
            let names: Vec<_> = object
                .library_strings
                .iter()
                .filter(|name| facts.tables.component(name).is_some())
                .cloned()
                .collect();
            for versions in names.chunk_by(|a, b| path::library_stem(a) == path::library_stem(b)) {
                self.open_any(versions, id, need);
            }
        }
    }

    fn open_by_row(&mut self, id: ObjectId, loaded: &Loaded, row: &LibraryRow) {
        let need = row.need.min(self.run.gpu);
        let is_there_renamed = |name: &str| {
            let is_copy = |soname: &str| {
                soname != name
                    && path::library_stem(soname) == path::library_stem(name)
                    && Version::of_soname(soname)
                        .zip(Version::of_soname(name))
                        .is_some_and(|(own, wanted)| own.compare_shared(&wanted).is_eq())
            };
            row.takes_renamed
                && self.run.process.objects.iter().any(|other| is_copy(other.soname()))
        };
        let strings = loaded.object.library_strings.iter();
        let strings =
            strings.filter(|name| row.opens_strings.matches(name) && !is_there_renamed(name));
        let is_helped = loaded.via == Via::Path
            && matches!(self.run.kind, RootKind::Python(..))
            && self.context.facts.packages.wheels().any(|wheel| row.helped_by.matches(&wheel.name));
        let beside = |name: &str| is_helped.then(|| path::join(path::parent(&loaded.path), name));
        let mut wanted: Vec<Vec<String>> =
            strings.map(|name| beside(name).into_iter().chain([name.clone()]).collect()).collect();
        if let Some(version) = self.full_version(loaded) {
            let numbers: Vec<_> =
                (0..3).filter_map(|n| version.part(n)).map(|part| part.to_string()).collect();
            let names = |bare: &String| {
                let versioned = |count: usize| format!("{bare}.{}", numbers[..count].join("."));
                (1..=numbers.len())
                    .rev()
                    .map(versioned)
                    .chain([bare.clone(), versioned(1)])
                    .collect()
            };
            // Builds that are one file do not name their parts.
            let is_split = |bare: &&String| {
                loaded.object.library_strings.iter().any(|name| name.starts_with(*bare))
            };
            wanted.extend(row.opens_versioned.iter().filter(is_split).map(names));
        }
        for dir in [path::parent(&self.run.process.objects[0].real), path::parent(&loaded.path)] {
            let beside = self.context.container.tree.list(dir).filter(|(name, _)| {
                !row.opens_beside.0.is_empty() && row.opens_beside.matches(name)
            });
            wanted.extend(beside.map(|(name, _)| vec![path::join(dir, name)]));
        }
        for names in wanted {
            let part = self.open_any(&names, id, need);
            self.run.suites.extend(part.filter(|_| row.one_release).map(|part| (id, part)));
        }
    }

    /// From the file's name if that says more than the soname, or else from its package.
    fn full_version(&self, loaded: &Loaded) -> Option<Version> {
        let short = Version::of_soname(loaded.soname())?;
        let packaged = self
            .context
            .facts
            .packages
            .owner(&loaded.real)
            .and_then(|package| Version::leading(&package.version));
        let mut longer =
            [Version::of_soname(path::file_name(&loaded.real)), packaged].into_iter().flatten();
        Some(
            longer
                .find(|version| version.major() == short.major() && version.part(2).is_some())
                .unwrap_or(short),
        )
    }
}
