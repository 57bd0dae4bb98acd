//! The code of one module, parsed as far as it is run.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

use super::machine::Effort;
use super::writes::Writes;
use crate::graph::Site;
use crate::model::python::need::{ModuleId, Origin};
use facts::python::{self, Code, Kind, Name, Parameter, Stmt, TokenKind, is_word_byte};

/// Code that has none of these does not change where Python finds modules.
const SUPPLIER_MARKS: [&str; 7] =
    ["sys.path", "sys.modules", "meta_path", "path_hooks", "addsitedir", "__path__", "_namespace("];
/// A module that has one of these gets names from `enum`.
const ENUM_MARKS: [&str; 2] = ["global_enum", "_convert_("];
/// How many steps a function may take without needing anything, before it is no longer followed.
const MOST_IDLE_STEPS: [usize; 2] = [3000, 300_000];
/// A shorter string is too often the end of a name by chance.
const LEAST_AFFIX_BYTES: usize = 4;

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
    writes: OnceCell<Writes>,
    functions_by_name: OnceCell<FxHashMap<Name, Vec<usize>>>,
    /// The functions that may bind names of the module.
    definers: OnceCell<Vec<usize>>,
    has_lazy_annotations: OnceCell<bool>,
    /// An offset and its line. Lines are counted from there.
    cursor: Cell<(usize, u32)>,
}

/// What is worked out once for a `def`.
#[derive(Default)]
pub struct Signature {
    pub parameters: Option<Vec<Parameter>>,
    pub is_async: bool,
    pub is_generator: bool,
    pub always_raises: bool,
    /// As an `__exit__`, it may swallow an exception.
    pub may_swallow: bool,
    pub may_supply_modules: bool,
    /// As a decorator, it may put its function into a module or a class.
    pub sets_attributes: bool,
    /// It gets hold of the variables of a module.
    pub defines_names: bool,
    /// For each `Effort`, the steps that it has taken since it last needed anything.
    idle_steps: Cell<[usize; 2]>,
    writes: OnceCell<Writes>,
    pub sure_calls: Cell<usize>,
    pub was_entered: Cell<bool>,
}

impl Signature {
    pub fn is_idle(&self, effort: Effort) -> bool {
        self.idle_steps.get()[effort as usize] >= MOST_IDLE_STEPS[effort as usize]
    }

    pub fn note_idle(&self, effort: Effort, steps: usize) {
        let mut all = self.idle_steps.get();
        all[effort as usize] += steps;
        self.idle_steps.set(all);
    }

    pub fn forget_idleness(&self) {
        self.idle_steps.take();
    }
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
            writes: OnceCell::new(),
            functions_by_name: OnceCell::new(),
            definers: OnceCell::new(),
            has_lazy_annotations: OnceCell::new(),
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
                always_raises: self.always_raises(header),
                may_swallow: self.may_return_truth(header),
                sets_attributes: has_any(text, &["setattr(", "globals()["])
                    && !has_any(text, &["wraps("]),
                defines_names: is_definer(text) && has_any(text, &["globals()", "f_globals"]),
                ..Signature::default()
            })
        }))
    }

    /// Whether a block ends in a `raise` or an exit, and has no other way out.
    pub fn always_raises(&self, header: usize) -> bool {
        let Some(last) = self.code.siblings(self.code.block(header)).last() else { return false };
        let callee = self.code.text(last).split(|byte| *byte == b'(').next().unwrap_or_default();
        let exits = self.code.statements[last].kind == Kind::Simple
            && callee.ends_with(b".exit")
            && !callee.contains(&b' ');
        (exits || self.code.statements[last].kind == Kind::Raise) && !self.may_leave(header)
    }

    fn may_return_truth(&self, header: usize) -> bool {
        // A library's manager that passes on another's answer is one for resources.
        let tests = ["True", "issubclass(", "isinstance(", " is ", " == "];
        let gives_something = |index: usize| {
            let text = self.code.text(index);
            self.code.statements[index].kind == Kind::Return
                && !matches!(text, b"return" | b"return None" | b"return False")
                && (self.origin == Origin::Own || has_any(text, &tests))
        };
        has_any(self.code.text(header), &["exit__("])
            && self.own_statements(header).any(gives_something)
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

    /// Whether a function that was never followed may have bound names of the module.
    pub fn may_define_unseen(&self) -> bool {
        let definers = self.definers.get_or_init(|| self.find_definers());
        let was_followed = |header: &usize| {
            self.code.statements[*header].kind == Kind::Def
                && self.signature(*header).was_entered.get()
        };
        !definers.iter().all(was_followed)
    }

    fn find_definers(&self) -> Vec<usize> {
        if has_any(&self.code.source, &ENUM_MARKS) {
            return vec![0];
        }
        let holds_itself = self.has("modules[__name__]");
        let marks = if holds_itself {
            &["globals()", "__all__.append", "setattr(", "__dict__"][..]
        } else {
            &["globals()", "__all__.append"]
        };
        if !has_any(&self.code.source, marks) {
            return Vec::new();
        }
        let is_one = |index: &usize| {
            let text = self.code.whole_text(*index);
            self.code.statements[*index].kind == Kind::Def
                && is_definer(text)
                && has_any(text, marks)
        };
        (0..self.code.statements.len()).filter(is_one).collect()
    }

    pub fn has_lazy_annotations(&self) -> bool {
        let is_it = |index| {
            self.code.text(index).starts_with(b"from __future__")
                && has_any(self.code.text(index), &["annotations"])
        };
        *self.has_lazy_annotations.get_or_init(|| (0..self.code.statements.len().min(8)).any(is_it))
    }

    /// Whether a string in a function is the start or the end of a name.
    pub fn quotes_an_end_of(&self, header: usize, name: &str) -> bool {
        let tokens = self.code.block(header).flat_map(|index| self.code.tokens(index));
        let mut strings =
            tokens.filter(|it| it.kind == TokenKind::String).map(|it| python::contents(it.text));
        let name = name.as_bytes();
        strings
            .any(|it| it.len() >= LEAST_AFFIX_BYTES && (name.starts_with(it) || name.ends_with(it)))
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
        has_word(&self.code.source, word)
    }

    /// What the function with this header and signature may change.
    pub fn writes_of<'s>(&self, header: usize, signature: &'s Signature) -> &'s Writes {
        let functions = self.functions_by_name.get_or_init(|| {
            let mut functions: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for index in (0..self.code.statements.len())
                .filter(|it| self.code.statements[*it].kind == Kind::Def)
            {
                functions
                    .entry(python::defined_name(&self.code, index).unwrap_or_default())
                    .or_default()
                    .push(index);
            }
            functions
        });
        signature.writes.get_or_init(|| Writes::of_function(&self.code, header, functions))
    }

    pub fn writes(&self) -> &Writes {
        self.writes.get_or_init(|| Writes::of(&self.code))
    }
}

/// What these two bind is only what is asked for.
fn is_definer(function: &[u8]) -> bool {
    !function.starts_with(b"def __getattr__") && !function.starts_with(b"def __dir__")
}

pub fn has_word(text: &[u8], word: &str) -> bool {
    memmem::find_iter(text, word.as_bytes()).any(|at| {
        let neighbours = [text[..at].last(), text.get(at + word.len())];
        !neighbours.into_iter().flatten().any(|&byte| is_word_byte(byte))
    })
}

fn has_any(text: &[u8], marks: &[&str]) -> bool {
    marks.iter().any(|mark| memmem::find(text, mark.as_bytes()).is_some())
}
