//! The image's `USER`, looked up as runc does.

use facts::base::text::UNKNOWN;
use facts::image::{Tree, User};

pub struct Account {
    pub user: User,
    pub home: String,
    /// Its login shell.
    pub shell: String,
    /// A user or group name that the image does not define. The container does not start then.
    pub unknown_name: Option<String>,
}

impl Account {
    /// Apptainer reads no `USER`, and mounts the caller's own home.
    pub fn of_caller() -> Self {
        let user = User { uid: User::CALLER, groups: Vec::new() };
        Self { user, home: UNKNOWN.to_string(), shell: UNKNOWN.to_string(), unknown_name: None }
    }
}

/// `spec` is `USER[:GROUP]`, by name or by number.
pub fn account(tree: &Tree, spec: &str) -> Account {
    let rows = |file| {
        tree.text(file).unwrap_or_default().lines().map(|line| line.split(':').collect::<Vec<_>>())
    };
    let number = |row: &[&str], column: usize| row.get(column)?.parse::<u32>().ok();
    let (name, group) = spec.split_once(':').unwrap_or((spec, ""));
    let name = if name.is_empty() { "0" } else { name };

    let row = rows("/etc/passwd")
        .find(|row| row[0] == name || row.get(2) == Some(&name))
        .unwrap_or_default();
    let uid = number(&row, 2).or(name.parse().ok());
    let mut groups = Vec::new();
    if group.is_empty() {
        let lists_user = |group: &Vec<&str>| {
            group.get(3).is_some_and(|members| {
                members.split(',').any(|member| Some(&member) == row.first())
            })
        };
        groups.push(number(&row, 3).unwrap_or(0));
        groups.extend(rows("/etc/group").filter(lists_user).filter_map(|group| number(&group, 2)));
    } else {
        groups.extend(
            rows("/etc/group")
                .find(|row| row[0] == group)
                .and_then(|row| number(&row, 2))
                .or(group.parse().ok()),
        );
    }
    let unknown_name =
        uid.map_or(Some(name), |_| groups.is_empty().then_some(group)).map(str::to_owned);
    let home = row.get(5).copied().unwrap_or(if uid == Some(0) { "/root" } else { "/" });
    let shell = row.get(6).copied().filter(|shell| !shell.is_empty()).unwrap_or("/bin/sh");
    let user = User { uid: uid.unwrap_or(0), groups };
    Account { user, home: home.to_owned(), shell: shell.to_owned(), unknown_name }
}
