#!/bin/sh
# A wrapper for rustc that adds libFuzzer's coverage counters to loadline alone, on stable Rust.
case " $* " in
*" --crate-name loadline"*)
    exec "$@" --cfg fuzzing -Ccodegen-units=1 -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
        -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
        -Cllvm-args=-sanitizer-coverage-trace-compares
    ;;
*) exec "$@" ;;
esac
