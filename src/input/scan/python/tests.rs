//! What is read from a source, apart from how surely imports happen.

use super::{scan, scan_with_calls};
use crate::base::limits::{PYTHON_DEPTH, PYTHON_IMPORTS};
use crate::image::Certainty::{self, *};

/// Each import as `line: module names`.
fn imports(source: &str) -> Vec<String> {
    let mut rows = Vec::new();
    for import in scan(source.as_bytes()).imports {
        let dots = ".".repeat(import.level());
        let names: String = import.names().flat_map(|name| [" ", name]).collect();
        rows.push(format!("{}: {dots}{}{names}", import.line, import.module()));
    }
    rows
}

#[track_caller]
fn only_open(source: &str) -> (Certainty, bool, String) {
    let opens = scan(source.as_bytes()).opens;
    assert_eq!(opens.len(), 1, "{source}");
    (opens[0].certainty, opens[0].is_global, opens[0].names.join(" "))
}

#[test]
fn every_form_of_import_is_read() {
    let source = "import a.b as c, d\nfrom ..e.f import (g, # h)\n  i as j,)\nfrom.import*\n\
                  import sys; from . import x\nfrom k \\\n  import l\nfrom ... import é";
    let all = ["1: a.b", "1: d", "2: ..e.f g i", "4: .", "5: sys", "5: . x", "6: k l", "8: ... é"];
    assert_eq!(imports(source), all);
}

#[test]
fn a_header_ends_at_its_own_colon() {
    assert_eq!(imports("if a[1:] == {1: 2}: import a; import b"), ["1: a", "1: b"]);
    assert_eq!(imports("if x := lambda: 1: import a"), ["1: a"]);
    assert_eq!(imports("def f(a: int = 1) -> int: import a"), ["1: a"]);
    assert_eq!(imports("x = (yield\nfrom a)\nraise A \\\nfrom b"), [""; 0]);
}

#[test]
fn comments_and_strings_are_not_code() {
    let lines = [
        r#"# a """ in a comment"#,
        r#"x = '"""'"#,
        r#"x = r'\'; import no'"#,
        r##"x = Rb"\\" + u'(' + "#" # ("##,
        r#"x = """a\"""; import no""""#,
        r#"x = f"{a["; import no"]}""#,
        r#"x = f"{f"{f'{a:'>{w}}'}"} {{ # ""#,
        r#"x = rf"\{a}" + f"\N{DASH}" + f"{a!r:#x}" + t"{"("}""#,
        r#"x = a if"{"else b"#,
    ];
    for line in lines {
        assert_eq!(imports(&format!("{line}\nimport yes")), ["2: yes"], "{line}");
    }
    assert_eq!(imports("'''\nimport no\n'''\nx = 'a\\\nimport no'\nimport yes"), ["6: yes"]);
    assert_eq!(imports("f'{\na # }'\n}'\nimport yes"), ["4: yes"]);
}

#[test]
fn any_line_ending_and_indentation_is_read() {
    assert_eq!(imports("\u{FEFF}import a\r\nimport \\\r\n b\rimport c"), ["1: a", "2: b", "4: c"]);
    let module = scan(b"if a:\n\timport a\n# b\n        import b\n\x0Cimport c");
    let found: Vec<_> = module.imports.iter().map(|import| import.certainty).collect();
    assert_eq!(found, [Deferred, Deferred, Always]);
}

#[test]
fn python_2_is_read() {
    assert_eq!(imports("print >>f, `a`, ur'\\'', 0777L\nexec 'b'\nimport c"), ["3: c"]);
}

#[test]
fn calls_with_a_literal_name_are_imports() {
    let cases = [
        ("importlib.import_module('a.b')", "1: a.b", Always),
        ("importlib.import_module('.a', __name__)", "1: .a", Always),
        ("importlib.import_module('..a', __name__)", "1: ..a", Deferred),
        ("importlib.import_module('..a', package=__package__)", "1: ..a", Always),
        ("importlib.import_module('..a', 'p.q')", "1: p.a", Always),
        ("from importlib import import_module as load\nload('a')", "2: a", Always),
        ("from sympy.external import import_module\nimport_module('a')", "2: a", Deferred),
        ("x = [\n__import__('a', fromlist=['b'])]", "2: a", Always),
        ("__import__('a', globals(), None, [], 1)", "1: .a", Always),
        ("x or __import__('a')", "1: a", Deferred),
    ];
    for (source, row, certainty) in cases {
        let module = scan(source.as_bytes());
        assert_eq!(imports(source).last().unwrap(), row);
        assert_eq!(module.imports.last().unwrap().certainty, certainty, "{source}");
        assert_eq!(module.computed_import, None);
    }
}

#[test]
fn the_first_computed_import_is_noted() {
    let calls = [
        "importlib.import_module(a)",
        "import_module('a.' + b)",
        "import_module(f'a.{b}')",
        "import_module('.a', b)",
        "__import__(a)",
        "runpy.run_module(a)",
        "runpy.run_path(a)",
        "util.spec_from_file_location('a', path)",
    ];
    for call in calls {
        let module = scan(format!("def f():\n  {call}\n__import__(b)").as_bytes());
        assert_eq!((module.computed_import, module.imports.len()), (Some(2), 0), "{call}");
    }
    assert_eq!(scan(b"def import_module(a): pass # __import__(a)").computed_import, None);
}

