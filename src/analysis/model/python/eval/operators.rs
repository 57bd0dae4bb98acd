//! Arithmetic and comparisons.

use std::cmp::Ordering;

use super::arguments::Arguments;
use super::containers::{Key, Shape};
use super::machine::{Eval, Machine};
use super::objects::Native;
use super::strings::interpolate;
use super::value::{Value, any};
use facts::base::limits::{PYTHON_ITEMS, PYTHON_STRING_BYTES};
use facts::base::path;
use facts::base::text::{self, UNKNOWN};
use facts::python::{Comparison, Expr, Operator};

impl Machine<'_, '_> {
    pub(super) fn binary(&mut self, operator: Operator, left: &Value, right: &Value) -> Value {
        use Value::{Collection, Dict, Path, Str};
        let (left, right) = (left.plain(), right.plain());
        if let (Some(a), Some(b)) = (left.int(), right.int()) {
            return arithmetic(operator, a, b).map_or(Value::Unknown, Value::Int);
        }
        match (operator, left, right) {
            // What is already on the path stays there, so only the other part tells anything.
            (Operator::Add, path, other) | (Operator::Add, other, path)
                if path.is_named("sys.path") =>
            {
                other.clone()
            }
            (Operator::Add, Str(_), other) | (Operator::Add, other, Str(_))
                if other.is_vague() || matches!(other, Str(_)) =>
            {
                Value::text(&(left.spelled() + &right.spelled()))
            }
            (Operator::Add, Collection(first), _)
            | (Operator::BitOr, Collection(first), Collection(_)) => {
                let ((mut items, is_open), (more, may_be_more)) = (left.items(), right.items());
                self.spend((items.len() + more.len()) / 4);
                if !is_open || first.shape == Shape::Set {
                    items.extend(more);
                }
                Value::collection(first.shape, items, is_open || may_be_more)
            }
            (Operator::Subtract | Operator::BitAnd, Collection(_), _) => {
                self.select(left, right, operator == Operator::BitAnd)
            }
            (Operator::BitOr, Dict(first), Dict(second)) if !second.is_open() => {
                self.spend((first.len() + second.len()) / 4);
                Value::dict([first.pairs(), second.pairs()].concat(), first.is_open())
            }
            (Operator::Multiply, count, whole) | (Operator::Multiply, whole, count)
                if let Some(count) = count.int() =>
            {
                repeated(whole, usize::try_from(count).unwrap_or(0)).unwrap_or_default()
            }
            (Operator::Divide, Path(_), _) | (Operator::Divide, Value::Unknown, Str(_)) => {
                Value::path(&joined(&left.spelled(), &right.spelled()))
            }
            (Operator::Modulo, Str(pattern), _) => interpolate(pattern, right),
            // Such a method may change its operands, as `first >> second` does for tasks.
            (_, Value::Instance(_), _) | (_, _, Value::Instance(_)) if self.is_own_code() => {
                self.unknown_call(&Arguments::of(vec![left.clone(), right.clone()]))
            }
            _ => Value::Unknown,
        }
    }

    /// The set of those items of one collection that are in another, or that are not.
    pub(super) fn select(&mut self, from: &Value, other: &Value, is_in: bool) -> Value {
        let ((items, mut is_open), (others, may_be_more)) = (from.items(), other.items());
        self.spend((items.len() + others.len()) / 4);
        let keys: Option<rustc_hash::FxHashSet<_>> = others.iter().map(Key::of).collect();
        let mut kept = Vec::new();
        for item in items {
            match Key::of(&item).zip(keys.as_ref()).map(|(key, keys)| keys.contains(&key)) {
                Some(false) if may_be_more => is_open = true,
                Some(is_there) if is_there == is_in => kept.push(item),
                Some(_) => {}
                None => is_open = true,
            }
        }
        Value::collection(Shape::Set, kept, is_open)
    }

    pub(super) fn comparisons(&mut self, first: &Expr, others: &[(Comparison, Expr)]) -> Eval {
        let (mut left, mut truth) = (self.eval(first)?, Some(true));
        for (comparison, right) in others {
            let right = self.eval(right)?;
            match self.compare(*comparison, &left, &right) {
                Some(false) => return Ok(Value::Bool(false)),
                Some(true) => {}
                None => truth = None,
            }
            left = right;
        }
        Ok(Value::truth_of(truth))
    }

