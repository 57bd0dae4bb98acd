//! Functions, classes and instances, and the objects of the interpreter that are worked out here.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::sync::Arc;

use pep508_rs::pep440_rs::{Version, VersionSpecifiers};

use super::arguments::Arguments;
use super::command::Registration;
use super::containers::Dict;
use super::exception::{Cause, Exception};
use super::heap::Moment;
use super::metadata::EntryPoint;
use super::patterns::{Match, Pattern};
use super::scopes::ScopeId;
use super::source::{Signature, Source};
use super::value::Value;
use crate::model::python::need::ModuleId;
use facts::packages::PackageId;
use facts::python::{Lambda, Name};

/// These classes of the standard library give their heirs nothing that matters here.
const EMPTY_BASES: [&str; 7] = [
    "object",
    "abc.ABC",
    "typing.Generic",
    "typing.Protocol",
    "types.ModuleType",
    "threading.local",
    "contextlib.AbstractContextManager",
];

pub struct Function {
    pub name: Name,
    pub source: Rc<Source>,
    /// The index of its `def`, or of the statement that has the `lambda`.
    pub header: usize,
    pub lambda: Option<(Rc<Lambda>, Rc<Signature>)>,
    /// Where it was defined.
    pub home: ScopeId,
    /// The same, or else around its class.
    pub closure: ScopeId,
    /// One for each parameter, if they were evaluated where it was defined.
    pub defaults: Vec<Value>,
    /// `functools.cache` has wrapped it.
    pub is_cached: Cell<bool>,
    pub attributes: OnceCell<Rc<Dict>>,
    pub born: Moment,
    pub depth: u8,
}

pub struct Class {
    pub name: Name,
    pub source: Rc<Source>,
    pub scope: ScopeId,
    /// In the order in which a name is looked for in them.
    pub ancestors: Vec<Value>,
    /// Unless it is `type` or `ABCMeta`.
    pub metaclass: Option<Value>,
    /// Its variables that have annotations.
    pub fields: Vec<Name>,
    pub kind: Cell<ClassKind>,
    pub has_own_equality: bool,
    pub has_own_truth: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ClassKind {
    Plain,
    /// A dataclass or a named tuple, whose fields are its arguments.
    Record,
    Enum,
    /// A decorator may have changed anything but its methods.
    Decorated,
}

pub struct Instance {
    pub class: Rc<Class>,
    pub attributes: Rc<Dict>,
    /// The string, number or tuple that it is as well.
    pub plain: Option<Value>,
    /// Its attributes are not just those that its class's statements assign.
    pub is_dynamic: Cell<bool>,
    /// All that its methods could change has been made unknown, and nothing was set since.
    pub is_blurred: Cell<bool>,
}

/// An object of the interpreter or of the standard library.
pub enum Native {
    /// A function with its first arguments. A bound method is one.
    Partial {
        callee: Value,
        arguments: Arguments,
        depth: u8,
    },
    /// A method of a string, a container or one of these.
    Method {
        receiver: Value,
        name: Name,
    },
    Property {
        getter: Value,
        is_cached: bool,
    },
    StaticMethod(Value),
    ClassMethod(Value),
    Super {
        class: Rc<Class>,
        receiver: Value,
    },
    /// A library's function whose decorators only run once it is used.
    Undecorated {
        function: Rc<Function>,
        result: OnceCell<Value>,
    },
    /// Whatever a decorator that was not followed has made of a function.
    Wrapped {
        function: Rc<Function>,
        receiver: Option<Value>,
    },
    /// A call of an `async def` that has not been awaited.
    Coroutine {
        function: Rc<Function>,
        arguments: Arguments,
    },
    /// What `contextlib.contextmanager` makes of a generator.
    ManagerFactory(Value),
    /// What a call of that gives.
    Manager {
        generator: Value,
        arguments: Arguments,
    },
    /// `dataclasses.field`.
    Field(Arguments),
    /// The value after `except ... as`.
    Caught(Exception),
    /// What a lazy package hands out for a name whose module cannot be imported.
    Placeholder(Cause),
    /// A decorator that hands its function to Click or its kin.
    Registrar(Registration),
    /// What `sys._getframe` gives, of which only the module is known.
    Frame(ModuleId),
    Pattern(Pattern),
    Match(Match),
    Version(Version),
    Specifiers(VersionSpecifiers),
    Requirement {
        name: Name,
        specifiers: VersionSpecifiers,
    },
    Distribution(PackageId),
    EntryPoint(EntryPoint),
    /// What `importlib` knows of a module before it runs. It stands for its loader too.
    Spec(Spec),
    /// The module that is made from that.
    Unloaded(Spec),
}

#[derive(Clone)]
pub struct Spec {
    pub name: Name,
    pub file: Arc<str>,
    pub dirs: Arc<[String]>,
    /// It is run from its file, and not found by its name.
    pub is_by_path: bool,
    /// Its loader only runs it when one of its names is used.
    pub is_lazy: Rc<Cell<bool>>,
    pub module: Rc<Cell<Option<ModuleId>>>,
}

impl Spec {
    pub fn new(name: &str, file: &str, dirs: &[String]) -> Self {
        Self {
            name: name.into(),
            file: file.into(),
            dirs: dirs.into(),
            is_by_path: false,
            is_lazy: Rc::default(),
            module: Rc::default(),
        }
    }
}

impl Function {
    pub fn signature(&self) -> Rc<Signature> {
        match &self.lambda {
            Some((_, signature)) => Rc::clone(signature),
            None => self.source.signature(self.header),
        }
    }

