//! Finds the rule that the user names, or suggests the one that was meant.

use super::mistake;
use analysis::checks::{RULES, Rule};

pub fn rule(id: &str) -> Result<&'static Rule, String> {
    RULES.iter().find(|rule| rule.id == id).ok_or_else(|| {
        let hint = mistake::did_you_mean(id, RULES.iter().map(|rule| rule.id));
        format!("unknown rule `{id}`; {}", hint.as_deref().unwrap_or("`loadline rules` lists them"))
    })
}
