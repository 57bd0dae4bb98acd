//! The `sys.path` that an interpreter starts with, after `getpath` and the `site` module.

use std::sync::Arc;

use super::arguments::Flags;
use super::sites::Pairing;
use crate::graph::Site;
use facts::base::{path, text};
use facts::image::Tree;
use loader::Environ;

#[derive(Default)]
pub struct SearchPath {
    /// With their links resolved.
    pub dirs: Vec<String>,
    /// A part of `PYTHONPATH` is only known at run time.
    pub has_unknown_part: bool,
    /// The standard library, if its directory was found.
    pub library: Option<String>,
    pub prefix: String,
    /// The code that `.pth` and `.start` files have the interpreter run as it starts.
    pub startup: Vec<(Site, String)>,
    reads_start_files: bool,
}

impl SearchPath {
    pub fn new(tree: &Tree, pairing: &Pairing, environ: &Environ, flags: Flags) -> Self {
        let var = |name: &str| if flags.ignores_environment { "" } else { environ.var(name) };
        let mut search =
            Self { reads_start_files: pairing.build.is_at_least(3, 15), ..Self::default() };
        if !var("PYTHONPATH").is_empty() {
            for dir in var("PYTHONPATH").split(':') {
                search.add(tree, &path::join(&environ.cwd, dir));
            }
        }

        let venv = &pairing.venv;
        search.library = library_of(tree, pairing, home(environ, flags).as_deref());
        let library = search.library.clone().or(pairing.library.clone());
        let base = library.as_deref().map(|library| path::parent(path::parent(library)));
        if let Some(library) = &library {
            let zipped = path::file_name(library).replace('.', "") + ".zip";
            search.add(tree, &path::join(path::parent(library), &zipped));
            search.add(tree, library);
            search.add(tree, &path::join(library, "lib-dynload"));
        }
        let own_prefix = venv.as_ref().map(|venv| venv.prefix.as_str()).or(base);
        search.prefix = own_prefix.map_or(text::UNKNOWN.to_string(), str::to_owned);
        if flags.skips_site {
            return search;
        }

        let shares = venv.as_ref().is_none_or(|venv| venv.shares_sites);
        let mut sites = Vec::new();
        if let Some(venv) = venv {
            sites.extend(sites_below(pairing, &venv.prefix));
        }
        if shares && !flags.skips_user_site && var("PYTHONNOUSERSITE").is_empty() {
            let user_base = match environ.var("PYTHONUSERBASE") {
                "" => path::join(environ.var("HOME"), ".local"),
                stated => stated.to_owned(),
            };
            // Apptainer has the user's own home there, which an image must not rely on.
            sites.extend(sites_below(pairing, &user_base).filter(|site| text::is_known(site)));
        }
        // Distributions patch `site` to add directories of their own, which `pair` has found.
        let paired = pairing.sites.iter().filter(|site| path::is_site(site));
        sites.extend(paired.filter(|site| pairing.is_own_site(site)).cloned());
        if shares && let Some(base) = base {
            sites.extend(sites_below(pairing, base));
        }
        for site in sites.iter().filter(|site| tree.exists(site)) {
            search.add_site(tree, site);
        }
        search
    }

    fn add(&mut self, tree: &Tree, dir: &str) {
        if !text::is_known(dir) {
            self.has_unknown_part = true;
            return;
        }
        let dir = tree.real_path(dir);
        if !self.dirs.contains(&dir) {
            self.dirs.push(dir);
        }
    }

    /// As `site.addsitedir` does it.
    pub fn add_site(&mut self, tree: &Tree, site: &str) {
        self.add(tree, site);
        for (name, _) in tree.list(site) {
            let Some((stem, extension)) = name.rsplit_once('.') else { continue };
            let is_start = extension == "start" && self.reads_start_files;
            if !(extension == "pth" || is_start)
                || (name.starts_with('.') && self.skips_hidden(tree))
            {
                continue;
            }
            let file: Arc<str> = path::join(&tree.real_path(site), name).into();
            let is_read = self.startup.iter().any(|(site, _)| site.file == file);
            let text = if is_read { "" } else { tree.text(&file).unwrap_or_default() };
            let has_start_file =
                self.reads_start_files && tree.exists(&path::join(site, &format!("{stem}.start")));
            for (line, written) in (1..).zip(text.trim_start_matches('\u{FEFF}').lines()) {
                let place = Site { file: Arc::clone(&file), line };
                if written.starts_with('#') || written.trim().is_empty() {
                    continue;
                } else if is_start {
                    let call = written.trim().split_once(':');
                    let code =
                        call.map(|(module, name)| format!("import {module}; {module}.{name}()"));
                    self.startup.extend(code.map(|code| (place, code)));
                } else if !written.starts_with("import ") && !written.starts_with("import\t") {
                    self.add(tree, &path::join(site, written.trim_end()));
                } else if !has_start_file {
                    self.startup.push((place, written.to_owned()));
                }
            }
        }
    }

