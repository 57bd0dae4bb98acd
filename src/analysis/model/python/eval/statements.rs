//! Statements without a choice in them: assignments, `return` and `raise`.

use std::rc::Rc;

use super::containers::Shape;
use super::exception::Exception;
use super::machine::{Flow, Machine, Outcome};
use super::objects::Native;
use super::scopes::Binding;
use super::value::Value;
use crate::graph::{Gap, GapCause};
use crate::model::python::need::Origin;
use facts::python::{Argument, Expr, Name, Operator, Stmt};

const BUILT_IN_FAILURES: [&str; 8] = [
    "AssertionError",
    "AttributeError",
    "IndexError",
    "KeyError",
    "NameError",
    "TypeError",
    "ValueError",
    "ZeroDivisionError",
];

impl Machine<'_, '_> {
    pub(super) fn parsed(&self, index: usize) -> Rc<Stmt> {
        self.frame.source.statement(index, self.frame.loops > 0 || !self.here.calls.is_empty())
    }

    pub(super) fn simple(&mut self, index: usize) -> Outcome {
        let statement = self.parsed(index);
        self.risks += usize::from(self.may_raise_for_handler(&statement));
        match &*statement {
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
                    if let (Some(class), Expr::Name(name)) = (&mut self.frame.class, target) {
                        class.assigned.push(Rc::clone(name));
                    }
                    self.assign(target, value.clone())?;
                }
            }
            Stmt::Annotate(target, value) => {
                if let (Some(class), Expr::Name(name)) = (&mut self.frame.class, target)
                    && !super::source::has_word(self.frame.source.code.text(index), "ClassVar")
                {
                    class.annotated.push(Rc::clone(name));
                    class.assigned.extend(value.is_some().then(|| Rc::clone(name)));
                }
                if let Some(value) = value {
                    let value = self.eval(value)?;
                    self.assign(target, value)?;
                }
            }
            Stmt::Assert(parts) => self.check_assertion(&parts[0]),
            Stmt::Augment(target, operator, value) => self.augment(target, *operator, value)?,
            Stmt::Expression(expression) => {
                let risks = self.risks;
                self.eval(expression)?;
                if self.risks > risks {
                    self.open_if_named_in(expression);
                }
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

    /// Built-in operations raise in more ways than are worked out here. The application would hardly
    /// guard against one that cannot.
    fn may_raise_for_handler(&self, statement: &Stmt) -> bool {
        let is_plain = match statement {
            Stmt::Import(_) | Stmt::Raise(_) | Stmt::Break | Stmt::Continue => true,
            Stmt::Assign(targets, value) => {
                is_constant(value) && targets.iter().all(|it| matches!(it, Expr::Name(_)))
            }
            Stmt::Return(value) | Stmt::Expression(value) => is_constant(value),
            _ => false,
        };
        let takes = |class: &str| {
            let mut own =
                self.here.catchers.iter().filter(|(_, depth)| *depth == self.here.calls.len());
            own.any(|(catcher, _)| catcher.catches(&Value::Named(class.into())) == Some(true))
        };
        !is_plain && self.is_own_code() && BUILT_IN_FAILURES.into_iter().any(takes)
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
        if self.frame.function.is_none() && arguments.iter().any(is_own_name) {
            self.open_module(module);
        }
    }

    /// An assertion does not run under `python -O`, so one that fails is a gap and no error.
    fn check_assertion(&mut self, condition: &Expr) {
        self.risks += usize::from(
            self.may_be_caught(&Value::Named("AssertionError".into()))
                && !self.is_for_application(),
        );
        if !self.is_own_code() || !self.is_sure() {
            return;
        }
        let has_read_settings = std::mem::take(&mut self.here.has_read_settings);
        let is_false = self.peek(condition).truth() == Some(false);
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
        let class = match &class {
            Value::Instance(instance) => Value::Class(Rc::clone(&instance.class)),
            Value::Native(native) if let Native::Caught(caught) = &**native => {
                if let (Some(cause), None) = (&caught.cause, self.cause()) {
                    self.blame(cause);
                    return Ok(caught.clone());
                }
                caught.class.clone()
            }
            // Such a function may make the exception, or raise it by itself.
            Value::Function(_) => Value::Unknown,
            _ => class,
        };
        // Click and its kin have an `Exit` of their own.
        let is_frameworks_exit = matches!(exception, Some(Expr::Call(class, status))
            if class.last_name() == Some("Exit")
                && status.iter().all(|it| !matches!(it.value(), Expr::Int(1..))));
        if is_frameworks_exit
            || (class.is_named("SystemExit")
                && matches!(exception, Some(Expr::Name(name)) if &**name == "SystemExit"))
        {
            return Ok(Exception::success());
        }
        let is_class = matches!(class, Value::Named(_) | Value::Class(_));
        Ok(self.raise(if is_class { class } else { Value::Unknown }))
    }

    pub(super) fn assign(&mut self, target: &Expr, value: Value) -> Result<(), Exception> {
        match target {
            Expr::Name(name) => self.bind(name, value),
            Expr::Starred(inner) => self.assign(inner, Value::Unknown)?,
            Expr::Tuple(targets) | Expr::List(targets) => self.unpack(targets, &value)?,
            Expr::Attribute(owner, name) => {
                let owner = self.eval(owner)?;
                self.set_attribute(&owner, name, value)?;
            }
            Expr::Subscript(owner, key) => self.assign_item(owner, key, value)?,
            _ => {}
        }
        Ok(())
    }

    fn unpack(&mut self, targets: &[Expr], value: &Value) -> Result<(), Exception> {
        let (mut items, is_open) = self.iterate_all(value);
        let is_ordered = !matches!(value, Value::Collection(own) if own.shape == Shape::Set);
        let star = targets.iter().position(|target| matches!(target, Expr::Starred(_)));
        match star {
            Some(star) if !is_open && items.len() + 1 >= targets.len() => {
                let rest = items.drain(star..items.len() + star + 1 - targets.len()).collect();
                items.insert(star, Value::list(rest));
            }
            Some(star) => items.truncate(star),
            None if is_open || items.len() == targets.len() => {}
            None => {
                self.found_or_raise(super::containers::Entry::Absent, "ValueError")?;
                items.clear();
            }
        }
        let mut items = items.into_iter().filter(|_| is_ordered);
        for target in targets {
            let target = if let Expr::Starred(inner) = target { inner } else { target };
            let item = items.next().unwrap_or_default();
            item.state().inspect(|state| state.born.set(state.born.get().or(Some(self.heap.now))));
            self.assign(target, item)?;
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
        match (&old, operator) {
            (Value::Named(name), _) if &**name == "sys.path" => self.extend_path(&value, false),
            (Value::Collection(own), Operator::Add | Operator::BitOr)
                if own.shape != Shape::Tuple =>
            {
                self.extend(own, &value);
            }
            _ => {
                let new = self.binary(operator, &old, &value);
                old.open();
                // Another name for the same object sees the change too.
                if old.is_container() {
                    self.hand_over(&old);
                }
                self.assign(target, new)?;
            }
        }
        Ok(())
    }

    fn delete(&mut self, target: &Expr) -> Result<(), Exception> {
        match target {
            Expr::Tuple(targets) => targets.iter().try_for_each(|it| self.delete(it)),
            Expr::Subscript(owner, key) => self.delete_item(owner, key),
            _ => self.assign(target, Value::Unknown),
        }
    }
}

fn is_constant(value: &Expr) -> bool {
    matches!(value, Expr::None | Expr::Bool(_) | Expr::Int(_) | Expr::Str(_) | Expr::Literal)
}
