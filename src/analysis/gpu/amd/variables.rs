//! The variables that change which GPU a process sees, or leave it none.

use super::runtime::Rocm;
use facts::base::path;
use facts::base::text::is_known;
use facts::base::version::Version;
use facts::elf::{Features, Gfx};

pub const OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";
const HSA_DEVICES: &str = "ROCR_VISIBLE_DEVICES";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Blindness {
    pub variable: &'static str,
    pub value: String,
}

impl Rocm {
    /// `None` also if only a run gives the value.
    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        self.environ.vars.get(name).map(String::as_str).filter(|value| is_known(value))
    }

    /// The chip that every GPU is to pose as.
    pub fn disguise(&self) -> Option<Gfx> {
        let numbers = self.variable(OVERRIDE)?.split('.').map(|it| it.trim_start().parse().ok());
        match numbers.collect::<Option<Vec<u32>>>()?[..] {
            [major, minor, stepping] => Gfx::from_version(major, minor, stepping),
            _ => None,
        }
    }

    /// Whether it overrides GPUs by their numbers, which only the host knows.
    pub(super) fn disguises_single_gpus(&self) -> bool {
        let mut names = self.environ.vars.keys();
        names.any(|name| name.strip_prefix(OVERRIDE).is_some_and(|rest| rest.starts_with('_')))
            || !is_known(self.environ.var(OVERRIDE))
    }

    pub fn temporary_directory(&self) -> String {
        let named =
            ["TMPDIR", "TMP", "TEMP", "TEMPDIR"].iter().find_map(|it| self.environ.vars.get(it));
        path::join(&self.environ.cwd, named.map_or("/tmp", String::as_str))
    }

    /// The modes of a GPU, once the process has asked for its own.
    pub(super) fn features(&self, of_host: Features) -> Features {
        let xnack = match self.variable("HSA_XNACK") {
            Some("0") => Some(false),
            Some("1") => Some(true),
            _ => of_host.xnack,
        };
        Features { xnack, ..of_host }
    }

    /// The variable that leaves the process no GPU, however many the host has.
    pub(super) fn blindness(&self) -> Option<Blindness> {
        let blind = |variable, value: &str| Some(Blindness { variable, value: value.to_owned() });
        let release = self.hip.as_ref().and_then(|hip| hip.release.as_ref());
        // Later releases take zeros for no override.
        if let Some(value) = self.variable(OVERRIDE)
            && !(value == "0.0.0" && release.is_none_or(|it| *it >= Version::new(6, 2)))
            && self.disguise().is_none_or(|chip| !self.knows(chip))
        {
            return blind(OVERRIDE, value);
        }
        // HIP reads the first of these that is set. The HSA runtime below it has one of its own.
        let of_hip = ["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"];
        let of_hip = of_hip.into_iter().find(|name| self.environ.vars.contains_key(name));
        if let Some((name, value)) = of_hip.and_then(|name| Some((name, self.variable(name)?))) {
            let first = first_entry(value).trim_matches('"');
            let is_position = first.parse::<u32>().is_ok_and(|it| it.to_string() == first);
            if !is_position && !is_uuid(first) {
                return blind(name, value);
            }
        }
        let value = self.variable(HSA_DEVICES)?;
        let first = first_entry(value).trim();
        if first.parse::<u32>().is_ok() || is_uuid(first) {
            None
        } else {
            blind(HSA_DEVICES, value)
        }
    }
}

/// A list of devices ends at its first entry that names none.
fn first_entry(list: &str) -> &str {
    list.split(',').next().unwrap_or_default()
}

fn is_uuid(entry: &str) -> bool {
    entry.starts_with("GPU-")
}
