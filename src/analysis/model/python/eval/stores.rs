//! Follows the `stores` rows: the caches that a package has to be able to write.

use std::rc::Rc;

use super::arguments::Arguments;
use super::exception::Exception;
use super::machine::Machine;
use super::rows::is_name;
use super::value::Value;
use crate::graph::When;
use crate::launch::{Barrier, Sought};
use crate::model::python::module::top_of;
use crate::model::python::need::{Absent, Store};
use crate::tables::{Base, Condition, Spot, Stores, Surroundings};
use facts::base::{path, text};

impl Machine<'_, '_> {
    /// Whether a decorator has a keyword that a row asks for. A library's decorators are mostly put off
    /// until the function is used, but such a one needs its store at once.
    pub(super) fn may_need_store(&self, decorator: usize) -> bool {
        let source = Rc::clone(&self.frame.source);
        let mut keywords = self.index.tables.stores.iter().filter_map(|row| row.keyword.as_ref());
        self.container().is_confined()
            && keywords.any(|keyword| source.code.tokens(decorator).any(|token| token.is(keyword)))
    }

    pub(super) fn follow_store_rows(
        &mut self,
        callee: &Value,
        arguments: &Arguments,
    ) -> Result<(), Exception> {
        if !self.container().is_confined() {
            return Ok(());
        }
        let Some((home, name)) = self.place_of(callee) else { return Ok(()) };
        for row in &self.index.tables.stores {
            // Without a keyword, a library's own call may be one that it has prepared for.
            let is_decided = self.is_own_code() || (row.keyword.is_some() && self.is_sure());
            if is_decided
                && row.calls.iter().any(|it| is_name(it, (top_of(&home), &name)))
                && self.needs_store(row, arguments)
                && let Some((dir, barrier)) = self.closed_store(row)
            {
                let variable = row.places.first().and_then(Spot::variable).map(str::to_owned);
                let store = Some(Store { what: row.what.clone(), variable });
                let kind = Absent::Unwritable { barrier, store };
                if row.when == When::Always {
                    self.refuse_write(&dir, kind)?;
                } else {
                    let _ = self.unsurely(|machine| machine.refuse_write(&dir, kind));
                }
            }
        }
        Ok(())
    }

    fn needs_store(&mut self, row: &Stores, arguments: &Arguments) -> bool {
        let variables = row.only_if.iter().filter_map(Condition::variable);
        self.read_variables.extend(variables.map(str::to_owned));
        let truth =
            |keyword: &String| arguments.keyword(keyword).map_or(Some(false), |it| it.truth());
        let is_remote =
            |keyword: &String| match arguments.keyword(keyword).or(arguments.get(0, keyword)) {
                Some(value) => value.known().is_some_and(|name| {
                    let file = self.resolved(name);
                    !name.starts_with(['/', '.', '~'])
                        && !self.index.python_tree().exists(&file)
                        && self.doubts(&[file], Sought::Installed).is_empty()
                }),
                None => true,
            };
        row.keyword.iter().all(|keyword| truth(keyword) == Some(true))
            && row.unless_keywords.iter().all(|keyword| truth(keyword) == Some(false))
            && row.unless_path.iter().all(is_remote)
            && self.places().all_hold(&row.only_if)
    }

    /// The directory that the package gives up on. `None` if there may be one that serves.
    fn closed_store(&mut self, row: &Stores) -> Option<(String, Barrier)> {
        let mut closed = None;
        for spot in &row.places {
            let base = match &spot.base {
                Base::Variable(name) => match self.variable_of_process(&Value::text(name)) {
                    Value::None if self.container().may_be_given(name) => return None,
                    Value::None => continue,
                    value => value.spelled(),
                },
                Base::Caller => path::parent(&self.frame.source.file).to_owned(),
                Base::Temp => match self.temporary_directory() {
                    Ok(dir) => dir,
                    Err(barrier) => return Some((path::join("/tmp", &spot.rest), barrier)),
                },
                _ => self.places().bases(spot).pop()?,
            };
            let dir = self.resolved(&path::join(&base, &spot.rest));
            let may_be_filled = self.index.python_tree().list(&dir).next().is_some()
                || self.container().mount_of(&dir).is_some();
            if !text::is_known(&dir) || (row.may_be_filled && may_be_filled) {
                return None;
            }
            closed = Some((dir.clone(), self.barrier_within(&dir)?));
            if !row.falls_back {
                break;
            }
        }
        closed
    }
}
