//! A running `loadline gate`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use super::{Response, send};
use crate::support::Outcome;

pub struct Gate {
    pub address: String,
    child: Option<Child>,
    _cache: TempDir,
}

impl Gate {
    pub fn start(upstream: &str, arguments: &[&str]) -> Self {
        let cache = tempfile::tempdir().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_loadline"));
        command.args(["gate", "--listen", "127.0.0.1:0", "--upstream", upstream]).args(arguments);
        command.env_clear().env("XDG_CACHE_HOME", cache.path());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut greeting = String::new();
        BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut greeting).unwrap();
        let origin = greeting.split_once("listening on ").unwrap_or_else(|| panic!("{greeting}")).1;
        Self {
            address: origin.trim().split_once("://").unwrap().1.into(),
            child: Some(child),
            _cache: cache,
        }
    }

    pub fn get(&self, path: &str) -> Response {
        send(&self.address, "GET", path, &[], b"")
    }

    pub fn put(&self, reference: &str, manifest: &[u8]) -> Response {
        send(&self.address, "PUT", &format!("/v2/team/app/manifests/{reference}"), &[], manifest)
    }

    pub fn terminate(&self) {
        kill_process(Pid::from_child(self.child.as_ref().unwrap()), Signal::TERM).unwrap();
    }

    /// Waits for a clean exit, and returns the log.
    pub fn wait(mut self) -> Vec<Value> {
        let outcome = Outcome::from(self.child.take().unwrap().wait_with_output().unwrap());
        outcome
            .assert_code(0)
            .stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn stop(self) -> Vec<Value> {
        self.terminate();
        self.wait()
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take() {
            child.kill().ok();
            child.wait().ok();
        }
    }
}
