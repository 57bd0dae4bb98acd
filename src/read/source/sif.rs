//! The Singularity Image Format: a table of descriptors, each naming a stretch of the file.

use anyhow::{Context, Result, bail, ensure};

use super::oci::{Descriptor, Store};
use super::{ReadOptions, Source, files, index};
use crate::scan::cache::LocatedSpan;
use crate::scan::{ExpectedDigest, LayerSource};
use facts::base::digest::Digest;
use facts::base::read_at::{ReadAt, Span, le};
use facts::base::{limits, text};
use facts::image::{Platform, SourceKind};

const HEADER_BYTES: usize = 128;
const DESCRIPTOR_BYTES: usize = 585;
const EXTRA_AT: usize = 201;
/// By the number in the header, from 1.
const ARCHITECTURES: [&str; 12] = [
    "386", "amd64", "arm", "arm64", "ppc64", "ppc64le", "mips", "mipsle", "mips64", "mips64le",
    "s390x", "riscv64",
];

enum Part {
    Root(FileSystem),
    Overlay,
    OciIndex,
    OciBlob(Digest),
    Other,
}

enum FileSystem {
    Squashfs,
    Ext3,
    Encrypted,
    Other(u64),
}

pub fn is_sif(head: &[u8]) -> bool {
    head.get(32..).is_some_and(|rest| rest.starts_with(b"SIF_MAGIC"))
}

/// Singularity 2 wrote ext3 images, with or without a launch line in front.
pub fn is_ext3(file: &Span) -> bool {
    [1080, 1111]
        .into_iter()
        .any(|at| file.vec_at(at, 4).is_ok_and(|field| field == [0x53, 0xef, 1, 0]))
}

pub fn open(file: &LocatedSpan, options: ReadOptions) -> Result<Vec<Source>> {
    ensure!(is_sif(&file.span.head(64)?), "it is not a SIF");
    let header = file.span.vec_at(0, HEADER_BYTES).context("its SIF header")?;
    let sif = Sif(parts(file, &header)?);
    let mut sources = match sif.0.iter().find(|(part, _)| matches!(part, Part::OciIndex)) {
        Some((_, index)) => {
            let index = files::document(&index.span)?;
            index::open(&sif, &index, SourceKind::OciSif, None, options.platforms)?
        }
        None => {
            let layer = LayerSource::Squashfs { data: sif.root()?.clone(), expected: None };
            let mut source = Source::of_one_layer(SourceKind::Sif, layer);
            let number = text::decode_c(&header[45..48]).parse::<usize>().ok();
            let architecture = number.and_then(|number| ARCHITECTURES.get(number.checked_sub(1)?));
            source.config.platform = architecture.map(|name| Platform::new("linux", name, None));
            vec![source]
        }
    };
    for source in &mut sources {
        // In an OCI-SIF, the overlay is the last layer.
        let has_overlay_layer = matches!(source.layers.last(), Some(LayerSource::Tar { expected, .. })
            if sif.blob(expected.digest()).is_ok_and(|blob| is_ext3(&blob.span)));
        if has_overlay_layer {
            source.layers.pop();
        }
        if has_overlay_layer || sif.0.iter().any(|(part, _)| matches!(part, Part::Overlay)) {
            source.unread.push("the overlay partition".to_owned());
        }
    }
    Ok(sources)
}

fn parts(file: &LocatedSpan, header: &[u8]) -> Result<Vec<(Part, LocatedSpan)>> {
    let (count, table_at) = (le::<8>(header, 88), le::<8>(header, 96));
    ensure!(
        count <= 4 * limits::LAYERS as u64,
        "the SIF has {count} descriptors, more than the limit"
    );
    let table = file
        .span
        .vec_at(table_at, count as usize * DESCRIPTOR_BYTES)
        .context("its SIF descriptors")?;
    let used = table.chunks_exact(DESCRIPTOR_BYTES).filter(|descriptor| descriptor[4] != 0);
    used.map(|descriptor| {
        let extra = &descriptor[EXTRA_AT..];
        let part = match (le::<4>(descriptor, 0), le::<4>(extra, 4)) {
            (0x4004, 2) => Part::Root(match le::<4>(extra, 0) {
                1 => FileSystem::Squashfs,
                2 => FileSystem::Ext3,
                // LUKS and gocryptfs.
                5 | 6 => FileSystem::Encrypted,
                other => FileSystem::Other(other),
            }),
            (0x4004, 4) => Part::Overlay,
            (0x400a, _) => Part::OciIndex,
            (0x400b, _) => Part::OciBlob(text::decode_c(extra).parse()?),
            _ => Part::Other,
        };
        let data = file.part(le::<8>(descriptor, 17), le::<8>(descriptor, 25));
        Ok((
            part,
            data.with_context(|| format!("SIF object {} is incomplete", le::<4>(descriptor, 5)))?,
        ))
    })
    .collect()
}

struct Sif(Vec<(Part, LocatedSpan)>);

impl Sif {
    fn root(&self) -> Result<&LocatedSpan> {
        for (part, data) in &self.0 {
            let Part::Root(file_system) = part else { continue };
            match file_system {
                FileSystem::Squashfs => return Ok(data),
                FileSystem::Encrypted => {
                    bail!("the SIF is encrypted; check the image that it was built from")
                }
                FileSystem::Ext3 => bail!("its root file system is ext3, which is not supported"),
                FileSystem::Other(kind) => {
                    bail!("its root file system is of the unknown type {kind}")
                }
            }
        }
        bail!("the SIF has no root file system")
    }

    fn blob(&self, wanted: &Digest) -> Result<&LocatedSpan> {
        let found = self
            .0
            .iter()
            .find(|(part, _)| matches!(part, Part::OciBlob(digest) if digest == wanted));
        found.map(|(_, data)| data).context("it is missing from the SIF")
    }
}

impl Store for Sif {
    fn has(&self, digest: &Digest) -> bool {
        self.blob(digest).is_ok()
    }

    fn document(&self, descriptor: &Descriptor) -> Result<Vec<u8>> {
        files::document(&self.blob(&descriptor.digest)?.span)
    }

    fn layer(&self, descriptor: &Descriptor) -> Result<LayerSource> {
        let digest = &descriptor.digest;
        files::layer(
            self.blob(digest)?.clone(),
            ExpectedDigest::Stored(digest.clone()),
            Some(descriptor.size),
        )
    }
}
