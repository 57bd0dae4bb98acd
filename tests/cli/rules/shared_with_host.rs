use crate::support::*;

const RULE: &str = "shared-with-host";
const APPTAINER: [&str; 2] = ["--runtime", "apptainer"];

fn running(program: &str) -> Image {
    Image::glibc().executable(program, Elf::program()).cmd(&[program])
}

#[test]
fn a_program_in_tmp_is_hidden_and_one_in_a_home_may_be() {
    running("/tmp/build/solver").check(&APPTAINER).error(RULE, "/tmp");
    running("/home/jovyan/solver").check(&APPTAINER).warning(RULE, "/home");
    running("/opt/solver").check(&APPTAINER).assert_empty();
    running("/tmp/build/solver").check(&[]).assert_empty();
}

#[test]
fn the_hosts_python_packages_can_displace_the_images() {
    let wheel = Wheel::new("solver", "1").core("solver._core", Elf::module());
    let image = Image::python().wheel(wheel).running("import solver\n");
    image.check(&APPTAINER).note(RULE, "Python's path").assert_mentions("PYTHONPATH or ~/.local");
    image.env("PYTHONPATH", "").env("PYTHONNOUSERSITE", "1").check(&APPTAINER).assert_empty();
}
