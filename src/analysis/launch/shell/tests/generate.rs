//! Makes random scripts that always end and touch no files.
//!
//! They run the programs `c0`, `c1` and so on, each written once. `q0`, `q1` and `q2` are
//! questions, whose answers the evaluator cannot know.

use fastrand::Rng;

pub const PROGRAMS: usize = 48;
pub const QUESTIONS: usize = 3;

const LITERALS: [&str; 14] = [
    "a", "b", "ab", "x.y.z", "/p/q", "7", "0", "'a b'", "''", "a:b::c", "\"]\"", "'-'", "' a '",
    "B2",
];
const PATTERNS: [&str; 18] = [
    "a",
    "a*",
    "*b",
    "?",
    "[a-z]",
    "[a-z]*",
    "[!a]",
    "[[:digit:]]",
    "[]]",
    "[a-]",
    "*.*",
    "*/",
    "'a*'",
    "\"$A\"",
    "*[[:upper:]]*",
    "\\-",
    "''",
    "[\"a-z\"]",
];

pub struct Generator {
    rng: Rng,
    has_bash: bool,
    programs: usize,
    functions: usize,
    counters: usize,
    loops: usize,
    is_in_function: bool,
}

pub fn script(seed: u64, has_bash: bool) -> String {
    let rng = Rng::with_seed(seed);
    let mut generator = Generator {
        rng,
        has_bash,
        programs: 0,
        functions: 0,
        counters: 0,
        loops: 0,
        is_in_function: false,
    };
    let mut lines = Vec::new();
    if generator.rng.bool() {
        lines.push("set -e".to_owned());
    }
    if has_bash && generator.rng.u8(..4) == 0 {
        lines.push("set -o pipefail".to_owned());
    }
    for _ in 0..generator.rng.usize(..3) {
        generator.is_in_function = true;
        let local = generator.pick(&["", "local A=l; ", "local B; "]);
        let body = generator.list(1);
        lines.push(format!("f{}() {{ {local}{body}; }}", generator.functions));
        generator.functions += 1;
    }
    generator.is_in_function = false;
    for _ in 0..generator.rng.usize(2..7) {
        lines.push(generator.command(2));
    }
    lines.join("\n") + "\n"
}

