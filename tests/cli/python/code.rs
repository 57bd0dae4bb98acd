//! Scripts that want the module `absent`, by what really happens to them.

use std::process::Command;

use super::{NO_MODULE, application};

/// Each gets these first. `unknown` is false, but nothing shows that.
const PRELUDE: &str = "import contextlib, importlib.util, os, platform, sys, typing\n\
                       unknown = os.getpid() < 0\n";

const FAIL: &[&str] = &[
    "import os; import absent",
    "from absent.inner import name",
    "class A:\n  import absent",
    "with open(os.devnull):\n  import absent",
    "for _ in [1]:\n  import absent",
    "importlib.import_module('absent')",
    "__import__('abs' + 'ent')",
    "for name in ('os', 'absent'):\n  importlib.import_module(f'{name}')",
    // The condition is known.
    "if sys.platform.startswith(('darwin', 'linux')):\n  import absent",
    "if platform.system().lower() == 'linux':\n  import absent",
    "if os.name == 'nt':\n  pass\nelse:\n  import absent",
    "if sys.version_info >= (3, 8):\n  import absent",
    "if not typing.TYPE_CHECKING:\n  import absent",
    "if __name__ == '__main__':\n  import absent",
    "import re\nif re.sub(r'(-script\\.pyw|\\.exe)?$', '', 'a') == 'a':\n  import absent",
    "if sys.maxsize > 2**32 and not hasattr(sys, 'pypy_version_info'):\n  import absent",
    "a = {1, 2}\na.difference_update([2])\nif a.isdisjoint([2]) and a.issubset([1]):\n  import absent",
    "WINDOWS = sys.platform == 'win32'\nif unknown or not WINDOWS:\n  import absent",
    "if os.environ.get('LOADLINE_BACK_END', 'a') == 'a':\n  import absent",
    // The failure is not survived.
    "try:\n  import absent\nexcept ImportError:\n  raise",
    "try:\n  import absent\nexcept ImportError as e:\n  raise RuntimeError('no') from e",
    "try:\n  import absent\nexcept Exception:\n  print('no')\n  sys.exit(1)",
    "try:\n  import absent\nexcept KeyError:\n  pass",
    "try:\n  import absent\nfinally:\n  pass",
    "try:\n  import other\nexcept ImportError:\n  import absent",
    "lost = []\nfor name in ('os', 'absent'):\n  try:\n    __import__(name)\n  except ImportError:\n    lost.append(name)\nif lost:\n  raise ImportError",
    "try:\n  import absent\nexcept ImportError:\n  absent = None\nif absent is None:\n  sys.exit(2)",
    "if importlib.util.find_spec('absent') is None:\n  raise SystemExit('no')",
    "if unknown:\n  sys.exit(1)\nimport absent",
    // The call is sure.
    "def f():\n  import absent\nf()",
    "def f(name='absent'):\n  return __import__(name)\ndef g():\n  f()\nsys.exit(g())",
    "class A:\n  def __init__(self):\n    self.go()\n  def go(self):\n    import absent\nA()",
    "import asyncio\nasync def f():\n  import absent\nasync def g():\n  await f()\nasyncio.run(g())",
];

/// They work as they are run here, and fail if they are used in another way.
const MAY_FAIL: &[&str] = &[
    "def f():\n  import absent",
    "if unknown:\n  import absent",
    "for _ in os.environb.get(b'LOADLINE_NONE', b''):\n  import absent",
    "def f():\n  import absent\nunknown and f()",
    "def f():\n  import absent\nlater = lambda: f()",
    "def f():\n  import absent\n  yield\nf()",
    "async def f():\n  import absent\nf().close()",
    "def f():\n  if not unknown:\n    return\n  import absent\nf()",
    "def f():\n  import absent\nf = print\nf()",
    "def skip(f):\n  return print\n@skip\ndef f():\n  import absent\nf()",
    "if not unknown:\n  sys.exit(0)\nimport absent",
];

