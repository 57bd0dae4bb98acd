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
