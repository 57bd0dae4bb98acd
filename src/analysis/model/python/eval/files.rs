//! `os.path` and `pathlib`, as they answer for the image's files.

use std::sync::Arc;

use super::arguments::Arguments;
use super::machine::Machine;
use super::operators::joined;
use super::value::{Shape, Value};
use crate::model::python::need::{Library, Target};
use facts::base::path;
use facts::base::text::{self, UNKNOWN};

impl Machine<'_, '_> {
    /// `None` if it is none of those that are known.
    pub(super) fn file_function(&mut self, name: &str, arguments: &Arguments) -> Option<Value> {
        let first = || arguments.at(0).spelled();
        let all =
            || arguments.in_order().fold(String::new(), |dir, it| joined(&dir, &it.spelled()));
        Some(
            match name.strip_prefix("os.path.").or(name.strip_prefix("posixpath.")).unwrap_or(name)
            {
                "pathlib.Path" | "pathlib.PurePath" | "pathlib.PosixPath" => {
                    Value::path(&plain(&all()))
                }
                "pathlib.Path.cwd" => Value::path(&self.process.environ.cwd),
                "os.getcwd" => Value::text(&self.process.environ.cwd),
                "os.fspath" | "normcase" => Value::text(&first()),
                "os.chdir" if !self.here.is_exploring && self.is_for_own_code() => {
                    let dir =
                        if self.is_sure() { self.absolute(&first()) } else { UNKNOWN.to_string() };
                    self.process.environ.cwd = dir;
                    Value::None
                }
                "join" => Value::text(&all()),
                "dirname" => Value::text(&directory_of(&first())),
                "basename" => Value::text(path::file_name(&first())),
                "split" => {
                    let (dir, name) =
                        (directory_of(&first()), path::file_name(&first()).to_owned());
                    Value::tuple(vec![Value::text(&dir), Value::text(&name)])
                }
                "abspath" => Value::text(&self.absolute(&first())),
                "normpath" if first().starts_with('/') => Value::text(&self.absolute(&first())),
                "realpath" => Value::text(&self.resolved(&first())),
                test @ ("exists" | "isfile" | "isdir") => self.file_test(&first(), test),
                _ => return None,
            },
        )
    }

    pub(super) fn path_attribute(&self, own: &str, name: &str) -> Value {
        let parent = |own: &str| plain(&directory_of(own));
        match name {
            "parent" => Value::path(&parent(own)),
            "name" => Value::text(path::file_name(own)),
            "parents" if own.starts_with('/') && text::is_known(own) => {
                let dirs = std::iter::successors(Some(own.to_owned()), |it| {
                    (it != "/").then(|| parent(it))
                });
                Value::collection(
                    Shape::Tuple,
                    dirs.skip(1).map(|it| Value::path(&it)).collect(),
                    false,
                )
            }
            _ => Value::Unknown,
        }
    }

    pub(super) fn path_method(&mut self, own: &str, name: &str, arguments: &Arguments) -> Value {
        if ["write_", "chmod", "open", "symlink_to"].iter().any(|it| name.starts_with(it)) {
            self.note_paths([&Value::path(own)].into_iter());
        }
        let below =
            |dir: String| arguments.in_order().fold(dir, |dir, it| joined(&dir, &it.spelled()));
        match name {
            "resolve" => Value::path(&self.resolved(own)),
            "absolute" => Value::path(&joined(&self.process.environ.cwd, own)),
            "joinpath" => Value::path(&below(own.to_owned())),
            "with_name" => Value::path(&below(directory_of(own))),
            "as_posix" => Value::text(own),
            "exists" => self.file_test(own, "exists"),
            "is_file" => self.file_test(own, "isfile"),
            "is_dir" => self.file_test(own, "isdir"),
            _ => Value::Unknown,
        }
    }

    pub(super) fn absolute(&self, written: &str) -> String {
        let file = joined(&self.process.environ.cwd, written);
        if text::is_known(&file) { path::clean(&file) } else { file }
    }

    pub(super) fn resolved(&self, written: &str) -> String {
        let file = joined(&self.process.environ.cwd, written);
        if text::is_known(&file) { self.index.image.tree.real_path(&file) } else { file }
    }

    /// Most files that the image lacks may be there when it runs. A library is taken not to be.
    fn file_test(&mut self, written: &str, test: &str) -> Value {
        let file = self.resolved(written);
        if !text::is_known(&file) || written.is_empty() {
            return Value::Unknown;
        }
        if let Some(node) = self.index.image.tree.node(&file) {
            return Value::Bool(test == "exists" || node.is_directory() == (test == "isdir"));
        }
        let name = path::file_name(&file);
        let is_mounted =
            self.index.options.mounts.iter().any(|dir| path::below(&file, dir).is_some());
        let is_drivers = self.index.tables.driver_library(name).is_some();
        if path::split_soname(name).is_none() || is_mounted || is_drivers {
            return Value::Unknown;
        }
        self.witness = Some(self.attempt(Target::Library(Arc::new(Library::Opened(file)))));
        Value::Bool(false)
    }
}

/// As `os.path.dirname` has it.
fn directory_of(file: &str) -> String {
    match file.rsplit_once('/') {
        _ if !text::is_known(path::file_name(file)) => UNKNOWN.to_string(),
        Some(("", _)) => "/".to_owned(),
        Some((dir, _)) => dir.to_owned(),
        None => String::new(),
    }
}

/// As `pathlib` spells a path.
fn plain(file: &str) -> String {
    match file.trim_end_matches('/') {
        "" if file.is_empty() => ".".to_owned(),
        "" => "/".to_owned(),
        trimmed => trimmed.to_owned(),
    }
}
