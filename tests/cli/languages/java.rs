//! Java's launcher. The verdicts are those of OpenJDK 17 and 25.

use super::MODULE;
use crate::support::*;

fn sound_jar() -> Vec<u8> {
    jar(&[("shop/Main.class", class(17))])
}

fn java(arguments: &str) -> Image {
    let words: Vec<_> = ["java"].into_iter().chain(arguments.split(' ')).collect();
    Image::java(sound_jar()).cmd(&words)
}

#[test]
fn options_may_follow_jar() {
    java("-jar -Dprofile=prod --add-opens a/b=c app.jar @x").check(&[]).assert_empty();
    java("-jar -Xmx1g other.jar").check(&[]).error(MODULE, "/app/other.jar");
}

#[test]
fn argument_files_are_expanded() {
    let jib = |main: &str| {
        let image = java("-cp @jib-classpath-file @jib-main-class-file");
        let image = image.file("/app/jib-classpath-file", "/app/classes:/app/app.jar");
        image.file("/app/jib-main-class-file", main).check(&[])
    };
    jib("shop.Main").assert_empty();
    jib("shop.Mian").error(MODULE, "shop.Mian");
    let text = "# -jar x\n-Dx='a b' -Dy=a#b\n-jar \"oth\\\n   er.jar\"";
    java("@run.args").file("/app/run.args", text).check(&[]).error(MODULE, "/app/other.jar");
    let replaced = java("@/conf/run.args").file("/conf/run.args", text);
    replaced.check(&["--mount=/conf"]).assert_quiet();
    java("@run.args -jar app.jar").check(&[]).error(MODULE, "/app/run.args");
    java("-cp @unread.bin shop.Main").file("/app/unread.bin", "\0").check(&[]).assert_quiet();
}

#[test]
fn variables_and_properties_give_options() {
    let quoted = "-XX:OnOutOfMemoryError=\"kill -9 %p\"";
    java("-jar app.jar").env("JDK_JAVA_OPTIONS", quoted).check(&[]).assert_empty();
    java("-cp x -Djava.class.path=app.jar shop.Main").check(&[]).assert_empty();
    java("-Djava.class.path=app.jar -cp x shop.Main").check(&[]).error(MODULE, "shop.Main");
    java("-Xbootclasspath/a:app.jar shop.Main").check(&[]).assert_empty();
    let with = |name| java("shop.Main").env(name, "-Djava.class.path=app.jar").check(&[]);
    with("_JAVA_OPTIONS").assert_empty();
    with("JAVA_TOOL_OPTIONS").error(MODULE, "shop.Main");
}

#[test]
fn an_agent_must_be_there() {
    java("-javaagent:app.jar=a=b shop.Main").check(&[]).assert_empty();
    let image = java("-jar app.jar").env("JAVA_TOOL_OPTIONS", "'-javaagent:/an agent.jar'");
    image.check(&[]).error(MODULE, "/an agent.jar");
}

#[test]
fn the_jar_that_is_run_must_be_a_zip_file() {
    let lfs = b"version https://git-lfs.github.com/spec/v1\n";
    for bytes in [&b""[..], b"<html>404</html>", lfs, &sound_jar()[..150]] {
        Image::java(bytes.to_vec()).check(&[]).error(MODULE, "/app/app.jar").assert_mentions("zip");
    }
    for front in ["#!/bin/sh\nexit\n", &"text\n".repeat(100)] {
        Image::java([front.as_bytes(), &sound_jar()].concat()).check(&[]).assert_quiet();
    }
}

#[test]
fn a_chain_of_jars_is_followed_to_its_end() {
    const LENGTH: usize = 200;
    let mut layer = Layer::new();
    for link in 0..LENGTH {
        let manifest = format!("Class-Path: {}.jar\n", link + 1);
        let bytes = jar_with(&manifest, &[("libstore.so", Elf::module().build())]);
        layer = layer.file(&format!("/app/{link}.jar"), bytes);
    }
    let image = java("-cp 0.jar shop.Main").layer(layer);
    image.check(&[]).error(MODULE, "shop.Main");
    image.file(&format!("/app/{LENGTH}.jar"), sound_jar()).check(&[]).assert_quiet();
}
