//! How surely an import happens.

use super::scan;

/// In these sources the name of each module starts with the certainty that it must get, or with
/// `dead` if it must be dropped.
#[track_caller]
fn check(source: &str) {
    let imports = scan(source.as_bytes()).imports;
    let grades = ["always", "asmain", "deferred", "guarded", "dead"];
    let mut graded = 0;
    for import in &imports {
        if let Some(grade) = grades.iter().find(|grade| import.module().starts_with(*grade)) {
            let found = format!("{:?}", import.certainty).to_lowercase();
            assert_eq!(found, *grade, "line {} of\n{source}", import.line);
            graded += 1;
        }
    }
    let live: usize = grades[..4].iter().map(|grade| source.matches(grade).count()).sum();
    assert_eq!(graded, live, "{source}");
}

#[test]
fn class_bodies_and_plain_with_bodies_run() {
    check("class A:\n  import always\n  def f(self):\n    import deferred\n  import always2");
    check("with open(p) as errors, warnings.catch_warnings():\n  x = 1\n  import always");
    check("for a in b:\n  import deferred\nelse:\n  import deferred2\nwhile a: import deferred3");
    check("match a:\n  case 1: import deferred\nmatch = 1\ncase: int = 2\nimport always");
}

#[test]
fn a_handler_that_gives_up_guards_nothing() {
    for end in ["raise", "raise X('a') from e", "sys.exit(1)", "log(); exit(1)", "os._exit(1)"] {
        check(&format!("try:\n  import always, always2\nexcept ImportError as e:\n  {end}"));
    }
    check("try: import always\nexcept:\n  if a: raise A\n  elif b: exit()\n  else: raise");
    check("try: import always\nexcept ImportError: raise\nexcept Exception: pass");
    check("try: import always\nexcept ImportError: raise\nelse: import always2");
    check("try: import always\nfinally: import always2");
}

#[test]
fn a_handler_that_may_go_on_guards() {
    for caught in ["", "Exception", "(A,\n ImportError) as e", "ModuleNotFoundError"] {
        check(&format!("try:\n  import guarded\nexcept {caught}:\n  import deferred"));
    }
    check("try: import guarded\nexcept ImportError:\n  if strict: raise");
    check("try: import guarded\nexcept ImportError, e: pass");
    check("try: import guarded\nexcept* ImportError: pass");
    check("try: import guarded\nexcept ModuleNotFoundError: raise\nexcept ImportError: pass");
    check("try: import guarded\nexcept: pass\nelse: import deferred\nfinally: import always");
    check("try:\n  try: import guarded\n  except ImportError: raise\nexcept Exception: pass");
    check("try:\n  if a: import guarded\n  def f(): import deferred\nexcept: pass");
    check("def f():\n  try: import guarded\n  except:\n    if a: return\n    raise\nf()");
    check("def f():\n  try: import guarded\n  finally: return\nf()");
}

#[test]
fn a_handler_of_other_exceptions_may_skip_the_rest() {
    check("try:\n  import always\n  a.b\n  import deferred\nexcept AttributeError: pass");
    check("try:\n  f()\n  import always\nexcept KeyboardInterrupt: pass");
    check("try: import deferred\nexcept ERRORS: pass");
    check("try: import deferred\nexcept OSError: pass");
}

#[test]
fn context_managers_may_forgive() {
    check("with contextlib.suppress(ImportError):\n  import guarded\nimport always");
    check("from contextlib import suppress as s\nwith a, s(KeyError, Exception): import guarded");
    check("with suppress(KeyError):\n  a[0]\n  import deferred");
    check("with try_import() as t: import deferred\nwith pytest.raises(E): import deferred2");
}

#[test]
fn conditions_are_decided_for_linux() {
    let holds = [
        "sys.platform == 'linux'",
        "'win32' != sys.platform",
        "sys.platform.startswith(('darwin', 'linux'))",
        "sys.platform[:3] != 'win'",
        "os.name in ('posix', other)",
        "sys.platform not in ['win32', 'cygwin']",
        "'linux' in sys.platform",
        "platform.system().lower() == 'linux'",
        "not (os.name == 'nt' and a)",
        "a or (platform.system() == 'Linux')",
        "not typing.TYPE_CHECKING",
        "True",
    ];
    for test in holds {
        check(&format!("if {test}:\n  import always\nelse:\n  import dead"));
        check(&format!("if not ({test}): import dead\nelse: import always"));
    }
    check("from sys import platform as p\nif p == 'win32': import dead");
    check("if TYPE_CHECKING:\n  import dead\nelif a: import deferred\nelse: import deferred2");
    check("if a: pass\nelif os.name == 'posix': import deferred\nelse: import dead");
    check("def f():\n  if os.name == 'nt':\n    import dead");
}

