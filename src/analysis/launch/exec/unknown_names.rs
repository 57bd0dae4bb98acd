//! A command whose name has an unknown part stands for every program that fits.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::follower::{Call, Follower};
use crate::launch::command::Outcome;
use crate::launch::container::candidates;
use facts::base::path;
use facts::base::text::UNKNOWN;
use facts::base::wildcard::{escape, wildcard};

/// A name that fits more programs than this says too little.
const MOST_PROGRAMS: usize = 64;

impl Follower<'_> {
    pub(super) fn exec_any(&mut self, name: &str, arguments: &[String], call: &Call) {
        let programs = self.programs_that_fit(name, call);
        if programs.is_empty() || programs.len() > MOST_PROGRAMS {
            return self.unknown(name, call);
        }
        let call = call.under(self.record(name, Outcome::AnyOf, call));
        let call = Call { is_sure: false, ..call };
        for program in programs {
            self.exec(&[&[program], arguments].concat(), &call);
        }
    }

    /// Whether a part of `PATH` that is not known could lead to a program of this name.
    pub(super) fn may_be_anywhere(&mut self, name: &str, call: &Call) -> bool {
        let (tree, changes) = (&self.files.tree, &self.files.changes);
        if call.may_be_function
            || changes.shares_host()
            || !self.container.mounts.is_empty()
            || changes.may_have_made_program(tree, name)
        {
            return true;
        }
        let all = self.all_programs();
        self.steps_left = self.steps_left.saturating_sub(all.len() / 256);
        self.steps_left == 0 || all.iter().any(|file| path::file_name(file) == name)
    }

    fn programs_that_fit(&mut self, name: &str, call: &Call) -> Vec<String> {
        // A suffix such as `.sh` is not enough to know a file by.
        let stem = path::file_name(name).split('.').next().unwrap_or_default();
        if !stem.contains(|c: char| c.is_alphanumeric()) || self.steps_left == 0 {
            return Vec::new();
        }
        let places = if name.starts_with(UNKNOWN) && name.contains('/') {
            vec![name.to_owned()]
        } else {
            candidates(name, &call.environ)
        };
        let tree = self.files.tree.clone();
        // By real path, so that a program counts once.
        let mut found = BTreeMap::new();
        for place in places {
            let pattern = self.pattern_of(&place);
            let mut files = if pattern.starts_with('/') { tree.glob(&pattern) } else { Vec::new() };
            // In a path, the unknown part may stand for several directories.
            if name.contains('/') {
                let all = self.all_programs();
                self.steps_left = self.steps_left.saturating_sub(all.len() / 64);
                files.extend(all.iter().filter(|file| wildcard(&pattern, file)).cloned());
            }
            for file in files.into_iter().filter(|file| self.now().can_run(file)) {
                found.entry(tree.real_path(&file)).or_insert(file);
            }
        }
        found.into_values().collect()
    }

    fn pattern_of(&self, place: &str) -> String {
        let (head, tail) = place.split_at(place.find(UNKNOWN).unwrap_or(place.len()));
        // A `..` behind the unknown part may lead anywhere.
        let place = match (tail.rsplit_once("/../"), head.rsplit_once('/')) {
            (Some((_, rest)), _) => format!("{UNKNOWN}/{rest}"),
            (None, Some((dir, start))) => {
                path::join(&self.files.tree.real_path(&format!("{dir}/")), start) + tail
            }
            (None, None) => place.to_owned(),
        };
        escape(&place.replace("/./", "/").replace("//", "/")).replace(UNKNOWN, "*")
    }

    fn all_programs(&mut self) -> Arc<[String]> {
        let tree = self.container.tree;
        Arc::clone(self.programs.get_or_insert_with(|| {
            let mut programs = Vec::new();
            tree.walk(|file, node| {
                let is_program = node.content().is_some() && node.access.is_executable();
                if is_program || node.link_target().is_some() {
                    programs.push(file.to_owned());
                }
            });
            programs.into()
        }))
    }
}
