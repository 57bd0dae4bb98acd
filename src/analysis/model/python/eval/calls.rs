//! Call expressions, and what calling each kind of value does.

use std::rc::Rc;

use super::arguments::Arguments;
use super::exception::Exception;
use super::machine::{Eval, Machine};
use super::managers::has_handler;
use super::objects::Native;
use super::value::Value;
use crate::launch::asks_for_usage;
use facts::base::limits::{PYTHON_ITEMS, PYTHON_NESTING};
use facts::python::{Argument, Expr};

/// What follows a call of one of these only runs once a server is stopped.
const SERVING_METHODS: [&str; 3] = ["serve_forever", "run_forever", "mainloop"];

impl Machine<'_, '_> {
    /// The object whose method it is, if it is one, and what is called.
    pub(super) fn callee(&mut self, callee: &Expr) -> Result<(Value, Value), Exception> {
        let Expr::Attribute(owner, name) = callee else {
            return Ok((Value::Unknown, self.eval(callee)?));
        };
        let owner = self.eval(owner)?;
        let function = match &owner {
            Value::Str(_) | Value::Collection(_) | Value::Dict(_) => Value::Unknown,
            Value::None => {
                // A fallback of `None` for a failed import is used after all.
                if let Some(cause) = self.witness.clone().filter(|_| self.is_own_code()) {
                    self.blame(&cause);
                }
                self.attribute(&owner, name)?
            }
            _ => self.attribute(&owner, name)?,
        };
        Ok((owner, function))
    }

    pub(super) fn call_expression(&mut self, callee: &Expr, written: &[Argument]) -> Eval {
        if is_logging(callee) {
            let risks = self.risks;
            self.callee(callee)?;
            self.arguments(written)?;
            self.risks = risks;
            return Ok(Value::None);
        }
        let (owner, function) = self.callee(callee)?;
        // These use a generator up at once.
        let consumes = matches!(&function, Value::Named(name) if matches!(&**name, "list" | "tuple" | "set" | "dict" | "sorted"));
        let arguments = match written {
            [Argument::Positional(Expr::Comprehension(generator))] if consumes => {
                let (items, is_open) = self.comprehension(generator)?;
                Arguments::of(vec![Value::collection(
                    super::containers::Shape::List,
                    items,
                    is_open,
                )])
            }
            _ => self.arguments(written)?,
        };
        self.call_as_written(callee, &owner, &function, arguments)
    }

    /// Some calls are told by how they are written, since their objects are made by compiled code.
    pub(super) fn call_as_written(
        &mut self,
        callee: &Expr,
        owner: &Value,
        function: &Value,
        arguments: Arguments,
    ) -> Eval {
        if let Some(name) = callee.last_name()
            && let Some(registered) = self.register(name, owner, function, &arguments)
        {
            return registered;
        }
        let Expr::Attribute(receiver, name) = callee else { return self.call(function, arguments) };
        if matches!(owner, Value::Str(_) | Value::Collection(_) | Value::Dict(_)) {
            let result = self.builtin_method(owner, name, &arguments);
            self.risks += usize::from(matches!(result, Ok(Value::Unknown)));
            return result;
        } else if let Some(opened) = self.open_by_method(receiver, owner, name, &arguments) {
            return opened;
        }
        let is_failure = matches!(arguments.at(0), Value::Int(1..));
        let is_of_object = !matches!(owner, Value::Module(_) | Value::Named(_));
        let is_refusal = (&**name == "exit" && is_failure)
            || (&**name == "error"
                && receiver.last_name().is_some_and(|it| it.ends_with("parser")));
        if is_refusal && is_of_object && self.is_own_code() {
            return Err(self.raise(Value::Named("SystemExit".into())));
        } else if !function.is_vague() || !is_of_object {
            return self.call(function, arguments);
        }
        match &**name {
            "run_until_complete" | "run"
                if let Some(Native::Coroutine { .. }) = arguments.at(0).as_native() =>
            {
                return self.awaited(&arguments.at(0));
            }
            // A program that is only asked for its usage ends as it reads its arguments.
            "parse_args" | "parse_known_args" => {
                self.here.may_have_exited |=
                    self.process.arguments.iter().any(|word| asks_for_usage(word));
            }
            // `parser.exit()` and Click's `context.exit()`.
            "exit" => self.here.may_have_exited |= !is_failure,
            _ => self.here.may_have_exited |= SERVING_METHODS.contains(&&**name),
        }
        self.call(function, arguments)
    }

    fn arguments(&mut self, written: &[Argument]) -> Result<Arguments, Exception> {
        let mut arguments = Arguments::default();
        for argument in written {
            match argument {
                Argument::Positional(Expr::Starred(inner)) => {
                    let (values, may_be_more) = self.spread(inner)?;
                    arguments.is_open |= arguments.positional.len() > PYTHON_ITEMS;
                    if !arguments.is_open {
                        arguments.positional.extend(values);
                    }
                    arguments.is_open |= may_be_more;
                }
                Argument::Positional(value) => {
                    let value = self.eval(value)?;
                    if !arguments.is_open {
                        arguments.positional.push(value);
                    }
                }
                Argument::Keyword(name, value) => {
                    arguments.keywords.push((Rc::clone(name), self.eval(value)?))
                }
                Argument::Keywords(value) => {
                    let mapping = self.eval(value)?;
                    let (pairs, is_open) = self.pairs_of(&mapping);
                    arguments.has_more_keywords |= is_open;
                    for (key, value) in pairs {
                        match key {
                            Value::Str(name) => arguments.keywords.push((name, value)),
                            _ => arguments.has_more_keywords = true,
                        }
                    }
                }
            }
        }
        Ok(arguments)
    }

