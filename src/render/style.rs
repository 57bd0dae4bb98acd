//! Text for a terminal. The output stream strips the colours where they are not wanted.

use anstyle::{AnsiColor, Style};

use analysis::graph::Severity;
use analysis::verdict::Verdict;
use facts::base::text;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();

pub fn of(severity: Severity) -> Style {
    match severity {
        Severity::Error => AnsiColor::Red.on_default().bold(),
        Severity::Warning => AnsiColor::Yellow.on_default().bold(),
        Severity::Note => AnsiColor::Cyan.on_default().bold(),
    }
}

pub fn of_verdict(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Verified => GOOD.bold(),
        Verdict::Unverified => of(Severity::Warning),
        Verdict::Fails => of(Severity::Error),
    }
}

/// All text passes through `push`, so nothing from an image can act on the terminal.
#[derive(Default)]
pub struct Page {
    out: String,
    /// Without one, lines are left whole for `grep`.
    width: Option<usize>,
}

impl Page {
    const LABEL_WIDTH: usize = 11;

    pub fn new(width: Option<usize>) -> Self {
        Self { out: String::new(), width }
    }

    pub fn push(&mut self, style: Style, content: &str) -> &mut Self {
        self.out += &format!("{style}{}{style:#}", text::inert(content));
        self
    }

    pub fn line(&mut self, style: Style, content: &str) {
        self.push(style, content).out.push('\n');
    }

    /// Continues a line on which `used` columns are taken; later lines start at `indent`.
    pub fn paragraph(&mut self, style: Style, content: &str, used: usize, indent: usize) {
        let (content, taken, margin) = (text::inert(content), " ".repeat(used), " ".repeat(indent));
        let options = textwrap::Options::new(self.width.unwrap_or(usize::MAX / 2))
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .initial_indent(&taken)
            .subsequent_indent(&margin);
        for (number, line) in textwrap::wrap(&content, options).iter().enumerate() {
            self.line(style, if number == 0 { line.get(used..).unwrap_or_default() } else { line });
        }
    }

    pub fn field(&mut self, indent: usize, label: &str, style: Style, value: &str) {
        let label = format!("{:indent$}{label:<width$} ", "", width = Self::LABEL_WIDTH - 1);
        self.push(DIM, &label).paragraph(style, value, label.len(), indent + Self::LABEL_WIDTH);
    }

    /// Under the values of fields, and never wrapped, so that it can be pasted.
    pub fn literal(&mut self, indent: usize, style: Style, content: &str) {
        self.push(PLAIN, &" ".repeat(indent + Self::LABEL_WIDTH)).line(style, content);
    }

    pub fn finish(self) -> String {
        self.out
    }
}
