//! The modules that one interpreter can import.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::extension::{as_extension, is_native, variant_of};
use super::finder::{Form, Found};
use super::module::Module;
use super::need::{ModuleId, Need, Origin, Target};
use super::sites::Pairing;
use super::tags::Build;
use crate::graph::{Basis, Site};
use facts::base::path;
use facts::base::when::When;
use facts::image::{Node, Tree};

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
    interpreter: Build,
    /// Those on the interpreter's own `sys.path`.
    by_name: FxHashMap<Arc<str>, ModuleId>,
    /// The same, for the search by package.
    in_order: BTreeMap<Arc<str>, ModuleId>,
    /// By name and file, those that are only looked at when an import finds them.
    elsewhere: FxHashMap<(String, String), ModuleId>,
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
            interpreter: pairing.build.clone(),
            by_name: FxHashMap::default(),
            in_order: BTreeMap::new(),
            elsewhere: FxHashMap::default(),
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
                if sites.contains(&file) || path::is_site(top) {
                    continue;
                }
                let mut add =
                    |file: &str, node: &'a Node| modules.add(file, node, position, origin);
                add(&file, node);
                node.walk(&mut file, &mut add);
            }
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
                self.in_order.insert(Arc::clone(&self[id].name), id);
                id
            }
        };
        let module = &mut self.all[id.0];
        // A build for the debug interpreter is listed after the usual one, which is the one imported.
        let has_usual_build = module.is_native && module.is_importable;
        let foreign = build.clone().filter(|build| {
            !self.interpreter.imports(build) || (build.is_debug && has_usual_build)
        });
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
            // A package comes before a module of its name.
            if module.file.ends_with("/__init__.py") && stem != "__init__" {
                return;
            }
            module.file = file.into();
            module.read(node);
        }
    }

    pub fn push(&mut self, module: Module<'a>) -> ModuleId {
        self.all.push(module);
        ModuleId(self.all.len() - 1)
    }

    /// The module for what the finder found. One outside of the sites is added to `all`.
    pub fn intern(&mut self, name: &str, found: &Found<'a>, origin: Origin) -> ModuleId {
        if let Some(Some(extension)) = self.natives.get(&found.file) {
            let id = extension.module;
            // The source beside an extension is not what gets loaded.
            self.all[id.0].file = found.file.as_str().into();
            return id;
        }
        let listed = self.named(name).filter(|&id| *self[id].file == *found.file);
        let key = (name.to_owned(), found.file.clone());
        let id = match listed.or(self.elsewhere.get(&key).copied()) {
            Some(id) => id,
            None => {
                let id = self.push(Module::new(name, &found.file, origin));
                self.elsewhere.insert(key, id);
                id
            }
        };
        let module = &mut self.all[id.0];
        module.is_package = !found.dirs.is_empty();
        module.is_importable = true;
        match &found.form {
            Form::Source(node) => module.read(node),
            Form::Zipped(source) => module.source = Some(source),
            Form::Extension(build) => {
                let foreign = Some(build.clone()).filter(|it| !self.interpreter.imports(it));
                (module.is_native, module.is_importable) = (true, foreign.is_none());
                let extension = Extension { module: id, foreign, is_variant: false };
                self.natives.insert(found.file.clone(), Some(extension));
            }
            Form::Compiled | Form::Namespace => {}
        }
        id
    }

    /// Lets the next start find the application's own modules anew, and so run them again.
    pub fn forget_own(&mut self) {
        let all = &self.all;
        self.elsewhere.retain(|_, id| all[id.0].origin != Origin::Own || all[id.0].is_native);
    }

    /// A module, and the application's own modules that it leads to through others of them.
    pub fn own_behind(&self, first: ModuleId) -> Vec<ModuleId> {
        let (mut found, mut seen) = (vec![first], FxHashSet::from_iter([first]));
        let mut next = 0;
        while let Some(&id) = found.get(next) {
            next += 1;
            for (imported, _) in self[id].imports() {
                if self[imported].origin == Origin::Own && seen.insert(imported) {
                    found.push(imported);
                }
            }
        }
        found
    }

    /// Adds the imports that running did not get to: those of functions that were not called, and
    /// all of a module that was not run.
    pub fn add_outlines(&mut self) {
        for position in 0..self.all.len() {
            let module = &self.all[position];
            let mut needs = Vec::new();
            let mut add = |id: Option<ModuleId>, when: When, basis: &Basis| {
                let (basis, by) = (basis.clone(), module.origin);
                needs.extend(id.map(|id| Need {
                    target: Target::Module(id),
                    when,
                    basis,
                    by,
                    is_run: false,
                    follows_exception: false,
                }));
            };
            // Every function of the application's own has been run.
            let is_complete = module.was_run && module.origin == Origin::Own;
            for import in module.source.iter().flat_map(|source| &source.imports) {
                let is_known = is_complete || (module.was_run && !import.is_in_function);
                let name = module.absolute_name(import.module());
                let Some(name) = name.filter(|_| !is_known) else { continue };
                let site = Site { file: Arc::clone(&module.file), line: import.line };
                let basis = Basis::Read(Some(site));
                // After `from a import b`, `b` may be a module too.
                for inner in import.names() {
                    add(self.named(&format!("{name}.{inner}")), import.when, &basis);
                }
                add(self.nearest(&name), import.when, &basis);
            }
            // Importing `a.b` imports `a` first.
            if let Some((parent, _)) = module.name.rsplit_once('.')
                && !module.was_run
            {
                add(self.nearest(parent), When::Always, &Basis::Read(None));
            }
            let module = &mut self.all[position];
            module.needs.extend(needs);
            keep_surest(&mut module.needs);
        }
    }

    /// The module, or else the innermost of its packages that there is.
    pub fn nearest(&self, mut name: &str) -> Option<ModuleId> {
        loop {
            if let Some(id) = self.named(name) {
                return Some(id);
            }
            name = name.rsplit_once('.')?.0;
        }
    }

    pub fn named(&self, name: &str) -> Option<ModuleId> {
        self.by_name.get(name).copied()
    }

    /// The module of this name, and all modules in it.
    pub fn below(&self, name: &str) -> impl Iterator<Item = ModuleId> {
        let (first, last): (Arc<str>, Arc<str>) =
            (format!("{name}.").into(), format!("{name}/").into());
        self.named(name).into_iter().chain(self.in_order.range(first..last).map(|(_, id)| *id))
    }

    /// Every native file, with the directory that it is imported from.
    pub fn natives(&self) -> impl Iterator<Item = (&str, &String)> {
        self.natives.iter().filter_map(|(file, extension)| {
            let own = extension.as_ref().map(|extension| &self[extension.module]);
            if let Some(module) = own.filter(|module| module.site == usize::MAX) {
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
                let sure = self[id].imports().filter(|(_, it)| it.when == When::Always);
                pending.extend(sure.map(|(imported, _)| imported));
            }
        }
        is_reached
    }
}

/// Of several needs for one thing, the surest and then the first is kept.
fn keep_surest(needs: &mut Vec<Need>) {
    let mut positions: FxHashMap<Target, usize> = FxHashMap::default();
    for need in std::mem::take(needs) {
        match positions.get(&need.target) {
            Some(&known) => {
                let is_run = need.is_run || needs[known].is_run;
                if (need.when, !need.follows_exception)
                    < (needs[known].when, !needs[known].follows_exception)
                {
                    needs[known] = need;
                }
                needs[known].is_run = is_run;
            }
            None => {
                positions.insert(need.target.clone(), needs.len());
                needs.push(need);
            }
        }
    }
    needs.shrink_to_fit();
}

impl<'a> std::ops::Index<ModuleId> for Modules<'a> {
    type Output = Module<'a>;

    fn index(&self, id: ModuleId) -> &Module<'a> {
        &self.all[id.0]
    }
}