    pub(super) fn compare(
        &mut self,
        comparison: Comparison,
        left: &Value,
        right: &Value,
    ) -> Option<bool> {
        let (method, holds): (_, fn(Ordering) -> bool) = match comparison {
            Comparison::In => return self.contains(right, left),
            Comparison::NotIn => return self.contains(right, left).map(|truth| !truth),
            Comparison::Is => return left.is(right),
            Comparison::IsNot => return left.is(right).map(|truth| !truth),
            Comparison::Equal => ("__eq__", Ordering::is_eq),
            Comparison::NotEqual => ("__eq__", Ordering::is_ne),
            Comparison::Less => ("__lt__", Ordering::is_lt),
            Comparison::AtMost => ("__le__", Ordering::is_le),
            Comparison::Greater => ("__gt__", Ordering::is_gt),
            Comparison::AtLeast => ("__ge__", Ordering::is_ge),
        };
        self.note_comparison(left, right);
        let is_inverted = comparison == Comparison::NotEqual;
        if is_inverted
            && matches!(left, Value::Instance(own) if self.has_special(&own.class, "__ne__"))
        {
            return None;
        } else if let Some(answer) =
            self.call_special(left, method, Arguments::of(vec![right.clone()]))
        {
            let Ok(Value::Bool(truth)) = answer else { return None };
            return Some(truth != is_inverted);
        } else if matches!(right, Value::Instance(own) if self.has_special(&own.class, method)) {
            return None;
        }
        if let Value::Collection(own) = left {
            self.spend(own.items.borrow().len() / 8);
        }
        match method {
            "__eq__" => left.equals(right).map(|truth| truth != is_inverted),
            _ => left.order(right).map(holds),
        }
    }

    pub(super) fn contains(&mut self, whole: &Value, part: &Value) -> Option<bool> {
        if let Some(answer) =
            self.call_special(whole, "__contains__", Arguments::of(vec![part.clone()]))
        {
            return answer.ok()?.truth();
        }
        match whole.plain() {
            Value::Str(text) if text.contains(part.plain().known()?) => Some(true),
            Value::Str(text) => text::is_known(text).then_some(false),
            Value::Collection(own) => {
                self.spend(own.items.borrow().len() / 16);
                let items = own.items.borrow();
                any(items.iter().map(|item| item.equals(part)).chain(own.is_open().then_some(None)))
            }
            Value::Dict(dict) => dict.get(part).is_there(),
            Value::Namespace(module) => self.variable_of(*module, part.known()?).is_there(),
            Value::Native(native) if let Native::Specifiers(specifiers) = &**native => {
                self.admits(specifiers, part)
            }
            _ if whole.is_named("os.environ") => {
                self.variable_of_process(part).is_none().map(|it| !it)
            }
            _ if whole.is_named("sys.modules") => self.entry_of_modules(part).is_there(),
            // A directory that is on the path may be spelled in another way there.
            _ if whole.is_named("sys.path") => {
                (!self.process.search.dirs.contains(&self.resolved(part.known()?))).then_some(false)
            }
            _ if whole.is_named("sys.builtin_module_names") => match part.known()? {
                "posix" => Some(true),
                "nt" | "__pypy__" => Some(false),
                _ => None,
            },
            _ => None,
        }
    }
}

fn arithmetic(operator: Operator, a: i64, b: i64) -> Option<i64> {
    match operator {
        Operator::Add => a.checked_add(b),
        Operator::Subtract => a.checked_sub(b),
        Operator::Multiply => a.checked_mul(b),
        Operator::FloorDivide if b > 0 => Some(a.div_euclid(b)),
        Operator::Modulo if b > 0 => Some(a.rem_euclid(b)),
        // The parser does not give a sign or a second power the precedence that Python does.
        Operator::Power if a == 2 || a == 10 => a.checked_pow(u32::try_from(b).ok()?),
        Operator::ShiftLeft => a.checked_mul(2i64.checked_pow(u32::try_from(b).ok()?)?),
        Operator::BitOr => Some(a | b),
        Operator::BitAnd => Some(a & b),
        _ => None,
    }
}

fn repeated(whole: &Value, count: usize) -> Option<Value> {
    match whole {
        Value::Str(text) if text.len().checked_mul(count)? <= PYTHON_STRING_BYTES => {
            Some(Value::text(&text.repeat(count)))
        }
        Value::Collection(own) if count == 0 => {
            Some(Value::collection(own.shape, Vec::new(), false))
        }
        Value::Collection(own) if own.len()?.max(1).checked_mul(count)? <= PYTHON_ITEMS / 16 => {
            Some(Value::collection(own.shape, vec![whole.items().0; count].concat(), false))
        }
        _ => None,
    }
}

/// As `os.path.join` has it. An unknown name may be absolute.
pub fn joined(dir: &str, name: &str) -> String {
    if dir.is_empty() || name.starts_with(UNKNOWN) {
        name.to_owned()
    } else {
        path::join(dir, name)
    }
}
