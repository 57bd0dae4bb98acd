use super::input::CheckInput;
use crate::finding::{Advice, Finding, Problem, Refusal};
use crate::gpu::require::{self, Host, Verdict};
use crate::host::mount::{self, CAPABILITIES};
use crate::model::{Analysis, Change};

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let Analysis { target, runtime, .. } = *input.analysis;
    let environ = &input.analysis.given.environ;
    if !mount::is_asked(runtime, environ) {
        return Vec::new();
    }
    let mut refusals = Vec::new();
    if runtime.reads_capabilities
        && let Err(word) = mount::capabilities(runtime, environ)
    {
        refusals.push((
            CAPABILITIES.to_owned(),
            Refusal::UnknownCapability(word),
            Advice::UseKnownCapabilities,
        ));
    }
    if runtime.enforces_requirements && target.is_stated() {
        for (variable, expression) in &require::requirements(environ) {
            if let Some(refusal) = refusal(input.analysis, variable, expression) {
                let least = require::least_driver(input.analysis.index.tables, expression);
                refusals.push((variable.to_string(), refusal, Advice::MeetRequirement { least }));
            }
        }
    }
    let mut findings = Vec::new();
    for (variable, refusal, advice) in refusals {
        let problem = Problem::HostRefuses { runtime: runtime.title.clone(), refusal };
        findings.extend(
            input
                .finding([input.container()], &variable, problem)
                .map(|finding| finding.advise(advice)),
        );
    }
    findings.extend(in_the_way(input));
    findings
}

fn in_the_way(input: &CheckInput) -> Option<Finding> {
    let Analysis { mounted, runtime, index, .. } = input.analysis;
    let (first, others) = mounted.obstacles.split_first()?;
    let refusal = Refusal::LinkInTheWay(mounted.obstacles.clone());
    let problem = Problem::HostRefuses { runtime: runtime.title.clone(), refusal };
    let finding = input
        .finding([input.container()], first, problem)?
        .related_to(others)
        .blame(index.image.tree.entry(first).and_then(|node| node.layer))
        .advise(Advice::RemoveLeftover(first.clone()))
        .remedy(mounted.obstacles.iter().cloned().map(Change::Remove));
    Some(finding)
}

/// Why the first GPU that does not meet a requirement is refused.
fn refusal(analysis: &Analysis, variable: &str, expression: &str) -> Option<Refusal> {
    let (target, variable) = (analysis.target, variable.to_owned());
    let gpus: Vec<_> =
        if target.gpus.is_empty() { vec![None] } else { target.gpus.iter().map(Some).collect() };
    for gpu in gpus {
        let host = Host { tables: analysis.index.tables, driver: target.driver.as_ref(), gpu };
        match host.judge(expression) {
            Verdict::Malformed(term) => {
                return Some(Refusal::Malformed { variable, term: term.to_string() });
            }
            Verdict::Fails => {
                let mut alternatives = expression.split_whitespace();
                return Some(Refusal::Unmet {
                    variable,
                    first: alternatives.next().unwrap_or_default().to_owned(),
                    has_alternatives: alternatives.next().is_some(),
                    driver: target.driver.clone(),
                    gpu: gpu.cloned(),
                });
            }
            _ => {}
        }
    }
    None
}
