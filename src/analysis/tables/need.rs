//! The `need` key of the tables.

use serde::Deserialize;

use crate::graph::{Step, When};

/// When a file, a library or a tool is needed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Need {
    Optional,
    OnUse,
    #[default]
    Required,
}

impl Need {
    pub fn step(self) -> Step {
        Step::row(match self {
            Self::Optional => When::Guarded,
            Self::OnUse => When::OnUse,
            Self::Required => When::Always,
        })
    }
}
