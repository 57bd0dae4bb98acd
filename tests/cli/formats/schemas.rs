//! Real output against the JSON Schemas.

use std::fs;
use std::process::Command;

use serde_json::Value;

use super::hostile;
use crate::servers::{fixed, shadowed};
use crate::support::{Elf, Format, Image, Loadline, Outcome, loadline, tool};

const VALIDATE: &str = "import json, sys, jsonschema
schema, *documents = json.load(open(sys.argv[1]))
for document in documents: jsonschema.validate(document, schema)";

fn validate(schema: Value, documents: impl IntoIterator<Item = Value>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, std::iter::once(schema).chain(documents).collect::<Value>().to_string())
        .unwrap();
    tool(Command::new("/usr/bin/python3").args(["-c", VALIDATE]).arg(file.path()));
}

/// The published schema leaves room for later fields; today's must all be in it.
fn close(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(close),
        Value::Object(keys) => {
            keys.values_mut().for_each(close);
            if keys.contains_key("properties") {
                keys.insert("additionalProperties".into(), false.into());
            }
        }
        _ => {}
    }
}

/// Between them, they fill every field.
fn reports(format: &str) -> Vec<Value> {
    let needing = |names: [&str; 3], codes| {
        names.iter().fold(Elf::program().kernels(codes), |program, name| program.needs(name))
    };
    let base = Image::cuda(11, needing(["liba.so", "libb.so", "libd.so"], "sm_70"));
    let base = base.write(Format::OciLayout);
    let cuda = Image::cuda(12, needing(["libb.so", "libd.so", "libe.so"], "sm_80 compute_80/8.0"));
    let compared = ["--base", base.arg(), "--ignore", "libd.so", "--ignore", "jit-only"];
    let runs = [(fixed(), &[][..]), (shadowed(), &[]), (hostile::image(), &[]), (cuda, &compared)];
    let run = |(image, flags): &(Image, &[&str])| {
        image.run("check", &[&["--format", format], *flags].concat()).json()
    };
    runs.iter().map(run).collect()
}

/// The example in the manual, which has every key but those that name files.
fn example() -> &'static str {
    let manual = include_str!("../../../docs/configuration.md");
    manual.split_once("```toml\n").unwrap().1.split_once("```").unwrap().0
}

fn configured(config: &str) -> Outcome {
    let image = fixed().write(Format::OciLayout);
    Loadline::new(&["check", image.arg(), "--format", "json", "--config", "-"]).stdin(config).run()
}

#[test]
#[ignore = "needs python3-jsonschema"]
fn reports_fit_their_schema() {
    let mut schema = loadline(&["schema", "report"]).json();
    close(&mut schema);
    validate(schema, reports("json").into_iter().chain([configured(example()).json()]));
}

#[test]
#[ignore = "needs python3-jsonschema"]
fn the_example_configuration_fits_its_schema() {
    // Editors hand a TOML date to a schema as a string.
    let quoted = example().replace("2030-01-31", "'2030-01-31'");
    validate(loadline(&["schema", "config"]).json(), [toml::from_str(&quoted).unwrap()]);
}

#[test]
#[ignore = "needs python3-jsonschema, and the SARIF 2.1.0 schema at $SARIF_SCHEMA"]
fn sarif_fits_the_standards_schema() {
    let schema = fs::read(std::env::var("SARIF_SCHEMA").expect("SARIF_SCHEMA")).unwrap();
    validate(serde_json::from_slice(&schema).unwrap(), reports("sarif"));
}

#[test]
fn the_configuration_schema_has_the_keys_and_rules_that_are_read() {
    let schema = loadline(&["schema", "config"]).json();
    let top = &schema["properties"];
    for (table, keys) in [
        ("", top),
        ("[[target]]", &top["target"]["items"]["properties"]),
        ("[[ignore]]", &top["ignore"]["items"]["properties"]),
        ("[rules]", &top["rules"]["properties"]),
    ] {
        let complaint = configured(&format!("{table}\nqqq = 1")).stderr;
        let list = complaint.split_once("expected one of").unwrap().1;
        let mut read: Vec<_> = list.split('`').skip(1).step_by(2).collect();
        read.sort_unstable();
        let keys = keys.as_object().unwrap();
        let (older, current): (Vec<_>, Vec<_>) =
            keys.keys().partition(|key| keys[*key]["deprecated"] == true);
        assert_eq!(read, current);
        for key in older {
            configured(&format!("{table}\n{key} = []")).json();
        }
    }
    let rules = loadline(&["rules", "--format", "json"]).json();
    let ids: Value =
        rules["rules"].as_array().unwrap().iter().map(|rule| rule["id"].clone()).collect();
    assert_eq!(schema["$defs"]["rule"]["enum"], ids);
    assert_eq!(configured(example()).json()["config"], "-");
}
