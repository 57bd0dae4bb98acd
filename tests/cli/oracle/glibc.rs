//! The host's glibc: its loader, its `ldconfig`, and their output.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use super::case::{Case, Listing};
use super::draft::Draft;
use super::jail;
use crate::support::{GLIBC_LOADER, Layer, tool};

/// The value of `$LIB` on Debian and Ubuntu.
pub const LIB_TOKEN: &str = "lib/x86_64-linux-gnu";

/// The real loader, laid out as on Debian. Most cases leave the large C library out.
pub fn base(merged_usr: bool, with_libc: bool) -> Layer {
    let host_file = |name| fs::read(format!("/{LIB_TOKEN}/{name}")).expect("a Debian-like host");
    let mut layer = Layer::new().dir(&format!("/usr/{LIB_TOKEN}"));
    let mut prefix = "";
    if merged_usr {
        layer = layer.symlink("/lib", "usr/lib").symlink("/lib64", "usr/lib64");
        prefix = "/usr";
    }
    if with_libc {
        layer =
            layer.executable(&format!("{prefix}/{LIB_TOKEN}/libc.so.6"), host_file("libc.so.6"));
    }
    let name = "ld-linux-x86-64.so.2";
    layer
        .executable(&format!("{prefix}/{LIB_TOKEN}/{name}"), host_file(name))
        .symlink(&format!("{prefix}{GLIBC_LOADER}"), &format!("/{LIB_TOKEN}/{name}"))
        .file("/etc/debian_version", fs::read("/etc/debian_version").unwrap())
}

/// The levels that this CPU has, since `loadline` assumes all, and one that no CPU has.
pub fn hwcaps_levels() -> Vec<&'static str> {
    static HELP: LazyLock<String> =
        LazyLock::new(|| tool(Command::new(GLIBC_LOADER).arg("--help")));
    let mut levels = vec!["x86-64-v2", "x86-64-v3", "x86-64-v4"];
    levels.retain(|level| HELP.contains(&format!("{level} (supported")));
    levels.push("power10");
    levels
}

/// Runs `ldconfig` in the tree, and adds all that it changed to the current layer.
pub fn ldconfig(draft: &mut Draft, format: &str) {
    let before = links(draft);
    tool(Command::new("/sbin/ldconfig").args(["-c", format, "-r"]).arg(draft.tree.root()));
    let after = links(draft);
    for path in before.keys().filter(|path| !after.contains_key(*path)) {
        draft.add(Layer::new().whiteout(path));
    }
    for (path, target) in after.iter().filter(|(path, target)| before.get(*path) != Some(target)) {
        draft.add(Layer::new().symlink(path, target));
    }
    let cache = draft.tree.host_path("/etc/ld.so.cache");
    let entries = tool(Command::new("/sbin/ldconfig").args(["-p", "-C"]).arg(&cache));
    draft.add(Layer::new().file("/etc/ld.so.cache", fs::read(cache).unwrap()));
    draft.explain(format!("{format} format"));
    entries.lines().filter(|line| line.contains("=>")).for_each(|line| draft.explain(line.trim()));
}

fn links(draft: &Draft) -> BTreeMap<String, String> {
    let with_target = |path: String| {
        let target = fs::read_link(draft.tree.host_path(&path)).unwrap();
        (path, target.to_str().unwrap().to_owned())
    };
    draft.paths(|kind| kind.is_symlink()).into_iter().map(with_target).collect()
}

/// Runs the program as `ldd` does, which carries on past a missing library. The files come from
/// the debug log, because a refused file ends the run before `ldd`'s own list is printed.
pub fn list(case: &Case) -> Listing {
    let env = ["LD_TRACE_LOADED_OBJECTS=1", "LD_DEBUG=files,libs"];
    let log = jail::run(case, &env, &[&case.entrypoint]).stdout;
    let mut listing = Listing::default();
    let (mut name, mut path) = ("", String::new());
    let mut mapped = false;
    for line in log.lines() {
        let message = line.split_once(":\t").map_or(line, |(_pid, message)| message).trim();
        let failed_preload = message.contains("cannot be preloaded");
        let fatal = message.contains("error while loading shared libraries");
        if let Some((request, _)) = message.split_once(" [0];  needed by ") {
            name = request.trim_start_matches("file=");
            // A name with a slash is opened without a search.
            path = name.replace("$LIB", LIB_TOKEN);
            mapped = false;
        } else if let Some(tried) = message.strip_prefix("trying file=") {
            path = tried.into();
        } else if message.ends_with("generating link map") && !name.is_empty() {
            listing.loaded.push(path.clone());
            mapped = true;
        } else if let Some(missing) = message.strip_suffix(" => not found") {
            listing.missing.insert(missing.into());
        } else if failed_preload || fatal {
            // Some files are refused only after the link map is made.
            if mapped {
                listing.loaded.pop();
            }
            listing.stopped_at = fatal.then(|| name.into());
        } else if message.starts_with("Inconsistency detected") {
            listing.stopped_at = Some(String::new());
        }
    }
    listing
}
