//! `importlib.metadata`: the installed packages' versions and entry points.

use std::rc::Rc;
use std::sync::Arc;

use super::arguments::Arguments;
use super::containers::Shape;
use super::exception::NO_RECORD;
use super::machine::{Eval, Machine};
use super::objects::Native;
use super::value::Value;
use crate::graph::GapCause;
use crate::launch::Sought;
use crate::model::python::need::{Absence, Absent};
use facts::base::path;
use facts::image::Content;
use facts::packages::{Manager, PackageId, normalised};
use facts::python::Name;

#[derive(Clone)]
pub struct EntryPoint {
    pub package: PackageId,
    pub group: Name,
    pub name: Name,
    /// `module:object`.
    pub target: Name,
}

impl EntryPoint {
    pub fn module(&self) -> &str {
        self.target.split(':').next().unwrap_or_default().trim()
    }
}

impl Machine<'_, '_> {
    /// The wheels on `sys.path`.
    pub(super) fn distributions(&self) -> impl Iterator<Item = PackageId> {
        let is_on_path = |root: &String| self.process.search.dirs.contains(root);
        let wheels = self
            .index
            .packages
            .iter()
            .filter(move |(_, it)| it.manager == Manager::Wheel && is_on_path(&it.root));
        wheels.map(|(id, _)| id)
    }

    /// `None` for any other function.
    pub(super) fn metadata_function(&mut self, name: &str, arguments: &Arguments) -> Option<Eval> {
        let distribution = |id| Value::native(Native::Distribution(id));
        Some(Ok(match name {
            "version" | "distribution" | "metadata" | "requires" | "files" | "get_distribution" => {
                let wanted = arguments.values().next().cloned().unwrap_or_default();
                let Some(wanted) = wanted.known().filter(|it| !it.contains(['<', '>', '=', '[']))
                else {
                    return Some(Ok(Value::Unknown));
                };
                let Some(id) = self.find_distribution(wanted) else {
                    return Some(self.fail_for_record(wanted));
                };
                match name {
                    "version" => self.attribute_of_record(
                        &Value::Unknown,
                        &Native::Distribution(id),
                        "version",
                    ),
                    "distribution" | "get_distribution" => distribution(id),
                    _ => Value::Something,
                }
            }
            "distributions" if arguments.len() == 0 => {
                Value::list(self.distributions().map(distribution).collect())
            }
            "packages_distributions" => self.distributions_by_module(),
            "entry_points" => {
                let all = self.entry_points(|_| true);
                self.select_entry_points(&all, arguments)
            }
            "iter_entry_points" => {
                let all = self.entry_points(|_| true);
                let mut wanted = Arguments::default();
                wanted.keywords.extend(arguments.get(0, "group").map(|it| ("group".into(), it)));
                wanted.keywords.extend(
                    arguments
                        .get(1, "name")
                        .filter(|it| it.is_none() != Some(true))
                        .map(|it| ("name".into(), it)),
                );
                self.select_entry_points(&all, &wanted)
            }
            _ => return None,
        }))
    }

    pub(super) fn find_distribution(&self, wanted: &str) -> Option<PackageId> {
        let wanted = normalised(wanted);
        let named = self.distributions().filter(|id| self.index.packages[*id].name == wanted);
        named.min_by_key(|id| {
            self.process.search.dirs.iter().position(|dir| *dir == self.index.packages[*id].root)
        })
    }

    fn fail_for_record(&mut self, wanted: &str) -> Eval {
        let (tree, dirs) = (self.index.python_tree(), &self.process.search.dirs);
        // An egg, or a record of one file, is not among the packages.
        let stem = format!("{}-", normalised(wanted));
        let is_record = |name: &str| name.contains(".egg") || name.ends_with("-info");
        let has_other = dirs.iter().any(|dir| {
            let mut names = tree.list(dir).map(|(name, _)| name).chain([path::file_name(dir)]);
            names.any(|name| is_record(name) && normalised(name).starts_with(&stem))
        });
        if has_other || self.process.search.has_unknown_part || self.supply.own_path.is_some() {
            return Ok(Value::Unknown);
        }
        let places: Vec<_> = dirs.iter().map(|dir| path::join(dir, wanted)).collect();
        let mut doubts = self.doubts(&places, Sought::Installed);
        doubts.extend(self.process.doubt.clone());
        let dirs: Arc<[String]> = dirs.as_slice().into();
        self.fail_for(Absence { doubts, ..Absence::new(wanted, Absent::Record, dirs) })
    }

    fn distributions_by_module(&mut self) -> Value {
        let mut pairs = Vec::new();
        for package in self.distributions().map(|id| &self.index.packages[id]) {
            for claim in &package.files {
                let inside = path::below(&claim.path, &package.root).unwrap_or_default();
                let top = inside.strip_suffix("/__init__.py").or(inside.strip_suffix(".py"));
                if let Some(top) = top.filter(|top| !top.contains('/')) {
                    pairs.push((Value::text(top), Value::texts(Shape::List, [&*package.name])));
                }
            }
        }
        self.spend(pairs.len());
        // A namespace package has no file of its own in a record.
        Value::dict(pairs, true)
    }

