use crate::support::*;

const HEADER_BYTES: usize = 128;
const DESCRIPTOR_BYTES: usize = 585;
const PARTITION: u64 = 0x4004;
const ROOT: u64 = 2;
const DATA: u64 = 3;
const OVERLAY: u64 = 4;

fn put(bytes: &mut [u8], fields: &[(usize, usize, u64)]) {
    for &(at, len, value) in fields {
        bytes[at..at + len].copy_from_slice(&value.to_le_bytes()[..len]);
    }
}

/// A superblock, and an uncompressed table with the inode of an empty root directory.
fn empty_squashfs() -> Vec<u8> {
    let mut bytes = vec![0; 144];
    bytes[..4].copy_from_slice(b"hsqs");
    put(
        &mut bytes,
        &[(4, 4, 1), (12, 4, 1 << 17), (20, 2, 1), (22, 2, 17), (26, 2, 1), (28, 2, 4)],
    );
    put(&mut bytes, &[(40, 8, 144), (48, 8, 136), (56, 8, !0), (64, 8, 96), (72, 8, 130)]);
    put(&mut bytes, &[(80, 8, 130), (88, 8, !0), (96, 2, 0x8020), (130, 2, 0x8004), (136, 8, 130)]);
    put(&mut bytes[98..], &[(0, 2, 1), (2, 2, 0o755), (12, 4, 1), (20, 4, 2), (24, 2, 3)]);
    bytes
}

fn check_sif(partitions: &[u64]) -> Report {
    let (data, start) = (empty_squashfs(), HEADER_BYTES + partitions.len() * DESCRIPTOR_BYTES);
    let mut sif = vec![0; start];
    sif[32..47].copy_from_slice(b"SIF_MAGIC\x0001\x0002");
    put(&mut sif, &[(88, 8, partitions.len() as u64), (96, 8, HEADER_BYTES as u64)]);
    for (descriptor, &kind) in sif[HEADER_BYTES..].chunks_mut(DESCRIPTOR_BYTES).zip(partitions) {
        put(descriptor, &[(0, 4, PARTITION), (4, 1, 1), (201, 4, 1), (205, 4, kind)]);
        put(descriptor, &[(17, 8, start as u64), (25, 8, data.len() as u64)]);
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, [sif, data].concat()).unwrap();
    loadline(&["check", file.path().to_str().unwrap(), "--format", "json"]).report()
}

#[test]
fn an_overlay_is_not_read() {
    check_sif(&[ROOT, OVERLAY]).error("incomplete-image", "the overlay partition");
}

#[test]
fn a_data_partition_changes_no_file() {
    check_sif(&[ROOT, DATA]).assert_empty();
}