#[test]
fn calls_that_open_libraries_are_found() {
    let calls = [
        "ctypes.CDLL",
        "PyDLL",
        "ctypes.cdll.LoadLibrary",
        "ffi.dlopen",
        "cffi.FFI().dlopen",
        "torch.ops.load_library",
        "np.ctypeslib.load_library",
        "from cuda import pathfinder\npathfinder.load_nvidia_dynamic_lib",
        "from ctypes import CDLL as C\nC",
    ];
    for call in calls {
        assert_eq!(only_open(&format!("{call}('liba.so')")), (Always, false, "liba.so".into()));
    }
    assert_eq!(only_open("self.load_library('liba.so')").0, Deferred);
    let source = b"# we no longer call CDLL() here\n'CDLL()'\ndef dlopen(a): windll.LoadLibrary(a)";
    assert!(scan(source).opens.is_empty());
}

#[test]
fn the_arguments_of_an_open_are_read() {
    let source = "p = join(d, 'liba.so.1')\ndef f(): CDLL(str(p), mode=os.RTLD_GLOBAL)";
    assert_eq!(only_open(source), (Deferred, true, "liba.so.1".into()));
    assert_eq!(only_open("p = 'liba.so'\np += v\nCDLL(p)").2, "");
    assert_eq!(only_open("p = 'liba.so'\ndef f(p): CDLL(p)").2, "");
    assert_eq!(only_open("p = 'liba.so'\nCDLL(a.p); b = 'libb.so'").2, "");
    assert_eq!(only_open("p = os.getenv('A', 'liba.so')\nCDLL(p)").0, Deferred);
}

#[test]
fn an_open_fails_with_another_exception_than_an_import() {
    assert_eq!(only_open("try: CDLL(a)\nexcept OSError: pass").0, Guarded);
    assert_eq!(only_open("try: CDLL(a)\nexcept ImportError: pass").0, Always);
    assert_eq!(only_open("def f(): CDLL(a)\nwith suppress(OSError): f()").0, Guarded);
    assert_eq!(only_open("def f(): CDLL(a)\nf()").0, Always);
}

#[test]
fn libraries_are_names_that_end_a_string_in_code() {
    let source = r#"
"""Needs libdoc.so"""
# "libcomment.so"
a = ["/lib/libb.so.1.2", f"{d}/liba.so", b'libb.so.1.2', """_c.so"""]
b = [".so", "*.so", "lib%s.so", f"lib{x}_y.so", "libd.so.", "libe.so is missing", "a.sort"]
"#;
    assert_eq!(scan(source.as_bytes()).libraries, ["_c.so", "liba.so", "libb.so.1.2"]);
}

#[test]
fn calls_are_spelled_by_their_real_module() {
    let source = b"
def early(): t.cuda.init(); own(); a().t.no()
import torch as t, os.path
from torch import compile
def other():
    import jax as t
    t.jit(f)
@t.jit.script
def f(): compile(f); t.compile(os.path.join(a))
";
    let expected =
        ["jax.jit", "os.path.join", "torch.compile", "torch.cuda.init", "torch.jit.script"];
    assert_eq!(scan_with_calls(source).calls, expected.map(Box::from));
    assert!(scan(source).calls.is_empty());
}

#[test]
fn a_limit_cuts_the_outline() {
    assert!(!scan("import a\n".repeat(PYTHON_IMPORTS).as_bytes()).is_cut);
    let module = scan("import a\n".repeat(PYTHON_IMPORTS + 1).as_bytes());
    assert_eq!((module.is_cut, module.imports.len()), (true, PYTHON_IMPORTS));

    // The handler is behind the cut, so nothing can be said about `b`.
    let deep: String = (1..=PYTHON_DEPTH).map(|depth| " ".repeat(depth) + "if a:\n").collect();
    let source = format!("import a\ntry:\n import b\n{deep}except: pass");
    assert!(scan(source.as_bytes()).is_cut);
    assert_eq!(imports(&source), ["1: a"]);
}

#[test]
fn deep_and_long_input_takes_neither_stack_nor_quadratic_time() {
    let pieces = ["(", "not ", "f'{", "CDLL(", "a.", "lambda:", "suppress(", "(a)or", "a;", "'a',"];
    for piece in pieces {
        for start in ["", "if ", "with ", "import ", "if os.name in ("] {
            scan_with_calls(format!("{start}{}: import a", piece.repeat(30_000)).as_bytes());
        }
    }
    let chain: String = (0..30_000).map(|n| format!("def f{n}(): f{}()\n", n + 1)).collect();
    let module = scan(format!("{chain}def f30000(): import a\nf0()").as_bytes());
    assert_eq!(module.imports[0].certainty, Always);
}

#[test]
fn garbage_does_not_panic() {
    let pieces: Vec<&[u8]> =
        b"import |from |if |elif |else|try|except |finally|with |def |async |class |return|raise|\
          lambda|not | in | or | as |f|a|f()|.|,|:|;|=|==|@|*|(|)|[|]|{|}|\
          '|\"|'''|f'|\\|#|\n|\n|\n |\n  |\r|\t|\xFF|\0|CDLL(|__import__(|import_module(|\
          '.a'|'a.so'|os.name|.startswith(|suppress(|sys.exit("
            .split(|&byte| byte == b'|')
            .collect();
    let mut random = 1u64;
    for round in 0..50_000 {
        let mut source = Vec::new();
        for _ in 0..round % 24 {
            random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            source.extend_from_slice(pieces[(random >> 33) as usize % pieces.len()]);
        }
        scan(&source);
        scan_with_calls(&source);
    }
}
