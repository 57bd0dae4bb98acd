//! Evaluates expressions: names, attributes, displays and conditions.

use std::rc::Rc;

use super::builtins;
use super::machine::{Eval, Machine};
use super::value::{Class, Exception, Shape, Value};
use crate::model::python::need::{ModuleId, Origin};
use facts::base::limits::{PYTHON_ITEMS, PYTHON_NAME_BYTES, PYTHON_STRING_BYTES};
use facts::python::{Comprehension, Expr, Name};

impl Machine<'_, '_> {
    pub(super) fn eval(&mut self, expression: &Expr) -> Eval {
        self.spend(1);
        self.nesting += 1;
        let mut value = self.eval_inner(expression);
        self.nesting -= 1;
        if value.as_ref().is_ok_and(|value| !self.take_room(value.own_bytes())) {
            value = Ok(Value::Unknown);
        }
        if matches!(value, Ok(Value::Unknown | Value::Named(_))) {
            self.risks += 1;
        }
        value
    }

    fn eval_inner(&mut self, expression: &Expr) -> Eval {
        if expression.last_name() == Some("TYPE_CHECKING") {
            return Ok(Value::Bool(false));
        }
        Ok(match expression {
            Expr::None => Value::None,
            Expr::Bool(truth) => Value::Bool(*truth),
            Expr::Int(number) => Value::Int(*number),
            Expr::Str(text) => Value::Str(Rc::clone(text)),
            Expr::Name(name) => self.variable(name)?,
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
            Expr::Dict(entries) => self.dict(entries)?,
            Expr::Comprehension(comprehension) => self.comprehension(comprehension)?,
            Expr::Attribute(owner, name) => {
                let owner = self.eval(owner)?;
                self.attribute(&owner, name)?
            }
            Expr::Subscript(owner, key) => self.subscript(owner, key)?,
            Expr::Call(callee, arguments) => self.call_expression(callee, arguments, false)?,
            Expr::Await(inner) => self.awaited(inner)?,
            Expr::Not(inner) => Value::truth_of(self.eval(inner)?.truth().map(|truth| !truth)),
            Expr::And(operands) => self.short_circuit(operands, false)?,
            Expr::Or(operands) => self.short_circuit(operands, true)?,
            Expr::Binary(operator, operands) => {
                let (left, right) = (self.eval(&operands[0])?, self.eval(&operands[1])?);
                self.binary(*operator, &left, &right)
            }
            Expr::Compare(first, others) => self.comparisons(first, others)?,
            Expr::Conditional(parts) => match self.eval(&parts[0])?.truth() {
                Some(holds) => self.eval(&parts[if holds { 1 } else { 2 }])?,
                None => {
                    let (one, other) = (self.maybe(&parts[1]), self.maybe(&parts[2]));
                    if one.is_same(&other) { one } else { Value::Unknown }
                }
            },
            Expr::Walrus(name, value) => {
                let value = self.eval(value)?;
                self.bind(name, if self.is_sure() { value.clone() } else { Value::Unknown });
                value
            }
            Expr::Yield(value) => {
                let items = self.display(Shape::List, std::slice::from_ref(value))?;
                if let Value::Collection(yielded) = self.frame.yielded.clone() {
                    self.extend(&yielded, &items);
                }
                Value::Unknown
            }
            Expr::Other(parts) => {
                parts.iter().try_for_each(|part| self.eval(part).map(drop))?;
                Value::Unknown
            }
            Expr::Slice(_) | Expr::Starred(_) | Expr::Lazy(_) => Value::Unknown,
        })
    }

    /// Evaluates an operand that may be skipped.
    fn maybe(&mut self, expression: &Expr) -> Value {
        self.unsurely(|machine| machine.eval(expression)).unwrap_or_default()
    }

