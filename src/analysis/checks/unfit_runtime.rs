use super::evidence::{self, Told};
use super::input::CheckInput;
use crate::finding::{Advice, Finding, Problem};
use crate::model::{Shortfall, ShortfallKind};

pub fn check(input: &CheckInput) -> Vec<Finding> {
    evidence::of_shortfalls(input, tell)
}

fn tell(shortfall: &Shortfall) -> Option<Told> {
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
    Some(Told { subject, problem, advice, evidence: None })
}
