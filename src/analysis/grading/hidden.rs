//! The faults that are in no finding, and why.

use derive_more::Display;

use crate::graph::{Fault, Likelihood, NodeId, Paths};

#[derive(Clone, Debug)]
pub struct Hidden {
    pub rule: &'static str,
    pub fault: Fault,
    pub reason: Reason,
}

/// Each text completes "it is not reported, since ...".
#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub enum Reason {
    #[display("the rule only looks at {_0}")]
    BelowFloor(Floor),
    #[display("the {rule} finding about {subject} covers it")]
    Covered { rule: &'static str, subject: String },
    #[display("a package's script was followed without the arguments that it is meant for")]
    PackagesScript,
    #[display("the entry point is not sure to get there")]
    NotSureFromEntry,
    #[display("the image is sure to use another one")]
    AnotherIsSure,
}

/// How likely the way to a fault must be for a rule to report it at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum Floor {
    #[display("everything")]
    None,
    #[display("what something leads to")]
    Reached,
    #[display("what something may use")]
    Possible,
    #[display("what ordinary use may well get to")]
    Plausible,
    #[display("what the image cannot work without")]
    Sure,
}

impl Floor {
    pub(super) fn admit(self, paths: &Paths, node: NodeId) -> Result<(), Reason> {
        let is_met = match self {
            Self::None => true,
            Self::Reached => paths.reaches(node),
            Self::Possible => paths.likelihood(node) >= Likelihood::Possible,
            Self::Plausible => paths.likelihood(node) >= Likelihood::Plausible,
            Self::Sure => paths.likelihood(node) == Likelihood::Sure,
        };
        if is_met { Ok(()) } else { Err(Reason::BelowFloor(self)) }
    }
}
