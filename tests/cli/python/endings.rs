//! Where the evaluation of a module ends early, what follows is still judged.

use super::{NO_MODULE, application};
use crate::support::*;

const REFUSAL: &str = "def __getattr__(name):\n    raise AttributeError(name)\n";

fn with_package(main: &str, init: &str) -> Report {
    application(main).wheel(Wheel::new("tensors", "1").file("tensors/__init__.py", init)).check(&[])
}

#[test]
fn a_module_that_computes_its_names_may_have_any() {
    let init = format!(
        "import os\nfor name in dir(os):\n    globals()[name] = getattr(os, name)\n{REFUSAL}"
    );
    for main in [
        "import tensors\ntensors.getcwd()\nimport gone\n",
        "import tensors\ndef main():\n    tensors.getcwd()\n    import gone\nmain()\n",
    ] {
        with_package(main, &init).error(NO_MODULE, "gone");
    }
}

#[test]
fn an_exception_that_seems_sure_silences_nothing() {
    for main in [
        "tensors.zeros()\nimport gone\n",
        "if __name__ == '__main__':\n    tensors.zeros()\n    tensors.ones()\n    import gone\n",
        "def main():\n    for _ in [1]:\n        tensors.zeros()\n    import gone\nmain()\n",
        "def handler():\n    tensors.zeros()\n    import gone\n",
        "import os, sys\nif not os.getenv('JOB'):\n    sys.exit()\nimport gone\n",
        "raise RuntimeError\ndef later():\n    import gone\n",
    ] {
        let init = "def zeros():\n    if zeros:\n        raise KeyError\nones = zeros\n";
        let report = with_package(&format!("import tensors\n{main}"), init);
        report.only(NO_MODULE).assert_subject("gone");
    }
    let library = "def fill():\n    raise KeyError\nfill()\nimport gone\n";
    with_package("import tensors\n", library).only(NO_MODULE).assert_subject("gone");
}

#[test]
fn code_for_another_system_stays_silent() {
    let refusal = "import sys\nif sys.platform != 'win32':\n    raise ImportError\nimport gone\n";
    with_package("try:\n    import tensors\nexcept ImportError:\n    pass\n", refusal)
        .assert_quiet();
    let function = "import sys\ndef f():\n    if sys.platform != 'win32':\n        raise OSError\n    import gone\n";
    application(function).check(&[]).assert_empty();
}

#[test]
fn a_function_goes_on_after_its_steps_are_spent() {
    let loops: String =
        (1..=6).map(|n| " ".repeat(n) + "for v in (0, 1, 2, 3, 4, 5, 6, 7, 8, 9):\n").collect();
    let source = format!("def main():\n{loops}       print(v)\n import gone\nmain()\n");
    application(&source).check(&[]).error(NO_MODULE, "gone");
}

#[test]
fn copies_of_a_long_list_stop_being_kept() {
    let list = format!("a = [{}]\n", "'x', ".repeat(4000));
    let copies: String = (0..3000).map(|n| format!("b{n} = list(a)\n")).collect();
    let check = |last: &str| {
        application(&format!("{list}{copies}if {last}:\n    import gone\n")).check(&[])
    };
    check("b0").error(NO_MODULE, "gone");
    check("b2999").warning(NO_MODULE, "gone");
}

#[test]
fn packages_that_link_to_each_other_end() {
    let linked = |code: &dyn Fn(&str) -> String| {
        let mut layer = Layer::new();
        for (own, others) in [("a", ["b", "c"]), ("b", ["a", "c"]), ("c", ["a", "b"])] {
            let import = format!("from . import {}", others.join(", "));
            layer = layer.file(&format!("/app/{own}/__init__.py"), code(&import));
            for other in others {
                layer = layer.symlink(&format!("/app/{own}/{other}"), &format!("../{other}"));
            }
        }
        application("import a\n").layer(layer)
    };
    linked(&|import| format!("def f():\n    {import}\n")).check(&[]).assert_quiet();
    let at_once = linked(&|import| format!("{import}\n"));
    at_once.run("check", &[]).assert_code(2).assert_stderr("names under which links");
}

#[test]
fn the_limit_on_nesting_is_named() {
    let module =
        |layer: Layer, n| layer.file(&format!("/app/m{n}.py"), format!("import m{}\n", n + 1));
    let image = application("import m0\n").layer((0..6000).fold(Layer::new(), module));
    image.run("check", &[]).assert_code(2).assert_stderr("5000 imports, calls and blocks");
}

#[test]
fn a_module_is_read_in_the_coding_that_it_declares() {
    let with = |source: &[u8]| {
        application("")
            .file("/app/main.py", source)
            .file("/app/café/extra.py", "x = 1\n")
            .check(&[])
    };
    with(b"# coding: shift_jis\nprint(\"\x95\\\")\nimport gone\n").error(NO_MODULE, "gone");
    with(b"# coding: latin-1\nimport sys\nsys.path.insert(0, '/app/caf\xe9')\nimport extra\n")
        .assert_empty();
}

#[test]
fn a_guard_holds_in_a_package_that_has_failed_before() {
    let init = "import ctypes\nctypes.CDLL('libgone.so')\ntry:\n    from . import x\nexcept ImportError:\n    pass\n";
    let wheel =
        Wheel::new("draw", "1").file("draw/__init__.py", init).file("draw/x.py", "import gone\n");
    application("import draw\n").wheel(wheel).check(&[]).only("missing-library");
}
