//! Runs commands: lists, `&&` and `||`, `if` and `case`.

use std::sync::Arc;

use super::ledger::Use;
use super::machine::{Context, Shell};
use super::state::{Function, State};
use super::status::Code;
use super::syntax::{Arm, ArmEnd, Command, Connector, Word};
use super::trace::Action;
use crate::launch::tools;
use facts::base::text::UNKNOWN;

impl Shell<'_> {
    pub(super) fn run_all(&mut self, commands: &[Command]) {
        for command in commands {
            if !self.goes_on() {
                break;
            }
            self.run(command);
        }
    }

    /// Runs a branch. One without commands succeeds.
    fn run_body(&mut self, commands: &[Command]) {
        if commands.is_empty() {
            self.set_code(Code::Zero);
        }
        self.run_all(commands);
    }

    pub(super) fn run(&mut self, command: &Command) {
        self.steps += 1;
        self.deeper(|shell| shell.dispatch(command));
    }

    /// Runs commands whose status is looked at.
    pub(super) fn run_tested(&mut self, used_as: Use, commands: &[Command]) {
        let used_as = used_as.max(self.context.used_as);
        let context = Context { used_as, ignores_errexit: true, ..self.context };
        self.within(context, |shell| shell.run_all(commands));
    }

    fn dispatch(&mut self, command: &Command) {
        let wants = self.wants.len();
        // `set -e` looks at the commands inside the others, and not at their own status.
        match command {
            Command::Simple(simple) => self.simple(simple),
            Command::Pipeline(stages) => self.pipeline(stages),
            Command::Subshell(commands) => self.subshell(|shell| shell.run_all(commands)),
            Command::Test(words) => self.bracket_test(words),
            Command::Arithmetic(word) => self.arithmetic_command(word),
            _ => return self.dispatch_compound(command),
        }
        self.check_status(wants);
    }

    fn dispatch_compound(&mut self, command: &Command) {
        match command {
            Command::Chain(first, later) => self.chain(first, later),
            Command::Group(commands) => self.run_all(commands),
            Command::Background(command) => self.background(command),
            Command::Redirected(command, redirections) => {
                self.redirected(redirections, |shell| shell.run(command));
            }
            Command::Not(command) => {
                self.run_tested(Use::Tested, std::slice::from_ref(&**command));
                self.state.status = std::mem::take(&mut self.state.status).negated();
            }
            Command::If { condition, then, otherwise } => {
                let wants = self.wants.len();
                self.run_tested(Use::Condition, condition);
                self.branch(wants, &mut |shell, holds| {
                    shell.run_body(if holds { then } else { otherwise });
                });
            }
            Command::For { name, words, body } => self.for_loop(name, words.as_deref(), body),
            Command::While { condition, until, body } => self.while_loop(condition, *until, body),
            Command::Case { word, arms } => self.case(word, arms),
            Command::Function { name, body } => {
                let function = Function {
                    body: Arc::clone(body),
                    script: self.script.clone(),
                    is_inline: self.context.is_inline,
                };
                self.state.functions.set(name, Some(Arc::new(vec![Some(function)])));
                self.set_code(Code::Zero);
            }
            _ => self.dispatch(command),
        }
    }

    fn chain(&mut self, first: &Command, later: &[(Connector, Command)]) {
        let wants = self.wants.len();
        let is_sequence = !self.context.ignores_errexit
            && later.iter().all(|(connector, _)| *connector == Connector::And);
        let mut events = self.ledger.entries.len();
        self.run_tested(Use::Tested, std::slice::from_ref(first));
        // The runs that skip a command are kept apart, so that `a && b || c` runs one of the two.
        let mut skipping: Option<State> = None;
        for (position, (connector, command)) in later.iter().enumerate() {
            let needs_success = *connector == Connector::And;
            let is_last = position + 1 == later.len();
            let is_preparation = is_sequence && self.has_only_prepared(events);
            events = self.ledger.entries.len();
            if skipping.is_none() && self.state.status.code != Code::Unknown {
                self.branch(wants, &mut |shell, is_success| {
                    if is_success == needs_success {
                        shell.run_link(command, is_last);
                    }
                });
                continue;
            }
            let earlier = skipping.take();
            skipping = self.set_aside_unless(needs_success);
            if is_preparation && let Some(failed) = &skipping {
                self.forks.make_void(failed.reach);
            }
            match (earlier, &mut skipping) {
                (None, _) => {}
                (Some(earlier), _) if later[position - 1].0 != *connector => self.join(earlier),
                (Some(earlier), Some(skipping)) => {
                    self.steps += skipping.merge(earlier, &mut self.forks, &mut self.choices);
                }
                (earlier, None) => skipping = earlier,
            }
            self.run_link(command, is_last);
        }
        if let Some(skipping) = skipping {
            self.join(skipping);
        }
    }

    fn run_link(&mut self, command: &Command, is_last: bool) {
        if is_last {
            self.run(command);
        } else {
            self.run_tested(Use::Tested, std::slice::from_ref(command));
        }
    }

    /// Goes on in the runs whose last status is as given, and returns the others if there are any.
    fn set_aside_unless(&mut self, is_success: bool) -> Option<State> {
        match self.state.status.code.is_success() {
            _ if self.state.is_over => None,
            None => Some(self.split_off(is_success)),
            Some(known) if known == is_success => None,
            Some(_) => {
                let others = self.state.clone();
                self.state.is_over = true;
                Some(others)
            }
        }
    }

    /// In `mkdir logs && server`, the first command is expected to succeed. In `lspci && setup`,
    /// it may be a question.
    fn has_only_prepared(&self, since: usize) -> bool {
        match &self.ledger.entries[since.min(self.ledger.entries.len())..] {
            [entry] => match &entry.action {
                Action::Run(run) => {
                    entry.reach == self.state.reach
                        && tools::prepares(self.container.tables, &run.argv)
                }
                _ => false,
            },
            _ => false,
        }
    }

    fn case(&mut self, word: &Word, arms: &[Arm]) {
        let wants = self.wants.len();
        let value = self.field(word).text;
        if self.is_excused(wants, |shell| shell.match_arms(&value, arms)) {
            self.match_arms(&UNKNOWN.to_string(), arms);
        }
    }

    fn match_arms(&mut self, value: &str, arms: &[Arm]) {
        // The arms that may be taken. Only the last of them may be sure.
        let mut possible = Vec::new();
        let mut may_match_none = true;
        for (position, arm) in arms.iter().enumerate() {
            let mut matches = Some(false);
            for pattern in &arm.patterns {
                self.steps += 1 + value.len() / 256;
                let pattern = self.field(pattern);
                match self.choices.decide(value, |value| pattern.matches(value)) {
                    Some(true) => matches = Some(true),
                    None if matches == Some(false) => matches = None,
                    _ => {}
                }
            }
            if matches != Some(false) {
                possible.push(position);
            }
            if matches == Some(true) {
                may_match_none = false;
                break;
            }
        }
        let count = possible.len() + usize::from(may_match_none);
        self.each_of(count, &mut |shell, choice| match possible.get(choice) {
            Some(&position) => shell.run_arms(value, &arms[position..]),
            None => shell.set_code(Code::Zero),
        });
    }

    /// Runs the first of `arms`, and those that it falls into.
    fn run_arms(&mut self, value: &str, arms: &[Arm]) {
        for (position, arm) in arms.iter().enumerate() {
            self.run_body(&arm.body);
            match arm.end {
                ArmEnd::RunNext => {}
                ArmEnd::Leave => break,
                ArmEnd::TestNext => {
                    return self.deeper(|shell| shell.match_arms(value, &arms[position + 1..]));
                }
            }
        }
    }
}
