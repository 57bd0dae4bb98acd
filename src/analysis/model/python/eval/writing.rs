//! Files and directories that code makes where its container may not, and a user without a name.

use super::arguments::Arguments;
use super::machine::{Eval, Machine};
use super::value::Value;
use crate::launch::{Barrier, Container, Sought, Written, is_run_time_path};
use crate::model::python::need::{Absence, Absent};
use facts::base::{path, text};

const TEMPORARY_VARIABLES: [&str; 3] = ["TMPDIR", "TEMP", "TMP"];
const TEMPORARY_DIRS: [&str; 3] = ["/tmp", "/var/tmp", "/usr/tmp"];
/// `getpass.getuser` reads these before it asks for the user's record.
const NAME_VARIABLES: [&str; 4] = ["LOGNAME", "USER", "LNAME", "USERNAME"];

impl<'a> Machine<'_, 'a> {
    pub(super) fn container(&self) -> Container<'a> {
        self.index.container(self.index.python_tree())
    }

    /// `None` for any other function.
    pub(super) fn writing_function(&mut self, name: &str, arguments: &Arguments) -> Option<Eval> {
        let written = match name {
            "os.makedirs" | "os.mkdir" => Written::Directory,
            "logging.FileHandler" | "logging.handlers.RotatingFileHandler"
                if arguments.keyword("delay").is_none() =>
            {
                Written::File
            }
            _ if !self.container().is_confined() => return None,
            _ => {
                return self
                    .temporary_function(name, arguments)
                    .or_else(|| self.user_function(name, arguments));
            }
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
        let file = self.resolved(written);
        self.process.has_made_directory |= kind == Written::Directory;
        let barrier = self.absent_directory(&file).or_else(|| self.barrier(&file, kind));
        match barrier.filter(|_| self.is_sure()) {
            Some(barrier) => self.refuse_write(&file, Absent::Unwritable { barrier, store: None }),
            None => Ok(Value::Unknown),
        }
    }

    /// An image by itself may count on a mount. A deployment that names a directory has said what it mounts.
    fn absent_directory(&self, file: &str) -> Option<Barrier> {
        let (dir, process) = (path::parent(file), &self.process);
        let deployment = &self.index.options.deployed.deployment;
        let mut values = deployment.env.iter().filter_map(|it| it.value.as_deref());
        let is_named = |named: &String| named != file && path::is_within(named, dir);
        let is_absent = values.any(|it| [dir, file].contains(&it.trim_end_matches('/')))
            && text::is_known(file)
            && self.is_own_code()
            && !self.container().user.is_caller()
            && !is_run_time_path(dir)
            && !self.index.python_tree().exists(dir)
            && !process.has_made_directory
            && process.spawns == 0
            && !process.named_paths.iter().any(is_named)
            && self.container().may_appear(&process.changes, dir, Sought::OwnFile).is_none();
        is_absent.then(|| Barrier::NoDirectory(dir.to_owned()))
    }

    pub(super) fn barrier(&self, file: &str, kind: Written) -> Option<Barrier> {
        self.container().barrier(&self.process.changes, self.process.uid, file, kind)
    }

    /// What keeps a new file from being made in a directory, which is made first if need be.
    pub(super) fn barrier_within(&self, dir: &str) -> Option<Barrier> {
        self.barrier(&path::join(dir, "new file"), Written::File)
    }

    pub(super) fn refuse_write(&mut self, file: &str, kind: Absent) -> Eval {
        self.fail_for(Absence::new(file, kind, [].into()))
    }

    fn temporary_function(&mut self, name: &str, arguments: &Arguments) -> Option<Eval> {
        let position = match name.strip_prefix("tempfile.")? {
            "gettempdir" | "mkdtemp" | "mkstemp" | "TemporaryDirectory" => 2,
            "NamedTemporaryFile" | "TemporaryFile" => 6,
            _ => return None,
        };
        if !self.is_sure() || !matches!(arguments.get(position, "dir"), None | Some(Value::None)) {
            return None;
        }
        let barrier = self.temporary_directory().err()?;
        Some(self.refuse_write(TEMPORARY_DIRS[0], Absent::NoTemporaryDirectory { barrier }))
    }

    /// The one that `tempfile` takes, or else what closes the usual one.
    pub(super) fn temporary_directory(&mut self) -> Result<String, Barrier> {
        let mut dirs = Vec::new();
        for name in TEMPORARY_VARIABLES {
            match self.variable_of_process(&Value::text(name)) {
                Value::None if !self.container().may_be_given(name) => {}
                Value::None => return Ok(text::UNKNOWN.to_string()),
                value => dirs.push(self.resolved(&value.spelled())),
            }
        }
        dirs.extend(TEMPORARY_DIRS.map(str::to_owned));
        dirs.push(self.process.environ.cwd.clone());
        let mut first_barrier = None;
        for dir in dirs {
            let may_be_there = !text::is_known(&dir)
                || self.index.python_tree().exists(&dir)
                || path::is_within(&dir, "/dev/shm")
                || !self.doubts(std::slice::from_ref(&dir), Sought::Installed).is_empty();
            match self.barrier_within(&dir) {
                None if may_be_there => return Ok(dir),
                barrier => first_barrier = first_barrier.or(barrier),
            }
        }
        first_barrier.map_or(Ok(text::UNKNOWN.to_string()), Err)
    }

    fn user_function(&mut self, name: &str, arguments: &Arguments) -> Option<Eval> {
        let uid = Value::Int(self.process.uid.into());
        let has_variable = match name {
            "os.getuid" | "os.geteuid" if self.is_nameless() => return Some(Ok(uid)),
            "pwd.getpwuid" if arguments.at(0).equals(&uid) == Some(true) => false,
            "getpass.getuser" => true,
            _ => return None,
        };
        if !self.is_sure() || !self.is_nameless() {
            return None;
        }
        for name in NAME_VARIABLES.into_iter().filter(|_| has_variable) {
            let is_unset = self.variable_of_process(&Value::text(name)).truth() == Some(false);
            if !is_unset || self.container().may_be_given(name) {
                return None;
            }
        }
        let raises_os_error = has_variable && self.pairing.build.is_at_least(3, 13);
        let kind = Absent::UserName { has_variable, raises_os_error };
        Some(self.fail_for(Absence::new(&self.process.uid.to_string(), kind, [].into())))
    }

    /// Whether the user is sure to have no record. A preloaded library such as nss_wrapper may add one.
    fn is_nameless(&mut self) -> bool {
        const RECORDS: &str = "/etc/passwd";
        let (container, changes) = (self.container(), &self.process.changes);
        let uid = self.process.uid.to_string();
        let mut records = container.tree.text(RECORDS).unwrap_or_default().lines();
        let is_absent = self.process.uid == container.user.uid
            && self.process.uid != 0
            && records.all(|line| line.split(':').nth(2) != Some(&uid))
            && container.may_appear(changes, RECORDS, Sought::Installed).is_none()
            // A script that can add to the file mostly does.
            && (!changes.has_run_program() || self.barrier(RECORDS, Written::File).is_some());
        is_absent && self.process.environ.var("LD_PRELOAD").is_empty()
    }
}
