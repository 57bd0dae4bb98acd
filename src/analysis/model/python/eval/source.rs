//! The code of one module, parsed as far as it is run.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::Site;
use crate::model::python::need::{ModuleId, Origin};
use facts::python::{self, Code, Kind, Name, Parameter, Stmt, is_word_byte};

/// Code that has none of these does not change where Python finds modules.
const SUPPLIER_MARKS: [&str; 7] =
    ["sys.path", "sys.modules", "meta_path", "path_hooks", "addsitedir", "__path__", "_namespace("];
/// Code that has none of these only defines the names that it is seen to bind.
const DEFINER_MARKS: [&str; 10] = [
    "globals()",
    "locals()",
    "vars()",
    "exec(",
    "modules[",
    "__dict__",
    "setattr(",
    "f_globals",
    "global_enum",
    "_convert_(",
];
/// The standard library uses the others only on objects that are not the module itself.
const STANDARD_DEFINER_MARKS: [&str; 7] =
    ["globals()", "locals()", "vars()", "exec(", "modules[__name__]", "global_enum", "_convert_("];
const MUTATORS: [&str; 9] = [
    "append(",
    "extend(",
    "insert(",
    "add(",
    "update(",
    "setdefault(",
    "pop(",
    "remove(",
    "clear(",
];

pub struct Source {
    pub code: Code<'static>,
    pub module: ModuleId,
    pub origin: Origin,
    pub file: Arc<str>,
    /// The names that a `global` or a `nonlocal` statement lets any call rebind.
    pub volatile: FxHashSet<Name>,
    /// Statements that may run again.
    parsed: RefCell<FxHashMap<usize, Rc<Stmt>>>,
    functions: RefCell<FxHashMap<usize, Rc<Signature>>>,
    mutated: OnceCell<FxHashSet<Name>>,
    defines_any_name: OnceCell<bool>,
    /// An offset and its line. Lines are counted from there.
    cursor: Cell<(usize, u32)>,
}

/// What is worked out once for a `def`.
pub struct Signature {
    pub parameters: Option<Vec<Parameter>>,
    pub is_async: bool,
    pub is_generator: bool,
    pub may_supply_modules: bool,
    /// How often it has been followed without needing anything.
    pub idle_calls: Cell<u32>,
    pub was_entered: Cell<bool>,
}

impl Source {
    pub fn new(text: Vec<u8>, module: ModuleId, origin: Origin, first_line: Site) -> Self {
        let code = Code::of_lines(text.into());
        let mut volatile = FxHashSet::default();
        for (index, statement) in code.statements.iter().enumerate() {
            if statement.kind == Kind::Global {
                volatile.extend(code.tokens(index).skip(1).map(|token| token.name()));
            }
        }
        Self {
            code,
            module,
            origin,
            file: first_line.file,
            volatile,
            parsed: RefCell::default(),
            functions: RefCell::default(),
            mutated: OnceCell::new(),
            defines_any_name: OnceCell::new(),
            cursor: Cell::new((0, first_line.line)),
        }
    }

    pub fn statement(&self, index: usize, may_repeat: bool) -> Rc<Stmt> {
        let parse = || Rc::new(python::parse(&self.code, index));
        if !may_repeat {
            return parse();
        }
        Rc::clone(self.parsed.borrow_mut().entry(index).or_insert_with(parse))
    }

    pub fn signature(&self, header: usize) -> Rc<Signature> {
        let mut functions = self.functions.borrow_mut();
        Rc::clone(functions.entry(header).or_insert_with(|| {
            let text = self.code.whole_text(header);
            Rc::new(Signature {
                parameters: python::parameters(&self.code, header),
                is_async: text.starts_with(b"async"),
                is_generator: has_any(text, &["yield"]) && self.yields(header),
                may_supply_modules: has_any(text, &SUPPLIER_MARKS),
                idle_calls: Cell::new(0),
                was_entered: Cell::new(false),
            })
        }))
    }

    fn yields(&self, header: usize) -> bool {
        self.own_statements(header).any(|it| self.code.tokens(it).any(|token| token.is("yield")))
    }

