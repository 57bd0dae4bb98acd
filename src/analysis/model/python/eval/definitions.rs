//! `def`, `lambda` and decorators.
//!
//! Libraries decorate thousands of functions that are never called. So a library's decorator is only
//! run at once for its first few uses, which show what it imports. After that it runs when its
//! function is used.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use super::arguments::Arguments;
use super::attributes::setter_of;
use super::containers::Key;
use super::exception::Exception;
use super::machine::{Eval, Frame, Machine};
use super::objects::{Class, ClassKind, Function, Native};
use super::source::Signature;
use super::value::Value;
use crate::model::python::need::Origin;
use facts::python::{self, Expr, Kind, Lambda, Name, Parameter, Place, Stmt, Token};

/// A decorator that has needed nothing so often is not run at once again.
const MOST_IDLE_USES: u8 = 2;
const MOST_CLOSURE_DEPTH: u8 = 16;

/// When the decorators of a definition run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    OnUse,
    AtOnce,
    /// They make a command of a program, with all of its options.
    Thoroughly,
}

impl Machine<'_, '_> {
    fn new_function(
        &mut self,
        name: Name,
        header: usize,
        lambda: Option<&Rc<Lambda>>,
    ) -> Rc<Function> {
        let home = self.frame.scope;
        let closure =
            self.scopes[home].parent.filter(|_| self.frame.class.is_some()).unwrap_or(home);
        self.scopes[closure].is_captured = true;
        let mut function = Function {
            name,
            source: Rc::clone(&self.frame.source),
            header,
            lambda: lambda.map(|lambda| (Rc::clone(lambda), Rc::new(Signature::default()))),
            home,
            closure,
            defaults: Vec::new(),
            is_cached: false.into(),
            attributes: OnceCell::new(),
            born: self.heap.now,
            depth: 0,
        };
        // Within a call or a loop, the variables that its defaults name are soon to change.
        if self.frame.function.is_some() || self.frame.loops > 0 || self.is_own_code() {
            let (signature, mut defaults) = (function.signature(), Vec::new());
            for parameter in function.parameters(&signature).unwrap_or_default() {
                let default = match parameter {
                    Parameter::Named { default: Some(default), .. } => self.peek_plain(default),
                    _ => Value::Unknown,
                };
                let default =
                    if default.depth() < MOST_CLOSURE_DEPTH { default } else { Value::Unknown };
                defaults.push(default);
            }
            function.depth = defaults.iter().map(|default| 1 + default.depth()).max().unwrap_or(0);
            function.defaults = defaults;
        }
        Rc::new(function)
    }

    /// The value of a default. One that takes a call is unknown.
    pub(super) fn peek_plain(&mut self, default: &Expr) -> Value {
        let value = match default {
            Expr::None
            | Expr::Bool(_)
            | Expr::Int(_)
            | Expr::Str(_)
            | Expr::Literal
            | Expr::Name(_) => self.eval(default).unwrap_or_default(),
            Expr::Attribute(..)
            | Expr::Tuple(_)
            | Expr::List(_)
            | Expr::Dict(_)
            | Expr::Lambda(_) => self.peek(default),
            _ => Value::Unknown,
        };
        // A dictionary there is most often a cache.
        if matches!(default, Expr::Dict(_)) {
            value.open();
        }
        value
    }

    pub(super) fn lambda(&mut self, lambda: &Rc<Lambda>) -> Value {
        match self.frame.statement {
            Some(statement) => {
                Value::Function(self.new_function("<lambda>".into(), statement, Some(lambda)))
            }
            None => Value::Unknown,
        }
    }

