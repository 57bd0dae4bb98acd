//! What to install for a missing library or program. The owner of the file that needs it decides which
//! package manager does that, and its pins decide the version.

use std::collections::BTreeMap;

use super::failures::asker;
use super::{distribution, installers, nvidia};
use crate::finding::{Advice, Install};
use crate::model::python::Dist;
use crate::model::{Analysis, LoadFailure, RootKind, debian};
use facts::base::path;
use facts::packages::{Manager, Package, Requirement, normalised};

/// A program or a library at a path in one of these is the distribution's.
const SYSTEM_PROGRAMS: [&str; 4] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin"];
const SYSTEM_LIBRARIES: [&str; 4] = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"];

pub fn install(analysis: &Analysis, failure: &LoadFailure, name: &str) -> Vec<Advice> {
    let soname = path::file_name(name);
    if let Some(package) = analysis.index.package_missing_file(name) {
        return vec![installers::reinstall(analysis, package)];
    }
    let owner = owner(analysis, failure);
    if let Some(advice) = owner.and_then(|owner| install_conda_pins(analysis, owner, soname)) {
        return vec![advice];
    } else if let Some(advice) = owner.and_then(|owner| install_companion(analysis, owner)) {
        return vec![advice];
    } else if let Some(component) = analysis.index.tables.component(name) {
        return nvidia::install(analysis, failure, owner, name, component);
    }
    let dir = path::parent(name);
    let dir = if dir.contains("-linux-") { path::parent(dir) } else { dir };
    let is_packaged = || debian::package(analysis.index, soname).is_some();
    vec![if name.contains('/') && !(SYSTEM_LIBRARIES.contains(&dir) && is_packaged()) {
        Advice::PutAtPath(name.to_owned())
    } else if name.starts_with("libc.musl") {
        Advice::InstallGlibcBuild
    } else if name.starts_with("ld-linux") && failure.run.process.is_musl() {
        Advice::TryGcompat
    } else if let Some(advice) = owner.and_then(|owner| install_for_owner(analysis, owner, soname))
    {
        advice
    } else {
        // The packages for another architecture than the system's have other names.
        let is_native = failure.run.process.abi() == analysis.index.abi;
        let advice = if is_native { distribution::install_library(analysis, soname) } else { None };
        let of_rocm = analysis.index.tables.rocm_library(soname).map(|row| Advice::InstallRocm {
            title: row.title.clone(),
            package: row.package.clone(),
        });
        // The distribution's ROCm is of another release than one in /opt.
        let advice = advice.filter(|_| of_rocm.is_none() || !analysis.tree.exists("/opt/rocm"));
        advice.or(of_rocm).unwrap_or_else(|| Advice::CopyLibraries(vec![soname.to_owned()]))
    }]
}

/// For a program that is not in the image. `None` if no package is known to have it.
pub fn install_program(analysis: &Analysis, name: &str) -> Option<Advice> {
    if let Some(package) = analysis.index.package_missing_file(name) {
        return Some(installers::reinstall(analysis, package));
    }
    let is_systems = !name.contains('/') || SYSTEM_PROGRAMS.contains(&path::parent(name));
    if is_systems { distribution::install_command(analysis, path::file_name(name)) } else { None }
}

/// For a wheel that is released with another, and whose version is not that one's.
pub fn install_companion(analysis: &Analysis, wheel: &Package) -> Option<Advice> {
    let (environment, dist) = analysis
        .pythons
        .dists()
        .find(|(_, dist)| dist.package.is_some_and(|it| std::ptr::eq(it, wheel)))?;
    let host = environment.dist(dist.rows.iter().find_map(|row| row.released_with.as_ref())?)?;
    let minor = |dist: &Dist| dist.version.as_ref().map(|it| (it.major(), it.minor()));
    let release = host.package?.version.split('+').next()?;
    let install =
        installers::manager(analysis, wheel).packages([format!("{}=={release}", wheel.name)]);
    // An older one says what it requires, and may have no release for a later host.
    (minor(dist)? > minor(host)?).then(|| Advice::Run(vec![install]))
}

fn owner<'a>(analysis: &'a Analysis, failure: &LoadFailure) -> Option<&'a Package> {
    let opener = match failure.run.kind {
        RootKind::Python(id) if failure.fault.needer == 0 => analysis.pythons.dist(id).1.package,
        _ => None,
    };
    let package = analysis.index.packages.owner(asker(failure)).or(opener)?;
    Some(installers::packager(analysis, package))
}

