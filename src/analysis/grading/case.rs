//! A fault as a rule reports it.

use std::collections::BTreeSet;

use super::proviso::Proviso;
use crate::finding::Topic;
use crate::graph::{Fault, NodeId};
use crate::model::Run;
use loader::ObjectId;

/// The cases of one cause become one finding, and findings come in the order of their causes.
/// `detail` is whatever the rule needs in order to describe that finding.
pub struct Case<'a, Cause, Detail> {
    pub(super) cause: Cause,
    pub(super) detail: Detail,
    pub(super) occurrence: Occurrence<'a>,
}

/// The part of a case that is the same for every rule.
pub(super) struct Occurrence<'a> {
    pub fault: Fault,
    /// The node that must reach the rule's floor.
    pub seen_at: NodeId,
    pub files: Vec<String>,
    pub process: Option<(&'a Run, ObjectId)>,
    pub provisos: Vec<Proviso>,
    pub yields_to: Vec<Topic>,
    /// Of cases that are equally bad, the one with the lowest rank leads.
    pub rank: usize,
    pub directness: Directness,
    roots: Vec<String>,
}

/// Who asks for a library, and how. Of cases that are otherwise equal, the most direct leads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Directness {
    RootIsLinked,
    LibraryIsLinked,
    RootOpens,
    LibraryOpens,
}

impl Occurrence<'_> {
    /// What the fault breaks. If the rule names nothing else, that is the files themselves.
    pub fn roots(&self) -> &[String] {
        if self.roots.is_empty() { &self.files } else { &self.roots }
    }
}

impl Case<'_, (), ()> {
    /// A case that is a finding by itself.
    pub fn alone(fault: Fault) -> Self {
        Self::new((), fault, ())
    }
}

impl<'a, Cause, Detail> Case<'a, Cause, Detail> {
    pub fn new(cause: Cause, fault: Fault, detail: Detail) -> Self {
        let occurrence = Occurrence {
            seen_at: fault.at,
            fault,
            files: Vec::new(),
            process: None,
            provisos: Vec::new(),
            yields_to: Vec::new(),
            rank: 0,
            directness: Directness::RootIsLinked,
            roots: Vec::new(),
        };
        Self { cause, detail, occurrence }
    }

    pub fn in_file(self, file: &str) -> Self {
        self.in_files([file])
    }

    pub fn in_files(mut self, files: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.occurrence.files.extend(files.into_iter().map(|file| file.as_ref().to_owned()));
        self
    }

    /// Names a program or a module that the fault breaks.
    pub fn breaking(mut self, root: &str) -> Self {
        self.occurrence.roots.push(root.to_owned());
        self
    }

    /// The fault strikes an object in a process, and so breaks that process's root.
    pub fn in_process(mut self, run: &'a Run, object: ObjectId) -> Self {
        self.occurrence.process = Some((run, object));
        self.breaking(&run.root)
    }

    /// For a fault of the whole container that only counts if this node reaches the rule's floor.
    pub fn seen_at(mut self, node: NodeId) -> Self {
        self.occurrence.seen_at = node;
        self
    }

    pub fn directly(mut self, directness: Directness) -> Self {
        self.occurrence.directness = directness;
        self
    }

    pub fn provided(mut self, provisos: impl IntoIterator<Item = Proviso>) -> Self {
        self.occurrence.provisos.extend(provisos);
        self
    }

    /// The case is hidden if an earlier finding covers one of the topics.
    pub fn yielding_to(mut self, topics: impl IntoIterator<Item = Topic>) -> Self {
        self.occurrence.yields_to.extend(topics);
        self
    }
}

/// Of cases that are equally bad, lets the one with the least key lead its finding.
pub fn prefer<Cause, Detail, Key: Ord>(
    cases: &mut [Case<Cause, Detail>],
    key: impl Fn(&Detail) -> Key,
) {
    let keys: Vec<_> = cases.iter().map(|case| key(&case.detail)).collect();
    for (case, rank) in cases.iter_mut().zip(ranks(&keys)) {
        case.occurrence.rank = rank;
    }
}

/// For each key, how many distinct keys are less.
pub(super) fn ranks<Key: Ord>(keys: &[Key]) -> Vec<usize> {
    let sorted = Vec::from_iter(BTreeSet::from_iter(keys));
    keys.iter().map(|key| sorted.partition_point(|other| *other < key)).collect()
}
