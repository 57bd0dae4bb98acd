//! Evaluates expressions: names, displays and conditions.

use std::rc::Rc;

use super::arguments::Arguments;
use super::builtins;
use super::containers::Shape;
use super::exception::Exception;
use super::machine::{Eval, Machine};
use super::scopes::Binding;
use super::source::Source;
use super::value::Value;
use facts::base::limits::{PYTHON_ITEMS, PYTHON_STRING_BYTES};
use facts::python::{Expr, Name};

impl Machine<'_, '_> {
    pub(super) fn eval(&mut self, expression: &Expr) -> Eval {
        self.spend(1);
        match expression {
            Expr::Name(name) => return self.variable(name),
            Expr::None => return Ok(Value::None),
            Expr::Bool(truth) => return Ok(Value::Bool(*truth)),
            Expr::Int(number) => return Ok(Value::Int(*number)),
            Expr::Str(text) => return Ok(Value::Str(Rc::clone(text))),
            Expr::Literal => return Ok(Value::Literal),
            _ => {}
        }
        self.nesting += 1;
        let value = self.eval_inner(expression);
        self.nesting -= 1;
        let value = value?;
        if let Some(state) = value.state()
            && state.born.get().is_none()
        {
            state.born.set(Some(self.heap.now));
        }
        let may_raise = matches!(
            expression,
            Expr::Attribute(..)
                | Expr::Subscript(..)
                | Expr::Binary(..)
                | Expr::Await(_)
                | Expr::Other(_)
        );
        self.risks += usize::from(may_raise && matches!(value, Value::Unknown));
        Ok(if self.take_room(value.own_bytes()) { value } else { Value::Unknown })
    }

    fn eval_inner(&mut self, expression: &Expr) -> Eval {
        Ok(match expression {
            Expr::Format(parts) => {
                let mut text = String::new();
                for part in parts.iter() {
                    text += &self.eval(part)?.spelled();
                    if text.len() > PYTHON_STRING_BYTES {
                        break;
                    }
                }
                Value::text(&text)
            }
            Expr::Tuple(items) => self.display(Shape::Tuple, items)?,
            Expr::List(items) => self.display(Shape::List, items)?,
            Expr::Set(items) => self.display(Shape::Set, items)?,
            Expr::Dict(entries) => self.dict_display(entries)?,
            // It may never be used up, so nothing that it needs is sure.
            Expr::Comprehension(comprehension) => {
                self.here.lazy += 1;
                let made = self.comprehension(comprehension);
                self.here.lazy -= 1;
                let (items, is_open) = made.unwrap_or((Vec::new(), true));
                Value::collection(Shape::Iterator, items, is_open)
            }
            Expr::Lambda(lambda) => self.lambda(lambda),
            Expr::Attribute(_, name) if &**name == "TYPE_CHECKING" => Value::Bool(false),
            Expr::Attribute(owner, name) => {
                let owner = self.eval(owner)?;
                let value = self.attribute(&owner, name)?;
                self.note_use_of_arguments(&value);
                value
            }
            Expr::Subscript(owner, key) => self.subscript(owner, key)?,
            Expr::Call(callee, arguments) => self.call_expression(callee, arguments)?,
            Expr::Await(inner) => {
                let awaitable = self.eval(inner)?;
                self.awaited(&awaitable)?
            }
            Expr::Not(inner) => Value::truth_of(self.test(inner)?.map(|truth| !truth)),
            Expr::And(operands) => self.short_circuit(operands, false)?,
            Expr::Or(operands) => self.short_circuit(operands, true)?,
            Expr::Binary(operator, operands) => {
                let (left, right) = (self.eval(&operands[0])?, self.eval(&operands[1])?);
                self.binary(*operator, &left, &right)
            }
            Expr::Compare(first, others) => self.comparisons(first, others)?,
            Expr::Conditional(parts) => match self.test(&parts[0])? {
                Some(holds) => self.eval(&parts[if holds { 1 } else { 2 }])?,
                None => {
                    let both = [self.maybe(&parts[1]), self.maybe(&parts[2])];
                    both.iter().filter(|it| it.is_container()).for_each(|it| self.hand_over(it));
                    both[0].or(&both[1])
                }
            },
            Expr::Walrus(name, value) => {
                let value = self.eval(value)?;
                self.bind(name, if self.is_sure() { value.clone() } else { Value::Unknown });
                value
            }
            Expr::Yield(value) => self.yield_expression(value)?,
            Expr::Other(parts) => {
                parts.iter().try_for_each(|part| self.eval(part).map(drop))?;
                Value::Unknown
            }
            _ => Value::Unknown,
        })
    }

    pub(super) fn test(&mut self, condition: &Expr) -> Result<Option<bool>, Exception> {
        let value = self.eval(condition)?;
        self.truth(&value)
    }

    pub(super) fn truth(&mut self, value: &Value) -> Result<Option<bool>, Exception> {
        match self.call_special(value, "__bool__", Arguments::default()) {
            Some(answer) => Ok(answer?.truth()),
            None => Ok(value.truth()),
        }
    }

