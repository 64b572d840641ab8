//! NumPy's `.npy` files, versions 1 to 3.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::copy::gather;
use super::{Element, ElementKind, Expected, Shape, Tensor, file};
use crate::fault;
use crate::fault::{Fault, Result};

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy pads a header to this, so that the elements are aligned.
const HEADER_ALIGNMENT: usize = 64;
const KINDS: [(char, ElementKind); 4] =
    [('i', ElementKind::Signed), ('u', ElementKind::Unsigned), ('f', ElementKind::Float), ('b', ElementKind::Bool)];

struct Header {
    element: Element,
    is_big_endian: bool,
    is_fortran: bool,
    extents: Vec<i64>,
}

/// What follows a key of the header, which is a Python dictionary.
fn entry<'a>(header: &'a str, key: &str) -> Result<&'a str> {
    let after = ['\'', '"'].iter().find_map(|quote| header.split_once(&format!("{quote}{key}{quote}")));
    match after.and_then(|(_, rest)| rest.trim_start().strip_prefix(':')) {
        Some(value) => Ok(value.trim_start()),
        None => fault!("its header has no `{key}`"),
    }
}

fn parse_header(header: &str) -> Result<Header> {
    let Some(descr) = entry(header, "descr")?.strip_prefix(['\'', '"']).and_then(|rest| rest.split(['\'', '"']).next())
    else {
        return fault!("it holds records, which no tensor does");
    };
    let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
    let element = KINDS.iter().find_map(|&(letter, kind)| {
        Element::new(kind as u8, usize::from(code.strip_prefix(letter)?.parse::<u8>().ok()?) * 8)
    });
    let Some(element) = element else {
        return fault!(
            "its elements have NumPy's type `{:.40}`, which no tensor holds",
            descr.escape_debug().to_string()
        );
    };
    let is_fortran = match entry(header, "fortran_order")? {
        order if order.starts_with("True") => true,
        order if order.starts_with("False") => false,
        _ => return fault!("`fortran_order` in its header is neither `True` nor `False`"),
    };
    let Some((shape, _)) = entry(header, "shape")?.strip_prefix('(').and_then(|rest| rest.split_once(')')) else {
        return fault!("`shape` in its header is not a tuple");
    };
    // Python 2 wrote an `L` after long integers.
    let extents = shape.trim_end().split_terminator(',').map(|extent| extent.trim().trim_end_matches('L').parse().ok());
    match extents.collect::<Option<Vec<i64>>>() {
        Some(extents) if extents.iter().all(|&extent| extent >= 0) => {
            Ok(Header { element, is_big_endian: descr.starts_with('>'), is_fortran, extents })
        }
        _ => fault!("its header claims an impossible shape, ({:.200})", shape.escape_debug().to_string()),
    }
}

fn cause(error: std::io::Error) -> Fault {
    Fault(error.to_string())
}

/// Memory grows with what is really there, so a header cannot claim it.
fn take(file: &mut impl Read, count: usize, what: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(count as u64).read_to_end(&mut bytes).map_err(cause)?;
    if bytes.len() < count {
        return fault!("it is truncated: {what} takes {count} bytes, and only {} are there", bytes.len());
    }
    Ok(bytes)
}

pub fn decode(file: &mut impl Read, expected: &Expected) -> Result<Tensor> {
    let start = take(file, MAGIC.len() + 2, "the start of a `.npy` file")?;
    let length_bytes = match start.strip_prefix(MAGIC) {
        Some([1, 0]) => 2,
        Some([2 | 3, 0]) => 4,
        Some([major, minor]) => return fault!("it has format version {major}.{minor}, and only 1.0 to 3.0 are known"),
        _ if start.starts_with(b"PK") => return fault!("it is a zip archive, as `.npz` files are, not a `.npy` file"),
        _ => return fault!("it is not a `.npy` file"),
    };
    let length =
        take(file, length_bytes, "the header's length")?.iter().rfold(0, |n, &byte| n << 8 | usize::from(byte));
    let header = parse_header(&String::from_utf8_lossy(&take(file, length, "the header")?))?;
    let Header { element, extents, .. } = &header;
    expected.check("it", *element, extents).map_err(|(_, fault)| fault)?;
    let (shape, size) = (Shape::new(extents), element.size());
    let Ok(bytes) = shape.bytes(*element) else {
        return fault!("its header claims an impossible size: shape {extents:?}");
    };
    let mut data = take(file, bytes, &format!("shape {extents:?}"))?;
    if header.is_big_endian {
        data.chunks_mut(size).for_each(<[u8]>::reverse);
    }
    element.normalise(&mut data);
    Tensor::filled(*element, shape, |to| {
        if header.is_fortran {
            let strides =
                extents.iter().scan(size as i64, |next, extent| Some(std::mem::replace(next, *next * extent)));
            // SAFETY: these strides visit each element of `data` once.
            unsafe { gather(to, data.as_ptr(), size, extents, &strides.collect::<Vec<_>>()) };
        } else {
            to.copy_from_slice(&data);
        }
        Ok(())
    })
}

