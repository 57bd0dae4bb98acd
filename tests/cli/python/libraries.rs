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
    with_wrapper("try:\n  ctypes.CDLL('libmagic.so.1')\nexcept OSError:\n  pass").check(&[]).assert_empty();
    with_wrapper("def later():\n  ctypes.CDLL('libmagic.so.1')").check(&[]).assert_quiet();
}

#[test]
fn find_library_needs_the_cache_and_ldconfig() {
    let image = with_wrapper(
        "name = ctypes.util.find_library('magic')\nif not name:\n  raise ImportError\nctypes.CDLL(name)",
    );
    image.check(&[]).error(MISSING, MAGIC);

    let present = image.libraries(SYSTEM, &[MAGIC]).executable("/sbin/ldconfig", Elf::static_program());
    present.check(&[]).only("unreachable-library").assert_severity("error").assert_fix("ldconfig");

    let cached = present.file("/etc/ld.so.cache", ld_so_cache(&[(MAGIC, &format!("{SYSTEM}/{MAGIC}"))]));
    cached.check(&[]).assert_empty();
    let without_ldconfig = cached.layer(Layer::new().whiteout("/sbin/ldconfig"));
    without_ldconfig.check(&[]).only("unreachable-library").assert_fix("/sbin/ldconfig");
}
