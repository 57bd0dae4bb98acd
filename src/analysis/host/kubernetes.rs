//! The output of `kubectl get nodes -o json`, with the labels that the vendors and the clouds give to nodes.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::gpu;
use super::machine::Cpu;
use super::placement::{Member, Taint};
use super::profile::{FORMAT, HostGpu, Node, Profile};
use crate::tables::{Runtime, Tables, Vendor};
use facts::base::version::Version;
use facts::elf::CpuLevel;

const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";
const GKE_MODEL: &str = "cloud.google.com/gke-accelerator";
/// The labels that name a GPU's model where NVIDIA's do not: GKE's, EKS's and AKS's.
const MODEL_LABELS: [&str; 5] = [
    GKE_MODEL,
    "karpenter.k8s.aws/instance-gpu-name",
    "eks.amazonaws.com/instance-gpu-name",
    "k8s.amazonaws.com/accelerator",
    "karpenter.azure.com/sku-gpu-name",
];
const MAKER_LABELS: [&str; 5] = [
    "karpenter.k8s.aws/instance-gpu-manufacturer",
    "eks.amazonaws.com/instance-gpu-manufacturer",
    "karpenter.azure.com/sku-gpu-manufacturer",
    "kubernetes.azure.com/accelerator",
    "accelerator",
];
/// Node feature discovery has seen a device of NVIDIA's.
const DEVICE_LABELS: [&str; 3] = [
    "nvidia.com/gpu.present",
    "feature.node.kubernetes.io/pci-10de.present",
    "feature.node.kubernetes.io/pci-0302_10de.present",
];
/// No table has this name, so a report says that the GPU was not judged.
const UNNAMED_GPU: &str = "a GPU that no label names";
const UNNAMED_AMD_GPU: &str = "an AMD GPU that no label names";
const AMD_DEVICE_LABELS: [&str; 2] =
    ["feature.node.kubernetes.io/amd-gpu", "feature.node.kubernetes.io/amd-vgpu"];

/// A list, or one node.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Object {
    kind: String,
    items: Vec<Object>,
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    taints: Vec<Taint>,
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

pub fn parse(text: &str, tables: &Tables) -> Result<Vec<(Node, Member)>> {
    let whole: Object =
        serde_json::from_str(text).context("it is not a list of Kubernetes nodes")?;
    let may_be_nodes = matches!(whole.kind.as_str(), "NodeList" | "List");
    let mut objects = if whole.kind.ends_with("List") { whole.items } else { vec![whole] };
    // The API, and `jq`, leave out the kind of each item.
    objects.retain(|object| object.kind == "Node" || (may_be_nodes && object.kind.is_empty()));
    ensure!(!objects.is_empty(), "it lists no Kubernetes node; use `kubectl get nodes -o json`");
    // Workloads do not run on the control plane, unless that is all there is.
    let is_worker = |it: &Object| {
        !it.metadata.labels.contains_key(CONTROL_PLANE)
            || it.has_nvidia_gpu()
            || !it.amd_gpus(tables).is_empty()
    };
    if objects.iter().any(is_worker) {
        objects.retain(is_worker);
    }
    Ok(objects.iter().map(|object| (object.node(tables), object.member())).collect())
}

impl Object {
    fn label(&self, name: &str) -> Option<&str> {
        self.metadata.labels.get(name).map(String::as_str)
    }

    fn nvidia(&self, name: &str) -> Option<&str> {
        self.label(&format!("nvidia.com/{name}"))
    }

    fn resources(&self) -> impl Iterator<Item = &String> {
        self.status.capacity.iter().filter(|(_, count)| *count != "0").map(|(name, _)| name)
    }

    fn maker(&self) -> Option<&str> {
        MAKER_LABELS.iter().find_map(|name| self.label(name))
    }

    fn model(&self) -> Option<&str> {
        let is_nvidias = self.maker().is_none_or(|maker| maker.starts_with("nvidia"));
        let by_cloud = MODEL_LABELS.iter().find_map(|name| self.label(name)).filter(|_| is_nvidias);
        self.nvidia("gpu.product").or(by_cloud)
    }

    fn has_nvidia_gpu(&self) -> bool {
        self.model().is_some()
            || self.maker().is_some_and(|maker| maker.starts_with("nvidia"))
            || DEVICE_LABELS.iter().any(|name| self.label(name) == Some("true"))
            || self.resources().any(|name| Vendor::of_resource(name) == Some(Vendor::Nvidia))
    }

