//! How glibc finds a library: `_dl_map_object` in `elf/dl-load.c`.

use super::ldcache::Cache;
use super::process::{ObjectId, Process, Refusal, Skip, Via};
use super::{LIBRARY_PATH, Outcome, Search, shared_object};
use crate::base::path;
use crate::base::version::Version;
use crate::elf::{Abi, Class, Kind, Object};
use crate::image::{Content, Tree, Unreachable};

/// Best first. The CPU is taken to be a current one.
pub const X86_64_LEVELS: [&str; 3] = ["x86-64-v4", "x86-64-v3", "x86-64-v2"];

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

    pub(super) fn refuses_executable_stack(&self, process: &Process) -> bool {
        let is_forced =
            process.environ.var("GLIBC_TUNABLES").split(':').any(|t| t == "glibc.rtld.execstack=2");
        self.is_at_least(41) && !process.has_executable_stack && !is_forced
    }

    pub(super) fn search<'t>(&self, search: &mut Search<'_, 't>, from: ObjectId) -> Outcome<'t> {
        let process = search.process;
        // A name with `$ORIGIN` means another file for each requester.
        if let Some(id) = process.named(search.name).filter(|_| !search.name.contains('$')) {
            return Outcome::Known(id);
        }
        if search.name.contains(['/', '$']) {
            let path = self.expand(search.name, process, from).filter(|path| path.contains('/'));
            if let Some(path) = path {
                return self.try_file(search, path, Via::Path).unwrap_or(Outcome::NotFound);
            }
        }
        self.search_places(search, from).unwrap_or(Outcome::NotFound)
    }

    fn search_places<'t>(
        &self,
        search: &mut Search<'_, 't>,
        from: ObjectId,
    ) -> Option<Outcome<'t>> {
        let process = search.process;
        let requester = &process.objects[from].object;
        let list = |search: &mut Search<'_, 't>, list: &str, owner: ObjectId, via: Via| {
            let separators: &[char] = if via == Via::LibraryPath { &[':', ';'] } else { &[':'] };
            let dirs = list.split(separators).filter(|_| !list.is_empty());
            self.try_dirs(search, dirs.filter_map(|dir| self.expand(dir, process, owner)), via)
        };
        if requester.runpath.is_none() {
            let mut chain: Vec<_> =
                std::iter::successors(Some(from), |&id| process.objects[id].parent).collect();
            chain.extend((!chain.contains(&0)).then_some(0));
            for id in chain {
                let object = &process.objects[id].object;
                let rpath = object.rpath.as_deref().filter(|_| object.runpath.is_none());
                if let Some(outcome) =
                    rpath.and_then(|rpath| list(search, rpath, id, Via::Rpath(id)))
                {
                    return Some(outcome);
                }
            }
        }
        let library_path = if process.is_secure { "" } else { process.environ.var(LIBRARY_PATH) };
        list(search, library_path, 0, Via::LibraryPath)
            .or_else(|| list(search, requester.runpath.as_deref()?, from, Via::Runpath(from)))
            .or_else(|| self.try_cache(search, requester))
            .or_else(|| {
                if requester.skips_default_dirs {
                    search.skip(&self.default_dirs.join(":"), Via::DefaultDirs, Skip::NoDefaults);
                    return None;
                }
                self.try_dirs(search, self.default_dirs.iter().cloned(), Via::DefaultDirs)
            })
    }

    /// The cache gives one candidate; if that is gone, no other entry is tried.
    fn try_cache<'t>(
        &self,
        search: &mut Search<'_, 't>,
        requester: &Object,
    ) -> Option<Outcome<'t>> {
        let Some(path) = self.cache.lookup(search.name, self.abi, self.is_at_least(33)) else {
            search.skip(&self.cache_path, Via::Cache, Skip::NotListed);
            return None;
        };
        if requester.skips_default_dirs
            && self.default_dirs.iter().any(|dir| path::below(path, dir).is_some())
        {
            search.skip(path, Via::Cache, Skip::NoDefaults);
            return None;
        }
        self.try_file(search, path.to_owned(), Via::Cache)
    }

    fn try_dirs<'t>(
        &self,
        search: &mut Search<'_, 't>,
        dirs: impl Iterator<Item = String>,
        via: Via,
    ) -> Option<Outcome<'t>> {
        for dir in dirs {
            let dir = if dir.is_empty() { "." } else { &dir };
            let node = search.loader.tree.node(&path::join(&search.process.environ.cwd, dir));
            for subdir in &self.subdirs {
                let first = subdir.split('/').next().unwrap_or(subdir);
                if node.is_some_and(|node| node.child(first).is_some())
                    && let Some(outcome) =
                        self.try_file(search, format!("{dir}/{subdir}/{}", search.name), via)
                {
                    return Some(outcome);
                }
            }
            if let Some(outcome) = self.try_file(search, path::join(dir, search.name), via) {
                return Some(outcome);
            }
            // An error other than "absent" or "denied" in a directory that exists ends this list.
            // A relative directory is always taken to exist.
            let exists = !dir.starts_with('/') || node.is_some_and(|node| node.is_directory());
            let is_odd = |why: &Skip| {
                matches!(why, Skip::Unreachable(Unreachable::Loop | Unreachable::NotADirectory))
            };
            if exists && search.trail.last().is_some_and(|last| is_odd(&last.why)) {
                break;
            }
        }
        None
    }

    /// `None` if the search goes on: `open_verify`.
    fn try_file<'t>(
        &self,
        search: &mut Search<'_, 't>,
        path: String,
        via: Via,
    ) -> Option<Outcome<'t>> {
        let found = search.open(&path, via).ok()?;
        let abi = match found.node.content() {
            Some(Content::Elf(object)) => Some(object.abi),
            Some(Content::DamagedElf(damage)) => damage.abi,
            _ => None,
        };
        let checked = match abi.filter(|abi| *abi != self.abi) {
            Some(abi) if abi.class == self.abi.class && abi.order != self.abi.order => {
                Err(Refusal::OtherArchitecture(abi))
            }
            Some(abi) => {
                search.skip(&path, via, Skip::OtherArchitecture(abi));
                return None;
            }
            None => shared_object(&found).and_then(|object| match (object.flaw, object.kind) {
                (Some(flaw), _) => Err(Refusal::Flaw(flaw)),
                (None, Kind::Executable) => Err(Refusal::Program),
                (None, Kind::PositionIndependent) if self.is_at_least(30) => Err(Refusal::Program),
                _ => Ok(object),
            }),
        };
        Some(match checked {
            Ok(object) => Outcome::File { path, found, object, via },
            Err(why) => Outcome::Refused { path, why, via },
        })
    }

    /// Replaces `$ORIGIN`, `$LIB` and `$PLATFORM`. `None` drops the element.
    fn expand(&self, element: &str, process: &Process, owner: ObjectId) -> Option<String> {
        let mut parts = element.split('$');
        let mut expanded = parts.next()?.to_owned();
        for part in parts {
            let token = |name: &str| {
                let is_cut = |rest: &&str| {
                    !rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
                };
                let braced = || part.strip_prefix('{')?.strip_prefix(name)?.strip_prefix('}');
                part.strip_prefix(name).filter(is_cut).or_else(braced)
            };
            let (value, rest) = if let Some(rest) = token("ORIGIN") {
                let origin = path::parent(&process.objects[owner].path);
                let is_trusted = || {
                    self.default_dirs
                        .iter()
                        .any(|dir| path::clean(&format!("{origin}{rest}")).starts_with(dir))
                };
                if process.is_secure && (!expanded.is_empty() || (owner == 0 && !is_trusted())) {
                    return None;
                }
                (origin, rest)
            } else if let Some(rest) = token("LIB") {
                (
                    self.default_dirs.first()?.trim_start_matches("/usr").trim_start_matches('/'),
                    rest,
                )
            } else if let Some(rest) = token("PLATFORM") {
                (self.abi.architecture()?.uname, rest)
            } else {
                ("$", part)
            };
            expanded.extend([value, rest]);
        }
        Some(expanded)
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
