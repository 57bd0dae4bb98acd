//! The other copies of a library, and why the loader did not take them.

use crate::finding::{Advice, Description, Evidence};
use crate::gpu;
use crate::model::{Analysis, Change, LoadFailure};
use facts::base::path;
use facts::elf::{Import, Object};
use facts::image::{LayerIndex, LayerInfo, Removal, Unreachable};
use loader::{FaultKind, ObjectId, Skip, Via};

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

/// Usable files for any version of the library, in no order.
fn each_usable<'a>(
    analysis: &'a Analysis,
    failure: &LoadFailure,
    name: &str,
) -> impl Iterator<Item = (&'a String, &'a Object)> {
    let index = analysis.index;
    let is_usable = move |(file, object): &(&String, &Object)| {
        let is_for_other_libc = object.needed.iter().any(|name| name.starts_with("libc.musl"))
            && !failure.run.process.is_musl();
        // A profiler's own Qt is no answer to a program that lacks one. CUPTI does lie among extras.
        let is_private = index.is_set_apart(file)
            && !index.is_set_apart(&failure.needer().real)
            && index.tables.component(name).is_none();
        object.is_library()
            && !is_private
            && object.abi == failure.run.process.abi()
            && !is_for_other_libc
            && !gpu::is_stub(index.tables, &analysis.tree.real_path(file), object)
    };
    let files = index
        .survey
        .kin(name)
        .iter()
        .filter_map(|file| Some((file, &**analysis.tree.object(file)?)));
    files.filter(is_usable)
}

/// The same, the nearest to the file that needs it first.
fn usable<'a>(
    analysis: &'a Analysis,
    failure: &LoadFailure,
    name: &str,
) -> Vec<(&'a String, &'a Object)> {
    let index = analysis.index;
    let mut files: Vec<_> = each_usable(analysis, failure, name).collect();
    files.sort_by_key(|(file, _)| {
        (
            index.is_extra(file),
            std::cmp::Reverse(path::kinship(file, &failure.needer().real)),
            file.len(),
        )
    });
    files
}

impl Miss {
    /// Spares the search for the nearest of many copies.
    pub fn is_absent(analysis: &Analysis, failure: &LoadFailure) -> bool {
        let FaultKind::NotFound { name, .. } = &failure.fault.kind else { return true };
        !each_usable(analysis, failure, name).any(|(file, _)| path::file_name(file) == name)
            && Self::diagnose(analysis, failure) == Self::Absent
    }

    pub fn diagnose(analysis: &Analysis, failure: &LoadFailure) -> Self {
        let FaultKind::NotFound { name, trail } = &failure.fault.kind else { return Self::Absent };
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
        let files = if name.contains('/') { Vec::new() } else { usable(analysis, failure, name) };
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
                .index
                .image
                .tree
                .object(&removal.path)
                .is_none_or(|now| now.soname.as_deref() != soname)
    };
    analysis.index.image.removals.iter().rfind(is_it)
}

/// Another copy of the library that won, for which `would_do` holds.
pub fn hidden_copy<'a>(
    analysis: &'a Analysis,
    failure: &LoadFailure,
    winner: ObjectId,
    would_do: impl Fn(&Object) -> bool,
) -> Option<&'a String> {
    let winner = failure.object(winner);
    let name = path::file_name(&winner.path);
    // The C library only works with its own loader.
    let is_libc = winner.object.exports.defines_version("GLIBC_PRIVATE")
        || matches!(name, "libc.so.6" | "libm.so.6");
    if is_libc {
        return None;
    }
    usable(analysis, failure, name)
        .into_iter()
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
    finding: Description,
    failure: &LoadFailure,
    winner: ObjectId,
    hidden: &str,
) -> Description {
    let (process, loaded) = (&failure.run.process, failure.object(winner));
    let (winning_dir, dir) = (path::parent(&loaded.path), path::parent(hidden));
    let first_asker = loaded.parent.filter(|&parent| parent != failure.fault.needer);
    let by = Evidence::HiddenBy {
        file: loaded.path.clone(),
        through: process.describe(loaded.via),
        loaded_for: first_asker.map(|parent| process.objects[parent].real.clone()),
    };
    let from = match layer(analysis, hidden) {
        Some(layer) if analysis.index.image.layers.len() > 1 => Some(layer_info(analysis, layer)),
        _ => None,
    };
    let advice = match loaded.via {
        Via::Rpath(_) => Advice::RemoveRpathCopy(loaded.path.clone()),
        _ => Advice::Reorder { dir: dir.to_owned(), winner: winning_dir.to_owned() },
    };
    let copy = Evidence::HiddenCopy { file: hidden.to_owned(), from };
    let mut finding = finding.with([copy, by]).blame(loaded.layer).advise(advice);
    finding.remedies.extend(unpreload(analysis, &loaded.path));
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

/// The remedy that takes a file out of `LD_PRELOAD`, if the image preloads it.
pub fn unpreload(analysis: &Analysis, file: &str) -> Option<Vec<Change>> {
    let mut names = analysis.given.environ.var("LD_PRELOAD").split([':', ' ']);
    let name =
        names.find(|name| !name.is_empty() && [file, path::file_name(file)].contains(name))?;
    Some(vec![Change::Unpreload(name.to_owned())])
}

/// The library that ought to have a symbol: the one that its version names, or one that hides a
/// copy that has it.
pub fn suspect(analysis: &Analysis, failure: &LoadFailure, import: &Import) -> Option<ObjectId> {
    let FaultKind::Symbol { provider, .. } = &failure.fault.kind else { return None };
    let has_it = |copy: &Object| copy.exports.has_any_version(import.hash);
    let mut linked = failure.run.process.dependencies(failure.fault.needer);
    provider.or_else(|| {
        linked.find(|&library| hidden_copy(analysis, failure, library, has_it).is_some())
    })
}

/// Says which layer deleted a file, and blames that layer.
pub fn with_removal(
    analysis: &Analysis,
    finding: Description,
    removal: Option<&Removal>,
) -> Description {
    let Some(removal) = removal else { return finding };
    let file = (removal.path != finding.subject).then(|| removal.path.clone());
    finding
        .with([Evidence::Deleted { file, by: layer_info(analysis, removal.by) }])
        .blame(Some(removal.by))
}

/// The layer that put a name into the image.
pub fn layer(analysis: &Analysis, file: &str) -> Option<LayerIndex> {
    analysis.tree.entry(file)?.layer
}

fn layer_info(analysis: &Analysis, layer: LayerIndex) -> LayerInfo {
    let index = usize::from(layer);
    analysis
        .index
        .image
        .layers
        .get(index)
        .cloned()
        .unwrap_or(LayerInfo { index, ..LayerInfo::default() })
}