    /// The statements in a block at any depth, but not those in the functions that it defines.
    pub fn own_statements(&self, header: usize) -> impl Iterator<Item = usize> {
        let mut rest = self.code.block(header);
        std::iter::from_fn(move || {
            let index = rest.next()?;
            let statement = self.code.statements[index];
            if statement.kind == Kind::Def {
                rest.start = statement.next();
            }
            Some(index)
        })
    }

    pub fn block_has(&self, header: usize, kind: Kind) -> bool {
        self.own_statements(header).any(|index| self.code.statements[index].kind == kind)
    }

    /// Whether a block has a `return`, a `break` or a `continue`.
    pub fn may_leave(&self, header: usize) -> bool {
        self.block_has(header, Kind::Return) || self.block_has(header, Kind::Jump)
    }

    pub fn site(&self, index: usize) -> Site {
        let (offset, (from, line)) = (self.code.statements[index].span().start, self.cursor.get());
        let between = &self.code.source[offset.min(from)..offset.max(from)];
        let lines = memchr::memchr_iter(b'\n', between).count() as u32;
        let line = if offset < from { line - lines } else { line + lines };
        self.cursor.set((offset, line));
        Site { file: Arc::clone(&self.file), line }
    }

    pub fn may_supply_modules(&self) -> bool {
        has_any(&self.code.source, &SUPPLIER_MARKS[1..])
    }

    /// Whether it takes over all variables of something else, which may include a `__path__`.
    pub fn copies_namespace(&self) -> bool {
        (0..self.code.statements.len()).any(|index| {
            let text = self.code.text(index);
            text.starts_with(b"globals().update(") && has_any(text, &["__dict__", "vars("])
        })
    }

    pub fn may_define_any_name(&self) -> bool {
        let marks = if self.origin == Origin::Standard {
            &STANDARD_DEFINER_MARKS[..]
        } else {
            &DEFINER_MARKS
        };
        *self.defines_any_name.get_or_init(|| has_any(&self.code.source, marks))
    }

    pub fn has(&self, text: &str) -> bool {
        has_any(&self.code.source, &[text])
    }

    /// Whether a string in it is this name, or starts with it as a dotted name does.
    pub fn quotes(&self, name: &str) -> bool {
        let source = &self.code.source;
        memmem::find_iter(source, name.as_bytes()).any(|at| {
            matches!(source[..at].last(), Some(b'"' | b'\''))
                && matches!(source.get(at + name.len()), Some(b'"' | b'\'' | b'.'))
        })
    }

    pub fn has_word(&self, word: &str) -> bool {
        let source = &self.code.source;
        memmem::find_iter(source, word.as_bytes()).any(|at| {
            let neighbours = [source[..at].last(), source.get(at + word.len())];
            !neighbours.into_iter().flatten().any(|&byte| is_word_byte(byte))
        })
    }

    /// Whether a function, which may be called unseen, changes the collection with this name.
    pub fn mutates(&self, name: &str) -> bool {
        self.mutated.get_or_init(|| self.find_mutated()).contains(name)
    }

    fn find_mutated(&self) -> FxHashSet<Name> {
        let mut names = FxHashSet::default();
        let mut function_end = 0;
        for (index, statement) in self.code.statements.iter().enumerate() {
            if statement.kind == Kind::Def {
                function_end = function_end.max(statement.next());
            } else if index < function_end && statement.kind == Kind::Simple {
                let text = self.code.text(index);
                let len = text.iter().take_while(|&&byte| is_word_byte(byte)).count();
                let is_changed = match &text[len..] {
                    [b'.', method @ ..] => {
                        MUTATORS.iter().any(|it| method.starts_with(it.as_bytes()))
                    }
                    rest => rest.starts_with(b"["),
                };
                names.extend(
                    self.code.tokens(index).next().filter(|_| is_changed).map(|it| it.name()),
                );
            }
        }
        names
    }
}

fn has_any(text: &[u8], marks: &[&str]) -> bool {
    marks.iter().any(|mark| memmem::find(text, mark.as_bytes()).is_some())
}
