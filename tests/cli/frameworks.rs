//! What `rules/dlopen.toml` knows of each framework: a broken image, and a healthy one beside it.

use crate::support::*;

const MISSING: &str = "missing-library";
const UNREACHABLE: &str = "unreachable-library";
const TENSORFLOW_OPENS: [&str; 7] = [
    "libcudart.so.12",
    "libcublas.so.12",
    "libcublasLt.so.12",
    "libcufft.so.11",
    "libcusolver.so.11",
    "libcusparse.so.12",
    "libcudnn.so.9",
];

fn nvidia(directory: &str, sonames: &[&str]) -> Wheel {
    let libraries: Vec<_> = sonames.iter().map(|soname| Elf::library(soname)).collect();
    let name = format!("nvidia-{}-cu12", directory.replace('_', "-"));
    Wheel::nvidia(&name, "12.4.0", directory, &libraries)
}

/// The image fails for want of `soname`, and for nothing else.
#[track_caller]
fn assert_lacks(image: &Image, soname: &str) {
    image.check(&[]).error(MISSING, soname);
    image.clone().libraries(SYSTEM, &[soname]).check(&[]).assert_quiet();
}

fn cupy(name: &str, version: &str) -> Wheel {
    Wheel::new(name, version)
        .core("cupy._core", Elf::module())
        .extension("cupy_backends.cuda.libs.nvrtc", Elf::module())
}

#[test]
fn cupy_13_opens_nvrtc() {
    assert_lacks(&Image::python().wheel(cupy("cupy-cuda11x", "13.0.0")), "libnvrtc.so.11.2");
    let image = Image::python().wheel(cupy("cupy-cuda12x", "13.0.0"));
    assert_lacks(&image, "libnvrtc.so.12");
    let with_wheel = image.wheel(nvidia("cuda_nvrtc", &["libnvrtc.so.12"]));
    with_wheel.check(&[]).error(UNREACHABLE, "libnvrtc.so.12");
}

#[test]
fn cupy_needs_its_lazy_modules_but_not_cudnn() {
    let with = |module: &str, soname| {
        let wheel = Wheel::new("cupy-cuda12x", "12.3.0").core("cupy._core", Elf::module());
        let module = format!("cupy_backends.cuda.libs.{module}");
        Image::python().wheel(wheel.extension(&module, Elf::module().needs(soname)))
    };
    assert_lacks(&with("cublas", "libcublas.so.12"), "libcublas.so.12");
    with("cudnn", "libcudnn.so.8").check(&[]).note(MISSING, "libcudnn.so.8");
}

fn with_pathfinder() -> Image {
    Image::python()
        .wheel(Wheel::new("cuda-pathfinder", "1.3").file("cuda/pathfinder/__init__.py", "#\n"))
}

#[test]
fn cupy_14_imports_pathfinder() {
    let image = Image::python().wheel(cupy("cupy-cuda12x", "14.0.0").requires("cuda-pathfinder"));
    let report = image.wheel(nvidia("cuda_nvrtc", &["libnvrtc.so.12"])).check(&[]);
    report.error_of("missing-module").assert_fix("pip install cuda-pathfinder");
}

#[test]
fn cupy_14_searches_as_pathfinder_does() {
    let wheel = cupy("cupy-cuda12x", "14.0.0")
        .extension("cupy.cuda.cufft", Elf::module().needs("libcufft.so.11"));
    let image = with_pathfinder().wheel(wheel);
    let wheels = image.clone().wheel(nvidia("cuda_nvrtc", &["libnvrtc.so.12"]));
    wheels.check(&[]).error(MISSING, "libcufft.so.11");
    wheels.wheel(nvidia("cufft", &["libcufft.so.11"])).check(&[]).assert_quiet();
    let toolkit = image.libraries("/opt/cuda/lib64", &["libnvrtc.so.12", "libcufft.so.11"]);
    toolkit.check(&[]).assert_code(1).only(UNREACHABLE);
    toolkit.check(&["--env", "CUDA_HOME=/opt/cuda"]).assert_quiet();
}

