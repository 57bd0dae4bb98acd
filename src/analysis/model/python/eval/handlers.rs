//! Exceptions: which handler takes one, which failures a `try` survives, and what a `raise` blames.

use std::rc::Rc;
use std::sync::Arc;

use super::containers::Entry;
use super::exception::{Cause, Exception};
use super::machine::{Eval, Flow, Machine, Outcome};
use super::objects::Native;
use super::scopes::Changes;
use super::source::has_word;
use super::value::Value;
use crate::launch::SpawnKind;
use crate::model::python::need::{Absence, Absent, ModuleId, Need, Target};
use facts::base::when::When;
use facts::python::{Expr, Kind, Name, Stmt};

/// What a `main` does between its last `try` and its exit is no more than this.
const MOST_CLOSING_STATEMENTS: usize = 3;
/// How many failed attempts are remembered as the cause of what follows.
const MOST_ATTEMPTS: usize = 16;

pub struct Handler {
    /// A class or a tuple of them.
    catches: Value,
    /// `None` for a context manager, which does nothing more.
    clause: Option<usize>,
    name: Option<Name>,
}

impl Machine<'_, '_> {
    /// Notes a need that is sure not to be met. Where nothing can catch the exception the module
    /// has failed, but it is run on, so that one fault does not hide the next.
    pub(super) fn fail(&mut self, target: Target, class: Value) -> Eval {
        let cause = self.attempt(target);
        self.blame(&cause);
        self.throw(Exception::new(class, Some(cause)))
    }

    pub(super) fn throw(&mut self, exception: Exception) -> Eval {
        if self.here.guards > 0 {
            return Err(exception);
        }
        self.note_failure(exception);
        Ok(Value::Unknown)
    }

    pub(super) fn note_failure(&mut self, exception: Exception) {
        let is_sure = self.is_sure() && self.here.lazy == 0;
        if let Some(run) = self.runs.get_mut(&self.here.module).filter(|run| run.is_running) {
            run.failure = run.failure.take().or(is_sure.then_some(exception));
        }
    }

    /// The attempts that have led here, and then this one.
    pub(super) fn attempt(&self, target: Target) -> Cause {
        let mut attempts = self.cause().map(|cause| cause.to_vec()).unwrap_or_default();
        attempts.truncate(MOST_ATTEMPTS);
        attempts.push(self.need_here(target));
        attempts.into()
    }

    /// An exception that a statement raises. If a failure has led to it, that one was not survived.
    pub(super) fn raise(&mut self, class: Value) -> Exception {
        let cause =
            self.cause().filter(|_| !self.frame.may_have_left()).or_else(|| self.refused_version());
        if let Some(cause) = &cause {
            self.blame(cause);
        }
        Exception { class, cause, is_own: self.is_own_code(), site: self.site() }
    }

    /// The value of a lookup. One that finds nothing only raises where code is seen to expect that,
    /// since a mistake here would end the evaluation for no reason.
    pub(super) fn found_or_raise(&mut self, entry: Entry, class: &str) -> Eval {
        if !matches!(entry, Entry::Absent) {
            return Ok(entry.value());
        }
        let exception = Exception::named(class, None);
        let near = self
            .here
            .catchers
            .iter()
            .rev()
            .take_while(|(_, depth)| depth + 1 >= self.here.calls.len());
        let mut answers = near.map(|(catcher, _)| catcher.catches(&exception.class));
        if answers.any(|answer| answer == Some(true)) { Err(exception) } else { Ok(Value::Unknown) }
    }

    pub(super) fn may_be_caught(&self, class: &Value) -> bool {
        self.here.catchers.iter().any(|(catcher, _)| catcher.catches(class) != Some(false))
    }

