//! The output of `kubectl get nodes -o json`, with the labels of NVIDIA's and Kubernetes' feature discovery.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::machine::Cpu;
use super::profile::{FORMAT, HostGpu, Node, Profile};
use crate::tables::Runtime;
use facts::base::version::Version;
use facts::elf::CpuLevel;

const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";

/// A list, or one node.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Object {
    kind: String,
    items: Vec<Object>,
    metadata: Metadata,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: String,
    labels: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    capacity: BTreeMap<String, String>,
}

pub fn parse(text: &str) -> Result<Vec<Node>> {
    let whole: Object =
        serde_json::from_str(text).context("it is not a list of Kubernetes nodes")?;
    let is_list_of_nodes = whole.kind == "NodeList";
    let mut objects = if whole.kind.ends_with("List") { whole.items } else { vec![whole] };
    objects.retain(|object| is_list_of_nodes || object.kind == "Node");
    ensure!(!objects.is_empty(), "it lists no Kubernetes node; use `kubectl get nodes -o json`");
    // Workloads do not run on the control plane, unless that is all there is.
    let is_worker = |it: &Object| !it.metadata.labels.contains_key(CONTROL_PLANE) || it.has_gpu();
    if objects.iter().any(is_worker) {
        objects.retain(is_worker);
    }
    objects.iter().map(Object::node).collect()
}

impl Object {
    fn label(&self, name: &str) -> Option<&str> {
        self.metadata.labels.get(name).map(String::as_str)
    }

    fn nvidia(&self, name: &str) -> Option<&str> {
        self.label(&format!("nvidia.com/{name}"))
    }

    fn has_gpu(&self) -> bool {
        self.nvidia("gpu.product").is_some()
            || self.nvidia("gpu.present") == Some("true")
            || self.status.capacity.get("nvidia.com/gpu").is_some_and(|count| count != "0")
    }

    /// A version whose parts are labels of their own.
    fn dotted(&self, stem: &str, parts: &[&str]) -> Option<String> {
        let parts: Vec<_> =
            parts.iter().map_while(|it| self.nvidia(&format!("{stem}.{it}"))).collect();
        (!parts.is_empty()).then(|| parts.join(".").trim_end_matches('.').to_owned())
    }

    fn node(&self) -> Result<Node> {
        let name = &self.metadata.name;
        let driver = self.nvidia("cuda.driver-version.full").map(str::to_owned);
        let driver = driver.or(self.dotted("cuda.driver", &["major", "minor", "rev"]));
        let cuda = self.dotted("cuda.runtime-version", &["major", "minor"]);
        let cuda = cuda.or(self.dotted("cuda.runtime", &["major", "minor"]));
        let compute_capability = self.dotted("gpu.compute", &["major", "minor"]);
        let product = self.nvidia("gpu.product").or(self.label("cloud.google.com/gke-accelerator"));
        let product = product.map(|it| it.trim_end_matches("-SHARED").replace('-', " "));
        let gpu =
            product.or(compute_capability.clone()).map(|name| HostGpu { name, compute_capability });
        ensure!(
            gpu.is_some() || driver.is_some() || !self.has_gpu(),
            "the node {name} has a GPU, and no label says which; run NVIDIA's GPU feature discovery"
        );
        let has_level = |level: &CpuLevel| {
            let name = level.to_string().to_uppercase().replace('-', "_");
            self.label(&format!("feature.node.kubernetes.io/cpu-cpuid.{name}")) == Some("true")
        };
        let profile = Profile {
            format: FORMAT,
            runtime: (gpu.is_none() && driver.is_none()).then_some(Runtime::None),
            driver,
            cuda: cuda.and_then(|text| Version::leading(&text)),
            gpus: gpu.into_iter().collect(),
            cpu: Cpu {
                architecture: self.label("kubernetes.io/arch").map(str::to_owned),
                level: CpuLevel::ALL.into_iter().rfind(has_level),
                page_size: None,
            },
            ..Profile::default()
        };
        Ok(Node { name: Some(name.clone()), profile })
    }
}
