//! Findings in a container whose variables are not all known.

use crate::deployment::Deployment;
use crate::finding::Finding;
use crate::graph::{Doubt, Paths};
use crate::model::Change;

/// What a variable would mend is not sure to fail, where not all variables are known.
pub fn doubt_variables(findings: &mut [Finding], deployment: &Deployment, paths: &Paths) {
    for finding in findings.iter_mut().filter(|_| deployment.has_unknown_variables) {
        let remedy = finding.remedies.iter().find(|it| it.iter().all(Change::is_to_environment));
        let name = remedy.and_then(|changes| changes.first()?.variable()).map(str::to_owned);
        // A container's own `env` wins over every source.
        if let Some(name) = name.filter(|name| deployment.env.iter().all(|it| it.name != *name)) {
            finding.doubt(paths, &Doubt::UnreadVariables(name));
        }
    }
}
