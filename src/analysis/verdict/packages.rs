//! The gap that every package in use has: what its code loads by names that were not followed.
//!
//! Behind it lie the package's own programs, libraries and modules, and what it declares that it
//! needs. That is sound if none of those files is gone, each requirement is met, and what compiled
//! code may open can be loaded. Most images have no such flaw anywhere, so the flaws are found
//! first, and only then is it worked out which packages are in use.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{OpenGap, Reason};
use crate::finding::Finding;
use crate::graph::{ImageKind, Likelihood, Node, Paths, When};
use crate::model::{Analysis, may_compute_names, stem_of};
use facts::base::path;
use facts::image::Content;
use facts::packages::{Manager, Package, PackageId, normalised};

pub struct InUse<'u> {
    analysis: &'u Analysis<'u>,
    start: &'u Paths<'u>,
    /// All that the start may get to.
    files: OnceCell<FxHashSet<&'u str>>,
    /// All in use, with what they depend on and what plugs into them.
    packages: OnceCell<FxHashSet<PackageId>>,
    /// The owners of compiled code that may open or start files by computed names. `None` stands
    /// for the author, who owns what no package does.
    openers: OnceCell<FxHashSet<Option<PackageId>>>,
}

impl<'u> InUse<'u> {
    pub fn new(analysis: &'u Analysis<'u>, start: &'u Paths<'u>) -> Self {
        Self {
            analysis,
            start,
            files: OnceCell::new(),
            packages: OnceCell::new(),
            openers: OnceCell::new(),
        }
    }

    /// Whether the start may get to a file, or it lies behind the gap of a package in use or of the
    /// author's compiled code.
    pub fn may_load(&self, file: &str) -> bool {
        match self.analysis.index.packages.covering(file) {
            [] => self.files().contains(file) || self.openers().contains(&None),
            owners => owners.iter().any(|&owner| self.has(owner)),
        }
    }

    pub fn add_gaps(&self, findings: &[Finding], gaps: &mut Vec<OpenGap>) {
        // A finding that is a gap already says more of its cause than a package's list can.
        let mut open = FxHashSet::default();
        for gap in gaps.iter() {
            if let Reason::Finding { rule, subject } = &gap.reason {
                open.insert((*rule, subject));
            }
        }
        let mut told = FxHashSet::default();
        for finding in findings.iter().filter(|it| open.contains(&(it.rule, &it.subject))) {
            told.extend(finding.subjects().map(|subject| key_of(subject)));
        }
        let mut own = self.lost_files(&told);
        own.extend(self.unmet_requirements(&told));
        if gaps.is_empty() && own.is_empty() {
            own.extend(self.unloadable_file());
        }
        gaps.extend(own);
    }

    fn has(&self, package: PackageId) -> bool {
        // Its users may run anything in a toolbox.
        self.analysis.graph.kind == ImageKind::Toolbox
            || self.packages.get_or_init(|| self.find_packages()).contains(&package)
    }

