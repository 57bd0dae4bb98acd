//! An image as facts: its configuration and its merged file tree.

mod jar;
mod layer;
mod merge;
mod package_json;
mod python;
mod script_text;
mod tree;

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::Serialize;

pub use jar::Jar;
pub use layer::{Access, Content, Damage, DataKind, Entry, EntryKind, Layer, Script};
pub use merge::{Buried, Merged, Removal, merge};
pub use package_json::{Exports, PackageJson};
pub use python::{PackedCode, PythonArchive, PythonImport, PythonModule, Stray};
pub use script_text::{Rest, ScriptText};
pub use tree::{Found, LayerIndex, Node, NodeKind, Tree, Unreachable, User};

use crate::base::digest::Digest;

#[derive(Clone)]
pub struct Image {
    pub origin: Origin,
    pub config: Config,
    /// `enroot import` made it.
    pub is_enroots: bool,
    pub layers: Vec<LayerInfo>,
    pub tree: Tree,
    /// Programs, libraries, modules and links that a later layer deleted or replaced.
    pub removals: Vec<Removal>,
    /// One for each layer.
    pub buried: Vec<Buried>,
    /// Parts of the image that can change its files but were not read.
    pub unread: Vec<String>,
    /// The directories of a root that the user has excluded, or that lie on another file system.
    pub left_out: Vec<String>,
}

impl Image {
    /// Whether it is in one of Apptainer's formats.
    pub fn is_apptainers(&self) -> bool {
        self.is_singularity() || self.origin.kind.is_sif()
    }

    /// Whether Apptainer, and not an OCI runtime, sets up the environment.
    pub fn is_singularity(&self) -> bool {
        !self.origin.kind.has_oci_config()
            && !self.is_enroots
            && self.tree.resolve("/.singularity.d/env").is_ok()
    }
}

/// Where an image was read from.
#[derive(Clone, Debug)]
pub struct Origin {
    pub reference: String,
    pub kind: SourceKind,
    /// Of the manifest, where there is one.
    pub digest: Option<Digest>,
    /// `HOST/REPOSITORY`, if it has a name. The gate knows no host.
    pub repository: Option<String>,
    /// Its name in a registry stands for an index, and not for one manifest.
    pub is_in_index: bool,
}

