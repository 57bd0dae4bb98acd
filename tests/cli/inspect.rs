//! `ldd`, `why`, `compat` and `host`, and the files that `--host` takes.

use serde_json::{Value, json};

use crate::support::*;

fn tangled() -> Image {
    Image::glibc()
        .library("/opt/lib", Elf::library("liba.so").needs("libdeep.so").needs("libb.so"))
        .libraries(SYSTEM, &["liba.so", "libb.so", "libdeep.so"])
        .app(Elf::program().needs("liba.so").needs("libb.so").runpath("/opt/lib"))
}

fn smi_table(tool: &str, driver: &str, cuda: &str, gpu: &str) -> String {
    format!(
        "\
Mon Mar  3 09:00:00 2025
+-----------------------------------------------------------------------------------------+
| NVIDIA-SMI {tool}             Driver Version: {driver}     CUDA Version: {cuda}     |
|-----------------------------------------+------------------------+----------------------+
| GPU  Name                 Persistence-M | Bus-Id          Disp.A | Volatile Uncorr. ECC |
| Fan  Temp   Perf          Pwr:Usage/Cap |           Memory-Usage | GPU-Util  Compute M. |
|=========================================+========================+======================|
|   0  {gpu}          On  |   00000000:01:00.0 Off |                    0 |
| N/A   30C    P0             70W /  700W |       0MiB /  81559MiB |      0%      Default |
+-----------------------------------------+------------------------+----------------------+
| Processes:                                                                              |
|    0   N/A  N/A      1234      C   python                                        500MiB |
+-----------------------------------------------------------------------------------------+
"
    )
}

#[track_caller]
fn assert_assumes(report: &Report, parts: &[&str]) {
    let assumptions = report.json["assumptions"].to_string();
    assert!(parts.iter().all(|part| assumptions.contains(part)), "{parts:?} in {assumptions}");
}

#[test]
fn ldd_lists_libraries_in_load_order() {
    let libraries = tangled().ldd(APP);
    let paths: Vec<_> = libraries.iter().map(|library| library.path.clone().unwrap()).collect();
    let system = |name| format!("{SYSTEM}/{name}");
    assert_eq!(paths, ["/opt/lib/liba.so".into(), system("libb.so"), system("libdeep.so")]);
}

#[test]
fn ldd_says_why_each_copy_won() {
    let outcome = tangled().run("ldd", &[APP]);
    outcome
        .assert_code(0)
        .assert_stdout("├── liba.so => /opt/lib/liba.so")
        .assert_stdout("RUNPATH");
    outcome.assert_stdout("│   ├── libdeep.so").assert_stdout("already loaded");
    let outcome = tangled().run("ldd", &[APP, "--env", &format!("LD_LIBRARY_PATH={SYSTEM}")]);
    outcome.assert_stdout(&format!("liba.so => {SYSTEM}/liba.so  [LD_LIBRARY_PATH]"));
}

#[test]
fn ldd_shows_each_place_tried_for_a_miss() {
    let image = Image::glibc().app(Elf::program().needs("libgone.so").runpath("/opt/lib"));
    assert_eq!(image.ldd(APP), [Library { name: "libgone.so".into(), path: None }]);
    let outcome = image.run("ldd", &[APP]);
    outcome.assert_code(1).assert_stdout("not found");
    outcome.assert_stdout("tried /opt/lib/libgone.so").assert_stdout("tried /usr/lib/libgone.so");
}

#[test]
fn ldd_shows_a_module_inside_its_interpreter() {
    let module = Elf::module().needs("libcuda.so.1").calls("PyLong_FromLong");
    let image = Image::python().wheel(Wheel::new("gizmo", "1.0").core("gizmo._core", module));
    let outcome = image.run("ldd", &[&format!("{SITE}/gizmo/_core.{TAG}")]);
    outcome.assert_code(0).assert_stdout("python3.11").assert_stdout("the host's driver");
}

