//! The part of a path that makes a finding less than an error.

use super::fault::{Doubt, Harm};
use super::likelihood::Likelihood;
use super::node::{ImageKind, Node, Pick, Purpose};
use super::paths::Hop;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Caveat {
    /// The path starts at something that the image is not known to be for.
    Root(Purpose),
    /// The step to the hop at this position of the path is not sure.
    Step(usize),
    /// The path goes through one of several choices, and need not.
    Choice(Pick),
    Harm(Harm),
    Doubt(Doubt),
}

impl Caveat {
    /// The first of the weakest parts of a path.
    pub(super) fn of_path(kind: ImageKind, purpose: Purpose, path: &[Hop]) -> Self {
        let mut weakest = (Likelihood::of_root(purpose, kind), Self::Root(purpose));
        for (position, hop) in path.iter().enumerate().skip(1) {
            if hop.likelihood >= weakest.0 {
                continue;
            }
            let is_step_to_blame = Likelihood::of_step(&hop.step) == hop.likelihood;
            weakest = match path[position - 1].node {
                Node::AnyOf(pick) if !is_step_to_blame => (hop.likelihood, Self::Choice(pick)),
                _ => (hop.likelihood, Self::Step(position)),
            };
        }
        weakest.1
    }
}