fn install_for_owner(analysis: &Analysis, owner: &Package, soname: &str) -> Option<Advice> {
    let mut providers = analysis.index.tables.library_providers.iter();
    let row = providers.find(|row| row.sonames.matches(soname));
    let run = |install: Install| Some(Advice::Run(vec![install]));
    match owner.manager {
        Manager::Conda => match row.and_then(|row| row.conda.as_ref()) {
            Some(name) => run(installers::conda_forge(analysis, &owner.root).packages([name])),
            None => Some(Advice::FindCondaPackage {
                names: vec![soname.to_owned()],
                prefix: owner.root.clone(),
            }),
        },
        Manager::Wheel => {
            let pip = installers::manager(analysis, owner);
            let environments = analysis.pythons.environments.iter();
            let unmet =
                environments.filter(|it| it.sites.contains(&owner.root)).flat_map(|it| &it.unmet);
            let unmet: Vec<_> = unmet.filter(|unmet| unmet.by.name == owner.name).collect();
            let provider = row.and_then(|row| row.pip.as_ref());
            let stem = normalised(path::library_stem(soname).trim_start_matches("lib"));
            let is_it =
                |name: &String| Some(name) == provider || stem.split('-').next() == Some(name);
            if let Some(unmet) = unmet.iter().find(|unmet| is_it(&unmet.name)) {
                run(pip.packages([&unmet.requirement]))
            } else if let Some(provider) = provider {
                run(pip.packages([provider]))
            } else if is_vendored(soname) {
                Some(installers::reinstall(analysis, owner))
            } else {
                None
            }
        }
        Manager::Dpkg | Manager::Apk | Manager::Rpm => None,
    }
}

/// auditwheel copies a library into a wheel under a name such as `libgomp-a34b3233.so.1`.
fn is_vendored(soname: &str) -> bool {
    let is_hash = |part: &str| part.len() == 8 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    soname.split(['-', '.']).skip(1).any(is_hash)
}

/// What a conda package depends on and does not have: the packages that are absent, and the one that is
/// there with another version of the library.
fn install_conda_pins(analysis: &Analysis, owner: &Package, soname: &str) -> Option<Advice> {
    let (packages, tree) = (&analysis.index.packages, &analysis.tree);
    let kin = analysis.index.survey.kin(soname).iter();
    let others = kin.filter_map(|file| packages.owner(&tree.real_path(file)));
    let others: Vec<_> =
        others.filter(|it| it.root == owner.root).map(|it| normalised(&it.name)).collect();
    let mut wanted = absent_from_conda(analysis, owner);
    let is_pinned = |it: &&Requirement| others.contains(&it.name) && !it.versions.is_empty();
    wanted.extend(owner.requires.iter().filter(is_pinned));
    let install = installers::manager(analysis, owner).packages(wanted.iter().map(|it| &it.line));
    (owner.manager == Manager::Conda && !wanted.is_empty()).then(|| Advice::Run(vec![install]))
}

/// The dependencies of a conda package, at any depth, that its prefix lacks.
pub fn absent_from_conda<'a>(analysis: &'a Analysis, owner: &'a Package) -> Vec<&'a Requirement> {
    if owner.manager != Manager::Conda {
        return Vec::new();
    }
    let all = analysis.index.packages.all.iter();
    let installed = all.filter(|it| it.manager == Manager::Conda && it.root == owner.root);
    // An entry is emptied once it has been seen.
    let mut installed: BTreeMap<_, _> =
        installed.map(|it| (normalised(&it.name), Some(it))).collect();
    let (mut absent, mut queue) = (Vec::new(), vec![owner]);
    while let Some(package) = queue.pop() {
        // A name with two underscores stands for a part of the machine, such as `__glibc`.
        for wanted in package.requires.iter().filter(|it| !it.line.starts_with("__")) {
            match installed.insert(wanted.name.clone(), None) {
                Some(found) => queue.extend(found),
                // Images drop pip on purpose, and conda lists it as a need of Python.
                None if wanted.name == "pip" => {}
                None => absent.push(wanted),
            }
        }
    }
    absent
}
