//! Which requirements of the installed distributions are not met, by PEP 440 and PEP 508.

use std::collections::BTreeSet;
use std::str::FromStr;

use pep508_rs::pep440_rs::{Operator, Version, VersionSpecifier};
use pep508_rs::{
    MarkerEnvironment, MarkerEnvironmentBuilder, Requirement, VerbatimUrl, VersionOrUrl,
};
use rustc_hash::FxHashMap;

use super::dist::Dist;
use super::tags::Build;
use facts::packages::PackageName;

/// No real requirement is as long, and the cost of a marker can grow faster than its length.
pub const MOST_BYTES: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unmet {
    pub by: PackageName,
    /// The name of the distribution that it asks for.
    pub name: String,
    /// That name with its versions, as pip takes it.
    pub requirement: String,
    /// The version that is there instead.
    pub installed: Option<String>,
    /// That version lies above the range.
    pub is_too_new: bool,
}

pub fn unmet(dists: &[Dist], interpreter: &Build) -> Vec<Unmet> {
    // The patch level is not known, so a marker has to hold for the first and for a late one.
    let Some(environments) =
        [0, 99].map(|patch| markers(interpreter, patch)).into_iter().collect::<Option<Vec<_>>>()
    else {
        return Vec::new();
    };
    let wheels = || dists.iter().filter_map(|dist| dist.package);
    let mut installed: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
    for wheel in wheels() {
        installed.entry(&wheel.name).or_default().push(&wheel.version);
    }
    let mut unmet = Vec::new();
    for wheel in wheels() {
        for wanted in wheel.requires.iter().filter(|it| !it.is_extra && it.line.len() <= MOST_BYTES)
        {
            let versions = installed.get(&wanted.name[..]).map_or(&[][..], Vec::as_slice);
            if wanted.line.contains('@') || (!versions.is_empty() && wanted.versions.is_empty()) {
                continue;
            }
            let Ok(parsed) = Requirement::<VerbatimUrl>::from_str(&wanted.line) else {
                continue;
            };
            if !environments.iter().all(|environment| parsed.evaluate_markers(environment, &[])) {
                continue;
            }
            let specifiers = match parsed.version_or_url {
                Some(VersionOrUrl::VersionSpecifier(specifiers)) => specifiers,
                _ => Default::default(),
            };
            let fits = |version: &&str| {
                Version::from_str(version).map_or(true, |it| specifiers.contains(&it))
            };
            if !versions.iter().any(fits) {
                unmet.push(Unmet {
                    by: wheel.label(),
                    name: wanted.name.clone(),
                    requirement: format!(
                        "{}{}",
                        wanted.name,
                        specifiers.to_string().replace(' ', "")
                    ),
                    installed: versions.first().map(|version| (*version).to_owned()),
                    is_too_new: versions
                        .first()
                        .and_then(|it| Version::from_str(it).ok())
                        .is_some_and(|version| {
                            specifiers.iter().any(|it| {
                                !it.contains(&version) && is_ceiling(it) && *it.version() <= version
                            })
                        }),
                });
            }
        }
    }
    unmet
}

fn markers(interpreter: &Build, patch: u32) -> Option<MarkerEnvironment> {
    let version = interpreter.version.as_ref()?.to_string();
    let full = format!("{version}.{patch}");
    let builder = MarkerEnvironmentBuilder {
        implementation_name: "cpython",
        implementation_version: &full,
        os_name: "posix",
        platform_machine: interpreter.abi?.architecture()?.uname,
        platform_python_implementation: "CPython",
        platform_release: "",
        platform_system: "Linux",
        platform_version: "",
        python_full_version: &full,
        python_version: &version,
        sys_platform: "linux",
    };
    builder.try_into().ok()
}

fn is_ceiling(specifier: &VersionSpecifier) -> bool {
    use Operator::*;
    !matches!(specifier.operator(), GreaterThan | GreaterThanEqual | NotEqual | NotEqualStar)
}

/// What the wheels of an environment ask of each other's versions.
pub struct Ranges<'r> {
    dists: &'r [Dist<'r>],
    markers: Option<MarkerEnvironment>,
}

impl<'r> Ranges<'r> {
    pub fn new(dists: &'r [Dist], interpreter: &Build) -> Self {
        Self { dists, markers: markers(interpreter, 99) }
    }

