//! Blocks and branches.

use std::ops::Range;
use std::rc::Rc;

use super::exception::{Cause, Exception};
use super::machine::{Flow, Frame, Machine, Outcome};
use super::scopes::{Binding, Changes};
use super::value::{Value, any};
use crate::model::python::module::Cut;
use crate::model::python::need::Origin;
use facts::base::limits::PYTHON_NESTING;
use facts::python::{Expr, Kind, Name, Stmt};

impl Machine<'_, '_> {
    pub(super) fn block(&mut self, header: usize) -> Outcome {
        let mut rest = self.frame.source.code.block(header);
        while !rest.is_empty() {
            // The application's code goes on without steps: each loop then runs once, and no call is
            // followed. The rest of a library's function counts as much as one that is never called.
            if self.is_spent()
                && self.frame.function.is_some()
                && self.frame.class.is_none()
                && !self.is_own_code()
            {
                self.frame.returned = Some(Value::Unknown);
                return Ok(Flow::Return(Binding::default()));
            }
            match self.next_statement(&mut rest) {
                Ok(Flow::Next) => {}
                Err(exception) => {
                    self.run_skipped(rest, &exception);
                    return Err(exception);
                }
                flow => return flow,
            }
        }
        Ok(Flow::Next)
    }

    /// Runs a block that may not be reached.
    pub(super) fn unsure_block(&mut self, header: usize) -> Outcome {
        let is_doomed = self.heap.is_doomed || self.frame.source.always_raises(header);
        let outer = std::mem::replace(&mut self.heap.is_doomed, is_doomed);
        let outcome = self.block(header);
        self.heap.is_doomed = outer;
        outcome
    }

    /// Whether what an exception skips is left unread. That takes a failed import, an exit, or a
    /// refusal in a function of the application that may not be meant for this system.
    fn is_trusted(&self, exception: &Exception) -> bool {
        exception.cause.is_some() || exception.is_success() || (exception.is_own && !self.is_sure())
    }

    /// Runs the application's statements that an exception skips, as if they may be reached.
    fn run_skipped(&mut self, mut rest: Range<usize>, exception: &Exception) {
        if rest.is_empty() || !self.is_own_code() || self.is_trusted(exception) {
            return;
        }
        let Frame { may_have_broken, may_have_continued, .. } = self.frame;
        let (returned, may_have_exited) = (self.frame.returned.clone(), self.here.may_have_exited);
        let run_rest = |machine: &mut Self| {
            while !rest.is_empty() {
                match machine.next_statement(&mut rest) {
                    Ok(Flow::Next) => {}
                    Err(next) if !machine.is_trusted(&next) => {}
                    _ => break,
                }
            }
        };
        self.unsurely(|machine| machine.branch(run_rest));
        (self.frame.may_have_broken, self.frame.may_have_continued) =
            (may_have_broken, may_have_continued);
        (self.frame.returned, self.here.may_have_exited) = (returned, may_have_exited);
    }

    /// Runs the first statement of a range with all of its clauses, and takes it off the range.
    pub(super) fn next_statement(&mut self, rest: &mut Range<usize>) -> Outcome {
        let source = Rc::clone(&self.frame.source);
        let (index, statements) = (rest.start, &source.code.statements);
        let mut clauses = Vec::new();
        rest.start = statements[index].next();
        while let Some(next) = statements.get(rest.start).filter(|_| rest.start < rest.end)
            && matches!(next.kind, Kind::Elif | Kind::Else | Kind::Except | Kind::Finally)
        {
            clauses.push(rest.start);
            rest.start = next.next();
        }
        if self.nesting >= PYTHON_NESTING {
            self.modules.all[self.here.module.0].cut = Some(Cut::Nesting);
            return Ok(Flow::Next);
        }
        self.begin_statement(index);
        self.nesting += 1;
        let outcome = match statements[index].kind {
            Kind::Def => self.define_function(index).map(|()| Flow::Next),
            Kind::Global | Kind::Decorator => Ok(Flow::Next),
            Kind::Class => self.define_class(index),
            Kind::If => self.if_statement(index, &clauses),
            Kind::Loop => self.loop_statement(index, clauses.first().copied()),
            Kind::Try => self.try_statement(index, &clauses),
            Kind::With => self.with_statement(index, 0),
            Kind::Match => self.match_statement(index),
            _ => self.simple(index),
        };
        self.nesting -= 1;
        outcome
    }

