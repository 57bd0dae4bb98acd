//! From directories, lists, manifests and registries to the names of single images.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};

use crate::deploy::{Manifests, Workload};
use analysis::host::Target;
use facts::base::limits;
use facts::base::wildcard::wildcard;
use read::source;
use read::source::name::{Name, RepositoryName};
use read::source::net::Network;
use read::source::registry::{Pool, listing};

/// A file with such a name is meant as an image, so it gets a row even if it is none.
const EXTENSIONS: [&str; 4] = ["sif", "simg", "sqsh", "squashfs"];
const ARCHIVE_ENDINGS: [&str; 6] = [".tar", ".tgz", ".tar.gz", ".tar.zst", ".tar.xz", ".tar.bz2"];

/// How a reference came to be in an audit.
pub enum Entry {
    /// It is meant as an image.
    Named,
    /// It is one of a repository's tags, which may hold anything.
    Tag,
    /// Only containers name it.
    Deployed,
    /// It stands for images that could not be listed, for this reason.
    Unlisted(String),
}

pub struct Sources<'a> {
    pool: &'a Pool,
    network: &'a Network,
    pub images: BTreeMap<String, Entry>,
    /// The containers of each image.
    pub workloads: BTreeMap<String, Vec<Workload>>,
    /// What the tags among the images were listed for.
    pub patterns: BTreeSet<String>,
    manifests: Manifests,
    seen_dirs: HashSet<PathBuf>,
}

impl<'a> Sources<'a> {
    pub fn new(pool: &'a Pool, network: &'a Network) -> Self {
        let (images, workloads, patterns, manifests, seen_dirs) = Default::default();
        Self { pool, network, images, workloads, patterns, manifests, seen_dirs }
    }

    /// Whether an argument names a list of images, or a manifest.
    pub fn is_list(argument: &str) -> bool {
        let path = Path::new(argument);
        let is_pipe = path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());
        argument == "-" || is_pipe || (path.is_file() && !is_meant_as_image(path))
    }

    /// An argument of the command. There, a repository without a tag stands for all its tags.
    pub fn add_argument(&mut self, argument: &str) -> Result<()> {
        let is_bare = argument.strip_prefix("docker://").is_some_and(|name| {
            name.split_once('/').is_none_or(|(_, path)| !path.contains([':', '@']))
        });
        match argument.trim_end_matches('/') {
            _ if !is_bare => self.add(argument),
            whole if whole.matches('/').count() == 2 && whole[9..].contains(['.', ':']) => {
                self.add(&format!("{whole}/*:*"))
            }
            whole if argument.ends_with('/') => self.add(&format!("{whole}/*:*")),
            repository => self.add(&format!("{repository}:*")),
        }
    }

    pub fn add_list(&mut self, file: &str, text: &str) -> Result<()> {
        ensure!(!text.contains('\0'), "it is neither an image nor a list of images");
        if Manifests::is_manifest(text) {
            return self.manifests.add(file, text);
        }
        let mut lines =
            text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'));
        lines.try_for_each(|line| self.add(line.trim_matches('"')))
    }

    /// Once all files are read, since a pod's ConfigMap may be in another.
    pub fn add_workloads(&mut self, targets: &[Target]) -> Result<()> {
        for workload in std::mem::take(&mut self.manifests).workloads(targets)? {
            self.images.entry(workload.image.clone()).or_insert(Entry::Deployed);
            self.workloads.entry(workload.image.clone()).or_default().push(workload);
        }
        Ok(())
    }

    fn add(&mut self, reference: &str) -> Result<()> {
        let path = Path::new(reference);
        if let Some(pattern) = reference.strip_prefix("docker://").filter(|it| it.contains('*')) {
            self.patterns.insert(pattern.to_owned());
            if let Err(error) = self.add_matching(pattern) {
                self.note_failure(source::shown(reference), &error);
            }
        } else if path.is_dir() {
            self.add_directory(path);
        } else {
            ensure!(reference != "-", "an audit cannot read an image from standard input");
            self.images.insert(reference.to_owned(), Entry::Named);
        }
        let most = limits::AUDITED_IMAGES;
        ensure!(self.images.len() <= most, "there are more images than the limit of {most}");
        Ok(())
    }

    fn note_failure(&mut self, name: &str, error: &anyhow::Error) {
        self.images
            .insert(name.to_owned(), Entry::Unlisted(format!("it cannot be listed: {error:#}")));
    }

    fn add_directory(&mut self, top: &Path) {
        let mut pending = vec![top.to_owned()];
        while let Some(path) = pending.pop() {
            let name = path.display().to_string();
            if is_meant_as_image(&path) {
                self.images.insert(name, Entry::Named);
            } else if path.is_dir()
                && path.canonicalize().is_ok_and(|real| self.seen_dirs.insert(real))
            {
                let children =
                    fs::read_dir(&path).and_then(|it| it.collect::<io::Result<Vec<_>>>());
                match children {
                    Ok(mut children) => {
                        children.sort_by_key(|child| std::cmp::Reverse(child.file_name()));
                        pending.extend(children.iter().map(fs::DirEntry::path));
                    }
                    Err(error) => self.note_failure(&name, &error.into()),
                }
            }
        }
    }

    /// `HOST/REPOSITORY:TAG`, where the last two may be shell patterns.
    fn add_matching(&mut self, pattern: &str) -> Result<()> {
        let (rest, tag) =
            pattern.rsplit_once(':').filter(|(_, it)| !it.contains('/')).unwrap_or((pattern, "*"));
        if !rest.contains('*') {
            let found = self.add_tags(&rest.parse()?, tag)?;
            ensure!(found > 0, "no tag matches");
            return Ok(());
        }
        let (host, wanted) = rest.split_once('/').context("it names no registry")?;
        let host = format!("{host}/a/b").parse::<Name>()?.host;
        let catalog = self.pool.repository(&host, &RepositoryName::catalog(), self.network)?;
        let mut repositories = listing::repositories(&catalog)?;
        repositories.retain(|name| wildcard(wanted, name));
        ensure!(!repositories.is_empty(), "no repository matches");
        for repository in repositories {
            let name = format!("{host}/{repository}");
            if let Err(error) = name.parse().and_then(|name| self.add_tags(&name, tag)) {
                self.note_failure(&format!("docker://{name}"), &error);
            }
            ensure!(
                self.images.len() <= limits::AUDITED_IMAGES,
                "it has more images than the limit"
            );
        }
        Ok(())
    }

    fn add_tags(&mut self, Name { host, repository, .. }: &Name, wanted: &str) -> Result<usize> {
        let mut tags = listing::tags(&self.pool.repository(host, repository, self.network)?)?;
        tags.retain(|tag| wildcard(wanted, tag));
        for tag in &tags {
            self.images.entry(format!("docker://{host}/{repository}:{tag}")).or_insert(Entry::Tag);
        }
        Ok(tags.len())
    }
}

fn is_meant_as_image(path: &Path) -> bool {
    let has_extension = path.extension().is_some_and(|own| EXTENSIONS.iter().any(|it| own == *it));
    // Opening a pipe would wait for a writer.
    let can_be_opened = path.is_file() || path.is_dir();
    // A `docker save` that failed leaves an empty archive.
    let name = path.to_string_lossy();
    let is_empty_archive = ARCHIVE_ENDINGS.iter().any(|ending| name.ends_with(ending))
        && path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0);
    is_empty_archive
        || (has_extension && !path.is_dir())
        || (can_be_opened && source::is_image(path).unwrap_or(true))
}
