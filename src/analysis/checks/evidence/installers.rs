//! The command that installs packages in this image: for the system, a conda prefix or a Python.

use crate::finding::{Action, Advice, Hindrance, Install, Installer, Pip};
use crate::model::Analysis;
use crate::model::python::Environment;
use facts::base::path;
use facts::base::version::Version;
use facts::packages::{Distribution, Manager, Package};

/// pip takes `--python` from this release on.
const PIP_FOR_OTHERS: (u32, u32) = (22, 3);

/// `None` if the distribution is unknown.
pub fn system(analysis: &Analysis) -> Option<Install> {
    let tree = &analysis.tree;
    let has = |program: &str| tree.exists(&format!("/usr/bin/{program}"));
    let (installer, is_left_out) = match analysis.index.packages.distribution {
        Distribution::Debian => {
            (Installer::Apt, tree.exists("/var/lib/dpkg/status.d") && !has("apt-get"))
        }
        Distribution::Alpine => (Installer::Apk, false),
        Distribution::RedHat if has("zypper") => (Installer::Zypper, false),
        Distribution::RedHat => {
            let program = ["dnf", "microdnf", "yum", "tdnf"].into_iter().find(|it| has(it));
            let is_read = analysis.index.packages.all.iter().any(|it| it.manager == Manager::Rpm);
            (Installer::Rpm(program.unwrap_or("dnf")), program.is_none() && is_read)
        }
        Distribution::Other => return None,
    };
    Some(Install::with(installer).hindered(is_left_out.then_some(Hindrance::NoInstaller)))
}

/// The same for NVIDIA's own packages, which have the same names in both kinds of repository.
pub fn nvidia(analysis: &Analysis) -> Install {
    let lists = ["/etc/apt/sources.list.d", "/etc/yum.repos.d", "/etc/zypp/repos.d"];
    let mut names = lists.iter().flat_map(|dir| analysis.tree.list(dir)).map(|(name, _)| name);
    let has_repository = names.any(|name| name.starts_with("cuda"));
    let install = system(analysis).filter(|it| it.installer != Installer::Apk);
    let install = install.unwrap_or(Install::with(Installer::Apt));
    install.hindered((!has_repository).then_some(Hindrance::NoNvidiaRepository))
}

pub fn conda(analysis: &Analysis, prefix: &str, channel: Option<&str>) -> Install {
    let prefixes = analysis.index.survey.conda_prefixes.iter().map(String::as_str);
    let homes: Vec<_> = prefixes.chain(["/usr/local", "/usr", "/"]).collect();
    let mut programs = ["mamba", "conda", "micromamba"]
        .iter()
        .flat_map(|name| homes.iter().map(move |home| path::join(home, &format!("bin/{name}"))));
    let program = programs.find(|program| analysis.tree.exists(program));
    let hindrance = program.is_none().then_some(Hindrance::NoConda);
    let (program, prefix) = (program.unwrap_or("conda".to_owned()), prefix.to_owned());
    let channel = channel.map(str::to_owned);
    Install::with(Installer::Conda { program, prefix, channel }).hindered(hindrance)
}

/// For a name that is only known to be right in conda-forge.
pub fn conda_forge(analysis: &Analysis, prefix: &str) -> Install {
    conda(analysis, prefix, Some("conda-forge"))
}

/// Installs into the environment that lacks the package, whichever `pip` comes first on `PATH`.
pub fn pip(analysis: &Analysis, environment: &Environment) -> Install {
    let (tree, interpreter) = (&analysis.tree, environment.interpreter.clone());
    let real = tree.real_path(&interpreter);
    let version = environment.build.version.as_ref().map(ToString::to_string).unwrap_or_default();
    let standard = format!("{}/lib/python{version}", path::parent(path::parent(&real)));
    let is_isolated = environment.is_isolated(tree);
    let is_debians =
        analysis.index.packages.owner(&real).is_some_and(|it| it.manager == Manager::Dpkg);

    let files = || analysis.index.survey.files.iter().map(|file| &file.path);
    let lends_pip = |other: &&Environment| {
        let version = other.dist("pip").and_then(|pip| pip.version.as_ref());
        let least = Version::new(PIP_FOR_OTHERS.0, PIP_FOR_OTHERS.1);
        other.stranded.is_none() && version.is_some_and(|version| *version >= least)
    };
    let pip = if environment.sites.iter().any(|site| tree.exists(&format!("{site}/pip"))) {
        Pip::Own
    } else if let Some(uv) = files().find(|file| file.ends_with("/bin/uv")) {
        Pip::Uv(uv.clone())
    } else if let Some(other) = analysis.pythons.environments.iter().find(lends_pip) {
        Pip::Borrowed(other.interpreter.clone())
    } else if tree.exists(&format!("{standard}/ensurepip")) && (is_isolated || !is_debians) {
        Pip::Ensurepip
    } else if is_debians {
        Pip::Debians
    } else {
        Pip::Own
    };
    let is_managed = !is_isolated && tree.exists(&format!("{standard}/EXTERNALLY-MANAGED"));
    Install::with(Installer::Pip { interpreter, pip, is_managed, target: None })
}

/// The package that answers for a wheel's files. conda's and a distribution's packages hold wheels.
pub fn packager<'a>(analysis: &'a Analysis, package: &'a Package) -> &'a Package {
    let packages = &analysis.index.packages;
    if package.manager != Manager::Wheel {
        return package;
    }
    let mut owners = package.files.iter().take(8).flat_map(|claim| packages.owners(&claim.path));
    owners.find(|other| other.manager != Manager::Wheel).unwrap_or(package)
}

/// The command of the manager that installed a package.
pub fn manager(analysis: &Analysis, package: &Package) -> Install {
    match package.manager {
        Manager::Wheel => {
            let mut environments = analysis.pythons.environments.iter();
            match environments.find(|it| it.sites.contains(&package.root)) {
                Some(environment) => pip(analysis, environment).beside(Some(package)),
                None => {
                    let interpreter = "python3".to_owned();
                    Install::with(Installer::Pip {
                        interpreter,
                        pip: Pip::Own,
                        is_managed: false,
                        target: None,
                    })
                }
            }
        }
        Manager::Conda => conda(analysis, &package.root, package.channel.as_deref()),
        Manager::Dpkg | Manager::Apk | Manager::Rpm => {
            system(analysis).unwrap_or(Install::with(Installer::Apt))
        }
    }
}

/// Puts back the files of the release that is installed.
pub fn again(analysis: &Analysis, package: &Package) -> Install {
    let Package { name, version, .. } = package;
    let install = manager(analysis, package).action(Action::Again);
    match package.manager {
        Manager::Wheel | Manager::Conda => {
            // PyPI takes no version with a local part, such as 2.5.1+cu121.
            let hindrance = version.contains('+').then_some(Hindrance::OtherIndex);
            install.packages([format!("{name}=={version}")]).hindered(hindrance)
        }
        Manager::Dpkg | Manager::Apk | Manager::Rpm => install.packages([name]),
    }
}

pub fn reinstall(analysis: &Analysis, package: &Package) -> Advice {
    let package = packager(analysis, package);
    Advice::Reinstall { package: package.name.clone(), install: again(analysis, package) }
}