    /// Those of all wheels, whether or not they are on the path.
    pub(super) fn all_entry_points(&self) -> &[EntryPoint] {
        self.entry_points.get_or_init(|| {
            let mut all = Vec::new();
            for (package, wheel) in self.index.packages.iter() {
                let Some(record) = &wheel.record else { continue };
                let node = self.index.python_tree().node(&path::join(record, "entry_points.txt"));
                let mut group = Name::from("");
                for line in node
                    .and_then(|it| it.content())
                    .and_then(Content::text)
                    .unwrap_or_default()
                    .lines()
                {
                    let line = line.trim();
                    if let Some(header) = line.strip_prefix('[').and_then(|it| it.strip_suffix(']'))
                    {
                        group = header.into();
                    } else if let Some((name, target)) =
                        line.split_once('=').filter(|_| !line.starts_with(['#', ';']))
                    {
                        let target = target.split('[').next().unwrap_or_default().trim().into();
                        all.push(EntryPoint {
                            package,
                            group: Rc::clone(&group),
                            name: name.trim().into(),
                            target,
                        });
                    }
                }
            }
            all
        })
    }

    fn entry_points(&mut self, is_wanted: impl Fn(PackageId) -> bool) -> Value {
        let is_on_path =
            |id: PackageId| self.process.search.dirs.contains(&self.index.packages[id].root);
        let entries = self
            .all_entry_points()
            .iter()
            .filter(|it| is_wanted(it.package) && is_on_path(it.package));
        let entries: Vec<_> =
            entries.map(|it| Value::native(Native::EntryPoint(it.clone()))).collect();
        self.spend(self.all_entry_points().len() / 16);
        Value::collection(Shape::Tuple, entries, false)
    }

    pub(super) fn select_entry_points(&mut self, entries: &Value, arguments: &Arguments) -> Value {
        let (mut entries, is_open) = entries.items();
        self.spend(entries.len() / 16);
        for (key, wanted) in &arguments.keywords {
            let (Some(wanted), "group" | "name") = (wanted.known(), &**key) else {
                return self.gap_here(GapCause::ComputedImport);
            };
            entries.retain(|entry| match entry.as_native() {
                Some(Native::EntryPoint(entry)) => {
                    **(if &**key == "group" { &entry.group } else { &entry.name }) == *wanted
                }
                _ => true,
            });
        }
        Value::collection(Shape::Tuple, entries, is_open || arguments.has_more_keywords)
    }

    /// `entries[key]`, which goes by the name, and before Python 3.12 also by the group.
    pub(super) fn entry_points_in(&mut self, entries: &Value, key: &str) -> Value {
        let (all, _) = entries.items();
        let has_name = |it: &&Value| matches!(it.as_native(), Some(Native::EntryPoint(entry)) if *entry.name == *key);
        if let Some(named) =
            all.iter().find(has_name).filter(|_| all.len() < self.all_entry_points().len())
        {
            return named.clone();
        } else if !all.iter().all(|it| matches!(it.as_native(), Some(Native::EntryPoint(_))))
            || all.is_empty()
        {
            return Value::Unknown;
        }
        let keywords = vec![("group".into(), Value::text(key))];
        self.select_entry_points(entries, &Arguments { keywords, ..Arguments::default() })
    }

    pub(super) fn attribute_of_record(
        &mut self,
        owner: &Value,
        record: &Native,
        name: &str,
    ) -> Value {
        match (record, name) {
            (Native::Distribution(id), "version") => {
                self.note_version(*id);
                Value::text(&self.index.packages[*id].version)
            }
            (Native::Distribution(id), "entry_points") => self.entry_points(|own| own == *id),
            (Native::EntryPoint(entry), "name") => Value::Str(Rc::clone(&entry.name)),
            (Native::EntryPoint(entry), "group") => Value::Str(Rc::clone(&entry.group)),
            (Native::EntryPoint(entry), "value") => Value::Str(Rc::clone(&entry.target)),
            (Native::EntryPoint(entry), "module" | "module_name") => Value::text(entry.module()),
            (Native::EntryPoint(entry), "attr") => {
                entry.target.split_once(':').map_or(Value::None, |it| Value::text(it.1.trim()))
            }
            (Native::EntryPoint(entry), "dist") => {
                Value::native(Native::Distribution(entry.package))
            }
            (Native::EntryPoint(_), "load" | "resolve") => {
                Value::native(Native::Method { receiver: owner.clone(), name: name.into() })
            }
            _ => Value::Unknown,
        }
    }

    pub(super) fn load_entry_point(&mut self, entry: &EntryPoint) -> Eval {
        let mut value = self.import(entry.module())?;
        for name in entry.target.split_once(':').into_iter().flat_map(|it| it.1.trim().split('.')) {
            value = self.attribute(&value, &name.into())?;
        }
        Ok(value)
    }
}

/// The one name of `importlib.metadata` that is more than a name.
pub fn named(name: &str) -> Option<Value> {
    (name.strip_prefix("importlib.metadata.")? == NO_RECORD).then(|| Value::Named(NO_RECORD.into()))
}

/// What stands in for a name of a package that does the same job, whose own code only reads files.
pub fn equivalent(module: &str, name: &str) -> Option<Value> {
    match (module, name) {
        ("importlib_metadata", NO_RECORD) | ("pkg_resources", "DistributionNotFound") => {
            Some(Value::Named(NO_RECORD.into()))
        }
        (
            "importlib_metadata",
            "version"
            | "distribution"
            | "distributions"
            | "entry_points"
            | "metadata"
            | "packages_distributions",
        )
        | ("pkg_resources", "get_distribution" | "iter_entry_points") => {
            Some(Value::Named(format!("importlib.metadata.{name}").into()))
        }
        _ => None,
    }
}
