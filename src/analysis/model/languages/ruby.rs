//! Ruby's load path and its gems.
//!
//! Which release of a gem Bundler takes is not read. The newest is followed, in whichever directory of
//! gems it lies, so a file is only absent if no gem in the image has it.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::imports::{self, Search, Target, Walk, unwritten};
use super::invocation::Invocation;
use crate::tables::Interpreter;
use facts::base::path;
use facts::base::version::Version;
use facts::base::when::When;
use facts::base::wildcard::escape;
use facts::code::{Import, Outline, Wanted};
use facts::image::Tree;
use loader::Mode;

/// Where a script that changes the load path usually points it, from its own directory.
const USUAL_ADDITIONS: [&str; 4] = [".", "lib", "../lib", ".."];

struct Gem {
    name: String,
    dir: String,
    /// What it adds to the load path.
    paths: Vec<String>,
}

struct LoadPath<'l> {
    tree: &'l Tree,
    row: &'l Interpreter,
    cwd: &'l str,
    dirs: Vec<String>,
    gems: Vec<Gem>,
    /// If the standard library was not found, nor is anything else known to be absent.
    is_known: bool,
    /// The main script, and the file that it loads as a server.
    served: Option<(String, String)>,
    /// Every file that `require` could load, by its name without the ending.
    features: Option<FxHashMap<String, Vec<String>>>,
}

pub fn follow(invocation: &mut Invocation) {
    let (tree, row, environ) = (invocation.tree, invocation.row, invocation.environ);
    let main = imports::main_file(invocation);
    let given = invocation.line.options.values(&row.path_options).flat_map(|list| list.split(':'));
    let mut dirs: Vec<_> = given.filter_map(|dir| invocation.absolute(dir)).collect();
    dirs.extend(invocation.places().find(&row.search));
    let is_known = dirs.iter().any(|dir| tree.exists(&format!("{dir}/rbconfig.rb")));
    let (gems, served) = (gems(invocation, &dirs), main.clone().zip(served_file(invocation)));
    let load_path =
        LoadPath { tree, row, cwd: &environ.cwd, dirs, gems, is_known, served, features: None };
    Walk::new(invocation, load_path).run(Vec::new(), main);
}

/// The application of a server such as Puma, if no argument names another or changes the directory.
fn served_file(invocation: &Invocation) -> Option<String> {
    let (script, arguments) = invocation.line.operands.split_first()?;
    let name = path::file_name(script);
    let with_first = format!("{name} {}", arguments.first().map_or("", String::as_str));
    let mut rows = invocation.context.index.tables.script_servers.iter();
    let row = rows.find(|row| {
        row.language == invocation.row.language
            && row.commands.iter().any(|command| command == name || *command == with_first)
    })?;
    let is_idle = |word: &String| {
        ["--dir", "--chdir", "--version", "--help"].iter().any(|it| word.starts_with(it))
    };
    let named = arguments.iter().find(|word| word.ends_with(".ru"));
    let file = invocation.absolute(named.unwrap_or(&row.loads))?;
    (invocation.tree.exists(&file) && !arguments.iter().any(is_idle)).then_some(file)
}

