//! The images and assertions that most tests of rules share.

use tempfile::{NamedTempFile, TempPath};

use super::{Elf, Finding, Image, Layer, Report};

/// Where `Image::app` puts its program.
pub const APP: &str = "/app/main";
/// A directory that glibc's loader searches by default.
pub const SYSTEM: &str = "/usr/lib/x86_64-linux-gnu";
pub const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

/// A file that is deleted on drop.
pub fn text_file(text: &str) -> TempPath {
    let path = NamedTempFile::new().unwrap().into_temp_path();
    std::fs::write(&path, text).unwrap();
    path
}

impl Layer {
    /// A file that is named after its soname.
    pub fn library(self, directory: &str, elf: Elf) -> Self {
        self.file(&format!("{directory}/{}", elf.soname.as_ref().unwrap()), &elf)
    }
}

impl Image {
    /// Adds a layer with a program, and makes that the entry point.
    pub fn app(self, program: impl Into<Vec<u8>>) -> Self {
        self.executable(APP, program).entrypoint(&[APP])
    }

    /// Adds a layer with one file.
    pub fn file(self, path: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.layer(Layer::new().file(path, bytes))
    }

    /// Adds a layer with one program.
    pub fn executable(self, path: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.layer(Layer::new().executable(path, bytes))
    }

    /// Adds a layer with sound programs of these names in `/usr/bin`.
    pub fn tools(self, names: &str) -> Self {
        let add =
            |layer: Layer, name| layer.executable(&format!("/usr/bin/{name}"), Elf::program());
        self.layer(names.split(' ').fold(Layer::new(), add))
    }

    /// Adds a layer with one library.
    pub fn library(self, directory: &str, elf: Elf) -> Self {
        self.layer(Layer::new().library(directory, elf))
    }

    /// Adds a layer with libraries that have nothing but a soname.
    pub fn libraries(self, directory: &str, sonames: &[&str]) -> Self {
        let add = |layer: Layer, soname: &&str| layer.library(directory, Elf::library(soname));
        self.layer(sonames.iter().fold(Layer::new(), add))
    }

    /// Checks against hosts, each given as the text of its file.
    #[track_caller]
    pub fn check_on(&self, hosts: &[&str], arguments: &[&str]) -> Report {
        let files: Vec<_> = hosts.iter().map(|host| text_file(host)).collect();
        let flags = files.iter().flat_map(|file| ["--host", file.to_str().unwrap()]);
        self.check(&flags.chain(arguments.iter().copied()).collect::<Vec<_>>())
    }

    /// Checks with the environment that a finding proposes.
    #[track_caller]
    pub fn check_with_fix(&self, finding: &Finding, arguments: &[&str]) -> Report {
        let Some(env) = finding.json["fix"]["env"].as_object() else {
            panic!("expected fix.env in {:#}", finding.json)
        };
        let flags: Vec<_> =
            env.keys().map(|name| format!("--env={name}={}", finding.env(name))).collect();
        self.check(&[&flags.iter().map(String::as_str).collect::<Vec<_>>(), arguments].concat())
    }
}

impl Report {
    /// The one error, beside which there are only notes.
    #[track_caller]
    pub fn error(&self, rule: &str, subject: &str) -> &Finding {
        self.assert_code(1).only_above_notes(rule).assert_severity("error").assert_subject(subject)
    }

    /// The one warning, beside which there are only notes.
    #[track_caller]
    pub fn warning(&self, rule: &str, subject: &str) -> &Finding {
        self.assert_code(0)
            .only_above_notes(rule)
            .assert_severity("warning")
            .assert_subject(subject)
    }

    /// The error of a rule, among others.
    #[track_caller]
    pub fn error_of(&self, rule: &str) -> &Finding {
        let found = self.errors().into_iter().find(|finding| finding.rule == rule);
        found.unwrap_or_else(|| panic!("expected an error of {rule}, got {self}"))
    }

    /// `only`, which must be a note about `subject`.
    #[track_caller]
    pub fn note(&self, rule: &str, subject: &str) -> &Finding {
        self.assert_code(0).only(rule).assert_severity("note").assert_subject(subject)
    }

    /// Not even a note.
    #[track_caller]
    pub fn assert_empty(&self) {
        assert!(self.code == 0 && self.findings.is_empty(), "expected no findings, got {self}");
    }

    #[track_caller]
    fn only_above_notes(&self, rule: &str) -> &Finding {
        match [self.errors(), self.warnings()].concat()[..] {
            [finding] if finding.rule == rule => finding,
            _ => panic!("expected one {rule} beside any notes, got {self}"),
        }
    }
}

impl Finding {
    /// The value that the fix gives a variable, or an empty string.
    pub fn env(&self, name: &str) -> &str {
        self.json["fix"]["env"][name].as_str().unwrap_or_default()
    }

    #[track_caller]
    pub fn assert_subject(&self, subject: &str) -> &Self {
        self.assert_field("/subject", subject)
    }

    #[track_caller]
    pub fn assert_files(&self, files: &[&str]) -> &Self {
        self.assert_field("/files", files)
    }

    #[track_caller]
    pub fn assert_roots(&self, roots: &[&str]) -> &Self {
        self.assert_field("/roots", roots)
    }

    #[track_caller]
    pub fn assert_layer(&self, index: usize) -> &Self {
        self.assert_field("/layer/index", index)
    }

    /// The lines for a recipe, which were not tried since they install something.
    #[track_caller]
    pub fn assert_untried_lines(&self, lines: &[&str]) -> &Self {
        self.assert_field("/fix/lines", lines).assert_field("/fix/proven", false)
    }

    /// The lines of a proven fix, or that there are none.
    #[track_caller]
    pub fn assert_lines(&self, lines: &[&str]) -> &Self {
        self.assert_field("/fix/lines", lines).assert_field("/fix/proven", !lines.is_empty())
    }

    #[track_caller]
    pub fn assert_fix(&self, part: &str) -> &Self {
        assert!(self.fix().contains(part), "expected {part:?} in the fix of {:#}", self.json);
        self
    }

    #[track_caller]
    pub fn assert_field(&self, pointer: &str, value: impl Into<serde_json::Value>) -> &Self {
        let value = value.into();
        let is_equal = self.json.pointer(pointer) == Some(&value);
        assert!(is_equal, "expected {value} at {pointer} in {:#}", self.json);
        self
    }
}
