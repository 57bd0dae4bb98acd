//! Applications that are built for another Java or .NET than the image has.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Problem};
use crate::grading::Sink;
use crate::model::{Shortfall, ShortfallKind};

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    evidence::report_shortfalls(input.analysis, sink, describe);
}

fn describe(shortfall: &Shortfall) -> Option<Description> {
    let subject = shortfall.file.clone()?;
    let file = subject.clone();
    let (problem, advice) = match shortfall.kind.clone() {
        ShortfallKind::ClassTooNew { needs, has } => {
            (Problem::ClassTooNew { file, needs, has }, Advice::MatchJava { needs, has })
        }
        ShortfallKind::Framework { name, needs, installed } => {
            let advice = Advice::MatchFramework { name: name.clone(), needs: needs.clone() };
            (Problem::NoFramework { file, name, needs, installed }, advice)
        }
        _ => return None,
    };
    Some(Description::new(&subject, problem).advise(advice))
}
