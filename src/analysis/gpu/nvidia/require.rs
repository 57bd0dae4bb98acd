//! The grammar of `NVIDIA_REQUIRE_*`, from libnvidia-container's `cli/dsl.c`.
//!
//! Spaces separate alternatives, and commas join terms. `None` is "cannot be known".

use std::cmp::Ordering;

use crate::host::{Driver, Gpu, mount};
use crate::model::Analysis;
use crate::tables::Tables;
use facts::base::text;
use facts::base::version::{Comparison, Version};

/// NVIDIA's hook on one host.
#[derive(Clone, Copy)]
pub struct Hook<'a> {
    pub tables: &'a Tables,
    pub driver: Option<&'a Driver>,
    pub gpu: Option<&'a Gpu>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Truth {
    Holds,
    Unknown,
    Fails,
    /// The hook reaches this term and cannot read it.
    Malformed(String),
}

/// Each variable that the hook checks, with its expression.
pub fn requirements(analysis: &Analysis) -> Vec<(String, String)> {
    let (runtime, environ) = (analysis.runtime, &analysis.given.environ);
    let is_disabled =
        matches!(environ.var("NVIDIA_DISABLE_REQUIRE"), "1" | "t" | "T" | "true" | "True" | "TRUE");
    if is_disabled || !runtime.enforces_requirements || !mount::is_asked(runtime, environ) {
        return Vec::new();
    }
    let is_checked = |(name, value): &(&String, &String)| {
        name.starts_with("NVIDIA_REQUIRE_")
            && !name.starts_with("NVIDIA_REQUIRE_JETPACK")
            && !value.is_empty()
            && text::is_known(value)
    };
    let mut all: Vec<_> = environ
        .vars
        .iter()
        .filter(is_checked)
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect();
    if let Some(version) = Version::leading(environ.var("CUDA_VERSION"))
        && environ.var("NVIDIA_REQUIRE_CUDA").is_empty()
    {
        all.push(("CUDA_VERSION".to_owned(), format!("cuda>={}", version.major_minor())));
    }
    all
}

/// The driver from which on the usual first alternative, `cuda>=X.Y`, holds.
pub fn least_driver(tables: &Tables, expression: &str) -> Option<Version> {
    let cuda = Version::exact(expression.split(' ').next()?.strip_prefix("cuda>=")?)?;
    Some(tables.toolkit(&cuda)?.driver.clone())
}

/// The GPUs that the hook looks at. If none is named, it is one of which nothing is known.
pub fn each_gpu(gpus: &[Gpu]) -> Vec<Option<&Gpu>> {
    if gpus.is_empty() { vec![None] } else { gpus.iter().map(Some).collect() }
}

