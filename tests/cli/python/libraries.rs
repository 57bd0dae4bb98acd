//! Libraries that Python code opens by name.

use super::application;
use crate::support::*;

const MISSING: &str = "missing-library";
const MAGIC: &str = "libmagic.so.1";

fn with_wrapper(code: &str) -> Image {
    let code = format!("import ctypes, ctypes.util\n{code}\n");
    application("import magic\n").wheel(Wheel::new("magic", "1").file("magic/__init__.py", code))
}

#[test]
fn a_library_that_an_import_opens_must_load() {
    for code in [
        "ctypes.CDLL('libmagic.so.1')",
        "name = 'lib%s.so.1' % 'magic'\ndef load():\n  return ctypes.cdll.LoadLibrary(name)\nload()",
        "from _generated import ffi\nffi.dlopen('libmagic.so.1')",
    ] {
        let image = with_wrapper(code).file(&format!("{SITE}/_generated.py"), "ffi = make()\n");
        image.check(&[]).error(MISSING, MAGIC);
        image.clone().libraries(SYSTEM, &[MAGIC]).check(&[]).assert_empty();
        let incomplete = image.library(SYSTEM, Elf::library(MAGIC).needs("libz.so.1"));
        incomplete.check(&[]).error(MISSING, "libz.so.1");
    }
}

#[test]
fn one_of_several_names_is_enough() {
    let image = with_wrapper(
        "def load():\n  for name in ('magic.dll', 'libmagic.so.1', 'libmagic.so'):\n    try:\n      \
         return ctypes.CDLL(name)\n    except OSError:\n      pass\n  raise ImportError\nload()",
    );
    image.check(&[]).error(MISSING, MAGIC);
    image.libraries(SYSTEM, &["libmagic.so"]).check(&[]).assert_empty();
}

#[test]
fn a_library_that_the_code_does_without_is_no_fault() {
    with_wrapper("try:\n  ctypes.CDLL('libmagic.so.1')\nexcept OSError:\n  pass")
        .check(&[])
        .assert_empty();
    with_wrapper("def later():\n  ctypes.CDLL('libmagic.so.1')").check(&[]).assert_quiet();
}

#[test]
fn find_library_needs_the_cache_and_ldconfig() {
    let image = with_wrapper(
        "name = ctypes.util.find_library('magic')\nif not name:\n  raise ImportError\nctypes.CDLL(name)",
    );
    image.check(&[]).error(MISSING, MAGIC);

    let present =
        image.libraries(SYSTEM, &[MAGIC]).executable("/sbin/ldconfig", Elf::static_program());
    present.check(&[]).only("unreachable-library").assert_severity("error").assert_fix("ldconfig");

    let cached =
        present.file("/etc/ld.so.cache", ld_so_cache(&[(MAGIC, &format!("{SYSTEM}/{MAGIC}"))]));
    cached.check(&[]).assert_empty();
    let without_ldconfig = cached.layer(Layer::new().whiteout("/sbin/ldconfig"));
    without_ldconfig.check(&[]).only("unreachable-library").assert_fix("/sbin/ldconfig");
}

#[test]
fn of_a_wheels_own_builds_one_must_load() {
    let code = "for n in (7, 6):\n  try:\n    ctypes.CDLL(f'{__path__[0]}/libcodec{n}.so')\n    break\n  \
                except OSError:\n    pass\nelse:\n  raise RuntimeError";
    let build = |name: &str, needed| Elf::library(name).needs(needed);
    let image = with_wrapper(code)
        .library(&format!("{SITE}/magic"), build("libcodec6.so", "libav.so.60"))
        .library(&format!("{SITE}/magic"), build("libcodec7.so", "libav.so.61"));
    image.check(&[]).error(MISSING, "libav.so.60");
    image.libraries(SYSTEM, &["libav.so.60"]).check(&[]).assert_quiet();
}

#[test]
fn qt_opens_the_platform_plug_in_that_a_variable_chooses() {
    let plugin = Elf::library("libqxcb.so").needs("libxcb-icccm.so.4");
    let qt = Wheel::new("PyQt5", "5.15")
        .file("PyQt5/__init__.py", "#\n")
        .extension("PyQt5.QtWidgets", Elf::module())
        .file("PyQt5/Qt5/plugins/platforms/libqxcb.so", plugin);
    let image =
        application("from PyQt5.QtWidgets import QApplication\nQApplication([])\n").wheel(qt);
    image.check(&[]).warning(MISSING, "libxcb-icccm.so.4");
    image.env("QT_QPA_PLATFORM", "offscreen").check(&[]).assert_quiet();
}
