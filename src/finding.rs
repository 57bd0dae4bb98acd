//! What a check has to say.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::image::LayerIndex;

/// How bad a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// An optional part, or a fact worth knowing.
    Note,
    /// It fails if used, and use is plausible.
    Warning,
    /// What the image is evidently for will fail.
    Error,
}

impl Severity {
    /// As it is spelled in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

/// How much the image depends on a file working.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Importance {
    Optional,
    OnUse,
    Required,
}

impl Importance {
    pub fn severity(self) -> Severity {
        match self {
            Self::Optional => Severity::Note,
            Self::OnUse => Severity::Warning,
            Self::Required => Severity::Error,
        }
    }
}

/// One cause, however many files it breaks.
#[derive(Clone, Debug)]
pub struct Finding {
    /// Set from the rule that returned it.
    pub rule: &'static str,
    pub severity: Severity,
    pub subject: String,
    /// Further sonames, symbols or paths with the same cause.
    pub related: Vec<String>,
    pub message: String,
    /// Who needs it, the most important first.
    pub files: Vec<String>,
    /// Every program or module that it breaks.
    pub roots: Vec<String>,
    /// How the most important root comes to need the subject, starting with that root.
    pub chain: Vec<String>,
    /// The owner of the first file.
    pub package: Option<PackageName>,
    pub details: Vec<Detail>,
    /// The host files that it holds for.
    pub hosts: Vec<String>,
    pub layer: Option<LayerIndex>,
    pub fix: Fix,
    /// Changes that may mend it, best first. One becomes the fix if analysing again proves it.
    pub remedies: Vec<Vec<Change>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PackageName {
    pub name: String,
    pub version: String,
}

impl std::fmt::Display for PackageName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.name, self.version)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Detail {
    pub label: &'static str,
    pub text: String,
}

#[derive(Clone, Debug, Default)]
pub struct Fix {
    pub text: String,
    /// Whole new values.
    pub env: BTreeMap<String, String>,
    /// To paste into a Dockerfile or a definition file.
    pub lines: Vec<String>,
    pub is_proven: bool,
}

/// A change to an image that the model can try.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Put a directory first on `LD_LIBRARY_PATH`.
    Prepend(String),
    Append(String),
    /// Take a directory off `LD_LIBRARY_PATH`.
    Drop(String),
    Set {
        name: String,
        value: String,
    },
    Link {
        path: String,
        target: String,
    },
    Remove(String),
    Ldconfig,
}

impl Change {
    /// The environment variable that it changes.
    pub fn variable(&self) -> Option<&str> {
        match self {
            Self::Prepend(_) | Self::Append(_) | Self::Drop(_) => Some("LD_LIBRARY_PATH"),
            Self::Set { name, .. } => Some(name),
            Self::Link { .. } | Self::Remove(_) | Self::Ldconfig => None,
        }
    }

    pub fn is_to_environment(&self) -> bool {
        self.variable().is_some()
    }
}

impl Finding {
    pub fn new(severity: Severity, subject: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            rule: "",
            severity,
            subject: subject.into(),
            related: Vec::new(),
            message: message.into(),
            files: Vec::new(),
            roots: Vec::new(),
            chain: Vec::new(),
            package: None,
            details: Vec::new(),
            hosts: Vec::new(),
            layer: None,
            fix: Fix::default(),
            remedies: Vec::new(),
        }
    }

    pub fn detail(mut self, label: &'static str, text: impl Into<String>) -> Self {
        self.details.push(Detail { label, text: text.into() });
        self
    }

    pub fn fix(mut self, text: impl Into<String>) -> Self {
        self.fix.text = text.into();
        self
    }

    pub fn remedy(mut self, changes: impl IntoIterator<Item = Change>) -> Self {
        self.remedies.push(changes.into_iter().collect());
        self
    }

    /// Blames a layer, if one is known.
    pub fn blame(mut self, layer: Option<LayerIndex>) -> Self {
        self.layer = layer.or(self.layer);
        self
    }

    pub fn at_most(mut self, severity: Severity) -> Self {
        self.severity = self.severity.min(severity);
        self
    }

    pub fn subjects(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.subject).chain(&self.related)
    }

    /// Whether two analyses of one image found the same thing, if only in part.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.rule == other.rule
            && self.subjects().any(|subject| other.subjects().any(|s| s == subject))
    }
}
