//! `os.path` and `pathlib`, as they answer for the image's files.

use std::sync::Arc;

use super::arguments::Arguments;
use super::containers::Shape;
use super::machine::{Eval, Machine};
use super::operators::joined;
use super::value::Value;
use crate::launch::Written;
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
                "os.chdir" if !self.here.is_exploring && self.is_for_application() => {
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
                "splitext" if let Some(file) = arguments.at(0).known() => {
                    let (stem, suffix) = file.split_at(file.len() - suffix_of(file).len());
                    Value::texts(Shape::Tuple, [stem, suffix])
                }
                "isabs" if !first().starts_with(UNKNOWN) => Value::Bool(first().starts_with('/')),
                "expanduser" => Value::text(&self.expanded(&first())),
                "pathlib.Path.home" => Value::path(&self.expanded("~")),
                "os.access"
                    if let Some(node) = self.index.python_tree().node(&self.resolved(&first())) =>
                {
                    let is_open_to_all = node.access.mode & 0o555 == 0o555;
                    let asks_to_write = arguments
                        .at(1)
                        .int()
                        .map_or(arguments.at(1).is_named("os.W_OK"), |mode| mode & 2 != 0);
                    Value::truth_of((is_open_to_all && !asks_to_write).then_some(true))
                }
                "abspath" => Value::text(&self.absolute(&first())),
                "normpath" if first().starts_with('/') => Value::text(&self.absolute(&first())),
                "realpath" => Value::text(&self.resolved(&first())),
                test @ ("exists" | "isfile" | "isdir") => self.file_test(&first(), test),
                _ => return None,
            },
        )
    }

    pub(super) fn path_attribute(&self, own: &str, name: &str) -> Option<Value> {
        let parent = |own: &str| plain(&directory_of(own));
        Some(match name {
            "suffix" if text::is_known(own) => Value::text(suffix_of(own)),
            "stem" if text::is_known(own) => {
                Value::text(path::file_name(&own[..own.len() - suffix_of(own).len()]))
            }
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
            "suffix" | "suffixes" | "stem" | "parents" | "parts" | "root" | "drive" | "anchor" => {
                Value::Unknown
            }
            _ => return None,
        })
    }

    /// `os.path.expanduser`.
    fn expanded(&mut self, file: &str) -> String {
        let Some(rest) = file.strip_prefix('~') else { return file.to_owned() };
        self.read_variables.insert("HOME".to_owned());
        match self.process.environ.vars.get("HOME") {
            Some(home) if rest.is_empty() || rest.starts_with('/') => {
                path::join(home, rest.trim_start_matches('/'))
            }
            _ => format!("{UNKNOWN}{rest}"),
        }
    }

    pub(super) fn path_method(&mut self, own: &str, name: &str, arguments: &Arguments) -> Eval {
        if ["write_", "chmod", "open", "symlink_to"].iter().any(|it| name.starts_with(it)) {
            self.note_paths([&Value::path(own)].into_iter());
        }
        let below =
            |dir: String| arguments.in_order().fold(dir, |dir, it| joined(&dir, &it.spelled()));
        Ok(match name {
            "mkdir" => return self.write_to(own, Written::Directory),
            "write_text" | "write_bytes" | "touch" => return self.write_to(own, Written::File),
            "open" => return self.open_file(&Value::path(own), arguments.get(0, "mode")),
            "expanduser" => Value::path(&self.expanded(own)),
            "resolve" => Value::path(&self.resolved(own)),
            "absolute" => Value::path(&joined(&self.process.environ.cwd, own)),
            "joinpath" => Value::path(&below(own.to_owned())),
            "with_name" => Value::path(&below(directory_of(own))),
            "as_posix" => Value::text(own),
            "is_symlink"
                if let Some(entry) = self.index.python_tree().entry(&self.absolute(own)) =>
            {
                Value::Bool(entry.link_target().is_some())
            }
            "exists" => self.file_test(own, "exists"),
            "is_file" => self.file_test(own, "isfile"),
            "is_dir" => self.file_test(own, "isdir"),
            _ => Value::Unknown,
        })
    }

    pub(super) fn absolute(&self, written: &str) -> String {
        let file = joined(&self.process.environ.cwd, written);
        if text::is_known(&file) { path::clean(&file) } else { file }
    }

    pub(super) fn resolved(&self, written: &str) -> String {
        let file = joined(&self.process.environ.cwd, written);
        if text::is_known(&file) { self.index.python_tree().real_path(&file) } else { file }
    }

    /// Most files that the image lacks may be there when it runs. A library is taken not to be.
    fn file_test(&mut self, written: &str, test: &str) -> Value {
        let file = self.resolved(written);
        if !text::is_known(&file) || written.is_empty() {
            return Value::Unknown;
        }
        if let Some(node) = self.index.python_tree().node(&file) {
            return Value::Bool(test == "exists" || node.is_directory() == (test == "isdir"));
        }
        let name = path::file_name(&file);
        let is_mounted = self.container().mount_of(&file).is_some();
        let is_drivers = self.index.tables.driver_library(name).is_some();
        if path::split_soname(name).is_none() || is_mounted || is_drivers {
            return Value::Unknown;
        }
        self.witness = Some(self.attempt(Target::Library(Arc::new(Library::Opened(file)))));
        Value::Bool(false)
    }
}

/// With its dot. A name that only starts with a dot has none.
fn suffix_of(file: &str) -> &str {
    let name = path::file_name(file).trim_start_matches('.');
    name.rfind('.').map_or("", |dot| &name[dot..])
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
