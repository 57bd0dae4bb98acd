//! What lies in a home directory, where another user or another build stage does not get at it.

use crate::finding::Advice;
use crate::model::Analysis;
use crate::tables::HomeInstall;
use facts::base::path;

fn row<'a>(analysis: &'a Analysis, file: &str) -> Option<&'a HomeInstall> {
    analysis.index.tables.home_installs.iter().find(|row| file.contains(&format!("/{}/", row.dir)))
}

/// For a file that `barrier` keeps from the user. Opening root's home would open its keys too.
pub fn open_barrier(analysis: &Analysis, file: &str, barrier: &str) -> Advice {
    if barrier != "/root" && path::below(barrier, "/root").is_none() {
        return Advice::Open(barrier.to_owned());
    }
    let row = row(analysis, &analysis.tree.real_path(file)).or_else(|| row(analysis, file));
    let setting = row.map(|row| (row.tool.clone(), row.variable.clone(), row.instead.clone()));
    Advice::LeaveRootsHome { setting }
}

/// For the target of a dangling link, which a copy from a build stage left behind.
pub fn copy_left_behind(analysis: &Analysis, target: &str) -> Option<Advice> {
    let HomeInstall { tool, variable, instead, .. } = row(analysis, target)?.clone();
    Some(Advice::CopyFromHome { tool, variable, dir: instead })
}
