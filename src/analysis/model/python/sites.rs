//! Pairs each directory of modules with the interpreter that imports from it.

use super::tags::Build;
use super::venv::Venv;
use crate::model::index::ImageIndex;
use facts::base::path;
use facts::image::Tree;
use loader::Environ;

pub struct Pairing {
    pub interpreter: String,
    pub build: Build,
    pub venv: Option<Venv>,
    /// In the order of `sys.path`.
    pub sites: Vec<String>,
    /// The standard library's Python modules.
    pub library: Option<String>,
    pub is_stranded: bool,
    /// Those of the sites that only `PYTHONPATH` leads to.
    conditional_sites: Vec<String>,
}

impl Pairing {
    fn new(tree: &Tree, interpreter: String, is_stranded: bool) -> Self {
        let (build, sites, conditional_sites) = (build(tree, &interpreter), Vec::new(), Vec::new());
        let venv = Venv::around(tree, &interpreter);
        Self { interpreter, build, venv, sites, library: None, is_stranded, conditional_sites }
    }

    /// Whether the interpreter imports from a site however it is started.
    pub fn is_own_site(&self, site: &str) -> bool {
        !site.contains("/.local/lib/") && !self.conditional_sites.iter().any(|known| known == site)
    }
}

/// `starts` are the programs that the entry point starts.
pub fn pair(index: &ImageIndex, environ: &Environ, starts: &[&str]) -> Vec<Pairing> {
    let (tree, container) = (&index.image.tree, index.container(&index.image.tree));
    let on_path = |name: &str| {
        container.find_program(name, environ).filter(|program| tree.object(program).is_some())
    };
    let default = on_path("python3").or_else(|| on_path("python"));
    let mut pairings: Vec<Pairing> = Vec::new();
    let mut add = |site: &str, interpreter: String, is_stranded: bool| {
        let same = |pairing: &Pairing| {
            pairing.is_stranded == is_stranded
                && home(tree, &pairing.interpreter) == home(tree, &interpreter)
        };
        let position = pairings.iter().position(same).unwrap_or_else(|| {
            pairings.push(Pairing::new(tree, interpreter, is_stranded));
            pairings.len() - 1
        });
        let pairing = &mut pairings[position];
        if site.ends_with("/lib-dynload") {
            pairing.library = Some(path::parent(site).to_owned());
        }
        if !pairing.sites.iter().any(|known| known == site) {
            pairing.sites.push(site.to_owned());
        }
    };

    // `pip install --target` fills a directory that the path or the working directory leads to.
    let targets: Vec<_> = environ
        .dirs("PYTHONPATH")
        .map(|dir| tree.real_path(&dir))
        .filter(|dir| dir != "/" && tree.exists(dir))
        .collect();
    if let Some(interpreter) = &default {
        for site in &targets {
            add(site, interpreter.clone(), false);
        }
        if environ.cwd != "/" && index.packages.wheels().any(|wheel| wheel.root == environ.cwd) {
            add(&environ.cwd, interpreter.clone(), false);
        }
    }
    let mut dirs: Vec<_> =
        index.survey.module_dirs.iter().filter(|dir| !targets.contains(dir)).collect();
    dirs.sort_by_key(|dir| (!dir.contains("/.local/"), !dir.starts_with("/usr/local/")));
    for site in dirs {
        // <prefix>/lib/python3.11/site-packages
        let name = path::file_name(path::parent(site));
        let prefix = path::parent(path::parent(path::parent(site)));
        if !name.starts_with("python") {
            continue;
        }
        let wanted = Build::of_name(name);
        let is_right = |program: &String| {
            tree.object(program).is_some()
                && wanted.as_ref().is_none_or(|wanted| build(tree, program).imports(wanted))
        };
        let mut candidates: Vec<_> = [name, "python3", "python"]
            .map(|name| path::join(prefix, &format!("bin/{name}")))
            .into();
        // Red Hat's own tools have their interpreter out of the way.
        candidates.push(path::join(prefix, "libexec/platform-python"));
        let own = candidates.iter().find(|program| tree.object(program).is_some()).cloned();
        let is_shared = prefix == "/usr/local" || prefix.ends_with("/.local");
        if is_shared {
            if prefix != "/usr/local" {
                candidates.extend(on_path(name));
            }
            // Debian's own Python keeps to `dist-packages`.
            let is_debians = index.packages.distribution == facts::packages::Distribution::Debian
                && prefix == "/usr/local";
            if !is_debians || site.ends_with("/dist-packages") {
                candidates.insert(0, format!("/usr/bin/{name}"));
                candidates.push("/usr/bin/python3".to_owned());
            }
        }
        let has_wheels = index.packages.wheels().any(|wheel| wheel.root == **site);
        let other = if is_shared { own.or(default.clone()) } else { own };
        match (candidates.into_iter().find(is_right), other) {
            (Some(interpreter), _) => add(site, interpreter, false),
            (None, Some(other)) if has_wheels && !is_right(&other) => add(site, other, true),
            _ => {}
        }
    }

    // An interpreter whose own site is empty has no directory of that name.
    for start in starts {
        let is_paired =
            |it: &Pairing| !it.is_stranded && home(tree, &it.interpreter) == home(tree, start);
        let is_python =
            path::file_name(start).starts_with("python") && tree.object(start).is_some();
        if is_python && !pairings.iter().any(is_paired) && build(tree, start).version.is_some() {
            pairings.push(Pairing::new(tree, (*start).to_owned(), false));
        }
    }
    for pairing in &mut pairings {
        let prefix = tree.real_path(path::parent(path::parent(&pairing.interpreter)));
        let is_foreign = |site: &&String| path::below(site, &prefix).is_none();
        pairing.conditional_sites = targets.iter().filter(is_foreign).cloned().collect();
    }

    // A virtual environment uses its base's standard library, and on request its packages.
    for position in 0..pairings.len() {
        let Pairing { interpreter, venv: Some(venv), .. } = &pairings[position] else { continue };
        let real = tree.real_path(interpreter);
        let Some(base) = pairings
            .iter()
            .find(|base| base.library.is_some() && home(tree, &base.interpreter) == real)
        else {
            continue;
        };
        let sites: Vec<_> = base
            .sites
            .iter()
            .filter(|site| venv.shares_sites || site.ends_with("/lib-dynload"))
            .cloned()
            .collect();
        pairings[position].library = base.library.clone();
        pairings[position].sites.extend(sites);
    }
    pairings
}

/// What tells one interpreter's `sys.path` from another's: its virtual environment, or else its file.
pub fn home(tree: &Tree, interpreter: &str) -> String {
    Venv::around(tree, interpreter).map_or_else(|| tree.real_path(interpreter), |venv| venv.prefix)
}

fn build(tree: &Tree, interpreter: &str) -> Build {
    let object = tree.object(interpreter);
    let library = object.iter().flat_map(|object| &object.needed).find_map(|name| {
        path::split_soname(name.strip_prefix("lib")?).filter(|(stem, _)| stem.starts_with("python"))
    });
    let real = tree.real_path(interpreter);
    let named = Build::of_name(path::file_name(&real).trim_start_matches("platform-"))
        .or_else(|| Build::of_name(library?.0));
    Build {
        is_musl: object.and_then(|object| Some(object.interpreter.as_ref()?.contains("ld-musl"))),
        abi: object.map(|object| object.abi),
        ..named.unwrap_or_default()
    }
}
