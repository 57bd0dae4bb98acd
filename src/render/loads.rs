//! What the start loads, as `graph` lists it and as `why` tells the way to one file or module.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::gaps::{self, GapJson};
use super::style::{BOLD, DIM, PLAIN, Page};
use super::{json, path as route, wording};
use analysis::checks::Checked;
use analysis::grading::Hidden;
use analysis::graph::{Fault, Likelihood, Node, NodeId, Paths, Purpose, Site, grade};
use analysis::launch::MODULE_ENTRY;
use analysis::model::Analysis;
use analysis::report::Report;
use analysis::verdict::Verdict;
use facts::base::{path, secrets, text};

/// Deeper levels of the tree are all indented alike.
const MOST_LEVELS: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Program,
    Library,
    Module,
    /// A source file or an archive of another language.
    Code,
}

/// How sure it is that the start needs something.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Certainty {
    Sure,
    Likely,
    Possible,
}

#[derive(Serialize)]
pub struct Load {
    kind: Kind,
    name: String,
    /// With its links resolved.
    path: String,
    certainty: Certainty,
    /// The position of what leads to it.
    from: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<Site>,
}

#[derive(Serialize)]
pub struct Listing<'r> {
    schema_version: u32,
    image: &'r str,
    verdict: Verdict,
    nodes: Vec<Load>,
    gaps: Vec<GapJson>,
    #[serde(skip)]
    report: &'r Report,
}

/// The paths from the entry point and from `--entry` alone.
fn paths_of_command<'g>(analysis: &'g Analysis) -> Paths<'g> {
    Paths::from_roots(&analysis.graph, [], |purpose| purpose <= Purpose::Stated)
}

impl Certainty {
    fn of(likelihood: Likelihood) -> Self {
        match likelihood {
            Likelihood::Sure => Self::Sure,
            Likelihood::Plausible => Self::Likely,
            Likelihood::Possible | Likelihood::Unused => Self::Possible,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Sure => "sure",
            Self::Likely => "likely",
            Self::Possible => "possible",
        }
    }
}

/// A node as a file that gets loaded. `None` for one that is no file.
fn load_of(analysis: &Analysis, paths: &Paths, id: NodeId) -> Option<Load> {
    let (kind, name) = match &analysis.graph[id] {
        Node::Command(name) | Node::Interpreter(name) => (Kind::Program, path::file_name(name)),
        Node::Module(name, _) => (Kind::Module, &**name),
        Node::Code(name) => (Kind::Code, &**name),
        Node::Object(loaded) => (Kind::Library, loaded.soname()),
        _ => return None,
    };
    let at = paths.before(id).and_then(|(_, step)| step.site());
    Some(Load {
        kind,
        name: secrets::hide(name),
        path: secrets::hide(&analysis.tree.real_path(analysis.graph.file(id)?)),
        certainty: Certainty::of(paths.likelihood(id)),
        from: None,
        at: at.map(|site| Site { file: secrets::hide(&site.file).into(), line: site.line }),
    })
}

/// Each file is listed once, under the surest way to it.
pub fn of_start(analysis: &Analysis) -> Vec<Load> {
    let paths = paths_of_command(analysis);
    let mut nodes: Vec<Load> = Vec::new();
    let mut by_file: HashMap<String, usize> = HashMap::new();
    let mut positions: HashMap<NodeId, Option<usize>> = HashMap::new();
    for &id in paths.in_order() {
        let from = paths.before(id).and_then(|(before, _)| positions[&before]);
        let position = load_of(analysis, &paths, id).map(|load| {
            *by_file.entry(load.path.clone()).or_insert_with(|| {
                nodes.push(Load { from, ..load });
                nodes.len() - 1
            })
        });
        positions.insert(id, position.or(from));
    }
    nodes
}

impl<'r> Listing<'r> {
    pub fn new(nodes: Vec<Load>, report: &'r Report) -> Self {
        Self {
            schema_version: json::SCHEMA_VERSION,
            image: &report.origin.reference,
            verdict: report.verdict(),
            nodes,
            gaps: gaps::json(&report.gaps()),
            report,
        }
    }

    /// What is only possible is left out, unless `is_verbose`.
    pub fn text(&self, is_verbose: bool) -> String {
        let mut below: HashMap<Option<usize>, Vec<usize>> = HashMap::new();
        let mut left_out = 0;
        for (position, load) in self.nodes.iter().enumerate().rev() {
            if is_verbose || load.certainty < Certainty::Possible {
                below.entry(load.from).or_default().push(position);
            } else {
                left_out += 1;
            }
        }
        let mut page = Page::default();
        let mut pending: Vec<_> =
            below.remove(&None).into_iter().flatten().map(|it| (it, 0)).collect();
        while let Some((position, level)) = pending.pop() {
            write_load(&mut page, &self.nodes[position], level);
            let children = below.remove(&Some(position)).into_iter().flatten();
            pending.extend(children.map(|child| (child, level + 1)));
        }
        if self.nodes.is_empty() {
            page.line(PLAIN, "the image starts nothing; name a program with --entry");
        } else if left_out > 0 {
            let more = text::count(left_out, "more file");
            page.line(DIM, &format!("and {more} that may be loaded, shown with --verbose"));
        }
        page.line(PLAIN, "");
        page.line(BOLD, &wording::summary(self.report));
        for (label, line) in gaps::lines_of(&self.report.gaps(), usize::MAX) {
            page.field(0, label, PLAIN, &line);
        }
        page.finish()
    }
}

