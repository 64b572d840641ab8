//! Runs a grid. Each item goes on until it has to wait for others.

use crate::Result;
use crate::arithmetic::Operation;
use crate::decode::{Action, Address, Register};
use crate::memory::{GARBAGE, GlobalMemory, Space, part};
use crate::module::{Entry, MAX_STATIC_SHARED_BYTES};

const WARP_ITEMS: usize = 32;

pub struct Launch<'a> {
    pub entry: &'a Entry,
    pub grid: [u32; 3],
    pub size: [u32; 3],
    pub parameters: Vec<u8>,
    pub dynamic_shared_bytes: usize,
    pub global: &'a mut GlobalMemory,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Running,
    AtBarrier,
    Shuffling { to: Register, value: u64, distance: usize, members: u32 },
    Ended,
}

struct Item {
    registers: Vec<u64>,
    local: Vec<u8>,
    next: usize,
    state: State,
}

fn points([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}

fn apply(operation: &Operation, operands: [u64; 4]) -> i128 {
    (operation.formula)(std::array::from_fn(|place| operation.operands[place].extend(operands[place])))
}

fn read(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| (number << 8) | u64::from(byte))
}

fn write(bytes: &mut [u8], number: u64) {
    bytes.copy_from_slice(&number.to_le_bytes()[..bytes.len()]);
}

