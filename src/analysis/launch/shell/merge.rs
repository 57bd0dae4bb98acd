//! How two possible futures become one that keeps what holds in both.

use std::sync::Arc;

use super::choice::{self, Choices, FIELD_BREAK};
use super::reach::Forks;
use super::state::{Options, SavedStatus, State, Variable, Work};
use super::status::{Code, Side, Status};
use crate::launch::SEARCH_PATHS;
use facts::base::text::{self, UNKNOWN};

const MOST_PATH_ELEMENTS: usize = 512;

impl State {
    /// Returns how many variables differed.
    pub fn merge(&mut self, other: Self, forks: &mut Forks, choices: &mut Choices) -> usize {
        if other.is_over || self.is_over {
            if self.is_over {
                *self = other;
            }
            self.reach = forks.join(self.reach, self.reach);
            return 0;
        }
        let names = self.differing_variables(&other);
        for name in &names {
            let variable = self.merged_variable(&other, name, choices);
            self.put(name, variable);
        }
        self.merge_functions(&other);
        if self.arguments != other.arguments {
            self.arguments = [either_list(&self.arguments, &other.arguments, choices)].into();
        }
        if self.cwd() != other.cwd() {
            self.set_cwd(choices.one_of(&[self.cwd(), other.cwd()]));
        }
        if self.earlier_dirs != other.earlier_dirs {
            self.earlier_dirs.clear();
        }
        if self.output != other.output {
            let outputs = [&self.output, &other.output].map(|it| it.as_deref().unwrap_or(""));
            self.output = Some(choices.one_of(&outputs));
        }
        if self.input != other.input {
            self.input = None;
        }
        self.daemons.add(&other.daemons);
        self.options = self.options.merged(other.options);
        self.has_lost_track |= other.has_lost_track;
        self.status = Status::join([self.side(&self.status), other.side(&other.status)]);
        self.suspects.add(&other.suspects);
        self.reach = forks.join(self.reach, other.reach);
        self.work.add(&other.work);
        self.jobs.add(&other.jobs);
        names.len()
    }

    fn side<'a>(&'a self, status: &'a Status) -> Side<'a> {
        Side { status, suspects: &self.suspects, reach: self.reach }
    }

    fn merged_variable(&self, other: &Self, name: &str, choices: &mut Choices) -> Variable {
        let (ours, theirs) = (self.copy_of(name), other.copy_of(name));
        let values = if ours.values == theirs.values {
            ours.values.clone()
        } else if ours.values.len() > 1 || theirs.values.len() > 1 {
            vec![either_list(&ours.values, &theirs.values, choices)]
        } else {
            let (one, another) = (self.value_or_blank(&ours), other.value_or_blank(&theirs));
            if is_search_path(name, &one, &another) {
                vec![either_path(&one, &another)]
            } else if one == another {
                // It is empty in one future and unset in the other.
                vec![UNKNOWN.to_string()]
            } else {
                vec![choices.one_of(&[&one, &another])]
            }
        };
        // In `rc=0; app || rc=$?`, the number stands for a status as much as the `$?` does.
        let saved = as_status(&ours).zip(as_status(&theirs)).map(|(one, another)| {
            let mut status = Status::join([self.side(&one.0), other.side(&another.0)]);
            status.failing_branches.clear();
            let mut work = one.1;
            work.add(&another.1);
            Arc::new(SavedStatus { status, reach: self.reach, work })
        });
        let is_exported = ours.is_exported || theirs.is_exported;
        Variable { values, is_exported, set_by: ours.set_by.or(theirs.set_by), saved }
    }

    fn value_or_blank(&self, variable: &Variable) -> String {
        match variable.values.first() {
            Some(value) => value.clone(),
            None if self.has_lost_track => UNKNOWN.to_string(),
            None => String::new(),
        }
    }

    fn merge_functions(&mut self, other: &Self) {
        for name in self.functions.differences(&other.functions) {
            let mut merged = Vec::new();
            for functions in [&self.functions, &other.functions] {
                let definitions = functions.get(&name).map_or(&[None][..], |it| it.as_slice());
                for definition in definitions {
                    if !merged.contains(definition) {
                        merged.push(definition.clone());
                    }
                }
            }
            self.functions.set(&name, Some(Arc::new(merged)));
        }
    }

    /// Forgets whatever a turn of a loop has changed since `before`, so that one more turn stands
    /// for all later ones. Returns whether `before` stood for them already.
    pub fn widen(&mut self, before: &Self, keeps_paths: bool) -> bool {
        let unknown = UNKNOWN.to_string();
        let mut is_stable = true;
        for name in self.differing_variables(before) {
            let (mut variable, old) = (self.copy_of(&name), before.copy_of(&name));
            if variable.values != old.values {
                let (one, another) = (old.values.join(" "), variable.values.join(" "));
                let is_path = keeps_paths && is_search_path(&name, &one, &another);
                variable.values =
                    vec![if is_path { either_path(&one, &another) } else { unknown.clone() }];
            }
            variable.saved = None;
            is_stable &= variable.values == old.values;
            self.put(&name, variable);
        }
        if self.arguments != before.arguments {
            self.arguments = [unknown.clone()].into();
            is_stable &= self.arguments == before.arguments;
        }
        if self.cwd() != before.cwd() {
            is_stable &= before.cwd() == unknown;
            self.set_cwd(unknown.clone());
        }
        if self.output != before.output {
            self.output = Some(unknown);
        }
        if self.input != before.input {
            (self.input, is_stable) = (None, false);
        }
        is_stable
    }
}

impl Options {
    /// An option that makes a failure count is only on if it is on in both.
    fn merged(self, other: Self) -> Self {
        Self {
            errexit: self.errexit && other.errexit,
            pipefail: self.pipefail && other.pipefail,
            inherit_errexit: self.inherit_errexit && other.inherit_errexit,
            noglob: self.noglob && other.noglob,
            nounset: self.nounset || other.nounset,
            allexport: self.allexport || other.allexport,
            nullglob: self.nullglob || other.nullglob,
            forgives: self.forgives || other.forgives,
        }
    }
}

fn as_status(variable: &Variable) -> Option<(Status, Work)> {
    if let Some(saved) = &variable.saved {
        return Some((saved.status.clone(), saved.work.clone()));
    }
    let number = variable.values.first()?.parse().ok()?;
    Some((Status::plain(Code::of(number)), Work::default()))
}

fn either_list(one: &[String], other: &[String], choices: &mut Choices) -> String {
    if one.is_empty() || other.is_empty() {
        return UNKNOWN.to_string();
    }
    let separator = FIELD_BREAK.to_string();
    choices.one_of(&[&one.join(&separator), &other.join(&separator)])
}

fn is_search_path(name: &str, one: &str, other: &str) -> bool {
    let is_list = one.contains(':') || other.contains(':') || !text::is_known(one);
    SEARCH_PATHS.contains(&name) || (name.ends_with("PATH") && is_list)
}

/// A search path keeps the directories of both, behind a mark that it is not sure.
pub fn either_path(one: &str, other: &str) -> String {
    let (one, other, unknown) = (choice::plain(one), choice::plain(other), UNKNOWN.to_string());
    let (longer, shorter) = if one.len() >= other.len() { (one, other) } else { (other, one) };
    let mut elements = vec![unknown.as_str()];
    for element in longer.split(':').chain(shorter.split(':')).take(MOST_PATH_ELEMENTS) {
        if !element.is_empty() && !elements.contains(&element) {
            elements.push(element);
        }
    }
    elements.join(":")
}
