//! `docker loadline`: the same program, installed as `docker-loadline` among Docker's plug-ins.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::{Outcome, output};

const NAME: &str = "loadline";

/// Answers a call from Docker. `None` if this is not one.
pub fn answer(arguments: &[OsString]) -> Option<Result<Outcome>> {
    let (program, words) = arguments.split_first()?;
    if words == ["docker-cli-plugin-metadata"] {
        let metadata = json!({
            "SchemaVersion": "0.1.0",
            "Vendor": NAME,
            "Version": env!("CARGO_PKG_VERSION"),
            "ShortDescription": "Check that an image's libraries load, and push it if they do",
        });
        return Some(output::print(&format!("{metadata}\n")).map(|()| Outcome::Passed));
    }
    // Docker passes its own options, the plug-in's name, and then the arguments for it.
    let is_plugin = Path::new(program).ends_with(format!("docker-{NAME}"));
    (is_plugin && words.iter().any(|word| word == NAME)).then(|| restart(words))
}

/// Starts over with Docker's options as variables, so that they choose the engine both here and in
/// any `docker` that is run. Returns only with an error.
fn restart(words: &[OsString]) -> Result<Outcome> {
    let (mut command, mut words) = (Command::new(env::current_exe()?), words.iter().cloned());
    while let Some(word) = words.next().filter(|word| word != NAME) {
        let word = word.to_string_lossy();
        let (option, attached) = match word.split_at_checked(2) {
            Some((short, value)) if short != "--" && !value.is_empty() => {
                (short, Some(value.trim_start_matches('=')))
            }
            _ => word.split_once('=').map_or((&*word, None), |(long, value)| (long, Some(value))),
        };
        let mut value =
            || attached.map(OsString::from).or_else(|| words.next()).unwrap_or_default();
        match option {
            "--config" => _ = command.env("DOCKER_CONFIG", value()),
            "--context" | "-c" => {
                _ = command.env("DOCKER_CONTEXT", value()).env_remove("DOCKER_HOST")
            }
            "--host" | "-H" => _ = command.env("DOCKER_HOST", value()),
            "--log-level" | "-l" => _ = value(),
            "--debug" | "-D" => {}
            _ => bail!(
                "`docker {option}` is not supported here; use a context, or Docker's variables"
            ),
        }
    }
    Err(command.arg0(NAME).args(words).exec()).context("cannot start loadline")
}
