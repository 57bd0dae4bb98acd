//! What an image is taken to be for, the path to each finding, and what makes one less than an error.

use serde_json::json;

use crate::support::*;

const MISSING: &str = "missing-library";
const GONE: &str = "libgone.so.1";

/// `frames` imports, but `frames.parquet` does not.
fn frames() -> Wheel {
    Wheel::new("frames", "1.0")
        .core("frames._core", Elf::module())
        .extension("frames._parquet", Elf::module().needs(GONE))
        .file("frames/parquet.py", "from . import _parquet\n")
}

/// Its import fails.
fn broken() -> Wheel {
    Wheel::new("broken", "1.0").core("broken._core", Elf::module().needs(GONE))
}

fn with_main(wheel: Wheel, source: &str) -> Image {
    let image = Image::python().wheel(wheel).file("/app/main.py", source);
    image.workdir("/app").cmd(&["python3", "main.py"])
}

/// A console script and the package behind it.
fn with_tool(image: Image, name: &str) -> Image {
    let script = format!("#!/usr/local/bin/python3\nfrom {name}.cli import main\nmain()\n");
    let wheel = Wheel::new(name, "1").file(&format!("{name}/__init__.py"), "#\n");
    image
        .wheel(wheel.file(&format!("{name}/cli.py"), "def main():\n    pass\n"))
        .executable(&format!("/usr/local/bin/{name}"), script)
}

#[test]
fn the_path_leads_from_the_entry_script_to_the_library() {
    let image = with_tool(with_main(frames(), "import frames.parquet\napp = 1\n"), "uvicorn")
        .executable("/start.sh", "#!/bin/sh\nexec uvicorn --host localhost main:app\n")
        .cmd(&["/start.sh"])
        .write(Format::OciLayout);
    let report = image.check(&[]);
    let finding = report.error(MISSING, GONE).assert_field("/purpose", "entry");
    finding.assert_field("/path", ["/start.sh", "uvicorn", "main", "frames", GONE]);
    finding.assert_field("/caveat", ());
    assert_eq!(report.json["coverage"]["kind"], "application");
    assert_eq!(report.json["coverage"]["command"], json!(["/start.sh", "uvicorn", "main"]));

    let path = format!("path       /start.sh → uvicorn → main → frames → {GONE}\n");
    image.run("check", &[]).assert_stdout(&path).assert_stdout("must work  its command: /start.sh");
    image.run("why", &[GONE]).assert_stdout(&path);
    for format in ["markdown", "html", "sarif", "junit", "github"] {
        let report = image.run("check", &["--format", format]);
        report.assert_stdout("uvicorn → main → frames").assert_stdout("its command: /start.sh");
    }
}

#[test]
fn each_way_of_naming_an_application_is_followed() {
    let image = with_main(frames(), "from svc import tables\napp = 1\n")
        .file("/app/settings.py", "#\n")
        .file("/app/svc/tables.py", "import frames.parquet\n")
        .file("/app/job/__init__.py", "#\n")
        .file("/app/job/__main__.py", "from . import work\n")
        .file("/app/job/work.py", "import frames.parquet\napp = 1\n")
        .file("/app/proj/__init__.py", "#\n")
        .file("/app/proj/celery.py", "import frames.parquet\n")
        .file("/srv/other.py", "import frames.parquet\ndef create():\n    pass\n");
    let image = ["gunicorn", "celery", "streamlit"].into_iter().fold(image, with_tool);
    for command in [
        "python3 -u main.py",
        "python3 -m job",
        "python3 -c import\tframes.parquet",
        "gunicorn -c python:settings -b unix:socket main:app",
        "gunicorn --chdir /srv other:create()",
        "celery --app=job.work.app worker",
        "celery -A proj worker",
        "gunicorn --access-logformat absent:x --workers 2 main:app",
        "streamlit run main.py",
    ] {
        let words: Vec<_> = command.split(' ').collect();
        image.clone().cmd(&words).check(&[]).error(MISSING, GONE).assert_field("/purpose", "entry");
    }
}

#[test]
fn the_step_that_makes_it_less_is_named() {
    let image =
        with_main(frames(), "def export():\n    import frames.parquet\n").write(Format::OciLayout);
    let caveat = "main.py only needs frames.parquet for some uses (/app/main.py:2)";
    image.check(&[]).warning(MISSING, GONE).assert_field("/caveat", caveat);
    image.run("check", &[]).assert_stdout(caveat);
    image.run("why", &[GONE]).assert_stdout(caveat);
}

