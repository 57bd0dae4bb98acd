//! Libraries that only exist to be linked against, and are loaded at run time.

use super::evidence::{self, Winner};
use super::input::CheckInput;
use crate::finding::{Advice, Problem};
use crate::gpu;
use crate::grading::Sink;
use crate::graph::Doubt;
use crate::tables::Runtime;
use facts::base::path;

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let (analysis, tables) = (input.analysis, input.analysis.index.tables);
    // Without a GPU, a stub is what lets a program that is linked to the driver start.
    let doubt = (analysis.runtime.name == Runtime::None).then_some(Doubt::NoGpuAskedFor);
    for stub in evidence::winners(analysis, |it| gpu::is_stub(tables, &it.real, &it.object)) {
        sink.report(stub.cases(|fault| fault.unless(doubt.clone())), move |analysis, users| {
            let problem = Problem::Stub { soname: stub.loaded.soname().to_owned() };
            let advice = Advice::HideStubs(path::parent(&stub.loaded.path).to_owned());
            Some(Winner::describe(analysis, *users.first()?, problem).advise(advice))
        });
    }
}
