//! The recipe for a BuildKit build, in a real one.

use std::fs;
use std::process::Command;

use crate::support::*;

#[test]
#[ignore = "needs Docker and docker-buildx"]
fn the_recipe_stops_a_build_that_would_not_start() {
    let context = tempfile::tempdir().unwrap();
    let build = |dockerfile: &str, arguments: &[&str]| -> Outcome {
        let mut command = Command::new("docker-buildx");
        command.args(["build", "--network=none", "--progress=plain", "--file", dockerfile]);
        command.args(arguments).arg(".").current_dir(&context).output().unwrap().into()
    };
    // A release is static. This build is not, so the stage brings its libraries.
    let program = env!("CARGO_BIN_EXE_loadline");
    let listed = tool(Command::new("ldd").arg(program));
    fs::create_dir(context.path().join("root")).unwrap();
    let libraries = listed.split_whitespace().filter(|word| word.starts_with('/'));
    tool(
        Command::new("cp")
            .args(["--parents", "-L", "-t", "root"])
            .args(libraries)
            .current_dir(&context),
    );
    fs::copy(program, context.path().join("loadline")).unwrap();
    fs::write(context.path().join("serve"), Elf::program().needs("libsolve.so.1").build()).unwrap();
    fs::write(context.path().join("libsolve.so.1"), Elf::library("libsolve.so.1").build()).unwrap();
    tool(Command::new("chmod").arg("+x").arg(context.path().join("serve")));
    let stages = "FROM scratch AS tool\nCOPY loadline /usr/local/bin/\n\
                  FROM scratch AS broken\nCOPY root /\nCOPY serve /usr/bin/\nCOPY libsolve.so.1 /opt/\n\
                  FROM broken AS sound\nENV LD_LIBRARY_PATH=/opt\n";
    fs::write(context.path().join("stages"), stages).unwrap();
    for stage in ["tool", "broken", "sound"] {
        build("stages", &["--target", stage, "--tag", &format!("loadline-recipe/{stage}:1")])
            .assert_code(0);
    }
    let recipe = |stage: &str| {
        let base = format!("--build-arg=BASE_IMAGE=loadline-recipe/{stage}:1");
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/recipes/Dockerfile");
        build(file, &["--no-cache", "--build-arg=LOADLINE_IMAGE=loadline-recipe/tool:1", &base])
    };
    recipe("broken").assert_code(1).assert_stderr("libsolve.so.1 ");
    recipe("sound").assert_code(0).assert_stderr("verified: ");
}
