//! The modules that one interpreter can import, and which of them each import statement means.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::extension::{as_extension, is_native, variant_of};
use super::module::{Import, Module, ModuleId, Origin, top_of};
use super::sites::Pairing;
use super::tags::Build;
use crate::base::path;
use crate::image::{Certainty, Node, PythonModule, Tree};

/// A native file that is named and built like a module.
pub struct Extension {
    pub module: ModuleId,
    /// What it is built for, if that is not this interpreter.
    pub foreign: Option<Build>,
    /// It is one of several builds of its module, among which its package chooses.
    pub is_variant: bool,
}

pub struct Modules<'a> {
    pub all: Vec<Module<'a>>,
    tree: &'a Tree,
    interpreter: Build,
    /// Those on the interpreter's own `sys.path`.
    by_name: BTreeMap<Arc<str>, ModuleId>,
    /// Those in an application's directories, which are only looked at when an import names them.
    by_file: FxHashMap<String, ModuleId>,
    /// Every native file, with its module if it is an extension.
    natives: BTreeMap<String, Option<Extension>>,
    /// The standard library, if there is one, comes last.
    sites: Vec<String>,
}

impl<'a> Modules<'a> {
    /// `own_sites` are the directories of the pairing that hold the application's code.
    pub fn new(tree: &'a Tree, pairing: &Pairing, own_sites: &[&String]) -> Self {
        let sites: Vec<_> = pairing.sites.iter().chain(&pairing.library).cloned().collect();
        let mut modules = Self {
            all: Vec::new(),
            tree,
            interpreter: pairing.build.clone(),
            by_name: BTreeMap::new(),
            by_file: FxHashMap::default(),
            natives: BTreeMap::new(),
            sites: sites.clone(),
        };
        for (position, site) in sites.iter().enumerate() {
            let origin = if site.ends_with("/lib-dynload") || pairing.library.as_ref() == Some(site)
            {
                Origin::Standard
            } else if own_sites.contains(&site) {
                Origin::Own
            } else {
                Origin::Installed
            };
            for (top, node) in tree.list(site) {
                let mut file = path::join(site, top);
                if sites.contains(&file) || top.ends_with("-packages") {
                    continue;
                }
                let mut add =
                    |file: &str, node: &'a Node| modules.add(file, node, position, origin);
                add(&file, node);
                node.walk(&mut file, &mut add);
            }
        }
        for id in (0..modules.all.len()).map(ModuleId) {
            if let Some(source) = modules[id].source {
                modules.resolve(id, source, &[]);
            }
            modules.import_parent(id, &[]);
        }
        modules
    }

    fn add(&mut self, file: &str, node: &'a Node, site: usize, origin: Origin) {
        let relative = path::below(file, &self.sites[site]).unwrap_or(file);
        let (dir, file_name) = relative.rsplit_once('/').unwrap_or(("", relative));
        let (stem, build) = match file_name.strip_suffix(".py") {
            Some(stem) => (stem, None),
            None if is_native(file_name, node) => {
                self.natives.insert(file.to_owned(), None);
                let Some((stem, build)) = as_extension(file_name, node, dir.is_empty()) else {
                    return;
                };
                (stem, Some(build))
            }
            None => return,
        };
        if dir.contains(['.', '-']) {
            return;
        }
        let parts = dir.split('/').chain([stem]).filter(|part| !matches!(*part, "" | "__init__"));
        let name = parts.collect::<Vec<_>>().join(".");
        let id = match self.by_name.get(name.as_str()) {
            Some(id) => *id,
            None => {
                let id = self.push(Module { site, ..Module::new(&name, file, origin) });
                self.by_name.insert(Arc::clone(&self[id].name), id);
                id
            }
        };
        let foreign = build.clone().filter(|build| !self.interpreter.imports(build));
        let module = &mut self.all[id.0];
        // A module of the same name in an earlier directory hides this one.
        if module.site != site {
            return;
        }
        module.is_importable |= foreign.is_none();
        module.is_native |= build.is_some();
        module.is_package |= stem == "__init__";
        if build.is_some() {
            let is_variant = variant_of(file_name).is_some();
            self.natives
                .insert(file.to_owned(), Some(Extension { module: id, foreign, is_variant }));
        } else {
            module.file = file.into();
            module.read(node);
        }
    }

    pub fn push(&mut self, module: Module<'a>) -> ModuleId {
        self.all.push(module);
        ModuleId(self.all.len() - 1)
    }

    /// Records what the imports in `source` lead to. `dirs` come before the interpreter's own.
    pub fn resolve(&mut self, id: ModuleId, source: &PythonModule, dirs: &[String]) {
        let mut imports = Vec::new();
        for import in &source.imports {
            let name = self[id].absolute_name(import);
            let earlier = imports.len();
            let (certainty, line) = (import.certainty, Some(import.line));
            // After `from a import b`, `b` may be a module too. Its import brings `a` with it.
            for inner in import.names() {
                if let Some(module) = self.find(&format!("{name}.{inner}"), dirs) {
                    imports.push(Import { module, certainty, line });
                }
            }
            if let Some(module) = self.find_nearest(&name, dirs) {
                imports.push(Import { module, certainty, line });
            }
            let is_sure = certainty >= Certainty::AsMain && import.level() == 0;
            if is_sure && imports.len() == earlier && !self.is_namespace(top_of(&name), dirs) {
                self.all[id.0].not_found.push((top_of(&name).to_owned(), import.line));
            }
        }
        // Of several imports of one module, the surest and then the first is kept.
        imports.sort_by_key(|import| (import.module, std::cmp::Reverse(import.certainty)));
        imports.dedup_by_key(|import| import.module);
        imports.sort_by_key(|import| import.line);
        self.all[id.0].imports.extend(imports);
    }

