//! The values that evaluating Python can know. All others are `Unknown`.

use std::cell::{Cell, RefCell};
use std::cmp::Ordering;
use std::rc::Rc;

use super::source::Source;
use crate::graph::Site;
use crate::model::python::need::{ModuleId, Need};
use facts::base::limits::{PYTHON_ITEMS, PYTHON_STRING_BYTES};
use facts::base::text::{self, UNKNOWN};
use facts::python::Name;

/// Collections within collections beyond this are unknown.
const MOST_DEPTH: u8 = 6;
const MOST_ANCESTORS: usize = 64;
/// Stands for a `SystemExit` with the status 0.
const SUCCESS: &str = "Success";

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Unknown,
    None,
    Bool(bool),
    /// Only its truth is known, as that of `unknown and False` is.
    Truth(bool),
    Int(i64),
    /// Parts of it may be `text::UNKNOWN`.
    Str(Name),
    /// A `pathlib.Path`.
    Path(Name),
    Collection(Rc<Collection>),
    Module(ModuleId),
    /// Something of which only the dotted name is known, such as `os.path.join`. All that is in the
    /// standard library is such, and so is a built-in.
    Named(Name),
    Function(Rc<Function>),
    Class(Rc<Class>),
    /// Only its methods are known.
    Instance(Rc<Class>),
    /// Something that is true and not `None`, such as an open library.
    Object,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Tuple,
    List,
    Set,
    /// Its items are pairs.
    Dict,
}

pub struct Collection {
    pub shape: Shape,
    pub items: RefCell<Vec<Value>>,
    /// It may have more items than these.
    pub is_open: Cell<bool>,
    /// The failure in whose wake it was changed.
    pub cause: RefCell<Option<Cause>>,
    depth: u8,
}

/// What looking up a key gives.
pub enum Entry {
    Found(Value),
    Absent,
    Unknown,
}

impl Entry {
    /// What a subscript gives, where an absent key raises nothing.
    pub fn value(self) -> Value {
        if let Self::Found(value) = self { value } else { Value::Unknown }
    }
}

/// A position in `Scopes`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ScopeId(pub usize);

#[derive(Clone)]
pub struct Function {
    pub name: Name,
    pub source: Rc<Source>,
    /// The index of its `def`.
    pub header: usize,
    /// Where it was defined, or else around its class.
    pub closure: ScopeId,
    pub kind: FunctionKind,
    /// A decorator may have made anything of it.
    pub is_wrapped: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FunctionKind {
    Plain,
    Method,
    StaticMethod,
    ClassMethod,
}

pub struct Class {
    pub name: Name,
    pub module: ModuleId,
    pub scope: ScopeId,
    pub bases: Vec<Value>,
    /// It has no decorator or metaclass, so that to call it makes an instance of it.
    pub is_plain: bool,
    lineage: usize,
}

/// The attempts that failed, and so brought something about. The last is the latest.
pub type Cause = Rc<[Need]>;

/// An exception that is sure to be raised, unless the code has taken another way before.
#[derive(Clone)]
pub struct Exception {
    pub class: Value,
    pub cause: Option<Cause>,
    /// A statement of the application's own raised it.
    pub is_own: bool,
    /// That statement, if it means a failure.
    pub site: Option<Site>,
}

impl Exception {
    pub fn new(class: Value, cause: Option<Cause>) -> Self {
        Self { class, cause, is_own: false, site: None }
    }

    pub fn named(class: &str, cause: Option<Cause>) -> Self {
        Self::new(Value::Named(class.into()), cause)
    }

    /// That of `sys.exit(0)`.
    pub fn success() -> Self {
        Self::named(SUCCESS, None)
    }

    pub fn is_success(&self) -> bool {
        self.class.is_named(SUCCESS)
    }

    /// Whether code gives up for a reason of its own, rather than for want of a module or a name.
    pub fn is_refusal(&self) -> bool {
        let is_of = |class: &str| Value::Named(class.into()).catches(&self.class) == Some(true);
        self.cause.is_none()
            && !self.is_success()
            && !is_of("ImportError")
            && !is_of("AttributeError")
    }

