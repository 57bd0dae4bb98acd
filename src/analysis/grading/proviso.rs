//! What a rule cannot say of a fault by itself, because it depends on the way to the fault.

use std::rc::Rc;

use super::hidden::{Floor, Reason};
use crate::graph::{Doubt, Fault, ImageKind, Likelihood, NodeId, Paths, Purpose, When};

#[derive(Clone)]
pub enum Proviso {
    /// The fault is a failed import. `is_core` says that the package's own import makes it.
    Import { is_core: bool },
    /// The fault is in a script on `PATH`, which was followed without any arguments.
    WithoutArguments,
    /// It only counts if the image cannot work without its node.
    Sure,
    /// It only counts if ordinary use may well get to its node.
    Plausible,
    /// It only counts if the entry point cannot work without its node.
    SureFromEntry,
    /// It does not count if one of these nodes is sure to be used, and its own is not.
    NoSureRival(Rc<[NodeId]>),
    /// It has one doubt if any of these nodes is sure to be used, and otherwise perhaps another.
    Beside { nodes: Rc<[NodeId]>, if_sure: Doubt, otherwise: Option<Doubt> },
}

impl Proviso {
    /// The doubt that it comes to, if any, or why the fault does not count.
    pub(super) fn settle(&self, paths: &Paths, fault: &Fault) -> Result<Option<Doubt>, Reason> {
        let is_sure = |node: &NodeId| paths.likelihood(*node) == Likelihood::Sure;
        let purpose = paths.purpose(fault.at);
        match self {
            Self::Import { is_core } => {
                Ok(import_doubt(purpose, paths.kind(), *is_core, fault.step.when))
            }
            Self::WithoutArguments if purpose <= Purpose::Chosen => Ok(Some(Doubt::OtherArguments)),
            // A package's makers have tested its script with the arguments that it is meant for.
            Self::WithoutArguments => Err(Reason::PackagesScript),
            Self::Sure => Floor::Sure.admit(paths, fault.at).map(|()| None),
            Self::Plausible => Floor::Plausible.admit(paths, fault.at).map(|()| None),
            Self::SureFromEntry if paths.is_sure_from_entry(fault.at) => Ok(None),
            Self::SureFromEntry => Err(Reason::NotSureFromEntry),
            Self::NoSureRival(rivals) if !is_sure(&fault.at) && rivals.iter().any(is_sure) => {
                Err(Reason::AnotherIsSure)
            }
            Self::NoSureRival(_) => Ok(None),
            Self::Beside { nodes, if_sure, .. } if nodes.iter().any(is_sure) => {
                Ok(Some(if_sure.clone()))
            }
            Self::Beside { otherwise, .. } => Ok(otherwise.clone()),
        }
    }
}

/// Packages are often installed without what only some of their users need. So the import of one
/// that no command is seen to need is only sure to matter on the GPU path.
fn import_doubt(purpose: Purpose, kind: ImageKind, is_core: bool, when: When) -> Option<Doubt> {
    let is_always = when == When::Always;
    match purpose {
        Purpose::Entry | Purpose::Stated => None,
        Purpose::GpuPath if is_core || !is_always => {
            (kind == ImageKind::Application).then_some(Doubt::ApplicationDoesWithout)
        }
        Purpose::Chosen if is_core && is_always => Some(Doubt::UsersSupplyIt),
        _ => Some(Doubt::NotImported),
    }
}
