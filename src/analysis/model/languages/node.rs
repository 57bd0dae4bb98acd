//! How Node finds a module, by "Modules: CommonJS modules" and "ECMAScript modules" in its manual.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::addons::{self, Platform};
use super::exports::{self, Syntax};
use super::imports::{self, Absence, Search, Target, Walk, unwritten};
use super::invocation::Invocation;
use crate::graph::Doubt;
use crate::tables::{Interpreter, NodeAddons};
use facts::base::path;
use facts::base::when::When;
use facts::code::{Import, Outline, Wanted};
use facts::image::{Exports, PackageJson, Tree};
use loader::Mode;

const EXTENSIONS: [&str; 4] = ["", ".js", ".json", ".node"];
/// That of Node 14. Some releases before it ignore `exports`, or guess extensions for `import`.
const FIRST_STRICT_ABI: u32 = 83;

struct Modules<'m> {
    tree: &'m Tree,
    row: &'m Interpreter,
    addon_rows: &'m [NodeAddons],
    platform: Platform,
    global_dirs: Vec<String>,
    /// By directory.
    manifests: FxHashMap<String, Option<Rc<PackageJson>>>,
    /// A module that is taken to change how all later ones are found.
    hook: Option<String>,
}

pub fn follow(invocation: &mut Invocation) {
    let (tree, row) = (invocation.tree, invocation.row);
    let mut modules = Modules {
        tree,
        row,
        addon_rows: &invocation.context.index.tables.node_addons,
        platform: Platform::of(&invocation.process),
        global_dirs: invocation.places().find(&row.search),
        manifests: FxHashMap::default(),
        hook: None,
    };
    // Yarn's Plug'n'Play keeps packages in archives, and has no `node_modules`.
    let mut maps = path::ancestors(&invocation.environ.cwd).map(|dir| path::join(dir, ".pnp.cjs"));
    invocation.line.is_unfollowed |= maps.any(|file| tree.exists(&file));
    let loaders = invocation.line.options.values(&row.import_options);
    modules.hook = loaders.filter(|name| !name.starts_with("dotenv")).map(str::to_owned).next();

    let env_files: Vec<_> =
        invocation.line.options.values(&["--env-file"]).map(str::to_owned).collect();
    for name in env_files {
        invocation.option_file(&name);
    }

    // The main file may be named as `require` would name it.
    let named = invocation.line.operands.first().and_then(|name| invocation.absolute(name));
    if let Some(file) = named.and_then(|name| modules.file_or_directory(&name)) {
        invocation.line.operands[0] = file;
    }
    let main = imports::main_file(invocation);
    Walk::new(invocation, modules).run(Vec::new(), main);
}

/// `@scope/name/part` becomes `@scope/name` and `./part`.
fn split_specifier(specifier: &str) -> (&str, String) {
    let mut slashes = specifier.match_indices('/').map(|(at, _)| at);
    let end = slashes.nth(usize::from(specifier.starts_with('@'))).unwrap_or(specifier.len());
    (&specifier[..end], format!(".{}", &specifier[end..]))
}

fn local_dirs(from: &str) -> impl Iterator<Item = String> {
    let dirs = path::ancestors(path::parent(from)).filter(|dir| !dir.ends_with("/node_modules"));
    dirs.map(|dir| path::join(dir, "node_modules"))
}

