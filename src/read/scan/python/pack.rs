//! Packs a module's code. Comments and docstrings are half of most sources, and are left out, but
//! every statement stays on its line.

use std::cell::RefCell;

use zstd::bulk::Compressor;

use facts::image::PackedCode;
use facts::python::{Code, Kind, TokenKind};

thread_local! {
    /// To set one up takes longer than to pack most modules.
    static COMPRESSOR: RefCell<Option<Compressor<'static>>> = RefCell::new(Compressor::new(1).ok());
}

pub fn pack(code: &Code) -> Option<PackedCode> {
    let stripped = strip(code);
    let packed = COMPRESSOR.with_borrow_mut(|zstd| zstd.as_mut()?.compress(&stripped).ok())?;
    // The buffer was sized for the worst case, and a copy gives all of it back.
    Some(PackedCode(packed.as_slice().into()))
}

fn strip(code: &Code) -> Vec<u8> {
    let mut stripped = Vec::with_capacity(code.source.len());
    let mut from = 0;
    for (index, statement) in code.statements.iter().enumerate() {
        // Between two statements there are only blanks, comments, a colon and a semicolon.
        let mut gap = &code.source[from..statement.span().start];
        while let Some(hash) = gap.iter().position(|&byte| byte == b'#') {
            stripped.extend_from_slice(&gap[..hash]);
            gap = &gap[hash..];
            gap = &gap[memchr::memchr(b'\n', gap).unwrap_or(gap.len())..];
        }
        stripped.extend_from_slice(gap);

        let text = code.text(index);
        let may_be_docstring = statement.kind == Kind::Simple && text.ends_with(b"\"\"\"");
        if may_be_docstring && code.tokens(index).all(|token| token.kind == TokenKind::String) {
            stripped.extend_from_slice(b"pass");
            stripped.resize(stripped.len() + memchr::memchr_iter(b'\n', text).count(), b'\n');
            // A statement that follows a semicolon has to stay on the same logical line.
            if code.source.get(statement.span().end) == Some(&b';') {
                stripped.truncate(stripped.trim_ascii_end().len());
            }
        } else {
            stripped.extend_from_slice(text);
        }
        from = statement.span().end;
    }
    // A header that ends the file has its colon.
    stripped.extend(code.source.get(from).filter(|&&byte| byte == b':'));
    stripped
}
