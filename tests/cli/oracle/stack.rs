//! Random stacks of layers over a handful of paths, so that entries collide all the time.

use std::collections::BTreeSet;
use std::fmt;

use super::dice::Dice;
use super::places::{parent, relative};
use super::unpack::Unpacker;
use crate::support::{Elf, Layer, Tree};

const DIRECTORIES: [&str; 6] = ["/a", "/a/a", "/a/b", "/b", "/b/a", "/c"];
const FILES: [&str; 2] = ["x", "y"];

/// What image builders rarely write, and unpackers treat differently. A stack has at most one.
#[derive(Clone, Copy, PartialEq)]
pub enum Twist {
    ImplicitParents,
    EntryThroughLink,
    WhiteoutThroughLink,
    HardLinkToLowerLayer,
    WhiteoutBeforeEntry,
    WhiteoutAfterEntry,
    OpaqueAfterEntry,
    RepeatedEntry,
}

impl Twist {
    pub const ALL: [Self; 8] = [
        Self::ImplicitParents,
        Self::EntryThroughLink,
        Self::WhiteoutThroughLink,
        Self::HardLinkToLowerLayer,
        Self::WhiteoutBeforeEntry,
        Self::WhiteoutAfterEntry,
        Self::OpaqueAfterEntry,
        Self::RepeatedEntry,
    ];

    pub fn description(self) -> &'static str {
        match self {
            Self::ImplicitParents => "entries without entries for their directories",
            Self::EntryThroughLink => "entries under a linked directory",
            Self::WhiteoutThroughLink => "whiteouts under a linked directory",
            Self::HardLinkToLowerLayer => "hard links to a lower layer",
            Self::WhiteoutBeforeEntry => "a whiteout, then an entry for the same path",
            Self::WhiteoutAfterEntry => "an entry, then a whiteout for the same path",
            Self::OpaqueAfterEntry => "an opaque marker after the directory's entries",
            Self::RepeatedEntry => "a path twice in one layer",
        }
    }
}

enum Action {
    File,
    Directory,
    Symlink(String),
    Hardlink,
    Whiteout,
    Opaque,
}

pub struct Stack {
    pub twist: Option<Twist>,
    pub layers: Vec<Layer>,
    /// The path that each content was written to.
    pub files: Vec<String>,
    /// Every path that holds a file or once did, and the names that links give them.
    pub paths_used: BTreeSet<String>,
    /// The resolved paths of the top layer's entries and their directories.
    written: BTreeSet<String>,
    deleted: BTreeSet<String>,
}

pub fn content_name(index: usize) -> String {
    format!("content-{index}")
}

pub fn content(name: &str) -> Elf {
    Elf::program().needs(name)
}

/// Whether `path` is in the part of the tree that stacks write to.
pub fn covers(path: &str) -> bool {
    DIRECTORIES.iter().any(|directory| is_within(path, directory))
}

