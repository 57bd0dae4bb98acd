use crate::support::*;

const RULE: &str = "shell-environment";

fn image() -> Image {
    Image::glibc().libraries("/opt/lib", &["liba.so"]).app(Elf::program().needs("liba.so"))
}

#[test]
fn a_start_up_file_overwrites_the_path() {
    let image = image().env(LIBRARY_PATH, "/opt/lib");
    let report = image.file("/root/.bashrc", "export LD_LIBRARY_PATH=/other\n").check(&[]);
    let finding = report.warning(RULE, "liba.so").assert_files(&["/root/.bashrc"]);
    finding.assert_roots(&[APP]).assert_layer(3).assert_mentions("docker run");
}

#[test]
fn through_profile_d() {
    let image = image()
        .env(LIBRARY_PATH, "/opt/lib")
        .file("/etc/profile", "for i in /etc/profile.d/*.sh; do . $i; done\n")
        .file("/etc/profile.d/mpi.sh", "export LD_LIBRARY_PATH=/opt/mpi/lib\n");
    image.check(&[]).warning(RULE, "liba.so").assert_files(&["/etc/profile.d/mpi.sh"]);
}

#[test]
fn it_keeps_the_old_value() {
    let line = "export LD_LIBRARY_PATH=/other:$LD_LIBRARY_PATH\n";
    image().env(LIBRARY_PATH, "/opt/lib").file("/root/.bashrc", line).check(&[]).assert_empty();
}

#[test]
fn only_a_shell_finds_the_library() {
    let image = image().file("/root/.bashrc", "export LD_LIBRARY_PATH=/opt/lib\n");
    let report = image.check(&[]);
    let finding = report.error("unreachable-library", "liba.so");
    finding.assert_mentions("/root/.bashrc").assert_mentions("docker run");
}