    /// What is known if it may be either.
    pub fn or(self, other: &Self) -> Self {
        if self.class.is_same(&other.class) { self } else { Self { class: Value::Unknown, ..self } }
    }
}

impl Class {
    pub fn value(
        name: &Name,
        module: ModuleId,
        scope: ScopeId,
        bases: Vec<Value>,
        is_plain: bool,
    ) -> Value {
        // The lineage is what a search of all bases has to go through.
        let mut lineage = 1;
        for base in &bases {
            lineage += if let Value::Class(base) = base { base.lineage } else { 1 };
        }
        if lineage > MOST_ANCESTORS {
            return Value::Unknown;
        }
        Value::Class(Rc::new(Self { name: name.clone(), module, scope, bases, is_plain, lineage }))
    }
}

/// The built-in exception that one is derived from.
fn parent_of(exception: &str) -> Option<&'static str> {
    Some(match exception {
        "BaseException" => return None,
        SUCCESS => "SystemExit",
        "Exception" | "SystemExit" | "KeyboardInterrupt" | "GeneratorExit" => "BaseException",
        "ModuleNotFoundError" => "ImportError",
        "FileNotFoundError" | "PermissionError" => "OSError",
        "KeyError" | "IndexError" => "LookupError",
        "NotImplementedError" => "RuntimeError",
        _ => "Exception",
    })
}

impl Value {
    pub fn text(text: &str) -> Self {
        if text.len() > PYTHON_STRING_BYTES { Self::Unknown } else { Self::Str(text.into()) }
    }

    pub fn path(text: &str) -> Self {
        if text.len() > PYTHON_STRING_BYTES { Self::Unknown } else { Self::Path(text.into()) }
    }

    pub fn truth_of(truth: Option<bool>) -> Self {
        truth.map_or(Self::Unknown, Self::Bool)
    }

    pub fn collection(shape: Shape, items: Vec<Self>, is_open: bool) -> Self {
        let depth = 1 + items.iter().map(Self::depth).max().unwrap_or(0);
        if depth > MOST_DEPTH || items.len() > PYTHON_ITEMS {
            return Self::Unknown;
        }
        let (items, is_open, cause) = (items.into(), is_open.into(), RefCell::default());
        Self::Collection(Rc::new(Collection { shape, items, is_open, cause, depth }))
    }

    pub fn tuple(items: Vec<Self>) -> Self {
        Self::collection(Shape::Tuple, items, false)
    }

    pub fn depth(&self) -> u8 {
        if let Self::Collection(collection) = self { collection.depth } else { 0 }
    }

    /// The memory that only this value holds.
    pub fn own_bytes(&self) -> usize {
        match self {
            Self::Str(text) | Self::Path(text) if Rc::strong_count(text) == 1 => text.len(),
            Self::Collection(collection) if Rc::strong_count(collection) == 1 => collection
                .items
                .borrow()
                .iter()
                .map(|item| size_of::<Self>() + item.own_bytes())
                .sum(),
            _ => 0,
        }
    }

    pub fn is_scalar(&self) -> bool {
        use Value::*;
        matches!(self, None | Bool(_) | Truth(_) | Int(_) | Str(_) | Object)
    }

    pub fn is_named(&self, name: &str) -> bool {
        matches!(self, Self::Named(own) if **own == *name)
    }

    /// A string or a path, if all of it is known.
    pub fn known(&self) -> Option<&str> {
        match self {
            Self::Str(text) | Self::Path(text) if text::is_known(text) => Some(text),
            _ => None,
        }
    }

    /// What `str` makes of it.
    pub fn spelled(&self) -> String {
        match self {
            Self::Str(text) | Self::Path(text) => text.to_string(),
            Self::Int(number) => number.to_string(),
            _ => UNKNOWN.to_string(),
        }
    }

    /// What a loop gets from it, and whether that may be more.
    pub fn items(&self) -> (Vec<Self>, bool) {
        let Self::Collection(collection) = self else { return (Vec::new(), true) };
        let items = collection.items.borrow();
        let items = match collection.shape {
            Shape::Dict => items.iter().map(|pair| pair.item(0)).collect(),
            _ => items.clone(),
        };
        (items, collection.is_open.get())
    }

    /// One half of a pair, or the like.
    pub fn item(&self, position: usize) -> Self {
        let Self::Collection(collection) = self else { return Self::Unknown };
        collection.items.borrow().get(position).cloned().unwrap_or_default()
    }

