//! Python modules by their names, wherever they are or were. These lists are only made once an
//! import has found nothing.

use rustc_hash::{FxHashMap, FxHashSet};

use facts::base::path;
use facts::image::{Node, Tree};
use facts::packages::Packages;

/// For each name, the files and the directories of modules that have it.
pub fn modules_by_name(tree: &Tree) -> FxHashMap<String, Vec<String>> {
    let mut modules: FxHashMap<String, Vec<String>> = FxHashMap::default();
    tree.walk(|file, node| {
        let name = path::file_name(file);
        let stem =
            if node.is_directory() { holds_modules(node).then_some(name) } else { stem_of(name) };
        if let Some(stem) = stem.filter(|stem| !stem.starts_with("__")) {
            modules.entry(stem.to_owned()).or_default().push(file.to_owned());
        }
    });
    modules
}

/// A namespace package may have its first module one directory down.
fn holds_modules(dir: &Node) -> bool {
    let has_own = |dir: &Node| dir.children().any(|(name, _)| name.ends_with(".py"));
    has_own(dir) || dir.children().any(|(_, inner)| inner.child("__init__.py").is_some())
}

/// The name of the module in a file.
pub fn stem_of(file_name: &str) -> Option<&str> {
    let (stem, rest) = file_name.split_once('.')?;
    let is_extension = rest.ends_with(".so") || (rest == "so" && !stem.starts_with("lib"));
    (is_extension || matches!(rest, "py" | "pyc")).then_some(stem)
}

/// The modules that a package lists and the image lacks, by their paths without an ending.
pub fn lost_modules(tree: &Tree, packages: &Packages) -> FxHashMap<String, String> {
    let mut lost = FxHashMap::default();
    for claim in packages.all.iter().flat_map(|package| &package.files) {
        let dir = path::parent(&claim.path);
        if let Some(stem) = stem_of(path::file_name(&claim.path))
            && !tree.exists(&claim.path)
        {
            let base = if stem == "__init__" { dir.to_owned() } else { path::join(dir, stem) };
            lost.insert(base, claim.path.clone());
        }
    }
    lost
}

/// The distributions that some wheel cannot do without.
pub fn required_names(packages: &Packages) -> FxHashSet<String> {
    let requirements = packages.wheels().flat_map(|wheel| &wheel.requires);
    requirements.filter(|wanted| !wanted.is_extra).map(|wanted| wanted.name.clone()).collect()
}

/// For each file that a package lists and the image lacks, the position of that package. Libraries and
/// programs are also listed by their bare names.
pub fn losers(tree: &Tree, packages: &Packages) -> FxHashMap<String, usize> {
    let mut losers = FxHashMap::default();
    for (position, package) in packages.all.iter().enumerate() {
        for file in package.files.iter().map(|claim| &claim.path) {
            // A link that leads nowhere tells of its target, which may be another package's.
            if tree.exists(file) {
                continue;
            } else if tree.entry(file).is_none() {
                losers.insert(file.clone(), position);
            }
            let name = path::file_name(file);
            if name.contains(".so") || path::parent(file).ends_with("bin") {
                losers.entry(name.to_owned()).or_insert(position);
            }
        }
    }
    losers
}
