//! Which package to install for a missing library, in the way that this image installs things.

use crate::base::version::Version;
use crate::base::{path, text};
use crate::model::{Analysis, Issue, RootKind};
use crate::packages::{Distribution, Manager};
use crate::tables::Component;

pub fn install(analysis: &Analysis, issue: &Issue, soname: &str) -> String {
    let facts = analysis.facts;
    let needer = &issue.needer().real;
    let owners: Vec<_> = facts.packages.owners(needer).map(|package| package.manager).collect();
    let lister = facts.packages.all.iter().find(|package| {
        package.files.iter().any(|claim| {
            path::file_name(&claim.path) == soname && !analysis.tree.exists(&claim.path)
        })
    });
    if let Some(package) = lister {
        let name = text::shell_word(&package.name);
        let command = match package.manager {
            Manager::Wheel => format!(
                "pip install --force-reinstall --no-deps {}",
                text::shell_word(&format!("{}=={}", package.name, package.version))
            ),
            Manager::Conda => format!("conda install --force-reinstall {name}"),
            Manager::Dpkg => format!("apt-get install --reinstall {name}"),
            Manager::Apk => format!("apk fix {name}"),
        };
        return format!("it was deleted from {}; keep it, or run: {command}", package.name);
    }
    if let Some(component) = facts.tables.component(soname) {
        return install_cuda(analysis, issue, soname, component, &owners);
    } else if soname.contains('/') {
        return format!(
            "put the library at {soname}, or link against its soname instead of its path"
        );
    } else if soname.starts_with("libc.musl") {
        return "the file is built for musl, as on Alpine; install a build for glibc, or build on \
                the image's own base"
            .to_owned();
    } else if soname.starts_with("ld-linux") && issue.run.process.is_musl() {
        return "the file is built for glibc; use a base with glibc, or try: apk add gcompat"
            .to_owned();
    }
    match facts.packages.distribution {
        _ if owners.contains(&Manager::Conda)
            && facts.packages.distribution == Distribution::Other =>
        {
            format!("install the conda package that has {soname}")
        }
        Distribution::Debian => format!(
            "install the package that has it, probably: apt-get install {}",
            text::shell_word(&debian_package(analysis, soname))
        ),
        Distribution::Alpine => format!(
            "install the package that has it: apk add {}",
            text::shell_word(&format!("so:{soname}"))
        ),
        Distribution::RedHat => format!(
            "install the package that has it: dnf install {}",
            text::shell_word(&format!("{soname}()(64bit)"))
        ),
        Distribution::Other => {
            format!("copy {soname} into the image, with the libraries that it needs")
        }
    }
}

fn debian_package(analysis: &Analysis, soname: &str) -> String {
    let (stem, number) = path::split_soname(soname).unwrap_or((soname, ""));
    match analysis.facts.tables.debian_packages.iter().find(|row| row.stems.matches(stem)) {
        Some(row) => row.name.replace("{so}", number),
        None if number.is_empty() => format!("{stem}-dev"),
        None if stem.ends_with(|c: char| c.is_ascii_digit()) => format!("{stem}-{number}"),
        None => format!("{stem}{number}"),
    }
    .to_lowercase()
    .replace('_', "-")
}

fn install_cuda(
    analysis: &Analysis,
    issue: &Issue,
    soname: &str,
    component: &Component,
    owners: &[Manager],
) -> String {
    let release = component.release(soname);
    let toolkit_dir = analysis.tree.real_path("/usr/local/cuda");
    let of_package = match issue.run.kind {
        RootKind::Python(environment, dist) => {
            analysis.pythons.environments[environment].dists[dist].cuda.clone()
        }
        _ => None,
    };
    let stated = Version::leading(analysis.launch.environ.var("CUDA_VERSION"));
    let installed = toolkit_dir.strip_prefix("/usr/local/cuda-").and_then(Version::leading);
    let runtime =
        issue.needer().object.needed.iter().find(|name| name.starts_with("libcudart.so."));
    let linked = runtime.and_then(|name| Version::of_soname(name));
    let known: Vec<_> = [of_package, stated, installed, linked].into_iter().flatten().collect();
    let fits = |version: &&Version| {
        release.as_ref().is_none_or(|release| {
            version.part(1).is_some()
                && (&release.from..=&release.to).contains(&&version.major_minor())
        })
    };
    let cuda = known.iter().find(fits).or(release.as_ref().map(|release| &release.to));
    let number = path::split_soname(soname).map_or("", |(_, number)| number);
    let what = match &release {
        Some(release) if release.from == release.to => {
            format!("{} from CUDA {}", component.title, release.from)
        }
        Some(release) => {
            format!("{} from CUDA {} to {}", component.title, release.from, release.to)
        }
        None => format!("{} {number}", component.title).trim_end().to_owned(),
    };
    let Some(cuda) =
        cuda.filter(|_| !number.is_empty() && (release.is_some() || component.releases.is_empty()))
    else {
        return format!(
            "install {what} for the image's CUDA version, from NVIDIA's apt repository, PyPI or \
             conda-forge"
        );
    };
    let (major, minor) = (cuda.major(), cuda.minor());
    let named = |pattern: &str| {
        pattern
            .replace("{X}", &major.to_string())
            .replace("{Y}", &minor.to_string())
            .replace("{so}", number)
    };
    let has_toolkit =
        analysis.tree.exists(&toolkit_dir) || !analysis.tree.glob("/usr/local/cuda-*").is_empty();
    let pinned = |name: String, equals: &str, pin: &str| {
        if release.is_some() { name } else { format!("{name}{equals}{number}{pin}") }
    };
    let command = match &component.pip {
        _ if owners.contains(&Manager::Conda) && major < 12 && release.is_some() => {
            format!("conda install -c conda-forge cudatoolkit={major}.{minor}")
        }
        _ if owners.contains(&Manager::Conda) => format!(
            "conda install -c conda-forge {} cuda-version={cuda}",
            text::shell_word(&pinned(component.conda.clone(), "=", ""))
        ),
        Some(pip)
            if matches!(issue.run.kind, RootKind::Python(..)) && !has_toolkit && major >= 11 =>
        {
            let name = if major >= 13 && release.is_some() {
                format!("{}=={major}.*", pip.trim_end_matches("-cu{X}"))
            } else {
                named(pip)
            };
            // From CUDA 13 on, a library's own version need not be the toolkit's.
            let name = name.replace(
                &format!("=={major}."),
                &format!("=={}.", number.split('.').next().unwrap_or(number)),
            );
            format!("pip install {}", text::shell_word(&pinned(name, "==", ".*")))
        }
        _ => {
            let tool = if analysis.facts.packages.distribution == Distribution::RedHat {
                "dnf"
            } else {
                "apt-get"
            };
            format!(
                "{tool} install {}",
                text::shell_word(&named(component.apt_for.get(number).unwrap_or(&component.apt)))
            )
        }
    };
    format!("install {what}: {command}")
}
