//! `test`, `[` and `[[`, in three-valued logic: `None` is "cannot be known".

use super::Shell;
use super::expand::Field;
use crate::base::version::Comparison;
use crate::base::{limits, path, text};
use crate::image::{Content, DataKind};

/// What is there is the host's business.
const RUN_TIME_DIRS: [&str; 4] = ["/dev", "/proc", "/sys", "/run"];

impl Shell<'_> {
    /// With `has_patterns`, the right side of `==` is a pattern.
    pub(super) fn test(&self, words: &[Field], has_patterns: bool) -> Option<bool> {
        if words.len() > 4 * limits::SHELL_DEPTH {
            return None;
        }
        for (signs, decisive) in [(["||", "-o"], true), (["&&", "-a"], false)] {
            let mut depth = 0;
            let at = words.iter().enumerate().position(|(at, word)| {
                depth += i32::from(word.text == "(") - i32::from(word.text == ")");
                depth == 0 && at > 0 && at + 1 < words.len() && signs.contains(&word.text.as_str())
            });
            if let Some(at) = at {
                let sides =
                    [&words[..at], &words[at + 1..]].map(|side| self.test(side, has_patterns));
                return if sides.contains(&Some(decisive)) {
                    Some(decisive)
                } else {
                    sides[0].and(sides[1])
                };
            }
        }
        let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
        match texts[..] {
            [] => Some(false),
            [value] | ["-n", value] => is_set(value),
            ["-z", value] => is_set(value).map(|is_set| !is_set),
            [left, sign @ ("=" | "==" | "!="), right] => {
                let plain =
                    || (text::is_known(left) && text::is_known(right)).then_some(left == right);
                if has_patterns { words[2].matches(left) } else { plain() }
                    .map(|same| same == (sign != "!="))
            }
            ["!", ..] => self.test(&words[1..], has_patterns).map(|holds| !holds),
            ["(", .., ")"] => self.test(&words[1..words.len() - 1], has_patterns),
            ["-v", name] => Some(self.state.get(name).is_some()),
            ["-t", _] => self.is_interactive.then_some(true),
            [flag, file] => self.test_file(flag, file),
            [left, sign, right] => {
                use Comparison::*;
                let signs = [
                    ("-eq", Equal),
                    ("-ne", NotEqual),
                    ("-lt", Below),
                    ("-le", AtMost),
                    ("-gt", Above),
                    ("-ge", AtLeast),
                ];
                let (_, comparison) = signs.into_iter().find(|(name, _)| *name == sign)?;
                Some(comparison.holds(left.parse::<i64>().ok()?.cmp(&right.parse().ok()?)))
            }
            _ => None,
        }
    }

    fn test_file(&self, flag: &str, file: &str) -> Option<bool> {
        if file.is_empty() {
            return Some(false);
        }
        let (tree, user) = (self.container.tree, self.container.user);
        let file = path::join(&self.state.cwd, file);
        let dirs =
            RUN_TIME_DIRS.into_iter().chain(self.container.mounts.iter().map(String::as_str));
        if !text::is_known(&file)
            || dirs.into_iter().any(|dir| path::below(&format!("{file}/"), dir).is_some())
        {
            return None;
        }
        let node = tree.resolve_as(&file, user).ok().map(|found| found.node);
        Some(match flag {
            "-e" | "-a" => node.is_some(),
            "-f" => node.is_some_and(|node| node.content().is_some()),
            "-d" => node.is_some_and(|node| node.is_directory()),
            "-r" => node.is_some_and(|node| user.can_read(node)),
            "-x" => node.is_some_and(|node| user.can_execute(node)),
            "-s" => node.is_some_and(|node| {
                !matches!(node.content(), Some(Content::Data(DataKind::Empty)))
            }),
            "-L" | "-h" => tree.entry(&file).is_some_and(|node| node.link_target().is_some()),
            _ => return None,
        })
    }
}

/// A value with any known part is not empty, whatever the rest turns out to be.
fn is_set(value: &str) -> Option<bool> {
    (value.is_empty() || value.chars().any(|c| c != text::UNKNOWN)).then_some(!value.is_empty())
}
