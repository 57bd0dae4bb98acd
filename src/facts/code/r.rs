//! `library`, `source` and `::` in a script, and the directives of a package's `NAMESPACE`.

use rustc_hash::FxHashSet;

use super::brackets;
use super::outline::{Language, Outline, Wanted};
use super::tokens::Token::{Sign, Text, Word};
use super::tokens::{Token, Tokens};
use crate::base::when::When;

/// These install packages, or change where packages and files are looked for.
const CHANGERS: [&[u8]; 12] = [
    b".libPaths",
    b"lib.loc",
    b"setwd",
    b"chdir",
    b"install.packages",
    b"install",
    b"install_github",
    b"install_version",
    b"pkg_install",
    b"p_load",
    b"restore",
    b"load_all",
];

pub fn read(source: &[u8]) -> Outline {
    let mut outline = Outline::default();
    let tokens = Tokens::of(Language::R, source, source.len());
    let whens = brackets::whens(Language::R, &tokens);
    let mut own_names = FxHashSet::default();
    for (position, &when) in whens.iter().enumerate() {
        let (Word(word), line) = (tokens.list[position], tokens.lines[position]) else { continue };
        let after = &tokens.list[position + 1..];
        if CHANGERS.contains(&word) && matches!(after, [Sign(b"(" | b"="), ..]) {
            outline.note_change(line);
        }
        match (word, after) {
            _ if tokens.is_member(position) => {}
            (b"library", [Sign(b"("), arguments @ ..]) => {
                attach(&mut outline, arguments, line, when);
            }
            // It returns FALSE, which a condition is ready for.
            (b"require", [Sign(b"("), arguments @ ..]) => {
                let when = if when == When::Always { When::Unchecked } else { When::Guarded };
                attach(&mut outline, arguments, line, when);
            }
            (b"source", [Sign(b"("), Text(file), Sign(b")" | b","), ..])
                if !file.starts_with(b"http") && !file.starts_with(b"~") =>
            {
                outline.push(Wanted::File, file, line, when);
            }
            (b"source", [Sign(b"("), ..]) => outline.push(Wanted::Computed, b"", line, when),
            (_, [Sign(b"::"), ..]) => outline.push(Wanted::Namespace, word, line, when),
            (_, [Sign(b"<-" | b"="), Word(b"function"), ..]) => _ = own_names.insert(word),
            (_, [Sign(b"("), ..]) if !own_names.contains(word) => {
                outline.push(Wanted::Name, word, line, when);
            }
            _ => {}
        }
    }
    outline.drop_repeated_names();
    outline
}

fn attach(outline: &mut Outline, arguments: &[Token], line: u32, when: When) {
    let mut own = arguments.iter().take(32).take_while(|token| **token != Sign(b")"));
    let takes_variable = own.any(|token| *token == Word(b"character.only"));
    match arguments.strip_prefix(&[Word(b"package"), Sign(b"=")]).unwrap_or(arguments) {
        [Sign(b")"), ..] | [Word(b"help"), Sign(b"="), ..] => {}
        [Text(name), Sign(b")" | b","), ..] => outline.push(Wanted::Module, name, line, when),
        [Word(name), Sign(b")" | b","), ..] if !takes_variable => {
            outline.push(Wanted::Module, name, line, when);
        }
        _ => outline.push(Wanted::Computed, b"", line, when),
    }
}

pub fn read_namespace(source: &[u8]) -> Outline {
    let mut outline = Outline::default();
    let tokens = Tokens::of(Language::R, source, source.len());
    let whens = brackets::whens(Language::R, &tokens);
    // What the directive's arguments are, and whether that holds for more than the first.
    let mut directive = None;
    for (position, &when) in whens.iter().enumerate() {
        let line = tokens.lines[position];
        match tokens.list[position..] {
            [Word(name), Sign(b"("), ..] => {
                directive = match name {
                    b"import" => Some((Wanted::Namespace, true)),
                    b"importFrom" | b"importClassesFrom" | b"importMethodsFrom" => {
                        Some((Wanted::Namespace, false))
                    }
                    b"useDynLib" => Some((Wanted::Library, false)),
                    b"export" => Some((Wanted::Export, true)),
                    _ => None,
                };
            }
            [Word(name) | Text(name), Sign(b"," | b")"), ..] => {
                let Some((wanted, takes_more)) = directive else { continue };
                outline.push(wanted, name, line, when);
                directive = directive.filter(|_| takes_more);
            }
            [Word(b"except"), Sign(b"="), ..] | [Sign(b")"), ..] => directive = None,
            _ => {}
        }
    }
    outline.drop_repeated_names();
    outline
}
