//! `check`, `compat`, `inspect` and `audit` say the same of one image on each GPU and driver.

use serde_json::Value;

use crate::support::*;

const GPUS: [&str; 3] = ["v100", "a100", "RTX 4090"];
const DRIVERS: [&str; 2] = ["535", "580"];

/// The cells of `compat`, row by row. Each must fail exactly where a check and an audit do, and be
/// partial only where they warn.
#[track_caller]
fn agreed_cells(image: &Image) -> Vec<String> {
    let (gpus, drivers) = (GPUS.join(","), DRIVERS.join(","));
    let table =
        image.run("compat", &["--gpu", &gpus, "--driver", &drivers, "--format=json"]).json();
    let mut rows = vec![Vec::new(); GPUS.len()];
    for (column, driver) in DRIVERS.into_iter().enumerate() {
        let audit =
            image.run("audit", &["--gpu", &gpus, "--driver", driver, "--format=json"]).json();
        for (row, gpu) in GPUS.into_iter().enumerate() {
            let status = table["rows"][row]["cells"][column]["status"].as_str().unwrap();
            let report = image.check(&["--gpu", gpu, "--driver", driver]);
            let has = |severity| report.findings.iter().any(|it| it.severity == severity);
            let context = format!("{status} on {gpu} with {driver}: {report}");
            assert_eq!(has("error"), status == "fails", "{context}");
            assert!(status != "partial" || has("warning"), "{context}");
            assert_eq!(audit["images"][0]["cells"][row]["passed"], status != "fails", "{context}");
            rows[row].push(status);
        }
    }
    rows.iter().map(|row| row.join(" ")).collect()
}

/// As conda-forge builds OpenMM: the CUDA platform is a plug-in, which makes PTX with NVRTC, and
/// which is dropped if it fails.
fn openmm() -> Image {
    let compile = "nvrtcCompileProgram";
    let nvrtc = Elf::library("libnvrtc.so.12").compiler_of("12.8").defines(compile);
    let platform = Elf::library("libOpenMMCUDA.so").needs("libnvrtc.so.12").calls(compile);
    let module = Elf::module().needs("libOpenMM.so");
    Image::python()
        .library(SYSTEM, nvrtc)
        .libraries(SYSTEM, &["libOpenMM.so"])
        .library(&format!("{SYSTEM}/plugins"), platform)
        .wheel(Wheel::new("openmm", "8.2.0").core("openmm._openmm", module))
}

#[test]
fn a_plug_in_that_needs_a_newer_driver_fails_no_cell() {
    let image = openmm();
    assert_eq!(agreed_cells(&image), ["partial runs"; 3]);
    image.run("inspect", &[]).assert_stdout("to use one, driver 570.26 or later");
    let report = image.check(&["--driver", "535"]);
    assert_eq!(report.json["requirements"]["driver"], "570.26");
}

#[test]
fn kernels_and_their_ptx() {
    let image = Image::with_kernels(12, "compute_80/8.4");
    assert_eq!(agreed_cells(&image), ["fails fails", "fails jit", "fails jit"]);
}

#[test]
fn a_package_that_only_uses_a_gpu_once_one_is_named() {
    let module = Elf::module().kernels("sm_80");
    let image = Image::python().wheel(Wheel::new("gizmo", "1.0").core("gizmo._core", module));
    assert_eq!(agreed_cells(&image), ["fails fails", "runs runs", "runs runs"]);
    assert_eq!(image.check(&[]).json["requirements"], Value::Null);
}

#[test]
fn forward_compatibility_spares_the_gpus_that_allow_it() {
    let compat = Layer::driver("/usr/local/cuda/compat", "550.54.15");
    let image = Image::with_kernels(12, "compute_70/8.4").layer(compat);
    assert_eq!(agreed_cells(&image), ["runs jit", "runs jit", "fails jit"]);
}

#[test]
fn the_hook_refuses_a_driver() {
    let image = Image::with_kernels(12, "sm_70 sm_80").env("NVIDIA_REQUIRE_CUDA", "cuda>=12.4");
    let rows = image.run("compat", &["--gpu=a100", "--driver=535,550", "--runtime=docker"]);
    rows.assert_stdout("fails runs").assert_stdout("NVIDIA_REQUIRE_CUDA");
    assert_eq!(agreed_cells(&image), ["partial runs"; 3]);
}
