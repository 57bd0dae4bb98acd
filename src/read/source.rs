//! Recognises what kind of image a reference names, and gives its configuration and layers.

mod archive;
mod contents;
pub mod daemon;
mod docker_save;
mod enroot;
mod files;
mod index;
mod layered;
pub mod name;
pub mod net;
pub mod oci;
mod opened;
pub mod registry;
pub mod sif;
mod streamed;
mod tools;
mod whole;

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use opened::{Platforms, ReadOptions, Source};
pub use tools::is_installed;

use crate::scan::cache::LocatedSpan;
use crate::scan::{self, Compression, LayerSource, Walk};
use contents::Contents;
use daemon::EngineKind;
use facts::base::limits;
use facts::image::{Image, SourceKind};
use files::{DirectoryFiles, Files};
use layered::Format;
use name::{Name, Version};
use registry::Pool;

/// What makes a directory a root file system.
const ROOT_SIGNS: [&str; 8] = ["usr", "bin", "lib", "lib64", "etc", "opt", "app", ".singularity.d"];

/// Reads one platform of an image that the user has named.
pub fn read(reference: &str, options: ReadOptions) -> Result<Image> {
    let sources = open(reference, &Pool::for_arguments([reference]), options);
    let image = sources.and_then(opened::only).and_then(|source| source.read(reference, options));
    image.with_context(|| cannot_read(reference))
}

pub fn cannot_read(reference: &str) -> String {
    format!("cannot read {}", shown(reference))
}

/// What to call a reference in a message.
pub fn shown(reference: &str) -> &str {
    match reference.rsplit_once('@') {
        _ if reference == "-" => "standard input",
        // What comes first may be a password.
        Some((before, rest)) if before.contains("://") && rest.contains('/') => rest,
        _ => reference,
    }
}

/// Whether a file or a directory is an image by its contents. A plain root counts only if it has a shell
/// or Apptainer's files, since a directory of images may well have a `bin` or an `etc` too.
pub fn is_image(path: &Path) -> io::Result<bool> {
    let has = |name: &str| path.join(name).symlink_metadata().is_ok();
    if path.is_dir() {
        let is_skopeos = has("manifest.json") && has("version");
        return Ok(is_skopeos || ["oci-layout", ".singularity.d", "bin/sh"].into_iter().any(has));
    }
    let file = LocatedSpan::of_file(File::open(path)?)?.span;
    let is_known = contents::recognise(&file.head(contents::HEAD_BYTES as _)?) != Contents::Other;
    Ok(is_known || sif::is_ext3(&file))
}

/// One image for each platform that is wanted, and at least one.
pub fn open(reference: &str, pool: &Pool, options: ReadOptions) -> Result<Vec<Source>> {
    let (prefix, rest) = reference.split_once(':').unwrap_or_default();
    let (path, tag) = split_tag(rest);
    match prefix {
        "oci" => {
            ensure!(metadata(path)?.is_dir(), "it is not a directory; for a tar, use oci-archive:");
            layered::open(
                &DirectoryFiles(path.into()),
                SourceKind::OciLayout,
                Some(Format::Oci),
                tag,
                options,
            )
        }
        "oci-archive" => open_archive(path, Some(Format::Oci), tag, options),
        "docker-archive" => open_archive(path, Some(Format::DockerSave), tag, options),
        "sif" => sif::open(&LocatedSpan::of_file(File::open(rest)?)?, options),
        "dir" if Path::new(rest).is_dir() => recognise(rest, None, options),
        "rootfs" if Path::new(rest).is_file() => {
            let file = LocatedSpan::of_file(File::open(rest)?)?.span;
            whole::open_root(&mut file.clone(), Some(&file), options)
        }
        "rootfs" => rootfs(Path::new(rest), options),
        "docker" | "oras" if rest.starts_with("//") => {
            registry::open(&rest[2..].parse()?, pool, options)
        }
        "docker-daemon" => daemon::find(rest, &EngineKind::ALL, options.network)?.open(options),
        _ => match (reference.parse::<Name>(), split_tag(reference)) {
            (Ok(name), _) if !is_path(reference) => open_named(reference, &name, pool, options),
            (_, (path, tag)) => recognise(path, tag, options),
        },
    }
}

/// Whether what stands before the first colon says how an image is read.
pub fn has_transport(reference: &str) -> bool {
    const TRANSPORTS: [&str; 7] =
        ["oci", "oci-archive", "docker-archive", "sif", "dir", "rootfs", "docker-daemon"];
    reference.split_once(':').is_some_and(|(prefix, _)| TRANSPORTS.contains(&prefix))
}

/// The file or the directory that a reference names, if it names one.
pub fn path_of(reference: &str) -> Option<&Path> {
    let after_prefix = reference.split_once(':').map(|(_, rest)| rest);
    let mut paths =
        [reference].into_iter().chain(after_prefix).map(|it| Path::new(split_tag(it).0));
    paths.find(|path| path.exists())
}

/// Whether a reference without a prefix means a path. `app:1.0` does not, just because a source
/// directory or a program is called `app`.
pub fn is_path(reference: &str) -> bool {
    let (path, Some(_)) = split_tag(reference) else {
        return Path::new(reference).symlink_metadata().is_ok();
    };
    let path = Path::new(path);
    let head = || LocatedSpan::of_file(File::open(path)?)?.span.head(512);
    let is_layout = ["oci-layout", "index.json"].iter().any(|name| path.join(name).exists());
    is_layout || (path.is_file() && head().is_ok_and(|head| is_archive(&head)))
}

