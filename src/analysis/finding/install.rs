//! The commands that install packages. Each runs as root in a build, and asks no questions.

use facts::base::path;
use facts::base::text::{list, shell_word};
use facts::packages::Package;

const APT_UPDATE: &str = "apt-get update";
/// Without the variable, a package such as tzdata waits for an answer.
const APT_INSTALL: &str =
    "DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Install {
    pub installer: Installer,
    pub action: Action,
    /// As the installer takes them, with their pins.
    pub packages: Vec<String>,
    /// Why the command does not work in the image as it is.
    pub hindrance: Option<Hindrance>,
}

/// In the order in which they are run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Installer {
    Apt,
    /// It is given sonames and commands, and `apt-file` finds their packages.
    AptByFile,
    Apk,
    /// `dnf`, or another program that takes the same arguments.
    Rpm(&'static str),
    Zypper,
    Conda {
        program: String,
        prefix: String,
        channel: Option<String>,
    },
    Pip {
        interpreter: String,
        pip: Pip,
        /// The distribution keeps pip from this Python unless it is told otherwise (PEP 668).
        is_managed: bool,
        /// A directory outside of the interpreter's sites, whose copies come first.
        target: Option<String>,
    },
}

/// Where an interpreter gets its pip from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pip {
    Own,
    Ensurepip,
    /// The path of `uv`.
    Uv(String),
    /// The pip of this other interpreter.
    Borrowed(String),
    /// Debian leaves `ensurepip` out, and has pip as a package.
    Debians,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Remove,
    Add,
    /// The latest releases are wanted, though others are installed.
    Upgrade,
    /// The package is installed, and its files are to be put back.
    Again,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
pub enum Hindrance {
    #[display("after adding NVIDIA's repository")]
    NoNvidiaRepository,
    #[display("from the index that it came from")]
    OtherIndex,
    #[display("in a build stage, since this one has no package manager")]
    NoInstaller,
    #[display("in a build stage, since this one has no conda")]
    NoConda,
}

/// One thing that a build is to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BuildStep {
    Install(Install),
    /// A command whose words are quoted.
    Shell(String),
}

impl BuildStep {
    pub fn command(&self) -> String {
        match self {
            Self::Install(install) => install.command(),
            Self::Shell(command) => command.clone(),
        }
    }

    pub fn hindrance(&self) -> Option<Hindrance> {
        if let Self::Install(install) = self { install.hindrance } else { None }
    }
}

impl Install {
    /// One that has no packages yet.
    pub fn with(installer: Installer) -> Self {
        Self { installer, action: Action::Add, packages: Vec::new(), hindrance: None }
    }

    pub fn packages<S: AsRef<str>>(self, packages: impl IntoIterator<Item = S>) -> Self {
        Self { packages: packages.into_iter().map(|it| it.as_ref().to_owned()).collect(), ..self }
    }

    pub fn action(self, action: Action) -> Self {
        Self { action, ..self }
    }

    /// Installs where this package lies, if pip would not put it there by itself.
    pub fn beside(mut self, package: Option<&Package>) -> Self {
        if let (Installer::Pip { target, .. }, Some(package)) = (&mut self.installer, package)
            && !path::is_site(path::file_name(&package.root))
        {
            *target = Some(package.root.clone());
        }
        self
    }

    pub fn hindered(self, hindrance: Option<Hindrance>) -> Self {
        Self { hindrance: self.hindrance.or(hindrance), ..self }
    }

    /// Takes in the other's packages if one command can install both.
    pub fn absorb(&mut self, other: &Self) -> bool {
        // apt's `--reinstall` also installs what is not there yet.
        // pip has to see all that it installs at once, or it undoes one change with the next.
        let are_pips = [self.action, other.action]
            .iter()
            .all(|it| matches!(it, Action::Add | Action::Upgrade));
        let is_alike = self.action == other.action || self.installer == Installer::Apt || are_pips;
        if self.installer != other.installer || self.hindrance != other.hindrance || !is_alike {
            return false;
        }
        self.action = self.action.max(other.action);
        for name in &other.packages {
            if !self.packages.contains(name) {
                self.packages.push(name.clone());
            }
        }
        if matches!(self.installer, Installer::Pip { .. }) {
            let ranged = self
                .packages
                .iter()
                .filter_map(|it| Some(it[..it.find(['<', '>', '=', '~', '!'])?].to_owned()));
            let ranged: Vec<_> = ranged.collect();
            self.packages.retain(|name| !ranged.contains(name));
        }
        true
    }

