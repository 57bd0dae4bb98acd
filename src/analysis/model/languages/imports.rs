//! Walks an application's imports, in any language that has a `Search`.
//!
//! The application's own code is followed into its functions and conditions. Installed code is only
//! followed where it is sure to go, since packages are full of imports for other systems and uses.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::invocation::Invocation;
use super::shortfall::{Misfit, ShortfallKind};
use crate::graph::{Basis, Bound, Doubt, Fault, Gap, GapCause, Node, NodeId, Site, Step, When};
use crate::launch::Sought;
use facts::base::path;
use facts::code::{self, Import, Language, Outline, Wanted};
use facts::image::Tree;
use loader::Mode;

/// What an import finds.
pub enum Target {
    /// The real path of a file, whose own imports come next.
    Source(String),
    /// A path or a soname for the loader.
    Native(String),
    /// A package with no native code that fits. The file is the nearest to fitting.
    Unfit {
        package: String,
        file: Option<String>,
        misfit: Misfit,
    },
    Absent(Absence),
    /// It is part of the interpreter, or it cannot be known.
    Nothing,
}

#[derive(Default)]
pub struct Absence {
    /// The paths at which it would be found.
    pub places: Vec<String>,
    pub doubt: Option<Doubt>,
}

/// How one language finds what is imported.
pub trait Search {
    /// How native modules are opened.
    const MODE: Mode;
    /// The start of the soname of the library that opens them, if it is not the program.
    const OPENER: Option<&str> = None;

    /// `from` is the importing file, or stands for one in the working directory.
    fn find(&mut self, import: &Import, from: &str) -> Target;

    /// What a path calls the installed file: the name of its package.
    fn package_of(&self, file: &str) -> Option<String>;

    /// Whether some search path could lead to what `find` did not find.
    fn may_be_elsewhere(&mut self, _import: &Import) -> bool {
        true
    }

    /// The packages that the one with this file depends on, and that are not there. `None` if it
    /// is not known what it depends on.
    fn absent_dependencies(&mut self, _file: &str) -> Option<Vec<String>> {
        None
    }

    /// The imports that a file implies, besides those of its outline. They come last.
    fn implied(&mut self, _file: &str, _outline: &Outline) -> Vec<Import> {
        Vec::new()
    }
}

impl Target {
    pub fn absent_at(places: Vec<String>) -> Self {
        Self::Absent(Absence { places, doubt: None })
    }

    /// A source file that is named by its whole path.
    pub fn file(tree: &Tree, file: String) -> Self {
        match tree.resolve(&file) {
            Ok(found) => Self::Source(found.path),
            Err(_) => Self::absent_at(vec![tree.real_path(&file)]),
        }
    }
}

/// An import that a row or an option makes, at no line.
pub fn unwritten(wanted: Wanted, name: &str, when: When) -> Import {
    Import { wanted, name: name.to_owned(), line: 0, when, is_fallback: false }
}

/// A file whose imports are being followed.
struct Unit {
    file: Arc<str>,
    node: NodeId,
    is_own: bool,
    /// The next is last.
    left: Vec<Import>,
}

pub struct Walk<'w, 'i, 'a, S> {
    invocation: &'w mut Invocation<'i, 'a>,
    search: S,
    /// By real path or soname.
    nodes: FxHashMap<String, NodeId>,
    /// The first line of the application's own that changed the search. It may install things too.
    hook: Option<Site>,
    /// The first of installed code.
    installed_hook: Option<Site>,
    /// The installed packages whose files have been got to.
    packages: FxHashSet<String>,
}

impl<'w, 'i, 'a, S: Search> Walk<'w, 'i, 'a, S> {
    pub fn new(invocation: &'w mut Invocation<'i, 'a>, search: S) -> Self {
        let nodes = FxHashMap::default();
        Self {
            invocation,
            search,
            nodes,
            hook: None,
            installed_hook: None,
            packages: FxHashSet::default(),
        }
    }

