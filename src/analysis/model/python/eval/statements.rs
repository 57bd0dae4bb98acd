//! Statements without a choice in them: assignments, definitions, `return` and `raise`.

use std::rc::Rc;

use super::arguments::Arguments;
use super::machine::{Flow, Machine, Outcome};
use super::scopes::Binding;
use super::value::{Class, Exception, Function, FunctionKind, Shape, Value};
use crate::graph::{Gap, GapCause};
use crate::model::python::need::Origin;
use facts::python::{self, Argument, Expr, Kind, Name, Operator, Stmt};

/// These leave what a call of the function imports as it is.
const PLAIN_DECORATORS: [&str; 6] =
    ["cache", "lru_cache", "wraps", "final", "override", "dataclass"];

/// What the decorators of a definition make of it.
#[derive(Default)]
struct Decorated {
    kind: Option<FunctionKind>,
    is_wrapped: bool,
}

impl Machine<'_, '_> {
    pub(super) fn parsed(&self, index: usize) -> Rc<Stmt> {
        self.frame.source.statement(index, self.frame.loops > 0 || !self.here.calls.is_empty())
    }

    pub(super) fn simple(&mut self, index: usize) -> Outcome {
        match &*self.parsed(index) {
            Stmt::Import(imports) => {
                for import in imports {
                    if self.is_lazy(import) {
                        self.import_lazily(import);
                    } else {
                        self.import_statement(import)?;
                    }
                }
            }
            Stmt::Assign(targets, value) => {
                let value = self.eval(value)?;
                for target in targets {
                    self.assign(target, value.clone())?;
                }
            }
            Stmt::Augment(target, operator, value) => self.augment(target, *operator, value)?,
            Stmt::Expression(expression) => {
                self.eval(expression)?;
                self.open_if_named_in(expression);
                self.check_assertion(index, expression);
            }
            Stmt::Return(value) => {
                let value = self.eval(value)?;
                let cause = self.witness.take().or_else(|| self.cause());
                return Ok(Flow::Return(Binding { value, cause }));
            }
            Stmt::Raise(exception) => return Err(self.raise_statement(exception.as_ref())?),
            Stmt::Break => return Ok(Flow::Break),
            Stmt::Continue => return Ok(Flow::Continue),
            Stmt::Delete(target) => self.delete(target)?,
            Stmt::Unparsed(names) => {
                self.blur_names(names);
                // The value of a type alias is never evaluated.
                let is_alias = self.frame.source.code.text(index).starts_with(b"type ");
                if self.is_sure() && !is_alias && self.frame.source.origin != Origin::Standard {
                    self.need_gap(Gap::new(GapCause::UnknownSyntax, self.site()));
                }
            }
            _ => {}
        }
        Ok(Flow::Next)
    }

    /// A call that is made for its effect, and is given the module's own name, may fill the module
    /// in, as `init_ffi_api("utils", __name__)` does.
    fn open_if_named_in(&mut self, expression: &Expr) {
        let (Expr::Call(_, arguments), module) = (expression, self.frame.source.module) else {
            return;
        };
        let is_own_name = |argument: &Argument| match argument.value() {
            Expr::Name(name) => &**name == "__name__",
            Expr::Str(text) => **text == *self.modules[module].name,
            _ => false,
        };
        if arguments.iter().any(is_own_name)
            && let Some(run) = self.runs.get_mut(&module)
        {
            run.is_open = true;
        }
    }

    /// An assertion does not run under `python -O`, so one that fails is a gap and no error.
    fn check_assertion(&mut self, index: usize, expression: &Expr) {
        let Expr::Lazy(parts) = expression else { return };
        if !self.is_own_code()
            || !self.is_sure()
            || !self.frame.source.code.text(index).starts_with(b"assert")
        {
            return;
        }
        let condition = match parts.first() {
            Some(Expr::Tuple(with_message)) => with_message.first(),
            alone => alone,
        };
        let has_read_settings = std::mem::take(&mut self.here.has_read_settings);
        let is_false =
            condition.is_some_and(|condition| self.peek(condition).truth() == Some(false));
        // One that asks for a setting will be given that setting.
        if is_false && !self.here.has_read_settings {
            self.need_gap(Gap::new(GapCause::Raises, self.site()));
        }
        self.here.has_read_settings |= has_read_settings;
    }

    pub(super) fn blur_names(&mut self, names: &[Name]) {
        self.risks += 1;
        for name in names {
            self.bind(name, Value::Unknown);
        }
    }

    fn raise_statement(&mut self, exception: Option<&Expr>) -> Result<Exception, Exception> {
        let class = match exception {
            None => self.frame.handled.as_ref().map(|it| it.class.clone()).unwrap_or_default(),
            Some(call @ Expr::Call(class, _)) if class.last_name() == Some("SystemExit") => {
                self.eval(call)?
            }
            // The arguments only make its message.
            Some(Expr::Call(class, _)) => self.eval(class)?,
            Some(class) => self.eval(class)?,
        };
        // Click and its kin have an `Exit` of their own.
        let is_frameworks_exit = matches!(exception, Some(Expr::Call(class, status))
            if class.last_name() == Some("Exit")
                && status.iter().all(|it| !matches!(it.value(), Expr::Int(1..))));
        if is_frameworks_exit || (class.is_named("SystemExit") && exception.is_some()) {
            return Ok(Exception::success());
        }
        let is_class = matches!(class, Value::Named(_) | Value::Class(_));
        Ok(self.raise(if is_class { class } else { Value::Unknown }))
    }

