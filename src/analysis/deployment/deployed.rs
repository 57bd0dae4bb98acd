//! An image with a deployment applied: the configuration and the files that its container has.

use anyhow::{Context, Result, ensure};

use super::{Deployment, GpuRequest, Manager, Refusal, Role, SideCommand, volumes};
use crate::host::Target;
use crate::host::mount::VISIBLE_DEVICES;
use crate::launch::{self, Account, Writability};
use crate::options::Options;
use crate::tables::{Runtime, Vendor};
use facts::base::{limits, path};
use facts::image::{Config, Image, Node};

pub struct Deployed<'a> {
    /// As it was built.
    pub built: &'a Image,
    pub image: Image,
    /// With all that the options and its `run_by` row say.
    pub deployment: Deployment,
    pub account: Account,
    /// The places that are filled at run time, with what is not known.
    pub mounts: Vec<String>,
    pub writability: Writability,
    pub side_commands: Vec<SideCommand>,
    pub refusals: Vec<Refusal>,
}

impl<'a> Deployed<'a> {
    /// The runtime decides who runs the image.
    pub fn new(
        built: &'a Image,
        deployment: Deployment,
        options: &Options,
        runtime: Option<Runtime>,
    ) -> Result<Self> {
        let most = limits::VOLUMES;
        ensure!(deployment.volumes.len() <= most, "it has more mounts than the limit of {most}");
        let is_under_apptainer = match runtime {
            None | Some(Runtime::None) => built.is_apptainers(),
            Some(runtime) => runtime.is_apptainer(),
        };
        ensure!(
            deployment.user.is_none() || !is_under_apptainer,
            "Apptainer runs an image as its caller, so no user can be given"
        );
        let mounted =
            volumes::mount(built, &deployment.volumes, deployment.manager, &options.supplies);
        let config = Config { volumes: mounted.volumes, ..built.config.clone() };
        let refusals = [deployment.refusals.clone(), mounted.refusals].concat();
        let mut deployed = Self {
            built,
            image: Image { config, tree: mounted.tree, ..built.clone() },
            deployment,
            account: Account::of_caller(),
            mounts: [&options.mounts[..], &mounted.unknown, &built.left_out].concat(),
            writability: mounted.writability,
            side_commands: Vec::new(),
            refusals,
        };
        deployed.writability.add("/", deployed.deployment.is_read_only);
        deployed.set_command(is_under_apptainer);
        deployed.set_directory();
        if !is_under_apptainer {
            deployed.set_user();
        }
        deployed.set_side_commands(!is_under_apptainer && runtime != Some(Runtime::Enroot));
        if let Some(name) = &deployed.deployment.run_by {
            let row = options.tables.run_by(name).context("the tables have no such job system")?;
            if row.refuses_index && built.origin.is_in_index {
                deployed.refusals.push(Refusal::Index(row.title.clone()));
            }
        }
        Ok(deployed)
    }

    fn set_command(&mut self, is_under_apptainer: bool) {
        let (deployment, config) = (&self.deployment, &mut self.image.config);
        if let Some(entrypoint) = &deployment.entrypoint {
            (config.entrypoint, config.cmd) = (entrypoint.clone(), Vec::new());
        } else if is_under_apptainer && deployment.command.is_some() {
            // `apptainer exec` runs the command by itself.
            config.entrypoint.clear();
        }
        if let Some(command) = &deployment.command {
            config.cmd.clone_from(command);
        }
        config.has_own_command |= deployment.names_command();
        let is_whole = deployment.manager != Manager::User || deployment.entrypoint.is_some();
        let has_none = config.entrypoint.iter().chain(&config.cmd).all(String::is_empty);
        if has_none && is_whole && deployment.run_by.is_none() && !is_under_apptainer {
            self.refusals.push(Refusal::NoCommand);
        }
    }

    fn set_directory(&mut self) {
        let Some(dir) = self.deployment.workdir.as_deref().map(path::clean) else { return };
        let tree = &mut self.image.tree;
        let is_unknown =
            self.mounts.iter().any(|mount| path::is_within(&tree.real_path(&dir), mount));
        match tree.node(&dir) {
            Some(node) if !node.is_directory() => {
                self.refusals.push(Refusal::DirectoryIsFile(dir.clone()))
            }
            None if !is_unknown => tree.put(&tree.real_path(&dir), Node::directory(None).mounted()),
            _ => {}
        }
        self.image.config.working_dir = dir;
    }

    fn set_user(&mut self) {
        let (deployment, own) = (&self.deployment, &self.built.config.user);
        let mut user = deployment.user.clone().unwrap_or_else(|| own.clone());
        let name = user.split(':').next().unwrap_or_default().to_owned();
        if let Some(group) = &deployment.group {
            user = format!("{}:{group}", if name.is_empty() { "0" } else { &name });
        }
        // Engines look a name up before they mount anything.
        self.account = launch::account(&self.built.tree, &user);
        for group in &deployment.more_groups {
            let member = launch::account(&self.built.tree, &format!("0:{group}"));
            self.account.user.groups.extend(member.user.groups);
            self.account.unknown_name = self.account.unknown_name.take().or(member.unknown_name);
        }
        if deployment.refuses_root {
            let uid = self.account.user.uid;
            match name.parse::<u32>() {
                Ok(1..) => {}
                Err(_) if !name.is_empty() => self.refusals.push(Refusal::UserByName { name, uid }),
                _ => self.refusals.push(Refusal::Root),
            }
        }
        self.image.config.user = user;
    }

    /// Only Docker and its like run a health check.
    fn set_side_commands(&mut self, is_under_engine: bool) {
        let deployment = &self.deployment;
        let check = deployment.health_check.as_ref().unwrap_or(&self.built.config.health_check);
        if is_under_engine && deployment.manager != Manager::Kubernetes && !check.is_empty() {
            self.side_commands.push(SideCommand { role: Role::HealthCheck, argv: check.clone() });
        }
        self.side_commands.extend_from_slice(&deployment.side_commands);
    }
}

impl Deployment {
    /// The target as this container meets it. One that asks for no GPU gets no driver, unless NVIDIA's
    /// runtime is the node's default and the image's variables ask for it.
    pub fn target_for(&self, image: &Image, target: &Target) -> Target {
        let given = self.env.iter().rfind(|it| it.name == VISIBLE_DEVICES);
        let mut own = image.config.variables();
        let devices = match given {
            Some(given) => given.value.as_deref(),
            None => own.rfind(|(name, _)| *name == VISIBLE_DEVICES).map(|(_, value)| value),
        };
        let may_see_gpus = devices.is_some_and(|it| !matches!(it, "" | "void"))
            && target.runtime != Some(Runtime::Gke)
            && target.vendor() != Some(Vendor::Amd);
        if let GpuRequest::Of(vendor) = self.gpu {
            return Target { gpu_vendor: Some(vendor), ..target.clone() };
        } else if self.gpu != GpuRequest::None || may_see_gpus {
            return target.clone();
        }
        Target {
            runtime: Some(Runtime::None),
            gpus: Vec::new(),
            driver: None,
            libraries: Vec::new(),
            ..target.clone()
        }
    }
}
