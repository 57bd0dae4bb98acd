//! JUnit XML: a test case for each finding, and a passing one for each rule that found nothing.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{gaps, wording};
use analysis::checks::RULES;
use analysis::finding::Finding;
use analysis::report::Report;
use analysis::verdict::{Told, Verdict};
use facts::base::text;

struct Case<'a> {
    rule: &'a str,
    name: String,
    result: CaseResult<'a>,
}

enum CaseResult<'a> {
    Clean,
    /// Below `--fail-on`.
    Remark(&'a Finding),
    Failure(&'a Finding),
    Skipped(String),
    /// An open gap under `--fail-on unverified`.
    Gap(Told<'a>),
}

pub fn render(report: &Report) -> String {
    let mut writer = Writer::new_with_indent(Vec::new(), ' ', 2);
    // Writing to memory cannot fail.
    drop(write(&mut writer, report));
    String::from_utf8_lossy(&writer.into_inner()).into_owned() + "\n"
}

fn cases(report: &Report) -> Vec<Case<'_>> {
    let current = report.findings.iter().map(|finding| match report.is_blocked_by(finding) {
        true => (finding, CaseResult::Failure(finding)),
        false => (finding, CaseResult::Remark(finding)),
    });
    let ignored = report.ruling.ignored.iter().map(|ignored| {
        (&ignored.finding, CaseResult::Skipped(format!("ignored: {}", ignored.reason)))
    });
    let known = report.known().iter();
    let known = known.map(|finding| (finding, CaseResult::Skipped("in the baseline".to_owned())));
    let mut cases: Vec<Case> = Vec::new();
    let mut seen = std::collections::BTreeMap::new();
    for (finding, result) in current.chain(ignored).chain(known) {
        // GitLab keeps only one of the cases that share a name.
        let name =
            match seen.entry((finding.rule, &finding.subject)).and_modify(|n| *n += 1).or_insert(1)
            {
                1 => finding.subject.clone(),
                n => format!("{} ({n})", finding.subject),
            };
        cases.push(Case { rule: finding.rule, name, result });
    }
    let gaps = report.gaps().into_iter().filter(|told| report.is_blocked_by_gap(told));
    for (position, told) in gaps.enumerate() {
        let name = format!("gap {}", position + 1);
        cases.push(Case { rule: Verdict::Unverified.name(), name, result: CaseResult::Gap(told) });
    }
    for rule in RULES {
        if cases.iter().all(|case| case.rule != rule.id) {
            cases.push(Case { rule: rule.id, name: rule.id.to_owned(), result: CaseResult::Clean });
        }
    }
    cases
}

fn write(writer: &mut Writer<Vec<u8>>, report: &Report) -> io::Result<()> {
    let cases = cases(report);
    let count = |is: fn(&CaseResult) -> bool| cases.iter().filter(|case| is(&case.result)).count();
    let [tests, failures, skipped] = [
        cases.len(),
        count(|result| matches!(result, CaseResult::Failure(_) | CaseResult::Gap(_))),
        count(|result| matches!(result, CaseResult::Skipped(_))),
    ]
    .map(|count| count.to_string());
    let totals = [("tests", &*tests), ("failures", &*failures), ("errors", "0")];
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let suites = writer.create_element("testsuites").with_attribute(("name", "loadline"));
    suites.with_attributes(totals).write_inner_content(|writer| {
        writer
            .create_element("testsuite")
            .with_attribute(("name", &*text::inert(&report.origin.reference)))
            .with_attributes(totals)
            .with_attribute(("skipped", &*skipped))
            .write_inner_content(|writer| {
                writer.create_element("properties").write_inner_content(|writer| {
                    let verdict = vec![("verdict", report.verdict().name().to_owned())];
                    for (name, value) in
                        [verdict, gaps::lines(report, false), wording::coverage_lines(report)]
                            .concat()
                    {
                        let attributes = [("name", name.trim()), ("value", &*text::inert(&value))];
                        writer
                            .create_element("property")
                            .with_attributes(attributes)
                            .write_empty()?;
                    }
                    Ok(())
                })?;
                cases.iter().try_for_each(|case| write_case(writer, report, case))
            })
            .map(drop)
    })?;
    Ok(())
}

fn write_case(writer: &mut Writer<Vec<u8>>, report: &Report, case: &Case) -> io::Result<()> {
    let element = writer
        .create_element("testcase")
        .with_attribute(("classname", &*format!("loadline.{}", case.rule)))
        .with_attribute(("name", &*text::inert(&case.name)));
    // Jenkins and GitLab attach the file that `[[ATTACHMENT|path]]` names.
    let inactive = |words: &str| words.replace("[[", "[ [");
    let body = |finding| inactive(&wording::plain(report, finding));
    match &case.result {
        CaseResult::Clean => element.write_empty(),
        CaseResult::Remark(finding) => element.write_inner_content(|writer| {
            let words = format!("{}: {}", finding.severity().name(), body(finding));
            writer.create_element("system-out").write_text_content(BytesText::new(&words)).map(drop)
        }),
        CaseResult::Failure(finding) => element.write_inner_content(|writer| {
            writer
                .create_element("failure")
                .with_attribute(("type", finding.severity().name()))
                .with_attribute(("message", &*text::inert(&finding.message())))
                .write_text_content(BytesText::new(&body(finding)))
                .map(drop)
        }),
        CaseResult::Gap(told) => element.write_inner_content(|writer| {
            writer
                .create_element("failure")
                .with_attribute(("type", told.kind()))
                .with_attribute(("message", &*text::inert(&told.sentence())))
                .write_text_content(BytesText::new(&inactive(&text::inert(&told.settlement()))))
                .map(drop)
        }),
        CaseResult::Skipped(why) => element.write_inner_content(|writer| {
            let skipped = writer.create_element("skipped");
            skipped.with_attribute(("message", &*text::inert(why))).write_empty().map(drop)
        }),
    }
    .map(drop)
}
