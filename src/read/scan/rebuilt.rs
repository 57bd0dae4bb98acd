//! Puts a layer's tar together again from an engine's storage: the unpacked files, and the record
//! that tar-split keeps of all other bytes. The layer's digest then vouches for the result.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use serde::Deserialize;

use super::Blob;
use facts::base::limits;

/// One line of the record.
#[derive(Deserialize)]
struct Line {
    #[serde(rename = "type")]
    kind: u8,
    name: Option<String>,
    /// In base64, for a name that is not UTF-8.
    name_raw: Option<String>,
    #[serde(default)]
    size: u64,
    payload: Option<String>,
}

/// The `type` of a line that stands for a file's content. The other kind holds bytes of the tar itself.
const FILE: u8 = 1;

pub enum Piece {
    Bytes(Vec<u8>),
    File { path: PathBuf, size: u64 },
}

impl Piece {
    fn from_line(line: Line) -> Result<Self> {
        if line.kind != FILE {
            return Ok(Self::Bytes(BASE64_STANDARD.decode(line.payload.unwrap_or_default())?));
        }
        let name = match line.name_raw {
            Some(raw) => BASE64_STANDARD.decode(raw)?,
            None => line.name.unwrap_or_default().into_bytes(),
        };
        let mut path = PathBuf::new();
        for part in Path::new(std::ffi::OsStr::from_bytes(&name)).components() {
            ensure!(part != Component::ParentDir, "a name leads out of the layer");
            path.extend(matches!(part, Component::Normal(_)).then_some(part));
        }
        Ok(Self::File { path, size: line.size })
    }

    fn size(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::File { size, .. } => *size,
        }
    }
}

/// `record` is JSON. Past the limit it is cut short, which the digest then shows.
pub fn pieces(record: impl Read) -> impl Iterator<Item = Result<Piece>> {
    let record = BufReader::new(record.take(limits::LAYER_FACT_BYTES));
    serde_json::Deserializer::from_reader(record).into_iter().map(|line| Piece::from_line(line?))
}

pub struct RebuiltTar {
    /// `tar-split.json.gz`
    pub record: PathBuf,
    /// The real path of the unpacked files.
    pub files: PathBuf,
}

impl RebuiltTar {
    fn pieces(&self) -> io::Result<impl Iterator<Item = Result<Piece>> + use<>> {
        Ok(pieces(GzDecoder::new(File::open(&self.record)?)))
    }

    pub fn size(&self) -> Result<u64> {
        self.pieces()?.try_fold(0u64, |sum, piece| Ok(sum.saturating_add(piece?.size())))
    }

    fn open_piece(&self, piece: Piece) -> Result<Box<dyn Read + Send>> {
        Ok(match piece {
            Piece::Bytes(bytes) => Box::new(Cursor::new(bytes)),
            Piece::File { size: 0, .. } => Box::new(io::empty()),
            Piece::File { path, size } => {
                let real = self.files.join(path).canonicalize()?;
                ensure!(real.starts_with(&self.files) && real.is_file(), "a file was replaced");
                Box::new(File::open(real)?.take(size))
            }
        })
    }
}

impl Blob for RebuiltTar {
    fn open(&self) -> Result<Box<dyn Read + Send + '_>> {
        let parts = self.pieces()?.map(|piece| self.open_piece(piece?));
        Ok(Box::new(Joined { parts, current: Box::new(io::empty()) }))
    }
}

struct Joined<I> {
    parts: I,
    current: Box<dyn Read + Send>,
}

impl<I: Iterator<Item = Result<Box<dyn Read + Send>>>> Read for Joined<I> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let len = self.current.read(buffer)?;
            if len > 0 || buffer.is_empty() {
                return Ok(len);
            }
            let Some(next) = self.parts.next() else { return Ok(0) };
            self.current = next.map_err(io::Error::other)?;
        }
    }
}
