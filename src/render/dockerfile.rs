//! Finds the line of a Dockerfile that made a layer, by the build step in the image's history.

use anyhow::{Context, Result};
use parse_dockerfile::{Command, Instruction as Parsed, Keyword, RunInstruction};

use analysis::finding::Finding;
use analysis::report::Report;
use facts::base::secrets;
use facts::image::LayerInfo;

pub struct Dockerfile {
    pub path: String,
    stages: Vec<Stage>,
}

struct Stage {
    name: Option<String>,
    /// The `FROM` that brings in an image, through any earlier stages.
    from_line: usize,
    /// Those that make layers, with those of the stages that it builds on.
    steps: Vec<Instruction>,
}

#[derive(Clone)]
struct Instruction {
    line: usize,
    keyword: String,
    words: Vec<String>,
}

/// The line to blame for each finding of one report.
pub struct Blame<'a> {
    pub path: &'a str,
    report: &'a Report,
    /// One for each platform.
    parts: Vec<Origins>,
}

/// Where the layers of one platform come from.
struct Origins {
    lines: Vec<Option<usize>>,
    from_line: usize,
}

impl Dockerfile {
    pub fn parse(path: String, text: &str) -> Result<Self> {
        let parsed = parse_dockerfile::parse(text).context("it is not a Dockerfile")?;
        let escape = parsed.parser_directives.escape.as_ref().map_or('\\', |it| it.value.value);
        let breaks: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        let line = |keyword: &Keyword| 1 + breaks.partition_point(|&at| at < keyword.span.start);
        let mut stages: Vec<Stage> = Vec::new();
        for stage in parsed.stages() {
            let base = Some(stage.from.image.value.to_lowercase());
            let parent = stages.iter().rfind(|earlier| earlier.name == base);
            let mut steps = parent.map(|parent| parent.steps.clone()).unwrap_or_default();
            for instruction in stage.instructions {
                let (at, keyword, arguments) = match instruction {
                    Parsed::Run(run) => (&run.run, "RUN", command_of(run, escape)),
                    Parsed::Copy(copy) => (&copy.copy, "COPY", copy.dest.value.to_string()),
                    Parsed::Add(add) => (&add.add, "ADD", add.dest.value.to_string()),
                    Parsed::Workdir(workdir) => (&workdir.workdir, "WORKDIR", String::new()),
                    _ => continue,
                };
                steps.extend(Instruction::new(line(at), &format!("{keyword} {arguments}")));
            }
            stages.push(Stage {
                name: stage.from.as_.as_ref().map(|(_, name)| name.value.to_lowercase()),
                from_line: parent.map_or(line(&stage.from.from), |parent| parent.from_line),
                steps,
            });
        }
        Ok(Self { path, stages })
    }

    pub fn blame<'a>(&'a self, report: &'a Report) -> Blame<'a> {
        let parts = report.parts().map(|part| self.origins(&part.layers)).collect();
        Blame { path: &self.path, report, parts }
    }

    /// The image is taken to be the stage that explains most of its layers, as `--target` may choose any.
    fn origins(&self, layers: &[LayerInfo]) -> Origins {
        let of_stage =
            |stage: &Stage| Origins { lines: stage.align(layers), from_line: stage.from_line };
        let best =
            self.stages.iter().map(of_stage).max_by_key(|it| it.lines.iter().flatten().count());
        best.unwrap_or(Origins { lines: Vec::new(), from_line: 1 })
    }
}

impl Blame<'_> {
    /// What no line of the file made comes from the base image.
    pub fn line(&self, finding: &Finding) -> usize {
        let Origins { lines, from_line } = &self.parts[self.report.part_of(finding)];
        let made_by = finding.layer.and_then(|layer| *lines.get(usize::from(layer))?);
        made_by.unwrap_or(*from_line)
    }
}

impl Stage {
    /// From the top down, since the base image's layers may have steps like the file's own.
    fn align(&self, layers: &[LayerInfo]) -> Vec<Option<usize>> {
        let mut left = &self.steps[..];
        let mut line_of = |layer: &LayerInfo| {
            let made = Instruction::of_history(layer.created_by.as_deref()?)?;
            let position = left.iter().rposition(|step| step.explains(&made))?;
            let line = left[position].line;
            left = &left[..position];
            Some(line)
        };
        let mut lines: Vec<_> = layers.iter().rev().map(&mut line_of).collect();
        lines.reverse();
        lines
    }
}