const WORK: &[&str] = &[
    "'import absent'  # import absent",
    "if typing.TYPE_CHECKING:\n  import absent",
    "if sys.platform == 'win32':\n  import absent",
    "if sys.version_info[0] == 2 or sys.version_info < (3, 8):\n  import absent",
    "if __name__ != '__main__':\n  import absent",
    "if unknown and os.name == 'nt':\n  import absent",
    "try:\n  import absent\nexcept ImportError:\n  import os as absent",
    "try:\n  import os\nexcept ImportError:\n  import absent",
    "try:\n  import absent\nexcept (KeyError, ModuleNotFoundError):\n  pass",
    "try:\n  import other\n  HAS = True\nexcept ImportError:\n  HAS = False\nif HAS:\n  import absent",
    "try:\n  try:\n    import absent\n  except ImportError:\n    raise KeyError\nexcept KeyError:\n  pass",
    "with contextlib.suppress(ImportError):\n  import absent",
    "def f():\n  import absent\ntry:\n  f()\nexcept ImportError:\n  pass",
    "def f():\n  try:\n    import absent\n  except ImportError:\n    return None",
    "if importlib.util.find_spec('absent'):\n  import absent",
    "for name in ('absent', 'os'):\n  try:\n    __import__(name)\n    break\n  except ImportError:\n    pass\nelse:\n  sys.exit(1)",
    "sys.modules['absent'] = os\nimport absent",
    "sys.exit(0)\nimport absent",
];

fn script(source: &str) -> String {
    format!("{PRELUDE}{source}\n")
}

/// The sources whose findings about `absent` do not have these severities.
fn misjudged<'s>(sources: &[&'s str], expected: &[&str]) -> Vec<&'s str> {
    let is_wrong = |source: &&str| {
        let report = application(&script(source)).check(&[]);
        let mut others = report.findings.iter().filter(|it| it.rule != NO_MODULE);
        let severities: Vec<_> = report.findings.iter().map(|it| &it.severity).collect();
        others.next().is_some()
            || severities != expected
            || report.findings.iter().any(|it| it.subject != "absent")
    };
    sources.iter().copied().filter(is_wrong).collect()
}

#[test]
fn an_import_that_is_sure_to_end_the_program_is_an_error() {
    assert_eq!(misjudged(FAIL, &["error"]), [""; 0]);
}

#[test]
fn an_import_that_may_be_reached_is_a_warning() {
    assert_eq!(misjudged(MAY_FAIL, &["warning"]), [""; 0]);
}

#[test]
fn an_import_that_is_skipped_or_survived_is_no_finding() {
    assert_eq!(misjudged(WORK, &[]), [""; 0]);
}

#[test]
#[ignore = "needs python3"]
fn python_fails_on_just_those_scripts() {
    for (sources, works) in [(FAIL, false), (MAY_FAIL, true), (WORK, true)] {
        for source in sources {
            let run = |stand_in: &str| {
                let code = format!("{stand_in}{}", script(source));
                Command::new("python3").args(["-I", "-c", &code]).output().unwrap()
            };
            assert_eq!(run("").status.success(), works, "{source}");
            if !works && !source.contains("absent.inner") {
                let mended = run("import os, sys; sys.modules['absent'] = os\n");
                assert!(mended.status.success(), "{source}");
            }
        }
    }
}

#[test]
fn code_that_would_never_end_does() {
    let doubling = "a = 'a'\nb = [a]\n".to_owned() + &"a += a\nb += b\nb = [b, b]\n".repeat(80);
    let calls: String =
        (0..200).map(|n| format!("def f{n}():\n f{0}(); f{0}()\n", n + 1)).collect();
    let loops = "r = 'a b c d e f g h i j'.split()\n";
    let nested: String = (0..40).map(|n| " ".repeat(n) + "for a in r:\n").collect();
    for source in [
        doubling,
        calls + "f0()\n",
        format!("{loops}{nested}{}pass\n", " ".repeat(40)),
        "def f():\n  f()\nwhile unknown:\n  f()\n".to_owned(),
    ] {
        application(&script(&format!("{source}import absent")))
            .check(&[])
            .error(NO_MODULE, "absent");
    }
}
