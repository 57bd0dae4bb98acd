//! The bytes that an image would be as good without.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::model::Analysis;
use crate::tables::PackageCache;
use facts::base::limits::MIB;
use facts::base::path;
use facts::base::wildcard::escape;
use facts::image::{LayerIndex, Node};

/// Less is not worth a line.
const LEAST_BYTES: u64 = 10 * MIB;

#[derive(Clone, Debug, Serialize)]
pub struct Waste {
    #[serde(flatten)]
    pub kind: WasteKind,
    pub bytes: u64,
    /// Every unused library, the directories of a cache, or the largest thing that is deleted.
    pub paths: Vec<String>,
    /// The layer that brings it. Deleting it in a later one saves nothing.
    pub layer: Option<LayerIndex>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum WasteKind {
    /// CUDA libraries whose every user gets another copy, such as the one at `instead`.
    UnusedCuda {
        instead: String,
        is_in_wheels: bool,
    },
    PackageCache {
        manager: String,
        advice: String,
    },
    DeletedLater {
        deleted_by: usize,
    },
}

pub fn find(analysis: &Analysis) -> Vec<Waste> {
    let mut all = unused_cuda(analysis);
    all.extend(analysis.index.tables.package_caches.iter().map(|row| cache(analysis, row)));
    for (deleted_by, buried) in analysis.index.image.buried.iter().enumerate() {
        let (_, path, layer) = buried.largest.clone();
        let kind = WasteKind::DeletedLater { deleted_by };
        all.push(Waste { kind, bytes: buried.bytes, paths: vec![path], layer });
    }
    all.retain(|waste| waste.bytes >= LEAST_BYTES);
    all.sort_by_key(|waste| Reverse(waste.bytes));
    all
}

/// A library is only called unused if no process loads it, however unlikely, and some process loads
/// another file of the same soname.
fn unused_cuda(analysis: &Analysis) -> Vec<Waste> {
    let index = analysis.index;
    let is_cudas = |name: &str| index.tables.component(path::file_name(name)).is_some();
    let (mut used, mut winners) = (FxHashSet::default(), BTreeMap::new());
    // Each of NVIDIA's libraries is also loaded by itself, only to be checked.
    for run in analysis.runs.iter().filter(|run| !is_cudas(&run.root)) {
        for (_, loaded) in run.reached() {
            if used.insert(Arc::as_ptr(&loaded.object)) && is_cudas(loaded.soname()) {
                winners.entry(loaded.soname()).or_insert(&loaded.real);
            }
        }
    }
    let mut groups: BTreeMap<_, Waste> = BTreeMap::new();
    let mut counted = FxHashSet::default();
    for file in index.survey.files.iter().filter(|file| !used.contains(&Arc::as_ptr(&file.object)))
    {
        let Some(winner) = file.object.soname.as_deref().and_then(|it| winners.get(it)) else {
            continue;
        };
        // A vendor's tool finds its private copy in ways that are not followed.
        if index.is_set_apart(&file.path) {
            continue;
        }
        let layer = index.image.tree.entry(&file.path).and_then(|node| node.layer);
        let is_in_wheels = path::is_in_site(&file.path);
        let waste = groups.entry((layer, is_in_wheels)).or_insert_with(|| Waste {
            kind: WasteKind::UnusedCuda { instead: (*winner).clone(), is_in_wheels },
            bytes: 0,
            paths: Vec::new(),
            layer,
        });
        waste.paths.push(file.path.clone());
        if counted.insert(Arc::as_ptr(&file.object)) {
            waste.bytes += file.object.size;
        }
    }
    groups.into_values().collect()
}

fn cache(analysis: &Analysis, row: &PackageCache) -> Waste {
    let (tree, prefixes) = (&analysis.index.image.tree, &analysis.index.survey.conda_prefixes);
    let mut patterns = Vec::new();
    for dir in &row.dirs {
        if let Some(rest) = dir.strip_prefix('~') {
            patterns.extend(["/root", "/home/*"].map(|home| format!("{home}{rest}")));
        } else if let Some(rest) = dir.strip_prefix("{conda}") {
            patterns.extend(prefixes.iter().map(|prefix| escape(prefix) + rest));
        } else {
            patterns.push(dir.clone());
        }
    }
    let (mut by_layer, mut paths) = (BTreeMap::<_, u64>::new(), Vec::new());
    for mut dir in patterns.iter().flat_map(|pattern| tree.glob(pattern)) {
        let Some(node) = tree.entry(&dir) else { continue };
        node.walk(&mut dir, &mut |_, file: &Node| {
            let bytes = by_layer.entry(file.layer).or_default();
            *bytes = bytes.saturating_add(file.size);
        });
        paths.push(dir);
    }
    Waste {
        kind: WasteKind::PackageCache { manager: row.manager.clone(), advice: row.advice.clone() },
        bytes: by_layer.values().fold(0, |sum, bytes| sum.saturating_add(*bytes)),
        paths,
        layer: by_layer.into_iter().max_by_key(|(_, bytes)| *bytes).and_then(|(layer, _)| layer),
    }
}
