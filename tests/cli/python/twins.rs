//! Programs that use a package, for loadline to judge and for Python to run.

use std::fs;
use std::process::Command;

use super::application;
use crate::support::*;

/// The files of the package `zoo`, and programs with what each lacks. One that works lacks "".
pub struct Twins {
    pub files: &'static [(&'static str, &'static str)],
    pub programs: &'static [(&'static str, &'static str)],
}

impl Twins {
    fn misjudged(&self) -> Vec<String> {
        let mut wheel = Wheel::new("zoo", "1.0");
        for (file, source) in self.files {
            wheel = wheel.file(file, *source);
        }
        let mut wrong = Vec::new();
        for (program, lacked) in self.programs {
            let report = application(program).wheel(wheel.clone()).check(&[]);
            let is_right = match (&report.errors()[..], report.warnings().len()) {
                ([], 0) => lacked.is_empty(),
                ([only], 0) => !lacked.is_empty() && only.subject.ends_with(lacked),
                _ => false,
            };
            if !is_right {
                wrong.push(format!("{program}\n{report}"));
            }
        }
        wrong
    }

    fn mislabelled(&self) -> Vec<String> {
        let dir = tempfile::tempdir().unwrap();
        let record = ("zoo-1.0.dist-info/METADATA", "Name: zoo\nVersion: 1.0\n");
        for (file, source) in self.files.iter().chain([&record]) {
            let file = dir.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, source).unwrap();
        }
        let mut wrong = Vec::new();
        for (program, lacked) in self.programs {
            let mut python = Command::new("python3");
            let run = python.args(["-B", "-c", program]).current_dir(&dir).output().unwrap();
            let said = String::from_utf8_lossy(&run.stderr);
            if run.status.success() != lacked.is_empty() || !said.contains(lacked) {
                wrong.push(format!("{program}\n{said}"));
            }
        }
        wrong
    }
}

#[track_caller]
pub fn assert_judged(twins: &Twins) {
    let wrong = twins.misjudged();
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[track_caller]
pub fn assert_real(all: &[&Twins]) {
    let wrong: Vec<_> = all.iter().flat_map(|twins| twins.mislabelled()).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}
