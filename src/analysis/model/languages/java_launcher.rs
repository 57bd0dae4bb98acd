//! Java's command line, with its argument files and the variables that hold more options.

use std::collections::VecDeque;

use super::command_line::{CommandLine, syntax};
use super::invocation::Invocation;
use super::words;
use crate::launch::Sought;
use crate::tables::Interpreter;
use facts::base::text::is_known;
use facts::code::Language;

/// The first release with argument files and `JDK_JAVA_OPTIONS`.
const FIRST_WITH_FILES: u32 = 9;

/// What the virtual machine is started with.
#[derive(Default)]
pub struct Launch {
    /// The main class, or the JAR.
    pub main: String,
    pub is_jar: bool,
    pub class_path: Option<String>,
    /// A class path that is set after the launcher's, and so even replaces the JAR.
    pub final_class_path: Option<String>,
    pub boot_paths: Vec<String>,
    pub agents: Vec<String>,
}

impl Launch {
    /// `None` if it is not known what is run.
    pub fn read(invocation: &mut Invocation, release: Option<u32>) -> Option<Self> {
        let (row, environ) = (invocation.row, invocation.environ);
        let variable = |name| words::of_variable(Language::Java, environ.var(name));
        let mut launch = Self::default();
        // The launcher always sets a class path after these, so theirs is lost.
        for option in variable("JAVA_TOOL_OPTIONS") {
            launch.add_machine_option(&option);
        }
        let mut given = Vec::new();
        let expands = release.is_none_or(|release| release >= FIRST_WITH_FILES);
        if expands {
            given = CommandLine::words_of_variables(row, environ);
        }
        given.extend(invocation.line.arguments.iter().cloned());
        let mut words = Words { given: given.into(), from_file: VecDeque::new(), expands };
        launch.main = loop {
            let word = words.next(invocation)?;
            if !word.starts_with('-') {
                if is_known(&word) {
                    break word;
                }
                // In `java $OPTIONS -jar app.jar`, it can only be more options.
                if words.given.iter().any(|later| names_code(row, later)) {
                    continue;
                }
                return None;
            }
            let (name, value) = match word.split_once('=') {
                Some((name, value)) if word.starts_with("--") => (name, Some(value.to_owned())),
                _ => (&word[..], None),
            };
            let is_in = |list: &[String]| list.iter().any(|option| option == name);
            if is_in(&row.unfollowed_options) || name.starts_with("-XX:VMOptionsFile=") {
                return None;
            } else if is_in(&row.script_options) {
                launch.is_jar = true;
            } else if syntax(row).takes_value(name) {
                let value = value.or_else(|| words.next(invocation))?;
                if is_in(&row.path_options) {
                    launch.class_path = Some(value);
                }
            } else if name == "--disable-@files" {
                words.expands = false;
            } else if let Some(list) = launch.add_machine_option(&word) {
                launch.class_path = Some(list);
            }
        };
        for option in variable("_JAVA_OPTIONS") {
            if let Some(list) = launch.add_machine_option(&option) {
                launch.final_class_path = Some(list);
            }
        }
        Some(launch)
    }

    /// Returns the class path that the option sets, if it sets one.
    fn add_machine_option(&mut self, option: &str) -> Option<String> {
        if let Some(agent) = option.strip_prefix("-javaagent:") {
            self.agents.push(agent.split_once('=').map_or(agent, |(jar, _)| jar).to_owned());
        }
        // Java 8 can also put classes before its own.
        for start in ["-Xbootclasspath/a:", "-Xbootclasspath/p:"] {
            self.boot_paths.extend(option.strip_prefix(start).map(str::to_owned));
        }
        option.strip_prefix("-Djava.class.path=").map(str::to_owned)
    }
}

fn names_code(row: &Interpreter, word: &str) -> bool {
    row.script_options.iter().chain(&row.path_options).any(|option| option == word)
}

/// The arguments that are left. A file is only opened once it is next, as none after the main class is.
struct Words {
    given: VecDeque<String>,
    /// An `@` means nothing in these.
    from_file: VecDeque<String>,
    expands: bool,
}

impl Words {
    /// `None` at the end, and at a file that is absent or was not kept.
    fn next(&mut self, invocation: &mut Invocation) -> Option<String> {
        while self.from_file.is_empty() {
            let word = self.given.pop_front()?;
            let name = word.strip_prefix('@').unwrap_or_default();
            if name.is_empty() || !self.expands {
                return Some(word);
            } else if name.starts_with('@') {
                return Some(name.to_owned());
            }
            let file = invocation.option_file(name)?;
            // A mount or an earlier command may put other words there.
            if invocation.doubt_of_absence(std::slice::from_ref(&file), Sought::Installed).is_some()
            {
                return None;
            }
            self.from_file = words::of_argument_file(invocation.tree.text(&file)?).into();
        }
        self.from_file.pop_front()
    }
}