#[test]
fn ldd_takes_a_name_on_path_and_refuses_what_is_no_elf_file() {
    let image = Image::glibc().app("#!/bin/sh\n");
    assert_eq!(image.ldd("sh")[0].name, "libc.so.6");
    image.run("ldd", &[APP]).assert_code(2).assert_stderr("script");
    image.run("ldd", &["/none"]).assert_code(2).assert_stderr("/none");
}

#[test]
fn why_tells_which_copy_wins_for_whom() {
    let image = tangled().executable("/usr/bin/tool", Elf::program().needs("liba.so"));
    let story = image.run("why", &["liba.so", "--format", "json"]).json();
    let pairs = |list: &str, field: &str| -> Value {
        story[list]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| json!([item["path"], item.pointer(field)]))
            .collect()
    };
    let system = format!("{SYSTEM}/liba.so");
    assert_eq!(pairs("copies", "/added_by/index"), json!([["/opt/lib/liba.so", 1], [system, 2]]));
    let uses = json!([["/opt/lib/liba.so", [APP]], [system, ["/usr/bin/tool"]]]);
    assert_eq!(pairs("uses", "/needed_by"), uses);
    image
        .run("why", &["liba.so"])
        .assert_code(0)
        .assert_stdout("2 copies")
        .assert_stdout("RUNPATH");
}

#[test]
fn why_names_the_layer_that_deleted_a_copy() {
    let cleanup = Layer::new().whiteout(&format!("{SYSTEM}/libb.so")).created_by("RUN cleanup");
    let outcome = tangled().layer(cleanup).run("why", &["libb.so"]);
    outcome.assert_stdout("added by layer 2").assert_stdout("deleted by layer 4: RUN cleanup");
    outcome.assert_stdout("not found").assert_stdout(APP);
}

#[test]
fn why_takes_a_name_without_a_version() {
    let image = Image::cuda(12, Elf::program()).libraries("/opt/lib", &["libcudart.so.11.0"]);
    image.run("why", &["libcudart"]).assert_stdout("2 copies").assert_stdout(APP);
    image.run("why", &["libcudart.so.11.0"]).assert_stdout("nothing is known to need it");
}

#[test]
fn compat_draws_gpus_against_drivers() {
    let image = Image::with_kernels(12, "sm_80 compute_80/8.4");
    let axes = ["--gpu", "v100,a100,h100", "--driver", "470,535,550"];
    let run = |format| image.run("compat", &[&axes[..], &["--format", format]].concat());
    let table = run("json").json();
    let statuses = |row: &Value| -> Value {
        row["cells"].as_array().unwrap().iter().map(|cell| cell["status"].clone()).collect()
    };
    let rows: Value = table["rows"].as_array().unwrap().iter().map(statuses).collect();
    let expected =
        [["fails", "fails", "fails"], ["fails", "runs", "runs"], ["no-driver", "fails", "jit"]];
    assert_eq!(rows, json!(expected));
    assert_eq!(table["rows"][0]["cells"][1]["limited_by"], "main");
    run("markdown").assert_stdout("| sm_80 Ampere A100 | fails | runs | runs |");
    run("text").assert_code(0).assert_stdout("fails on sm_70: main has no code for it");
}

#[test]
fn compat_of_an_image_without_cuda() {
    tangled().run("compat", &[]).assert_code(0).assert_stdout("Nothing in this image uses CUDA");
}

#[test]
fn without_a_target_a_report_ends_with_the_requirements() {
    let image = Image::with_kernels(12, "sm_80");
    let report = image.check(&[]);
    assert_eq!(report.json["requirements"]["driver"], "525.60.13");
    let gpus = report.json["requirements"]["gpus"].as_array().unwrap();
    let served = gpus.iter().filter(|gpu| gpu["status"] == "runs").map(|gpu| gpu["arch"].clone());
    assert_eq!(served.collect::<Value>(), json!(["sm_80", "sm_86", "sm_89"]));
    image.run("check", &[]).assert_stdout("525.60.13").assert_stdout("Docker");
    assert_eq!(tangled().check(&[]).json["requirements"], Value::Null);
}

