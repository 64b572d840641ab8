//! Reading the file of a command that also takes `-` for standard input.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use thrust_diagnostics::MAX_SOURCE_BYTES;

/// `ptxas` and `toyc` take any bytes in a comment, so those that are not UTF-8 are replaced. It reads one byte past the
/// limit at most, so that an endless file is refused like a long one.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let input: Box<dyn Read> = if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    input.take(MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned().into_bytes())
}