    /// `a or b` if the truth of `a` that ends it is true, and `a and b` if it is false.
    fn short_circuit(&mut self, [left, right]: &[Expr; 2], decisive: bool) -> Eval {
        let left = self.eval(left)?;
        match left.truth() {
            Some(truth) if truth == decisive => Ok(left),
            Some(_) => self.eval(right),
            // It is one of the two, so only its truth can be known.
            None => Ok(match self.maybe(right) {
                Value::Bool(truth) if truth == decisive => Value::Truth(truth),
                Value::Truth(truth) if truth == decisive => Value::Truth(truth),
                _ => Value::Unknown,
            }),
        }
    }

    fn variable(&mut self, name: &Name) -> Eval {
        let source = Rc::clone(&self.frame.source);
        let mut next = Some(self.frame.scope);
        while let Some(scope) = next {
            next = self.scopes[scope].parent;
            if let Some(binding) = self.scopes[scope].names.get(name).cloned() {
                if next.is_none() {
                    self.use_lazy_import(source.module, name)?;
                }
                if next.is_none() && binding.value.depth() > 0 && source.mutates(name) {
                    binding.value.escape();
                }
                return Ok(self.read(&source, name, binding));
            }
        }
        // NumPy, and many after it, learn from this that they are not being built.
        if name.starts_with("__") && name.ends_with("_SETUP__") {
            let undefined = Exception::named("NameError", None);
            return if self.here.guards > 0 { Err(undefined) } else { Ok(Value::Bool(false)) };
        }
        Ok(builtins::named(name))
    }

    /// The name of a module, or of something that is only known by its name.
    pub(super) fn dotted_name(&self, value: &Value) -> Option<Name> {
        match value {
            Value::Named(name) => Some(Rc::clone(name)),
            Value::Module(id) => Some(Rc::from(&*self.modules[*id].name)),
            _ => None,
        }
    }

    pub(super) fn attribute(&mut self, owner: &Value, name: &Name) -> Eval {
        match owner {
            Value::Module(id) if self.modules[*id].origin != Origin::Standard => {
                match self.module_attribute(*id, name) {
                    Some(Ok(Value::Unknown)) | None => {}
                    Some(found) => return found,
                }
            }
            Value::Path(path) => return Ok(self.path_attribute(path, name)),
            Value::Class(class) => return Ok(self.member(class, name).unwrap_or_default()),
            Value::Collection(_) if matches!(&**name, "major" | "minor") => {
                return Ok(owner.item(usize::from(&**name == "minor")));
            }
            _ => {}
        }
        Ok(match self.dotted_name(owner) {
            Some(owner) if owner.len() < PYTHON_NAME_BYTES => {
                self.named(&format!("{owner}.{name}"))
            }
            _ => Value::Unknown,
        })
    }

    /// `None` if the module has neither the name nor a `__getattr__` that could be asked.
    pub(super) fn module_attribute(&mut self, module: ModuleId, name: &str) -> Option<Eval> {
        if let Some(value) = self.global(module, name) {
            return Some(self.use_lazy_import(module, name).map(|()| value));
        }
        let getter = self.global(module, "__getattr__")?;
        match self.call_with(&getter, vec![Value::text(name)]) {
            // It is only asked for what the module lacks, and that may have names that were not seen.
            Err(exception) if exception.cause.is_none() && self.may_have_unseen_names(module) => {
                Some(Ok(Value::Unknown))
            }
            answer => Some(answer),
        }
    }

    fn may_have_unseen_names(&self, module: ModuleId) -> bool {
        self.runs.get(&module).is_none_or(|run| {
            run.is_open
                || run.has_extension
                || run.source.as_ref().is_some_and(|it| it.may_define_any_name())
        })
    }

    pub(super) fn global(&mut self, module: ModuleId, name: &str) -> Option<Value> {
        let run = self.runs.get(&module)?;
        let binding = self.scopes[run.scope].names.get(name).cloned();
        let Some(source) = run.source.clone() else { return binding.map(|it| it.value) };
        let Some(binding) = binding else {
            return source.volatile.contains(name).then_some(Value::Unknown);
        };
        if binding.value.depth() > 0 && source.mutates(name) {
            binding.value.escape();
        }
        Some(self.read(&source, name, binding))
    }

