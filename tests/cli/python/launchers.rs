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
                    .file("click/__init__.py", "def group():\n  return make()\n"),
            )
            .wheel(Wheel::new("typer", "1").file("typer/__init__.py", "class Typer:\n  pass\n"))
    };
    check(&with(click), "python3 main.py train-all -n 1").error(NO_MODULE, "absent");
    for words in ["ls", "train-all --help", "-c train-all ls"] {
        check(&with(click), &format!("python3 main.py {words}")).warning(NO_MODULE, "absent");
    }
    check(&with(typer), "python3 main.py data.csv").error(NO_MODULE, "absent");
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
