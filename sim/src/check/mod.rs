//! The timing rules that the hardware leaves to the compiler. Instructions take effect at once; these trackers
//! follow what would still be under way, and fault on anything that depends on it.

mod clock;
mod hazards;
mod helpers;
mod releases;
mod visibility;
mod waits;
mod written;

pub use clock::{Clock, Timing};
pub use hazards::Hazards;
pub use helpers::{Helpers, check_derivative};
pub use releases::{Access, Releases, Space};
pub use visibility::Visibility;
pub use waits::{Use, Waits};
pub use written::Written;