#[test]
fn cupy_14_3_opens_what_it_used_to_link() {
    let wheel =
        cupy("cupy-cuda13x", "14.3.0").extension("cupy_backends.cuda.libs.cublas", Elf::module());
    let sonames = ["libnvrtc.so.13", "libcublas.so.13", "libcurand.so.10", "libcusparse.so.12"];
    assert_lacks(
        &with_pathfinder().wheel(wheel).wheel(nvidia("cu13", &sonames)),
        "libcusolver.so.12",
    );
}

fn tensorflow(version: &str, framework: Elf) -> Image {
    let build = "build_info = {'cuda_version': '12.5.1', 'cudnn_version': '9'}\n";
    let module = Elf::module().needs("libtensorflow_framework.so.2").runpath("$ORIGIN/..");
    let wheel = Wheel::new("tensorflow", version)
        .core("tensorflow.python._pywrap", module)
        .file("tensorflow/python/platform/build_info.py", build)
        .file("tensorflow/libtensorflow_framework.so.2", framework);
    Image::python().layer(Layer::compilers("/usr/local/cuda", "12.5")).wheel(wheel)
}

fn framework() -> Elf {
    Elf::library("libtensorflow_framework.so.2")
}

#[test]
fn tensorflow_opens_cuda_in_a_gpu_image() {
    tensorflow("2.18.0", framework()).check(&[]).assert_quiet();
    let image = tensorflow("2.18.0", framework()).libraries(SYSTEM, &TENSORFLOW_OPENS[..6]);
    image.check(&[]).warning(MISSING, "libcudnn.so.9");
    assert_lacks(&image.for_gpu(), "libcudnn.so.9");
    let older = tensorflow("2.13.0", framework()).libraries(SYSTEM, &TENSORFLOW_OPENS);
    assert_lacks(&older.for_gpu(), "libcurand.so.10");
}

#[test]
fn tensorflow_searches_from_its_framework_library() {
    let with_wheels = |framework| {
        tensorflow("2.16.1", framework)
            .for_gpu()
            .wheel(nvidia("cuda_runtime", &TENSORFLOW_OPENS[..1]))
            .wheel(nvidia("cublas", &TENSORFLOW_OPENS[1..]))
    };
    let image = with_wheels(framework());
    let report = image.check(&[]);
    let finding = report.only(UNREACHABLE).assert_severity("error");
    finding.assert_files(&[&format!("{SITE}/tensorflow/libtensorflow_framework.so.2")]);
    for soname in TENSORFLOW_OPENS {
        finding.assert_mentions(soname);
    }
    image.check_with_fix(finding, &[]).assert_quiet();
    let run_path = "$ORIGIN/../nvidia/cuda_runtime/lib:$ORIGIN/../nvidia/cublas/lib";
    with_wheels(framework().runpath(run_path)).check(&[]).assert_quiet();
}

#[test]
fn the_cuda_that_torch_brought_does_not_make_tensorflow_need_its_own() {
    let image = tensorflow("2.18.0", framework())
        .libraries(SYSTEM, &TENSORFLOW_OPENS[..6])
        .wheel(Wheel::torch("2.3.0", Some("12.1"), Elf::library("libtorch.so")));
    image.check(&[]).warning("missing-library", "libcudnn.so.9");
    assert_lacks(&image.for_gpu(), "libcudnn.so.9");
}

#[test]
fn tensorflow_cpu_in_a_gpu_image() {
    let wheel = Wheel::new("tensorflow-cpu", "2.18.0").core("tensorflow._pywrap", Elf::module());
    let image = Image::python().wheel(wheel);
    image.check(&[]).assert_empty();
    image.check(&["--runtime", "apptainer"]).assert_quiet();
    image.check(&["--env", "NVIDIA_VISIBLE_DEVICES=none"]).assert_empty();
    image.for_gpu().check(&[]).error("cpu-fallback", "tensorflow-cpu");
}

fn jax(version: &str) -> Image {
    let plugin = Wheel::new("jax-cuda12-plugin", version)
        .requires("nvidia-cudnn-cu12<10.0,>=9.8; extra == \"with-cuda\"")
        .extension("jax_cuda12_plugin._versions", Elf::module());
    let sonames = ["libcudart.so.12", "libcufft.so.11", "libcupti.so.12", "libcublas.so.12"];
    Image::python()
        .libraries(SYSTEM, &sonames)
        .libraries(SYSTEM, &["libcusparse.so.12"])
        .wheel(Wheel::new("jaxlib", version).core("jaxlib._jax", Elf::module()))
        .wheel(plugin)
}