#[test]
fn what_only_runs_as_the_main_module_counts_only_there() {
    let source = "def main():\n    import frames.parquet\nif __name__ == '__main__':\n    main()\n";
    let image = with_main(frames(), source);
    image.check(&[]).error(MISSING, GONE);
    image.cmd(&["python3", "-c", "import main"]).check(&[]).warning(MISSING, GONE);
}

#[test]
fn an_import_behind_an_exit_that_may_succeed_is_not_sure() {
    let behind = |exit: &str| {
        with_main(frames(), &format!("import sys\nif idle:\n    {exit}\nimport frames.parquet\n"))
    };
    for exit in ["sys.exit(0)", "sys.exit()", "raise SystemExit(0)"] {
        behind(exit).check(&[]).warning(MISSING, GONE);
    }
    for exit in ["sys.exit(1)", "sys.exit('no input')", "raise ValueError()"] {
        behind(exit).check(&[]).error(MISSING, GONE);
    }
}

#[test]
fn a_server_that_the_application_starts_itself_is_followed() {
    let uvicorn =
        Wheel::new("uvicorn", "1").file("uvicorn/__init__.py", "def run(app):\n    pass\n");
    let image = with_main(broken(), "import uvicorn\nuvicorn.run('web:app')\n").wheel(uvicorn);
    let with = |source| image.clone().file("/app/web.py", source).check(&[]);
    with("import broken\napp = 1\n").error(MISSING, GONE).assert_field("/purpose", "entry");
    with("app = 1\n").warning(MISSING, GONE);
}

#[test]
fn a_package_that_the_application_does_not_import_is_a_warning() {
    let image = with_main(broken(), "import json\n");
    let report = image.check(&[]);
    report
        .warning(MISSING, GONE)
        .assert_field("/caveat", "nothing shows that the image's command needs broken");
    for command in ["python3", "/bin/sh"] {
        image
            .clone()
            .cmd(&[command])
            .check(&[])
            .error(MISSING, GONE)
            .assert_field("/purpose", "chosen");
    }
}

#[test]
fn an_application_that_cannot_be_followed_is_still_an_application() {
    for (source, reason) in [
        ("import importlib\nimportlib.import_module(name)\n", "computed-import"),
        ("import sys\nsys.path.append(find())\nimport elsewhere\n", "import-not-found"),
        ("import django\n", "framework"),
    ] {
        let django = Wheel::new("django", "5").file("django/__init__.py", "#\n");
        let report =
            with_main(broken(), source).file("/opt/elsewhere.py", "#\n").wheel(django).check(&[]);
        report.assert_verdict("unverified").warning(MISSING, GONE);
        assert_eq!(report.json["coverage"]["kind"], "application");
        assert_eq!(report.json["coverage"]["stop"]["reason"], reason);
    }
    let running = |tool| with_tool(with_main(broken(), ""), tool).cmd(&[tool]).check(&[]);
    running("jupyter").error(MISSING, GONE);
    running("gunicorn").assert_verdict("unverified").warning(MISSING, GONE);
}

#[test]
fn a_toolbox_needs_what_was_asked_for_or_is_required_by_nothing() {
    let user = Wheel::new("user", "1").requires("broken").file("user/__init__.py", "#\n");
    let image = Image::python().wheel(broken()).wheel(user.clone());
    image.check(&[]).warning(MISSING, GONE).assert_field("/purpose", "installed");
    let requested = format!("{SITE}/broken-1.0.dist-info/REQUESTED");
    image.clone().file(&requested, "").check(&[]).error(MISSING, GONE);
    let report = image.wheel(user.file("user/__init__.py", "import broken\n")).check(&[]);
    report.error(MISSING, GONE).assert_field("/path", ["user", "broken", GONE]);
}

#[test]
fn one_broken_extension_weighs_the_same_whatever_lies_beside_it() {
    let alone = Wheel::new("frames", "1.0")
        .file("frames/__init__.py", "def read():\n    from . import _parquet\n")
        .extension("frames._parquet", Elf::module().needs(GONE));
    let beside = alone
        .clone()
        .extension("frames._csv", Elf::module())
        .extension("frames._io", Elf::module());
    for wheel in [alone, beside] {
        with_main(wheel, "import frames\n").check(&[]).warning(MISSING, GONE);
    }
}

