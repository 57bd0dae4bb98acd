//! Holds `loadline`'s merged tree against a real unpacker's.
//!
//! No command lists an image's files. So each file is a program that needs a library named after
//! its content, and `loadline ldd` tells which content is at a path.

use std::fs;

use super::seeds::Trial;
use super::stack::{self, Stack, Twist};
use super::unpack::Unpacker;
use crate::support::{Format, Image, StoredImage, Tree};

pub fn compare(unpacker: Unpacker, seed: u64) -> Option<Trial> {
    let stack = Stack::generate(seed, unpacker);
    let image = stack.layers.iter().cloned().fold(Image::glibc(), Image::layer);
    let scratch = tempfile::tempdir().unwrap();
    let tree = unpacker.unpack(&image, scratch.path());
    // fuse-overlayfs 1.10 fails with ENOMEM on a few opaque directories, and then `docker export`
    // stops early without an error. This directory comes last in a whole export.
    tree.file_type("/usr/lib/x86_64-linux-gnu")?;
    let stored = image.write(Format::OciLayout);

    let mut paths = stack.paths_used.clone();
    paths.extend(tree.paths().into_iter().filter(|path| stack::covers(path)));
    let differences: Vec<_> = paths
        .iter()
        .map(|path| (path, real_content(&tree, path, &stack), predicted_content(&stored, path)))
        .filter(|(_, real, predicted)| real != predicted)
        .map(|(path, real, predicted)| format!("{path} holds {real:?}, not {predicted:?}\n"))
        .collect();
    let difference = (!differences.is_empty()).then(|| format!("{}{stack}", differences.concat()));
    Some(Trial { kind: stack.twist.map_or("plain layers", Twist::description), difference })
}

fn real_content(tree: &Tree, path: &str, stack: &Stack) -> Option<String> {
    let bytes = fs::read(tree.host_path(&tree.resolve(path)?)).ok()?;
    let mut names = (0..stack.files.len()).map(stack::content_name);
    Some(names.find(|name| stack::content(name).build() == bytes).expect("a generated file"))
}

fn predicted_content(image: &StoredImage, path: &str) -> Option<String> {
    let ldd = image.run("ldd", &[path, "--format", "json"]);
    (ldd.code != 2).then(|| ldd.libraries().remove(0).name)
}
