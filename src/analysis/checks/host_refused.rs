//! Containers that NVIDIA's hook does not start.

use super::input::CheckInput;
use crate::finding::{Advice, Description, HookRefusal, Problem};
use crate::gpu::require::{self, Hook, Truth};
use crate::grading::{Case, Sink};
use crate::host::mount::{self, CAPABILITIES};
use crate::model::{Analysis, Change};

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let (analysis, runtime) = (input.analysis, input.analysis.runtime);
    let environ = &analysis.given.environ;
    if !mount::is_asked(runtime, environ) {
        return;
    }
    let mut report = |finding| sink.report_one(Case::alone(input.container()), finding);
    let refused = |subject: &str, refusal| {
        Description::new(subject, Problem::HostRefuses { runtime: runtime.title.clone(), refusal })
    };
    if runtime.reads_capabilities
        && let Err(word) = mount::capabilities(runtime, environ)
    {
        let finding = refused(CAPABILITIES, HookRefusal::UnknownCapability(word));
        report(finding.advise(Advice::UseKnownCapabilities));
    }
    for (variable, expression) in &require::requirements(analysis) {
        if analysis.target.is_stated()
            && let Some(refusal) = refusal(analysis, variable, expression)
        {
            let least = require::least_driver(analysis.index.tables, expression);
            report(refused(variable, refusal).advise(Advice::MeetRequirement { least }));
        }
    }
    let links = &analysis.mounted.obstacles;
    if let Some((first, others)) = links.split_first() {
        let finding = refused(first, HookRefusal::LinkInTheWay(links.clone()))
            .related_to(others)
            .blame(analysis.index.image.tree.entry(first).and_then(|node| node.layer))
            .advise(Advice::RemoveLeftover(first.clone()))
            .remedy(links.iter().cloned().map(Change::Remove));
        report(finding);
    }
}

/// Why the first GPU that does not meet a requirement is refused.
fn refusal(analysis: &Analysis, variable: &str, expression: &str) -> Option<HookRefusal> {
    let (target, variable) = (analysis.target, variable.to_owned());
    for gpu in require::each_gpu(&target.gpus) {
        let hook = Hook { tables: analysis.index.tables, driver: target.driver.as_ref(), gpu };
        match hook.judge(expression) {
            Truth::Malformed(term) => {
                return Some(HookRefusal::Malformed { variable, term: term.to_string() });
            }
            Truth::Fails => {
                let mut alternatives = expression.split_whitespace();
                return Some(HookRefusal::Unmet {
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
