//! RPM's database.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::support::*;

const SPEC: &str = "Name: solver\nVersion: 2.1\nRelease: 3\nSummary: A program\nLicense: MIT\nAutoReqProv: no\n\
    %description\n%install\nmkdir -p %{buildroot}/opt/bin\ncd %{buildroot}/opt/bin\n\
    touch solver $(seq -f part-%%g 500)\n%files\n/opt/bin/*\n";

/// The package that a database says `program` belongs to.
fn owner(name: &str, database: &str, program: &str) -> serde_json::Value {
    let image = Image::glibc()
        .file(&format!("/var/lib/rpm/{name}"), fs::read(database).unwrap())
        .executable(program, Elf::program().needs("libgone.so.1"))
        .cmd(&[program]);
    image.check(&[]).error("missing-library", "libgone.so.1").json["package"].clone()
}

#[test]
fn a_files_owner_is_read_from_each_format() {
    for (name, seed) in
        [("rpmdb.sqlite", "sqlite"), ("Packages.db", "ndb"), ("Packages", "berkeley")]
    {
        let database = format!("{}/testdata/fuzz/rpm/{seed}", env!("CARGO_MANIFEST_DIR"));
        assert_eq!(
            owner(name, &database, "/app"),
            json!({"name": "p", "version": "1-2"}),
            "{seed}"
        );
    }
}

#[test]
#[ignore = "needs rpm and rpmbuild"]
fn a_files_owner_is_read_from_what_rpm_writes() {
    let scratch = tempfile::tempdir().unwrap();
    let top = scratch.path().display();
    let (spec, package) = (format!("{top}/solver.spec"), "RPMS/noarch/solver-2.1-3.noarch.rpm");
    fs::write(&spec, SPEC).unwrap();
    tool(Command::new("rpmbuild").args([
        "-bb",
        "--target=noarch",
        &format!("-D_topdir {top}"),
        &spec,
    ]));
    let install =
        ["-i", "--justdb", "--nodeps", &format!("--dbpath={top}"), &format!("{top}/{package}")];
    tool(Command::new("rpm").args(install));
    let owner = owner("rpmdb.sqlite", &format!("{top}/rpmdb.sqlite"), "/opt/bin/solver");
    assert_eq!(owner, json!({"name": "solver", "version": "2.1-3"}));
}
