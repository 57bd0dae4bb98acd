//! What a run of `ldconfig` would do to a tree: `elf/ldconfig.c`.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::glibc::Glibc;
use super::ldcache::{Cache, Entry, X86_64_LEVELS};
use facts::base::path;
use facts::base::version::Version;
use facts::image::{Content, NodeKind, Tree};

const INCLUDE_DEPTH: usize = 8;
const MOST_DIRS: usize = 4096;

/// The directories that `ld.so.conf` names, in order.
pub fn configured_dirs(tree: &Tree) -> Vec<String> {
    fn read(tree: &Tree, file: &str, depth: usize, budget: &mut usize, dirs: &mut Vec<String>) {
        for line in tree.text(file).unwrap_or_default().lines() {
            let line = line.split('#').next().unwrap_or(line).trim();
            let Some(left) = budget.checked_sub(usize::from(!line.is_empty())) else { return };
            *budget = left;
            match line.split_once([' ', '\t']) {
                Some(("include", patterns)) if depth < INCLUDE_DEPTH => {
                    let files = patterns
                        .split_whitespace()
                        .flat_map(|glob| tree.glob(&path::join(path::parent(file), glob)));
                    files.for_each(|file| read(tree, &file, depth + 1, budget, dirs));
                }
                _ if line.starts_with('/') => dirs.push(line.trim_end_matches('/').to_owned()),
                _ => {}
            }
        }
    }
    let mut dirs = Vec::new();
    read(tree, "/etc/ld.so.conf", 0, &mut { MOST_DIRS }, &mut dirs);
    dirs
}

/// The directories that it scans, each once. `first` are those on the command line.
pub fn dirs(tree: &Tree, glibc: &Glibc, first: &[String]) -> Vec<String> {
    let mut seen = FxHashSet::default();
    let mut dirs = [first, &configured_dirs(tree), &glibc.default_dirs].concat();
    dirs.retain(|dir| tree.exists(dir) && seen.insert(tree.real_path(dir)));
    dirs
}

/// Makes the soname links and writes the cache.
pub fn run(tree: &mut Tree, glibc: &Glibc, first: &[String]) {
    let cache = scan_all(tree, glibc, first, &|_| true);
    write(tree, glibc, &cache);
}

/// The same for some names only. The cache stays as it is for all others.
pub fn run_for(tree: &mut Tree, glibc: &Glibc, first: &[String], is_wanted: &dyn Fn(&str) -> bool) {
    let mut cache = scan_all(tree, glibc, first, is_wanted);
    for (name, entries) in glibc.cache().0.iter().filter(|(name, _)| !is_wanted(name)) {
        cache.0.insert(name.clone(), entries.clone());
    }
    write(tree, glibc, &cache);
}

fn scan_all(
    tree: &mut Tree,
    glibc: &Glibc,
    first: &[String],
    is_wanted: &dyn Fn(&str) -> bool,
) -> Cache {
    let mut cache = Cache::default();
    for dir in dirs(tree, glibc, first) {
        scan(tree, &dir, None, is_wanted, &mut cache);
        for level in X86_64_LEVELS {
            scan(tree, &format!("{dir}/glibc-hwcaps/{level}"), Some(level), is_wanted, &mut cache);
        }
    }
    cache
}

fn write(tree: &mut Tree, glibc: &Glibc, cache: &Cache) {
    let bytes = cache.to_bytes(glibc.abi().order);
    tree.add(&glibc.cache_path, NodeKind::File(Content::LoaderCache(bytes.into())));
}

/// Adds one directory's libraries to the cache, after those that it has.
pub fn scan(
    tree: &mut Tree,
    dir: &str,
    level: Option<&str>,
    is_wanted: &dyn Fn(&str) -> bool,
    cache: &mut Cache,
) {
    // By key: a file beats a link, and then the highest version wins.
    let mut best: BTreeMap<String, (bool, Option<Version>, String, u32)> = BTreeMap::new();
    for (name, node) in tree.list(dir) {
        let counts = name.contains(".so")
            && ["lib", "ld-", "ld.so.", "ld64.so."].iter().any(|prefix| name.starts_with(prefix));
        let Some(object) =
            tree.object(&path::join(dir, name)).filter(|object| counts && object.is_dynamic)
        else {
            continue;
        };
        let soname = object.soname.as_deref().unwrap_or(name);
        let is_link = node.link_target().is_some();
        let is_development_link = is_link && name.ends_with(".so") && soname.starts_with(name);
        let key = if is_development_link { name } else { soname };
        let flags = object.abi.architecture().map_or(3, |architecture| architecture.cache_flags);
        let version = Version::of_soname(name);
        let candidate = (!is_link || key != name, version, name.to_owned(), flags);
        if !key.contains('/')
            && is_wanted(key)
            && best.get(key).is_none_or(|known| *known < candidate)
        {
            best.insert(key.to_owned(), candidate);
        }
    }
    for (key, (_, _, name, flags)) in best {
        let path = path::join(dir, if level.is_some() { &name } else { &key });
        let is_replaceable = tree.entry(&path).is_none_or(|node| node.link_target().is_some());
        if level.is_none()
            && key != name
            && is_replaceable
            && tree.real_path(&path) != tree.real_path(&path::join(dir, &name))
        {
            tree.add(&path, NodeKind::Symlink(name.as_str().into()));
        }
        cache.0.entry(key).or_default().push(Entry {
            path,
            flags,
            level: level.map(str::to_owned),
        });
    }
}
