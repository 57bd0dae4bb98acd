//! Ways in which wheels without a row load their files.

use crate::support::*;

const OPENS: &str = "import ctypes\nctypes.CDLL(path)\n";

#[test]
fn libraries_are_preloaded_across_wheels_in_the_order_that_works() {
    let library = |name: &str, needs: &[&str], code: &str| {
        let soname = format!("lib{name}.so");
        let wheel = Wheel::new(name, "1")
            .file(&format!("{name}/__init__.py"), format!("{code}NAME = '{soname}'\n"));
        let (wheel, elf) =
            needs.iter().fold((wheel, Elf::library(&soname)), |(wheel, elf), need| {
                (
                    wheel.requires(if *need == "codec" { "toolkit[codec]" } else { need }),
                    elf.needs(&format!("lib{need}.so")),
                )
            });
        wheel.file(&format!("{name}/lib64/{soname}"), elf)
    };
    let with = |code: &str| {
        let module = Elf::module().needs("libmemory.so").needs("libframe.so");
        let frame = Wheel::new("dataframe", "1").requires("frame").core("dataframe._c", module);
        Image::python()
            .wheel(library("codec", &[], ""))
            .wheel(library("memory", &[], code))
            .wheel(Wheel::new("toolkit", "1").requires("codec; extra == 'codec'"))
            .wheel(library("search", &["memory", "codec"], code))
            .wheel(library("frame", &["search", "memory"], code))
            .wheel(frame)
            .check(&[])
    };
    with(OPENS).assert_quiet();
    assert_eq!(with("").errors()[0].rule, "unreachable-library");
}

#[test]
fn builds_for_other_releases_of_torch_may_all_be_unused() {
    let with = |releases: &[u32]| {
        let build = Elf::module().needs("libc10.so").calls("removed");
        let wheel = releases.iter().fold(Wheel::new("addon", "1"), |wheel, release| {
            wheel.file(&format!("addon/libaddon_torch{release}.so"), &build)
        });
        let torch = Wheel::torch("2.14.0", None, Elf::library("libc10.so"));
        Image::python().wheel(torch).wheel(wheel).check(&[])
    };
    with(&[28, 29]).warning("missing-symbol", "removed");
    with(&[29]).error("missing-symbol", "removed");
}

#[test]
fn one_build_for_each_implementation_of_mpi() {
    let build = |soname| Elf::module().needs(soname).defines("PyInit_MPI");
    let wheel = Wheel::new("mpi4py", "4.1.2")
        .file("mpi4py/__init__.py", OPENS)
        .file("mpi4py/MPI.mpich.cpython-311-x86_64-linux-gnu.so", build("libmpi.so.12"))
        .file("mpi4py/MPI.openmpi.cpython-311-x86_64-linux-gnu.so", build("libmpi.so.40"));
    let image = Image::python().wheel(wheel);
    image.check(&[]).warning("missing-library", "libmpi.so.40");
    let application = image.clone().cmd(&["python3", "-c", "from mpi4py import MPI"]);
    application.check(&[]).error("missing-library", "libmpi.so.40");
    for image in [image, application] {
        image.libraries("/usr/lib", &["libmpi.so.12"]).check(&[]).assert_quiet();
    }
}

#[test]
fn an_add_on_that_cannot_load_leaves_its_package_whole() {
    let base = Wheel::new("qt-base", "6").core("qt.Core", Elf::module());
    let web = |top: &str| {
        let module = Elf::module().needs("libnss3.so");
        Wheel::new("qt-web", "6").requires("qt-base").extension(&format!("{top}.Web"), module)
    };
    let image = Image::python().wheel(base);
    image.clone().wheel(web("qt")).check(&[]).warning("missing-library", "libnss3.so");
    image.wheel(web("web")).check(&[]).error("missing-library", "libnss3.so");
}

#[test]
fn of_twins_for_two_releases_of_cuda_one_is_spare() {
    let twin = |major: u32| {
        let module = Elf::module().needs(&format!("libcudart.so.{major}"));
        Wheel::new(&format!("link-cu{major}"), "1").core(&format!("link_cu{major}._c"), module)
    };
    let image = Image::python().libraries("/usr/lib", &["libcudart.so.12"]).wheel(twin(13));
    image.check(&[]).error("missing-library", "libcudart.so.13");
    image.wheel(twin(12)).check(&["--driver", "570"]).assert_quiet();
}

#[test]
fn a_package_may_open_anothers_extension_for_its_symbols() {
    let with = |code: &str| {
        let kernels = Wheel::new("kernels", "1").core("kernels._k", Elf::module().defines("dot"));
        let search = Wheel::new("search", "1")
            .requires("kernels")
            .extension("search._s", Elf::module().calls("dot"))
            .file("search/__init__.py", format!("{code}import search._s\n"));
        Image::python().wheel(kernels).wheel(search).check(&[])
    };
    with("import ctypes, kernels\nctypes.CDLL(kernels._k.__file__, ctypes.RTLD_GLOBAL)\n")
        .assert_empty();
    with(OPENS).warning("missing-symbol", "dot").assert_field("/details/0/label", "unless");
    with("").error("missing-symbol", "dot");
}

#[test]
fn a_package_may_open_its_own_library_for_its_symbols() {
    let with = |mode: &str| {
        let code = format!(
            "import ctypes\nctypes.CDLL(__path__[0] + '/libcore.so', {mode})\nimport engine._e\n"
        );
        let wheel = Wheel::new("engine", "1")
            .file("engine/libcore.so", Elf::library("libcore.so").defines("step"))
            .extension("engine._e", Elf::module().calls("step"))
            .file("engine/__init__.py", code);
        Image::python().wheel(wheel).check(&[])
    };
    with("ctypes.RTLD_GLOBAL").assert_empty();
    with("ctypes.RTLD_LOCAL").warning("missing-symbol", "step");
}

#[test]
fn a_library_at_the_top_is_no_package_for_being_named_like_a_module() {
    let with = |hook: Elf| {
        let wheel = Wheel::new("saver", "1").file("hook.abi3.so", hook.needs("libgone.so.1"));
        Image::python().wheel(wheel).check(&[])
    };
    with(Elf::module()).assert_quiet();
    with(Elf::module().defines("PyInit_hook")).error("missing-library", "libgone.so.1");
}
