//! Python packages that do not fit each other: which one is to blame, and what pip is to be given.

use std::collections::BTreeSet;

use super::install::absent_from_conda;
use super::installers;
use crate::finding::{Action, Advice, Description, Evidence, Install, Topic};
use crate::model::Analysis;
use crate::model::python::{Dist, Environment, Ranges, Unmet};
use facts::packages::{Manager, Package};

/// More requirements are not listed in one finding.
const MOST_LISTED: usize = 4;

/// The starts of the names of extras that no application should get.
const FOR_DEVELOPERS: [&str; 6] = ["bench", "dev", "doc", "lint", "test", "typ"];

#[derive(Clone, Copy)]
pub struct Pins<'p> {
    pub analysis: &'p Analysis<'p>,
    pub environment: &'p Environment<'p>,
}

impl<'p> Pins<'p> {
    fn unmet(self) -> impl Iterator<Item = &'p Unmet> {
        self.environment.unmet.iter()
    }

    pub fn is_too_new(self, name: &str) -> bool {
        self.unmet().any(|unmet| unmet.name == name && unmet.is_too_new)
    }

    /// The package that has moved: one that is too new for another, or else the one that asks for more.
    pub fn culprit_of(self, unmet: &'p Unmet) -> &'p str {
        if unmet.is_too_new && !self.is_too_new(&unmet.by.name) {
            &unmet.name
        } else {
            &unmet.by.name
        }
    }

    /// The same where `user` does not find what it wants of `provider`, if the requirements tell.
    pub fn culprit_between(self, user: Option<&'p str>, provider: &'p str) -> Option<&'p str> {
        let of_provider = || self.unmet().filter(|unmet| unmet.name == provider);
        let direct = of_provider().find(|unmet| Some(&*unmet.by.name) == user);
        match direct.or_else(|| of_provider().next()) {
            Some(unmet) => Some(self.culprit_of(unmet)),
            None => user.filter(|user| self.is_too_new(user)),
        }
    }

    /// Says which requirements a package has upset, and advises to meet them.
    pub fn blame(self, mut finding: Description, culprit: &str) -> Description {
        let mut all: Vec<_> =
            self.unmet().filter(|unmet| self.culprit_of(unmet) == culprit).collect();
        finding = finding.covering(all.iter().map(|unmet| Topic::Requirement(unmet.name.clone())));
        // Once it is put back, it no longer asks for what its new release does.
        if self.is_too_new(culprit) {
            all = self.unmet().filter(|unmet| unmet.name == culprit && unmet.is_too_new).collect();
        }
        all.sort_by_key(|unmet| {
            !finding.subjects().any(|it| it.replace('_', "-").starts_with(&unmet.name))
        });
        for &unmet in all.iter().take(MOST_LISTED) {
            let evidence = Evidence::Unmet(unmet.clone());
            if !finding.evidence.contains(&evidence) && !finding.problem.tells_of(unmet) {
                finding.evidence.push(evidence);
            }
        }
        match all.iter().find_map(|unmet| self.step_back(unmet)) {
            Some(advice) => finding.advise(advice),
            None => finding.advise_all(all.into_iter().map(|unmet| self.meet(unmet))),
        }
    }

    /// A package asks for a later release of what the others are built on. To move that would upset
    /// them, so pip is to look for a release of the package that accepts what is installed.
    fn step_back(self, unmet: &Unmet) -> Option<Advice> {
        let (asker, base) =
            (self.environment.dist(&unmet.by.name)?, self.environment.dist(&unmet.name)?);
        let is_base = self.is_framework(base) || !self.ranges().reconciled(unmet).1.is_empty();
        let is_pips = asker
            .package
            .is_some_and(|it| installers::packager(self.analysis, it).manager != Manager::Conda);
        if unmet.is_too_new || !is_base || !is_pips || self.pinned_framework(asker).is_some() {
            return None;
        }
        let too_old = self.unmet().filter(|other| other.by == unmet.by && !other.is_too_new);
        let kept =
            too_old.filter_map(|other| Some(pinned(self.environment.dist(&other.name)?.package?)));
        Some(Advice::Run(vec![
            self.pip_for(asker.package).packages([asker.name.clone()].into_iter().chain(kept)),
        ]))
    }

    /// Installs a requirement with the manager of the package that has it.
    pub fn meet(self, unmet: &Unmet) -> Advice {
        let wheel = self.environment.dist(&unmet.by.name).and_then(|dist| dist.package);
        if let Some(owner) = wheel.map(|wheel| installers::packager(self.analysis, wheel)) {
            let mut wanted = absent_from_conda(self.analysis, owner);
            if wanted.is_empty() && owner.manager == Manager::Conda {
                wanted.extend(owner.requires.iter().filter(|it| it.name == unmet.name));
            }
            if !wanted.is_empty() {
                let install = installers::manager(self.analysis, owner);
                return Advice::Run(vec![install.packages(wanted.iter().map(|it| &it.line))]);
            }
        }
        if let Some(advice) = self.step_back(unmet) {
            return advice;
        }
        let installed = self.environment.dist(&unmet.name);
        let install = self.pip_for(installed.and_then(|it| it.package).or(wheel));
        if let Some(framework) = installed.and_then(|dist| self.pinned_framework(dist)) {
            // Given both, pip looks for a release of the add-on that accepts the framework.
            let add_on = install.packages([&unmet.by.name, &framework]);
            return Advice::Run(vec![add_on]);
        }
        let (requirement, opponents) = self.ranges().reconciled(unmet);
        let opponents = self.with_those_that_hold_back(opponents);
        Advice::Run(vec![install.packages(std::iter::once(requirement).chain(opponents))])
    }

    /// For packages that declare no conflict, and yet do not fit. Their latest releases are likely to.
    pub fn upgrade(self, users: BTreeSet<String>, provider: &Package) -> Advice {
        let users = self.with_those_that_hold_back(users);
        let framework =
            self.environment.dist(&provider.name).and_then(|dist| self.pinned_framework(dist));
        let own =
            framework.unwrap_or_else(|| self.ranges().accepted_by_others(&provider.name, &users));
        let packages = users.iter().filter(|user| **user != provider.name).chain([&own]);
        Advice::Run(vec![self.pip_for(Some(provider)).action(Action::Upgrade).packages(packages)])
    }

    /// pip only minds the ranges of the packages that it is given.
    fn with_those_that_hold_back(self, mut moved: BTreeSet<String>) -> BTreeSet<String> {
        let mut pending: Vec<_> = moved.iter().cloned().collect();
        while let Some(name) = pending.pop() {
            for holder in self.ranges().holding_back(&name) {
                if moved.insert(holder.to_owned()) {
                    pending.push(holder.to_owned());
                }
            }
        }
        moved
    }

    fn ranges(self) -> Ranges<'p> {
        Ranges::new(&self.environment.dists, &self.environment.build)
    }

    /// The installed release of a framework for the GPU. To move it would change the image's CUDA.
    fn pinned_framework(self, dist: &Dist) -> Option<String> {
        let is_for_gpu = self.is_framework(dist) && dist.rows.iter().any(|row| row.cuda.is_some());
        dist.package.filter(|_| is_for_gpu).map(pinned)
    }

    fn is_framework(self, dist: &Dist) -> bool {
        self.analysis.index.tables.frameworks.iter().any(|row| row.names.matches(&dist.name))
    }

    fn pip_for(self, package: Option<&Package>) -> Install {
        installers::pip(self.analysis, self.environment).beside(package)
    }

    /// The extra of `user` that brings the distribution `wanted`, as pip takes it. Of several, one is
    /// preferred that the importing file is named after.
    pub fn extra_with(self, user: &Package, wanted: &str, importer: &str) -> Option<String> {
        let extras = user
            .requires
            .iter()
            .filter(|it| it.is_extra && it.name == wanted)
            .filter_map(|it| it.extra());
        let extras = extras.filter(|extra| !FOR_DEVELOPERS.iter().any(|it| extra.starts_with(it)));
        let size =
            |extra: &str| user.requires.iter().filter(|it| it.extra() == Some(extra)).count();
        let is_in_path = |extra: &str| {
            importer.split(['/', '.']).any(|part| part.trim_matches('_').replace('_', "-") == extra)
        };
        let extra = extras.min_by_key(|extra| (!is_in_path(extra), size(extra)))?;
        Some(format!("{}[{extra}]=={}", user.name, user.version.split('+').next()?))
    }
}

/// The installed release, without the label of its build, which no index is asked for.
fn pinned(package: &Package) -> String {
    format!("{}=={}", package.name, package.version.split('+').next().unwrap_or_default())
}
