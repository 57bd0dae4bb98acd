//! `mpirun`, which starts the command in its arguments many times over.

use std::sync::Arc;

use super::follower::{Call, Follower};
use crate::launch::container::Container;
use crate::tables::MpiLauncher;
use facts::base::path;
use loader::Environ;

impl<'a> Container<'a> {
    /// The row of the program at `file`, if it is one of MPI's launchers.
    pub fn mpi_launcher(self, file: &str) -> Option<&'a MpiLauncher> {
        if !["mpirun", "mpiexec", "orterun", "prterun"]
            .iter()
            .any(|it| path::file_name(file).starts_with(it))
        {
            return None;
        }
        let (real, rows) = (self.tree.real_path(file), &self.tables.mpi_launchers);
        let has = |name: &String| self.tree.exists(&path::join(path::parent(&real), name));
        let by_name = rows.iter().find(|row| row.names.matches(path::file_name(&real)));
        by_name.or_else(|| rows.iter().find(|row| row.beside.iter().any(has)))
    }
}

impl Follower<'_> {
    /// False if it is not known which argument starts the command.
    pub(super) fn start_ranks(
        &mut self,
        row: &MpiLauncher,
        mut rest: &[String],
        call: &Call,
    ) -> bool {
        let mut environ = Environ::clone(&call.environ);
        while let Some((option, after)) = rest.split_first().filter(|(it, _)| it.starts_with('-')) {
            let name = option.trim_start_matches('-');
            let is_in = |list: &[String]| list.iter().any(|it| it.trim_start_matches('-') == name);
            let values = if is_in(&row.flags) {
                0
            } else if is_in(&row.valued_options) {
                1
            } else if is_in(&row.paired_options) {
                2
            } else if is_in(row.export_option.as_slice()) {
                let assignment = after.first().and_then(|it| it.split_once('='));
                environ
                    .vars
                    .extend(assignment.map(|(name, value)| (name.to_owned(), value.to_owned())));
                1
            } else {
                return false;
            };
            rest = after.get(values..).unwrap_or_default();
        }
        let Some((name, arguments)) = rest.split_first() else { return false };
        // Both launchers also look in the working directory.
        let here = format!("./{name}");
        let has = |name: &str| self.container.find_program(name, &environ).is_some();
        let name = if !has(name) && has(&here) { here } else { name.clone() };
        // After a colon comes another command, with options of its own.
        let arguments = arguments.iter().take_while(|word| *word != ":").cloned();
        let argv: Vec<_> = std::iter::once(name).chain(arguments).collect();
        self.exec(&argv, &Call { environ: Arc::new(environ), ..call.clone() });
        true
    }
}
