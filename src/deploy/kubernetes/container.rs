//! What a kubelet makes of each container of a pod.

use anyhow::{Context, Result, ensure};

use super::spec::{ContainerSpec, Handler, PullPolicy};
use super::stores::Stores;
use super::variables::Variables;
use super::{Container, Pod};
use crate::deploy::workload::Workload;
use analysis::deployment::{Deployment, GpuRequest, Manager, Role, SideCommand};
use analysis::tables::Vendor;
use facts::base::limits::VOLUMES;

impl Pod {
    pub fn count(&self) -> usize {
        self.containers.len()
    }

    /// Its targets and its file are left to the caller. `room` is what its variables may still take.
    pub fn workload(&self, position: usize, stores: &Stores, room: &mut usize) -> Result<Workload> {
        let Container { spec, image, lines, .. } = &self.containers[position];
        let name = format!("{}/{}", self.name, spec.name);
        let deployment = self.deployment(position, stores, room);
        let is_local = spec.image_pull_policy == PullPolicy::Never;
        Ok(Workload {
            deployment: deployment.with_context(|| format!("line {}: {name}", lines.line(None)))?,
            name,
            image: format!("{}{image}", if is_local { "docker-daemon:" } else { "docker://" }),
            architecture: self.placement.architecture().cloned(),
            targets: Default::default(),
            copies: 1,
            file: String::new(),
            lines: lines.clone(),
        })
    }

    fn deployment(&self, position: usize, stores: &Stores, room: &mut usize) -> Result<Deployment> {
        let container = &self.containers[position].spec;
        ensure!(
            !self.containers[position].image.contains("{{"),
            "{}",
            crate::deploy::manifests::TEMPLATE
        );
        ensure!(
            container.volume_mounts.len() <= VOLUMES,
            "it has more mounts than the limit of {VOLUMES}"
        );
        let mut variables = Variables::of(container, stores, &self.namespace, room)?;
        let mut filled = |words: &[String]| -> Result<_> {
            let words: Vec<_> =
                words.iter().map(|word| variables.fill(word)).collect::<Result<_>>()?;
            Ok(Some(words).filter(|it| !it.is_empty()))
        };
        let (entrypoint, command) = (filled(&container.command.0)?, filled(&container.args.0)?);
        let mut side_commands = Vec::new();
        for (role, Handler { exec }) in handlers(container) {
            // The kubelet fills in a probe's command, and leaves a hook's as it is.
            let is_hook = matches!(role, Role::PostStart | Role::PreStop);
            let argv = if is_hook {
                exec.command.0.clone()
            } else {
                filled(&exec.command.0)?.unwrap_or_default()
            };
            side_commands.extend((!argv.is_empty()).then_some(SideCommand { role, argv }));
        }
        let mut refusals = std::mem::take(&mut variables.refusals);
        let mounts = container.volume_mounts.iter();
        let mut volumes: Vec<_> =
            mounts.map(|it| self.volume(position, it, stores, &mut refusals)).collect();
        volumes.sort();
        let (own, pods) = (&container.security_context, &self.spec.security_context);
        Ok(Deployment {
            manager: Manager::Kubernetes,
            entrypoint,
            command,
            user: own.run_as_user.or(pods.run_as_user).map(|it| it.to_string()),
            group: own.run_as_group.or(pods.run_as_group).map(|it| it.to_string()),
            more_groups: pods
                .supplemental_groups
                .iter()
                .chain(&pods.fs_group)
                .map(u32::to_string)
                .collect(),
            refuses_root: own.run_as_non_root.or(pods.run_as_non_root).unwrap_or(false),
            workdir: Some(container.working_dir.clone()).filter(|it| !it.is_empty()),
            is_read_only: own.read_only_root_filesystem,
            env: variables.overrides(),
            has_unknown_variables: variables.has_unknown,
            unread_config_map: variables.unread_config_map.take(),
            volumes,
            side_commands,
            gpu: self.gpu_request(container),
            refusals,
            ..Deployment::default()
        })
    }

    fn gpu_request(&self, container: &ContainerSpec) -> GpuRequest {
        let resources = &container.resources;
        if let Some(vendor) = resources.asked().find_map(|name| Vendor::of_resource(name)) {
            GpuRequest::Of(vendor)
        } else if !resources.claims.is_empty() || self.spec.runtime_class_name.is_some() {
            // What a claim or a runtime class stands for is another object's business.
            GpuRequest::Unstated
        } else {
            GpuRequest::None
        }
    }
}

fn handlers(container: &ContainerSpec) -> [(Role, &Handler); 5] {
    [
        (Role::StartupProbe, &container.startup_probe),
        (Role::LivenessProbe, &container.liveness_probe),
        (Role::ReadinessProbe, &container.readiness_probe),
        (Role::PostStart, &container.lifecycle.post_start),
        (Role::PreStop, &container.lifecycle.pre_stop),
    ]
}
