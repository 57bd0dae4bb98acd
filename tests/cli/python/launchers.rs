//! The ways in which a command names its application.

use super::{NO_MODULE, application};
use crate::support::*;

/// A console script and its package.
fn with_tool(image: Image, name: &str) -> Image {
    let wheel = Wheel::new(name, "1").file(&format!("{name}/__init__.py"), "#\n");
    let script = format!("#!/usr/local/bin/python3\nimport {name}\n");
    image.wheel(wheel).executable(&format!("/usr/local/bin/{name}"), script)
}

#[track_caller]
fn check(image: &Image, command: &str) -> Report {
    image.clone().cmd(&command.split(' ').collect::<Vec<_>>()).check(&[])
}

#[test]
fn each_launcher_leads_to_the_application() {
    let image = with_tool(application("import absent\napp = 1\n"), "uvicorn");
    for command in [
        "uvicorn --port 80 main:app",
        "gunicorn -w 2 main:app",
        "hypercorn -b localhost:80 main:app",
        "granian --interface asgi main:app",
        "celery -A main worker",
        "flask --app main run",
        "fastapi run",
        "streamlit run main.py",
        "torchrun --nproc-per-node 2 main.py",
        "accelerate launch --num_processes 2 -m main",
        "deepspeed --num_gpus=2 main.py",
    ] {
        let image = with_tool(image.clone(), command.split(' ').next().unwrap());
        check(&image, command).error(NO_MODULE, "absent");
    }
}

#[test]
fn the_module_and_the_object_that_a_server_is_given_must_be_there() {
    let image = with_tool(application("app = 1\n"), "uvicorn");
    check(&image, "uvicorn main:app").assert_empty();
    check(&image, "uvicorn mian:app").error(NO_MODULE, "mian").assert_fix("main");
    check(&image, "uvicorn main:api").error(NO_MODULE, "main.api");
    check(&image.workdir("/"), "uvicorn --app-dir /app main:app").assert_empty();
}

#[test]
fn gunicorn_reads_its_configuration_and_imports_its_worker() {
    let image = with_tool(application("app = 1\n"), "gunicorn");
    check(&image, "gunicorn -k uvicorn.workers.UvicornWorker main:app").error(NO_MODULE, "uvicorn");
    check(&image, "gunicorn -c conf.py main:app").error(NO_MODULE, "/app/conf.py");
    let configured = image.file("/app/gunicorn.conf.py", "wsgi_app = 'web:app'\n");
    check(&configured, "gunicorn").error(NO_MODULE, "web");
}

#[test]
fn a_runner_starts_its_command_in_the_projects_environment() {
    for (command, prefix) in [
        ("uv run --no-sync main.py", "/app/.venv"),
        ("poetry run python main.py", "/app/.venv"),
        ("pixi run --as-is -e prod python main.py", "/app/.pixi/envs/prod"),
    ] {
        let runner = format!("/usr/bin/{}", command.split(' ').next().unwrap());
        let image = application("import billing\n")
            .executable(&runner, Elf::program())
            .layer(Layer::python(prefix));
        check(&image, command).error(NO_MODULE, "billing");
        let module = format!("{prefix}/lib/python3.11/site-packages/billing.py");
        check(&image.file(&module, "#\n"), command).assert_empty();
    }
}

#[test]
fn a_runner_that_installs_first_may_supply_a_module() {
    let image = application("import billing\n").executable("/usr/bin/uv", Elf::program());
    let report = check(&image.layer(Layer::python("/app/.venv")), "uv run main.py");
    report.warning(NO_MODULE, "billing").assert_mentions("installs it first");
}

#[test]
fn uv_has_options_a_file_of_variables_and_scripts_with_their_own_dependencies() {
    let with = |source: &str| {
        application(source)
            .executable("/usr/bin/uv", Elf::program())
            .layer(Layer::python("/app/.venv"))
            .file("/app/.env", "# Paths.\nexport PYTHONPATH=\"/opt/x\"\n")
            .file("/opt/x/billing.py", "x = 1\n")
    };
    let image = with("import billing\n");
    check(&image, "uv run --no-sync --allow-insecure-host h -P a main.py")
        .error(NO_MODULE, "billing");
    check(&image, "uv run --no-sync --env-file .env main.py").assert_empty();
    check(&image.clone().env("UV_ENV_FILE", ".env"), "uv run --no-sync main.py").assert_empty();
    let overridden = image.env("PYTHONPATH", "/opt/y");
    check(&overridden, "uv run --no-sync --env-file .env main.py").error(NO_MODULE, "billing");
    let inline = with("# /// script\n# dependencies = ['billing']\n# ///\nimport billing\n");
    check(&inline, "uv run --no-sync main.py").assert_quiet();
}

