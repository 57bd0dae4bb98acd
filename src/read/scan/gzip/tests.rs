use std::io::{self, Read, Write};

use flate2::write::{DeflateEncoder, GzEncoder};

use super::block::{Bit, WINDOW_BYTES};
use super::symbols::{Meanings, Symbols};
use super::{ParallelGzip, Plan};

const PLAN: Plan = Plan { slice_bytes: 48 * 1024, guesses: 1000, cores: 1000 };

/// Words, noise, zeros and copies from far back, so that every kind of block and reference occurs.
fn sample(seed: u64, len: usize) -> Vec<u8> {
    let (mut dice, mut data) = (fastrand::Rng::with_seed(seed), vec![b'.'; 40_000]);
    while data.len() < len {
        match dice.u32(..4000) {
            0 => data.extend((0..dice.usize(..70_000)).map(|_| dice.u8(..))),
            1 => data.resize(data.len() + dice.usize(..400_000), 0),
            2..1000 => {
                let from = data.len() - dice.usize(40..32_000);
                data.extend_from_within(from..from + dice.usize(3..40));
            }
            _ => data.extend((0..dice.usize(..9)).map(|_| dice.lowercase() as u8)),
        }
    }
    data
}

fn gzip(data: &[u8], level: u32, flush_every: usize) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::new(level));
    for part in data.chunks(flush_every) {
        encoder.write_all(part).unwrap();
        encoder.flush().unwrap();
    }
    encoder.finish().unwrap()
}

fn inflate(packed: &[u8]) -> io::Result<(Vec<u8>, usize)> {
    let (mut reader, mut data) = (ParallelGzip::new(packed, PLAN), Vec::new());
    reader.read_to_end(&mut data)?;
    Ok((data, reader.guesses_taken))
}

#[test]
fn every_level_comes_back_bit_for_bit() {
    for level in 0..=9 {
        let data = sample(level.into(), 2 << 20);
        for flush_every in [usize::MAX, 30_000] {
            let packed = gzip(&data, level, flush_every);
            let (back, taken) = inflate(&packed).unwrap();
            assert!(back == data, "level {level}");
            // The two lowest levels write no dynamic blocks.
            let slices = packed.len() / PLAN.slice_bytes;
            assert!(level < 2 || taken > slices / 3, "level {level}: {taken} of {slices}");
        }
    }
}

#[test]
fn a_guess_may_start_at_any_bit_of_a_byte() {
    // Without noise or flushes, no block starts on a byte's edge by design.
    let mut dice = fastrand::Rng::with_seed(1);
    let data: Vec<_> = (0..6 << 20).map(|_| dice.lowercase() as u8).collect();
    let packed = gzip(&data, 6, usize::MAX);
    let (back, taken) = inflate(&packed).unwrap();
    assert!(back == data);
    assert!(taken + 3 >= packed.len() / PLAN.slice_bytes, "{taken}");
}

#[test]
fn members_and_padding_follow_each_other() {
    let parts = [sample(1, 500_000), Vec::new(), sample(2, 50_000), sample(3, 700_000)];
    let packed = parts.iter().flat_map(|part| [gzip(part, 6, usize::MAX), vec![0; 700]]);
    assert!(inflate(&packed.collect::<Vec<_>>().concat()).unwrap().0 == parts.concat());
}

#[test]
fn blocks_inside_stored_data_are_not_taken_for_real() {
    let inner = gzip(&sample(4, 1 << 20), 6, usize::MAX);
    assert_eq!(inflate(&gzip(&inner, 0, usize::MAX)).unwrap(), (inner, 0));
}

#[test]
fn damage_and_cuts_are_errors() {
    let packed = gzip(&sample(5, 1 << 20), 6, usize::MAX);
    for at in (20..packed.len()).step_by(packed.len() / 20).chain([packed.len() - 5]) {
        assert_eq!(inflate(&packed[..at]).unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
        let mut damaged = packed.clone();
        damaged[at] ^= 0x55;
        assert!(inflate(&damaged).is_err(), "at {at}");
    }
}

#[test]
fn without_a_free_core_nothing_is_guessed() {
    let data = sample(6, 1 << 20);
    let packed = [gzip(&data, 6, usize::MAX), gzip(&data, 1, 30_000)].concat();
    let (mut reader, mut back) =
        (ParallelGzip::new(&packed[..], Plan { cores: 1, ..PLAN }), Vec::new());
    reader.read_to_end(&mut back).unwrap();
    assert_eq!((back == data.repeat(2), reader.guesses_taken), (true, 0));
}

/// A guess goes over to zlib-rs as soon as it can, so the other tests reach few kinds of block.
#[test]
fn symbols_stand_for_the_right_bytes_in_every_kind_of_block() {
    let mut data = sample(7, 1 << 20);
    // Each period is a match that overlaps itself, and bytes of very unequal odds get long codes.
    for period in 1..40 {
        data.extend((0..period).cycle().take(700));
    }
    let mut dice = fastrand::Rng::with_seed(7);
    data.extend((0..300_000).map(|_| 4 * dice.u32(..).leading_zeros() as u8 + dice.u8(..4)));
    let (window, rest) = data.split_at(50_000);
    for level in [0, 1, 2, 6, 9] {
        let mut encoder = DeflateEncoder::new(Vec::new(), flate2::Compression::new(level));
        encoder.write_all(window).and_then(|()| encoder.flush()).unwrap();
        let mut next = Bit(8 * encoder.get_ref().len());
        encoder.write_all(rest).and_then(|()| encoder.flush()).unwrap();
        let packed = [encoder.finish().unwrap(), vec![0; 16]].concat();

        let mut symbols = Symbols::default();
        symbols.restart();
        while let Some(after) = symbols.inflate_block(&packed, next, usize::MAX) {
            next = after;
        }
        let mut back = vec![0; symbols.output().len()];
        Meanings::new(window.last_chunk::<WINDOW_BYTES>().unwrap())
            .resolve(symbols.output(), &mut back);
        assert!(back == rest, "level {level}: {} of {} bytes", back.len(), rest.len());
    }
}

#[test]
fn what_does_not_compress_is_not_read_far_ahead() {
    let packed = gzip(&vec![7; 400 * 4096], 0, usize::MAX);
    let plan = Plan { slice_bytes: 4096, guesses: 100, ..PLAN };
    let mut reader = ParallelGzip::new(&packed[..], plan);
    reader.read_exact(&mut [0]).unwrap();
    assert!(packed.len() - reader.get_ref().len() <= 101 * plan.slice_bytes);
}
