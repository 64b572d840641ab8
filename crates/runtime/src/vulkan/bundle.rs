//! A kernel's modules, in the format that `thrust_spirv::bundle` describes and writes.

use super::adapter::FloatControls;

/// A larger argument block is a storage buffer after the others.
pub const MAX_PUSH_CONSTANT_BYTES: usize = 128;

const HEADER_WORDS: usize = 5;
const OP_EXTENSION: u32 = 10;
const OP_ENTRY_POINT: u32 = 15;
const OP_EXECUTION_MODE: u32 = 16;
const OP_CAPABILITY: u32 = 17;
/// The capability and the execution mode of each, in the order of [`FloatControls`].
const FLOAT_MODES: [[u32; 2]; 3] = [[4466, 4461], [4467, 4462], [4464, 4459]];

#[derive(Clone, Copy, Debug)]
pub struct Bundle {
    pub block_bytes: usize,
    /// Where the dispatch's first workgroup and the grid's size go in the block.
    pub window: usize,
    /// Where each parameter goes in the block.
    pub offsets: &'static [u32],
    float64_position: &'static [u32],
    exact_widths: &'static [u32],
    variants: &'static [u32],
}

#[derive(Clone, Copy, Debug)]
pub struct Variant {
    pub shared_bytes: u32,
    module: &'static [u32],
}

fn take_list(words: &mut &'static [u32]) -> Option<&'static [u32]> {
    let length = *words.split_off_first()?;
    words.split_off(..length as usize)
}

impl Bundle {
    /// `None` for the empty bundle of a build without Vulkan.
    pub fn read(bytes: &'static [u8]) -> Option<Bundle> {
        // SAFETY: any bits are a `u32`.
        let (_, mut words, _) = unsafe { bytes.align_to::<u32>() };
        Some(Bundle {
            block_bytes: *words.split_off_first()? as usize,
            window: *words.split_off_first()? as usize,
            offsets: take_list(&mut words)?,
            float64_position: take_list(&mut words)?,
            exact_widths: take_list(&mut words)?,
            variants: words,
        })
    }

    pub fn float64_position(&self) -> String {
        let bytes = self.float64_position.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
        String::from_utf8_lossy(&bytes.collect::<Vec<u8>>()).into_owned()
    }

    /// The first variant that needs only these capabilities.
    pub fn choose(&self, capabilities: &[u32]) -> Option<Variant> {
        let mut words = self.variants;
        let next = || Some(Variant { shared_bytes: *words.split_off_first()?, module: take_list(&mut words)? });
        std::iter::from_fn(next).find(|variant| {
            let mut needed = instructions(variant.module).take_while(|&(op, _)| op == OP_CAPABILITY);
            needed.all(|(_, words)| capabilities.contains(&words[1]))
        })
    }

    /// A variant's module, asking for as much of IEEE 754 as the device offers.
    pub fn module(&self, variant: Variant, controls: FloatControls) -> Vec<u32> {
        let offered = [controls.special_values, controls.round_to_even, controls.subnormals];
        let (mut declarations, mut modes) = (Vec::new(), Vec::new());
        for ([capability, mode], offered) in FLOAT_MODES.into_iter().zip(offered) {
            let before = modes.len();
            modes.extend(
                self.exact_widths
                    .iter()
                    .filter(|&&width| offered[usize::from(width == 64)])
                    .map(|&width| [mode, width]),
            );
            declarations.extend([2 << 16 | OP_CAPABILITY, capability].iter().filter(|_| modes.len() > before));
        }
        if !modes.is_empty() {
            declarations.push(7 << 16 | OP_EXTENSION);
            declarations
                .extend(b"SPV_KHR_float_controls\0\0".as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
        }
        let mut module = variant.module[..HEADER_WORDS].to_vec();
        for (op, words) in instructions(variant.module) {
            if op != OP_CAPABILITY {
                module.append(&mut declarations);
            }
            module.extend(words);
            if op == OP_ENTRY_POINT {
                module.extend(
                    modes.iter().flat_map(|&[mode, width]| [4 << 16 | OP_EXECUTION_MODE, words[2], mode, width]),
                );
            }
        }
        module
    }
}

/// Each with its opcode.
fn instructions(module: &[u32]) -> impl Iterator<Item = (u32, &[u32])> {
    let mut rest = &module[HEADER_WORDS..];
    std::iter::from_fn(move || {
        let first = *rest.first()?;
        Some((first & 0xFFFF, rest.split_off(..(first >> 16) as usize)?))
    })
}
