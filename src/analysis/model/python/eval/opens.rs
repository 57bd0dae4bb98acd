//! Calls that open a shared library, or look for one.

use std::sync::Arc;

use super::arguments::Arguments;
use super::machine::{Eval, Machine};
use super::value::Value;
use crate::graph::GapCause;
use crate::model::python::libraries::{self, Loads, Sought};
use crate::model::python::need::{Library, Origin, Target};
use facts::base::{path, text};
use facts::python::Expr;

impl Machine<'_, '_> {
    /// `ctypes.CDLL`.
    pub(super) fn open_library(&mut self, name: &Value) -> Eval {
        // A search that has found nothing gives `None`, and then no function of the library is there.
        if let (Value::None, Some(cause), true) = (name, self.witness.clone(), self.is_own_code()) {
            self.unsurely(|machine| machine.blame(&cause));
        }
        // That opens the interpreter itself.
        if matches!(name, Value::None) || self.frame.source.origin == Origin::Standard {
            return Ok(Value::Object);
        }
        let name = name.spelled();
        if self.is_own_code() && !text::is_known(path::file_name(&name)) {
            self.gap_here(GapCause::ComputedLibrary);
        }
        let loads = self.oracle.open(&self.own_library(&name).unwrap_or(name.clone()));
        let target = Target::Library(Arc::new(Library::Opened(name)));
        if matches!(loads, Loads::NotFound | Loads::Broken) {
            return self.fail(target, Value::Named("OSError".into()));
        }
        self.need(target);
        self.risks += 1;
        Ok(Value::Object)
    }

    /// The one file of the running package that a path with an unknown directory can mean.
    fn own_library(&self, written: &str) -> Option<String> {
        let name = path::file_name(written);
        if text::is_known(written) || !text::is_known(name) {
            return None;
        }
        let package = self.modules.named(self.modules[self.frame.source.module].top())?;
        let dir = path::parent(&self.modules[package].file);
        let is_own =
            |file: &&String| path::file_name(file) == name && path::below(file, dir).is_some();
        let files: Vec<_> = self.index.survey.kin(name).iter().filter(is_own).collect();
        if let [only] = files[..] { Some(only.clone()) } else { None }
    }

    pub(super) fn find_library(&mut self, name: &Value) -> Value {
        let (Some(name), Some(host)) = (name.known(), self.oracle.host()) else {
            return Value::Unknown;
        };
        let container = self.index.container(self.index.python_tree());
        match libraries::find_library(self.index, container, host, name) {
            Sought::Found(soname) => Value::text(&soname),
            Sought::Unknown => Value::Unknown,
            Sought::NotFound => {
                let target = Target::Library(Arc::new(Library::Sought(name.to_owned())));
                self.witness = Some(self.attempt(target));
                Value::None
            }
        }
    }

    /// cffi and PyTorch open libraries through objects that compiled code makes, so those calls
    /// are told by how they are written. `None` for any other call.
    pub(super) fn open_by_method(
        &mut self,
        receiver: &Expr,
        owner: &Value,
        method: &str,
        arguments: &Arguments,
    ) -> Option<Eval> {
        let written = match receiver {
            Expr::Call(class, _) => class.last_name(),
            other => other.last_name(),
        };
        let is_in_line = matches!(owner, Value::Instance(own) if &*own.class.name == "FFI");
        match (method, written?) {
            ("load_library", "ops" | "classes") => Some(self.open_library(&arguments.at(0))),
            ("dlopen", _) if is_in_line => Some(self.open_or_find(&arguments.at(0))),
            // It is not known whether this kind of `ffi` would go on to `find_library`.
            ("dlopen", written) if written.to_ascii_lowercase().contains("ffi") => {
                let name = arguments.at(0);
                let is_file = name.spelled().contains(".so") || !text::is_known(&name.spelled());
                Some(if is_file { self.open_library(&name) } else { self.open_or_find(&name) })
            }
            _ => None,
        }
    }

    /// `FFI().dlopen` takes a file's name, and else asks `find_library`.
    fn open_or_find(&mut self, name: &Value) -> Eval {
        let Some(written) = name.known() else { return self.open_library(name) };
        let is_file = written.contains(['.', '/']);
        if written.contains('/') || (is_file && self.oracle.open(written) != Loads::NotFound) {
            return self.open_library(name);
        }
        match self.find_library(name) {
            Value::None if written.contains(".so") => self.open_library(name),
            Value::None => {
                let target = Target::Library(Arc::new(Library::Sought(written.to_owned())));
                self.fail(target, Value::Named("OSError".into()))
            }
            found => self.open_library(&found),
        }
    }
}