    fn files(&self) -> &FxHashSet<&'u str> {
        let (graph, nodes) = (&self.analysis.graph, self.start.in_order());
        self.files.get_or_init(|| nodes.iter().filter_map(|&id| graph.file(id)).collect())
    }

    fn find_packages(&self) -> FxHashSet<PackageId> {
        let (graph, packages) = (&self.analysis.graph, &self.analysis.index.packages);
        let tree = &self.analysis.tree;
        let mut pending: Vec<PackageId> = Vec::new();
        for file in self.files() {
            pending.extend(packages.covering(file));
        }
        let (mut hosts, mut runs_shell) = (FxHashSet::default(), false);
        for &id in self.start.in_order() {
            match (&graph[id], graph.file(id)) {
                (Node::Command(_) | Node::Interpreter(_), Some(file)) => {
                    // A link such as `ruby` may be of another package than the program behind it.
                    for name in [tree.real_name(file), tree.real_path(file)] {
                        hosts.extend(packages.covering(&name).iter().copied());
                    }
                }
                (Node::Object(loaded), _) if !runs_shell => {
                    runs_shell = loaded.object.imports("system") || loaded.object.imports("popen");
                }
                (Node::Code(_), Some(file)) if !runs_shell => {
                    let outline = tree.node(file).and_then(|node| node.content()?.code());
                    runs_shell = outline.is_some_and(|it| it.starts_program.is_some());
                }
                _ => {}
            }
        }
        let by_name = ByName::new(self.analysis);
        pending.extend(&hosts);
        for (id, package) in packages.iter() {
            // A plug-in depends on its host, and nothing has to declare that it needs a base tool.
            let is_plugin = by_name.needed_by(package).any(|other| hosts.contains(&other));
            // It is not read what the packages of these two depend on.
            let may_be_needed = matches!(package.manager, Manager::Apk | Manager::Rpm);
            if is_plugin || may_be_needed || (runs_shell && package.is_essential) {
                pending.push(id);
            }
        }
        let mut in_use = FxHashSet::default();
        while let Some(id) = pending.pop() {
            if in_use.insert(id) {
                pending.extend(by_name.needed_by(&packages[id]));
            }
        }
        in_use
    }

    fn openers(&self) -> &FxHashSet<Option<PackageId>> {
        self.openers.get_or_init(|| {
            let mut openers = FxHashSet::default();
            for (id, node) in self.analysis.graph.nodes() {
                if let Node::Object(loaded) = node
                    && self.start.likelihood(id) >= Likelihood::Plausible
                    && loaded.object.stand_in.is_none()
                    && may_compute_names(&loaded.object)
                {
                    openers.insert(self.owner_of(&loaded.real));
                }
            }
            openers
        })
    }

    fn owner_of(&self, file: &str) -> Option<PackageId> {
        self.analysis.index.packages.covering(file).first().copied()
    }

    fn lost_files(&self, told: &FxHashSet<String>) -> Vec<OpenGap> {
        let (index, tree) = (self.analysis.index, &self.analysis.tree);
        let mut by_package: BTreeMap<PackageId, Vec<&str>> = BTreeMap::new();
        for (package, file) in index.lost_files() {
            by_package.entry(*package).or_default().push(file);
        }
        let mut quoted = None;
        let mut gaps = Vec::new();
        for (id, mut files) in by_package {
            let package = &index.packages[id];
            // pip leaves another manager's record behind when it replaces that one's package.
            let is_replaced = files.iter().any(|file| file.contains("-info/"));
            if index.packages.is_repackaged(package) {
                continue;
            }
            files.retain(|file| {
                is_code(package, file)
                    && !(is_replaced && package.manager != Manager::Wheel)
                    && tree.entry(file).is_none()
                    && !index.is_extra(file)
            });
            if !files.is_empty() && !self.has(id) {
                let quoted = quoted.get_or_insert_with(|| self.names_in_code());
                files.retain(|file| quoted.contains(&key_of(file)));
            }
            if files.is_empty() || files.iter().any(|file| told.contains(&key_of(file))) {
                continue;
            }
            let files: Vec<_> = files.into_iter().map(str::to_owned).collect();
            let file = files.first().cloned();
            gaps.push(OpenGap::without_path(
                Reason::LostFiles { package: package.label(), files },
                file,
            ));
        }
        gaps
    }

    /// Of the names of all lost files, those that code which the start may get to imports or quotes.
    /// That is how it would name a program or a package that it does not declare.
    fn names_in_code(&self) -> FxHashSet<String> {
        let tree = &self.analysis.tree;
        let lost: FxHashSet<_> =
            self.analysis.index.lost_files().iter().map(|(_, file)| key_of(file)).collect();
        let names_in = |file: &&str| {
            let mut names = Vec::new();
            let mut note = |name: &str| names.extend(lost.get(&key_of(name)).cloned());
            match tree.node(file).and_then(|node| node.content()) {
                Some(Content::Elf(object)) => object.library_strings.iter().for_each(|it| note(it)),
                Some(content) if let Some(module) = content.python() => {
                    module.imports.iter().for_each(|import| note(import.module()));
                    let code = module.code.as_ref().and_then(|code| code.unpack());
                    for quoted in code.unwrap_or_default().split(|byte| b"'\"".contains(byte)) {
                        let word = quoted.split(|byte| *byte == b' ').next().unwrap_or_default();
                        str::from_utf8(word).into_iter().for_each(&mut note);
                    }
                }
                _ => {}
            }
            names
        };
        self.files().par_iter().flat_map_iter(names_in).collect()
    }

    fn unmet_requirements(&self, told: &FxHashSet<String>) -> Vec<OpenGap> {
        let packages = &self.analysis.index.packages;
        let mut unmet: Vec<(PackageId, &str, &str)> = Vec::new();
        let by_name = ByName::new(self.analysis);
        for environment in self.analysis.pythons.main_environments() {
            for wanted in environment.unmet.iter().filter(|_| environment.stranded.is_none()) {
                let mut named = by_name.0.get(&wanted.by.name).into_iter().flatten();
                let is_it = |(_, it): &&(PackageId, &Package)| {
                    it.record.is_some() && environment.sites.contains(&it.root)
                };
                let Some(&(id, package)) = named.find(is_it) else { continue };
                if !packages.is_repackaged(package) {
                    unmet.push((id, &wanted.name, &wanted.requirement));
                }
            }
        }
        for (id, package) in packages.iter().filter(|(_, it)| it.manager != Manager::Wheel) {
            // The names of conda's virtual packages, which stand for the host, start so.
            let needed =
                package.requires.iter().filter(|it| !it.is_extra && !it.name.starts_with("--"));
            for wanted in needed.filter(|it| by_name.find(package, &it.name).next().is_none()) {
                unmet.push((id, &wanted.name, &wanted.line));
            }
        }
        let mut names = FxHashSet::default();
        let mut gaps = Vec::new();
        for (id, name, requirement) in unmet {
            if self.has(id) && !told.contains(&key_of(name)) && names.insert(name) {
                let (package, requirement) = (packages[id].label(), requirement.to_owned());
                let file = packages[id].record.clone();
                gaps.push(OpenGap::without_path(Reason::Unmet { package, requirement }, file));
            }
        }
        gaps
    }

    /// A file that cannot be loaded, beside compiled code of the same owner that may ask for it.
    /// What a wheel's code opens is in the graph already.
    fn unloadable_file(&self) -> Option<OpenGap> {
        let index = self.analysis.index;
        for failure in self.analysis.failures() {
            let (fault, file) = (failure.to_fault(), &failure.run.root);
            if fault.step.when != When::Always || !fault.doubts.is_empty() || index.is_extra(file) {
                continue;
            }
            let owner = self.owner_of(file);
            let is_wheels = owner.is_some_and(|id| index.packages[id].manager == Manager::Wheel);
            let is_own = failure.run.is_broken();
            if !is_wheels
                && is_own
                && !self.analysis.pythons.holds(file)
                && self.openers().contains(&owner)
            {
                let reason = Reason::Unloadable { wanted: fault.wants };
                return Some(OpenGap::without_path(reason, Some(file.clone())));
            }
        }
        None
    }
}

