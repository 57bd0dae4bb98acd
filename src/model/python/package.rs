//! Loads each native file of one distribution, and weighs what its failure means.

mod preloads;

use rayon::prelude::*;

use super::builds::weigh_builds;
use super::load::Importer;
use super::{Dist, Native, Role};
use crate::base::path;
use crate::finding::Importance;
use crate::loader::{Fault, FaultKind, Mode, Process};
use crate::model::GpuIntent;
use crate::model::run::{RootKind, Run, RunBuilder};
use crate::tables::{GpuUse, Opens, PackageRow, Place};

/// Each round finds what the libraries of the round before it lacked.
const RESCUES: usize = 4;
/// How far a chain of libraries is followed up to the file that Python opens.
const DEPENDENTS: usize = 8;

/// One distribution, about to be imported.
pub(super) struct Package<'i, 's, 'a> {
    importer: &'i Importer<'s, 'a>,
    index: usize,
    pub dist: &'s Dist<'a>,
    related: Vec<&'s Dist<'a>>,
    /// Before its first extension.
    prepared: Process,
    /// After `import`.
    imported: Process,
    gpu: Importance,
    variant: Option<String>,
}

impl<'i, 's, 'a> Package<'i, 's, 'a> {
    pub fn new(importer: &'i Importer<'s, 'a>, index: usize, dist: &'s Dist<'a>) -> Self {
        let environment = importer.environment;
        let mut prepared = importer.host.clone();
        importer.import_providers(index, &mut prepared, &mut vec![index]);
        importer.prepare(dist, &mut prepared);
        let mut imported = prepared.clone();
        importer.import_alone(dist, &mut imported);
        let brought_cuda = |other: &Dist| other.name != dist.name && other.states_cuda;
        let gpu = match (dist.gpu_use(), importer.context.gpu_intent) {
            (Some(GpuUse::Always), _) => Importance::Required,
            (_, GpuIntent::None) => Importance::Optional,
            (Some(GpuUse::IfPossible), GpuIntent::Libraries)
                if environment.dists.iter().any(brought_cuda) =>
            {
                Importance::OnUse
            }
            _ => Importance::Required,
        };
        Self {
            importer,
            index,
            dist,
            related: importer
                .related(index)
                .into_iter()
                .map(|other| &environment.dists[other])
                .collect(),
            variant: dist.rows.iter().find_map(|row| {
                environment.variant(dist, row.variant.as_ref()?, &prepared.environ)
            }),
            prepared,
            imported,
            gpu,
        }
    }

