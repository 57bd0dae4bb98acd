//! Walks the statements of a module and notes what they load.
//!
//! The module's own code is walked first, then each function that is marked or called, so that a
//! function sees all of the module's imports. A walk keeps a stack of the blocks that it is in.

use std::ops::Range;

use super::blocks::Block;
use super::calls::{self, Call};
use super::findings::{Findings, Place};
use super::functions::{Definition, Functions, MODULE, ScopeId};
use super::handlers;
use super::imports::{self, Aliases, Import};
use super::loaders::{self, Load, Loader};
use super::marks::Marks;
use super::reach::Reach;
use super::statements::{Code, Kind};
use super::tokens::{Token, dotted_len};
use crate::base::limits::PYTHON_TOKENS;
use crate::image::PythonModule;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Loads,
    /// Also the names of all calls.
    Calls,
}

pub fn read(source: &[u8], detail: Detail) -> PythonModule {
    let code = Code::split(source);
    let mut walk = Walk {
        code: &code,
        marks: Marks::find(&code),
        detail,
        reads_all: detail == Detail::Calls,
        follows_calls: false,
        scope: MODULE,
        statements: 0..0,
        may_have_returned: false,
        tokens: Vec::new(),
        aliases: Aliases::default(),
        functions: Functions::new(),
        findings: Findings::default(),
    };
    walk.scope(MODULE, 0..code.statements.len());
    while let Some((function, header)) = walk.functions.next_to_read() {
        walk.scope(function, code.block(header));
        walk.aliases.leave_function();
    }
    walk.findings.into_module(&code, &walk.functions)
}

struct Walk<'c, 'a> {
    code: &'c Code<'a>,
    marks: Marks,
    detail: Detail,
    /// The marks do not cover all that is wanted.
    reads_all: bool,
    /// A function has been defined whose calls may matter.
    follows_calls: bool,
    scope: ScopeId,
    /// Those of the scope.
    statements: Range<usize>,
    may_have_returned: bool,
    /// Those of the current statement, if they are needed.
    tokens: Vec<Token<'a>>,
    aliases: Aliases<'a>,
    functions: Functions<'a>,
    findings: Findings<'a>,
}

