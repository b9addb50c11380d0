//! The timing rules that the hardware leaves to the compiler. Instructions take effect at once; these trackers
//! follow what would still be under way, and fault on anything that depends on it.

mod clock;
mod hazards;
mod releases;
mod waits;
mod written;

pub use clock::{Clock, Timing};
pub use hazards::Hazards;
pub use releases::{Access, Releases, Space};
pub use waits::Waits;
pub use written::Written;
