use super::*;

fn supervised(settings: &str) -> Image {
    let main = "[supervisord]\nnodaemon=true\n[include]\nfiles = conf.d/*.conf\n";
    with_tools("supervisord")
        .file("/etc/supervisor/supervisord.conf", main)
        .file("/etc/supervisor/conf.d/job.conf", format!("[program:run]\n{settings}\n"))
        .cmd(&["supervisord"])
}

#[test]
fn supervisord_starts_each_program_with_its_own_variables() {
    for settings in [
        "command=/opt/app/run --flag ; a remark",
        "command = ./%(program_name)s\ndirectory = /opt/app\nuser = nobody",
        "command=/bin/sh\n  -c 'exec /opt/app/run'",
    ] {
        supervised(settings).assert_reaches_the_program();
    }
    supervised(
        "command=/opt/app/run\nenvironment=A=\"1,2\",\n  LD_LIBRARY_PATH=\"/opt/vendor/lib\"",
    )
    .assert_finds_the_vendors_library();
}

#[test]
fn supervisord_needs_what_its_settings_name() {
    let supervised = |settings| supervised(settings).libraries(SYSTEM, &[LIBRARY]);
    let report = supervised("command=/opt/app/gone").check(&[]);
    report.error(NO_START, "/opt/app/gone").assert_mentions("job.conf");
    supervised("command=/bin/sh\nuser=app").check(&[]).error(NO_START, "app");
    supervised("command=/bin/sh\ndirectory=/srv/x").check(&[]).error(NO_START, "/srv/x");
    supervised("").cmd(&["supervisord", "-c", "/a.conf"]).check(&[]).error(NO_START, "/a.conf");
}

#[test]
fn a_service_that_waits_to_be_asked_is_no_error() {
    supervised("command=/opt/app/run\nautostart=false").check(&[]).assert_code(0);
    runit("exec /opt/app/run").file("/etc/sv/job/down", "").check(&[]).assert_code(0);
}

fn runit(line: &str) -> Image {
    let layer = Layer::new()
        .executable("/etc/sv/job/run", format!("#!/bin/sh\nexec 2>&1\n{line}\n"))
        .file("/etc/sv/job/env/LD_LIBRARY_PATH", format!("{VENDOR}\n"))
        .symlink("/etc/service/job", "/etc/sv/job");
    with_tools("runsvdir runsv chpst").layer(layer).cmd(&["runsvdir", "-P", "/etc/service"])
}

#[test]
fn runit_runs_each_directory() {
    runit("exec chpst -u nobody /opt/app/run").assert_reaches_the_program();
    runit("exec chpst -e ./env /opt/app/run").assert_finds_the_vendors_library();
    let unrunnable = runit("").libraries(SYSTEM, &[LIBRARY]).file("/etc/sv/job/run", "#!/bin/sh\n");
    unrunnable.check(&[]).error(NO_START, "/etc/sv/job/run");
}

#[test]
fn s6_runs_services_in_execline() {
    let service = "#!/usr/bin/execlineb -P\nfdmove -c 2 1\nforeground { true }\n\
                   export LD_LIBRARY_PATH /opt/vendor/lib\ncd /opt/app\ns6-setuidgid nobody ./run\n";
    with_tools("s6-svscan s6-supervise s6-setuidgid execlineb fdmove foreground true export cd")
        .executable("/etc/s6/job/run", service)
        .cmd(&["s6-svscan", "/etc/s6"])
        .assert_finds_the_vendors_library();
}

#[test]
fn s6_overlay_only_passes_variables_on_through_with_contenv() {
    let with = |first_line: &str| {
        let layer = Layer::new()
            .dir("/package/admin/s6-overlay")
            .executable("/usr/bin/with-contenv", "#!/bin/sh\n")
            .file("/etc/s6-overlay/s6-rc.d/user/contents.d/job", "")
            .file("/etc/s6-overlay/s6-rc.d/job/run", format!("{first_line}\nexec {RUN}\n"));
        let image = with_tools("s6-overlay-suexec").layer(layer).env(LIBRARY_PATH, VENDOR);
        image.script("exec s6-overlay-suexec ' /package/preinit' '' /package/stage0 \"$@\"")
    };
    with("#!/usr/bin/with-contenv sh").assert_finds_the_vendors_library();
    with("#!/bin/sh").libraries(VENDOR, &[LIBRARY]).check(&[]).error(UNREACHABLE, LIBRARY);
}

#[test]
fn run_parts_leaves_out_a_name_with_a_dot() {
    let with = |name: &str| {
        let image = with_tools("run-parts server").script("set -e\nrun-parts /init.d\nexec server");
        image.executable(&format!("/init.d/{name}"), format!("#!/bin/sh\n{RUN}\n"))
    };
    with("10-setup").assert_reaches_the_program();
    with("10-setup.sh").check(&[]).assert_code(0);
}

#[test]
fn scripts_that_are_sorted_by_version_run_in_that_order() {
    let lines = "find /init.d -type f | sort -V | while read -r f; do . \"$f\"; done\nexec server";
    with_tools("find sort server")
        .script(&format!("set -e\n{lines}"))
        .file("/init.d/9-settings.sh", "DIR=/opt/app\n")
        .file("/init.d/10-start.sh", "\"$DIR/run\"\n")
        .assert_reaches_the_program();
}

#[test]
fn a_daemon_before_an_idle_end_is_what_the_image_is_for() {
    for lines in [
        "/opt/app/run &\ntail -f /dev/null",
        "nohup /opt/app/run >/tmp/log 2>&1 &\nexec sleep infinity",
        "/opt/app/run --daemon\ntail -F /tmp/log",
        "server &\n/opt/app/run &\nwait",
    ] {
        with_tools("tail sleep nohup server").script(lines).assert_reaches_the_program();
    }
    with_tools("server").script("/opt/app/run &\nexec server").check(&[]).assert_code(0);
}

#[test]
fn an_init_script_is_there_for_its_daemon() {
    let init = "#!/bin/sh\nset -e\ngetent passwd | grep -q ^nobody: || exit 0\n\
                [ ! -f /run/job.pid ] || exit 0\n\
                start-stop-daemon --start --background --exec /opt/app/run || echo failed\n";
    with_tools("getent grep start-stop-daemon tail")
        .executable("/etc/init.d/job", init)
        .script("/etc/init.d/job start && tail -f /dev/null")
        .assert_reaches_the_program();
}

#[test]
fn a_service_that_stops_itself_has_given_up() {
    let image = runit("if ! probe; then sv down job; fi\nexec /opt/app/run").tools("sv");
    image.libraries(SYSTEM, &[LIBRARY]).check(&[]).error(NO_START, "probe");
}
