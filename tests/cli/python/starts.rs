//! Each start of Python has its own environment, and the programs that it starts are followed.

use super::{NO_MODULE, application};
use crate::support::*;

const NO_PROGRAM: &str = "broken-entrypoint";
const GONE: &str = "libgone.so.1";

/// `main.py` imports `helper`, which imports what is only in `/opt/x`.
fn started_by(script: &str) -> Image {
    application("import helper\n")
        .file("/app/helper.py", "import extra\n")
        .file("/opt/x/extra.py", "#\n")
        .executable("/usr/bin/true", Elf::program())
        .cmd(&["sh", "-c", script])
}

#[test]
fn two_starts_with_other_search_paths_are_two() {
    let works = "python3 main.py || true; export PYTHONPATH=/opt/x; exec python3 main.py";
    started_by(works).check(&[]).assert_quiet().assert_verdict("verified");
    let fails = "set -e; PYTHONPATH=/opt/x python3 main.py; exec python3 main.py";
    started_by(fails).check(&[]).error(NO_MODULE, "extra");
}

#[test]
fn a_fix_to_the_search_path_is_proven() {
    let image = started_by("exec python3 main.py");
    image.check(&[]).error(NO_MODULE, "extra").assert_lines(&["ENV PYTHONPATH=/opt/x"]);
    let overridden = started_by("PYTHONPATH=/app exec python3 main.py").check(&[]);
    overridden.error(NO_MODULE, "extra").assert_lines(&[]);
}

#[test]
fn each_start_has_its_own_variables() {
    let with = |script| {
        let helper = "import os\nif os.getenv('MODE') == 'full':\n    import extra\n";
        started_by(script).file("/app/helper.py", helper).check(&[])
    };
    with("set -e; MODE=light python3 main.py; MODE=full python3 main.py").error(NO_MODULE, "extra");
    with("MODE=full python3 main.py || true; MODE=light python3 main.py").assert_quiet();
}

#[test]
fn each_start_has_its_own_library_path() {
    let with = |script| {
        let wheel = Wheel::new("fast", "1").core("fast._core", Elf::module().needs(GONE));
        let image = application("import fast\n").wheel(wheel).libraries("/opt/lib", &[GONE]);
        image.executable("/usr/bin/server", Elf::program()).cmd(&["sh", "-c", script]).check(&[])
    };
    with("set -e; LD_LIBRARY_PATH=/opt/lib python3 main.py; exec server").assert_quiet();
    with("set -e; python3 main.py; LD_LIBRARY_PATH=/opt/lib exec python3 main.py")
        .error("unreachable-library", GONE);
}

#[test]
fn a_program_that_takes_pythons_place_is_followed() {
    let image = application("import os\nos.execvp('gunicorn', ['gunicorn', 'wsgi:app'])\n");
    image.check(&[]).error(NO_PROGRAM, "gunicorn").assert_mentions("/app/main.py:2");
    let image = image.wheel(Wheel::new("gunicorn", "23").file("gunicorn/__init__.py", "#\n"));
    let image = image.executable("/usr/local/bin/gunicorn", "#!/usr/local/bin/python3\n");
    image.clone().file("/app/wsgi.py", "app = 1\n").check(&[]).assert_verdict("verified");
    let report = image.file("/app/wsgi.py", "import gone\napp = 1\n").check(&[]);
    let path = ["python3", "main.py", "gunicorn", "wsgi", "gone"];
    report.error(NO_MODULE, "gone").assert_field("/path", path);
}

#[test]
fn a_restart_takes_the_variables_that_were_set() {
    let source = "import os, sys\nif 'READY' not in os.environ:\n    os.environ['READY'] = '1'\n    \
                  os.environ['PYTHONPATH'] = '/opt/x'\n    \
                  os.execv(sys.executable, [sys.executable, 'job.py'])\n";
    let image = application(source).file("/app/job.py", "import extra\n");
    image.file("/opt/x/extra.py", "#\n").check(&[]).assert_quiet();
    let endless = "import os, sys\nos.execv(sys.executable, [sys.executable, 'main.py'])\n";
    application(endless).check(&[]).assert_quiet();
}