impl<'a> Walk<'_, 'a> {
    fn scope(&mut self, scope: ScopeId, statements: Range<usize>) {
        (self.scope, self.statements, self.may_have_returned) = (scope, statements.clone(), false);
        let mut block = Block::of_scope(statements.end);
        let mut outer_blocks: Vec<Block> = Vec::new();
        let mut index = statements.start;
        while index < statements.end {
            while index >= block.end
                && let Some(outer) = outer_blocks.pop()
            {
                block = outer;
            }
            self.statement(index, &mut block);
            if handlers::gives_up(self.code, index, &self.aliases) {
                block.give_up(&mut outer_blocks);
                self.may_have_returned |= handlers::reports_success(self.code, index);
            }
            if self.code.statements[index].kind == Kind::Def {
                self.define(index, &block);
            }
            if let Some(inner) = block.enter(self.code, index, &self.tokens, &self.aliases) {
                outer_blocks.push(std::mem::replace(&mut block, inner));
                index += 1;
            } else {
                index = self.code.statements[index].next();
            }
        }
    }

    /// Notes what a statement itself does, apart from its block.
    fn statement(&mut self, index: usize, block: &mut Block) {
        let kind = self.code.statements[index].kind;
        let is_wanted = self.reads_all || self.marks.any(index..index + 1);
        let follows_calls = self.follows_calls && self.functions.is_followed(self.scope);
        let text = &self.code.source[self.code.statements[index].span()];
        let reads_calls = is_wanted || (follows_calls && kind != Kind::Def && text.contains(&b'('));
        let first = block.first.take().filter(|_| !kind.is_header());

        let mut tokens = std::mem::take(&mut self.tokens);
        tokens.clear();
        if reads_calls || matches!(kind, Kind::If | Kind::Elif | Kind::With) {
            tokens.extend(self.code.tokens(index).take(PYTHON_TOKENS));
            self.findings.is_cut |= is_wanted && tokens.len() == PYTHON_TOKENS;
        }
        let own = match kind {
            _ if self.may_have_returned => Some(Reach::DEFERRED),
            Kind::Elif => block.otherwise.reach(),
            // Annotations may be lazy, and the other two are only tried.
            Kind::Def | Kind::Except | Kind::Case => Some(Reach::DEFERRED),
            _ => Some(Reach::ALWAYS),
        };
        if reads_calls && let Some(own) = own {
            let load_reach = first.unwrap_or(block.reach).and(own);
            if kind == Kind::Import {
                self.import(index, &tokens, load_reach);
            } else {
                self.findings.quoted_libraries(&tokens);
                for call in calls::find(expressions(kind, &tokens)) {
                    let sure = if call.is_sure { Reach::ALWAYS } else { Reach::DEFERRED };
                    if is_wanted {
                        self.load(&call, load_reach.and(sure));
                    }
                    self.follow(index, &call, block.reach.and(own).and(sure), block.in_class);
                }
            }
            if kind == Kind::Decorator {
                let name = &tokens[1..];
                self.name_call(&name[..dotted_len(name)]);
            }
        }
        self.may_have_returned |= kind == Kind::Return;
        self.tokens = tokens;
    }

    fn define(&mut self, index: usize, block: &Block) {
        let is_decorated = index > 0 && self.code.statements[index - 1].kind == Kind::Decorator;
        let is_wanted = self.reads_all || self.marks.any(self.code.block(index));
        let mut definition = None;
        if !is_decorated && !block.in_class && block.reach.is_sure() {
            let mut words = self.code.tokens(index);
            let is_async = words.next().is_some_and(|first| first.is("async"));
            let name = words.nth(usize::from(is_async));
            let visible_in = self.statements.clone();
            definition = name.map(|name| Definition { name: name.text, is_async, visible_in });
            self.follows_calls |= is_wanted;
        }
        if is_wanted || definition.is_some() {
            self.functions.define(index, definition, is_wanted);
        }
    }

    fn import(&mut self, index: usize, tokens: &[Token<'a>], reach: Reach) {
        let place = Place { offset: tokens[0].offset, scope: self.scope, reach };
        for import in imports::clauses(tokens).into_iter().filter_map(Import::parse) {
            if !self.findings.import(place, &import.module, &import.names) {
                return;
            }
            if import.is_star {
                self.functions.last_star_import = index;
            }
            for (name, real_name) in import.bound {
                // The marks do not find a loader under another name.
                self.reads_all |=
                    Loader::named(real_name.as_bytes()).is_some() && Loader::named(name).is_none();
                self.aliases.bind(name, real_name, self.scope != MODULE);
            }
        }
    }

    fn load(&mut self, call: &Call<'_, 'a>, reach: Reach) {
        if !call.is_attribute {
            self.name_call(call.callee);
        }
        let (offset, scope) = (call.callee[0].offset, self.scope);
        let place = |is_sure: bool| Place {
            offset,
            scope,
            reach: if is_sure { reach } else { reach.and(Reach::DEFERRED) },
        };
        match loaders::classify(call, &self.aliases) {
            Some(Load::Import { module, is_sure }) => {
                self.findings.import(place(is_sure), &module, &[]);
            }
            Some(Load::ComputedImport) => self.findings.computed_import(offset),
            Some(Load::Open { is_sure }) => self.findings.open(place(is_sure), call),
            None => {}
        }
    }

    fn name_call(&mut self, callee: &[Token]) {
        if self.detail == Detail::Calls
            && let Some(name) = self.aliases.imported(callee)
        {
            self.findings.call(name);
        }
    }

    /// Notes a call of one of the module's own functions.
    fn follow(&mut self, index: usize, call: &Call, reach: Reach, in_class: bool) {
        let ([name], false) = (call.callee, call.is_attribute) else { return };
        let Some((callee, is_async)) = self.functions.named(name.text, index) else { return };
        // To call a coroutine does not run it.
        if is_async && !call.is_awaited() {
            let runner = self.aliases.resolve(call.receiver());
            if !(runner == "asyncio.run" || runner.ends_with("run_until_complete")) {
                return;
            }
        }
        self.functions.call(self.scope, callee, reach, in_class);
    }
}

/// A statement without the keywords of its header, and without the name that it defines.
fn expressions<'t, 'a>(kind: Kind, tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    let is_async = tokens.first().is_some_and(|first| first.is("async"));
    let skipped = match kind {
        Kind::Def | Kind::Class => 2 + usize::from(is_async),
        _ if kind.is_header() => 1 + usize::from(is_async),
        _ => 0,
    };
    tokens.get(skipped..).unwrap_or_default()
}
