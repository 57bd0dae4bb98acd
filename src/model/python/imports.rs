//! The modules of an environment as nodes of the graph, and their imports as edges.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::dist::Dist;
use super::module::{Import, Module, ModuleId, Origin};
use super::modules::Modules;
use crate::base::path;
use crate::graph::{Graph, ModuleKind, Node, NodeId, Site, Step, When};
use crate::image::Certainty;
use crate::model::index::ImageIndex;
use crate::tables::Need;

/// For each top-level name, the positions of the distributions that have files under it.
pub type Tops = BTreeMap<String, BTreeSet<usize>>;

pub struct ImportGraph {
    /// One for each module.
    nodes: Vec<NodeId>,
}

impl ImportGraph {
    pub fn new(modules: &Modules, graph: &mut Graph) -> Self {
        let mut nodes = Vec::with_capacity(modules.all.len());
        for module in &modules.all {
            let kind = match module.origin {
                _ if module.is_native => ModuleKind::Extension,
                Origin::Own => ModuleKind::Own,
                Origin::Installed | Origin::Standard => ModuleKind::Installed,
            };
            nodes.push(graph.add(Node::Module(Arc::clone(&module.name), kind)));
        }
        Self { nodes }
    }

    pub fn node(&self, id: ModuleId) -> NodeId {
        self.nodes[id.0]
    }

    pub fn iter<'m, 'a>(
        &self,
        modules: &'m Modules<'a>,
    ) -> impl Iterator<Item = (&'m Module<'a>, NodeId)> {
        modules.all.iter().zip(self.nodes.iter().copied())
    }

    pub fn link(&self, modules: &Modules, dists: &[Dist], tops: &Tops, graph: &mut Graph) {
        let natives = dists.iter().flat_map(|dist| &dist.natives);
        let needs: FxHashMap<_, _> =
            natives.filter_map(|native| Some((native.node, native.need?))).collect();
        let mut compilers: FxHashMap<&str, Vec<NodeId>> = FxHashMap::default();
        for (top, owners) in tops {
            for dist in owners.iter().map(|&owner| &dists[owner]) {
                if dist.rows.iter().any(|row| !row.tools.is_empty()) {
                    compilers.entry(top).or_default().push(dist.nodes.called);
                }
            }
        }
        for (importer, from) in self.iter(modules) {
            for import in &importer.imports {
                let (imported, to) = (&modules[import.module], self.node(import.module));
                let Some(step) = step(importer, import, imported, needs.get(&to).copied()) else {
                    continue;
                };
                if let Some(called) = compilers.get(imported.top())
                    && importer.top() != imported.top()
                {
                    called.iter().for_each(|&called| graph.link(from, called, step.clone()));
                }
                graph.link(from, to, step);
            }
            let Some(source) = importer.source.filter(|source| !source.calls.is_empty()) else {
                continue;
            };
            for dist in dists {
                let mut functions = dist.rows.iter().flat_map(|row| &row.compiles_for);
                if functions.any(|name| source.calls.iter().any(|call| **call == **name)) {
                    graph.link(from, dist.nodes.called, Step::row(When::OnUse));
                }
            }
        }
    }

    /// Leads each sure import that finds nothing to the stranded site that has its module.
    pub fn link_to_stranded(
        &self,
        index: &ImageIndex,
        modules: &Modules,
        sites: &[(String, NodeId)],
        graph: &mut Graph,
    ) {
        for (site, stranded) in sites {
            for (module, node) in self.iter(modules) {
                for (top, line) in &module.not_found {
                    let base = path::join(site, top);
                    if index.image.tree.exists(&base)
                        || index.image.tree.exists(&format!("{base}.py"))
                    {
                        let site = Site { file: Arc::clone(&module.file), line: *line };
                        graph.link(node, *stranded, Step::at(When::Always, site));
                    }
                }
            }
        }
    }
}

/// `need` is what a row says of the imported extension. `None` if the import does not happen.
fn step(importer: &Module, import: &Import, imported: &Module, need: Option<Need>) -> Option<Step> {
    // The standard library's lazy imports lead all over itself, and show nothing that the image uses.
    if importer.origin == Origin::Standard && import.certainty != Certainty::Always {
        return None;
    }
    let is_own_extension = imported.is_native && importer.top() == imported.top();
    let when = when(importer, import.certainty, is_own_extension)?;
    let site = import.line.map(|line| Site { file: Arc::clone(&importer.file), line });
    let step = site.map_or(Step::read(when), |site| Step::at(when, site));
    // A row knows better than the package's own statements, but not better than the application's.
    Some(match need {
        Some(need) if importer.origin != Origin::Own => step.and(&need.step()),
        _ => step,
    })
}

/// When a statement of a module is run. `is_for_own_file` if it loads a native file of its package.
pub fn when(module: &Module, certainty: Certainty, is_for_own_file: bool) -> Option<When> {
    match certainty {
        Certainty::Always => Some(When::Always),
        Certainty::AsMain => None,
        // The application's functions are there to be called. A library's mostly serve features that
        // this application does not use, such as a Tk back end or a bridge to another framework.
        Certainty::Deferred if module.origin == Origin::Own || is_for_own_file => Some(When::OnUse),
        Certainty::Deferred | Certainty::Guarded => Some(When::Guarded),
    }
}
