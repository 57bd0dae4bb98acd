//! Modules that Python refuses to compile, and valid ones that look as if it might.

use std::process::Command;

use crate::support::*;

const RULE: &str = "syntax-error";

const INVALID: &[(&[u8], &str)] = &[
    (b"\xff\xfei\0m\0p\0o\0r\0t\0 \0o\0s\0\n\0", "UTF-16"),
    (b"name = 'caf\xe9'\n", "not UTF-8"),
    (b"<<<<<<< HEAD\nx = 1\n=======\nx = 2\n>>>>>>> topic\n", "merge conflict"),
    (b"print(1,\nimport gone\n", "bracket"),
    (b"def never():\n    return [1, 2)\n", "bracket"),
    (b"x = 'a\ny = 2\n", "string"),
    (b"<html>404</html>\n", "operator"),
    (b"print 'hello'\n", "Python 2"),
    (b"version https://git-lfs.github.com/spec/v1\n", "two words"),
    (b"if True\n    pass\n", "colon"),
    (b"x = 1\n  y = 2\n", "indented"),
    (b"if True:\n\tx = 1\n        y = 2\n", "indented"),
    (b"def cut_short():\n", "indented"),
    ("print(“a”)\n".as_bytes(), "typographic"),
];

const VALID: &[&[u8]] = &[
    b"# coding: latin-1\nname = 'caf\xe9'\n",
    b"# -*- coding: shift_jis -*-\nname = '\x95\\'\n",
    b"\xef\xbb\xbfx = 1\r\nif x:\r\n\ty = 2\r\n",
    b"x = 1if True else 2\ny = 'a' 'b'\nz = .5; ...\n",
    b"match = case = type = lazy = 1\nmatch match:\n    case case if case: pass\n",
    b"match: int = 1\ncase: str\nprint(*[1] if match else [])\n",
    b"if 1: \\\n  x = 1\nclass A: pass\n",
];

fn running(source: &[u8]) -> Image {
    Image::python().file("/app/main.py", source).cmd(&["python3", "/app/main.py"])
}

#[test]
fn a_script_that_python_refuses() {
    for (source, reason) in INVALID {
        running(source).check(&[]).error(RULE, "/app/main.py").assert_mentions(reason);
    }
}

#[test]
fn a_script_that_python_takes() {
    for source in VALID {
        running(source).check(&[]).assert_empty();
    }
}

#[test]
fn a_statement_that_is_merely_not_understood_is_a_warning() {
    running(b"x = 1 +\n").check(&[]).warning(RULE, "/app/main.py");
}

#[test]
fn only_a_module_that_is_imported_counts() {
    let with = |main: &[u8]| running(main).file("/app/old.py", "print 'a'\n").check(&[]);
    with(b"import old\n").error(RULE, "/app/old.py").assert_mentions("/app/old.py:1");
    with(b"x = 1\n").assert_empty();
}

#[test]
#[ignore = "needs python3"]
fn python_agrees() {
    let invalid = INVALID.iter().map(|(source, _)| (*source, false));
    for (source, is_valid) in invalid.chain(VALID.iter().map(|source| (*source, true))) {
        let file = text_file("");
        std::fs::write(&file, source).unwrap();
        let outcome = Outcome::from(Command::new("python3").arg(&file).output().unwrap());
        let is_refused = ["SyntaxError", "IndentationError", "TabError"]
            .iter()
            .any(|it| outcome.stderr.contains(it));
        assert_eq!(is_refused, !is_valid, "{}: {outcome}", String::from_utf8_lossy(source));
    }
}
