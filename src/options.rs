//! Everything that the user can say about how an image is to be judged.

use std::str::FromStr;

use crate::finding::Severity;
use crate::host::Target;
use crate::launch::Override;
use crate::policy::Policy;
use crate::tables::Tables;

#[derive(Clone, Debug)]
pub struct Options {
    pub env: Vec<Override>,
    /// More programs that must work.
    pub entries: Vec<String>,
    pub expectations: Vec<Expectation>,
    /// Directories that are filled at run time.
    pub mounts: Vec<String>,
    /// At least one; it may say nothing.
    pub targets: Vec<Target>,
    pub tables: Tables,
    pub fail_on: FailOn,
    pub policy: Policy,
}

impl Options {
    pub fn new(tables: Tables) -> Self {
        Self {
            env: Vec::new(),
            entries: Vec::new(),
            expectations: Vec::new(),
            mounts: Vec::new(),
            targets: vec![Target::default()],
            tables,
            fail_on: FailOn::Error,
            policy: Policy::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FailOn {
    Error,
    Warning,
    Never,
}

impl FailOn {
    pub fn is_met_by(self, severity: Severity) -> bool {
        match self {
            Self::Error => severity >= Severity::Error,
            Self::Warning => severity >= Severity::Warning,
            Self::Never => false,
        }
    }
}

/// Which copy of a library must win.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expectation {
    /// With or without its version.
    pub soname: String,
    pub dir: String,
}

impl FromStr for Expectation {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once('=') {
            Some((soname, dir)) if !soname.is_empty() && dir.starts_with('/') => {
                Ok(Self { soname: soname.to_owned(), dir: crate::base::path::clean(dir) })
            }
            _ => Err(
                "expected SONAME=DIR with an absolute DIR, such as libcudart.so.11.0=/opt/sim/lib"
                    .to_owned(),
            ),
        }
    }
}
