//! Reads a file, through gzip if need be, as blocks of whole rows.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use ballroom_engines::{Monitor, Progress};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use memchr::{memchr, memrchr};
use tempfile::NamedTempFile;

use super::rows::{Dialect, Flaw, Place, Rows, count_lines};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::files::source::{Part, Parts, line_error};
use crate::render::marks::bare_zero;

/// Small enough that a block and its cells stay in the processor's cache.
const BLOCK_BYTES: usize = 256 << 10;

const MOST_ROW_BYTES: usize = 64 << 20;

/// A file that can be read many times.
pub(in crate::files) struct Input<'a> {
    /// The path as the user wrote it.
    pub name: String,
    pub path: std::path::PathBuf,
    /// `None` for UTF-8.
    encoding: Option<&'static Encoding>,
    pub context: &'a Context<'a>,
    /// Holds what came from a pipe, which can be read only once.
    _copy: Option<NamedTempFile>,
}

impl<'a> Input<'a> {
    pub fn open(
        name: &str,
        encoding: Option<&'static Encoding>,
        context: &'a Context<'a>,
    ) -> Result<Self> {
        if name.starts_with("http://") || name.starts_with("https://") {
            let message = format!("cannot read {name}: only local files are read");
            return Err(Error::new(ErrorKind::File, message).with_hint("download it first"));
        }
        let path = context.resolve_path(name);
        let copy = copy_unless_file(&path).map_err(|cause| {
            let error = Error::new(ErrorKind::File, format!("cannot read {name}: {cause}"));
            let neighbours =
                std::path::absolute(&path).ok().and_then(|path| path.parent()?.read_dir().ok());
            let names = neighbours.into_iter().flatten().flatten().take(10_000);
            let names = names.filter_map(|entry| entry.file_name().into_string().ok());
            match path.file_name().filter(|_| cause.kind() == io::ErrorKind::NotFound) {
                Some(wanted) => error.suggesting(&wanted.to_string_lossy(), names),
                None => error,
            }
        })?;
        let path = copy.as_ref().map_or(path, |copy| copy.path().to_owned());
        Ok(Self { name: name.to_owned(), path, encoding, context, _copy: copy })
    }

    /// `work` on the text and first line of each block from `start` on.
    pub fn parts<'s, T>(
        &'s self,
        phase: &'static str,
        start: Place,
        dialect: Option<Dialect>,
        work: impl Fn(String, u64) -> Result<T> + Copy + Send + 's,
    ) -> Result<Parts<'s, T>> {
        let mut blocks = self.blocks(start, dialect)?;
        Ok(Box::new(std::iter::from_fn(move || {
            let block = blocks.next()?;
            self.context.report(blocks.progress(phase));
            let part: Part<T> = Box::new(move || {
                self.context.check_cancelled()?;
                let block = block?;
                let line = block.line;
                Ok(work(self.text(block)?, line)?)
            });
            Some(part)
        })))
    }

    /// The text of the first block.
    pub fn sample(&self) -> Result<String> {
        self.blocks(Place::START, None)?.next().map_or(Ok(String::new()), |block| self.text(block?))
    }

    fn text(&self, block: Block) -> Result<String> {
        let refuse = |before: &[u8]| {
            let line = block.line + count_lines(before);
            let encoding = self.encoding.unwrap_or(encoding_rs::UTF_8).name();
            let cause = format!("this is not text in the {encoding} encoding");
            line_error(ErrorKind::File, &self.name, line, cause).with_hint(
                "save the file in UTF-8, or give COPY its `encoding`, such as 'windows-1252' or 'utf-16'",
            )
        };
        let text = String::from_utf8(block.bytes)
            .map_err(|error| refuse(&error.as_bytes()[..error.utf8_error().valid_up_to()]))?;
        // Zero bytes mark UTF-16 and binary formats, which can pass for UTF-8.
        let undecoded = || self.encoding.and_then(|_| text.find(char::REPLACEMENT_CHARACTER));
        match bare_zero(&text).or_else(undecoded) {
            Some(at) => Err(refuse(&text.as_bytes()[..at])),
            None => Ok(text),
        }
    }

    /// The blocks from `start` on. Without a dialect they end at any line end, even in quotes.
    fn blocks(&self, start: Place, dialect: Option<Dialect>) -> Result<Blocks<'_>> {
        let open = || {
            let mut file = File::open(&self.path)?;
            let mut magic = Vec::new();
            (&file).take(2).read_to_end(&mut magic)?;
            file.rewind()?;
            let mut reader: Box<dyn Read + Send> = match magic[..] {
                [0x1f, 0x8b] => Box::new(MultiGzDecoder::new(file.try_clone()?)),
                _ => Box::new(file.try_clone()?),
            };
            if self.encoding.is_some() {
                let mut decoder = DecodeReaderBytesBuilder::new();
                reader = Box::new(decoder.encoding(self.encoding).bom_override(true).build(reader));
            }
            io::copy(&mut reader.by_ref().take(start.offset as u64), &mut io::sink())?;
            let size = file.metadata()?.len();
            let line = start.line;
            Ok(Blocks {
                input: self,
                file,
                size,
                reader: Some(reader),
                dialect,
                line,
                rest: Vec::new(),
            })
        };
        open().map_err(|cause| self.unreadable(&cause))
    }

    fn unreadable(&self, cause: &io::Error) -> Error {
        Error::new(ErrorKind::File, format!("cannot read {}: {cause}", self.name))
    }
}

