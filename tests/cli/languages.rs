//! Applications in R, Julia, Java, Node, Ruby, PHP and .NET, and what any program opens by a setting.

mod java;
mod node;

use crate::support::*;

const LIBRARY: &str = "missing-library";
const MODULE: &str = "missing-module";

/// A native module that cannot be loaded.
fn lacking() -> Elf {
    Elf::module().needs("libgone.so.1")
}

fn interpreter(path: &str) -> Image {
    Image::glibc().executable(path, Elf::program()).workdir("/app")
}

fn r(script: &str) -> Image {
    let mut layer = Layer::new()
        .executable("/usr/bin/Rscript", Elf::program())
        .executable("/usr/bin/sed", Elf::program())
        .executable("/usr/lib/R/bin/R", "#!/bin/sh\nexec /usr/lib/R/bin/exec/R \"$@\"\n");
    for name in ["methods", "utils", "grDevices", "graphics", "stats"] {
        layer = layer.append(r_package("/usr/lib/R/library", name, "export(nothing)\n"));
    }
    let image = interpreter("/usr/lib/R/bin/exec/R").layer(layer);
    image.file("/app/run.R", script).cmd(&["Rscript", "run.R"])
}

fn r_package(library: &str, name: &str, namespace: &str) -> Layer {
    Layer::new()
        .file(&format!("{library}/{name}/DESCRIPTION"), format!("Package: {name}\n"))
        .file(&format!("{library}/{name}/NAMESPACE"), namespace)
}

#[test]
fn rscript_hands_over_to_r() {
    r("print(1)\n").check(&[]).assert_empty();
    let without_blas = Elf::program().needs("libblas.so.3");
    let report = r("print(1)\n").executable("/usr/lib/R/bin/exec/R", without_blas).check(&[]);
    report.error(LIBRARY, "libblas.so.3").assert_fix("libblas3");
}

#[test]
fn an_r_package_loads_those_that_it_imports() {
    const SITE: &str = "/usr/local/lib/R/site-library";
    let packages = r_package(SITE, "stringr", "import(stringi)\n")
        .append(r_package(SITE, "stringi", "useDynLib(stringi, .registration = TRUE)\n"))
        .file(&format!("{SITE}/stringi/libs/stringi.so"), lacking());
    let check = |script| r(script).layer(packages.clone()).check(&[]);
    check("suppressMessages(library(stringr))\n").error(LIBRARY, "libgone.so.1");
    r("library(absent)\n").check(&[]).error(MODULE, "absent").assert_mentions("/app/run.R:1");
    r("# library(absent)\nif (require(absent)) print(1)\n").check(&[]).assert_quiet();
}

#[test]
fn julia_finds_packages_in_its_depot() {
    let check = |script| {
        let image = interpreter("/usr/local/julia/bin/julia").file("/app/fit.jl", script);
        let image = image.file("/root/.julia/packages/CSV/abcde/src/CSV.jl", "using Parsers\n");
        image.cmd(&["/usr/local/julia/bin/julia", "fit.jl"]).check(&[])
    };
    check("using CSV\n").error(MODULE, "Parsers");
    check("include(\"model.jl\")\n").error(MODULE, "/app/model.jl");
    check("using Base.Threads\n").assert_empty();
}

#[test]
fn java_needs_its_jar_and_its_main_class() {
    let image = Image::java(jar(&[("shop/Main.class", class(17))]));
    let check = |command: &[&str]| image.clone().cmd(command).check(&[]);
    check(&["java", "-Xmx1g", "-jar", "other.jar"]).error(MODULE, "/app/other.jar");
    check(&["java", "-cp", "/app/*", "shop.Mian"]).error(MODULE, "shop.Mian");
    check(&["java", "-cp", "/app/*", "shop.Main"]).assert_empty();
}

#[test]
fn of_the_native_libraries_in_a_jar_the_one_for_this_platform_counts() {
    let with = |glibc: Elf| {
        let musl = Elf::module().needs("libc.musl-x86_64.so.1");
        let files = [
            ("shop/Main.class", class(17)),
            ("native/Linux-Musl/libstore.so", musl.build()),
            ("native/Linux/libstore.so", glibc.build()),
        ];
        Image::java(jar(&files)).check(&[])
    };
    with(lacking()).warning(LIBRARY, "libgone.so.1");
    with(Elf::module()).assert_empty();
}

