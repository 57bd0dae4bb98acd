//! Versions, and code that refuses to go on because of one.
//!
//! `packaging` is the reference implementation of PEP 440, and many packages have a copy of it. Its
//! classes are answered for by the standard instead of being run.

use std::rc::Rc;
use std::str::FromStr;
use std::sync::Arc;

use pep508_rs::pep440_rs::{Version, VersionSpecifiers};
use pep508_rs::{Requirement, VerbatimUrl, VersionOrUrl};

use super::arguments::Arguments;
use super::containers::Entry;
use super::exception::{Cause, Exception};
use super::machine::{Eval, Machine};
use super::objects::{Function, Native};
use super::source::Source;
use super::value::Value;
use crate::model::python::need::{Absence, Absent, ModuleId, Origin, Target};
use crate::model::python::requirements::{MOST_BYTES, Unmet};
use facts::packages::{Package, PackageId};
use facts::python::Kind;

/// A `raise` that comes within so many steps of a comparison of versions is taken to be its outcome.
const STEPS_FROM_COMPARISON: usize = 40;
const MOST_REMEMBERED: usize = 16;

/// What a module's run has done with the versions of packages.
#[derive(Default)]
pub struct VersionChecks {
    /// The latest is last.
    read: Vec<PackageId>,
    /// The count of steps at the last comparison.
    compared_at: Option<usize>,
}

impl Machine<'_, '_> {
    /// `None` unless this is one of the functions or classes of `packaging` that are answered for.
    pub(super) fn of_packaging(
        &mut self,
        source: &Source,
        name: &str,
        arguments: &Arguments,
    ) -> Option<Eval> {
        let module = match name {
            "Version" | "parse" => "packaging.version",
            "SpecifierSet" => "packaging.specifiers",
            "Requirement" => "packaging.requirements",
            _ => return None,
        };
        // pandas and scikit-learn keep the module under other names.
        let own = &self.modules[source.module].name;
        let is_copy =
            || name == "Version" && own.ends_with(".version") && source.has("VERSION_PATTERN");
        if !own.ends_with(module) && !is_copy() {
            return None;
        }
        let text = arguments.values().next().map(Value::spelled).unwrap_or_default();
        let made = match name {
            _ if text.len() > MOST_BYTES => None,
            "SpecifierSet" => VersionSpecifiers::from_str(&text).ok().map(Native::Specifiers),
            "Requirement" if text.contains(['@', '[', ';']) => None,
            "Requirement" => Requirement::<VerbatimUrl>::from_str(&text).ok().map(|requirement| {
                let specifiers = match requirement.version_or_url {
                    Some(VersionOrUrl::VersionSpecifier(specifiers)) => specifiers,
                    _ => VersionSpecifiers::default(),
                };
                Native::Requirement { name: requirement.name.as_ref().into(), specifiers }
            }),
            _ => Version::from_str(&text).ok().map(Native::Version),
        };
        Some(Ok(made.map_or(Value::Unknown, Value::native)))
    }

    pub(super) fn admits(
        &mut self,
        specifiers: &VersionSpecifiers,
        version: &Value,
    ) -> Option<bool> {
        self.here.versions.compared_at = Some(self.steps);
        // Whether a pre-release is taken depends on an argument, and on the release of `packaging`.
        let version =
            Version::from_str(&version.spelled()).ok().filter(|it| !it.any_prerelease())?;
        Some(specifiers.contains(&version))
    }

    /// `module.__version__`. Where compiled code gives it, it is taken to be the package's.
    pub(super) fn version_of_module(
        &mut self,
        module: ModuleId,
        name: &str,
        entry: Entry,
    ) -> Entry {
        let Some(package) = self.index.wheel_of(&self.modules[module].file) else { return entry };
        let is_top = !self.modules[module].name.contains('.');
        let entry = match entry {
            Entry::Found(value) if value.is_vague() && is_top && name == "__version__" => {
                Entry::Found(Value::text(&self.index.packages[package].version))
            }
            entry => entry,
        };
        if matches!(&entry, Entry::Found(value) if value.plain().known().is_some() || value.is_container())
        {
            self.note_version(package);
        }
        entry
    }

    pub(super) fn note_version(&mut self, package: PackageId) {
        let read = &mut self.here.versions.read;
        read.retain(|known| *known != package);
        read.drain(..read.len().saturating_sub(MOST_REMEMBERED));
        read.push(package);
    }

    pub(super) fn note_comparison(&mut self, left: &Value, right: &Value) {
        if !self.here.versions.read.is_empty() && is_like_version(left) && is_like_version(right) {
            self.here.versions.compared_at = Some(self.steps);
        }
    }

    /// The requirements of a module's package that are not met.
    pub(super) fn unmet_of(&self, module: ModuleId) -> impl Iterator<Item = &Unmet> {
        let wheel = Some(module)
            .filter(|_| !self.unmet.is_empty())
            .and_then(|id| self.index.wheel_of(&self.modules[id].file));
        let name = wheel.map(|id| &self.index.packages[id].name);
        self.unmet.iter().filter(move |unmet| Some(&unmet.by.name) == name)
    }

