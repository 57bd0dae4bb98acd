//! An archive that can only be read from front to back: compressed as a whole, or on a pipe.
//!
//! Its manifest comes last, so each member that may be a layer is indexed as it passes.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::files::{Files, follow};
use super::sif;
use crate::scan::cache::{Cache, Key};
use crate::scan::{
    self, Bar, Blob, Compression, ExpectedDigest, LayerSource, MemberKind, Progress, Scanned,
    TarReader, Verification,
};
use facts::base::digest::{Algorithm, Digest};
use facts::base::{limits, path};
use facts::image::Layer;

type Stream<'a> = Box<dyn BufRead + Send + 'a>;

enum Member {
    Document(Vec<u8>),
    Layer(Arc<Layer>, Scanned),
    /// It was in the cache under this digest, and was passed over.
    Known(Arc<Layer>, Digest),
    /// Only an error if the manifest names it.
    Unreadable(String),
}

#[derive(Default)]
pub struct Streamed {
    members: HashMap<String, Member>,
    links: HashMap<String, String>,
}

/// What spares work on an engine's export, whose members are named by their content.
pub struct Export<'a> {
    pub cache: &'a Cache,
    pub verification: Verification,
    /// The `diff_id`s that the cache lacks, if they are all that the export is read for.
    pub wanted: Option<HashSet<Digest>>,
}

impl Export<'_> {
    pub fn is_done(&self) -> bool {
        self.wanted.as_ref().is_some_and(HashSet::is_empty)
    }

    fn recall(&self, name: &str) -> Option<Member> {
        let digest = match digest_in(name) {
            Some(digest) => digest,
            None => self.cache.get(&Key::Exported(name))?,
        };
        let known = |expected| self.cache.get::<Arc<Layer>>(&Key::Layer(&expected));
        let layer = known(ExpectedDigest::Stored(digest.clone()))
            .or_else(|| known(ExpectedDigest::Unpacked(digest.clone())))?;
        self.verification.is_met_by(&layer).then_some(Member::Known(layer, digest))
    }

    fn remember(&mut self, name: &str, layer: &Layer) {
        let Some(diff_id) = &layer.diff_id else { return };
        let is_digest = |part: &str| format!("sha256:{part}").parse::<Digest>().is_ok();
        if name.split(['/', '.']).any(is_digest) {
            self.cache.put(&Key::Exported(name), diff_id);
        }
        if self.wanted.as_mut().is_some_and(|wanted| wanted.remove(diff_id)) {
            self.cache.put(&Key::Layer(&ExpectedDigest::Unpacked(diff_id.clone())), layer);
        }
    }
}

/// `again` gives the same bytes once more, where that is possible. An `export` is left as soon as it is done.
pub fn read(
    input: &mut (dyn Read + Send),
    again: Option<&dyn Blob>,
    mut export: Option<&mut Export>,
    progress: &dyn Progress,
) -> Result<Streamed> {
    let mut archive = Streamed::default();
    let mut tar = TarReader::new(decoded(Box::new(input))?);
    let mut document_bytes = 0;
    for position in 0.. {
        let Some(member) = tar.next_member()? else { break };
        ensure!(position < limits::ARCHIVE_MEMBERS, "it has more members than the limit");
        let name = path::clean(&member.path);
        match member.kind {
            MemberKind::File => {
                let mut head = Vec::new();
                tar.data().take(512).read_to_end(&mut head)?;
                let is_json = matches!(head.trim_ascii_start().first(), Some(b'{' | b'['))
                    && !scan::is_tar(&head);
                let content = if is_json && member.size <= limits::DOCUMENT_BYTES {
                    document_bytes += member.size;
                    ensure!(
                        document_bytes <= limits::ARCHIVE_DOCUMENT_BYTES,
                        "its manifests exceed the limit"
                    );
                    tar.data().read_to_end(&mut head)?;
                    Member::Document(head)
                } else {
                    let label: String = name
                        .rsplit('/')
                        .find(|part| part.len() >= 64)
                        .unwrap_or("layer")
                        .chars()
                        .take(12)
                        .collect();
                    let bar = progress.bar(&label, Some(member.size));
                    let again = again.map(|archive| MemberBlob { archive, position });
                    let mut data =
                        Watched { data: head.as_slice().chain(tar.data()), failure: None };
                    let layer = read_layer(
                        &name,
                        &mut data,
                        again.as_ref().map(|blob| blob as _),
                        export.as_deref_mut(),
                        &*bar,
                    );
                    if let Some(failure) = data.failure {
                        bail!(failure);
                    }
                    layer.unwrap_or_else(|error| Member::Unreadable(format!("{error:#}")))
                };
                archive.members.insert(name, content);
                if export.as_ref().is_some_and(|export| export.is_done()) {
                    return Ok(archive);
                }
            }
            MemberKind::Symlink(target) => drop(archive.links.insert(name, target)),
            MemberKind::HardLink(target) => drop(archive.links.insert(name, path::clean(&target))),
            _ => {}
        }
    }
    io::copy(&mut tar.into_inner(), &mut io::sink())?;
    Ok(archive)
}

