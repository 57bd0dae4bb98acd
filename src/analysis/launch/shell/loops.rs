//! Loops. One whose length is known runs turn by turn. Any other runs until a turn changes nothing
//! that is still known, since that turn stands for all later ones.

use super::ledger::Use;
use super::machine::{Context, Jump, Shell};
use super::status::{Code, EventId, Status};
use super::syntax::{Command, Word};
use facts::base::text;

/// A `while` loop is taken as of unknown length after this many turns, or after this many that
/// start programs.
const EXACT_TURNS: usize = 256;
const EXACT_BUSY_TURNS: usize = 8;
/// A search path that still grows after this many rounds is forgotten as a whole.
const ROUNDS_WITH_PATHS: usize = 3;

impl Shell<'_> {
    pub(super) fn for_loop(&mut self, name: &str, words: Option<&[Word]>, body: &[Command]) {
        let values: Vec<String> = match words {
            Some(words) => self.fields(words).into_iter().map(|field| field.text).collect(),
            None => self.state.arguments.to_vec(),
        };
        let jumps = self.jumps.len();
        if values.is_empty() {
            self.set_code(Code::Zero);
        }
        for value in values {
            if !self.goes_on() {
                break;
            } else if text::is_known(&value) {
                self.assign_one(name, &value);
                self.turn(body);
                continue;
            }
            // An unknown word may be any number of words.
            let value = self.one_of_many(&value);
            let mut finished = Vec::new();
            self.repeat(|shell| {
                let status = std::mem::take(&mut shell.state.status);
                shell.set_code(Code::Unknown);
                let mut left = shell.split_off(true);
                left.status.code =
                    if status.code == Code::Zero { Code::Zero } else { Code::Unknown };
                finished.push(left);
                shell.assign_one(name, &value);
                shell.turn(body);
            });
            self.set_code(Code::Unknown);
            while let Some(state) = finished.pop() {
                self.join(state);
            }
        }
        self.land(jumps, Jump::Break(self.context.loops));
    }

    /// What is known of each word that an unknown word is split into.
    fn one_of_many(&self, value: &str) -> String {
        let has_choice = self.choices.first_in(value).is_some();
        if has_choice || !value.starts_with('/') {
            return text::UNKNOWN.to_string();
        }
        value.to_owned()
    }

    fn turn(&mut self, body: &[Command]) {
        let (jumps, level) = (self.jumps.len(), self.context.loops);
        self.within(Context { loops: level + 1, ..self.context }, |shell| shell.run_all(body));
        self.land(jumps, Jump::Continue(level));
    }

    /// Runs `turn` until one more would show nothing new.
    fn repeat(&mut self, mut turn: impl FnMut(&mut Self)) {
        let mut rounds = 0;
        while self.goes_on() {
            let before = self.state.clone();
            turn(self);
            rounds += 1;
            if self.state.is_over || self.state.widen(&before, rounds <= ROUNDS_WITH_PATHS) {
                break;
            }
        }
    }

    pub(super) fn while_loop(&mut self, condition: &[Command], until: bool, body: &[Command]) {
        let (jumps, level) = (self.jumps.len(), self.context.loops);
        let (first_event, wants) = (self.ledger.entries.len(), self.wants.len());
        let is_endless = !until && is_always_true(condition);
        let reach = self.state.reach;
        let (mut turns, mut busy_turns) = (0, 0);
        let mut code = Code::Zero;
        while !is_endless && self.goes_on() && self.state.reach == reach {
            let (events, left) = (self.ledger.entries.len(), self.left_to_read());
            self.while_turn(condition, until, body, &mut code);
            turns += 1;
            // A loop over known lines or arguments is sure to end.
            let is_busy = self.ledger.entries.len() > events && self.left_to_read() >= left;
            busy_turns += usize::from(is_busy);
            if turns == EXACT_TURNS || busy_turns == EXACT_BUSY_TURNS {
                break;
            }
        }
        self.repeat(|shell| shell.while_turn(condition, until, body, &mut code));
        let may_go_round = !self.state.is_over;
        for (position, entry) in self.ledger.entries.iter_mut().enumerate().skip(first_event) {
            entry.is_settled &= !may_go_round;
            self.ledger.awaited.extend((entry.used_as >= Use::Tested).then_some(EventId(position)));
        }
        if self.goes_on() {
            let has_break = self.jumps[jumps..].iter().any(|(jump, _)| *jump == Jump::Break(level));
            let has_return = self.jumps[jumps..].iter().any(|(jump, _)| *jump == Jump::Return);
            // It would wait for ever for a command that is not there.
            if !has_break && !has_return && !is_endless && self.has_missed_command(wants) {
                self.supply(wants..self.wants.len());
            }
            self.set_code(Code::Unknown);
            // Any other condition may come to change, as when the loop waits for a file.
            if is_endless && !has_break {
                if has_return { self.jump(Jump::Return) } else { self.exit() }
            }
        }
        self.land(jumps, Jump::Break(level));
    }

    fn left_to_read(&self) -> usize {
        self.state.input.as_ref().map_or(0, |input| input.len()) + self.state.arguments.len()
    }

    /// `code` is the status that the last turn has left, which is the loop's own.
    fn while_turn(
        &mut self,
        condition: &[Command],
        until: bool,
        body: &[Command],
        code: &mut Code,
    ) {
        let (jumps, level) = (self.jumps.len(), self.context.loops);
        let context = Context { loops: level + 1, ..self.context };
        self.within(context, |shell| shell.run_tested(Use::Condition, condition));
        self.land(jumps, Jump::Continue(level));
        if self.state.is_over {
            return;
        }
        match self.state.status.code.is_success() {
            Some(is_success) if is_success == until => {
                self.set_code(*code);
                return self.jump(Jump::Break(level));
            }
            Some(_) => {}
            None => {
                let mut left = self.split_off(!until);
                left.status = Status::plain(*code);
                self.jumps.push((Jump::Break(level), left));
            }
        }
        self.turn(body);
        *code = if self.state.status.code == Code::Zero { Code::Zero } else { Code::Unknown };
    }
}

fn is_always_true(condition: &[Command]) -> bool {
    let [Command::Simple(simple)] = condition else { return false };
    let words: Vec<_> = simple.words.iter().map(Word::bare).collect();
    matches!(
        words[..],
        [Some("true" | ":" | "/bin/true")] | [Some("["), Some("1" | "true"), Some("]")]
    )
}