#[test]
fn host_takes_the_table_of_nvidia_smi() {
    let host = smi_table("535.104.05", "535.104.05", "12.2", "NVIDIA H100 80GB HBM3");
    let report = Image::with_kernels(12, "compute_80/8.4").check_on(&[&host], &[]);
    report.error("ptx-too-new", APP);
    assert_assumes(&report, &["H100 80GB HBM3 (sm_90)", "driver 535.104.05", "Docker"]);
    Image::with_kernels(12, "sm_90").check_on(&[&host], &[]).assert_empty();
}

#[test]
fn host_takes_csv_with_and_without_a_header() {
    for host in [
        "name, driver_version, compute_cap\nNVIDIA A10G, 470.82.01, 8.6\n",
        "index, name, memory.total [MiB], driver_version\r\n0, NVIDIA A10G, 23028 MiB, 470.82.01\r\n",
        "NVIDIA A10G, 470.82.01\nNVIDIA A10G, 470.82.01\n",
    ] {
        let report = Image::with_kernels(12, "sm_80").check_on(&[host], &[]);
        report.error("driver-too-old", "libcudart.so.12");
        assert_assumes(&report, &["NVIDIA A10G (sm_86), driver 470.82.01"]);
    }
}

#[test]
fn under_wsl_the_cuda_version_counts() {
    let host = smi_table("565.72", "581.15", "12.7", "NVIDIA GeForce RTX 4090");
    let report = Image::with_kernels(13, "sm_89").check_on(&[&host], &[]);
    report.error("driver-too-old", "libcudart.so.13");
    assert_assumes(&report, &["WSL2"]);
    Image::with_kernels(12, "sm_89").check_on(&[&host], &[]).assert_empty();
}

#[test]
fn a_fleet_names_the_hosts_that_fail() {
    let profile = |gpu| format!("format = 1\ndriver = '550.54.15'\n[[gpu]]\nname = '{gpu}'\n");
    let hosts = ["A100", "H100", "H100"].map(profile);
    let report =
        Image::with_kernels(12, "sm_80").check_on(&hosts.each_ref().map(|host| &**host), &[]);
    let finding = report.error("no-kernel-image", APP);
    assert_eq!(finding.json["hosts"].as_array().unwrap().len(), 2, "{report}");
}

#[test]
fn a_host_file_that_is_not_understood() {
    for (text, complaint) in [("hello\n", "nvidia-smi"), ("format = 2\n", "format 2")] {
        let file = text_file(text);
        let outcome = Image::glibc().run("check", &["--host", file.to_str().unwrap()]);
        outcome.assert_code(2).assert_stderr(complaint);
    }
}

#[test]
fn host_writes_a_profile_that_check_reads() {
    let table = smi_table("580.178.04", "580.178.04", "13.0", "NVIDIA H200");
    let smi = format!(
        "#!/bin/sh\nif [ $# = 0 ]; then echo '{table}'; else\n\
         echo 'name, compute_cap'; echo 'NVIDIA H200, 9.0'; fi\n"
    );
    let cuda = Elf::driver_stub().calls_versioned("malloc", "GLIBC_2.2.5", "libc.so.6");
    let node = Layer::new().executable("/nvidia-smi", smi).file("/libcuda.so.580.178.04", cuda);
    let node = Image::new().layer(node).write(Format::Directory);
    let outcome =
        Loadline::new(&["host"]).env("PATH", node.path()).env(LIBRARY_PATH, node.path()).run();
    outcome.assert_code(0).assert_stdout("format = 1").assert_stdout("driver = \"580.178.04\"");
    outcome.assert_stdout("compute_capability = \"9.0\"").assert_stdout("glibc = \"2.2.5\"");

    let calling = |function| {
        let program = Elf::program().needs("libcuda.so.1").calls(function).kernels("sm_90");
        Image::glibc().app(program).check_on(&[&outcome.stdout], &[])
    };
    calling("cuInit").assert_empty();
    calling("cuFuture").error("driver-too-old", "cuFuture");
}

#[test]
fn host_on_a_machine_without_a_driver() {
    Loadline::new(&["host"]).env("PATH", "/none").run().assert_code(2).assert_stderr("nvidia-smi");
}