impl Generator {
    fn pick(&mut self, items: &[&'static str]) -> &'static str {
        items[self.rng.usize(..items.len())]
    }

    fn variable(&mut self) -> &'static str {
        self.pick(&["A", "B", "C"])
    }

    fn word(&mut self) -> String {
        let (name, literal, pattern) =
            (self.variable(), self.pick(&LITERALS), self.pick(&PATTERNS));
        let expansion = match self.rng.usize(..if self.has_bash { 16 } else { 13 }) {
            0..=2 => return literal.to_owned(),
            3 | 4 => format!("${name}"),
            5 => format!(
                "${{{name}{}{}}}",
                self.pick(&[":-", "-", ":+", "+", ":="]),
                self.pick(&["d", "$B", "d e", ""])
            ),
            6 => format!("${{{name}{}{pattern}}}", self.pick(&["#", "##", "%", "%%"])),
            7 => format!("${{#{name}}}"),
            8 => self.pick(&["$1", "$2", "${3:-none}", "$#", "$*"]).to_owned(),
            9 => format!("$(echo {literal})"),
            10 => format!(
                "$(( {} {} {} ))",
                self.rng.u8(..9),
                self.pick(&["+", "-", "*", "<", "=="]),
                self.rng.u8(..9)
            ),
            11 => format!("p${{{name}}}s"),
            12 => format!("$(if {}; then echo y; else printf %s {literal}; fi)", self.question()),
            13 => format!("${{{name}{}b/X}}", self.pick(&["/", "//"])),
            14 => format!("${{{name}:1:2}}"),
            _ => self.pick(&["${L[1]}", "${#L[@]}", "${L[*]}"]).to_owned(),
        };
        if self.rng.u8(..3) == 0 { expansion } else { format!("\"{expansion}\"") }
    }

    fn words(&mut self) -> String {
        let mut words: Vec<_> = (0..self.rng.usize(..3)).map(|_| self.word()).collect();
        if self.rng.u8(..6) == 0 {
            words.push("\"$@\"".to_owned());
        }
        words.join(" ")
    }

    fn program(&mut self) -> String {
        if self.programs == PROGRAMS {
            return ":".to_owned();
        }
        self.programs += 1;
        format!("c{} {}", self.programs - 1, self.words())
    }

    fn question(&mut self) -> String {
        format!("q{}", self.rng.usize(..QUESTIONS))
    }

    fn condition(&mut self) -> String {
        let name = self.variable();
        match self.rng.usize(..if self.has_bash { 10 } else { 9 }) {
            0..=2 => self.question(),
            3 => format!("[ {} \"${name}\" ]", self.pick(&["-n", "-z"])),
            4 => format!("[ \"${name}\" {} {} ]", self.pick(&["=", "!="]), self.pick(&LITERALS)),
            5 => format!("[ $# {} 2 ]", self.pick(&["-eq", "-lt", "-ge"])),
            6 => format!("{}{}", self.pick(&["", "! "]), self.program()),
            7 => format!("{} {} {}", self.question(), self.pick(&["&&", "||"]), self.question()),
            8 => self.call(),
            _ => format!("[[ ${name} == {} || -z $B ]]", self.pick(&PATTERNS)),
        }
    }

    fn call(&mut self) -> String {
        if self.functions == 0 {
            return self.pick(&["true", "false"]).to_owned();
        }
        format!("f{} {}", self.rng.usize(..self.functions), self.words())
    }

    fn jump(&mut self) -> String {
        let code = self.pick(&["", " 0", " 1", " $?", " ${rc:-0}"]);
        match self.rng.u8(..3) {
            0 if self.loops > 0 => self.pick(&["break", "continue"]).to_owned(),
            0 | 1 if self.is_in_function => format!("return{code}"),
            _ => format!("exit{code}"),
        }
    }

    fn list(&mut self, depth: usize) -> String {
        let commands: Vec<_> = (0..self.rng.usize(1..3)).map(|_| self.command(depth)).collect();
        commands.join(self.pick(&["; ", "\n"]))
    }

    fn body(&mut self, depth: usize) -> String {
        self.loops += 1;
        let body = self.list(depth);
        self.loops -= 1;
        body
    }

    /// Commands that cannot leave a loop or a function outside them.
    fn apart(&mut self, depth: usize) -> String {
        let outer = (self.loops, self.is_in_function);
        (self.loops, self.is_in_function) = (0, false);
        let list = self.list(depth);
        (self.loops, self.is_in_function) = outer;
        list
    }

    fn command(&mut self, depth: usize) -> String {
        if depth == 0 || self.rng.bool() {
            return self.simple();
        }
        let depth = depth - 1;
        match self.rng.u8(..11) {
            0 | 1 => format!("if {}; then {}; fi", self.condition(), self.list(depth)),
            2 | 3 => format!(
                "if {}; then {}; else {}; fi",
                self.condition(),
                self.list(depth),
                self.list(depth)
            ),
            4 => format!(
                "for {} in {}; do {}; done",
                self.variable(),
                self.words(),
                self.body(depth)
            ),
            5 => {
                self.counters += 1;
                let i = format!("i{}", self.counters);
                format!(
                    "{i}=0; while [ ${i} -lt 2 ]; do {i}=$(({i} + 1)); {}; done",
                    self.body(depth)
                )
            }
            6 => {
                let (first, second) = (self.pick(&PATTERNS), self.pick(&["*", "b|7", "[!x]*"]));
                format!(
                    "case {} in {first}) {};; {second}) {};; esac",
                    self.word(),
                    self.list(depth),
                    self.list(depth)
                )
            }
            7 => format!("( {} )", self.apart(depth)),
            8 => format!("{}=$( {} )", self.variable(), self.apart(depth)),
            _ => format!(
                "{} {} {{ {}; }}",
                self.condition(),
                self.pick(&["&&", "||"]),
                self.list(depth)
            ),
        }
    }

    fn simple(&mut self) -> String {
        match self.rng.usize(..if self.has_bash { 25 } else { 24 }) {
            0..=5 => self.program(),
            6..=9 => format!("{}={}", self.variable(), self.word()),
            10 => self.call(),
            11 => format!("{} {} {}", self.condition(), self.pick(&["&&", "||"]), self.jump()),
            12 => {
                format!("{} {} {}", self.program(), self.pick(&["&&", "||", "|"]), self.program())
            }
            13 => format!("{}; rc=$?", self.program()),
            14 => format!("{} || rc=$?", self.program()),
            15 => format!(
                "[ ${{rc:-0}} {} 0 ] {} {}",
                self.pick(&["-eq", "-ne"]),
                self.pick(&["&&", "||"]),
                self.jump()
            ),
            16 => format!(
                "{} & {}",
                self.program(),
                self.pick(&["wait", "wait $!", "pid=$!; wait \"$pid\""])
            ),
            17 => format!("set -- {}", self.words()),
            18 => self
                .pick(&[
                    "[ $# -gt 0 ] && shift",
                    "unset A",
                    "IFS=:",
                    "export B",
                    "set +e",
                    "set -e",
                ])
                .to_owned(),
            19 => format!("echo {}", self.word()),
            20 if self.programs < PROGRAMS => {
                format!("{} && exec {}", self.question(), self.program())
            }
            21 => format!("eval '{}=e$1'", self.variable()),
            22 => format!("{}=v {}", self.variable(), self.program()),
            20 | 23 => self.jump(),
            _ => format!("L=({})", self.words()),
        }
    }
}
