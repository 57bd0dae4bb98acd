//! What a script has looked for in vain, and would give up without.
//!
//! A password, an argument or a file of settings is for the user to supply, and the script is followed
//! on as if that had been done. A program or a piece of the image's own code is not.

use std::ops::Range;

use super::machine::{Shell, Want};
use super::reach::Reach;
use super::status::EventSet;
use super::trace::{Action, Fault};
use crate::graph::{GapCause, Heuristic};
use crate::launch::command::Obstacle;
use facts::base::text::UNKNOWN;

const CODE_ENDINGS: [&str; 9] = [".py", ".sh", ".pl", ".rb", ".js", ".jar", ".R", ".jl", ".so"];

impl Shell<'_> {
    /// Takes these wants as met, with values that are unknown.
    pub(super) fn supply(&mut self, wants: Range<usize>) {
        self.excuses += 1;
        self.steps += wants.len();
        let wants = self.wants[wants].to_vec();
        // With a variable or an argument, it might have looked elsewhere or not at all.
        let is_decided = wants
            .iter()
            .all(|it| matches!(it, Want::File(_) | Want::Program(_) | Want::Command(_)))
            && self.state.reach == Reach::EVERY_RUN
            && !self.has_run_script;
        let is_reported = is_decided && wants.iter().any(|want| self.report_want(want));
        for want in wants {
            match want {
                Want::Variable(name) => {
                    self.assign_one(&name, &UNKNOWN.to_string());
                    self.demanded.push(name);
                }
                Want::Arguments => self.state.arguments = [UNKNOWN.to_string()].into(),
                // What has been reported is sure to be absent, also for the commands that follow.
                Want::File(_) | Want::Program(_) if is_reported => {}
                Want::File(file) => self.files.changes.expect(&self.files.tree, &file),
                Want::Program(name) => {
                    let cause = GapCause::WantedProgram(name.clone());
                    self.record(Action::Gap { name, cause }, false);
                }
                Want::Command(event) => self.state.suspects.remove(&EventSet::of(event)),
                Want::Directory => self.state.set_cwd(UNKNOWN.to_string()),
                Want::Script => self.lose_track(),
            }
        }
    }

    /// Whether a command was absent since there were this many wants.
    pub(super) fn has_missed_command(&mut self, since: usize) -> bool {
        self.steps += (self.wants.len() - since) / 16;
        self.wants[since..].iter().any(|want| matches!(want, Want::Command(_)))
    }

    /// Returns whether it is something that the image should have had.
    fn report_want(&mut self, want: &Want) -> bool {
        let (Want::File(name) | Want::Program(name)) = want else { return false };
        let real = self.files.tree.real_name(name);
        let is_lost = name.starts_with('/') && self.container.packages.owner(&real).is_some();
        let is_program = matches!(want, Want::Program(_));
        if is_program && (is_lost || !name.contains('/')) {
            let invocation = self.invocation(vec![name.clone()]);
            self.record(Action::Run(invocation), false);
            return true;
        }
        let is_code = is_program || CODE_ENDINGS.iter().any(|ending| name.ends_with(ending));
        if !is_code || self.files.tree.exists(name) || self.may_appear(name) {
            return false;
        }
        let doubt = (!is_lost).then_some(Heuristic::ScriptIsNotMounted);
        let (name, path) = (name.clone(), name.clone());
        self.record(
            Action::Fault(Fault { name, path, obstacle: Obstacle::Insisted, doubt }),
            false,
        );
        true
    }
}
