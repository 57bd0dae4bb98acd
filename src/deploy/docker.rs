//! The values of `docker run`'s options.

use std::path::{Path, absolute};

use anyhow::{Result, ensure};

use analysis::deployment::{Source, Volume};
use analysis::launch::Override;
use facts::base::text::UNKNOWN;
use facts::base::{path, secrets};

/// Of a bind mount, none of which bears on a verdict.
const BIND_MODES: [&str; 13] = [
    "rw",
    "z",
    "Z",
    "cached",
    "delegated",
    "consistent",
    "shared",
    "slave",
    "private",
    "rshared",
    "rslave",
    "rprivate",
    "nocopy",
];

/// A place in the image.
pub fn target(text: &str) -> Result<String, String> {
    if !text.starts_with('/') {
        return Err(format!("`{text}` is not an absolute path; did you mean `/{text}`?"));
    }
    Ok(path::clean(text))
}

fn mount_point(text: &str) -> Result<String, String> {
    Some(target(text)?).filter(|it| it != "/").ok_or("nothing can be mounted at /".to_owned())
}

/// A relative source starts at `base`.
fn host(source: &str, base: &Path) -> Result<Source, String> {
    absolute(base.join(source)).map(Source::Host).map_err(|error| format!("`{source}`: {error}"))
}

/// `[SOURCE:]TARGET[:OPTIONS]`
pub fn volume(text: &str, base: &Path) -> Result<Volume, String> {
    let (source, place, modes) = match text.split(':').collect::<Vec<_>>()[..] {
        [place] => ("", place, ""),
        [source, place] if !source.is_empty() => (source, place, ""),
        [source, place, modes] if !source.is_empty() => (source, place, modes),
        _ => return Err("expected [SOURCE:]TARGET[:ro]".to_owned()),
    };
    let modes: Vec<_> = modes.split(',').filter(|mode| !mode.is_empty()).collect();
    if let Some(mode) = modes.iter().find(|mode| **mode != "ro" && !BIND_MODES.contains(mode)) {
        return Err(format!("`{mode}` is not a mode such as ro or rw"));
    }
    let source = match source {
        "" => Source::Anonymous,
        _ if source.starts_with('.') || source.contains('/') => host(source, base)?,
        _ if modes.contains(&"nocopy") => Source::Unknown,
        _ => Source::Named,
    };
    Ok(Volume { target: mount_point(place)?, source, is_read_only: modes.contains(&"ro") })
}

/// `TARGET[:OPTIONS]`
pub fn tmpfs(text: &str) -> Result<Volume, String> {
    let (place, options) = text.split_once(':').unwrap_or((text, ""));
    let value = |key: &str| options.split(',').filter_map(|it| it.strip_prefix(key)).next_back();
    let id = |key| {
        value(key).map_or(Ok(0), |it| it.parse().map_err(|_| format!("`{it}` is not a number")))
    };
    let source = Source::Empty {
        mode: value("mode=").map(mode).transpose()?,
        uid: id("uid=")?,
        gid: id("gid=")?,
    };
    Ok(Volume {
        target: mount_point(place)?,
        source,
        is_read_only: options.split(',').any(|it| it == "ro"),
    })
}

fn mode(text: &str) -> Result<u16, String> {
    u16::from_str_radix(text, 8).map_err(|_| format!("`{text}` is not an octal mode"))
}

/// `type=bind,source=SOURCE,target=TARGET,readonly`
pub fn mount(text: &str) -> Result<Volume, String> {
    let fields: Vec<_> =
        text.split(',').map(|it| it.split_once('=').unwrap_or((it, "true"))).collect();
    let field =
        |keys: &[&str]| fields.iter().rfind(|(key, _)| keys.contains(key)).map(|(_, value)| *value);
    let is_set = |keys: &[&str]| matches!(field(keys), Some("true" | "1"));
    let place = field(&["target", "dst", "destination"]).ok_or("it has no target=")?;
    let source = match (field(&["type"]).unwrap_or("volume"), field(&["source", "src"])) {
        ("bind", source) => host(source.ok_or("it has no source=")?, Path::new("."))?,
        ("tmpfs", _) => {
            Source::Empty { mode: field(&["tmpfs-mode"]).map(mode).transpose()?, uid: 0, gid: 0 }
        }
        ("volume", _) if is_set(&["volume-nocopy"]) || field(&["volume-subpath"]).is_some() => {
            Source::Unknown
        }
        ("volume", Some(_)) => Source::Named,
        ("volume", None) => Source::Anonymous,
        ("image" | "cluster", _) => Source::Unknown,
        (other, _) => return Err(format!("`{other}` is not bind, volume or tmpfs")),
    };
    Ok(Volume { target: mount_point(place)?, source, is_read_only: is_set(&["readonly", "ro"]) })
}

/// A variable from a file. A value that is plainly a secret is not kept, so that no report can show it.
pub fn stored_variable(name: &str, value: Option<String>) -> Override {
    let is_secret =
        secrets::is_secret_name(name) && value.as_ref().is_some_and(|it| !it.is_empty());
    Override {
        name: name.to_owned(),
        value: if is_secret { Some(UNKNOWN.to_string()) } else { value },
    }
}

/// As `docker run --env-file` reads it: quotes and trailing blanks are part of a value. No message
/// quotes a line, which may hold a secret.
pub fn env_file(text: &str) -> Result<Vec<Override>> {
    let mut variables = Vec::new();
    for (number, line) in (1..).zip(text.lines().map(str::trim_start)) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let (name, value) =
            line.split_once('=').map_or((line, None), |(name, it)| (name, Some(it)));
        ensure!(
            !name.is_empty() && !name.contains(char::is_whitespace),
            "line {number} is not NAME=VALUE; Docker takes no `export`, and no blank before the ="
        );
        if let Some(value) = value.map(str::to_owned).or_else(|| std::env::var(name).ok()) {
            variables.push(stored_variable(name, Some(value)));
        }
    }
    Ok(variables)
}
