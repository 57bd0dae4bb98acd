//! An image under construction. Each step also lands in a real directory at once, where later
//! steps, `ldconfig` and the real loader see it.

use std::fmt::Display;
use std::mem;

use tempfile::TempDir;

use crate::support::{Image, Layer, Tree};

pub struct Draft {
    pub tree: Tree,
    /// Every step in words.
    pub story: String,
    layers: Vec<Layer>,
    current: Layer,
    _directory: TempDir,
}

impl Draft {
    pub fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        Self {
            tree: Tree::new(&directory.path().join("root")),
            story: String::new(),
            layers: vec![],
            current: Layer::new(),
            _directory: directory,
        }
    }

    /// Adds entries to the current layer. A whiteout must not cover anything of that layer,
    /// because the directory would lose it and the image would not.
    pub fn add(&mut self, entries: Layer) {
        self.tree.apply(&entries);
        self.story += &entries.to_string();
        self.current = mem::take(&mut self.current).append(entries);
    }

    /// Says more about the latest entry.
    pub fn explain(&mut self, text: impl Display) {
        self.story += &format!("    {text}\n");
    }

    pub fn end_layer(&mut self) {
        self.story += &format!("-- end of layer {}\n", self.layers.len());
        self.layers.push(mem::take(&mut self.current));
    }

    /// The finished layers.
    pub fn image(&self) -> Image {
        self.layers.iter().cloned().fold(Image::new(), Image::layer)
    }

    /// The paths for which `wanted` holds of the type.
    pub fn paths(&self, wanted: impl Fn(std::fs::FileType) -> bool) -> Vec<String> {
        let mut paths = self.tree.paths();
        paths.retain(|path| self.tree.file_type(path).is_some_and(&wanted));
        paths
    }
}
