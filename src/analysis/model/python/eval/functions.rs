//! Running a function whose code is known. A call is followed if it is sure to be made, or may change
//! where modules are found, and as long as there are steps left.

use std::rc::Rc;
use std::sync::Arc;

use super::arguments::Arguments;
use super::containers::{Key, Shape};
use super::exception::Exception;
use super::heap::Taker;
use super::helpers::FORMATTER;
use super::machine::{Effort, Eval, Flow, Frame, Machine};
use super::managers::Body;
use super::objects::{Function, Native};
use super::scopes::Binding;
use super::source::{Signature, Source};
use super::value::Value;
use crate::model::python::need::{Absence, Absent, Need, Origin};
use facts::base::limits::{PYTHON_NESTING, PYTHON_OWN_STEPS};
use facts::base::when::When;
use facts::python::Parameter;

const MOST_CALL_DEPTH: usize = 96;
/// How often one function may be under way at once, as a parser's are for a subcommand.
const MOST_RECURSION: usize = 4;
/// A call that takes fewer steps is not held against its function.
const CHEAP_STEPS: usize = 40;

/// What a call of a function with a cache has given and needed.
pub struct Memo {
    /// It is kept so that no other function gets its address.
    _function: Rc<Function>,
    result: Binding,
    needs: Vec<Need>,
}

impl Machine<'_, '_> {
    pub(super) fn call_function(&mut self, function: &Rc<Function>, arguments: Arguments) -> Eval {
        if let Some(made) = self.of_packaging(&function.source, &function.name, &arguments) {
            return made;
        }
        let signature = function.signature();
        if !arguments.keywords.is_empty()
            && let Some(parameters) = function.parameters(&signature)
            && !parameters.iter().any(|it| matches!(it, Parameter::Keywords(_)))
        {
            let takes = |keyword: &str| {
                parameters
                    .iter()
                    .any(|it| matches!(it, Parameter::Named { name, .. } if **name == *keyword))
            };
            let class =
                self.scopes[function.home].names.get("__class__").map(|it| it.value.clone());
            let name = match class {
                Some(Value::Class(class)) if &*function.name == "__init__" => {
                    class.name.to_string()
                }
                Some(Value::Class(class)) => format!("{}.{}", class.name, function.name),
                _ => function.name.to_string(),
            };
            // A metaclass or a class's decorator may have wrapped any of its methods.
            if !matches!(arguments.at(0), Value::Instance(own) if own.class.is_opaque()) {
                self.check_keywords(&function.source, &name, &arguments, takes)?;
            }
        }
        if signature.always_raises && !self.unmet.is_empty() {
            self.check_withdrawn(function)?;
        }
        if signature.is_async && !signature.is_generator {
            return Ok(Value::native(Native::Coroutine {
                function: Rc::clone(function),
                arguments,
            }));
        } else if !function.is_cached.get() {
            return self.run_function(function, &arguments, None);
        }
        let names = arguments.keywords.iter().map(|(name, _)| Some(Key::Str(Rc::clone(name))));
        let keys: Option<Vec<_>> = arguments.values().map(Key::of).chain(names).collect();
        match keys.filter(|_| arguments.len() != usize::MAX) {
            Some(keys) => self.call_cached(function, &arguments, keys),
            None => self.run_function(function, &arguments, None),
        }
    }

    fn call_cached(
        &mut self,
        function: &Rc<Function>,
        arguments: &Arguments,
        keys: Vec<Key>,
    ) -> Eval {
        let key = (Rc::as_ptr(function).addr(), keys);
        if let Some(Memo { result, needs, .. }) = self.memos.get(&key) {
            let (result, needs) = (result.clone(), needs.clone());
            for need in needs {
                let when = need.when.max(self.when_here());
                self.record(Need { when, ..need });
            }
            self.witness = result.cause.or(self.witness.take());
            return Ok(result.value);
        }
        let (first, is_sure, witness) =
            (self.here.needs.len(), self.when_here() == When::Always, self.witness.take());
        // It is only run once, so it is worth all the steps that it takes.
        function.signature().forget_idleness();
        let value = self.run_function(function, arguments, None)?;
        if is_sure && !self.is_spent() {
            let needs = self.here.needs[first..].iter().map(|(need, _)| need.clone());
            let needs = needs.filter(|need| need.module().is_some()).collect();
            let result = Binding { value: value.clone(), cause: self.witness.clone() };
            self.memos.insert(key, Memo { _function: Rc::clone(function), result, needs });
        }
        self.witness = self.witness.take().or(witness);
        Ok(value)
    }

