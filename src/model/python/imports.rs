//! Which extensions an `import` of each package leads to.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::sites::{Pairing, home};
use super::tags::Build;
use crate::base::path;
use crate::image::{Certainty, Content, Node, PythonModule, Tree};
use crate::model::flat::Launch;

/// Carelessly packaged wheels install these beside the package.
const NOT_PACKAGES: [&str; 8] =
    ["test", "tests", "testing", "examples", "docs", "benchmarks", "scripts", "tools"];

#[derive(Default)]
struct Module<'a> {
    /// The position of the directory that it is imported from.
    site: usize,
    source: Option<&'a PythonModule>,
    is_package: bool,
    /// A file that this interpreter can import is there.
    is_importable: bool,
    is_native: bool,
}

pub struct Extension<'g> {
    pub module: &'g str,
    /// What it is built for, if that is not this interpreter.
    pub foreign: Option<Build>,
    /// Another file is imported in its place.
    pub is_spare: bool,
}

pub struct Graph<'a> {
    tree: &'a Tree,
    modules: BTreeMap<String, Module<'a>>,
    /// Every native file, with its module and foreign build if it is an extension.
    natives: BTreeMap<String, Option<(String, Option<Build>)>>,
    /// The standard library, if there is one, comes last.
    sites: Vec<String>,
}

#[derive(Default)]
pub struct Reach {
    /// Modules without which some package, or the entry point, cannot be imported.
    pub core: FxHashSet<String>,
    pub by_entry: FxHashSet<String>,
    /// File names of libraries that core modules quote.
    pub named: FxHashSet<String>,
    /// The surest way in which each extension is imported anywhere.
    surest: FxHashMap<String, Certainty>,
}

impl Reach {
    pub fn is_only_guarded(&self, module: &str) -> bool {
        self.surest.get(module) == Some(&Certainty::Guarded)
    }
}

