//! What leads to what in an image, and how much a fault at the end of a path matters.
//!
//! The model records every command, module and library as a node, and every "needs" as an edge with
//! its [`Step`]. A root says what a node is to the image. A check names the node at which something
//! fails, and `grade.rs` alone turns that into a severity.

mod caveat;
mod fault;
mod gap;
mod grade;
mod likelihood;
mod node;
mod paths;
mod step;

pub use caveat::Caveat;
pub use fault::{Doubt, Fault, Harm};
pub use gap::{Bound, Gap, GapCause};
pub use grade::{Grade, Severity, grade, likelihood_of_meeting};
pub use likelihood::Likelihood;
pub use node::{Graph, ImageKind, ModuleKind, Node, NodeId, Pick, Purpose};
pub use paths::{Hop, Paths};
pub use step::{Basis, Heuristic, Site, Step, When};

#[cfg(test)]
mod tests;
