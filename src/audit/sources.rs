//! From directories, lists, pods and registries to the names of single images.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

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
    /// It stands for images that could not be listed, for this reason.
    Unlisted(String),
}

pub struct Sources<'a> {
    pool: &'a Pool,
    network: &'a Network,
    pub images: BTreeMap<String, Entry>,
    seen_dirs: HashSet<PathBuf>,
}

impl<'a> Sources<'a> {
    pub fn new(pool: &'a Pool, network: &'a Network) -> Self {
        Self { pool, network, images: BTreeMap::new(), seen_dirs: HashSet::new() }
    }

    /// Whether an argument names a list of images, or `kubectl`'s pods.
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

    pub fn add_list(&mut self, text: &str) -> Result<()> {
        ensure!(!text.contains('\0'), "it is neither an image nor a list of images");
        if text.trim_start().starts_with('{') {
            return pod_images(text)?
                .iter()
                .try_for_each(|image| self.add(&format!("docker://{image}")));
        }
        let mut lines =
            text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'));
        lines.try_for_each(|line| self.add(line.trim_matches('"')))
    }

    fn add(&mut self, reference: &str) -> Result<()> {
        let path = Path::new(reference);
        if let Some(pattern) = reference.strip_prefix("docker://").filter(|it| it.contains('*')) {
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

/// The image that a container really runs is named by its digest, since its tag may have moved.
fn pod_images(text: &str) -> Result<Vec<String>> {
    let whole: Value = serde_json::from_str(text).context("it is not a list of Kubernetes pods")?;
    let pods = whole["items"].as_array().map_or(std::slice::from_ref(&whole), Vec::as_slice);
    let mut images = Vec::new();
    for pod in pods {
        for (specs, statuses) in
            [("containers", "containerStatuses"), ("initContainers", "initContainerStatuses")]
        {
            for container in pod["spec"][specs].as_array().into_iter().flatten() {
                let Some(image) = container["image"].as_str() else { continue };
                let mut statuses = pod["status"][statuses].as_array().into_iter().flatten();
                let status = statuses.find(|status| status["name"] == container["name"]);
                match status.and_then(|it| it["imageID"].as_str()?.split_once('@')) {
                    Some((_, digest)) if !image.contains('@') => {
                        images.push(format!("{image}@{digest}"))
                    }
                    _ => images.push(image.to_owned()),
                }
            }
        }
    }
    ensure!(
        !images.is_empty(),
        "it lists no pod; use `kubectl get pods -o json`, and give nodes to --host"
    );
    Ok(images)
}