impl<'a> Graph<'a> {
    pub fn new(tree: &'a Tree, pairing: &Pairing) -> Self {
        let sites: Vec<_> = pairing.sites.iter().chain(&pairing.library).cloned().collect();
        let mut graph =
            Self { tree, modules: BTreeMap::new(), natives: BTreeMap::new(), sites: sites.clone() };
        for (position, site) in sites.iter().enumerate() {
            for (top, node) in tree.list(site).filter(|(top, _)| {
                !sites.contains(&path::join(site, top)) && !top.ends_with("-packages")
            }) {
                let mut file = path::join(site, top);
                let mut add = |file: &str, node: &'a Node| {
                    graph.add(file, &file[site.len() + 1..], node, position, &pairing.build)
                };
                add(&file, node);
                node.walk(&mut file, &mut add);
            }
        }
        graph
    }

    fn add(
        &mut self,
        file: &str,
        relative: &str,
        node: &'a Node,
        site: usize,
        interpreter: &Build,
    ) {
        let (dir, name) = relative.rsplit_once('/').unwrap_or(("", relative));
        let object = node.object().filter(|object| object.is_library());
        let (stem, build) = if let Some(stem) = name.strip_suffix(".py") {
            (stem, None)
        } else if object.is_some()
            || (name.ends_with(".so")
                && matches!(node.content(), Some(Content::DamagedElf(_) | Content::Data(_))))
        {
            self.natives.insert(file.to_owned(), None);
            let Some((stem, build)) = Build::of_extension(name) else { return };
            // Any library can be called `x.so`; a module has a function to start it.
            let has_init = |object: &&std::sync::Arc<crate::elf::Object>| {
                ["PyInit_", "PyModExport_", "init"]
                    .iter()
                    .any(|prefix| object.exports.has(&format!("{prefix}{stem}")))
            };
            // At the top, where a module counts as a whole package, `abi3` is no proof either.
            let is_in_doubt = name.len() == stem.len() + 3
                || (dir.is_empty() && name.ends_with(".abi3.so") && object.is_some());
            if is_in_doubt && object.filter(has_init).is_none() {
                return;
            }
            (stem, Some(Build { abi: object.map(|object| object.abi).or(build.abi), ..build }))
        } else {
            return;
        };
        if dir.contains(['.', '-']) {
            return;
        }
        let names =
            dir.split('/').chain([stem]).filter(|name| !name.is_empty() && *name != "__init__");
        let name = names.collect::<Vec<_>>().join(".");
        let foreign = build.as_ref().filter(|build| !interpreter.imports(build)).cloned();
        let module = self
            .modules
            .entry(name.clone())
            .or_insert_with(|| Module { site, ..Module::default() });
        if module.site == site {
            module.is_importable |= foreign.is_none();
            module.is_native |= build.is_some();
            module.is_package |= stem == "__init__";
            module.source = module.source.or(node.content().and_then(Content::python));
        }
        if build.is_some() {
            self.natives.insert(file.to_owned(), Some((name, foreign)));
        }
    }

    pub fn natives(&self, site: &str) -> impl Iterator<Item = &String> {
        self.natives.range(format!("{site}/")..format!("{site}0")).map(|(file, _)| file)
    }

    pub fn extension(&self, file: &str) -> Option<Extension<'_>> {
        let (name, foreign) = self.natives.get(file)?.as_ref()?;
        let module = self.modules.get(name)?;
        let is_spare = path::below(file, &self.sites[module.site]).is_none()
            || (foreign.is_some() && module.is_importable);
        Some(Extension { module: name, foreign: foreign.clone().filter(|_| !is_spare), is_spare })
    }

    /// Whether it has an `__init__`, unlike a namespace that unrelated distributions share.
    pub fn is_package(&self, name: &str) -> bool {
        self.modules.get(name).is_some_and(|module| module.is_package)
    }

    fn below(&self, top: &str) -> impl Iterator<Item = (&String, &Module<'a>)> {
        self.modules
            .range(top.to_owned()..format!("{top}/"))
            .filter(move |(name, _)| name.split('.').next() == Some(top))
    }

    /// The top-level names that a package imports anywhere, and whether it opens libraries.
    pub fn habits(&self, top: &str) -> (BTreeSet<&'a str>, bool) {
        let sources = || {
            self.below(top)
                .filter(|(name, _)| !name.contains(".test"))
                .filter_map(|(_, module)| module.source)
        };
        let imported = sources()
            .flat_map(|source| &source.imports)
            .filter_map(|import| import.names.split([' ', '.']).next());
        (imported.collect(), sources().any(|source| source.opens_libraries))
    }

    pub fn reach(
        &self,
        tops: &BTreeMap<String, BTreeSet<usize>>,
        launch: &Launch,
        interpreter: &str,
    ) -> Reach {
        let is_standard = |module: &Module| {
            self.sites[module.site].ends_with("/lib-dynload")
                || !self.sites[module.site].ends_with("-packages")
                    && module.site + 1 == self.sites.len()
                    && module.site > 0
        };
        let is_package = |name: &&String, module: &Module| {
            let is_private = name.starts_with('_') && !tops.contains_key(*name);
            !name.contains('.')
                && !is_standard(module)
                && !is_private
                && !NOT_PACKAGES.contains(&name.as_str())
        };
        let packages = self
            .modules
            .iter()
            .filter(|(name, module)| is_package(name, module))
            .map(|(name, _)| name.clone());
        let mut reach = Reach {
            core: self.closure(packages.collect()),
            by_entry: self.closure(self.entry_imports(launch, interpreter)),
            ..Reach::default()
        };
        // A part of the standard library that some package wants is still the interpreter's option.
        reach.core.retain(|name| self.modules.get(name).is_some_and(|module| !is_standard(module)));
        reach.core.extend(reach.by_entry.iter().cloned());
        let sources = reach.core.iter().filter_map(|name| self.modules.get(name)?.source);
        reach.named = sources.flat_map(|source| source.libraries.iter().cloned()).collect();

        let leaves: FxHashSet<_> = self
            .natives
            .values()
            .flatten()
            .filter_map(|(name, _)| name.rsplit('.').next())
            .collect();
        for (name, module) in self
            .modules
            .iter()
            .filter(|(name, module)| !is_standard(module) && !name.contains(".test"))
        {
            let imports = module.source.iter().flat_map(|source| &source.imports);
            for import in imports
                .filter(|import| import.names.split([' ', '.']).any(|word| leaves.contains(word)))
            {
                for target in targets(name, module.is_package, &import.names) {
                    if self
                        .modules
                        .get(&target)
                        .is_some_and(|module| module.is_native && !is_standard(module))
                    {
                        let surest = reach.surest.entry(target).or_insert(import.certainty);
                        *surest = import.certainty.max(*surest);
                    }
                }
            }
        }
        reach
    }

    /// What the scripts that this interpreter is started with are sure to import.
    fn entry_imports(&self, launch: &Launch, interpreter: &str) -> Vec<String> {
        let is_ours = |start: &&crate::model::flat::Start| {
            start.importance == crate::finding::Importance::Required
                && home(self.tree, &start.program) == home(self.tree, interpreter)
        };
        let mut names = Vec::new();
        for start in launch.starts.iter().filter(is_ours) {
            let mut arguments = start
                .arguments
                .iter()
                .skip_while(|word| word.starts_with('-') && !matches!(word.as_str(), "-m" | "-c"));
            let script = match (arguments.next().map(String::as_str), arguments.next()) {
                (Some("-m"), Some(module)) => {
                    names.extend([module.clone(), format!("{module}.__main__")]);
                    continue;
                }
                (Some("-c"), Some(code)) => {
                    let lists = code.split([';', '\n']).filter_map(|statement| {
                        statement.trim_end().trim_start_matches(' ').strip_prefix("import ")
                    });
                    names.extend(
                        lists
                            .flat_map(|list| list.split(','))
                            .filter_map(|item| item.split_whitespace().next())
                            .map(str::to_owned),
                    );
                    continue;
                }
                (script, _) => path::join(&start.environ.cwd, script.unwrap_or_default()),
            };
            // Modules beside the script are followed too.
            let (mut files, mut seen) = (vec![script.clone()], FxHashSet::default());
            while let Some(file) = files.pop() {
                let source = self.tree.node(&file).and_then(|node| node.content()?.python());
                let sure = source
                    .iter()
                    .flat_map(|source| &source.imports)
                    .filter(|import| import.certainty == Certainty::Always);
                for name in sure
                    .flat_map(|import| targets("", false, &import.names))
                    .filter(|name| seen.insert(name.clone()))
                {
                    let beside = path::join(path::parent(&script), &name.replace('.', "/"));
                    files.extend([format!("{beside}.py"), format!("{beside}/__init__.py")]);
                    names.push(name);
                }
            }
        }
        names
    }

    fn closure(&self, mut pending: Vec<String>) -> FxHashSet<String> {
        let mut reached = FxHashSet::default();
        while let Some(name) = pending.pop() {
            let Some(module) = self.modules.get(&name).filter(|_| !reached.contains(&name)) else {
                continue;
            };
            pending.extend(name.match_indices('.').map(|(dot, _)| name[..dot].to_owned()));
            let sure = module
                .source
                .iter()
                .flat_map(|source| &source.imports)
                .filter(|import| import.certainty == Certainty::Always);
            pending
                .extend(sure.flat_map(|import| targets(&name, module.is_package, &import.names)));
            reached.insert(name);
        }
        reached
    }
}

/// The modules that one statement in `importer` may name.
fn targets(importer: &str, is_package: bool, names: &str) -> Vec<String> {
    let mut words = names.split(' ');
    let module = words.next().unwrap_or_default();
    let absolute = module.trim_start_matches('.');
    let base = match module.len() - absolute.len() {
        0 => absolute.to_owned(),
        dots => {
            let parts: Vec<_> = importer.split('.').collect();
            let kept = (parts.len() + usize::from(is_package)).saturating_sub(dots);
            parts[..kept]
                .iter()
                .copied()
                .chain((!absolute.is_empty()).then_some(absolute))
                .collect::<Vec<_>>()
                .join(".")
        }
    };
    words.map(|name| format!("{base}.{name}")).chain([base.clone()]).collect()
}