/// Those of the application come first, then those of this Ruby, and of each the newest.
fn gems(invocation: &Invocation, dirs: &[String]) -> Vec<Gem> {
    let (tree, environ) = (invocation.tree, invocation.environ);
    let mut homes: Vec<_> = invocation.context.index.survey.gem_homes.iter().collect();
    // A home that is named after a release of Ruby is only for that release.
    homes.retain(|home| {
        let name = path::file_name(home);
        Version::exact(name).is_none() || dirs.iter().any(|dir| path::file_name(dir) == name)
    });
    homes.sort_by_key(|home| {
        let is_named = ["BUNDLE_PATH", "GEM_HOME"]
            .iter()
            .any(|name| environ.dirs(name).any(|dir| home.starts_with(&dir)));
        (!home.contains("/vendor/"), !is_named, Reverse(path::kinship(home, invocation.program)))
    });
    let mut gems = Vec::new();
    for home in homes {
        let mut own = Vec::new();
        for (file, node) in tree.list(&format!("{home}/specifications")) {
            let Some(full_name) = file.strip_suffix(".gemspec") else { continue };
            let stub = node.content().and_then(|content| content.text()).unwrap_or_default();
            let (name, version, paths) = match stub.splitn(4, ' ').collect::<Vec<_>>()[..] {
                [name, version, _, paths] => (name, version, paths),
                _ => full_name
                    .rsplit_once('-')
                    .map_or((full_name, "", "lib"), |(name, version)| (name, version, "lib")),
            };
            let dir = format!("{home}/gems/{full_name}");
            let mut paths: Vec<_> =
                paths.split('\0').map(|inner| path::join(&dir, inner)).collect();
            paths.extend(tree.glob(&format!(
                "{}/extensions/*/*/{}",
                escape(home),
                escape(full_name)
            )));
            own.push((
                Reverse(Version::leading(version)),
                Gem { name: name.to_owned(), dir, paths },
            ));
        }
        own.sort_by(|a, b| a.0.cmp(&b.0));
        gems.extend(own.into_iter().map(|(_, gem)| gem));
        // Bundler keeps the gems that come from Git here, each with a revision after its name.
        for dir in tree.glob(&format!("{}/bundler/gems/*", escape(home))) {
            let name = path::file_name(&dir).rsplit_once('-').unwrap_or_default().0.to_owned();
            let mut paths = vec![format!("{dir}/lib")];
            paths.extend(tree.glob(&format!("{}/*/lib", escape(&dir))));
            gems.push(Gem { name, dir, paths });
        }
    }
    gems
}

fn features(tree: &Tree) -> FxHashMap<String, Vec<String>> {
    let mut features = FxHashMap::<_, Vec<_>>::default();
    tree.walk(|file, _| {
        if let Some(stem) = file.strip_suffix(".rb").or(file.strip_suffix(".so")) {
            features.entry(path::file_name(stem).to_owned()).or_default().push(file.to_owned());
        }
    });
    features
}

impl LoadPath<'_> {
    /// `stem` is a whole path. It gets the ending unless it has one.
    fn feature(&self, stem: &str, ending: &str) -> Option<Target> {
        let has_ending = stem.ends_with(".rb") || stem.ends_with(".so") || stem.ends_with(".ru");
        let file = if has_ending { stem.to_owned() } else { format!("{stem}{ending}") };
        let found = self.tree.resolve(&file).ok().filter(|found| !found.node.is_directory())?;
        Some(if file.ends_with(".so") {
            Target::Native(found.path)
        } else {
            Target::Source(found.path)
        })
    }

    fn at_path(&self, stem: String) -> Target {
        if stem.contains('*') {
            let has_any = !self.tree.glob(&format!("{stem}*")).is_empty();
            return if has_any { Target::Nothing } else { Target::absent_at(vec![stem]) };
        }
        let found = [".rb", ".so", ""].iter().find_map(|ending| self.feature(&stem, ending));
        found.unwrap_or_else(|| Target::absent_at(vec![self.tree.real_path(&stem)]))
    }

    fn on_path(&self, name: &str, from: &str) -> Target {
        let of_gems = self.gems.iter().flat_map(|gem| &gem.paths);
        // A gem's files come from the one release that has been activated.
        let own = self.gems.iter().find(|gem| path::below(from, &gem.dir).is_some());
        let dirs = own.into_iter().flat_map(|gem| &gem.paths).chain(&self.dirs).chain(of_gems);
        if name.contains('*') {
            let has_any = dirs
                .into_iter()
                .any(|dir| !self.tree.glob(&format!("{}/{name}*", escape(dir))).is_empty());
            return if has_any || name.starts_with('*') {
                Target::Nothing
            } else {
                Target::absent_at(Vec::new())
            };
        }
        for ending in [".rb", ".so"] {
            let mut found =
                dirs.clone().filter_map(|dir| self.feature(&path::join(dir, name), ending));
            if let Some(target) = found.next() {
                return target;
            }
        }
        if !self.is_known
            || self.row.built_in.matches(name.trim_end_matches(".so").trim_end_matches(".rb"))
        {
            return Target::Nothing;
        }
        // `load` also looks in the working directory, and Bundler in the project's own gem.
        let has_bundle = self.tree.exists(&path::join(self.cwd, "Gemfile"));
        let mut near = vec![path::join(self.cwd, name)];
        near.extend(has_bundle.then(|| path::join(self.cwd, &format!("lib/{name}"))));
        let found = self.feature(&near[0], "").or_else(|| self.feature(near.get(1)?, ".rb"));
        let in_gems = self.gems.first().map(|gem| path::parent(&gem.dir).to_owned());
        let places = self.dirs.iter().map(|dir| path::join(dir, name)).chain(in_gems).collect();
        found.unwrap_or(Target::absent_at(places))
    }

    /// What `ffi_lib` opens. A short name is passed over, since the gem tries it in many spellings.
    fn for_ffi(&self, name: &str) -> Target {
        if !name.contains('*') {
            return if name.contains(".so") {
                Target::Native(name.to_owned())
            } else {
                Target::Nothing
            };
        }
        let files = if name.starts_with('/') { self.tree.glob(name) } else { Vec::new() };
        let shortest =
            files.into_iter().filter(|file| file.contains(".so")).min_by_key(String::len);
        shortest.map_or(Target::Nothing, Target::Native)
    }

    fn gem(&self, name: &str) -> Option<&Gem> {
        self.gems.iter().find(|gem| gem.name == name)
    }
}

