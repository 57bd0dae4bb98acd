//! Which cases share a finding, and which of them leads it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::sink::Batch;
use crate::graph::{Fault, Paths, Severity, likelihood_of_meeting};

/// So many libraries missing for one part are reported together. Errors stand alone for longer.
const STACK: usize = 4;
const STACK_OF_ERRORS: usize = 6;
/// These are the parts of one toolkit.
const STACK_OF_CUDA: usize = 3;
const MOST_JOINED: usize = 32;

/// A case that counts, with every doubt about its fault.
pub(super) struct Member {
    pub case: usize,
    pub fault: Fault,
    pub severity: Severity,
}

/// What the missing libraries of one stack, such as FFmpeg's or a desktop's, have in common.
pub struct Stack {
    /// The package that misses them, or else the file.
    pub part: String,
    pub is_cuda: bool,
    /// A layer deleted this library. If that makes an error, it is a finding of its own.
    pub was_deleted: bool,
}

/// The members of each finding, the worst finding first. Within one, the case that tells the story
/// best leads: the worst, the likeliest, the rule's favourite, the one under the strongest root,
/// and the most direct.
pub(super) fn groups(batch: &Batch, mut members: Vec<Member>, paths: &Paths) -> Vec<Vec<Member>> {
    members.sort_by_cached_key(|member| {
        let occurrence = &batch.occurrences[member.case];
        (
            Reverse(member.severity),
            Reverse(likelihood_of_meeting(paths, &member.fault)),
            occurrence.rank,
            paths.purpose(occurrence.seen_at),
            occurrence.directness,
        )
    });
    let mut by_cause: BTreeMap<usize, Vec<Member>> = BTreeMap::new();
    for member in members {
        by_cause.entry(batch.causes[member.case]).or_default().push(member);
    }
    let mut groups: Vec<_> = by_cause.into_values().collect();
    if let Some(join) = &batch.join {
        let leaders: Vec<_> = groups.iter().map(|it| (it[0].case, it[0].severity)).collect();
        let mut joined = Vec::new();
        for mut causes in join(&leaders) {
            causes.sort_by_key(|&cause| (Reverse(leaders[cause].1), cause));
            let members = causes.into_iter().flat_map(|cause| std::mem::take(&mut groups[cause]));
            joined.push(members.collect());
        }
        groups = joined;
    }
    groups.sort_by_key(|group| Reverse(group[0].severity));
    groups
}

/// Joins the causes of one stack and one severity, if there are enough of them.
pub(super) fn by_stack(causes: Vec<(Severity, Stack)>) -> Vec<Vec<usize>> {
    let mut joined = Vec::new();
    let mut stacks: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (cause, (severity, stack)) in causes.into_iter().enumerate() {
        if stack.was_deleted && severity == Severity::Error {
            joined.push(vec![cause]);
        } else {
            stacks.entry((severity, stack.part, stack.is_cuda)).or_default().push(cause);
        }
    }
    for ((severity, _, is_cuda), causes) in stacks {
        let least = match severity {
            _ if is_cuda => STACK_OF_CUDA,
            Severity::Error => STACK_OF_ERRORS,
            Severity::Warning | Severity::Note => STACK,
        };
        for causes in causes.chunks(MOST_JOINED) {
            if causes.len() < least {
                joined.extend(causes.iter().map(|&cause| vec![cause]));
            } else {
                joined.push(causes.to_vec());
            }
        }
    }
    joined
}

/// Joins the causes that have a key in common, also by way of others. Notes only join notes.
pub(super) fn by_common_key<Key: Ord>(causes: Vec<(Severity, Vec<Key>)>) -> Vec<Vec<usize>> {
    let mut joined: Vec<(BTreeSet<_>, Vec<usize>)> = Vec::new();
    for (cause, (severity, keys)) in causes.into_iter().enumerate() {
        let is_note = severity == Severity::Note;
        let mut keys: BTreeSet<_> = keys.into_iter().map(|key| (is_note, key)).collect();
        let related: Vec<_> = joined.extract_if(.., |(own, _)| !own.is_disjoint(&keys)).collect();
        let mut causes = vec![cause];
        for (their_keys, their_causes) in related {
            keys.extend(their_keys);
            causes.extend(their_causes);
        }
        joined.push((keys, causes));
    }
    joined.into_iter().map(|(_, causes)| causes).collect()
}
