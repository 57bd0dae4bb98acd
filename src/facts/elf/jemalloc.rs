//! The page size that a copy of jemalloc for arm64 was built for. It gives up on any larger one.
//!
//! No symbol holds that size. It is a constant in the comparison whose branch leads to the code
//! that prints the complaint.

use goblin::elf::program_header::PT_LOAD;

use super::layout::{Layout, file_range};
use super::stream::KeptRanges;
use super::view::{Result, View};

pub const COMPLAINT: &str = "<jemalloc>: Unsupported system page size";
/// In instructions: from the comparison to the complaint, to its branch, and between neighbours.
const FUNCTION_SPAN: usize = 4000;
const BRANCH_SPAN: usize = 5;
const NEAR: usize = 8;
/// A file has one such place, or a few if the function was inlined.
const MOST_PLACES: usize = 16;

struct Code<'c> {
    words: &'c [[u8; 4]],
    address: u64,
}

/// `complaint` is the offset of that text. `None` unless the code shows exactly one size.
pub fn page_size(view: &dyn View, layout: &Layout, complaint: u64) -> Result<Option<u32>> {
    let holder = layout.of_type(PT_LOAD).find(|it| file_range(it).contains(&complaint));
    let text = layout.of_type(PT_LOAD).filter(|it| it.is_executable()).max_by_key(|it| it.p_filesz);
    let (Some(holder), Some(text)) = (holder, text) else { return Ok(None) };
    // A stream has kept no more, and every kind of input must give the same answer.
    let len = file_range(text).end.min(KeptRanges::WHOLE_BYTES).saturating_sub(text.p_offset);
    let bytes = view.read(text.p_offset, len, "code")?;
    let code = Code { words: bytes.as_chunks().0, address: text.p_vaddr };
    let address = holder.p_vaddr.wrapping_add(complaint - holder.p_offset);

    let mut sizes = Vec::new();
    for place in (0..code.words.len()).filter_map(|at| code.forming(address, at)).take(MOST_PLACES)
    {
        let around = place.saturating_sub(FUNCTION_SPAN)..place + FUNCTION_SPAN;
        sizes.extend(around.filter_map(|at| code.size_guarding(place, at)));
    }
    sizes.dedup();
    Ok(if let [size] = sizes[..] { Some(size) } else { None })
}

/// The signed number in the low `bits` of a value.
fn signed(value: u32, bits: u32) -> i64 {
    i64::from((value << (32 - bits)).cast_signed() >> (32 - bits))
}

impl Code<'_> {
    fn word(&self, at: usize) -> u32 {
        self.words.get(at).map_or(0, |bytes| u32::from_le_bytes(*bytes))
    }

    /// Where the instructions begin that form `address`, if the one at `at` completes it.
    fn forming(&self, address: u64, at: usize) -> Option<usize> {
        let word = self.word(at);
        let own_address = |at: usize| self.address.wrapping_add(4 * at as u64);
        let immediate = |word: u32| signed((word >> 5 & 0x7_ffff) << 2 | word >> 29 & 3, 21);
        let is_adr = word & 0x9f00_0000 == 0x1000_0000;
        if is_adr && own_address(at).wrapping_add_signed(immediate(word)) == address {
            return Some(at);
        }
        let is_add = word & 0xffff_fc00 == 0x9100_0000 | (address as u32 & 0xfff) << 10;
        if !is_add {
            return None;
        }
        (at.saturating_sub(NEAR)..at).find(|&before| {
            let adrp = self.word(before);
            let page = (own_address(before) & !0xfff).wrapping_add_signed(immediate(adrp) << 12);
            adrp & 0x9f00_001f == 0x9000_0000 | word >> 5 & 31 && page == address & !0xfff
        })
    }

    /// The size of a `CMP Xn, #N, LSL #12` at `at`, if its branch jumps or falls through to `place`.
    fn size_guarding(&self, place: usize, at: usize) -> Option<u32> {
        let size = (self.word(at) >> 10 & 0xfff) << 12;
        if self.word(at) & 0xffc0_001f != 0xf140_001f || ![4096, 16_384, 65_536].contains(&size) {
            return None;
        }
        let is_branch = |at: &usize| self.word(*at) & 0xff00_0010 == 0x5400_0000;
        let branch = (at + 1..=at + BRANCH_SPAN).find(is_branch)?;
        let goal = branch.checked_add_signed(signed(self.word(branch) >> 5, 19) as isize);
        let leads_there = |from: usize| (from..=from + NEAR).contains(&place);
        (leads_there(branch + 1) || goal.is_some_and(leads_there)).then_some(size)
    }
}
