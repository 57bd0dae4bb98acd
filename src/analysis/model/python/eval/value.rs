//! The values that evaluating Python can know. All others are `Unknown`.

use std::cmp::Ordering;
use std::rc::Rc;

use super::containers::{Collection, Dict, Shape, State};
use super::objects::{Class, Function, Instance, Native};
use crate::model::python::need::ModuleId;
use facts::base::limits::{PYTHON_ITEMS, PYTHON_STRING_BYTES};
use facts::base::text::{self, UNKNOWN};
use facts::python::Name;

/// Values that are made of values beyond this are unknown, so that nothing recurses without bound.
const MOST_DEPTH: u8 = 24;
/// Collections within collections are only compared so far.
const MOST_COMPARED_DEPTH: u8 = 2;

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Unknown,
    /// It is not `None`, and nothing more is known.
    Something,
    /// A float, bytes or the like, whose value is not kept.
    Literal,
    /// Something that is true, such as an open library.
    Object,
    /// Only its truth is known, as that of `unknown and False` is.
    Truth(bool),
    None,
    Bool(bool),
    Int(i64),
    /// Parts of it may be `text::UNKNOWN`.
    Str(Name),
    /// A `pathlib.Path`.
    Path(Name),
    Collection(Rc<Collection>),
    Dict(Rc<Dict>),
    Module(ModuleId),
    /// The variables of a module, as `globals()` gives them.
    Namespace(ModuleId),
    /// Something of which only the dotted name is known, such as `os.path.join`. Most of the standard
    /// library is such, and so is a built-in.
    Named(Name),
    Function(Rc<Function>),
    Class(Rc<Class>),
    Instance(Rc<Instance>),
    Native(Rc<Native>),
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
        Self::Collection(Rc::new(Collection::new(shape, items, is_open, depth)))
    }

    pub fn tuple(items: Vec<Self>) -> Self {
        Self::collection(Shape::Tuple, items, false)
    }

    pub fn list(items: Vec<Self>) -> Self {
        Self::collection(Shape::List, items, false)
    }

    pub fn texts<'t>(shape: Shape, texts: impl IntoIterator<Item = &'t str>) -> Self {
        Self::collection(shape, texts.into_iter().map(Self::text).collect(), false)
    }

    pub fn dict(pairs: Vec<(Self, Self)>, is_open: bool) -> Self {
        let depth = 1 + pairs.iter().map(|it| it.0.depth().max(it.1.depth())).max().unwrap_or(0);
        if depth > MOST_DEPTH {
            return Self::Unknown;
        }
        let dict = Dict::new(is_open, depth);
        for (key, value) in pairs {
            dict.insert(key, value);
        }
        Self::Dict(Rc::new(dict))
    }

    pub fn native(native: Native) -> Self {
        if native.depth() > MOST_DEPTH { Self::Unknown } else { Self::Native(Rc::new(native)) }
    }

    pub fn as_native(&self) -> Option<&Native> {
        if let Self::Native(native) = self { Some(native) } else { None }
    }

    /// How many values lay within one another in it when it was made.
    pub fn depth(&self) -> u8 {
        match self {
            Self::Collection(collection) => collection.state.depth,
            Self::Dict(dict) => dict.state.depth,
            Self::Function(function) => function.depth,
            Self::Native(native) => native.depth(),
            _ => 0,
        }
    }

    pub fn state(&self) -> Option<&State> {
        match self {
            Self::Collection(collection) => Some(&collection.state),
            Self::Dict(dict) => Some(&dict.state),
            _ => None,
        }
    }

    pub fn is_container(&self) -> bool {
        self.state().is_some()
    }

    /// The memory that only this value holds.
    pub fn own_bytes(&self) -> usize {
        match self {
            Self::Str(text) | Self::Path(text) if Rc::strong_count(text) == 1 => text.len(),
            Self::Collection(collection) if Rc::strong_count(collection) == 1 => {
                let items = collection.items.borrow();
                items.iter().map(|item| size_of::<Self>() + item.own_bytes()).sum()
            }
            Self::Dict(dict) if Rc::strong_count(dict) == 1 => 4 * size_of::<Self>() * dict.len(),
            _ => 0,
        }
    }

    pub fn is_scalar(&self) -> bool {
        use Value::*;
        matches!(self, None | Bool(_) | Truth(_) | Int(_) | Str(_) | Object)
    }

    /// Whether it could be of any type.
    pub fn is_vague(&self) -> bool {
        match self {
            Self::Unknown
            | Self::Something
            | Self::Literal
            | Self::Object
            | Self::Truth(_)
            | Self::Named(_) => true,
            Self::Native(native) => native.is_vague(),
            _ => false,
        }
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

    pub fn int(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            Self::Bool(truth) => Some(i64::from(*truth)),
            _ => None,
        }
    }

    /// The string, number or tuple that an instance of such a class is. Any other value is itself.
    pub fn plain(&self) -> &Self {
        match self {
            Self::Instance(instance) => instance.plain.as_ref().unwrap_or(self),
            _ => self,
        }
    }

    /// What `str` makes of it.
    pub fn spelled(&self) -> String {
        match self {
            Self::Str(text) | Self::Path(text) => text.to_string(),
            Self::Int(number) => number.to_string(),
            Self::Instance(instance) if !instance.class.is_enum() && instance.plain.is_some() => {
                self.plain().spelled()
            }
            Self::Native(native) if let Native::Version(version) = &**native => version.to_string(),
            _ => UNKNOWN.to_string(),
        }
    }

    /// What it holds, and whether that may be more. Of a dictionary, those are the keys.
    pub fn items(&self) -> (Vec<Self>, bool) {
        match self.plain() {
            Self::Collection(own) => (own.items.borrow().clone(), own.is_open()),
            Self::Dict(dict) => (dict.pairs().into_iter().map(|it| it.0).collect(), dict.is_open()),
            _ => (Vec::new(), true),
        }
    }

    /// One half of a pair, or the like.
    pub fn item(&self, position: usize) -> Self {
        let Self::Collection(collection) = self.plain() else { return Self::Unknown };
        collection.items.borrow().get(position).cloned().unwrap_or_default()
    }

    /// If it is a container that can grow, it may now hold more than is known.
    pub fn open(&self) {
        match self {
            Self::Collection(own) if own.shape != Shape::Tuple => own.state.is_open.set(true),
            Self::Dict(dict) => dict.state.is_open.set(true),
            _ => {}
        }
    }

    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::Unknown | Self::Something | Self::Literal => None,
            Self::Named(name) => is_definition(name).then_some(true),
            Self::None => Some(false),
            Self::Bool(truth) | Self::Truth(truth) => Some(*truth),
            Self::Int(number) => Some(*number != 0),
            Self::Str(text) if text.is_empty() => Some(false),
            Self::Str(text) => text.contains(|c| c != UNKNOWN).then_some(true),
            Self::Collection(own)
                if own.shape != Shape::Iterator && own.items.borrow().is_empty() =>
            {
                (!own.is_open()).then_some(false)
            }
            Self::Dict(dict) if dict.len() == 0 => (!dict.is_open()).then_some(false),
            Self::Instance(instance) => match &instance.plain {
                Some(plain) => plain.truth(),
                None => (!instance.class.has_own_truth).then_some(true),
            },
            Self::Native(native) if native.is_vague() => None,
            _ => Some(true),
        }
    }

    pub fn is_none(&self) -> Option<bool> {
        match self {
            Self::Something | Self::Literal | Self::Object | Self::Truth(true) => Some(false),
            Self::Named(name) if is_definition(name) => Some(false),
            other if other.is_vague() => None,
            other => Some(matches!(other, Self::None)),
        }
    }

    /// Whether two ways through the code have left a variable with one value.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Str(a), Self::Str(b))
            | (Self::Path(a), Self::Path(b))
            | (Self::Named(a), Self::Named(b)) => a == b,
            (Self::Collection(a), Self::Collection(b)) => Rc::ptr_eq(a, b),
            (Self::Dict(a), Self::Dict(b)) => Rc::ptr_eq(a, b),
            (Self::Function(a), Self::Function(b)) => Rc::ptr_eq(a, b),
            (Self::Class(a), Self::Class(b)) => Rc::ptr_eq(a, b),
            (Self::Instance(a), Self::Instance(b)) => Rc::ptr_eq(a, b),
            (Self::Native(a), Self::Native(b)) => Rc::ptr_eq(a, b),
            (Self::Module(a), Self::Module(b)) | (Self::Namespace(a), Self::Namespace(b)) => a == b,
            (Self::Bool(a), Self::Bool(b)) | (Self::Truth(a), Self::Truth(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::None, Self::None)
            | (Self::Object, Self::Object)
            | (Self::Literal, Self::Literal)
            | (Self::Something, Self::Something) => true,
            _ => false,
        }
    }

    /// What is known of a value that is one of two.
    pub fn or(&self, other: &Self) -> Self {
        if self.is_same(other) {
            return self.clone();
        }
        // Whoever changes it from here on changes one of these.
        self.open();
        other.open();
        let is_something = self.is_none() == Some(false) && other.is_none() == Some(false);
        if is_something { Self::Something } else { Self::Unknown }
    }

    /// Python's `is`.
    pub fn is(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::None, value) | (value, Self::None) => value.is_none(),
            (Self::Literal, Self::Instance(_) | Self::Bool(_))
            | (Self::Instance(_) | Self::Bool(_), Self::Literal) => Some(false),
            (Self::Named(a), Self::Named(b)) if a == b => Some(true),
            (Self::Named(a), Self::Named(b)) => {
                (!a.contains('.') && !b.contains('.')).then_some(false)
            }
            // What has only a name is not made by code that is followed.
            (Self::Named(name), value) | (value, Self::Named(name)) => {
                (is_definition(name) && !value.is_vague()).then_some(false)
            }
            _ if self.is_vague() || other.is_vague() => None,
            (Self::Str(_), Self::Str(_)) => Some(self.known()? == other.known()?),
            (Self::Native(_), Self::Native(_)) | (Self::Path(_), Self::Path(_)) => {
                self.is_same(other).then_some(true)
            }
            _ => Some(self.is_same(other)),
        }
    }

    pub fn equals(&self, other: &Self) -> Option<bool> {
        self.equals_within(other, MOST_COMPARED_DEPTH)
    }

    fn equals_within(&self, other: &Self, depth: u8) -> Option<bool> {
        let has_own = |it: &Self| matches!(it, Self::Instance(own) if own.class.has_own_equality);
        match (self.plain(), other.plain()) {
            (Self::None, value) | (value, Self::None) => value.is_none(),
            (Self::Literal, _) | (_, Self::Literal) => None,
            (a, b) if has_own(a) || has_own(b) => a.is_same(b).then_some(true),
            (a, b) if let (Some(a), Some(b)) = (a.int(), b.int()) => Some(a == b),
            (Self::Str(a), Self::Str(b)) | (Self::Path(a), Self::Path(b)) => equal_texts(a, b),
            (Self::Collection(a), Self::Collection(b)) if a.shape != b.shape => {
                (a.shape.is_sequence() && b.shape.is_sequence()).then_some(false)
            }
            (Self::Collection(a), Self::Collection(b)) if a.shape.is_sequence() && depth > 0 => {
                let (ours, theirs) = (a.items.borrow(), b.items.borrow());
                let is_whole = !a.is_open() && !b.is_open();
                let lengths = is_whole.then_some(ours.len() != theirs.len());
                let differs = |(own, other): (&Self, &Self)| {
                    own.equals_within(other, depth - 1).map(|is_equal| !is_equal)
                };
                let pairs = ours.iter().zip(theirs.iter());
                any([lengths].into_iter().chain(pairs.map(differs))).map(|differs| !differs)
            }
            (Self::Collection(_), Self::Collection(_)) | (Self::Dict(_), Self::Dict(_)) => None,
            (a @ Self::Native(_), b @ Self::Native(_)) => a.order(b).map(Ordering::is_eq),
            (Self::Native(_) | Self::Namespace(_), _)
            | (_, Self::Native(_) | Self::Namespace(_)) => None,
            (a, b) => a.is(b),
        }
    }

    pub fn order(&self, other: &Self) -> Option<Ordering> {
        match (self.plain(), other.plain()) {
            (Self::Int(a), Self::Int(b)) => Some(a.cmp(b)),
            (a @ Self::Str(_), b @ Self::Str(_)) => Some(a.known()?.cmp(b.known()?)),
            (Self::Native(a), Self::Native(b)) => match (&**a, &**b) {
                (Native::Version(a), Native::Version(b)) => Some(a.cmp(b)),
                _ => None,
            },
            (Self::Collection(a), Self::Collection(b))
                if a.shape == b.shape && a.shape.is_sequence() =>
            {
                let (ours, theirs) = (a.items.borrow(), b.items.borrow());
                for (own, other) in ours.iter().zip(theirs.iter()) {
                    // Nested collections would make this take more than linear time.
                    if own.plain().is_container() {
                        return None;
                    }
                    let order = match (own.int(), other.int()) {
                        (Some(own), Some(other)) => own.cmp(&other),
                        _ => own.order(other)?,
                    };
                    if order.is_ne() {
                        return Some(order);
                    }
                }
                (!a.is_open() && !b.is_open()).then(|| ours.len().cmp(&theirs.len()))
            }
            _ => None,
        }
    }
}

/// Whether a name is that of a built-in, or by its spelling that of a class.
pub fn is_definition(name: &str) -> bool {
    let Some((_, last)) = name.rsplit_once('.') else { return true };
    last.starts_with(|c: char| c.is_ascii_uppercase())
        && last.contains(|c: char| c.is_ascii_lowercase())
}

/// Texts with unknown parts differ if they start differently.
fn equal_texts(one: &str, other: &str) -> Option<bool> {
    if text::is_known(one) && text::is_known(other) {
        return Some(one == other);
    }
    let pairs = one.chars().zip(other.chars());
    let mut known = pairs.take_while(|(a, b)| *a != UNKNOWN && *b != UNKNOWN);
    known.any(|(a, b)| a != b).then_some(false)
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