#[test]
fn a_guessed_preload_softens_a_finding_and_a_comment_does_nothing() {
    let with = |code: &str| {
        let wheel = broken().file(&format!("broken/libs/{GONE}"), Elf::library(GONE));
        with_main(wheel.file("broken/util.py", code), "import broken\n").check(&[])
    };
    with("# we no longer call CDLL() here\n").error("unreachable-library", GONE);
    let report = with("import ctypes\nctypes.CDLL(path)\n");
    report.warning("unreachable-library", GONE).assert_field("/details/1/label", "unless");
    with(&format!("import ctypes\nctypes.CDLL(here + '/libs/{GONE}')\n")).assert_empty();
}

#[test]
fn an_extension_beside_the_script_is_followed() {
    let module = Elf::module().needs(GONE).defines("PyInit_fast");
    let image = with_main(Wheel::new("other", "1"), "import fast\n");
    let report = image.file(&format!("/app/fast.{TAG}"), module).check(&[]);
    report.error(MISSING, GONE).assert_field("/path", ["python3", "main.py", "fast", GONE]);
}

#[test]
fn an_application_whose_packages_are_for_another_python_fails() {
    let site = "/usr/local/lib/python3.12/site-packages";
    let image =
        with_main(Wheel::new("other", "1"), "import frames\n").layer(frames().install_in(site));
    image.check(&[]).error("foreign-extension", site).assert_field("/purpose", "entry");
}

#[test]
fn a_gpu_package_must_work_however_lazily_it_is_imported() {
    let cupy = Wheel::new("cupy-cuda12x", "13.0.0")
        .core("cupy._core", Elf::module())
        .extension("cupy_backends.cuda.libs.nvrtc", Elf::module());
    let report = with_main(cupy, "def solve():\n    import cupy\n").check(&[]);
    report.error(MISSING, "libnvrtc.so.12").assert_field("/purpose", "gpu-path");
}

#[test]
fn tk_only_counts_where_something_uses_it() {
    let library = "/usr/local/lib/python3.11";
    let plots =
        Wheel::new("plots", "1").file("plots/__init__.py", "def show():\n    import tkinter\n");
    let with = |source| {
        with_main(plots.clone(), source)
            .file(
                &format!("{library}/lib-dynload/_tkinter.{TAG}"),
                Elf::module().needs("libX11.so.6"),
            )
            .file(&format!("{library}/tkinter/__init__.py"), "import _tkinter\n")
            .check(&[])
    };
    with("import plots\n").note(MISSING, "libX11.so.6");
    with("def ask():\n    import tkinter\n").warning(MISSING, "libX11.so.6");
    with("import tkinter\n").error(MISSING, "libX11.so.6");
}

#[test]
fn gpu_code_that_may_be_loaded_is_a_warning_once_a_target_is_named() {
    let solver = Layer::new()
        .executable("/opt/conda/libexec/solver", Elf::program().kernels("sm_70"))
        .owned_by_conda("/opt/conda", "solver");
    let image = Image::glibc().layer(solver).write(Format::OciLayout);
    image.check(&[]).assert_empty();
    image.check(&["--gpu", "h100"]).warning("no-kernel-image", "/opt/conda/libexec/solver");
    image.run("compat", &[]).assert_stdout("solver 1.0 has no code for it");
}

#[test]
fn nothing_uses_cuda_is_only_said_when_it_is_true() {
    let image = Image::glibc().app(Elf::program().needs("libcublas.so.12"));
    image.run("compat", &[]).assert_stdout("main uses a GPU");
    assert_eq!(image.run("compat", &["--format", "json"]).json()["uses_cuda"], true);
    image.run("check", &["--format", "html"]).assert_stdout("main uses a GPU");
}

#[test]
fn a_module_past_the_limit_only_stops_the_check_on_the_way_from_the_entry_point() {
    let many = "import os\n".repeat(70_000);
    let huge = Wheel::new("huge", "1").file("huge/__init__.py", many);
    let outcome = with_main(huge.clone(), "import huge\n").run("check", &[]);
    outcome.assert_code(2).assert_stderr("limit of 65536 imports");
    with_main(huge, "import json\n").check(&[]).assert_empty();
}

#[test]
fn a_directory_with_nothing_runnable_is_no_image() {
    let images = Layer::new().executable("/a.sif", "#!/usr/bin/env run-singularity\n\0SIF_MAGIC");
    let stored = Image::new().layer(images.file("/etc/notes", "none")).write(Format::Directory);
    stored.run("check", &[]).assert_code(2).assert_stderr("holds no program");
}