#[test]
fn jax_checks_its_libraries_and_later_preloads_wheels() {
    assert_lacks(&jax("0.6.1"), "libcudnn.so.9");
    let cudnn = nvidia("cudnn", &["libcudnn.so.9"]);
    jax("0.6.1").wheel(cudnn.clone()).check(&[]).error(UNREACHABLE, "libcudnn.so.9");
    jax("0.6.2").wheel(cudnn).check(&[]).assert_quiet();
}

#[test]
fn jax_opens_cusolver_on_use() {
    let solver = format!("{SITE}/jax_cuda12_plugin/_solver.{TAG}");
    let image = jax("0.6.1").libraries(SYSTEM, &["libcudnn.so.9"]).file(&solver, Elf::module());
    image.check(&[]).warning(MISSING, "libcusolver.so.11");
}

#[test]
fn an_old_jaxlib_holds_its_own_cuda_back_end() {
    let module = Elf::module().defines("PyInit__linalg");
    let wheel = Wheel::new("jaxlib", "0.4.23").file("jaxlib/cuda/_linalg.so", module);
    Image::python().for_gpu().wheel(wheel).check(&[]).assert_empty();
}

#[test]
fn jax_needs_its_pjrt_plugin_to_load() {
    let plugin = Elf::module().needs("libnccl.so.2");
    let wheel = Wheel::new("jax-cuda12-pjrt", "0.6.1")
        .file("jax_plugins/xla_cuda12/xla_cuda_plugin.so", plugin);
    let image = Image::python().layer(Layer::compilers("/usr/local/cuda", "12.5"));
    assert_lacks(&image.wheel(wheel), "libnccl.so.2");
}

fn torch(version: &str, library: Elf) -> Wheel {
    Wheel::torch(version, Some("12.4"), library)
}

fn torch_cuda() -> Elf {
    Elf::library("libtorch_cuda.so")
}

#[test]
fn torch_loads_its_global_dependencies_first() {
    let global = Elf::module().needs("libcublas.so.12").rpath("$ORIGIN/../../cuda");
    let wheel = torch("2.5.1", torch_cuda().needs("libcublas.so.12"))
        .file("torch/lib/libtorch_global_deps.so", global);
    let image = Image::python().wheel(wheel);
    image.check(&[]).error(MISSING, "libcublas.so.12");
    image.libraries(&format!("{SITE}/cuda"), &["libcublas.so.12"]).check(&[]).assert_empty();
}

#[test]
fn torch_falls_back_to_the_wheels() {
    let with = |version| {
        let wheel = torch(version, torch_cuda().needs("libcublas.so.12"));
        Image::python().wheel(wheel).wheel(nvidia("cublas", &["libcublas.so.12"])).check(&[])
    };
    with("1.12.1").error(UNREACHABLE, "libcublas.so.12");
    with("2.5.1").assert_empty();
}

#[test]
fn torch_with_a_system_nvjitlink_on_the_path() {
    let (jit_link, function) = ("libnvJitLink.so.12", "__nvJitLinkAddData_12_4");
    let cusparse = Elf::library("libcusparse.so.12")
        .calls_versioned(function, jit_link, jit_link)
        .runpath("$ORIGIN/../../nvjitlink/lib");
    let new = Elf::library(jit_link).defines_versioned(function, jit_link);
    let with = |version| {
        let library =
            torch_cuda().needs("libcusparse.so.12").rpath("$ORIGIN/../../nvidia/cusparse/lib");
        Image::python()
            .library("/usr/local/cuda/lib64", Elf::library(jit_link).defines_version(jit_link))
            .wheel(Wheel::nvidia("nvidia-cusparse-cu12", "12.3", "cusparse", [&cusparse]))
            .wheel(Wheel::nvidia("nvidia-nvjitlink-cu12", "12.4", "nvjitlink", [&new]))
            .wheel(torch(version, library))
    };
    with("2.5.1").check(&[]).assert_empty();
    let image = with("2.5.1").env(LIBRARY_PATH, "/usr/local/cuda/lib64");
    let report = image.check(&[]);
    let finding = report.error("missing-symbol", function).assert_layer(2);
    image.check_with_fix(finding, &[]).assert_empty();
}

