//! Files and directories that code makes, where the image's user may not.

use super::arguments::Arguments;
use super::machine::{Eval, Machine};
use super::value::Value;
use crate::graph::Doubt;
use crate::launch::Sought;
use crate::model::python::need::{Absence, Absent};
use facts::base::{path, text};

/// The runtime mounts these, whatever the image has there.
const MOUNTED: [&str; 3] = ["/dev", "/proc", "/sys"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Written {
    File,
    Directory,
}

impl Machine<'_, '_> {
    /// `None` for any other function.
    pub(super) fn writing_function(&mut self, name: &str, arguments: &Arguments) -> Option<Eval> {
        let written = match name {
            "os.makedirs" | "os.mkdir" => Written::Directory,
            "logging.FileHandler" | "logging.handlers.RotatingFileHandler"
                if arguments.keyword("delay").is_none() =>
            {
                Written::File
            }
            _ => return None,
        };
        self.note_given(arguments);
        Some(self.write_to(&arguments.values().next()?.spelled(), written))
    }

    pub(super) fn open_file(&mut self, file: &Value, mode: Option<Value>) -> Eval {
        self.note_paths([file].into_iter());
        self.risks += 1;
        if mode.is_some_and(|mode| mode.known().is_some_and(|mode| mode.contains(['w', 'a', 'x'])))
        {
            self.write_to(&file.spelled(), Written::File)?;
        }
        Ok(Value::Something)
    }

    pub(super) fn write_to(&mut self, written: &str, kind: Written) -> Eval {
        let (tree, user) = (&self.index.image.tree, &self.index.account.user);
        let file = self.resolved(written);
        let is_mounted = MOUNTED.iter().any(|dir| path::below(&file, dir).is_some());
        // Under Apptainer the host's directories are where such files go.
        if user.uid == 0
            || user.is_caller()
            || !self.is_sure()
            || !text::is_known(&file)
            || is_mounted
        {
            return Ok(Value::Unknown);
        }
        let Some((barrier, node)) =
            path::ancestors(&file).find_map(|it| Some((it, tree.node(it)?)))
        else {
            return Ok(Value::Unknown);
        };
        let is_there = barrier == file && kind == Written::Directory;
        if is_there || user.can_write(node) || self.process.changes.may_have_opened(tree, barrier) {
            return Ok(Value::Unknown);
        }
        // What is mounted there has an owner of its own, as is usual for a volume.
        let doubts = self.doubts(std::slice::from_ref(&file), Sought::Installed);
        if doubts
            .iter()
            .any(|doubt| matches!(doubt, Doubt::Mount(_) | Doubt::Volume(_) | Doubt::MadeAtStart))
        {
            return Ok(Value::Unknown);
        }
        let kind = Absent::Unwritable { barrier: barrier.to_owned() };
        self.fail_for(Absence::new(&file, kind, [].into()))
    }
}