#[test]
fn django_imports_what_its_settings_name() {
    let source = "import os, django\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'conf')\n\
                  django.setup()\n";
    let django = Wheel::new("django", "5").file("django/__init__.py", "def setup():\n  pass\n");
    let image =
        application(source).wheel(django).file("/app/conf.py", "INSTALLED_APPS = ['shop']\n");
    image.check(&[]).error(NO_MODULE, "shop");
    image.file("/app/shop/models.py", "import absent\n").check(&[]).error(NO_MODULE, "absent");
}

#[test]
fn click_and_typer_call_the_command_that_the_arguments_choose() {
    let click = "import click\n@click.group()\ndef cli():\n  pass\n\
                 @cli.command()\n@click.option('-n')\ndef train_all(n):\n  import absent\n\
                 @cli.command(name='ls')\ndef other():\n  pass\ncli()\n";
    let typer =
        "import typer\napp = typer.Typer()\n@app.command()\ndef run():\n  import absent\napp()\n";
    let with = |source: &str| {
        application(source)
            .wheel(
                Wheel::new("click", "8")
                    .file("click/__init__.py", "def group():\n  return make()\noption = make\n"),
            )
            .wheel(
                Wheel::new("typer", "1")
                    .file("typer/__init__.py", "class Typer:\n  pass\nExit = make()\n"),
            )
    };
    check(&with(click), "python3 main.py train-all -n 1").error(NO_MODULE, "absent");
    for words in ["ls", "train-all --help", "-c train-all ls"] {
        check(&with(click), &format!("python3 main.py {words}")).warning(NO_MODULE, "absent");
    }
    check(&with(typer), "python3 main.py data.csv").error(NO_MODULE, "absent");
    let two = typer.replace("app()", "@app.command()\ndef other():\n  pass\napp()");
    check(&with(&two.replace("import absent", "pass")), "python3 main.py serve")
        .gap("not-followed");
    let leaving =
        typer.replace("  import absent", "  if done():\n    raise typer.Exit()\n  import absent");
    check(&with(&leaving), "python3 main.py").warning(NO_MODULE, "absent");
}

#[test]
fn an_entry_may_be_a_module() {
    let wheel =
        Wheel::new("web", "1").file("web/__init__.py", "#\n").file("web/a.py", "import absent\n");
    let image = Image::python().wheel(wheel).write(Format::OciLayout);
    image.check(&["--entry", "python:web"]).assert_empty();
    image.check(&["--entry", "python:web.a"]).error(NO_MODULE, "absent");
    image.check(&["--entry", "python:wob"]).error(NO_MODULE, "wob");
    image.run("check", &["--entry", "python:a;b"]).assert_code(2).assert_stderr("a;b");
}

#[test]
fn the_launchers_of_ml_lead_to_the_application() {
    let image = with_tool(application("import absent\napp = 1\n"), "distributed")
        .file("/app/serve.yaml", "applications:\n  - name: a\n    import_path: main:app\n")
        .file("/app/bentofile.yaml", "service: \"main:app\"  # the class\n")
        .file("/app/shop/__init__.py", "import absent\n");
    for command in [
        "serve run main:app",
        "serve run --address auto serve.yaml",
        "bentoml serve",
        "bentoml serve main:app --port 80",
        "awslambdaric main.app",
        "fastapi run --port 80 shop",
        "dask worker tcp://scheduler --preload main.py",
        "vllm serve model --tool-parser-plugin main.py",
    ] {
        let image = with_tool(image.clone(), command.split(' ').next().unwrap());
        check(&image, command).error(NO_MODULE, "absent");
    }
    check(&with_tool(image, "bentoml"), "bentoml models list").assert_quiet();
}

#[test]
fn cog_imports_the_predictor_that_its_manifest_names() {
    let cog = Wheel::new("cog", "0.16").file("cog/__init__.py", "#\n");
    let image = application("import absent\nclass Predictor:\n  pass\n")
        .wheel(cog.file("cog/server/__init__.py", "#\n").file("cog/server/http.py", "#\n"))
        .file("/app/cog.yaml", "build:\n  gpu: true\npredict: \"main.py:Predictor\"\n");
    check(&image, "python3 -m cog.server.http").error(NO_MODULE, "absent");
}

#[test]
fn triton_may_run_each_model_of_its_repository() {
    let image = Image::python()
        .executable("/opt/tritonserver/bin/tritonserver", Elf::program())
        .file("/opt/tritonserver/backends/python/triton_python_backend_utils.py", "#\n");
    let command = "/opt/tritonserver/bin/tritonserver --model-repository=/models";
    let with = |source: &str| check(&image.clone().file("/models/a/1/model.py", source), command);
    with("import triton_python_backend_utils\n").assert_quiet();
    with("import triton_python_backend_utils, absent\n").warning(NO_MODULE, "absent");
}