fn is_archive(head: &[u8]) -> bool {
    scan::is_tar(head) || Compression::from_magic(head).is_some()
}

/// The local engine first, then the registry.
fn open_named(
    reference: &str,
    name: &Name,
    pool: &Pool,
    options: ReadOptions,
) -> Result<Vec<Source>> {
    let absence = match daemon::find(reference, &EngineKind::ALL, options.network) {
        Ok(local) => return local.open(options),
        Err(absence) => format!("no such file or directory; {absence:#}"),
    };
    // A digest is the same image wherever it is read.
    ensure!(
        pool.takes_bare_names || matches!(name.version, Some(Version::Digest(_))),
        "{absence}; load the image into the engine, or write docker://{reference} to check the one in its registry"
    );
    // Without a tag it is more likely a mistyped path, which should not be sent anywhere.
    ensure!(name.version.is_some(), "{absence}; to ask a registry, add a tag or docker://");
    registry::open(name, pool, options).with_context(|| format!("{absence}; and in its registry"))
}

/// `PATH:TAG`, where both may hold colons. A path that exists is taken whole.
fn split_tag(text: &str) -> (&str, Option<&str>) {
    let exists = |path: &str| path == "-" || Path::new(path).exists();
    let mut splits = text.rmatch_indices(':').map(|(at, _)| (&text[..at], Some(&text[at + 1..])));
    if exists(text) {
        (text, None)
    } else {
        splits.find(|(path, _)| exists(path)).unwrap_or((text, None))
    }
}

fn metadata(path: &str) -> Result<std::fs::Metadata> {
    std::fs::metadata(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => anyhow::anyhow!("no such file or directory"),
        _ => error.into(),
    })
}

fn recognise(path: &str, tag: Option<&str>, options: ReadOptions) -> Result<Vec<Source>> {
    if path == "-" {
        return open_archive(path, None, tag, options);
    }
    let metadata = metadata(path)?;
    if metadata.is_dir() {
        let files = DirectoryFiles(PathBuf::from(path));
        let has = |name: &str| Path::new(path).join(name).symlink_metadata().is_ok();
        let is_root = ROOT_SIGNS.into_iter().any(has);
        if has("oci-layout")
            || (!is_root && (has("index.json") || has("manifest.json") || has("blobs")))
        {
            return layered::open(&files, SourceKind::OciLayout, None, tag, options);
        }
        ensure!(
            is_root,
            "it is neither an OCI layout nor a root file system; to check it as one, use rootfs:{path}"
        );
        return rootfs(Path::new(path), options);
    }
    if metadata.is_file() {
        let file = LocatedSpan::of_file(File::open(path)?)?;
        let head = file.span.head(contents::HEAD_BYTES as _)?;
        match contents::recognise(&head) {
            Contents::Volume => return whole::open_volume(file, options),
            Contents::Root => {
                return whole::open_root(&mut file.span.clone(), Some(&file.span), options);
            }
            Contents::Image | Contents::Other => {}
        }
        if let Some(loose) = whole::open_loose(path, &file, &head) {
            return loose;
        }
        ensure!(!head.is_empty(), "the file is empty");
        ensure!(
            !sif::is_ext3(&file.span),
            "it is an ext3 image, which is not supported; convert it with `apptainer build`"
        );
        ensure!(
            is_archive(&head),
            "it is not an image: expected a SIF, a squashfs, an OCI or Docker archive, a tar of a root, a wheel or an ELF file"
        );
    }
    open_archive(path, None, tag, options)
}

fn rootfs(path: &Path, options: ReadOptions) -> Result<Vec<Source>> {
    let root = path.canonicalize()?;
    ensure!(root.is_dir(), "it is not a directory");
    let kind = if root == Path::new("/") { SourceKind::Machine } else { SourceKind::Directory };
    let (at, extent) = ("/".to_owned(), options.extent.cloned().unwrap_or_default());
    let walk = Walk { root, at, extent, most_entries: limits::ENTRIES };
    Ok(vec![Source::of_one_layer(kind, LayerSource::Directory(walk))])
}

fn open_archive(
    path: &str,
    format: Option<Format>,
    tag: Option<&str>,
    options: ReadOptions,
) -> Result<Vec<Source>> {
    let files: Box<dyn Files> = if path != "-" && metadata(path)?.is_file() {
        let file = LocatedSpan::of_file(File::open(path)?)?;
        match Compression::from_magic(&file.span.head(512)?) {
            Some(_) => Box::new(streamed::read(
                &mut file.span.clone(),
                Some(&file.span),
                None,
                options.progress,
            )?),
            None => Box::new(archive::read(file)?),
        }
    } else {
        let (mut pipe, mut head) = (open_pipe(path)?, Vec::new());
        pipe.by_ref().take(contents::HEAD_BYTES).read_to_end(&mut head)?;
        let mut input = head.as_slice().chain(pipe);
        if format.is_none() && contents::recognise(&head) == Contents::Root {
            return whole::open_root(&mut input, None, options);
        }
        Box::new(streamed::read(&mut input, None, None, options.progress)?)
    };
    layered::open(&*files, SourceKind::OciArchive, format, tag, options)
}

fn open_pipe(path: &str) -> Result<Box<dyn Read + Send>> {
    if path != "-" {
        ensure!(!metadata(path)?.is_dir(), "it is a directory, not an archive");
        return Ok(Box::new(File::open(path)?));
    }
    ensure!(!io::stdin().is_terminal(), "it is a terminal; pipe in the output of `docker save`");
    Ok(Box::new(io::stdin()))
}