#[test]
fn a_subprocess_is_as_sure_as_its_call() {
    let with = |code: &str| {
        let image = application(&format!("import os, shutil, subprocess\n{code}\n"));
        image.executable("/usr/bin/lame", Elf::program().needs(GONE)).check(&[])
    };
    let errors = |code| with(code).errors().iter().map(|it| it.subject.clone()).collect::<Vec<_>>();
    assert_eq!(errors("subprocess.run(['ffmpeg', '-i', 'a'])"), ["ffmpeg"]);
    assert_eq!(errors("subprocess.check_call('ffmpeg -i a', shell=True)"), ["ffmpeg"]);
    assert_eq!(errors("os.environ.update(settings())\nsubprocess.run(['ffmpeg'])"), ["ffmpeg"]);
    assert_eq!(errors("subprocess.run(['lame'], check=True)"), [GONE]);
    let by_flag = "def has():\n    try:\n        subprocess.run(['ffmpeg'])\n    except Exception:\n        \
                   return False\n    return True\nif not has():\n    raise SystemExit(1)";
    assert_eq!(errors(by_flag), ["ffmpeg"]);
    let wrong_handler =
        "try:\n    subprocess.run(['ffmpeg'])\nexcept subprocess.CalledProcessError:\n    pass";
    with(wrong_handler).assert_verdict("unverified");
    for survived in [
        "try:\n    os.execvp('tini', ['tini'])\nexcept OSError:\n    pass",
        "import contextlib\nwith contextlib.chdir('/opt'):\n    subprocess.run(['./tool'])",
        "import shutil\nshutil.copy('/opt/tool', '/usr/bin/copied')\nsubprocess.run(['copied'])",
        "import shutil\nshutil.copy('/opt/tool', '/usr/bin')\nsubprocess.call('tool', shell=True)",
        "subprocess.run(['lame'])",
        "os.system('ffmpeg -i a')",
        "try:\n    subprocess.run(['ffmpeg'])\nexcept OSError:\n    pass",
        "if shutil.which('ffmpeg'):\n    subprocess.run(['ffmpeg'])",
        "open('/tmp/run.sh', 'w').write('x')\nsubprocess.run(['/tmp/run.sh'], check=True)",
        "os.chmod('main.py', 0o755)\nsubprocess.run(['./main.py'], check=True)",
        "def handler():\n    subprocess.run(['ffmpeg'])",
    ] {
        assert_eq!(errors(survived), [""; 0], "{survived}");
    }
}

#[test]
fn a_child_gets_the_environment_that_it_is_given() {
    let with = |code: &str, environment: &str| {
        let call = format!("subprocess.check_call([sys.executable, 'job.py']{environment})");
        let image = application(&format!("import os, subprocess, sys\n{code}\n{call}\n"));
        image.file("/app/job.py", "import extra\n").file("/opt/x/extra.py", "#\n")
    };
    for (code, environment) in [
        ("os.environ.update(PYTHONPATH='/opt/x')", ""),
        ("e = os.environ.copy()\ne['PYTHONPATH'] = '/opt/x'", ", env=e"),
        ("", ", env={**os.environ, 'PYTHONPATH': '/opt/x'}"),
    ] {
        with(code, environment).check(&[]).assert_verdict("verified");
    }
    for (code, environment) in [("del os.environ['PYTHONPATH']", ""), ("", ", env={'A': '1'}")] {
        with(code, environment).env("PYTHONPATH", "/opt/x").check(&[]).error(NO_MODULE, "extra");
    }
}

#[test]
fn code_that_is_not_known_may_set_the_search_path() {
    let image = |code: &str| {
        let command = format!("{code}\nexec python3 /app/main.py");
        application("import extra\n").tools("cat").cmd(&["/bin/sh", "-c", &command]).check(&[])
    };
    image("true").error(NO_MODULE, "extra");
    image("export $(cat /run/secrets/env)").assert_verdict("unverified");
    image("eval \"$(cat /run/secrets/env)\"").assert_verdict("unverified");
}

#[test]
fn only_a_command_that_installs_casts_doubt() {
    let with = |command: &str| application(&format!("import os\n{command}\nimport gone\n"));
    with("os.system('echo build 42')").check(&[]).error(NO_MODULE, "gone");
    for installs in ["os.system('cd /app && pip install gone')", "os.system(os.urandom(9))"] {
        let report = with(installs).executable("/usr/bin/pip", Elf::program()).check(&[]);
        report.warning(NO_MODULE, "gone").assert_mentions("/app/main.py:2 installs");
    }
}

#[test]
fn a_context_manager_forgives_by_a_whole_word() {
    let with = |name: &str| application(&format!("with {name}():\n    import gone\n")).check(&[]);
    with("telemetry").error(NO_MODULE, "gone");
    with("try_import").warning(NO_MODULE, "gone");
    with("OptionalDependency").warning(NO_MODULE, "gone");
}

#[test]
fn what_a_generator_makes_may_be_there_in_any_language() {
    let after = |first: &str, then: &str| {
        application("import api_pb2\n")
            .file("/app/main.js", "require('./api_pb')\n")
            .executable("/usr/bin/node", Elf::program())
            .executable("/usr/bin/protoc", Elf::program())
            .executable("/usr/bin/pg_isready", Elf::program())
            .cmd(&["sh", "-c", &format!("set -e; {first}; exec {then}")])
            .check(&[])
    };
    after("protoc --python_out=. api.proto", "python3 main.py").warning(NO_MODULE, "api_pb2");
    after("protoc --js_out=. api.proto", "node main.js").warning(NO_MODULE, "/app/api_pb");
    after("pg_isready -h db", "python3 main.py").error(NO_MODULE, "api_pb2");
}
