//! Where to get one of NVIDIA's libraries, in the release that its user was built for.

use super::installers;
use crate::finding::{Advice, Install};
use crate::gpu;
use crate::model::python::Environment;
use crate::model::{Analysis, LoadFailure, RootKind};
use crate::tables::Component;
use facts::base::path;
use facts::base::version::Version;
use facts::packages::{Manager, Package};

/// `owner` is the package of the file that needs it.
pub fn install(
    analysis: &Analysis,
    failure: &LoadFailure,
    owner: Option<&Package>,
    soname: &str,
    component: &Component,
) -> Vec<Advice> {
    let release =
        component.release(soname).map(|release| (release.from.clone(), release.to.clone()));
    let number = path::split_soname(soname).map_or("", |(_, number)| number);
    let advice = |install: Option<Install>| {
        let (title, number) = (component.title.clone(), number.to_owned());
        Advice::InstallCuda { title, number, release: release.clone(), install }
    };
    let python = match failure.run.kind {
        RootKind::Python(id) => Some(analysis.pythons.dist(id).0),
        _ => None,
    };
    if let Some((environment, owner)) = python.zip(owner)
        && let Some(pin) = pin(environment, owner, component)
    {
        return vec![advice(Some(installers::pip(analysis, environment).packages([pin])))];
    }

    let mut known = cuda_versions(analysis, failure);
    if let Some((from, to)) = &release {
        known.retain(|cuda| cuda.part(1).is_some() && (from..=to).contains(&&cuda.major_minor()));
        known.push(to.clone());
    }
    let is_named = !number.is_empty() && (release.is_some() || component.releases.is_empty());
    let (Some(cuda), true) = (known.first(), is_named) else { return vec![advice(None)] };
    let wanted = Wanted { component, number, cuda, follows_toolkit: release.is_some() };
    if let Some(owner) = owner.filter(|owner| owner.manager == Manager::Conda) {
        let install = installers::conda_forge(analysis, &owner.root);
        return vec![advice(Some(install.packages(wanted.conda_packages())))];
    }
    let system = installers::nvidia(analysis);
    let has_toolkit = !analysis.tree.glob("/usr/local/cuda*").is_empty();
    if let Some((environment, pattern)) = python.zip(component.pip.as_ref())
        && cuda.major() >= 11
        && (!has_toolkit || system.hindrance.is_some())
    {
        let install = installers::pip(analysis, environment).packages([wanted.wheel(pattern)]);
        let site = owner.map(|owner| &owner.root).filter(|root| environment.sites.contains(root));
        let dirs = site.or(environment.sites.last()).map(|site| wanted.wheel_dirs(site));
        let listing = dirs.filter(|dirs| !dirs.is_empty()).map(Advice::ListWheels);
        return [advice(Some(install))].into_iter().chain(listing).collect();
    }
    let pattern = component.apt_for.get(number).unwrap_or(&component.apt);
    vec![advice(Some(system.packages([wanted.fill(pattern)])))]
}

/// The wheel with this library that the package requires and does not have, as it pins it.
fn pin<'e>(
    environment: &'e Environment,
    owner: &Package,
    component: &Component,
) -> Option<&'e str> {
    let family = component.pip.as_ref()?.split("-cu{X}").next()?;
    let mut unmet = environment.unmet.iter().filter(|unmet| unmet.by.name == owner.name);
    let is_it = |name: &str| {
        name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with("-cu1"))
    };
    unmet.find(|unmet| is_it(&unmet.name)).map(|unmet| &unmet.requirement[..])
}

/// What the package, the environment, the toolkit and the file say of their CUDA, in that order.
fn cuda_versions(analysis: &Analysis, failure: &LoadFailure) -> Vec<Version> {
    let packages = match failure.run.kind {
        RootKind::Python(id) => analysis.pythons.dist(id).1.cuda.clone(),
        _ => None,
    };
    let runtime =
        failure.needer().object.needed.iter().find(|name| name.starts_with("libcudart.so."));
    let linked = runtime.and_then(|name| Version::of_soname(name));
    packages.into_iter().chain(gpu::toolkit_versions(analysis)).chain(linked).collect()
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

    fn conda_packages(&self) -> Vec<String> {
        let (name, cuda) = (&self.component.conda, self.cuda);
        if self.follows_toolkit && cuda.major() < 12 {
            return vec![self.fill("cudatoolkit={X}.{Y}")];
        }
        let pin = if self.follows_toolkit { String::new() } else { format!("={}", self.number) };
        vec![format!("{name}{pin}"), format!("cuda-version={cuda}")]
    }

    fn wheel(&self, pattern: &str) -> String {
        if !self.follows_toolkit {
            format!("{}=={}.*", self.fill(pattern), self.number)
        } else if let Some(pattern) = &self.component.pip_13
            && self.cuda.major() >= 13
        {
            self.fill(pattern)
        } else if self.cuda.major() >= 13 {
            // From CUDA 13 on, a wheel's name has no suffix, and its version is the library's own.
            let major = self.number.split('.').next().unwrap_or(self.number);
            format!("{}=={major}.*", pattern.trim_end_matches("-cu{X}"))
        } else {
            self.fill(pattern)
        }
    }

    /// Where that wheel has its libraries.
    fn wheel_dirs(&self, site: &str) -> Vec<String> {
        let is_for_it = |dir: &&String| self.cuda.major() >= 13 || !dir.contains("/cu13/");
        self.component
            .wheel_dirs
            .iter()
            .filter(is_for_it)
            .map(|dir| path::join(site, dir))
            .collect()
    }
}
