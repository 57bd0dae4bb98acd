//! The fields of a pod's spec that bear on how its containers start.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::deploy::document::{Text, Words};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub security_context: SecurityContext,
    pub volumes: Vec<VolumeSpec>,
    pub runtime_class_name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerSpec {
    pub name: String,
    pub image_pull_policy: PullPolicy,
    pub restart_policy: Option<String>,
    pub command: Words,
    pub args: Words,
    pub working_dir: String,
    pub env: Vec<Variable>,
    pub env_from: Vec<VariableSource>,
    pub volume_mounts: Vec<Mount>,
    pub security_context: SecurityContext,
    pub resources: Resources,
    pub startup_probe: Handler,
    pub liveness_probe: Handler,
    pub readiness_probe: Handler,
    pub lifecycle: Lifecycle,
}

#[derive(Default, Deserialize, PartialEq)]
pub enum PullPolicy {
    Always,
    #[default]
    #[serde(alias = "")]
    IfNotPresent,
    Never,
}

/// Of a pod or of a container.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SecurityContext {
    pub run_as_user: Option<u32>,
    pub run_as_group: Option<u32>,
    pub run_as_non_root: Option<bool>,
    pub read_only_root_filesystem: bool,
    pub fs_group: Option<u32>,
    pub supplemental_groups: Vec<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Resources {
    limits: BTreeMap<String, Value>,
    requests: BTreeMap<String, Value>,
    pub claims: Vec<Value>,
}

impl Resources {
    /// The names of those of which it asks for any.
    pub fn asked(&self) -> impl Iterator<Item = &String> {
        let all = self.limits.iter().chain(&self.requests);
        all.filter(|(_, amount)| **amount != 0 && **amount != "0").map(|(name, _)| name)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Handler {
    pub exec: Exec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Exec {
    pub command: Words,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Lifecycle {
    pub post_start: Handler,
    pub pre_stop: Handler,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Variable {
    pub name: String,
    pub value: Text,
    pub value_from: Option<VariableSource>,
}

/// An item of `envFrom`, or a `valueFrom`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VariableSource {
    pub prefix: String,
    #[serde(alias = "configMapKeyRef")]
    pub config_map_ref: Option<Reference>,
    #[serde(alias = "secretKeyRef")]
    pub secret_ref: Option<Reference>,
}

/// Names a ConfigMap or a Secret, and the keys that are taken from it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reference {
    pub name: String,
    pub key: String,
    pub optional: bool,
    pub items: Vec<Item>,
    pub default_mode: Option<u16>,
}

#[derive(Deserialize)]
pub struct Item {
    pub key: String,
    pub path: String,
    pub mode: Option<u16>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VolumeSpec {
    pub name: String,
    pub config_map: Option<Reference>,
    /// Its kind, if it is another. A volume of no kind is an `emptyDir`.
    #[serde(flatten)]
    pub other: BTreeMap<String, serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Mount {
    pub name: String,
    pub mount_path: String,
    pub read_only: bool,
    pub sub_path: String,
    pub sub_path_expr: String,
}