    pub(super) fn call_with(&mut self, callee: &Value, positional: Vec<Value>) -> Eval {
        self.call(callee, Arguments::of(positional))
    }

    pub(super) fn call(&mut self, callee: &Value, arguments: Arguments) -> Eval {
        if self.nesting >= PYTHON_NESTING / 2 {
            return Ok(self.unknown_call(&arguments));
        }
        self.follow_call_rows(callee, &arguments)?;
        self.follow_store_rows(callee, &arguments)?;
        self.nesting += 1;
        let result = match self.dispatch(callee, &arguments) {
            Some(dispatched) => dispatched,
            None => self.call_plainly(callee, arguments),
        };
        self.nesting -= 1;
        // The code of a function has told of its own risks.
        let is_followed = matches!(callee, Value::Function(_))
            || matches!(
                callee.as_native(),
                Some(Native::Partial { .. } | Native::Undecorated { .. })
            );
        self.risks += usize::from(!is_followed && matches!(result, Ok(Value::Unknown)));
        result
    }

    pub(super) fn call_plainly(&mut self, callee: &Value, arguments: Arguments) -> Eval {
        match callee {
            Value::Class(_) if self.step_pools[self.here.effort as usize] == 0 => {
                Ok(self.unknown_call(&arguments))
            }
            Value::Function(function) => self.call_function(function, arguments),
            Value::Class(class) => self.instantiate(class, arguments),
            Value::Named(name) if name.contains('.') => self.standard_call(name, &arguments),
            Value::Named(name) => self.builtin(name, &arguments),
            Value::Instance(_) => match self.call_special(callee, "__call__", arguments.clone()) {
                Some(result) => result,
                None => Ok(self.unknown_call(&arguments)),
            },
            Value::Native(native) => self.call_native(callee, native, arguments),
            _ => Ok(self.unknown_call(&arguments)),
        }
    }

    fn call_native(&mut self, callee: &Value, native: &Native, arguments: Arguments) -> Eval {
        match native {
            Native::Partial { callee, arguments: first, .. } => {
                self.call(callee, first.and(arguments))
            }
            Native::Method { receiver, name } => self.builtin_method(receiver, name, &arguments),
            Native::StaticMethod(function) => self.call(function, arguments),
            Native::Undecorated { .. } => {
                let decorated = self.decorated(callee);
                self.call_plainly(&decorated, arguments)
            }
            // Its wrapper may or may not call it, and with any arguments.
            Native::Wrapped { function, receiver } => {
                let mut all = Arguments::unknown();
                all.positional.extend(receiver.clone());
                let _ = self.unsurely(|machine| machine.call_function(function, all));
                let source = Rc::clone(&function.source);
                arguments.values().for_each(|value| self.escape(value, Some(&source)));
                Ok(self.unknown_call(&arguments))
            }
            Native::ManagerFactory(generator) => {
                Ok(Value::native(Native::Manager { generator: generator.clone(), arguments }))
            }
            // As a decorator, it only runs the function within itself.
            Native::Manager { .. } if arguments.len() == 1 && !has_handler(callee) => {
                Ok(arguments.at(0))
            }
            Native::Placeholder(cause) => self.use_placeholder(cause),
            Native::Registrar(registration) => {
                self.finish_registration(registration, arguments.at(0))
            }
            _ => Ok(self.unknown_call(&arguments)),
        }
    }

    /// A function of which nothing is known may do anything with what it is given.
    pub(super) fn unknown_call(&mut self, arguments: &Arguments) -> Value {
        self.note_given(arguments);
        for value in arguments.values() {
            self.escape(value, None);
            self.hand_over(value);
        }
        Value::Unknown
    }

    /// Notes the files and the modules that the application names to code which is not followed.
    pub(super) fn note_given(&mut self, arguments: &Arguments) {
        self.risks += 1;
        self.note_paths(arguments.values());
        if self.is_own_code() && self.is_sure() {
            arguments.values().for_each(|value| self.note_named_modules(value, 0));
        }
    }

    pub(super) fn awaited(&mut self, awaitable: &Value) -> Eval {
        match awaitable.as_native() {
            Some(Native::Coroutine { function, arguments }) => {
                self.run_function(function, arguments, None)
            }
            _ => Ok(Value::Unknown),
        }
    }
}

/// To log something neither changes it nor raises anything, whatever the logger is made of.
fn is_logging(callee: &Expr) -> bool {
    const LEVELS: [&str; 8] =
        ["critical", "debug", "error", "exception", "info", "trace", "warn", "log"];
    let Expr::Attribute(receiver, method) = callee else { return false };
    let receiver = receiver.last_name().unwrap_or_default().trim_start_matches('_');
    ["log", "logger", "logging"].iter().any(|it| receiver.eq_ignore_ascii_case(it))
        && LEVELS.iter().any(|it| method.starts_with(it))
}
