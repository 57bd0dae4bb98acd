//! Modules and files by their names, wherever they are or were. Each list is made when it is first asked for.

use rustc_hash::{FxHashMap, FxHashSet};

use facts::base::path;
use facts::image::{Node, Tree};
use facts::packages::{PackageId, Packages};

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

/// The files that a package lists and the image lacks. A link that leads nowhere is one of them.
pub fn lost_files(tree: &Tree, packages: &Packages) -> Vec<(PackageId, String)> {
    let mut lost = Vec::new();
    for (id, package) in packages.iter() {
        for beside in package.files.chunk_by(|a, b| path::parent(&a.path) == path::parent(&b.path))
        {
            let dir = tree.node(path::parent(&beside[0].path));
            for file in beside.iter().map(|claim| &claim.path) {
                let node = dir.and_then(|dir| dir.child(path::file_name(file)));
                if node.is_none_or(|node| node.link_target().is_some()) && !tree.exists(file) {
                    lost.push((id, file.clone()));
                }
            }
        }
    }
    lost
}

/// The modules among those, by their paths without an ending.
pub fn lost_modules(lost_files: &[(PackageId, String)]) -> FxHashMap<String, String> {
    let mut lost = FxHashMap::default();
    for (_, file) in lost_files {
        let (dir, Some(stem)) = (path::parent(file), stem_of(path::file_name(file))) else {
            continue;
        };
        let base = if stem == "__init__" { dir.to_owned() } else { path::join(dir, stem) };
        lost.insert(base, file.clone());
    }
    lost
}

/// The distributions that some wheel cannot do without.
pub fn required_names(packages: &Packages) -> FxHashSet<String> {
    let requirements = packages.wheels().flat_map(|wheel| &wheel.requires);
    requirements.filter(|wanted| !wanted.is_extra).map(|wanted| wanted.name.clone()).collect()
}

/// The owner of each lost file. Libraries and programs are also listed by their bare names.
pub fn owners_of_lost(
    tree: &Tree,
    lost_files: &[(PackageId, String)],
) -> FxHashMap<String, PackageId> {
    let mut owners = FxHashMap::default();
    for (package, file) in lost_files {
        // A link that leads nowhere tells of its target, which may be another package's.
        if tree.entry(file).is_none() {
            owners.insert(file.clone(), *package);
        }
        let name = path::file_name(file);
        if name.contains(".so") || path::parent(file).ends_with("bin") {
            owners.entry(name.to_owned()).or_insert(*package);
        }
    }
    owners
}
