//! The list of rules, their pages, and the way from an error message to its rule.

use std::cmp::Reverse;

use serde::Serialize;

use super::json;
use super::style::{BOLD, DIM, PLAIN, Page};
use analysis::checks::{RULES, Rule};

/// In a page's sample errors, it stands for a part that varies.
const GAP: &str = "...";
/// A shorter part of an error, such as "not found", could be from any.
const FRAGMENT_BYTES: usize = 10;

pub fn text(width: Option<usize>) -> String {
    let column = RULES.iter().map(|rule| rule.id.len()).max().unwrap_or(0) + 2;
    let mut page = Page::new(width);
    for rule in RULES {
        page.push(BOLD, &format!("{:column$}", rule.id)).paragraph(
            PLAIN,
            rule.summary,
            column,
            column,
        );
    }
    page.line(PLAIN, "");
    page.line(DIM, "`loadline explain RULE` shows a rule's page.");
    page.finish()
}

pub fn json() -> String {
    #[derive(Serialize)]
    struct RuleJson {
        id: &'static str,
        summary: &'static str,
    }
    let rules: Vec<_> =
        RULES.iter().map(|rule| RuleJson { id: rule.id, summary: rule.summary }).collect();
    json::to_text(&serde_json::json!({ "schema_version": json::SCHEMA_VERSION, "rules": rules }))
}

/// A rule's page, laid out for a terminal. `others` can lead to the same error.
pub fn page(rule: &Rule, others: &[&Rule], width: Option<usize>) -> String {
    let mut page = Page::new(width.map(|width| width.min(100)));
    for (position, part) in rule.page.split("```").enumerate() {
        if position % 2 == 1 {
            part.lines().skip(1).for_each(|line| {
                page.push(PLAIN, "    ").paragraph(PLAIN, line, 4, 8);
            });
            page.line(PLAIN, "");
            continue;
        }
        for block in part.split("\n\n").map(str::trim).filter(|block| !block.is_empty()) {
            write_block(&mut page, block, width.is_some());
            page.line(PLAIN, "");
        }
    }
    if !others.is_empty() {
        page.line(BOLD, "Other causes of this error");
        page.line(PLAIN, "");
        for other in others {
            page.paragraph(PLAIN, &format!("{}: {}", other.id, other.summary), 0, 2);
        }
        page.line(PLAIN, "");
        page.line(PLAIN, "`loadline check IMAGE` tells which it is.");
    }
    page.finish().trim_end().to_owned() + "\n"
}

fn write_block(page: &mut Page, block: &str, is_wrapped: bool) {
    if block.starts_with('#') {
        page.line(BOLD, block.trim_start_matches(['#', ' ']));
    } else if !is_wrapped {
        block.lines().for_each(|line| page.line(PLAIN, line));
    } else if block.starts_with('|') {
        // The tables have two columns, and rows that are wider than a terminal.
        for (number, row) in block.lines().enumerate().filter(|(_, row)| !row.starts_with("|--")) {
            let cells: Vec<_> = row.trim_matches('|').split('|').map(str::trim).collect();
            match number {
                0 => page.paragraph(DIM, &cells.join(": "), 0, 2),
                _ => page.paragraph(PLAIN, &format!("- {}", cells.join(": ")), 0, 2),
            }
        }
    } else {
        let indent = if block.starts_with("- ") { 2 } else { 0 };
        for item in block.replace("\n- ", "\0- ").split('\0') {
            page.paragraph(
                PLAIN,
                &item.split_whitespace().collect::<Vec<_>>().join(" "),
                0,
                indent,
            );
        }
    }
}

/// The rules whose pages show this error, the likeliest first.
pub fn explaining(error: &str) -> Vec<&'static Rule> {
    let error = squeezed(error);
    let likeness =
        |rule: &Rule| samples(rule).filter_map(|sample| fit(&squeezed(sample), &error)).max();
    let mut rules: Vec<_> = RULES.iter().filter_map(|rule| Some((likeness(rule)?, rule))).collect();
    rules.sort_by_key(|(likeness, _)| Reverse(*likeness));
    rules.into_iter().map(|(_, rule)| rule).collect()
}

fn samples(rule: &Rule) -> impl Iterator<Item = &'static str> {
    let section =
        rule.page.split("\n## ").find(|section| section.starts_with("What you would see"));
    let block = section.and_then(|section| section.split("```").nth(1));
    block.unwrap_or_default().lines().skip(1).filter(|line| !line.trim().is_empty())
}

/// Terminals wrap lines, and programs and editors differ in their quotes.
fn squeezed(words: &str) -> String {
    let words = words.to_lowercase().replace(['`', '\'', '"', '‘', '’', '“', '”'], "");
    words.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// How a sample error fits a pasted one, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// This many bytes from the middle of one are in the other.
    Part(usize),
    Whole(usize),
    /// The sample names a particular library or symbol, which settles it.
    Particular(usize),
}

fn fit(sample: &str, error: &str) -> Option<Fit> {
    let pieces: Vec<_> = sample.split(GAP).filter(|piece| !piece.is_empty()).collect();
    let after = |rest: &'_ str, piece: &&str| rest.find(*piece).map(|at| at + piece.len());
    let end = pieces.iter().try_fold(0, |at, piece| Some(at + after(&error[at..], piece)?));
    if end.is_some() {
        let bytes = pieces.iter().map(|piece| piece.len()).sum();
        let names = [".so", "symbol: cu", "/.singularity.d"];
        let is_particular = names.iter().any(|name| sample.contains(name));
        return Some(if is_particular { Fit::Particular(bytes) } else { Fit::Whole(bytes) });
    }
    if error.len() >= FRAGMENT_BYTES && sample.contains(error) {
        return Some(Fit::Part(error.len()));
    }
    // A clause such as "cannot open shared object file", whatever surrounds it.
    let clauses = pieces.iter().flat_map(|piece| piece.split(':')).map(str::trim);
    let telling = clauses.filter(|clause| clause.len() > FRAGMENT_BYTES && clause.contains(' '));
    let common = ["no such file or directory", "permission denied", "fatal error"];
    let shared = telling.filter(|clause| !common.contains(clause) && error.contains(clause));
    shared.map(str::len).max().map(Fit::Part)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sample_error_leads_to_its_rule() {
        for rule in RULES {
            for sample in samples(rule) {
                let found = explaining(&sample.replace(GAP, "x"));
                assert!(found.iter().any(|other| other.id == rule.id), "{sample}");
            }
        }
    }
}
