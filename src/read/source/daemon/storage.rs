//! Reads an image straight from Docker's own directories, where the caller may.
//!
//! Every part is verified against the image's ID, so whatever goes wrong here only leads to an export.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;

use crate::scan::cache::{Cache, Key, Location};
use crate::scan::{ExpectedDigest, LayerSource, RebuiltTar};
use crate::source::files::{DirectoryFiles, Files, Layout};
use crate::source::oci::ImageConfig;
use crate::source::{Platforms, ReadOptions, Source, index, opened};
use facts::base::digest::{Algorithm, Digest};
use facts::image::{Platform, SourceKind};

const CONTENT_STORE: &str = "io.containerd.content.v1.content";
const SYSTEM_CONTAINERD: &str = "/var/lib/containerd";

/// From the engine's `/info`.
#[derive(Deserialize)]
pub struct Storage {
    #[serde(rename = "DockerRootDir")]
    root: PathBuf,
    #[serde(rename = "Driver")]
    driver: String,
}

impl Storage {
    /// All layers are read, so that no failure comes later.
    pub fn read(&self, id: &Digest, platform: &Platform, options: ReadOptions) -> Result<Source> {
        let tables = self.root.join("image").join(&self.driver);
        let source = if tables.join("imagedb").is_dir() {
            self.open_unpacked(&tables, id, options.cache)?
        } else {
            self.open_containerds(id, platform)?
        };
        source.scanned(options)
    }

    fn open_unpacked(&self, tables: &Path, id: &Digest, cache: Option<&Cache>) -> Result<Source> {
        let configurations = DirectoryFiles(tables.join("imagedb/content"));
        let bytes = configurations.document(&as_path(id))?;
        id.verify(&bytes)?;
        let config = ImageConfig::parse(&bytes)?;
        let (mut layers, mut below) = (Vec::new(), None);
        for diff_id in &config.diff_ids {
            // Docker files a layer under its chain ID, which the OCI image specification defines.
            let chain = below.map_or(diff_id.clone(), |below: Digest| {
                Digest::of(Algorithm::Sha256, format!("{below} {diff_id}").as_bytes())
            });
            let expected = ExpectedDigest::Unpacked(diff_id.clone());
            layers.push(match cache.and_then(|cache| cache.get(&Key::Layer(&expected))) {
                Some(layer) => LayerSource::Known { layer, expected },
                None => {
                    let tar = self.tar(&tables.join("layerdb").join(as_path(&chain)))?;
                    let (size, location) = (tar.size()?, Location::FreshFile);
                    LayerSource::Tar { blob: Box::new(tar), size, expected, location }
                }
            });
            below = Some(chain);
        }
        Ok(Source::new(SourceKind::Engine, config, layers))
    }

    fn tar(&self, entry: &Path) -> Result<RebuiltTar> {
        let name = fs::read_to_string(entry.join("cache-id"))?;
        ensure!(name.bytes().all(|byte| byte.is_ascii_alphanumeric()), "its name is malformed");
        let files = self.root.join(&self.driver).join(name).join("diff").canonicalize()?;
        Ok(RebuiltTar { record: entry.join("tar-split.json.gz"), files })
    }

    /// containerd keeps blobs as an OCI layout does, and the ID is the digest of the topmost one.
    fn open_containerds(&self, id: &Digest, platform: &Platform) -> Result<Source> {
        let roots = [self.root.join("containerd/daemon"), SYSTEM_CONTAINERD.into()];
        let top = |store: &Path| store.join("blobs").join(as_path(id));
        let mut stores = roots.into_iter().map(|root| root.join(CONTENT_STORE));
        let store = stores.find(|store| top(store).is_file()).context("no store has it")?;
        let listed =
            json!({ "mediaType": "", "digest": id, "size": top(&store).metadata()?.len() });
        let index = json!({ "manifests": [listed] }).to_string();
        let files = DirectoryFiles(store);
        let (kind, platforms) = (SourceKind::Engine, Platforms::Named(platform));
        opened::only(index::open(&Layout(&files), index.as_bytes(), kind, None, platforms)?)
    }
}

fn as_path(digest: &Digest) -> String {
    format!("{}/{}", digest.algorithm().name(), digest.hex())
}
