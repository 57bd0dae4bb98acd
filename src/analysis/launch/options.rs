//! The one scanner of command lines.
//!
//! A [`Syntax`] lists a program's options with the number of values that each takes, and a
//! [`Scanner`] gives the options and operands in turn. An option that is not listed is taken to have
//! no value and is marked, so that the caller can decline to guess what the next word is.

/// How a program spells its options.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// `--name=value`, and `-abn5` if those letters are listed. Another word is one unlisted option.
    Usual,
    /// Each letter behind one hyphen is an option, as with `getopt`.
    Letters,
    /// The same, also behind a `+`. A letter's value is always the next word.
    Shell,
    /// One hyphen stands for two as well, and letters are never run together.
    AnyHyphens,
    /// The usual style, in which an underscore in a name stands for a hyphen.
    Underscores,
}

pub struct Syntax<'s> {
    style: Style,
    /// Each option with the number of its values.
    listed: Vec<(&'s str, usize)>,
}

/// An option in a command line.
pub struct Given<'w> {
    /// As it is listed, if it is.
    pub name: String,
    /// Its first value.
    pub value: Option<&'w str>,
    pub is_listed: bool,
}

impl<'s> Syntax<'s> {
    pub fn new(style: Style) -> Self {
        Self { style, listed: Vec::new() }
    }

    /// Lists options that each take this many values.
    pub fn taking(mut self, values: usize, names: &'s [impl AsRef<str>]) -> Self {
        self.listed.extend(names.iter().map(|name| (name.as_ref(), values)));
        self
    }

    /// Lists options with one value each.
    pub fn valued(mut self, names: impl IntoIterator<Item = &'s str>) -> Self {
        self.listed.extend(names.into_iter().map(|name| (name, 1)));
        self
    }

    pub fn takes_value(&self, name: &str) -> bool {
        self.look_up(name).is_some_and(|(_, values)| values > 0)
    }

    pub fn scan<'w>(&'s self, words: &'w [String]) -> Scanner<'s, 'w> {
        Scanner { syntax: self, rest: words, sign: "", letters: "", has_ended: false }
    }

    fn look_up(&self, name: &str) -> Option<(&'s str, usize)> {
        let is_it = |listed: &str| match self.style {
            Style::AnyHyphens => listed.trim_start_matches('-') == name.trim_start_matches('-'),
            Style::Underscores => listed == name.replace('_', "-"),
            _ => listed == name,
        };
        self.listed.iter().copied().find(|(listed, _)| is_it(listed))
    }

    fn is_option(&self, word: &str) -> bool {
        match word {
            "-" => self.look_up(word).is_some(),
            _ => word.starts_with('-') || (self.style == Style::Shell && word.starts_with('+')),
        }
    }

    /// Whether a word is to be read letter by letter.
    fn is_run_of_letters(&self, word: &str) -> bool {
        if word.len() < 2 || word.starts_with("--") || self.look_up(word).is_some() {
            return false;
        }
        match self.style {
            Style::Letters | Style::Shell => true,
            Style::AnyHyphens => false,
            Style::Usual | Style::Underscores => {
                for letter in word.chars().skip(1) {
                    match self.look_up(&format!("-{letter}")) {
                        None => return false,
                        Some((_, 0)) => {}
                        Some(_) => return true,
                    }
                }
                true
            }
        }
    }
}

pub struct Scanner<'s, 'w> {
    syntax: &'s Syntax<'s>,
    rest: &'w [String],
    /// What is left of a word such as `-eux`, and the `-` or `+` that it starts with.
    letters: &'w str,
    sign: &'w str,
    /// A `--` has ended the options.
    has_ended: bool,
}

