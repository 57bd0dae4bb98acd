use super::{Language, Outline, Wanted};
use crate::base::when::When;

/// Each import as its name, with a mark unless it is sure: `!` unchecked, `?` on use, `~` guarded.
fn spelled(outline: &Outline) -> String {
    let mut words = Vec::new();
    for import in outline.imports.iter().filter(|import| import.wanted != Wanted::Name) {
        let mark = match import.when {
            _ if import.is_fallback => "|",
            When::Always => "",
            When::Unchecked => "!",
            When::OnUse => "?",
            When::Guarded => "~",
        };
        let name = if import.wanted == Wanted::Computed { "_" } else { &import.name };
        words.push(format!("{mark}{name}"));
    }
    words.join(" ")
}

fn assert_reads(language: Language, cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        assert_eq!(spelled(&super::read(language, source.as_bytes())), *expected, "{source}");
        let saved_on_windows = format!("\u{feff}{}", source.replace('\n', "\r\n"));
        let outline = super::read(language, saved_on_windows.as_bytes());
        assert_eq!(spelled(&outline), *expected, "with CRLF: {source}");
    }
}

#[test]
fn javascript() {
    assert_reads(
        Language::Node,
        &[
            ("const a = require('a'), b = x || require(\"b\"), c = require(`c`)", "a ?b c"),
            ("import a, {b as c} from 'a'\nimport 'b'\nexport * from './c'\nexport {d}", "a b ./c"),
            ("import type {A} from 'a'; await import('b'); import('c').catch(f)", "b ~c"),
            ("// require('a')\n/* require('b') */ x = \"require('c')\"; y = /require('d')'/", ""),
            ("x = `${`}`} require('a')`; require('b'); o.require('c')", "b"),
            ("if (x)\n  require('a')\nelse\n  require('b')\nrequire('c')", "?a ?b c"),
            ("try { require('a') } catch (e) { require('b') }\nrequire('c')", "~a ?b c"),
            (
                "function f() { return require('a') }\nf = () => require('b')\nrequire('c')",
                "?a ?b c",
            ),
            ("x = {a: require('a'), get b() { return require('b') }, c: require('c')}", "a ?b c"),
            ("(function () { require('a') })();\n(() => { require('b') })()", "a b"),
            (
                "(function () { require('a') }).call(this);\nwrap(function () { require('b') })()",
                "a ?b",
            ),
            ("x = y\n  ? require('a')\n  : require('b')\nrequire(name)", "?a ?b _"),
            ("if (done) return\nrequire('a')", "?a"),
            ("if (done) { return }\nrequire('a')", "?a"),
            ("define(function (require, exports) { require('a') })", ""),
        ],
    );
}

#[test]
fn r() {
    assert_reads(
        Language::R,
        &[
            ("library(a); library(\"b\", quietly = TRUE)\nrequire(c) # library(d)", "a b !c"),
            ("suppressMessages({\n  library(a)\n})\nx <- b::f(c:::g)", "a b c"),
            ("f <- function(x)\n  a::f(x)\nif (y) library(b)\nlibrary(c)", "?a ?b c"),
            ("if (!require(a)) stop()\ntryCatch(library(b), error = f)", "~a ~b"),
            ("library(p, character.only = TRUE)\nsource('a.R')\nx <- r\"(library(b))\"", "_ a.R"),
            ("test_that('x', { a::f() })\nrenderPlot(b::f())", "?a ?b"),
        ],
    );
    let namespace = "useDynLib(a, .registration = TRUE)\nimport(b, \"c\", except = c(x, y))\n\
                     importFrom('d', e)\nif (x) importFrom(f, g)\nS3method(h, i)";
    assert_eq!(spelled(&super::read_namespace(namespace.as_bytes())), "a b c d ?f");
}

