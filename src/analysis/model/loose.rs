//! A wheel or a single ELF file, of which only the GPU code is judged.
//!
//! What it is linked to is its future environment's to supply, so each file stands alone.

use super::context::LoadContext;
use super::load::{Load, RootKind};
use super::run::Run;
use crate::graph::{Graph, Purpose};

pub fn run(context: LoadContext, graph: &mut Graph) -> Vec<Run> {
    let (index, mut runs) = (context.index, Vec::new());
    for file in index.survey.files.iter().filter(|file| !index.is_extra(&file.path)) {
        let Some(process) = context.loader.hold(&file.path, context.environ) else { continue };
        let mut load = Load::program(process);
        load.kind = RootKind::Loose;
        let run = Run::new(load, graph);
        graph.root(run.node, Purpose::Stated);
        runs.push(run);
    }
    runs
}