pub fn read(path: &Path, expected: &Expected) -> Result<Tensor> {
    let tensor = File::open(path).map_err(cause).and_then(|mut file| decode(&mut file, expected));
    tensor.map_err(|Fault(cause)| Fault(format!("cannot read `{}`: {cause}", path.display())))
}

fn header_of(tensor: &Tensor) -> Vec<u8> {
    let (element, extents) = (tensor.element, tensor.shape.extents());
    let letter = KINDS.iter().find(|entry| entry.1 == element.kind).map_or('b', |entry| entry.0);
    let (order, size) = (if element.size() == 1 { '|' } else { '<' }, element.size());
    let shape =
        extents.iter().map(i64::to_string).collect::<Vec<_>>().join(", ") + if extents.len() == 1 { "," } else { "" };
    let text = format!("{{'descr': '{order}{letter}{size}', 'fortran_order': False, 'shape': ({shape}), }}");
    let length = (MAGIC.len() + 4 + text.len() + 1).next_multiple_of(HEADER_ALIGNMENT) - MAGIC.len() - 4;
    [MAGIC, &[1, 0], &(length as u16).to_le_bytes(), format!("{text:<0$}\n", length - 1).as_bytes()].concat()
}

pub fn write(path: &Path, tensor: &Tensor) -> Result<()> {
    let written = file::replace(path, &[&header_of(tensor), &tensor.to_host()?]);
    written.map_err(|error| Fault(format!("cannot write `{}`: {error}", path.display())))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MATRIX: Element = Element { kind: ElementKind::Unsigned, bits: 16 };

    fn decoded(header: &str, data: &[u8]) -> Result<Vec<u8>> {
        let file = [MAGIC, &[1, 0], &(header.len() as u16).to_le_bytes(), header.as_bytes(), data].concat();
        let tensor = decode(&mut &file[..], &Expected { shape: Shape::new(&[-1, -1]), element: MATRIX })?;
        Ok(tensor.to_host()?.into_owned())
    }

    #[test]
    fn byte_order_and_fortran_order_are_undone() {
        let header = r#"{"shape": (2L, 2L), "fortran_order": True, "descr": ">u2"}"#;
        assert_eq!(decoded(header, &[0, 1, 0, 2, 0, 3, 0, 4]), Ok(vec![1, 0, 3, 0, 2, 0, 4, 0]));
    }

    #[test]
    fn a_bad_file_is_refused_with_its_cause() {
        for (descr, shape, expected) in [
            ("'<u2'", "(2, 3)", "truncated: shape [2, 3] takes 12 bytes, and only 2 are there"),
            ("'<u2'", "(1000000000, 1000000000)", "truncated"),
            ("'<u2'", "(4611686018427387904, 4)", "impossible size"),
            ("'<u2'", "(-1, 4)", "impossible shape"),
            ("'<u2'", "(99999999999999999999, 0)", "impossible shape"),
            ("'<u2'", "(1,)", "rank 1"),
            ("'<f4'", "(1, 1)", "elements of type f32, but `Tensor[u16; _, _]` is expected"),
            ("'|O'", "(1, 1)", "type `|O`"),
            ("[('a', '<u2')]", "(1, 1)", "records"),
        ] {
            let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}");
            let Fault(cause) = decoded(&header, &[0, 0]).unwrap_err();
            assert!(cause.contains(expected), "{cause}");
        }
    }
}
