//! The ways to describe a node with AMD's GPUs.

use super::NO_CODE;
use crate::support::*;

const ROCMINFO: &str = "\u{1b}[37mROCk module version 6.12.12 is loaded\u{1b}[0m
==========
HSA Agents
==========
*******
Agent 1
*******
  Name:                    AMD Ryzen 9 7950X w/ Radeon 780M
  Marketing Name:          AMD Ryzen 9 7950X w/ Radeon 780M
  Vendor Name:             CPU
  Chip ID:                 0(0x0)
*******
Agent 2
*******
  Name:                    gfx90a
  Marketing Name:          AMD Radeon Graphics
  Chip ID:                 29711(0x740f)
  ISA Info:
    ISA 1
      Name:                    amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-
*******
Agent 3
*******
  Name:                    gfx1036
  Marketing Name:          AMD Radeon Graphics
  ISA Info:
    ISA 1
      Name:                    amdgcn-amd-amdhsa--gfx1036
    ISA 2
      Name:                    amdgcn-amd-amdhsa--gfx10-3-generic
*******
Agent 4
*******
  Name:                    aie2
  Marketing Name:          AIE-ML
*** Done ***
";

fn grep(word: &str) -> String {
    ROCMINFO.lines().filter(|line| line.contains(word)).flat_map(|line| [line, "\n"]).collect()
}

#[test]
fn each_tools_output_names_the_gpu() {
    let [fitting, other] = ["gfx90a", "gfx942"].map(|targets| Image::with_bundle("6.4", targets));
    for text in [
        ROCMINFO,
        &ROCMINFO.replace('\n', "\r\n"),
        &format!("$ rocminfo | grep gfx\n{}", grep("gfx")),
        &grep("Name"),
        "gfx000\ngfx90a\ngfx90a\n",
        "GPU: 0\n    ASIC:\n        MARKET_NAME: N/A\n        DEVICE_ID: 0x740c\n    DRIVER:\n        NAME: amdgpu\n",
        "| AMD-SMI 26.2.1  amdgpu version: 6.14.14 |\n| 0000:09:00.0    AMD Instinct MI210 | 0 %   49 °C |\n",
        r#"{"gpu_data": [{"gpu": 0, "asic": {"market_name": "AMD Instinct MI210", "target_graphics_version": "gfx90a"}}]}"#,
        r#"[{"gpu": 0, "asic": {"market_name": "AMD Instinct MI250X / MI250"}}]"#,
        "GPU[0]\t\t: Card Series: \t\tAldebaran\nGPU[0]\t\t: Card Model: \t\t0x0c34\nGPU[0]\t\t: GFX Version: \t\tgfx9010\n",
        "device,Card Series,Card Vendor,GFX Version\ncard0,Instinct,\"Advanced Micro Devices, Inc.\",gfx90a\n",
        "node,gpu,driver\nn1,MI210,6.10.5\n",
        "node,gpu,gfx version\nn1,AMD Radeon Graphics,gfx90a\n",
        "format = 1\n[[gpu]]\nname = \"AMD CDNA 2\"\ntarget = \"gfx90a:sramecc+\"\n",
    ] {
        fitting.check_on(&[text], &[]).assert_empty();
        other.check_on(&[text], &[]).error(NO_CODE, APP).assert_mentions("gfx90a");
    }
}

#[test]
fn rocminfo_also_gives_the_modes() {
    let image = Image::with_bundle("6.4", "gfx90a:xnack+");
    image.check_on(&[ROCMINFO], &[]).error(NO_CODE, APP);
    image.check_on(&[ROCMINFO], &["--env", "HSA_XNACK=1"]).assert_empty();
}

#[test]
fn many_nodes_in_one_file() {
    let text = text_file("a1:   Name: gfx90a\nb1:   Name: gfx942\nb2:   Name: gfx942\n");
    let outcome =
        Image::with_bundle("6.4", "gfx942").run("check", &["--host", text.to_str().unwrap()]);
    outcome.assert_code(1).assert_stdout("fails on   a1").assert_stdout("passes on  b1 and b2");
}

#[test]
fn output_that_names_no_gpu() {
    let image = Image::with_bundle("6.4", "gfx942");
    let list = text_file("GPU: 0\n    BDF: 0000:09:00.0\n    KFD_ID: 4242\n");
    let outcome = image.run("check", &["--host", list.to_str().unwrap()]);
    outcome.assert_code(2).assert_stderr("names no GPU");
    let vague = image.check_on(&["MARKET_NAME: AMD Radeon Graphics\n"], &[]);
    vague.assert_verdict("unverified").only("unknown-target");
}

#[test]
fn a_name_that_amd_smi_has_cut_short() {
    let table = "| AMD-SMI 26.2.1 |\n| 0000:09:00.0 ...adeon 890M Graphics | 0 % |\n";
    let report = Image::with_bundle("6.4", "gfx942").check_on(&[table], &[]);
    report.only("library-too-old").assert_mentions("Radeon 890M Graphics (gfx1150)");
}

#[test]
fn a_cpu_of_amds_does_not_hide_nvidias_card() {
    let node = r#"{"kind": "Node", "status": {"capacity": {"nvidia.com/gpu": "1"}}, "metadata": {"name": "a",
        "labels": {"nvidia.com/gpu.product": "NVIDIA-H100", "feature.node.kubernetes.io/amd-gpu": "true"}}}"#;
    for text in [node, "GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-1)\n  Name: gfx1036\n"] {
        Image::with_kernels(12, "sm_90").check_on(&[text], &[]).assert_empty();
        Image::with_kernels(12, "sm_80").check_on(&[text], &[]).error(NO_CODE, APP);
    }
    let list = "node,gpu,driver\nn1,H100 (AMD EPYC),470.57.02\n";
    Image::with_kernels(12, "sm_90").check_on(&[list], &[]).assert_code(1);
}
