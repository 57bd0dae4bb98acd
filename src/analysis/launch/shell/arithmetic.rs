//! `$((...))`, `((...))` and `let`, as far as scripts count with them.

use super::field::Field;
use super::machine::Shell;
use super::status::Code;
use super::syntax::{Word, is_name, name_len};
use facts::base::text::UNKNOWN;

/// From the loosest to the tightest. Of two signs that start alike, the longer comes first.
const LEVELS: [&[&str]; 6] =
    [&["||"], &["&&"], &["==", "!="], &["<=", ">=", "<", ">"], &["+", "-"], &["*", "/", "%"]];
/// Longer expressions are unknown, which also bounds the recursion.
const LONGEST: usize = 256;

impl Shell<'_> {
    pub(super) fn arithmetic_command(&mut self, expression: &Word) {
        let expression = self.field(expression).text;
        // `(( rc != 0 ))` tests a saved status as `[ $rc -ne 0 ]` does.
        let compact: String = expression.split_whitespace().collect();
        let (name, rest) = compact.split_at(name_len(&compact));
        let sign = match rest {
            "" | "!=0" | ">0" => "-ne",
            "==0" => "-eq",
            _ => "",
        };
        let left = Field { variable: Some(name.to_owned()), ..Field::exact(&UNKNOWN.to_string()) };
        if let Some(status) = self.compare_status(&[left, Field::exact(sign), Field::exact("0")]) {
            self.state.status = status;
            return;
        }
        let value = self.calculate(&expression);
        self.set_code(Code::of_test(value.map(|value| value != 0)));
    }

    /// The expression's value. Whatever it assigns is assigned, or made unknown.
    pub(super) fn calculate(&mut self, expression: &str) -> Option<i64> {
        let expression = expression.trim();
        let (name, rest) = expression.split_at(name_len(expression));
        let rest = rest.trim_start();
        if is_name(name) && matches!(rest, "++" | "--") && self.dialect.has_arrays() {
            let old = self.evaluate(name);
            self.store(name, &format!("{name} {} 1", &rest[1..]));
            return old;
        } else if is_name(name)
            && let Some((sign, right)) = rest.split_once('=')
            && matches!(sign, "" | "+" | "-" | "*" | "/" | "%")
            && !right.starts_with('=')
        {
            self.forget_assigned(right);
            let left = if sign.is_empty() { "" } else { name };
            return self.store(name, &format!("{left} {sign} ({right})"));
        }
        self.forget_assigned(expression);
        self.evaluate(expression)
    }

    fn store(&mut self, name: &str, expression: &str) -> Option<i64> {
        let value = self.evaluate(expression);
        self.assign_one(name, &value.map_or(UNKNOWN.to_string(), |value| value.to_string()));
        value
    }

    /// An expression with assignments inside may change any variable that it names.
    fn forget_assigned(&mut self, expression: &str) {
        let comparisons = ["==", "!=", "<=", ">="].map(|sign| expression.matches(sign).count());
        let assigns =
            expression.matches('=').count() > comparisons.iter().sum::<usize>() + comparisons[0];
        if assigns || expression.contains("++") || expression.contains("--") {
            let words = expression.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            for name in words.filter(|word| is_name(word)) {
                self.assign_one(name, &UNKNOWN.to_string());
            }
        }
    }

    fn evaluate(&mut self, mut expression: &str) -> Option<i64> {
        if expression.len() > LONGEST || expression.contains("++") || expression.contains("--") {
            return None;
        }
        let value = self.binary(&mut expression, 0)?;
        expression.trim().is_empty().then_some(value)
    }

    fn binary(&mut self, rest: &mut &str, level: usize) -> Option<i64> {
        let Some(signs) = LEVELS.get(level) else { return self.operand(rest) };
        let mut left = self.binary(rest, level + 1)?;
        while let Some(sign) = signs.iter().find(|sign| eat(rest, sign)) {
            left = apply(left, sign, self.binary(rest, level + 1)?)?;
        }
        Some(left)
    }

    fn operand(&mut self, rest: &mut &str) -> Option<i64> {
        if eat(rest, "(") {
            let value = self.binary(rest, 0)?;
            return eat(rest, ")").then_some(value);
        } else if eat(rest, "-") {
            return self.operand(rest)?.checked_neg();
        } else if eat(rest, "!") {
            return Some(i64::from(self.operand(rest)? == 0));
        }
        let (token, after) = rest.split_at(name_len(rest));
        *rest = after;
        if !is_name(token) {
            return decimal(token);
        }
        let value = self.parameter(token, None).concat();
        if value.is_empty() { Some(0) } else { decimal(&value) }
    }
}

fn eat(rest: &mut &str, sign: &str) -> bool {
    *rest = rest.trim_start();
    let Some(after) = rest.strip_prefix(sign) else { return false };
    *rest = after;
    true
}

/// A leading zero would make it octal.
fn decimal(text: &str) -> Option<i64> {
    let digits = text.trim_start_matches('-');
    if digits.len() > 1 && digits.starts_with('0') { None } else { text.parse().ok() }
}

fn apply(left: i64, sign: &str, right: i64) -> Option<i64> {
    let holds = match sign {
        "+" => return left.checked_add(right),
        "-" => return left.checked_sub(right),
        "*" => return left.checked_mul(right),
        "/" => return left.checked_div(right),
        "%" => return left.checked_rem(right),
        "||" => left != 0 || right != 0,
        "&&" => left != 0 && right != 0,
        "==" => left == right,
        "!=" => left != right,
        "<=" => left <= right,
        ">=" => left >= right,
        "<" => left < right,
        _ => left > right,
    };
    Some(i64::from(holds))
}