fn is_within(path: &str, directory: &str) -> bool {
    path.strip_prefix(directory).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// `/a/b` gives `/a` and `/a/b`.
fn descent(path: &str) -> Vec<&str> {
    let ends = path.match_indices('/').map(|(index, _)| index).chain([path.len()]);
    ends.filter(|end| *end > 0).map(|end| &path[..end]).collect()
}

impl Stack {
    pub fn generate(seed: u64, unpacker: Unpacker) -> Self {
        let dice = &Dice::new(seed);
        let mut stack = Self {
            twist: dice.chance(70).then(|| dice.pick(unpacker.twists())),
            layers: vec![],
            files: vec![],
            paths_used: BTreeSet::new(),
            written: BTreeSet::new(),
            deleted: BTreeSet::new(),
        };
        for _ in 0..dice.between(2..=4) {
            stack.layers.push(Layer::new());
            stack.written.clear();
            stack.deleted.clear();
            for _ in 0..dice.between(6..=14) {
                // Merged anew for each step, since a whiteout depends on where layers end.
                let directory = tempfile::tempdir().unwrap();
                let tree = Tree::new(directory.path());
                stack.layers.iter().for_each(|layer| tree.apply(layer));
                if let Some(entries) = stack.step(dice, &tree) {
                    let top = stack.layers.pop().unwrap();
                    stack.layers.push(top.append(entries));
                }
            }
        }
        stack
    }

    /// The next entries, or `None` if the dice asked for something that this stack must not hold.
    fn step(&mut self, dice: &Dice, tree: &Tree) -> Option<Layer> {
        let directory = dice.pick(&DIRECTORIES);
        let file = &format!("{directory}/{}", dice.pick(&FILES));
        self.paths_used.insert(file.clone());
        let (action, asked) = match dice.percentile() {
            0..38 => (Action::File, file.as_str()),
            38..41 => (Action::File, directory),
            41..48 => (Action::Symlink(dice.try_pick(&self.files)?), file.as_str()),
            48..62 => (Action::Symlink(dice.pick(&DIRECTORIES).into()), directory),
            62..65 => (Action::Directory, directory),
            65..75 => (Action::Hardlink, file.as_str()),
            75..86 => (Action::Whiteout, file.as_str()),
            86..93 => (Action::Whiteout, directory),
            _ => (Action::Opaque, directory),
        };

        let real_parent = tree.resolve(parent(asked))?;
        let real = format!("{real_parent}{}", &asked[parent(asked).len()..]);
        let not_directory = |path: &str| tree.file_type(path).is_some_and(|kind| !kind.is_dir());
        let (through_link, over_entry) = match action {
            Action::Whiteout => (Twist::WhiteoutThroughLink, Twist::WhiteoutAfterEntry),
            Action::Opaque => (Twist::WhiteoutThroughLink, Twist::OpaqueAfterEntry),
            _ => (Twist::EntryThroughLink, Twist::RepeatedEntry),
        };
        let under_whiteout = self.deleted.iter().any(|gone| is_within(&real, gone));
        if descent(&real_parent).into_iter().any(not_directory)
            || (self.written.contains(&real) && !self.allows(over_entry))
            || (under_whiteout && !self.allows(Twist::WhiteoutBeforeEntry))
        {
            return None;
        }
        let follows_link = self.allows(through_link) && tree.file_type(&real_parent).is_some();
        let path = if follows_link { asked } else { &real };

        let entries = match &action {
            Action::File => {
                self.files.push(real.clone());
                Layer::new().executable(path, content(&content_name(self.files.len() - 1)))
            }
            Action::Symlink(target) => {
                Layer::new().symlink(path, dice.pick(&[target, &relative(&real_parent, target)]))
            }
            Action::Directory => Layer::new().dir(path),
            Action::Hardlink => Layer::new().hardlink(path, &self.link_target(dice, tree, &real)?),
            Action::Whiteout => tree.file_type(&real).map(|_| Layer::new().whiteout(path))?,
            Action::Opaque => self.opaque(tree, path, &real)?,
        };
        self.paths_used.insert(real.clone());
        match action {
            Action::Whiteout => self.deleted.insert(real),
            _ => self.written.insert(real),
        };
        Some(self.enter(&real_parent).append(entries))
    }

    /// Entries for the directories down to `path` that the top layer lacks so far.
    fn enter(&mut self, path: &str) -> Layer {
        let mut entries = Layer::new();
        for directory in descent(path) {
            if self.written.insert(directory.into()) && !self.allows(Twist::ImplicitParents) {
                entries = entries.dir(directory);
            }
        }
        entries
    }

    fn opaque(&mut self, tree: &Tree, path: &str, real: &str) -> Option<Layer> {
        let is_first_marker = self.written.insert(format!("{real}/.wh..wh..opq"));
        match self.written.contains(real) {
            false => Some(Layer::new().dir(path).opaque(path)),
            true => (is_first_marker && tree.file_type(real)?.is_dir())
                .then(|| Layer::new().opaque(path)),
        }
    }

    fn allows(&self, twist: Twist) -> bool {
        self.twist == Some(twist)
    }

    fn link_target(&self, dice: &Dice, tree: &Tree, link: &str) -> Option<String> {
        let mut files = tree.paths();
        files.retain(|path| {
            let allowed = self.written.contains(path) || self.allows(Twist::HardLinkToLowerLayer);
            allowed
                && !is_within(path, link)
                && tree.file_type(path).is_some_and(|kind| kind.is_file())
        });
        dice.try_pick(&files)
    }
}

impl fmt::Display for Stack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, layer) in self.layers.iter().enumerate() {
            write!(f, "-- layer {}\n{layer}", index + 1)?;
        }
        writeln!(f, "-- contents are numbered from 0 in the order of the files")
    }
}