#[test]
fn newer_torch_preloads_the_wheels_copy() {
    let soname = "libnvrtc.so.12";
    let winner = |version| {
        let image =
            Image::python().libraries(SYSTEM, &[soname]).wheel(nvidia("cuda_nvrtc", &[soname]));
        let image = image.wheel(torch(version, torch_cuda().needs(soname)));
        image.ldd(&format!("{SITE}/torch/lib/libtorch_cuda.so")).remove(0).path.unwrap()
    };
    assert_eq!(winner("2.5.1"), format!("{SYSTEM}/{soname}"));
    for version in ["2.6.0", "2.10.0"] {
        assert_eq!(winner(version), format!("{SITE}/nvidia/cuda_nvrtc/lib/{soname}"));
    }
}

#[test]
fn torch_preloads_nvrtcs_builtins_since_2_9() {
    let builtins = "libnvrtc-builtins.so.12.4";
    let libraries = [Elf::library("libnvrtc.so.12").opens(builtins), Elf::library(builtins)];
    let nvrtc = Wheel::nvidia("nvidia-cuda-nvrtc-cu12", "12.4", "cuda_nvrtc", &libraries);
    let with = |version| {
        let torch = torch(version, torch_cuda().needs("libnvrtc.so.12"));
        Image::python().for_gpu().wheel(nvrtc.clone()).wheel(torch).check(&[])
    };
    with("2.8.0").error(UNREACHABLE, builtins);
    with("2.9.0").assert_empty();
}

#[test]
fn torchs_tests_and_linear_algebra_count_for_less() {
    let with = |file| {
        let wheel = torch("2.5.1", torch_cuda()).file(file, Elf::module().needs("libgone.so"));
        Image::python().wheel(wheel).check(&[])
    };
    with("torch/lib/libtorch_cuda_linalg.so").warning(MISSING, "libgone.so");
    with("torch/lib/libtorchbind_test.so").note(MISSING, "libgone.so");
}

#[test]
fn an_extension_of_torch_finds_torchs_libraries_loaded() {
    let extension = Elf::module().needs("libtorch_cuda.so");
    let image = Image::python().wheel(Wheel::new("ops", "1.0").core("ops._C", extension));
    image.check(&[]).error(MISSING, "libtorch_cuda.so");
    image.wheel(torch("2.5.1", torch_cuda())).check(&[]).assert_empty();
}

#[test]
fn torchvision_and_torchaudio_have_optional_back_ends() {
    let with = |name, file| {
        let wheel = Wheel::new(name, "1.0").file(file, Elf::module().needs("libavcodec.so.58"));
        Image::python().wheel(wheel).check(&[])
    };
    with("torchvision", "torchvision/_C.so").error(MISSING, "libavcodec.so.58");
    with("torchvision", "torchvision/image.so").warning(MISSING, "libavcodec.so.58");
    with("torchvision", "torchvision/video_reader.so").assert_quiet();
    with("torchaudio", "torchaudio/lib/libtorchaudio.so").error(MISSING, "libavcodec.so.58");
    with("torchaudio", "torio/lib/libtorio_ffmpeg4.so").assert_quiet();
}

#[test]
fn tritons_profiler_is_optional() {
    let with = |file| {
        let wheel = Wheel::new("triton", "3.1.0")
            .core("triton._C.libtriton", Elf::module())
            .file(file, Elf::module().needs("libgone.so").defines("PyInit_libproton"));
        Image::python().wheel(wheel).check(&[])
    };
    with("triton/_C/libproton.so").assert_quiet();
    with(&format!("triton/_C/libtriton.{TAG}")).error(MISSING, "libgone.so");
}

fn bitsandbytes(version: &str, builds: [(&str, &str); 2]) -> Image {
    let wheel = Wheel::new("bitsandbytes", version).requires("torch");
    let wheel = builds.iter().fold(wheel, |wheel, (cuda, cudart)| {
        let file = format!("bitsandbytes/libbitsandbytes_cuda{cuda}.so");
        wheel.file(&file, Elf::module().needs(&format!("libcudart.so.{cudart}")))
    });
    let torch = torch("2.5.1", torch_cuda().needs("libcudart.so.12"));
    Image::python().wheel(nvidia("cuda_runtime", &["libcudart.so.12"])).wheel(torch).wheel(wheel)
}

