use crate::support::*;

const RULE: &str = "conflicting-wheels";

fn nccl(cuda: u32, build: &str) -> Wheel {
    let library = Elf::library("libnccl.so.2").string(&build.repeat(4096));
    Wheel::nvidia(&format!("nvidia-nccl-cu{cuda}"), "2.21.5", "nccl", &[library])
}

#[test]
fn nccl_for_two_cuda_majors() {
    let report = Image::python().wheel(nccl(12, "twelve")).wheel(nccl(11, "xi")).check(&[]);
    report
        .warning(RULE, "libnccl.so.2")
        .assert_files(&[&format!("{SITE}/nvidia/nccl/lib/libnccl.so.2")])
        .assert_layer(3)
        .assert_mentions("that of nvidia-nccl-cu11")
        .assert_fix("nvidia-nccl-cu12");
}

#[test]
fn the_same_file_in_both() {
    Image::python().wheel(nccl(12, "same")).wheel(nccl(11, "same")).check(&[]).assert_empty();
}

#[test]
fn only_python_files_are_shared() {
    let wheel = |name: &str| Wheel::new(name, "1.0").file("nvidia/__init__.py", format!("#{name}"));
    Image::python().wheel(wheel("one")).wheel(wheel("other")).check(&[]).assert_empty();
}

#[test]
fn a_file_that_was_stripped_after_installation() {
    let file = format!("{SITE}/nvidia/nccl/lib/libnccl.so.2");
    let image = Image::python().wheel(nccl(12, "twelve")).file(&file, Elf::library("libnccl.so.2"));
    image.check(&[]).assert_empty();
}