    /// Code that is not followed has got hold of it.
    pub fn escape(&self) {
        if let Self::Collection(collection) = self
            && collection.shape != Shape::Tuple
        {
            collection.is_open.set(true);
        }
    }

    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::Unknown | Self::Named(_) | Self::Instance(_) => None,
            Self::None => Some(false),
            Self::Bool(truth) | Self::Truth(truth) => Some(*truth),
            Self::Int(number) => Some(*number != 0),
            Self::Str(text) if text.is_empty() => Some(false),
            Self::Str(text) => text.contains(|c| c != UNKNOWN).then_some(true),
            Self::Collection(collection) if collection.items.borrow().is_empty() => {
                (!collection.is_open.get()).then_some(false)
            }
            _ => Some(true),
        }
    }

    pub fn is_none(&self) -> Option<bool> {
        match self {
            Self::Unknown | Self::Named(_) | Self::Truth(false) => None,
            other => Some(matches!(other, Self::None)),
        }
    }

    /// Whether `except self` takes an exception of a class.
    pub fn catches(&self, class: &Self) -> Option<bool> {
        match (self, class) {
            (Self::Collection(_), _) => any(self.items().0.iter().map(|it| it.catches(class))),
            _ if self.is_named("BaseException") || self.is_same(class) => Some(true),
            (Self::Class(_) | Self::Named(_), Self::Class(class)) => {
                any(class.bases.iter().map(|base| self.catches(base)))
            }
            // A dotted name is that of a class of which nothing is known.
            (_, Self::Named(name)) if name.contains('.') => self.catches(&Self::Unknown),
            (Self::Class(_), Self::Named(_)) => Some(false),
            // Other modules have aliases of built-in exceptions, as `os.error` is.
            (Self::Named(own), Self::Named(_)) if own.starts_with("subprocess.") => Some(false),
            (Self::Named(own), Self::Named(name)) if !own.contains('.') => {
                let mut ancestors = std::iter::successors(parent_of(name), |it| parent_of(it));
                Some(ancestors.any(|ancestor| *ancestor == **own))
            }
            _ => (self.is_named("Exception") && matches!(class, Self::Unknown)).then_some(true),
        }
    }

    /// Whether two ways through the code have left a variable with one value.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Str(a), Self::Str(b))
            | (Self::Path(a), Self::Path(b))
            | (Self::Named(a), Self::Named(b)) => a == b,
            (Self::Collection(a), Self::Collection(b)) => Rc::ptr_eq(a, b),
            (Self::Function(a), Self::Function(b)) => Rc::ptr_eq(a, b),
            (Self::Class(a), Self::Class(b)) | (Self::Instance(a), Self::Instance(b)) => {
                Rc::ptr_eq(a, b)
            }
            (Self::Module(a), Self::Module(b)) => a == b,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::None, Self::None) | (Self::Object, Self::Object) => true,
            _ => false,
        }
    }

    pub fn equals(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::None, value) | (value, Self::None) => value.is_none(),
            (Self::Bool(a), Self::Bool(b)) => Some(a == b),
            (Self::Str(_), Self::Int(_)) | (Self::Int(_), Self::Str(_)) => Some(false),
            _ => self.order(other).map(Ordering::is_eq),
        }
    }

    pub fn order(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => Some(a.cmp(b)),
            (Self::Str(_), Self::Str(_)) => Some(self.known()?.cmp(other.known()?)),
            (Self::Collection(a), Self::Collection(b))
                if a.shape == b.shape && matches!(a.shape, Shape::Tuple | Shape::List) =>
            {
                let (ours, theirs) = (a.items.borrow(), b.items.borrow());
                // Nested collections would make this take more than linear time.
                for (own, other) in ours.iter().zip(theirs.iter()) {
                    let order = (own.depth() == 0).then(|| own.order(other))??;
                    if order.is_ne() {
                        return Some(order);
                    }
                }
                (!a.is_open.get() && !b.is_open.get()).then(|| ours.len().cmp(&theirs.len()))
            }
            _ => None,
        }
    }
}

/// Python's `any`, for answers that may be unknown.
pub fn any(answers: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(false);
    for answer in answers {
        match answer {
            Some(true) => return answer,
            Some(false) => {}
            None => result = None,
        }
    }
    result
}

impl Collection {
    /// Adds an item at the end. One that is as deep as the collection could be the collection.
    pub fn push(&self, item: Value) {
        let is_flat = |inner: &Self| inner.shape == Shape::Tuple && inner.depth == 1;
        let item = match &item {
            Value::Collection(inner) if !is_flat(inner) => {
                item.escape();
                Value::Unknown
            }
            _ => item,
        };
        if self.is_open.get() && self.items.borrow().is_empty() {
            // Whatever it had before, it now has a first item.
            self.items.borrow_mut().push(Value::Unknown);
        } else if self.is_open.get() || self.items.borrow().len() == PYTHON_ITEMS {
            self.is_open.set(true);
        } else {
            self.items.borrow_mut().push(item);
        }
    }

    /// Any of its items may have changed.
    pub fn forget(&self) {
        self.items.borrow_mut().clear();
        self.is_open.set(true);
    }

    /// What a dictionary has for a key.
    pub fn get(&self, key: &Value) -> Entry {
        let mut is_sure = !self.is_open.get();
        for pair in self.items.borrow().iter().rev() {
            match pair.item(0).equals(key) {
                Some(true) => return Entry::Found(pair.item(1)),
                Some(false) => {}
                None => is_sure = false,
            }
        }
        if is_sure { Entry::Absent } else { Entry::Unknown }
    }
}
