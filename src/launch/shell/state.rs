//! A shell's variables, and how two possible futures become one.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::syntax::Command;
use crate::base::text::UNKNOWN;
use crate::loader::Environ;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variable {
    /// One for a scalar; none for a name that is exported before it is set.
    pub values: Vec<String>,
    pub is_exported: bool,
    /// The script that last assigned it.
    pub set_by: Option<Arc<str>>,
}

/// The maps are shared until written, since every unknown condition copies the state.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub variables: Arc<BTreeMap<String, Arc<Variable>>>,
    pub functions: Arc<BTreeMap<String, Arc<Command>>>,
    /// `$0`, then the arguments.
    pub arguments: Vec<String>,
    pub cwd: String,
    /// What `pushd` has put aside.
    pub earlier_dirs: Vec<String>,
    pub stops_on_error: bool,
    /// `shopt -s nullglob`
    pub drops_unmatched_patterns: bool,
    pub exports_all: bool,
    /// What has been printed, inside `$(...)`.
    pub output: Option<String>,
}

impl State {
    pub fn new(environ: &Environ, arguments: Vec<String>) -> Self {
        let inherited = |(name, value): (&String, &String)| {
            (
                name.clone(),
                Arc::new(Variable { values: vec![value.clone()], is_exported: true, set_by: None }),
            )
        };
        let variables = Arc::new(environ.vars.iter().map(inherited).collect());
        Self { variables, arguments, cwd: environ.cwd.clone(), ..Self::default() }
    }

    /// What a program started now would get.
    pub fn environ(&self) -> Environ {
        let exported = self.variables.iter().filter(|(_, variable)| variable.is_exported);
        let env = exported
            .filter_map(|(name, variable)| Some((name.clone(), variable.values.first()?.clone())));
        Environ { vars: env.collect(), cwd: self.cwd.clone() }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name)?.values.first().map(String::as_str)
    }

    pub fn variable(&mut self, name: &str) -> &mut Variable {
        Arc::make_mut(Arc::make_mut(&mut self.variables).entry(name.to_owned()).or_default())
    }

    pub fn unset(&mut self, name: &str) {
        Arc::make_mut(&mut self.variables).remove(name);
    }

    pub fn restore(&mut self, name: &str, before: Option<Arc<Variable>>) {
        match before {
            Some(variable) => {
                drop(Arc::make_mut(&mut self.variables).insert(name.to_owned(), variable))
            }
            None => self.unset(name),
        }
    }

    /// Keeps what holds whichever of two branches was taken.
    pub fn merge(&mut self, other: &Self) {
        if !Arc::ptr_eq(&self.variables, &other.variables) {
            let names = self.variables.keys().chain(other.variables.keys());
            let differing: Vec<_> = names
                .filter(|name| self.variables.get(*name) != other.variables.get(*name))
                .cloned()
                .collect();
            for name in differing {
                let (ours, theirs) =
                    (self.variable(&name), other.variables.get(&name).cloned().unwrap_or_default());
                if ours.values != theirs.values {
                    ours.values =
                        vec![either(&name, &ours.values.join(" "), &theirs.values.join(" "))];
                }
                ours.is_exported |= theirs.is_exported;
                ours.set_by = ours.set_by.take().or_else(|| theirs.set_by.clone());
            }
        }
        if !Arc::ptr_eq(&self.functions, &other.functions) {
            Arc::make_mut(&mut self.functions).extend(
                other.functions.iter().map(|(name, body)| (name.clone(), Arc::clone(body))),
            );
        }
        if self.arguments != other.arguments {
            self.arguments.truncate(1);
            self.arguments.push(UNKNOWN.to_string());
        }
        if self.cwd != other.cwd {
            self.cwd = UNKNOWN.to_string();
        }
        if self.output != other.output {
            self.output = Some(UNKNOWN.to_string());
        }
        self.stops_on_error &= other.stops_on_error;
    }
}

/// A search path keeps the directories of both, behind a mark that it is not sure.
pub fn either(name: &str, one: &str, other: &str) -> String {
    let unknown = UNKNOWN.to_string();
    let mut elements = vec![unknown.as_str()];
    let (longer, shorter) = if one.len() >= other.len() { (one, other) } else { (other, one) };
    for element in
        longer.split(':').chain(shorter.split(':')).filter(|_| name.ends_with("PATH")).take(512)
    {
        if !element.is_empty() && !elements.contains(&element) {
            elements.push(element);
        }
    }
    elements.join(":")
}
