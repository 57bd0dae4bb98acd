use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Finding, Problem};
use crate::gpu;
use crate::graph::Doubt;
use crate::tables::Runtime;
use facts::base::path;

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let (tables, runtime) = (input.analysis.index.tables, input.analysis.runtime);
    // Without a GPU, a stub is what lets a program that is linked to the driver start.
    let doubt = (runtime.name == Runtime::None).then_some(Doubt::NoGpuAskedFor);
    let mut findings = Vec::new();
    for stub in
        evidence::winners(input, |loaded| gpu::is_stub(tables, &loaded.real, &loaded.object))
    {
        let problem = Problem::Stub { soname: stub.loaded.soname().to_owned() };
        if let Some(finding) = stub.finding(input, problem, |fault| fault.unless(doubt.clone())) {
            findings.push(
                finding.advise(Advice::HideStubs(path::parent(&stub.loaded.path).to_owned())),
            );
        }
    }
    findings
}
