//! The nodes on which a pod is judged, and their runtimes.

use serde_json::{Value, json};

use super::manifests::audit;
use crate::support::*;

fn node(name: &str, labels: Value, capacity: Value) -> Value {
    json!({"kind": "Node", "metadata": {"name": name, "labels": labels}, "status": {"capacity": capacity}})
}

/// For each node, whether the pod passes there, or null if it cannot land there.
fn passes(image: &Image, nodes: &[Value], resource: &str, mut spec: Value) -> Value {
    spec["containers"] =
        json!([{"name": "c", "image": "IMAGE", "resources": {"limits": {resource: 1}}}]);
    let pod = json!({"kind": "Pod", "metadata": {"name": "p"}, "spec": spec});
    let nodes = text_file(&json!({"kind": "List", "items": nodes}).to_string());
    let json =
        audit(image, &pod.to_string(), &["--nodes", nodes.to_str().unwrap(), "--format", "json"])
            .json();
    let cell =
        |cell: &Value| if cell["can_land"] == true { cell["passed"].clone() } else { Value::Null };
    json["images"][0]["cells"].as_array().unwrap().iter().map(cell).collect()
}

fn needs_driver() -> Image {
    Image::glibc().app(Elf::program().needs("libcuda.so.1"))
}

#[test]
fn a_pod_is_only_judged_where_it_can_land() {
    let gpu = |name: &str| {
        node(name, json!({"nvidia.com/gpu.product": name}), json!({"nvidia.com/gpu": "8"}))
    };
    let mut nodes = [node("cpu", json!({}), json!({})), gpu("A100"), gpu("H100")];
    let image = Image::with_kernels(12, "sm_80");
    let with = |nodes: &[Value], spec| passes(&image, nodes, "nvidia.com/gpu", spec);
    assert_eq!(with(&nodes, json!({})), json!([null, true, false]));
    assert_eq!(
        with(&nodes, json!({"nodeSelector": {"nvidia.com/gpu.product": "A100"}})),
        json!([null, true, null])
    );
    assert_eq!(with(&nodes, json!({"nodeName": "H100"})), json!([null, null, false]));
    let term = json!({"matchExpressions": [{"key": "nvidia.com/gpu.product", "operator": "NotIn", "values": ["A100"]}]});
    let affinity = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}});
    assert_eq!(with(&nodes, json!({ "affinity": affinity })), json!([null, null, false]));
    nodes[2]["spec"] = json!({"taints": [{"key": "team", "value": "a", "effect": "NoSchedule"}]});
    assert_eq!(with(&nodes, json!({})), json!([null, true, null]));
    assert_eq!(
        with(&nodes, json!({"tolerations": [{"operator": "Exists"}]})),
        json!([null, true, false])
    );
}

#[test]
fn each_node_has_its_own_runtime() {
    let gpus = || json!({"nvidia.com/gpu": "1"});
    let nodes = [
        node("gke", json!({"cloud.google.com/gke-accelerator": "nvidia-l4"}), gpus()),
        node("eks", json!({"karpenter.k8s.aws/instance-gpu-name": "a10g"}), gpus()),
        node("aks", json!({"kubernetes.azure.com/accelerator": "nvidia"}), gpus()),
    ];
    let with = |image: &Image, resource| passes(image, &nodes, resource, json!({}));
    assert_eq!(with(&needs_driver(), "nvidia.com/gpu"), json!([false, true, true]));
    let on_path = needs_driver().env("LD_LIBRARY_PATH", "/usr/local/nvidia/lib64");
    assert_eq!(with(&on_path, "nvidia.com/gpu"), json!([true, true, true]));
    assert_eq!(with(&on_path, "cpu"), json!([false, false, false]));
}

#[test]
fn a_node_with_only_mig_devices_has_a_driver() {
    let resource = "nvidia.com/mig-1g.5gb";
    let nodes = [node("mig", json!({}), json!({resource: "7"}))];
    assert_eq!(passes(&needs_driver(), &nodes, resource, json!({})), json!([true]));
}

#[test]
fn a_pod_that_asks_for_amds_gpu_lands_on_amds_nodes() {
    let amds = || json!({"amd.com/gpu": "8"});
    let nodes = [
        node("h100", json!({"nvidia.com/gpu.product": "H100"}), json!({"nvidia.com/gpu": "8"})),
        node(
            "by-id",
            json!({"amd.com/gpu.device-id": "74b5", "amd.com/gpu.product-name": "AMD_Radeon_Graphics"}),
            amds(),
        ),
        node("by-name", json!({"amd.com/gpu.product-name": "Instinct_MI210"}), amds()),
        node(
            "mixed",
            json!({"amd.com/gpu.device-id.74a1": "2", "beta.amd.com/gpu.device-id.738c": "1"}),
            amds(),
        ),
    ];
    let image = Image::with_bundle("6.4", "gfx942");
    assert_eq!(passes(&image, &nodes, "amd.com/gpu", json!({})), json!([null, true, false, false]));
    assert_eq!(
        passes(&image, &nodes, "nvidia.com/gpu", json!({})),
        json!([false, null, null, null])
    );
}
