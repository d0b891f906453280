//! Gives each GPU its number in `gpu:N`. The runtimes are gone through in their order, and a card
//! that an earlier runtime has reached keeps the number that it got there.

use std::sync::Arc;

use faceloc_tensor::{self as tensor, BackendError, DeviceInfo, NoDevices};

use super::list::{Device, Entry};

/// A device as one runtime offers it.
#[derive(Clone)]
pub struct Listed {
    pub hardware: Arc<dyn tensor::Device>,
    /// What it is called while this runtime uses it.
    pub device: Device,
    /// What it is called among the GPUs of all runtimes.
    pub as_gpu: Device,
}

/// A runtime's devices, or the one that is `wanted`. This starts its driver, and those of the
/// runtimes before it.
pub fn allowed_devices(entry: &Entry, wanted: Device) -> Result<Vec<Listed>, NoDevices> {
    let mut gpus = Vec::new();
    for earlier in entry.earlier_gpu_runtimes() {
        let _ = numbered(earlier, &mut gpus);
    }
    let listed = numbered(entry, &mut gpus);
    let is_beyond_all =
        matches!(wanted, Device::Gpu(number) if !gpus.is_empty() && number >= gpus.len());
    if is_beyond_all && entry.is_last_gpu_runtime() {
        let names = gpus.iter().enumerate();
        return Err(missing(
            wanted,
            names.map(|(number, info)| (Device::Gpu(number), info.name.clone())),
        ));
    }
    let mut listed = listed?;
    // A process that was given one card of many, and loses its first runtime, stays on that card.
    listed.sort_by_key(|one| match one.as_gpu {
        Device::Gpu(number) => number,
        _ => 0,
    });
    match wanted {
        Device::Auto => {}
        Device::Gpu(_) => listed.retain(|one| one.as_gpu == wanted),
        _ if listed.iter().any(|one| one.device == wanted) => {
            listed.retain(|one| one.device == wanted)
        }
        _ => {
            return Err(missing(
                wanted,
                listed
                    .iter()
                    .map(|one| (one.device, one.hardware.info().name)),
            ));
        }
    }
    Ok(listed)
}

/// Lists a runtime's devices, and adds those that are new to `gpus`.
fn numbered(entry: &Entry, gpus: &mut Vec<DeviceInfo>) -> Result<Vec<Listed>, NoDevices> {
    let runtime = entry
        .runtime
        .ok_or_else(|| NoDevices::NotInstalled(entry.left_out()))?;
    let mut unmatched: Vec<usize> = (0..gpus.len()).collect();
    let mut listed = Vec::new();
    for hardware in runtime.devices()? {
        let info = hardware.info();
        let own_name = (entry.device)(info.ordinal);
        let number = match unmatched
            .iter()
            .position(|&number| is_same_card(&gpus[number], &info))
        {
            Some(place) => unmatched.remove(place),
            None => {
                gpus.push(info);
                gpus.len() - 1
            }
        };
        let as_gpu = Device::Gpu(number);
        let device = if matches!(own_name, Device::Gpu(_)) {
            as_gpu
        } else {
            own_name
        };
        listed.push(Listed {
            hardware,
            device,
            as_gpu,
        });
    }
    Ok(listed)
}

fn is_same_card(first: &DeviceInfo, second: &DeviceInfo) -> bool {
    match (&first.bus, &second.bus) {
        (Some(first), Some(second)) => first == second,
        _ => first.name == second.name,
    }
}

fn missing(wanted: Device, others: impl Iterator<Item = (Device, String)>) -> NoDevices {
    let others: Vec<String> = others
        .map(|(device, name)| format!("{device} ({name})"))
        .collect();
    let reason = format!(
        "there is no {wanted}; the devices are {}",
        others.join(", ")
    );
    NoDevices::Broken(BackendError::new(reason))
}
