//! An open gap in words: what it is, and what would close it.

use super::{OpenGap, Reason, Settlement, Verdict};
use crate::finding::Finding;
use crate::graph::{GapCause, Node};
use facts::base::{secrets, text};

/// A gap as a report has it, once ignores and a baseline have had their say.
#[derive(Clone, Copy)]
pub struct Told<'r> {
    pub gap: &'r OpenGap,
    /// The finding that it stands for.
    pub finding: Option<&'r Finding>,
    /// The user has set the gap or that finding aside, so the gap stops no check.
    pub is_accepted: bool,
}

impl Told<'_> {
    /// Public interface, like a rule's id.
    pub fn kind(&self) -> &'static str {
        match &self.gap.reason {
            Reason::NothingToVerify => "no-entry-point",
            Reason::NoEnvironment => "no-environment",
            Reason::Unbounded(cause) | Reason::FailingChoice { cause, .. } => kind_of(cause),
            Reason::Finding { .. } => "finding",
            Reason::LostFiles { .. } => "lost-file",
            Reason::Unmet { .. } => "unmet-requirement",
            Reason::Unloadable { .. } => "unloadable-file",
        }
    }

    /// "/start.sh:4"
    pub fn place(&self) -> Option<String> {
        let line = self.gap.line.map(|line| format!(":{line}")).unwrap_or_default();
        Some(secrets::hide(&format!("{}{line}", self.gap.file.as_ref()?)))
    }

    pub fn message(&self) -> String {
        secrets::hide(&match &self.gap.reason {
            Reason::NothingToVerify => {
                "the image has no command, and nothing shows what it is for".to_owned()
            }
            Reason::NoEnvironment => {
                "only its GPU code is judged, and not what it needs from its environment".to_owned()
            }
            Reason::Unbounded(cause @ (GapCause::WantedProgram(_) | GapCause::AbsentSource(_))) => {
                cause.to_string()
            }
            Reason::Unbounded(cause) => match self.command() {
                Some(command) => format!("cannot follow {command} further: {cause}"),
                None => cause.to_string(),
            },
            Reason::FailingChoice { cause, choice } => {
                format!("{cause}; behind that lies {choice}, which fails")
            }
            Reason::Finding { .. } => {
                let message = self.finding.map(Finding::message).unwrap_or_default();
                let state =
                    if self.is_accepted { "was set aside" } else { "may be met at the start" };
                format!("a finding {state}: {message}")
            }
            Reason::LostFiles { package, files } => {
                let verb = if files.len() == 1 { "is" } else { "are" };
                format!("the start may use {package}, and its {} {verb} gone", text::list(files, 2))
            }
            Reason::Unmet { package, requirement } => {
                format!("the start may use {package}, and its requirement {requirement} is not met")
            }
            Reason::Unloadable { wanted } => {
                let want =
                    wanted.as_ref().map(|name| format!(" for want of {name}")).unwrap_or_default();
                format!(
                    "compiled code beside it may open or start it, and it cannot be loaded{want}"
                )
            }
        })
    }

    /// The message, after its place if that says more.
    pub fn sentence(&self) -> String {
        let (message, names_file) =
            (self.message(), matches!(self.gap.reason, Reason::Unmet { .. }));
        match self.place() {
            Some(place) if !names_file && !message.contains(&place) => {
                format!("{place}: {message}")
            }
            _ => message,
        }
    }

    /// The option that would close it, or else accept it, as it is typed.
    pub fn option(&self) -> Option<String> {
        let cause = match &self.gap.reason {
            Reason::NothingToVerify => return Some("--entry PROGRAM".to_owned()),
            Reason::NoEnvironment => return None,
            Reason::Unbounded(cause) => cause,
            _ => return self.ignore(),
        };
        match cause.settled_by() {
            Settlement::Program => Some("--entry PROGRAM".to_owned()),
            Settlement::Module => Some("--entry python:MODULE".to_owned()),
            Settlement::Variable(name) => Some(format!("--env {name}=COMMAND")),
            Settlement::Mending => self.ignore(),
        }
    }

    /// The option that accepts it.
    fn ignore(&self) -> Option<String> {
        let what = match &self.gap.reason {
            _ if self.is_accepted => return None,
            Reason::Finding { rule, subject } => format!("{rule}:{subject}"),
            _ => format!("{}:{}", Verdict::Unverified.name(), self.gap.subject()),
        };
        Some(secrets::hide(&format!("--ignore {}", text::shell_word(&what))))
    }

    /// What would close it.
    pub fn settlement(&self) -> String {
        let option = self.option().unwrap_or_default();
        let mending = match &self.gap.reason {
            Reason::NothingToVerify => return format!("name what must work with {option}"),
            Reason::NoEnvironment => return "check an image that has it installed".to_owned(),
            Reason::Unbounded(cause) => match cause {
                GapCause::AbsentDependency(name) | GapCause::WantedProgram(name) => {
                    format!("install {name}")
                }
                GapCause::AbsentSource(file) => {
                    format!("copy {file} into the image, or name it with --mount")
                }
                GapCause::AbsentExtra { extra, .. } => {
                    format!("install its package with [{extra}]")
                }
                GapCause::GivesUp | GapCause::Raises => {
                    "mend what it tests for, or set the variables that it needs with --env"
                        .to_owned()
                }
                GapCause::UnreadConfigMap(_) => "give it to the same audit".to_owned(),
                GapCause::UnsetVariable(_) => return format!("give the command with {option}"),
                _ => return format!("name all that is loaded or run there with {option}"),
            },
            Reason::FailingChoice { choice, .. } => format!("mend {choice} as --verbose shows"),
            Reason::Finding { .. } => "mend it".to_owned(),
            Reason::LostFiles { package, .. } => format!("install {} again", package.name),
            Reason::Unmet { requirement, .. } => format!("install {requirement}"),
            Reason::Unloadable { .. } => "mend it as --verbose shows, or delete it".to_owned(),
        };
        let accepting = self.ignore().map(|option| format!("; or accept that with {option}"));
        secrets::hide(&mending) + &accepting.unwrap_or_default()
    }

    /// The command, if the gap is right behind one.
    fn command(&self) -> Option<&str> {
        match &self.gap.path.iter().nth_back(1)?.node {
            Node::Command(name) | Node::Interpreter(name) if text::is_known(name) => Some(name),
            Node::Command(_) => Some("a command"),
            _ => None,
        }
    }
}

