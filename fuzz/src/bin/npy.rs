//! `.npy` files, each read as several types and ranks.
#![no_main]

use thrust_runtime::tensor::{Element, ElementKind, Expected, Shape, npy};

const ELEMENTS: [Element; 4] = [
    Element { kind: ElementKind::Float, bits: 32 },
    Element { kind: ElementKind::Signed, bits: 64 },
    Element { kind: ElementKind::Unsigned, bits: 16 },
    Element { kind: ElementKind::Bool, bits: 8 },
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for element in ELEMENTS {
        for rank in 0..4 {
            let expected = Expected { shape: Shape::new(&[-1; 3][..rank]), element };
            if let Ok(tensor) = npy::decode(&mut &bytes[..], &expected) {
                assert!(tensor.to_host().expect("it is on the host").len() < bytes.len());
            }
        }
    }
});
