use crate::support::*;

const RULE: &str = "numpy-mismatch";

fn for_numpy_1() -> Elf {
    Elf::module().string("numpy.core._multiarray_umath").string("_ARRAY_API is NULL pointer")
}

fn with(numpy: &str, extension: Elf, code: &str) -> Report {
    Image::python()
        .wheel(Wheel::new("numpy", numpy).file("numpy/__init__.py", "#\n"))
        .wheel(Wheel::new("fast", "1.3").core("fast._core", extension))
        .cmd(&["python3", "-c", code])
        .check(&[])
}

#[test]
fn an_extension_for_numpy_1_under_numpy_2() {
    let report = with("2.0.2", for_numpy_1(), "import fast");
    report.error(RULE, "fast").assert_mentions("numpy 2.0.2").assert_fix("pip install 'numpy<2'");
    with("2.0.2", for_numpy_1(), "import numpy").warning(RULE, "fast");
}

#[test]
fn it_is_to_be_upgraded_if_another_package_needs_numpy_2() {
    let image = Image::python()
        .wheel(Wheel::new("numpy", "2.0.2").file("numpy/__init__.py", "#\n"))
        .wheel(Wheel::new("types", "1").requires("numpy>=2"))
        .wheel(Wheel::new("fast", "1.3").core("fast._core", for_numpy_1()));
    image.running("import fast").check(&[]).error(RULE, "fast").assert_fix("install 'fast>1.3'");
}

#[test]
fn numpy_1_takes_it_and_an_extension_for_numpy_2_works_with_both() {
    with("1.26.4", for_numpy_1(), "import fast").assert_empty();
    for numpy in ["1.26.4", "2.0.2"] {
        with(numpy, for_numpy_1().string("numpy._core._multiarray_umath"), "import fast")
            .assert_empty();
    }
}
