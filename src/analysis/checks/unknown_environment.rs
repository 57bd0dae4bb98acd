//! Search paths of which a part is only known at run time.

use super::input::CheckInput;
use crate::finding::{Advice, Description, Evidence, Problem};
use crate::grading::{Case, Sink};
use crate::graph::Harm;
use facts::base::text;
use loader::LIBRARY_PATH;

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let analysis = input.analysis;
    for variable in [LIBRARY_PATH, "LD_PRELOAD", "PATH"] {
        let value = analysis.environ().var(variable);
        if text::is_known(value) {
            continue;
        }
        // What the unknown part may change is a doubt on the findings that it bears on.
        let mut case = Case::alone(input.container().harm(Harm::Harmless));
        if variable == LIBRARY_PATH {
            let script = analysis.entry.launch.path_set_by.as_ref();
            case = case.in_files(script.or(analysis.given.path_set_by.as_ref()));
        }
        let finding = Description::new(variable, Problem::UnknownVariable { variable });
        let finding = finding.with([Evidence::Value(value.to_owned())]);
        sink.report_one(case, finding.advise(Advice::GiveValue(variable)));
    }
}
