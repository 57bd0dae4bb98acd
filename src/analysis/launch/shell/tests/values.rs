use super::support::{self, ARGUMENTS, SCRIPT};
use crate::graph::When;
use crate::launch::dialect::Dialect;
use crate::launch::shell::{Action, Invocation, choice};
use facts::base::text;

/// The value of `R` afterwards, and the commands started.
fn evaluate(files: &[(&str, &str)], script: &str) -> (String, Vec<(Invocation, When)>) {
    let evaluation = support::evaluate(Dialect::Bash, files, script);
    let result = choice::plain(evaluation.result.as_deref().unwrap_or("<unset>"));
    let started = evaluation.trace.events.into_iter().filter_map(|event| match event.action {
        Action::Run(invocation) => Some((invocation, event.when)),
        _ => None,
    });
    (text::inert(&result).into_owned(), started.collect())
}

#[test]
fn what_can_be_known_agrees_with_the_real_shell() {
    for script in [
        r#"A=/a; R="${A:+$A:}/b${U:+:$U}${U:-:d}""#,
        r#"R="${R:-"/x:/y z"}""#,
        r#"P=/a/b/c.tar.gz; R=${P%/*}-${P##*/}-${P%%.*}-${P#*.}-${#P}"#,
        r#"f() { R="$R[$1]"; }; for a in "$@" $2 "" $U; do f "$a"; done"#,
        r#"set -- x "$@"; shift 2; R="$#:$1""#,
        r#"case "$1" in t*|x) R=no ;; (o?e) R=yes ;; *) R=other ;; esac"#,
        r#"if [ -z "$U" -a 3 -lt 10 ]; then R=a; elif true; then R=b; else R=c; fi"#,
        r#"false || R=1 && R=${R}2; ! true && R=3"#,
        "cat <<-'EOF' >/dev/null\nR=inside\n\tEOF\nR=$(echo \"a  b\" ) # comment\nR=$R`dirname $0`",
        r#"eval "set '\"a b\"' c"; (R=sub); R=$1"#,
        r#"R=$(expr 'l a -> ../b' : '.*-> \(.*\)$')-$(expr /ab : '/.*')-$(expr a : '/.*' >/dev/null || echo no)"#,
        r#"IFS=:; P=a:b; for d in $P; do R=$d$R; done"#,
        r#"while [ $# -gt 0 ]; do R=$R.; shift; done"#,
    ] {
        assert_eq!(evaluate(&[], script).0, really(script), "{script}");
    }
}

/// The value of `R` after a real run.
fn really(script: &str) -> String {
    let printing = format!("{script}\nprintf %s \"$R\"");
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", &printing, SCRIPT]).args(ARGUMENTS).env("LC_ALL", "C");
    String::from_utf8(shell.output().unwrap().stdout).unwrap()
}

#[test]
fn a_filter_answers_as_the_real_one_or_not_at_all() {
    let inputs = [
        "",
        "\\n",
        "a",
        "/usr/bin::/opt/x/bin:\\n",
        "  one  two\\nthree=4\\n\\nA b\\n",
        "1.10\\n1.9\\n1.9\\n12.0\\n1.9.1\\n",
        "/d/10-a.sh\\n/d/9-b.envsh\\n/d/own.sh\\n/d/own.b-1.sh\\n/d/own_2.sh\\n/d/Own.sh\\n/d/09-b.sh\\n",
        ".9a\\n.ba\\n",
        "424470052714396775798037\\n25\\n",
        "root:x:0:0::/root:/bin/sh\\nno colon",
        "aab a.b a+b (a) a|b\\n",
    ];
    let filters = [
        "cat",
        "grep a",
        "grep -v '^$'",
        "grep -c :",
        "grep -qi '^a'",
        "grep -x a",
        "grep -F a.b",
        "grep -E 'a+b|^1'",
        "grep 'a+b'",
        "grep '[[:digit:]]\\{2\\}'",
        "egrep '(a)'",
        "grep -e one -e root",
        "sed s/a/x/",
        "sed 's/a*/x/g'",
        "sed 's,/[^/]*$,,'",
        "sed -e 's/^ *//' -e 's/ *$//'",
        "sed -E 's/(.)(b)/\\2&\\1/g'",
        "sed -n 's/three=//p'",
        "sed 's/\\(a\\|ab\\)/$1/'",
        "sed '/^$/d'",
        "cut -d: -f1",
        "cut -d: -f2-",
        "cut -d: -f1,3",
        "cut -d' ' -f 3",
        "cut -c2-4",
        "cut -c-2",
        "cut -f1",
        "awk '{print $1}'",
        "awk -F: '{ print $3 }'",
        "awk '{print $NF}'",
        "awk -F . '{print $2}'",
        "tr a-z A-Z",
        "tr -d '\\n'",
        "tr -s :",
        "tr : '\\n'",
        "tr '[:upper:]' '[:lower:]'",
        "tr abc x",
        "tr -s ' ' :",
        "head -n 1",
        "head -2",
        "tail -n 1",
        "tail -n +2",
        "sort",
        "sort -u",
        "sort -V",
        "wc -l",
        "xargs",
    ];
    let mut known = 0;
    for filter in filters {
        for input in inputs {
            let script = format!("R=$(printf '{input}' | {filter}; echo \"|$?\")");
            let answer = evaluate(&[], &script).0;
            if !answer.contains("<unknown>") {
                assert_eq!(answer, text::inert(&really(&script)), "{script}");
                known += 1;
            }
        }
    }
    assert!(known * 10 > filters.len() * inputs.len() * 8, "only {known} are known");
}

