//! The values of a Berkeley DB hash file that are too large for their pages, as RPM's headers are.

const MAGIC: u32 = 0x0006_1561;
const PAGE_HEADER: usize = 26;
/// The kinds of pages with keys and values, unsorted and sorted.
const HASH_PAGES: [u8; 2] = [2, 13];
/// The kind of an item that only points to a chain of pages.
const OFF_PAGE: u8 = 3;

/// The numbers are in the byte order of the machine that wrote the file.
#[derive(Clone, Copy)]
struct Order {
    is_big: bool,
}

impl Order {
    fn number(self, bytes: &[u8], at: usize, length: usize) -> Option<usize> {
        let digits = bytes.get(at..)?.get(..length)?.iter();
        let push = |number: usize, byte: &u8| number << 8 | usize::from(*byte);
        Some(if self.is_big { digits.fold(0, push) } else { digits.rev().fold(0, push) })
    }
}

pub fn large_values(bytes: &[u8]) -> Option<Vec<Vec<u8>>> {
    let mut orders = [false, true].into_iter().map(|is_big| Order { is_big });
    let order = orders.find(|order| order.number(bytes, 12, 4) == Some(MAGIC as usize))?;
    let page_size = order.number(bytes, 20, 4).filter(|size| *size >= 512)?;
    let pages: Vec<_> = bytes.chunks_exact(page_size).collect();
    // No page is in two chains, so a file that reads more than it has holds a loop.
    let mut pages_left = pages.len();
    let mut values = Vec::new();
    for page in pages.iter().filter(|page| HASH_PAGES.contains(&page[25])) {
        // Keys and values take turns.
        for item in (1..order.number(page, 20, 2)?).step_by(2) {
            let at = order.number(page, PAGE_HEADER + 2 * item, 2)?;
            if *page.get(at)? != OFF_PAGE {
                continue;
            }
            let (mut next, mut value) = (order.number(page, at + 4, 4)?, Vec::new());
            while next != 0 {
                pages_left = pages_left.checked_sub(1)?;
                let part = pages.get(next)?;
                value.extend_from_slice(part[PAGE_HEADER..].get(..order.number(part, 22, 2)?)?);
                next = order.number(part, 16, 4)?;
            }
            values.push(value);
        }
    }
    Some(values)
}
