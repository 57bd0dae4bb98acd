//! The blocks around a line, in the languages whose blocks close with `end`.
//!
//! Telling every keyword from a modifier or a symbol takes a parser. Indentation does nearly as well:
//! a line lies within each earlier line that is indented less. A block whose body is not indented
//! is known by its first word, and lasts until an `end` in the same column.

use crate::base::when::When;

pub struct Line<'s> {
    /// The first is 1.
    pub number: u32,
    pub indent: usize,
    /// Without its indentation.
    pub text: &'s [u8],
}

impl<'s> Line<'s> {
    pub fn all(source: &'s [u8]) -> impl Iterator<Item = Self> {
        let lines = source.split(|&byte| byte == b'\n').zip(1..).map(|(whole, number)| {
            let text = whole.trim_ascii_start();
            Self { number, indent: whole.len() - text.len(), text: text.trim_ascii_end() }
        });
        lines.filter(|line| !line.text.is_empty())
    }

    /// The first word, and what follows it.
    pub fn split(&self) -> (&'s [u8], &'s [u8]) {
        split_word(self.text)
    }
}

/// What is no code in Perl or Ruby, besides a comment.
pub struct Prose {
    /// Nothing after such a line is.
    pub last_lines: &'static [&'static [u8]],
    pub starts_documentation: fn(&Line) -> bool,
    /// The start of the line that ends it.
    pub documentation_end: &'static [u8],
    /// The label that ends the text which a line opens.
    pub here_document: fn(&[u8]) -> Option<&[u8]>,
}

impl Prose {
    pub fn read_code_of<'s>(&self, source: &'s [u8], mut read_line: impl FnMut(&Line<'s>)) {
        let mut lines = Line::all(source);
        while let Some(line) = lines.next().filter(|line| !self.last_lines.contains(&line.text)) {
            if (self.starts_documentation)(&line) && !line.text.starts_with(self.documentation_end)
            {
                lines.find(|line| line.text.starts_with(self.documentation_end));
            } else if !line.text.starts_with(b"#") {
                read_line(&line);
                if let Some(label) = (self.here_document)(line.text) {
                    lines.find(|line| line.text == label);
                }
            }
        }
    }
}

pub fn split_word(text: &[u8]) -> (&[u8], &[u8]) {
    let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    let (word, rest) = text.split_at(text.iter().take_while(is_in_word).count());
    (word, rest.trim_ascii_start())
}

/// What lies between the quotes at the start of a text, and what follows them.
pub fn split_string(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (quote, rest) = text.split_first().filter(|(quote, _)| b"\"'".contains(quote))?;
    let end = memchr::memchr(*quote, rest)?;
    Some((&rest[..end], rest[end + 1..].trim_ascii_start()))
}

pub struct Block<T> {
    indent: usize,
    needs_end: bool,
    /// That of the lines in it.
    pub when: When,
    /// What the language's reader wants to know when it closes.
    pub note: Option<T>,
}

pub struct Blocks<T> {
    open: Vec<Block<T>>,
}

impl<T> Blocks<T> {
    pub fn new() -> Self {
        Self { open: Vec::new() }
    }

    /// Closes the next of the blocks that this line is no longer in. `closes` says that the line
    /// starts with `end`, `else` or the like.
    pub fn leave(&mut self, line: &Line, closes: &mut bool) -> Option<Block<T>> {
        let block = self.open.last()?;
        let is_its_end = block.indent == line.indent && block.needs_end;
        if block.indent < line.indent || (is_its_end && !std::mem::take(closes)) {
            return None;
        }
        self.open.pop()
    }

    pub fn when(&self) -> When {
        self.open.last().map_or(When::Always, |block| block.when)
    }

    pub fn innermost(&mut self) -> Option<&mut Block<T>> {
        self.open.last_mut()
    }

    /// Every line is entered, since the next one may be indented more.
    pub fn enter(&mut self, line: &Line, when: When, needs_end: bool, note: Option<T>) {
        let when = when.max(self.when());
        self.open.push(Block { indent: line.indent, needs_end, when, note });
    }
}
