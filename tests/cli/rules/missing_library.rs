use crate::support::*;

const RULE: &str = "missing-library";
const NVRTC: &str = "libnvrtc.so.11.2";

fn needing(soname: &str) -> Image {
    Image::glibc().app(Elf::program().needs(soname))
}

#[test]
fn absent() {
    let image = needing("libgomp.so.1");
    let report = image.check(&[]);
    let finding = report.error(RULE, "libgomp.so.1").assert_files(&[APP]).assert_roots(&[APP]);
    finding.assert_layer(1).assert_fix("--no-install-recommends libgomp1");
    image.libraries(SYSTEM, &["libgomp.so.1"]).check(&[]).assert_empty();
}

#[test]
fn needed_by_a_library() {
    let image = needing("liba.so").library("/usr/lib", Elf::library("liba.so").needs("libb.so"));
    image
        .check(&[])
        .error(RULE, "libb.so")
        .assert_files(&["/usr/lib/liba.so"])
        .assert_roots(&[APP]);
}

#[test]
fn under_musl() {
    let image = Image::musl().app(Elf::program().interpreter(MUSL_LOADER).needs("libz.so.1"));
    image.check(&[]).error(RULE, "libz.so.1").assert_fix("apk add");
}

#[test]
fn names_the_nearest_version() {
    let others = ["libnvrtc.so.10.2", "libnvrtc.so.11.1", "libnvrtc.so.12"];
    let report = needing(NVRTC).libraries("/usr/local/cuda-11.8/lib64", &others).check(&[]);
    report
        .error(RULE, NVRTC)
        .assert_mentions("/usr/local/cuda-11.8/lib64/libnvrtc.so.11.1, which is from CUDA 11.1")
        .assert_fix("--no-install-recommends cuda-nvrtc-11-8");
}

#[test]
fn blames_the_layer_that_deleted_it() {
    let cleanup = Layer::new().whiteout("/opt/lib").created_by("RUN rm -r /opt/lib");
    let report = needing("liba.so").libraries("/opt/lib", &["liba.so"]).layer(cleanup).check(&[]);
    report.error(RULE, "liba.so").assert_layer(3).assert_mentions("rm -r /opt/lib");
}

#[test]
fn advises_pip_for_a_wheel() {
    let wheel =
        Wheel::new("gizmo", "1.0").core("gizmo._core", Elf::module().needs("libcufft.so.11"));
    let report = Image::python().wheel(wheel).check(&[]);
    report.error(RULE, "libcufft.so.11").assert_fix("pip install nvidia-cufft-cu12");
}

#[test]
fn advises_conda_for_a_conda_package() {
    let tool = "/opt/conda/bin/tool";
    let layer = Layer::new().executable(tool, Elf::program().needs("libcufft.so.11"));
    let image = Image::glibc().layer(layer.owned_by_conda("/opt/conda", "tool")).cmd(&[tool]);
    image
        .check(&[])
        .error(RULE, "libcufft.so.11")
        .assert_fix("conda install -y -p /opt/conda -c conda-forge libcufft");
}

#[test]
fn a_copy_for_another_architecture_does_not_count() {
    let mut library = Elf::library("liba.so").build();
    library[18] = 183; // EM_AARCH64
    needing("liba.so").file("/usr/lib/liba.so", library).check(&[]).error(RULE, "liba.so");
}

#[test]
fn a_preload_is_only_complained_about() {
    let image = Image::glibc().app(Elf::program()).env("LD_PRELOAD", "libjemalloc.so.2");
    image.check(&[]).warning(RULE, "libjemalloc.so.2");
}

#[test]
fn a_library_is_judged_in_the_process_that_loads_it() {
    let image = Image::glibc()
        .library("/opt/lib", Elf::library("liba.so").needs("libb.so"))
        .libraries("/opt/lib", &["libb.so"])
        .app(Elf::program().needs("liba.so").rpath("/opt/lib"));
    image.check(&[]).assert_empty();
}

