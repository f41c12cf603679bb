//! Reading a file or its lines, within a limit of size.

use std::io::{self, BufRead, Read};

use crate::{Error, text};

/// The most bytes of a file. An executable with its debugging sections can come near it.
pub const LARGEST_FILE: u64 = 256 << 20;
/// The most bytes of one line of a stream.
pub const LONGEST_LINE: u64 = 64 << 20;

fn too_large(what: &str, limit: u64) -> Error {
    Error::limit(format!("{what} is larger than {} MiB", limit >> 20))
}

/// Reads `source` to its end.
///
/// # Errors
/// `Limit` past [`LARGEST_FILE`] bytes, and `Io`.
pub fn read_all(source: impl Read) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    if source.take(LARGEST_FILE + 1).read_to_end(&mut bytes)? as u64 > LARGEST_FILE {
        return Err(too_large("it", LARGEST_FILE));
    }
    Ok(bytes)
}

/// The lines of `source` that are not blank or a Markdown fence's, trimmed, each with its number from 1.
///
/// One that is not UTF-8 is an `Artifact` error, and one past [`LONGEST_LINE`] bytes a `Limit` error. An `Io` error is the
/// last item.
///
/// ```
/// let lines: Vec<_> = guard_core::input::lines(&b"a\r\n\n b\n```"[..]).collect();
/// assert_eq!(lines, [(1, Ok("a".to_owned())), (3, Ok("b".to_owned()))]);
/// ```
pub fn lines(source: impl BufRead) -> impl Iterator<Item = (usize, Result<String, Error>)> {
    let mut open = Some(source);
    let all = std::iter::from_fn(move || {
        let line = next_line(open.as_mut()?);
        line.unwrap_or_else(|error| open.take().map(|_| Err(error.into())))
    });
    (1..).zip(all).filter(|(_, line)| !line.as_ref().is_ok_and(|line| line.is_empty() || text::is_fence_line(line)))
}

fn next_line(source: &mut impl BufRead) -> io::Result<Option<Result<String, Error>>> {
    let mut line = Vec::new();
    if source.take(LONGEST_LINE + 1).read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    if line.len() as u64 > LONGEST_LINE && !line.ends_with(b"\n") {
        source.skip_until(b'\n')?;
        return Ok(Some(Err(too_large("the line", LONGEST_LINE))));
    }
    Ok(Some(text::decode(line).map(|mut line| {
        line.truncate(line.trim_end().len());
        line.drain(..line.len() - line.trim_start().len());
        line
    })))
}
