//! The output of `docker compose config --format json`, in which Compose has filled in all variables,
//! read each `env_file`, split the commands and made the paths absolute.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::docker;
use super::document::{Object, Text, Words, typed};
use super::workload::{Lines, Workload};
use analysis::deployment::{Deployment, GpuRequest, Manager, Source, Volume};
use analysis::host::mount::CAPABILITIES;
use analysis::tables::Vendor;
use facts::image::{Platform, health_command};
use read::source;
use read::source::name::Name;

pub const RENDER: &str = "docker compose --profile '*' config --format json | loadline audit -";
/// The capabilities of a device that Docker passes on to NVIDIA's hook.
const DRIVER_CAPABILITIES: [&str; 6] =
    ["compute", "compat32", "graphics", "utility", "video", "display"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Service {
    image: Option<String>,
    platform: Option<String>,
    entrypoint: Option<Words>,
    command: Option<Words>,
    environment: BTreeMap<String, Option<Text>>,
    user: Option<String>,
    group_add: Vec<String>,
    working_dir: Option<String>,
    read_only: bool,
    tmpfs: Vec<String>,
    volumes: Vec<Mount>,
    configs: Vec<Grant>,
    secrets: Vec<Grant>,
    healthcheck: HealthCheck,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Mount {
    #[serde(rename = "type")]
    kind: String,
    source: Option<String>,
    target: String,
    read_only: bool,
    volume: Value,
    tmpfs: Value,
}

/// A config or a secret that a service gets as a file.
#[derive(Deserialize)]
struct Grant {
    source: String,
    target: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HealthCheck {
    test: Option<Words>,
    disable: bool,
}

pub fn is_project(object: &Object) -> bool {
    object.value["services"].is_object() && object.value["kind"].is_null()
}

/// Their targets and their file are left to the caller.
pub fn services(project: &Object) -> Result<Vec<Workload>> {
    let name = project.value["name"]
        .as_str()
        .with_context(|| format!("it is a Compose file as it is written; run: {RENDER}"))?;
    let mut workloads = Vec::new();
    for (key, value) in project.value["services"].as_object().into_iter().flatten() {
        // Such a service is no container.
        if value["provider"].is_null() {
            let workload = workload(project, name, key, value);
            workloads
                .push(workload.with_context(|| {
                    format!("the service {key} is not as `{RENDER}` prints it")
                })?);
        }
    }
    Ok(workloads)
}

fn workload(project: &Object, name: &str, key: &str, value: &Value) -> Result<Workload> {
    let service = typed::<Service>(value)?;
    ensure!(value["env_file"].is_null() && value["extends"].is_null(), "it names another file");
    let words = |words: &Words| words.0.iter().map(|word| unescaped(word)).collect::<Vec<_>>();
    let variables = service.environment.iter();
    let env = variables
        .map(|(name, it)| docker::stored_variable(name, it.as_ref().map(|it| unescaped(&it.0))));
    let test = service.healthcheck.test.as_ref().map(words).filter(|test| !test.is_empty());
    let mut deployment = Deployment {
        manager: Manager::Compose,
        entrypoint: service.entrypoint.as_ref().map(words),
        // The engine takes an empty command for none.
        command: service.command.as_ref().map(words).filter(|it| !it.is_empty()),
        user: service.user.clone().filter(|it| !it.is_empty()),
        more_groups: service.group_add.clone(),
        workdir: service.working_dir.clone().filter(|it| !it.is_empty()),
        is_read_only: service.read_only,
        env: env.collect(),
        volumes: volumes(project, value, &service).map_err(|why| anyhow!(why))?,
        health_check: service
            .healthcheck
            .disable
            .then(Vec::new)
            .or(test.map(|it| health_command(&it, &[]))),
        ..Deployment::default()
    };
    ask_for_gpus(value, &mut deployment);
    let platform = service.platform.and_then(|it| it.parse::<Platform>().ok());
    Ok(Workload {
        name: format!("{name}/{key}"),
        // The name of an image that is only built is nobody's in a registry.
        image: service
            .image
            .map_or(format!("docker-daemon:{name}-{key}:latest"), |it| reference(&it)),
        deployment,
        architecture: platform.map(|it| it.architecture),
        targets: Default::default(),
        copies: 1,
        file: String::new(),
        lines: Lines::of(project, &format!("/services/{key}")),
    })
}

/// The output is a Compose file again, so its dollar signs are still doubled.
fn unescaped(text: &str) -> String {
    text.replace("$$", "$")
}

/// Compose looks in the engine and then in the registry, and never at a file.
fn reference(image: &str) -> String {
    match image.parse::<Name>() {
        Ok(Name { version: None, .. }) => reference(&format!("{image}:latest")),
        Ok(_) if !source::is_path(image) && !source::has_transport(image) => image.to_owned(),
        _ => format!("docker://{image}"),
    }
}

fn volumes(project: &Object, value: &Value, service: &Service) -> Result<Vec<Volume>, String> {
    let mut volumes =
        service.tmpfs.iter().map(|it| docker::tmpfs(it)).collect::<Result<Vec<_>, _>>()?;
    for mount in &service.volumes {
        let source = match (mount.kind.as_str(), &mount.source) {
            ("bind", Some(source)) => Source::Host(unescaped(source).into()),
            ("tmpfs", _) => {
                let mode = mount.tmpfs["mode"].as_u64().and_then(|it| it.try_into().ok());
                Source::Empty { mode, uid: 0, gid: 0 }
            }
            ("volume", _)
                if mount.volume["nocopy"] == true || mount.volume["subpath"].is_string() =>
            {
                Source::Unknown
            }
            // With options, it is a share or a directory under another name.
            ("volume", Some(name)) if project.value["volumes"][name]["driver_opts"].is_object() => {
                Source::Unknown
            }
            ("volume", Some(_)) => Source::Named,
            ("volume", None) => Source::Anonymous,
            _ => Source::Unknown,
        };
        volumes.push(Volume {
            target: docker::target(&mount.target)?,
            source,
            is_read_only: mount.read_only,
        });
    }
    for Grant { source, target } in &service.configs {
        let file = project.value["configs"][source]["file"].as_str();
        let target = facts::base::path::clean(target.as_ref().unwrap_or(source));
        let source = file.map_or(Source::Unknown, |file| Source::Host(file.into()));
        volumes.push(Volume { target, source, is_read_only: true });
    }
    for target in service
        .secrets
        .iter()
        .filter_map(|it| it.target.as_deref())
        .filter(|it| it.starts_with('/'))
    {
        volumes.push(Volume {
            target: docker::target(target)?,
            source: Source::Unknown,
            is_read_only: true,
        });
    }
    // The mounts of another service, which is named with an optional mode.
    for other in value["volumes_from"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        let mounts =
            &project.value["services"][other.split(':').next().unwrap_or(other)]["volumes"];
        for target in mounts.as_array().into_iter().flatten().filter_map(|it| it["target"].as_str())
        {
            volumes.push(Volume {
                target: docker::target(target)?,
                source: Source::Unknown,
                is_read_only: false,
            });
        }
    }
    Ok(volumes)
}

fn ask_for_gpus(service: &Value, deployment: &mut Deployment) {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let reserved = list(&service["deploy"]["resources"]["reservations"]["devices"]);
    let devices = [list(&service["gpus"]), reserved].concat();
    let mut capabilities: Vec<_> =
        devices.iter().flat_map(|it| list(&it["capabilities"])).collect();
    // AMD's GPUs are given as plain devices.
    let is_amds = |device: &Value| device.to_string().contains("/dev/kfd");
    deployment.gpu = if list(&service["devices"]).iter().any(is_amds) || service["runtime"] == "amd"
    {
        GpuRequest::Of(Vendor::Amd)
    } else if devices.iter().any(|it| it["driver"] == "nvidia")
        || capabilities.iter().any(|it| it == "gpu")
        || !service["gpus"].is_null()
    {
        GpuRequest::Any
    } else if service["runtime"] == "nvidia" || service["devices"].is_array() || !devices.is_empty()
    {
        GpuRequest::Unstated
    } else {
        GpuRequest::None
    };
    capabilities.retain(|it| DRIVER_CAPABILITIES.iter().any(|known| it == known));
    if !capabilities.is_empty() {
        let names: Vec<_> = capabilities.iter().filter_map(Value::as_str).collect();
        deployment.env.push(docker::stored_variable(CAPABILITIES, Some(names.join(","))));
    }
}