    pub(super) fn define_function(&mut self, header: usize) -> Result<(), Exception> {
        let source = Rc::clone(&self.frame.source);
        let Some(name) = python::defined_name(&source.code, header) else { return Ok(()) };
        let function = self.new_function(Rc::clone(&name), header, None);
        // Links between packages give a file ever new names, and its functions need exploring once.
        let is_alias = || self.runs.get(&source.module).is_some_and(|run| run.is_alias);
        if self.is_own_code() && self.here.remote == 0 && !is_alias() {
            self.own_functions.push(Rc::clone(&function));
        }
        self.check_header(header)?;
        let decorators = self.decorators(header);
        let ends_with =
            |end: &[u8]| decorators.clone().any(|index| source.code.text(index).ends_with(end));
        if ends_with(b".setter") {
            self.bind(&setter_of(&name).into(), Value::Function(function));
            return Ok(());
        } else if ends_with(b".deleter") {
            return Ok(());
        }
        let value = match self.urgency(decorators.clone())? {
            _ if decorators.is_empty() => Value::Function(function),
            Urgency::OnUse => {
                Value::native(Native::Undecorated { function, result: OnceCell::new() })
            }
            Urgency::AtOnce => self.decorate_function(&function)?,
            Urgency::Thoroughly => {
                self.thoroughly(|machine| machine.decorate_function(&function))?
            }
        };
        self.bind(&name, value);
        Ok(())
    }

    /// Looks up the modules' attributes that the defaults and the annotations of a `def` name.
    fn check_header(&mut self, header: usize) -> Result<(), Exception> {
        let source = Rc::clone(&self.frame.source);
        if source.origin == Origin::Standard
            || !self.is_sure()
            || (self.frame.function.is_some() && !self.is_own_code())
        {
            return Ok(());
        }
        let has_annotations =
            !self.pairing.build.is_at_least(3, 14) && !source.has_lazy_annotations();
        for mention in python::mentions(&source.code, header) {
            if mention.place == Place::Default || has_annotations {
                self.resolve(&mention.tokens)?;
            }
        }
        if has_annotations
            && !self.pairing.build.is_at_least(3, 10)
            && python::has_union(&source.code, header)
        {
            self.refuse_union()?;
        }
        Ok(())
    }

