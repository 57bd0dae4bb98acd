use serde_json::json;

use crate::support::*;

const RULE: &str = "idle-command";

fn exposing(image: Image) -> Image {
    image.tools("server").config("ExposedPorts", json!({ "8000/tcp": {} }))
}

#[test]
fn the_command_is_still_that_of_the_base() {
    exposing(Image::python()).cmd(&["python3"]).check(&[]).warning(RULE, "python3");
    let passing_on = exposing(Image::glibc()).app("#!/bin/sh\nexec \"$@\"\n");
    passing_on.cmd(&["/bin/sh"]).check(&[]).warning(RULE, "sh");
}

#[test]
fn something_serves_the_port() {
    let image = exposing(Image::glibc()).cmd(&["sh"]);
    image.clone().cmd(&["server"]).check(&[]).assert_empty();
    image.check(&["--entry", "server"]).assert_empty();
    image.app("#!/bin/sh\nserver &\nexec \"$@\"\n").check(&[]).assert_empty();
}

#[test]
fn a_shell_without_a_port_is_meant() {
    Image::glibc().tools("server").cmd(&["sh"]).check(&[]).assert_empty();
}

#[test]
fn the_last_layer_brings_a_start_script_that_nothing_runs() {
    let with_scripts = |files: &[&str], last_line: &str| {
        let mut layer = Layer::new();
        for file in files {
            layer = layer.executable(file, format!("#!/bin/sh\n{last_line}\n"));
        }
        Image::glibc().tools("db").layer(layer).cmd(&["sh"])
    };
    let image = with_scripts(&["/opt/db/server.sh"], "exec db");
    image.check(&[]).warning(RULE, "sh");
    image.layer(Layer::new().file("/etc/motd", "a toolbox")).check(&[]).assert_empty();
    for (files, last_line) in [
        (&["/opt/db/backup.sh"][..], "exec db"),
        (&["/usr/bin/db-server"], "exec db"),
        (&["/opt/db/server.sh", "/opt/db/log-server.sh"], "exec db"),
        (&["/entrypoint.sh"], "exec \"$@\""),
    ] {
        with_scripts(files, last_line).check(&[]).assert_empty();
    }
}