fn node(source: &str) -> Image {
    let program = Elf::program().string("node_register_module_v115");
    let image = Image::glibc().executable("/usr/local/bin/node", program).workdir("/app");
    image.file("/app/server.js", source).cmd(&["node", "server.js"])
}

fn addon(image: Image, bytes: impl Into<Vec<u8>>) -> Image {
    let package = Layer::new()
        .file("/app/node_modules/store/package.json", r#"{"name": "store", "main": "lib/main"}"#)
        .file("/app/node_modules/store/lib/main.js", "module.exports = require('../store.node')\n")
        .file("/app/node_modules/store/store.node", bytes);
    image.layer(package)
}

#[test]
fn node_follows_literal_names_and_not_guarded_ones() {
    node("const fs = require('fs')\nconst app = require('express')\n")
        .check(&[])
        .error(MODULE, "express")
        .assert_mentions("/app/server.js:2");
    node("import routes from './routes.js'\n").check(&[]).error(MODULE, "/app/routes.js");
    node("try { require('pino-pretty') } catch {}\n// require('x')\n").check(&[]).assert_quiet();
}

#[test]
fn an_addon_must_fit_its_node() {
    const FILE: &str = "/app/node_modules/store/store.node";
    let check = |bytes: Vec<u8>| addon(node("require('store')\n"), bytes).check(&[]);
    let built_for =
        |abi: u32| Elf::module().defines(&format!("node_register_module_v{abi}")).build();
    check(built_for(115)).assert_empty();
    check(built_for(108)).error("foreign-extension", FILE).assert_fix("npm rebuild store");
    let mach_o = [&[0xcf, 0xfa, 0xed, 0xfe, 7, 0, 0, 1][..], &[0; 300]].concat();
    check(mach_o).error("foreign-extension", FILE).assert_mentions("macOS");
    check(lacking().build()).error(LIBRARY, "libgone.so.1");
}

#[test]
fn npm_start_runs_the_projects_script() {
    let image = node("require('express')\n")
        .executable("/usr/local/bin/npm", "#!/usr/local/bin/node\n")
        .cmd(&["npm", "start"]);
    let with = |scripts: &str| {
        let manifest = format!(r#"{{"scripts": {{{scripts}}}}}"#);
        image.clone().file("/app/package.json", manifest).check(&[])
    };
    with(r#""start": "node server.js""#).error(MODULE, "express");
    with(r#""start": "nodemon server.js""#).error("broken-entrypoint", "nodemon");
    // The project may be mounted.
    image.check(&[]).warning("broken-entrypoint", "/app/package.json");
}

#[test]
fn ruby_finds_a_file_in_a_gem() {
    const HOME: &str = "/usr/local/lib/ruby/gems/3.3.0";
    let library = Layer::new()
        .file("/usr/local/lib/ruby/3.3.0/rbconfig.rb", "X = 1\n")
        .file("/usr/local/lib/ruby/3.3.0/rubygems.rb", "X = 1\n")
        .file(&format!("{HOME}/specifications/pg-1.5.gemspec"), "# stub: pg 1.5 ruby lib\n")
        .file(&format!("{HOME}/gems/pg-1.5/lib/pg.rb"), "require 'pg_ext'\n")
        .file(&format!("{HOME}/gems/pg-1.5/lib/pg_ext.so"), lacking());
    let check = |source| {
        let image = interpreter("/usr/local/bin/ruby").layer(library.clone());
        image.file("/app/app.rb", source).cmd(&["ruby", "app.rb"]).check(&[])
    };
    check("require 'pg'\n").error(LIBRARY, "libgone.so.1");
    check("require 'redis'\n").error_of(MODULE).assert_subject("redis");
    check("begin\n  require 'redis'\nrescue LoadError\nend\n").warning(LIBRARY, "libgone.so.1");
}

#[test]
fn a_php_extension_is_sure_to_be_needed_if_the_script_uses_it() {
    let extension = Layer::new()
        .file("/usr/local/lib/php/extensions/no-debug/gmp.so", lacking())
        .file("/usr/local/etc/php/conf.d/gmp.ini", "; extension=other\nextension=gmp\n");
    let check = |source| {
        let image = interpreter("/usr/local/bin/php").layer(extension.clone());
        image.file("/app/main.php", source).cmd(&["php", "main.php"]).check(&[])
    };
    check("<?php gmp_add(1, 2);\n").error(LIBRARY, "libgone.so.1");
    check("<?php echo 3;\n").warning(LIBRARY, "libgone.so.1");
    check("<?php require __DIR__ . '/vendor/autoload.php';\n")
        .error_of(MODULE)
        .assert_subject("/app/vendor/autoload.php");
}

#[test]
fn dotnet_needs_icu_unless_it_is_invariant() {
    let framework = r#""framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"}"#;
    let image = Image::dotnet(framework);
    image.check(&[]).error(LIBRARY, "libicuuc.so.*").assert_fix("libicu72");
    image.libraries("/usr/lib", &["libicuuc.so.67", "libicui18n.so.67"]).check(&[]).assert_empty();
    let invariant = r#""configProperties": {"System.Globalization.Invariant": true}"#;
    Image::dotnet(&format!("{framework}, {invariant}")).check(&[]).assert_empty();
}

#[test]
fn ending_a_thread_takes_libgcc() {
    let threads = Elf::library("libthreads.so.1").defines("pthread_exit");
    let program = Elf::program().needs("libc.so.6").needs("libthreads.so.1").calls("pthread_exit");
    let image = Image::glibc().library(SYSTEM, threads).app(program);
    image.check(&[]).warning(LIBRARY, "libgcc_s.so.1");
    image.libraries(SYSTEM, &["libgcc_s.so.1"]).check(&[]).assert_empty();
}

#[test]
fn the_driver_that_odbcinst_names() {
    let image = Image::glibc()
        .libraries(SYSTEM, &["libodbc.so.2"])
        .file("/etc/odbcinst.ini", "[SQL]\nDriver = /opt/sql/libsql.so\n")
        .app(Elf::program().needs("libodbc.so.2"));
    image.clone().file("/opt/sql/libsql.so", lacking()).check(&[]).warning(LIBRARY, "libgone.so.1");
    image.file("/opt/sql/libsql.so", Elf::module()).check(&[]).assert_empty();
}

#[test]
fn the_platform_that_qt_is_told_to_use() {
    const START: &str = "_ZN15QGuiApplicationC1ERiPPci";
    let plugins = format!("{SYSTEM}/qt5/plugins/platforms");
    let image = Image::glibc()
        .library(SYSTEM, Elf::library("libQt5Gui.so.5").defines(START))
        .file(&format!("{plugins}/libqxcb.so"), lacking())
        .file(&format!("{plugins}/libqoffscreen.so"), Elf::module())
        .app(Elf::program().needs("libQt5Gui.so.5").calls(START));
    image.check(&["--env=QT_QPA_PLATFORM=xcb"]).error(LIBRARY, "libgone.so.1");
    image.check(&[]).warning(LIBRARY, "libgone.so.1");
    image.check(&["--env=QT_QPA_PLATFORM=offscreen"]).assert_quiet();
}

#[test]
fn a_file_capability_that_docker_does_not_grant() {
    let with = |bit: u32| {
        let attribute = [0x0200_0001, 1 << bit, 0, 0, 0].map(u32::to_le_bytes).concat();
        let mut header = tar::Builder::new(Vec::new());
        header
            .append_pax_extensions([("SCHILY.xattr.security.capability", &attribute[..])])
            .unwrap();
        let layer = Layer::new().raw(header.get_ref().clone()).executable(APP, Elf::program());
        Image::glibc().layer(layer).entrypoint(&[APP])
    };
    with(24).check(&[]).warning("broken-entrypoint", APP).assert_mentions("cap_sys_resource");
    with(10).check(&[]).assert_empty();
}

#[test]
fn a_launcher_finds_its_home_through_a_link_unless_a_tool_for_that_is_absent() {
    let launcher = r#"#!/bin/sh
        target=$(expr "$(ls -ld "$0")" : '.*-> \(.*\)$')
        exec java $(hostname) -jar "$(dirname "$target")/app.jar""#;
    let image = Image::java(jar(&[("shop/Main.class", class(17))]))
        .executable("/bin/hostname", Elf::program())
        .executable("/app/shop", launcher)
        .layer(Layer::new().symlink("/bin/shop", "/app/shop"))
        .cmd(&["/bin/shop"]);
    let with = |tools: &[&str]| {
        let add = |image: Image, tool: &&str| image.executable(tool, Elf::program());
        tools.iter().fold(image.clone(), add).check(&[])
    };
    with(&["/bin/ls", "/bin/expr", "/bin/dirname"]).assert_quiet();
    with(&["/bin/ls", "/bin/expr"]).error_of(MODULE).assert_subject("/app.jar");
}