impl Launch<'_> {
    pub fn run(mut self) -> Result<()> {
        points(self.grid).try_for_each(|group| self.run_group(group))
    }

    fn run_group(&mut self, group: [u32; 3]) -> Result<()> {
        let start = |id| {
            let mut registers = self.entry.registers.clone();
            let coordinates = [id, self.size, group, self.grid];
            registers.iter_mut().zip(coordinates.as_flattened()).for_each(|(register, &axis)| *register = axis.into());
            Item { registers, local: vec![GARBAGE; self.entry.local_bytes], next: 0, state: State::Running }
        };
        let mut items: Vec<Item> = points(self.size).map(start).collect();
        let shared_bytes = match self.dynamic_shared_bytes {
            0 => self.entry.shared_bytes,
            bytes => MAX_STATIC_SHARED_BYTES + bytes,
        };
        let mut shared = vec![GARBAGE; shared_bytes];
        loop {
            // From the last, which is the opposite of the CPU's order.
            items.iter_mut().rev().try_for_each(|item| self.resume(item, &mut shared))?;
            if items.iter().any(|item| matches!(item.state, State::Shuffling { .. })) {
                items.chunks_mut(WARP_ITEMS).try_for_each(shuffle)?;
                continue;
            }
            let Some(barrier) = items.iter().find(|item| item.state == State::AtBarrier).map(|item| item.next) else {
                return Ok(());
            };
            for item in items.iter_mut().filter(|item| item.state == State::AtBarrier) {
                if item.next != barrier {
                    return Err("the items of a workgroup wait at different barriers".into());
                }
                item.state = State::Running;
            }
        }
    }

    fn place<'s>(
        &'s mut self,
        item: &'s mut Item,
        shared: &'s mut [u8],
        address: Address,
        bytes: usize,
    ) -> Result<&'s mut [u8]> {
        let number = item.registers[address.base].wrapping_add(address.offset);
        let (space, offset) = address.space.map_or(Space::of(number), |space| (space, number));
        let memory = match space {
            _ if !offset.is_multiple_of(bytes as u64) => return Err(format!("misaligned access of {bytes} bytes")),
            Space::Global => return self.global.get(offset, bytes),
            Space::Shared => shared,
            Space::Local => &mut item.local,
            Space::Parameter => &mut self.parameters,
        };
        part(memory, offset, bytes).ok_or_else(|| format!("illegal access of {bytes} bytes at {number:#x}"))
    }

    fn resume(&mut self, item: &mut Item, shared: &mut [u8]) -> Result<()> {
        while item.state == State::Running {
            let step = self.entry.steps.get(item.next);
            item.next += 1;
            match step {
                None => item.state = State::Ended,
                Some(step)
                    if step.guard.is_some_and(|(guard, negated)| (item.registers[guard] & 1 != 0) == negated) => {}
                Some(step) => self.act(&step.action, item, shared)?,
            }
        }
        Ok(())
    }

    fn act(&mut self, action: &Action, item: &mut Item, shared: &mut [u8]) -> Result<()> {
        // No vector is longer.
        let mut bytes = [0; 32];
        match *action {
            Action::Compute { ref operation, to, from, carry } => {
                let result = apply(operation, from.map(|from| item.registers[from]));
                item.registers[to] = operation.result.extend(result as u64) as u64;
                item.registers[carry] = (result >> operation.result.bits) as u64 & 1;
            }
            Action::Load(ty, ref to, address) => {
                let bytes = &mut bytes[..ty.bytes() * to.len()];
                bytes.copy_from_slice(self.place(item, shared, address, bytes.len())?);
                to.iter()
                    .zip(bytes.chunks(ty.bytes()))
                    .for_each(|(&to, lane)| item.registers[to] = ty.extend(read(lane)) as u64);
            }
            Action::Store(ty, ref from, address) => {
                let bytes = &mut bytes[..ty.bytes() * from.len()];
                from.iter()
                    .zip(bytes.chunks_mut(ty.bytes()))
                    .for_each(|(&from, lane)| write(lane, item.registers[from]));
                self.place(item, shared, address, bytes.len())?.copy_from_slice(bytes);
            }
            Action::Atomic { ref operation, to, address, from } => {
                let [first, second] = from.map(|from| item.registers[from]);
                let place = self.place(item, shared, address, operation.result.bytes())?;
                let old = read(place);
                write(place, apply(operation, [old, first, second, 0]) as u64);
                item.registers[to] = old;
            }
            Action::Pack { ty, whole, ref parts } => {
                let lanes = bytes.chunks_mut(ty.bytes() / parts.len());
                parts.iter().zip(lanes).for_each(|(&from, lane)| write(lane, item.registers[from]));
                item.registers[whole] = read(&bytes[..ty.bytes()]);
            }
            Action::Unpack { ty, whole, ref parts } => {
                let bytes = item.registers[whole].to_le_bytes();
                parts
                    .iter()
                    .zip(bytes.chunks(ty.bytes() / parts.len()))
                    .for_each(|(&to, lane)| item.registers[to] = read(lane));
            }
            Action::Branch(index, ref targets) => item.next = targets[item.registers[index] as u32 as usize],
            Action::Barrier => item.state = State::AtBarrier,
            Action::ShuffleUp { to, value, distance, members } => {
                let [value, distance, members] = [value, distance, members].map(|from| item.registers[from]);
                item.state =
                    State::Shuffling { to, value, distance: distance as usize % WARP_ITEMS, members: members as u32 };
            }
            Action::Nothing => {}
            Action::Exit => item.state = State::Ended,
            Action::Trap => return Err("a kernel trapped".into()),
        }
        Ok(())
    }
}

fn shuffle(warp: &mut [Item]) -> Result<()> {
    let offer = |item: &Item| if let State::Shuffling { value, .. } = item.state { Some(value) } else { None };
    let offers: Vec<Option<u64>> = warp.iter().map(offer).collect();
    let present = offers.iter().rev().fold(0, |mask, offer| (mask << 1) | u32::from(offer.is_some()));
    for (lane, item) in warp.iter_mut().enumerate() {
        let State::Shuffling { to, distance, members, .. } = item.state else { continue };
        let source = offers[lane.checked_sub(distance).unwrap_or(lane)].filter(|_| members == present);
        item.registers[to] =
            source.ok_or_else(|| format!("a shuffle names lanes {members:#x}, but {present:#x} take part"))?;
        item.state = State::Running;
    }
    Ok(())
}
