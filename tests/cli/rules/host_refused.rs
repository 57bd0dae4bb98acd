use crate::support::*;

const RULE: &str = "host-refused";
const NAME: &str = "NVIDIA_REQUIRE_CUDA";
const HOOK: &str = "--runtime=docker";

fn requiring(expression: &str) -> Image {
    Image::glibc().env(NAME, expression)
}

#[test]
fn the_driver_is_below_the_stated_cuda() {
    let image = requiring("cuda>=12.4");
    image.check(&["--driver", "535"]).warning(RULE, NAME).assert_mentions("CDI");
    image.check(&["--driver", "535", HOOK]).error(RULE, NAME).assert_mentions("cuda>=12.4");
    image.check(&["--driver", "550.54.15"]).assert_empty();
    image.check(&["--gpu", "h100"]).assert_empty();
    image.check(&[]).assert_empty();
}

#[test]
fn spaces_are_or_and_commas_are_and() {
    let image = requiring("cuda>=12.4 brand=tesla,driver>=535,driver<536");
    image.check(&["--gpu", "t4", "--driver", "535.104.05"]).assert_empty();
    image.check(&["--gpu", "t4", "--driver", "545.23.08", HOOK]).error(RULE, NAME);
    image.check(&["--gpu", "RTX 3090", "--driver", "535.104.05", HOOK]).error(RULE, NAME);
}

#[test]
fn every_variable_and_every_gpu_counts() {
    let image = requiring("cuda>=11.0").env("NVIDIA_REQUIRE_ARCH", "arch>=8.0");
    image.check(&["--gpu", "a100"]).assert_empty();
    image.check(&["--gpu", "a100", "--gpu", "v100", HOOK]).error(RULE, "NVIDIA_REQUIRE_ARCH");
}

#[test]
fn only_the_hook_enforces_it() {
    let image = requiring("cuda>=12.4");
    for runtime in ["cdi", "apptainer", "gke", "none"] {
        image.check(&["--driver", "535", "--runtime", runtime]).assert_empty();
    }
    image.check(&["--driver", "535", "--env", "NVIDIA_DISABLE_REQUIRE=1"]).assert_empty();
}

#[test]
fn a_malformed_condition() {
    requiring("cuda")
        .check(&["--driver", "580", HOOK])
        .error(RULE, NAME)
        .assert_mentions("malformed");
}

#[test]
fn an_unknown_capability() {
    let name = "NVIDIA_DRIVER_CAPABILITIES";
    let image = Image::glibc().env(name, "compute,utilty");
    image.check(&["--runtime", "docker"]).error(RULE, name).assert_mentions("utilty");
    image.check(&["--runtime", "cdi"]).assert_empty();
}

#[test]
fn a_link_where_wsl2_mounts_the_driver() {
    let link = format!("{SYSTEM}/libnvidia-ml.so.1");
    let image = Image::glibc().file("/etc/debian_version", "12");
    let image = image.layer(Layer::new().symlink(&link, "libnvidia-ml.so.470.57.02"));
    image
        .check(&["--runtime", "wsl2"])
        .error(RULE, &link)
        .assert_lines(&[&format!("RUN rm {link}")]);
    image.check(&[HOOK]).assert_empty();
}
