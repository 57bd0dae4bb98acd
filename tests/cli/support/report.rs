//! The JSON output as a caller sees it. A failed assertion prints the whole report.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;

use super::Outcome;

pub struct Report {
    pub code: i32,
    pub findings: Vec<Finding>,
    pub json: Value,
}

#[derive(Debug, PartialEq, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub severity: String,
    pub subject: String,
    pub message: String,
    pub files: Vec<String>,
    pub roots: Vec<String>,
    /// The whole finding, for the fields not named here.
    #[serde(skip)]
    pub json: Value,
}

/// One line of `loadline ldd`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Library {
    pub name: String,
    pub path: Option<String>,
}

impl Outcome {
    /// Reads the output of `check --format json`.
    #[track_caller]
    pub fn report(&self) -> Report {
        let json = self.json();
        let Some(findings) = json["findings"].as_array() else { panic!("no findings in {self}") };
        let read = |json: &Value| match Finding::deserialize(json) {
            Ok(finding) => Finding { json: json.clone(), ..finding },
            Err(error) => panic!("{error} in {json:#}"),
        };
        Report { code: self.code, findings: findings.iter().map(read).collect(), json }
    }

    /// Reads the output of `ldd --format json`.
    #[track_caller]
    pub fn libraries(&self) -> Vec<Library> {
        match Vec::deserialize(&self.json()["libraries"]) {
            Ok(libraries) => libraries,
            Err(error) => panic!("expected libraries ({error}), got {self}"),
        }
    }
}

impl Report {
    pub fn errors(&self) -> Vec<&Finding> {
        self.with_severity("error")
    }

    pub fn warnings(&self) -> Vec<&Finding> {
        self.with_severity("warning")
    }

    pub fn notes(&self) -> Vec<&Finding> {
        self.with_severity("note")
    }

    /// The one finding of `rule`. Any other error or warning fails the test; other notes do not.
    #[track_caller]
    pub fn only(&self, rule: &str) -> &Finding {
        let counts = |finding: &&Finding| finding.rule == rule || finding.severity != "note";
        match self.findings.iter().filter(counts).collect::<Vec<_>>()[..] {
            [finding] if finding.rule == rule => finding,
            _ => panic!("expected only one {rule}, got {self}"),
        }
    }

    /// The image passes without errors or warnings. It may have notes.
    #[track_caller]
    pub fn assert_quiet(&self) -> &Self {
        let quiet = self.code == 0 && self.notes().len() == self.findings.len();
        assert!(quiet, "expected no errors or warnings, got {self}");
        self
    }

    #[track_caller]
    pub fn assert_code(&self, code: i32) -> &Self {
        assert!(self.code == code, "expected exit code {code}, got {self}");
        self
    }

    #[track_caller]
    pub fn assert_verdict(&self, verdict: &str) -> &Self {
        assert!(self.json["verdict"] == verdict, "expected the verdict {verdict}, got {self}");
        self
    }

    /// The one gap, which leaves the image unverified.
    #[track_caller]
    pub fn gap(&self, kind: &str) -> &Value {
        match &self.assert_verdict("unverified").json["gaps"].as_array().unwrap()[..] {
            [gap] if gap["kind"] == kind => gap,
            _ => panic!("expected one gap of the kind {kind}, got {self}"),
        }
    }

    fn with_severity(&self, severity: &str) -> Vec<&Finding> {
        self.findings.iter().filter(|finding| finding.severity == severity).collect()
    }
}

impl Finding {
    /// The text of the fix, or an empty string.
    pub fn fix(&self) -> &str {
        self.json["fix"]["text"].as_str().unwrap_or_default()
    }

    #[track_caller]
    pub fn assert_severity(&self, severity: &str) -> &Self {
        assert!(self.severity == severity, "expected severity {severity} in {:#}", self.json);
        self
    }

    /// Some string in the finding, in whichever field, contains `part`.
    #[track_caller]
    pub fn assert_mentions(&self, part: &str) -> &Self {
        assert!(mentions(&self.json, part), "expected {part:?} in {:#}", self.json);
        self
    }
}

fn mentions(json: &Value, part: &str) -> bool {
    match json {
        Value::String(text) => text.contains(part),
        Value::Array(items) => items.iter().any(|item| mentions(item, part)),
        Value::Object(fields) => fields.values().any(|field| mentions(field, part)),
        _ => false,
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exit code {}\n{:#}", self.code, self.json)
    }
}
