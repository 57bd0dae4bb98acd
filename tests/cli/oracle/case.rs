//! One random image, and what a real loader makes of it.

use std::collections::BTreeSet;
use std::fmt;

use super::draft::Draft;
use crate::support::{Compression, GLIBC_LOADER, Image, MUSL_LOADER};

#[derive(Clone, Copy, PartialEq)]
pub enum Libc {
    Glibc,
    Musl,
}

pub struct Case {
    pub libc: Libc,
    pub draft: Draft,
    pub entrypoint: String,
    pub workdir: &'static str,
    pub uid: u32,
    pub env: Vec<(&'static str, String)>,
    /// The names of all preloads, whose failure is no missing dependency.
    pub preloads: Vec<String>,
}

/// The libraries of a process.
#[derive(Debug, Default, PartialEq)]
pub struct Listing {
    /// In load order, without the loader itself.
    pub loaded: Vec<String>,
    /// The names that no file was loaded for.
    pub missing: BTreeSet<String>,
    /// The name at which the loader gave up; nothing is known of the later ones.
    pub stopped_at: Option<String>,
}

impl Libc {
    pub fn loader(self) -> &'static str {
        match self {
            Self::Glibc => GLIBC_LOADER,
            Self::Musl => MUSL_LOADER,
        }
    }
}

impl Case {
    pub fn image(&self) -> Image {
        let image = self.draft.image().compression(Compression::None);
        let image = self.env.iter().fold(image, |image, (name, value)| image.env(name, value));
        image.entrypoint(&[&self.entrypoint]).workdir(self.workdir).user(&self.uid.to_string())
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { draft, entrypoint, workdir, uid, env, .. } = self;
        writeln!(f, "{}runs {entrypoint} in {workdir} as {uid} with {env:?}", draft.story)
    }
}
