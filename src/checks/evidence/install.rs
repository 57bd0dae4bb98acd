//! Which package to install for a missing library, in the way that this image installs things.

use crate::base::path;
use crate::base::version::Version;
use crate::finding::{Advice, Install, Installer};
use crate::model::{Analysis, LoadFailure, RootKind};
use crate::packages::{Distribution, Manager, Package};
use crate::tables::Component;

pub fn install(analysis: &Analysis, failure: &LoadFailure, soname: &str) -> Advice {
    let index = analysis.index;
    let mut owners = index.packages.owners(&failure.needer().real);
    let is_condas = owners.any(|package| package.manager == Manager::Conda);
    if let Some(package) =
        index.packages.all.iter().find(|package| has_lost(analysis, package, soname))
    {
        return reinstall(package);
    }
    if let Some(component) = index.tables.component(soname) {
        return install_cuda(analysis, failure, soname, component, is_condas);
    } else if soname.contains('/') {
        return Advice::PutAtPath(soname.to_owned());
    } else if soname.starts_with("libc.musl") {
        return Advice::InstallGlibcBuild;
    } else if soname.starts_with("ld-linux") && failure.run.process.is_musl() {
        return Advice::TryGcompat;
    }
    let install = match index.packages.distribution {
        Distribution::Debian => Installer::Apt.of(&[&debian_package(analysis, soname)]),
        Distribution::Alpine => Installer::Apk.of(&[&format!("so:{soname}")]),
        Distribution::RedHat => Installer::Dnf.of(&[&format!("{soname}()(64bit)")]),
        Distribution::Other if is_condas => {
            return Advice::FindCondaPackage(vec![soname.to_owned()]);
        }
        Distribution::Other => return Advice::CopyLibraries(vec![soname.to_owned()]),
    };
    Advice::InstallPackages { is_guess: install.installer == Installer::Apt, install }
}

pub fn reinstall(package: &Package) -> Advice {
    let install = match package.manager {
        Manager::Wheel => {
            Installer::PipAgain.of(&[&format!("{}=={}", package.name, package.version)])
        }
        Manager::Conda => Installer::CondaAgain.of(&[&package.name]),
        Manager::Dpkg => Installer::AptAgain.of(&[&package.name]),
        Manager::Apk => Installer::ApkAgain.of(&[&package.name]),
    };
    Advice::Reinstall { package: package.name.clone(), install }
}

/// Whether a package lists a file of this name that is no longer there.
fn has_lost(analysis: &Analysis, package: &Package, name: &str) -> bool {
    let mut files = package.files.iter().map(|claim| &claim.path);
    files.any(|file| path::file_name(file) == name && !analysis.tree.exists(file))
}

fn debian_package(analysis: &Analysis, soname: &str) -> String {
    let (stem, number) = path::split_soname(soname).unwrap_or((soname, ""));
    let name =
        match analysis.index.tables.debian_packages.iter().find(|row| row.stems.matches(stem)) {
            Some(row) => row.name.replace("{so}", number),
            None if number.is_empty() => format!("{stem}-dev"),
            None if stem.ends_with(|c: char| c.is_ascii_digit()) => format!("{stem}-{number}"),
            None => format!("{stem}{number}"),
        };
    name.to_lowercase().replace('_', "-")
}

fn install_cuda(
    analysis: &Analysis,
    failure: &LoadFailure,
    soname: &str,
    component: &Component,
    is_condas: bool,
) -> Advice {
    let release =
        component.release(soname).map(|release| (release.from.clone(), release.to.clone()));
    let number = path::split_soname(soname).map_or("", |(_, number)| number);
    let mut known = cuda_versions(analysis, failure);
    if let Some((from, to)) = &release {
        known.retain(|cuda| cuda.part(1).is_some() && (from..=to).contains(&&cuda.major_minor()));
        known.push(to.clone());
    }
    let is_named = !number.is_empty() && (release.is_some() || component.releases.is_empty());
    let install = known.first().filter(|_| is_named).map(|cuda| {
        let wanted = Wanted { component, number, cuda, follows_toolkit: release.is_some() };
        let is_pythons = matches!(failure.run.kind, RootKind::Python(_));
        let has_toolkit = !analysis.tree.glob("/usr/local/cuda-*").is_empty()
            || analysis.tree.exists("/usr/local/cuda");
        match &component.pip {
            _ if is_condas => wanted.by_conda(),
            Some(pip) if is_pythons && !has_toolkit && cuda.major() >= 11 => wanted.by_pip(pip),
            _ => wanted.by_system(analysis.index.packages.distribution),
        }
    });
    Advice::InstallCuda {
        title: component.title.clone(),
        number: number.to_owned(),
        release,
        install,
    }
}

/// What the package, the environment, the toolkit and the file say of their CUDA, in that order.
fn cuda_versions(analysis: &Analysis, failure: &LoadFailure) -> Vec<Version> {
    let of_package = match failure.run.kind {
        RootKind::Python(id) => analysis.pythons.dist(id).1.cuda.clone(),
        _ => None,
    };
    let stated = Version::leading(analysis.environ().var("CUDA_VERSION"));
    let toolkit = analysis.tree.real_path("/usr/local/cuda");
    let installed = toolkit.strip_prefix("/usr/local/cuda-").and_then(Version::leading);
    let runtime =
        failure.needer().object.needed.iter().find(|name| name.starts_with("libcudart.so."));
    let linked = runtime.and_then(|name| Version::of_soname(name));
    [of_package, stated, installed, linked].into_iter().flatten().collect()
}

/// One of NVIDIA's libraries, for one release of CUDA.
struct Wanted<'a> {
    component: &'a Component,
    /// What follows `.so.` in its soname.
    number: &'a str,
    cuda: &'a Version,
    /// Its releases are the toolkit's, so its package needs no pin of its own.
    follows_toolkit: bool,
}

impl Wanted<'_> {
    fn fill(&self, pattern: &str) -> String {
        pattern
            .replace("{X}", &self.cuda.major().to_string())
            .replace("{Y}", &self.cuda.minor().to_string())
            .replace("{so}", self.number)
    }

    fn by_conda(&self) -> Install {
        let (name, cuda) = (&self.component.conda, self.cuda);
        if self.follows_toolkit && cuda.major() < 12 {
            return Installer::Conda.of(&[&self.fill("cudatoolkit={X}.{Y}")]);
        }
        let pin = if self.follows_toolkit { String::new() } else { format!("={}", self.number) };
        Installer::Conda.of(&[&format!("{name}{pin}"), &format!("cuda-version={cuda}")])
    }

    fn by_pip(&self, pattern: &str) -> Install {
        let package = if !self.follows_toolkit {
            format!("{}=={}.*", self.fill(pattern), self.number)
        } else if let Some(pattern) =
            self.component.pip_13.as_ref().filter(|_| self.cuda.major() >= 13)
        {
            self.fill(pattern)
        } else if self.cuda.major() >= 13 {
            // From CUDA 13 on, a wheel's name has no suffix, and its version is the library's own.
            let major = self.number.split('.').next().unwrap_or(self.number);
            format!("{}=={major}.*", pattern.trim_end_matches("-cu{X}"))
        } else {
            self.fill(pattern)
        };
        Installer::Pip.of(&[&package])
    }

    fn by_system(&self, distribution: Distribution) -> Install {
        let installer =
            if distribution == Distribution::RedHat { Installer::Dnf } else { Installer::Apt };
        let pattern = self.component.apt_for.get(self.number).unwrap_or(&self.component.apt);
        installer.of(&[&self.fill(pattern)])
    }
}
