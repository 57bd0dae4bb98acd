//! Calls. One of a function whose code is known is followed into that code, if it is sure to be made
//! or may change where modules are found.

use std::rc::Rc;

use super::arguments::Arguments;
use super::machine::{Eval, Flow, Frame, Machine};
use super::methods::string_method;
use super::scopes::Binding;
use super::source::Signature;
use super::value::{Class, Exception, Function, FunctionKind, Shape, Value};
use crate::launch::asks_for_usage;
use crate::model::python::need::Origin;
use facts::base::limits::{PYTHON_ITEMS, PYTHON_NESTING, PYTHON_OWN_STEPS};
use facts::python::{Argument, Expr, Parameter};

/// A library's function that has needed nothing so often is not followed again.
const MOST_IDLE_CALLS: u32 = 16;
const MOST_CALL_DEPTH: usize = 32;

impl Machine<'_, '_> {
    pub(super) fn awaited(&mut self, expression: &Expr) -> Eval {
        match expression {
            Expr::Call(callee, arguments) => self.call_expression(callee, arguments, true),
            other => self.eval(other).map(|_| Value::Unknown),
        }
    }

    pub(super) fn call_expression(
        &mut self,
        callee: &Expr,
        written: &[Argument],
        is_awaited: bool,
    ) -> Eval {
        let (owner, function) = match callee {
            Expr::Attribute(owner, name) => {
                let owner = self.eval(owner)?;
                let is_plain = matches!(owner, Value::Module(_) | Value::Named(_));
                let function =
                    if is_plain { self.attribute(&owner, name)? } else { Value::Unknown };
                (owner, function)
            }
            _ => (Value::Unknown, self.eval(callee)?),
        };
        let cause = self.witness.clone();
        let runs_coroutine = callee.last_name() == Some("run_until_complete")
            || ["asyncio.run", "uvloop.run"].iter().any(|name| function.is_named(name));
        if let (true, [first, ..]) = (runs_coroutine, written) {
            return self.awaited(first.value());
        }
        let arguments = Arguments { is_awaited, ..self.arguments(written)? };
        let Expr::Attribute(receiver, name) = callee else {
            return self.call(&function, arguments);
        };
        if let Some(opened) = self.open_by_method(receiver, &owner, name, &arguments) {
            return opened;
        }
        match &owner {
            Value::Module(_) | Value::Named(_) => self.call(&function, arguments),
            Value::Str(text) => Ok(string_method(text, name, &arguments).unwrap_or_default()),
            Value::Path(path) => Ok(self.path_method(path, name, &arguments)),
            Value::Collection(own) => Ok(self.collection_method(own, name, &arguments)),
            Value::Class(class) | Value::Instance(class) => {
                self.call_member(&owner, class, name, arguments)
            }
            _ => {
                // A program that is only asked for its usage ends as it reads its arguments.
                if matches!(&**name, "parse_args" | "parse_known_args") {
                    let mut words = self.process.arguments.iter();
                    self.here.may_have_exited |= words.any(|word| asks_for_usage(word));
                }
                // A fallback of `None` for a failed import is used after all.
                if let (Value::None, Some(cause), true) = (&owner, cause, self.is_own_code()) {
                    self.blame(&cause);
                }
                let is_refusal = (&**name == "exit" && matches!(arguments.at(0), Value::Int(1..)))
                    || (&**name == "error"
                        && receiver.last_name().is_some_and(|it| it.ends_with("parser")));
                if is_refusal && self.is_own_code() {
                    return Err(self.raise(Value::Named("SystemExit".into())));
                }
                // `parser.exit()` and Click's `context.exit()`.
                if &**name == "exit" && !matches!(arguments.at(0), Value::Int(1..)) {
                    self.here.may_have_exited = true;
                }
                Ok(self.unknown_call(&arguments))
            }
        }
    }

    fn arguments(&mut self, written: &[Argument]) -> Result<Arguments, Exception> {
        let mut arguments = Arguments::default();
        for argument in written {
            let (values, may_be_more) = match argument {
                Argument::Positional(Expr::Starred(inner)) => self.eval(inner)?.items(),
                Argument::Positional(value) => (vec![self.eval(value)?], false),
                Argument::Keyword(name, value) => {
                    arguments.keywords.push((Rc::clone(name), self.eval(value)?));
                    continue;
                }
                Argument::Keywords(value) => (Vec::new(), self.eval(value)?.truth() != Some(false)),
            };
            arguments.is_open |= arguments.positional.len() > PYTHON_ITEMS;
            if !arguments.is_open {
                arguments.positional.extend(values);
            }
            arguments.is_open |= may_be_more;
        }
        Ok(arguments)
    }