    /// Fails for a keyword that a function or a class of `source` does not take.
    pub(super) fn check_keywords(
        &mut self,
        source: &Source,
        callee: &str,
        arguments: &Arguments,
        takes: impl Fn(&str) -> bool,
    ) -> Result<(), Exception> {
        let Some((keyword, _)) = arguments.keywords.iter().find(|(name, _)| !takes(name)) else {
            return Ok(());
        };
        let (top, caller) = (self.modules[source.module].top(), &self.frame.source);
        // A package's own calls fit its own functions, unless they pass on what another has given.
        let passes_on = self
            .frame
            .statement
            .is_some_and(|it| caller.code.text(it).windows(2).any(|two| two == b"**"));
        let is_foreign =
            self.modules[caller.module].top() != top || self.is_own_code() || passes_on;
        if arguments.has_more_keywords || !is_foreign || !self.is_worth_a_name() {
            return Ok(());
        }
        let kind = Absent::Keyword { file: Arc::clone(&source.file), keyword: keyword.to_string() };
        let name = format!("{}.{callee}", self.modules[source.module].name);
        self.fail_for(Absence::new(&name, kind, [].into())).map(drop)
    }

    /// Calls a function as a framework does, with arguments that are not known.
    pub(super) fn call_for_framework(&mut self, function: &Rc<Function>) -> Eval {
        self.run_function(function, &Arguments::unknown(), None)
    }

    /// `body` is that of a `with`, if the function is its manager's generator.
    pub(super) fn run_function(
        &mut self,
        function: &Rc<Function>,
        arguments: &Arguments,
        body: Option<Body>,
    ) -> Eval {
        let signature = function.signature();
        // A parser of arguments that a library builds as it is imported may be its program's.
        let is_of_parser = self.is_of_parser(function);
        if is_of_parser && &*function.name == "_get_formatter" {
            // It only lays out texts, and would take most of the parser's steps.
            return Ok(Value::Named(FORMATTER.into()));
        } else if is_of_parser
            && self.here.effort == Effort::Usual
            && !self.here.is_exploring
            && !self.process.arguments.is_empty()
        {
            return self.thoroughly(|machine| machine.run_function(function, arguments, body));
        } else if self.follows(function, &signature) {
            return self.enter(function, &signature, arguments, body);
        }
        tracing::trace!(
            function = &*function.name,
            file = &*function.source.file,
            "call not followed"
        );
        if signature.always_raises && !self.is_sure() {
            let is_success =
                &*function.name == "exit" && !matches!(arguments.at(1), Value::Int(1..));
            return Err(if is_success {
                Exception::success()
            } else {
                Exception::new(Value::Unknown, None)
            });
        }
        self.note_given(arguments);
        self.pass_over(function, &signature, arguments);
        if function.source.origin != Origin::Own {
            arguments.values().for_each(|value| self.hand_over(value));
        }
        Ok(Value::Unknown)
    }

    fn is_of_parser(&self, function: &Function) -> bool {
        function.source.origin == Origin::Standard && !self.is_known_by_name(function.source.module)
    }

    /// Gives up what is known of all that a function could change, since it is not run to its end.
    fn pass_over(&mut self, function: &Function, signature: &Signature, arguments: &Arguments) {
        let is_exact = self.here.effort == Effort::Thorough && function.lambda.is_none();
        let taker = Taker {
            source: &function.source,
            function: is_exact.then_some((function.header, signature)),
        };
        for value in arguments.values() {
            self.escape_to(value, Some(taker));
        }
        if let ("__init__" | "__setattr__" | "__post_init__", Some(Value::Instance(instance))) =
            (&*function.name, arguments.positional.first())
        {
            instance.leave_unfinished();
        }
        if signature.defines_names {
            self.open_module(function.source.module);
            self.open_module(self.here.module);
        }
        if self.scopes[function.closure].parent.is_some() {
            let text = function.source.code.whole_text(function.header);
            let variables = self.scopes[function.closure].names.iter();
            let used = variables
                .filter(|(name, it)| !it.value.is_scalar() && super::source::has_word(text, name));
            for value in used.map(|(_, binding)| binding.value.clone()).collect::<Vec<_>>() {
                if !matches!(value, Value::Module(_)) {
                    self.escape(&value, Some(&function.source));
                }
            }
        }
    }

