//! The parts of the standard library that decide what gets imported. Most of its code is only
//! followed for its own imports, and all other code sees it through these.

use super::arguments::Arguments;
use super::containers::Shape;
use super::exception::Exception;
use super::machine::{Eval, Machine};
use super::objects::Native;
use super::value::{Value, is_definition};
use super::{metadata, patterns};
use crate::graph::GapCause;
use facts::base::path;
use facts::base::text::UNKNOWN;
use facts::elf::Class;

impl Machine<'_, '_> {
    /// The value of a dotted name, for CPython on Linux.
    pub(super) fn named(&mut self, name: &str) -> Value {
        let version = self.pairing.build.version.as_ref();
        match name {
            _ if self.heap.patched.contains(name) => Value::Unknown,
            "sys.platform" if version.is_some_and(|version| version.major() == 2) => {
                Value::text("linux2")
            }
            "sys.platform" => Value::text("linux"),
            "os.name" => Value::text("posix"),
            "os.sep" | "os.path.sep" => Value::text("/"),
            "os.defpath" => Value::text("/bin:/usr/bin"),
            "os.pathsep" | "os.path.pathsep" => Value::text(":"),
            "os.curdir" | "os.path.curdir" => Value::text("."),
            "os.pardir" | "os.path.pardir" => Value::text(".."),
            "sys.implementation.name" => Value::text("cpython"),
            "sys.prefix" | "sys.exec_prefix" => Value::text(&self.process.search.prefix),
            "sys.executable" => Value::text(&self.pairing.interpreter),
            "sys.maxsize" if self.index.abi.class == Class::Bits64 => Value::Int(i64::MAX),
            "sys.version_info" => version.map_or(Value::Unknown, |version| {
                let mut parts =
                    vec![Value::Int(version.major().into()), Value::Int(version.minor().into())];
                parts.resize(5, Value::Unknown);
                Value::tuple(parts)
            }),
            "sys.version" => {
                version.map_or(Value::Unknown, |it| Value::text(&format!("{it}.{UNKNOWN}")))
            }
            // A library's module is only run once for all starts, so it must not see their arguments.
            "sys.argv" if self.is_for_application() && !self.process.arguments.is_empty() => {
                self.here.has_read_settings |= self.process.arguments.len() > 1;
                self.process.argv.clone()
            }
            _ if let Some(flag) = name.strip_prefix("re.").and_then(patterns::flag) => flag,
            _ if let Some(value) = metadata::named(name) => value,
            "os.error" | "socket.error" => Value::Named("OSError".into()),
            _ => match name.strip_prefix("builtins.") {
                Some(builtin) => super::builtins::named(&builtin.into()),
                None => Value::Named(name.into()),
            },
        }
    }

    /// Without any argument, it is open which ones the user gives to code that counts them itself.
    pub(super) fn note_use_of_arguments(&mut self, value: &Value) {
        if self.process.arguments.len() == 1
            && self.is_own_code()
            && value.is_same(&self.process.argv)
        {
            value.open();
        }
    }

