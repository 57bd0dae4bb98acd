//! Runs `loadline`, and the tools that tests need.

use std::fmt;
use std::io::Write;
use std::process::{Command, Output, Stdio};
use std::thread;

use serde_json::Value;

/// Runs `loadline` with an empty environment, an empty cache and no input.
pub fn loadline(arguments: &[&str]) -> Outcome {
    Loadline::new(arguments).run()
}

/// A run of `loadline` that needs more than arguments.
#[must_use]
pub struct Loadline {
    command: Command,
    stdin: Vec<u8>,
    _cache: tempfile::TempDir,
}

pub struct Outcome {
    /// -1 if a signal ended the run.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Loadline {
    pub fn new(arguments: &[&str]) -> Self {
        let cache = tempfile::tempdir().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_loadline"));
        command.args(arguments).env_clear().env("XDG_CACHE_HOME", cache.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { command, stdin: vec![], _cache: cache }
    }

    /// Set `XDG_CACHE_HOME` to share a cache between runs.
    pub fn env(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn current_dir(mut self, directory: impl AsRef<std::path::Path>) -> Self {
        self.command.current_dir(directory);
        self
    }

    /// The bytes arrive through a pipe, which cannot seek.
    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { stdin: bytes.into(), ..self }
    }

    pub fn run(mut self) -> Outcome {
        let mut child = self.command.spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        let input = self.stdin.as_slice();
        thread::scope(|scope| {
            // A failed write only means that the command stopped reading.
            scope.spawn(move || pipe.write_all(input).ok());
            child.wait_with_output().unwrap().into()
        })
    }
}

impl Outcome {
    #[track_caller]
    pub fn assert_code(&self, code: i32) -> &Self {
        assert!(self.code == code, "expected exit code {code}, got {self}");
        self
    }

    #[track_caller]
    pub fn assert_stdout(&self, part: &str) -> &Self {
        assert!(self.stdout.contains(part), "expected {part:?} on stdout, got {self}");
        self
    }

    #[track_caller]
    pub fn assert_stderr(&self, part: &str) -> &Self {
        assert!(self.stderr.contains(part), "expected {part:?} on stderr, got {self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(json) => json,
            Err(error) => panic!("expected JSON ({error}), got {self}"),
        }
    }
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exit code {}\n-- stdout\n{}-- stderr\n{}", self.code, self.stdout, self.stderr)
    }
}

/// Runs another program for its output. The test fails if it does, or if it is not installed.
#[track_caller]
pub fn tool(command: &mut Command) -> String {
    let outcome = match command.output() {
        Ok(output) => Outcome::from(output),
        Err(error) => panic!("cannot run {command:?}: {error}"),
    };
    assert!(outcome.code == 0, "{command:?} failed with {outcome}");
    outcome.stdout
}