    pub(super) fn has_room_for_call(&self, function: &Function) -> bool {
        let calls = &self.here.calls;
        let under_way =
            calls.iter().filter(|call| **call == (function.source.module, function.header));
        self.nesting < PYTHON_NESTING / 2
            && calls.len() < MOST_CALL_DEPTH
            && under_way.count() < MOST_RECURSION
    }

    fn follows(&self, function: &Function, signature: &Signature) -> bool {
        let is_idle = signature.is_idle(self.here.effort)
            && function.source.origin != Origin::Own
            && !self.is_of_parser(function);
        // Each of the application's own functions gets its turn when they are explored.
        let matters = self.is_sure()
            || (!self.here.is_exploring && (self.is_own_code() || signature.may_supply_modules));
        let is_async_generator =
            signature.is_async && signature.is_generator && !self.here.is_for_effects;
        matters
            && !is_idle
            && !self.is_spent()
            && !is_async_generator
            && self.has_room_for_call(function)
    }

    /// Runs `work` in the frame of a function, and returns that frame too.
    pub(super) fn within<T>(
        &mut self,
        mut frame: Frame,
        function: &Function,
        work: impl FnOnce(&mut Self) -> T,
    ) -> (T, Frame) {
        frame.cause = self.cause().filter(|_| !self.frame.may_have_left());
        let unsure = usize::from(self.frame.may_have_left());
        let horizon = self.horizon();
        let horizon = std::mem::replace(&mut self.heap.horizon, horizon);
        let witness = self.witness.take();
        let outer = std::mem::replace(&mut self.frame, frame);
        self.callers.push(outer);
        // The caller keeps a share of its steps, so that one call cannot starve those after it.
        let reserve = self.here.steps_left / 10;
        self.here.steps_left -= reserve;
        self.here.unsure += unsure;
        self.here.calls.push((function.source.module, function.header));

        let result = work(self);

        self.here.calls.pop();
        self.here.unsure -= unsure;
        self.here.steps_left += reserve;
        (self.heap.horizon, self.witness) = (horizon, witness);
        let mut frame = self.callers.pop().unwrap_or_else(|| Frame::of_rows(self.here.module));
        std::mem::swap(&mut self.frame, &mut frame);
        (result, frame)
    }

    fn enter(
        &mut self,
        function: &Rc<Function>,
        signature: &Signature,
        arguments: &Arguments,
        body: Option<Body>,
    ) -> Eval {
        let Some(parameters) = function.parameters(signature) else {
            return Ok(self.unknown_call(arguments));
        };
        let scope = self.scopes.add(Some(function.closure), self.heap.now);
        let is_manager = body.is_some();
        let is_generator = signature.is_generator && !is_manager;
        let frame = Frame {
            function: Some(Rc::clone(function)),
            receiver: arguments.at(0),
            statement: Some(function.header),
            body,
            ..Frame::new(Rc::clone(&function.source), scope)
        };
        let (needs, steps, effort) = (self.here.needs.len(), self.steps, self.here.effort);
        signature.sure_calls.update(|calls| calls + usize::from(self.is_sure()));
        let ((outcome, is_whole), frame) = self.within(frame, function, |machine| {
            // A generator runs later than it is called, if at all.
            if is_generator {
                machine.heap.horizon = machine.heap.tick();
                machine.frame.yielded = Value::collection(Shape::Iterator, Vec::new(), false);
                machine
                    .frame
                    .yielded
                    .state()
                    .inspect(|state| state.born.set(Some(machine.heap.now)));
            }
            machine.here.lazy += usize::from(is_generator);
            machine.bind_parameters(function, parameters, arguments);
            let outcome = match &function.lambda {
                Some((lambda, _)) => machine
                    .eval(&lambda.body)
                    .map(|value| Flow::Return(Binding { value, cause: machine.witness.take() })),
                None => machine.block(function.header),
            };
            machine.here.lazy -= usize::from(is_generator);
            (outcome, !machine.is_spent())
        });
        self.scopes.release(scope);
        signature
            .was_entered
            .set(signature.was_entered.get() || (is_whole && !self.here.is_for_effects));
        if self.here.needs[needs.min(self.here.needs.len())..]
            .iter()
            .any(|(need, _)| need.when == When::Always)
        {
            signature.forget_idleness();
        } else if self.steps - steps > CHEAP_STEPS && !is_manager {
            signature.note_idle(effort, self.steps - steps);
        }
        if !is_whole {
            self.risks += 1;
            self.pass_over(function, signature, arguments);
        }

        if is_generator {
            if outcome.is_err() || frame.returned.is_some() {
                frame.yielded.open();
            }
            return Ok(frame.yielded);
        }
        let has_run_body = is_manager && frame.body.is_none();
        let Binding { value, cause } = match (outcome, &frame.returned) {
            (Ok(Flow::Return(binding)), _) => binding,
            (Ok(_), _) => Binding { value: Value::None, cause: frame.lasting_cause },
            (Err(exception), None)
                if !has_run_body && self.may_be_mistaken(function, &exception) =>
            {
                tracing::debug!(
                    site = exception.site.as_ref().map(ToString::to_string),
                    "a refusal is passed over"
                );
                self.risks += 1;
                self.here.may_have_exited |=
                    exception.site.is_none() && exception.is_a("SystemExit");
                self.pass_over(function, signature, arguments);
                return Ok(Value::Unknown);
            }
            (Err(exception), None) => return Err(exception),
            (Err(exception), Some(value)) => {
                self.here.may_have_exited |= exception.is_success();
                self.risks += 1;
                return Ok(value.clone());
            }
        };
        if let Some(other) = frame.returned.filter(|other| !other.is_same(&value)) {
            return Ok(other.or(&value));
        }
        self.witness = cause.or(self.witness.take());
        Ok(value)
    }