#[test]
fn jupyter_imports_the_extensions_that_are_turned_on() {
    let server = Wheel::new("jupyter-server", "2").file("jupyter_server/__init__.py", "#\n");
    let settings = r#"{"ServerApp": {"jpserver_extensions": {"absent": true, "off": false}}}"#;
    let report = application("import jupyter_server.serverapp\n")
        .wheel(server.file("jupyter_server/serverapp.py", "#\n"))
        .file("/usr/local/etc/jupyter/jupyter_server_config.d/a.json", settings)
        .check(&[]);
    report.only(NO_MODULE).assert_subject("absent").assert_severity("warning");
}

#[test]
fn a_script_that_restarts_itself_in_python_is_read_as_both() {
    let script = "#!/bin/sh\n'''exec' /usr/local/bin/python3 \"$0\" \"$@\"\n' '''\nimport absent\n";
    let image = Image::python().executable("/bin/sh", Elf::program());
    check(&image.executable("/usr/bin/tool", script), "tool").error(NO_MODULE, "absent");
}

#[test]
fn a_form_needs_its_parser() {
    let fastapi =
        Wheel::new("fastapi", "1").file("fastapi/__init__.py", "FastAPI = UploadFile = 1\n");
    let with = |source: &str| application(source).wheel(fastapi.clone()).check(&[]);
    with("from fastapi import FastAPI\n").assert_empty();
    with("from fastapi import UploadFile\n").only(NO_MODULE).assert_fix("python-multipart");
}

#[test]
fn a_command_that_is_not_on_the_path_is_looked_for_elsewhere() {
    let script = "#!/usr/local/bin/python3\n";
    let image = Image::python()
        .executable("/app/.venv/bin/serve-it", script)
        .executable("/usr/local/bin/start-lab.py", script);
    let report = check(&image, "serve-it");
    report.error_of("broken-entrypoint").assert_fix("/app/.venv/bin:");
    check(&image, "start-lab").error_of("broken-entrypoint").assert_fix("start-lab.py");
}

#[test]
fn of_several_scripts_with_the_name_the_likeliest_is_offered() {
    let image =
        application("#\n").file("/app/a/old/train.py", "#\n").file("/app/src/jobs/train.py", "#\n");
    check(&image, "python3 jobs/train.py").error_of(NO_MODULE).assert_fix("/app/src/jobs/train.py");
}

#[test]
fn a_manifest_says_where_the_code_is_or_that_more_is_fetched() {
    let image = ["bentoml", "serve", "fastapi"]
        .into_iter()
        .fold(application("import absent\napp = 1\n"), with_tool);
    let with = |file: &str, text: &str, command: &str| {
        let image = image.clone().file("/app/src/web.py", "app = 1\n");
        check(&image.file(&format!("/app/{file}"), text), command)
    };
    with("bento.yaml", "service: web:app\n", "bentoml serve /app").assert_verdict("verified");
    let project = "[tool.fastapi]\nentrypoint = \"src.web:app\"\n";
    with("pyproject.toml", project, "fastapi run").assert_verdict("verified");
    with("pyproject.toml", "[project]\n", "fastapi run").error(NO_MODULE, "absent");
    with("pyproject.toml", project, "fastapi run -e main:app").error(NO_MODULE, "absent");
    with("a.yaml", "import_path: src.web.app\n", "serve run a.yaml").assert_verdict("verified");
    let fetching = "import_path: main:app\nruntime_env:\n  pip: [absent]\n";
    with("a.yaml", fetching, "serve run a.yaml").assert_quiet().assert_verdict("unverified");
}

#[test]
fn an_option_chooses_the_driver_of_a_database() {
    let image = with_tool(Image::python(), "mlflow");
    check(&image, "mlflow server --backend-store-uri sqlite:///a.db").assert_verdict("verified");
    check(&image, "mlflow server --backend-store-uri=mysql+pymysql://db")
        .error(NO_MODULE, "pymysql");
    check(&image, "mlflow models serve -m /model").assert_verdict("unverified");
}

#[test]
fn celerys_settings_name_modules() {
    let source = "class Celery:\n  def config_from_object(self, obj):\n    pass\n";
    let image = application("import celery\ncelery.Celery().config_from_object('options')\n")
        .wheel(Wheel::new("celery", "5").file("celery/__init__.py", source));
    let with = |settings: &str| image.clone().file("/app/options.py", settings).check(&[]);
    with("broker_url = 'amqp://'\n").assert_quiet();
    with("broker_url = 'redis://'\n").warning(NO_MODULE, "redis");
    with("imports = ('absent',)\n").warning(NO_MODULE, "absent");
}