    pub(super) fn begin_statement(&mut self, index: usize) {
        (self.frame.statement, self.witness) = (Some(index), None);
        self.spend(1);
    }

    /// The truth of a header's condition, and the failure that decided it.
    pub(super) fn condition(
        &mut self,
        header: usize,
    ) -> Result<(Option<bool>, Option<Cause>), Exception> {
        self.begin_statement(header);
        let Stmt::Expression(condition) = &*self.parsed(header) else { return Ok((None, None)) };
        Ok((self.test(condition)?, self.witness.take()))
    }

    fn if_statement(&mut self, header: usize, later: &[usize]) -> Outcome {
        let source = Rc::clone(&self.frame.source);
        if source.code.statements[header].kind == Kind::Else {
            return self.block(header);
        }
        let otherwise = |machine: &mut Self| match later {
            [next, rest @ ..] if machine.nesting < PYTHON_NESTING => {
                machine.nesting += 1;
                let outcome = machine.if_statement(*next, rest);
                machine.nesting -= 1;
                outcome
            }
            _ => Ok(Flow::Next),
        };
        let decides_import = self.frame.function.is_none()
            && source.origin == Origin::Installed
            && source.block_has(header, Kind::Import);
        let condition = if decides_import {
            self.thoroughly(|it| it.condition(header))
        } else {
            self.condition(header)
        };
        let (Some(holds), cause) = condition? else {
            // In `if TYPE_CHECKING or not install_lazy_importer():` the imports are only a fall-back.
            if source.code.text(header).starts_with(b"if TYPE_CHECKING or")
                && self.is_lazy_package(source.module)
            {
                return otherwise(self);
            }
            tracing::trace!(
                site = self.site().filter(|_| self.is_sure()).map(|it| it.to_string()),
                "the condition is not known"
            );
            return self.either(|machine| machine.unsure_block(header), otherwise);
        };
        let outer_cause = self.frame.cause.clone();
        if cause.is_some() {
            let skipped = if holds { later } else { &[header] };
            if skipped.iter().any(|&clause| source.may_leave(clause)) {
                self.frame.lasting_cause = cause.clone();
            }
            self.frame.cause = cause;
        }
        let outcome = if holds { self.block(header) } else { otherwise(self) };
        self.frame.cause = outer_cause;
        match outcome {
            _ if !self.is_own_code() => outcome,
            // It may pass on the status of a command that has done its work.
            Err(exception)
                if self.here.has_read_settings
                    && exception.class.is_named("SystemExit")
                    && exception.site.is_none() =>
            {
                self.here.may_have_exited = true;
                Ok(Flow::Next)
            }
            // An application that refuses to start without a setting will be given that setting.
            Err(exception) if self.here.has_read_settings && exception.is_refusal() => {
                Ok(Flow::Next)
            }
            // One that merely ends without it is there to do more with it.
            Err(exception) if self.here.has_read_settings && exception.is_success() => {
                self.here.may_have_exited = true;
                Ok(Flow::Next)
            }
            outcome => outcome,
        }
    }

