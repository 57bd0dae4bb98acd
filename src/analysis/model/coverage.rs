//! What an image is for, and how far that was followed.

use anyhow::{Result, bail};
use rustc_hash::FxHashSet;

use super::analysis::Analysis;
use super::context::GpuIntent;
use super::gaps::Stop;
use crate::deployment::Role;
use crate::finding::unique;
use crate::graph::{Hop, ImageKind, Node, Paths, Purpose};
use crate::launch::Outcome;
use facts::base::path;

#[derive(Clone, Debug)]
pub struct Coverage {
    pub kind: ImageKind,
    pub is_meant_for_gpu: bool,
    /// It is a wheel or a single file.
    pub is_loose: bool,
    /// From the entry point to where following it ended.
    pub main: Vec<Hop>,
    /// Why there is no application.
    pub stop: Option<Stop>,
    /// The commands and libraries that the user named.
    pub stated: Vec<String>,
    /// What the entry point and those cannot work without.
    pub python_modules: usize,
    /// The source files and packages of other languages.
    pub source_files: usize,
    pub elf_files: usize,
    /// Commands beside the main one of which it is not known what they start.
    pub unknown_commands: usize,
    /// The programs and packages that must work besides.
    pub chosen: Vec<String>,
    /// The health check, the probes and the like that were followed.
    pub sides: Vec<Role>,
    pub gpu_packages: usize,
}

impl Coverage {
    /// It fails if a limit hid a part of what the entry point is sure to import.
    pub fn of(analysis: &Analysis, paths: &Paths) -> Result<Self> {
        for environment in &analysis.pythons.environments {
            for (node, file, cut) in &environment.cut_modules {
                if paths.is_sure_from_entry(*node) {
                    bail!("the entry point imports {file}, which is past the limit of {cut}");
                }
            }
        }
        let (mut python_modules, mut source_files, mut elf_files) = (0, 0, FxHashSet::default());
        for (id, node) in analysis.graph.nodes() {
            match node {
                _ if !paths.is_sure_from_entry(id) => {}
                Node::Module(..) => python_modules += 1,
                Node::Code(_) => source_files += 1,
                Node::Object(loaded) if loaded.object.stand_in.is_none() => {
                    elf_files.insert(&loaded.real);
                }
                _ => {}
            }
        }
        let mut unknown_commands = 0;
        for (id, command) in analysis.entry.launch.iter() {
            let is_end = analysis.entry.launch.ends.contains(&id);
            if matches!(command.outcome, Outcome::Unknown(_)) && !is_end {
                unknown_commands += 1;
            }
        }
        let graph = &analysis.graph;
        let waiting = analysis.ends.iter().find(|end| end.stop == Some(Stop::Interactive));
        let stopped = || analysis.ends.iter().find(|end| end.stop.is_some());
        let end = waiting.or_else(stopped).or(analysis.ends.first());
        let is_toolbox = graph.kind == ImageKind::Toolbox;
        Ok(Self {
            kind: graph.kind,
            is_loose: analysis.index.image.origin.kind.is_loose(),
            is_meant_for_gpu: analysis.gpu_intent != GpuIntent::None,
            main: end.map(|end| paths.to(end.node)).unwrap_or_default(),
            stop: end.map_or(Some(Stop::NoEntryPoint), |end| end.stop.clone()),
            stated: analysis.index.options.entries.to_vec(),
            python_modules,
            source_files,
            elf_files: elf_files.len(),
            unknown_commands,
            chosen: if is_toolbox { root_names(analysis, Purpose::Chosen) } else { Vec::new() },
            sides: unique(analysis.entry.launch.sides.iter().map(|(role, _)| role.clone())),
            gpu_packages: root_names(analysis, Purpose::GpuPath).len(),
        })
    }
}

/// The programs and packages with this purpose, however many nodes each has.
fn root_names(analysis: &Analysis, purpose: Purpose) -> Vec<String> {
    let graph = &analysis.graph;
    let mut roots: FxHashSet<_> = graph.roots(purpose).collect();
    for (_, dist) in analysis.pythons.dists() {
        roots.remove(&dist.nodes.called);
    }
    // A package of several programs is named by the first of them.
    for (any, choice) in graph.choices() {
        if roots.remove(&any) {
            roots.insert(choice);
        }
    }
    let name = |root| match &graph[root] {
        Node::Package(name) | Node::Code(name) | Node::Module(name, _) => name.to_string(),
        Node::Command(name) | Node::File(name) => path::file_name(name).to_owned(),
        _ => path::file_name(graph.file(root).unwrap_or("a package")).to_owned(),
    };
    let mut names: Vec<_> = roots.into_iter().map(name).collect();
    names.sort();
    names
}
