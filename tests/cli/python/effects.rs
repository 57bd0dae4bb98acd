//! Programs that work, though only because of a change that is made where it is not followed.

use std::process::Command;

use super::application;

const PRELUDE: &str = "import asyncio, contextlib, dataclasses, enum, functools, heapq, itertools
import collections, os, re, sys, threading, types
key = os.getcwd()[:0] + 'on'.swapcase().swapcase()
";

/// Each ends with a condition that is true.
const PROGRAMS: &[&str] = &[
    // Stores under a key that is not known.
    "a = {'on': 0}\na[key] = 1\nok = a['on']",
    "a = dict({'on': 0}, **{key: 1})\nok = a['on']",
    "a = {'on': {'b': 0}}\na[key]['b'] = 1\nok = a['on']['b']",
    "on = 0\nglobals()[key] = 1\nok = on",
    "on = 0\nexec('on = 1')\nok = on",
    "a = {'on': types.SimpleNamespace(b=0)}\na[key].b = 1\nok = a['on'].b",
    // Code that is not followed gets hold of something.
    "a = [1, 0]\nheapq.heapify(a)\nok = a[1]",
    "a = types.SimpleNamespace(b=0)\ndef f():\n  a.b = 1\n\
     t = threading.Thread(target=f)\nt.start()\nt.join()\nok = a.b",
    "a = {'b': 0}\nasync def f():\n  a['b'] = 1\n\
     async def g():\n  await asyncio.wait_for(f(), 9)\nasyncio.run(g())\nok = a['b']",
    "if not hasattr(itertools, 'batched'):\n  itertools.batched = 1\nfrom itertools import batched as ok",
    "sys.frozen = True\nok = getattr(sys, 'frozen', False)",
    // Built-in operations raise.
    "try:\n  int(os.environ.get('LOADLINE_RANK'))\n  ok = False\nexcept TypeError:\n  ok = True",
    "try:\n  assert os.name == 'nt'\n  ok = False\nexcept AssertionError:\n  ok = True",
    // Managers swallow.
    "class A:\n  __enter__ = lambda _: 0\n  def __exit__(self, kind, *_):\n    return kind is not None\n\
     with A():\n  import absent\nok = True",
    "quiet = contextlib.suppress(ImportError)\nwith quiet:\n  import absent\nok = True",
    // Order and time matter.
    "ok = sorted([0, 1], key=lambda it: -float(it))[0]",
    "words = iter(['a', 'b'])\nfor _ in words:\n  ok = next(words, None)",
    "a = 1\ndef f(b=a):\n  return b\na = 0\nok = f()",
    "a = [0]\n@functools.cache\ndef f():\n  return a[0]\nf()\na[0] = 1\nf.cache_clear()\nok = f()",
    // Classes.
    "class A(enum.Enum):\n  B: int = 1\nok = list(A)",
    "class A:\n  def __set_name__(self, owner, name):\n    owner.on = 1\nclass B:\n  on = 0\n  a = A()\nok = B.on",
    "ok = re.match(r'a\\>=1', 'a>=1')",
    "def f():\n  a.clear()\n  return 1\na = collections.defaultdict(f)\nok = a['b']",
];

fn script(program: &str) -> String {
    format!("{PRELUDE}{program}\nif not ok:\n  import absent\n")
}

#[test]
fn none_of_them_gets_an_error() {
    let fails = |program: &&&str| !application(&script(program)).check(&[]).errors().is_empty();
    assert_eq!(PROGRAMS.iter().filter(fails).collect::<Vec<_>>(), [&""; 0]);
}

#[test]
#[ignore = "needs python3"]
fn python_fails_on_none_of_them() {
    for program in PROGRAMS {
        let run = Command::new("python3").args(["-I", "-c", &script(program)]).output().unwrap();
        assert!(run.status.success(), "{program}");
    }
}

#[test]
fn a_large_value_at_the_top_of_a_module_is_not_walked_for_ever() {
    let source =
        "import operator\noperator.length_hint([[[[0] * 256] * 256] * 256] * 256)\nimport absent\n";
    application(source).check(&[]).error(super::NO_MODULE, "absent");
}
