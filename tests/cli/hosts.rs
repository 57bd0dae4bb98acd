//! Files that describe several nodes, as people have them.

use serde_json::{Value, json};

use crate::support::*;

/// A program for an A100 with CUDA 12, which driver 470 is too old for.
fn check(table: &str) -> Outcome {
    let file = text_file(table);
    Image::with_kernels(12, "sm_80")
        .run("check", &["--host", file.to_str().unwrap(), "--format", "json"])
}

/// The nodes of each target, and whether it passes.
fn verdicts(table: &str) -> Value {
    let json = check(table).json();
    json["targets"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["nodes"], it["passed"]]))
        .collect()
}

fn smi(driver: &str) -> String {
    format!(
        "| NVIDIA-SMI {driver}   Driver Version: {driver}   CUDA Version: 12.4 |\n\
         |   0  NVIDIA A100-SXM4-80GB   On  | 00000000:07:00.0 Off |  0 |\n"
    )
}

#[test]
fn every_driver_of_a_table_is_a_target() {
    let unnamed = json!([[[], true], [[], false]]);
    for table in [
        "name, driver_version\nNVIDIA A100, 550.54.15\nNVIDIA A100, 470.57.02\n".to_owned(),
        "GPU Name;Driver Version\nA100;550.54.15\nA100;470.57.02\n".to_owned(),
        "NVIDIA A100, 550.54.15, 700.00 W\nNVIDIA A100, 470.57.02, 700.00 W\n".to_owned(),
        smi("550.54.15") + &smi("470.57.02"),
    ] {
        assert_eq!(verdicts(&table), unnamed, "{table}");
    }
}

#[test]
fn equal_nodes_are_grouped_under_their_names() {
    let nodes = [("a1", "550.54.15"), ("b1", "470.57.02"), ("a2", "550.54.15")];
    let each = |line: &dyn Fn(&str, &str) -> String| {
        nodes.map(|(node, driver)| line(node, driver)).concat()
    };
    for table in [
        each(&|node, driver| format!("{node}: NVIDIA A100-SXM4-80GB, {driver}\n")),
        each(&|node, driver| smi(driver).lines().map(|line| format!("{node}: {line}\n")).collect()),
        each(&|node, driver| format!("------\n{node}\n------\n{}", smi(driver))),
        "| Node | GPU | Driver |\n|---|---|---|\n".to_owned()
            + &each(&|n, driver| format!("| {n} | A100 | {driver} |\n")),
    ] {
        assert_eq!(verdicts(&table), json!([[["a1", "a2"], true], [["b1"], false]]), "{table}");
    }
}

#[test]
fn a_terminals_colours_change_nothing() {
    let table = |on, off| format!("name, driver_version\n{on}Tesla T4, 535.104.05{off}\n");
    assert_eq!(verdicts(&table("\x1b[32m", "\x1b[0m")), verdicts(&table("", "")));
}

#[test]
fn a_cell_that_is_not_understood_is_named() {
    for (table, cell) in [
        ("name, driver_version\nNVIDIA A100, unknown\n", "`unknown`"),
        ("name, kernel module\nNVIDIA A100, 470.57.02\n", "`470.57.02`"),
        ("NVIDIA A100 470.57.02\n", "`NVIDIA A100 470.57.02`"),
        ("H100, 550.54.15\n", "`H100`"),
        ("a1: NVIDIA A100, 550.54.15\na2: No devices were found\n", "the node a2"),
    ] {
        check(table).assert_code(2).assert_stderr(cell);
    }
}

#[test]
fn kubernetes_nodes_are_read_by_their_labels() {
    let node = |name: &str, minor: &str, driver: &str| {
        let labels = json!({
            "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-MIG-1g.5gb", "nvidia.com/gpu.compute.major": "8",
            "nvidia.com/gpu.compute.minor": minor, "nvidia.com/cuda.driver-version.full": driver,
            "kubernetes.io/arch": "amd64",
        });
        json!({"kind": "Node", "metadata": {"name": name, "labels": labels}})
    };
    let control = json!({"kind": "Node", "metadata": {"name": "c", "labels": {"node-role.kubernetes.io/control-plane": ""}}});
    let items = [
        node("a", "0", "550.54.15"),
        control,
        node("b", "0", "470.57.02"),
        node("c", "0", "550.54.15"),
    ];
    let list = json!({"kind": "List", "items": items}).to_string();
    assert_eq!(verdicts(&list), json!([[["a", "c"], true], [["b"], false]]));
    let unlabelled = json!({"kind": "Node", "metadata": {"name": "g"}, "status": {"capacity": {"nvidia.com/gpu": "8"}}});
    check(&unlabelled.to_string()).assert_code(0).assert_stdout("so GPU code is not judged");
}

#[test]
fn each_of_several_gpus_gets_a_verdict() {
    let outcome = Image::with_kernels(12, "sm_80").run("check", &["--gpu", "a100,h100"]);
    outcome
        .assert_code(1)
        .assert_stdout("passes on  a100 (sm_80)")
        .assert_stdout("fails on   h100 (sm_90): ");
}

#[test]
fn a_node_without_a_gpu_describes_its_cpu() {
    let profile = loadline(&["host", "--no-gpu"]);
    profile.assert_code(0).assert_stdout("page_size = 4096").assert_stdout("level = \"x86-64");
    Image::glibc().app(Elf::program()).check_on(&[&profile.stdout], &[]).assert_empty();
}

#[test]
fn each_gpu_in_one_name_is_judged() {
    let image = Image::with_kernels(12, "sm_80");
    image.check(&["--gpu", "a100 h100"]).error_of("no-kernel-image").assert_field("/gpu", "sm_90");
    let table = "Node,GPU Name,Driver Version\ngpu01,2x A100 + 2x H100,550.54.15\n";
    image.check_on(&[table], &[]).error_of("no-kernel-image").assert_field("/gpu", "sm_90");
}
