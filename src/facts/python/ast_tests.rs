//! Compares the imports and the calls with those that Python's own parser finds.

use std::collections::BTreeSet;
use std::process::Command;

use serde::Deserialize;

use super::{Code, Expr, Kind, Mistake, Parameter, Stmt, first_mistake, parameters, parse};

/// Prints one `Parsed` for each file that parses. It leaves out what `parse` is not meant to keep:
/// annotations, the header of a `def`, patterns, the fields of f-strings and the cause of a `raise`.
const ORACLE: &str = r#"
import ast, gc, json, os, pathlib, sys, sysconfig, warnings
warnings.simplefilter("ignore")
gc.set_threshold(1_000_000)
root = pathlib.Path(os.environ.get("PYTHON_SOURCES") or sysconfig.get_path("stdlib"))
SKIPPED = {"annotation", "returns", "cause", "pattern", "guard", "type_params"}

def parse(path):
    imports, calls, stack = [], [], [ast.parse(path.read_bytes())]
    while stack:
        node = stack.pop()
        if isinstance(node, ast.Import):
            imports += [[node.lineno, name.name, []] for name in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [name.name for name in node.names if name.name != "*"]
            imports.append([node.lineno, "." * node.level + (node.module or ""), names])
        elif isinstance(node, ast.Call):
            name = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
            calls.append([name, len(node.args) + len(node.keywords)])
        elif isinstance(node, ast.JoinedStr):
            continue
        is_def = isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
        for field, value in ast.iter_fields(node):
            if field not in SKIPPED and not (is_def and field == "args"):
                values = value if isinstance(value, list) else [value]
                stack += [it for it in values if isinstance(it, ast.AST)]
    return {"path": str(path), "imports": imports, "calls": sorted(calls)}

for path in sorted(root.rglob("*.py")):
    if "site-packages" not in path.relative_to(root).parts:
        try:
            print(json.dumps(parse(path)))
        except (SyntaxError, ValueError, RecursionError, OSError):
            pass
"#;

#[derive(Default, Deserialize)]
struct Parsed {
    path: String,
    /// The line, the module and the names.
    imports: BTreeSet<(usize, String, Vec<String>)>,
    /// The last part of each function's name, and the count of its arguments.
    calls: Vec<(String, usize)>,
    #[serde(skip)]
    statements: usize,
    #[serde(skip)]
    unparsed: usize,
}

impl Parsed {
    fn of(source: &[u8]) -> Self {
        let (code, mut parsed) = (Code::split(source), Self::default());
        let (mut line, mut counted_to) = (1, 0);
        for (index, statement) in code.statements.iter().enumerate() {
            let start = statement.span().start;
            line += memchr::memchr_iter(b'\n', &code.source[counted_to..start]).count();
            counted_to = start;
            match statement.kind {
                Kind::Def => parsed.unparsed += usize::from(parameters(&code, index).is_none()),
                Kind::Global | Kind::Case => {}
                _ => parsed.add_statement(line, &parse(&code, index)),
            }
        }
        parsed.statements = code.statements.len();
        parsed.calls.sort();
        parsed
    }

    fn add_statement(&mut self, line: usize, statement: &Stmt) {
        match statement {
            Stmt::Import(imports) => {
                for import in imports {
                    let names = import.names.iter().map(|(name, _)| name.clone()).collect();
                    self.imports.insert((line, import.module.clone(), names));
                }
            }
            Stmt::Assign(targets, value) => self.add(targets.iter().chain([value])),
            Stmt::Annotate(target, value) => self.add(value.iter().chain([target])),
            Stmt::Assert(parts) => self.add(parts),
            Stmt::Augment(one, _, other) | Stmt::For(one, other) => self.add([one, other]),
            Stmt::Expression(one) | Stmt::Return(one) | Stmt::Delete(one) => self.add([one]),
            Stmt::Raise(one) | Stmt::Except(one, _) => self.add(one),
            Stmt::Class(_, bases) => self.add(bases.iter().map(|base| base.value())),
            Stmt::With(items) => self.add(items.iter().flat_map(|it| it.1.iter().chain([&it.0]))),
            Stmt::Unparsed(_) => self.unparsed += 1,
            Stmt::Break | Stmt::Continue | Stmt::Pass => {}
        }
    }

    fn add<'e>(&mut self, expressions: impl IntoIterator<Item = &'e Expr>) {
        let mut pending: Vec<_> = expressions.into_iter().collect();
        while let Some(expression) = pending.pop() {
            use Expr::*;
            match expression {
                Name(_) | None | Bool(_) | Int(_) | Str(_) | Literal | Format(_) => {}
                Tuple(all) | List(all) | Set(all) | Other(all) => pending.extend(all),
                Dict(all) => pending.extend(all.iter().flat_map(|it| it.0.iter().chain([&it.1]))),
                Comprehension(it) => {
                    pending.push(&it.element);
                    for clause in &it.clauses {
                        pending.extend(clause.conditions.iter().chain([&clause.iterable]));
                    }
                }
                Lambda(it) => {
                    pending.push(&it.body);
                    for parameter in &it.parameters {
                        if let Parameter::Named { default, .. } = parameter {
                            pending.extend(default);
                        }
                    }
                }
                Attribute(one, _) | Starred(one) | Not(one) | Walrus(_, one) => pending.push(one),
                Await(one) | Yield(one) => pending.push(one),
                Subscript(one, other) => pending.extend([&**one, other]),
                And(two) | Or(two) | Binary(_, two) => pending.extend(&**two),
                Slice(three) | Conditional(three) => pending.extend(&**three),
                Compare(first, rest) => {
                    pending.extend(rest.iter().map(|it| &it.1).chain([&**first]))
                }
                Call(callee, arguments) => {
                    let name = callee.last_name().unwrap_or_default();
                    self.calls.push((name.to_owned(), arguments.len()));
                    pending.extend(arguments.iter().map(|it| it.value()).chain([&**callee]));
                }
            }
        }
    }
}

