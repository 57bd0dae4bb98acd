use crate::support::*;

const RULE: &str = "mpi-mismatch";
const MPICH: &str = "libmpi.so.12";
const OPEN_MPI: &str = "libmpi.so.40";
const HOST: &str = r#"
format = 1
slurm = { default = "none", types = ["none", "pmi2"] }
[mpi]
directory = "/site/mpich/lib"
library = [{ soname = "libmpi.so.12", needs = ["libc.so.6"], glibc = "2.34" }]
[cpu]
architecture = "x86_64"
"#;

fn linked_to(soname: &str) -> Image {
    Image::glibc().libraries(SYSTEM, &[soname]).app(Elf::program().needs(soname))
}

fn under(image: Image, launcher: &str) -> Report {
    let link = Layer::new().executable(launcher, Elf::program()).symlink("/bin/mpirun", launcher);
    let image = image.layer(link).executable("/bin/ssh", Elf::program());
    image.entrypoint(&["mpirun", "-np", "2", APP]).check(&[])
}

#[test]
fn a_launcher_of_the_other_family() {
    under(linked_to(OPEN_MPI), "/bin/mpiexec.hydra").warning(RULE, OPEN_MPI);
    under(linked_to(MPICH), "/bin/orterun").warning(RULE, MPICH);
    under(linked_to(MPICH), "/bin/mpiexec.hydra").assert_empty();
}

#[test]
fn what_mpirun_starts_must_load() {
    let image = Image::glibc().app(Elf::program().needs("libgone.so.1"));
    under(image, "/bin/orterun").error("missing-library", "libgone.so.1");
}

#[test]
fn open_mpi_4_wants_ssh_unless_it_is_told_otherwise() {
    let image = linked_to(OPEN_MPI)
        .executable("/bin/orterun", Elf::program())
        .entrypoint(&["orterun", APP]);
    image.check(&[]).warning(RULE, "ssh").assert_fix("openssh-client");
    image.env("OMPI_MCA_plm", "isolated").check(&[]).assert_empty();
}

#[test]
fn two_families_in_one_process() {
    let image = Image::glibc().libraries(SYSTEM, &[MPICH, OPEN_MPI]);
    image.app(Elf::program().needs(MPICH).needs(OPEN_MPI)).check(&[]).warning(RULE, OPEN_MPI);
}

#[test]
fn srun_of_a_type_that_the_library_does_not_speak() {
    let report = linked_to(MPICH).check(&["--srun", "pmix"]);
    report.error(RULE, MPICH).assert_mentions("rank 0 of 1").assert_fix("srun --mpi=pmi2");
    linked_to(MPICH).check(&["--srun", "pmi2"]).assert_empty();
    linked_to(OPEN_MPI)
        .check_on(&[HOST], &[])
        .warning(RULE, OPEN_MPI)
        .assert_fix("no type that suits it");
}

#[test]
fn srun_is_judged_when_it_is_named_even_if_the_command_has_a_launcher() {
    let image = linked_to(MPICH).executable("/bin/mpiexec.hydra", Elf::program());
    let image = image.entrypoint(&["mpiexec.hydra", APP]);
    image.check_on(&[HOST], &[]).assert_empty();
    assert_eq!(image.check(&["--srun", "pmix"]).findings[0].rule, RULE);
}

#[test]
fn the_hosts_mpi_must_win_when_it_is_bound_in() {
    let bound = |image: Image| image.check_on(&[HOST], &["--bind-mpi"]);
    bound(linked_to(MPICH)).assert_empty();
    bound(linked_to("libmpich.so.12"))
        .error(RULE, "libmpich.so.12")
        .assert_fix("link libmpich.so.12 to");
    bound(linked_to(OPEN_MPI)).error(RULE, OPEN_MPI).assert_fix("build the program with MPICH");
    let own = Image::glibc().libraries("/opt/mpi", &[MPICH]);
    bound(own.clone().app(Elf::program().needs(MPICH).runpath("/opt/mpi"))).assert_empty();
    bound(own.app(Elf::program().needs(MPICH).rpath("/opt/mpi")))
        .error(RULE, MPICH)
        .assert_fix("DT_RPATH");
}

#[test]
fn the_hosts_mpi_must_load_in_the_image() {
    let image = Image::new()
        .layer(Layer::glibc_2(28))
        .libraries(SYSTEM, &[MPICH])
        .app(Elf::program().needs(MPICH));
    image.check_on(&[HOST], &["--bind-mpi"]).error("host-library-mismatch", "GLIBC_2.34");
}
