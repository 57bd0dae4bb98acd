//! Names, keywords and syntax that code is sure to use, and that are not there.

use std::collections::BTreeMap;
use std::process::Command;

use super::twins::{Twins, assert_judged, assert_real};
use super::{NO_MODULE, application};
use crate::support::*;

const ATTRIBUTES: Twins = Twins {
    files: &[
        (
            "zoo/__init__.py",
            "import sys
from . import jit
if sys.version_info >= (3, 99):
    Later = 1
else:
    Earlier = 1
for name in ['a', 'b']:
    globals()['made_' + name] = 1
try:
    from .plots import draw
except ImportError:
    pass
",
        ),
        ("zoo/jit.py", "def trace(it):\n  return it\n"),
        ("zoo/plots.py", "import absent\ndraw = 1\n"),
    ],
    programs: &[
        ("import zoo\nzoo.jit.trace(zoo.Earlier + zoo.made_a)", ""),
        ("import zoo\nif hasattr(zoo.jit, 'script'):\n  zoo.jit.script", ""),
        ("import zoo\ngetattr(zoo.jit, 'script', None)", ""),
        ("import zoo\ntry:\n  zoo.jit.script\nexcept AttributeError:\n  pass", ""),
        ("import zoo\nzoo.jit.script = 1\nzoo.jit.script", ""),
        ("from __future__ import annotations\nimport zoo\ndef f(a: zoo.Later):\n  pass", ""),
        ("import zoo\nzoo.jit.script(1)", "script"),
        ("import zoo\n@zoo.jit.script\ndef f():\n  pass", "script"),
        ("import zoo\nclass A(zoo.jit.Module):\n  pass", "Module"),
        ("import zoo\ndef f(a: zoo.jit.Module):\n  pass", "Module"),
        ("from zoo import Later", "Later"),
    ],
};

const KEYWORDS: Twins = Twins {
    files: &[(
        "zoo/__init__.py",
        "import functools
class Client:
    def __init__(self, *, proxy=None):
        pass
class Wrapper(Client):
    def __init__(self, **options):
        super().__init__(**options)
def renames(function):
    @functools.wraps(function)
    def inner(**options):
        return function(proxy=options.get('proxies'))
    return inner
@renames
def get(proxy):
    pass
def post(url, **options):
    pass
",
    )],
    programs: &[
        ("import zoo\nzoo.Client(proxy=1), zoo.Wrapper(proxy=1)", ""),
        ("import zoo\nzoo.get(proxies=1), zoo.post('', proxies=1)", ""),
        ("import zoo\ntry:\n  zoo.Client(proxies=1)\nexcept TypeError:\n  pass", ""),
        ("import zoo\nzoo.Client(proxies=1)", "Client"),
        ("import zoo\nclass Own(zoo.Client):\n  pass\nOwn(proxies=1)", "Client"),
    ],
};

const RECORDS: Twins = Twins {
    files: &[
        ("zoo/__init__.py", "#\n"),
        ("zoo/bad.py", "import absent\n"),
        ("zoo-1.0.dist-info/entry_points.txt", "[zoo.good]\na = zoo\n[zoo.bad]\nb = zoo.bad\n"),
    ],
    programs: &[
        ("from importlib.metadata import version\nassert version('zoo') == '1.0'", ""),
        ("from importlib.metadata import version\nversion('absent')", "absent"),
        (
            "import importlib.metadata as m\ntry:\n  m.version('absent')\nexcept ImportError:\n  pass",
            "",
        ),
        (
            "import importlib.metadata as m\n[it.load() for it in m.entry_points(group='zoo.good')]",
            "",
        ),
        (
            "import importlib.metadata as m\nfor it in m.entry_points(group='zoo.bad'):\n  it.load()",
            "absent",
        ),
    ],
};

#[test]
fn a_modules_attribute_must_be_there() {
    assert_judged(&ATTRIBUTES);
}

