use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Evidence, Finding, Problem};
use crate::graph::Harm;
use facts::base::text;
use loader::LIBRARY_PATH;

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let analysis = input.analysis;
    let mut findings = Vec::new();
    for variable in [LIBRARY_PATH, "LD_PRELOAD", "PATH"] {
        let value = analysis.environ().var(variable);
        if text::is_known(value) {
            continue;
        }
        let mut scripts = Vec::new();
        if variable == LIBRARY_PATH {
            scripts.extend(
                analysis.entry.launch.path_set_by.clone().or(analysis.given.path_set_by.clone()),
            );
        }
        // What the unknown part may change is a doubt on the findings that it bears on.
        let fault = input.container().harm(Harm::Harmless);
        let Some(finding) = input.finding([fault], variable, Problem::UnknownVariable { variable })
        else {
            continue;
        };
        let finding =
            finding.with([Evidence::Value(value.to_owned())]).advise(Advice::GiveValue(variable));
        findings.push(evidence::of_files(analysis, scripts, finding));
    }
    findings
}
