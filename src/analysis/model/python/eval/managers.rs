//! `with` statements, and `yield`.

use std::cell::Cell;
use std::rc::Rc;

use super::arguments::Arguments;
use super::containers::Shape;
use super::exception::Exception;
use super::handlers::Handler;
use super::machine::{Eval, Flow, Machine, Outcome};
use super::objects::{Function, Native};
use super::source::has_word;
use super::value::Value;
use facts::python::{Argument, Expr, Kind, Stmt};

/// A manager that makes imports lazy or optional tends to say so by the start of a word in its name.
const IMPORT_WORDS: [&str; 3] = ["import", "lazy", "optional"];
/// So does one that swallows exceptions, as `pytest.raises` does. These count if its code is not known.
const FORGIVING_WORDS: [&str; 11] = [
    "catch", "error", "except", "fail", "guard", "ignor", "raises", "safe", "silen", "suppress",
    "try",
];

/// What is left of a `with` while the generator of one of its managers runs.
pub struct Body {
    header: usize,
    /// That of the manager among the statement's items.
    position: usize,
    /// The count of unsure branches when the generator began.
    unsure: usize,
    /// How it has ended, once it has run.
    end: Rc<Cell<Option<Flow>>>,
}

impl Machine<'_, '_> {
    /// Enters the managers of a statement from the one at `position`, and runs its block.
    pub(super) fn with_statement(&mut self, header: usize, position: usize) -> Outcome {
        let statement = self.parsed(header);
        let Stmt::With(items) = &*statement else {
            return self.guarded(header, &[Handler::of_manager(Value::Unknown)], None, |it| {
                it.block(header)
            });
        };
        let Some((manager, _)) = items.get(position) else { return self.block(header) };
        self.frame.statement = Some(header);
        let (callee, arguments) = match manager {
            Expr::Call(callee, arguments) => (&**callee, &arguments[..]),
            other => (other, &[][..]),
        };
        if callee.last_name() == Some("suppress")
            || self.peek(callee).is_named("contextlib.suppress")
        {
            let classes =
                arguments.iter().map(Argument::value).map(|class| self.peek(class)).collect();
            return self.run_within(header, position, Value::Unknown, Some(Value::tuple(classes)));
        }
        let value = self.eval(manager)?;
        let is_async = self.frame.source.code.text(header).starts_with(b"async");
        if let Some(Native::Partial { callee, arguments, .. }) = value.as_native()
            && callee.is_named("contextlib.suppress")
        {
            let classes = Value::tuple(arguments.positional.clone());
            return self.run_within(header, position, Value::Unknown, Some(classes));
        } else if is_async || has_word_of(callee, &IMPORT_WORDS) {
            let forgives = has_word_of(callee, &IMPORT_WORDS)
                || has_word_of(callee, &FORGIVING_WORDS)
                || has_handler(&value)
                || self.exit_of(&value, "__aexit__").is_some();
            self.escape(&value, None);
            self.hand_over(&value);
            if let Value::Instance(own) = &value
                && let Value::Function(enter) = self.member(&own.class, "__aenter__").value()
            {
                self.run_for_effects(&enter, Arguments::of(vec![value.clone()]));
            }
            return self.run_within(
                header,
                position,
                Value::Unknown,
                forgives.then_some(Value::Unknown),
            );
        }
        if let Some(Native::Manager { generator: Value::Function(generator), arguments }) =
            value.as_native()
        {
            let end = Rc::new(Cell::new(None));
            let unsure = self.here.unsure + usize::from(self.frame.may_have_left());
            self.run_function(
                generator,
                arguments,
                Some(Body { header, position, unsure, end: Rc::clone(&end) }),
            )?;
            if let Some(flow) = end.take() {
                return Ok(flow);
            }
        } else if let Some(entered) = self.call_special(&value, "__enter__", Arguments::default()) {
            let catches = self.may_swallow(&value).then_some(Value::Unknown);
            let flow = self.run_within(header, position, entered?, catches)?;
            self.call_special(&value, "__exit__", Arguments::of(vec![Value::None; 3]))
                .transpose()?;
            return Ok(flow);
        }
        // A stack of managers is as forgiving as those that are put on it.
        let forgives = has_word_of(callee, &FORGIVING_WORDS)
            || (callee.last_name() == Some("ExitStack")
                && has_word(self.frame.source.code.whole_text(header), "suppress"));
        self.run_within(header, position, Value::Unknown, forgives.then_some(Value::Unknown))
    }

