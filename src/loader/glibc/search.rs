//! How glibc finds a library: `_dl_map_object` in `elf/dl-load.c`.

use super::Glibc;
use crate::environ::LIBRARY_PATH;
use crate::process::{ObjectId, Process, Refusal, Skip, Via};
use crate::search::{Outcome, Search, shared_object};
use facts::base::path;
use facts::elf::{Kind, Object};
use facts::image::{Content, Unreachable};

impl Glibc {
    pub(crate) fn refuses_executable_stack(&self, process: &Process) -> bool {
        let is_forced =
            process.environ.var("GLIBC_TUNABLES").split(':').any(|t| t == "glibc.rtld.execstack=2");
        self.is_at_least(41) && !process.has_executable_stack && !is_forced
    }

    pub(crate) fn search<'t>(&self, search: &mut Search<'_, 't>, from: ObjectId) -> Outcome<'t> {
        let process = search.process;
        // A name with `$ORIGIN` means another file for each requester.
        if let Some(id) = process.named(search.name)
            && !search.name.contains('$')
        {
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
        if requester.runpath.is_none() {
            let mut chain: Vec<_> =
                std::iter::successors(Some(from), |&id| process.objects[id].parent).collect();
            // The program's own RPATH counts too, even for what `dlopen` loaded.
            if !chain.contains(&0) {
                chain.push(0);
            }
            for id in chain {
                let object = &process.objects[id].object;
                if object.runpath.is_none()
                    && let Some(rpath) = &object.rpath
                    && let Some(outcome) = self.try_list(search, rpath, id, Via::Rpath(id))
                {
                    return Some(outcome);
                }
            }
        }
        let library_path = if process.is_secure { "" } else { process.environ.var(LIBRARY_PATH) };
        if let Some(outcome) = self.try_list(search, library_path, 0, Via::LibraryPath) {
            return Some(outcome);
        }
        if let Some(runpath) = &requester.runpath
            && let Some(outcome) = self.try_list(search, runpath, from, Via::Runpath(from))
        {
            return Some(outcome);
        }
        if let Some(outcome) = self.try_cache(search, requester) {
            return Some(outcome);
        }
        if requester.skips_default_dirs {
            search.skip(&self.default_dirs.join(":"), Via::DefaultDirs, Skip::NoDefaults);
            return None;
        }
        self.try_dirs(search, self.default_dirs.iter().cloned(), Via::DefaultDirs)
    }

    /// Tries each directory of a search path, in which `$ORIGIN` is the directory of `owner`.
    fn try_list<'t>(
        &self,
        search: &mut Search<'_, 't>,
        list: &str,
        owner: ObjectId,
        via: Via,
    ) -> Option<Outcome<'t>> {
        // An empty element means the working directory, but an empty list has no elements.
        if list.is_empty() {
            return None;
        }
        let process = search.process;
        let separators: &[char] = if via == Via::LibraryPath { &[':', ';'] } else { &[':'] };
        let dirs = list.split(separators).filter_map(|dir| self.expand(dir, process, owner));
        self.try_dirs(search, dirs, via)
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
            let node = search.tree.node(&path::join(&search.process.environ.cwd, dir));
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
