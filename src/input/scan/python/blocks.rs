//! The reach of a block: that of the block around it, lowered by its condition or its handlers.

use super::conditions::{self, Truth};
use super::handlers::{self, Guard};
use super::imports::Aliases;
use super::reach::Reach;
use super::statements::{Code, Kind};
use super::tokens::Token;

#[derive(Clone, Copy)]
pub struct Block {
    /// The index of the first statement behind it.
    pub end: usize,
    /// Given that its scope runs.
    pub reach: Reach,
    /// The reach of what its first statement loads, which may be surer than the rest.
    pub first: Option<Reach>,
    /// Whether an `elif` or an `else` at this point in the block gets its turn.
    pub otherwise: Truth,
    pub in_class: bool,
    /// It runs whenever the block around it does, and lets exceptions pass.
    is_transparent: bool,
}

impl Block {
    /// The body of a module or of a function.
    pub fn of_scope(end: usize) -> Self {
        Self {
            end,
            reach: Reach::ALWAYS,
            first: None,
            otherwise: Truth::UNKNOWN,
            in_class: false,
            is_transparent: false,
        }
    }

    /// The block under a statement of this one, unless it is dead or the body of a function.
    /// `tokens` are needed for an `if`, an `elif` and a `with`.
    pub fn enter(
        &mut self,
        code: &Code,
        index: usize,
        tokens: &[Token],
        aliases: &Aliases,
    ) -> Option<Self> {
        let statement = code.statements[index];
        let otherwise = std::mem::replace(&mut self.otherwise, Truth::UNKNOWN);
        let outer = Block { end: statement.next(), is_transparent: false, ..*self };
        let within = |reach: Reach| Block {
            reach: outer.reach.and(reach),
            is_transparent: reach == Reach::ALWAYS,
            ..outer
        };
        let guarded = |guard: Guard| Block {
            first: Some(outer.reach.and(guard.first)),
            ..within(guard.rest)
        };
        match statement.kind {
            Kind::Class => Some(Block { in_class: true, ..within(Reach::ALWAYS) }),
            Kind::If | Kind::Elif => {
                let is_tested = if statement.kind == Kind::If { Truth::TRUE } else { otherwise };
                let holds = conditions::decide(&tokens[1..], aliases);
                self.otherwise = is_tested.and(holds.not());
                is_tested.and(holds).reach().map(within)
            }
            Kind::Else => otherwise.reach().map(within),
            Kind::Try => {
                let guard = handlers::of_try(code, index, self.end, aliases);
                if guard.rest == Reach::ALWAYS {
                    self.otherwise = Truth::TRUE;
                }
                Some(guarded(guard))
            }
            Kind::Except => {
                self.otherwise = otherwise;
                Some(within(Reach::DEFERRED))
            }
            Kind::Finally => Some(within(Reach::ALWAYS)),
            Kind::With => Some(guarded(handlers::of_with(tokens, aliases))),
            Kind::Loop | Kind::Match | Kind::Case => Some(within(Reach::DEFERRED)),
            _ => None,
        }
    }

    /// What follows a `raise` or an exit does not run, as far out as that statement is sure. This
    /// is how a module for another platform refuses to be imported.
    pub fn give_up(&mut self, outer_blocks: &mut [Self]) {
        for block in std::iter::once(self).chain(outer_blocks.iter_mut().rev()) {
            block.reach = block.reach.and(Reach::DEFERRED);
            if !block.is_transparent {
                break;
            }
        }
    }
}
