//! Who last touched each place in memory.
//!
//! Workgroups run one after another, and between two barriers (a *phase*) so do their items. So one record for each
//! kind of access is enough: the earliest that a later access could still race with.

use std::collections::BTreeMap;
use std::ffi::c_char;

const PAGE_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum AccessKind {
    Read = 0,
    Write = 1,
    Atomic = 2,
}

/// A moment of one work item: the phase, counted from 1 over the whole launch, above 16 bits of local number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp(u64);

impl Stamp {
    pub fn new(phase: u64, item: u32) -> Stamp {
        Stamp((phase << 16) | u64::from(item))
    }

    pub fn phase(self) -> u64 {
        self.0 >> 16
    }

    pub fn item(self) -> u32 {
        u32::from(self.0 as u16)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Record {
    pub stamp: Stamp,
    pub position: *const c_char,
}

/// A record for each [`AccessKind`]. Phase 0 stands for none.
type Cell = [Record; 3];

const UNTOUCHED: Cell = [Record { stamp: Stamp(0), position: std::ptr::null() }; 3];

pub enum Verdict {
    Race(AccessKind, Record),
    Unwritten,
}

#[derive(Default)]
pub struct History {
    /// A page has a cell for each word, until part of a word is touched. Then it has one for each byte.
    pages: BTreeMap<usize, Vec<Cell>>,
}

impl History {
    /// `first_phase` is that of the current workgroup. With `must_be_written`, untouched memory cannot be read.
    pub fn touch(
        &mut self,
        bytes: std::ops::Range<usize>,
        kind: AccessKind,
        now: Record,
        first_phase: u64,
        must_be_written: bool,
    ) -> Result<(), Verdict> {
        let is_unordered =
            |past: Stamp| past.phase() != 0 && (past.phase() < first_phase || past.phase() == now.stamp.phase());
        let mut start = bytes.start;
        while start < bytes.end {
            let (from, to) = (start % PAGE_BYTES, (start % PAGE_BYTES + bytes.end - start).min(PAGE_BYTES));
            let page = self.pages.entry(start / PAGE_BYTES).or_insert_with(|| vec![UNTOUCHED; PAGE_BYTES / 4]);
            if (from | to) % 4 != 0 && page.len() < PAGE_BYTES {
                *page = page.iter().flat_map(|&cell| [cell; 4]).collect();
            }
            let width = PAGE_BYTES / page.len();
            for cell in &mut page[from / width..to / width] {
                for past_kind in [AccessKind::Write, AccessKind::Atomic, AccessKind::Read] {
                    let past = cell[past_kind as usize];
                    let conflicts = past_kind != kind || kind == AccessKind::Write;
                    if conflicts && past.stamp != now.stamp && is_unordered(past.stamp) {
                        return Err(Verdict::Race(past_kind, past));
                    }
                }
                if must_be_written && kind != AccessKind::Write && cell[AccessKind::Write as usize].stamp.phase() == 0 {
                    return Err(Verdict::Unwritten);
                }
                if !is_unordered(cell[kind as usize].stamp) {
                    cell[kind as usize] = now;
                }
            }
            start += to - from;
        }
        Ok(())
    }
}
