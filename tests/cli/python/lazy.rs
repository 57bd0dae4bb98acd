//! Packages that import a module when one of its names is first asked for.

use super::twins::{Twins, assert_judged, assert_real};
use super::{NO_MODULE, application};
use crate::support::*;

const GOOD: (&str, &str) = ("zoo/good.py", "def load():\n  pass\n");
const BAD: (&str, &str) = ("zoo/bad.py", "import absent\ndef train():\n  pass\n");
const PROGRAMS: &[(&str, &str)] = &[
    ("import zoo", ""),
    ("from zoo import load\nload()", ""),
    ("import zoo\nassert not hasattr(zoo, 'gone')", ""),
    ("import zoo\ntry:\n  zoo.train\nexcept ImportError:\n  pass", ""),
    ("from zoo import train", "absent"),
    ("import zoo\nzoo.train()", "absent"),
    ("from zoo import gone", "gone"),
    ("import zoo\nzoo.gone()", "gone"),
];

/// As huggingface_hub and SciPy are.
const BY_FUNCTION: Twins = Twins {
    files: &[
        (
            "zoo/__init__.py",
            "import importlib
def attach(package, table):
    homes = {name: home for home, names in table.items() for name in names}
    def getter(name):
        if name in homes:
            return getattr(importlib.import_module(f'{package}.{homes[name]}'), name)
        raise AttributeError(name)
    return getter, list(homes)
__getattr__, __all__ = attach(__name__, {'good': ['load'], 'bad': ['train']})
",
        ),
        GOOD,
        BAD,
    ],
    programs: PROGRAMS,
};

/// As diffusers is.
const BY_OBJECT: Twins = Twins {
    files: &[
        (
            "zoo/__init__.py",
            "import importlib, sys, types
class Lazy(types.ModuleType):
    def __init__(self, name, homes):
        super().__init__(name)
        self.__path__ = __path__
        self.homes = homes
    def __getattr__(self, name):
        if name not in self.homes:
            raise AttributeError(name)
        return getattr(importlib.import_module('.' + self.homes[name], self.__name__), name)
sys.modules[__name__] = Lazy(__name__, {'load': 'good', 'train': 'bad'})
",
        ),
        GOOD,
        BAD,
    ],
    programs: PROGRAMS,
};

/// As transformers is, whose table comes from a scan of its own files.
const BY_DECLARATION: Twins = Twins {
    files: &[
        (
            "zoo/__init__.py",
            "import importlib, os, typing
if typing.TYPE_CHECKING:
    from .good import load
    from .bad import train
def __getattr__(name):
    for file in os.listdir(__path__[0]):
        if file.endswith('d.py') and f'def {name}' in open(f'{__path__[0]}/{file}').read():
            return getattr(importlib.import_module('zoo.' + file[:-3]), name)
    raise AttributeError(name)
",
        ),
        GOOD,
        BAD,
    ],
    programs: PROGRAMS.split_at(6).0,
};

/// As cuda-core is, which has a subpackage for each release of CUDA.
const BY_COPY: Twins = Twins {
    files: &[
        (
            "zoo/__init__.py",
            "import importlib
globals().update(importlib.import_module('.new', __package__).__dict__)
from zoo import good
",
        ),
        ("zoo/new/__init__.py", "#\n"),
        ("zoo/new/good.py", "#\n"),
        ("zoo/new/bad.py", "import absent\n"),
    ],
    programs: &[("import zoo", ""), ("import zoo.bad", "absent")],
};

/// As `gi.repository` is.
const BY_HOOK: Twins = Twins {
    files: &[(
        "zoo/__init__.py",
        "import importlib.machinery, sys
class Finder:
    def find_spec(self, name, *_):
        if name.startswith('zoo.'):
            return importlib.machinery.ModuleSpec(name, None, is_package=True)
sys.meta_path.append(Finder())
",
    )],
    programs: &[("from zoo import Pango", "")],
};

#[test]
fn a_hook_serves_names_with_capitals() {
    assert_judged(&BY_HOOK);
}

#[test]
fn a_function_of_the_module_serves_its_names() {
    assert_judged(&BY_FUNCTION);
}

#[test]
fn an_object_takes_the_modules_place() {
    assert_judged(&BY_OBJECT);
}

#[test]
fn declarations_tell_what_the_code_does_not() {
    assert_judged(&BY_DECLARATION);
}

#[test]
fn a_package_takes_over_the_path_of_another() {
    assert_judged(&BY_COPY);
}

#[test]
#[ignore = "needs python3"]
fn python_fails_on_just_those_programs() {
    assert_real(&[&BY_FUNCTION, &BY_OBJECT, &BY_DECLARATION, &BY_COPY, &BY_HOOK]);
}

#[test]
fn the_stub_of_lazy_loader_is_the_list_of_names() {
    let init = "import lazy_loader\n__getattr__ = lazy_loader.attach_stub(__name__, __file__)\n";
    let zoo = Wheel::new("zoo", "1")
        .file("zoo/__init__.py", init)
        .file("zoo/__init__.pyi", "from .good import load\nfrom .bad import train\n")
        .file(GOOD.0, GOOD.1)
        .file(BAD.0, BAD.1);
    let loader = Wheel::new("lazy-loader", "1").file("lazy_loader.py", "attach_stub = make()\n");
    let with =
        |source: &str| application(source).wheel(zoo.clone()).wheel(loader.clone()).check(&[]);
    with("from zoo import load\n").assert_quiet();
    with("from zoo import train\n").error(NO_MODULE, "absent");
    with("from zoo import gone\n").error(NO_MODULE, "zoo.gone");
}
