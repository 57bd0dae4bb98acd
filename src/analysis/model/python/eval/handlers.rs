//! Exceptions: which handler takes one, which failures a `try` survives, and what a `raise` blames.

use std::rc::Rc;
use std::sync::Arc;

use super::machine::{Eval, Flow, Machine, Outcome};
use super::scopes::Changes;
use super::value::{Cause, Exception, Value};
use crate::launch::SpawnKind;
use crate::model::python::need::{Absence, Need, Target};
use facts::base::when::When;
use facts::python::{Argument, Expr, Kind, Name, Stmt};

/// Any context manager can swallow an exception or make imports lazy. Those that do tend to say so
/// by the start of a word in their names, as `try_import` and `pytest.raises` do.
const FORGIVING_WORDS: [&str; 14] = [
    "catch", "error", "except", "fail", "guard", "ignor", "import", "lazy", "optional", "raises",
    "safe", "silen", "suppress", "try",
];
/// How many failed attempts are remembered as the cause of what follows.
const MOST_ATTEMPTS: usize = 16;

struct Handler {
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
        let cause = self.cause().filter(|_| !self.frame.may_have_left());
        if let Some(cause) = &cause {
            self.blame(cause);
        }
        Exception { class, cause, is_own: self.is_own_code(), site: self.site() }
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
        // To leave a `finally` early discards the exception.
        if finally.is_some_and(|clause| source.block_has(clause, Kind::Return)) {
            handlers = vec![Handler::of_manager(Value::Named("BaseException".into()))];
        }
        let outcome = self.guarded(header, &handlers, else_clause);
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

    pub(super) fn with_statement(&mut self, header: usize) -> Outcome {
        let statement = self.parsed(header);
        let Stmt::With(items) = &*statement else {
            return self.guarded(header, &[Handler::of_manager(Value::Unknown)], None);
        };
        let mut handlers = Vec::new();
        for (manager, target) in items {
            let (callee, arguments) = match manager {
                Expr::Call(callee, arguments) => (&**callee, &arguments[..]),
                other => (other, &[][..]),
            };
            if self.peek(callee).is_named("contextlib.suppress")
                || callee.last_name() == Some("suppress")
            {
                let classes = arguments.iter().map(Argument::value);
                let classes = classes.map(|class| self.peek(class)).collect();
                handlers.push(Handler::of_manager(Value::tuple(classes)));
            } else {
                self.eval(manager)?;
                handlers.extend(may_forgive(callee).then(|| Handler::of_manager(Value::Unknown)));
            }
            if let Some(target) = target {
                self.assign(target, Value::Unknown)?;
            }
        }
        self.guarded(header, &handlers, None)
    }

    fn guarded(
        &mut self,
        header: usize,
        handlers: &[Handler],
        else_clause: Option<usize>,
    ) -> Outcome {
        if handlers.is_empty() {
            return match (self.block(header)?, else_clause) {
                (Flow::Next, Some(clause)) => self.block(clause),
                (flow, _) => Ok(flow),
            };
        }
        let (first_need, risks) = (self.here.needs.len(), self.risks);
        self.here.guards += 1;
        let (outcome, changes) = self.branch(|machine| machine.block(header));
        self.here.guards -= 1;
        let needs = first_need..self.here.needs.len();

        if let Err(exception) = &outcome {
            let mut answers = handlers.iter().map(|it| (it, it.catches.catches(&exception.class)));
            match answers.find(|(_, answer)| *answer != Some(false)) {
                Some((handler, Some(true))) => {
                    self.scopes[self.frame.scope].merge(&[changes]);
                    let outcome = self.catch(header, else_clause, handler, exception);
                    // A handler that takes some other exception does not guard the imports.
                    let absence = Value::Named("ModuleNotFoundError".into());
                    let may_guard = |it: &Handler| it.catches.catches(&absence) != Some(false);
                    let is_guard = exception.cause.is_some()
                        || !self.is_own_code()
                        || handlers.iter().any(may_guard);
                    if is_guard && !gives_up(&outcome) {
                        let needs = self.here.needs[needs].iter_mut();
                        needs.for_each(|(need, _)| need.when = When::Guarded);
                    }
                    return outcome;
                }
                // Nothing before it can have raised what the handlers are there for.
                None if self.here.needs[needs.clone()].iter().all(|(_, at)| *at == risks) => {
                    self.scopes[self.frame.scope].merge(&[changes]);
                    return outcome;
                }
                _ => {}
            }
        }

        let mut ends = self.unlikely_handlers(handlers, &changes);
        let is_survived = ends.iter().any(|(outcome, _)| !gives_up(outcome));
        let failed = outcome.as_ref().err().and_then(|it| it.cause.as_deref()?.last());
        for (need, at) in &mut self.here.needs[needs] {
            let has_raised = failed.is_some_and(|it| it.target == need.target);
            let survived = survival(need, has_raised, handlers, &ends);
            let is_skippable = is_survived && *at > risks;
            let surest = if is_skippable { survived.max(When::OnUse) } else { survived };
            need.when = need.when.max(surest);
        }
        let own_end = self.branch(|machine| {
            machine.scopes[machine.frame.scope].merge(&[changes]);
            match (outcome?, else_clause) {
                (Flow::Next, Some(clause)) if is_survived => {
                    machine.unsurely(|it| it.block(clause))
                }
                (Flow::Next, Some(clause)) => machine.block(clause),
                (flow, _) => Ok(flow),
            }
        });
        ends.insert(0, own_end);
        self.join(ends)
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
        self.here.unsure += 1;
        let causes = (self.frame.cause.take(), self.frame.lasting_cause.take());
        for handler in handlers {
            ends.push(self.branch(|machine| {
                machine.scopes[machine.frame.scope].blur(changes);
                machine.run_handler(handler, &Exception::new(Value::Unknown, None))
            }));
        }
        (self.frame.cause, self.frame.lasting_cause) = causes;
        self.here.remote -= 1;
        self.here.unsure -= 1;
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
            self.bind(name, Value::Object);
        }
        let outer = self.frame.handled.replace(exception.clone());
        let outcome = self.block(clause);
        self.frame.handled = outer;
        outcome
    }
}

impl Handler {
    fn of_manager(catches: Value) -> Self {
        Self { catches, clause: None, name: None }
    }
}

fn gives_up(outcome: &Outcome) -> bool {
    outcome.as_ref().is_err_and(|exception| !exception.is_success())
}

fn may_forgive(callee: &Expr) -> bool {
    let name = callee.last_name().unwrap_or_default();
    let is_forgiving = |word: &String| FORGIVING_WORDS.iter().any(|stem| word.starts_with(stem));
    (name != "catch_warnings" && words_in(name).iter().any(is_forgiving))
        || matches!(callee, Expr::Attribute(owner, _) if may_forgive(owner))
}

/// The words of `try_import` or of `OptionalDependency`, in lower case.
fn words_in(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (letter, before) in name.chars().zip(" ".chars().chain(name.chars())) {
        if letter.is_uppercase() && !before.is_uppercase() {
            spaced.push('_');
        }
        spaced.push(letter.to_ascii_lowercase());
    }
    spaced.split('_').map(str::to_owned).collect()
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
