//! Loops and comprehensions. Each runs for every item that is known, and then once for all that may
//! follow.

use std::rc::Rc;

use super::arguments::Arguments;
use super::containers::{Entry, Shape};
use super::exception::Exception;
use super::machine::{Flow, Machine, Outcome};
use super::scopes::Binding;
use super::source::has_word;
use super::value::Value;
use facts::base::limits::PYTHON_ITEMS;
use facts::python::{Clause, Comprehension, Expr, Kind, Stmt};

/// A `while` that has not ended by then is a server's, or counts something that does not matter.
const MOST_ROUNDS: usize = 128;

type Items = (Vec<Value>, bool);

impl Machine<'_, '_> {
    /// What a loop gets from a value, and whether that may be more.
    pub(super) fn iterate_all(&mut self, value: &Value) -> Items {
        let (items, is_open) = match value.plain() {
            Value::Collection(own) if own.shape == Shape::Iterator => {
                let items = (own.items.take(), own.is_open());
                own.state.is_open.set(items.1 || !self.can_change(&own.state));
                items
            }
            text @ Value::Str(_) => match text.known() {
                Some(text) => {
                    (text.chars().map(|c| Value::text(c.encode_utf8(&mut [0; 4]))).collect(), false)
                }
                None => (Vec::new(), true),
            },
            Value::Namespace(module) => self.names_of(*module).items(),
            Value::Class(class) if class.is_enum() => (self.enum_members(class), false),
            Value::Instance(_) => {
                match self.call_special(value, "__iter__", Arguments::default()) {
                    Some(Ok(iterator @ Value::Collection(_))) => iterator.items(),
                    _ => {
                        self.hand_over(value);
                        (Vec::new(), true)
                    }
                }
            }
            _ if value.is_named("os.environ") => self.copy_of_environ().items(),
            _ => value.items(),
        };
        self.spend(items.len() / 4);
        self.risks += usize::from(is_open);
        (items, is_open)
    }

    /// The entries of a mapping, or the pairs in any other iterable.
    pub(super) fn pairs_of(&mut self, value: &Value) -> (Vec<(Value, Value)>, bool) {
        let mapping = match value {
            Value::Namespace(module) => self.names_of(*module),
            Value::Instance(_) => Value::Unknown,
            _ if value.is_named("os.environ") => self.copy_of_environ(),
            _ => value.clone(),
        };
        if let Value::Dict(dict) = &mapping {
            self.spend(dict.len() / 4);
            return (dict.pairs(), dict.is_open());
        }
        let (items, is_open) = self.iterate_all(&mapping);
        (items.iter().map(|pair| (pair.item(0), pair.item(1))).collect(), is_open)
    }

    /// Python's `next`.
    pub(super) fn next_item(&mut self, iterator: &Value) -> Entry {
        let Value::Collection(own) = iterator else {
            self.escape(iterator, None);
            return Entry::Unknown;
        };
        if own.shape == Shape::Set {
            own.forget();
        }
        if own.items.borrow().is_empty() {
            return if own.is_open() { Entry::Unknown } else { Entry::Absent };
        }
        self.spend(own.items.borrow().len() / 64);
        let item = own.items.borrow_mut().remove(0);
        if !self.can_change(&own.state) {
            own.forget();
        }
        Entry::Found(item)
    }

    pub(super) fn loop_statement(&mut self, header: usize, else_clause: Option<usize>) -> Outcome {
        let statement = self.parsed(header);
        let items = match &*statement {
            Stmt::For(target, iterable) => Some((target, self.items_of_loop(header, iterable)?)),
            _ => None,
        };
        // What an outer loop may have skipped stays unsure within this one.
        let outer = (self.frame.may_have_broken, self.frame.may_have_continued);
        let (is_unsure, lasting) =
            (usize::from(outer.0 || outer.1), self.frame.lasting_cause.clone());
        let horizon = self.horizon();
        let horizon = std::mem::replace(&mut self.heap.horizon, horizon);
        (self.frame.may_have_broken, self.frame.may_have_continued) = (false, false);
        self.here.unsure += is_unsure;
        self.frame.loops += 1;
        let end = match items {
            Some((target, items)) => self.for_loop(header, target, items),
            None => self.while_loop(header),
        };
        self.frame.loops -= 1;
        self.here.unsure -= is_unsure;
        self.heap.horizon = horizon;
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
        if self.frame.lasting_cause.is_some() && !self.frame.source.block_has(header, Kind::Return)
        {
            self.frame.lasting_cause = lasting;
        }
        outcome
    }

    /// The items are taken before the first round, so they only hold if no round can change them.
    fn items_of_loop(&mut self, header: usize, iterable: &Expr) -> Result<Items, Exception> {
        if !self.is_own_code() || matches!(iterable, Expr::Comprehension(_)) {
            return self.spread(iterable);
        }
        let (value, source) = (self.eval(iterable)?, Rc::clone(&self.frame.source));
        let (items, is_open) = self.iterate_all(&value);
        let Value::Collection(own) = &value else { return Ok((items, is_open)) };
        let is_named =
            |name: &str| source.code.block(header).any(|it| has_word(source.code.text(it), name));
        let is_used = iterable.last_name().is_some_and(is_named);
        Ok(match own.shape {
            Shape::Iterator if is_used || source.may_leave(header) => {
                own.forget();
                if is_used { (Vec::new(), true) } else { (items, is_open) }
            }
            Shape::Set if items.len() > 1 && source.may_leave(header) => (Vec::new(), true),
            Shape::List => (items, is_open || is_used),
            _ => (items, is_open),
        })
    }

