//! s6-overlay, whose `/init` runs the scripts and services in `/etc`, and then the image's command.

use std::collections::BTreeSet;

use super::follower::{Call, Caller, Follower};
use super::line::Lost;
use crate::graph::{GapCause, When};
use crate::launch::files::{Actor, Writing};
use crate::tables::Starts;
use facts::base::path;
use facts::image::Tree;
use loader::Environ;

/// It keeps a file for each of the container's variables here, and its scripts may write more.
const SAVED_VARIABLES: &str = "/run/s6/container_environment";
const DEFINITIONS: &str = "/etc/s6-overlay/s6-rc.d";
const BUNDLES: &str = "/etc/s6-overlay/user-bundles.d";
/// With one of these set, it takes other files than the usual ones.
const UNFOLLOWED_VARIABLES: [&str; 3] =
    ["S6_STAGE2_HOOK", "S6_RUNTIME_PROFILE", "S6_RUNTIME_BUNDLEDIR"];

impl Follower<'_> {
    pub(super) fn s6_overlay(
        &mut self,
        row: &Starts,
        arguments: &[String],
        call: &Call,
    ) -> Result<(), Lost> {
        let given = &*call.environ;
        if UNFOLLOWED_VARIABLES.iter().any(|name| !given.var(name).is_empty()) {
            return Err(Lost::Work);
        }
        for (name, value) in given.vars.iter().filter(|(name, _)| !name.contains('/')) {
            let file = path::join(SAVED_VARIABLES, name);
            let actor = Actor { uid: 0, is_sure: true, ..self.actor(call) };
            self.files.write(actor, &Writing { file, text: format!("{value}\n"), appends: false });
        }
        let mut bare = given.clone();
        if matches!(given.var("S6_KEEP_ENV"), "" | "0") {
            bare.vars.retain(|name| name == "PATH");
        }
        let inner = &Call { caller: Caller::Runtime, ..call.with(bare) };
        let stops = given.var("S6_BEHAVIOUR_IF_STAGE2_FAILS") == "2";
        let once = &inner.aside(if stops { When::Always } else { When::Unchecked });
        let command = arguments.get(row.operands..).unwrap_or_default();
        let first = self.launch.commands.len();
        self.supervise(|follower| {
            for script in follower.files.tree.glob("/etc/cont-init.d/*") {
                // Before release 3 it made them executable itself.
                follower.files.changes.opened.add(&follower.files.tree, &script);
                follower.exec(&[script], once);
            }
            for dir in services_of_user(&follower.files.tree) {
                follower.defined_service(&dir, inner, once);
            }
            for dir in follower.files.tree.glob("/etc/services.d/*") {
                follower.files.changes.opened.add(&follower.files.tree, &dir);
                follower.service(&dir, inner);
            }
        });
        if ["/etc/cont-init.d", "/etc/services.d", DEFINITIONS]
            .iter()
            .any(|it| self.may_hold_more(it))
        {
            self.lose_trail("/init", GapCause::MadeAtStart, call);
        }
        self.exec(command, call);
        if self.launch.commands.len() == first { Err(Lost::Work) } else { Ok(()) }
    }

    fn defined_service(&mut self, dir: &str, long: &Call, once: &Call) {
        let up = path::join(dir, "up");
        if self.files.tree.exists(&path::join(dir, "run")) {
            // The compiler of its database makes the script executable.
            self.files.changes.opened.add(&self.files.tree, dir);
            self.service(dir, long);
        } else if let Some(text) = self.files.tree.text(&up).map(str::to_owned) {
            self.run_execline(&text, &[], &once.at(&up, 1));
        }
    }

    /// What `with-contenv` does.
    pub(super) fn restore_container_environment(&self, environ: &mut Environ) {
        self.read_env_dir(SAVED_VARIABLES, environ);
    }
}

/// The directories of the services that the user's bundles lead to, each after those that it needs.
fn services_of_user(tree: &Tree) -> Vec<String> {
    let listed = |dir: &str, list: &str| -> Vec<String> {
        let file = path::join(dir, list);
        let lines = tree.text(&file).unwrap_or_default().lines().map(str::trim);
        let names = tree.list(&format!("{file}.d")).map(|(name, _)| name).chain(lines);
        names
            .filter(|name| !name.is_empty() && !name.starts_with(['.', '#']))
            .map(str::to_owned)
            .collect()
    };
    let (mut ordered, mut seen) = (Vec::new(), BTreeSet::new());
    // A service is taken twice: first to put its needs before it, and then to be listed.
    let mut pending = vec![("user2".to_owned(), false), ("user".to_owned(), false)];
    while let Some((name, is_ready)) = pending.pop() {
        let dirs = [DEFINITIONS, BUNDLES].map(|dir| path::join(dir, &name));
        if is_ready {
            ordered.push(dirs[0].clone());
        } else if seen.insert(name.clone()) {
            pending.push((name, true));
            for dir in &dirs {
                let needs = [listed(dir, "dependencies"), listed(dir, "contents")].concat();
                pending.extend(needs.into_iter().rev().map(|name| (name, false)));
            }
        }
    }
    ordered
}
