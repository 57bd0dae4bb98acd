use crate::support::*;

const RULE: &str = "unreachable-library";
const NAME: &str = "liba.so.1";

fn image() -> Image {
    Image::glibc().app(Elf::program().needs(NAME))
}

#[test]
fn off_the_path() {
    let image = image().libraries("/opt/lib", &[NAME]).env(LIBRARY_PATH, "/other");
    let report = image.check(&[]);
    let finding = report.error(RULE, NAME).assert_files(&[APP]).assert_layer(2);
    finding.assert_lines(&["ENV LD_LIBRARY_PATH=/other:/opt/lib"]);
    image.check_with_fix(finding, &[]).assert_empty();
}

#[test]
fn a_stale_cache() {
    let image = image().file("/etc/ld.so.conf", "/opt/lib\n").libraries("/opt/lib", &[NAME]);
    let with_cache = |entries| image.clone().file("/etc/ld.so.cache", ld_so_cache(entries));
    with_cache(&[]).check(&[]).error(RULE, NAME).assert_layer(3).assert_lines(&["RUN ldconfig"]);
    let report = with_cache(&[(NAME, "/gone/liba.so.1")]).check(&[]);
    report.error(RULE, NAME).assert_mentions("/gone/liba.so.1");
    with_cache(&[(NAME, "/opt/lib/liba.so.1")]).check(&[]).assert_empty();
}

#[test]
fn the_soname_link_was_not_copied() {
    let image = image().file("/usr/lib/liba.so.1.2", Elf::library(NAME));
    image.check(&[]).error(RULE, NAME).assert_lines(&["RUN ln -sf liba.so.1.2 /usr/lib/liba.so.1"]);
    image
        .layer(Layer::new().symlink("/usr/lib/liba.so.1", "liba.so.1.2"))
        .check(&[])
        .assert_empty();
}

#[test]
fn a_dangling_link() {
    let image = image().layer(Layer::new().symlink("/usr/lib/liba.so.1", "liba.so.1.2"));
    image.check(&[]).error(RULE, NAME).assert_mentions("dangling").assert_layer(2);
    let report = image.file("/usr/lib/liba.so.1.3", Elf::library(NAME)).check(&[]);
    report.error(RULE, NAME).assert_lines(&["RUN ln -sf /usr/lib/liba.so.1.3 /usr/lib/liba.so.1"]);
}

#[test]
fn a_link_whose_target_a_layer_deleted() {
    let file = "/usr/lib/liba.so.1.2";
    let library = Layer::new().file(file, Elf::library(NAME)).symlink("/usr/lib/liba.so.1", file);
    let report = image().layer(library).layer(Layer::new().whiteout(file)).check(&[]);
    report.error(RULE, NAME).assert_layer(3);
}

#[test]
fn closed_to_the_user() {
    let image = image().layer(Layer::new().library("/usr/lib", Elf::library(NAME)).mode(0o600));
    image.check(&[]).assert_empty();
    image.user("nobody").check(&[]).only(RULE).assert_severity("error").assert_fix("chmod");
}

#[test]
fn a_runpath_is_not_inherited() {
    let with = |program: Elf| {
        let image = Image::glibc().library("/opt/lib", Elf::library("libb.so").needs(NAME));
        image.libraries("/opt/lib", &[NAME]).app(program.needs("libb.so")).check(&[])
    };
    let report = with(Elf::program().runpath("/opt/lib"));
    report.error(RULE, NAME).assert_files(&["/opt/lib/libb.so"]).assert_roots(&[APP]);
    with(Elf::program().rpath("/opt/lib")).assert_empty();
}

#[test]
fn the_fix_for_a_sandbox_is_for_a_definition_file() {
    let image = image().libraries("/opt/lib", &[NAME]).file("/.singularity.d/env/01-base.sh", "#");
    let report = image.write(Format::Directory).check(&["--entry", APP]);
    let finding = report.error(RULE, NAME);
    finding.assert_lines(&["%environment", "    export LD_LIBRARY_PATH=/opt/lib"]);
}
