//! An image's glibc loader: its version, its default directories and its cache.

mod search;

use super::ldcache::{Cache, X86_64_LEVELS};
use facts::base::path;
use facts::base::version::Version;
use facts::elf::{Abi, Class, Object};
use facts::image::{Content, Tree};

pub struct Glibc {
    pub version: Option<Version>,
    pub default_dirs: Vec<String>,
    pub cache_path: String,
    cache: Cache,
    abi: Abi,
    /// Tried inside each directory before the directory itself.
    subdirs: Vec<String>,
}

impl Glibc {
    pub fn new(tree: &Tree, loader: &Object) -> Self {
        let build = loader.loader.clone().unwrap_or_default();
        let abi = loader.abi;
        let default_dirs =
            if build.default_dirs.is_empty() { usual_dirs(tree, abi) } else { build.default_dirs };
        let libc = default_dirs
            .iter()
            .filter_map(|dir| tree.object(&path::join(dir, "libc.so.6")))
            .find(|libc| libc.abi == abi);
        let version = build.release.max(libc.and_then(|libc| newest_glibc_version(libc)));
        let cache_path = build.cache_path.unwrap_or_else(|| "/etc/ld.so.cache".to_owned());
        let cache = match tree.node(&cache_path).and_then(|node| node.content()) {
            Some(Content::LoaderCache(bytes)) => Cache::parse(bytes, abi.order),
            _ => Cache::default(),
        };
        let is_before =
            |minor| version.as_ref().is_some_and(|version| *version < Version::new(2, minor));
        let platform = abi.architecture().map_or("", |architecture| architecture.uname);
        let mut subdirs = Vec::new();
        if !is_before(33) && platform == "x86_64" {
            subdirs.extend(X86_64_LEVELS.map(|level| format!("glibc-hwcaps/{level}")));
        }
        if is_before(37) {
            subdirs.extend([format!("tls/{platform}"), "tls".to_owned(), platform.to_owned()]);
        }
        Self { version, default_dirs, cache_path, cache, abi, subdirs }
    }

    /// The system's own loader for an architecture.
    pub fn of_tree(tree: &Tree, abi: Abi) -> Option<Self> {
        let files = tree.glob("/lib*/ld*.so.*");
        let mut loaders = files.iter().filter_map(|file| tree.object(file));
        loaders
            .find(|object| object.abi == abi && object.loader.is_some())
            .map(|loader| Self::new(tree, loader))
    }

    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    pub fn abi(&self) -> Abi {
        self.abi
    }

    pub(super) fn is_at_least(&self, minor: u32) -> bool {
        self.version.as_ref().is_some_and(|version| *version >= Version::new(2, minor))
    }
}

fn newest_glibc_version(libc: &Object) -> Option<Version> {
    let names = libc.exports.defined_versions.iter().flatten();
    names.filter_map(|name| Version::exact(name.strip_prefix("GLIBC_")?)).max()
}

/// For a loader that does not state its directories: those of the layout that the image has.
fn usual_dirs(tree: &Tree, abi: Abi) -> Vec<String> {
    let triplet = abi.architecture().map_or("", |architecture| architecture.triplet);
    let multiarch = [format!("/lib/{triplet}"), format!("/usr/lib/{triplet}")];
    let plain = ["/lib", "/usr/lib"].map(str::to_owned);
    if multiarch.iter().any(|dir| tree.exists(dir)) {
        [multiarch, plain].concat()
    } else if abi.class == Class::Bits64 {
        ["/lib64", "/usr/lib64"].map(str::to_owned).into()
    } else {
        plain.into()
    }
}