    pub fn attributes(&self) -> &Rc<Dict> {
        self.attributes.get_or_init(|| {
            let attributes = Dict::default();
            attributes.state.born.set(Some(self.born));
            Rc::new(attributes)
        })
    }
}

impl Value {
    /// The function that its author wrote, below its decorators.
    pub fn written_function(&self) -> Option<Rc<Function>> {
        const MOST_WRAPPERS: usize = 8;
        let mut value = self.clone();
        for _ in 0..MOST_WRAPPERS {
            value = match &value {
                Self::Function(function) => {
                    match function
                        .attributes
                        .get()
                        .map(|it| it.named(&"__wrapped__".into()).value())
                    {
                        None | Some(Self::Unknown) => return Some(Rc::clone(function)),
                        Some(wrapped) => wrapped,
                    }
                }
                Self::Native(native) => match &**native {
                    Native::Undecorated { function, .. } | Native::Wrapped { function, .. } => {
                        Self::Function(Rc::clone(function))
                    }
                    _ => return None,
                },
                _ => return None,
            };
        }
        None
    }

    /// `callee` with a first argument.
    pub fn bound(callee: Self, receiver: Self) -> Self {
        Self::partial(callee, Arguments::of(vec![receiver]))
    }

    pub fn partial(callee: Self, arguments: Arguments) -> Self {
        let depth = 1 + arguments.depth().max(callee.depth());
        Self::native(Native::Partial { callee, arguments, depth })
    }
}

impl Class {
    /// Itself, and its ancestors whose code is known.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        let known = self.ancestors.iter().filter_map(|ancestor| match ancestor {
            Value::Class(class) => Some(&**class),
            _ => None,
        });
        std::iter::once(self).chain(known)
    }

    pub fn is_enum(&self) -> bool {
        self.kind.get() == ClassKind::Enum
    }

    /// Whether its variables may be anything by now, as a metaclass or a decorator leaves them.
    pub fn is_opaque(&self) -> bool {
        self.metaclass.is_some() || self.lineage().any(|it| it.kind.get() == ClassKind::Decorated)
    }

    pub fn derives_from(&self, name: &str) -> bool {
        self.ancestors.iter().any(|ancestor| ancestor.is_named(name))
    }
}

/// Whether a base class may have members that are not known.
pub fn is_foreign(base: &Value) -> bool {
    match base {
        Value::Class(_) => false,
        Value::Named(name) => !EMPTY_BASES.contains(&&**name),
        _ => true,
    }
}

impl Native {
    pub fn depth(&self) -> u8 {
        match self {
            Self::Partial { depth, .. } => *depth,
            Self::Method { receiver: inner, .. }
            | Self::Property { getter: inner, .. }
            | Self::Super { receiver: inner, .. }
            | Self::StaticMethod(inner)
            | Self::ClassMethod(inner)
            | Self::ManagerFactory(inner)
            | Self::Wrapped { receiver: Some(inner), .. } => 1 + inner.depth(),
            Self::Manager { generator, arguments } => 1 + generator.depth().max(arguments.depth()),
            Self::Coroutine { arguments, .. } | Self::Field(arguments) => 1 + arguments.depth(),
            Self::Registrar(registration) => 1 + registration.decorator.depth(),
            _ => 0,
        }
    }

    pub fn is_vague(&self) -> bool {
        matches!(self, Self::Wrapped { .. } | Self::Placeholder(_))
    }
}