fn copy_unless_file(path: &Path) -> io::Result<Option<NamedTempFile>> {
    let mut file = File::open(path)?;
    if file.metadata()?.is_file() {
        return Ok(None);
    }
    let mut copy = NamedTempFile::new()?;
    io::copy(&mut file, &mut copy)?;
    Ok(Some(copy))
}

/// Whole rows of a file.
struct Block {
    bytes: Vec<u8>,
    pub line: u64,
}

struct Blocks<'a> {
    input: &'a Input<'a>,
    /// Shares its position with the reader.
    file: File,
    size: u64,
    /// `None` after the end, or an error.
    reader: Option<Box<dyn Read + Send>>,
    dialect: Option<Dialect>,
    line: u64,
    /// The start of a row whose end has not been read.
    rest: Vec<u8>,
}

impl Blocks<'_> {
    pub fn progress(&self, phase: &'static str) -> Progress {
        let done = (&self.file).stream_position().unwrap_or(0);
        Progress { phase, done, total: self.size, loss: None }
    }

    fn read(&mut self, mut reader: Box<dyn Read + Send>) -> Result<Block> {
        let mut bytes = std::mem::take(&mut self.rest);
        loop {
            let wanted = BLOCK_BYTES.max(bytes.len());
            bytes.reserve(wanted);
            let read = reader.by_ref().take(wanted as u64).read_to_end(&mut bytes);
            if read.map_err(|cause| self.input.unreadable(&cause))? < wanted {
                break;
            }
            let end = self.end_of_rows(&bytes);
            if end > 0 {
                (self.rest, self.reader) = (bytes.split_off(end), Some(reader));
                break;
            }
            if bytes.len() >= MOST_ROW_BYTES {
                let cause = format!("the row is longer than {} MiB", MOST_ROW_BYTES >> 20);
                return Err(line_error(ErrorKind::Limit, &self.input.name, self.line, cause)
                    .with_hint("look for a quote that is never closed"));
            }
        }
        let line = self.line;
        self.line += count_lines(&bytes);
        Ok(Block { bytes, line })
    }

    /// Where the last whole row ends.
    fn end_of_rows(&self, bytes: &[u8]) -> usize {
        // A final `\r` may be half of a `\r\n`.
        let last_line_end =
            memrchr(b'\n', bytes).or_else(|| memrchr(b'\r', &bytes[..bytes.len() - 1]));
        let lines = &bytes[..last_line_end.map_or(0, |at| at + 1)];
        let Some(dialect) = self.dialect.filter(|_| memchr(b'"', lines).is_some()) else {
            return lines.len();
        };
        let mut rows = Rows::new(lines, Place { offset: 0, line: 0 }, dialect);
        let mut cells = Vec::new();
        loop {
            match rows.read(&mut cells) {
                Ok(Some(_)) => cells.clear(),
                Err((row, Flaw::UnclosedQuote)) => return row.offset,
                Ok(None) | Err(_) => return lines.len(),
            }
        }
    }
}

impl Iterator for Blocks<'_> {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Self::Item> {
        self.reader.take().map(|reader| self.read(reader))
    }
}
