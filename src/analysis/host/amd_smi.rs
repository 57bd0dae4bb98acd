//! The output of AMD's tools, as people paste it: `rocminfo`, `rocm_agent_enumerator`, `amd-smi` and
//! `rocm-smi --showproductname`, whole or filtered, as text, CSV or JSON.
//!
//! All of them come down to keys with values, in which a key that repeats starts the next device.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::gpu::{GpuArch, is_amds};
use super::profile::HostGpu;
use crate::tables::Tables;
use facts::elf::{Features, Gfx};

const ISA_PREFIX: &str = "amdgcn-amd-amdhsa--";
/// What shows that a text is from one of these tools, whether or not it names a GPU.
const SIGNS: [&str; 5] =
    ["HSA Agents", "ROCk module", "AMD-SMI", "ROCm System Management", "KFD_ID"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Key {
    /// rocminfo's `Name`: a target, the name of a CPU, or an instruction set.
    Agent,
    Model,
    Target,
    Device,
}

#[derive(Default)]
struct Device {
    seen: Vec<Key>,
    model: Option<String>,
    target: Option<GpuArch>,
    id: Option<String>,
    /// It is a CPU or an NPU, whose name may well hold that of a GPU.
    is_other: bool,
}

fn key(text: &str) -> Option<Key> {
    Some(match &text.to_lowercase().replace(|c: char| !c.is_ascii_alphabetic(), "")[..] {
        "name" => Key::Agent,
        "marketingname" | "marketname" | "cardseries" => Key::Model,
        "targetgraphicsversion" | "gfxversion" => Key::Target,
        "deviceid" | "cardmodel" | "chipid" => Key::Device,
        _ => return None,
    })
}

/// Whether what stands before a colon is one of the tools' own words, and so no node's name.
pub fn is_key(word: &str) -> bool {
    key(word).is_some() || ["ASIC", "BDF"].contains(&word)
}

pub fn is_json(text: &str) -> bool {
    ["market_name", "target_graphics_version", "Card Series", "Card series", "GFX Version"]
        .iter()
        .any(|key| text.contains(&format!("\"{key}\"")))
}

/// `None` if the text is not from one of these tools.
pub fn parse(text: &str, tables: &Tables) -> Result<Option<Vec<HostGpu>>> {
    let mut devices = vec![Device::default()];
    for (key, value) in pairs(text)? {
        let is_isa = value.starts_with(ISA_PREFIX);
        let is_next = |it: &Device| it.seen.contains(&key) || key == Key::Agent;
        if !is_isa && devices.last().is_some_and(is_next) {
            devices.push(Device::default());
        }
        let Some(device) = devices.last_mut() else { continue };
        if is_isa {
            let isa = GpuArch::of_gfx(&value[ISA_PREFIX.len()..]);
            match (isa, device.target) {
                (None, _) => {}
                (Some(GpuArch::Gfx(chip, _)), Some(GpuArch::Gfx(own, _))) if chip != own => {
                    devices.push(Device { target: isa, ..Device::default() });
                }
                _ => device.target = isa,
            }
        } else {
            device.take(key, value);
        }
    }
    let gpus: Vec<_> = devices.into_iter().filter_map(|it| it.into_gpu(tables)).collect();
    ensure!(
        !gpus.is_empty() || !SIGNS.iter().any(|sign| text.contains(sign)),
        "it is the output of one of AMD's tools, but names no GPU; use that of `rocminfo` or of \
         `amd-smi static --asic`"
    );
    Ok((!gpus.is_empty()).then_some(gpus))
}

fn pairs(text: &str) -> Result<Vec<(Key, String)>> {
    let mut pairs = Vec::new();
    if is_json(text) && text.trim_start().starts_with(['{', '[']) {
        add_json(&serde_json::from_str(text)?, &mut pairs);
        return Ok(pairs);
    }
    let mut headings: Vec<Option<Key>> = Vec::new();
    for line in text.lines().map(str::trim) {
        let keys: Vec<_> = line.split(',').map(key).collect();
        if keys.len() > 1 && keys.contains(&Some(Key::Model)) {
            headings = keys.into_iter().map(|key| key.filter(|it| *it != Key::Agent)).collect();
        } else if !headings.is_empty() {
            let mut reader =
                csv::ReaderBuilder::new().has_headers(false).from_reader(line.as_bytes());
            let cells = reader.records().next().transpose()?.unwrap_or_default();
            let cells = headings.iter().zip(&cells);
            pairs.extend(cells.filter_map(|(key, cell)| Some(((*key)?, cell.to_owned()))));
        } else {
            pairs.extend(pair_in(line).map(|(key, value)| (key, value.trim().to_owned())));
        }
    }
    Ok(pairs)
}

fn pair_in(line: &str) -> Option<(Key, &str)> {
    if GpuArch::of_gfx(line).is_some() {
        return Some((Key::Target, line));
    } else if let Some(row) = line.strip_prefix('|') {
        // In amd-smi's table a PCI address stands before the name.
        let (address, name) = row.split('|').next()?.trim().split_once(' ')?;
        return (address.len() == 12 && address.contains('.')).then_some((Key::Model, name));
    }
    // rocm-smi begins each line with the GPU's number.
    let line = line.strip_prefix("GPU[").and_then(|it| it.split_once(':')).map_or(line, |it| it.1);
    let (name, value) = line.split_once(':')?;
    // amd-smi has a `NAME` too, for the driver and for firmware.
    Some((key(name).filter(|_| name != "NAME")?, value))
}

fn add_json(value: &Value, pairs: &mut Vec<(Key, String)>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| add_json(item, pairs)),
        Value::Object(fields) => {
            for (name, value) in fields {
                match (key(name), value.as_str()) {
                    (Some(key), Some(text)) if key != Key::Agent => {
                        pairs.push((key, text.to_owned()))
                    }
                    _ => add_json(value, pairs),
                }
            }
        }
        _ => {}
    }
}

