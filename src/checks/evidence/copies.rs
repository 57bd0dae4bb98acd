//! The other copies of a library, and why the loader did not take them.

use super::layer_name;
use crate::base::path;
use crate::elf::Object;
use crate::finding::{Change, Finding};
use crate::gpu;
use crate::image::{Removal, Unreachable};
use crate::loader::{FaultKind, LIBRARY_PATH, ObjectId, Skip, Via};
use crate::model::{Analysis, Issue};

/// Why a name was not found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Miss {
    Absent,
    /// This copy would do, if the search led there.
    OffPath(String),
    /// This file has the soname, but nothing beside it has that name.
    NoLink(String),
    Dangling {
        link: String,
        target: String,
    },
    Denied {
        file: String,
        barrier: String,
    },
}

/// Usable files for any version of the library, the nearest to `needer` first.
fn usable<'a>(analysis: &'a Analysis, issue: &Issue, name: &str) -> Vec<(&'a String, &'a Object)> {
    let facts = analysis.facts;
    let is_usable = |(file, object): &(&String, &Object)| {
        let is_for_other_libc = object.needed.iter().any(|name| name.starts_with("libc.musl"))
            && !issue.run.process.is_musl();
        // A profiler's own Qt is no answer to a program that lacks one. CUPTI does lie among extras.
        let is_private = facts.is_set_apart(file)
            && !facts.is_set_apart(&issue.needer().real)
            && facts.tables.component(name).is_none();
        object.is_library()
            && !is_private
            && object.abi == issue.run.process.abi()
            && !is_for_other_libc
            && !gpu::is_stub(facts.tables, &analysis.tree.real_path(file), object)
    };
    let files = facts
        .survey
        .kin(name)
        .iter()
        .filter_map(|file| Some((file, &**analysis.tree.object(file)?)));
    let mut files: Vec<_> = files.filter(is_usable).collect();
    files.sort_by_key(|(file, _)| {
        (
            facts.is_extra(file),
            std::cmp::Reverse(path::kinship(file, &issue.needer().real)),
            file.len(),
        )
    });
    files
}

impl Miss {
    pub fn of(analysis: &Analysis, issue: &Issue) -> Self {
        let FaultKind::NotFound { name, trail } = &issue.fault.kind else { return Self::Absent };
        let barred = trail.iter().find_map(|attempt| match &attempt.why {
            Skip::Unreachable(Unreachable::Denied { path })
                if analysis.tree.exists(&attempt.path) =>
            {
                Some(Self::Denied { file: attempt.path.clone(), barrier: path.clone() })
            }
            _ => None,
        });
        let dangling = trail.iter().find_map(|attempt| match &attempt.why {
            Skip::Unreachable(Unreachable::Dangling { target }) => {
                Some((&attempt.path, target.clone()))
            }
            Skip::Unreachable(Unreachable::Loop)
                if analysis.tree.entry(&attempt.path).is_some() =>
            {
                Some((&attempt.path, attempt.path.clone()))
            }
            _ => None,
        });
        let dangling = dangling
            .map(|(link, target)| Self::Dangling { link: analysis.tree.real_name(link), target });
        let files = if name.contains('/') { Vec::new() } else { usable(analysis, issue, name) };
        let named = files
            .iter()
            .find(|(file, _)| path::file_name(file) == name)
            .map(|(file, _)| Self::OffPath((*file).clone()));
        let is_bare_name_of = |file: &str| {
            name.ends_with(".so") && path::file_name(file).starts_with(&format!("{name}."))
        };
        let unlinked = files
            .iter()
            .find(|(file, object)| object.soname.as_ref() == Some(name) || is_bare_name_of(file));
        barred
            .or(named)
            .or(dangling)
            .or(unlinked.map(|(file, _)| Self::NoLink((*file).clone())))
            .unwrap_or(Self::Absent)
    }
}

/// The last deletion of a file with this name.
pub fn removal<'a>(analysis: &'a Analysis, name: &str) -> Option<&'a Removal> {
    let is_it = |removal: &&Removal| {
        let soname = removal.node.object().and_then(|object| object.soname.as_deref());
        let is_named =
            removal.path == name || path::file_name(&removal.path) == name || soname == Some(name);
        is_named
            && analysis
                .facts
                .image
                .tree
                .object(&removal.path)
                .is_none_or(|now| now.soname.as_deref() != soname)
    };
    analysis.facts.image.removals.iter().rfind(is_it)
}

/// Another copy of the library that won, for which `would_do` holds.
pub fn hidden_copy<'a>(
    analysis: &'a Analysis,
    issue: &Issue,
    winner: ObjectId,
    would_do: impl Fn(&Object) -> bool,
) -> Option<&'a String> {
    let winner = issue.object(winner);
    let name = path::file_name(&winner.path);
    // The C library only works with its own loader.
    let is_libc = winner.object.exports.defines_version("GLIBC_PRIVATE")
        || matches!(name, "libc.so.6" | "libm.so.6");
    let mut copies = usable(analysis, issue, name).into_iter().filter(|_| !is_libc);
    copies
        .find(|(file, object)| {
            path::file_name(file) == name
                && !std::ptr::eq(*object, &*winner.object)
                && would_do(object)
        })
        .map(|(file, _)| file)
}

/// Says what hides the copy, and proposes to put it first.
pub fn with_hidden_copy(
    analysis: &Analysis,
    finding: Finding,
    issue: &Issue,
    winner: ObjectId,
    hidden: &str,
) -> Finding {
    let (process, loaded) = (&issue.run.process, issue.object(winner));
    let (winning_dir, dir) = (path::parent(&loaded.path), path::parent(hidden));
    let first_asker = loaded
        .parent
        .filter(|&parent| parent != issue.fault.needer)
        .map(|parent| format!(", loaded earlier for {}", process.objects[parent].real));
    let by = format!(
        "{} wins through {}{}",
        loaded.path,
        process.describe(loaded.via),
        first_asker.unwrap_or_default()
    );
    let added = analysis
        .tree
        .entry(hidden)
        .and_then(|node| node.layer)
        .filter(|_| analysis.facts.image.layers.len() > 1);
    let from =
        added.map(|layer| format!(", from {}", layer_name(analysis, layer))).unwrap_or_default();
    let finding = finding
        .detail("hidden", format!("{hidden} would work{from}"))
        .detail("hidden by", by)
        .blame(loaded.layer);
    let finding = match loaded.via {
        Via::Rpath(_) => finding
            .fix(format!("remove {}, or rebuild without the RPATH that leads to it", loaded.path)),
        _ => finding.fix(format!(
            "put {dir} before {winning_dir} in {LIBRARY_PATH}, or remove the copy that hides it"
        )),
    };
    finding
        .remedy([Change::Prepend(dir.to_owned())])
        .remedy([Change::Drop(winning_dir.to_owned())])
        .remedy([preload(analysis, hidden)])
}

/// Puts a file before those that the image already preloads.
pub fn preload(analysis: &Analysis, file: &str) -> Change {
    let files = [file, analysis.given.environ.var("LD_PRELOAD")].join(":");
    Change::Set { name: "LD_PRELOAD".to_owned(), value: files.trim_end_matches(':').to_owned() }
}