impl Modules<'_> {
    fn manifest(&mut self, dir: &str) -> Option<Rc<PackageJson>> {
        let read = || {
            Some(Rc::new(PackageJson::parse(self.tree.text(&path::join(dir, "package.json"))?)?))
        };
        self.manifests.entry(dir.to_owned()).or_insert_with(read).clone()
    }

    /// The directory of the nearest `package.json` with a name, or else of the nearest of all.
    fn scope(&mut self, file: &str) -> Option<(String, Rc<PackageJson>)> {
        let mut nearest = None;
        for dir in
            path::ancestors(path::parent(file)).take_while(|dir| !dir.ends_with("/node_modules"))
        {
            match self.manifest(dir) {
                Some(manifest) if manifest.name.is_some() => {
                    return Some((dir.to_owned(), manifest));
                }
                Some(manifest) => _ = nearest.get_or_insert((dir.to_owned(), manifest)),
                None => {}
            }
        }
        nearest
    }

    fn file(&self, file: &str) -> Option<String> {
        self.tree
            .resolve(file)
            .ok()
            .filter(|found| !found.node.is_directory())
            .map(|found| found.path)
    }

    /// What `import` and `exports` name is a URL, which may have escapes and a fragment.
    fn file_at_url(&self, url: &str) -> Option<String> {
        let file = url.rsplit_once('#').map_or(url, |(file, _)| file);
        self.file(url)
            .or_else(|| self.file(&percent_encoding::percent_decode_str(file).decode_utf8_lossy()))
    }

    fn with_extension(&self, stem: &str) -> Option<String> {
        EXTENSIONS.iter().find_map(|extension| self.file(&format!("{stem}{extension}")))
    }

    fn file_or_directory(&mut self, name: &str) -> Option<String> {
        let is_directory = name.ends_with('/') || name.ends_with("/.") || name.ends_with("/..");
        let name = path::clean(name);
        let index = |dir: &str| {
            EXTENSIONS[1..].iter().find_map(|it| self.file(&format!("{dir}/index{it}")))
        };
        if let Some(file) = self.with_extension(&name)
            && !is_directory
        {
            return Some(file);
        }
        let own_index = index(&name);
        let manifest = self.manifest(&name);
        let Some(Exports::Path(main)) = manifest.as_deref().map(|manifest| &manifest.main) else {
            return own_index;
        };
        let main = path::clean(&format!("{name}/{main}"));
        self.with_extension(&main)
            .or_else(|| self.with_extension(&format!("{main}/index")))
            .or(own_index)
    }

    /// The directories in which a package is looked for, from a file.
    fn search_dirs(&self, from: &str) -> Vec<String> {
        local_dirs(from).chain(self.global_dirs.iter().cloned()).collect()
    }

    fn in_package(
        &mut self,
        specifier: &str,
        from: &str,
        syntax: Syntax,
    ) -> Result<String, Vec<String>> {
        let (name, subpath) = split_specifier(specifier);
        let own = self.scope(from).filter(|(_, manifest)| {
            manifest.name.as_deref() == Some(name) && !matches!(manifest.exports, Exports::Nothing)
        });
        let is_strict = self.platform.node_abi.is_some_and(|abi| abi >= FIRST_STRICT_ABI);
        let is_exact = is_strict && matches!(syntax, Syntax::Import);
        let mut dirs = self.search_dirs(from);
        if is_exact {
            // `import` ignores `NODE_PATH`, but a distribution may patch its own directories in.
            dirs = local_dirs(from).collect();
            dirs.extend(self.global_dirs.iter().filter(|dir| dir.ends_with("/nodejs")).cloned());
        }
        let places: Vec<_> = dirs.iter().map(|dir| path::join(dir, name)).collect();
        for dir in own.iter().map(|(dir, _)| dir).chain(&places) {
            let manifest = self.manifest(dir).filter(|it| !matches!(it.exports, Exports::Nothing));
            let old_way = format!("{dir}{}", &subpath[1..]);
            if let Some(manifest) = manifest {
                let targets = exports::resolve(&manifest.exports, &subpath, syntax);
                let files: Vec<_> =
                    targets.iter().map(|it| path::clean(&path::join(dir, it))).collect();
                if !files.is_empty() {
                    return files.iter().find_map(|file| self.file_at_url(file)).ok_or(files);
                } else if is_strict
                    && places.contains(dir)
                    && !exports::is_in_folder(&manifest.exports, &subpath)
                {
                    return Err(vec![path::join(dir, "package.json")]);
                }
            }
            let found = if is_exact && subpath != "." {
                self.file_at_url(&old_way)
            } else {
                self.file_or_directory(&old_way)
            };
            if let Some(file) = found {
                return Ok(file);
            } else if is_exact
                && self.manifest(dir).is_some()
                && self.file_or_directory(&old_way).is_some()
            {
                return Err(vec![path::join(dir, "package.json")]);
            }
        }
        Err(places)
    }

    /// `Ok(None)` for what is no file.
    fn resolve(
        &mut self,
        specifier: &str,
        from: &str,
        syntax: Syntax,
    ) -> Result<Option<String>, Vec<String>> {
        if self.row.built_in.matches(specifier)
            || specifier.contains([':', '?'])
            || specifier.is_empty()
        {
            return Ok(None);
        } else if specifier.starts_with('#') {
            let Some((dir, manifest)) = self.scope(from) else { return Ok(None) };
            let mut found = Ok(None);
            for target in exports::resolve(&manifest.imports, specifier, syntax) {
                if target.starts_with('#') {
                    continue;
                }
                // The conditions are the caller's, but no extension is guessed for a file.
                let syntax = if target.starts_with('.') { Syntax::Import } else { syntax };
                found = self.resolve(&target, &path::join(&dir, "package.json"), syntax);
                if found.is_ok() {
                    break;
                }
            }
            return found;
        }
        let is_path = matches!(specifier.split('/').next(), Some("" | "." | ".."));
        if !is_path {
            return self.in_package(specifier, from, syntax).map(Some);
        }
        let name = path::join(path::parent(from), specifier);
        let found = match syntax {
            Syntax::Require => self.file_or_directory(&name),
            Syntax::Import => self.file_at_url(&name),
        };
        found.map(Some).ok_or_else(|| vec![path::clean(&name)])
    }

    /// The add-on of the package that has this file. It may lie in one of its optional packages.
    /// `loader` is the module that is asked to load it, or empty if a row names the package.
    fn addon_of(&mut self, file: &str, loader: &str) -> Target {
        let Some((dir, manifest)) = self.scope(file) else { return Target::Nothing };
        let mut files = addons::in_package(self.tree, &dir);
        let builds = manifest
            .optional_dependencies
            .keys()
            .filter(|name| ["linux", "darwin", "win32"].iter().any(|system| name.contains(system)));
        let mut has_builds =
            !loader.is_empty() || self.tree.exists(&path::join(&dir, "binding.gyp"));
        for name in builds {
            let mut places = self.search_dirs(file).into_iter().map(|dir| path::join(&dir, name));
            let found = places.find_map(|place| self.tree.resolve(&place).ok());
            files.extend(
                found.into_iter().flat_map(|found| addons::in_package(self.tree, &found.path)),
            );
            has_builds = true;
        }
        // Some packages can fall back on a build in WebAssembly.
        let mut fallbacks =
            manifest.optional_dependencies.keys().filter(|name| name.contains("wasm"));
        let has_fallback = fallbacks.any(|name| {
            self.search_dirs(file).iter().any(|dir| self.tree.exists(&path::join(dir, name)))
        });
        if has_fallback || (files.is_empty() && !has_builds) {
            return Target::Nothing;
        }
        self.platform.pick(self.tree, manifest.name.as_deref().unwrap_or(&dir), files)
    }
}