    /// Whether `site` passes over files whose names start with a dot. That came with a patch
    /// release of each version, so only its code tells.
    fn skips_hidden(&self, tree: &Tree) -> bool {
        let code = || {
            let site = tree.node(&path::join(self.library.as_ref()?, "site.py"))?;
            site.content()?.python()?.code.as_ref()?.unpack()
        };
        code().is_none_or(|code| memchr::memmem::find(&code, br#"startswith(".")"#).is_some())
    }
}

/// The prefix that `PYTHONHOME` names.
fn home(environ: &Environ, flags: Flags) -> Option<String> {
    let home = environ.var("PYTHONHOME").split(':').next()?;
    (!home.is_empty() && !flags.ignores_environment).then(|| path::join(&environ.cwd, home))
}

/// A `PYTHONHOME` under which the interpreter finds no `encodings`, and so ends at once. With it comes
/// the prefix that has the library.
pub fn wrong_home(
    tree: &Tree,
    pairing: &Pairing,
    environ: &Environ,
    flags: Flags,
) -> Option<(String, String)> {
    let home = home(environ, flags).filter(|home| text::is_known(home))?;
    let own = library_of(tree, pairing, None)?;
    let name = version_dir(pairing);
    let zipped = name.replace('.', "") + ".zip";
    let dirs = ["lib", "lib64", environ.var("PYTHONPLATLIBDIR")].map(|lib| path::join(&home, lib));
    let has_library = |dir: &String| {
        [format!("{name}/encodings"), format!("{name}/os.py"), zipped.clone()]
            .iter()
            .any(|it| tree.exists(&path::join(dir, it)))
    };
    let may_supply = |dir: String| {
        !text::is_known(&dir)
            || dir.ends_with(".zip")
            || tree.exists(&path::join(&dir, "encodings"))
    };
    let is_sound = dirs.iter().any(has_library) || environ.dirs("PYTHONPATH").any(may_supply);
    (!is_sound).then(|| (home, path::parent(path::parent(&own)).to_owned()))
}

/// The `python3.11` or `python3.13t` of a path.
fn version_dir(pairing: &Pairing) -> String {
    let build = &pairing.build;
    let version = build.version.as_ref().map(ToString::to_string).unwrap_or_default();
    format!("python{version}{}", if build.is_free_threaded { "t" } else { "" })
}

/// Python looks for `os.py` in each directory above its own file.
fn library_of(tree: &Tree, pairing: &Pairing, home: Option<&str>) -> Option<String> {
    let program = tree.real_path(&pairing.interpreter);
    let mut prefixes = Vec::from_iter(home);
    let base = pairing.venv.as_ref().and_then(|venv| venv.home.as_deref());
    for mut dir in base.into_iter().chain([&*program]) {
        while dir.len() > 1 {
            dir = path::parent(dir);
            prefixes.push(dir);
        }
    }
    for prefix in prefixes {
        for lib in ["lib64", "lib"] {
            let dir = path::join(prefix, &format!("{lib}/{}", version_dir(pairing)));
            if ["os.py", "os.pyc"].iter().any(|file| tree.exists(&path::join(&dir, file))) {
                return Some(tree.real_path(&dir));
            }
        }
    }
    None
}

fn sites_below(pairing: &Pairing, prefix: &str) -> impl Iterator<Item = String> {
    let name = version_dir(pairing);
    ["lib64", "lib"]
        .map(|lib| path::join(prefix, &format!("{lib}/{name}/site-packages")))
        .into_iter()
}
