//! The advice to install a library or a command from the distribution. No name is ever guessed.

use super::installers;
use crate::finding::{Advice, Install, Installer};
use crate::model::Analysis;
use crate::model::debian::{self, Standing};
use crate::tables::Debian;

/// `None` if the distribution is unknown.
pub fn install_library(analysis: &Analysis, soname: &str) -> Option<Advice> {
    let install = installers::system(analysis)?;
    let mut providers = analysis.index.tables.library_providers.iter();
    // An index knows the package of a soname, but not that of a pattern.
    let row = providers.find(|row| soname.ends_with(".*") && row.sonames.matches(soname));
    let name = match install.installer {
        Installer::Apt => return Some(install_with_apt(analysis, install, soname)),
        Installer::Apk => row.and_then(|row| row.apk.clone()).unwrap_or(format!("so:{soname}")),
        _ => row.and_then(|row| row.rpm.clone()).unwrap_or(format!("{soname}()(64bit)")),
    };
    Some(Advice::Run(vec![install.packages([name])]))
}

fn install_with_apt(analysis: &Analysis, install: Install, soname: &str) -> Advice {
    if let Some(package) = debian::package(analysis.index, soname) {
        return Advice::Run(vec![install.packages([package])]);
    }
    let table = Debian::table();
    let (kin, names) = (table.kin(soname), vec![soname.to_owned()]);
    if let Standing::Is(release) = debian::standing(analysis.index) {
        let own = kin.iter().find(|file| file.is_in(release) && file.name.contains(".so."));
        let is_whole = table.releases.iter().any(|it| it.number == release && it.is_whole);
        match own {
            // A name without a version is in a package for developers, which the table leaves out.
            _ if soname.ends_with(".so") && !kin.is_empty() => {}
            Some(own) if is_whole => {
                let numbers = table.releases.iter().map(|it| it.number);
                let other =
                    numbers.rev().find(|&number| debian::in_release(soname, number).is_some());
                return Advice::OtherRelease {
                    release,
                    names,
                    own: vec![own.name.to_owned()],
                    other,
                };
            }
            None if is_whole => return Advice::NotPackaged { release, names },
            _ => {}
        }
    }
    by_file(install, soname, soname)
}

fn by_file(install: Install, name: &str, key: &str) -> Advice {
    let hints = debian::rows(key).take(1).map(|file| file.package.to_owned()).collect();
    Advice::InstallByFile {
        install: Install { installer: Installer::AptByFile, ..install }.packages([name]),
        hints,
    }
}

/// `None` unless Debian has a command of that name. Any other is likely to be the image's own.
pub fn install_command(analysis: &Analysis, command: &str) -> Option<Advice> {
    let (install, key) = (installers::system(analysis)?, format!("/{command}"));
    debian::rows(&key).next()?;
    let name = match install.installer {
        Installer::Apt => match debian::package(analysis.index, &key) {
            Some(package) => package,
            None => return Some(by_file(install, command, &key)),
        },
        Installer::Apk => format!("cmd:{command}"),
        _ => format!("/usr/bin/{command}"),
    };
    Some(Advice::Run(vec![install.packages([name])]))
}
