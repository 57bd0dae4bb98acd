//! Finds the file of a module in a list of directories, as CPython's path finder does.

use super::extension::{is_native, variant_of};
use super::tags::Build;
use facts::base::path;
use facts::image::{Node, PythonArchive, PythonModule, Tree, Unreachable, User};

#[derive(Clone, Copy)]
pub struct Finder<'f, 'a> {
    pub tree: &'a Tree,
    pub user: &'a User,
    pub interpreter: &'f Build,
}

pub struct Found<'a> {
    pub file: String,
    pub form: Form<'a>,
    /// Where its submodules are, if it is a package.
    pub dirs: Vec<String>,
}

pub enum Form<'a> {
    Source(&'a Node),
    Zipped(&'a PythonModule),
    /// It may be built for another interpreter, if nothing else was found.
    Extension(Build),
    /// A `.pyc` file without its source.
    Compiled,
    /// Directories without an `__init__`.
    Namespace,
}

pub enum Miss {
    Absent,
    /// A zip file on the way was not read.
    Unknown,
    Unreadable {
        file: String,
        barrier: String,
    },
}

impl<'a> Finder<'_, 'a> {
    /// `name` is the last part of the module's name.
    pub fn find(self, dirs: &[String], name: &str) -> Result<Found<'a>, Miss> {
        if name.is_empty() || name.contains('/') {
            return Err(Miss::Absent);
        }
        let (mut portions, mut foreign, mut miss) = (Vec::new(), None, Miss::Absent);
        for dir in dirs {
            let Some(node) = self.tree.node(dir).filter(|node| node.is_directory()) else {
                match self.archive_of(dir) {
                    Some((_, None)) => miss = Miss::Unknown,
                    Some((inside, Some(archive))) => {
                        if let Some(found) = in_archive(archive, dir, inside, name, &mut portions) {
                            return Ok(found);
                        }
                    }
                    None => {}
                }
                continue;
            };
            let base = path::join(dir, name);
            let package = node.child(name).and_then(|_| self.tree.node(&base));
            let package = package.filter(|package| package.is_directory());
            let init = package.and_then(|package| self.file_in(&base, package, "__init__"));
            let init = init.map(|found| Found { dirs: vec![base.clone()], ..found });
            match init.or_else(|| self.file_in(dir, node, name)) {
                Some(found) if self.is_foreign(&found) => foreign = foreign.or(Some(found)),
                Some(found) => match self.barrier(&found.file, dir) {
                    None => return Ok(found),
                    Some(barrier) => miss = Miss::Unreadable { file: found.file, barrier },
                },
                None => portions.extend(package.map(|_| base)),
            }
        }
        match (portions.first().cloned(), miss) {
            (_, unreadable @ Miss::Unreadable { .. }) => Err(unreadable),
            (Some(file), _) => Ok(Found { file, form: Form::Namespace, dirs: portions }),
            (None, miss) => foreign.ok_or(miss),
        }
    }

    fn is_foreign(self, found: &Found) -> bool {
        matches!(&found.form, Form::Extension(build) if !self.interpreter.imports(build))
    }

    /// An extension comes before a source, and that before a compiled file.
    fn file_in(self, dir: &str, parent: &'a Node, stem: &str) -> Option<Found<'a>> {
        let mut best: Option<(u8, Found)> = None;
        for (file_name, _) in parent.children_starting(&format!("{stem}.")) {
            let file = path::join(dir, file_name);
            let Some(node) = self.tree.node(&file).filter(|it| !it.is_directory()) else {
                continue;
            };
            // A package with several builds of a module has a hook that chooses one.
            let extension = Build::of_extension(file_name).or(variant_of(file_name));
            let (rank, form) = match (&file_name[stem.len()..], extension) {
                (".py", _) => (2, Form::Source(node)),
                (".pyc", _) => (1, Form::Compiled),
                (_, Some((_, build))) if is_native(file_name, node) => {
                    let build =
                        Build { abi: node.object().map(|it| it.abi).or(build.abi), ..build };
                    let rank = match self.interpreter.imports(&build) {
                        true => 3 + u8::from(build.version.is_some()),
                        false => 0,
                    };
                    (rank, Form::Extension(build))
                }
                _ => continue,
            };
            if best.as_ref().is_none_or(|(known, _)| *known < rank) {
                best = Some((rank, Found { file, form, dirs: Vec::new() }));
            }
        }
        best.map(|(_, found)| found)
    }

    /// What keeps the image's user from reading a module that is imported from `dir`.
    fn barrier(self, file: &str, dir: &str) -> Option<String> {
        if self.user.uid == 0 {
            return None;
        }
        // Python lists the directory before it looks at any file.
        if let Some(barrier) = self.barrier_to(dir) {
            return Some(barrier);
        }
        let barrier = self.barrier_to(file)?;
        // It does not open a source whose bytecode is cached.
        let stem = path::file_name(file).trim_end_matches("py");
        let cache = path::join(path::parent(file), "__pycache__");
        let mut cached = self.tree.list(&cache).filter(|(name, _)| name.starts_with(stem));
        let is_cached =
            cached.any(|(name, _)| self.barrier_to(&path::join(&cache, name)).is_none());
        (!is_cached).then_some(barrier)
    }

    /// The file itself, or a directory above it, if that is closed to the image's user.
    pub fn barrier_to(self, file: &str) -> Option<String> {
        match self.tree.resolve_as(file, self.user) {
            Ok(found) if !self.user.can_read(found.node) => Some(found.path),
            Err(Unreachable::Denied { path }) => Some(path),
            _ => None,
        }
    }

    /// If a path leads into a file: the rest of it, and the file's modules if they were read.
    fn archive_of<'d>(self, dir: &'d str) -> Option<(&'d str, Option<&'a PythonArchive>)> {
        let mut file = dir;
        while file.len() > 1 {
            if let Some(node) = self.tree.node(file) {
                return Some((dir[file.len()..].trim_matches('/'), node.content()?.archive()));
            }
            file = path::parent(file);
        }
        None
    }
}

fn in_archive<'a>(
    archive: &'a PythonArchive,
    dir: &str,
    inside: &str,
    name: &str,
    portions: &mut Vec<String>,
) -> Option<Found<'a>> {
    let member = if inside.is_empty() { name.to_owned() } else { format!("{inside}/{name}") };
    let base = path::join(dir, name);
    for ending in ["/__init__.py", "/__init__.pyc", ".py", ".pyc"] {
        if let Some(source) = archive.get(&format!("{member}{ending}")) {
            let dirs = if ending.starts_with('/') { vec![base.clone()] } else { Vec::new() };
            return Some(Found {
                file: format!("{base}{ending}"),
                form: Form::Zipped(source),
                dirs,
            });
        }
    }
    let prefix = format!("{member}/");
    if archive.range(prefix.clone()..).next().is_some_and(|(first, _)| first.starts_with(&prefix)) {
        portions.push(base);
    }
    None
}