impl Hook<'_> {
    /// A brand has several possible spellings; if they disagree, the truth is unknown.
    pub fn judge(self, expression: &str) -> Truth {
        let spellings =
            self.gpu.and_then(|gpu| gpu.brand).map_or(&[][..], |brand| brand.spellings());
        let verdicts: Vec<_> =
            spellings.iter().map(|brand| self.judge_as(expression, Some(brand))).collect();
        match verdicts.iter().all(|verdict| Some(verdict) == verdicts.first()) {
            true => verdicts.into_iter().next().unwrap_or_else(|| self.judge_as(expression, None)),
            false => Truth::Unknown,
        }
    }

    fn judge_as(self, expression: &str, brand: Option<&str>) -> Truth {
        let mut is_sure = true;
        for alternative in expression.split(' ').filter(|alternative| !alternative.is_empty()) {
            let mut holds = Some(true);
            for term in alternative.split(',').filter(|term| !term.is_empty()) {
                match self.term(term, brand) {
                    Err(()) if is_sure && holds.is_some() => {
                        return Truth::Malformed(term.to_owned());
                    }
                    Ok(Some(true)) => {}
                    Ok(Some(false)) => {
                        holds = Some(false);
                        break;
                    }
                    _ => holds = None,
                }
            }
            if holds == Some(true) {
                return Truth::Holds;
            }
            is_sure &= holds.is_some();
        }
        if is_sure { Truth::Fails } else { Truth::Unknown }
    }

    fn term(self, term: &str, brand: Option<&str>) -> Result<Option<bool>, ()> {
        let (key, rest) = term.split_at(term.find(['<', '>', '=', '!']).ok_or(())?);
        let (comparison, value) = Comparison::split(rest).ok_or(())?;
        let key = key.to_lowercase();
        if key == "brand" {
            let wants_equal = match comparison {
                Comparison::Equal => true,
                Comparison::NotEqual => false,
                _ => return Err(()),
            };
            return Ok(brand.map(|brand| brand.eq_ignore_ascii_case(value) == wants_equal));
        }
        let wanted = Version::exact(value).ok_or(())?;
        // How the host's value may compare with the wanted one.
        let orders: Vec<Ordering> = match (key.as_str(), self.driver) {
            ("arch", _) => self
                .gpu
                .and_then(|gpu| gpu.capability())
                .map(|arch| Version::new(arch.major().into(), (arch.0 % 10).into()).cmp(&wanted))
                .into_iter()
                .collect(),
            ("driver" | "cuda", None) => Vec::new(),
            ("driver", Some(driver)) => match (
                driver.version.compare_shared(&wanted),
                driver.version.part(1),
                wanted.part(1),
            ) {
                (Ordering::Equal, None, None) => vec![Ordering::Equal, Ordering::Greater],
                (Ordering::Equal, None, Some(_)) => Vec::new(),
                _ => vec![driver.version.cmp(&wanted)],
            },
            ("cuda", Some(Driver { cuda: Some(cuda), .. })) => vec![cuda.cmp(&wanted)],
            ("cuda", Some(driver)) => match self.tables.toolkit_of_driver(&driver.version) {
                // A branch that no toolkit came with supports something newer than the one before it.
                Some(toolkit)
                    if toolkit.driver.major() != driver.version.major()
                        && wanted > toolkit.version =>
                {
                    let later =
                        self.tables.toolkits.iter().any(|later| {
                            later.version > toolkit.version && later.version <= wanted
                        });
                    later.then_some(Ordering::Less).into_iter().collect()
                }
                toolkit => {
                    toolkit.map(|toolkit| toolkit.version.cmp(&wanted)).into_iter().collect()
                }
            },
            _ => return Err(()),
        };
        let results: Vec<_> = orders.into_iter().map(|order| comparison.holds(order)).collect();
        Ok(results.first().copied().filter(|first| results.iter().all(|result| result == first)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expressions_are_judged_as_the_hook_judges_them() {
        const OFFICIAL: &str =
            "cuda>=12.4 brand=tesla,driver>=535,driver<536 brand=nvidia,driver>=535,driver<536";
        let tables = Tables::default().with_built_in().unwrap();
        for (expression, driver, gpu, expected) in [
            (OFFICIAL, "550.54.15", "RTX 4090", Truth::Holds),
            (OFFICIAL, "535", "A100", Truth::Holds),
            (OFFICIAL, "535", "RTX 4090", Truth::Fails),
            (OFFICIAL, "535", "sm_80", Truth::Unknown),
            (OFFICIAL, "545", "sm_80", Truth::Fails),
            ("cuda>=14.0", "700", "A100", Truth::Unknown),
            ("ARCH>=8.6", "550", "A100", Truth::Fails),
            ("driver>=550.90", "550", "A100", Truth::Unknown),
            ("cuda>=11.0 nonsense", "550", "A100", Truth::Holds),
            ("cuda>=13.0 nonsense", "550", "A100", Truth::Malformed("nonsense".into())),
        ] {
            let (driver, gpu) =
                (driver.parse().unwrap(), Gpu::parse(gpu, &tables).unwrap().remove(0));
            let host = Hook { tables: &tables, driver: Some(&driver), gpu: Some(&gpu) };
            assert_eq!(host.judge(expression), expected, "{expression} on {driver} and {gpu}");
        }
    }
}
