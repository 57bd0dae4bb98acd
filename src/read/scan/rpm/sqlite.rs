//! The blobs in one table of an SQLite file, by "Database File Format" in SQLite's documentation.
//!
//! SQLite itself is not used, since that would put an image's bytes through a large parser in C.

pub const MAGIC: &[u8] = b"SQLite format 3\0";
const FILE_HEADER: usize = 100;
const INTERIOR: u8 = 5;
const LEAF: u8 = 13;

struct Database<'b> {
    bytes: &'b [u8],
    page_size: usize,
    /// The size of a page without what extensions reserve.
    usable: usize,
    /// No byte is in two rows, so a file that reads more than it has holds a loop.
    room: usize,
}

/// The last column of each row.
pub fn blobs(bytes: &[u8], table: &str) -> Option<Vec<Vec<u8>>> {
    let page_size = match number(bytes, 16, 2)? {
        1 => 65_536,
        size => Some(size).filter(|size| *size >= 512)?,
    };
    let usable = page_size - number(bytes, 20, 1)?;
    let mut database = Database { bytes, page_size, usable, room: 2 * bytes.len() };
    let root = database.rows(1)?.iter().find_map(|row| match columns(row)?[..] {
        [b"table", name, _, root, _] if name == table.as_bytes() => number(root, 0, root.len()),
        _ => None,
    })?;
    database.rows(root)?.iter().map(|row| Some(columns(row)?.pop()?.to_vec())).collect()
}

impl<'b> Database<'b> {
    fn page(&mut self, page: usize) -> Option<&'b [u8]> {
        self.room = self.room.checked_sub(self.page_size)?;
        self.bytes.get(page.checked_sub(1)?.checked_mul(self.page_size)?..)?.get(..self.usable)
    }

    fn rows(&mut self, root: usize) -> Option<Vec<Vec<u8>>> {
        let (mut rows, mut pending) = (Vec::new(), vec![root]);
        while let Some(page_number) = pending.pop() {
            let page = self.page(page_number)?;
            let header = if page_number == 1 { FILE_HEADER } else { 0 };
            let kind = page[header];
            let pointers = header + if kind == INTERIOR { 12 } else { 8 };
            for cell in 0..number(page, header + 3, 2)? {
                let cell = page.get(number(page, pointers + 2 * cell, 2)?..)?;
                match kind {
                    INTERIOR => pending.push(number(cell, 0, 4)?),
                    LEAF => rows.push(self.payload(cell)?),
                    _ => return None,
                }
            }
            if kind == INTERIOR {
                pending.push(number(page, header + 8, 4)?);
            }
        }
        Some(rows)
    }

    /// A cell holds the start of a large row, and points to a chain of pages with the rest.
    fn payload(&mut self, cell: &[u8]) -> Option<Vec<u8>> {
        let (size, cell) = varint(cell)?;
        let (_row_id, cell) = varint(cell)?;
        let (most, least) = (self.usable - 35, (self.usable - 12) * 32 / 255 - 23);
        let local = if size <= most {
            size
        } else {
            Some(least + (size - least) % (self.usable - 4))
                .filter(|it| *it <= most)
                .unwrap_or(least)
        };
        self.room = self.room.checked_sub(local + 1)?;
        let (start, mut link) = cell.split_at_checked(local)?;
        let mut payload = start.to_vec();
        while payload.len() < size {
            link = self.page(number(link, 0, 4)?)?;
            payload.extend_from_slice(&link[4..]);
        }
        payload.truncate(size);
        Some(payload)
    }
}

/// A record starts with the size of its header, which has a type for each column.
fn columns(record: &[u8]) -> Option<Vec<&[u8]>> {
    let (header, mut data) = record.split_at_checked(varint(record)?.0)?;
    let (mut types, mut columns) = (varint(header)?.1, Vec::new());
    while !types.is_empty() {
        let (kind, column);
        (kind, types) = varint(types)?;
        let size = match kind {
            0..=4 => kind,
            5 => 6,
            6 | 7 => 8,
            8..=11 => 0,
            _ => (kind - 12) / 2,
        };
        (column, data) = data.split_at_checked(size)?;
        columns.push(column);
    }
    Some(columns)
}

fn number(bytes: &[u8], at: usize, length: usize) -> Option<usize> {
    let digits = bytes.get(at..)?.get(..length)?;
    Some(digits.iter().fold(0, |number, byte| number << 8 | usize::from(*byte)))
}

/// The form with nine bytes is left out, since no size or row number here is that large.
fn varint(bytes: &[u8]) -> Option<(usize, &[u8])> {
    let length = bytes.iter().take(8).position(|byte| byte & 0x80 == 0)? + 1;
    let (digits, rest) = bytes.split_at(length);
    Some((digits.iter().fold(0, |number, byte| number << 7 | usize::from(byte & 0x7f)), rest))
}
