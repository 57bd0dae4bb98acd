//! Kubernetes' objects and Compose's services in an audit.

use std::fs;

use serde_json::{Value, json};

use super::{both, solver};
use crate::servers::Registry;
use crate::support::*;

/// `IMAGE` in the text stands for the image.
pub fn audit(image: &Image, text: &str, arguments: &[&str]) -> Outcome {
    let ((registry, _), directory) = (Registry::holding(image), tempfile::tempdir().unwrap());
    let text = text.replace("IMAGE", &format!("{}/team/app:v1", registry.host()));
    fs::write(directory.path().join("app.yaml"), text).unwrap();
    Loadline::new(&[&["audit", "app.yaml"], arguments].concat()).current_dir(&directory).run()
}

fn rows(image: &Image, text: &str) -> Value {
    let json = audit(image, text, &["--format", "json"]).json();
    let row = |row: &Value| json!([row["container"]["name"], row["cells"][0]["verdict"]]);
    json["images"].as_array().unwrap().iter().map(row).collect()
}

/// `container` and `pod` are further keys of each, in YAML's flow style.
fn pod(container: &str, pod: &str) -> String {
    format!(
        "kind: Pod\nmetadata: {{name: p}}\nspec: {{containers: [{{name: c, image: 'IMAGE', {container}}}], {pod}}}\n"
    )
}