    /// The installed release that a row says this top-level module's compiled code refuses.
    pub(super) fn refused_by_row(&self, id: ModuleId, name: &str) -> Option<Absence> {
        let (packages, file) = (&self.index.packages, &self.modules[id].file);
        let wheel = &packages
            [Some(file).filter(|_| !name.contains('.')).and_then(|it| self.index.wheel_of(it))?];
        let version_of =
            |package: &Package| facts::base::version::Version::leading(&package.version);
        let rows = self
            .index
            .tables
            .packages
            .iter()
            .filter(|row| !row.refuses.is_empty() && row.names.matches(&wheel.name));
        let mut refused = rows
            .filter(|row| row.versions.admits(version_of(wheel).as_ref()))
            .flat_map(|row| &row.refuses);
        let (name, _) = refused.find(|(name, range)| {
            self.find_distribution(name)
                .is_some_and(|other| range.admits(version_of(&packages[other]).as_ref()))
        })?;
        Some(Absence::new(name, Absent::Release { by: Arc::clone(file) }, [].into()))
    }

    /// Fails for a function that a later release keeps only to say that it is gone, if its caller's
    /// package asks for an earlier release.
    pub(super) fn check_withdrawn(&mut self, function: &Function) -> Result<(), Exception> {
        let (code, file) = (&function.source.code, Arc::clone(&function.source.file));
        let does_more = code
            .block(function.header)
            .any(|it| code.statements[it].kind != Kind::Raise && code.text(it) != b"pass");
        let provider = Some(&file)
            .filter(|_| !does_more && self.is_sure())
            .and_then(|it| self.index.wheel_of(it));
        let provider = provider.map(|id| &self.index.packages[id].name);
        if function.home != function.closure
            || !self
                .unmet_of(self.frame.source.module)
                .any(|it| it.is_too_new && Some(&it.name) == provider)
        {
            return Ok(());
        }
        let name = format!("{}.{}", self.modules[function.source.module].name, function.name);
        self.fail_for(Absence::new(&name, Absent::Attribute { file }, [].into())).map(drop)
    }

    /// What a `raise` that is sure to be reached is blamed on, if that is another package's version.
    pub(super) fn refused_version(&mut self) -> Option<Cause> {
        let VersionChecks { read, compared_at } = &self.here.versions;
        if read.is_empty()
            || !self.is_sure()
            || self.here.lazy > 0
            || self.frame.source.origin == Origin::Standard
        {
            return None;
        }
        let (packages, raiser) = (&self.index.packages, self.frame.source.module);
        let own = self.index.wheel_of(&self.modules[raiser].file);
        let mut others = read.iter().rev().copied().filter(|id| Some(*id) != own);
        let unmet: Vec<_> = self.unmet_of(raiser).chain(self.unmet_of(self.here.module)).collect();
        let is_unmet = |id: &PackageId| unmet.iter().any(|it| it.name == packages[*id].name);
        let has_compared = compared_at.is_some_and(|at| self.steps - at <= STEPS_FROM_COMPARISON);
        // At a start's depth any number of things may have happened since the version was read.
        let is_related = has_compared || !self.is_for_application();
        let refused = others
            .clone()
            .find(is_unmet)
            .filter(|_| is_related)
            .or(others.next().filter(|_| has_compared))?;
        let kind = Absent::Release { by: Arc::clone(&self.frame.source.file) };
        let absence = Absence::new(&packages[refused].name, kind, [].into());
        Some(Rc::from([self.need_here(Target::Absent(Arc::new(absence)))]))
    }
}

fn is_like_version(value: &Value) -> bool {
    match value.plain() {
        Value::Str(text) => text.starts_with(|c: char| c.is_ascii_digit()) && text.contains('.'),
        Value::Collection(own) => {
            own.items.borrow().len() > 1 && matches!(value.item(0), Value::Int(_))
        }
        Value::Native(native) => matches!(**native, Native::Version(_)),
        Value::Instance(instance) => instance.class.name.contains("Version"),
        _ => false,
    }
}

pub fn attribute(owner: &Native, name: &str) -> Value {
    let number = |number: Option<&u64>| {
        i64::try_from(number.copied().unwrap_or(0)).map_or(Value::Unknown, Value::Int)
    };
    match (owner, name) {
        (Native::Version(version), "major") => number(version.release().first()),
        (Native::Version(version), "minor") => number(version.release().get(1)),
        (Native::Version(version), "micro") => number(version.release().get(2)),
        (Native::Version(version), "release") => {
            Value::tuple(version.release().iter().map(Some).map(number).collect())
        }
        (Native::Version(version), "base_version") => {
            Value::text(&version.only_release().to_string())
        }
        (Native::Version(version), "public") => {
            Value::text(&version.clone().without_local().to_string())
        }
        (Native::Version(version), "is_prerelease") => Value::Bool(version.any_prerelease()),
        (Native::Version(version), "is_devrelease") => Value::Bool(version.is_dev()),
        (Native::Version(version), "dev") if !version.is_dev() => Value::None,
        (Native::Version(version), "pre") if !version.is_pre() => Value::None,
        (Native::Requirement { name, .. }, "name") => Value::Str(Rc::clone(name)),
        (Native::Requirement { .. }, "extras") => Value::tuple(Vec::new()),
        (Native::Requirement { .. }, "marker") => Value::None,
        (Native::Requirement { specifiers, .. }, "specifier") => {
            Value::native(Native::Specifiers(specifiers.clone()))
        }
        _ => Value::Unknown,
    }
}
