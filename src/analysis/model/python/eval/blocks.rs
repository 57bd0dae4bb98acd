//! Blocks, branches and loops.

use std::ops::Range;
use std::rc::Rc;

use super::machine::{Flow, Frame, Machine, Outcome};
use super::scopes::{Binding, Changes};
use super::value::{Cause, Exception, Value};
use crate::model::python::module::Cut;
use facts::base::limits::PYTHON_NESTING;
use facts::python::{Expr, Kind, Stmt};

impl Machine<'_, '_> {
    pub(super) fn block(&mut self, header: usize) -> Outcome {
        let mut rest = self.frame.source.code.block(header);
        while !rest.is_empty() {
            // The application's code goes on without steps: each loop then runs once, and no call is
            // followed. The rest of a library's function counts as much as one that is never called.
            let is_in_library =
                !self.here.calls.is_empty() && !self.frame.in_class && !self.is_own_code();
            if is_in_library && self.is_spent() {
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
            Kind::Def => {
                self.define_function(index);
                Ok(Flow::Next)
            }
            Kind::Global => Ok(Flow::Next),
            Kind::Decorator => self.decorator(index),
            Kind::Class => self.define_class(index),
            Kind::If => self.if_statement(index, &clauses),
            Kind::Loop => self.loop_statement(index, clauses.first().copied()),
            Kind::Try => self.try_statement(index, &clauses),
            Kind::With => self.with_statement(index),
            Kind::Match => self.simple(index).and_then(|_| self.block(index)),
            Kind::Case => self.either(
                |machine| machine.simple(index).and_then(|_| machine.block(index)),
                |_| Ok(Flow::Next),
            ),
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
    fn condition(&mut self, header: usize) -> Result<(Option<bool>, Option<Cause>), Exception> {
        self.begin_statement(header);
        let Stmt::Expression(condition) = &*self.parsed(header) else { return Ok((None, None)) };
        Ok((self.eval(condition)?.truth(), self.witness.take()))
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
        let (Some(holds), cause) = self.condition(header)? else {
            return self.either(|machine| machine.block(header), otherwise);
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

    /// Runs `work`, and then takes back what it has bound.
    pub(super) fn branch<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Changes) {
        let scope = self.frame.scope;
        let mark = self.scopes[scope].begin_branch();
        let result = work(self);
        (result, self.scopes[scope].undo_branch(mark))
    }

    /// Runs two branches, of which it is not known which is taken.
    fn either(
        &mut self,
        one: impl FnOnce(&mut Self) -> Outcome,
        other: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let ends = self.unsurely(|machine| vec![machine.branch(one), machine.branch(other)]);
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
                    let differs =
                        returned.is_some_and(|known| !known.value.is_same(&binding.value));
                    returned = Some(if differs { Binding::default() } else { binding });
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
        if let Some(Binding { value, .. }) = returned {
            let differs = self.frame.returned.as_ref().is_some_and(|known| !known.is_same(&value));
            self.frame.returned = Some(if differs { Value::Unknown } else { value });
        }
        if breaks && !goes_on && !continues {
            return Ok(Flow::Break);
        }
        self.frame.may_have_broken |= breaks;
        self.frame.may_have_continued |= continues && goes_on;
        Ok(if goes_on { Flow::Next } else { Flow::Continue })
    }

    fn loop_statement(&mut self, header: usize, else_clause: Option<usize>) -> Outcome {
        let statement = self.parsed(header);
        let (target, (items, may_go_on)) = match &*statement {
            Stmt::For(target, iterable) => (Some(target), self.eval(iterable)?.items()),
            _ => (None, (Vec::new(), self.condition(header)?.0 != Some(false))),
        };
        // What an outer loop may have skipped stays unsure within this one.
        let outer = (self.frame.may_have_broken, self.frame.may_have_continued);
        let (is_unsure, lasting) =
            (usize::from(outer.0 || outer.1), self.frame.lasting_cause.clone());
        (self.frame.may_have_broken, self.frame.may_have_continued) = (false, false);
        self.here.unsure += is_unsure;
        self.frame.loops += 1;
        let end = self.iterate(header, target, items, may_go_on);
        self.frame.loops -= 1;
        self.here.unsure -= is_unsure;
        let may_have_broken = self.frame.may_have_broken;
        (self.frame.may_have_broken, self.frame.may_have_continued) = outer;

        let outcome = match (end, else_clause) {
            (Ok(Flow::Next), Some(clause)) if may_have_broken => {
                // A later round may have made up for the failure of an earlier one.
                self.frame.lasting_cause = lasting.clone();
                self.either(|machine| machine.block(clause), |_| Ok(Flow::Next))
            }
            (Ok(Flow::Next), Some(clause)) => self.block(clause),
            (Ok(Flow::Break), _) => Ok(Flow::Next),
            (end, _) => end,
        };
        if !self.frame.source.block_has(header, Kind::Return) {
            self.frame.lasting_cause = lasting;
        }
        outcome
    }

    /// Runs the body for each known item, and then once for all that may follow.
    fn iterate(
        &mut self,
        header: usize,
        target: Option<&Expr>,
        items: Vec<Value>,
        mut may_go_on: bool,
    ) -> Outcome {
        for item in items {
            if self.is_spent() {
                may_go_on = true;
                break;
            }
            let (outcome, changes) = self.branch(|machine| machine.round(header, target, item));
            let scope = &mut self.scopes[self.frame.scope];
            if std::mem::take(&mut self.frame.may_have_continued) || self.frame.may_have_broken {
                scope.blur(&changes);
            } else {
                scope.merge(&[changes]);
            }
            match outcome? {
                Flow::Next | Flow::Continue => {}
                flow => return Ok(flow),
            }
        }
        if may_go_on {
            self.blur_loop_variables(header);
            let round = |machine: &mut Self| machine.round(header, target, Value::Unknown);
            self.either(round, |_| Ok(Flow::Next))?;
        }
        Ok(Flow::Next)
    }

    fn round(&mut self, header: usize, target: Option<&Expr>, item: Value) -> Outcome {
        self.begin_statement(header);
        if let Some(target) = target {
            self.assign(target, item)?;
        }
        self.block(header)
    }

    /// One round stands for all, so it cannot rely on what an earlier round may have changed.
    fn blur_loop_variables(&mut self, header: usize) {
        let source = Rc::clone(&self.frame.source);
        for index in source.own_statements(header) {
            let Some(first) = source.code.tokens(index).next() else { continue };
            let (name, scope) = (first.name(), &mut self.scopes[self.frame.scope]);
            let Some(Binding { value, .. }) = scope.names.get(&name) else { continue };
            if value.is_scalar() || value.depth() > 0 {
                value.escape();
                scope.bind(name, Binding::default());
            }
        }
    }
}
