//! What an executable carries for one kernel: a module for each class of device on which it would differ.
//!
//! The runtime reads these words. A list is its length and then its items.
//!
//! - The size of the argument block, the offset of its window, and a list of each parameter's offset in it.
//! - Where the kernel first needs `f64`, as a list of the words of a text that is padded with zero bytes.
//! - A list of the widths of the floats that have to follow IEEE 754.
//! - Up to the end, the most demanding first: the bytes of shared memory, and a list that is a module.

use rspirv::binary::Assemble;
use rspirv::spirv::Capability::{self, *};
use thrust_diagnostics::{Diagnostic, SourceMap};
use thrust_ir::{Kernel, Program};
use thrust_lower::{Flat, Launcher, vulkan};

use crate::entry::{self, Source};
use crate::writer::{Writer, capabilities};
use crate::{Features, Options};

/// Each class of device has the capabilities of its row and of those below.
const CLASSES: [&[Capability]; 4] = [
    &[Int8, Int16, StorageBuffer8BitAccess, StorageBuffer16BitAccess],
    &[Int64],
    &[GroupNonUniform, GroupNonUniformArithmetic],
    &[Shader, Float64],
];

/// `flat` is what [`thrust_lower::prepare`] made of the kernel.
pub fn bundle(
    program: &mut Program,
    kernel: &Kernel,
    flat: &Flat,
    sources: &SourceMap,
    debug: bool,
) -> Result<Vec<u8>, Vec<Diagnostic>> {
    let (mut words, mut next_class) = (Vec::new(), 0);
    while next_class < CLASSES.len() {
        let options = Options { features: Features(CLASSES[next_class..].concat()), debug, ..Options::default() };
        let shader = vulkan::compile(program, kernel, flat, options.features.abilities(), Launcher::Runtime)
            .map_err(|error| vec![*error])?;
        let (source, mut writer) = (Source { program, kernel, flat, shader: &shader, sources }, Writer::new(&options));
        entry::write(&mut writer, &source);
        let module = writer.finish();
        if words.is_empty() {
            write_header(&mut words, &source);
        }
        words.push(source.shared_bytes().try_into().unwrap_or(u32::MAX));
        write_list(&mut words, module.assemble());
        let demanded = CLASSES.iter().position(|row| capabilities(&module).any(|used| row.contains(&used)));
        next_class = demanded.expect("every module is a shader") + 1;
    }
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

fn write_header(words: &mut Vec<u32>, source: &Source<'_>) {
    let arguments = &source.shader.arguments;
    words.extend([arguments.bytes, arguments.window.expect("the runtime launches it")]);
    write_list(words, arguments.offsets.iter().map(|offset| offset.unwrap_or(0)));
    let place = source.shader.float64.map(|span| source.flat.origins.position(span));
    let declaration = source.program.functions[source.kernel.function].span;
    let place = place.map(|span| if source.sources.file_of(span).is_some() { span } else { declaration });
    let text = place.map(|span| source.sources.describe(span)).unwrap_or_default();
    let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
    write_list(words, text.as_bytes().chunks(4).map(word));
    write_list(words, source.exact_float_widths());
}

fn write_list(words: &mut Vec<u32>, items: impl IntoIterator<Item = u32, IntoIter: ExactSizeIterator>) {
    let items = items.into_iter();
    words.push(items.len() as u32);
    words.extend(items);
}
