//! Exit statuses, and what they say about the commands that came before.
//!
//! Every command that is started becomes a suspect: it may have failed. A status clears some
//! suspects once it is known to be zero. A command that is no longer a suspect wherever the script
//! can end well is vital, since its failure is sure to fail the script.

use std::sync::Arc;

use super::reach::Reach;

/// A position among the events of one shell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EventId(pub usize);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EventSet(Vec<u64>);

impl EventSet {
    pub fn of(event: EventId) -> Self {
        let mut words = vec![0; event.0 / 64 + 1];
        words[event.0 / 64] = 1 << (event.0 % 64);
        Self(words)
    }

    pub fn contains(&self, event: EventId) -> bool {
        self.0.get(event.0 / 64).is_some_and(|word| word & (1 << (event.0 % 64)) != 0)
    }

    pub fn iter(&self) -> impl Iterator<Item = EventId> {
        (0..self.0.len() * 64).map(EventId).filter(|event| self.contains(*event))
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|word| *word == 0)
    }

    pub fn add(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        for (word, other) in self.0.iter_mut().zip(&other.0) {
            *word |= other;
        }
    }

    pub fn remove(&mut self, other: &Self) {
        for (word, other) in self.0.iter_mut().zip(&other.0) {
            *word &= !other;
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Code {
    #[default]
    Zero,
    /// It is not zero. The number may be unknown.
    Failure(Option<u8>),
    /// It is not zero because of a fault that is reported, and would be zero once that is mended.
    Fault,
    Unknown,
}

impl Code {
    pub fn of(number: u8) -> Self {
        if number == 0 { Self::Zero } else { Self::Failure(Some(number)) }
    }

    pub fn of_test(holds: Option<bool>) -> Self {
        holds.map_or(Self::Unknown, |holds| Self::of(u8::from(!holds)))
    }

    pub fn is_success(self) -> Option<bool> {
        match self {
            Self::Zero => Some(true),
            Self::Failure(_) | Self::Fault => Some(false),
            Self::Unknown => None,
        }
    }

    pub fn number(self) -> Option<u8> {
        match self {
            Self::Zero => Some(0),
            Self::Failure(number) => number,
            Self::Fault | Self::Unknown => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub code: Code,
    /// The events that cannot have failed if it is zero.
    pub cleared_by_success: EventSet,
    /// The same if it is not zero, as after `! command`.
    pub cleared_by_failure: EventSet,
    /// Branches that have been joined again, and in which it is sure not to be zero.
    pub failing_branches: Vec<Reach>,
    /// What it says of a variable that has one of a few values.
    pub narrowed: Option<Arc<Narrowing>>,
    /// The status is that of comparing this variable with zero.
    pub compared: Option<Comparison>,
    /// The programs that did the command's work but do not give its status: `server | tee log`.
    pub masked: EventSet,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comparison {
    pub variable: String,
    pub holds_if_zero: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Narrowing {
    pub variable: String,
    /// Its value when it was tested, and what is left of that after each outcome.
    pub tested: String,
    pub on_success: String,
    pub on_failure: String,
}

impl Narrowing {
    fn negated(&self) -> Self {
        Self {
            on_success: self.on_failure.clone(),
            on_failure: self.on_success.clone(),
            ..self.clone()
        }
    }
}

/// One of two futures that are being joined.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub status: &'a Status,
    pub suspects: &'a EventSet,
    pub reach: Reach,
}

impl Status {
    pub fn plain(code: Code) -> Self {
        Self { code, ..Self::default() }
    }

    pub fn of_event(code: Code, event: EventId) -> Self {
        Self { code, cleared_by_success: EventSet::of(event), ..Self::default() }
    }

    pub fn negated(self) -> Self {
        let compared =
            self.compared.map(|it| Comparison { holds_if_zero: !it.holds_if_zero, ..it });
        Self {
            code: Code::of_test(self.code.is_success().map(|is_success| !is_success)),
            cleared_by_success: self.cleared_by_failure,
            cleared_by_failure: self.cleared_by_success,
            compared,
            narrowed: self.narrowed.map(|it| Arc::new(it.negated())),
            ..Self::default()
        }
    }

    pub fn cleared_by(&self, is_success: bool) -> &EventSet {
        if is_success { &self.cleared_by_success } else { &self.cleared_by_failure }
    }

    pub fn join(sides: [Side; 2]) -> Self {
        let code = match sides.map(|side| side.status.code) {
            [one, other] if one == other => one,
            [Code::Failure(_), Code::Failure(_)] => Code::Failure(None),
            _ => Code::Unknown,
        };
        let mut joined = Self {
            code,
            cleared_by_success: cleared_on_both(sides, true),
            cleared_by_failure: cleared_on_both(sides, false),
            ..Self::default()
        };
        for Side { status, reach, .. } in sides {
            match status.code {
                Code::Failure(_) => joined.failing_branches.push(reach),
                _ => joined.failing_branches.extend(&status.failing_branches),
            }
            joined.masked.add(&status.masked);
        }
        joined
    }
}

/// The suspects that are left on neither side if the status turns out so.
fn cleared_on_both(sides: [Side; 2], is_success: bool) -> EventSet {
    let mut cleared = sides[0].suspects.clone();
    cleared.add(sides[1].suspects);
    for Side { status, suspects, .. } in sides {
        if status.code == Code::Fault || status.code.is_success() != Some(!is_success) {
            let mut left = suspects.clone();
            left.remove(status.cleared_by(is_success));
            cleared.remove(&left);
        }
    }
    cleared
}
