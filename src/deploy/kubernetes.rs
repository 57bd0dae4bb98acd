//! Kubernetes' objects: where they hold a pod's spec, and what a kubelet makes of each container.

mod container;
mod spec;
mod stores;
mod variables;
mod volumes;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

pub use stores::Stores;

use super::document::{Object, typed};
use super::workload::Lines;
use analysis::host::Placement;
use analysis::tables::Vendor;
use spec::{ContainerSpec, PodSpec};

/// These hold schemas, patches or records of pods, and start none.
const IDLE_KINDS: [&str; 7] = [
    "CustomResourceDefinition",
    "ControllerRevision",
    "ClusterPolicy",
    "Policy",
    "PodTemplate",
    "ConfigMap",
    "Secret",
];

pub struct Pod {
    /// `NAMESPACE/KIND/NAME`, of its workload.
    name: String,
    namespace: Option<String>,
    spec: PodSpec,
    pub placement: Placement,
    /// In the order of their start.
    containers: Vec<Container>,
}

struct Container {
    spec: ContainerSpec,
    /// With the digest that really runs, if the pod's status has it.
    image: String,
    /// It has ended before the next one starts.
    is_init: bool,
    lines: Lines,
}

/// The pods that an object is, or has templates for.
pub fn pods(object: &Object) -> Result<Vec<Pod>> {
    let value = &object.value;
    let is_scaled_down = value["kind"] == "ReplicaSet" && value["spec"]["replicas"] == 0;
    if IDLE_KINDS.iter().any(|kind| value["kind"] == *kind) || is_scaled_down {
        return Ok(Vec::new());
    }
    if let Some(pointer) = built_in_spec(value) {
        let spec = value.pointer(pointer).unwrap_or(&Value::Null);
        ensure_complete(spec).with_context(|| place(object))?;
        return Ok(vec![Pod::read(object, pointer, spec)?]);
    }
    let mut specs = Vec::new();
    find_specs(&value["spec"], "/spec".to_owned(), &mut specs);
    specs.into_iter().map(|(pointer, spec)| Pod::read(object, &pointer, spec)).collect()
}

/// Where one of Kubernetes' own kinds has its pod's spec. The group of a custom resource has a dot.
fn built_in_spec(object: &Value) -> Option<&'static str> {
    if object["apiVersion"].as_str().is_some_and(|group| group.contains('.')) {
        return None;
    }
    match object["kind"].as_str()? {
        "Pod" => Some("/spec"),
        "CronJob" => Some("/spec/jobTemplate/spec/template/spec"),
        "DaemonSet"
        | "Deployment"
        | "Job"
        | "ReplicaSet"
        | "ReplicationController"
        | "StatefulSet" => Some("/spec/template/spec"),
        _ => None,
    }
}

/// The API server refuses such a spec. To skip it would leave a container unchecked in silence.
fn ensure_complete(spec: &Value) -> Result<()> {
    for key in ["initContainers", "containers"] {
        let is_optional = key == "initContainers";
        let containers = match &spec[key] {
            Value::Null if is_optional => continue,
            Value::Array(containers) if is_optional || !containers.is_empty() => containers,
            _ => bail!("its pod's spec has no list under `{key}`"),
        };
        for container in containers {
            let name = container["name"].as_str().unwrap_or("without a name");
            ensure!(container["image"].is_string(), "the container {name} has no image");
        }
    }
    Ok(())
}

fn place(object: &Object) -> String {
    let line = object.lines.get("/kind").copied().unwrap_or(1);
    format!("line {line}: {}", workload_name(&object.value))
}

/// A custom resource may have several specs, at any depth.
fn find_specs<'v>(value: &'v Value, pointer: String, specs: &mut Vec<(String, &'v Value)>) {
    let has_image = |container: &Value| container["image"].is_string();
    match value {
        _ if value["containers"].as_array().is_some_and(|all| all.iter().any(has_image)) => {
            specs.push((pointer, value))
        }
        Value::Object(entries) => {
            entries.iter().for_each(|(key, it)| find_specs(it, format!("{pointer}/{key}"), specs))
        }
        Value::Array(items) => {
            (0..).zip(items).for_each(|(key, it)| find_specs(it, format!("{pointer}/{key}"), specs))
        }
        _ => {}
    }
}

/// Templates often leave a key without a value, which Kubernetes takes for an absent one.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(entries) => entries
            .iter()
            .filter(|(_, it)| !it.is_null())
            .map(|(key, it)| (key.clone(), without_nulls(it)))
            .collect(),
        Value::Array(items) => items.iter().filter(|it| !it.is_null()).map(without_nulls).collect(),
        scalar => scalar.clone(),
    }
}

/// A pod goes by the workload that it belongs to, so that its replicas are one row.
fn workload_name(object: &Value) -> String {
    let metadata = &object["metadata"];
    let mut owners = metadata["ownerReferences"].as_array().into_iter().flatten();
    let owner = owners.find(|it| it["controller"] == true && it["kind"] != "Node");
    let (kind, name) =
        owner.map_or((&object["kind"], &metadata["name"]), |it| (&it["kind"], &it["name"]));
    let (kind, name) =
        (kind.as_str().unwrap_or("Pod"), name.as_str().or(metadata["generateName"].as_str()));
    let name = name.unwrap_or("unnamed");
    let hash = metadata["labels"]["pod-template-hash"].as_str().filter(|_| kind == "ReplicaSet");
    let (kind, name) = match hash.and_then(|hash| name.strip_suffix(hash)?.strip_suffix('-')) {
        Some(name) => ("Deployment", name),
        None => (kind, name),
    };
    let namespace = metadata["namespace"].as_str().map(|it| format!("{it}/")).unwrap_or_default();
    format!("{namespace}{}/{name}", kind.to_lowercase())
}

/// A tag may have moved since the container started.
fn running_image(status: &Value, name: &str, image: &str) -> String {
    let lists = ["containerStatuses", "initContainerStatuses"].map(|key| status[key].as_array());
    let own = lists.into_iter().flatten().flatten().find(|it| it["name"] == name);
    match own.and_then(|it| it["imageID"].as_str()?.split_once('@')) {
        Some((_, digest)) if !image.contains('@') => format!("{image}@{digest}"),
        _ => image.to_owned(),
    }
}

impl Pod {
    fn read(object: &Object, pointer: &str, written: &Value) -> Result<Self> {
        let (name, value) = (workload_name(&object.value), without_nulls(written));
        let spec: PodSpec = typed(&value).with_context(|| place(object))?;
        let mut placement: Placement = typed(&value).with_context(|| place(object))?;
        let mut containers = Vec::new();
        for key in ["initContainers", "containers"] {
            for (position, written) in written[key].as_array().into_iter().flatten().enumerate() {
                // In a custom resource, the operator fills in the image of such a one.
                let Some(image) = written["image"].as_str() else { continue };
                let lines = Lines::of(object, &format!("{pointer}/{key}/{position}"));
                let own: ContainerSpec = typed(&without_nulls(written))
                    .with_context(|| format!("line {}: a container of {name}", lines.line(None)))?;
                placement.devices.extend(
                    own.resources
                        .asked()
                        .filter(|it| Vendor::of_resource(it).is_some() || it.ends_with("/gpu"))
                        .cloned(),
                );
                let image = running_image(&object.value["status"], &own.name, image);
                let is_init = key == "initContainers" && own.restart_policy.is_none();
                containers.push(Container { spec: own, image, is_init, lines });
            }
        }
        let namespace = object.value["metadata"]["namespace"].as_str().map(str::to_owned);
        Ok(Self { name, namespace, spec, placement, containers })
    }
}
