//! The list of files read, as Make and Ninja take it.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::Result;
use crate::failure::fail;

/// One rule for the outputs, then an empty one for each input, so that deleting an import does not stop `make`.
pub(crate) fn render(outputs: &[PathBuf], inputs: &[PathBuf]) -> Result<Vec<u8>> {
    let names = |paths: &[PathBuf]| paths.iter().map(|path| escape(path)).collect::<Result<Vec<_>>>();
    let (outputs, inputs) = (names(outputs)?, names(inputs)?);
    let mut text = [outputs.join(&b' '), b": ".to_vec(), inputs.join(&b' '), b"\n".to_vec()].concat();
    for input in inputs {
        text.extend([b"\n", &input[..], b":\n"].concat());
    }
    Ok(text)
}

fn escape(path: &Path) -> Result<Vec<u8>> {
    let mut escaped = Vec::new();
    let mut backslashes = 0;
    for &byte in path.as_os_str().as_bytes() {
        match byte {
            b'\n' | b'\r' | b'\t' | b';' | b'|' | b'=' => {
                return fail(format!("a Make rule cannot name {path:?}, which holds {:?}", char::from(byte)));
            }
            b' ' | b'#' | b':' => escaped.extend(std::iter::repeat_n(b'\\', backslashes + 1)),
            b'$' => escaped.push(b'$'),
            _ => {}
        }
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
        escaped.push(byte);
    }
    Ok(escaped)
}

#[cfg(test)]
mod tests {
    use super::render;

    #[test]
    fn names_stay_names() {
        let text = render(&["a b".into()], &["$(x)#.thrust".into()]).unwrap();
        assert_eq!(String::from_utf8(text).unwrap(), "a\\ b: $$(x)\\#.thrust\n\n$$(x)\\#.thrust:\n");
        assert!(render(&["a".into()], &["x;rm y".into()]).is_err());
    }
}
