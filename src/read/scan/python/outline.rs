//! Lists a module's imports and libraries. Only import statements, and those in which a search of
//! the bytes finds a telling word, are split into tokens.

use memchr::memmem::Finder;
use std::sync::LazyLock;

use super::{coding, libraries, pack};
use facts::base::limits::{PYTHON_IMPORTS, PYTHON_NAMES, PYTHON_TOKENS};
use facts::base::text::decode;
use facts::base::when::When;
use facts::image::{PythonImport, PythonModule};
use facts::python::{self, Code, Import, Kind, TokenKind};

/// A statement that opens or names a library has one of these.
static MARKS: LazyLock<[Finder; 5]> =
    LazyLock::new(|| [".so", "DLL", "ibrary(", "dlopen", "_dynamic_lib"].map(Finder::new));

static INLINE_METADATA: LazyLock<Finder> = LazyLock::new(|| Finder::new("# /// script\n"));

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Outline,
    WithCode,
}

#[derive(Clone, Copy)]
struct Block {
    /// The index of the first statement behind it.
    end: usize,
    when: When,
    is_in_function: bool,
}

pub fn read(source: &[u8], detail: Detail) -> PythonModule {
    let (source, stray) = coding::decode(source);
    let code = Code::split(&source);
    let has_inline_metadata =
        INLINE_METADATA.find_iter(&code.source).any(|at| at == 0 || code.source[at - 1] == b'\n');
    let mut module =
        PythonModule { is_cut: code.is_cut, stray, has_inline_metadata, ..PythonModule::default() };
    read_imports(&code, &mut module);
    read_libraries(&code, &mut module);
    module.listed = listed_names(&code).into();
    if detail == Detail::WithCode {
        module.code = pack::pack(&code);
    }
    module
}

fn read_imports(code: &Code, module: &mut PythonModule) {
    let end = code.statements.len();
    let mut block = Block { end, when: When::Always, is_in_function: false };
    let mut outer_blocks = Vec::new();
    let (mut index, mut line, mut counted_to) = (0, 1, 0);
    while index < end {
        while index >= block.end
            && let Some(outer) = outer_blocks.pop()
        {
            block = outer;
        }
        let statement = code.statements[index];
        if statement.kind == Kind::If && never_holds_on_import(code.text(index)) {
            index = statement.next();
            continue;
        } else if statement.kind == Kind::Import {
            let start = statement.span().start;
            line += memchr::memchr_iter(b'\n', &code.source[counted_to..start]).count() as u32;
            counted_to = start;
            add_imports(code, index, line, block, module);
        } else if statement.kind.is_header() {
            let own = match statement.kind {
                Kind::Class => When::Always,
                Kind::Try | Kind::Except | Kind::With => When::Guarded,
                _ => When::OnUse,
            };
            outer_blocks.push(block);
            block = Block {
                end: statement.next(),
                when: block.when.max(own),
                is_in_function: block.is_in_function || statement.kind == Kind::Def,
            };
        }
        index += 1;
    }
    module.imports.shrink_to_fit();
}

fn never_holds_on_import(header: &[u8]) -> bool {
    let condition = header["if".len()..].trim_ascii();
    let is_one_name = !condition.contains(&b' ');
    (is_one_name && condition.ends_with(b"TYPE_CHECKING"))
        || matches!(condition, b"__name__ == '__main__'" | b"__name__ == \"__main__\"")
}

fn add_imports(code: &Code, index: usize, line: u32, block: Block, module: &mut PythonModule) {
    let tokens: Vec<_> = code.tokens(index).take(PYTHON_TOKENS).collect();
    module.is_cut |= tokens.len() == PYTHON_TOKENS;
    for import in Import::all_in(&tokens) {
        if module.imports.len() == PYTHON_IMPORTS {
            module.is_cut = true;
            return;
        }
        let own = if import.is_lazy { When::OnUse } else { When::Always };
        let mut words = import.module;
        for (name, _) in &import.names {
            words.extend([" ", name]);
        }
        let (when, is_in_function) = (block.when.max(own), block.is_in_function);
        module.imports.push(PythonImport { line, when, is_in_function, words: words.into() });
    }
}

fn listed_names(code: &Code) -> String {
    let mut names = String::new();
    for index in code.siblings(0..code.statements.len()) {
        if !code.text(index).starts_with(b"__all__") {
            continue;
        }
        let strings = code.tokens(index).filter(|token| token.kind == TokenKind::String);
        for token in strings.take(PYTHON_NAMES) {
            names += &decode(python::contents(token.text));
            names.push(' ');
        }
    }
    names
}

fn read_libraries(code: &Code, module: &mut PythonModule) {
    let mut marked = Vec::new();
    for mark in MARKS.iter() {
        for at in mark.find_iter(&code.source) {
            let is_method = mark.needle() == b".so"
                && code.source.get(at + 3).is_some_and(u8::is_ascii_alphabetic);
            if !is_method {
                marked.push(code.statements.partition_point(|it| it.span().end <= at));
            }
        }
    }
    marked.sort_unstable();
    marked.dedup();
    for index in marked.into_iter().filter(|&index| index < code.statements.len()) {
        let tokens: Vec<_> = code.tokens(index).take(PYTHON_TOKENS).collect();
        if tokens.iter().all(|token| token.kind == TokenKind::String) {
            continue;
        }
        module.opens_libraries |= libraries::opens_one(&tokens);
        let room = PYTHON_NAMES.saturating_sub(module.libraries.len());
        module.libraries.extend(tokens.iter().filter_map(libraries::quoted).take(room).map(decode));
    }
    module.libraries.sort_unstable();
    module.libraries.dedup();
    module.opens_globally =
        module.opens_libraries && memchr::memmem::find(&code.source, b"RTLD_GLOBAL").is_some();
}
