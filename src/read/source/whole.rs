//! Files that are one file system as a whole: a SIF, a squashfs, a tar of a root, a wheel or an ELF file.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::opened::{ReadOptions, Source};
use super::sif;
use crate::scan::cache::LocatedSpan;
use crate::scan::{self, Blob, Compression, LayerSource};
use facts::base::digest::Algorithm;
use facts::base::path;
use facts::elf;
use facts::image::SourceKind;

pub fn open_volume(mut file: LocatedSpan, options: ReadOptions) -> Result<Vec<Source>> {
    if let Some(compression) = Compression::from_magic(&file.span.head(512)?) {
        // A volume is read by random access. The copy has no name, so nothing is left behind.
        let mut copy = tempfile::tempfile().context("cannot write a temporary file")?;
        let mut decoder = compression.decode(BufReader::new(file.span.clone()))?;
        io::copy(&mut decoder, &mut copy).context("cannot decompress it into a temporary file")?;
        file = LocatedSpan::of_file(copy)?;
    }
    if sif::is_sif(&file.span.head(512)?) {
        return sif::open(&file, options);
    }
    let layer = LayerSource::Squashfs { data: file, expected: None };
    Ok(vec![Source::of_one_layer(SourceKind::Squashfs, layer)])
}

/// `again` gives the same bytes once more, where that is possible.
pub fn open_root(
    input: &mut (dyn Read + Send),
    again: Option<&dyn Blob>,
    options: ReadOptions,
) -> Result<Vec<Source>> {
    let bar = options.progress.bar("files", None);
    let layer = scan::scan_member(input, again, Algorithm::Sha256, &*bar)?.layer;
    Ok(vec![Source::of_one_layer(SourceKind::RootArchive, LayerSource::Root(Arc::new(layer)))])
}

/// `None` unless the file at `name`, which begins with `head`, is a wheel or an ELF file.
pub fn open_loose(name: &str, file: &LocatedSpan, head: &[u8]) -> Option<Result<Vec<Source>>> {
    let (kind, layer) = if head.starts_with(elf::MAGIC) {
        let layer = scan::loose::elf(path::file_name(name), &file.span);
        (SourceKind::Elf, layer.map(|layer| LayerSource::Root(Arc::new(layer))))
    } else if head.starts_with(scan::ZIP_MAGIC) {
        (SourceKind::Wheel, Ok(LayerSource::Wheel(file.clone())))
    } else {
        return None;
    };
    Some(layer.map(|layer| vec![Source::of_one_layer(kind, layer)]))
}
