use super::*;

/// The image's command is this line, whose first word is a launcher.
fn launched(line: &str) -> Image {
    let words = shlex::split(line).unwrap();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    with_tools(words[0]).cmd(&words)
}

#[test]
fn the_command_behind_the_options_is_found() {
    for line in [
        "numactl --interleave all /opt/app/run",
        "numactl -N0 --membind=0 -- /opt/app/run",
        "timeout --signal TERM -k5 60 /opt/app/run",
        "env --chdir=/opt/app A=1 ./run",
        "env -S 'A=1 /opt/app/run --flag'",
        "flock -w 5 /tmp/lock /opt/app/run",
        "flock /tmp/lock -c /opt/app/run",
        "chrt -f 10 /opt/app/run",
        "prlimit --nofile=100 -c /opt/app/run",
        "setarch x86_64 -R /opt/app/run",
        "chroot --userspec=nobody / /opt/app/run",
        "su nobody -s /bin/sh -c 'exec /opt/app/run'",
        "runuser -u nobody -- /opt/app/run",
        "sudo -E -u nobody A=1 /opt/app/run",
        "sg nogroup -c /opt/app/run",
        "chpst -u nobody:nogroup /opt/app/run",
        "start-stop-daemon --start --chuid nobody --exec /opt/app/run -- --flag",
        "nsys profile -t cuda,nvtx --stats true -o report /opt/app/run",
        "ncu --set full -f -o report /opt/app/run",
    ] {
        eprintln!("{line}");
        launched(line).assert_reaches_the_program();
    }
}

#[test]
fn an_option_that_the_row_does_not_know_is_a_gap() {
    for line in ["numactl --weighted all /opt/app/run", "timeout --new x 5 /opt/app/run"] {
        let report = launched(line).check(&[]);
        assert!(report.errors().is_empty(), "{report}");
        let gaps = report.assert_verdict("unverified").json["gaps"].to_string();
        assert!(gaps.contains(line.split(' ').nth(1).unwrap()), "{gaps}");
    }
}

#[test]
fn a_launcher_that_is_only_asked_starts_nothing() {
    for line in ["numactl --show /opt/app/run", "taskset -p 1 /opt/app/run", "nice --help x"] {
        assert!(launched(line).check(&[]).errors().is_empty(), "{line}");
    }
}

#[test]
fn the_loader_is_given_a_library_path() {
    let command = [GLIBC_LOADER, "--library-path", VENDOR, RUN];
    with_tools("true").cmd(&command).assert_finds_the_vendors_library();
}

#[test]
fn a_change_of_user_may_drop_the_library_path() {
    let with = |line| launched(line).env(LIBRARY_PATH, VENDOR);
    with("su -c /opt/app/run").assert_finds_the_vendors_library();
    for line in ["su - -c /opt/app/run", "sudo -E /opt/app/run", "env -i /opt/app/run"] {
        with(line).libraries(VENDOR, &[LIBRARY]).check(&[]).error(UNREACHABLE, LIBRARY);
    }
}

#[test]
fn the_user_must_exist_and_have_a_shell() {
    let healthy = |image: Image| image.libraries(SYSTEM, &[LIBRARY]).check(&[]);
    healthy(launched("gosu app /opt/app/run")).error(NO_START, "app");
    healthy(launched("su nobody -c /opt/app/run")).error(NO_START, "/bin/false");
    healthy(launched("gosu 1234:5 /opt/app/run")).assert_empty();
    healthy(with_tools("gosu useradd").script("useradd app\nexec gosu app /opt/app/run"))
        .assert_empty();
}

#[test]
fn a_script_takes_its_options_apart() {
    for lines in [
        "eval set -- \"$(getopt -o +ap: -l port: -- \"$@\")\"\n\
         while [ \"$1\" != -- ]; do shift; done\nshift\nexec \"$@\"",
        "while getopts ap: name; do :; done\nshift $((OPTIND - 1))\nexec \"$@\"",
    ] {
        with_tools("getopt")
            .script(lines)
            .cmd(&["-a", "-p", "80", RUN])
            .assert_reaches_the_program();
    }
}

#[test]
fn a_command_that_is_nowhere_fails_whatever_the_path() {
    let image = Image::glibc().tools("tool").script("PATH=$(tool):$PATH\nexec solver");
    image.check(&[]).error(NO_START, "solver");
    let elsewhere = image.executable("/opt/x/solver", Elf::program());
    elsewhere.check(&[]).warning("unknown-command", APP);
}

#[test]
fn a_wrapper_in_perl_hands_over() {
    let wrapper = "#!/usr/bin/perl\n$ENV{LD_LIBRARY_PATH} = '/opt/vendor/lib';\n\
                   exec '/opt/app/run', @ARGV;\n";
    with_tools("perl").app(wrapper).assert_finds_the_vendors_library();
}