#[test]
fn a_name_that_a_swallowed_failure_left_unbound_is_blamed_on_that() {
    let programs = &[("from zoo import draw", "absent"), ("import zoo\nzoo.draw", "absent")];
    assert_judged(&Twins { programs, ..ATTRIBUTES });
}

#[test]
fn a_known_function_must_take_the_keyword() {
    assert_judged(&KEYWORDS);
}

#[test]
fn versions_and_entry_points_come_from_the_records() {
    assert_judged(&RECORDS);
}

#[test]
#[ignore = "needs python3"]
fn python_fails_on_just_those_programs() {
    assert_real(&[&ATTRIBUTES, &KEYWORDS, &RECORDS]);
}

#[test]
fn the_standard_library_must_have_the_name() {
    application("import itertools\nitertools.pairwise([])\n").check(&[]).assert_empty();
    let report = application("from itertools import batched\n").check(&[]);
    report.error(NO_MODULE, "itertools.batched").assert_fix("Python");
    let guarded = "import itertools, sys\nif sys.version_info >= (3, 12):\n  itertools.batched\n";
    application(guarded).check(&[]).assert_empty();
}

#[test]
fn this_python_must_know_the_syntax() {
    for source in ["type Pair = int", "def first[T](a):\n  pass", "f'{a['b']}'", "lazy import os"] {
        application(source).check(&[]).error_of("syntax-error").assert_fix("Python 3.1");
    }
    for source in ["type = 1", "f'{a[\"b\"]}'", "match a:\n  case 1:\n    pass", "lazy = 1"] {
        application(source).check(&[]).assert_empty();
    }
}

#[test]
#[ignore = "needs python3, for its argparse"]
fn the_arguments_decide_what_is_imported() {
    let code = "import argparse, json, os, shutil, sys, locale
root = os.path.dirname(os.__file__) + '/'
files = [getattr(it, '__file__', '') for it in sys.modules.values()]
print(json.dumps({it[len(root):]: open(it).read() for it in files if it.startswith(root) and it.endswith('.py')}))";
    let printed = tool(Command::new("python3").args(["-I", "-S", "-c", code]));
    let library: BTreeMap<String, String> = serde_json::from_str(&printed).unwrap();
    let source = "import argparse
parser = argparse.ArgumentParser()
parser.add_argument('--fast', action='store_true')
parser.add_argument('--engine', default='plain')
def train(options):
    import absent
parser.add_subparsers().add_parser('train').set_defaults(work=train)
options = parser.parse_args()
if hasattr(options, 'work'):
    options.work(options)
if options.fast or options.engine != 'plain':
    import absent
";
    let mut image = application(source);
    for (file, text) in library {
        image = image.file(&format!("/usr/local/lib/python3.11/{file}"), text);
    }
    let with =
        |words: &[&str]| image.clone().cmd(&[&["python3", "main.py"], words].concat()).check(&[]);
    // The function that was not chosen is still there to be called.
    with(&[]).warning(NO_MODULE, "absent");
    with(&["--engine", "plain"]).warning(NO_MODULE, "absent");
    with(&["train"]).error(NO_MODULE, "absent");
    with(&["--fast"]).error(NO_MODULE, "absent");
    with(&["--engine=quick"]).error(NO_MODULE, "absent");
}

#[test]
fn a_directory_of_tests_may_hold_what_an_application_imports() {
    let zoo =
        Wheel::new("zoo", "1").file("zoo/__init__.py", "#\n").file("zoo/tests/__init__.py", "#\n");
    let zoo = zoo
        .file("zoo/tests/drift.py", "from zoo import gone\n")
        .file("zoo/tests/test_a.py", "import zoo\n");
    let with = |source: &str| application(source).wheel(zoo.clone()).check(&[]);
    with("import zoo.tests.drift\n").error(NO_MODULE, "zoo.gone");
    with("import zoo.tests.test_a\n").assert_verdict("unverified");
}