    /// Runs `work` as within a `try` that takes one class. `None` if it raises that.
    pub(super) fn catching<T>(
        &mut self,
        class: &str,
        work: impl FnOnce(&mut Self) -> Result<T, Exception>,
    ) -> Result<Option<T>, Exception> {
        let first = self.here.needs.len();
        self.here.guards += 1;
        self.here.catchers.push((Value::Named(class.into()), self.here.calls.len() + 1));
        let result = work(self);
        self.here.catchers.pop();
        self.here.guards -= 1;
        match result {
            Ok(value) => Ok(Some(value)),
            Err(exception) if exception.is_a(class) => {
                self.here.needs[first..].iter_mut().for_each(|(need, _)| need.when = When::Guarded);
                Ok(None)
            }
            Err(exception) => Err(exception),
        }
    }

    /// Records the most telling of the failed attempts as needed at this point.
    pub(super) fn blame(&mut self, attempts: &[Need]) {
        let Some((mut blamed, earlier)) = attempts.split_last() else { return };
        for other in earlier.iter().rev() {
            if let (Target::Library(known), Target::Library(library)) =
                (&blamed.target, &other.target)
                && self.oracle.rank(library) > self.oracle.rank(known)
            {
                blamed = other;
            }
        }
        // A fallback for another release of a package is not at fault if the package itself is broken.
        if matches!(&blamed.target, Target::Absent(absence) if absence.name.contains('.')) {
            blamed = earlier.iter().rfind(|other| other.module().is_some()).unwrap_or(blamed);
        }
        let mut target = blamed.target.clone();
        if let Target::Absent(absence) = &target {
            let mut alternatives = Vec::new();
            for other in earlier.iter().filter(|other| other.target != blamed.target) {
                match &other.target {
                    Target::Absent(other) => alternatives.push(other.name.clone()),
                    Target::Module(id) => alternatives.push(self.modules[*id].name.to_string()),
                    _ => {}
                }
            }
            target = Target::Absent(Arc::new(Absence { alternatives, ..Absence::clone(absence) }));
        }
        let mut need = Need { basis: blamed.basis.clone(), ..self.need_here(target) };
        // A feature within a function that may never be called is optional, if it is not there.
        if self.here.is_exploring && (self.here.unsure > 1 || self.frame.may_have_left()) {
            need.when = When::Guarded;
        }
        self.record(need);
    }

    pub(super) fn try_statement(&mut self, header: usize, clauses: &[usize]) -> Outcome {
        let source = Rc::clone(&self.frame.source);
        let (mut handlers, mut else_clause, mut finally) = (Vec::new(), None, None);
        for &clause in clauses {
            match source.code.statements[clause].kind {
                Kind::Except => handlers.push(self.handler(clause)),
                Kind::Finally => finally = Some(clause),
                _ => else_clause = Some(clause),
            }
        }
        // Only the user can cause this one.
        handlers.retain(|handler| !handler.catches.is_named("KeyboardInterrupt"));
        // Versions are parsed without `packaging`, and one that cannot be is unknown.
        handlers.retain(
            |it| !matches!(&it.catches, Value::Class(class) if &*class.name == "InvalidVersion"),
        );
        // To leave a `finally` early discards the exception.
        if finally.is_some_and(|clause| source.may_leave(clause)) {
            handlers = vec![Handler::of_manager(Value::Named("BaseException".into()))];
        }
        let outcome = self.guarded(header, &handlers, else_clause, |it| it.block(header));
        match finally.map(|clause| self.block(clause)) {
            None | Some(Ok(Flow::Next)) => outcome,
            Some(left) => left,
        }
    }

    fn handler(&mut self, clause: usize) -> Handler {
        let (catches, name) = match &*self.parsed(clause) {
            Stmt::Except(None, _) => (Value::Named("BaseException".into()), None),
            Stmt::Except(Some(classes), name) => (self.peek(classes), name.clone()),
            _ => (Value::Unknown, None),
        };
        Handler { catches, clause: Some(clause), name }
    }

    /// Evaluates an expression for its value alone, as if it needed nothing and could not fail.
    pub(super) fn peek(&mut self, expression: &Expr) -> Value {
        let (needs, risks) = (self.here.needs.len(), self.risks);
        let value = self.unsurely(|machine| machine.eval(expression)).unwrap_or_default();
        self.here.needs.truncate(needs);
        self.risks = risks;
        value
    }

