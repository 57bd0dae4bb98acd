use crate::support::*;

const RULE: &str = "unfit-runtime";

#[test]
fn a_main_class_for_a_later_java() {
    let built_for = |release| Image::java(jar(&[("shop/Main.class", class(release))])).check(&[]);
    built_for(21).error(RULE, "/app/app.jar").assert_fix("has Java 21 and this one 17");
    built_for(17).assert_empty();
}

#[test]
fn classes_for_a_later_java_in_a_multi_release_jar_are_passed_over() {
    let classes =
        [("shop/Main.class", class(11)), ("META-INF/versions/21/shop/Main.class", class(21))];
    Image::java(jar(&classes)).check(&[]).assert_empty();
}

#[test]
fn a_framework_of_another_major_version_unless_it_rolls_forward() {
    let needing = |name: &str, version: &str| {
        let framework = format!(r#""framework": {{"name": "{name}", "version": "{version}"}}"#);
        Image::dotnet(&framework).env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
    };
    let older = needing("Microsoft.NETCore.App", "6.0.0");
    older.check(&[]).error(RULE, "/app/job.dll").assert_mentions("the image has 8.0.4");
    older.env("DOTNET_ROLL_FORWARD", "Major").check(&[]).assert_empty();
    needing("Microsoft.AspNetCore.App", "8.0.0").check(&[]).error(RULE, "/app/job.dll");
    needing("Microsoft.NETCore.App", "8.0.0").check(&[]).assert_empty();
}