#[test]
fn bitsandbytes_only_loads_the_build_for_torchs_cuda() {
    let image = bitsandbytes("0.45.0", [("118", "11.0"), ("124", "12")]);
    image.check(&[]).assert_quiet();
    image.for_gpu().check(&["--env", "BNB_CUDA_VERSION=118"]).error(MISSING, "libcudart.so.11.0");
}

#[test]
fn bitsandbytes_takes_the_nearest_build_since_0_50() {
    let builds = [("118", "11.0"), ("121", "12")];
    bitsandbytes("0.45.0", builds).check(&[]).error("cpu-fallback", "libbitsandbytes_cuda124.so");
    bitsandbytes("0.50.0", builds).check(&[]).assert_quiet();
}

#[test]
fn onnxruntime_needs_cuda_but_not_tensorrt() {
    let provider = |name| format!("onnxruntime/capi/libonnxruntime_providers_{name}.so");
    let wheel = Wheel::new("onnxruntime-gpu", "1.22.0")
        .core("onnxruntime.capi.state", Elf::module())
        .file(&provider("shared"), Elf::module().defines("Provider_GetHost"))
        .file(&provider("cuda"), Elf::module().needs("libcudnn.so.9").calls("Provider_GetHost"))
        .file(&provider("tensorrt"), Elf::module().needs("libnvinfer.so.10"));
    let image = Image::python().wheel(wheel);
    assert_lacks(&image, "libcudnn.so.9");
    // It works if the program calls `preload_dlls`, or imports torch first.
    let with_wheel = image.wheel(nvidia("cudnn", &["libcudnn.so.9"]));
    with_wheel.check(&[]).warning(UNREACHABLE, "libcudnn.so.9");
}

#[test]
fn tensorrt_finds_its_libraries_in_their_wheel() {
    let module = Elf::module().needs("libnvinfer.so.10").defines("PyInit_tensorrt");
    let bindings = Wheel::new("tensorrt-cu12-bindings", "10.7.0")
        .file("tensorrt_bindings/tensorrt.so", module);
    let image = Image::python().wheel(bindings);
    assert_lacks(&image, "libnvinfer.so.10");
    let libraries = Wheel::new("tensorrt-cu12-libs", "10.7.0")
        .file("tensorrt_libs/libnvinfer.so.10", Elf::library("libnvinfer.so.10"));
    image.wheel(libraries).check(&[]).assert_empty();
}

#[test]
fn ctranslate2_opens_the_cublas_of_its_release() {
    let soname = "libctranslate2-1a2b3c4d.so.4";
    let built = |version, library: Elf| {
        let module = Elf::module().needs(soname).rpath("$ORIGIN/../ctranslate2.libs");
        let wheel = Wheel::new("ctranslate2", version)
            .core("ctranslate2._ext", module)
            .file(&format!("ctranslate2.libs/{soname}"), library);
        Image::python().wheel(wheel)
    };
    let with = |version| built(version, Elf::library(soname).kernels("sm_80"));
    with("4.5.0").check(&[]).assert_quiet();
    let beside_cuda = with("4.5.0").libraries(SYSTEM, &["libcublas.so.11"]);
    assert_lacks(&beside_cuda.clone().for_gpu(), "libcublas.so.12");

    // It also runs on the CPU, so libraries that merely lie there make no error.
    beside_cuda
        .check(&[])
        .warning(MISSING, "libcublas.so.12")
        .assert_mentions("also runs on the CPU");
    beside_cuda.check(&["--env", "NVIDIA_VISIBLE_DEVICES=void"]).assert_quiet();
    let torch = Wheel::torch("2.9.0", Some("13.0"), Elf::library("libtorch_cuda.so"));
    beside_cuda.wheel(torch).check(&[]).assert_quiet();
    assert_lacks(&with("3.24.0").for_gpu(), "libcublas.so.11");

    // The wheel for Arm has the same name and version, and nothing of CUDA.
    let for_cpu = built("4.5.0", Elf::library(soname));
    for_cpu.check(&[]).assert_empty();
    for_cpu.check(&["--gpu", "h100"]).error("cpu-fallback", "ctranslate2");
}

