//! Which requirements of the installed distributions are not met, by PEP 440 and PEP 508.

use std::str::FromStr;

use pep508_rs::pep440_rs::Version;
use pep508_rs::{
    MarkerEnvironment, MarkerEnvironmentBuilder, Requirement, VerbatimUrl, VersionOrUrl,
};
use rustc_hash::FxHashMap;

use super::dist::Dist;
use super::tags::Build;
use facts::packages::PackageName;

/// No real requirement is as long, and the cost of a marker can grow faster than its length.
const MOST_BYTES: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unmet {
    pub by: PackageName,
    /// The name of the distribution that it asks for.
    pub name: String,
    /// That name with its versions, as pip takes it.
    pub requirement: String,
    /// The version that is there instead.
    pub installed: Option<String>,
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

/// Whether no wheel's requirement stands against this release of a distribution.
pub fn all_accept(dists: &[Dist], interpreter: &Build, name: &str, release: &str) -> bool {
    let (Some(environment), Ok(release)) = (markers(interpreter, 99), Version::from_str(release))
    else {
        return true;
    };
    let all = dists.iter().filter_map(|dist| dist.package).flat_map(|wheel| &wheel.requires);
    let lines = all.filter(|it| it.name == name && !it.is_extra && it.line.len() <= MOST_BYTES);
    let mut parsed = lines.filter_map(|it| Requirement::<VerbatimUrl>::from_str(&it.line).ok());
    parsed.all(|wanted| match &wanted.version_or_url {
        Some(VersionOrUrl::VersionSpecifier(specifiers)) => {
            specifiers.contains(&release) || !wanted.evaluate_markers(&environment, &[])
        }
        _ => true,
    })
}
