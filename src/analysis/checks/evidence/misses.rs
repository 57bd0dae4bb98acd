//! What an interpreter asks for in vain, as cases for the rules that tell of it.

use std::collections::BTreeSet;

use super::modules::ModuleCause;
use super::pins::Pins;
use crate::finding::{Advice, Description, Evidence, Problem, Topic, Use, unique};
use crate::grading::{Case, Proviso, Sink};
use crate::graph::{Fault, Site, When};
use crate::model::python::{Absence, Absent, Environment, Unmet};
use crate::model::{Analysis, Shortfall};
use facts::base::path;
use facts::packages::{Package, normalised};

/// One place where Python code does not get what it wants.
#[derive(Clone)]
struct Miss<'m> {
    environment: &'m Environment<'m>,
    absence: &'m Absence,
    site: Option<Site>,
    /// The package whose code asks.
    user: Option<&'m Package>,
    /// The installed package that lacks it, or whose version is refused.
    provider: Option<&'m Package>,
    /// It is a lost or unreadable file, for which no version is to blame.
    is_damage: bool,
    is_for_some_uses: bool,
}

/// What makes several misses one finding.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Origin<'m> {
    /// This package has moved.
    Culprit(&'m str),
    /// This extra was not installed.
    Extra(String),
    /// This package may want them, for some of its uses.
    Asker(&'m str),
}

pub fn report_imports<'a>(
    analysis: &'a Analysis,
    sink: &mut Sink<'a>,
    is_wanted: fn(&Absent) -> bool,
) {
    let mut cases = Vec::new();
    for environment in &analysis.pythons.environments {
        for missed in environment.missed.iter().filter(|it| is_wanted(&it.absence.kind)) {
            let absence = &*missed.absence;
            let fault = Fault::at(missed.node).through(&missed.step).wanting(&absence.name);
            let site = fault.site().cloned();
            let file = site.as_ref().map_or(&missed.file, |site| &site.file).clone();
            let is_in_image = file.starts_with('/') && analysis.tree.exists(&file);
            let miss = Miss::new(analysis, environment, absence, site, [&file, &missed.file]);
            let miss = Miss { is_for_some_uses: missed.step.when != When::Always, ..miss };
            let release =
                miss.provider.filter(|_| !miss.is_damage).map(|it| Topic::Release(it.name.clone()));
            let case = Case::new(
                (&environment.interpreter, &absence.name),
                fault.unless(absence.doubts.clone()),
                miss,
            )
            .yielding_to(release);
            let case = case.provided([Proviso::Import { is_core: missed.is_core }]);
            cases.push(case.in_files(is_in_image.then_some(file)));
        }
    }
    let origins = |_: &Analysis, miss: &Miss<'a>| {
        miss.origin(analysis).map(|it| (&miss.environment.interpreter, it)).into_iter().collect()
    };
    sink.report_related(cases, origins, describe_import);
}

impl<'m> Miss<'m> {
    /// `askers` are the file with the statement, and that of the module which was being imported.
    fn new(
        analysis: &'m Analysis,
        environment: &'m Environment,
        absence: &'m Absence,
        site: Option<Site>,
        askers: [&str; 2],
    ) -> Self {
        let index = analysis.index;
        let wheel = |file: &str| index.wheel_of(file).map(|id| &index.packages[id]);
        let own_name = absence.name.rsplit('.').next().unwrap_or_default();
        let is_lost = absence.searched.iter().any(|dir| index.lost_module(dir, own_name).is_some());
        let provider = match &absence.kind {
            Absent::Name { file } | Absent::Attribute { file } | Absent::Keyword { file, .. } => {
                wheel(file)
            }
            Absent::Release { .. } => environment.dist(&absence.name).and_then(|dist| dist.package),
            Absent::Module if absence.name.contains('.') => {
                absence.searched.first().and_then(|dir| wheel(&format!("{dir}/__init__.py")))
            }
            _ => None,
        };
        // A package's own function may only be passing on what another has asked for.
        let mut users = askers.into_iter().filter_map(wheel);
        let user = users.find(|user| provider.is_none_or(|provider| provider.name != user.name));
        let is_own_want = user.is_none() && askers.iter().all(|file| wheel(file).is_some());
        let is_damage = is_lost || is_own_want || matches!(absence.kind, Absent::Unreadable { .. });
        Self { environment, absence, site, user, provider, is_damage, is_for_some_uses: false }
    }

