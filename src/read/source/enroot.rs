//! enroot keeps an image's configuration in two of its files.

use facts::image::{Config, SourceKind, Tree};

const COMMAND_SCRIPT: &str = "/etc/rc";

/// `None` unless `enroot import` made the image.
pub fn config(kind: SourceKind, tree: &Tree) -> Option<Config> {
    let script = tree.text(COMMAND_SCRIPT)?;
    // NVIDIA's images have files for Singularity, so beside those only enroot's own words count.
    let has_marks =
        script.starts_with("# enroot-provenance:") || script.contains("&& unset OLDPWD || exit 1");
    let is_plausible = script.contains("exec ") && !tree.exists("/.singularity.d");
    let is_enroots =
        matches!(kind, SourceKind::Squashfs | SourceKind::Directory) && (has_marks || is_plausible);
    let lines = tree.text("/etc/environment").unwrap_or_default().lines();
    let variables = lines.filter(|line| !line.starts_with('#')).filter_map(|it| it.split_once('='));
    let unquoted = |(name, value): (&str, &str)| {
        let inner = value.strip_prefix('"').and_then(|value| value.strip_suffix('"'));
        format!("{name}={}", inner.unwrap_or(value))
    };
    is_enroots.then(|| Config {
        env: variables.map(unquoted).collect(),
        entrypoint: vec!["/bin/sh".to_owned(), COMMAND_SCRIPT.to_owned()],
        ..Config::default()
    })
}
