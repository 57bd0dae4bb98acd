//! Why a Python module is not found, and what mends it.

use std::cmp::Reverse;

use super::copies::{layer, with_removal};
use super::homes::open_barrier;
use super::installers::{self, reinstall};
use crate::finding::{Advice, Description, Evidence};
use crate::model::python::{Absence, Absent, Environment};
use crate::model::{Analysis, Change, stem_of};
use facts::base::path;
use facts::base::version::Version;
use facts::image::Removal;
use facts::packages::{Manager, Package, normalised};
use facts::python::Mistake;

pub struct ModuleCause<'c> {
    pub analysis: &'c Analysis<'c>,
    pub environment: &'c Environment<'c>,
    pub absence: &'c Absence,
    /// An installed package wants it, so it is no part of the application.
    pub is_asked_by_package: bool,
}

impl ModuleCause<'_> {
    /// Adds the likeliest cause to a finding, with its advice.
    pub fn explain(&self, finding: Description) -> Description {
        match &self.absence.kind {
            Absent::Unreadable { file, barrier } => {
                let uid = self.analysis.index.account.user.uid;
                let closed = Evidence::Closed { file: file.clone(), barrier: barrier.clone(), uid };
                let layer = layer(self.analysis, barrier);
                finding.with([closed]).blame(layer).advise(open_barrier(
                    self.analysis,
                    file,
                    barrier,
                ))
            }
            Absent::Invalid(Mistake::Utf16 | Mistake::NotUtf8) => {
                finding.advise(Advice::SaveAsUtf8)
            }
            Absent::Unwritable { barrier, store } => {
                let variable = store.as_ref().and_then(|it| it.variable.as_deref());
                super::explain_barrier(self.analysis, finding, barrier, variable)
            }
            Absent::NoTemporaryDirectory { barrier } => {
                super::explain_barrier(self.analysis, finding, barrier, Some("TMPDIR"))
            }
            Absent::UserName { has_variable, .. } => {
                let set = Change::Set { name: "USER".to_owned(), value: "app".to_owned() };
                let finding =
                    finding.advise(Advice::NameUser(self.analysis.index.account.user.uid));
                if *has_variable { finding.remedy([set]) } else { finding }
            }
            Absent::Invalid(Mistake::TooNew(feature)) => {
                finding.advise(Advice::UseNewerPython(Version::new(3, feature.since())))
            }
            Absent::Invalid(_) => finding.advise(Advice::CorrectSyntax),
            Absent::StandardLibrary { prefix } => {
                finding.advise(Advice::CorrectPythonHome(prefix.clone()))
            }
            Absent::Script => self.explain_script(finding),
            Absent::Name { file } | Absent::Attribute { file } => {
                self.explain_name(finding, file, self.own_name())
            }
            Absent::Keyword { file, keyword } => self.explain_name(finding, file, keyword),
            Absent::Release { .. } => {
                finding.advise(Advice::InstallAcceptedRelease(self.absence.name.clone()))
            }
            Absent::Record => finding.advise(self.pip(&self.absence.name)),
            Absent::Module => self.explain_module(finding),
        }
    }

    /// The plain advice, for a module that is told of beside another.
    pub fn supply(&self) -> Advice {
        let name = &self.absence.name;
        match self.analysis.index.tables.provider_of(name) {
            Some(provider) => self.pip(provider),
            None => Advice::InstallModule(name.clone()),
        }
    }

    fn pip(&self, requirement: &str) -> Advice {
        Advice::Run(vec![installers::pip(self.analysis, self.environment).packages([requirement])])
    }

    /// The last part of the name.
    fn own_name(&self) -> &str {
        self.absence.name.rsplit('.').next().unwrap_or_default()
    }

    fn explain_script(&self, finding: Description) -> Description {
        let (analysis, file) = (self.analysis, &self.absence.name);
        if let Some(removal) = analysis.index.image.removals.iter().rfind(|it| it.path == *file) {
            return with_removal(analysis, finding, Some(removal))
                .advise(Advice::KeepFile(file.clone()));
        }
        let (dir, name) = (path::parent(file), path::file_name(file));
        let beside = analysis.tree.list(dir).map(|(other, _)| other).find(|it| is_near(it, name));
        let elsewhere = analysis.index.modules_named(name.trim_end_matches(".py")).iter();
        let elsewhere = elsewhere.filter(|it| it.ends_with(name) && !it.contains("/lib/python"));
        // The one that is meant shares most of its path with what was written, and lies near the top.
        let shared = |other: &str| {
            other.split('/').filter(|part| file.split('/').any(|it| it == *part)).count()
        };
        let likeliest = elsewhere.min_by_key(|it| (Reverse(shared(it)), it.matches('/').count()));
        match likeliest.cloned().or(beside.map(|it| path::join(dir, it))) {
            Some(other) => {
                finding.with([Evidence::Similar(other.clone())]).advise(Advice::CorrectName(other))
            }
            None => finding.advise(Advice::SupplyApplication),
        }
    }

    fn explain_name(&self, finding: Description, file: &str, name: &str) -> Description {
        let package = self.owner(file);
        let found = Evidence::Module { file: file.to_owned(), owner: package.map(Package::label) };
        let is_standard = file.contains("/lib/python") && !path::is_in_site(file)
            || file == self.environment.interpreter;
        match package {
            _ if is_standard => finding.advise(Advice::UsePythonWith(self.absence.name.clone())),
            Some(package) => self.blame_release(finding.with([found]), package, name),
            None if matches!(self.absence.kind, Absent::Name { .. }) => {
                self.explain_module(finding.with([found]))
            }
            None => finding.with([found]).advise(Advice::CorrectSyntax),
        }
    }

    /// The installed release of a package lacks the name.
    fn blame_release(&self, finding: Description, package: &Package, name: &str) -> Description {
        finding.advise(Advice::InstallReleaseWith {
            package: package.name.clone(),
            name: name.to_owned(),
        })
    }

    /// Records only list the `__init__` of a top-level package.
    fn owner(&self, file: &str) -> Option<&Package> {
        let packages = &self.analysis.index.packages;
        let mut dirs =
            std::iter::successors(Some(file), |it| (it.len() > 1).then(|| path::parent(it)));
        let in_package = || dirs.find_map(|dir| packages.owner(&format!("{dir}/__init__.py")));
        packages.owner(file).or_else(in_package).filter(|package| package.manager != Manager::Conda)
    }

    /// The last deletion of the module by a layer.
    fn removal(&self) -> Option<&Removal> {
        let is_it = |file: &str| {
            let rest = self.absence.searched.iter().filter_map(|dir| path::below(file, dir));
            rest.into_iter().any(|rest| rest.split(['/', '.']).next() == Some(self.own_name()))
        };
        let mut removals = self.analysis.index.image.removals.iter();
        removals.rfind(|it| is_it(&it.path) && !self.analysis.tree.exists(&it.path))
    }

    pub fn with_removal(&self, finding: Description) -> Description {
        with_removal(self.analysis, finding, self.removal())
    }

    /// Whether the module lies where Python does not look, which says more than any requirement.
    pub fn is_elsewhere(&self) -> bool {
        self.absence.kind == Absent::Module
            && self.removal().is_none()
            && self.elsewhere().is_some()
    }

    fn explain_module(&self, finding: Description) -> Description {
        let (analysis, name, own) = (self.analysis, &self.absence.name, self.own_name());
        let (index, searched, removal) = (analysis.index, &self.absence.searched, self.removal());
        let lost = searched.iter().find_map(|dir| index.lost_module(dir, own));
        if let Some(package) = lost.and_then(|file| index.packages.owner(file)) {
            let finding = with_removal(analysis, finding, removal);
            return finding.advise(reinstall(analysis, package));
        } else if let Some(removal) = removal {
            return self.explain_removed(with_removal(analysis, finding, Some(removal)), removal);
        }
        if let Some(file) = self.elsewhere() {
            return self.explain_found_in(finding, file);
        }
        let provider = index.tables.provider_of(name);
        if let Some(finding) = self.explain_standard_library(&finding) {
            return finding;
        }
        if let Some(other) = self.near_name() {
            let full = format!(
                "{}{}",
                &name[..name.len() - own.len()],
                stem_of(path::file_name(&other)).unwrap_or(path::file_name(&other))
            );
            return finding.with([Evidence::Similar(other)]).advise(Advice::CorrectName(full));
        }
        let package = searched.first().and_then(|dir| self.owner(&format!("{dir}/x")));
        match (provider, package) {
            (Some(provider), _) => finding.advise(self.pip(provider)),
            (None, Some(package)) if name.contains('.') => {
                self.blame_release(finding, package, name)
            }
            (None, None) if name.contains('.') => finding.advise(Advice::SupplyApplication),
            (None, _) if self.is_asked_by_package => {
                finding.advise(Advice::InstallModule(name.clone()))
            }
            (None, _) => finding
                .with([Evidence::PythonPath(self.existing_dirs())])
                .advise(Advice::SupplyModule),
        }
    }

    /// A layer deleted the module, and no record lists it: it was uninstalled, or its package replaced.
    fn explain_removed(&self, finding: Description, removal: &Removal) -> Description {
        let (index, name) = (self.analysis.index, &self.absence.name);
        let provider = index.tables.provider_of(name);
        let owner = self.owner(&removal.path).map(|package| &package.name[..]);
        let distribution = owner.or(provider).unwrap_or(name).split('<').next().unwrap_or_default();
        let distribution = normalised(distribution);
        let mut removed = index.image.removals.iter().filter(|other| other.by == removal.by);
        let release = removed.find_map(|other| {
            let record = path::file_name(&other.path).strip_suffix(".dist-info")?;
            let (own, version) = record.split_once('-')?;
            (normalised(own) == distribution).then(|| format!("{distribution}=={version}"))
        });
        match release.as_deref().or(provider) {
            Some(requirement) => finding.advise(self.pip(requirement)),
            None => finding.advise(Advice::KeepFile(name.clone())),
        }
    }

    fn existing_dirs(&self) -> Vec<String> {
        let dirs = self.absence.searched.iter().filter(|dir| self.analysis.tree.exists(dir));
        dirs.filter(|dir| !dir.ends_with("/lib-dynload")).cloned().collect()
    }

    fn explain_standard_library(&self, finding: &Description) -> Option<Description> {
        let (tables, name) = (self.analysis.index.tables, &self.absence.name);
        let (top, version) = (name.split('.').next()?, self.environment.build.version.as_ref()?);
        let mut removed = tables.removed_modules.iter().filter(|row| row.version <= *version);
        if let Some(row) = removed.find(|row| row.names.matches(top)) {
            let finding = finding.clone().with([Evidence::RemovedFromPython(row.version.clone())]);
            return Some(finding.advise(match tables.provider_of(top) {
                Some(provider) => self.pip(provider),
                None => Advice::UseOlderPython(row.version.clone()),
            }));
        }
        let mut rows = tables.standard_modules.iter();
        let is_standard = rows.any(|row| row.names.matches(top) || row.optional.matches(top));
        is_standard.then(|| finding.clone().advise(Advice::UseWholePython(top.to_owned())))
    }

    /// A top-level module of this name, in a directory that was not searched.
    fn elsewhere(&self) -> Option<&String> {
        let (tree, name) = (&self.analysis.tree, &self.absence.name);
        let is_top_level = |file: &&String| {
            let dir = path::parent(file);
            let is_in_python = dir.contains("/lib/python") || dir.contains("-packages");
            !self.analysis.index.is_extra(file)
                && !self.absence.searched.iter().any(|searched| searched == dir)
                && if is_in_python {
                    path::is_site(dir)
                } else {
                    !tree.exists(&format!("{dir}/__init__.py"))
                }
        };
        let files = self.analysis.index.modules_named(name).iter().filter(is_top_level);
        files.min_by_key(|file| (!path::is_in_site(file), file.len()))
    }

    fn explain_found_in(&self, finding: Description, file: &str) -> Description {
        let dir = path::parent(file);
        let mut environments = self.analysis.pythons.environments.iter();
        let other = environments.find(|it| it.sites.iter().any(|site| site == dir));
        let interpreter = self.environment.interpreter.clone();
        let finding = finding.with([Evidence::OtherPlace {
            file: file.to_owned(),
            interpreter: interpreter.clone(),
        }]);
        if other.is_some_and(|other| other.stranded.is_some()) {
            return finding.advise_all(build_with_same_python(dir, self.environment));
        }
        match other.filter(|other| other.stranded.is_none() && other.interpreter != interpreter) {
            Some(other) if other.is_isolated(&self.analysis.tree) => {
                let bin = path::parent(&other.interpreter).to_owned();
                finding
                    .advise(Advice::UseEnvironment { interpreter: other.interpreter.clone(), bin })
            }
            Some(_) => {
                let package = self
                    .analysis
                    .index
                    .tables
                    .provider_of(&self.absence.name)
                    .unwrap_or(&self.absence.name);
                finding.advise(self.pip(package))
            }
            None if dir.contains("/.local/") => finding.advise(Advice::InstallForUser),
            None => {
                let name = "PYTHONPATH".to_owned();
                let value = match self.analysis.given.environ.var(&name) {
                    "" => dir.to_owned(),
                    dirs => format!("{dirs}:{dir}"),
                };
                let finding = finding.advise(Advice::AddToPythonPath(dir.to_owned()));
                finding.remedy([Change::Set { name, value }])
            }
        }
    }

    /// A module in the searched directories whose name is one slip of the hand away.
    fn near_name(&self) -> Option<String> {
        for dir in self.absence.searched.iter() {
            for (entry, node) in self.analysis.tree.list(dir) {
                let stem = if node.is_directory() { Some(entry) } else { stem_of(entry) };
                if stem.is_some_and(|stem| is_near(stem, self.own_name())) {
                    return Some(path::join(dir, entry));
                }
            }
        }
        None
    }
}

fn is_near(one: &str, other: &str) -> bool {
    let is_slip = || {
        other.len() > 3
            && one.len().abs_diff(other.len()) <= 1
            && strsim::osa_distance(one, other) == 1
    };
    one != other && (one.eq_ignore_ascii_case(other) || is_slip())
}

/// For packages in a directory such as `lib/python3.12/site-packages`, which another Python is to use.
pub fn build_with_same_python(site: &str, environment: &Environment) -> Option<Advice> {
    let built = path::file_name(path::parent(site)).strip_prefix("python")?.to_owned();
    Some(Advice::BuildWithSamePython {
        built,
        own: environment.build.version.as_ref()?.to_string(),
    })
}
