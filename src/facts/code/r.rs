//! `library`, `source` and `::` in a script, and the directives of a package's `NAMESPACE`.

use rustc_hash::FxHashSet;

use super::brackets;
use super::outline::{Language, Outline, Reach, Wanted};
use super::tokens::Token::{Sign, Text, Word};
use super::tokens::{Token, Tokens};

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
    let reaches = brackets::reaches(Language::R, &tokens);
    let mut own_names = FxHashSet::default();
    for (position, &reach) in reaches.iter().enumerate() {
        let (Word(word), line) = (tokens.list[position], tokens.lines[position]) else { continue };
        let after = &tokens.list[position + 1..];
        if CHANGERS.contains(&word) && matches!(after, [Sign(b"(" | b"="), ..]) {
            outline.note_change(line);
        }
        match (word, after) {
            _ if tokens.is_member(position) => {}
            (b"library", [Sign(b"("), arguments @ ..]) => {
                attach(&mut outline, arguments, line, reach);
            }
            // It returns FALSE, which a condition is ready for.
            (b"require", [Sign(b"("), arguments @ ..]) => {
                let reach = if reach == Reach::Always { Reach::Unchecked } else { Reach::Guarded };
                attach(&mut outline, arguments, line, reach);
            }
            (b"source", [Sign(b"("), Text(file), Sign(b")" | b","), ..])
                if !file.starts_with(b"http") && !file.starts_with(b"~") =>
            {
                outline.push(Wanted::File, file, line, reach);
            }
            (b"source", [Sign(b"("), ..]) => outline.push(Wanted::Computed, b"", line, reach),
            (_, [Sign(b"::"), ..]) => outline.push(Wanted::Namespace, word, line, reach),
            (_, [Sign(b"<-" | b"="), Word(b"function"), ..]) => _ = own_names.insert(word),
            (_, [Sign(b"("), ..]) if !own_names.contains(word) => {
                outline.push(Wanted::Name, word, line, reach);
            }
            _ => {}
        }
    }
    outline.drop_repeated_names();
    outline
}

fn attach(outline: &mut Outline, arguments: &[Token], line: u32, reach: Reach) {
    let mut own = arguments.iter().take(32).take_while(|token| **token != Sign(b")"));
    let takes_variable = own.any(|token| *token == Word(b"character.only"));
    match arguments.strip_prefix(&[Word(b"package"), Sign(b"=")]).unwrap_or(arguments) {
        [Sign(b")"), ..] | [Word(b"help"), Sign(b"="), ..] => {}
        [Text(name), Sign(b")" | b","), ..] => outline.push(Wanted::Module, name, line, reach),
        [Word(name), Sign(b")" | b","), ..] if !takes_variable => {
            outline.push(Wanted::Module, name, line, reach);
        }
        _ => outline.push(Wanted::Computed, b"", line, reach),
    }
}

pub fn read_namespace(source: &[u8]) -> Outline {
    let mut outline = Outline::default();
    let tokens = Tokens::of(Language::R, source, source.len());
    let reaches = brackets::reaches(Language::R, &tokens);
    // What the directive's arguments are, and whether that holds for more than the first.
    let mut directive = None;
    for (position, &reach) in reaches.iter().enumerate() {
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
                outline.push(wanted, name, line, reach);
                directive = directive.filter(|_| takes_more);
            }
            [Word(b"except"), Sign(b"="), ..] | [Sign(b")"), ..] => directive = None,
            _ => {}
        }
    }
    outline.drop_repeated_names();
    outline
}
