//! `test`, `[` and `[[`, in three-valued logic: `None` is "cannot be known".

use std::sync::Arc;

use super::choice::FIELD_BREAK;
use super::field::Field;
use super::ledger::Use;
use super::machine::{Context, Shell, Want};
use super::status::{Code, Comparison, Narrowing, Status};
use super::syntax::Word;
use crate::launch::dialect::Dialect;
use facts::base::text;
use facts::image::{Content, DataKind};

/// A longer test is unknown, which also bounds the recursion.
const MOST_WORDS: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Brackets {
    Single,
    /// The right side of `==` is a pattern.
    Double,
}

impl Shell<'_> {
    pub(super) fn bracket_test(&mut self, words: &[Word]) {
        let fields: Vec<_> = words.iter().map(|word| self.field(word)).collect();
        self.set_test_status(&fields, Brackets::Double);
    }

    pub(super) fn test_command(&mut self, name: &str, mut arguments: &[Field]) {
        if name == "[" {
            match arguments.split_last() {
                Some((last, before)) if last.text == "]" => arguments = before,
                _ => return self.set_code(Code::Unknown),
            }
        }
        if self.dialect == Dialect::Dash && arguments.len() == 3 && arguments[1].text == "==" {
            // The test is false whatever it compares, which no script is ready for.
            let fault = self.needs_bash("[ a == b ]");
            return self.within(Context { used_as: Use::Plain, ..self.context }, |shell| {
                shell.fail(fault)
            });
        }
        self.set_test_status(arguments, Brackets::Single);
    }

    fn set_test_status(&mut self, words: &[Field], brackets: Brackets) {
        let status = self.compare_status(words).or_else(|| self.test_each_value(words, brackets));
        self.state.status =
            status.unwrap_or_else(|| Status::plain(Code::of_test(self.test(words, brackets))));
    }

    /// The status of a test of a variable that has one of a few values. Each outcome rules some out.
    fn test_each_value(&mut self, words: &[Field], brackets: Brackets) -> Option<Status> {
        let has_choice =
            |it: &&Field| it.variable.is_some() && self.choices.first_in(&it.text).is_some();
        let field = words.iter().find(has_choice)?;
        let values = self.choices.spelled_out(&field.text);
        // Without quotes, such a value would have been no word or several.
        let is_one_word =
            |value: &String| !value.is_empty() && !value.contains([' ', '\t', '\n', '*', '?', '[']);
        let is_quoted = brackets == Brackets::Double || field.is_quoted;
        if values
            .iter()
            .any(|value| value.contains(FIELD_BREAK) || !(is_quoted || is_one_word(value)))
        {
            return None;
        }
        let (wants, mut outcomes) = (self.wants.len(), [Vec::new(), Vec::new()]);
        for value in &values {
            let with_value = |word: &Field| match word.text == field.text {
                true if is_quoted && !field.is_quoted => {
                    Field { pattern: value.clone(), ..Field::exact(value) }
                }
                true => Field::exact(value),
                false => word.clone(),
            };
            self.steps += words.len();
            let holds = self.test(&words.iter().map(with_value).collect::<Vec<_>>(), brackets);
            outcomes[0].extend((holds != Some(false)).then_some(value.as_str()));
            outcomes[1].extend((holds != Some(true)).then_some(value.as_str()));
        }
        if outcomes.iter().any(Vec::is_empty) {
            return Some(Status::plain(Code::of_test(Some(outcomes[1].is_empty()))));
        }
        self.wants.truncate(wants);
        let [on_success, on_failure] = outcomes.map(|values| self.choices.one_of(&values));
        let narrowed = Narrowing {
            variable: field.variable.clone()?,
            tested: field.text.clone(),
            on_success,
            on_failure,
        };
        Some(Status { narrowed: Some(Arc::new(narrowed)), ..Status::plain(Code::Unknown) })
    }

    /// The status of a test such as `[ $rc -ne 0 ]`, which says as much as the one that is saved.
    pub(super) fn compare_status(&self, words: &[Field]) -> Option<Status> {
        let [left, sign, right] = words else { return None };
        let (number, is_reversed) = match (left.text.as_str(), right.text.as_str()) {
            (_, "0") => (left, false),
            ("0", _) => (right, true),
            _ => return None,
        };
        let holds_if_zero = match sign.text.as_str() {
            "-eq" | "=" | "==" => true,
            "-ne" | "!=" => false,
            "-gt" if !is_reversed => false,
            _ => return None,
        };
        if text::is_known(&number.text) {
            return None;
        }
        let mut status = self.status_in(number)?.status;
        let variable = number.variable.clone()?;
        status.compared = Some(Comparison { variable, holds_if_zero: true });
        if status.code.is_success() == Some(false) {
            status.code = Code::of(1);
        }
        Some(if holds_if_zero { status } else { status.negated() })
    }

    fn test(&mut self, words: &[Field], brackets: Brackets) -> Option<bool> {
        if words.len() > MOST_WORDS {
            return None;
        }
        let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
        if let [left, sign @ ("=" | "==" | "!="), right] = texts[..] {
            let is_same = self.choices.decide(left, |left| match brackets {
                _ if left.contains(FIELD_BREAK) => None,
                Brackets::Double => words[2].matches(left),
                Brackets::Single => {
                    (text::is_known(left) && text::is_known(right)).then(|| left == right)
                }
            })?;
            return Some(is_same == (sign != "!="));
        }
        let connectors = match brackets {
            Brackets::Single => [("-o", true), ("-a", false)],
            Brackets::Double => [("||", true), ("&&", false)],
        };
        for (sign, decisive) in connectors {
            if let Some(at) = connector_position(&texts, sign) {
                let sides = [&words[..at], &words[at + 1..]].map(|side| self.test(side, brackets));
                // `test` fails as a whole if it cannot parse one side.
                let is_sound = brackets == Brackets::Double || !sides.contains(&None);
                if sides.contains(&Some(decisive)) && (is_sound || !decisive) {
                    return Some(decisive);
                }
                return sides[0].and(sides[1]);
            }
        }
        match texts[..] {
            [] => Some(false),
            [value] | ["-n", value] => self.choices.is_empty(value).map(|is_empty| !is_empty),
            ["-z", value] => self.choices.is_empty(value),
            ["!", ..] => self.test(&words[1..], brackets).map(|holds| !holds),
            ["(", .., ")"] => self.test(&words[1..words.len() - 1], brackets),
            ["-v", name] if self.dialect.has_arrays() => {
                let values = self.parameter(name, None);
                values.iter().all(|value| text::is_known(value)).then_some(!values.is_empty())
            }
            ["-t", _] => self.is_interactive.then_some(true),
            [flag, file] => self.test_file(flag, file),
            [left, sign, right] => {
                self.choices.decide(left, |left| compare_numbers(left, sign, right))
            }
            _ => None,
        }
    }

    /// Whether the host, the user or an earlier command may put something at this path.
    pub(super) fn may_appear(&self, file: &str) -> bool {
        self.files.may_appear(self.container, file)
    }

    fn test_file(&mut self, flag: &str, file: &str) -> Option<bool> {
        if !matches!(flag, "-e" | "-a" | "-f" | "-d" | "-r" | "-x" | "-s" | "-L" | "-h") {
            return None;
        } else if file.is_empty() {
            return Some(false);
        }
        let (tree, user) = (&self.files.tree, self.container.user);
        let file = self.absolute(file);
        if self.files.is_provided(self.container, &file)
            || self.files.changes.may_have_removed(tree, &file)
        {
            return None;
        }
        let holds = match (flag, tree.resolve_as(&file, user).map(|found| found.node)) {
            ("-L" | "-h", _) => tree.entry(&file).is_some_and(|node| node.link_target().is_some()),
            (_, Err(_)) => false,
            ("-f", Ok(node)) => node.content().is_some(),
            ("-d", Ok(node)) => node.is_directory(),
            ("-r", Ok(node)) => user.can_read(node),
            ("-x", Ok(node)) => user.can_execute(node),
            ("-s", Ok(node)) => !matches!(node.content(), Some(Content::Data(DataKind::Empty))),
            (_, Ok(_)) => true,
        };
        let is_rewritten = flag == "-s" && self.files.changes.may_have_written(tree, &file);
        if holds && !is_rewritten {
            return Some(true);
        } else if self.files.may_appear_at_first_start(self.container, &file)
            || (tree.exists(&file) && self.files.changes.may_have_opened(tree, &file))
        {
            return None;
        }
        self.wants.extend((flag == "-x").then(|| Want::Program(file.clone())));
        self.wants.push(Want::File(file));
        Some(false)
    }
}

/// The first `sign` that stands between two operands and outside parentheses.
fn connector_position(words: &[&str], sign: &str) -> Option<usize> {
    let mut depth = 0;
    for (at, &word) in words.iter().enumerate() {
        depth += i32::from(word == "(") - i32::from(word == ")");
        if word == sign && depth == 0 && at > 0 && at + 1 < words.len() {
            return Some(at);
        }
    }
    None
}

fn compare_numbers(left: &str, sign: &str, right: &str) -> Option<bool> {
    let order = left.parse::<i64>().ok()?.cmp(&right.parse().ok()?);
    match sign {
        "-eq" => Some(order.is_eq()),
        "-ne" => Some(order.is_ne()),
        "-lt" => Some(order.is_lt()),
        "-le" => Some(order.is_le()),
        "-gt" => Some(order.is_gt()),
        "-ge" => Some(order.is_ge()),
        _ => None,
    }
}
