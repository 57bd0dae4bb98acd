//! Really runs a case, in a chroot.

use std::fs;
use std::path::PathBuf;
use std::process::{self, Command};
use std::sync::LazyLock;

use super::case::Case;
use crate::support::{Layer, Outcome, tool};

const JAIL_FAILED: i32 = 125;

static JAIL: LazyLock<PathBuf> = LazyLock::new(|| {
    // Built aside and renamed, since another test process may be running the old one.
    let jail = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("jail");
    let [source, fresh] =
        ["c", "new"].map(|end| jail.with_extension(format!("{}.{end}", process::id())));
    fs::write(&source, include_str!("jail.c")).unwrap();
    tool(Command::new("cc").arg(&source).arg("-o").arg(&fresh));
    fs::remove_file(source).unwrap();
    fs::rename(fresh, &jail).unwrap();
    jail
});

/// Runs `command` with the image's settings and `extra_env`. All output arrives as `stdout`.
pub fn run(case: &Case, extra_env: &[&str], command: &[&str]) -> Outcome {
    let tree = &case.draft.tree;
    // Both loaders read this link for `$ORIGIN`; mounting /proc would need more privileges.
    tree.apply(&Layer::new().symlink("/proc/self/exe", &tree.resolve(command[0]).unwrap()));

    let mut jail = Command::new(&*JAIL);
    jail.arg(tree.root()).arg(case.workdir).arg(case.uid.to_string());
    jail.args(case.env.iter().map(|(name, value)| format!("{name}={value}"))).args(extra_env);
    let outcome = Outcome::from(jail.arg("--").args(command).output().unwrap());
    assert!(outcome.code != JAIL_FAILED, "cannot run in a chroot: {outcome}\n{case}");
    outcome
}
