//! `cd`, `pushd` and `popd`.

use super::choice;
use super::field::Field;
use super::machine::{Shell, Want};
use super::status::Code;
use super::trace::Fault;
use crate::launch::changes;
use crate::launch::command::Obstacle;
use facts::base::path;
use facts::base::text::{self, UNKNOWN};
use facts::image::Unreachable;

impl Shell<'_> {
    pub(super) fn change_directory(&mut self, command: &str, arguments: &[Field]) {
        let operand = arguments.iter().map(|it| it.text.as_str()).find(|it| !it.starts_with('-'));
        let goes_back = arguments.iter().any(|it| it.text == "-");
        let fallback = self.state.get(if goes_back { "OLDPWD" } else { "HOME" });
        let name = operand.or(fallback).map_or(UNKNOWN.to_string(), str::to_owned);
        let tree = &self.files.tree.clone();
        let joined = changes::absolute(self.state.cwd(), &name);
        if !text::is_known(&joined) {
            self.enter(command, joined);
            return self.set_code(Code::Unknown);
        }
        let mut dir = path::clean(&joined);
        let is_physical = arguments.iter().any(|it| it.text == "-P");
        if is_physical || (!tree.exists(&dir) && tree.exists(&joined)) {
            dir = tree.real_path(&joined);
        }
        let why = match tree.node(&dir) {
            Some(node) if node.is_directory() => {
                self.enter(command, dir);
                return self.set_code(Code::Zero);
            }
            Some(_) => Unreachable::NotADirectory,
            None => tree.resolve(&dir).err().unwrap_or(Unreachable::Absent),
        };
        if self.may_appear(&dir) || self.state.get("CDPATH").is_some() {
            self.enter(command, dir);
            return self.set_code(Code::Unknown);
        }
        let doubt = self.files.changes.doubt_of_absence();
        if doubt.is_some() {
            self.enter(command, dir.clone());
            self.files.changes.expect(tree, &dir);
        }
        self.wants.push(Want::Directory);
        self.fail(Fault {
            name: command.to_owned(),
            path: dir,
            obstacle: Obstacle::NoDirectory(why),
            doubt,
        });
    }

    pub(super) fn pop_directory(&mut self) {
        let dir = self.state.earlier_dirs.pop();
        self.set_code(if dir.is_some() { Code::Zero } else { Code::Unknown });
        self.enter("popd", dir.unwrap_or_else(|| UNKNOWN.to_string()));
    }

    fn enter(&mut self, command: &str, dir: String) {
        let old = self.state.cwd().to_owned();
        if command != "cd" {
            self.print(&format!("{} {UNKNOWN}\n", choice::plain(&dir)));
        }
        self.assign_one("OLDPWD", &old);
        if command == "pushd" {
            self.state.earlier_dirs.push(old);
        }
        self.state.set_cwd(dir);
    }
}
