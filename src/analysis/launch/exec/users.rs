//! `su`, `runuser`, `sg` and `sudo`, which choose the variables of a command along with its user.

use super::follower::{Call, Follower};
use super::launchers::take_assignments;
use super::line::{Line, Lost};
use super::projects::assignment;
use crate::launch::command::Obstacle;
use crate::launch::container::DEFAULT_PATH;
use crate::launch::user::{self, Account};
use facts::base::text::{self, UNKNOWN};
use facts::base::{path, wildcard::wildcard};
use facts::image::{Tree, User};
use loader::Environ;

/// Stands for a user that a script creates or computes.
const NOBODY: u32 = 65_534;
/// What `su --login` gives to others than root, unless `login.defs` says otherwise.
const USERS_PATH: &str = "/usr/local/bin:/bin:/usr/bin";
/// sudo drops these even where it keeps the other variables.
const UNSAFE_VARIABLES: [&str; 10] = [
    "LD_*",
    "PYTHONPATH",
    "PYTHONHOME",
    "PYTHONUSERBASE",
    "PERL5LIB",
    "PERLLIB",
    "RUBYLIB",
    "NODE_PATH",
    "BASH_ENV",
    "BASH_FUNC_*",
];

impl Follower<'_> {
    /// `spec` is `USER[:GROUP]`. A name that the image is sure to lack is reported.
    pub(super) fn switch_to(&mut self, spec: &str, call: &Call) -> Result<Account, Lost> {
        let name = spec.trim_start_matches(':').split(':').next().unwrap_or_default();
        let name = name.trim_start_matches('#');
        let account = user::account(&self.files.tree, name);
        if account.unknown_name.is_none() {
            return Ok(account);
        }
        let is_decided = text::is_known(name)
            && self.files.is_settled(self.container, "/etc/passwd")
            && self.files.changes.doubt_of_absence().is_none();
        if is_decided {
            self.fail(name, name, Obstacle::NoUser, call);
            return Err(Lost::Nothing);
        }
        let user = User { uid: NOBODY, groups: Vec::new() };
        Ok(Account { user, home: UNKNOWN.to_string(), shell: "/bin/sh".to_owned(), ..account })
    }

    pub(super) fn su(&mut self, line: &Line, call: &Call) -> Result<(), Lost> {
        let options = &line.options;
        // With this option, `runuser` takes a command and starts no shell.
        let direct = options.last(&["-u", "--user"]);
        let (name, words) = match (direct, line.command.split_first()) {
            (None, Some((name, rest))) => (name.as_str(), rest),
            _ => (direct.unwrap_or("root"), &line.command[..]),
        };
        let account = self.switch_to(name, call)?;
        let is_login = options.has(&["-", "-l", "--login"]);
        let preserves = !is_login && options.has(&["-m", "-p", "--preserve-environment"]);
        let kept_shell = call.environ.vars.get("SHELL").filter(|_| preserves).map(String::as_str);
        let shell = options.last(&["-s", "--shell"]).or(kept_shell).unwrap_or(&account.shell);

        let (tree, mut environ) = (&self.files.tree, Environ::clone(&call.environ));
        if is_login {
            let lists = options.values(&["-w", "--whitelist-environment"]);
            let kept: Vec<_> = lists.flat_map(|list| list.split(',')).chain(["TERM"]).collect();
            environ.vars.retain(|name| kept.contains(&name));
            environ.vars.insert("PATH".to_owned(), login_path(tree, account.user.uid));
            enter_home(tree, &account, &mut environ);
        }
        if !preserves {
            introduce(name, &account, &mut environ);
        }
        // Distributions have PAM read this file for `su`, and not for `runuser`.
        if path::file_name(line.file) == "su" && tree.exists("/etc/pam.d/su") {
            let lines = tree.text("/etc/environment").unwrap_or_default().lines();
            environ
                .vars
                .extend(lines.filter_map(assignment).map(|(name, it)| (name.to_owned(), it)));
        }
        let call = &Call { uid: account.user.uid, ..call.with(environ) };
        if direct.is_some() {
            self.exec(words, call);
            return Ok(());
        }
        let has_no_shell = matches!(path::file_name(shell), "nologin" | "false");
        if has_no_shell && self.files.is_settled(self.container, "/etc/passwd") {
            self.fail(shell, shell, Obstacle::NoLoginShell(name.to_owned()), call);
            return Ok(());
        }
        let mut argv = vec![if has_no_shell { "/bin/sh" } else { shell }.to_owned()];
        argv.extend(is_login.then(|| "-l".to_owned()));
        if let Some(text) = options.last(&line.row.shell_options) {
            argv.extend(["-c".to_owned(), text.to_owned()]);
        }
        self.exec(&[&argv, words].concat(), call);
        Ok(())
    }

    pub(super) fn sg(&mut self, line: &Line, call: &Call) {
        let text =
            line.options.last(&line.row.shell_options).or(line.command.first().map(|it| &**it));
        let words = text.into_iter().flat_map(|text| ["-c", text]);
        self.exec(
            &["/bin/sh"].into_iter().chain(words).map(str::to_owned).collect::<Vec<_>>(),
            call,
        );
    }

    pub(super) fn sudo(&mut self, line: &Line, call: &Call) -> Result<(), Lost> {
        let options = &line.options;
        let name = options.last(&["-u", "--user"]).unwrap_or("root");
        let account = self.switch_to(name, call)?;
        let (tree, policy) = (&self.files.tree, self.sudo_policy());
        let is_login = options.has(&["-i", "--login"]);
        let lists: Vec<_> = options.values(&["-E", "--preserve-env"]).collect();
        let preserves = !is_login && (lists.contains(&"") || !policy.resets);

        let mut environ = Environ::clone(&call.environ);
        environ.vars.retain(|name| {
            let mut kept = lists
                .iter()
                .flat_map(|list| list.split(','))
                .chain(policy.kept.iter().map(|it| &**it));
            let is_safe = !UNSAFE_VARIABLES.iter().any(|pattern| wildcard(pattern, name));
            name == "PATH" || (preserves && is_safe) || kept.any(|pattern| wildcard(pattern, name))
        });
        if let Some(dirs) = policy.secure_path {
            environ.vars.insert("PATH".to_owned(), dirs);
        }
        let old_home =
            environ.vars.get("HOME").filter(|_| !options.has(&["-H", "--set-home"])).cloned();
        introduce(name, &account, &mut environ);
        environ.vars.extend(old_home.map(|home| ("HOME".to_owned(), home)));
        if is_login {
            enter_home(tree, &account, &mut environ);
        }
        let searched = environ.clone();
        let mut command = take_assignments(&line.command, &mut environ).to_vec();
        if is_login || options.has(&["-s", "--shell"]) {
            let own = call.environ.vars.get("SHELL").filter(|_| !is_login);
            let mut argv = vec![own.unwrap_or(&account.shell).clone()];
            argv.extend(is_login.then(|| "-l".to_owned()));
            if !command.is_empty() {
                argv.extend(["-c".to_owned(), "\"$@\"".to_owned(), "sudo".to_owned()]);
            }
            command.splice(..0, argv);
        } else if let Some(name) = command.first_mut()
            && let Some(file) = self.now().find_program(name, &searched)
        {
            // A `PATH` on the command line is for the command, and not for finding it.
            *name = file;
        }
        self.exec(&command, &Call { uid: account.user.uid, ..call.with(environ) });
        Ok(())
    }

    fn sudo_policy(&self) -> Policy {
        let (tree, changes) = (&self.files.tree, &self.files.changes);
        let mut policy = Policy { resets: true, secure_path: None, kept: Vec::new() };
        let files = [vec!["/etc/sudoers".to_owned()], tree.glob("/etc/sudoers.d/*")].concat();
        let lines = files.iter().filter_map(|file| tree.text(file)).flat_map(str::lines);
        for setting in lines.filter_map(|line| line.split_once([' ', '\t'])).map(|it| it.1.trim()) {
            let value =
                setting.split_once('=').map_or("", |(_, value)| value.trim().trim_matches('"'));
            match setting.split([' ', '\t', '+', '=']).next().unwrap_or_default() {
                "secure_path" => policy.secure_path = Some(value.to_owned()),
                "!secure_path" => policy.secure_path = None,
                "!env_reset" => policy.resets = false,
                "env_keep" => policy.kept.extend(value.split_whitespace().map(str::to_owned)),
                _ => {}
            }
        }
        // A script that writes a policy mostly does so to keep its own directories on the path.
        if changes.may_have_written_starting("/etc/sudoers") {
            policy.secure_path = None;
        }
        policy
    }
}

/// What the `Defaults` of sudoers say of the environment.
struct Policy {
    resets: bool,
    secure_path: Option<String>,
    /// Patterns for the variables that outlive a reset.
    kept: Vec<String>,
}

fn login_path(tree: &Tree, uid: u32) -> String {
    let (key, usual) =
        if uid == 0 { ("ENV_SUPATH", DEFAULT_PATH) } else { ("ENV_PATH", USERS_PATH) };
    let mut lines = tree.text("/etc/login.defs").unwrap_or_default().lines();
    let set = lines.find_map(|line| line.strip_prefix(key));
    set.map_or(usual, |value| value.trim().trim_start_matches("PATH=")).to_owned()
}

/// Where the home does not exist, a login warns and stays where it is.
fn enter_home(tree: &Tree, account: &Account, environ: &mut Environ) {
    if tree.exists(&account.home) || !text::is_known(&account.home) {
        environ.cwd.clone_from(&account.home);
    }
}

fn introduce(name: &str, account: &Account, environ: &mut Environ) {
    let values =
        [("HOME", &*account.home), ("SHELL", &account.shell), ("USER", name), ("LOGNAME", name)];
    environ.vars.extend(values.map(|(name, value)| (name.to_owned(), value.to_owned())));
}
