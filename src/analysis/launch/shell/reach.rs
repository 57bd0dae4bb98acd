//! Which runs of a script get to a command.
//!
//! An unknown condition splits the runs that reach it into two arms, and arms that meet again
//! become what they were split from. An arm in which the script gives up is void: it is not how
//! the script is meant to go, so the other arm counts for both.

use std::collections::{BTreeMap, BTreeSet};

use crate::graph::When;

/// A set of runs, as a position in `Forks`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reach(usize);

impl Reach {
    pub const EVERY_RUN: Self = Self(0);
}

enum Runs {
    Every,
    /// `includes` are arms of earlier forks whose runs all take this arm.
    Arm {
        parent: Reach,
        sibling: Reach,
        includes: Vec<Reach>,
    },
    Union(Vec<Reach>),
}

pub struct Forks {
    /// Each refers only to those before it, and to its sibling.
    runs: Vec<Runs>,
    void: BTreeSet<Reach>,
}

impl Forks {
    pub fn new() -> Self {
        Self { runs: vec![Runs::Every], void: BTreeSet::new() }
    }

    /// The arms of success and of failure. All runs of `failing` take the second.
    pub fn split(&mut self, parent: Reach, failing: Vec<Reach>) -> (Reach, Reach) {
        let (first, second) = (Reach(self.runs.len()), Reach(self.runs.len() + 1));
        self.runs.push(Runs::Arm { parent, sibling: second, includes: Vec::new() });
        self.runs.push(Runs::Arm { parent, sibling: first, includes: failing });
        (first, second)
    }

    fn members(&self, reach: Reach) -> Vec<Reach> {
        match &self.runs[reach.0] {
            Runs::Union(members) => members.clone(),
            _ => vec![reach],
        }
    }

    pub fn join(&mut self, one: Reach, other: Reach) -> Reach {
        let mut pending: BTreeSet<Reach> =
            self.members(one).into_iter().chain(self.members(other)).collect();
        let mut kept = Vec::new();
        // From the latest fork back, since two arms that meet bring in an earlier one.
        while let Some(reach) = pending.pop_last() {
            match self.runs[reach.0] {
                Runs::Every => return Reach::EVERY_RUN,
                Runs::Arm { parent, sibling, .. }
                    if pending.remove(&sibling) || self.void.contains(&sibling) =>
                {
                    if pending.is_empty()
                        && kept.is_empty()
                        && matches!(self.runs[parent.0], Runs::Union(_))
                    {
                        return parent;
                    }
                    pending.extend(self.members(parent));
                }
                _ => kept.push(reach),
            }
        }
        if let [only] = kept[..] {
            return only;
        }
        if kept == self.members(one) {
            return one;
        }
        self.runs.push(Runs::Union(kept));
        Reach(self.runs.len() - 1)
    }

    pub fn make_void(&mut self, reach: Reach) {
        let mut pending = vec![reach];
        while let Some(reach) = pending.pop() {
            if reach == Reach::EVERY_RUN || !self.void.insert(reach) {
                continue;
            }
            match &self.runs[reach.0] {
                Runs::Every => {}
                Runs::Union(members) => pending.extend(members),
                Runs::Arm { parent, sibling, includes } => {
                    pending.extend(includes);
                    if self.void.contains(sibling) {
                        pending.push(*parent);
                    }
                }
            }
        }
    }

    /// When the script gets to each `Reach`. It is `Guarded` if only runs that give up get there.
    pub fn whens(&self) -> Whens {
        let mut all: Vec<When> = Vec::with_capacity(self.runs.len());
        for (position, runs) in self.runs.iter().enumerate() {
            let reach = Reach(position);
            all.push(match runs {
                Runs::Every => When::Always,
                _ if self.void.contains(&reach) => When::Guarded,
                Runs::Arm { parent, sibling, .. } => match all[parent.0] {
                    When::Always if !self.void.contains(sibling) => When::OnUse,
                    inherited => inherited,
                },
                Runs::Union(members) if members.iter().all(|it| all[it.0] == When::Guarded) => {
                    When::Guarded
                }
                Runs::Union(_) if Cover::new(self).add(reach, ()).is_some() => When::Always,
                Runs::Union(_) => When::OnUse,
            });
        }
        Whens(all)
    }
}

pub struct Whens(Vec<When>);

impl Whens {
    pub fn at(&self, reach: Reach) -> When {
        self.0[reach.0]
    }
}

/// Collects items until every run gets to one of them.
pub struct Cover<'a, T> {
    forks: &'a Forks,
    covered: BTreeMap<Reach, BTreeSet<T>>,
}

impl<'a, T: Ord + Clone> Cover<'a, T> {
    pub fn new(forks: &'a Forks) -> Self {
        Self { forks, covered: BTreeMap::new() }
    }

    /// Returns the items that cover every run, if this one completes them, and starts anew.
    pub fn add(&mut self, reach: Reach, item: T) -> Option<BTreeSet<T>> {
        let mut pending = vec![(reach, BTreeSet::from([item]))];
        while let Some((reach, mut items)) = pending.pop() {
            if self.covered.contains_key(&reach) {
                continue;
            }
            self.covered.insert(reach, items.clone());
            match &self.forks.runs[reach.0] {
                Runs::Every => {
                    self.covered.clear();
                    return Some(items);
                }
                Runs::Union(members) => {
                    pending.extend(members.iter().map(|member| (*member, items.clone())));
                }
                Runs::Arm { parent, sibling, .. } => {
                    if let Some(others) = self.covered.get(sibling) {
                        items.extend(others.iter().cloned());
                    } else if !self.forks.void.contains(sibling) {
                        continue;
                    }
                    pending.push((*parent, items));
                }
            }
        }
        None
    }
}
