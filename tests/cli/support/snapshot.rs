//! Keeps the text report of every case under `rules/`, so that a change of wording or of grade
//! shows in a diff. `INSTA_UPDATE=always cargo test rules::` writes them again.

use std::cell::Cell;

use regex_lite::Regex;

use super::StoredImage;

thread_local! {
    /// How many checks the test on this thread has made.
    static CHECKS: Cell<u32> = const { Cell::new(0) };
}

/// Does nothing in other tests. The harness names each test's thread after the test.
pub fn text_report_of_a_rules_case(image: &StoredImage, arguments: &[&str]) {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or_default();
    assert_ne!(test, "main", "the harness no longer names a thread after its test");
    let Some((rule, case)) = test.strip_prefix("rules::").and_then(|test| test.split_once("::"))
    else {
        return;
    };
    let mut report = image.run("check", &[&["--verbose"], arguments].concat()).stdout;
    let mut command = format!("check {}", arguments.join(" "));
    // Temporary files have another name in every run.
    let temporary = std::env::temp_dir().join(".tmp");
    for file in arguments.iter().filter(|file| file.starts_with(temporary.to_str().unwrap())) {
        report = report.replace(file, "FILE");
        command = command.replace(file, "FILE");
    }
    // A layer's digest depends on the C compiler that built its files.
    let digest = Regex::new(r"(?m)^(  layer +\d+: )[0-9a-f]{12}$").unwrap();
    let report = digest.replace_all(&report, "${1}DIGEST");
    CHECKS.set(CHECKS.get() + 1);

    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(format!("../rules/snapshots/{rule}"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.set_description(command.trim_end());
    settings.bind(|| insta::assert_snapshot!(format!("{case}-{}", CHECKS.get()), report));
}
