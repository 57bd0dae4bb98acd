//! Paths inside an image. They are text with `/` between names, on every host.

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn parent(path: &str) -> &str {
    match path.rfind('/') {
        Some(0) => "/",
        Some(slash) => &path[..slash],
        None => ".",
    }
}

/// An absolute path and the directories above it, up to the root.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (path.len() > 1).then(|| parent(path)))
}

/// `name` as seen from `dir`; an absolute `name` stands alone.
pub fn join(dir: &str, name: &str) -> String {
    if name.starts_with('/') {
        return name.to_owned();
    }
    [dir.trim_end_matches('/'), name].join("/")
}

/// The absolute form without `.` and `..`, ignoring links. It never leaves the root.
pub fn clean(path: &str) -> String {
    let mut clean = String::with_capacity(path.len() + 1);
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => clean.truncate(clean.rfind('/').unwrap_or(0)),
            name => clean.extend(["/", name]),
        }
    }
    if clean.is_empty() {
        clean.push('/');
    }
    clean
}

/// The rest of `path` below `dir`.
pub fn below<'a>(path: &'a str, dir: &str) -> Option<&'a str> {
    path.strip_prefix(dir.trim_end_matches('/'))?.strip_prefix('/')
}

/// Whether a path is `place`, or lies below it.
pub fn is_within(path: &str, place: &str) -> bool {
    path == place || below(path, place).is_some()
}

/// How many leading names two paths share.
pub fn kinship(a: &str, b: &str) -> usize {
    a.split('/').zip(b.split('/')).take_while(|(a, b)| a == b).count()
}

/// Whether a directory is a `site-packages` or a `dist-packages`.
pub fn is_site(dir: &str) -> bool {
    dir.ends_with("-packages")
}

/// The rest of a path below the first such directory.
pub fn below_site(path: &str) -> Option<&str> {
    Some(path.split_once("-packages/")?.1)
}

pub fn is_in_site(path: &str) -> bool {
    below_site(path).is_some()
}

/// Splits `libfoo.so.1.2` into `libfoo` and `1.2`.
pub fn split_soname(name: &str) -> Option<(&str, &str)> {
    name.split_once(".so.").or_else(|| Some((name.strip_suffix(".so")?, "")))
}

/// `libfoo` for `libfoo.so.1`, and for a copy that auditwheel renamed to `libfoo-1a2b3c4d.so.1`.
pub fn library_stem(name: &str) -> &str {
    let stem = split_soname(name).map_or(name, |(stem, _)| stem);
    let is_hash = |tail: &str| tail.len() == 8 && tail.bytes().all(|b| b.is_ascii_hexdigit());
    stem.rsplit_once(['-', '.']).filter(|(_, tail)| is_hash(tail)).map_or(stem, |(stem, _)| stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cleaning_stays_inside_the_root() {
        assert_eq!(clean("../../a/./b/../c/"), "/a/c");
        assert_eq!(clean("./"), "/");
    }

    #[test]
    fn stems_ignore_versions_and_hashes() {
        assert_eq!(library_stem("libgomp-a34b3233.so.1"), "libgomp");
        assert_eq!(library_stem("libnvrtc-builtins.so.12.4"), "libnvrtc-builtins");
    }
}