    /// Whether a library's exception is taken not to come about. It may be for a setting that the
    /// user will give, or rest on an object that code has changed unseen.
    fn may_be_mistaken(&self, function: &Function, exception: &Exception) -> bool {
        function.source.origin != Origin::Own
            && self.is_sure()
            && exception.cause.is_none()
            && !exception.is_own
            && !exception.is_success()
            && !exception.is_a("ImportError")
            && !self.may_be_caught(&exception.class)
            && self.unmet_of(function.source.module).next().is_none()
    }

    fn bind_parameters(
        &mut self,
        function: &Function,
        parameters: &[Parameter],
        arguments: &Arguments,
    ) {
        let mut position = 0;
        for (own, parameter) in parameters.iter().enumerate() {
            let (name, value) = match parameter {
                Parameter::Named { name, default } => {
                    let given = arguments.get(position, name);
                    position = position.saturating_add(1);
                    let value = match (given, function.defaults.get(own), default) {
                        (Some(given), ..) => given,
                        (None, Some(default), _) => default.clone(),
                        (None, None, Some(default)) => {
                            let scope = std::mem::replace(&mut self.frame.scope, function.home);
                            let value = self.peek_plain(default);
                            self.frame.scope = scope;
                            value
                        }
                        (None, None, None) => Value::Unknown,
                    };
                    (name, value)
                }
                Parameter::Rest(name) => {
                    let rest = arguments.positional.get(position..).unwrap_or_default().to_vec();
                    position = usize::MAX;
                    let Some(name) = name else { continue };
                    (name, Value::collection(Shape::Tuple, rest, arguments.is_open))
                }
                Parameter::Keywords(name) => {
                    let is_taken = |key: &Value| {
                        parameters.iter().any(|it| matches!(it, Parameter::Named { name, .. } if key.known() == Some(name)))
                    };
                    let mut pairs = arguments.keyword_pairs();
                    pairs.retain(|(key, _)| !is_taken(key));
                    (name, Value::dict(pairs, arguments.has_more_keywords))
                }
            };
            if let Some(state) = value.state() {
                state.born.set(state.born.get().or(Some(self.heap.now)));
            }
            self.scopes[self.frame.scope].bind(Rc::clone(name), Binding { value, cause: None });
        }
        self.witness = None;
    }

    /// Runs each of the application's functions that nothing was seen to call. They are there to
    /// be called, by a server or a framework.
    pub fn explore_own_functions(&mut self) {
        while let Some(function) = self.own_functions.pop() {
            let signature = function.signature();
            if signature.was_entered.replace(true) {
                continue;
            }
            let frame = Frame::new(Rc::clone(&function.source), function.closure);
            self.activate(frame, |machine| {
                machine.here.is_exploring = true;
                (machine.here.effort, machine.here.steps_left) = (Effort::Usual, PYTHON_OWN_STEPS);
                let _ = machine
                    .unsurely(|it| it.enter(&function, &signature, &Arguments::unknown(), None));
            });
        }
    }
}
