//! Decoders, chosen by magic bytes: media types and file names are often wrong.

use std::io::{self, BufRead, Read};

use super::gzip::{ParallelGzip, Plan};
use super::pipe::read_buffered;
use super::tar::is_tar;
use facts::base::limits::{self, MIB};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Compression {
    pub fn from_magic(head: &[u8]) -> Option<Self> {
        match head {
            // A tar starts with a file name, which can look like any magic.
            _ if is_tar(head) => None,
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Some(Self::Bzip2),
            _ => None,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Xz => "xz",
            Self::Bzip2 => "bzip2",
        }
    }

    /// Reads `input` to its very end, so that a checksum there is seen.
    pub fn decode<'a>(self, input: impl BufRead + Send + 'a) -> io::Result<impl Read + Send + 'a> {
        let mut input = Counted { input, bytes: 0, has_failed: false };
        let is_wide = self == Self::Zstd && starts_with_wide_window(input.fill_buf()?);
        let (window_log, free_bytes) = if is_wide {
            (limits::ZSTD_WIDE_WINDOW_LOG, 1 << limits::ZSTD_WINDOW_LOG)
        } else {
            (limits::ZSTD_WINDOW_LOG, limits::FREE_EXPANSION_BYTES)
        };
        let decoder = match self {
            Self::Gzip => {
                Decoder::Gzip(Box::new(ParallelGzip::new(input, Plan::for_this_machine())))
            }
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(input)?;
                decoder.window_log_max(window_log)?;
                Decoder::Zstd(decoder)
            }
            Self::Xz => {
                use liblzma::stream::{CONCATENATED, Stream};
                let stream = Stream::new_stream_decoder(limits::XZ_MEMORY_BYTES, CONCATENATED)?;
                Decoder::Xz(liblzma::bufread::XzDecoder::new_stream(input, stream))
            }
            Self::Bzip2 => Decoder::Bzip2(bzip2::bufread::MultiBzDecoder::new(input)),
        };
        Ok(Decoded { compression: self, decoder, bytes: 0, free_bytes, window_log })
    }
}

/// Whether the first zstd frame asks for more than the usual limit (RFC 8878, section 3.1.1.1).
fn starts_with_wide_window(head: &[u8]) -> bool {
    const SINGLE_SEGMENT: u8 = 1 << 5;
    let window = match *head {
        [0x28, _, _, _, flags, descriptor, ..] if flags & SINGLE_SEGMENT == 0 => {
            (8 + u64::from(descriptor & 7)) << (7 + (descriptor >> 3))
        }
        _ => zstd::zstd_safe::get_frame_content_size(head).ok().flatten().unwrap_or(0),
    };
    window > 1 << limits::ZSTD_WINDOW_LOG
}

enum Decoder<R: BufRead> {
    Gzip(Box<ParallelGzip<R>>),
    Zstd(zstd::Decoder<'static, R>),
    Xz(liblzma::bufread::XzDecoder<R>),
    Bzip2(bzip2::bufread::MultiBzDecoder<R>),
}

struct Decoded<R: BufRead> {
    compression: Compression,
    decoder: Decoder<Counted<R>>,
    bytes: u64,
    /// What it may expand to, whatever its size.
    free_bytes: u64,
    window_log: u32,
}

impl<R: BufRead> Read for Decoded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (result, input) = match &mut self.decoder {
            Decoder::Gzip(decoder) => (decoder.read(buffer), decoder.get_ref()),
            Decoder::Zstd(decoder) => (decoder.read(buffer), decoder.get_ref()),
            Decoder::Xz(decoder) => (decoder.read(buffer), decoder.get_ref()),
            Decoder::Bzip2(decoder) => (decoder.read(buffer), decoder.get_ref()),
        };
        let name = self.compression.name();
        let len = result.map_err(|error| match error.kind() {
            _ if input.has_failed => error,
            io::ErrorKind::UnexpectedEof => {
                io::Error::other(format!("its {name} data is cut short"))
            }
            _ => io::Error::other(match exceeded_window(&error, self.window_log) {
                Some(limit) => {
                    format!("its {name} window is larger than the limit of {} MiB", limit / MIB)
                }
                None => format!("its {name} data is damaged ({error})"),
            }),
        })?;
        self.bytes += len as u64;
        if self.bytes > self.free_bytes + input.bytes * limits::EXPANSION_RATIO {
            return Err(io::Error::other(format!(
                "it expands past the limit of {} MiB plus {} times its size",
                self.free_bytes / MIB,
                limits::EXPANSION_RATIO
            )));
        }
        Ok(len)
    }
}

/// The limit in bytes, if it is why a decoder gave up.
fn exceeded_window(error: &io::Error, zstd_window_log: u32) -> Option<u64> {
    let cause = error.get_ref()?;
    if cause.downcast_ref() == Some(&liblzma::stream::Error::MemLimit) {
        return Some(limits::XZ_MEMORY_BYTES);
    }
    // The zstd crate passes on only the text of its library's errors.
    cause.to_string().contains("Frame requires too much").then_some(1 << zstd_window_log)
}

/// Tells a failure of the source from one of the decoder, and how much was consumed.
struct Counted<R> {
    input: R,
    bytes: u64,
    has_failed: bool,
}

impl<R: BufRead> BufRead for Counted<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.input.fill_buf().inspect_err(|_| self.has_failed = true)
    }

    fn consume(&mut self, len: usize) {
        self.bytes += len as u64;
        self.input.consume(len);
    }
}

impl<R: BufRead> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        read_buffered(self, buffer)
    }
}
