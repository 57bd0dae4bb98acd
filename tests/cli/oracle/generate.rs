//! Builds a random image the way real ones grow: install, run `ldconfig`, then keep changing it.

use std::fs::FileType;
use std::os::unix::fs::MetadataExt;

use super::case::{Case, Libc};
use super::dice::Dice;
use super::draft::Draft;
use super::libraries::{Libraries, Library};
use super::places::{self, PROGRAM, Places, parent, relative};
use super::{glibc, musl};
use crate::support::Layer;

const NOBODY: u32 = 65534;

struct Generator<'a> {
    dice: &'a Dice,
    libc: Libc,
    places: &'a Places,
    libraries: &'a Libraries<'a>,
    draft: Draft,
    uid: u32,
}

pub fn case(libc: Libc, seed: u64) -> Case {
    let dice = &Dice::new(seed);
    let places = &Places::new(dice, libc);
    let libraries = &Libraries::new(dice, places, libc);
    let uid = if dice.chance(10) { NOBODY } else { 0 };
    Generator { dice, libc, places, libraries, draft: Draft::new(), uid }.run()
}

impl Generator<'_> {
    fn run(mut self) -> Case {
        let dice = self.dice;
        let links_libc = dice.chance(25);
        self.draft.add(match self.libc {
            Libc::Glibc => glibc::base(dice.chance(60), links_libc),
            Libc::Musl => musl::base(dice.chance(50)),
        });
        self.draft.add(Places::links());
        self.draft.end_layer();

        // With a system copy of everything to fall back on, about half of all cases run.
        let has_fallbacks = dice.chance(60);
        for library in &self.libraries.all {
            let system = dice.pick(self.places.system);
            if has_fallbacks {
                self.write_copy(library, &format!("{system}/{}", library.name), system);
            } else if dice.chance(50) {
                self.install(library, system);
            }
            for _ in 0..dice.between(1..=2) {
                self.install(library, dice.pick(&self.places.private));
            }
        }
        self.draft.end_layer();
        self.configure();
        for _ in 0..dice.between(0..=2) {
            self.change();
        }

        let entrypoint = self.install_program(links_libc);
        let mut env = vec![("PATH", "/usr/bin:/bin".to_owned())];
        if dice.chance(40) {
            let separator = if dice.chance(8) { ";" } else { ":" };
            let path = self.places.search_path(dice, parent(PROGRAM));
            env.push(("LD_LIBRARY_PATH", path.join(separator)));
        }
        if dice.chance(25) {
            env.push(("LD_BIND_NOW", "1".into()));
        }
        let (by_variable, by_file) = (self.preloads(12), self.preloads(8));
        if !by_variable.is_empty() {
            env.push(("LD_PRELOAD", by_variable.join(dice.pick(&[":", " "]))));
        }
        if !by_file.is_empty() {
            let text = by_file.join(dice.pick(&[":", " ", "\n", "\t"])) + dice.pick(&["", "\n"]);
            self.write_text("/etc/ld.so.preload", &text);
        }
        self.draft.end_layer();

        let Self { libc, places, draft, uid, .. } = self;
        let preloads = [by_variable, by_file].concat();
        Case { libc, draft, entrypoint, workdir: places.workdir, uid, env, preloads }
    }

    /// Puts something under the name of `library` in `directory`: usually a working copy.
    fn install(&mut self, library: &Library, directory: &str) {
        let (dice, name) = (self.dice, library.name);
        let mut directory = directory.to_owned();
        if dice.chance(8) {
            directory += &format!("/glibc-hwcaps/{}", dice.pick(&glibc::hwcaps_levels()));
        }
        // An entry may be written through a link, but most archivers give the real directory.
        let real = self.draft.tree.resolve(&directory).unwrap();
        if dice.chance(70) || self.draft.tree.file_type(&real).is_none() {
            directory = real.clone();
        }
        let path = format!("{directory}/{name}");
        let full_name = format!("{name}.{}", dice.pick(&["0", "9", "10.1"]));
        let link = |target: &str| Layer::new().symlink(&path, target);
        match dice.percentile() {
            0..52 => self.write_copy(library, &path, &real),
            52..67 => {
                self.write_copy(library, &format!("{directory}/{full_name}"), &real);
                self.draft.add(link(&full_name));
            }
            // Only `ldconfig` can make this one visible.
            67..71 => self.write_copy(library, &format!("{directory}/{full_name}"), &real),
            // `$ORIGIN` is the link's directory, whichever one the copy was built for.
            71..79 => {
                let store = format!("/store/{full_name}");
                self.write_copy(library, &store, dice.pick(&[&real, "/store"]));
                self.draft.add(link(dice.pick(&[&store, &relative(&real, &store)])));
            }
            79..86 => {
                let mut files = self.library_paths(|kind| kind.is_file());
                let any_name = dice.chance(30);
                files.retain(|file| parent(file) != real && (any_name || file.contains(name)));
                match dice.try_pick(&files) {
                    Some(file) if dice.chance(60) => {
                        // An archiver gives a link the mode of its file.
                        let mode =
                            self.draft.tree.host_path(&file).metadata().unwrap().mode() & 0o777;
                        self.draft.add(Layer::new().hardlink(&path, &file).mode(mode));
                    }
                    Some(file) => self.draft.add(link(&file)),
                    None => self.write_copy(library, &path, &real),
                }
            }
            86..89 => self.draft.add(link("gone.so")),
            89..92 => self.draft.add(link(name)),
            92 => self.draft.add(Layer::new().dir(&path)),
            _ => {
                let (what, bytes) = self.libraries.impostor(name);
                self.draft.add(Layer::new().file(&path, bytes));
                self.draft.explain(what);
            }
        }
    }

    fn write_copy(&mut self, library: &Library, path: &str, origin: &str) {
        let elf = self.libraries.copy(library, origin);
        let mode = if self.dice.chance(10) { 0o600 } else { self.dice.pick(&[0o644, 0o755]) };
        self.draft.add(Layer::new().file(path, &elf).mode(mode));
        self.draft.explain(elf);
    }

    fn write_text(&mut self, path: &str, text: &str) {
        self.draft.add(Layer::new().file(path, text));
        self.draft.explain(format!("{text:?}"));
    }

    /// Tells the system about the private directories.
    fn configure(&mut self) {
        let dice = self.dice;
        let mut directories = dice.sample(self.places.private.clone(), 70);
        match self.libc {
            Libc::Glibc if dice.chance(70) => {
                self.write_text("/etc/ld.so.conf", &(directories.join("\n") + "\n"));
                if dice.chance(90) {
                    self.draft.end_layer();
                    glibc::ldconfig(&mut self.draft, dice.pick(&["new", "new", "compat", "old"]));
                }
            }
            Libc::Musl if dice.chance(50) => {
                directories.extend(dice.sample(self.places.system, 90));
                directories.extend(dice.sample(["", "."], 10));
                let text = dice.sample(directories, 100).join(dice.pick(&[":", "\n"]));
                self.write_text(musl::PATH_FILE, &(text + dice.pick(&["", "\n"])));
            }
            _ => return,
        }
        self.draft.end_layer();
    }

    /// A later build step, after which the cache may be stale.
    fn change(&mut self) {
        let dice = self.dice;
        let directory = dice.pick(&self.places.private);
        let exists = self.draft.tree.file_type(directory).is_some();
        match dice.percentile() {
            0..45 => {
                if let Some(path) = dice.try_pick(&self.library_paths(|_| true)) {
                    self.draft.add(Layer::new().whiteout(&path));
                }
            }
            45..53 if exists => self.draft.add(Layer::new().whiteout(directory)),
            53..65 if exists => self.draft.add(Layer::new().dir(directory).opaque(directory)),
            65..80 if self.uid != 0 && !parent(PROGRAM).starts_with(directory) => {
                self.draft.add(Layer::new().dir(directory).mode(dice.pick(&[0o700, 0o711])));
            }
            _ => {}
        }
        for _ in 0..dice.between(0..=2) {
            self.install(self.libraries.any(), self.places.any(dice));
        }
        self.draft.end_layer();
        if dice.chance(15) {
            self.configure();
        }
    }

    /// Returns the path by which the image starts it.
    fn install_program(&mut self, links_libc: bool) -> String {
        let program = self.libraries.program(links_libc);
        self.draft.add(Layer::new().dir(self.places.workdir).executable(PROGRAM, &program));
        self.draft.explain(program);
        match self.dice.percentile() {
            0..20 => places::through_alias(PROGRAM),
            20..40 => {
                self.draft.add(Layer::new().symlink("/start", &PROGRAM[1..]));
                "/start".into()
            }
            _ => PROGRAM.into(),
        }
    }

    fn preloads(&self, percent: usize) -> Vec<String> {
        let dice = self.dice;
        let count = if dice.chance(percent) { dice.between(1..=2) } else { 0 };
        let paths = self.library_paths(|_| true);
        let preload = |_| match (dice.percentile(), dice.try_pick(&paths)) {
            (0..10, _) => "libabsent.so".into(),
            (10..45, Some(path)) => path,
            (45..60, Some(path)) => path.replace(glibc::LIB_TOKEN, "$LIB"),
            _ => self.libraries.any().name.into(),
        };
        (0..count).map(preload).collect()
    }

    fn library_paths(&self, wanted: impl Fn(FileType) -> bool) -> Vec<String> {
        let mut paths = self.draft.paths(wanted);
        paths.retain(|path| {
            let name = &path[parent(path).len() + 1..];
            self.libraries.all.iter().any(|library| name.starts_with(library.name))
        });
        paths
    }
}
