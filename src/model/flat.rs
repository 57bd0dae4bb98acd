//! The tree of commands as flat lists, each item with how much it matters.

use std::sync::Arc;

use crate::finding::Importance;
use crate::graph::{Basis, When};
use crate::launch::{self, Obstacle, Outcome};
use crate::loader::Environ;

pub struct Launch {
    pub environ: Arc<Environ>,
    pub starts: Vec<Start>,
    pub failures: Vec<Failure>,
    pub ldconfig: Option<Vec<String>>,
    pub path_set_by: Option<String>,
}

pub struct Start {
    pub program: String,
    pub arguments: Vec<String>,
    pub environ: Arc<Environ>,
    pub importance: Importance,
}

pub struct Failure {
    pub path: String,
    pub obstacle: Obstacle,
    pub is_interpreter: bool,
    pub through: Vec<String>,
    pub importance: Importance,
}

impl Launch {
    /// `stated` says how much each of `launch.stated` matters, where that is less than fully.
    pub fn of(launch: launch::Launch, stated: &[Importance]) -> Self {
        let mut importances = vec![Importance::Required; launch.commands.len()];
        for (id, importance) in launch.stated.iter().zip(stated) {
            importances[id.index()] = *importance;
        }
        let (mut starts, mut failures) = (Vec::new(), Vec::new());
        for (position, command) in launch.commands.into_iter().enumerate() {
            let own = match (command.step.when, &command.step.basis) {
                (When::Guarded, _) => Importance::Optional,
                (When::Always, Basis::Read(_) | Basis::Row) => Importance::Required,
                _ => Importance::OnUse,
            };
            let above = command.parent.map_or(position, launch::CommandId::index);
            let importance = own.min(importances[above]);
            importances[position] = importance;
            match command.outcome {
                Outcome::Program(launch::Start { program, arguments, environ }) => {
                    starts.push(Start { program, arguments, environ, importance });
                }
                Outcome::Failure(launch::Failure { path, obstacle, through, .. }) => {
                    let is_interpreter = command.is_interpreter;
                    failures.push(Failure { path, obstacle, is_interpreter, through, importance });
                }
                _ => {}
            }
        }
        let launch::Launch { environ, ldconfig, path_set_by, .. } = launch;
        Self { environ, starts, failures, ldconfig, path_set_by }
    }
}
