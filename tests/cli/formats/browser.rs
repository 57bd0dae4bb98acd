//! The HTML report in headless Chromium, which can resolve no name.

use std::fs;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::hostile;
use crate::support::{Elf, Image, Layer, tool};

/// Uses the page as a reader would, and leaves what it saw in the title.
const READER: &str = r##"
const all = (selector) => [...document.querySelectorAll(selector)];
const shown = () => all(".finding").filter((card) => card.checkVisibility()).length;
const seen = {
  verdict: all("#verdict")[0].textContent,
  styled: getComputedStyle(all("header")[0]).borderLeftWidth === "6px",
  fits: document.documentElement.scrollWidth <= innerWidth,
  foreign: all("[src], [href], [onerror]").length + performance.getEntriesByType("resource").length,
  sections: all("section").map((section) => section.id),
  chain: all(".chain").slice(0, 1).flatMap((list) => [...list.querySelectorAll("b")]).map((b) => b.textContent),
  shown: [shown()],
};
for (const search of all("#search")) {
  search.value = "LIBGONE";
  search.dispatchEvent(new Event("input", { bubbles: true }));
  seen.shown.push(shown());
  all("input[value=error]")[0].click();
  seen.shown.push(shown());
}
document.title = btoa(JSON.stringify(seen).replace(/[^ -~]/g, "?"));
"##;

fn seen(image: &Image) -> Value {
    let html = image.run("check", &["--format", "html"]).stdout;
    let allowed = format!("script-src 'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(READER)));
    let page = html.replacen("script-src", &allowed, 1) + &format!("<script>{READER}</script>");
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("report.html");
    fs::write(&file, page).unwrap();
    let dom = tool(
        Command::new("chromium")
            .args(["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"])
            .arg("--host-resolver-rules=MAP * ~NOTFOUND")
            .arg(format!("--user-data-dir={}", directory.path().display()))
            .arg(&file),
    );
    let title = dom.split_once("<title>").unwrap().1.split_once("</title>").unwrap().0;
    let title = BASE64_STANDARD.decode(title).unwrap_or_else(|_| panic!("no script ran: {dom}"));
    let seen: Value = serde_json::from_slice(&title).unwrap();
    assert_eq!(
        [&seen["styled"], &seen["fits"], &seen["foreign"]],
        [&json!(true), &json!(true), &json!(0)]
    );
    seen
}

#[test]
#[ignore = "needs chromium"]
fn the_filter_narrows_the_findings() {
    let layer = Layer::new()
        .executable("/app", Elf::program().needs("libmid.so.1"))
        .executable("/usr/local/bin/tool", Elf::program().needs("libother.so.1"))
        .file("/usr/lib/libmid.so.1", Elf::library("libmid.so.1").needs("libgone.so.1"));
    let seen = seen(&Image::glibc().layer(layer).entrypoint(&["/app"]));
    assert_eq!(seen["verdict"], "Failed");
    assert_eq!(seen["chain"], json!(["app", "libmid.so.1", "libgone.so.1"]));
    assert_eq!(seen["shown"], json!([2, 1, 0]));
}

#[test]
#[ignore = "needs chromium"]
fn a_healthy_image_shows_what_it_runs_on() {
    let seen = seen(&Image::with_kernels(12, "sm_80"));
    assert_eq!(seen["verdict"], "Passed, verified");
    assert_eq!(seen["sections"], json!(["contents", "findings", "matrix", "inventory", "layers"]));
}

#[test]
#[ignore = "needs chromium"]
fn hostile_names_stay_text() {
    let chain = seen(&hostile::image())["chain"].to_string();
    assert!(chain.contains("<img src=x onerror=alert(1)>"), "{chain}");
}
