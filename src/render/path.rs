//! A path through the graph in words, and the part of it that makes a finding less than an error.

use analysis::graph::{
    Basis, Caveat, Grade, Harm, Heuristic, Hop, ModuleKind, Node, Pick, Purpose, When,
};
use facts::base::path::{self, file_name};
use facts::base::secrets;

/// A longer path loses its middle in a line of text.
const MOST_NAMES: usize = 12;

/// The names along a path. A package stands for its modules, and a command for its program.
pub fn names(path: &[Hop]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for (position, hop) in path.iter().enumerate() {
        let before = position.checked_sub(1).map(|before| &path[before].node);
        let after =
            path.get(position + 1).map(|hop| &hop.node).filter(|it| !matches!(it, Node::Gap(_)));
        let name = match (before, &hop.node) {
            // A script's interpreter is only of interest if it is what fails.
            (_, Node::Interpreter(_)) if !matches!(after, None | Some(Node::Object(_))) => continue,
            // The module before it stands for the source that opens a library.
            (Some(Node::Module(..)), Node::File(file)) if file.ends_with(".py") => continue,
            (Some(Node::File(file)), Node::Object(loaded)) if file.ends_with(".py") => {
                loaded.soname()
            }
            (Some(Node::Command(_) | Node::Interpreter(_) | Node::File(_)), Node::Object(_)) => {
                continue;
            }
            (Some(Node::Module(_, ModuleKind::Extension)), Node::Object(_) | Node::File(_)) => {
                continue;
            }
            (Some(Node::Code(_)), Node::Object(loaded)) => file_name(&loaded.path),
            (None, Node::Object(loaded)) => &loaded.real,
            (_, Node::Module(name, ModuleKind::Installed | ModuleKind::Extension)) => {
                name.split('.').next().unwrap_or(name)
            }
            (_, node) => match name_of(node) {
                Some(name) => name,
                None => continue,
            },
        };
        if names.last().is_none_or(|last| plain(last) != plain(name)) {
            names.push(name.to_owned());
        }
    }
    names.iter().map(|name| secrets::hide(name)).collect()
}

/// "/start.sh → uvicorn → main → numpy → libstdc++.so.6"
pub fn line(names: &[String]) -> String {
    if names.len() <= MOST_NAMES {
        return names.join(" → ");
    }
    let (start, end) = (&names[..MOST_NAMES / 2], &names[names.len() - MOST_NAMES / 2 + 1..]);
    format!("{} → … → {}", start.join(" → "), end.join(" → "))
}

/// Why it is not an error.
pub fn caveat(grade: &Grade) -> Option<String> {
    let names = names(&grade.path);
    let root = names.first().map_or("it", String::as_str);
    Some(match grade.caveat.as_ref()? {
        Caveat::Root(Purpose::Chosen) => {
            format!("nothing shows that the image's command needs {root}")
        }
        Caveat::Root(Purpose::Installed) => {
            format!("{root} is installed, but nothing that the image is for is sure to need it")
        }
        Caveat::Root(Purpose::Unused) => {
            format!("{root} is a spare or an extra, which nothing needs")
        }
        Caveat::Root(_) => format!("nothing is known to use {root}"),
        Caveat::Step(position) => secrets::hide(&step(&grade.path, *position)),
        Caveat::Choice(Pick::Unknown) => {
            "one of several is chosen at run time, and not all of them fail".to_owned()
        }
        Caveat::Choice(Pick::Working) => {
            "it is one of several builds, and another will do".to_owned()
        }
        Caveat::Harm(Harm::Unknown) => "it is not known whether anything fails".to_owned(),
        Caveat::Harm(Harm::Harmless) => "nothing is known to fail for it".to_owned(),
        Caveat::Harm(_) => "it goes on, though not as it was meant to".to_owned(),
        Caveat::Doubt(doubt) => secrets::hide(&format!("it does not fail if {doubt}")),
    })
}

fn step(path: &[Hop], position: usize) -> String {
    let (before, rest) = path.split_at(position);
    let mut callers = before.iter().rev().filter(|hop| !matches!(hop.node, Node::Interpreter(_)));
    let from = callers.find_map(|hop| name_of(&hop.node)).unwrap_or("the container");
    let Some(Hop { step, .. }) = rest.first() else { return String::new() };
    let mut others = rest.iter().filter_map(|hop| match &hop.node {
        Node::GpuCode => Some("the GPU"),
        node => name_of(node),
    });
    let to = others.find(|name| *name != from).unwrap_or("the GPU");
    let sentence = match step.when {
        When::Always => format!("{from} needs {to}"),
        When::Unchecked => format!("{from} goes on if {to} fails"),
        When::OnUse => format!("{from} only needs {to} for some uses"),
        When::Guarded => format!("{to} is optional to {from}"),
    };
    match &step.basis {
        Basis::Read(None) => sentence,
        Basis::Read(Some(site)) => format!("{sentence} ({site})"),
        Basis::Row => format!("{sentence}, by loadline's tables"),
        Basis::Guess(heuristic) => guess(*heuristic, from, to),
    }
}

fn guess(heuristic: Heuristic, from: &str, to: &str) -> String {
    match heuristic {
        Heuristic::OpensWhatItNames => format!("{from} holds the name {to}, and may never open it"),
        Heuristic::LoadsWhatItShips => format!("{from} ships {to}, and nothing is sure to load it"),
        Heuristic::ImportsWhatItShipped => {
            format!("{from} shipped {to}, and only its compiled code may import it")
        }
        Heuristic::LoadsOneBuild => format!("{from} ships several builds, and may load none"),
        Heuristic::LoadsItsPlugins => format!("{from} only loads {to} when it is asked to"),
        Heuristic::HostHasItsSymbols => format!("{to} only looks like a plug-in of {from}"),
        Heuristic::NamesModule => format!("{from} only has the name of {to}"),
        Heuristic::ComputesOnCpu => "nothing says that the image is meant for a GPU".to_owned(),
        Heuristic::CudaArrivesLater => "whatever uses CUDA in this container gets it".to_owned(),
        Heuristic::SharesAnothersCuda => {
            "the only sign of a GPU is the CUDA that another package brought".to_owned()
        }
        Heuristic::CudaMeansGpu => {
            format!("{from} also runs on the CPU, and nothing asks for a GPU; name one with --gpu")
        }
        Heuristic::FilesAreUnchanged => {
            format!("an earlier command may install or change what {to} needs")
        }
        Heuristic::ScriptIsNotMounted => format!("{to} may be mounted when the container starts"),
        Heuristic::PathIsInTheImage => {
            format!("{to} may lie in the directory where Apptainer starts")
        }
    }
}

fn name_of(node: &Node) -> Option<&str> {
    match node {
        Node::Container | Node::GpuCode | Node::AnyOf(_) | Node::Gap(_) => None,
        Node::Command(name)
        | Node::Interpreter(name)
        | Node::Package(name)
        | Node::Code(name)
        | Node::Module(name, _) => Some(name),
        Node::Side(role) => Some(role.title()),
        Node::Object(loaded) => Some(loaded.soname()),
        Node::File(file) if path::is_in_site(file) => Some(file_name(file)),
        Node::File(file) => Some(file),
    }
}

/// So that a script and its module, or a distribution and its package, count as one name.
fn plain(name: &str) -> String {
    file_name(name).to_lowercase().replace('-', "_")
}