#[test]
fn options_are_taken_apart_as_by_the_real_getopt() {
    let lines = [
        "-a -p 80 x",
        "-ap80 -- -a",
        "x -a y",
        "--port=8 --all",
        "--po 8 'a b'",
        "-z",
        "-p",
        "-o -ox",
        "--opt x",
    ];
    for line in lines {
        for script in [
            format!("R=$(getopt -o ap:o:: -l all,port:,opt:: -n x -- {line} 2>/dev/null; echo $?)"),
            format!("R=$(getopt +ap: {line} 2>/dev/null; echo $?)"),
            format!(
                "set -- {line}; while getopts :ap: name; do R=$R$name; [ $name != p ] || R=$R$OPTARG; done; R=$R$OPTIND"
            ),
        ] {
            let answer = evaluate(&[], &script).0;
            let is_declined = answer.contains("<unknown>") && line != lines[0];
            assert!(is_declined || answer == text::inert(&really(&script)), "{script}: {answer}");
        }
    }
}

#[test]
fn what_cannot_be_known_stays_unknown() {
    assert_eq!(evaluate(&[], "R=/a/$(hostname)").0, "/a/<unknown>");
    assert_eq!(
        evaluate(&[], "MYPATH=/b; if probe; then MYPATH=/a:$MYPATH; fi; R=$MYPATH").0,
        "<unknown>:/a:/b"
    );
    assert_eq!(
        evaluate(&[], "eval \"$(spack env activate --sh x)\"; R=$LD_LIBRARY_PATH").0,
        "<unknown>"
    );
    assert_eq!(evaluate(&[], "R=1; probe || exit 1; [ -e /dev/nvidia0 ] && R=1").0, "1");
}

#[test]
fn the_entry_script_of_nvidia_images_is_followed() {
    let script = r#"
        shopt -s nullglob extglob
        here="$( cd "$( dirname "${BASH_SOURCE[0]}" )" && pwd )"
        declare -a parts=( "${here}/d"/*@(.txt|.sh) )
        for file in "${parts[@]}"; do case "${file}" in *.txt) cat "${file}";; *.sh) source "${file}";; esac; done
        if [[ $# -eq 0 ]]; then exec "/bin/bash"; else exec "$@"; fi"#;
    let (value, started) = evaluate(&[("/app/d/1.txt", ""), ("/app/d/2.sh", "R=sourced")], script);
    let (last, when) = started.last().unwrap();
    assert_eq!(
        (value.as_str(), &last.argv[..], *when == When::Always),
        ("sourced", &["one".to_owned(), "two words".to_owned()][..], true)
    );
}

#[test]
fn endless_scripts_end() {
    let nested = format!("R={}x{}", "$(echo ".repeat(5000), ")".repeat(5000));
    for script in [
        "f() { f; f; }; f",
        "R=x; while :; do while :; do while :; do R=$R$R; done; done; done",
        ". /self",
        &nested,
    ] {
        let (_, started) = evaluate(&[("/self", ". /self; . /self")], script);
        assert!(started.is_empty(), "{script}");
    }
}
