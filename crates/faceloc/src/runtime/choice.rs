//! The backends that a request allows, best first.

use faceloc_cpu::Isa;
use faceloc_cuda::{Card, Choice, Driver, Gpu, Options, Version};
use faceloc_tensor::{BackendError, Graph};

use super::backend::kernels;
use super::{Backend, Request, fork};
use crate::settings::Settings;
use crate::{Device, Kernels, Precision};

/// A tier on a card.
#[derive(Clone)]
pub struct GpuOption {
    pub card: Card,
    pub choice: Choice,
}

impl GpuOption {
    pub fn name(&self) -> String {
        format!("cuda:{} {}", self.card.ordinal, self.choice.tier.name())
    }

    pub fn describe(&self) -> Backend {
        Backend {
            device: Device::Cuda(self.card.ordinal),
            device_name: self.card.name.clone(),
            kernels: kernels(self.choice.tier.name()),
            precision: if self.choice.half {
                Precision::F16
            } else {
                Precision::F32
            },
            skipped: Vec::new(),
        }
    }
}

/// The tiers to try, card by card, with those that the card or the driver rules out.
pub fn gpu_options(request: Request, driver: &Driver) -> Result<Vec<GpuOption>, BackendError> {
    let precision = match (request.precision, request.kernels) {
        (Precision::F32, _) => faceloc_cuda::Precision::F32,
        // Naming tensor-core kernels is asking for f16.
        (Precision::F16, _) | (_, Some(Kernels::Sm75)) => faceloc_cuda::Precision::F16,
        (Precision::Auto, _) => faceloc_cuda::Precision::Auto,
    };
    let mut options = Vec::new();
    for card in cards(request.device, driver)? {
        for choice in
            faceloc_cuda::choices(&card, driver.version.unwrap_or(Version(0, 0)), precision)
        {
            if request
                .kernels
                .is_none_or(|named| named == kernels(choice.tier.name()))
            {
                options.push(GpuOption {
                    card: card.clone(),
                    choice,
                });
            }
        }
    }
    Ok(options)
}

fn cards(device: Device, driver: &Driver) -> Result<Vec<Card>, BackendError> {
    let cards = driver.cards.clone()?;
    let Device::Cuda(ordinal) = device else {
        return Ok(cards);
    };
    if let Some(card) = cards.iter().find(|card| card.ordinal == ordinal) {
        return Ok(vec![card.clone()]);
    }
    let list: Vec<String> = cards
        .iter()
        .map(|card| format!("cuda:{} ({})", card.ordinal, card.name))
        .collect();
    Err(BackendError::new(format!(
        "there is no cuda:{ordinal}; the devices are {}",
        list.join(", ")
    )))
}

/// Every backend that applies to a graph on this machine and that the settings allow, in each precision that it has.
/// The CPU's come first. None of them is tested.
pub fn usable(settings: &Settings, graph: &Graph) -> Vec<Backend> {
    let request = Request::on(settings.device.unwrap_or_default(), settings);
    let mut all = Vec::new();
    if request.allows_cpu() {
        all.extend(
            Isa::ALL
                .into_iter()
                .filter(|isa| isa.is_available())
                .map(Backend::cpu),
        );
    }
    if let Some(driver) = request.allows_gpu().then(fork::probe).flatten() {
        for precision in [Precision::F16, Precision::F32] {
            let options = gpu_options(
                Request {
                    precision,
                    ..request
                },
                &driver,
            )
            .unwrap_or_default();
            let applying = options
                .iter()
                .filter(|option| faceloc_cuda::check(&option.choice, graph).is_ok());
            all.extend(
                applying
                    .map(GpuOption::describe)
                    .filter(|backend| backend.precision == precision),
            );
        }
    }
    all.retain(|backend| request.kernels.is_none_or(|named| named == backend.kernels));
    all.retain(|backend| [Precision::Auto, backend.precision].contains(&request.precision));
    all
}

/// Why there is no card to run on, if there is none.
pub fn why_no_card() -> Option<String> {
    match fork::probe() {
        None => Some("no NVIDIA driver is installed".into()),
        Some(driver) => driver.cards.err().map(|error| error.reason),
    }
}

/// Starts the driver's context on a card, and keeps it until the result is dropped.
pub fn hold_context(device: Device) -> Option<impl Sized> {
    let Device::Cuda(ordinal) = device else {
        return None;
    };
    Gpu::open(
        fork::probe()?.cards.ok()?.get(ordinal)?,
        Options {
            memory: None,
            threads: 1,
        },
    )
    .ok()
}
