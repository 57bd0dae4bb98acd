//! An uncompressed archive in a file, whose members are read in place and side by side.

use std::collections::HashMap;
use std::io::BufReader;

use anyhow::{Context, Result, ensure};

use super::files::{Spans, follow};
use crate::scan::cache::LocatedSpan;
use crate::scan::{MemberKind, TarReader};
use facts::base::{limits, path};

#[derive(Default)]
pub struct Archive {
    members: HashMap<String, LocatedSpan>,
    links: HashMap<String, String>,
}

pub fn read(file: LocatedSpan) -> Result<Archive> {
    let mut archive = Archive::default();
    // Unbuffered in effect, so that the span always stands at the next unread byte.
    let mut tar = TarReader::new(BufReader::with_capacity(1, file.span.clone()));
    while let Some(member) = tar.next_member()? {
        let name = path::clean(&member.path);
        ensure!(
            archive.members.len() + archive.links.len() < limits::ARCHIVE_MEMBERS,
            "it has more members than the limit"
        );
        ensure!(!member.is_sparse(), "{name} is stored as a sparse file, which is not supported");
        match member.kind {
            MemberKind::File => {
                let data = file.part(member.offset, member.size);
                archive
                    .members
                    .insert(name, data.with_context(|| format!("{} is incomplete", member.path))?);
                let end = member.offset + member.size;
                *tar.skipping_data() =
                    BufReader::with_capacity(1, file.span.part(end, file.span.len() - end)?);
            }
            MemberKind::Symlink(target) => drop(archive.links.insert(name, target)),
            MemberKind::HardLink(target) => drop(archive.links.insert(name, path::clean(&target))),
            _ => {}
        }
    }
    Ok(archive)
}

impl Spans for Archive {
    fn locate(&self, name: &str) -> Result<LocatedSpan> {
        let member = self.members.get(&follow(name, |name| self.links.get(name)));
        member.cloned().with_context(|| format!("{name} is missing from the archive"))
    }
}