    /// Whether a handler is seen to let the code go on.
    fn may_go_on(&self, handler: &Handler) -> bool {
        let code = &self.frame.source.code;
        let ends = |index: usize| {
            code.statements[index].kind == Kind::Raise || has_word(code.text(index), "exit")
        };
        handler.clause.is_none_or(|clause| !code.block(clause).any(ends))
    }

    /// Whether this is the `try` with which an installed program turns exceptions into its status.
    /// Whatever its handlers do, the program's work is then at an end.
    fn ends_program(&self, header: usize) -> bool {
        let (Some(function), code) = (&self.frame.function, &self.frame.source.code) else {
            return false;
        };
        if self.is_own_code()
            || code.statements[header].kind != Kind::Try
            || !self.is_for_application()
        {
            return false;
        }
        let later = code.statements[header].next()..code.block(function.header).end;
        let exits = |index: usize| {
            code.text(index).starts_with(b"sys.exit(") || code.text(index).starts_with(b"return")
        };
        let is_clause = |index: &usize| {
            matches!(code.statements[*index].kind, Kind::Except | Kind::Else | Kind::Finally)
        };
        let mut closing = code
            .siblings(later)
            .filter(|it| !is_clause(it))
            .take(MOST_CLOSING_STATEMENTS)
            .peekable();
        &*function.name == "main" && (closing.peek().is_none() || closing.any(exits))
    }

    pub(super) fn guarded(
        &mut self,
        header: usize,
        handlers: &[Handler],
        else_clause: Option<usize>,
        body: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        if handlers.is_empty() {
            let flow = body(self)?;
            return self.after_body(flow, else_clause);
        }
        let (first_need, risks, catchers) =
            (self.here.needs.len(), self.risks, self.here.catchers.len());
        let outer_heap = (self.heap.horizon, self.heap.attempt);
        let is_outermost = self.ends_program(header);
        if !is_outermost && handlers.iter().any(|handler| self.may_go_on(handler)) {
            self.heap.horizon = self.horizon();
            self.heap.attempt = Some((self.heap.tick(), risks));
        }
        let depth = self.here.calls.len();
        self.here.catchers.extend(handlers.iter().map(|it| (it.catches.clone(), depth)));
        self.here.guards += 1;
        let (outcome, changes) = self.branch(body);
        self.here.guards -= 1;
        self.here.catchers.truncate(catchers);
        (self.heap.horizon, self.heap.attempt) = outer_heap;
        let needs = first_need.min(self.here.needs.len())..self.here.needs.len();

        if let Err(exception) = &outcome {
            let mut answers = handlers.iter().map(|it| (it, it.catches.catches(&exception.class)));
            match answers.find(|(_, answer)| *answer != Some(false)) {
                Some((handler, Some(true))) => {
                    self.scopes[self.frame.scope].apply(changes);
                    self.note_swallowed(header, exception);
                    let outcome = self.catch(header, else_clause, handler, exception);
                    // A handler that takes some other exception does not guard the imports.
                    let absence = Value::Named("ModuleNotFoundError".into());
                    let may_guard = |it: &Handler| it.catches.catches(&absence) != Some(false);
                    let is_guard = exception.cause.is_some() || handlers.iter().any(may_guard);
                    if is_guard && !gives_up(&outcome) {
                        let needs = self.here.needs[needs].iter_mut();
                        needs.for_each(|(need, _)| need.when = When::Guarded);
                    }
                    return outcome;
                }
                // Nothing before it can have raised what the handlers are there for.
                None if self.here.needs[needs.clone()].iter().all(|(_, at)| *at == risks) => {
                    self.scopes[self.frame.scope].apply(changes);
                    return outcome;
                }
                _ => {}
            }
        }

        let body_risks = self.risks;
        if body_risks == risks && needs.is_empty() {
            self.scopes[self.frame.scope].apply(changes);
            return self.after_body(outcome?, else_clause);
        }
        let mut ends = self.unlikely_handlers(handlers, &changes);
        for (outcome, changes) in &mut ends {
            if self.gives_failing_status(outcome, changes) {
                *outcome = Err(Exception::named("SystemExit", None));
            }
        }
        self.risks = body_risks;
        // Without a risk no handler runs, but each still says which failures would be survived.
        let is_riskless = body_risks == risks;
        let is_survived =
            !is_riskless && !is_outermost && ends.iter().any(|(outcome, _)| !gives_up(outcome));
        let failed = outcome.as_ref().err().and_then(|it| it.cause.as_deref()?.last());
        for (need, at) in &mut self.here.needs[needs] {
            let has_raised = failed.is_some_and(|it| it.target == need.target);
            let survived = match survival(need, has_raised, handlers, &ends) {
                When::OnUse if is_outermost => When::Always,
                survived => survived,
            };
            let is_skippable = is_survived && *at > risks;
            let surest = if is_skippable { survived.max(When::OnUse) } else { survived };
            need.when = need.when.max(surest);
        }
        let own_end = self.branch(|machine| {
            machine.scopes[machine.frame.scope].apply(changes);
            match (outcome?, else_clause) {
                (Flow::Next, Some(clause)) if is_survived => {
                    machine.unsurely(|it| it.block(clause))
                }
                (flow, _) => machine.after_body(flow, else_clause),
            }
        });
        if is_riskless {
            ends.clear();
        }
        ends.insert(0, own_end);
        self.join(ends)
    }

