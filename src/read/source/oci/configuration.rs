//! An image's configuration, read as leniently as Docker reads it.

use anyhow::{Context, Result, ensure};
use oci_spec::image::ImageConfiguration;
use serde::Deserialize;
use serde_json::{Map, Value};

use facts::base::digest::Digest;
use facts::base::limits;
use facts::image::{Config, Platform, health_command};

#[derive(Default)]
pub struct ImageConfig {
    pub config: Config,
    pub diff_ids: Vec<Digest>,
    pub steps: Vec<String>,
}

impl ImageConfig {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        const MALFORMED: &str = "the image configuration is malformed";
        let whole = serde_json::from_slice(bytes).map(as_docker_reads_it).context(MALFORMED)?;
        let raw = ImageConfiguration::deserialize(&whole).context(MALFORMED)?;
        let words = |value: &Value| Vec::<String>::deserialize(value).unwrap_or_default();
        let (test, shell) = (&whole["config"]["Healthcheck"]["Test"], &whole["config"]["Shell"]);
        let run = raw.config().clone().unwrap_or_default();
        let platform = Platform::new(
            &raw.os().to_string(),
            &raw.architecture().to_string(),
            raw.variant().as_deref(),
        );
        let steps = raw.history().iter().flatten().filter(|step| step.empty_layer() != Some(true));
        let history = raw.history().iter().flatten();
        let has_own_command = has_own_command(history.filter_map(|it| it.created_by().as_deref()));
        let mut ports = run.exposed_ports().clone().unwrap_or_default();
        ports.sort();
        let diff_ids = raw.rootfs().diff_ids().iter().map(|id| id.parse());
        Ok(Self {
            config: Config {
                platform: Some(platform).filter(|p| !p.os.is_empty() && !p.architecture.is_empty()),
                env: run.env().clone().unwrap_or_default(),
                entrypoint: run.entrypoint().clone().unwrap_or_default(),
                cmd: run.cmd().clone().unwrap_or_default(),
                user: run.user().clone().unwrap_or_default(),
                working_dir: run.working_dir().clone().unwrap_or_default(),
                volumes: run.volumes().clone().unwrap_or_default(),
                ports,
                has_own_command,
                health_check: health_command(&words(test), &words(shell)),
                labels: run
                    .labels()
                    .iter()
                    .flatten()
                    .map(|(a, b)| (a.clone(), b.clone()))
                    .collect(),
                created: raw.created().clone(),
            },
            diff_ids: diff_ids.collect::<Result<_>>().context(MALFORMED)?,
            steps: steps.map(|step| step.created_by().clone().unwrap_or_default()).collect(),
        })
    }

    pub fn expect_layers(&self, count: usize) -> Result<()> {
        ensure!(
            count <= limits::LAYERS,
            "it has {count} layers, more than the limit of {}",
            limits::LAYERS
        );
        let expected = self.diff_ids.len();
        ensure!(
            count == expected,
            "its manifest lists {count} layers, but its configuration {expected}"
        );
        Ok(())
    }
}

/// Dockerfile instructions that never make a layer.
const METADATA_STEPS: [&str; 13] = [
    "ARG",
    "CMD",
    "ENTRYPOINT",
    "ENV",
    "EXPOSE",
    "HEALTHCHECK",
    "LABEL",
    "MAINTAINER",
    "ONBUILD",
    "SHELL",
    "STOPSIGNAL",
    "USER",
    "VOLUME",
];

pub fn may_make_layer(created_by: &str) -> bool {
    !METADATA_STEPS.contains(&instruction(created_by))
}

/// The `CMD` of a build step, however the builder has spelled it.
fn instruction(created_by: &str) -> &str {
    let step = created_by.split_once("#(nop)").map_or(created_by, |(_, rest)| rest);
    step.split_whitespace().next().unwrap_or_default()
}

/// `history` has the oldest step first.
pub fn has_own_command<'h>(history: impl Iterator<Item = &'h str>) -> bool {
    let steps: Vec<_> = history.collect();
    let last = |wanted: &str| steps.iter().rposition(|step| instruction(step) == wanted);
    last("CMD") > last("EXPOSE").or(steps.iter().rposition(|step| may_make_layer(step)))
}

/// Whether Go, in which engines and registries are written, takes `key` for the field `name`.
pub fn spells(key: &str, name: &str) -> bool {
    let fold = |text: &str| text.to_lowercase().replace('\u{17f}', "s");
    fold(key) == fold(name)
}

fn respell(fields: &mut Map<String, Value>, names: &[&str]) {
    for name in names {
        let other = fields.keys().find(|key| key != name && spells(key, name)).cloned();
        if let Some(value) = other.and_then(|key| fields.remove(&key)) {
            fields.entry(*name).or_insert(value);
        }
    }
}

/// Rewrites what Docker accepts and `oci-spec` does not.
fn as_docker_reads_it(mut config: Value) -> Value {
    if let Some(fields) = config.as_object_mut() {
        respell(fields, &["architecture", "config", "history", "os", "rootfs", "variant"]);
    }
    if let Some(run) = config.get_mut("config").and_then(Value::as_object_mut) {
        respell(run, &["Cmd", "Entrypoint", "Env", "Labels", "User", "Volumes", "WorkingDir"]);
        respell(run, &["ExposedPorts", "Healthcheck", "Shell"]);
        if let Some(check) = run.get_mut("Healthcheck").and_then(Value::as_object_mut) {
            respell(check, &["Test"]);
        }
        if let Some(Value::Object(mut labels)) = run.remove("Labels") {
            labels.retain(|_, value| value.is_string());
            run.insert("Labels".to_owned(), labels.into());
        }
        for key in ["Cmd", "Entrypoint"] {
            if let Some(word) = run.get_mut(key).filter(|value| value.is_string()) {
                *word = Value::Array(vec![word.take()]);
            }
        }
    }
    if let Some(rootfs) = config.get_mut("rootfs").and_then(Value::as_object_mut) {
        rootfs.retain(|_, value| !value.is_null());
        rootfs.entry("diff_ids").or_insert(Value::Array(Vec::new()));
    }
    for key in ["os", "architecture"] {
        config.as_object_mut().map(|fields| fields.entry(key).or_insert("".into()));
    }
    config
}