fn read_layer(
    name: &str,
    data: &mut (dyn Read + Send),
    again: Option<&dyn Blob>,
    export: Option<&mut Export>,
    bar: &dyn Bar,
) -> Result<Member> {
    if let Some(known) = export.as_ref().and_then(|export| export.recall(name)) {
        return Ok(known);
    }
    let algorithm = digest_in(name).map_or(Algorithm::Sha256, |digest| digest.algorithm());
    let mut scanned = scan::scan_member(data, again, algorithm, bar)?;
    if let Some(export) = export {
        export.remember(name, &scanned.layer);
    }
    Ok(Member::Layer(Arc::new(std::mem::take(&mut scanned.layer)), scanned))
}

fn digest_in(blob_name: &str) -> Option<Digest> {
    blob_name.strip_prefix("/blobs/")?.replace('/', ":").parse().ok()
}

fn decoded<'a>(mut input: Box<dyn Read + Send + 'a>) -> Result<Stream<'a>> {
    const BUFFER: usize = 256 * 1024;
    let mut head = Vec::new();
    input.by_ref().take(512).read_to_end(&mut head)?;
    ensure!(!head.is_empty(), "it is empty");
    let needs_seeking = sif::is_sif(&head) || head.starts_with(scan::SQUASHFS_MAGIC);
    ensure!(
        !needs_seeking,
        "a SIF or squashfs must be named as a file: it is read by random access"
    );
    let compression = Compression::from_magic(&head);
    let input = BufReader::with_capacity(BUFFER, io::Cursor::new(head).chain(input));
    Ok(match compression {
        Some(compression) => Box::new(BufReader::with_capacity(BUFFER, compression.decode(input)?)),
        None => Box::new(input),
    })
}

/// Tells a failure of the archive from a member that is no layer.
struct Watched<R> {
    data: R,
    failure: Option<String>,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.data.read(buffer).inspect_err(|error| self.failure = Some(error.to_string()))
    }
}

struct MemberBlob<'a> {
    archive: &'a dyn Blob,
    position: usize,
}

impl Blob for MemberBlob<'_> {
    fn open(&self) -> Result<Box<dyn Read + Send + '_>> {
        let mut tar = TarReader::new(decoded(self.archive.open()?)?);
        let mut size = 0;
        for _ in 0..=self.position {
            size = tar.next_member()?.context("the archive changed while it was read")?.size;
        }
        Ok(Box::new(tar.into_inner().take(size)))
    }
}

impl Streamed {
    fn member(&self, name: &str) -> Result<&Member> {
        let member = self.members.get(&follow(name, |name| self.links.get(name)));
        member.with_context(|| format!("{name} is missing from the archive"))
    }
}

impl Files for Streamed {
    fn has(&self, name: &str) -> bool {
        self.member(name).is_ok()
    }

    fn document(&self, name: &str) -> Result<Vec<u8>> {
        match self.member(name)? {
            Member::Document(bytes) => Ok(bytes.clone()),
            _ => bail!("{name} is not JSON, or is larger than the limit for a manifest"),
        }
    }

    fn layer(&self, name: &str, expected: ExpectedDigest, _: Option<u64>) -> Result<LayerSource> {
        match self.member(name)? {
            Member::Layer(layer, scanned) => {
                scanned.confirm(&expected)?;
                Ok(LayerSource::Indexed { layer: Arc::clone(layer), expected })
            }
            Member::Known(layer, digest) => {
                expected.digest().confirm(digest)?;
                Ok(LayerSource::Known { layer: Arc::clone(layer), expected })
            }
            Member::Document(_) => bail!("it is not a tar archive"),
            Member::Unreadable(why) => Err(anyhow!("{why}")),
        }
    }
}