    pub(super) fn standard_call(&mut self, name: &str, arguments: &Arguments) -> Eval {
        let first = arguments.at(0);
        let answer = match name.strip_prefix("importlib.metadata.") {
            Some(function) => self.metadata_function(function, arguments),
            None => self.helper_function(name, arguments),
        };
        let answer = answer.or_else(|| self.file_function(name, arguments).map(Ok));
        let answer = answer.or_else(|| self.writing_function(name, arguments));
        let answer = answer.or_else(|| self.loader_function(name, arguments));
        if let Some(answer) = answer.or_else(|| self.start_program(name, arguments)) {
            return answer;
        }
        Ok(match name {
            "sys.exit" | "os._exit" => return Err(self.exit(arguments)),
            "os.abort" => return Err(self.raise(Value::Named("SystemExit".into()))),
            "importlib.import_module" => return self.import_module(arguments),
            "importlib.__import__" => return self.builtin_import(arguments),
            "runpy.run_module"
            | "runpy.run_path"
            | "importlib.util.spec_from_file_location"
            | "pkgutil.resolve_name"
            | "logging.config.fileConfig"
            | "pydoc.locate"
            | "imp.load_source"
            | "imp.load_module"
            | "importlib.machinery.SourceFileLoader" => self.gap_here(GapCause::ComputedImport),
            "asyncio.create_subprocess_exec" | "asyncio.create_subprocess_shell" | "pty.spawn" => {
                self.gap_here(GapCause::ComputedCommand)
            }
            _ if name.starts_with("os.spawn") || name.starts_with("os.posix_spawn") => {
                self.gap_here(GapCause::ComputedCommand)
            }
            "ctypes.CDLL"
            | "ctypes.PyDLL"
            | "ctypes.cdll.LoadLibrary"
            | "ctypes.pydll.LoadLibrary" => {
                return self.open_library(&arguments.get(0, "name").unwrap_or_default());
            }
            "ctypes.util.find_library" => self.find_library(&first),
            "sys._getframe" => {
                let depth =
                    arguments.get(0, "depth").map_or(Some(0), |it| usize::try_from(it.int()?).ok());
                let frames = std::iter::once(&self.frame).chain(self.callers.iter().rev());
                let frame =
                    depth.and_then(|depth| frames.take(1 + self.here.calls.len()).nth(depth));
                frame.map_or(Value::Unknown, |it| Value::native(Native::Frame(it.source.module)))
            }
            "sysconfig.get_path" if first.known() == Some("scripts") && arguments.len() == 1 => {
                Value::text(path::parent(&self.pairing.interpreter))
            }
            "platform.python_version" => self.named("sys.version"),
            "struct.calcsize"
                if first.known() == Some("P") && self.index.abi.class == Class::Bits64 =>
            {
                Value::Int(8)
            }
            "platform.system" => Value::text("Linux"),
            "platform.python_implementation" => Value::text("CPython"),
            "platform.machine" => {
                self.index.abi.architecture().map_or(Value::Unknown, |it| Value::text(it.uname))
            }
            "os.getenv" | "os.environ.get" => match self.variable_of_process(&first) {
                Value::None => arguments.get(1, "default").unwrap_or(Value::None),
                value => value,
            },
            "os.environ.setdefault" => {
                if matches!(self.variable_of_process(&first), Value::None) {
                    self.set_variable(&first, &arguments.at(1));
                }
                Value::Unknown
            }
            "os.environ.update" => {
                let (pairs, is_open) = self.updates(arguments);
                pairs.iter().for_each(|(name, value)| self.set_variable(name, value));
                self.process.is_environ_unknown |= is_open && !self.here.is_exploring;
                Value::Unknown
            }
            "os.putenv" => {
                self.set_variable(&first, &arguments.at(1));
                Value::None
            }
            "os.environ.pop" | "os.unsetenv" => {
                self.unset_variable(&first);
                Value::Unknown
            }
            "os.environ.copy" => self.copy_of_environ(),
            "os.environ.items" | "os.environ.keys" => {
                let copy = self.copy_of_environ();
                return self.builtin_method(&copy, &name["os.environ.".len()..], arguments);
            }
            "contextlib.chdir" => {
                self.process.is_cwd_unknown |= self.is_own_code();
                Value::Unknown
            }
            "shlex.split"
                if let Some(line) = first.known().filter(|it| !it.contains(['\'', '"', '\\'])) =>
            {
                Value::collection(
                    Shape::List,
                    line.split_whitespace().map(Value::text).collect(),
                    false,
                )
            }
            "importlib.resources.files" if first.known().is_some() && self.is_own_code() => {
                self.import(&first.spelled())?;
                Value::Unknown
            }
            "sys.modules.get" => {
                self.entry_of_modules(&first).or(arguments.get(1, "").unwrap_or(Value::None))
            }
            // After these, a module may be other than its code says.
            _ if self.is_own_code()
                && (name.starts_with("unittest.mock.patch") || name == "importlib.reload") =>
            {
                self.here.may_have_exited = true;
                self.unknown_call(arguments)
            }
            "shutil.which" => self.which(arguments),
            _ => {
                self.call_on_import_system(name, arguments);
                self.unknown_call(arguments);
                if is_definition(name) { Value::Something } else { Value::Unknown }
            }
        })
    }

    pub(super) fn exit(&mut self, arguments: &Arguments) -> Exception {
        let status = arguments.get(0, "status").unwrap_or(Value::None);
        if matches!(status, Value::None | Value::Int(0)) {
            return Exception::success();
        }
        // In `sys.exit(main())`, a failure within `main` is what gave the status.
        let witness = self.witness.take().filter(|_| status.truth() == Some(true));
        let outer_cause = self.frame.cause.clone();
        self.frame.cause = witness.or(outer_cause.clone());
        let exception = self.raise(Value::Named("SystemExit".into()));
        self.frame.cause = outer_cause;
        // An unknown status is most often that of a `main` which has done its work.
        let site = exception.site.clone().filter(|_| status.truth() == Some(true));
        Exception { site, ..exception }
    }

    /// The value of an environment variable, which is `None` if it is not set.
    pub(super) fn variable_of_process(&mut self, name: &Value) -> Value {
        let Some(name) = name.plain().known() else { return Value::Unknown };
        self.here.has_read_settings |= self.is_for_application();
        self.read_variables.insert(name.to_owned());
        match self.process.environ.vars.get(name) {
            Some(value) => Value::text(value),
            None if self.process.is_environ_unknown && self.is_own_code() => Value::Unknown,
            None if self.is_own_code() && self.container().may_be_given(name) => Value::Unknown,
            None => Value::None,
        }
    }

    pub(super) fn unset_variable(&mut self, name: &Value) {
        match name.known() {
            Some(name) if self.is_sure() => self.process.environ.vars.remove(name),
            Some(own) if self.process.environ.vars.contains_key(own) => {
                self.set_variable(name, &Value::Unknown)
            }
            _ => {}
        }
    }

    pub(super) fn set_variable(&mut self, name: &Value, value: &Value) {
        let value = if self.is_sure() { value.spelled() } else { UNKNOWN.to_string() };
        if let Some(name) = name.known()
            && self.is_own_code()
        {
            let known = self.own_variables.entry(name.to_owned()).or_insert_with(|| value.clone());
            if *known != value {
                *known = UNKNOWN.to_string();
            }
        }
        match name.known() {
            _ if self.here.is_exploring => {}
            Some(name) => self.process.environ.vars.insert(name.to_owned(), value),
            None => self.process.is_environ_unknown = true,
        }
    }
}