    /// The values of one kind of AMD's labels. On a node with several, each is a part of a label's name.
    fn amd(&self, kind: &str) -> Vec<&str> {
        let (stem, mut values) = (format!("amd.com/gpu.{kind}"), Vec::new());
        for (name, value) in &self.metadata.labels {
            match name.trim_start_matches("beta.").strip_prefix(&stem) {
                Some("") => values.push(&value[..]),
                Some(rest) => values.extend(rest.strip_prefix('.')),
                None => {}
            }
        }
        values.sort_unstable();
        values.dedup();
        values
    }

    fn amd_gpus(&self, tables: &Tables) -> Vec<HostGpu> {
        let is_amds = self.maker().is_some_and(|maker| maker.starts_with("amd"));
        let mut names = self.amd("product-name");
        if names.is_empty() && is_amds {
            names.extend(MODEL_LABELS.iter().find_map(|name| self.label(name)));
        }
        let gpu = |name: &str, target| {
            let name = name.replace(['_', '-'], " ");
            let name = if gpu::is_amds(&name) { name } else { format!("AMD {name}") };
            HostGpu { name, compute_capability: None, target }
        };
        // A device's id is exact, where its name may be as vague as `AMD Radeon Graphics`.
        let ids = self.amd("device-id");
        let chips: Option<Vec<_>> = ids.iter().map(|id| tables.amd_chip_of_device(id)).collect();
        match (chips.as_deref(), &names[..]) {
            (Some([chip]), [name]) => vec![gpu(name, Some(chip.name.to_string()))],
            (Some(chips @ [_, ..]), _) => {
                chips.iter().map(|chip| gpu(&chip.name.to_string(), None)).collect()
            }
            (_, [_, ..]) => names.iter().map(|name| gpu(name, None)).collect(),
            _ => {
                // Beside a card of NVIDIA's, a device that nothing offers is most likely in the CPU.
                let is_seen = AMD_DEVICE_LABELS.iter().any(|name| self.label(name) == Some("true"));
                let has_one = is_amds
                    || !ids.is_empty()
                    || (is_seen && !self.has_nvidia_gpu())
                    || self.resources().any(|it| Vendor::of_resource(it) == Some(Vendor::Amd));
                has_one.then(|| gpu(UNNAMED_AMD_GPU, None)).into_iter().collect()
            }
        }
    }

    fn member(&self) -> Member {
        Member {
            name: self.metadata.name.clone(),
            labels: self.metadata.labels.clone(),
            taints: self.spec.taints.clone(),
            resources: self.resources().cloned().collect(),
        }
    }

    /// A version whose parts are labels of their own.
    fn dotted(&self, stem: &str, parts: &[&str]) -> Option<String> {
        let parts: Vec<_> =
            parts.iter().map_while(|it| self.nvidia(&format!("{stem}.{it}"))).collect();
        (!parts.is_empty()).then(|| parts.join(".").trim_end_matches('.').to_owned())
    }

    fn node(&self, tables: &Tables) -> Node {
        let name = &self.metadata.name;
        let driver = self.nvidia("cuda.driver-version.full").map(str::to_owned);
        let driver = driver.or(self.dotted("cuda.driver", &["major", "minor", "rev"]));
        let cuda = self.dotted("cuda.runtime-version", &["major", "minor"]);
        let cuda = cuda.or(self.dotted("cuda.runtime", &["major", "minor"]));
        let compute_capability = self.dotted("gpu.compute", &["major", "minor"]);
        let product = self.model().map(|it| it.trim_end_matches("-SHARED").replace('-', " "));
        let unnamed = (self.has_nvidia_gpu() && driver.is_none()).then(|| UNNAMED_GPU.to_owned());
        let model = product.or(compute_capability.clone()).or(unnamed);
        let mut gpus = self.amd_gpus(tables);
        gpus.splice(..0, model.map(|name| HostGpu { name, compute_capability, target: None }));
        // GKE only mounts a directory, unless NVIDIA's operator has brought its own toolkit.
        let is_gkes = self.label(GKE_MODEL).is_some()
            && self.nvidia("gpu.deploy.container-toolkit") != Some("true");
        let runtime = match (&gpus[..], &driver) {
            ([], None) => Some(Runtime::None),
            _ => is_gkes.then_some(Runtime::Gke),
        };
        let has_level = |level: &CpuLevel| {
            let name = level.to_string().to_uppercase().replace('-', "_");
            self.label(&format!("feature.node.kubernetes.io/cpu-cpuid.{name}")) == Some("true")
        };
        let profile = Profile {
            format: FORMAT,
            runtime,
            driver,
            cuda: cuda.and_then(|text| Version::leading(&text)),
            gpus,
            cpu: Cpu {
                architecture: self.label("kubernetes.io/arch").map(str::to_owned),
                level: CpuLevel::ALL.into_iter().rfind(has_level),
                page_size: None,
            },
            ..Profile::default()
        };
        Node { name: Some(name.clone()), profile }
    }
}
