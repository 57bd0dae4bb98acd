//! Splits the options that a variable or a file holds into words, as each runtime does.

use std::iter::Peekable;
use std::str::Chars;

use facts::code::Language;

/// Java takes both kinds of quotes and no escapes. Node takes double quotes, with escapes in them.
pub fn of_variable(language: Language, value: &str) -> Vec<String> {
    let quotes = match language {
        Language::Java => "\"'",
        Language::Node => "\"",
        _ => "",
    };
    let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
    let mut chars = value.chars();
    while let Some(c) = chars.next() {
        match quote {
            Some(open) if c == open => quote = None,
            Some(_) if c == '\\' && language == Language::Node => word.extend(chars.next()),
            None if quotes.contains(c) => quote = Some(c),
            None if c.is_ascii_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(c),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

/// The arguments in a file that Java's launcher is given after an `@`.
pub fn of_argument_file(text: &str) -> Vec<String> {
    let (mut words, mut word) = (Vec::new(), None::<String>);
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '"' | '\'' => read_quoted(&mut chars, c, word.get_or_insert_default()),
            // The launcher drops a word that runs into a comment.
            '#' => {
                word = None;
                while chars.next_if(|c| !is_line_end(*c)).is_some() {}
            }
            _ if c.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    words
}

/// The end of a line closes a quote too, unless a backslash comes before it.
fn read_quoted(chars: &mut Peekable<Chars>, quote: char, word: &mut String) {
    while let Some(c) = chars.next_if(|c| !is_line_end(*c)) {
        if c == quote {
            return;
        } else if c != '\\' {
            word.push(c);
            continue;
        }
        match chars.next() {
            Some('\n' | '\r') => while chars.next_if(char::is_ascii_whitespace).is_some() {},
            Some('n') => word.push('\n'),
            Some('r') => word.push('\r'),
            Some('t') => word.push('\t'),
            Some('f') => word.push('\x0c'),
            other => word.extend(other),
        }
    }
}

fn is_line_end(c: char) -> bool {
    c == '\n' || c == '\r'
}
