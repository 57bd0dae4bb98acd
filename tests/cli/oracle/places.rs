//! The directories of a case, and the many ways to name them in a search path.

use super::case::Libc;
use super::dice::Dice;
use super::glibc;
use crate::support::Layer;

pub const PROGRAM: &str = "/opt/app/bin/app";
pub const PRIVATE: [&str; 8] = [
    "/opt/app/lib",
    "/opt/app/bin",
    "/opt/app/lib/x86_64-linux-gnu",
    "/opt/dep/lib",
    "/opt/dep/lib64",
    "/srv",
    "/usr/local/lib",
    "/usr/lib/private",
];
/// A link, its target, and the directory that it leads to.
const ALIASES: [(&str, &str, &str); 3] = [
    ("/opt/current", "app", "/opt/app"),
    ("/mnt/libs", "/opt/dep/lib", "/opt/dep/lib"),
    ("/mnt/local", "../usr/local/lib", "/usr/local/lib"),
];
const DEAD_ENDS: [&str; 9] = [
    "",
    "",
    ".",
    "/nowhere",
    "/mnt/loop",
    "/mnt/dangling",
    "/etc/passwd",
    "etc/passwd",
    "/opt/$UNKNOWN/lib",
];

pub struct Places {
    /// Few per case, so that search paths and files meet often.
    pub private: Vec<&'static str>,
    pub system: &'static [&'static str],
    pub workdir: &'static str,
}

impl Places {
    pub fn new(dice: &Dice, libc: Libc) -> Self {
        let mut private = dice.sample(PRIVATE, 100);
        private.truncate(dice.between(2..=3));
        let system: &[&str] = match libc {
            Libc::Glibc => {
                &["/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu", "/lib", "/usr/lib"]
            }
            Libc::Musl => &["/lib", "/usr/local/lib", "/usr/lib"],
        };
        let workdir = dice.pick(&["/", "/", "/opt/app", private[0]]);
        Self { private, system, workdir }
    }

    /// What `spell` and `search_path` rely on.
    pub fn links() -> Layer {
        ALIASES
            .iter()
            .fold(Layer::new(), |layer, (link, target, real)| layer.dir(real).symlink(link, target))
            .symlink("/mnt/loop", "loop")
            .symlink("/mnt/dangling", "/nowhere")
            .file("/etc/passwd", "root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n")
    }

    pub fn any(&self, dice: &Dice) -> &'static str {
        dice.pick(if dice.chance(75) { &self.private } else { self.system })
    }

    /// The elements of a search path for an object in the directory `origin`.
    pub fn search_path(&self, dice: &Dice, origin: &str) -> Vec<String> {
        let mut directories = dice.sample(self.private.clone(), 75);
        directories.extend(dice.sample(self.system, 6));
        let mut elements: Vec<_> =
            directories.iter().map(|directory| self.spell(dice, directory, origin)).collect();
        while elements.is_empty() || dice.chance(20) {
            elements.push(dice.pick(&DEAD_ENDS).into());
        }
        dice.sample(elements, 100)
    }

    /// A name for `directory`. It may well lead elsewhere when links are involved.
    pub fn spell(&self, dice: &Dice, directory: &str, origin: &str) -> String {
        match dice.percentile() {
            0..25 => format!("$ORIGIN/{}", relative(origin, directory)),
            25..30 => format!("${{ORIGIN}}/{}/", relative(origin, directory)),
            30..40 => relative(self.workdir, directory),
            40..45 => format!("{directory}//"),
            45..55 => through_alias(directory),
            // `..` applies after the link, so this is /opt/dep and not /mnt.
            55..62 => directory.replace("/opt/dep", "/mnt/libs/.."),
            62..80 => directory.replace(glibc::LIB_TOKEN, dice.pick(&["$LIB", "${LIB}"])),
            _ => directory.into(),
        }
    }
}

pub fn through_alias(path: &str) -> String {
    let alias =
        ALIASES.iter().find(|(_, _, real)| format!("{path}/").starts_with(&format!("{real}/")));
    alias.map_or(path.into(), |(link, _, real)| path.replacen(real, link, 1))
}

/// The way from the directory `from` to `to`, by their text alone.
pub fn relative(from: &str, to: &str) -> String {
    let [from, to] = [from, to].map(|path| path.split('/').filter(|name| !name.is_empty()));
    let shared = from.clone().zip(to.clone()).take_while(|(a, b)| a == b).count();
    let steps: Vec<_> = from.skip(shared).map(|_| "..").chain(to.skip(shared)).collect();
    if steps.is_empty() { ".".into() } else { steps.join("/") }
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}