    pub(super) fn call_with(&mut self, callee: &Value, positional: Vec<Value>) -> Eval {
        self.call(callee, Arguments { positional, ..Arguments::default() })
    }

    fn call(&mut self, callee: &Value, arguments: Arguments) -> Eval {
        self.note_call(callee, &arguments);
        self.follow_call_rows(callee, &arguments)?;
        if let Some(dispatched) = self.dispatch(callee, &arguments) {
            return dispatched;
        }
        match callee {
            Value::Function(function) => self.call_function(function, arguments),
            Value::Class(class) => self.instantiate(class, arguments),
            Value::Named(name) if name.contains('.') => self.standard_call(name, &arguments),
            Value::Named(name) => self.builtin(name, &arguments),
            _ => Ok(self.unknown_call(&arguments)),
        }
    }

    /// A function that is not followed may do anything with what it is given.
    pub(super) fn unknown_call(&mut self, arguments: &Arguments) -> Value {
        self.note_paths(arguments.values());
        if self.is_own_code() && self.is_sure() {
            arguments.values().for_each(|value| self.note_named_modules(value));
        }
        for value in arguments.values() {
            value.escape();
            if let Value::Module(module) = value
                && let Some(run) = self.runs.get_mut(module)
            {
                run.is_open = true;
            }
        }
        Value::Unknown
    }

    fn instantiate(&mut self, class: &Rc<Class>, arguments: Arguments) -> Eval {
        if !class.is_plain || matches!(self.member(class, "__new__"), Some(Value::Function(_))) {
            return Ok(self.unknown_call(&arguments));
        }
        let instance = Value::Instance(Rc::clone(class));
        self.call_member(&instance, class, "__init__", arguments)?;
        Ok(instance)
    }

    fn call_member(
        &mut self,
        owner: &Value,
        class: &Rc<Class>,
        name: &str,
        mut arguments: Arguments,
    ) -> Eval {
        let member = self.member(class, name).unwrap_or_default();
        if let Value::Function(function) = &member {
            match (function.kind, owner) {
                (FunctionKind::StaticMethod, _) => {}
                (FunctionKind::ClassMethod, _) => {
                    arguments.positional.insert(0, Value::Class(Rc::clone(class)));
                }
                (_, Value::Instance(_)) => arguments.positional.insert(0, owner.clone()),
                _ => {}
            }
        }
        self.call(&member, arguments)
    }

    fn call_function(&mut self, function: &Function, arguments: Arguments) -> Eval {
        let signature = function.source.signature(function.header);
        if !self.follows(function, &signature, &arguments) {
            tracing::trace!(
                function = &*function.name,
                file = &*function.source.file,
                "call not followed"
            );
            return Ok(self.unknown_call(&arguments));
        }
        if function.is_wrapped {
            let _ = self.unsurely(|machine| machine.enter(function, &signature, &arguments));
            return Ok(self.unknown_call(&arguments));
        }
        self.enter(function, &signature, &arguments)
    }

    /// Calls a function as a framework does, with arguments that are not known.
    pub(super) fn call_unwrapped(&mut self, function: &Function) -> Eval {
        let function = Function { is_wrapped: false, ..function.clone() };
        self.call_function(&function, Arguments { is_open: true, ..Arguments::default() })
    }

    fn follows(&self, function: &Function, signature: &Signature, arguments: &Arguments) -> bool {
        let calls = &self.here.calls;
        let can = !self.is_spent()
            && self.nesting < PYTHON_NESTING / 2
            && calls.len() < MOST_CALL_DEPTH
            && !calls.contains(&(function.source.module, function.header))
            && (arguments.is_awaited || !signature.is_async);
        let is_idle = signature.idle_calls.get() >= MOST_IDLE_CALLS
            && function.source.origin != Origin::Own
            && &*function.name != "__getattr__";
        let is_sure = self.is_sure() && !function.is_wrapped;
        // Each of the application's own functions gets its turn when they are explored.
        let matters = is_sure
            || (!self.here.is_exploring && (self.is_own_code() || signature.may_supply_modules));
        can && !is_idle && matters
    }

