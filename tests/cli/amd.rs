//! AMD's GPUs. `testdata/rocm` has the same questions for the real runtimes.

mod hosts;
mod libraries;
mod vendors;

use serde_json::json;

use crate::support::*;

const NO_CODE: &str = "no-kernel-image";
const TOO_OLD: &str = "library-too-old";

fn runtime_of(release: &str) -> String {
    format!("{SYSTEM}/libamdhip64.so.{release}.40000")
}

#[test]
fn which_code_fits_which_gpu() {
    for (targets, fitting, others) in [
        ("gfx1100", "RX 7900 XTX", ["gfx1101", "mi300x"]),
        ("gfx11-generic", "gfx1100,gfx1103,gfx1151", ["gfx1201", "gfx1030"]),
        ("gfx9-4-generic", "mi300x", ["mi250x", "mi100"]),
        ("gfx90a:xnack-", "gfx90a,gfx90a:sramecc+:xnack-", ["gfx90a:xnack+", "gfx942"]),
        ("gfx90a:sramecc+ gfx942", "gfx90a:xnack+,gfx942:sramecc-", ["gfx90a:sramecc-", "gfx908"]),
    ] {
        let image = Image::with_bundle("6.4", targets).write(Format::OciLayout);
        image.check(&["--gpu", fitting]).assert_empty();
        image.check(&[]).assert_empty();
        for gpu in others {
            image.check(&["--gpu", gpu]).error(NO_CODE, APP).assert_fix("--offload-arch=gfx");
        }
    }
}

#[test]
fn the_images_own_hip_decides_what_loads() {
    let plain = bundle("gfx1100", 5);
    for (unit, fails_in, loads_in, words) in [
        (compressed_bundle(&plain, 2), "6.1", "6.2", "version 2 of compressed bundles"),
        (compressed_bundle(&plain, 3), "6.3", "6.4", "version 3 of compressed bundles"),
        (bundle("gfx1100", 6), "6.1", "6.3", "version 6 of code objects"),
        (bundle("gfx11-generic", 6), "6.3", "6.4", "gfx11-generic"),
    ] {
        let with = |release| Image::hip(release, Elf::program().hip_unit(unit.clone()));
        let report = with(fails_in).check(&["--gpu", "gfx1100"]);
        report.error(TOO_OLD, &runtime_of(fails_in)).assert_mentions(words);
        with(loads_in).check(&["--gpu", "gfx1100"]).assert_empty();
        with(loads_in).check(&["--gpu", "gfx942"]).error(NO_CODE, APP);
    }
    let never_run = Image::hip("6.2", Elf::program().hip_unit(bundle("gfx1100", 6)));
    never_run.check(&["--gpu", "gfx1100"]).warning(TOO_OLD, &runtime_of("6.2"));
    let too_new = Image::with_bundle("6.1", "gfx1201").check(&["--gpu", "RX 9070"]);
    too_new.error(TOO_OLD, &runtime_of("6.1")).assert_mentions("cannot use a gfx1201");
}

#[test]
fn what_cannot_be_judged_is_never_verified() {
    let mut unit = compressed_bundle(&bundle("gfx1100", 5), 3);
    unit[4] = 9;
    let report = Image::hip("6.4", Elf::program().hip_unit(unit)).check(&["--gpu", "gfx1100"]);
    report.assert_verdict("unverified").only("unknown-target");
    let spirv = Image::with_bundle("6.4", "amdgcnspirv").check(&["--gpu", "gfx942"]);
    spirv.note("jit-only", "gfx942").assert_mentions("SPIR-V");
}

#[test]
fn a_program_that_is_covered_in_part() {
    let program = Elf::program().hip_kernels("gfx90a gfx942").hip_kernels("gfx90a");
    Image::hip("6.4", program).check(&["--gpu", "mi300x"]).warning(NO_CODE, APP);
}

#[test]
fn a_gpu_that_poses_as_another() {
    let image = Image::with_bundle("6.4", "gfx1030").write(Format::OciLayout);
    let posing = |gpu, version: &str| {
        image.check(&["--gpu", gpu, "--env", &format!("HSA_OVERRIDE_GFX_VERSION={version}")])
    };
    let plain = image.check(&["--gpu", "gfx1031"]);
    plain.error(NO_CODE, APP).assert_fix("HSA_OVERRIDE_GFX_VERSION=10.3.0");
    posing("gfx1031", "10.3.0").assert_empty();
    posing("gfx1030", "11.0.0").error(NO_CODE, APP).assert_mentions("pose as a gfx1100");
    posing("mi300x", "10.3.0").warning(NO_CODE, "HSA_OVERRIDE_GFX_VERSION");
    for mistaken in ["", "gfx1030", "10.3", "\"10.3.0\"", "10.3.0 ", "11.9.9"] {
        posing("gfx1030", mistaken).error("cpu-fallback", "HSA_OVERRIDE_GFX_VERSION");
    }
}

#[test]
fn variables_that_hide_every_gpu() {
    let image = Image::with_bundle("6.4", "gfx942").write(Format::OciLayout);
    let with = |setting| image.check(&["--gpu", "mi300x", "--env", setting]);
    for setting in ["HIP_VISIBLE_DEVICES=", "CUDA_VISIBLE_DEVICES=all", "ROCR_VISIBLE_DEVICES=-1"] {
        with(setting).error("cpu-fallback", setting.split('=').next().unwrap());
    }
    for setting in ["HIP_VISIBLE_DEVICES=0,junk", "HIP_VISIBLE_DEVICES=3", "GPU_DEVICE_ORDINAL="] {
        with(setting).assert_empty();
    }
    image.check(&["--env", "HIP_VISIBLE_DEVICES="]).warning("cpu-fallback", "HIP_VISIBLE_DEVICES");
}

#[test]
fn hip_needs_a_temporary_directory() {
    let image = Image::with_bundle("6.4", "gfx942").layer(Layer::new().dir("/tmp"));
    image.check(&["--gpu", "mi300x", "--read-only"]).error("unwritable-path", "/tmp");
    image.check(&["--gpu", "mi300x", "--read-only", "--tmpfs", "/tmp"]).assert_empty();
}

#[test]
fn compat_and_inspect_show_amds_targets() {
    let image = Image::with_bundle("6.4", "gfx90a gfx942").write(Format::OciLayout);
    let json = image.run("compat", &["--format", "json"]).json();
    assert_eq!((&json["uses_rocm"], &json["uses_cuda"]), (&json!(true), &json!(false)));
    let rows = json["rows"].as_array().unwrap().iter();
    let running = rows.filter(|row| row["cells"][0]["status"] == "runs").map(|row| &row["arch"]);
    assert_eq!(running.collect::<Vec<_>>(), ["gfx90a", "gfx942"]);
    image.run("inspect", &[]).assert_stdout("HIP 6.4").assert_stdout("CDNA 3 (gfx942)");
    let both = image.run("compat", &["--gpu", "h100,mi300x,mi100"]);
    both.assert_stdout("fails on sm_90: main is built for ROCm");
    both.assert_stdout("fails on gfx908: main has no code for it");
}