impl<'w> Scanner<'_, 'w> {
    /// The next option. `None` if an operand comes next, or nothing.
    pub fn option(&mut self) -> Option<Given<'w>> {
        if self.letters.is_empty() {
            if self.has_ended || !self.syntax.is_option(self.rest.first()?) {
                return None;
            }
            let word = self.operand()?;
            if word == "--" {
                self.has_ended = true;
                return None;
            } else if let Some((name, value)) = word.split_once('=')
                && (word.starts_with("--") || self.syntax.takes_value(name))
            {
                return Some(self.with_values(name, Some(value)));
            } else if !self.syntax.is_run_of_letters(word) {
                return Some(self.with_values(word, None));
            }
            (self.sign, self.letters) = word.split_at(1);
        }
        let (letter, others) = self.letters.split_at(self.letters.ceil_char_boundary(1));
        let name = [self.sign, letter].concat();
        let is_joined = self.syntax.style != Style::Shell
            && self.syntax.takes_value(&name)
            && !others.is_empty();
        self.letters = if is_joined { "" } else { others };
        Some(self.with_values(&name, is_joined.then_some(others)))
    }

    /// Takes the next word, whatever it is.
    pub fn operand(&mut self) -> Option<&'w str> {
        self.rest.split_off_first().map(String::as_str)
    }

    /// The words that have not been read.
    pub fn rest(&self) -> &'w [String] {
        self.rest
    }

    /// The options up to the next operand.
    pub fn options(&mut self) -> Options {
        Options(std::iter::from_fn(|| self.option()).map(Owned::from).collect())
    }

    /// All options and all operands, for a program that takes them in any order.
    pub fn all(mut self) -> (Options, Vec<&'w str>) {
        let (mut options, mut operands) = (self.options(), Vec::new());
        while let Some(operand) = self.operand() {
            operands.push(operand);
            options.append(self.options());
        }
        (options, operands)
    }

    fn with_values(&mut self, name: &str, joined: Option<&'w str>) -> Given<'w> {
        let listed = self.syntax.look_up(name);
        let (name, count) = listed.unwrap_or((name, 0));
        let mut value = joined;
        for _ in usize::from(joined.is_some())..count {
            value = value.or(self.operand());
        }
        Given { name: name.to_owned(), value, is_listed: listed.is_some() }
    }
}

/// The options of a command line, in their order.
#[derive(Default)]
pub struct Options(Vec<Owned>);

struct Owned {
    name: String,
    /// Empty for a flag.
    value: String,
    is_listed: bool,
}

impl From<Given<'_>> for Owned {
    fn from(Given { name, value, is_listed }: Given) -> Self {
        Self { name, value: value.unwrap_or_default().to_owned(), is_listed }
    }
}

impl Options {
    pub fn push(&mut self, option: Given) {
        self.0.push(option.into());
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// The name and the value of each.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|option| (option.name.as_str(), option.value.as_str()))
    }

    pub fn values<'o>(&'o self, names: &'o [impl AsRef<str>]) -> impl Iterator<Item = &'o str> {
        let named = self.iter().filter(|(given, _)| names.iter().any(|it| it.as_ref() == *given));
        named.map(|(_, value)| value)
    }

    /// The value that counts, where a later option overrides an earlier one.
    pub fn last(&self, names: &[impl AsRef<str>]) -> Option<&str> {
        let is_named = |option: &&Owned| names.iter().any(|it| it.as_ref() == option.name);
        self.0.iter().rfind(is_named).map(|option| option.value.as_str())
    }

    pub fn has(&self, names: &[impl AsRef<str>]) -> bool {
        self.values(names).next().is_some()
    }

    /// The first option that the syntax does not list. It may have taken the word after it.
    pub fn unlisted(&self) -> Option<&str> {
        self.0.iter().find(|option| !option.is_listed).map(|option| option.name.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_style_finds_the_options_and_the_operands() {
        for (style, line, expected) in [
            (Style::Usual, "-vn5 --log x --log=y a -v", "-v -n:5 --log:x --log:y | a -v"),
            (Style::Usual, "-plain --new=x -- -v", "-plain? --new:x? | -v"),
            (Style::Usual, "--pair a b - c", "--pair:a | - c"),
            (Style::Usual, "-n", "-n |"),
            (Style::Letters, "-xvn 5 a", "-x? -v -n:5 | a"),
            (Style::Shell, "-nv 5 +v a", "-n:5 -v +v? | a"),
            (Style::AnyHyphens, "--n 5 -log x -vn a", "-n:5 --log:x -vn? | a"),
            (Style::Underscores, "--log_file x a", "--log-file:x | a"),
        ] {
            let syntax = Syntax::new(style).taking(0, &["-v"]).taking(2, &["--pair"]);
            let syntax = syntax.taking(1, &["-n", "--log", "--log-file"]);
            let words: Vec<_> = line.split(' ').map(str::to_owned).collect();
            let (mut scanner, mut found) = (syntax.scan(&words), Vec::new());
            while let Some(Given { name, value, is_listed }) = scanner.option() {
                let value = value.map(|value| format!(":{value}")).unwrap_or_default();
                found.push(format!("{name}{value}{}", if is_listed { "" } else { "?" }));
            }
            assert_eq!(
                [&found, &["|".to_owned()][..], scanner.rest()].concat().join(" "),
                expected
            );
        }
    }
}
