//! Numbering keys in order of first appearance.
//!
//! A general hash map waits for each key's slot in turn. This one finds the slots of a whole batch
//! first, so that they arrive from memory together.

use crate::runtime::simd::prefetch;
use crate::runtime::{Result, memory};
use foldhash::quality::RandomState;
use std::hash::BuildHasher;

/// The most keys in one call of [`Numbering::number`].
pub const BATCH: usize = 1024;

#[derive(Default)]
pub struct Numbering {
    /// A key and its number plus one, or zeros. At most half are taken.
    slots: Vec<[u64; 2]>,
    hasher: RandomState,
    /// The position at which each number's key first came.
    pub firsts: Vec<u32>,
}

/// The slot that has the key, or the empty one where it belongs.
#[inline(always)]
fn find(slots: &mut [[u64; 2]], key: u64, hash: usize) -> &mut [u64; 2] {
    let (mask, mut place) = (slots.len() - 1, hash);
    while slots[place & mask][0] != key && slots[place & mask][1] != 0 {
        place = place.wrapping_add(1);
    }
    &mut slots[place & mask]
}

impl Numbering {
    fn make_room(&mut self, keys: usize) -> Result<()> {
        // A table that stays in the cache is kept sparse, which saves mispredicted branches.
        let (known, most) = (self.firsts.len(), self.firsts.len() + keys);
        let wanted = (2 * most).max((16 * known).min(1 << 15));
        if wanted > self.slots.len() {
            let len = (wanted * if known > 1 << 15 { 2 } else { 1 }).next_power_of_two();
            let mut firsts = memory::with_capacity(len / 2)?;
            firsts.extend(&self.firsts);
            self.firsts = firsts;
            for slot @ [key, number] in std::mem::replace(&mut self.slots, memory::zeros(len)?) {
                if number != 0 {
                    *find(&mut self.slots, key, self.hasher.hash_one(key) as u32 as usize) = slot;
                }
            }
        }
        Ok(())
    }

    /// Writes the number of each key. The first of them has the position `start`.
    pub fn number(&mut self, (keys, start): (&[u64], usize), numbers: &mut [u32]) -> Result<()> {
        self.make_room(keys.len())?;
        let (mask, slots) = (self.slots.len().wrapping_sub(1), &mut self.slots[..]);
        for (hash, key) in numbers.iter_mut().zip(keys) {
            *hash = self.hasher.hash_one(key) as u32;
            prefetch(slots, *hash as usize & mask);
        }
        for (position, (number, &key)) in (start..).zip(numbers.iter_mut().zip(keys)) {
            let slot = find(slots, key, *number as usize);
            if slot[1] == 0 {
                self.firsts.push(position as u32);
                *slot = [key, self.firsts.len() as u64];
            }
            *number = slot[1] as u32 - 1;
        }
        Ok(())
    }
}