#[test]
fn php() {
    assert_reads(
        Language::Php,
        &[
            (
                "require 'x'; <?php require 'a'; include_once(__DIR__ . '/b'); ?> require 'y';",
                "a !./b",
            ),
            ("<?php\nif ($x) {\n require 'a';\n}\nrequire dirname(__DIR__) . '/b';", "?a ../b"),
            ("<?php $x = <<<T\n require 'x';\n T;\nrequire \"$a\"; # require 'y';", "_"),
            ("<?php if ($x): f(); require 'a'; endif;", "?a"),
        ],
    );
    let outline =
        super::read(Language::Php, b"<?php function f() { a(); b(); }\n\\b(new C(), $o->d());");
    let names: Vec<_> = outline.imports.iter().map(|it| (&it.name[..], it.when)).collect();
    let (sure, on_use) = (When::Always, When::OnUse);
    assert_eq!(names, [("a", on_use), ("b", on_use), ("b", sure), ("C", sure)]);
}

#[test]
fn ruby() {
    assert_reads(
        Language::Ruby,
        &[
            (
                "require 'a'\nrequire_relative(\"b\") # why\nrequire 'c' if x\nrequire 'd' + e",
                "a b ?c _",
            ),
            (
                "module A\n  require 'a'\n  def f\n    require 'b'\n  end\n  require 'c'\nend",
                "a ?b c",
            ),
            ("if x\nrequire 'a'\nelse\nrequire 'b'\nend\nrequire 'c'", "?a ?b c"),
            ("begin\n  require 'a'\nrescue LoadError\n  warn 'no'\nend\nrequire 'b'", "~a b"),
            ("begin\n  require \"#{v}/a\"\nrescue LoadError\n  require 'a'\nend", "*/a |a"),
            ("begin\n  require 'a'\n  require 'b' if x\nrescue LoadError\n  raise\nend", "a ~b"),
            ("x = <<~T\nrequire 'a'\nT\n=begin\nrequire 'b'\n=end\n__END__\nrequire 'c'", ""),
            ("return if defined?(A)\nrequire 'a'\nffi_lib 'libb.so.1'", "a libb.so.1"),
            ("case RUBY_ENGINE\nwhen 'jruby'\n  require 'a'\nelse\n  require 'b'\nend", "~a b"),
            ("if RUBY_PLATFORM =~ /java/\n  require 'a'\nelse\n  require 'b'\nend", "~a b"),
            ("if RUBY_ENGINE != 'jruby'\n  require 'a'\nelse\n  require 'b'\nend", "?a ?b"),
            ("return if x\nrequire 'a'", "?a"),
            ("if y\nload Gem.activate_bin_path('a', 'b', version)\nend", "a/b"),
            ("gem 'a', '~> 1'\ngem 'b', require: false\ngroup :test do\n  gem 'c'\nend", "a ?c"),
        ],
    );
}

#[test]
fn julia() {
    assert_reads(
        Language::Julia,
        &[
            ("using A, B.C\nimport D: e, f\nusing .Own\ninclude(\"a.jl\")", "A B D a.jl"),
            ("module M\nusing A\n@static if x\nusing B\nend\nusing C\nend", "A ?B C"),
            ("\"\"\"\nusing A\n\"\"\"\n#=\nusing B\n=#\ntry\n  using C\ncatch\nend", "~C"),
            ("if w\n  const z = \"libz.dll\"\nelse\n  const z = \"libz.so.1\"\nend", "libz.so.1"),
        ],
    );
}

#[test]
fn every_prefix_and_suffix_of_a_source_can_be_read() {
    let source =
        "<?php <<<A\nA r\"-( `${/[/ \\\n begin\nrequire \"#{\nrescue\nraise\n}])({ return ?> x\\";
    for language in [Language::R, Language::Julia, Language::Node, Language::Ruby, Language::Php] {
        for cut in 0..source.len() {
            for part in [&source[..cut], &source[cut..]] {
                assert!(!super::read(language, part.as_bytes()).is_cut);
            }
        }
    }
}
