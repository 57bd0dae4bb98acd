//! `using`, `import` and `include`, and the libraries that a JLL package names.

use memchr::memmem;

use super::indented::{Blocks, Line, split_string, split_word};
use super::outline::{Outline, Wanted};
use crate::base::when::When;

const CLOSERS: [&[u8]; 5] = [b"end", b"else", b"elseif", b"catch", b"finally"];
const OPENERS: [&[u8]; 11] = [
    b"if",
    b"for",
    b"while",
    b"function",
    b"macro",
    b"let",
    b"quote",
    b"else",
    b"elseif",
    b"catch",
    b"finally",
];
const SEARCH_CHANGES: [&str; 4] = ["LOAD_PATH", "DEPOT_PATH", "Pkg.", "cd("];

pub fn read(source: &[u8]) -> Outline {
    let (mut outline, mut blocks) = (Outline::default(), Blocks::<()>::new());
    let mut lines = Line::all(source);
    while let Some(line) = lines.next() {
        let count = |line: &Line, mark: &str| memmem::find_iter(line.text, mark).count();
        if line.text.starts_with(b"#=") && count(&line, "=#") == 0 {
            lines.find(|line| count(line, "=#") > 0);
        } else if line.text.starts_with(b"#") {
            continue;
        } else if count(&line, "\"\"\"") % 2 == 1 {
            lines.find(|line| count(line, "\"\"\"") % 2 == 1);
        } else {
            read_line(&mut outline, &mut blocks, &line);
        }
    }
    outline
}

fn read_line(outline: &mut Outline, blocks: &mut Blocks<()>, line: &Line) {
    let (word, rest) = split_word(line.text.strip_prefix(b"@static ").unwrap_or(line.text));
    let mut closes = CLOSERS.contains(&word);
    while blocks.leave(line, &mut closes).is_some() {}
    let when = blocks.when();
    if SEARCH_CHANGES.iter().any(|mark| memmem::find(line.text, mark.as_bytes()).is_some()) {
        outline.note_change(line.number);
    }
    match word {
        b"using" | b"import" => {
            // After a colon come the names that are taken from the one module.
            let modules = rest.split(|byte| b":;#".contains(byte)).next().unwrap_or_default();
            for module in modules.split(|&byte| byte == b',') {
                let (name, _) = split_word(module.trim_ascii_start());
                if !name.is_empty() {
                    outline.push(Wanted::Module, name, line.number, when);
                }
            }
        }
        b"include" => match rest.strip_prefix(b"(").and_then(split_string) {
            Some((file, [b')', ..])) if !file.contains(&b'$') => {
                outline.push(Wanted::Beside, file, line.number, when);
            }
            _ => outline.push(Wanted::Computed, b"", line.number, when),
        },
        // A JLL has a branch for each system, and a name with `.so` is in the one for Linux.
        b"const" => {
            let value = rest.splitn(2, |&byte| byte == b'=').nth(1).unwrap_or_default();
            if let Some((name, [])) = split_string(value.trim_ascii_start())
                && name.starts_with(b"lib")
                && memmem::find(name, b".so").is_some()
                && !name.contains(&b'$')
            {
                outline.push(Wanted::Library, name, line.number, When::Always);
            }
        }
        _ => {}
    }
    let inner = match word {
        b"module" | b"baremodule" | b"begin" => When::Always,
        b"try" => When::Guarded,
        _ => When::OnUse,
    };
    let is_block = inner != When::OnUse || OPENERS.contains(&word);
    blocks.enter(line, inner, is_block && !line.text.ends_with(b" end"), None);
}
