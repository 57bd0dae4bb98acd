//! `loadline audit`.

mod resumed;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::servers::{Registry, Response, Stored, fixed, shadowed};
use crate::support::*;

fn put(directory: &Path, name: &str, image: &Image) {
    let file = directory.join(name);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::copy(image.write(Format::OciArchive).path(), file).unwrap();
}

/// Four images under `site`, of which one runs everywhere and one only on an A100.
fn site() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    put(directory.path(), "site/a b", &shadowed());
    put(directory.path(), "site/deep/c.img", &shadowed());
    put(directory.path(), "site/fine.tar", &fixed());
    put(directory.path(), "site/old.tar", &Image::with_kernels(12, "sm_80"));
    fs::write(directory.path().join("site/README"), "Our images.\n").unwrap();
    directory
}

fn audit(directory: &TempDir, arguments: &[&str]) -> Outcome {
    Loadline::new(&[&["audit"], arguments].concat()).current_dir(directory).run()
}

fn passes(audit: &Value) -> Value {
    let row = |row: &Value| {
        let cells: Value =
            row["cells"].as_array().unwrap().iter().map(|it| it["passed"].clone()).collect();
        json!([row["image"], cells])
    };
    audit["images"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn a_directory_gives_a_table_and_causes_by_rank() {
    let directory = site();
    let json = audit(&directory, &["site", "--gpu", "a100,h100", "--format", "json"])
        .assert_code(1)
        .json();
    let expected = json!([
        ["site/a b", [false, false]],
        ["site/deep/c.img", [false, false]],
        ["site/fine.tar", [true, true]],
        ["site/old.tar", [true, false]],
    ]);
    assert_eq!(passes(&json), expected);
    assert_eq!(json["causes"][0]["images"], json!(["site/a b", "site/deep/c.img"]));
    assert_eq!(json["causes"][1]["rule"], "no-kernel-image");
    let text = audit(&directory, &["site", "--gpu", "a100,h100"]);
    text.assert_stdout("has no kernel image for h100")
        .assert_stdout("4 images: 1 passed everywhere, 3 failed");
}

#[test]
fn an_unreadable_image_is_a_row_and_its_exit_code_wins() {
    let directory = site();
    fs::write(directory.path().join("site/cut.sif"), "<html>").unwrap();
    let json = audit(&directory, &["site", "absent.sif", "--format", "json"]).assert_code(2).json();
    assert_eq!(
        json["summary"],
        json!({"images": 6, "passed": 2, "verified": 2, "failed": 2, "unreadable": 2})
    );
    fs::create_dir(directory.path().join("empty")).unwrap();
    audit(&directory, &["empty"]).assert_code(2).assert_stderr("no image was found");
}

#[test]
fn a_list_is_read_from_a_file_or_standard_input() {
    let (directory, list) = (site(), "\u{feff}# Ours\r\nsite/fine.tar\r\n\r\nsite/deep\r\n");
    fs::write(directory.path().join("list.txt"), list).unwrap();
    let piped = Loadline::new(&["audit", "-", "--format", "json"])
        .current_dir(&directory)
        .stdin(list)
        .run();
    for outcome in [audit(&directory, &["list.txt", "--format", "json"]), piped] {
        assert_eq!(
            passes(&outcome.json()),
            json!([["site/deep/c.img", [false]], ["site/fine.tar", [true]]])
        );
    }
}

#[test]
fn a_name_stays_text_in_a_spreadsheet_and_a_browser() {
    let directory = tempfile::tempdir().unwrap();
    let names = ["=HYPERLINK(\"x\")", "1.10", "<img src=x>"];
    names.iter().for_each(|name| put(directory.path(), name, &fixed()));
    let csv = audit(&directory, &[&names[..], &["--format", "csv"]].concat());
    csv.assert_stdout("\"'=HYPERLINK(\"\"x\"\")\",\"passes, verified\"").assert_stdout("\"'1.10\"");
    audit(&directory, &[names[2], "--format", "html"]).assert_stdout("&lt;img src=x&gt;");
}

#[test]
fn shares_merge_to_the_whole_and_a_missing_one_is_refused() {
    let directory = site();
    let share = |share| audit(&directory, &["site", "--shard", share, "--out", "parts"]);
    let merge = || audit(&directory, &["--merge", "parts", "--out", "parts", "--format", "json"]);
    share("1/3");
    share("3/3");
    merge().assert_code(2).assert_stderr("it lacks share 2/3");
    audit(&directory, &["site", "--shard", "2/3", "--out", "parts", "--gpu", "h100"]);
    merge().assert_code(2).assert_stderr("different audits");
    share("2/3");
    let whole = audit(&directory, &["site", "--out", "whole", "--format", "json"]);
    assert_eq!(merge().assert_code(1).stdout, whole.stdout);
    let page = whole.json()["images"][0]["cells"][0]["report"].as_str().unwrap().to_owned();
    assert!(fs::read_to_string(directory.path().join("parts/index.html")).unwrap().contains(&page));
    assert!(directory.path().join("parts").join(page).is_file());
}

#[test]
fn a_second_run_only_checks_what_has_changed() {
    let directory = site();
    let run = |more: &[&str]| {
        audit(&directory, &[&["site", "--out", "out", "--format", "json"], more].concat()).json()
    };
    let page = |json: &Value, row: usize| {
        directory
            .path()
            .join("out")
            .join(json["images"][row]["cells"][0]["report"].as_str().unwrap())
    };
    let first = run(&[]);
    [0, 1].into_iter().for_each(|row| fs::write(page(&first, row), "kept").unwrap());
    put(directory.path(), "site/a b", &fixed());
    let second = run(&[]);
    assert_eq!(second["images"][0]["cells"][0]["passed"], true);
    assert_eq!(fs::read_to_string(page(&second, 1)).unwrap(), "kept");
    assert_ne!(fs::read_to_string(page(&run(&["--gpu", "h100"]), 1)).unwrap(), "kept");
}

#[test]
fn a_registry_is_listed_page_by_page_and_each_layer_is_fetched_once() {
    let (registry, good) = Registry::holding(&fixed());
    registry.put("v2", &Stored::of(&shadowed()));
    registry.put("v3", &good);
    registry.intercept(|request, usual| {
        let page = |names: Value, next: &str| Response::ok(names.to_string()).with("Link", next);
        match &request.target[..] {
            "/v2/_catalog" => {
                page(json!({"repositories": []}), "</v2/_catalog?last=a>; rel=\"next\"")
            }
            "/v2/_catalog?last=a" => page(json!({"repositories": ["team/app"]}), ""),
            "/v2/team/app/tags/list" => {
                page(json!({"tags": ["v1", "sha256-1.sig"]}), "<?last=v1>; rel=\"next\"")
            }
            "/v2/team/app/tags/list?last=v1" => page(json!({"tags": ["v2", "v3"]}), ""),
            _ => usual(),
        }
    });
    let rows = |tags: &[&str]| -> Value {
        tags.iter().map(|tag| json!([registry.reference(tag), [*tag != "v2"]])).collect()
    };
    let of = |source: &str| {
        passes(&loadline(&["audit", source, "--no-cache", "--format", "json"]).json())
    };
    assert_eq!(of(&format!("docker://{}", registry.host())), rows(&["v1", "v2", "v3"]));
    let mut blobs: Vec<_> = registry
        .server
        .take_log()
        .into_iter()
        .filter(|it| it.gets("/blobs/"))
        .map(|it| it.target)
        .collect();
    blobs.sort();
    assert!(blobs.len() > 2 && blobs.windows(2).all(|pair| pair[0] != pair[1]), "{blobs:?}");
    assert_eq!(of(&format!("docker://{}/team/app", registry.host())), rows(&["v1", "v2", "v3"]));
    assert_eq!(of(&registry.reference("*2")), rows(&["v2"]));
}

#[test]
fn a_pod_runs_the_digest_in_its_status() {
    let (registry, running) = Registry::holding(&shadowed());
    registry.put("v1", &Stored::of(&fixed()));
    let image = format!("{}/team/app:v1", registry.host());
    let pod = json!({
        "spec": {"containers": [{"name": "a", "image": image}], "initContainers": [{"name": "b", "image": image}]},
        "status": {"containerStatuses": [{"name": "a", "imageID": format!("{image}@{}", running.digest())}]},
    });
    let pods = json!({"kind": "List", "items": [pod]}).to_string();
    let json = Loadline::new(&["audit", "-", "--format", "json"]).stdin(pods).run().json();
    let (tag, digest) = (registry.reference("v1"), running.digest());
    assert_eq!(passes(&json), json!([[format!("{tag}@{digest}"), [false]], [tag, [true]]]));
}

#[test]
fn tags_that_are_no_images_are_left_out() {
    let ((registry, image), directory) =
        (Registry::holding(&fixed()), tempfile::tempdir().unwrap());
    let chart = Compression::Gzip.compress(&Layer::new().file("/Chart.yaml", "").tar());
    let chart = Stored::artifact(
        ("application/vnd.cncf.helm.config.v1+json", b"{}"),
        ("application/vnd.cncf.helm.chart.content.v1.tar+gzip", &chart),
    );
    let image_config = ("application/vnd.oci.image.config.v1+json", image.config());
    let blob = Stored::artifact(image_config, ("application/octet-stream", &[7; 2000]));
    let mut cache = Stored::index(&[]);
    cache.manifest["manifests"] = image.manifest["layers"].clone();
    for (tag, stored) in [("chart", &chart), ("blob", &blob), ("buildcache", &cache)] {
        registry.put(tag, stored);
    }
    registry.intercept(|request, usual| match request.path().ends_with("/tags/list") {
        true => Response::ok(json!({ "tags": ["v1", "chart", "blob", "buildcache"] }).to_string()),
        false => usual(),
    });
    let outcome = audit(&directory, &[&registry.reference("*")]);
    outcome.assert_code(0).assert_stdout("1 image: 1 passed, 0 failed; 3 other artifacts left out");
    audit(&directory, &[&registry.reference("chart")]).assert_code(2).assert_stdout("not an image");
}

#[test]
fn an_empty_archive_gets_a_row() {
    let directory = site();
    fs::write(directory.path().join("site/lost.tar"), "").unwrap();
    audit(&directory, &["site"]).assert_code(2).assert_stdout("not checked: the file is empty");
}

#[test]
fn a_cell_says_that_its_gpu_is_unknown() {
    let directory = site();
    let profile = "format = 1\ndriver = '550.54'\n[[gpu]]\nname = 'NVIDIA GeForce ...'\n";
    fs::write(directory.path().join("node.toml"), profile).unwrap();
    for format in ["text", "csv", "html", "json"] {
        let outcome =
            audit(&directory, &["site/old.tar", "--host", "node.toml", "--format", format]);
        outcome.assert_code(0).assert_stdout("so GPU code is not judged");
    }
}