const STORES: &str = "\
kind: ConfigMap
metadata: {name: paths}
data: {LD_LIBRARY_PATH: /elsewhere, RIGHT: /opt/lib}
---
kind: ConfigMap
metadata: {name: scripts}
data: {start: \"#!/opt/bin/broken\\n\"}
---
";

#[test]
fn a_container_is_judged_as_the_kubelet_starts_it() {
    let path = |rest: &str| format!("env: [{{name: LD_LIBRARY_PATH, {rest}}}]");
    let key =
        |key: &str| path(&format!("valueFrom: {{configMapKeyRef: {{name: paths, key: {key}}}}}"));
    let mount = |dir: &str| format!("volumeMounts: [{{name: v, mountPath: {dir}}}]");
    for (container, more, verdict) in [
        ("", "", "verified"),
        ("args: [broken]", "", "fails"),
        ("command: ['$(A)'], env: [{name: A, value: solver}]", "", "verified"),
        ("command: ['$$(A)'], env: [{name: A, value: solver}]", "", "fails"),
        (&path("value: '/x:$(LD_LIBRARY_PATH)'"), "", "fails"),
        ("envFrom: [{configMapRef: {name: paths}}]", "", "fails"),
        ("envFrom: [{configMapRef: {name: other}}]", "", "unverified"),
        ("envFrom: [{secretRef: {name: other}}]", "", "verified"),
        (&key("RIGHT"), "", "verified"),
        (&key("WRONG"), "", "fails"),
        (&mount("/opt/lib"), "volumes: [{name: v, emptyDir: {}}]", "fails"),
        (
            &mount("/opt/lib"),
            "volumes: [{name: v, persistentVolumeClaim: {claimName: a}}]",
            "unverified",
        ),
        (
            &format!("command: [/s/start], {}", mount("/s")),
            "volumes: [{name: v, configMap: {name: scripts, defaultMode: 0755}}]",
            "fails",
        ),
        ("", "securityContext: {runAsNonRoot: true}", "fails"),
        (
            "securityContext: {runAsUser: 7}",
            "securityContext: {runAsNonRoot: true, runAsUser: 0}",
            "verified",
        ),
        ("livenessProbe: {exec: {command: [curl]}}", "", "fails"),
        ("lifecycle: {postStart: {exec: {command: [sleep, '5']}}}", "", "fails"),
        ("lifecycle: {preStop: {exec: {command: [sleep, '5']}}}", "", "unverified"),
        ("readinessProbe: {httpGet: {port: 80}}", "", "verified"),
    ] {
        let text = format!("{STORES}{}", pod(container, more));
        assert_eq!(rows(&both(), &text), json!([["pod/p/c", verdict]]), "{container} {more}");
    }
}

#[test]
fn an_init_container_is_a_row_and_may_fill_a_volume() {
    let mount = "volumeMounts: [{name: v, mountPath: /opt/lib}]";
    let init =
        format!("initContainers: [{{name: i, image: 'IMAGE', {mount}}}], volumes: [{{name: v}}]");
    assert_eq!(
        rows(&solver(), &pod(mount, &init)),
        json!([["pod/p/c", "unverified"], ["pod/p/i", "fails"]])
    );
}

#[test]
fn a_spec_is_found_at_any_depth_and_replicas_are_one_row() {
    let spec = json!({"containers": [{"name": "c", "image": "IMAGE"}]});
    let replica = |name: &str| {
        let owner = json!({"kind": "ReplicaSet", "name": "web-5d", "controller": true});
        let metadata = json!({"name": name, "namespace": "ml", "labels": {"pod-template-hash": "5d"}, "ownerReferences": [owner]});
        json!({"kind": "Pod", "metadata": metadata, "spec": spec})
    };
    let items = json!([
        replica("web-5d-a"),
        replica("web-5d-b"),
        {"kind": "CronJob", "metadata": {"name": "n\u{1f680}"}, "spec": {"jobTemplate": {"spec": {"template": {"spec": spec}}}}},
        {"kind": "RayCluster", "metadata": {"name": "r"}, "spec": {"workerGroupSpecs": [{"template": {"spec": spec}}]}},
    ]);
    // Python's and jq's JSON spell such a character as two escapes.
    let list =
        json!({"kind": "List", "items": items}).to_string().replace('\u{1f680}', r"\ud83d\ude80");
    let names = ["cronjob/n\u{1f680}/c", "ml/deployment/web/c", "raycluster/r/c"];
    assert_eq!(rows(&solver(), &list), json!(names.map(|name| [name, "verified"])));
}

#[test]
fn a_secret_is_unknown_and_never_shown() {
    let secret = "kind: Secret\nmetadata: {name: s}\nstringData: {A: hunter2}\n---\n";
    let container = "args: [broken, '$(A)', '$(DB_PASSWORD)'], envFrom: [{secretRef: {name: s}}], \
                     env: [{name: DB_PASSWORD, value: hunter2}]";
    let (text, out) = (format!("{secret}{}", pod(container, "")), tempfile::tempdir().unwrap());
    let outcome =
        audit(&both(), &text, &["--out", out.path().to_str().unwrap(), "--format", "json"]);
    let report = outcome.assert_code(1).json()["images"][0]["cells"][0]["report"].clone();
    let page = fs::read_to_string(out.path().join(report.as_str().unwrap())).unwrap();
    assert!(
        page.contains("libgone.so.1")
            && !page.contains("hunter2")
            && !outcome.stdout.contains("hunter2")
    );
    let malformed = audit(&solver(), &text.replace("hunter2}\n", "hunter2]\n"), &[]);
    assert!(!malformed.assert_code(2).stderr.contains("hunter2"));
}

#[test]
fn a_finding_points_at_the_line_of_its_setting() {
    let text = "\
kind: Pod
metadata: {name: p}
spec:
  containers:
    - name: c
      image: IMAGE
      env:
        - {name: LD_LIBRARY_PATH, value: /elsewhere}
      livenessProbe:
        exec: {command: [curl]}
";
    let github = audit(&solver(), text, &["--format", "github"]);
    github
        .assert_code(1)
        .assert_stdout("file=app.yaml,line=7,")
        .assert_stdout("file=app.yaml,line=9,");
    let sarif = audit(&solver(), text, &["--format", "sarif"]).json();
    let line =
        |result: &Value| result["locations"][0]["physicalLocation"]["region"]["startLine"].as_u64();
    let mut lines: Vec<_> =
        sarif["runs"][0]["results"].as_array().unwrap().iter().filter_map(line).collect();
    lines.sort();
    assert_eq!(lines, [7, 9]);
}

#[test]
fn a_service_is_judged_as_compose_starts_it() {
    let project = json!({"name": "shop", "services": {
        "a": {"image": "IMAGE", "command": null, "entrypoint": null},
        "b": {"image": "IMAGE", "environment": {"LD_LIBRARY_PATH": "/x:"}},
        "c": {"image": "IMAGE", "healthcheck": {"test": ["CMD", "curl"]}},
        "d": {"image": "IMAGE", "volumes": [{"type": "volume", "source": "v", "target": "/opt/lib"}]},
    }});
    let expected = json!([
        ["shop/a", "verified"],
        ["shop/b", "fails"],
        ["shop/c", "fails"],
        ["shop/d", "verified"]
    ]);
    assert_eq!(rows(&solver(), &project.to_string()), expected);
}

#[test]
fn what_has_to_be_rendered_gets_the_command_for_it() {
    for (text, command) in [
        ("services:\n  web:\n    image: IMAGE\n", "config --format json | loadline audit -"),
        ("kind: Pod\nspec:\n  {{- toYaml .Values.spec | nindent 2 }}\n", "helm template"),
        ("kind: Kustomization\nresources: [a.yaml]\n", "kubectl kustomize"),
    ] {
        audit(&solver(), text, &[]).assert_code(2).assert_stderr(command);
    }
    let chart = tempfile::tempdir().unwrap();
    fs::write(chart.path().join("Chart.yaml"), "name: a\n").unwrap();
    loadline(&["audit", chart.path().to_str().unwrap()])
        .assert_code(2)
        .assert_stderr("helm template");
}

#[test]
fn a_mistake_in_a_manifest_loses_no_container_in_silence() {
    let object =
        |kind: &str, spec: &str| format!("kind: {kind}\nmetadata: {{name: b}}\nspec: {spec}\n");
    let good = "{name: a, image: 'IMAGE'}";
    for (text, cause) in [
        (
            object("Pod", &format!("{{containers: [{good}, {{name: side, image: }}]}}")),
            "line 5: pod/b: the container side has no image",
        ),
        (object("Pod", &format!("{{containers: {good}}}")), "no list under `containers`"),
        (object("Pod", &format!("{{Containers: [{good}]}}")), "no list under `containers`"),
        (object("Job", &format!("{{containers: [{good}]}}")), "no list under `containers`"),
        (
            object("Pod", &format!("{{containers: [{good}], initContainers: {good}}}")),
            "no list under `initContainers`",
        ),
        (pod("command: [absent]", "") + &pod("", ""), "line 8 is an object's second `kind`"),
        (pod("imagePullPolicy: never", ""), "imagePullPolicy: unknown variant `never`"),
        (pod("", "securityContext: {runAsUser: '7'}"), "securityContext.runAsUser: invalid type"),
    ] {
        let text = format!("{}---\n{text}", pod("", ""));
        audit(&solver(), &text, &[]).assert_code(2).assert_stderr(cause);
    }
    // An operator may complete its own resource, even one that is named like a kind of Kubernetes'.
    let custom = object("Job", &format!("{{task: {{containers: [{good}, {{name: side}}]}}}}"));
    let custom = format!("apiVersion: batch.example.org/v1\n{custom}");
    assert_eq!(rows(&solver(), &custom), json!([["job/b/a", "verified"]]));
}

#[test]
fn options_without_their_program_are_named_as_such() {
    let outcome = audit(&solver(), &pod("command: [--requirepass, hunter2]", ""), &[]);
    let shown = &outcome.assert_code(1).stdout;
    assert!(shown.contains("the option `--requirepass`, and names no program"), "{shown}");
    assert!(!shown.contains("install") && !shown.contains("hunter2"), "{shown}");
}

#[test]
fn what_nests_or_multiplies_without_end_is_refused() {
    let laughs = |first: &str| {
        let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
        format!("kind: Pod\na0: &a0 {first}\n{}", (1..12).map(level).collect::<String>())
    };
    let doubled = |n| format!("{{name: A{n}, value: '$(A{0})$(A{0})'}}, ", n - 1);
    let doubling =
        format!("env: [{{name: A0, value: a}}, {}]", (1..60).map(doubled).collect::<String>());
    for text in [
        laughs("lol"),
        laughs(&"a".repeat(100_000)),
        format!("kind: Pod\nspec: {}", "[".repeat(100_000)),
        format!("kind: Pod\nspec:\n{}a", "- ".repeat(100_000)),
        pod(&doubling, ""),
    ] {
        audit(&solver(), &text, &[]).assert_code(2).assert_stderr("limit");
    }
}