impl Search for Modules<'_> {
    const MODE: Mode = Mode::LAZY;

    fn find(&mut self, import: &Import, from: &str) -> Target {
        let syntax = match import.wanted {
            Wanted::Module => Syntax::Require,
            Wanted::EsModule => Syntax::Import,
            Wanted::Library => return self.addon_of(from, &import.name),
            _ => return Target::Nothing,
        };
        if import.name.contains("/register") {
            self.hook.get_or_insert_with(|| import.name.clone());
        }
        let mut found = self.resolve(&import.name, from, syntax);
        // An option may be `--import` as well as `--require`.
        if import.line == 0 && found.is_err() {
            found = self.resolve(&import.name, from, Syntax::Import);
        }
        match found {
            Ok(Some(file)) if file.ends_with(".node") => {
                let package = self.package_of(&file).unwrap_or_else(|| file.clone());
                self.platform.pick(self.tree, &package, vec![file])
            }
            Ok(Some(file)) => Target::Source(file),
            Ok(None) => Target::Nothing,
            Err(places) => {
                let hook = self.hook.clone().filter(|hook| *hook != import.name);
                Target::Absent(Absence { places, doubt: hook.map(Doubt::FoundByHook) })
            }
        }
    }

    fn package_of(&self, file: &str) -> Option<String> {
        let mut global = self.global_dirs.iter().filter(|dir| self.row.installed.matches(dir));
        let inside = file.rsplit_once("/node_modules/").map(|(_, inside)| inside);
        Some(
            split_specifier(inside.or_else(|| global.find_map(|dir| path::below(file, dir)))?)
                .0
                .to_owned(),
        )
    }

    fn absent_dependencies(&mut self, file: &str) -> Option<Vec<String>> {
        let (_, manifest) = self.scope(file)?;
        let dirs = self.search_dirs(file);
        let mut absent = Vec::new();
        for name in manifest.dependencies.keys() {
            let is_there = dirs.iter().any(|dir| self.tree.exists(&path::join(dir, name)));
            let is_optional =
                manifest.optional_dependencies.contains_key(name) || name.starts_with("@types/");
            if !is_there && !is_optional {
                absent.push(name.clone());
            }
        }
        Some(absent)
    }

    fn implied(&mut self, file: &str, outline: &Outline) -> Vec<Import> {
        let sure = |wanted: Wanted| {
            outline.imports.iter().filter(move |it| it.wanted == wanted && it.when == When::Always)
        };
        let is_loader =
            |import: &&Import| self.addon_rows.iter().any(|row| row.loaders.matches(&import.name));
        // A loader is either called at once, or gives the path for a `require`.
        let computes = sure(Wanted::Computed).next().is_some();
        let asked = sure(Wanted::Module).find(is_loader).filter(|_| computes);
        let loader = sure(Wanted::Name).find(is_loader).or(asked).map(|import| &import.name[..]);
        let is_native = self.package_of(file).is_some_and(|package| {
            self.addon_rows.iter().any(|row| row.packages.matches(&package))
                && !file.ends_with(".json")
        });
        if loader.is_some() || is_native {
            vec![unwritten(Wanted::Library, loader.unwrap_or_default(), When::Always)]
        } else {
            Vec::new()
        }
    }
}
