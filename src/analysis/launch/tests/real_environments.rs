//! Compares the variables after activations and after `module load` with what the real tools give.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use super::{launch, program};
use crate::tables::Tables;
use facts::base::path;
use facts::image::{Content, NodeKind, Tree};
use loader::Environ;

const COMPARED: [&str; 6] = ["PATH", "LD_LIBRARY_PATH", "CONDA_PREFIX", "ONE", "TWO", "THREE"];
const LMOD: &str = "/usr/share/lmod/lmod";

/// The same files on disk and in a tree. In their texts, `@` stands for their directory.
struct Twin {
    dir: TempDir,
    tree: Tree,
}

impl Twin {
    fn new(files: &[(&str, &str)], programs: &[&str]) -> Self {
        let mut twin = Self { dir: TempDir::new().unwrap(), tree: Tree::default() };
        for (name, text) in files {
            let file = twin.dir.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(&file, twin.placed(text)).unwrap();
            twin.mirror(file.to_str().unwrap());
        }
        for file in programs.iter().chain(&["/bin/bash", "/usr/bin/printenv"]) {
            twin.tree.add(file, program());
        }
        twin
    }

    fn placed(&self, text: &str) -> String {
        text.replace('@', self.dir.path().to_str().unwrap())
    }

    fn mirror(&mut self, file: &str) {
        self.tree
            .add(file, NodeKind::File(Content::Text(fs::read_to_string(file).unwrap().into())));
    }

    #[track_caller]
    fn assert_agrees(&self, lines: &str) {
        let script = self.placed(&format!("{lines}\nexec /usr/bin/printenv"));
        let vars = [
            ("PATH", "/usr/bin:/bin"),
            ("HOME", "@"),
            ("MAMBA_ROOT_PREFIX", "@"),
            ("CONDA_ENVS_PATH", "@/envs"),
        ];
        let vars = vars.map(|(name, value)| (name.to_owned(), self.placed(value))).into();
        let environ = Environ { vars, cwd: self.placed("@") };
        let mut shell = Command::new("/bin/bash");
        shell.args(["-c", &script]).env_clear().envs(environ.vars.iter()).current_dir(&self.dir);
        let real = String::from_utf8(shell.output().unwrap().stdout).unwrap();
        let argv = ["/bin/bash", "-c", &script].map(str::to_owned);
        let followed = launch(&self.tree, &Tables::default(), &environ, &argv).environ;
        for name in COMPARED {
            let value = real.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
            assert_eq!(followed.var(name), value.unwrap_or_default(), "${name} after\n{lines}");
        }
    }
}

fn installed(name: &str) -> String {
    let search = env::var("PATH").unwrap();
    let file = search.split(':').map(|dir| path::join(dir, name)).find(|it| Path::new(it).exists());
    file.unwrap_or_else(|| panic!("{name} is not installed"))
}

#[test]
#[ignore = "needs conda and micromamba"]
fn activation_agrees_with_conda_and_micromamba() {
    let files = [
        ("conda-meta/history", ""),
        ("envs/a/conda-meta/history", ""),
        (
            "envs/a/conda-meta/state",
            r#"{"env_vars": {"ONE": "state", "LD_LIBRARY_PATH": "@/lib"}}"#,
        ),
        ("envs/a/etc/conda/env_vars.d/x.json", r#"{"ONE": "package", "TWO": "package"}"#),
        ("envs/b/conda-meta/history", ""),
        ("envs/b/etc/conda/activate.d/x.sh", "export THREE=$CONDA_PREFIX/share:$THREE\n"),
        ("envs/b/etc/conda/deactivate.d/x.sh", "unset THREE\n"),
    ];
    let steps = [
        "activate a",
        "activate b",
        "activate --stack a",
        "activate --stack @/envs/b",
        "deactivate",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for (name, hook, rounds) in
        [("conda", "shell.bash hook", 12), ("micromamba", "shell hook -s bash", 100)]
    {
        let file = installed(name);
        let mut twin = Twin::new(&files, &[&file]);
        let history = path::join(path::parent(path::parent(&file)), "conda-meta/history");
        if Path::new(&history).exists() {
            twin.mirror(&history);
        }
        for _ in 0..rounds {
            let mut lines = format!("eval \"$({file} {hook})\"");
            for _ in 0..random.usize(1..5) {
                lines += &format!("\n{name} {}", random.choice(steps).unwrap());
            }
            twin.assert_agrees(&lines);
        }
    }
}

#[test]
#[ignore = "needs Lmod"]
fn modulefiles_agree_with_lmod() {
    let files = [
        ("m/base/1.9.lua", "setenv('ONE', 'old')\n"),
        (
            "m/base/1.10.lua",
            "local root = '@/base'\nprepend_path('PATH', pathJoin(root, 'bin'))\nsetenv('ONE', myModuleVersion())\n",
        ),
        (
            "m/app/2.lua",
            "if not ( isloaded('base') ) then\n    load('base/1.9')\nend\nappend_path('LD_LIBRARY_PATH', '@/app/' .. 'lib')\n",
        ),
        (
            "m/tool/3",
            "#%Module1.0\nset root {@/tool}\nif { ![ is-loaded app/2 ] } {\n    module load app/2\n}\nprepend-path --delim {:} LD_LIBRARY_PATH $root/lib\nsetenv TWO \"${root}/.\"\n",
        ),
        ("m/tool/4", "#%Module1.0\nsetenv TWO four\nremove-path PATH /bin\n"),
        ("m/tool/.version", "#%Module1.0\nset ModulesVersion \"3\"\n"),
    ];
    let mut twin = Twin::new(&files, &[&format!("{LMOD}/libexec/lmod")]);
    for shell in ["sh", "bash"] {
        twin.mirror(&format!("{LMOD}/init/{shell}"));
    }
    for names in ["base", "base/1.9", "app", "base app", "tool", "tool/4", "base tool/3"] {
        twin.assert_agrees(&format!(". {LMOD}/init/bash\nmodule use @/m\nmodule load {names}"));
    }
}
