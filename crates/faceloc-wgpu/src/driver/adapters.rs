//! The adapters of this machine. An *adapter* is a GPU as one interface and driver show it.
//!
//! They are listed once in a process, and each is connected to once. NVIDIA's Vulkan driver crashes
//! if two threads do either at the same time, or if one closes a device while the process ends. So
//! a connection is never closed, and only what was allocated on it is freed.

use std::panic::catch_unwind;
use std::sync::{Mutex, OnceLock, PoisonError};

use faceloc_tensor::BackendError;
use wgpu::{AdapterInfo, Backend, Backends, DeviceType, Dx12Compiler, Features};

use super::connection::{Connection, UPDATE_THE_DRIVER};
use super::{fork, setup};
use crate::Result;

/// An allocation is refused once the card's memory would be fuller than this many percent. A driver
/// might otherwise put it in the host's memory, where it is many times slower.
const MOST_MEMORY_PERCENT: u8 = 95;

pub struct Adapter {
    raw: wgpu::Adapter,
    pub info: AdapterInfo,
    /// Why faceloc never uses it, if it does not.
    pub refusal: Option<BackendError>,
    connection: Mutex<Option<&'static Connection>>,
}

/// All adapters, best first. The first call starts the drivers.
pub fn adapters() -> Result<&'static [Adapter]> {
    static ADAPTERS: OnceLock<Option<Vec<Adapter>>> = OnceLock::new();
    fork::claim()?;
    let listed = ADAPTERS.get_or_init(|| catch_unwind(list).ok());
    listed.as_deref().ok_or_else(|| {
        BackendError::new("the graphics drivers failed to list their GPUs").fix(UPDATE_THE_DRIVER)
    })
}

fn list() -> Vec<Adapter> {
    let mut backends = Backends::METAL | Backends::DX12;
    backends.set(Backends::VULKAN, setup::may_load_vulkan());
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.backends = backends;
    descriptor.flags = wgpu::InstanceFlags::empty();
    descriptor.memory_budget_thresholds.for_resource_creation = Some(MOST_MEMORY_PERCENT);
    descriptor.backend_options.dx12.shader_compiler = directx_compiler();
    let instance = wgpu::Instance::new(descriptor);

    let mut found = pollster::block_on(instance.enumerate_adapters(backends));
    found.sort_by_key(|raw| rank(&raw.get_info()));
    let mut adapters: Vec<Adapter> = Vec::new();
    for raw in found {
        let info = raw.get_info();
        adapters.push(Adapter {
            refusal: refusal(&raw, &info, &adapters),
            raw,
            info,
            connection: Mutex::default(),
        });
    }
    adapters
}

/// DXC if it lies beside the program, and otherwise the older compiler that Windows has. wgpu's own
/// search would also take a `dxcompiler.dll` from the working folder.
fn directx_compiler() -> Dx12Compiler {
    let program = std::env::current_exe().unwrap_or_default();
    let library = program.with_file_name("dxcompiler.dll");
    match library.to_str() {
        Some(path) if library.is_absolute() && library.is_file() => Dx12Compiler::DynamicDxc {
            dxc_path: path.into(),
        },
        _ => Dx12Compiler::Fxc,
    }
}

/// Cards come before integrated GPUs, and DirectX comes last since its compiler is slow.
fn rank(info: &AdapterInfo) -> (u8, bool) {
    let kind = match info.device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu | DeviceType::Other => 2,
        DeviceType::Cpu => 3,
    };
    (kind, info.backend == Backend::Dx12)
}

fn refusal(raw: &wgpu::Adapter, info: &AdapterInfo, better: &[Adapter]) -> Option<BackendError> {
    if !Connection::least_limits().check_limits(&raw.limits()) {
        let reason = "its limits are below those that faceloc's shaders need";
        return Some(BackendError::new(reason).fix(UPDATE_THE_DRIVER));
    }
    let mut usable = better.iter().filter(|other| other.refusal.is_none());
    let twin = usable.find(|other| is_same_gpu(&other.info, info))?;
    let reason = format!("the same GPU is used through {}", twin.interface());
    Some(BackendError::new(reason))
}

/// Two cards of one model are told apart by their driver listing both.
fn is_same_gpu(first: &AdapterInfo, second: &AdapterInfo) -> bool {
    let is_same_model = first.vendor == second.vendor && first.device == second.device;
    let is_same_driver = first.backend == second.backend && first.driver == second.driver;
    let bus = &first.device_pci_bus_id;
    let is_same_place = !bus.is_empty() && *bus == second.device_pci_bus_id;
    let is_listed_twice = is_same_place && first.backend != Backend::Dx12;
    is_same_model && (!is_same_driver || is_listed_twice)
}

impl Adapter {
    pub fn is_software(&self) -> bool {
        self.info.device_type == DeviceType::Cpu
    }

    pub fn has_f16(&self) -> bool {
        self.raw.features().contains(Features::SHADER_F16)
    }

    /// The name of the programming interface.
    pub fn interface(&self) -> &'static str {
        match self.info.backend {
            Backend::Metal => "Metal",
            Backend::Dx12 => "DirectX 12",
            _ => "Vulkan",
        }
    }

    pub fn kind(&self) -> &'static str {
        match self.info.device_type {
            DeviceType::DiscreteGpu => "discrete",
            DeviceType::IntegratedGpu => "integrated",
            DeviceType::VirtualGpu => "virtual",
            DeviceType::Cpu => "software",
            DeviceType::Other => "other",
        }
    }

    /// The driver's name and version, as far as it tells them.
    pub fn driver(&self) -> String {
        let words = format!("{} {}", self.info.driver, self.info.driver_info);
        words.trim().into()
    }

    /// The most bytes in a buffer that a shader reads.
    pub fn largest_buffer(&self) -> usize {
        Connection::largest_buffer_within(&self.raw.limits())
    }

    /// The adapter's connection, which is made anew if the last one has been lost.
    pub fn connect(&self) -> Result<&'static Connection> {
        fork::check()?;
        let mut kept = self
            .connection
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(connection) = *kept
            && connection.check().is_ok()
        {
            return Ok(connection);
        }
        Ok(*kept.insert(self.connect_anew()?))
    }

    /// A connection that nothing else uses.
    pub fn connect_anew(&self) -> Result<&'static Connection> {
        static CONNECTING: Mutex<()> = Mutex::new(());
        let _alone = CONNECTING.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(Box::leak(Box::new(Connection::new(&self.raw)?)))
    }
}
