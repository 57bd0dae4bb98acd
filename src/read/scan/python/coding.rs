//! Decodes a module by the coding that it declares, as PEP 263 has it.

use std::borrow::Cow;

use encoding_rs::{BIG5, EUC_KR, Encoding, GBK, SHIFT_JIS, UTF_8, WINDOWS_1252};
use memchr::memmem;

use facts::image::Stray;

/// The source in UTF-8, unless it has bytes that its coding does not allow.
pub fn decode(source: &[u8]) -> (Cow<'_, [u8]>, Option<Stray>) {
    let declared = declared(source);
    if let Some(encoding) = declared.filter(|&encoding| encoding != UTF_8) {
        let (text, _) = encoding.decode_without_bom_handling(source);
        return (text.into_owned().into_bytes().into(), None);
    }
    let stray = match str::from_utf8(source) {
        _ if Encoding::for_bom(source).is_some_and(|(it, _)| it != UTF_8) => Some(Stray::Utf16),
        Err(error) if declared.is_none() => {
            let before = memchr::memchr_iter(b'\n', &source[..error.valid_up_to()]).count();
            Some(Stray::Byte { line: u32::try_from(before + 1).unwrap_or(u32::MAX) })
        }
        _ => None,
    };
    (source.into(), stray)
}

fn declared(source: &[u8]) -> Option<&'static Encoding> {
    let lines = source.split(|&byte| byte == b'\n').take(2).map(<[u8]>::trim_ascii);
    let mut comments = lines.take_while(|line| line.is_empty() || line.starts_with(b"#"));
    let rest = comments.find_map(|line| {
        let mut ends = memmem::find_iter(line, b"coding").map(|at| &line[at + "coding".len()..]);
        ends.find_map(|rest| rest.strip_prefix(b":").or(rest.strip_prefix(b"=")))
    })?;
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
    let name = rest.trim_ascii().iter().take_while(is_in_name).map(|&byte| char::from(byte));
    let name = name.collect::<String>().to_ascii_lowercase().replace('_', "-");
    Some(match &*name {
        _ if name.starts_with("utf") => UTF_8,
        "cp932" => SHIFT_JIS,
        "cp936" => GBK,
        "cp949" => EUC_KR,
        "cp950" => BIG5,
        // Those that only Python knows, such as `latin-1` and `cp437`, have one byte for each letter.
        _ => Encoding::for_label_no_replacement(name.as_bytes()).unwrap_or(WINDOWS_1252),
    })
}
