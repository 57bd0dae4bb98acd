//! PAX extended headers: records of the form `LENGTH KEY=VALUE\n`.

use anyhow::{Context, Result};

use facts::base::text;

#[derive(Default)]
pub struct Pax {
    pub records: Vec<(String, String)>,
}

impl Pax {
    /// Goes by each record's length, since a value may hold newlines.
    pub fn parse(mut bytes: &[u8]) -> Result<Self> {
        let mut records = Vec::new();
        while bytes.first().is_some_and(|&byte| byte != 0) {
            let (record, rest) = split_record(bytes).context("a PAX header is malformed")?;
            records.push(record);
            bytes = rest;
        }
        Ok(Self { records })
    }

    pub fn text(&self, key: &str) -> Option<String> {
        let (_, value) = self.records.iter().rfind(|(name, _)| name == key)?;
        (!value.is_empty()).then(|| value.clone())
    }

    pub fn number(&self, key: &str) -> Result<Option<u64>> {
        let parse =
            |text: String| text.parse().with_context(|| format!("PAX {key} is not a number"));
        self.text(key).map(parse).transpose()
    }
}

fn split_record(bytes: &[u8]) -> Option<((String, String), &[u8])> {
    let space = memchr::memchr(b' ', bytes)?;
    let len = std::str::from_utf8(&bytes[..space]).ok()?.parse().ok()?;
    let body = bytes.get(space + 1..len)?.strip_suffix(b"\n")?;
    let equals = memchr::memchr(b'=', body)?;
    Some(((text::decode(&body[..equals]), text::decode(&body[equals + 1..])), &bytes[len..]))
}
