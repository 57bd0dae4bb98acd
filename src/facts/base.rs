//! Plain types that know nothing of images.

pub mod digest;
pub mod limits;
pub mod path;
pub mod read_at;
pub mod secrets;
pub mod text;
pub mod version;
pub mod when;
pub mod wildcard;