    /// Importing `a.b` imports `a` first.
    pub fn import_parent(&mut self, id: ModuleId, dirs: &[String]) {
        let name = Arc::clone(&self[id].name);
        let Some((parent, _)) = name.rsplit_once('.') else { return };
        if let Some(module) = self.find_nearest(parent, dirs) {
            self.all[id.0].imports.push(Import {
                module,
                certainty: Certainty::Always,
                line: None,
            });
        }
    }

    /// The module, or else the innermost of its packages that there is.
    fn find_nearest(&mut self, mut name: &str, dirs: &[String]) -> Option<ModuleId> {
        loop {
            if let Some(id) = self.find(name, dirs) {
                return Some(id);
            }
            name = name.rsplit_once('.')?.0;
        }
    }

    /// A module that is new to this search is added to the end of `all`, with its imports unresolved.
    pub fn find(&mut self, name: &str, dirs: &[String]) -> Option<ModuleId> {
        let top = top_of(name);
        for dir in dirs {
            if self.sites.contains(dir) {
                continue;
            }
            // A plain directory gives way to a real package of its name further along the path.
            if self.file_in(dir, top).is_some() {
                return self.own_module(dir, name);
            } else if self.named(top).is_none()
                && let Some(id) = self.own_module(dir, name)
            {
                return Some(id);
            }
        }
        self.named(name)
    }

    fn own_module(&mut self, dir: &str, name: &str) -> Option<ModuleId> {
        let (file, node, build) = self.file_in(dir, name)?;
        if let Some(id) = self.by_file.get(&file) {
            return Some(*id);
        }
        let mut module = Module::new(name, &file, Origin::Own);
        module.is_package = file.ends_with("/__init__.py");
        module.is_native = build.is_some();
        module.read(node);
        let foreign = build.clone().filter(|build| !self.interpreter.imports(build));
        module.is_importable = foreign.is_none();
        let id = self.push(module);
        if build.is_some() {
            self.natives
                .insert(file.clone(), Some(Extension { module: id, foreign, is_variant: false }));
        }
        self.by_file.insert(file, id);
        Some(id)
    }

    /// The file that has a module below a directory, with its build if it is an extension.
    fn file_in(&self, dir: &str, name: &str) -> Option<(String, &'a Node, Option<Build>)> {
        if name.is_empty() || name.contains('/') {
            return None;
        }
        let base = path::join(dir, &name.replace('.', "/"));
        for file in [format!("{base}/__init__.py"), format!("{base}.py")] {
            if let Some(node) = self.tree.node(&file) {
                return Some((file, node, None));
            }
        }
        let (parent, stem) = (path::parent(&base), path::file_name(&base));
        let mut builds = Vec::new();
        for (file_name, node) in self.tree.list(parent) {
            if file_name.starts_with(stem)
                && is_native(file_name, node)
                && let Some((own, build)) = as_extension(file_name, node, false)
                && own == stem
            {
                builds.push((path::join(parent, file_name), node, build));
            }
        }
        let best = builds.into_iter().max_by_key(|(.., build)| self.interpreter.imports(build));
        best.map(|(file, node, build)| (file, node, Some(build)))
    }

    /// Whether a name is that of a directory without an `__init__`.
    fn is_namespace(&self, top: &str, dirs: &[String]) -> bool {
        let is_there = |dir: &String| self.tree.exists(&path::join(dir, top));
        self.below(top).next().is_some() || dirs.iter().any(is_there)
    }

    pub fn named(&self, name: &str) -> Option<ModuleId> {
        self.by_name.get(name).copied()
    }

    /// The module of this name, and all modules in it.
    pub fn below(&self, name: &str) -> impl Iterator<Item = ModuleId> {
        let (first, last): (Arc<str>, Arc<str>) =
            (format!("{name}.").into(), format!("{name}/").into());
        self.named(name).into_iter().chain(self.by_name.range(first..last).map(|(_, id)| *id))
    }

    /// Every native file, with the directory that it is imported from.
    pub fn natives(&self) -> impl Iterator<Item = (&str, &String)> {
        self.natives.iter().filter_map(|(file, extension)| {
            let own = extension.as_ref().map(|extension| &self[extension.module]);
            if let Some(module) = own.filter(|_| self.by_file.contains_key(file)) {
                let dir = module.name.split('.').fold(file.as_str(), |path, _| path::parent(path));
                return Some((dir, file));
            }
            let holders = self.sites.iter().filter(|site| path::below(file, site).is_some());
            Some((holders.max_by_key(|site| site.len())?.as_str(), file))
        })
    }

    /// `None` for a plain library, and for an extension that an earlier directory hides.
    pub fn extension(&self, file: &str) -> Option<&Extension> {
        self.natives.get(file)?.as_ref()
    }

    /// Whether another file is imported in this extension's place.
    pub fn is_spare(&self, extension: &Extension) -> bool {
        extension.foreign.is_some() && self[extension.module].is_importable
    }

    /// For each module, whether importing `first` is sure to import it.
    pub fn closure(&self, first: impl IntoIterator<Item = ModuleId>) -> Vec<bool> {
        let mut is_reached = vec![false; self.all.len()];
        let mut pending: Vec<_> = first.into_iter().collect();
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut is_reached[id.0], true) {
                let sure =
                    self[id].imports.iter().filter(|import| import.certainty == Certainty::Always);
                pending.extend(sure.map(|import| import.module));
            }
        }
        is_reached
    }
}

impl<'a> std::ops::Index<ModuleId> for Modules<'a> {
    type Output = Module<'a>;

    fn index(&self, id: ModuleId) -> &Module<'a> {
        &self.all[id.0]
    }
}