    fn rows<T: 's>(&self, field: fn(&'a PackageRow) -> &'a Vec<T>) -> impl Iterator<Item = &'a T> {
        self.dist.rows.iter().flat_map(move |row| field(row))
    }

    fn opens_of(&self, native: &Native) -> impl Iterator<Item = &'a Opens> {
        self.rows(|row| &row.opens)
            .filter(move |opens| opens.caller.matches(self.dist.relative(&native.path)))
    }

    pub fn is_loadable(&self, native: &Native) -> bool {
        self.importer
            .context
            .container
            .tree
            .object(&native.path)
            .is_none_or(|object| object.abi == self.prepared.abi())
    }

    fn is_hosts_library(&self, soname: &str) -> bool {
        self.related.iter().flat_map(|other| &other.rows).any(|row| row.hosts.matches(soname))
    }

    /// It is built against another package's own libraries, as an extension of PyTorch is.
    fn is_hosted(&self, native: &Native) -> bool {
        let mut needed = self
            .importer
            .context
            .container
            .tree
            .object(&native.path)
            .into_iter()
            .flat_map(|object| &object.needed);
        !matches!(native.role, Role::Optional | Role::OnUse)
            && needed.any(|name| self.is_hosts_library(name))
    }

    /// Another of the package's files that is linked to this library.
    fn dependent(&self, library: &Native) -> Option<&'s Native> {
        let tree = self.importer.context.container.tree;
        let name = path::file_name(&library.path);
        let needs_it = |other: &&Native| {
            other.foreign.is_none()
                && tree
                    .object(&other.path)
                    .is_some_and(|object| object.needed.iter().any(|needed| needed == name))
        };
        let dependents =
            self.dist.natives.iter().filter(|_| library.module.is_none()).filter(needs_it);
        dependents.max_by_key(|other| (other.module.is_some(), other.role.importance()))
    }

    /// Whether it is a root even if another file loads it.
    pub fn leads(&self, native: &Native) -> bool {
        let is_wrapped = self.dist.opens_libraries
            && self.dist.natives.iter().all(|native| native.module.is_none());
        let by_role = match native.role {
            Role::Named | Role::Library => is_wrapped && self.dependent(native).is_none(),
            role => role != Role::Optional,
        };
        let by_row =
            self.opens_of(native).next().is_some() || self.variant.as_ref() == Some(&native.path);
        native.foreign.is_none()
            && self.is_loadable(native)
            && (by_role || by_row || self.is_hosted(native))
    }

    pub fn leading_runs(&self) -> Vec<Run> {
        let natives: Vec<_> =
            self.dist.natives.iter().filter(|native| self.leads(native)).collect();
        let mut runs: Vec<_> =
            natives.par_iter().map(|native| self.load(native, self.importance(native))).collect();
        self.weigh(&natives, &mut runs);
        runs.extend(self.opens_without_caller());
        runs.iter_mut().for_each(|run| run.importance = run.importance.min(self.dist.ceiling));
        runs
    }

    fn importance(&self, native: &Native) -> Importance {
        if self.variant.as_ref() == Some(&native.path) {
            self.gpu
        } else if self.is_hosted(native) || self.opens_of(native).next().is_some() {
            Importance::Required
        } else {
            native.role.importance()
        }
    }

    /// Mends what the roles alone get wrong, now that it is known which files load.
    fn weigh(&self, natives: &[&Native], runs: &mut [Run]) {
        let is_spare = weigh_builds(natives, runs);
        // However a package loads its files, it is of no use once most of them are broken.
        let counted = |role: Role| {
            matches!(role, Role::Core | Role::Module | Role::Named | Role::Library | Role::Guarded)
        };
        let positions: Vec<_> = (0..runs.len())
            .filter(|&position| !is_spare[position] && counted(natives[position].role))
            .collect();
        let broken: Vec<_> =
            positions.iter().copied().filter(|&position| runs[position].is_broken()).collect();
        let is_part = self.dist.is_add_on || self.dist.site.ends_with("/lib-dynload");
        for position in
            broken.iter().copied().filter(|_| 2 * broken.len() > positions.len() && !is_part)
        {
            let floor = match natives[position].role {
                Role::Guarded => Importance::OnUse,
                Role::Library if broken.len() < positions.len() => Importance::Optional,
                Role::Library => Importance::OnUse,
                _ => Importance::Required,
            };
            runs[position].importance = runs[position].importance.max(floor);
        }
    }

    fn session(&self, root: &str, importance: Importance, process: Process) -> RunBuilder<'s, 'a> {
        let kind = RootKind::Python(self.importer.index, self.index);
        let mut session =
            RunBuilder::inside(self.importer.context, root, kind, importance, process);
        session.run.gpu = self.gpu;
        session
    }

    pub fn load(&self, native: &Native, importance: Importance) -> Run {
        let Importer { context, .. } = self.importer;
        // A core file is judged on its own, so that the first to fail does not hide the others.
        let mut process = if native.role == Role::Core
            && self.imported.faults.len() > self.prepared.faults.len()
        {
            &self.prepared
        } else {
            &self.imported
        }
        .clone();
        let needed = context
            .container
            .tree
            .object(&native.path)
            .into_iter()
            .flat_map(|object| &object.needed);
        let linked_search: Vec<_> = self.rows(|row| &row.linked_search).cloned().collect();
        self.importer.preload(
            &mut process,
            needed.filter(|name| context.facts.tables.component(name).is_some()),
            &linked_search,
        );

        // A library may rely on the run path of the extension that brings it in.
        let dependents =
            std::iter::successors(self.dependent(native), |other| self.dependent(other));
        if let Some(outermost) =
            dependents.take(DEPENDENTS).last().filter(|_| native.role != Role::Required)
        {
            self.importer.open(&mut process, &outermost.path, Mode::NOW);
        }

        let mut session = self.attempt(native, importance, process.clone());
        let mut rescued: Vec<String> = Vec::new();
        for _ in 0..RESCUES {
            let mut rescuers = self.rescuers(&session.run.process, 0, &process);
            rescuers.retain(|file| !rescued.contains(file));
            if rescuers.is_empty() {
                break;
            }
            rescued.extend(rescuers);
            session = self.attempt(native, importance, self.prepared_with(&rescued));
        }
        for (opens, head) in self.opens_of(native).zip(std::iter::repeat(session.run.head)) {
            head.into_iter().for_each(|head| self.open_by_row(&mut session, opens, head));
        }
        let mut run = session.finish();
        run.temper(|process, fault| self.ceiling(native, process, fault));
        run
    }

    fn attempt(
        &self,
        native: &Native,
        importance: Importance,
        process: Process,
    ) -> RunBuilder<'s, 'a> {
        let mut session = self.session(&native.path, importance, process);
        session.open_root(Mode::NOW);
        session
    }

    fn open_by_row(&self, session: &mut RunBuilder, opens: &Opens, caller: usize) {
        let Importer { context, environment, .. } = self.importer;
        for sonames in
            opens.libraries.iter().map(|name| self.dist.sonames(context.facts.tables, name))
        {
            let process = &session.run.process;
            let loaded = sonames
                .iter()
                .find(|soname| process.named(soname).is_some())
                .map(|soname| (soname.clone(), 0));
            let found = loaded.or_else(|| {
                sonames.iter().find_map(|soname| {
                    environment.locate(*context, process, soname, &opens.search, caller)
                })
            });
            let searcher = if opens.search.contains(&Place::Caller) { caller } else { 0 };
            if let Some((name, searcher)) =
                found.or_else(|| Some((sonames.first()?.clone(), searcher)))
            {
                session.open(&name, caller, searcher, opens.need.min(self.gpu));
            }
        }
    }

    /// What the package's Python code opens by itself.
    fn opens_without_caller(&self) -> Option<Run> {
        let rows: Vec<_> =
            self.rows(|row| &row.opens).filter(|opens| opens.caller.is_empty()).collect();
        let root = path::join(&self.dist.site, &self.dist.name.replace('-', "_"));
        let mut session = (!rows.is_empty())
            .then(|| self.session(&root, Importance::Required, self.imported.clone()))?;
        rows.into_iter().for_each(|opens| self.open_by_row(&mut session, opens, 0));
        Some(session.finish())
    }

    /// The most that a fault can matter; `None` if it is none after all.
    fn ceiling(&self, native: &Native, process: &Process, fault: &Fault) -> Option<Importance> {
        let Importer { context, environment, .. } = self.importer;
        match &fault.kind {
            FaultKind::NotFound { name, .. } => {
                let on_request: Vec<_> = self.rows(|row| &row.user_search).cloned().collect();
                let is_third_party = || {
                    context.facts.tables.component(name).is_none() && !self.is_hosts_library(name)
                };
                Some(if self.dist.rows.iter().any(|row| row.optional_libraries.matches(name)) {
                    Importance::Optional
                } else if environment.locate(*context, process, name, &on_request, 0).is_some() {
                    Importance::OnUse
                } else if self.is_hosted(native)
                    && native.role.importance() < Importance::Required
                    && is_third_party()
                {
                    native.role.importance().max(Importance::OnUse)
                } else {
                    Importance::Required
                })
            }
            // Python code can load any of these with RTLD_GLOBAL.
            FaultKind::Symbol { import, provider: None, .. } => {
                // Rows say how a host's libraries are loaded.
                let is_preloaded = |dist: &Dist| self.dist.opens_libraries && dist.rows.is_empty();
                let natives = std::iter::once(&self.dist)
                    .chain(&self.related)
                    .filter(|dist| dist.opens_libraries || is_preloaded(dist))
                    .flat_map(|dist| &dist.natives);
                let mut objects =
                    natives.filter_map(|native| context.container.tree.object(&native.path));
                (!objects.any(|object| object.exports.has_any_version(import.hash)))
                    .then_some(Importance::Required)
            }
            _ => Some(Importance::Required),
        }
    }
}
