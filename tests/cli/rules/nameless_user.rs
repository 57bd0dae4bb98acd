use crate::support::*;

const RULE: &str = "nameless-user";

fn running(source: &str) -> Image {
    let source = format!("import getpass, os, pwd\n{source}\n");
    Image::python().file("/app/main.py", source).user("1000").cmd(&["python3", "/app/main.py"])
}

#[test]
fn python_asks_for_a_name_that_the_user_lacks() {
    running("getpass.getuser()").check(&[]).error(RULE, "1000").assert_fix("USER");
    // No variable answers this call.
    running("pwd.getpwuid(os.getuid())").check(&["--env", "USER=a"]).error(RULE, "1000");
}

#[test]
fn a_record_a_variable_or_a_handler_will_do() {
    let image = running("getpass.getuser()");
    image.check(&["--env", "LOGNAME=a"]).assert_empty();
    image.check(&["--user", "0"]).assert_empty();
    image.file("/etc/passwd", "app:x:1000:1000::/:/bin/sh\n").check(&[]).assert_empty();
    running("try:\n  getpass.getuser()\nexcept KeyError:\n  pass").check(&[]).assert_empty();
}