    /// Each bound on a distribution, with the wheel that sets it.
    fn bounds(&self, name: &str) -> Vec<(&'r str, VersionSpecifier)> {
        let mut bounds = Vec::new();
        for wheel in self.dists.iter().filter_map(|dist| dist.package) {
            for wanted in wheel
                .requires
                .iter()
                .filter(|it| it.name == name && !it.is_extra && it.line.len() <= MOST_BYTES)
            {
                let Ok(parsed) = Requirement::<VerbatimUrl>::from_str(&wanted.line) else {
                    continue;
                };
                let applies =
                    self.markers.as_ref().is_some_and(|it| parsed.evaluate_markers(it, &[]));
                if let (true, Some(VersionOrUrl::VersionSpecifier(specifiers))) =
                    (applies, parsed.version_or_url)
                {
                    bounds
                        .extend(specifiers.into_iter().map(|specifier| (&*wheel.name, specifier)));
                }
            }
        }
        bounds
    }

    /// Whether no wheel's requirement stands against this release of a distribution.
    pub fn all_accept(&self, name: &str, release: &str) -> bool {
        let Ok(release) = Version::from_str(release) else { return true };
        self.bounds(name).iter().all(|(_, bound)| bound.contains(&release))
    }

    /// The wheels that forbid later releases of a distribution.
    pub fn holding_back(&self, name: &str) -> Vec<&'r str> {
        self.bounds(name)
            .into_iter()
            .filter(|(_, bound)| is_ceiling(bound))
            .map(|(wheel, _)| wheel)
            .collect()
    }

    /// A distribution's name, with the ceilings that the wheels which stay as they are set for it.
    pub fn accepted_by_others(&self, name: &str, moved: &BTreeSet<String>) -> String {
        let bounds = self
            .bounds(name)
            .into_iter()
            .filter(|(wheel, bound)| !moved.contains(*wheel) && is_ceiling(bound));
        spelled(name, bounds.map(|(_, bound)| bound).collect())
    }

    /// A requirement that is narrowed to what the other wheels accept, and those wheels that accept
    /// none of it and so have to move too.
    pub fn reconciled(&self, unmet: &Unmet) -> (String, BTreeSet<String>) {
        let (own, others): (Vec<_>, Vec<_>) =
            self.bounds(&unmet.name).into_iter().partition(|(wheel, _)| *wheel == unmet.by.name);
        let mut kept: Vec<_> = own.into_iter().map(|(_, bound)| bound).collect();
        let mut opponents = BTreeSet::new();
        for (wheel, bound) in others {
            kept.push(bound);
            if !can_be_met(&kept) {
                kept.pop();
                opponents.insert(wheel.to_owned());
            }
        }
        // The packages that set no ceiling are more likely to work with the nearest release than with the latest.
        let floor =
            kept.iter().filter(|it| !is_ceiling(it)).map(|it| it.version().release()[0]).max();
        if let Some(major @ 1..100) =
            floor.filter(|_| unmet.installed.is_some() && !kept.iter().any(is_ceiling))
        {
            kept.push(VersionSpecifier::less_than_version(Version::new([major + 1])));
        }
        (spelled(&unmet.name, kept), opponents)
    }
}

/// If any version fits them all, then one does that a bound names, or that comes just after that.
fn can_be_met(bounds: &[VersionSpecifier]) -> bool {
    let mut candidates = vec![Version::new([0])];
    for version in bounds.iter().map(VersionSpecifier::version) {
        candidates.extend([version.clone(), Version::new(version.release().iter().chain(&[0, 1]))]);
    }
    candidates.iter().any(|candidate| bounds.iter().all(|bound| bound.contains(candidate)))
}

/// Without the bounds that others make needless.
fn spelled(name: &str, mut bounds: Vec<VersionSpecifier>) -> String {
    use Operator::*;
    bounds.sort_by(|a, b| a.version().cmp(b.version()).then(a.operator().cmp(b.operator())));
    bounds.dedup();
    let of = |operators: &[Operator]| {
        bounds.iter().filter(|it| operators.contains(it.operator())).cloned().collect::<Vec<_>>()
    };
    let (floor, ceiling) = (
        of(&[GreaterThan, GreaterThanEqual]).pop(),
        of(&[LessThan, LessThanEqual]).into_iter().next(),
    );
    let is_within = |it: &VersionSpecifier| {
        floor.iter().chain(&ceiling).all(|bound| bound.contains(it.version()))
    };
    let mut kept = of(&[Equal, ExactEqual]);
    if kept.is_empty() {
        kept.extend(floor.clone().into_iter().chain(of(&[TildeEqual, EqualStar])));
        kept.extend(
            of(&[NotEqual, NotEqualStar]).into_iter().filter(is_within).chain(ceiling.clone()),
        );
    }
    let kept: Vec<_> = kept.iter().map(ToString::to_string).collect();
    format!("{name}{}", kept.join(",").replace(' ', ""))
}