    /// Follows the interpreter's own imports, then `first`, and then the command's code or `main`.
    /// Returns the node of each file that it got to.
    pub fn run(mut self, first: Vec<Import>, main: Option<String>) -> FxHashMap<String, NodeId> {
        let Invocation { row, line, node, .. } = &*self.invocation;
        let (row, node, code) = (*row, *node, line.code.clone());
        let defaults = row.default_imports.iter();
        // Where nothing starts the interpreter, its search path may be set by whatever will.
        let defaults = defaults.filter(|_| self.invocation.is_started());
        let mut left: Vec<_> =
            defaults.map(|it| unwritten(Wanted::Module, it, When::Unchecked)).collect();
        left.extend(first);
        let is_followed = !line.is_unfollowed;
        let preloads = line.options.values(&row.import_options).filter(|_| is_followed);
        left.extend(preloads.map(|name| unwritten(Wanted::Module, name, When::Always)));
        let file: Arc<str> =
            format!("{}/(command line)", self.invocation.environ.cwd.trim_end_matches('/')).into();
        if let Some(code) = code.as_ref()
            && is_followed
        {
            let outline = code::read(row.language, code.as_bytes());
            self.hook = outline.changes_search.map(|line| Site { file: Arc::clone(&file), line });
            if outline.starts_program.is_some() {
                self.invocation.add_gap(node, Gap::new(GapCause::ComputedCommand, None));
            }
            left.extend(outline.imports);
        }
        left.reverse();
        self.follow(Unit { file, node, is_own: true, left });

        if is_followed && code.is_some() {
            self.invocation.end_at(node);
        }
        let Some(main) = main.filter(|_| is_followed) else { return self.nodes };
        let (main_node, unit) = self.enter(&main);
        self.invocation.graph.link(node, main_node, Step::SURE);
        if let Some(unit) = unit {
            self.follow(unit);
        }
        self.invocation.end_at(main_node);
        self.mark_unreached_arguments(main_node, &main);
        self.nodes
    }

    /// A tool may run the code that it is given, or that lies where it starts.
    fn mark_unreached_arguments(&mut self, tool: NodeId, file: &str) {
        let language = self.invocation.row.language;
        if self.search.package_of(file).is_none() && !self.invocation.row.installed.matches(file) {
            return;
        }
        for word in self.invocation.line.operands.clone().into_iter().skip(1) {
            let Some(file) = self.invocation.absolute(&word) else { continue };
            let file = self.invocation.tree.real_path(&file);
            let is_code = Language::of_file(&word) == Some(language) || word.ends_with(".ts");
            if !is_code || self.nodes.contains_key(&file) {
                continue;
            }
            let gap = Gap::new(GapCause::UnreachedArgument(word), None);
            let content = self.invocation.tree.node(&file).and_then(|node| node.content());
            if content.and_then(|content| content.code()).is_none() {
                self.invocation.add_gap(tool, gap);
                continue;
            }
            // That file is all that lies behind the gap, and the tool may only read it.
            let gap = self.invocation.graph.add_gap(tool, gap.within(Bound::Choices), Step::SURE);
            let (node, unit) = self.enter(&file);
            self.invocation.graph.link(gap, node, Step::read(When::Guarded));
            if let Some(unit) = unit {
                self.follow(unit);
            }
        }
    }

    /// Installed code is only followed where it is sure to go. The rest stays within its package
    /// and what that depends on, if something says what that is.
    fn mark_package(&mut self, node: NodeId, file: &str) {
        let gap = |cause| Gap::new(cause, None);
        let is_packaged = !self.invocation.context.index.packages.covering(file).is_empty();
        match self.search.absent_dependencies(file).filter(|_| !is_packaged) {
            Some(absent) => {
                for name in absent {
                    self.invocation.add_gap(node, gap(GapCause::AbsentDependency(name)));
                }
            }
            None => self.invocation.add_unread(node, file, GapCause::DeferredImports),
        }
    }

    /// The file's node, and what is to be followed of it if it is new.
    fn enter(&mut self, file: &str) -> (NodeId, Option<Unit>) {
        if let Some(&node) = self.nodes.get(file) {
            return (node, None);
        }
        let package = self.search.package_of(file);
        let is_own = package.is_none() && !self.invocation.row.installed.matches(file);
        let own_name = || path::file_name(file).to_owned();
        let name = package.unwrap_or_else(own_name);
        let node = self.invocation.graph.add(Node::Code(name.as_str().into()));
        self.invocation.graph.set_file(node, file.into());
        tracing::debug!(file, "import");
        if !is_own && self.packages.insert(name) {
            self.mark_package(node, file);
        }
        self.nodes.insert(file.to_owned(), node);

        let content = self.invocation.tree.node(file).and_then(|node| node.content());
        let (nothing, file) = (Outline::default(), Arc::<str>::from(file));
        let outline = content.and_then(|content| content.code());
        let is_unread =
            outline.is_none_or(|it| it.is_cut) && content.and_then(|it| it.text()) != Some("");
        if is_own && is_unread && !file.ends_with(".json") {
            self.invocation.add_unread(node, &file, GapCause::UnreadWork);
        }
        let outline = outline.unwrap_or(&nothing);
        if let Some(line) = outline.starts_program
            && is_own
        {
            let site = Site { file: Arc::clone(&file), line };
            self.invocation.add_gap(node, Gap::new(GapCause::ComputedCommand, Some(site)));
        }
        if let Some(line) = outline.changes_search {
            let hook = if is_own { &mut self.hook } else { &mut self.installed_hook };
            hook.get_or_insert_with(|| Site { file: Arc::clone(&file), line });
        }
        let mut left = outline.imports.clone();
        left.extend(self.search.implied(&file, outline));
        left.reverse();
        (node, Some(Unit { file, node, is_own, left }))
    }