/// The packages by the names under which others ask for them.
struct ByName<'b>(FxHashMap<String, Vec<(PackageId, &'b Package)>>);

impl<'b> ByName<'b> {
    fn new(analysis: &'b Analysis) -> Self {
        let mut packages: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (id, package) in analysis.index.packages.iter() {
            packages.entry(normalised(&package.name)).or_default().push((id, package));
        }
        Self(packages)
    }

    /// Those of this name that could serve a package. A wheel may serve one in any directory.
    fn find(&self, asker: &Package, name: &str) -> impl Iterator<Item = PackageId> {
        let serves = move |(_, other): &&(PackageId, &Package)| {
            other.manager == asker.manager
                && (asker.manager == Manager::Wheel || other.root == asker.root)
        };
        self.0.get(name).into_iter().flatten().filter(serves).map(|(id, _)| *id)
    }

    /// What a package requires or can make use of, as far as that is installed.
    fn needed_by(&self, package: &Package) -> impl Iterator<Item = PackageId> {
        package.requires.iter().flat_map(move |wanted| self.find(package, &wanted.name))
    }
}

/// What a file, a module and a package have in common: `yaml` for `yaml/__init__.py` and for
/// `yaml.loader`, and `libz` for `libz.so.1`.
fn key_of(name: &str) -> String {
    let name = name.strip_suffix("/__init__.py").unwrap_or(name);
    let name = path::file_name(name).split('.').next().unwrap_or_default();
    name.to_lowercase().replace('-', "_")
}

/// Whether a file that a package lists is a program, a library or a module, going by its path.
/// Images are often rid of all else: documents, headers, static libraries and translations.
fn is_code(package: &Package, file: &str) -> bool {
    const ENDINGS: [&str; 11] = [
        ".node",
        ".jar",
        ".dll",
        ".rb",
        ".pm",
        ".pl",
        ".sh",
        ".php",
        ".jl",
        ".rdb",
        "/package.json",
    ];
    let name = path::file_name(file);
    let in_bin = matches!(path::file_name(path::parent(file)), "bin" | "sbin");
    // A wheel's scripts are left behind when it is copied from a build stage, or into another wheel.
    let is_moved = path::below(file, &package.root).is_none_or(|rest| rest.starts_with("bin/"));
    if (package.manager == Manager::Wheel && is_moved) || file.contains("/share/doc/") {
        return false;
    }
    let is_where_programs_are = ["/libexec/", "/lib/"].iter().any(|dir| file.contains(dir))
        && !file.starts_with("/var/")
        && !file.contains("-info/")
        && !file.contains("/__pycache__");
    let is_program = in_bin || (is_where_programs_are && !name.contains('.'));
    path::split_soname(name).is_some()
        || stem_of(name).is_some()
        || ENDINGS.iter().any(|ending| file.ends_with(ending))
        || is_program
}