/// Some releases of rocm-smi write the last digit of `gfx90a` as two decimal ones.
fn target_of(text: &str) -> Option<GpuArch> {
    let in_decimal = || {
        let number: u32 = text.strip_prefix("gfx9").filter(|it| it.len() == 3)?.parse().ok()?;
        Some(GpuArch::Gfx(Gfx::from_version(9, number / 100, number % 100)?, Features::default()))
    };
    GpuArch::of_gfx(text).or_else(in_decimal)
}

impl Device {
    fn take(&mut self, key: Key, value: String) {
        self.seen.push(key);
        match key {
            Key::Agent | Key::Target => {
                self.target = target_of(&value);
                self.is_other = key == Key::Agent && self.target.is_none();
            }
            // amd-smi's table cuts off the start of a long name.
            Key::Model if let Some(end) = value.strip_prefix("...") => {
                let (cut, rest) = end.split_once(' ').unwrap_or(("", end));
                let first = if "Radeon".ends_with(cut) { "Radeon" } else { cut };
                self.model = Some(format!("AMD {first} {rest}"));
            }
            Key::Model => self.model = Some(value).filter(|it| !it.is_empty() && it != "N/A"),
            // rocminfo writes `29877(0x74b5)`.
            Key::Device => {
                self.id = value.split_once("0x").map(|(_, id)| id.trim_end_matches(')').to_owned());
            }
        }
    }

    fn into_gpu(self, tables: &Tables) -> Option<HostGpu> {
        let chip = self.id.and_then(|id| tables.amd_chip_of_device(&id));
        let target = self.target.map(|it| it.to_string()).or(chip.map(|it| it.name.to_string()));
        let is_gpus = |name: &String| {
            is_amds(name) && !["EPYC", "RYZEN"].iter().any(|it| name.to_uppercase().contains(it))
        };
        let name = self.model.filter(|name| target.is_some() || is_gpus(name)).or(target.clone())?;
        (!self.is_other).then_some(HostGpu { name, compute_capability: None, target })
    }
}