    fn note_swallowed(&mut self, header: usize, exception: &Exception) {
        if let (None, Some(cause)) = (&self.frame.function, &exception.cause)
            && let Some(run) = self.runs.get_mut(&self.frame.source.module)
        {
            run.swallowed.push((header, Rc::clone(cause)));
        }
    }

    /// The failure that has kept a module from getting to the statement which binds a name.
    pub(super) fn swallowed_before(&self, module: ModuleId, name: &str) -> Option<Cause> {
        let run = self.runs.get(&module)?;
        let code = &run.source.as_ref()?.code;
        let is_in = |header: usize| {
            header < code.statements.len() && has_word(code.whole_text(header), name)
        };
        run.swallowed.iter().find(|(header, _)| is_in(*header)).map(|(_, cause)| Rc::clone(cause))
    }

    /// Whether a handler in a program's `main` returns a status other than 0, or sets one to return.
    fn gives_failing_status(&self, outcome: &Outcome, changes: &Changes) -> bool {
        let Some(main) = self
            .frame
            .function
            .as_ref()
            .filter(|it| &*it.name == "main" && self.is_for_application())
        else {
            return false;
        };
        let is_returned = |name: &Name| {
            has_word(main.source.code.whole_text(main.header), &format!("return {name}"))
        };
        match outcome {
            Ok(Flow::Return(status)) => matches!(status.value, Value::Int(1..)),
            Ok(Flow::Next) => changes
                .iter()
                .any(|(name, it)| matches!(it.value, Value::Int(1..)) && is_returned(name)),
            _ => false,
        }
    }

    fn after_body(&mut self, flow: Flow, else_clause: Option<usize>) -> Outcome {
        match (flow, else_clause) {
            (Flow::Next, Some(clause)) => self.block(clause),
            (flow, _) => Ok(flow),
        }
    }

    /// Runs handlers that nothing is known to lead to.
    fn unlikely_handlers(
        &mut self,
        handlers: &[Handler],
        changes: &Changes,
    ) -> Vec<(Outcome, Changes)> {
        let mut ends = Vec::new();
        // What they return or skip only counts once they are joined with the other ends.
        self.here.remote += 1;
        let causes = (self.frame.cause.take(), self.frame.lasting_cause.take());
        for handler in handlers {
            let run = |machine: &mut Self| {
                machine.scopes[machine.frame.scope].blur(changes);
                machine.run_handler(handler, &Exception::new(Value::Unknown, None))
            };
            ends.push(self.unsurely(|machine| machine.branch(run)));
        }
        (self.frame.cause, self.frame.lasting_cause) = causes;
        self.here.remote -= 1;
        ends
    }

