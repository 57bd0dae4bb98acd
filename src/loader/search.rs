//! The part of a search for a library that glibc and musl share: opening each candidate file, and
//! recording why it was passed over.

use std::sync::Arc;

use super::process::{Attempt, Doubt, ObjectId, Process, Refusal, Skip, Via};
use facts::base::{path, text};
use facts::elf::{Kind, Object};
use facts::image::{Content, DataKind, Found, Tree, Unreachable, User};

/// What a search came to.
pub enum Outcome<'t> {
    Known(ObjectId),
    File { path: String, found: Found<'t>, object: &'t Arc<Object>, via: Via },
    Refused { path: String, why: Refusal, via: Via },
    NotFound,
}

/// One request's walk through the places where its library may be.
pub struct Search<'a, 't> {
    pub tree: &'t Tree,
    pub user: &'t User,
    /// Directories that are filled at run time.
    pub mounts: &'t [String],
    pub process: &'a Process,
    pub name: &'a str,
    pub trail: Vec<Attempt>,
    pub doubt: Option<Doubt>,
}

impl<'t> Search<'_, 't> {
    pub fn skip(&mut self, path: &str, via: Via, why: Skip) {
        self.trail.push(Attempt { path: path.to_owned(), via, why });
    }

    /// Opens a candidate. If it does not open, the trail says why.
    pub fn open(&mut self, path: &str, via: Via) -> Result<Found<'t>, Unreachable> {
        let (tree, user, mounts) = (self.tree, self.user, self.mounts);
        let absolute = path::join(&self.process.environ.cwd, path);
        if !text::is_known(&absolute) {
            self.doubt.get_or_insert(Doubt::UnknownPath);
            self.skip(path, via, Skip::Unknown);
            return Err(Unreachable::Absent);
        }
        if let Some(mount) =
            mounts.iter().find(|mount| path::is_within(&tree.real_path(&absolute), mount))
        {
            self.doubt = Some(Doubt::Mount(mount.clone()));
        }
        let why = match tree.resolve_as(&absolute, user) {
            Ok(found) if user.can_read(found.node) => return Ok(found),
            Ok(found) => Unreachable::Denied { path: found.path },
            Err(why) => why,
        };
        self.skip(path, via, Skip::Unreachable(why.clone()));
        Err(why)
    }
}

/// The object in a file, or why neither loader will map it.
pub fn shared_object<'t>(found: &Found<'t>) -> Result<&'t Arc<Object>, Refusal> {
    match found.node.content() {
        Some(Content::Elf(object)) if object.kind == Kind::Unloadable => Err(Refusal::NotShared),
        Some(Content::Elf(object)) if !object.is_dynamic => Err(Refusal::NotDynamic),
        Some(Content::Elf(object)) => Ok(object),
        Some(Content::DamagedElf(damage)) => Err(Refusal::Damaged(damage.reason.clone())),
        Some(Content::Data(DataKind::Empty)) => Err(Refusal::Empty),
        Some(Content::Data(DataKind::LinkerScript)) => Err(Refusal::LinkerScript),
        Some(Content::Data(DataKind::GitLfsPointer)) => Err(Refusal::GitLfsPointer),
        None if found.node.is_directory() => Err(Refusal::Directory),
        _ => Err(Refusal::NotElf),
    }
}