    /// Depth first, as the interpreter goes. A chain of imports may be deeper than any stack.
    fn follow(&mut self, first: Unit) {
        let mut units = vec![first];
        while let Some(unit) = units.last_mut() {
            let Some(import) = unit.left.pop() else {
                units.pop();
                continue;
            };
            let fallback = unit.left.pop_if(|next| next.is_fallback);
            let least = if unit.is_own { When::OnUse } else { When::Unchecked };
            if import.when <= least {
                let next = self.take(unit, &import, fallback.as_ref());
                units.extend(next);
            }
        }
    }

    fn take(&mut self, unit: &Unit, import: &Import, fallback: Option<&Import>) -> Option<Unit> {
        let site =
            (import.line > 0).then(|| Site { file: Arc::clone(&unit.file), line: import.line });
        let mut step = Step { when: import.when, basis: Basis::Read(site.clone()) };
        if import.wanted == Wanted::Computed {
            if unit.is_own {
                self.invocation.add_gap(unit.node, Gap::new(GapCause::ComputedRequire, site));
            }
            return None;
        }
        let (mut import, mut target) = (import, self.search.find(import, &unit.file));
        if let Some(fallback) = fallback {
            let other = match fallback.wanted {
                Wanted::Computed => Target::Nothing,
                _ => self.search.find(fallback, &unit.file),
            };
            match (&target, &other) {
                (Target::Absent(_), _) => (import, target) = (fallback, other),
                (_, Target::Absent(_)) => {}
                _ => step.when = When::Guarded,
            }
        }
        let fault = Fault { step: step.clone(), ..Fault::at(unit.node) };
        let (node, next) = match target {
            Target::Source(file) => self.enter(&file),
            Target::Native(name) => (self.load(name), None),
            Target::Unfit { package, file, misfit } => {
                let fault = fault.wanting(file.as_ref().unwrap_or(&package));
                self.invocation.report(
                    fault,
                    file.as_deref(),
                    ShortfallKind::Native { package, misfit },
                );
                return None;
            }
            Target::Absent(absence) => {
                self.report_absent(unit, import, fault, absence);
                return None;
            }
            Target::Nothing => return None,
        };
        self.invocation.graph.link(unit.node, node, step);
        next
    }

    fn load(&mut self, name: String) -> NodeId {
        let invocation = &mut *self.invocation;
        *self.nodes.entry(name).or_insert_with_key(|name| invocation.load(name, S::OPENER, S::MODE))
    }

    fn report_absent(&mut self, unit: &Unit, import: &Import, fault: Fault, absence: Absence) {
        let Absence { places, doubt } = absence;
        let is_file = matches!(import.wanted, Wanted::Beside | Wanted::File)
            || import.name.starts_with(['.', '/']);
        let sought = if unit.is_own && is_file { Sought::OwnFile } else { Sought::Installed };
        let invocation = &mut *self.invocation;
        let is_unknown = !is_file && invocation.places().has_unknown(&invocation.row.search);
        let doubt = doubt
            .or_else(|| invocation.doubt_of_absence(&places, sought))
            .or_else(|| is_unknown.then(|| Doubt::UnknownVariable("a search path".to_owned())))
            .or_else(|| {
                let installed = self.installed_hook.clone();
                let hook = self.hook.clone();
                let hook =
                    hook.or_else(|| installed.filter(|_| self.search.may_be_elsewhere(import)));
                hook.filter(|_| import.wanted != Wanted::Beside).map(Doubt::ChangedSearch)
            });
        // A file is known by its path, since `./util` means another one in each directory.
        let name = places.first().filter(|_| is_file).unwrap_or(&import.name).clone();
        let file = invocation.tree.exists(&unit.file).then_some(&*unit.file);
        invocation.report(
            fault.wanting(&name).unless(doubt),
            file,
            ShortfallKind::Module { name, places },
        );
    }
}

/// The file that the command runs, unless it runs code of its own or nothing that is followed.
pub fn main_file(invocation: &mut Invocation) -> Option<String> {
    let line = &invocation.line;
    let name = line
        .operands
        .first()
        .filter(|name| line.code.is_none() && !line.is_unfollowed && *name != "-")?;
    invocation.main_file(&name.clone())
}
