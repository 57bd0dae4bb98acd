//! When something is needed. Rows, outlines of code and the edges of the graph all say it this way.

use serde::{Deserialize, Serialize};

/// When a step is taken, and what its failure does to the one who takes it. The surest comes first.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum When {
    /// Every time, and its failure is the caller's failure.
    #[default]
    Always,
    /// Every time, but the caller goes on without it, as a script without `set -e` does.
    Unchecked,
    /// For some inputs or features only, and then its failure is the caller's failure.
    OnUse,
    /// Only for an optional feature, or by a caller that is ready for its failure.
    Guarded,
}
