//! The fields `exports` and `imports` of a `package.json`, by Node's resolution algorithm.

use crate::image::Exports;

/// Which conditions match, besides `node` and `default`.
#[derive(Clone, Copy)]
pub enum Syntax {
    Require,
    Import,
}

/// The target for `.`, `./part` or `#name`. `None` if the package does not offer it.
pub fn resolve(field: &Exports, subpath: &str, syntax: Syntax) -> Option<String> {
    let subpaths = match field {
        Exports::Map(map) if map.keys().any(|key| key.starts_with(['.', '#'])) => map,
        _ => return target(field, "", syntax).filter(|_| subpath == "."),
    };
    if let Some(exact) = subpaths.get(subpath) {
        return target(exact, "", syntax);
    }
    let patterns = subpaths.iter().filter_map(|(key, value)| {
        let (start, end) = key.split_once('*')?;
        let middle = subpath.strip_prefix(start)?.strip_suffix(end)?;
        Some(((start.len(), key.len()), value, middle))
    });
    let (_, value, middle) = patterns.max_by_key(|(lengths, ..)| *lengths)?;
    target(value, middle, syntax)
}

fn target(value: &Exports, middle: &str, syntax: Syntax) -> Option<String> {
    let holds = |condition: &str| match condition {
        "node" | "node-addons" | "default" => true,
        "require" => matches!(syntax, Syntax::Require),
        "import" => matches!(syntax, Syntax::Import),
        _ => false,
    };
    match value {
        Exports::Path(path) => Some(path.replace('*', middle)),
        Exports::FirstOf(values) => values.iter().find_map(|value| target(value, middle, syntax)),
        Exports::Map(conditions) => {
            let mut values = conditions.iter().filter(|(condition, _)| holds(condition));
            values.find_map(|(_, value)| target(value, middle, syntax))
        }
        Exports::Nothing | Exports::Flag(_) => None,
    }
}