    pub(super) fn assign(&mut self, target: &Expr, value: Value) -> Result<(), Exception> {
        match target {
            Expr::Name(name) => self.bind(name, value),
            Expr::Starred(inner) => self.assign(inner, Value::Unknown)?,
            Expr::Tuple(targets) | Expr::List(targets) => {
                let (items, is_open) = value.items();
                let has_star = targets.iter().any(|target| matches!(target, Expr::Starred(_)));
                let fits = !is_open && !has_star && items.len() == targets.len();
                let mut items = items.into_iter().filter(|_| fits);
                for target in targets {
                    self.assign(target, items.next().unwrap_or_default())?;
                }
            }
            Expr::Attribute(owner, name) => match self.eval(owner)? {
                owner if self.dotted_name(&owner).as_deref() == Some("sys") => {
                    self.change_import_system(name, None, &value);
                }
                Value::Module(module) => self.set_attribute(module, name, value),
                Value::Class(class) => {
                    self.scopes[class.scope].bind(name.clone(), Binding::default())
                }
                _ => value.escape(),
            },
            Expr::Subscript(owner, key) => {
                let (owner, key) = (self.eval(owner)?, self.eval(key)?);
                self.set_item(&owner, key, value);
            }
            _ => {}
        }
        Ok(())
    }

    fn augment(
        &mut self,
        target: &Expr,
        operator: Operator,
        value: &Expr,
    ) -> Result<(), Exception> {
        let (old, value) = (self.eval(target)?, self.eval(value)?);
        match &old {
            Value::Named(name) if &**name == "sys.path" => self.extend_path(&value, false),
            Value::Collection(list) if list.shape == Shape::List && operator == Operator::Add => {
                self.extend(list, &value);
            }
            _ => {
                old.escape();
                let new = self.binary(operator, &old, &value);
                self.assign(target, new)?;
            }
        }
        Ok(())
    }

    fn delete(&mut self, target: &Expr) -> Result<(), Exception> {
        match target {
            Expr::Name(name) => self.bind(name, Value::Unknown),
            Expr::Tuple(targets) => targets.iter().try_for_each(|it| self.delete(it))?,
            Expr::Subscript(owner, key) => match self.eval(owner)? {
                Value::Collection(collection) => collection.forget(),
                owner if owner.is_named("os.environ") => {
                    let name = self.eval(key)?;
                    self.unset_variable(&name);
                }
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    /// A library's decorators are told by their names. The application's own are evaluated too.
    pub(super) fn decorator(&mut self, index: usize) -> Outcome {
        if self.is_own_code()
            && let Stmt::Expression(expression) = &*self.parsed(index)
        {
            let decorator = self.eval(expression)?;
            self.note_call(&decorator, &Arguments::default());
        }
        Ok(Flow::Next)
    }

    fn decorated(&self, header: usize) -> Decorated {
        let code = &self.frame.source.code;
        let mut decorated = Decorated::default();
        for index in (0..header).rev().take_while(|&it| code.statements[it].kind == Kind::Decorator)
        {
            let Some(name) = code.tokens(index).take_while(|token| !token.is("(")).last() else {
                continue;
            };
            match name.text {
                b"staticmethod" => decorated.kind = Some(FunctionKind::StaticMethod),
                b"classmethod" => decorated.kind = Some(FunctionKind::ClassMethod),
                _ => decorated.is_wrapped |= !name.is_any(&PLAIN_DECORATORS),
            }
        }
        decorated
    }

    pub(super) fn define_function(&mut self, header: usize) {
        let source = Rc::clone(&self.frame.source);
        let Some(name) = python::defined_name(&source.code, header) else { return };
        let Decorated { kind, is_wrapped } = self.decorated(header);
        let (mut closure, mut usual) = (self.frame.scope, FunctionKind::Plain);
        if self.frame.in_class {
            (closure, usual) =
                (self.scopes[closure].parent.unwrap_or(closure), FunctionKind::Method);
        }
        self.scopes[closure].is_captured = true;
        let kind = kind.unwrap_or(usual);
        let function =
            Rc::new(Function { name: name.clone(), source, header, closure, kind, is_wrapped });
        // Links between packages give a file ever new names, and its functions need exploring once.
        let is_alias = || self.runs.get(&function.source.module).is_some_and(|run| run.is_alias);
        if self.is_own_code() && self.here.remote == 0 && !is_alias() {
            self.own_functions.push(Rc::clone(&function));
        }
        if is_wrapped {
            self.note_if_command(&function);
        }
        self.bind(&name, Value::Function(function));
    }

    pub(super) fn define_class(&mut self, header: usize) -> Outcome {
        let statement = self.parsed(header);
        let Stmt::Class(name, arguments) = &*statement else { return self.simple(header) };
        let (mut bases, mut is_plain) = (Vec::new(), !self.decorated(header).is_wrapped);
        for argument in arguments {
            match argument {
                Argument::Positional(base) => bases.push(self.eval(base)?),
                _ => is_plain = false,
            }
        }
        // The variables of a class are not seen from the classes within it.
        let outer = self.frame.scope;
        let parent = self.scopes[outer].parent.filter(|_| self.frame.in_class).unwrap_or(outer);
        let scope = self.scopes.add(Some(parent));
        self.scopes[scope].is_captured = true;
        let was_in_class = std::mem::replace(&mut self.frame.in_class, true);
        self.frame.scope = scope;
        let outcome = self.block(header);
        (self.frame.scope, self.frame.in_class) = (outer, was_in_class);
        // Only methods and inner classes are looked up, since anything may change the rest.
        let members = &mut self.scopes[scope].names;
        for member in members.values_mut() {
            if !matches!(member.value, Value::Function(_) | Value::Class(_)) {
                *member = Binding::default();
            }
        }
        let module = self.frame.source.module;
        self.bind(name, Class::value(name, module, scope, bases, is_plain));
        outcome
    }
}