    /// Evaluates an operand that may be skipped.
    fn maybe(&mut self, expression: &Expr) -> Value {
        self.unsurely(|machine| machine.eval(expression)).unwrap_or_default()
    }

    /// `a or b` if the truth of `a` that ends it is true, and `a and b` if it is false.
    fn short_circuit(&mut self, [left, right]: &[Expr; 2], decisive: bool) -> Eval {
        let left = self.eval(left)?;
        match self.truth(&left)? {
            Some(truth) if truth == decisive => Ok(left),
            Some(_) => self.eval(right),
            // It is one of the two, so only its truth can be known.
            None => {
                let right = self.maybe(right);
                right.open();
                Ok(match right.truth() {
                    Some(truth) if truth == decisive => Value::Truth(truth),
                    _ if decisive && right.is_none() == Some(false) => Value::Something,
                    _ => Value::Unknown,
                })
            }
        }
    }

    pub(super) fn variable(&mut self, name: &Name) -> Eval {
        if &**name == "TYPE_CHECKING" {
            return Ok(Value::Bool(false));
        }
        let mut next = Some(self.frame.scope);
        while let Some(scope) = next {
            next = self.scopes[scope].parent;
            if let Some(binding) = self.scopes[scope].names.get(name).cloned() {
                let source = Rc::clone(&self.frame.source);
                if next.is_none() {
                    self.use_lazy_import(source.module, name)?;
                    return Ok(self.read_global(&source, name, binding));
                }
                return Ok(self.read(&source, name, binding));
            }
        }
        // NumPy, and many after it, learn from this that they are not being built.
        if name.starts_with("__") && name.ends_with("_SETUP__") {
            let undefined = Exception::named("NameError", None);
            return if self.here.guards > 0 { Err(undefined) } else { Ok(Value::Bool(false)) };
        }
        let builtin = builtins::named(name);
        self.risks += usize::from(matches!(builtin, Value::Unknown));
        Ok(builtin)
    }

    /// The value of a module's variable. A function that is called unseen may have changed it.
    pub(super) fn read_global(&mut self, source: &Source, name: &str, binding: Binding) -> Value {
        if binding.value.is_container() && source.writes().mutates(name) {
            binding.value.open();
        }
        self.read(source, name, binding)
    }

    fn read(&mut self, source: &Source, name: &str, binding: Binding) -> Value {
        if !source.volatile.is_empty() && source.volatile.contains(name) {
            return Value::Unknown;
        }
        let cause = binding.cause.or_else(|| binding.value.state()?.cause.borrow().clone());
        if cause.is_some() {
            self.witness = cause;
        }
        binding.value
    }

    /// The name of a module, or of something that is only known by its name.
    pub(super) fn dotted_name(&self, value: &Value) -> Option<Name> {
        match value {
            Value::Named(name) => Some(Rc::clone(name)),
            Value::Module(id) => Some(Rc::from(&*self.modules[*id].name)),
            _ => None,
        }
    }

    pub(super) fn display(&mut self, shape: Shape, expressions: &[Expr]) -> Eval {
        let (mut items, mut is_open) = (Vec::with_capacity(expressions.len()), false);
        for expression in expressions {
            let Expr::Starred(inner) = expression else {
                let item = self.eval(expression)?;
                // What follows an unknown number of items has no known place.
                if !is_open {
                    items.push(item);
                }
                continue;
            };
            let (more, may_be_more) = self.spread(inner)?;
            if !is_open && items.len() <= PYTHON_ITEMS {
                items.extend(more);
            }
            is_open |= may_be_more;
        }
        Ok(Value::collection(shape, items, is_open))
    }

    /// The items of an expression that is used up at once, and whether there may be more.
    pub(super) fn spread(&mut self, expression: &Expr) -> Result<(Vec<Value>, bool), Exception> {
        if let Expr::Comprehension(comprehension) = expression {
            return self.comprehension(comprehension);
        }
        let value = self.eval(expression)?;
        Ok(self.iterate_all(&value))
    }

    fn dict_display(&mut self, entries: &[(Option<Expr>, Expr)]) -> Eval {
        let (mut pairs, mut is_open) = (Vec::with_capacity(entries.len()), false);
        for (key, value) in entries {
            let (more, may_be_more) = match (key, value) {
                (Some(key), _) => {
                    pairs.push((self.eval(key)?, self.eval(value)?));
                    continue;
                }
                (None, Expr::Comprehension(comprehension)) => {
                    let (items, is_open) = self.comprehension(comprehension)?;
                    (items.iter().map(|pair| (pair.item(0), pair.item(1))).collect(), is_open)
                }
                (None, _) => {
                    let more = self.eval(value)?;
                    self.pairs_of(&more)
                }
            };
            // What is not known may take the place of any earlier value.
            if may_be_more {
                pairs.iter_mut().for_each(|pair| pair.1 = Value::Unknown);
            }
            pairs.extend(more);
            is_open |= may_be_more;
        }
        Ok(Value::dict(pairs, is_open))
    }
}