    fn for_loop(&mut self, header: usize, target: &Expr, (items, mut may_go_on): Items) -> Outcome {
        for item in items {
            if self.is_spent() {
                may_go_on = true;
                break;
            }
            if let Some(end) = self.known_round(header, Some((target, item)))? {
                return Ok(end);
            }
        }
        if may_go_on {
            self.unknown_rounds(header, Some(target))?;
        }
        Ok(Flow::Next)
    }

    fn while_loop(&mut self, header: usize) -> Outcome {
        let is_endless = self.frame.source.code.text(header) == b"while True";
        for _ in 0..MOST_ROUNDS {
            match self.condition(header)?.0 {
                Some(false) => return Ok(Flow::Next),
                Some(true) if !self.is_spent() && !self.frame.may_have_left() => {}
                _ => break,
            }
            let risks = self.risks;
            if let Some(end) = self.known_round(header, None)? {
                return Ok(end);
            }
            // Only what is unknown could end it, and another round would show nothing new.
            if is_endless && self.risks > risks {
                break;
            }
        }
        self.unknown_rounds(header, None)?;
        self.here.may_have_exited |= is_endless && !self.frame.may_have_left() && !self.is_spent();
        Ok(Flow::Next)
    }

    /// Returns how the loop ends, if it does.
    fn known_round(
        &mut self,
        header: usize,
        item: Option<(&Expr, Value)>,
    ) -> Result<Option<Flow>, Exception> {
        let (outcome, changes) = self.branch(|machine| machine.round(header, item));
        let scope = &mut self.scopes[self.frame.scope];
        if std::mem::take(&mut self.frame.may_have_continued) || self.frame.may_have_broken {
            scope.blur(&changes);
        } else {
            scope.apply(changes);
        }
        Ok(Some(outcome?).filter(|flow| !matches!(flow, Flow::Next | Flow::Continue)))
    }

    fn unknown_rounds(&mut self, header: usize, target: Option<&Expr>) -> Outcome {
        if self.is_sure() {
            tracing::trace!(
                site = self.frame.source.site(header).to_string(),
                "the rounds of the loop are not known"
            );
        }
        self.blur_loop_variables(header);
        let round = |machine: &mut Self| machine.round(header, target.zip(Some(Value::Unknown)));
        self.either(round, |_| Ok(Flow::Next))
    }

    fn round(&mut self, header: usize, item: Option<(&Expr, Value)>) -> Outcome {
        self.begin_statement(header);
        if let Some((target, item)) = item {
            self.assign(target, item)?;
        }
        self.block(header)
    }

    /// One round stands for all, so it cannot rely on what an earlier round may have changed.
    fn blur_loop_variables(&mut self, header: usize) {
        let source = Rc::clone(&self.frame.source);
        for index in source.own_statements(header) {
            if source.code.statements[index].kind != Kind::Simple {
                continue;
            }
            let mut tokens = source.code.tokens(index);
            let (Some(first), Some(second)) = (tokens.next(), tokens.next()) else { continue };
            let (name, scope) = (first.name(), &mut self.scopes[self.frame.scope]);
            let Some(Binding { value, .. }) = scope.names.get(&name) else { continue };
            value.open();
            if !second.is_any(&[".", "[", "("]) {
                scope.bind(name, Binding::default());
            }
        }
    }

    pub(super) fn comprehension(
        &mut self,
        comprehension: &Comprehension,
    ) -> Result<Items, Exception> {
        let mut made = (Vec::new(), false);
        self.frame.loops += 1;
        let (result, _) = self.branch(|machine| {
            machine.comprehend(&comprehension.clauses, &comprehension.element, &mut made)
        });
        self.frame.loops -= 1;
        result.map(|()| made)
    }

    fn comprehend(
        &mut self,
        clauses: &[Clause],
        element: &Expr,
        made: &mut Items,
    ) -> Result<(), Exception> {
        let Some((clause, inner)) = clauses.split_first() else {
            let item = self.eval(element)?;
            if made.0.len() < PYTHON_ITEMS && !made.1 {
                made.0.push(item);
            } else {
                made.1 = true;
            }
            return Ok(());
        };
        let (items, mut may_be_more) = self.spread(&clause.iterable)?;
        'items: for item in items {
            if self.is_spent() || made.1 {
                may_be_more = true;
                break;
            }
            self.assign(&clause.target, item)?;
            for condition in &clause.conditions {
                match self.test(condition)? {
                    Some(true) => {}
                    Some(false) => continue 'items,
                    None => {
                        may_be_more = true;
                        break 'items;
                    }
                }
            }
            self.comprehend(inner, element, made)?;
        }
        if may_be_more {
            made.1 = true;
            let _ = self.unsurely(|machine| {
                machine.assign(&clause.target, Value::Unknown)?;
                machine.comprehend(inner, element, made)
            });
        }
        Ok(())
    }
}
