//! The options that say in which forms a report is written, and where.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf, absolute};
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};

use super::output;
use super::user_files::UserFiles;
use crate::render::dockerfile::Dockerfile;
use crate::render::text::Layout;
use crate::render::{github, gitlab, html, json, junit, markdown, sarif, text};
use analysis::report::Report;
use read::source;

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    Junit,
    Markdown,
    Github,
    Gitlab,
    Html,
}

#[derive(Clone)]
struct Output {
    format: Format,
    file: PathBuf,
}

#[derive(Args)]
#[command(next_help_heading = "Reports")]
pub struct ReportArgs {
    /// The form of the report on standard output
    #[arg(long, default_value = "text")]
    format: Format,
    /// Also write the report to a file, such as sarif=loadline.sarif
    #[arg(long, short, value_name = "FORMAT=FILE")]
    output: Vec<Output>,
    /// Point each finding at the line of this file that made its layer
    #[arg(long, value_name = "FILE")]
    dockerfile: Option<PathBuf>,
    /// Also list notes, what is ignored or known, and every file that a finding concerns
    #[arg(long, short)]
    verbose: bool,
}

pub struct Reporter<'a> {
    args: &'a ReportArgs,
    dockerfile: Option<Dockerfile>,
}

impl FromStr for Output {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('=').filter(|(_, file)| !file.is_empty());
        let (format, file) = parts.ok_or("expected FORMAT=FILE, such as html=report.html")?;
        let format = Format::from_str(format, true).map_err(|_| {
            let values = Format::value_variants().iter().filter_map(Format::to_possible_value);
            let names = facts::base::text::list(values.map(|value| value.get_name().to_owned()), 9);
            format!("unknown format `{format}`; there are {names}")
        })?;
        if file == "-" {
            return Err("use --format for standard output".to_owned());
        }
        Ok(Self { format, file: file.into() })
    }
}

impl ReportArgs {
    /// Finds what mistakes it can before minutes go into reading an image.
    pub fn reporter(&self, files: &UserFiles) -> Result<Reporter<'_>> {
        for (position, Output { file, .. }) in self.output.iter().enumerate() {
            let name = file.display();
            let parent = file.parent().filter(|parent| !parent.as_os_str().is_empty());
            ensure!(parent.is_none_or(Path::is_dir), "cannot write {name}: no such directory");
            ensure!(
                self.output[..position]
                    .iter()
                    .all(|earlier| absolute(&earlier.file).ok() != absolute(file).ok()),
                "--output names {name} twice"
            );
        }
        let read =
            |file: &PathBuf| files.parse(file, |text| Dockerfile::parse(relative(file), text));
        Ok(Reporter { args: self, dockerfile: self.dockerfile.as_ref().map(read).transpose()? })
    }
}

/// Code hosts want a path from the repository's root, which is where CI jobs start.
fn relative(file: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    file.strip_prefix(here).unwrap_or(file).display().to_string()
}

/// What tells a file from every other, by whichever name or link it is reached. `-` is standard input.
fn identity(path: &Path) -> Option<(u64, u64)> {
    let path = if path == Path::new("-") { Path::new("/dev/stdin") } else { path };
    let file = fs::metadata(path).ok().filter(|file| file.is_file() || file.is_dir())?;
    Some((file.dev(), file.ino()))
}

/// Whether a file in an image's directory is an earlier JSON report, whole or emptied, and not a part of the image.
fn is_report(file: &Path) -> bool {
    let has_keys = |text: String| {
        text.is_empty() || (text.contains("\"schema_version\"") && text.contains("\"findings\""))
    };
    file.extension().is_some_and(|it| it == "json") && fs::read_to_string(file).is_ok_and(has_keys)
}

impl Reporter<'_> {
    /// Refuses an output that would replace an image, a part of one, or another input. Then
    /// empties the outputs, so that a check which breaks off does not leave an earlier pass behind.
    pub fn claim_outputs<'i>(
        &self,
        images: impl Iterator<Item = &'i str>,
        files: &[PathBuf],
    ) -> Result<()> {
        let images =
            images.filter_map(|it| if it == "-" { Some(it.as_ref()) } else { source::path_of(it) });
        let mut inputs: Vec<&Path> = images.collect();
        inputs.extend(files.iter().map(PathBuf::as_path));
        for Output { file, .. } in &self.args.output {
            // A new file replaces nothing.
            let Ok(real) = file.canonicalize() else { continue };
            for input in &inputs {
                let is_input =
                    |path: &Path| identity(path).is_some() && identity(path) == identity(input);
                let is_part = real.ancestors().skip(1).any(is_input) && !is_report(&real);
                ensure!(
                    !is_input(&real) && !is_part,
                    "--output would overwrite {}, which this check reads; name another file",
                    file.display()
                );
            }
        }
        for Output { file, .. } in self.args.output.iter().filter(|it| it.file.is_file()) {
            fs::write(file, "").with_context(|| format!("cannot write {}", file.display()))?;
        }
        Ok(())
    }

    pub fn write(&self, report: &Report) -> Result<()> {
        output::print(&self.render(report, self.args.format, output::width()))?;
        for Output { format, file } in &self.args.output {
            let content = self.render(report, *format, None);
            fs::write(file, anstream::adapter::strip_str(&content).to_string())
                .with_context(|| format!("cannot write {}", file.display()))?;
        }
        Ok(())
    }

    fn render(&self, report: &Report, format: Format, width: Option<usize>) -> String {
        let (is_verbose, dockerfile) = (self.args.verbose, self.dockerfile.as_ref());
        match format {
            Format::Text => text::render(report, Layout { is_verbose, width }),
            Format::Json => json::render(report),
            Format::Sarif => sarif::render(report, dockerfile),
            Format::Junit => junit::render(report),
            Format::Markdown => markdown::render(report, is_verbose),
            Format::Github => github::render(report, dockerfile, is_verbose),
            Format::Gitlab => gitlab::render(report, dockerfile),
            Format::Html => html::render(report),
        }
    }
}
