use std::io::{self, Read, Write};

use flate2::write::GzEncoder;

use super::{ParallelGzip, Plan};

const PLAN: Plan = Plan { slice_bytes: 48 * 1024, guesses: 1000, menders: 3 };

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
