use serde_json::json;

use super::*;

const JOB: &str = "/opt/conda/envs/job";
const HOOK: &str = "set -e\neval \"$(micromamba shell hook --shell bash)\"\n";

/// The environment `job` has the program `solver`, and the environment `other` has nothing.
fn conda() -> Image {
    let layer = Layer::new()
        .file("/opt/conda/conda-meta/history", "")
        .file("/opt/conda/envs/other/conda-meta/history", "")
        .file(&format!("{JOB}/conda-meta/history"), "")
        .executable(&format!("{JOB}/bin/solver"), Elf::program().needs(LIBRARY));
    Image::glibc().layer(layer).env("MAMBA_ROOT_PREFIX", "/opt/conda")
}

fn activating(lines: &str) -> Image {
    conda().tools("micromamba").bash_script(&format!("{HOOK}{lines}\nexec solver"))
}

#[test]
fn activation_sets_the_variables_of_the_environment() {
    let variables = json!({ LIBRARY_PATH: VENDOR });
    for (file, text) in [
        ("conda-meta/state", json!({ "env_vars": variables }).to_string()),
        ("etc/conda/env_vars.d/solver.json", variables.to_string()),
        ("etc/conda/activate.d/solver.sh", format!("export {LIBRARY_PATH}={VENDOR}\n")),
    ] {
        let running =
            conda().tools("micromamba").cmd(&["micromamba", "run", "-n", "job", "solver"]);
        for image in [activating("micromamba activate job"), running] {
            image.file(&format!("{JOB}/{file}"), text.clone()).assert_finds_the_vendors_library();
        }
    }
}

#[test]
fn an_environment_replaces_the_last_unless_it_is_stacked() {
    for lines in ["activate --stack other", "activate other\nmicromamba deactivate"] {
        activating(&format!("micromamba activate job\nmicromamba {lines}"))
            .assert_reaches_the_program();
    }
    for lines in ["activate other", "deactivate"] {
        let image = activating(&format!("micromamba activate job\nmicromamba {lines}"));
        image.libraries(SYSTEM, &[LIBRARY]).check(&[]).error(NO_START, "solver");
    }
}

#[test]
fn the_manager_and_the_environment_must_be_there() {
    let healthy = |image: Image| image.libraries(SYSTEM, &[LIBRARY]).check(&[]);
    healthy(activating("micromamba activate gone")).error(NO_START, "gone");
    let script = format!("{HOOK}micromamba activate job\nexec solver");
    healthy(conda().bash_script(&script)).error(NO_START, "micromamba");
    let unhooked = "set -e\nmicromamba activate job\nexec solver";
    healthy(conda().tools("micromamba").bash_script(unhooked))
        .error(NO_START, "micromamba activate");
}

#[test]
fn pixi_activates_its_workspace_and_runs_its_tasks() {
    let manifest = "[activation.env]\nLD_LIBRARY_PATH = \"/opt/vendor/lib\"\n\
                    [tasks]\nstart = { cmd = \"solver --flag\" }\n";
    let image = Image::glibc()
        .tools("pixi")
        .file("/work/pixi.toml", manifest)
        .file("/work/.pixi/envs/default/conda-meta/history", "")
        .executable("/work/.pixi/envs/default/bin/solver", Elf::program().needs(LIBRARY))
        .workdir("/work");
    for command in ["solver", "start"] {
        image.clone().cmd(&["pixi", "run", "--as-is", command]).assert_finds_the_vendors_library();
    }
    image
        .bash_script("eval \"$(pixi shell-hook)\"\nexec solver")
        .assert_finds_the_vendors_library();
}

fn with_lmod(file: &str, text: &str) -> Image {
    let layer = Layer::new()
        .file(
            "/usr/share/lmod/lmod/init/sh",
            "LMOD_CMD=/usr/share/lmod/lmod/libexec/lmod\nexport LMOD_CMD\n",
        )
        .executable("/usr/share/lmod/lmod/libexec/lmod", "#!/usr/bin/lua\n")
        .file(&format!("/opt/modules/{file}"), text);
    let lines = "set -e\n. /usr/share/lmod/lmod/init/sh\nmodule use /opt/modules\nmodule load solver\nexec run";
    with_tools("true").layer(layer).script(lines)
}

const EASYBUILD: &str = r#"help([==[
Description
]==])
whatis([==[Description: a solver]==])
local root = "/opt/app"
conflict("solver")
if not ( isloaded("solver") ) then
    load("gone")
end
prepend_path("LD_LIBRARY_PATH", pathJoin("/opt/vendor", "lib"))
prepend_path("PATH", root)
setenv("EBROOTSOLVER", root)
"#;

const SPACK: &str = r#"#%Module1.0
module-whatis {A solver}
proc ModulesHelp { } {
    puts stderr {Name   : solver}
}
prepend-path --delim {:} PATH {/opt/app}
prepend-path --delim {:} LD_LIBRARY_PATH {/opt/vendor/lib}
"#;

#[test]
fn a_modulefile_is_read_as_spack_and_easybuild_write_it() {
    with_lmod("solver/1.0.lua", EASYBUILD).tools("lua").assert_finds_the_vendors_library();
    with_lmod("solver/1.0", SPACK).tools("lua").assert_finds_the_vendors_library();
}

#[test]
fn the_module_and_its_tool_must_be_there() {
    let healthy = |image: Image| image.libraries(VENDOR, &[LIBRARY]).check(&[]);
    healthy(with_lmod("other/1.0", SPACK).tools("lua")).error(NO_START, "solver");
    healthy(with_lmod("solver/1.0", SPACK)).error(NO_START, "/usr/bin/lua");
}

#[test]
fn a_shell_reads_the_files_that_its_options_ask_for() {
    let export = format!("export {LIBRARY_PATH}={VENDOR}\n");
    let with = |file: &str, option| {
        with_tools("bash").file(file, export.clone()).cmd(&["bash", option, RUN])
    };
    with("/etc/profile", "-lc").assert_finds_the_vendors_library();
    with("/root/.bashrc", "-ic").assert_finds_the_vendors_library();
    with("/etc/env.sh", "-c").env("BASH_ENV", "/etc/env.sh").assert_finds_the_vendors_library();
    with("/etc/profile", "-c").libraries(VENDOR, &[LIBRARY]).check(&[]).error(UNREACHABLE, LIBRARY);
}
