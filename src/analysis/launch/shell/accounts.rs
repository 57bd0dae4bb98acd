//! What `id`, `whoami` and `getent` say of the users and groups that the image defines.

use super::machine::Shell;
use super::utilities::Answer;
use crate::launch::user;
use facts::base::text;

impl Shell<'_> {
    /// `None` if the answer is not known.
    pub(super) fn ask_accounts(&self, program: &str, words: &[&str]) -> Option<Answer> {
        let line = |value: &dyn std::fmt::Display| Some(Answer::of(format!("{value}\n")));
        match (program, words) {
            ("id", ["-u"]) => line(&self.uid),
            ("id", ["-un" | "-nu"] | ["-u", "-n"]) | ("whoami", []) => {
                let row = self.account_row("passwd", &self.uid.to_string())?;
                line(&row.split(':').next()?)
            }
            ("id", ["-u", name]) => {
                self.account_row("passwd", name)?;
                line(&user::account(&self.files.tree, name).user.uid)
            }
            ("getent", [table @ ("passwd" | "group")]) => self.accounts(table).map(Answer::of),
            ("getent", [table @ ("passwd" | "group"), key]) => line(&self.account_row(table, key)?),
            _ => None,
        }
    }

    /// Apptainer adds the caller to these files.
    fn accounts(&self, table: &str) -> Option<&str> {
        let text = self.files.whole_text(self.container, &format!("/etc/{table}"));
        text.filter(|_| !self.container.user.is_caller())
    }

    /// `None` also for a name that the file lacks, which a directory service may know.
    fn account_row(&self, table: &str, key: &str) -> Option<&str> {
        let has_key = |row: &&str| row.split(':').step_by(2).take(2).any(|field| field == key);
        let rows = self.accounts(table).filter(|_| text::is_known(key))?;
        rows.lines().find(has_key)
    }
}