impl Instruction {
    /// Options are dropped, and the JSON form becomes words, as it does in the history.
    fn new(line: usize, text: &str) -> Option<Self> {
        let mut words = text.split_whitespace();
        let keyword = words.next()?.to_uppercase();
        let rest = words.skip_while(|word| word.starts_with("--")).collect::<Vec<_>>().join(" ");
        let rest = serde_json::from_str::<Vec<String>>(&rest).map_or(rest, |list| list.join(" "));
        // The history has lost its secrets, so a line must lose its own to match.
        let rest = secrets::hide(&rest);
        Some(Self { line, keyword, words: rest.split_whitespace().map(str::to_owned).collect() })
    }

    /// BuildKit names the instruction. Docker's old builder and Buildah give a shell command.
    fn of_history(step: &str) -> Option<Self> {
        let step = step.trim_end().trim_end_matches("# buildkit");
        let step =
            step.split_once("#(nop)").map_or(step, |(_, instruction)| instruction).trim_start();
        let is_named =
            ["RUN ", "COPY ", "ADD ", "WORKDIR "].iter().any(|name| step.starts_with(name));
        if is_named { Self::new(0, step) } else { Self::new(0, &format!("RUN {step}")) }
    }

    fn explains(&self, made: &Self) -> bool {
        let is_same_place = |(own, other): (&String, &String)| {
            own.contains('$') || own.trim_end_matches('/') == other.trim_end_matches('/')
        };
        self.keyword == made.keyword
            && match self.keyword.as_str() {
                // The history puts build arguments and the shell before the command.
                // After a here-document it may have the delimiter too.
                "RUN" => {
                    let is_redirected = made.words.iter().any(|word| word.starts_with("<<"));
                    let body = made.words.split_last().filter(|_| is_redirected);
                    made.words.ends_with(&self.words)
                        || body.is_some_and(|(_, body)| body.ends_with(&self.words))
                }
                "WORKDIR" => true,
                _ => self.words.last().zip(made.words.last()).is_some_and(is_same_place),
            }
    }
}

/// The end of a `RUN` as the history has it: on one line, or else the body of its last here-document.
fn command_of(run: &RunInstruction, escape: char) -> String {
    match (&run.arguments, run.here_docs.last()) {
        (_, Some(document)) => document.value.to_string(),
        (Command::Exec(words), None) => {
            words.value.iter().map(|word| &*word.value).collect::<Vec<_>>().join(" ")
        }
        (Command::Shell(text), None) => {
            let lines = text.value.lines().filter(|line| !line.trim_start().starts_with('#'));
            lines.map(|line| line.trim_end().strip_suffix(escape).unwrap_or(line)).collect()
        }
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(dockerfile: &str, steps: &[&str]) -> Vec<Option<usize>> {
        let layer = |step: &&str| LayerInfo {
            created_by: Some((*step).to_owned()),
            ..LayerInfo::default()
        };
        let layers: Vec<_> = steps.iter().map(layer).collect();
        let file = Dockerfile::parse(String::new(), dockerfile).unwrap();
        file.stages.last().unwrap().align(&layers)
    }

    #[test]
    fn the_steps_of_each_builder_are_recognised() {
        let file = "FROM a AS base\nrun --network=none make \\\n  # why\n  install\n\
                    FROM b\nRUN other\nFROM base\nCOPY --from=1 x /opt/\nRUN [\"rm\", \"y\"]\n";
        let expected = [None, Some(2), Some(8), Some(9)];
        let buildkit = [
            "RUN /bin/sh -c make install # buildkit",
            "RUN |1 V=2 /bin/sh -c make   install # buildkit",
            "COPY x /opt/ # buildkit",
            "RUN rm y # buildkit",
        ];
        assert_eq!(lines(file, &buildkit), expected);
        let old = [
            "/bin/sh -c #(nop) ADD file:1a in / ",
            "/bin/sh -c make   install",
            "/bin/sh -c #(nop) COPY file:2b in /opt/ ",
            "rm y",
        ];
        assert_eq!(lines(file, &old), expected);
    }

    #[test]
    fn a_heredoc_holds_no_instructions() {
        let file = "FROM a\nRUN <<EOF\nFROM here\nEOF\nCOPY x /x\n";
        let steps = ["RUN /bin/sh -c FROM here\n # buildkit", "COPY x /x # buildkit"];
        assert_eq!(lines(file, &steps), [Some(2), Some(5)]);
    }
}