fn write_load(page: &mut Page, load: &Load, level: usize) {
    let indent = "  ".repeat(level.min(MOST_LEVELS));
    page.push(DIM, &format!("{:9}{indent}", load.certainty.name()));
    page.push(BOLD, &load.name).push(PLAIN, &format!("  {}", load.path));
    page.line(DIM, &load.at.as_ref().map(|site| format!("  (at {site})")).unwrap_or_default());
}

/// How the image gets to one file or Python module.
#[derive(Serialize)]
pub struct Way {
    schema_version: u32,
    subject: String,
    /// Whether the image has such a file or module at all.
    exists: bool,
    /// Whether the way starts at the image's command or at `--entry`.
    at_start: bool,
    /// Empty if nothing leads there.
    nodes: Vec<Load>,
    route: Vec<String>,
    caveat: Option<String>,
    hidden: Vec<String>,
}

impl Way {
    /// Whether `why` is to take its argument for a file or a module, rather than for a soname.
    pub fn is_asked_for(analysis: &Analysis, subject: &str) -> bool {
        let is_command =
            |(_, node): (NodeId, &Node)| matches!(node, Node::Command(name) if **name == *subject);
        subject.contains('/')
            || subject.starts_with(MODULE_ENTRY)
            || analysis.graph.nodes().any(is_command)
    }

    pub fn new(analysis: &Analysis, checked: &Checked, subject: &str) -> Self {
        let (graph, tree) = (&analysis.graph, &analysis.tree);
        let module = subject.strip_prefix(MODULE_ENTRY);
        let real = tree.real_path(&path::join(&analysis.environ().cwd, subject));
        let mut candidates = Vec::new();
        for (id, node) in graph.nodes() {
            let is_it = match (module, node, graph.file(id)) {
                (Some(wanted), Node::Module(name, _), Some(_)) => **name == *wanted,
                (None, Node::Command(name), _) if **name == *subject => true,
                (None, _, Some(file)) => tree.real_path(file) == real,
                _ => false,
            };
            candidates.extend(is_it.then_some(id));
        }
        let hidden = hidden(checked, |fault| {
            candidates.contains(&fault.at)
                || fault.wants.as_deref() == Some(module.unwrap_or(&real))
        });
        let start = paths_of_command(analysis);
        let at_start = candidates.iter().any(|&id| start.reaches(id));
        let paths = if at_start { &start } else { &checked.paths };
        let exists = candidates.iter().any(|&id| graph.file(id).is_some())
            || (module.is_none() && tree.exists(&real));
        // Every program is a root of its own, which is no way to it.
        candidates.retain(|&id| {
            paths.reaches(id) && (at_start || paths.purpose(id) <= Purpose::Installed)
        });
        let best = candidates.into_iter().min_by_key(|&id| Reverse(paths.likelihood(id)));
        let mut nodes: Vec<Load> = Vec::new();
        let way: Vec<_> = std::iter::successors(best, |&id| Some(paths.before(id)?.0)).collect();
        for load in way.into_iter().rev().filter_map(|id| load_of(analysis, paths, id)) {
            if nodes.last().is_none_or(|last| last.path != load.path) {
                nodes.push(Load { from: nodes.len().checked_sub(1), ..load });
            }
        }
        // What is absent has no node, but something may ask for it in vain.
        let wanted = Some(module.unwrap_or(&real));
        let vain = checked.faults.iter().filter(|fault| fault.wants.as_deref() == wanted);
        let grade = match best {
            Some(id) => Some(grade(paths, &Fault::at(id))),
            None => {
                vain.map(|fault| grade(&checked.paths, fault)).min_by_key(|it| Reverse(it.severity))
            }
        };
        Self {
            schema_version: json::SCHEMA_VERSION,
            subject: secrets::hide(subject),
            exists,
            at_start,
            hidden,
            nodes,
            route: grade.as_ref().map(|grade| route::names(&grade.path)).unwrap_or_default(),
            caveat: grade.as_ref().and_then(route::caveat),
        }
    }

    pub fn text(&self) -> String {
        let mut page = Page::default();
        let answer = match self.nodes.last().map(|load| load.certainty) {
            _ if !self.exists && !self.route.is_empty() => "it is asked for, but not in the image",
            None if !self.exists => "it is not in the image, and nothing leads there",
            None => "nothing leads there",
            Some(_) if !self.at_start => "nothing leads there from the image's command",
            Some(Certainty::Sure) => "the start is sure to load it",
            Some(Certainty::Likely) => "the start is likely to load it",
            Some(Certainty::Possible) => "the start may load it",
        };
        page.line(BOLD, &format!("{}: {answer}", self.subject));
        for (level, load) in self.nodes.iter().enumerate() {
            write_load(&mut page, load, level);
        }
        if !self.exists && !self.route.is_empty() {
            page.field(0, "path", PLAIN, &route::line(&self.route));
        }
        if let Some(caveat) = &self.caveat {
            page.field(0, "caveat", PLAIN, caveat);
        }
        self.hidden.iter().for_each(|line| page.field(0, "hidden", PLAIN, line));
        page.finish()
    }
}

/// A sentence for each of these faults that no finding shows.
pub fn hidden(checked: &Checked, is_meant: impl Fn(&Fault) -> bool) -> Vec<String> {
    let mut lines = BTreeSet::new();
    for Hidden { rule, fault, reason } in checked.hidden.iter().filter(|it| is_meant(&it.fault)) {
        let way = route::line(&route::names(&grade(&checked.paths, fault).path));
        lines.insert(secrets::hide(&format!("{rule} at {way} is not reported, since {reason}")));
    }
    lines.into_iter().collect()
}
