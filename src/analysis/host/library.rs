//! A library of the host, as far as a container depends on it.

use std::fs::File;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use facts::base::version::Version;
use facts::elf::{self, Abi, Object, VersionNeed};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostLibrary {
    pub soname: String,
    /// The host also has it under its name without a version.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_bare_name: bool,
    #[serde(default)]
    pub needs: Vec<String>,
    /// The newest version of glibc that it asks for.
    pub glibc: Option<Version>,
    /// Its functions, separated by white space; recorded for those that programs link to.
    pub exports: Option<String>,
}

impl HostLibrary {
    pub fn describing(object: &Object, file_name: &str) -> Self {
        let versions =
            object.version_needs.iter().filter_map(|need| need.name.strip_prefix("GLIBC_"));
        Self {
            soname: object.soname.clone().unwrap_or_else(|| file_name.to_owned()),
            needs: object.needed.clone(),
            glibc: versions.filter_map(Version::exact).max(),
            ..Self::default()
        }
    }

    /// What stands for it in a container. It is taken to define the `symbols`, which are patterns.
    pub fn stand_in(&self, abi: Abi, symbols: Vec<String>) -> Object {
        let need = |version| VersionNeed {
            file: "libc.so.6".to_owned(),
            name: format!("GLIBC_{version}"),
            is_weak: false,
        };
        Object {
            abi,
            is_dynamic: true,
            soname: Some(self.soname.clone()),
            needed: self.needs.clone(),
            version_needs: self.glibc.iter().map(need).collect(),
            stand_in: Some(symbols),
            ..Object::default()
        }
    }
}

/// A file of this machine. `None` unless it is a whole ELF file of 64 bits.
pub fn read(path: &Path) -> Result<Option<Object>> {
    let Ok(file) = File::open(path) else { return Ok(None) };
    match elf::index(&file, file.metadata()?.len()) {
        Err(elf::ElfError::Damaged(_)) => Ok(None),
        indexed => Ok(Some(indexed?).filter(|object| object.abi.class == elf::Class::Bits64)),
    }
}
