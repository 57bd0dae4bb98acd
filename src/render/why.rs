//! One library across the whole image: its copies, its history, and who gets which.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::path as route;
use super::style::{self, BOLD, DIM, PLAIN, Page};
use super::{json, loads, wording};
use analysis::checks;
use analysis::checks::Checked;
use analysis::graph::{Grade, Paths, Severity, grade};
use analysis::model::{Analysis, Run};
use facts::base::{path, text};
use facts::image::{LayerIndex, LayerInfo, Node};
use loader::{Link, Request};

#[derive(Serialize)]
pub struct Story<'a> {
    schema_version: u32,
    soname: &'a str,
    copies: Vec<Copy<'a>>,
    deleted: Vec<Copy<'a>>,
    other_versions: Vec<&'a String>,
    uses: Vec<Use<'a>>,
    hidden: Vec<String>,
}

#[derive(Serialize)]
struct Copy<'a> {
    path: &'a str,
    link_to: Option<&'a str>,
    package: Option<&'a str>,
    added_by: Option<&'a LayerInfo>,
    deleted_by: Option<&'a LayerInfo>,
}

#[derive(Serialize)]
struct Use<'a> {
    /// The copy that wins; null if none is found.
    path: Option<&'a str>,
    through: Option<String>,
    needed_by: BTreeSet<&'a str>,
    roots: BTreeSet<&'a str>,
    /// The surest path to it, and what would make its failure less than an error.
    route: Vec<String>,
    caveat: Option<String>,
    #[serde(skip)]
    grade: Grade,
}

impl<'a> Story<'a> {
    /// A name without a version stands for every version.
    pub fn new(analysis: &'a Analysis, checked: &Checked, soname: &'a str) -> Self {
        let (index, image) = (analysis.index, analysis.index.image);
        let is_it = |name: &str| {
            name == soname
                || path::split_soname(soname).is_none() && path::library_stem(name) == soname
        };
        let is_copy = |file: &str, node: &Node| {
            is_it(path::file_name(file))
                || node.object().and_then(|object| object.soname.as_deref()).is_some_and(is_it)
        };
        let layer = |layer: Option<LayerIndex>| image.layers.get(usize::from(layer?));
        let copy = |path: &'a str, node: &'a Node, deleted_by| Copy {
            path,
            link_to: node.link_target(),
            package: index.packages.owner(path).map(|package| package.name.as_str()),
            added_by: layer(node.layer),
            deleted_by: layer(deleted_by),
        };
        let kin = index
            .survey
            .kin(soname)
            .iter()
            .filter_map(|file| Some((file, image.tree.entry(file)?)));
        let (copies, others): (Vec<_>, Vec<_>) = kin.partition(|(file, node)| is_copy(file, node));

        Self {
            schema_version: json::SCHEMA_VERSION,
            soname,
            copies: copies.into_iter().map(|(file, node)| copy(file, node, None)).collect(),
            deleted: image
                .removals
                .iter()
                .filter(|gone| is_copy(&gone.path, &gone.node))
                .map(|gone| copy(&gone.path, &gone.node, Some(gone.by)))
                .collect(),
            other_versions: others.into_iter().map(|(file, _)| file).collect(),
            uses: uses(analysis, &checked.paths, is_it),
            hidden: loads::hidden(checked, |fault| fault.wants.as_deref().is_some_and(is_it)),
        }
    }

    pub fn text(&self, most: usize) -> String {
        let mut page = Page::default();
        page.line(
            BOLD,
            &format!("{}: {} in the image", self.soname, text::count(self.copies.len(), "copy")),
        );
        for copy in self.copies.iter().chain(&self.deleted) {
            let link = copy.link_to.map(|target| format!(" -> {target}")).unwrap_or_default();
            let package = copy.package.map(|package| format!(" ({package})")).unwrap_or_default();
            page.field(
                2,
                if copy.deleted_by.is_some() { "gone" } else { "copy" },
                PLAIN,
                &format!("{}{link}{package}", copy.path),
            );
            for (verb, layer) in [("added", copy.added_by), ("deleted", copy.deleted_by)] {
                if let Some(layer) = layer.filter(|layer| layer.digest.is_some()) {
                    let step = layer.step().map(|step| format!(": {step}")).unwrap_or_default();
                    page.field(2, "", DIM, &format!("{verb} by layer {}{step}", layer.index));
                }
            }
        }
        self.other_versions.iter().take(most).for_each(|file| page.field(2, "other", PLAIN, file));
        for Use { path, through, needed_by, roots, grade, .. } in &self.uses {
            page.line(PLAIN, "");
            match path.zip(through.as_ref()) {
                Some((path, through)) => {
                    page.line(BOLD, &format!("{path} wins, through {through}"))
                }
                None => page.line(style::of(Severity::Error), "it is not found"),
            }
            for (label, line) in wording::grade_lines(grade) {
                page.field(2, label, PLAIN, &line);
            }
            for doubt in &grade.doubts {
                page.field(2, "unless", PLAIN, &doubt.to_string());
            }
            for (label, files) in [
                ("needed by", needed_by.iter().collect::<Vec<_>>()),
                ("under", roots.difference(needed_by).collect()),
            ] {
                files.iter().take(most).enumerate().for_each(|(position, file)| {
                    page.field(2, if position == 0 { label } else { "" }, PLAIN, file)
                });
                if files.len() > most {
                    page.field(
                        2,
                        "",
                        DIM,
                        &format!("and {} more, shown with --verbose", files.len() - most),
                    );
                }
            }
        }
        if self.uses.is_empty() {
            page.line(PLAIN, "nothing is known to need it");
        }
        self.hidden.iter().take(most).for_each(|line| page.field(0, "hidden", PLAIN, line));
        page.finish()
    }
}

/// The requests for a library, by the copy that they get.
fn uses<'a>(analysis: &'a Analysis, paths: &Paths, is_it: impl Fn(&str) -> bool) -> Vec<Use<'a>> {
    let mut by_copy: BTreeMap<_, Vec<(&Run, &Link)>> = BTreeMap::new();
    for run in &analysis.runs {
        for link in &run.process.links {
            if is_it(path::file_name(&link.name))
                && (run.reaches(link.from) || run.failure_of(link).is_some())
            {
                let winner = link.to.map(|id| &run.process.objects[id]);
                let copy =
                    winner.map(|winner| (winner.path.as_str(), run.process.describe(winner.via)));
                by_copy.entry(copy).or_default().push((run, link));
            }
        }
    }
    let mut uses = Vec::new();
    for (copy, requests) in by_copy {
        let faults = requests
            .iter()
            .map(|(run, link)| (checks::fault_of_request(analysis, run, link), run, link));
        let surest = faults.min_by_key(|(fault, run, link)| {
            let is_linked = link.request == Request::Needed;
            (
                Reverse(Severity::of(paths, fault)),
                paths.purpose(fault.at),
                !is_linked,
                run.head != Some(link.from),
            )
        });
        let Some((fault, ..)) = surest else { continue };
        let (grade, (path, through)) = (grade(paths, &fault), copy.unzip());
        uses.push(Use {
            path,
            through,
            needed_by: requests
                .iter()
                .map(|(run, link)| run.process.objects[link.from].real.as_str())
                .collect(),
            roots: requests.iter().map(|(run, _)| run.root.as_str()).collect(),
            route: route::names(&grade.path),
            caveat: route::caveat(&grade),
            grade,
        });
    }
    uses
}
