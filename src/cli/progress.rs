//! A bar for each layer, on standard error if that is a terminal.

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use facts::base::text;
use read::scan::{Bar, Progress};

#[derive(Default)]
pub struct Bars(MultiProgress);

impl Progress for Bars {
    fn bar(&self, label: &str, total_bytes: Option<u64>) -> Box<dyn Bar> {
        let style = ProgressStyle::with_template(
            "{prefix:12} [{bar:30}] {bytes:>10} / {total_bytes:<10} {bytes_per_sec}",
        );
        let bar = self.0.add(total_bytes.map_or_else(ProgressBar::no_length, ProgressBar::new));
        bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> "));
        let bar = bar.with_prefix(text::inert(label).into_owned());
        Box::new(LayerBar(bar.with_finish(ProgressFinish::AndClear)))
    }
}

struct LayerBar(ProgressBar);

impl Bar for LayerBar {
    fn advance(&self, bytes: u64) {
        self.0.inc(bytes);
    }
}
