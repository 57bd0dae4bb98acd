//! A list of labels and their values.

use maud::{Markup, html};

use crate::render::wording::Line;
use facts::base::text::inert;

pub fn definitions(lines: &[Line]) -> Markup {
    html! { dl { @for (label, value) in lines { dt { (label) } dd { (inert(value)) } } } }
}
