use super::*;

fn after(lines: &str) -> Image {
    with_tools("tar git dpkg cp ln mv rm cat chmod mkdir ldconfig gunzip apt-get")
        .script(&format!("set -e\n{lines}\nexec {RUN}"))
}

#[test]
fn a_step_casts_doubt_only_on_what_it_could_have_changed() {
    for line in [
        "mkdir -p /srv; tar -xf /site.tar -C /srv",
        "git clone https://example.org/site.git /srv/site",
        "echo \"on $(dpkg --print-architecture)\"",
        "tar -cf /tmp/backup.tar /usr/lib",
    ] {
        after(line).assert_reaches_the_program();
    }
    for line in ["tar -xf /libs.tar -C /usr/lib", "cd /; tar xf /libs.tar", "apt-get install -y x"]
    {
        after(line).check(&[]).warning(MISSING, LIBRARY);
    }
}

#[test]
fn a_library_that_is_copied_or_linked_is_there() {
    for line in [
        "cp /opt/vendor/lib/libwork.so.0 /usr/lib/",
        "cp -a /opt/vendor/lib/. /usr/lib",
        "ln -s /opt/vendor/lib/libwork.so.0 /usr/lib/libwork.so.0",
        "echo /opt/vendor/lib >/etc/ld.so.conf; ldconfig",
        "ldconfig /opt/vendor/lib",
    ] {
        eprintln!("{line}");
        let image = after(line).libraries(VENDOR, &[LIBRARY]);
        image.check(&[]).assert_quiet().assert_verdict("verified");
    }
    for line in ["cp /opt/vendor/lib/libwork.so.0 /tmp/", "echo /opt/vendor/lib >/etc/ld.so.conf"] {
        after(line).libraries(VENDOR, &[LIBRARY]).check(&[]).error(UNREACHABLE, LIBRARY);
    }
}

#[test]
fn a_script_that_is_written_or_copied_is_followed() {
    let started = |lines: &str| {
        let image =
            with_tools("cat cp chmod").file("/etc/start.sh", format!("#!/bin/sh\nexec {RUN}\n"));
        image.script(&format!("set -e\n{lines}\nchmod +x /tmp/start\nexec /tmp/start"))
    };
    for lines in [
        "cat >/tmp/start <<EOF\n#!/bin/sh\nexec /opt/app/run\nEOF",
        "echo '#!/bin/sh' >/tmp/start\necho /opt/app/run >>/tmp/start",
        "cp /etc/start.sh /tmp/start",
    ] {
        started(lines).assert_reaches_the_program();
    }
}

#[test]
fn a_program_that_is_unpacked_is_a_gap() {
    let image =
        with_tools("gunzip").script("set -e\ngunzip /opt/app/start.gz\nexec /opt/app/start");
    let report = image.file("/opt/app/start.gz", "x").libraries(SYSTEM, &[LIBRARY]).check(&[]);
    report.assert_quiet().assert_verdict("unverified");
}

#[test]
fn a_script_may_insist_on_its_own_code_or_on_the_users_settings() {
    let insisting = |file: &str| {
        let image = after(&format!("[ -f {file} ] || {{ echo gone >&2; exit 1; }}"));
        image.libraries(SYSTEM, &[LIBRARY]).check(&[])
    };
    insisting("/opt/app/helper.py").warning(NO_START, "/opt/app/helper.py");
    insisting("/etc/app/settings.yaml").assert_quiet();
}

#[test]
fn an_absent_command_that_decides_the_way_is_the_cause() {
    for lines in [
        "until nc -z db 5432; do sleep 1; done",
        "if [ \"$(nc -h)\" != ready ]; then echo no; exit 1; fi",
        "if ! nc db; then echo 'nothing to do'; exit 0; fi",
        "if ! nc db; then if true; then exit 1; fi; fi",
    ] {
        eprintln!("{lines}");
        let image = Image::glibc().tools("sleep server").script(&format!("{lines}\nexec server"));
        image.check(&[]).error(NO_START, "nc");
        image.tools("nc").check(&[]).assert_quiet();
    }
    let image = Image::glibc().tools("server").script("if nc db; then A=1; fi\nexec server");
    image.check(&[]).assert_verdict("verified");
}

#[test]
fn a_test_rules_out_values_that_a_variable_may_have() {
    let with = |test: &str| {
        let choice = "if probe; then dir=/opt/gone; else dir=/opt/app; fi\nprogram=$dir/run";
        with_tools("probe").script(&format!("{choice}\n{test}\nexec \"$program\""))
    };
    with("[ -x \"$program\" ] || exit 1").assert_reaches_the_program();
    with("").libraries(SYSTEM, &[LIBRARY]).check(&[]).warning(NO_START, "/opt/gone/run");
}

/// Its entry script copies the application into a `VOLUME`, unless that has it already.
fn copied_at_first_start() -> Image {
    let script = "#!/bin/sh\nset -e\n\
        if [ -f /state/hook.sh ]; then . /state/hook.sh; fi\n\
        if [ ! -f /state/app/main.py ]; then mkdir -p /state/app; cp -a /bundle/. /state/app/; fi\n\
        exec python3 /state/app/main.py\n";
    Image::python()
        .tools("cp mkdir")
        .file("/bundle/main.py", "import helper\n")
        .file("/bundle/helper.py", "import solver\n")
        .wheel(Wheel::new("solver", "1.0").core("solver._core", Elf::module().needs(LIBRARY)))
        .app(script)
        .config("Volumes", serde_json::json!({ "/state": {} }))
}

#[test]
fn python_runs_the_code_that_the_first_start_copies() {
    let image = copied_at_first_start();
    image.check(&[]).error(MISSING, LIBRARY);
    image.libraries(SYSTEM, &[LIBRARY]).check(&[]).assert_quiet().assert_verdict("verified");
}

#[test]
fn a_volume_with_a_name_may_hold_what_a_script_tests_for() {
    let image = copied_at_first_start();
    image.check(&["--volume", "kept:/state"]).assert_code(0).assert_verdict("unverified");
}

#[test]
fn a_script_may_insist_on_what_the_user_brings_to_a_volume() {
    let image = after("[ -f /data/job.py ] || { echo mount it >&2; exit 1; }");
    let image = image.config("Volumes", serde_json::json!({ "/data": {} }));
    image.libraries(SYSTEM, &[LIBRARY]).check(&[]).assert_quiet();
}

#[test]
fn an_earlier_program_may_have_filled_a_volume() {
    let image = after("/opt/app/run --setup\n[ -f /data/settings ] || fetch-settings");
    let image = image.config("Volumes", serde_json::json!({ "/data": {} }));
    image.libraries(SYSTEM, &[LIBRARY]).check(&[]).warning(NO_START, "fetch-settings");
}

#[test]
fn a_copy_that_the_script_cannot_do_without_needs_its_source() {
    let verdict = |line: &str, flags: &[&str], expected: &str| {
        let image = after(line).libraries(SYSTEM, &[LIBRARY]).file("/etc/there", "x");
        image.check(flags).assert_quiet().assert_verdict(expected);
    };
    verdict("cp /etc/gone /etc/settings", &[], "unverified");
    verdict("cp /etc/gone /etc/settings || true", &[], "verified");
    verdict("cp /etc/there /etc/settings", &[], "verified");
    verdict("cp /given/file /etc/settings", &["--mount", "/given"], "verified");
}
