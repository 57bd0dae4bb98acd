use crate::support::*;

const RULE: &str = "unwritable-path";

fn running(source: &str) -> Image {
    let source = format!("import logging, os, pathlib\n{source}\n");
    Image::python().file("/app/main.py", source).user("1000").cmd(&["python3", "/app/main.py"])
}

#[test]
fn the_user_cannot_write_beside_the_code() {
    for source in [
        "os.makedirs(os.path.join(os.path.dirname(__file__), 'data'), exist_ok=True)",
        "(pathlib.Path(__file__).parent / 'data').mkdir()",
        "open('/app/data', 'a')",
        "logging.FileHandler('/app/data')",
    ] {
        running(source).check(&[]).error(RULE, "/app/data").assert_fix("chown 1000 /app");
    }
}

#[test]
fn a_path_that_is_open_or_mounted_or_only_tried_is_nothing() {
    let image = running("os.makedirs('/app/data', exist_ok=True)");
    image.clone().user("0").check(&[]).assert_empty();
    image.check(&["--mount", "/app/data"]).assert_empty();
    image.clone().layer(Layer::new().dir("/app/data")).check(&[]).assert_empty();
    image.layer(Layer::new().dir("/app").owner(1000, 0)).check(&[]).assert_empty();
    for source in [
        "open('/app/main.py')",
        "open('/dev/stdout', 'w')",
        "try:\n  os.mkdir('/app/data')\nexcept OSError:\n  pass",
        "if os.getpid() < 0:\n  os.mkdir('/app/data')",
    ] {
        running(source).check(&[]).assert_empty();
    }
}

#[test]
fn a_read_only_root_has_no_temporary_directory() {
    let image = running("import tempfile\ntempfile.mkdtemp()");
    let image = image.layer(Layer::new().dir("/tmp").mode(0o1777));
    image.check(&[]).assert_empty();
    image.check(&["--read-only"]).error(RULE, "/tmp");
    image.check(&["--read-only", "--tmpfs", "/tmp"]).assert_empty();
    image.check(&["--read-only", "--tmpfs", "/scratch", "-e", "TMPDIR=/scratch"]).assert_empty();
}

#[test]
fn a_package_cannot_write_its_cache() {
    let with = |package: &str, function: &str, source: &str| {
        let code = format!("def {function}(*arguments, **keywords):\n  return lambda f: f\n");
        let wheel = Wheel::new(package, "1.0").file(&format!("{package}/__init__.py"), code);
        running(&format!("import {package}\n{source}"))
            .wheel(wheel)
            .layer(Layer::new().dir("/tmp").mode(0o1777))
    };
    let numba =
        |cache| with("numba", "njit", &format!("@numba.njit(cache={cache})\ndef f(): pass"));
    let hub = |more| {
        with(
            "huggingface_hub",
            "snapshot_download",
            &format!("huggingface_hub.snapshot_download('a/b'{more})"),
        )
    };
    for (image, dir, variable) in [
        (numba("True"), "/.cache/numba", "NUMBA_CACHE_DIR"),
        (hub(""), "/.cache/huggingface/hub", "HF_HUB_CACHE"),
    ] {
        image.check(&[]).error(RULE, dir).assert_fix(variable);
        image.check(&["--tmpfs", "/tmp", "--env", &format!("{variable}=/tmp/a")]).assert_empty();
    }
    with("cupy", "arange", "cupy.arange(4)").check(&[]).warning(RULE, "/.cupy/kernel_cache");
    numba("False").check(&[]).assert_empty();
    hub(", local_files_only=True").check(&[]).assert_empty();
}

#[test]
fn a_variable_names_a_directory_that_nothing_makes() {
    let open = "open(os.path.join(os.environ['OUT'], 'log'), 'w')";
    let image = running(open).user("0");
    image.check(&["-e", "OUT=/out"]).error(RULE, "/out/log").assert_fix("directory at /out");
    image.check(&["-e", "OUT=/out", "--tmpfs", "/out"]).assert_empty();
    image.env("OUT", "/out").check(&[]).assert_empty();
    let prepared = running(&format!("os.makedirs(os.environ['OUT'])\n{open}")).user("0");
    prepared.check(&["-e", "OUT=/out"]).assert_empty();
}