    fn match_statement(&mut self, header: usize) -> Outcome {
        let Stmt::Expression(subject) = &*self.parsed(header) else { return self.simple(header) };
        let (subject, source) = (self.eval(subject)?, Rc::clone(&self.frame.source));
        let mut is_sure = true;
        for case in source.code.siblings(source.code.block(header)) {
            let statement = self.parsed(case);
            let (fits, names) = match &*statement {
                Stmt::Expression(pattern) => (self.fits(&subject, pattern), &[][..]),
                Stmt::Unparsed(names) => (None, &names[..]),
                _ => continue,
            };
            match fits {
                Some(false) => continue,
                Some(true) if is_sure => return self.block(case),
                _ => is_sure = false,
            }
            // The other words of a pattern name classes and their attributes.
            let is_captured = |name: &&Name| {
                name.starts_with(char::is_lowercase)
                    && !self.scopes[self.frame.scope]
                        .names
                        .get(*name)
                        .is_some_and(|it| matches!(it.value, Value::Module(_)))
            };
            let captured: Vec<_> = names.iter().filter(is_captured).cloned().collect();
            let run = |machine: &mut Self| {
                machine.blur_names(&captured);
                machine.block(case)
            };
            self.either(run, |_| Ok(Flow::Next))?;
        }
        Ok(Flow::Next)
    }

    fn fits(&mut self, subject: &Value, pattern: &Expr) -> Option<bool> {
        match pattern {
            Expr::Name(_) => Some(true),
            Expr::Binary(_, choices) => {
                any([self.fits(subject, &choices[0]), self.fits(subject, &choices[1])])
            }
            Expr::Bool(truth) => subject.is(&Value::Bool(*truth)),
            literal => subject.equals(&self.eval(literal).ok()?),
        }
    }

    /// Runs `work`, and then takes back what it has bound.
    pub(super) fn branch<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Changes) {
        let scope = self.frame.scope;
        let mark = self.scopes[scope].begin_branch();
        let result = work(self);
        (result, self.scopes[scope].undo_branch(mark))
    }

    /// Runs two branches, of which it is not known which is taken.
    pub(super) fn either(
        &mut self,
        one: impl FnOnce(&mut Self) -> Outcome,
        other: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let ends = vec![self.unsurely(|it| it.branch(one)), self.unsurely(|it| it.branch(other))];
        self.join(ends)
    }

    /// Goes on after branches of which one was taken. One that raises is of no further interest:
    /// either the program has failed, or a handler runs, which is a branch of its own.
    pub(super) fn join(&mut self, ends: Vec<(Outcome, Changes)>) -> Outcome {
        let (mut goes_on, mut breaks, mut continues) = (false, false, false);
        let (mut returned, mut raised) = (None::<Binding>, None::<Exception>);
        let mut live = Vec::new();
        for (outcome, changes) in ends {
            match outcome {
                Ok(Flow::Next) => goes_on = true,
                Ok(Flow::Break) => breaks = true,
                Ok(Flow::Continue) => continues = true,
                Ok(Flow::Return(binding)) => {
                    returned = Some(match returned {
                        Some(known) if !known.value.is_same(&binding.value) => {
                            Binding { value: known.value.or(&binding.value), cause: None }
                        }
                        _ => binding,
                    });
                    continue;
                }
                Err(exception) => {
                    self.here.may_have_exited |= exception.is_success();
                    raised = Some(raised.map_or(exception.clone(), |known| known.or(&exception)));
                    self.risks += 1;
                    continue;
                }
            }
            live.push(changes);
        }
        if live.is_empty() {
            return match (returned, raised) {
                (Some(binding), _) => Ok(Flow::Return(binding)),
                (None, raised) => raised.map_or(Ok(Flow::Next), Err),
            };
        }
        self.scopes[self.frame.scope].merge(&live);
        if returned.is_some() || breaks || continues {
            self.frame.left_at = self.heap.tick();
        }
        if let Some(Binding { value, .. }) = returned {
            self.frame.returned =
                Some(self.frame.returned.as_ref().map_or(value.clone(), |it| it.or(&value)));
        }
        if breaks && !goes_on && !continues {
            return Ok(Flow::Break);
        }
        self.frame.may_have_broken |= breaks;
        self.frame.may_have_continued |= continues && goes_on;
        Ok(if goes_on { Flow::Next } else { Flow::Continue })
    }
}
