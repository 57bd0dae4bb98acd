//! Has a real tool merge an image's layers into a directory.

use std::path::Path;
use std::process::Command;

use super::stack::Twist;
use crate::support::{Format, Image, Tree, tool};

#[derive(Clone, Copy, PartialEq)]
pub enum Unpacker {
    Docker,
    Umoci,
}

impl Unpacker {
    /// Docker's fuse-overlayfs driver unpacks each layer into an empty directory, so there a directory
    /// replaces a lower link, and a hard link to a lower layer fails to load, as does a repeated
    /// path. A whiteout also hides its own layer's entry. In these cases
    /// `loadline` follows umoci.
    pub fn twists(self) -> &'static [Twist] {
        match self {
            Self::Docker => &[Twist::ImplicitParents, Twist::OpaqueAfterEntry],
            Self::Umoci => &Twist::ALL,
        }
    }

    pub fn unpack(self, image: &Image, scratch: &Path) -> Tree {
        match self {
            Self::Docker => docker_export(image, scratch),
            Self::Umoci => umoci_unpack(image, scratch),
        }
    }
}

fn umoci_unpack(image: &Image, scratch: &Path) -> Tree {
    let layout = image.write(Format::OciLayout);
    let bundle = scratch.join("bundle");
    let reference = format!("{}:latest", layout.arg());
    tool(Command::new("umoci").args(["unpack", "--image", &reference]).arg(&bundle));
    Tree::new(&bundle.join("rootfs"))
}

fn docker_export(image: &Image, scratch: &Path) -> Tree {
    // The label keeps two test runs from sharing an image, and removing it under each other.
    let image = image.clone().config("Labels", serde_json::json!({ "scratch": scratch }));
    let archive = image.write(Format::DockerArchive);
    let image = DockerObject::new("image", &["load", "--quiet", "--input", archive.arg()]);
    let container =
        DockerObject::new("container", &["create", "--network=none", &image.id, "none"]);
    let export = scratch.join("export.tar");
    tool(Command::new("docker").args(["export", &container.id, "--output"]).arg(&export));
    let tree = Tree::new(&scratch.join("root"));
    tool(Command::new("tar").arg("-xf").arg(export).arg("-C").arg(tree.root()));
    tree
}

/// Removed from the engine on drop.
struct DockerObject {
    kind: &'static str,
    id: String,
}

impl DockerObject {
    /// Runs a command whose last word of output is the new object's id.
    fn new(kind: &'static str, arguments: &[&str]) -> Self {
        let output = tool(Command::new("docker").arg(kind).args(arguments));
        let id = output.split_whitespace().last().unwrap();
        // `docker load` can report a layer that it cannot unpack, and still exit with 0.
        assert!(id.len() >= 64, "docker {kind} {arguments:?} said {output}");
        Self { kind, id: id.into() }
    }
}

impl Drop for DockerObject {
    fn drop(&mut self) {
        Command::new("docker").args([self.kind, "rm", &self.id]).output().ok();
    }
}
