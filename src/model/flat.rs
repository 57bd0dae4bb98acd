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
    pub site: Option<crate::graph::Site>,
    pub importance: Importance,
}

/// Which commands are sure to fail. Only worked out where there is a choice.
fn failing(launch: &launch::Launch, loader: &crate::loader::Loader) -> Vec<bool> {
    let is_choice = |command: &launch::Command| matches!(command.outcome, Outcome::AnyOf);
    let mut fails: Vec<_> = launch.commands.iter().map(is_choice).collect();
    if !fails.contains(&true) {
        return fails;
    }
    for (position, command) in launch.commands.iter().enumerate().rev() {
        fails[position] |= match &command.outcome {
            Outcome::Failure(_) => true,
            Outcome::Program(start) => {
                loader.start(&start.program, &start.environ).is_some_and(|it| !it.faults.is_empty())
            }
            _ => false,
        };
        let is_sure = fails[position]
            && command.step.when == When::Always
            && !matches!(command.step.basis, Basis::Guess(_));
        match command.parent {
            Some(parent) if is_choice(&launch[parent]) => fails[parent.index()] &= is_sure,
            Some(parent) => fails[parent.index()] |= is_sure,
            None => {}
        }
    }
    fails
}

impl Launch {
    /// `stated` says how much each of `launch.stated` matters, where that is less than fully.
    pub fn of(
        launch: launch::Launch,
        stated: &[Importance],
        loader: &crate::loader::Loader,
    ) -> Self {
        let fails = failing(&launch, loader);
        let is_choice: Vec<_> =
            launch.commands.iter().map(|it| matches!(it.outcome, Outcome::AnyOf)).collect();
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
            let own = if above != position && is_choice[above] && !fails[above] {
                own.min(Importance::OnUse)
            } else {
                own
            };
            let importance = own.min(importances[above]);
            importances[position] = importance;
            match command.outcome {
                Outcome::Program(launch::Start { program, arguments, environ }) => {
                    starts.push(Start { program, arguments, environ, importance });
                }
                Outcome::Failure(launch::Failure { path, obstacle, through, site }) => {
                    let is_interpreter = command.is_interpreter;
                    failures.push(Failure {
                        path,
                        obstacle,
                        is_interpreter,
                        through,
                        site,
                        importance,
                    });
                }
                _ => {}
            }
        }
        let launch::Launch { environ, ldconfig, path_set_by, .. } = launch;
        Self { environ, starts, failures, ldconfig, path_set_by }
    }
}
