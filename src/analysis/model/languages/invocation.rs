//! One start of an interpreter: its process, and what following it adds to the graph.

use std::sync::Arc;

use super::command_line::CommandLine;
use super::shortfall::{Shortfall, ShortfallKind};
use crate::graph::{Bound, Doubt, Fault, Gap, GapCause, Graph, NodeId, Step};
use crate::launch::{Changes, Places, Sought, Start};
use crate::model::context::LoadContext;
use crate::model::gaps::{End, Stop};
use crate::model::load::{Load, RootKind};
use crate::model::run::Run;
use crate::model::{dlopen, load_rows};
use crate::tables::{ApplicationKind, Interpreter};
use facts::base::path;
use facts::base::text::is_known;
use facts::image::Tree;
use loader::{Environ, Mode, Process};

/// What came of following all the interpreters.
#[derive(Default)]
pub struct Found {
    pub runs: Vec<Run>,
    pub shortfalls: Vec<Shortfall>,
}

pub struct Invocation<'i, 'a> {
    pub context: LoadContext<'i, 'a>,
    pub tree: &'i Tree,
    pub row: &'a Interpreter,
    /// The real path of the interpreter.
    pub program: &'i str,
    pub environ: &'i Arc<Environ>,
    pub line: CommandLine,
    /// That of the command, or of the program if nothing starts it.
    pub node: NodeId,
    /// With all that has been loaded so far.
    pub process: Process,
    pub graph: &'i mut Graph,
    start: Option<&'i Start>,
    found: &'i mut Found,
    /// `None` until the application has been got to.
    pub end: Option<End>,
}

impl<'i, 'a> Invocation<'i, 'a> {
    pub fn new(
        context: LoadContext<'i, 'a>,
        row: &'a Interpreter,
        host: &'i Run,
        (node, start): (NodeId, Option<&'i Start>),
        line: CommandLine,
        graph: &'i mut Graph,
        found: &'i mut Found,
    ) -> Self {
        let (tree, process) = (context.container.tree, host.process.clone());
        let (program, environ) = (&host.root, &host.process.environ);
        Self {
            context,
            tree,
            row,
            program,
            environ,
            line,
            node,
            process,
            graph,
            start,
            found,
            end: None,
        }
    }

    pub fn is_started(&self) -> bool {
        self.start.is_some()
    }

    pub fn places(&self) -> Places<'i> {
        Places::new(self.context.container, self.environ, self.program)
    }

    /// The directory above that of the interpreter.
    pub fn prefix(&self) -> &'i str {
        path::parent(path::parent(self.program))
    }

    /// A path from the command line. `None` if the working directory is unknown.
    pub fn absolute(&self, name: &str) -> Option<String> {
        let file = path::join(&self.environ.cwd, name);
        is_known(&file).then(|| self.tree.real_name(&path::clean(&file)))
    }

    /// Loads a library or a native module, and returns its node. Nothing leads to that yet.
    /// `searcher` starts the soname of the library whose run path is used.
    pub fn load(&mut self, name: &str, searcher: Option<&str>, mode: Mode) -> NodeId {
        let mut load = Load::inside(self.process.clone(), name, RootKind::Opened);
        let mut objects = self.process.objects.iter();
        let searcher =
            searcher.and_then(|stem| objects.position(|it| it.soname().starts_with(stem)));
        load.open_root_through(self.context.loader, searcher.unwrap_or(0), mode);
        let load = dlopen::finish(self.context, load);
        self.keep(load)
    }

    /// Loads what the rows say that such an application opens, as a need of `file`.
    pub fn load_companions(&mut self, file: &str, kinds: &[ApplicationKind], home: &str) {
        let mut load = Load::inside(self.process.clone(), file, RootKind::Opened);
        for &kind in kinds {
            load_rows::open_for_application(self.context, &mut load, kind, home);
        }
        let node = self.keep(dlopen::finish(self.context, load));
        self.graph.link(self.node, node, Step::SURE);
    }

    /// Adds a finished load to the graph, and goes on with its process.
    pub fn keep(&mut self, load: Load) -> NodeId {
        self.process = load.process.clone();
        let run = Run::new(load, self.graph);
        let node = run.node;
        self.found.runs.push(run);
        node
    }

    pub fn report(&mut self, fault: Fault, file: Option<&str>, kind: ShortfallKind) {
        let (language, file) = (self.row.language, file.map(str::to_owned));
        self.found.shortfalls.push(Shortfall { language, fault, file, kind });
    }

    /// Notes that the application is the code at this node.
    pub fn end_at(&mut self, main: NodeId) {
        self.end = Some(End { node: main, stop: None });
    }

    /// Notes that the code at a node is not read. If a package has brought its file, that package
    /// and those that it depends on are all that can lie behind.
    pub fn add_unread(&mut self, node: NodeId, file: &str, cause: GapCause) {
        let is_packaged = !self.context.index.packages.covering(file).is_empty();
        let bound = if is_packaged { Bound::Package } else { Bound::Unknown };
        self.add_gap(node, Gap::new(cause, None).within(bound));
    }

    pub fn add_gap(&mut self, node: NodeId, gap: Gap) {
        // What a task runner does is in its row.
        if !self.start.is_some_and(|start| start.is_handed_over) {
            self.graph.add_gap(node, gap, Step::SURE);
        }
    }

    /// The file that the command names. If it is not there, that is reported.
    pub fn main_file(&mut self, name: &str) -> Option<String> {
        let file = self.absolute(name)?;
        if let Ok(found) = self.tree.resolve(&file) {
            return Some(found.path);
        }
        self.report_file(name, &file, ShortfallKind::Script(file.clone()));
        self.end = Some(End { node: self.node, stop: Some(Stop::AbsentApplication(file)) });
        None
    }

    /// A file that an option names, and without which the interpreter stops. Its absence is reported.
    pub fn option_file(&mut self, name: &str) -> Option<String> {
        let file = self.absolute(name)?;
        if let Ok(found) = self.tree.resolve(&file) {
            return Some(found.path);
        }
        // The runtime fills these directories.
        if !["/dev/", "/proc/", "/run/secrets/"].iter().any(|dir| file.starts_with(dir)) {
            self.report_file(
                name,
                &file,
                ShortfallKind::Module { name: file.clone(), places: Vec::new() },
            );
        }
        None
    }

    /// Reports that `file`, which the command calls `name`, is absent or of no use.
    pub fn report_file(&mut self, name: &str, file: &str, kind: ShortfallKind) {
        let shares_host = self.start.is_some_and(|start| start.changes.shares_host());
        let mut doubt = self.doubt_of_absence(&[file.to_owned()], Sought::OwnFile);
        doubt =
            doubt.or((shares_host && !name.starts_with('/')).then_some(Doubt::InUsersDirectory));
        let fault = Fault::at(self.node).wanting(file).unless(doubt);
        self.report(fault, self.tree.exists(file).then_some(file), kind);
    }

    /// Why one of these paths may be there after all when the interpreter starts.
    pub fn doubt_of_absence(&self, places: &[String], sought: Sought) -> Option<Doubt> {
        let (container, unchanged) = (self.context.container, Changes::default());
        let changes = self.start.map_or(&unchanged, |start| &start.changes);
        places.iter().find_map(|place| container.may_appear(changes, place, sought))
    }
}
