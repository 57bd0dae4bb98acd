//! The functions of a module, and how surely each is called when the module runs.
//!
//! A function is as sure as the surest chain of calls that leads to it from the module's own code,
//! and a chain is as sure as its weakest call. A function's reach can rise only a few times, so a
//! work list settles it in linear time, with recursion too.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::bindings::Bindings;
use super::reach::Reach;
use super::statements::{Code, Kind};

/// An index into `Functions::scopes`.
pub type ScopeId = usize;
pub const MODULE: ScopeId = 0;

/// A `def` that calls may be followed into.
pub struct Definition<'a> {
    pub name: &'a [u8],
    pub is_async: bool,
    /// The statements of the function or the module that it is defined in.
    pub visible_in: Range<usize>,
}

struct Edge {
    callee: ScopeId,
    /// Given that the caller runs.
    reach: Reach,
    in_class: bool,
}

/// The module's own code, or the body of a function.
#[derive(Default)]
struct Scope<'a> {
    /// The index of the `def` statement.
    header: usize,
    definition: Option<Definition<'a>>,
    calls: Vec<Edge>,
    is_queued: bool,
}

pub struct Functions<'a> {
    scopes: Vec<Scope<'a>>,
    by_name: FxHashMap<&'a [u8], ScopeId>,
    /// The functions that wait to be read.
    queue: Vec<ScopeId>,
    /// The index of the last `from x import *`, which may replace any function before it.
    pub last_star_import: usize,
}

impl<'a> Functions<'a> {
    pub fn new() -> Self {
        let scopes = vec![Scope::default()];
        Self { scopes, by_name: FxHashMap::default(), queue: Vec::new(), last_star_import: 0 }
    }

    /// A function that is not wanted for itself is read only if something calls it.
    pub fn define(&mut self, header: usize, definition: Option<Definition<'a>>, is_wanted: bool) {
        let id = self.scopes.len();
        if let Some(definition) = &definition {
            self.by_name.insert(definition.name, id);
        }
        self.scopes.push(Scope { header, definition, ..Scope::default() });
        if is_wanted {
            self.enqueue(id);
        }
    }

    /// The next function to read, and the index of its `def`.
    pub fn next_to_read(&mut self) -> Option<(ScopeId, usize)> {
        let id = self.queue.pop()?;
        Some((id, self.scopes[id].header))
    }

    /// Whether calls from a scope can be sure.
    pub fn is_followed(&self, id: ScopeId) -> bool {
        id == MODULE || self.scopes[id].definition.is_some()
    }

    /// The function that a name means in a statement, and whether it is a coroutine.
    pub fn named(&self, name: &[u8], statement: usize) -> Option<(ScopeId, bool)> {
        let id = *self.by_name.get(name)?;
        let definition = self.scopes[id].definition.as_ref()?;
        definition.visible_in.contains(&statement).then_some((id, definition.is_async))
    }

    pub fn call(&mut self, caller: ScopeId, callee: ScopeId, reach: Reach, in_class: bool) {
        self.scopes[caller].calls.push(Edge { callee, reach, in_class });
        self.enqueue(callee);
    }

    fn enqueue(&mut self, id: ScopeId) {
        if !std::mem::replace(&mut self.scopes[id].is_queued, true) {
            self.queue.push(id);
        }
    }

    /// The reach of each scope. Only that of the `wanted` ones is right.
    pub fn reaches(&self, code: &Code<'a>, wanted: &[ScopeId]) -> Vec<Reach> {
        // To prove that a name means its function is slow, so first see whether it would matter.
        let mut reaches = self.spread(|_| true);
        let matters = |&id: &ScopeId| {
            id != MODULE && reaches[id].is_some_and(|reach| reach != Reach::DEFERRED)
        };
        if wanted.iter().any(matters) {
            let bindings = Bindings::find(code, self.by_name.keys().copied());
            let mut runs_when_called = vec![false; self.scopes.len()];
            for (id, scope) in self.scopes.iter().enumerate() {
                runs_when_called[id] = id != MODULE
                    && reaches[id].is_some()
                    && scope.header >= self.last_star_import
                    && !is_generator(code, scope.header);
            }
            reaches = self.spread(|edge| {
                let definition = self.scopes[edge.callee].definition.as_ref();
                let binding = definition.and_then(|definition| bindings.only(definition.name));
                runs_when_called[edge.callee]
                    && binding.is_some_and(|binding| !(binding.is_method && edge.in_class))
            });
        }
        reaches.into_iter().map(|reach| reach.unwrap_or(Reach::DEFERRED)).collect()
    }

    fn spread(&self, is_followed: impl Fn(&Edge) -> bool) -> Vec<Option<Reach>> {
        let mut reaches = vec![None; self.scopes.len()];
        reaches[MODULE] = Some(Reach::ALWAYS);
        let mut risen = vec![(MODULE, Reach::ALWAYS)];
        while let Some((caller, caller_reach)) = risen.pop() {
            for edge in self.scopes[caller].calls.iter().filter(|edge| is_followed(edge)) {
                let by_edge = caller_reach.and(edge.reach);
                let reach = reaches[edge.callee].map_or(by_edge, |known| by_edge.or(known));
                if reaches[edge.callee].replace(reach) != Some(reach) {
                    risen.push((edge.callee, reach));
                }
            }
        }
        reaches
    }
}

/// Whether a function yields, apart from the functions within it.
fn is_generator(code: &Code, header: usize) -> bool {
    let block = code.block(header);
    let mut index = block.start;
    while index < block.end {
        if code.tokens(index).any(|token| token.is("yield")) {
            return true;
        }
        let statement = code.statements[index];
        index = if statement.kind == Kind::Def { statement.next() } else { index + 1 };
    }
    false
}