/// `PYTHON_SOURCES` names a directory to read instead of the standard library.
#[test]
#[ignore = "needs python3"]
fn imports_and_calls_are_those_that_python_parses() {
    let output = Command::new("python3").args(["-c", ORACLE]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let (mut files, mut imports, mut calls, mut statements, mut unparsed) = (0, 0, 0, 0, 0);
    let mut differences = Vec::new();
    for line in str::from_utf8(&output.stdout).unwrap().lines() {
        let theirs: Parsed = serde_json::from_str(line).unwrap();
        let source = std::fs::read(&theirs.path).unwrap();
        let ours = Parsed::of(&source);
        // A file in another coding is decoded before the parser gets it.
        if let (Ok(_), Some((_, mistake))) =
            (str::from_utf8(&source), first_mistake(&Code::split(&source)))
            && mistake != Mistake::Unparsed
        {
            differences.push(format!("{}: {mistake}", theirs.path));
        }
        for import in ours.imports.symmetric_difference(&theirs.imports) {
            differences.push(format!("{}: only one has {import:?}", theirs.path));
        }
        if ours.unparsed > 0 {
            println!("{}: {} statements are not parsed", theirs.path, ours.unparsed);
        } else if ours.calls != theirs.calls {
            let first = ours.calls.iter().zip(&theirs.calls).find(|(one, other)| one != other);
            differences.push(format!("{}: the calls differ at {first:?}", theirs.path));
        }
        files += 1;
        imports += theirs.imports.len();
        calls += theirs.calls.len();
        statements += ours.statements;
        unparsed += ours.unparsed;
    }
    println!("{files} files, {imports} imports, {calls} calls");
    println!("{unparsed} of {statements} statements are not parsed");
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(unparsed * 10_000 < statements);
}
