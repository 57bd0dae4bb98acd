//! Tries each proposed remedy on the model, and keeps those that work.
//!
//! A remedy works if its finding goes and nothing that the image's author wants breaks. Changes to
//! the environment add up, so that one value of a variable mends every finding that names it.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::deployment::{Deployment, Manager};
use crate::finding::{Advice, Finding, Fix};
use crate::graph::Severity;
use crate::host::mount::CAPABILITIES;
use crate::launch::Override;
use crate::model::{Change, apply_to_environment};
use crate::recipe::Recipe;
use facts::base::text;
use loader::Environ;

/// Each trial is a whole analysis.
const TRIALS: usize = 24;
/// A library that is found at last can need another that is off the path too.
const FOLLOW_UPS: usize = 3;

pub struct Prover<'a> {
    /// The findings after the given changes.
    pub trial: &'a dyn Fn(&[Change]) -> Result<Vec<Finding>>,
    /// The environment that a change starts from.
    pub environ: &'a Environ,
    /// It may set variables, which no line of a recipe can then change.
    pub deployment: &'a Deployment,
    pub recipe: &'a Recipe,
}

impl Prover<'_> {
    pub fn prove(&self, findings: &mut [Finding]) -> Result<()> {
        let before = findings.to_vec();
        let (mut shared, mut mended): (Vec<Change>, Vec<usize>) = (Vec::new(), Vec::new());
        let mut own: BTreeMap<usize, Vec<Change>> = BTreeMap::new();
        let mut trials = TRIALS;
        for (position, finding) in
            before.iter().enumerate().filter(|(_, finding)| finding.severity() > Severity::Note)
        {
            for remedy in &finding.remedies {
                let is_shared = remedy.iter().any(Change::is_to_environment);
                let mut must_go = vec![finding];
                if is_shared {
                    must_go.extend(mended.iter().map(|&position| &before[position]));
                }
                let base = if is_shared { &shared[..] } else { &[] };
                let remedy: Vec<_> = remedy.iter().map(|change| joined(change, base)).collect();
                let Some(changes) =
                    self.try_remedy(base, &remedy, &must_go, &before, &mut trials)?
                else {
                    continue;
                };
                if changes.iter().any(Change::is_to_environment) {
                    shared.extend(changes.iter().cloned());
                    mended.push(position);
                }
                own.insert(position, changes);
                break;
            }
        }
        for (position, changes) in own {
            findings[position].fix = self.fix(&changes, &shared);
        }
        Ok(())
    }

    /// The remedy with whatever else it took, if it works.
    fn try_remedy(
        &self,
        base: &[Change],
        remedy: &[Change],
        must_go: &[&Finding],
        before: &[Finding],
        trials: &mut usize,
    ) -> Result<Option<Vec<Change>>> {
        let mut changes = remedy.to_vec();
        for _ in 0..=FOLLOW_UPS {
            if *trials == 0 || !self.can_be_written(&changes) {
                break;
            }
            *trials -= 1;
            let after = (self.trial)(&[base, &changes].concat())?;
            if after.iter().any(|finding| {
                finding.severity() > Severity::Note
                    && must_go.iter().any(|gone| gone.overlaps(finding))
            }) {
                break;
            }
            let new: Vec<_> = after.iter().filter(|it| is_newly_grave(it, before)).collect();
            if new.is_empty() {
                return Ok(Some(changes));
            }
            let extends_path = |remedy: &&Vec<Change>| {
                remedy.iter().all(|change| matches!(change, Change::Append(_)))
            };
            let more: Option<Vec<_>> =
                new.iter().map(|finding| finding.remedies.first().filter(extends_path)).collect();
            match more {
                Some(more) if changes.iter().any(Change::is_to_environment) => {
                    changes.extend(more.into_iter().flatten().cloned());
                }
                _ => break,
            }
        }
        Ok(None)
    }

    fn values(&self, changes: &[Change]) -> BTreeMap<String, String> {
        let mut environ = self.environ.clone();
        apply_to_environment(&mut environ, changes);
        let names = changes.iter().filter_map(Change::variable);
        names.map(|name| (name.to_owned(), environ.var(name).to_owned())).collect()
    }

    /// A value with an unknown part, or with what a recipe cannot hold on one line, is not offered.
    fn can_be_written(&self, changes: &[Change]) -> bool {
        self.values(changes).values().all(|value| text::inert(value) == *value)
    }

    fn fix(&self, own: &[Change], shared: &[Change]) -> Fix {
        let mut env = self.values(shared);
        env.retain(|name, _| own.iter().any(|change| change.variable() == Some(name)));
        let commands: Vec<_> = own.iter().filter_map(Change::command).collect();
        let command = (!commands.is_empty()).then(|| commands.join(" && "));
        let (mut advice, mut written) = (vec![Advice::Proven(own.to_vec())], env.clone());
        for Override { name, .. } in &self.deployment.env {
            let Some((name, value)) = written.remove_entry(name) else { continue };
            advice.push(match self.deployment.manager {
                Manager::User => Advice::PassVariable { name, value },
                Manager::Compose | Manager::Kubernetes => Advice::SetInManifest { name, value },
            });
        }
        let lines = self.recipe.lines(command.as_slice(), &written);
        Fix { advice, env, lines, is_proven: true }
    }
}

/// Whether a finding is grave, and has a subject that no grave finding had before.
fn is_newly_grave(finding: &Finding, before: &[Finding]) -> bool {
    let is_known = |subject: &String| {
        let mut known = before.iter().filter(|it| it.rule == finding.rule && it.grade().is_grave());
        known.any(|it| it.subjects().any(|other| other == subject))
    };
    finding.grade().is_grave() && !finding.subjects().all(is_known)
}

/// The variables that remedies set are lists, and one remedy must not undo another's.
fn joined(change: &Change, earlier: &[Change]) -> Change {
    let Change::Set { name, value } = change else { return change.clone() };
    let Some(Change::Set { value: old, .. }) =
        earlier.iter().rfind(|other| other.variable() == Some(name))
    else {
        return change.clone();
    };
    let separator = if name == CAPABILITIES { "," } else { ":" };
    let mut items: Vec<_> = old.split(separator).collect();
    items
        .extend(value.split(separator).filter(|item| old.split(separator).all(|old| old != *item)));
    Change::Set { name: name.clone(), value: items.join(separator) }
}
