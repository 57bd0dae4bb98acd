//! One file's libraries as a tree: why each copy won, and where a missing one was looked for.

use serde::Serialize;

use super::json;
use super::style::{self, BOLD, DIM, PLAIN, Page};
use analysis::graph::Severity;
use facts::base::path;
use facts::image::Tree;
use loader::{Attempt, FaultKind, Link, Loaded, ObjectId, Process, Request};

pub struct Libraries<'a> {
    pub process: &'a Process,
    pub head: ObjectId,
    pub tree: &'a Tree,
}

#[derive(Serialize)]
struct LibrariesJson<'a> {
    schema_version: u32,
    program: &'a str,
    /// The program that loads it, if it is a library.
    host: Option<&'a str>,
    libraries: Vec<LibraryJson<'a>>,
    problems: Vec<String>,
}

#[derive(Serialize)]
struct LibraryJson<'a> {
    name: &'a str,
    path: Option<String>,
    real_path: Option<&'a str>,
    needed_by: &'a str,
    reason: String,
    from_host: bool,
    tried: Vec<TriedJson<'a>>,
}

#[derive(Serialize)]
struct TriedJson<'a> {
    path: &'a str,
    through: String,
    result: String,
}

impl<'a> Libraries<'a> {
    /// What the head is linked to, directly or not, in load order: each file once, and each miss.
    fn requests(&self) -> Vec<&'a Link> {
        let (mut scope, mut listed) = (vec![self.head], Vec::<&Link>::new());
        let mut next = 0;
        while let Some(&id) = scope.get(next) {
            next += 1;
            for link in self.links_from(id).filter(|link| link.request != Request::Open) {
                let is_new = match link.to {
                    Some(to) => !scope.contains(&to),
                    None => {
                        link.request == Request::Needed
                            && !listed
                                .iter()
                                .any(|known| known.to.is_none() && known.name == link.name)
                    }
                };
                if is_new {
                    scope.extend(link.to);
                    listed.push(link);
                }
            }
        }
        listed
    }

    /// The path as it was opened, without `..` where leaving that out leads to the same file.
    fn shown(&self, loaded: &Loaded) -> String {
        let clean = path::clean(&loaded.path);
        if self.tree.real_path(&clean) == loaded.real { clean } else { loaded.path.clone() }
    }

    fn links_from(&self, id: ObjectId) -> impl Iterator<Item = &'a Link> + use<'a> {
        self.process.links.iter().map(|link| &**link).filter(move |link| link.from == id)
    }

    fn fault_of(&self, link: &Link) -> Option<&'a FaultKind> {
        let faults = self.process.faults.iter().filter(|fault| fault.needer == link.from);
        faults
            .map(|fault| &fault.kind)
            .find(|kind| link.to.is_none() && kind.name() == Some(&link.name))
    }

    fn trail(&self, link: &Link) -> &'a [Attempt] {
        if let Some(FaultKind::NotFound { trail, .. }) = self.fault_of(link) { trail } else { &[] }
    }

    fn reason(&self, link: &Link) -> String {
        match (link.to.map(|id| &self.process.objects[id]), self.fault_of(link)) {
            (Some(loaded), _) if loaded.object.stand_in.is_some() => "the host's driver".to_owned(),
            (Some(loaded), _) if link.request == Request::Preload => {
                format!("preloaded, {}", self.process.describe(loaded.via))
            }
            (Some(loaded), _) if link.is_reuse && loaded.via != loader::Via::Interpreter => {
                "already loaded".to_owned()
            }
            (Some(loaded), _) => self.process.describe(loaded.via),
            (None, Some(FaultKind::Refused { path, why, .. })) => {
                format!("{path} {}", why.reason())
            }
            (None, _) => "not found".to_owned(),
        }
    }

    /// Faults other than libraries that are missing.
    fn problems(&self) -> Vec<String> {
        let scope: Vec<_> =
            self.requests().iter().filter_map(|link| link.to).chain([self.head]).collect();
        let problem = |fault: &loader::Fault| {
            let needer = &self.process.objects[fault.needer].path;
            match &fault.kind {
                FaultKind::Interpreter { path } => {
                    Some(format!("the ELF interpreter {path} cannot be loaded"))
                }
                FaultKind::Version { provider, version } => Some(format!(
                    "{needer}: {} lacks version {version}",
                    self.process.objects[*provider].path
                )),
                FaultKind::Symbol { import, .. } => {
                    Some(format!("{needer}: undefined symbol {}", import.name))
                }
                _ => None,
            }
        };
        self.process
            .faults
            .iter()
            .filter(|fault| scope.contains(&fault.needer))
            .filter_map(|fault| problem(fault))
            .collect()
    }

    pub fn all_load(&self) -> bool {
        self.requests().iter().all(|link| link.to.is_some()) && self.problems().is_empty()
    }

    pub fn json(&self) -> String {
        let objects = &self.process.objects;
        let library = |link: &'a Link| {
            let loaded = link.to.map(|id| &objects[id]);
            let tried = |attempt: &'a Attempt| TriedJson {
                path: &attempt.path,
                through: self.process.describe(attempt.via),
                result: attempt.reason(),
            };
            LibraryJson {
                name: &link.name,
                path: loaded.map(|loaded| self.shown(loaded)),
                real_path: loaded.map(|loaded| loaded.real.as_str()),
                needed_by: &objects[link.from].real,
                reason: self.reason(link),
                from_host: loaded.is_some_and(|loaded| loaded.object.stand_in.is_some()),
                tried: self.trail(link).iter().map(tried).collect(),
            }
        };
        json::to_text(&LibrariesJson {
            schema_version: json::SCHEMA_VERSION,
            program: &objects[self.head].real,
            host: (self.head != 0).then(|| objects[0].real.as_str()),
            libraries: self.requests().into_iter().map(library).collect(),
            problems: self.problems(),
        })
    }

    pub fn text(&self) -> String {
        let mut page = Page::default();
        let objects = &self.process.objects;
        page.push(BOLD, &objects[self.head].real);
        match (self.head, &self.process.flavor) {
            (0, None) if objects[0].object.interpreter.is_none() => {
                page.line(DIM, "  [statically linked]")
            }
            (0, _) => page.line(PLAIN, ""),
            _ => page.line(DIM, &format!("  [inside {}]", objects[0].real)),
        }
        let mut first_requests = self.requests();
        // The stack holds each line's indentation, its link, and whether it is the last of its siblings.
        let children = |id: ObjectId, indent: &str| {
            let links: Vec<_> = self
                .links_from(id)
                .filter(|link| id != 0 || link.request != Request::Open)
                .collect();
            let last = links.len().saturating_sub(1);
            links
                .into_iter()
                .enumerate()
                .rev()
                .map(|(position, link)| (indent.to_owned(), link, position == last))
                .collect::<Vec<_>>()
        };
        let mut pending = children(self.head, "");
        while let Some((indent, link, is_last)) = pending.pop() {
            let opened = if link.request == Request::Open { "dlopen, " } else { "" };
            page.push(DIM, &format!("{indent}{}", if is_last { "└── " } else { "├── " }))
                .push(PLAIN, &link.name);
            let indent = format!("{indent}{}", if is_last { "    " } else { "│   " });
            match link.to {
                Some(id) => {
                    page.push(PLAIN, &format!(" => {}", self.shown(&self.process.objects[id])))
                        .line(DIM, &format!("  [{opened}{}]", self.reason(link)));
                    let is_first = first_requests.iter().any(|first| std::ptr::eq(*first, link))
                        || (!link.is_reuse
                            && !first_requests.iter().any(|first| first.to == link.to));
                    if is_first && indent.len() < 400 {
                        first_requests.push(link);
                        pending.extend(children(id, &indent));
                    }
                }
                None => page
                    .push(PLAIN, " => ")
                    .line(style::of(Severity::Error), &format!("{opened}{}", self.reason(link))),
            }
            for attempt in self.trail(link) {
                page.line(
                    DIM,
                    &format!(
                        "{indent}tried {} ({}): {}",
                        attempt.path,
                        self.process.describe(attempt.via),
                        attempt.reason()
                    ),
                );
            }
        }
        self.problems().iter().for_each(|problem| page.line(style::of(Severity::Error), problem));
        page.finish()
    }
}
