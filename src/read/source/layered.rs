//! Opens a directory or an archive of layers, as an OCI layout or as the output of `docker save`.

use anyhow::{Result, bail};

use super::files::{self, Files};
use super::opened::{ReadOptions, Source};
use super::{docker_save, index, oci};
use facts::base::digest::{Algorithm, Digest};
use facts::image::SourceKind;

/// Which of an archive's two tables of contents to go by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Oci,
    DockerSave,
}

/// Without a `format`, the files decide. `oci_kind` is the kind to report for a plain OCI layout.
pub fn open(
    files: &dyn Files,
    oci_kind: SourceKind,
    format: Option<Format>,
    tag: Option<&str>,
    options: ReadOptions,
) -> Result<Vec<Source>> {
    let (has_index, has_manifest) = (files.has("index.json"), files.has("manifest.json"));
    let saved = || Ok(vec![docker_save::open(files, tag, options.platforms.named())?]);
    // Docker 25 and later write both; only the index tells platforms apart.
    match (format, has_index, has_manifest) {
        (Some(Format::Oci), false, _) => bail!("it has no index.json, so it is not an OCI image"),
        (Some(Format::DockerSave), _, false) => {
            bail!("it has no manifest.json, so it is not from `docker save`")
        }
        (_, true, _) => {
            let kind = if has_manifest { SourceKind::DockerArchive } else { oci_kind };
            let index = files.document("index.json")?;
            if has_manifest && oci::lists_nothing(&index) {
                return saved();
            }
            index::open(&files::Layout(files), &index, kind, tag, options.platforms)
        }
        (None, false, true) if files.document("manifest.json")?.trim_ascii().starts_with(b"{") => {
            open_skopeos(files, options)
        }
        (_, false, true) => saved(),
        _ => bail!(
            "it has neither index.json nor manifest.json: it is cut short, or not an image \
             (if it is a tar of a root file system, put rootfs: before its name)"
        ),
    }
}

/// skopeo's `dir:` has a registry's manifest, and each blob under its digest.
fn open_skopeos(files: &dyn Files, options: ReadOptions) -> Result<Vec<Source>> {
    let (bytes, kind) = (files.document("manifest.json")?, SourceKind::BlobDirectory);
    let (store, document) = (files::Flat(files), oci::Document::parse(&bytes)?);
    if document.manifests.is_some() {
        return index::open(&store, &bytes, kind, None, options.platforms);
    }
    Ok(vec![oci::from_manifest(&store, &document, Digest::of(Algorithm::Sha256, &bytes), kind)?])
}