fn kind_of(cause: &GapCause) -> &'static str {
    match cause {
        GapCause::ComputedName
        | GapCause::UnsetVariable(_)
        | GapCause::Mounted(_)
        | GapCause::MadeAtStart
        | GapCause::UnknownOption(_)
        | GapCause::FromHost
        | GapCause::ComputedCommand => "unknown-command",
        GapCause::UnknownSyntax => "unknown-syntax",
        GapCause::PastLimit => "limit",
        GapCause::UnknownVariable(_) | GapCause::UnreadConfigMap(_) => "unknown-environment",
        GapCause::UnreadScript | GapCause::UnreadWork | GapCause::DeferredImports => "not-followed",
        GapCause::UnreachedArgument(_)
        | GapCause::UnreachedModules(_)
        | GapCause::NamedModule(_) => "unreached-code",
        GapCause::ComputedImport | GapCause::ComputedRequire | GapCause::ComputedLibrary => {
            "computed-import"
        }
        GapCause::ComputedCode => "computed-code",
        GapCause::UnfoundImport(_) => "import-not-found",
        GapCause::Framework(_) => "framework",
        GapCause::GivesUp
        | GapCause::Raises
        | GapCause::WantedProgram(_)
        | GapCause::AbsentSource(_)
        | GapCause::DecidingStatus => "early-exit",
        GapCause::AbsentDependency(_) | GapCause::AbsentExtra { .. } => "unmet-requirement",
    }
}
