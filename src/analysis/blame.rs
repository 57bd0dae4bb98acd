//! Finds the setting of a deployment that an error is due to, by analysing again without each.

use anyhow::Result;

use crate::deployment::{Deployed, Deployment, Setting};
use crate::finding::{Advice, Evidence, Finding, Fix};
use crate::graph::{Node, Severity};
use crate::launch::Barrier;
use facts::base::path;

/// Each trial is a whole analysis.
const TRIALS: usize = 12;

/// The findings under another deployment. `None` if it does not get to the program with this name.
pub type Trial<'a> = &'a dyn Fn(Deployment, Option<&str>) -> Result<Option<Vec<Finding>>>;

pub fn blame_settings(findings: &mut [Finding], deployed: &Deployed, trial: Trial) -> Result<()> {
    let deployment = &deployed.deployment;
    let before = findings.to_vec();
    let is_error = |finding: &Finding| finding.severity() == Severity::Error;
    let mut settings = deployment.settings(&deployed.built.config);
    // A mount that covers nothing takes nothing away.
    let covers = |target: &str| {
        deployed
            .built
            .tree
            .node(target)
            .is_some_and(|it| !it.is_directory() || it.children().next().is_some())
    };
    settings.retain(|setting| !matches!(setting, Setting::Volume(target) if !covers(target)));
    for setting in settings.into_iter().take(TRIALS) {
        let mut open: Vec<_> =
            findings.iter_mut().filter(|it| is_error(it) && it.setting.is_none()).collect();
        if open.is_empty() {
            break;
        }
        // An entry point that ignores its arguments makes any fault of theirs go away.
        let program = deployment.entrypoint.iter().chain(&deployment.command).flatten().next();
        let program = program.filter(|_| setting == Setting::Entrypoint).map(String::as_str);
        let Some(mut after) = trial(deployment.without(&setting), program)? else { continue };
        after.retain(is_error);
        // So may a new fault that comes before it.
        if after.iter().all(|new| before.iter().any(|old| old.overlaps(new))) {
            open.retain(|finding| !after.iter().any(|other| other.overlaps(finding)));
            open.into_iter().for_each(|finding| put_down_to(finding, &setting, deployed));
        }
    }
    for finding in findings.iter_mut().filter(|it| it.setting.is_none()) {
        finding.setting = match finding.grade().path.first().map(|hop| &hop.node) {
            Some(Node::Side(role)) => Some(Setting::Side(role.clone())),
            Some(Node::Command(_)) if deployment.names_command() => Some(Setting::Command),
            _ => None,
        };
    }
    Ok(())
}

fn put_down_to(finding: &mut Finding, setting: &Setting, deployed: &Deployed) {
    let is_write = finding.problem.barrier().is_some_and(|barrier| match (barrier, setting) {
        (
            Barrier::Closed(file) | Barrier::NotOwned(file) | Barrier::ReadOnly(file),
            Setting::Volume(target),
        ) => path::is_within(file, target),
        _ => true,
    });
    let is_in_image = |name: &str| {
        name == "PATH" || deployed.built.config.variables().any(|(key, _)| key == name)
    };
    // Advice to install what the image already has would lead astray.
    let advice = match setting {
        _ if is_write || finding.fix.is_proven => None,
        Setting::Volume(target) => Some(Advice::MoveMount(target.clone())),
        Setting::Entrypoint => Some(Advice::KeepEntrypoint),
        Setting::Directory => Some(Advice::KeepDirectory),
        Setting::Variable(name) if is_in_image(name) => Some(Advice::KeepVariable(name.clone())),
        Setting::Variable(name) => Some(Advice::DropVariable(name.clone())),
        _ => None,
    };
    if let Some(advice) = advice {
        (finding.fix, finding.layer) = (Fix { advice: vec![advice], ..Fix::default() }, None);
    } else if *setting == Setting::Entrypoint {
        finding.fix.advice.push(Advice::OrKeepEntrypoint);
    }
    finding.evidence.push(Evidence::WorksWithout(setting.clone()));
    finding.setting = Some(setting.clone());
}