#[test]
fn paddle_2_opens_bare_names() {
    let wheel =
        Wheel::new("paddlepaddle-gpu", "2.6.2").file("paddle/libs/libphi.so", Elf::module());
    let image = Image::python()
        .wheel(wheel)
        .libraries("/usr/local/cuda/lib64", &["libcublas.so", "libcurand.so", "libcusolver.so"])
        .libraries(SYSTEM, &["libcudnn.so.8"]);
    let link = format!("RUN ln -sf libcudnn.so.8 {SYSTEM}/libcudnn.so");
    image.check(&[]).error(UNREACHABLE, "libcudnn.so").assert_lines(&[&link]);
    image.libraries(SYSTEM, &["libcudnn.so"]).check(&[]).assert_empty();
}

#[test]
fn paddle_3_looks_in_the_wheels() {
    let wheel = Wheel::new("paddlepaddle-gpu", "3.0.0")
        .file("paddle/version/__init__.py", "cuda_version = '12.6'\n")
        .file("paddle/libs/libphi_core.so", Elf::module());
    let image = Image::python().wheel(wheel);
    image.check(&[]).warning(MISSING, "libcublas.so.12");
    image.wheel(nvidia("cublas", &["libcublas.so.12"])).check(&[]).assert_empty();
}

#[test]
fn llama_cpp_with_a_cuda_back_end_beside_it() {
    let wheel = Wheel::new("llama-cpp-python", "0.3.9")
        .file("llama_cpp/lib/libllama.so", Elf::module().needs("libggml.so").runpath("$ORIGIN"))
        .file("llama_cpp/lib/libggml.so", Elf::library("libggml.so"))
        .file("llama_cpp/lib/libggml-cuda.so", Elf::module().needs("libcublas.so.12"));
    assert_lacks(&Image::python().wheel(wheel).for_gpu(), "libcublas.so.12");
}

#[test]
fn ggml_drops_its_other_back_ends_in_silence() {
    let with = |back_end| {
        let image = Image::glibc().libraries("/app", &["libggml.so"]);
        let image = image.library("/app", Elf::library(back_end).needs("libgone.so"));
        image.app(Elf::program().needs("libggml.so").runpath("$ORIGIN")).check(&[])
    };
    with("libggml-cuda.so").error(MISSING, "libgone.so").assert_roots(&[APP]);
    with("libggml-vulkan.so").note(MISSING, "libgone.so");
}

#[test]
fn numba_does_without_tbb() {
    let with = |module| {
        let wheel = Wheel::new("numba", "0.61.0").core(module, Elf::module().needs("libtbb.so.12"));
        Image::python().wheel(wheel).check(&[])
    };
    with("numba.np.ufunc.tbbpool").note(MISSING, "libtbb.so.12");
    with("numba._dispatcher").error(MISSING, "libtbb.so.12");
}

#[test]
fn numba_cuda_opens_nvvm() {
    let wheel =
        Wheel::new("numba-cuda", "0.19.0").file("numba_cuda/__init__.py", "import ctypes\n");
    let image = Image::python().layer(Layer::compilers("/usr/local/cuda", "12.5")).wheel(wheel);
    assert_lacks(&image, "libnvvm.so.4");
    image.libraries("/usr/local/cuda/nvvm/lib64", &["libnvvm.so.4"]).check(&[]).assert_empty();
}

#[test]
fn nvidias_wheels_only_count_when_something_loads_them() {
    let cufile = Elf::library("libcufile_rdma.so.1").needs("libmlx5.so.1");
    let bindings = Wheel::new("cuda-bindings", "12.9.0")
        .extension("cuda.bindings.cufile", Elf::module().needs("libcufile.so.0"));
    let image =
        Image::python().wheel(Wheel::nvidia("nvidia-cufile-cu12", "1.1", "cufile", [&cufile]));
    image.wheel(bindings).check(&[]).assert_quiet();
}