    /// A manager's method of this name, if that may swallow an exception.
    fn exit_of(&self, manager: &Value, name: &str) -> Option<Rc<Function>> {
        let Value::Instance(instance) = manager else { return None };
        self.member(&instance.class, name)
            .value()
            .written_function()
            .filter(|exit| exit.signature().may_swallow)
    }

    /// Whether a manager may let the code go on after a failed import.
    fn may_swallow(&mut self, manager: &Value) -> bool {
        if self.exit_of(manager, "__exit__").is_none() {
            return false;
        }
        // It is only asked, so what it does must change nothing.
        let (failure, needs, start) = (
            Exception::named("ModuleNotFoundError", None),
            self.here.needs.len(),
            self.heap.tick(),
        );
        let arguments =
            vec![failure.class.clone(), Value::native(Native::Caught(failure)), Value::Something];
        let horizon = std::mem::replace(&mut self.heap.horizon, start);
        let answer = self.call_special(manager, "__exit__", Arguments::of(arguments));
        self.heap.horizon = horizon;
        self.here.needs.truncate(needs);
        self.is_own_code() || !matches!(answer, Some(Ok(answer)) if answer.truth() == Some(false))
    }

    /// Binds what the manager at `position` gives, and runs the rest. `catches` is what it swallows.
    fn run_within(
        &mut self,
        header: usize,
        position: usize,
        entered: Value,
        catches: Option<Value>,
    ) -> Outcome {
        if let Stmt::With(items) = &*self.parsed(header)
            && let Some((_, Some(target))) = items.get(position)
        {
            self.assign(target, entered)?;
        }
        let handlers: Vec<_> = catches.into_iter().map(Handler::of_manager).collect();
        self.nesting += 1;
        let outcome =
            self.guarded(header, &handlers, None, |it| it.with_statement(header, position + 1));
        self.nesting -= 1;
        outcome
    }

    /// In a manager's generator this runs the body of the `with`, so that the generator's own
    /// handlers decide what is survived.
    pub(super) fn yield_expression(&mut self, value: &Expr) -> Eval {
        let items = self.display(Shape::List, std::slice::from_ref(value))?;
        if let Value::Collection(yielded) = self.frame.yielded.clone() {
            self.extend(&yielded, &items);
        }
        let (unsure, may_have_left) = (self.here.unsure, self.frame.may_have_left());
        let Some(body) = self.frame.body.take_if(|body| body.unsure == unsure && !may_have_left)
        else {
            return Ok(Value::Unknown);
        };
        let Some(mut other) = self.callers.pop() else { return Ok(Value::Unknown) };
        let call = self.here.calls.pop();
        std::mem::swap(&mut self.frame, &mut other);
        let outcome = self.run_within(body.header, body.position, items.item(0), None);
        std::mem::swap(&mut self.frame, &mut other);
        self.here.calls.extend(call);
        self.callers.push(other);
        body.end.set(Some(Flow::Next));
        body.end.set(Some(outcome?));
        Ok(Value::None)
    }
}

/// Whether a manager is made of a generator that handles some exception.
pub fn has_handler(manager: &Value) -> bool {
    let Some(Native::Manager { generator: Value::Function(generator), .. }) = manager.as_native()
    else {
        return false;
    };
    generator.source.block_has(generator.header, Kind::Except)
}

fn has_word_of(callee: &Expr, stems: &[&str]) -> bool {
    let name = callee.last_name().unwrap_or_default();
    let is_one = |word: &String| stems.iter().any(|stem| word.starts_with(stem));
    (name != "catch_warnings" && words_in(name).iter().any(is_one))
        || matches!(callee, Expr::Attribute(owner, _) if has_word_of(owner, stems))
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