impl Origin {
    /// Says which image a name stood for; a path needs no such line.
    pub fn place(&self) -> Option<String> {
        let place = match self.kind {
            SourceKind::Registry | SourceKind::RegistrySif => "the registry",
            SourceKind::Engine => "the local engine",
            _ => return None,
        };
        Some(
            self.digest
                .as_ref()
                .map_or_else(|| place.to_owned(), |digest| format!("{place}, {digest}")),
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SourceKind {
    OciLayout,
    OciArchive,
    DockerArchive,
    Sif,
    OciSif,
    Squashfs,
    Directory,
    /// A tar of a root file system, as from `docker export`.
    RootArchive,
    /// skopeo's `dir:`.
    BlobDirectory,
    /// The root of the machine that loadline runs on.
    Machine,
    Registry,
    /// A SIF in a registry.
    RegistrySif,
    /// A local Docker or Podman.
    Engine,
    Wheel,
    /// A single program or library.
    Elf,
}

impl SourceKind {
    pub fn is_sif(self) -> bool {
        matches!(self, Self::Sif | Self::OciSif | Self::RegistrySif)
    }

    /// Whether it is no image, but something that is yet to be put into one.
    pub fn is_loose(self) -> bool {
        matches!(self, Self::Wheel | Self::Elf)
    }

    pub fn has_oci_config(self) -> bool {
        !matches!(
            self,
            Self::Sif
                | Self::RegistrySif
                | Self::Squashfs
                | Self::Directory
                | Self::RootArchive
                | Self::Machine
                | Self::Wheel
                | Self::Elf
        )
    }
}

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub platform: Option<Platform>,
    pub env: Vec<String>,
    pub entrypoint: Vec<String>,
    pub cmd: Vec<String>,
    pub user: String,
    pub working_dir: String,
    pub volumes: Vec<String>,
    /// As in `8080/tcp`.
    pub ports: Vec<String>,
    /// The history has a `CMD` after its last `EXPOSE`, or without one after its last layer. So the
    /// command is not left over from a base.
    pub has_own_command: bool,
    /// The command of its `HEALTHCHECK`, with the shell if it has the shell's form.
    pub health_check: Vec<String>,
    pub labels: BTreeMap<String, String>,
    /// As RFC 3339 spells a time.
    pub created: Option<String>,
}

impl Config {
    /// The names and values of `env`, in order. A later one wins.
    pub fn variables(&self) -> impl DoubleEndedIterator<Item = (&str, &str)> {
        self.env.iter().filter_map(|entry| entry.split_once('='))
    }
}

/// The command that Docker makes of a health check's `test`. It is empty for `NONE`.
pub fn health_command(test: &[String], shell: &[String]) -> Vec<String> {
    match test.split_first() {
        Some((form, words)) if form == "CMD" => words.to_vec(),
        Some((form, words)) if form == "CMD-SHELL" && shell.is_empty() => {
            [&["/bin/sh".to_owned(), "-c".to_owned()], words].concat()
        }
        Some((form, words)) if form == "CMD-SHELL" => [shell, words].concat(),
        _ => Vec::new(),
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct LayerInfo {
    pub index: usize,
    pub digest: Option<Digest>,
    /// The build step, without its secrets.
    pub created_by: Option<String>,
}

impl LayerInfo {
    /// The build step as it stands in a Dockerfile, shortened to a line.
    pub fn step(&self) -> Option<String> {
        const LONGEST: usize = 100;
        let step = self.created_by.as_deref()?.trim_end_matches("# buildkit");
        let step = match step.split_once("/bin/sh -c ") {
            Some((_, command)) => command
                .strip_prefix("#(nop)")
                .map_or_else(|| format!("RUN {command}"), str::to_owned),
            None => step.to_owned(),
        };
        let words = step.split_whitespace().collect::<Vec<_>>().join(" ");
        Some(if words.chars().count() > LONGEST {
            words.chars().take(LONGEST).chain(['…']).collect()
        } else {
            words
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Platform {
    pub os: String,
    pub architecture: String,
    pub variant: Option<String>,
}

impl Platform {
    pub fn new(os: &str, architecture: &str, variant: Option<&str>) -> Self {
        let architecture = match architecture {
            "x86_64" | "x86-64" => "amd64",
            "aarch64" => "arm64",
            "i386" => "386",
            other => other,
        };
        let variant = variant.filter(|variant| !variant.is_empty()).map(str::to_owned);
        Self { os: os.to_owned(), architecture: architecture.to_owned(), variant }
    }

    /// The one that is taken of several, where only one can be shown.
    pub fn usual() -> Self {
        Self::new("linux", "amd64", None)
    }

    pub fn is_linux(&self) -> bool {
        self.os == "linux"
    }

    /// Whether an image for `offered` is what was asked for. An unnamed variant fits any.
    pub fn accepts(&self, offered: &Self) -> bool {
        let variants = self.variant.as_ref().zip(offered.variant.as_ref());
        (&self.os, &self.architecture) == (&offered.os, &offered.architecture)
            && variants.is_none_or(|(wanted, offered)| wanted == offered)
    }
}

impl FromStr for Platform {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_lowercase().split('/').collect::<Vec<_>>()[..] {
            [os, arch] if !os.is_empty() && !arch.is_empty() => Ok(Self::new(os, arch, None)),
            [os, arch, variant] => Ok(Self::new(os, arch, Some(variant))),
            _ => Err("expected OS/ARCH or OS/ARCH/VARIANT, such as linux/amd64".to_owned()),
        }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.os, self.architecture)?;
        self.variant.iter().try_for_each(|variant| write!(f, "/{variant}"))
    }
}