    pub(super) fn set_attribute(&mut self, module: ModuleId, name: &Name, value: Value) {
        let value = if self.is_sure() { value } else { Value::Unknown };
        let Some(run) = self.runs.get_mut(&module) else { return };
        run.is_open |= &**name == "__class__";
        self.scopes[run.scope].names.entry(Rc::clone(name)).or_default().value = value;
    }

    /// A method or an inner class. `None` if the class is sure not to have it.
    pub(super) fn member(&self, class: &Class, name: &str) -> Option<Value> {
        if let Some(binding) = self.scopes[class.scope].names.get(name) {
            return Some(binding.value.clone());
        }
        let mut found = None;
        for base in &class.bases {
            let inherited = match base {
                Value::Class(base) => self.member(base, name),
                _ if base.is_named("object") || base.is_named("abc.ABC") => None,
                _ => Some(Value::Unknown),
            };
            match (&found, inherited) {
                (None, inherited) => found = inherited,
                // Which of two it is depends on the order of resolution.
                (Some(known), Some(other @ Value::Function(_))) if !other.is_same(known) => {
                    return Some(Value::Unknown);
                }
                _ => {}
            }
        }
        found
    }

    fn display(&mut self, shape: Shape, expressions: &[Expr]) -> Eval {
        let (mut items, mut is_open) = (Vec::new(), false);
        for expression in expressions {
            let (more, may_be_more) = match expression {
                Expr::Starred(inner) => self.eval(inner)?.items(),
                _ => (vec![self.eval(expression)?], false),
            };
            self.spend(more.len());
            // What follows an unknown number of items has no known place.
            if !is_open && items.len() <= PYTHON_ITEMS {
                items.extend(more);
            }
            is_open |= may_be_more;
        }
        Ok(Value::collection(shape, items, is_open))
    }

    fn dict(&mut self, entries: &[(Option<Expr>, Expr)]) -> Eval {
        let (mut pairs, mut is_open) = (Vec::new(), false);
        for (key, value) in entries {
            match key {
                Some(key) => pairs.push(Value::tuple(vec![self.eval(key)?, self.eval(value)?])),
                None => {
                    let mut more = self.eval(value)?;
                    if more.is_named("os.environ") {
                        more = self.copy_of_environ();
                    }
                    match &more {
                        Value::Collection(dict) if !dict.is_open.get() && self.is_own_code() => {
                            pairs.extend(dict.items.borrow().iter().cloned())
                        }
                        _ => (pairs, is_open) = (Vec::new(), true),
                    }
                }
            }
        }
        Ok(Value::collection(Shape::Dict, pairs, is_open))
    }

    fn comprehension(&mut self, comprehension: &Comprehension) -> Eval {
        let (items, mut is_open) = self.eval(&comprehension.iterable)?.items();
        let mut kept = Vec::new();
        self.frame.loops += 1;
        // It may be a generator that is never used up, so nothing that it needs is sure.
        self.here.lazy += 1;
        self.branch(|machine| {
            for item in items {
                match machine.comprehend(comprehension, item).filter(|_| !machine.is_spent()) {
                    Some(element) => kept.extend(element),
                    None => {
                        is_open = true;
                        break;
                    }
                }
            }
        });
        self.here.lazy -= 1;
        self.frame.loops -= 1;
        Ok(Value::collection(Shape::List, kept, is_open))
    }

    /// What a comprehension makes of one item, if that is known.
    fn comprehend(&mut self, comprehension: &Comprehension, item: Value) -> Option<Option<Value>> {
        self.assign(&comprehension.target, item).ok()?;
        for condition in &comprehension.conditions {
            if !self.eval(condition).ok()?.truth()? {
                return Some(None);
            }
        }
        Some(Some(self.eval(&comprehension.element).ok()?))
    }
}
