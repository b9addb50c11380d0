//! Callbacks never nest. One that submits the next job, which a cache ends at once, would otherwise recurse for as
//! long as its list is. So what ends during a callback waits on the same thread until that callback has returned.

use super::job::Ticket;
use crate::{Binary, Result};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::mem::{self, ManuallyDrop};
use std::sync::Arc;

type Ended = (Arc<Ticket>, Result<Binary>);

thread_local! {
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
    /// Holds no memory outside callbacks, so it needs no destructor.
    static PUT_OFF: RefCell<ManuallyDrop<VecDeque<Ended>>> = const { RefCell::new(ManuallyDrop::new(VecDeque::new())) };
}

pub fn deliver(ticket: &Arc<Ticket>, result: Result<Binary>) {
    if IN_CALLBACK.replace(true) {
        return PUT_OFF.with_borrow_mut(|queue| queue.push_back((ticket.clone(), result)));
    }
    ticket.call_back_and_publish(result);
    catch_up();
    IN_CALLBACK.set(false);
}

/// Runs the callbacks that this thread has put off.
pub fn catch_up() {
    while let Some((ticket, result)) = PUT_OFF.with_borrow_mut(|queue| queue.pop_front()) {
        if !ticket.is_lost_in_fork() {
            ticket.call_back_and_publish(result);
        }
    }
    PUT_OFF.with_borrow_mut(|queue| drop(mem::take(&mut **queue)));
}