    /// The name of the distribution that is wanted, whether or not it is installed.
    fn wanted(&self, analysis: &Analysis) -> String {
        let name = &self.absence.name;
        let by_table = || {
            analysis
                .index
                .tables
                .provider_of(name)
                .unwrap_or(name)
                .split('<')
                .next()
                .unwrap_or_default()
        };
        self.provider.map_or_else(|| normalised(by_table()), |provider| provider.name.clone())
    }

    fn origin(&self, analysis: &'m Analysis) -> Option<Origin<'m>> {
        let kind = &self.absence.kind;
        if self.is_damage
            || kind.is_of_the_container()
            || matches!(kind, Absent::Invalid(_) | Absent::Script)
        {
            return None;
        }
        let (pins, wanted) =
            (Pins { analysis, environment: self.environment }, self.wanted(analysis));
        let unmet = self.environment.unmet.iter().find(|unmet| unmet.name == wanted);
        // A distribution's name often starts with that of its module, as `opentelemetry-api` does.
        let is_like = |unmet: &&Unmet| {
            unmet.installed.is_none()
                && self.user.is_some_and(|it| it.name == unmet.by.name)
                && unmet.name.split('-').any(|part| wanted.split('-').next() == Some(part))
        };
        let unmet = unmet.or_else(|| self.environment.unmet.iter().find(is_like));
        let name = self.provider.map(|it| &*it.name).or(unmet.map(|it| &*it.name));
        let culprit = pins.culprit_between(self.user.map(|it| &*it.name), name.unwrap_or_default());
        if let Some(culprit) = culprit.or(self.provider.map(|it| &*it.name)) {
            return Some(Origin::Culprit(culprit));
        }
        let user = self.user?;
        let extra = pins.extra_with(user, &wanted, &self.site.as_ref()?.file);
        extra.map(Origin::Extra).or(self.is_for_some_uses.then_some(Origin::Asker(&user.name)))
    }

    fn problem(&self) -> Option<Problem> {
        let name = self.absence.name.clone();
        let user = self.user.map(Package::label);
        let (module, last) = name.rsplit_once('.').map_or(("", &*name), |parts| parts);
        let (module, last) = (module.to_owned(), last.to_owned());
        let used = match &self.absence.kind {
            Absent::Module if self.provider.is_none() || self.is_damage => {
                return Some(Problem::NoModule { name });
            }
            Absent::Record => return Some(Problem::NoRecord { name }),
            Absent::Invalid(mistake) => {
                return Some(Problem::InvalidPython { file: name, mistake: *mistake });
            }
            Absent::StandardLibrary { .. } => {
                return Some(Problem::NoStandardLibrary { home: name });
            }
            Absent::Script => return Some(Problem::NoScript { file: name }),
            Absent::Unreadable { .. } => return Some(Problem::Unreadable { names: vec![name] }),
            Absent::Unwritable { barrier, store } => {
                let (writer, what) =
                    ("Python".to_owned(), store.as_ref().map(|it| it.what.clone()));
                return Some(Problem::Unwritable {
                    writer,
                    what,
                    file: name,
                    barrier: barrier.clone(),
                });
            }
            Absent::NoTemporaryDirectory { barrier } => {
                return Some(Problem::NoTemporaryDirectory { barrier: barrier.clone() });
            }
            Absent::UserName { .. } => return Some(Problem::NamelessUser { uid: name }),
            Absent::Release { by } => {
                let by = user.map_or_else(|| by.to_string(), |user| user.to_string());
                return Some(Problem::RefusesRelease { by, provider: self.provider?.label() });
            }
            Absent::Module => Use::Module(name),
            Absent::Name { .. } => Use::Import { module, name: last },
            Absent::Attribute { .. } => Use::Attribute { module, name: last },
            Absent::Keyword { keyword, .. } => {
                Use::Keyword { function: last, keyword: keyword.clone() }
            }
        };
        let file = || {
            self.site.as_ref().map(|site| {
                path::below_site(&site.file).unwrap_or(path::file_name(&site.file)).to_owned()
            })
        };
        let user =
            user.map(|user| user.to_string()).or_else(file).unwrap_or("the application".to_owned());
        Some(Problem::NoName { user, used, provider: self.provider.map(Package::label) })
    }
}

fn describe_import(analysis: &Analysis, misses: &[Miss]) -> Option<Description> {
    let first = misses.first()?;
    let (environment, absence) = (first.environment, first.absence);
    let mut others = unique(misses.iter().map(|miss| miss.absence.name.clone()));
    others.remove(0);
    let alternatives = Some(absence.alternatives.clone()).filter(|it| !it.is_empty());
    let finding = Description::new(&absence.name, first.problem()?)
        .related_to(&others)
        .with(first.site.clone().map(Evidence::Line))
        .with(alternatives.map(Evidence::TriedBefore))
        .with(Some(others).filter(|it| !it.is_empty()).map(Evidence::AlsoMissed));
    let (pins, cause) = (
        Pins { analysis, environment },
        ModuleCause { analysis, environment, absence, is_asked_by_package: first.user.is_some() },
    );
    let layer = first
        .provider
        .and_then(|it| it.record.as_ref())
        .and_then(|it| super::layer(analysis, &format!("{it}/METADATA")));
    Some(match (first.origin(analysis), first.provider) {
        _ if cause.is_elsewhere() => cause.explain(finding),
        (Some(Origin::Culprit(culprit)), provider)
            if environment.unmet.iter().any(|it| pins.culprit_of(it) == culprit) =>
        {
            let finding =
                if provider.is_none() { cause.with_removal(finding) } else { finding.blame(layer) };
            pins.blame(finding, culprit)
        }
        (Some(Origin::Culprit(_)), Some(provider)) => {
            let users: BTreeSet<_> =
                misses.iter().filter_map(|miss| Some(miss.user?.name.clone())).collect();
            let finding = finding.blame(layer);
            if users.is_empty() {
                cause.explain(finding)
            } else {
                finding.advise(pins.upgrade(users, provider))
            }
        }
        (Some(Origin::Extra(extra)), _) => finding.advise(Advice::Run(vec![
            super::installers::pip(analysis, environment).beside(first.user).packages([extra]),
        ])),
        (Some(Origin::Asker(_)), _) => {
            let others = misses.iter().filter(|miss| miss.absence.name != absence.name);
            let advice = others.map(|miss| ModuleCause { absence: miss.absence, ..cause }.supply());
            cause.explain(finding).advise_all(advice)
        }
        _ => cause.explain(finding),
    })
}

/// One finding for each subject of the shortfalls that `describe` has words for.
pub fn report_shortfalls(
    analysis: &Analysis,
    sink: &mut Sink,
    describe: impl Fn(&Shortfall) -> Option<Description>,
) {
    let mut cases = Vec::new();
    for shortfall in &analysis.shortfalls {
        let Some(mut description) = describe(shortfall) else { continue };
        description.evidence.splice(..0, shortfall.fault.site().cloned().map(Evidence::Line));
        let case = Case::new(description.subject.clone(), shortfall.fault.clone(), description);
        cases.push(case.in_files(&shortfall.file));
    }
    sink.report_described(cases);
}