#[test]
fn a_dlopen_note_says_how_much_it_matters() {
    let with_priority = |priority: &str| {
        let mut json = format!(r#"[{{"soname":["libzstd.so.1"],"priority":"{priority}"}}]"#);
        json += &"\0".repeat(4 - json.len() % 4);
        let header = [4, json.len() as u32, 0x407c_0c0a].map(u32::to_le_bytes).concat();
        let note = [&header[..], b"FDO\0", json.as_bytes()].concat();
        Image::glibc().app(Elf::program().section(".note.dlopen", note)).check(&[])
    };
    with_priority("required").error(RULE, "libzstd.so.1");
    with_priority("recommended").warning(RULE, "libzstd.so.1");
    with_priority("suggested").note(RULE, "libzstd.so.1");
}

#[test]
fn a_string_alone_is_never_an_error() {
    Image::glibc().app(Elf::program().opens(NVRTC)).check(&[]).warning(RULE, NVRTC);
    Image::glibc().app(Elf::program().string(NVRTC)).check(&[]).assert_empty();
}

#[test]
fn advises_the_cudnn_for_the_runtime_that_is_linked() {
    let report = Image::cuda(12, Elf::program().needs("libcudnn.so.9")).check(&[]);
    report.error(RULE, "libcudnn.so.9").assert_fix("--no-install-recommends libcudnn9-cuda-12");
}

#[test]
fn builds_for_several_releases_of_a_missing_stack_give_one_warning() {
    let build = |numbers: [u32; 4]| {
        let parts = ["codec", "filter", "format", "util"].into_iter().zip(numbers);
        let stack = parts.map(|(part, number)| format!("libav{part}.so.{number}"));
        stack.fold(Elf::module().needs("libc10.so"), |elf, name| elf.needs(&name))
    };
    // Debian 12 has FFmpeg 5.
    let decoder = Wheel::new("decoder", "1")
        .file("decoder/lib4.so", build([58, 7, 58, 56]))
        .file("decoder/lib5.so", build([59, 8, 59, 57]))
        .file("decoder/lib7.so", build([61, 10, 61, 59]));
    let torch = Wheel::torch("2.5.1", None, Elf::library("libc10.so"));
    let report = Image::python().wheel(torch).wheel(decoder).check(&[]);
    assert_eq!((report.code, report.warnings().len()), (0, 1), "{report}");
    report.warnings()[0]
        .assert_subject("libavcodec.so.59")
        .assert_fix("libavcodec59 libavfilter8 libavformat59 libavutil57");
}

#[test]
fn a_build_that_code_loads_by_a_computed_name_is_found_by_its_other_part() {
    let subjects = |releases: &[u32]| {
        let code =
            "import torch\ndef load(n):\n    torch.ops.load_library(f'{here}/libcore{n}.so')\n";
        let mut decoder = Wheel::new("decoder", "1").file("decoder/__init__.py", code);
        for release in releases {
            let core = format!("libcore{release}.so");
            let ops = Elf::module().needs("libc10.so").needs(&core);
            decoder = decoder
                .file(&format!("decoder/{core}"), Elf::library(&core))
                .file(&format!("decoder/libops{release}.so"), ops);
        }
        let torch = Wheel::torch("2.5.1", None, Elf::library("libc10.so"));
        let report = Image::python().wheel(torch).wheel(decoder).check(&[]);
        assert_eq!(report.code, 0, "{report}");
        report.warnings().iter().map(|warning| warning.subject.clone()).collect::<Vec<_>>()
    };
    assert_eq!(subjects(&[4, 5]), [""; 0]);
    assert_eq!(subjects(&[5]), ["libcore5.so"]);
}

#[test]
fn a_package_that_lacks_a_whole_stack_has_one_error() {
    let lacking = |sonames: &[&str]| {
        let module = sonames.iter().fold(Elf::module(), |elf, name| elf.needs(name));
        Image::python().wheel(Wheel::new("viewer", "1").core("viewer._core", module)).check(&[])
    };
    let desktop =
        ["libEGL.so.1", "libX11.so.6", "libXi.so.6", "libgbm.so.1", "libva.so.2", "libxcb.so.1"];
    lacking(&desktop).error(RULE, "libEGL.so.1").assert_fix("libegl1 libx11-6 libxi6 libgbm1");
    assert_eq!(lacking(&desktop[..2]).errors().len(), 2);
    let toolkit = ["libcublas.so.12", "libcudart.so.12", "libcufft.so.11"];
    lacking(&toolkit).error(RULE, "libcublas.so.12").assert_mentions("libcufft.so.11");
}

#[test]
fn a_profilers_private_copy_is_not_offered() {
    let with = |dir: &str, soname: &str| {
        Image::glibc().libraries(dir, &[soname]).app(Elf::program().needs(soname)).check(&[])
    };
    with("/opt/nsight-compute/host", "libQt6Core.so.6").error(RULE, "libQt6Core.so.6");
    with("/usr/local/cuda/extras/CUPTI/lib64", "libcupti.so.12")
        .error("unreachable-library", "libcupti.so.12");
}

#[test]
fn a_program_with_a_built_in_copy_of_a_library_is_no_host_for_its_users() {
    let with_icu = |elf: Elf| (0..64).fold(elf, |elf, n| elf.defines(&format!("icu{n}")));
    let user = Elf::library("libuser.so").needs("libgone.so.1").calls("icu0").calls("icu1");
    let with = |user: Elf| {
        Image::glibc()
            .executable("/usr/bin/runtime", with_icu(Elf::program()))
            .library("/opt/lib", with_icu(Elf::library("libicu.so")))
            .library("/opt/lib", user)
            .check(&[])
    };
    with(user.clone()).warning(RULE, "libgone.so.1");
    with(user.needs("libicu.so")).assert_quiet();
}
