//! The fields `exports` and `imports` of a `package.json`, by Node's resolution algorithm.

use facts::image::Exports;

/// Which conditions match, besides `node` and `default`.
#[derive(Clone, Copy)]
pub enum Syntax {
    Require,
    Import,
}

#[derive(Clone, Copy)]
struct Conditions {
    syntax: Syntax,
    has_module_sync: bool,
}

/// The targets for `.`, `./part` or `#name`, which are none if the package does not offer it.
///
/// `module-sync` came with minor releases that share their ABI with earlier ones. So the first
/// target is that of a Node which knows it, and the second that of one which does not.
pub fn resolve(field: &Exports, subpath: &str, syntax: Syntax) -> Vec<String> {
    let under =
        |has_module_sync| resolve_under(field, subpath, Conditions { syntax, has_module_sync });
    let mut targets: Vec<_> = [true, false].into_iter().filter_map(under).collect();
    targets.dedup();
    targets
}

/// Whether a key such as `./lib/` offers the subpath, as it does up to Node 16.
pub fn is_in_folder(field: &Exports, subpath: &str) -> bool {
    let Exports::Map(map) = field else { return false };
    map.keys().any(|key| key.ends_with('/') && subpath.starts_with(key.as_str()))
}

fn resolve_under(field: &Exports, subpath: &str, held: Conditions) -> Option<String> {
    let subpaths = match field {
        Exports::Map(map) if map.keys().any(|key| key.starts_with(['.', '#'])) => map,
        _ => return target(field, "", held).filter(|_| subpath == "."),
    };
    if let Some(exact) = subpaths.get(subpath) {
        return target(exact, "", held);
    }
    let patterns = subpaths.iter().filter_map(|(key, value)| {
        let (start, end) = key.split_once('*')?;
        let middle = subpath.strip_prefix(start)?.strip_suffix(end)?;
        Some(((start.len(), key.len()), value, middle))
    });
    let (_, value, middle) = patterns.max_by_key(|(lengths, ..)| *lengths)?;
    target(value, middle, held)
}

fn target(value: &Exports, middle: &str, held: Conditions) -> Option<String> {
    let holds = |condition: &str| match condition {
        "node" | "node-addons" | "default" => true,
        "module-sync" => held.has_module_sync,
        "require" => matches!(held.syntax, Syntax::Require),
        "import" => matches!(held.syntax, Syntax::Import),
        _ => false,
    };
    match value {
        Exports::Path(path) => Some(path.replace('*', middle)),
        Exports::FirstOf(values) => values.iter().find_map(|value| target(value, middle, held)),
        Exports::Map(conditions) => {
            let mut values = conditions.iter().filter(|(condition, _)| holds(condition));
            values.find_map(|(_, value)| target(value, middle, held))
        }
        Exports::Nothing | Exports::Flag(_) => None,
    }
}