    /// The packages as a part of a sentence.
    pub fn names(&self) -> String {
        let spoken = |name: &String| {
            let file = name.strip_prefix("so:").or(name.strip_prefix("cmd:"));
            match file.or(name.strip_suffix("()(64bit)")) {
                Some(file) => format!("the package with {}", shell_word(file)),
                None => shell_word(name).to_string(),
            }
        };
        list(self.packages.iter().map(spoken), 32)
    }

    pub fn command(&self) -> String {
        let is_again = self.action == Action::Again;
        let either =
            |usual: &'static str, again: &'static str| if is_again { again } else { usual };
        let start = match &self.installer {
            Installer::Apt => {
                format!("{APT_UPDATE} && {APT_INSTALL}{}", either("", " --reinstall"))
            }
            Installer::AptByFile => return self.by_file(),
            Installer::Apk => format!("apk {} --no-cache", either("add", "fix")),
            Installer::Rpm(program) => format!("{program} {} -y", either("install", "reinstall")),
            Installer::Zypper => format!("zypper -n install{}", either("", " --force")),
            Installer::Conda { program, prefix, channel } => {
                let (program, prefix) = (shell_word(program), shell_word(prefix));
                let channel = channel.as_ref().map(|channel| format!(" -c {channel}"));
                let install =
                    format!("{program} install -y -p {prefix}{}", channel.unwrap_or_default());
                if is_again && program.ends_with("mamba") {
                    // mamba's own `--force-reinstall` fails once the package cache is cleaned.
                    let names = self.packages.iter().filter_map(|it| it.split("==").next());
                    let names: Vec<_> = names.map(shell_word).collect();
                    format!(
                        "{program} remove -y -p {prefix} --force {} && {install}",
                        names.join(" ")
                    )
                } else {
                    install + either("", " --force-reinstall")
                }
            }
            Installer::Pip { interpreter, pip, is_managed, target } => {
                let place = match target.as_ref().filter(|_| self.action != Action::Remove) {
                    // Without `--upgrade`, pip leaves what the directory has.
                    Some(dir) if self.action == Action::Upgrade => {
                        format!(" --target {}", shell_word(dir))
                    }
                    Some(dir) => format!(" --upgrade --target {}", shell_word(dir)),
                    None if *is_managed => " --break-system-packages".to_owned(),
                    None => String::new(),
                };
                self.pip_command(&shell_word(interpreter), pip) + &place
            }
        };
        // A name from the image could pass for an option.
        let end = if self.packages.iter().any(|name| name.starts_with('-')) { " --" } else { "" };
        let names: Vec<_> = self.packages.iter().map(|name| shell_word(name)).collect();
        format!("{start}{end} {}", names.join(" "))
    }

    fn pip_command(&self, python: &str, pip: &Pip) -> String {
        let verb = match (self.action, pip) {
            (Action::Remove, Pip::Uv(_)) => "uninstall",
            (Action::Remove, _) => "uninstall -y",
            (Action::Add, _) => "install",
            (Action::Upgrade, _) => "install --upgrade",
            (Action::Again, _) => "install --force-reinstall --no-deps",
        };
        match pip {
            Pip::Own => format!("{python} -m pip {verb}"),
            Pip::Ensurepip => format!("{python} -m ensurepip && {python} -m pip {verb}"),
            Pip::Uv(uv) => format!("{} pip {verb} --python {python}", shell_word(uv)),
            Pip::Borrowed(other) => {
                format!("{} -m pip --python {python} {verb}", shell_word(other))
            }
            Pip::Debians => format!(
                "{APT_UPDATE} && {APT_INSTALL} python3-pip && /usr/bin/python3 -m pip --python {python} {verb}"
            ),
        }
    }

    fn by_file(&self) -> String {
        let mut command = format!("{APT_UPDATE} && {APT_INSTALL} apt-file && apt-file update");
        command += &format!(" && {APT_INSTALL}");
        for name in &self.packages {
            let dir = if name.contains(".so") { "lib/([^/]+/)?" } else { "s?bin/" };
            let mut pattern = format!("^/(usr/)?{dir}");
            for c in name.chars() {
                match c {
                    '*' => pattern += ".*",
                    _ if c.is_ascii_punctuation() && c != '_' && c != '-' => {
                        pattern.extend(['\\', c])
                    }
                    _ => pattern.push(c),
                }
            }
            pattern.push('$');
            command += &format!(" $(apt-file -lx search {} | head -n 1)", shell_word(&pattern));
        }
        command
    }
}

/// Adds an install to the first that can take it in, or else as one of its own.
pub fn join(installs: &mut Vec<Install>, more: &Install) {
    if !installs.iter_mut().any(|known| known.absorb(more)) {
        installs.push(more.clone());
    }
}