impl Search for LoadPath<'_> {
    const MODE: Mode = Mode::GLOBAL;

    fn find(&mut self, import: &Import, from: &str) -> Target {
        let name = &import.name;
        match import.wanted {
            Wanted::Module if name.starts_with(['.', '/']) => {
                self.at_path(path::join(self.cwd, name))
            }
            Wanted::Module => self.on_path(name, from),
            Wanted::Beside => self.at_path(path::join(path::parent(from), name)),
            Wanted::Library => self.for_ffi(name),
            Wanted::Executable => {
                let (gem, program) = name.split_once('/').unwrap_or_default();
                let dirs =
                    self.gem(gem).map(|gem| ["exe", "bin"].map(|it| path::join(&gem.dir, it)));
                let mut files = dirs.into_iter().flatten().map(|dir| path::join(&dir, program));
                files.find_map(|file| self.feature(&file, "")).unwrap_or(Target::Nothing)
            }
            Wanted::Bundle => {
                self.feature(&path::join(self.cwd, "Gemfile"), "").unwrap_or(Target::Nothing)
            }
            // Bundler tries both spellings, and does not mind a gem that has neither.
            Wanted::Gem if from.ends_with("/Gemfile") => {
                let mut targets = [name.clone(), name.replace('-', "/")]
                    .into_iter()
                    .map(|it| self.on_path(&it, from));
                targets
                    .find(|target| !matches!(target, Target::Absent(_)))
                    .unwrap_or(Target::Nothing)
            }
            _ => Target::Nothing,
        }
    }

    fn may_be_elsewhere(&mut self, import: &Import) -> bool {
        let features = self.features.get_or_insert_with(|| features(self.tree));
        let name = import.name.trim_end_matches(".so").trim_end_matches(".rb");
        let endings = ["", ".rb", ".so"].map(|ending| format!("/{}{ending}", import.name));
        let mut named_so = features.get(path::file_name(name)).into_iter().flatten();
        name.contains(['*', '.'])
            || named_so.any(|file| endings.iter().any(|it| file.ends_with(it)))
    }

    fn package_of(&self, file: &str) -> Option<String> {
        if let Some(gem) = self.gems.iter().find(|gem| path::below(file, &gem.dir).is_some()) {
            return Some(gem.name.clone());
        }
        let inside = self.dirs.iter().rev().find_map(|dir| path::below(file, dir))?;
        let name = inside.split(['/', '.']).next().filter(|_| self.row.installed.matches(file))?;
        Some(name.to_owned())
    }

    fn implied(&mut self, file: &str, outline: &Outline) -> Vec<Import> {
        if outline.changes_search.is_some() {
            let near = USUAL_ADDITIONS.map(|dir| path::clean(&path::join(path::parent(file), dir)));
            for dir in near {
                if self.tree.exists(&dir) && !self.dirs.contains(&dir) {
                    self.dirs.push(dir);
                }
            }
        }
        let served = self.served.take_if(|(main, _)| main == file);
        served.map(|(_, file)| unwritten(Wanted::Module, &file, When::Always)).into_iter().collect()
    }
}
