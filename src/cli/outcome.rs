//! The result of a command, from which its exit code follows.

/// How a command that could do its work ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Passed,
    Findings,
    /// Some of several images could not be checked, and the report says which.
    Incomplete,
}

impl Outcome {
    pub fn of(passed: bool) -> Self {
        if passed { Self::Passed } else { Self::Findings }
    }
}
