//! The single settings of a deployment, which a finding can be put down to.

use derive_more::Display;

use super::{Deployment, Role};
use crate::launch::SEARCH_PATHS;
use facts::image::Config;

#[derive(Clone, Debug, PartialEq, Eq, Display)]
pub enum Setting {
    #[display("the mount at {_0}")]
    Volume(String),
    #[display("the value that is given to {_0}")]
    Variable(String),
    #[display("the user that is given")]
    User,
    #[display("the working directory that is given")]
    Directory,
    #[display("the read-only root")]
    ReadOnly,
    #[display("the command that takes the place of the image's entry point")]
    Entrypoint,
    #[display("the command that is given")]
    Command,
    Side(Role),
}

impl Deployment {
    /// Those that can be taken back while the same command runs, the likeliest causes first.
    pub fn settings(&self, image: &Config) -> Vec<Setting> {
        let mut settings = Vec::new();
        if self.entrypoint.is_some() && !image.entrypoint.is_empty() {
            settings.push(Setting::Entrypoint);
        }
        settings.extend(self.is_read_only.then_some(Setting::ReadOnly));
        settings.extend((self.user.is_some() || self.group.is_some()).then_some(Setting::User));
        settings.extend(self.workdir.as_ref().map(|_| Setting::Directory));
        for name in self.env.iter().map(|it| &it.name) {
            let replaces = image.env.iter().any(|it| it.split('=').next() == Some(name));
            let leads_elsewhere = SEARCH_PATHS.contains(&name.as_str()) || name.ends_with("HOME");
            let setting = Setting::Variable(name.clone());
            if (replaces || leads_elsewhere) && !settings.contains(&setting) {
                settings.push(setting);
            }
        }
        settings.extend(self.volumes.iter().map(|it| Setting::Volume(it.target.clone())));
        settings
    }

    pub fn without(&self, setting: &Setting) -> Self {
        let mut other = self.clone();
        match setting {
            Setting::Volume(target) => other.volumes.retain(|it| it.target != *target),
            Setting::Variable(name) => other.env.retain(|it| it.name != *name),
            Setting::User => (other.user, other.group, other.refuses_root) = (None, None, false),
            Setting::Directory => other.workdir = None,
            Setting::ReadOnly => other.is_read_only = false,
            Setting::Entrypoint => {
                let words = [other.entrypoint.take(), other.command.take()];
                other.command = Some(words.into_iter().flatten().flatten().collect());
            }
            Setting::Command | Setting::Side(_) => {}
        }
        other
    }
}
