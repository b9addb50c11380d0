//! One thread's way from descriptors to their image routine. Running code asks before each image operation, so the
//! usual answer takes one probe of a table and no lock.

use super::routines::Routines;
use crate::guest::{contain_panic, memory};
use crate::{Error, Result, Target};
use memmap2::Mmap;
use std::sync::Arc;
use std::{mem, ptr};
use wavejit_compiler::host::{FOUND_LEVELS, FindRoutine};
use wavejit_compiler::{Levels, RoutineKey};

/// The table starts anew when it is half full.
const SLOTS: usize = 1024;
const FREE: u16 = u16::MAX;

#[repr(C)]
pub struct Finder {
    /// First, where the code expects it.
    find: FindRoutine,
    routines: Arc<Routines>,
    target: Target,
    slots: [u16; SLOTS],
    answers: Vec<Found>,
    failure: Option<Error>,
}

/// The operation with the image's last dword, and the other dwords of the image and of the sampler in pairs.
type Question = [u64; 5];

#[repr(C)]
struct Found {
    /// An address within `routine`.
    code: usize,
    question: Question,
    routine: Arc<Mmap>,
    levels: Levels,
}

const _: () = assert!(mem::offset_of!(Found, levels) == FOUND_LEVELS);

impl Finder {
    pub fn new(routines: Arc<Routines>, target: Target) -> Self {
        Self { find, routines, target, slots: [FREE; SLOTS], answers: Vec::new(), failure: None }
    }

    pub fn serves(&self, routines: &Arc<Routines>, target: Target) -> bool {
        Arc::ptr_eq(&self.routines, routines) && self.target == target
    }

    /// Why code got no routine since the last call, if it did not.
    pub fn take_failure(&mut self) -> Option<Error> {
        self.failure.take()
    }

    /// Where the answer is, or the free slot where it belongs.
    #[inline]
    fn probe(&self, question: &Question) -> (usize, Option<&Found>) {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        let mixed =
            question.iter().zip([0, 7, 19, 31, 43]).fold(0, |mixed, (pair, turn)| mixed ^ pair.rotate_left(turn));
        let mut slot = (mixed.wrapping_mul(GOLDEN_RATIO) >> (64 - SLOTS.ilog2())) as usize;
        loop {
            match self.answers.get(usize::from(self.slots[slot])) {
                Some(found) if found.question.iter().zip(question).any(|(a, b)| a != b) => slot = (slot + 1) % SLOTS,
                answer => return (slot, answer),
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn learn(&mut self, question: Question) -> *const u8 {
        if self.failure.is_some() {
            return ptr::null();
        }
        contain_panic(|| self.add(question)).unwrap_or_else(|error| {
            self.failure = Some(error);
            ptr::null()
        })
    }

    fn add(&mut self, question: Question) -> Result<*const u8> {
        let [[operation, last], [a, b], [c, d], [e, f], [g, h]] =
            question.map(|pair| [pair as u32, (pair >> 32) as u32]);
        let (key, levels) = RoutineKey::find(operation, &[a, b, c, d, last], &[e, f, g, h])
            .ok_or_else(|| Error::invalid("the code asks for an unknown image operation"))?;
        let routine = self.routines.get(self.target, key)?;
        if self.answers.len() >= SLOTS / 2 {
            self.answers.clear();
            self.slots.fill(FREE);
        }
        self.answers.try_reserve(1).map_err(|_| memory::exhausted())?;
        self.slots[self.probe(&question).0] = self.answers.len() as u16;
        let found = Found { code: routine.as_ptr().expose_provenance(), question, routine, levels };
        Ok(ptr::from_ref(self.answers.push_mut(found)).cast())
    }
}

/// # Safety
/// `finder` is a `Finder` that only this thread uses, and the descriptors are of the kinds that the operation needs.
unsafe extern "C" fn find(finder: *mut u8, operation: u32, image: *const u32, sampler: *const u32) -> *const u8 {
    let (is_buffer, has_sampler) = RoutineKey::descriptor_kinds(operation);
    // SAFETY: the caller's promise. A texel buffer's descriptor and a sampler's have four dwords, and an image's eight.
    let (finder, [a, b], last, [c, d]) = unsafe {
        let pairs = |descriptor: *const u32| descriptor.cast::<[u64; 2]>().read_unaligned();
        let last = if is_buffer { 0 } else { image.add(4).read_unaligned() };
        (&mut *finder.cast::<Finder>(), pairs(image), last, if has_sampler { pairs(sampler) } else { [0; 2] })
    };
    let question = [u64::from(operation) | u64::from(last) << 32, a, b, c, d];
    match finder.probe(&question).1 {
        Some(found) => ptr::from_ref(found).cast(),
        None => finder.learn(question),
    }
}