#[test]
fn xgboost_and_lightgbm_are_wrappers_around_one_library() {
    for (name, file) in [("xgboost", "libxgboost.so"), ("lightgbm", "lib_lightgbm.so")] {
        let library = Elf::module().needs("libgomp.so.1");
        let wheel = Wheel::new(name, "3.0").file(&format!("{name}/lib/{file}"), library);
        assert_lacks(&Image::python().wheel(wheel), "libgomp.so.1");
    }
}

#[test]
fn some_packages_need_a_core_that_no_statement_imports() {
    for (name, module) in [
        ("opencv-python", "cv2.cv2"),
        ("PySide6_Essentials", "PySide6.QtCore"),
        ("psutil", "psutil._psutil_linux"),
    ] {
        let wheel =
            Wheel::new(name, "1").extension(module, Elf::module().needs("libglib-2.0.so.0"));
        assert_lacks(&Image::python().wheel(wheel), "libglib-2.0.so.0");
    }
}

#[test]
fn numpys_imports_are_sure_outside_its_own_build() {
    let source = "if __NUMPY_SETUP__:\n    pass\nelse:\n    from . import _core\n";
    let wheel = Wheel::new("numpy", "2.2.6")
        .extension("numpy._core", Elf::module().needs("libstdc++.so.6"))
        .file("numpy/__init__.py", source);
    assert_lacks(&Image::python().wheel(wheel), "libstdc++.so.6");
}

#[test]
fn torchaudio_loads_its_library_before_its_extension() {
    let wheel = Wheel::new("torchaudio", "2.5.1")
        .file("torchaudio/__init__.py", "import torch\ntorch.ops.load_library(path)\n")
        .file("torchaudio/lib/libtorchaudio.so", Elf::library("libtorchaudio.so"))
        .file("torchaudio/lib/_torchaudio.so", Elf::module().needs("libtorchaudio.so"));
    let torch = Wheel::torch("2.5.1", None, Elf::library("libtorch_cpu.so"));
    Image::python().wheel(torch).wheel(wheel).check(&[]).assert_empty();
}

#[test]
fn nvrtc_opens_its_builtins_under_any_name() {
    let builtins = "libnvrtc-builtins.so.12.4";
    for soname in ["libnvrtc.so.12", "libnvrtc-b51b459d.so.12"] {
        let image = Image::glibc().library(SYSTEM, Elf::library(soname).opens(builtins));
        assert_lacks(&image.app(Elf::program().needs(soname)), builtins);
    }
}

#[test]
fn nvrtc_takes_renamed_builtins_that_are_loaded() {
    let (nvrtc, builtins) = ("libnvrtc-a1f1e7d6.so.12.6.85", "libnvrtc-builtins.so.12.6");
    let with = |renamed: &str| {
        let image = Image::glibc().library(SYSTEM, Elf::library(nvrtc).opens(builtins));
        image.libraries(SYSTEM, &[renamed]).app(Elf::program().needs(nvrtc).needs(renamed))
    };
    with("libnvrtc-builtins-a1d5fce3.so.12.6.85").check(&[]).assert_empty();
    assert_lacks(&with("libnvrtc-builtins-a1d5fce3.so.12.8.93"), builtins);
}

#[test]
fn cudnn_8_needs_its_parts_for_inference() {
    let (ops, train) = ("libcudnn_ops_infer.so.8", "libcudnn_ops_train.so.8");
    let image = Image::glibc()
        .library(SYSTEM, Elf::library("libcudnn.so.8").opens(ops).opens(train))
        .app(Elf::program().needs("libcudnn.so.8"));
    assert_lacks(&image.clone().libraries(SYSTEM, &[train]), ops);
    image.libraries(SYSTEM, &[ops]).check(&[]).warning(MISSING, train);
}

#[test]
fn cudnn_9_opens_parts_that_open_engines() {
    let image = Image::glibc()
        .library(SYSTEM, Elf::library("libcudnn.so.9").opens("libcudnn_graph.so"))
        .app(Elf::program().needs("libcudnn.so.9"));
    assert_lacks(&image, "libcudnn_graph.so.9");
    let graph = Elf::library("libcudnn_graph.so.9").opens("libcudnn_heuristic.so");
    assert_lacks(&image.library(SYSTEM, graph), "libcudnn_heuristic.so.9");
}

