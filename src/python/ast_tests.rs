//! Compares the imports with those that Python's own parser finds.

use std::collections::BTreeSet;
use std::process::Command;

use serde::Deserialize;

use super::scan;

/// Prints one `Parsed` for each file that parses. Python itself evaluates the platform tests.
const ORACLE: &str = r#"
import ast, gc, json, os, pathlib, platform, re, sys, sysconfig, warnings
warnings.simplefilter("ignore")
gc.set_threshold(1_000_000)
root = pathlib.Path(os.environ.get("PYTHON_SOURCES") or sysconfig.get_path("stdlib"))
MODULES = {"sys": sys, "os": os, "platform": platform}

def truth(test, known):
    if isinstance(test, ast.BoolOp):
        values = [truth(value, known) for value in test.values]
        decisive = isinstance(test.op, ast.Or)
        return decisive if decisive in values else None if None in values else not decisive
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        value = truth(test.operand, known)
        return None if value is None else not value
    if isinstance(test, ast.Constant):
        return bool(test.value)
    text = ast.unparse(test)
    if text.endswith("TYPE_CHECKING"):
        return False
    calls = [ast.unparse(n.func) for n in ast.walk(test) if isinstance(n, ast.Call)]
    harmless = r"(^|platform\.)system$|\.(startswith|endswith|lower|upper)$"
    if re.search("platform|name|system", text) and all(re.search(harmless, c) for c in calls):
        try:
            return bool(eval(text, {"__builtins__": {}, **known}))
        except Exception:
            return None

def children(node, with_expressions=False):
    if with_expressions:
        return ast.iter_child_nodes(node)
    blocks = ["body", "orelse", "handlers", "finalbody", "cases"]
    return [child for block in blocks for child in getattr(node, block, [])]

def parse(path):
    source = path.read_bytes()
    tree = ast.parse(source)
    may_call = re.search(b"import_module|__import__|run_module", source)
    known = dict(MODULES)
    statements = [tree]
    for node in statements:
        statements += children(node)
        for name in node.names if isinstance(node, (ast.Import, ast.ImportFrom)) else []:
            real = (getattr(node, "module", None), name.name)
            if isinstance(node, ast.Import) and name.name in MODULES:
                known[name.asname or name.name] = MODULES[name.name]
            elif real in [("sys", "platform"), ("os", "name"), ("platform", "system")]:
                known[name.asname or name.name] = getattr(MODULES[real[0]], real[1])
    found = {"path": str(path), "live": [], "dead": [], "call_lines": []}
    stack = [(tree, "live")]
    while stack:
        node, state = stack.pop()
        if isinstance(node, ast.Import):
            found[state] += [[node.lineno, 0, name.name, []] for name in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [name.name for name in node.names if name.name != "*"]
            found[state].append([node.lineno, node.level, node.module or "", names])
        elif isinstance(node, ast.Call):
            arguments = node.args[:1] + [keyword.value for keyword in node.keywords]
            if any(isinstance(a, (ast.Constant, ast.JoinedStr)) for a in arguments):
                if re.search("import|run_module", ast.unparse(node.func)):
                    found["call_lines"].append(node.lineno)
        dead = set()
        if isinstance(node, ast.If):
            dead = set({True: node.orelse, False: node.body, None: []}[truth(node.test, known)])
        stack += [(n, "dead" if n in dead else state) for n in children(node, may_call)]
    return found

for path in sorted(root.rglob("*.py")):
    if "site-packages" not in path.relative_to(root).parts:
        try:
            print(json.dumps(parse(path)))
        except (SyntaxError, ValueError, RecursionError, OSError):
            pass
"#;

/// The line, the level, the module and the names.
type Row = (u32, usize, String, Vec<String>);

#[derive(Deserialize)]
struct Parsed {
    path: String,
    live: BTreeSet<Row>,
    /// In a branch that does not run on Linux.
    dead: BTreeSet<Row>,
    /// The lines of calls that may import a literal name.
    call_lines: BTreeSet<u32>,
}

/// `PYTHON_SOURCES` names a directory to read instead of the standard library.
#[test]
#[ignore = "needs python3"]
fn imports_are_those_that_python_parses() {
    let output = Command::new("python3").args(["-c", ORACLE]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let (mut files, mut imports, mut dropped, mut calls) = (0, 0, 0, 0);
    let mut differences = Vec::new();
    for line in str::from_utf8(&output.stdout).unwrap().lines() {
        let parsed: Parsed = serde_json::from_str(line).unwrap();
        let module = scan(&std::fs::read(&parsed.path).unwrap());
        let mut found: BTreeSet<Row> = BTreeSet::new();
        for import in &module.imports {
            let names = import.names().map(str::to_owned).collect();
            found.insert((import.line, import.level(), import.module().to_owned(), names));
        }
        for row in parsed.live.difference(&found) {
            differences.push(format!("{}: missed {row:?}", parsed.path));
        }
        for row in found.difference(&parsed.live).filter(|row| !parsed.dead.contains(row)) {
            if parsed.call_lines.contains(&row.0) {
                calls += 1;
            } else {
                differences.push(format!("{}: made up {row:?}", parsed.path));
            }
        }
        files += 1;
        imports += parsed.live.len() + parsed.dead.len();
        dropped += parsed.dead.difference(&found).count();
    }
    println!("{files} files, {imports} imports, {dropped} dropped as dead, {calls} literal calls");
    assert!(files > 0);
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
