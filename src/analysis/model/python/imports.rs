//! The modules of an environment as nodes of the graph, and their needs as edges.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::dist::Dist;
use super::environment::Missed;
use super::module::{Module, top_of};
use super::modules::Modules;
use super::need::{Absent, ModuleId, Need, Origin, Target};
use crate::graph::{Basis, Gap, GapCause, Graph, ModuleKind, Node, NodeId, Step, When};
use crate::model::index::ImageIndex;
use facts::base::path;

/// For each top-level name, the positions of the distributions that have files under it.
pub type Tops = BTreeMap<String, BTreeSet<usize>>;

#[derive(Default)]
pub struct ImportGraph {
    /// One for each module.
    nodes: Vec<NodeId>,
}

impl ImportGraph {
    /// Adds a node for each module that has none yet.
    pub fn add_nodes(&mut self, modules: &Modules, graph: &mut Graph) {
        for module in &modules.all[self.nodes.len()..] {
            if let Some(gap) = &module.gap {
                self.nodes.push(graph.add(Node::Gap(Arc::clone(gap))));
                continue;
            }
            let kind = match module.origin {
                _ if module.is_native => ModuleKind::Extension,
                Origin::Own => ModuleKind::Own,
                Origin::Installed | Origin::Standard => ModuleKind::Installed,
            };
            self.nodes.push(graph.add(Node::Module(Arc::clone(&module.name), kind)));
        }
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

    /// `mains` are the modules that commands run.
    pub fn link(
        &self,
        modules: &Modules,
        dists: &[Dist],
        tops: &Tops,
        mains: &[ModuleId],
        graph: &mut Graph,
    ) {
        let natives = dists.iter().flat_map(|dist| &dist.natives);
        let by_rows: FxHashMap<_, _> =
            natives.filter_map(|native| Some((native.node, native.need?))).collect();
        let mut callees: FxHashMap<&str, Vec<NodeId>> = FxHashMap::default();
        for (top, owners) in tops {
            for dist in owners.iter().map(|&owner| &dists[owner]) {
                if dist.needs_more_when_called() {
                    callees.entry(top).or_default().push(dist.nodes.called);
                }
            }
        }
        for (importer, from) in self.iter(modules) {
            // A namespace package is a directory, and nothing of it is loaded.
            let is_loaded =
                importer.source.is_some() || importer.is_native || importer.file.contains(".py");
            if importer.is_importable && is_loaded {
                graph.set_file(from, Arc::clone(&importer.file));
            }
            if importer.cut.is_some() {
                graph.add_gap(from, Gap::new(GapCause::PastLimit, None), Step::SURE);
            }
            for (id, need) in importer.imports() {
                let (imported, to) = (&modules[id], self.node(id));
                let Some(step) = step(importer, need, imported, by_rows.get(&to).copied()) else {
                    continue;
                };
                if importer.top() != imported.top() {
                    // A library may import such a package for a few of its features.
                    let is_applications = importer.origin == Origin::Own;
                    let when = if is_applications { When::Always } else { When::OnUse };
                    for &called in callees.get(imported.top()).into_iter().flatten() {
                        graph.link(from, called, step.clone().and(&Step::row(when)));
                    }
                }
                graph.link(from, to, step);
            }
            for need in &importer.needs {
                let Target::Call(function) = &need.target else { continue };
                let step =
                    Step { when: when(need, false).min(When::OnUse), basis: need.basis.clone() };
                for (name, call) in dists.iter().flat_map(|dist| &dist.calls) {
                    if *name == &**function {
                        graph.link(from, *call, step.clone());
                    }
                }
            }
        }
        for &main in mains {
            for &called in callees.get(modules[main].top()).into_iter().flatten() {
                graph.link(self.node(main), called, Step::SURE);
            }
        }
    }

    /// What modules need and do not find. A library is ready for the absence of what it is not sure
    /// to import, unless it is a requirement. So is an application that guards the import.
    ///
    /// `is_core` says which modules the import of some package runs. `is_chosen` says the same of the
    /// packages that no other has brought. One that was brought may be meant for those who have more.
    pub fn missed(
        &self,
        index: &ImageIndex,
        modules: &Modules,
        is_core: &[bool],
        is_chosen: &[bool],
    ) -> Vec<Missed> {
        let mut missed = Vec::new();
        for (position, (module, node)) in self.iter(modules).enumerate() {
            for need in &module.needs {
                let Target::Absent(absence) = &need.target else { continue };
                let file = need.basis.site().map_or(&module.file, |site| &site.file);
                let is_required = need.by == Origin::Installed
                    && absence.kind == Absent::Module
                    && index.requires(file, &absence.name);
                let when = when(need, is_required);
                if when != When::Guarded {
                    let step = Step { when, basis: need.basis.clone() };
                    let (absence, file) = (Arc::clone(absence), Arc::clone(&module.file));
                    let is_undeclared = absence.kind == Absent::Module
                        && !is_required
                        && !absence.name.contains('.');
                    let is_core =
                        if is_undeclared { is_chosen[position] } else { is_core[position] };
                    missed.push(Missed { node, step, absence, file, is_core });
                }
            }
        }
        missed
    }
}

/// Leads each import that a stranded site would have served to that site, which is its cause.
pub fn link_to_stranded(
    index: &ImageIndex,
    missed: &mut Vec<Missed>,
    sites: &[(String, NodeId)],
    graph: &mut Graph,
) {
    for (site, stranded) in sites {
        let has_it = |miss: &mut Missed| {
            let base = path::join(site, top_of(&miss.absence.name));
            let is_module = !miss.absence.name.starts_with('/');
            is_module
                && (index.image.tree.exists(&base)
                    || index.image.tree.exists(&format!("{base}.py")))
        };
        for miss in missed.extract_if(.., has_it) {
            graph.link(miss.node, *stranded, miss.step);
        }
    }
}

/// `by_row` is what a row says of the imported extension. `None` if the import shows nothing.
fn step(importer: &Module, need: &Need, imported: &Module, by_row: Option<When>) -> Option<Step> {
    // The standard library's lazy imports lead all over itself, and show nothing that the image uses.
    if need.by == Origin::Standard && need.when != When::Always && !need.is_run {
        return None;
    }
    let is_own_extension = imported.is_native && importer.top() == imported.top();
    let step = Step { when: when(need, is_own_extension), basis: need.basis.clone() };
    // A row knows better than the package's own statements, but not better than the application's.
    Some(match by_row {
        Some(by_row) if need.by != Origin::Own => step.and(&Step::row(by_row)),
        _ => step,
    })
}

/// `is_relied_on` if a library wants a native file of its own, or something that it requires.
pub fn when(need: &Need, is_relied_on: bool) -> When {
    // The application's functions are there to be called. A library's mostly serve features that
    // this application does not use, such as a Tk back end or a bridge to another framework.
    let is_used = need.by == Origin::Own || is_relied_on || need.follows_exception;
    if need.when == When::OnUse && !is_used && need.basis != Basis::Row {
        When::Guarded
    } else {
        need.when
    }
}