    /// Runs the handler of an exception that is sure to be raised.
    fn catch(
        &mut self,
        header: usize,
        else_clause: Option<usize>,
        handler: &Handler,
        exception: &Exception,
    ) -> Outcome {
        let (source, outer_cause) = (Rc::clone(&self.frame.source), self.frame.cause.clone());
        if exception.cause.is_some() {
            self.frame.cause = exception.cause.clone();
            for skipped in [header].into_iter().chain(else_clause) {
                if source.may_leave(skipped) {
                    self.frame.lasting_cause = exception.cause.clone();
                }
                // A variable that the skipped code would have set keeps its value for this reason.
                for token in source.own_statements(skipped).flat_map(|it| source.code.tokens(it)) {
                    let names = &mut self.scopes[self.frame.scope].names;
                    let binding = str::from_utf8(token.text).ok().and_then(|it| names.get_mut(it));
                    if let Some(binding) = binding.filter(|it| it.value.truth() == Some(false)) {
                        binding.cause = exception.cause.clone();
                    }
                }
            }
        }
        let outcome = self.run_handler(handler, exception);
        self.frame.cause = outer_cause;
        outcome
    }

    fn run_handler(&mut self, handler: &Handler, exception: &Exception) -> Outcome {
        let Some(clause) = handler.clause else { return Ok(Flow::Next) };
        self.begin_statement(clause);
        if let Some(name) = &handler.name {
            self.bind(name, Value::native(Native::Caught(exception.clone())));
        }
        let outer = self.frame.handled.replace(exception.clone());
        let outcome = if self.is_sure() { self.block(clause) } else { self.unsure_block(clause) };
        self.frame.handled = outer;
        outcome
    }
}

impl Handler {
    pub fn of_manager(catches: Value) -> Self {
        Self { catches, clause: None, name: None }
    }
}

fn gives_up(outcome: &Outcome) -> bool {
    outcome.as_ref().is_err_and(|exception| !exception.is_success())
}

/// What is left of a need whose failure meets these handlers, which end in these ways.
fn survival(
    need: &Need,
    has_raised: bool,
    handlers: &[Handler],
    ends: &[(Outcome, Changes)],
) -> When {
    let class = |name: &str| Value::Named(name.into());
    // An import fails with an `OSError` if the module opens a library.
    let (usual, whole, other) = match need.target {
        Target::Call(_) => return When::Always,
        // A program that is absent has raised already, and this one is there but may fail.
        Target::Start(ref request) if request.kind != SpawnKind::Exec && !has_raised => {
            let failure = class("subprocess.CalledProcessError");
            (failure.clone(), failure, Value::Unknown)
        }
        Target::Start(_) => (class("OSError"), class("OSError"), Value::Unknown),
        Target::Library(_) => (class("OSError"), class("OSError"), class("OSError")),
        Target::Absent(ref absence) if absence.kind != Absent::Module => {
            let own = class(absence.kind.exception());
            (own.clone(), own.clone(), own)
        }
        Target::Absent(_) => {
            (class("ModuleNotFoundError"), class("ImportError"), class("ImportError"))
        }
        _ => (class("ModuleNotFoundError"), class("ImportError"), class("OSError")),
    };
    let mut left = When::Always;
    for (Handler { catches, .. }, (end, _)) in handlers.iter().zip(ends) {
        if gives_up(end) {
            if catches.catches(&whole) == Some(true) {
                break;
            }
        } else if catches.catches(&usual) == Some(true) {
            return When::Guarded;
        } else if catches.catches(&usual).is_none() || catches.catches(&other) != Some(false) {
            left = When::OnUse;
        }
    }
    left
}
