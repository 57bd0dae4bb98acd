//! What is kept of a source.

use super::Detail;
use facts::base::limits::{PYTHON_DEPTH, PYTHON_IMPORTS};
use facts::base::when::When::*;
use facts::image::PythonModule;
use facts::python::{self, Code, Kind};

/// Also parses what is packed, as the model would.
fn scan(source: &[u8]) -> PythonModule {
    let module = super::scan(source, Detail::WithCode);
    let code = Code::of_lines(module.code.as_ref().unwrap().unpack().unwrap().into());
    for (index, statement) in code.statements.iter().enumerate() {
        match statement.kind {
            Kind::Def => drop(python::parameters(&code, index)),
            _ => drop(python::parse(&code, index)),
        }
    }
    module
}

/// Each import as `line: module names`.
fn imports(source: &str) -> Vec<String> {
    let imports = scan(source.as_bytes()).imports;
    imports.iter().map(|import| format!("{}: {}", import.line, import.words)).collect()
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
    let found: Vec<_> = module.imports.iter().map(|import| import.when).collect();
    assert_eq!(found, [OnUse, OnUse, Always]);
}

#[test]
fn python_2_is_read() {
    assert_eq!(imports("print >>f, `a`, ur'\\'', 0777L\nexec 'b'\nimport c"), ["3: c"]);
}

#[test]
fn blocks_grade_the_imports_of_a_module_that_is_not_run() {
    let source = b"class A:\n import a\n def f(): import b\ntry: import c\nexcept: pass\n\
                   if x: import d\nif t.TYPE_CHECKING: import no\nelse: import e\n\
                   if __name__ == '__main__': import no";
    let imports = scan(source).imports;
    let found: Vec<_> =
        imports.iter().map(|it| (it.module(), it.when, it.is_in_function)).collect();
    let expected = [
        ("a", Always, false),
        ("b", OnUse, true),
        ("c", Guarded, false),
        ("d", OnUse, false),
        ("e", OnUse, false),
    ];
    assert_eq!(found, expected);
}

#[test]
fn packing_drops_comments_and_docstrings_but_no_line() {
    let source = b"\"\"\"A\nB\"\"\"\n# c\ndef f(): # d\n  \"\"\"e\"\"\"\n  x = '#', \"\"\"f\"\"\"";
    let packed = scan(source).code.unwrap().unpack().unwrap();
    let expected = "pass\n\n\ndef f(): \n  pass\n  x = '#', \"\"\"f\"\"\"";
    assert_eq!(str::from_utf8(&packed).unwrap(), expected);
}

#[test]
fn calls_that_open_libraries_are_found() {
    let calls = [
        "ctypes.CDLL",
        "PyDLL",
        "ctypes.cdll.LoadLibrary",
        "cffi.FFI().dlopen",
        "torch.ops.load_library",
        "pathfinder.load_nvidia_dynamic_lib",
    ];
    for call in calls {
        assert!(scan(format!("{call}(name)").as_bytes()).opens_libraries, "{call}");
    }
    let source = b"# we no longer call CDLL() here\n'CDLL()'\ndef dlopen(a): windll.LoadLibrary(a)";
    assert!(!scan(source).opens_libraries);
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
            scan(format!("{start}{}: import a", piece.repeat(30_000)).as_bytes());
        }
    }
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
    }
}