#[test]
fn cufft_does_without_nvjitlink() {
    let cufft = Elf::library("libcufft.so.11").opens("libnvJitLink.so.12");
    let image = Image::glibc().library(SYSTEM, cufft).app(Elf::program().needs("libcufft.so.11"));
    image.check(&[]).note(MISSING, "libnvJitLink.so.12");
}

#[test]
fn each_cpu_wheel_can_overwrite_its_twin() {
    for (cpu, gpu) in [
        ("tensorflow-cpu", "tensorflow"),
        ("paddlepaddle", "paddlepaddle-gpu"),
        ("xgboost-cpu", "xgboost"),
        ("faiss-cpu", "faiss-gpu-cu12"),
    ] {
        let wheel = |name, build: &str| {
            Wheel::new(name, "2.0").core("shared._core", Elf::module().string(&build.repeat(4096)))
        };
        let (first, second) = (wheel(gpu, "for the GPU"), wheel(cpu, "CPU"));
        let image = Image::python().for_gpu().wheel(first.clone()).wheel(second.clone());
        image.check(&[]).error("cpu-fallback", gpu);
        Image::python().for_gpu().wheel(second).wheel(first).check(&[]).assert_quiet();
    }
}

#[test]
fn users_can_add_rows() {
    let rows = text_file(
        "[[package]]\nnames = ['gizmo']\nversions = '>=2'\ngpu = 'always'\nsource = 'a test'\n\
         opens = [{ caller = ['gizmo/_core.*'], libraries = ['libown.so.1'] }]\n",
    );
    let with = |version| {
        let wheel = Wheel::new("gizmo", version).core("gizmo._core", Elf::module());
        Image::python().wheel(wheel).check(&["--rules", rows.to_str().unwrap()])
    };
    with("2.0").error(MISSING, "libown.so.1");
    with("1.9").assert_empty();
}

#[test]
fn a_library_that_a_package_is_sure_to_open_is_of_another_architecture() {
    let mut foreign = Elf::library("libxgboost.so").build();
    foreign[18] = 183;
    let wheel = Wheel::new("xgboost", "3.5.0")
        .file("xgboost/__init__.py", "")
        .file("xgboost/lib/libxgboost.so", foreign);
    let report = Image::python().wheel(wheel).running("import xgboost\n").check(&[]);
    report.assert_code(1).errors()[0].assert_mentions("arm64");
}

#[test]
fn xgboost_without_gpu_code_only_matters_if_nothing_else_uses_the_gpu() {
    let with = |library: Elf| {
        let wheel = Wheel::new("xgboost", "3.0.5").file("xgboost/__init__.py", "");
        Image::python()
            .wheel(wheel.file("xgboost/lib/libxgboost.so", library))
            .running("import xgboost\n")
    };
    let for_cpu = with(Elf::library("libxgboost.so"));
    for_cpu.check(&[]).assert_empty();
    for_cpu.check(&["--gpu", "h100"]).error("cpu-fallback", "xgboost");
    with(Elf::library("libxgboost.so").kernels("sm_90")).check(&["--gpu", "h100"]).assert_empty();
    let torch =
        Wheel::torch("2.9.0", Some("13.0"), Elf::library("libtorch_cuda.so").kernels("sm_90"));
    for_cpu.wheel(torch).check(&["--gpu", "h100"]).assert_quiet();
}

#[test]
fn numba_cuda_does_not_import_without_the_pathfinder() {
    let image = Image::python()
        .wheel(
            Wheel::new("numba", "0.68.1")
                .file("numba/__init__.py", "")
                .file("numba/cuda/__init__.py", ""),
        )
        .wheel(Wheel::new("numba-cuda", "0.30.4").file("numba_cuda/__init__.py", ""))
        .wheel(Wheel::new("cuda-bindings", "13.0.1").file("cuda/bindings/runtime.py", ""))
        .running("from numba import cuda\n");
    let lacks_it = |image: &Image| {
        image.check(&[]).errors().iter().any(|finding| finding.subject == "cuda.pathfinder")
    };
    assert!(lacks_it(&image));
    let pathfinder = Wheel::new("cuda-pathfinder", "1.10").file("cuda/pathfinder/__init__.py", "");
    assert!(!lacks_it(&image.wheel(pathfinder)));
}