    /// Follows a dotted name as far as it leads through modules. Returns the tokens that are left.
    fn resolve<'t, 'c>(
        &mut self,
        tokens: &'t [Token<'c>],
    ) -> Result<(Value, &'t [Token<'c>]), Exception> {
        let Some((first, mut rest)) = tokens.split_first() else {
            return Ok((Value::Unknown, &[]));
        };
        let risks = self.risks;
        let mut value = self.variable(&first.name())?;
        while let (Value::Module(_), [_, name, later @ ..]) = (&value, rest) {
            (value, rest) = (self.attribute(&value, &name.name())?, later);
        }
        self.risks = risks;
        Ok((value, rest))
    }

    fn decorators(&self, header: usize) -> Range<usize> {
        let statements = &self.frame.source.code.statements;
        let count =
            (0..header).rev().take_while(|&it| statements[it].kind == Kind::Decorator).count();
        header - count..header
    }

    pub(super) fn has_decorators(&self, header: usize) -> bool {
        !self.decorators(header).is_empty()
    }

    fn urgency(&mut self, decorators: Range<usize>) -> Result<Urgency, Exception> {
        let source = Rc::clone(&self.frame.source);
        let is_at_once = self.is_own_code() || self.frame.function.is_some();
        let mut urgency = if is_at_once { Urgency::AtOnce } else { Urgency::OnUse };
        for index in decorators {
            let tokens: Vec<_> =
                source.code.tokens(index).skip(1).take_while(|it| !it.is("(")).collect();
            let tokens = &tokens[..python::dotted_len(&tokens)];
            if tokens.last().is_some_and(|name| self.names.decorators.iter().any(|it| name.is(it)))
            {
                urgency = Urgency::Thoroughly;
            }
            if urgency == Urgency::OnUse && self.may_need_store(index) {
                urgency = Urgency::AtOnce;
            }
            if urgency != Urgency::OnUse {
                continue;
            }
            self.frame.statement = Some(index);
            let (head, rest) = self.resolve(tokens)?;
            let Some(key) = Key::of(&head).filter(|_| head.is_code() || !rest.is_empty()) else {
                continue;
            };
            let uses = self.decorator_uses.entry(key).or_default();
            if head.written_function().is_some_and(|it| it.signature().sets_attributes) {
                urgency = Urgency::AtOnce;
            } else if *uses < MOST_IDLE_USES {
                (*uses, urgency) = (*uses + 1, Urgency::AtOnce);
            } else if let Value::Instance(registry) = &head {
                let taker = Rc::clone(&registry.class.source);
                self.escape(&head, Some(&taker));
            }
        }
        Ok(urgency)
    }

    /// What a library's function is, once its decorators have run. Any other value is itself.
    pub(super) fn decorated(&mut self, value: &Value) -> Value {
        let Some(Native::Undecorated { function, result }) = value.as_native() else {
            return value.clone();
        };
        if let Some(known) = result.get() {
            return known.clone();
        }
        let wrapped =
            || Value::native(Native::Wrapped { function: Rc::clone(function), receiver: None });
        if !self.has_room_for_call(function) {
            return wrapped();
        }
        let is_lasting = self.is_sure() && !self.is_spent();
        let frame = Frame::new(Rc::clone(&function.source), function.home);
        let made = self.within(frame, function, |machine| machine.decorate_function(function)).0;
        let made = made.unwrap_or_else(|_| wrapped());
        if is_lasting || !made.is_vague() && made.written_function().is_some() {
            return result.get_or_init(|| made).clone();
        }
        made
    }

    fn decorate_function(&mut self, function: &Rc<Function>) -> Eval {
        let mut value = Value::Function(Rc::clone(function));
        for index in self.decorators(function.header).rev() {
            value = self.apply_decorator(index, value)?;
            if value.is_vague() && value.as_native().is_none() {
                value = Value::native(Native::Wrapped {
                    function: Rc::clone(function),
                    receiver: None,
                });
            }
        }
        Ok(value)
    }

    pub(super) fn decorate_class(&mut self, class: &Rc<Class>, header: usize) -> Eval {
        let (own, decorators) = (Value::Class(Rc::clone(class)), self.decorators(header));
        let urgency = self.urgency(decorators.clone())?;
        let mut value = own.clone();
        for index in decorators.rev() {
            let source = Rc::clone(&self.frame.source);
            let tokens: Vec<_> =
                source.code.tokens(index).skip(1).take_while(|it| !it.is("(")).collect();
            let is_standard =
                matches!(self.resolve(&tokens[..python::dotted_len(&tokens)])?.0, Value::Named(_));
            let made = match urgency {
                Urgency::OnUse if !is_standard => Value::Unknown,
                _ => self.apply_decorator(index, value.clone())?,
            };
            let is_unchanged = is_standard && made.is_same(&own);
            if !is_unchanged && !class.is_enum() {
                // What is only known to be a record keeps its fields, since few decorators take those away.
                class.kind.update(|kind| {
                    if kind == ClassKind::Record { kind } else { ClassKind::Decorated }
                });
            }
            value = if made.is_vague() { own.clone() } else { made };
        }
        Ok(value)
    }

    fn apply_decorator(&mut self, index: usize, value: Value) -> Eval {
        let Stmt::Expression(expression) = &*self.parsed(index) else { return Ok(Value::Unknown) };
        self.frame.statement = Some(index);
        let arguments = Arguments::of(vec![value]);
        if let Expr::Call(..) = expression {
            let decorator = self.eval(expression)?;
            return self.call(&decorator, arguments);
        }
        let (owner, decorator) = self.callee(expression)?;
        self.call_as_written(expression, &owner, &decorator, arguments)
    }
}

impl Function {
    /// `None` if they cannot be parsed.
    pub fn parameters<'f>(&'f self, signature: &'f Signature) -> Option<&'f [Parameter]> {
        match &self.lambda {
            Some((lambda, _)) => Some(&lambda.parameters),
            None => signature.parameters.as_deref(),
        }
    }
}
