//! From bytes to text, a chunk at a time.

use std::io::{self, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Decoder, DecoderResult, Encoding};

use crate::{
    LoadError, Place,
    error::Result,
    limits,
    source::{Bytes, Source},
};

const CHUNK_BYTES: usize = 256 << 10;

/// A window on the text of a file.
pub(crate) struct Text {
    pub place: Place,
    bytes: Bytes,
    chunk: Vec<u8>,
    /// `None` while all has been ASCII, which tells nothing about the encoding.
    decoder: Option<Decoder>,
    window: String,
    consumed: usize,
    line: u64,
    is_complete: bool,
}

impl Text {
    pub fn new(source: Source) -> Result<Self> {
        let named = source.options.encoding.as_ref().map(|label| {
            Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                LoadError::Options(format!(
                    "no encoding is called {label:?}; try utf-8, utf-16le, gbk or windows-1252"
                ))
            })
        });
        let mut text = Self {
            decoder: named.transpose()?.map(Encoding::new_decoder),
            place: source.place,
            bytes: source.bytes,
            chunk: Vec::new(),
            window: String::new(),
            consumed: 0,
            line: 1,
            is_complete: false,
        };
        text.extend()?;
        Ok(text)
    }

    /// The text in the window that has not been consumed.
    pub fn rest(&self) -> &str {
        &self.window[self.consumed..]
    }

    /// Whether [`Text::rest`] reaches the end of the file.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// The line on which [`Text::rest`] starts.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The encoding, unless it is ASCII or UTF-8.
    pub fn unusual_encoding(&self) -> Option<&'static str> {
        let encoding = self.decoder.as_ref()?.encoding();
        (encoding != encoding_rs::UTF_8).then(|| encoding.name())
    }

    pub fn consume(&mut self, bytes: usize, lines: u64) {
        self.consumed += bytes;
        self.line += lines;
    }

    /// The next line that is not blank, trimmed, with its number.
    pub fn next_line(&mut self) -> Result<Option<(u64, &str)>> {
        loop {
            match line_length(self.rest(), self.is_complete) {
                None => self.extend()?,
                Some(0) => return Ok(None),
                Some(length) => {
                    let span = self.consumed..self.consumed + length;
                    self.consume(length, 1);
                    if !self.window[span.clone()].trim().is_empty() {
                        return Ok(Some((self.line - 1, self.window[span].trim())));
                    }
                }
            }
        }
    }

    /// Adds a chunk to the window, for a record that the window cuts short.
    pub fn extend(&mut self) -> Result<()> {
        self.window.drain(..std::mem::take(&mut self.consumed));
        if self.window.len() >= limits::LINE_BYTES {
            return Err(self.place.at(self.line).too_large(format!(
                "this line, or a quote opened on it, runs on for over {} MiB; is this a table?",
                limits::LINE_BYTES >> 20
            )));
        }
        // Doubling keeps the time linear although a long record is parsed again after each chunk.
        let wanted = CHUNK_BYTES.max(self.window.len());
        self.chunk.clear();
        let read = self.bytes.by_ref().take(wanted as u64).read_to_end(&mut self.chunk);
        self.is_complete = read.map_err(|error| self.place.unreadable(error))? < wanted;
        self.decode()
    }

    /// The whole text, for formats whose library wants it at once.
    pub fn into_string(mut self) -> Result<String> {
        self.chunk.clear();
        if !std::mem::replace(&mut self.is_complete, true) {
            self.bytes
                .read_to_end(&mut self.chunk)
                .map_err(|error| self.place.unreadable(error))?;
            self.decode()?;
        }
        Ok(self.window)
    }

    fn decode(&mut self) -> Result<()> {
        let Self { chunk, window, is_complete, .. } = self;
        if self.decoder.is_none() && !chunk.is_ascii() {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(chunk, *is_complete);
            self.decoder = Some(detector.guess(None, Utf8Detection::Allow).new_decoder());
        }
        let mut ascii = encoding_rs::UTF_8.new_decoder_without_bom_handling();
        let decoder = self.decoder.as_mut().unwrap_or(&mut ascii);
        window.reserve(decoder.max_utf8_buffer_length(chunk.len()).unwrap_or_default());
        let (outcome, _) =
            decoder.decode_to_string_without_replacement(chunk, window, *is_complete);

        let fault = match memchr::memchr(0, window.as_bytes()) {
            Some(at) => at,
            None if outcome == DecoderResult::InputEmpty => return Ok(()),
            None => window.len(),
        };
        Err(self.place.at(self.line + line_breaks(&window[..fault])).invalid(format!(
            "this is not {} text; if the file is text, name its encoding with --encoding, \
             such as utf-16le, gbk or windows-1252",
            decoder.encoding().name()
        )))
    }
}

/// The text as UTF-8. An error holds a [`LoadError`].
impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.consumed == self.window.len() && !self.is_complete {
            self.extend().map_err(io::Error::other)?;
        }
        let count = (&self.window.as_bytes()[self.consumed..]).read(buffer)?;
        let lines = memchr::memchr_iter(b'\n', &buffer[..count]).count();
        self.consume(count, lines as u64);
        Ok(count)
    }
}

/// The bytes in the first line of `text` with its line end, or `None` if more text must be seen.
pub(crate) fn line_length(text: &str, is_complete: bool) -> Option<usize> {
    let bytes = text.as_bytes();
    match memchr::memchr2(b'\n', b'\r', bytes).map(|end| (end, &bytes[end..])) {
        Some((end, [b'\r', b'\n', ..])) => Some(end + 2),
        Some((_, [b'\r'])) | None => is_complete.then_some(bytes.len()),
        Some((end, _)) => Some(end + 1),
    }
}

/// The number of line ends in `text`, of any convention.
pub(crate) fn line_breaks(text: &str) -> u64 {
    (text.matches(['\n', '\r']).count() - text.matches("\r\n").count()) as u64
}
