//! Where the rules put their cases, each batch with the function that describes a group of them.

use std::rc::Rc;

use super::case::{Case, Occurrence, ranks};
use super::fold::{self, Stack};
use super::hidden::Floor;
use crate::finding::Description;
use crate::graph::Severity;
use crate::model::Analysis;

pub struct Sink<'a> {
    analysis: &'a Analysis<'a>,
    rule: &'static str,
    floor: Floor,
    batches: Vec<Batch<'a>>,
}

/// The cases of one call, without the rule's own types. A case is known by its position.
pub(super) struct Batch<'a> {
    pub rule: &'static str,
    pub floor: Floor,
    pub occurrences: Vec<Occurrence<'a>>,
    /// For each case, the rank of its cause.
    pub causes: Vec<usize>,
    pub describe: Describe<'a>,
    pub join: Option<Join<'a>>,
}

type Describe<'a> = Box<dyn Fn(&[usize]) -> Option<Description> + 'a>;
/// Takes the leading case of each cause with its severity, and says which causes share a finding.
type Join<'a> = Box<dyn Fn(&[(usize, Severity)]) -> Vec<Vec<usize>> + 'a>;

impl<'a> Sink<'a> {
    pub fn new(analysis: &'a Analysis<'a>) -> Self {
        Self { analysis, rule: "", floor: Floor::None, batches: Vec::new() }
    }

    /// What is reported from now on is this rule's.
    pub fn begin(&mut self, rule: &'static str, floor: Floor) {
        (self.rule, self.floor) = (rule, floor);
    }

    pub(super) fn into_batches(self) -> Vec<Batch<'a>> {
        self.batches
    }

    /// One finding for each cause. `describe` gets the details of its cases, the worst first.
    pub fn report<Cause: Ord, Detail: Clone + 'a>(
        &mut self,
        cases: Vec<Case<'a, Cause, Detail>>,
        describe: impl Fn(&'a Analysis<'a>, &[Detail]) -> Option<Description> + 'a,
    ) {
        self.add(cases, describe, |_| None);
    }

    /// The same for cases that come with their descriptions. The worst speaks for its cause.
    pub fn report_described<Cause: Ord>(&mut self, cases: Vec<Case<'a, Cause, Description>>) {
        self.report(cases, |_, descriptions| descriptions.first().cloned());
    }

    /// A finding of one case.
    pub fn report_one(&mut self, case: Case<'a, (), ()>, description: Description) {
        self.report(vec![case], move |_, _| Some(description.clone()));
    }

    /// As `report`, but many causes in one stack share a finding.
    pub fn report_stacks<Cause: Ord, Detail: Clone + 'a>(
        &mut self,
        cases: Vec<Case<'a, Cause, Detail>>,
        stack: impl Fn(&Analysis, &Detail) -> Stack + 'a,
        describe: impl Fn(&'a Analysis<'a>, &[Detail]) -> Option<Description> + 'a,
    ) {
        self.add_joined(cases, stack, fold::by_stack, describe);
    }

    /// As `report`, but causes that have any key in common share a finding.
    pub fn report_related<Cause: Ord, Detail: Clone + 'a, Key: Ord + 'a>(
        &mut self,
        cases: Vec<Case<'a, Cause, Detail>>,
        keys: impl Fn(&Analysis, &Detail) -> Vec<Key> + 'a,
        describe: impl Fn(&'a Analysis<'a>, &[Detail]) -> Option<Description> + 'a,
    ) {
        self.add_joined(cases, keys, fold::by_common_key, describe);
    }

    fn add_joined<Cause: Ord, Detail: Clone + 'a, Mark: 'a>(
        &mut self,
        cases: Vec<Case<'a, Cause, Detail>>,
        mark: impl Fn(&Analysis, &Detail) -> Mark + 'a,
        join: impl Fn(Vec<(Severity, Mark)>) -> Vec<Vec<usize>> + 'a,
        describe: impl Fn(&'a Analysis<'a>, &[Detail]) -> Option<Description> + 'a,
    ) {
        let analysis = self.analysis;
        self.add(cases, describe, |details| {
            Some(Box::new(move |leaders| {
                let marked =
                    |&(case, severity): &(usize, _)| (severity, mark(analysis, &details[case]));
                join(leaders.iter().map(marked).collect())
            }))
        });
    }

    fn add<Cause: Ord, Detail: Clone + 'a>(
        &mut self,
        cases: Vec<Case<'a, Cause, Detail>>,
        describe: impl Fn(&'a Analysis<'a>, &[Detail]) -> Option<Description> + 'a,
        join: impl FnOnce(Rc<[Detail]>) -> Option<Join<'a>>,
    ) {
        let (causes, details, occurrences): (Vec<_>, Vec<_>, Vec<_>) =
            cases.into_iter().map(|case| (case.cause, case.detail, case.occurrence)).collect();
        let Self { analysis, rule, floor, .. } = *self;
        let details: Rc<[Detail]> = details.into();
        let join = join(Rc::clone(&details));
        let describe = Box::new(move |group: &[usize]| {
            let group: Vec<_> = group.iter().map(|&case| details[case].clone()).collect();
            describe(analysis, &group)
        });
        let causes = ranks(&causes);
        self.batches.push(Batch { rule, floor, occurrences, causes, describe, join });
    }
}
