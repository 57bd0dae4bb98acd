//! What a pod's volumes show to one of its containers. Each hides what the image has there.

use super::Pod;
use super::spec::{Mount, Reference};
use super::stores::{Kind, Stores};
use analysis::deployment::{File, Refusal, Source, Volume};
use facts::base::path;

const USUAL_MODE: u16 = 0o644;
/// The kubelet writes these itself, and mounts them read-only.
const WRITTEN_KINDS: [&str; 4] = ["secret", "projected", "downwardAPI", "image"];

impl Pod {
    /// `position` is that of the container.
    pub(super) fn volume(
        &self,
        position: usize,
        mount: &Mount,
        stores: &Stores,
        refusals: &mut Vec<Refusal>,
    ) -> Volume {
        let spec = self.spec.volumes.iter().find(|it| it.name == mount.name);
        let is_written = spec.is_some_and(|it| {
            it.config_map.is_some() || WRITTEN_KINDS.iter().any(|kind| it.other.contains_key(*kind))
        });
        let source = match spec {
            Some(spec) if let Some(reference) = &spec.config_map => self
                .files(reference, mount, stores, refusals)
                .map_or(Source::Unknown, Source::Files),
            Some(spec)
                if spec.other.keys().all(|kind| kind == "emptyDir")
                    && !self.may_be_filled(position, mount) =>
            {
                Source::Empty { mode: Some(0o777), uid: 0, gid: 0 }
            }
            // A StatefulSet's claims are not among the pod's volumes.
            _ => Source::Unknown,
        };
        Volume {
            target: path::clean(&mount.mount_path),
            source,
            is_read_only: mount.read_only || is_written,
        }
    }

    /// Whether another container may write to it before this one has ended.
    fn may_be_filled(&self, position: usize, mount: &Mount) -> bool {
        let end = if self.containers[position].is_init { position } else { self.containers.len() };
        let others =
            self.containers[..end].iter().enumerate().filter(|(other, _)| *other != position);
        let mut mounts = others.flat_map(|(_, other)| &other.spec.volume_mounts);
        mounts.any(|other| other.name == mount.name && !other.read_only)
    }

    /// `None` if not all of them are known.
    fn files(
        &self,
        reference: &Reference,
        mount: &Mount,
        stores: &Stores,
        refusals: &mut Vec<Refusal>,
    ) -> Option<Vec<File>> {
        let keys = stores.find(Kind::ConfigMap, &self.namespace, &reference.name)?;
        let mut items: Vec<_> =
            reference.items.iter().map(|it| (&it.key, &it.path, it.mode)).collect();
        if items.is_empty() {
            items.extend(keys.keys().map(|key| (key, key, None)));
        }
        let (group, part) = (self.spec.security_context.fs_group, path::clean(&mount.sub_path));
        let mut files = Vec::new();
        for (key, name, mode) in items {
            let Some(bytes) = keys.get(key) else {
                let object = format!("the ConfigMap {}", reference.name);
                refusals.extend(
                    (!reference.optional).then(|| Refusal::NoKey { object, key: key.clone() }),
                );
                continue;
            };
            // With an `fsGroup`, the kubelet lets the owner and that group read each file.
            let mode =
                mode.or(reference.default_mode).unwrap_or(USUAL_MODE) | group.map_or(0, |_| 0o440);
            let name = path::clean(name);
            if let Some(name) = if name == part { Some("") } else { path::below(&name, &part) } {
                files.push(File {
                    name: name.to_owned(),
                    mode,
                    gid: group.unwrap_or(0),
                    bytes: bytes.clone()?,
                });
            }
        }
        mount.sub_path_expr.is_empty().then_some(files)
    }
}