    fn enter(&mut self, function: &Function, signature: &Signature, arguments: &Arguments) -> Eval {
        let Some(parameters) = &signature.parameters else { return Ok(Value::Unknown) };
        let scope = self.scopes.add(Some(function.closure));
        let mut frame = Frame::new(Rc::clone(&function.source), scope);
        frame.cause = self.cause().filter(|_| !self.frame.may_have_left());
        if signature.is_generator {
            frame.yielded = Value::collection(Shape::List, Vec::new(), false);
        }
        let unsure = usize::from(self.frame.may_have_left());
        let lazy = usize::from(signature.is_generator);
        let (outer, witness) = (std::mem::replace(&mut self.frame, frame), self.witness.take());
        // The caller keeps a share of its steps, so that one call cannot starve those after it.
        let (reserve, needs) = (self.here.steps_left / 4, self.here.needs.len());
        self.here.steps_left -= reserve;
        self.here.unsure += unsure;
        self.here.lazy += lazy;
        self.here.calls.push((function.source.module, function.header));

        self.bind_parameters(parameters, arguments);
        let outcome = self.block(function.header);

        let is_whole = !self.is_spent();
        self.here.calls.pop();
        self.here.unsure -= unsure;
        self.here.lazy -= lazy;
        self.here.steps_left += reserve;
        let frame = std::mem::replace(&mut self.frame, outer);
        self.scopes.release(scope);
        signature.was_entered.set(signature.was_entered.get() || is_whole);
        let idle_calls =
            if self.here.needs.len() == needs { signature.idle_calls.get() + 1 } else { 0 };
        signature.idle_calls.set(idle_calls);

        self.witness = witness;
        if signature.is_generator {
            if outcome.is_err() || frame.returned.is_some() {
                frame.yielded.escape();
            }
            return Ok(frame.yielded);
        }
        let Binding { value, cause } = match (outcome, &frame.returned) {
            (Ok(Flow::Return(binding)), _) => binding,
            (Ok(_), _) => Binding { value: Value::None, cause: frame.lasting_cause },
            (Err(exception), None) => return Err(exception),
            (Err(exception), Some(value)) => {
                self.here.may_have_exited |= exception.is_success();
                return Ok(value.clone());
            }
        };
        if frame.returned.is_some_and(|other| !other.is_same(&value)) {
            return Ok(Value::Unknown);
        }
        self.witness = cause.or(self.witness.take());
        Ok(value)
    }

    fn bind_parameters(&mut self, parameters: &[Parameter], arguments: &Arguments) {
        let mut position = 0;
        for parameter in parameters {
            let (name, value) = match parameter {
                Parameter::Named { name, default } => {
                    let given = arguments.get(position, name);
                    position = position.saturating_add(1);
                    (name, given.unwrap_or_else(|| self.default_value(default.as_ref())))
                }
                Parameter::Rest(name) => {
                    let rest = arguments.positional.get(position..).unwrap_or_default().to_vec();
                    position = usize::MAX;
                    let Some(name) = name else { continue };
                    (name, Value::collection(Shape::Tuple, rest, arguments.is_open))
                }
                Parameter::Keywords(name) => {
                    let may_have_any = arguments.is_open || !arguments.keywords.is_empty();
                    (name, Value::collection(Shape::Dict, Vec::new(), may_have_any))
                }
            };
            self.scopes[self.frame.scope].bind(Rc::clone(name), Binding { value, cause: None });
        }
    }

    /// Any other default was evaluated when the function was defined, and may have changed since.
    fn default_value(&mut self, default: Option<&Expr>) -> Value {
        match default {
            Some(constant @ (Expr::None | Expr::Bool(_) | Expr::Int(_) | Expr::Str(_))) => {
                self.eval(constant).unwrap_or_default()
            }
            _ => Value::Unknown,
        }
    }

    /// Runs each of the application's functions that nothing was seen to call. They are there to
    /// be called, by a server or a framework.
    pub fn explore_own_functions(&mut self) {
        while let Some(function) = self.own_functions.pop() {
            let signature = function.source.signature(function.header);
            if signature.was_entered.replace(true) {
                continue;
            }
            let frame = Frame::new(Rc::clone(&function.source), function.closure);
            self.activate(frame, |machine| {
                machine.here.is_exploring = true;
                (machine.here.unsure, machine.here.steps_left) = (1, PYTHON_OWN_STEPS);
                let arguments = Arguments { is_open: true, ..Arguments::default() };
                let _ = machine.enter(&function, &signature, &arguments);
            });
        }
    }
}
