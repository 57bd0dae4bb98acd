//! Whether Python can compile a module. An installed one is only held against the interpreter's version.

use std::sync::Arc;

use super::exception::Exception;
use super::machine::Machine;
use crate::graph::{Basis, Doubt, Site};
use crate::launch::Sought;
use crate::model::python::need::{Absence, Absent, Need, Origin, Target};
use facts::image::Stray;
use facts::python::{self, Feature, Mistake, Thoroughness};

impl Machine<'_, '_> {
    /// Notes what keeps the module that is about to run from being compiled. Returns whether that is sure.
    pub(super) fn refuses_source(&mut self, is_script: bool) -> bool {
        let Some((site, mistake)) = self.mistake(is_script) else { return false };
        let mut absence = Absence::new(&site.file, Absent::Invalid(mistake), [].into());
        absence.doubts = self.doubts(&[site.file.to_string()], Sought::Installed);
        // A later version may allow what no earlier one does.
        if mistake == Mistake::Unparsed || self.pairing.build.is_at_least(3, 16) {
            absence.doubts.push(Doubt::UnknownSyntax);
        }
        let is_sure = absence.doubts.is_empty();
        let need = self.need_here(Target::Absent(Arc::new(absence)));
        self.record(Need { basis: Basis::Read(Some(site)), ..need });
        if is_sure {
            self.note_failure(Exception::named("SyntaxError", None));
        }
        is_sure
    }

    fn mistake(&self, is_script: bool) -> Option<(Site, Mistake)> {
        let (source, module) = (&self.frame.source, &self.modules[self.here.module]);
        let at = |line| Site { file: Arc::clone(&source.file), line };
        // Code that is given as an argument may have unknown parts.
        let stray = module.source.filter(|_| !module.is_native && module.cut.is_none())?.stray;
        let too_new = |how| {
            let version = self.pairing.build.version.as_ref().filter(|it| it.major() == 3)?;
            let (index, feature) = python::first_too_new(&source.code, version.minor(), how)?;
            Some((source.site(index), Mistake::TooNew(feature)))
        };
        match source.origin {
            Origin::Own => {}
            Origin::Installed => return too_new(Thoroughness::Statements),
            Origin::Standard => return None,
        }
        match stray {
            Some(Stray::Utf16) => Some((at(1), Mistake::Utf16)),
            _ if !self.pairing.build.is_at_least(3, 0) => None,
            // An import only minds such a byte outside a comment.
            Some(Stray::Byte { line }) if is_script => Some((at(line), Mistake::NotUtf8)),
            _ => match python::first_mistake(&source.code)
                .map(|(index, it)| (source.site(index), it))
            {
                suspect @ (None | Some((_, Mistake::Unparsed))) => {
                    too_new(Thoroughness::Tokens).or(suspect)
                }
                sure => sure,
            },
        }
    }

    /// An annotation such as `int | None` only fails as it is evaluated.
    pub(super) fn refuse_union(&mut self) -> Result<(), Exception> {
        let kind = Absent::Invalid(Mistake::TooNew(Feature::Union));
        let file = Arc::clone(&self.frame.source.file);
        let is_known = self.pairing.build.is_at_least(3, 0);
        if is_known {
            self.fail_for(Absence::new(&file, kind, [].into())).map(drop)
        } else {
            Ok(())
        }
    }
}
