//! What is kept of a Python module: an outline that is cheap to go through, and its code.

use std::collections::BTreeMap;

use std::cell::RefCell;

use serde::{Deserialize, Serialize};

use crate::base::limits::KEPT_FILE_BYTES;
use crate::base::when::When;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct PythonModule {
    /// In the order of the source, without those for type checkers and for `__main__`.
    pub imports: Vec<PythonImport>,
    /// The names that statements at its top put in `__all__`, with a space after each.
    pub listed: Box<str>,
    /// It calls `ctypes.CDLL`, cffi's `dlopen` or the like.
    pub opens_libraries: bool,
    /// It names `RTLD_GLOBAL` too.
    pub opens_globally: bool,
    /// File names such as `libfoo.so.1` that end a string literal in its code; sorted and unique.
    pub libraries: Vec<String>,
    /// A limit was passed, so imports are missing.
    pub is_cut: bool,
    pub stray: Option<Stray>,
    /// It states its own dependencies, as PEP 723 lets a script do.
    pub has_inline_metadata: bool,
    /// `None` for a module that is compiled, and for the tests of an installed package.
    pub code: Option<PackedCode>,
}

/// What keeps a module that declares no other coding from being UTF-8.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Stray {
    Utf16,
    Byte { line: u32 },
}

/// The modules in a zip file, by their paths in it.
pub type PythonArchive = BTreeMap<String, PythonModule>;

/// Source without comments and docstrings, line for line, as a zstd frame.
#[derive(Debug, Serialize, Deserialize)]
pub struct PackedCode(#[serde(with = "serde_bytes")] pub Box<[u8]>);

thread_local! {
    /// To make one costs more than to unpack the usual module.
    static DECOMPRESSOR: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
}

impl PackedCode {
    pub fn unpack(&self) -> Option<Vec<u8>> {
        let size = zstd::zstd_safe::get_frame_content_size(&self.0).ok()??;
        let size = size.min(KEPT_FILE_BYTES) as usize;
        DECOMPRESSOR.with_borrow_mut(|it| it.decompress(&self.0, size).ok())
    }
}

/// One module of an `import` statement, or one `from` statement.
#[derive(Debug, Serialize, Deserialize)]
pub struct PythonImport {
    pub line: u32,
    /// Going by the statements that it is within, whatever their conditions are.
    pub when: When,
    pub is_in_function: bool,
    /// The module with its leading dots, then each name behind a space. An image may hold millions
    /// of imports, so each has one allocation.
    pub words: Box<str>,
}

impl PythonImport {
    /// With its leading dots.
    pub fn module(&self) -> &str {
        self.words.split(' ').next().unwrap_or_default()
    }

    /// The names after `from x import`, without `*`.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.words.split(' ').skip(1)
    }
}
