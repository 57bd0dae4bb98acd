//! The facts of one layer. They depend on no other layer and on no option, so they can be cached.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::jar::Jar;
use super::python::{PythonArchive, PythonModule};
use crate::code::Outline;
use crate::elf::{Abi, Object};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Layer {
    pub entries: Vec<Entry>,
    /// The digest of its tar, if that was hashed.
    pub diff_id: Option<crate::base::digest::Digest>,
    /// The directories of a root that were not entered.
    pub left_out: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    /// Absolute and clean.
    pub path: String,
    pub access: Access,
    pub kind: EntryKind,
    /// Of a regular file.
    pub size: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Access {
    pub mode: u16,
    pub uid: u32,
    pub gid: u32,
    /// The file capabilities without which the kernel refuses to run it, one bit each.
    pub capabilities: u64,
}

impl Access {
    pub const PUBLIC: Self = Self { mode: 0o755, uid: 0, gid: 0, capabilities: 0 };

    /// Reads the attribute `security.capability`. Only with its effective flag does `execve` insist
    /// on the permitted set.
    pub fn capabilities_in(attribute: &[u8]) -> u64 {
        let word = |at: usize| {
            attribute
                .get(at..)
                .and_then(<[u8]>::first_chunk)
                .map_or(0, |bytes| u32::from_le_bytes(*bytes))
        };
        if word(0) & 1 == 0 { 0 } else { u64::from(word(4)) | u64::from(word(12)) << 32 }
    }

    pub fn is_executable(self) -> bool {
        self.mode & 0o111 != 0
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum EntryKind {
    Directory,
    File(Content),
    Symlink(Arc<str>),
    /// Another name for the file at this path, in this layer or below.
    HardLink(String),
    /// A device, a pipe or a socket.
    Special,
    /// Deletes the path from the layers below.
    Whiteout,
    /// Hides what the layers below have in this directory.
    Opaque,
}

/// What is known of a regular file. Names of one file share the `Arc`, which is its identity.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Content {
    Data(DataKind),
    Elf(Arc<Object>),
    DamagedElf(Arc<Damage>),
    Script(Arc<Script>),
    Python(Arc<PythonModule>),
    /// A zip file with Python modules in it.
    Archive(Arc<PythonArchive>),
    /// A source file in another language.
    Code(Arc<Outline>),
    Jar(Arc<Jar>),
    /// A Java class file of this major version.
    Class(u16),
    /// Configuration, a shell fragment or package metadata, possibly cut down to what is used.
    Text(Arc<str>),
    /// The lines of a file of settings that would name a server's modules. They are no shell's text.
    Settings(Arc<str>),
    LoaderCache(Arc<[u8]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DataKind {
    Empty,
    LinkerScript,
    GitLfsPointer,
    /// A Mach-O or Windows program.
    ForeignProgram,
    /// A `#!` line behind a byte order mark.
    ScriptWithBom,
    /// Text that a shell would try to run.
    Text,
    Other,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Damage {
    pub abi: Option<Abi>,
    pub reason: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Script {
    /// What follows `#!`, as far as the kernel reads it.
    pub shebang: String,
    /// The whole file, for a shell script.
    pub shell: Option<String>,
    pub python: Option<PythonModule>,
    pub code: Option<Outline>,
    /// The zip file that follows the first line of a zip application.
    pub archive: Option<PythonArchive>,
}

impl Content {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Script(script) => script.shell.as_deref(),
            Self::Data(DataKind::Empty) => Some(""),
            _ => None,
        }
    }

    /// The text, or as much of it as a server's modules depend on.
    pub fn settings(&self) -> Option<&str> {
        if let Self::Settings(lines) = self { Some(lines) } else { self.text() }
    }

    pub fn archive(&self) -> Option<&PythonArchive> {
        match self {
            Self::Archive(archive) => Some(archive),
            Self::Script(script) => script.archive.as_ref(),
            _ => None,
        }
    }

    pub fn code(&self) -> Option<&Outline> {
        match self {
            Self::Code(outline) => Some(outline),
            Self::Script(script) => script.code.as_ref(),
            _ => None,
        }
    }

    pub fn python(&self) -> Option<&PythonModule> {
        match self {
            Self::Python(module) => Some(module),
            Self::Script(script) => script.python.as_ref(),
            _ => None,
        }
    }
}
