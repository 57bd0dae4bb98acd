//! Text that is one of a few known values.
//!
//! Such text is `UNKNOWN` followed by two reserved characters, which give a position in `Choices`.
//! So it passes through variables, functions and output like any other unknown text, and only the
//! code that needs a command's name looks the values up.

use facts::base::text::UNKNOWN;

/// Separates the arguments within a value that stands for a list of them.
pub const FIELD_BREAK: char = '\u{10FEFF}';
const FIRST_DIGIT: u32 = UNKNOWN as u32 + 1;
const DIGITS: usize = 254;
const MARK_BYTES: usize = 3 * UNKNOWN.len_utf8();
const MOST_VALUES: usize = 32;
const LONGEST_VALUE: usize = 4096;

#[derive(Default)]
pub struct Choices(Vec<Vec<String>>);

fn digit(c: char) -> Option<usize> {
    let digit = u32::from(c).checked_sub(FIRST_DIGIT)? as usize;
    (digit < DIGITS).then_some(digit)
}

/// The text with each choice as a plain `UNKNOWN`.
pub fn plain(text: &str) -> String {
    if text.is_ascii() {
        return text.to_owned();
    }
    text.chars().filter(|c| digit(*c).is_none()).collect()
}

impl Choices {
    /// Text that is one of `values`.
    pub fn one_of(&mut self, values: &[&str]) -> String {
        let mut distinct: Vec<String> = Vec::new();
        for &value in values {
            let flattened = match self.first_in(value) {
                Some((mark, inner)) if mark == value => inner.to_vec(),
                _ if value.len() > LONGEST_VALUE => return UNKNOWN.to_string(),
                _ => vec![value.to_owned()],
            };
            for value in flattened {
                if !distinct.contains(&value) {
                    distinct.push(value);
                }
            }
        }
        let position = self.0.len();
        if distinct.len() == 1 {
            return distinct.remove(0);
        } else if distinct.len() > MOST_VALUES || position >= DIGITS * DIGITS {
            return UNKNOWN.to_string();
        }
        self.0.push(distinct);
        let digits = [position / DIGITS, position % DIGITS];
        let digits = digits.into_iter().filter_map(|it| char::from_u32(FIRST_DIGIT + it as u32));
        [UNKNOWN].into_iter().chain(digits).collect()
    }

    /// The first choice in `text`: how it is written there, and its values.
    pub fn first_in<'t>(&self, text: &'t str) -> Option<(&'t str, &[String])> {
        text.match_indices(UNKNOWN).find_map(|(at, _)| {
            let mark = text.get(at..at + MARK_BYTES)?;
            let mut digits = mark.chars().skip(1).map(digit);
            let position = digits.next()?? * DIGITS + digits.next()??;
            Some((mark, self.0.get(position)?.as_slice()))
        })
    }

    /// The values that a text may have. Choices are spelled out while there is room for them.
    pub fn spelled_out(&self, text: &str) -> Vec<String> {
        let (mut pending, mut spelled) = (vec![text.to_owned()], Vec::new());
        for _ in 0..4 * MOST_VALUES {
            let Some(value) = pending.pop() else { break };
            let room = MOST_VALUES.saturating_sub(pending.len() + spelled.len());
            match self.first_in(&value) {
                Some((mark, inner)) if inner.len() <= room && value.len() <= LONGEST_VALUE => {
                    pending.extend(inner.iter().rev().map(|it| value.replace(mark, it)));
                }
                _ => spelled.push(value),
            }
        }
        spelled.extend(pending);
        spelled
    }

    /// What `test` gives for every value that a text may have, if that is the same for all.
    pub fn decide(&self, text: &str, test: impl Fn(&str) -> Option<bool>) -> Option<bool> {
        let Some((mark, values)) = self.first_in(text) else { return test(text) };
        let mut answers = values.iter().map(|value| test(&text.replace(mark, value)));
        let first = answers.next()??;
        answers.all(|answer| answer == Some(first)).then_some(first)
    }

    /// Whether the text is sure to be empty, or sure not to be.
    pub fn is_empty(&self, text: &str) -> Option<bool> {
        let has_known_part =
            |text: &str| text.chars().any(|c| !(UNKNOWN..=FIELD_BREAK).contains(&c));
        if text.is_empty() || has_known_part(text) {
            return Some(text.is_empty());
        }
        let (_, values) = self.first_in(text)?;
        values.iter().all(|value| has_known_part(value)).then_some(false)
    }

    /// A command's output as `$(...)` gives it, without line breaks at its end.
    pub fn trimmed(&mut self, output: &str) -> String {
        let output = output.trim_end_matches('\n');
        let split = output.split_at_checked(output.len().saturating_sub(MARK_BYTES));
        if let Some((head, tail)) = split
            && let Some((_, values)) = self.first_in(tail)
        {
            let values: Vec<_> =
                values.iter().map(|it| trimmed_plainly(&format!("{head}{it}"))).collect();
            return self.one_of(&values.iter().map(String::as_str).collect::<Vec<_>>());
        }
        trimmed_plainly(output)
    }
}

/// An unknown end may be empty, and then the line breaks before it go too.
fn trimmed_plainly(output: &str) -> String {
    let output = output.trim_end_matches('\n');
    let known = output.trim_end_matches(|c| c == '\n' || (UNKNOWN..=FIELD_BREAK).contains(&c));
    if known.len() == output.len() { output.to_owned() } else { format!("{known}{UNKNOWN}") }
}