#[test]
fn other_conditions_are_not_decided() {
    let unknown = [
        "sys.version_info >= (3, 8)",
        "sys.platform == 'linux' and a",
        "sys.platform == 'linux2'",
        "platform == 'linux'",
        "self.os.name == 'nt'",
        "(os.name == 'nt') == a",
        "(os.name == 'nt' and a, b)",
        "a if b else c or os.name == 'posix'",
        "os.name in ('nt',) + others",
        "f(os.name == 'nt')",
    ];
    for test in unknown {
        check(&format!("if {test}: import deferred\nelse: import deferred2"));
    }
}

#[test]
fn the_main_block_runs_only_in_a_script() {
    check("if __name__ == '__main__':\n  import asmain\nelse:\n  import deferred");
    check("if '__main__' == __name__ and os.name == 'posix': import asmain");
    check("if __name__ == '__main__' and a: import deferred");
    check("if __name__ != '__main__': import deferred\nelse: import asmain");
}

#[test]
fn only_a_sure_exit_stops_what_follows() {
    check("if a: sys.exit(1)\nsys.path.insert(0, b)\nsys.modules['c'] = d\nimport always");
    check("import always\nif os.name != 'nt':\n  raise ImportError\nimport deferred");
    check("try:\n  raise A\nexcept A: pass\nimport always");
}

#[test]
fn sure_calls_are_followed() {
    let sure =
        ["f()", "x = f()", "sys.exit(f())", "raise SystemExit(f(a or b))", "if f() or a: pass"];
    for call in sure {
        check(&format!("def f():\n  import always\n{call}"));
        check(&format!("def f():\n  import asmain\nif __name__ == '__main__':\n  {call}"));
    }
    check("def a(): b()\ndef b(): return c()\ndef c():\n  import always\n  a()\na()");
    check("def f():\n  def g(): import always\n  g()\nf()");
    check("async def g(): import always\nasync def f(): await g()\nasyncio.run(f())");
    check("def f(): import always\nclass A:\n  def f(self): pass\nf()");
}

#[test]
fn unsure_calls_are_not_followed() {
    let unsure = [
        "a and f()",
        "a or g(f())",
        "x = f() if a else b",
        "x = lambda: f()",
        "[f() for a in b]",
        "assert f()",
        "x: f() = 1",
        "a.f()",
        "a().f()",
        "g(f)",
        "if a: f()",
        "if a: pass\nelif f(): pass",
        "def g(): f()",
    ];
    for call in unsure {
        check(&format!("def f():\n  import deferred\n{call}"));
    }
}

#[test]
fn a_name_that_may_mean_something_else_is_not_followed() {
    let rebindings = [
        "def f(): pass",
        "f = wrap(f)",
        "a, f = b",
        "from a import f",
        "from a import *",
        "for f in a: pass",
        "with a as f: pass",
        "class f: pass",
    ];
    for rebinding in rebindings {
        check(&format!("def f(): import deferred\n{rebinding}\nf()"));
    }
    check("def f(): import deferred\ndef g(f): f()\ng(a)");
    check("@cache\ndef f(): import deferred\nf()");
    check("def g(): open()\ndef f():\n  def open(): import deferred\ng()");
}

#[test]
fn a_called_function_may_stop_early() {
    check("def f():\n  import always\n  if a: return\n  import deferred\nf()");
    check("def f():\n  def g(): return\n  if os.name == 'nt': return\n  import always\nf()");
    check("def f():\n  import deferred\n  x = yield\nf()");
    check("async def f(): import deferred\nf()");
}

#[test]
fn a_guarded_call_guards_the_function() {
    let guarded_call = "try: f()\nexcept ImportError: pass";
    check(&format!("def f(): import guarded\n{guarded_call}"));
    check(&format!("def f(): import always\n{guarded_call}\nf()"));
    check(&format!("def f(): import deferred\n{guarded_call}\nif a: f()"));
    check("def f():\n  try: import guarded\n  except: pass\nf()");
}
