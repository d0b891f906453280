//! An open device. wgpu panics on an error that nobody captures, and when it polls a lost device.
//! Here both become a [`BackendError`].

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use faceloc_tensor::BackendError;
use wgpu::{CommandEncoder, ComputePipeline, DeviceType, ErrorFilter, Features, Limits};

use super::fork;
use super::layouts::Layouts;
use super::signal::Signal;
use crate::Result;
use crate::shaders::Shader;

pub const UPDATE_THE_DRIVER: &str = "update the graphics driver";
pub const MORE_MEMORY: &str = "close other programs that use the GPU, or raise --gpu-memory";

/// A card that takes longer than this for a few submissions counts as lost.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// A waiting thread sleeps for this part of the time that it has waited so far, within these
/// limits.
const NAP_SHARE: u32 = 32;
const SHORTEST_NAP: Duration = Duration::from_micros(10);
const LONGEST_NAP: Duration = Duration::from_millis(5);

/// Shaders count a buffer's words in 32 bits, and some drivers count its bytes in 31.
const MOST_BUFFER_BYTES: u64 = (1 << 31) - 256;

pub struct Connection {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub layouts: Layouts,
    pub kind: DeviceType,
    /// Why the device can no longer be used.
    fault: Arc<OnceLock<String>>,
    pipelines: Mutex<HashMap<Shader, ComputePipeline>>,
}

impl Connection {
    /// What the shaders need. Workgroups have up to 256 threads and 16 KB of memory.
    pub fn least_limits() -> Limits {
        Limits {
            max_compute_workgroup_storage_size: 16 << 10,
            ..Limits::downlevel_defaults()
        }
    }

    pub fn largest_buffer_within(limits: &Limits) -> usize {
        let bound = limits.max_storage_buffer_binding_size;
        bound.min(limits.max_buffer_size).min(MOST_BUFFER_BYTES) as usize
    }

    pub(super) fn new(adapter: &wgpu::Adapter) -> Result<Self> {
        let offered = adapter.limits();
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features()
                & (Features::SHADER_F16 | Features::TIMESTAMP_QUERY),
            required_limits: Limits {
                max_buffer_size: offered.max_buffer_size,
                max_storage_buffer_binding_size: offered.max_storage_buffer_binding_size,
                ..Self::least_limits()
            },
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let request = || pollster::block_on(adapter.request_device(&descriptor));
        let (device, queue) = without_panic(request)?.map_err(unopened)?;

        let fault: Arc<OnceLock<String>> = Arc::default();
        let on_error = fault.clone();
        device.on_uncaptured_error(Arc::new(move |error| {
            on_error.get_or_init(|| describe(&error));
        }));
        let on_loss = fault.clone();
        device.set_device_lost_callback(move |_, message| {
            on_loss.get_or_init(|| format!("the GPU was lost ({message})"));
        });
        let connection = Self {
            layouts: Layouts::new(&device),
            kind: adapter.get_info().device_type,
            device,
            queue,
            fault,
            pipelines: Mutex::default(),
        };
        connection.check()?;
        Ok(connection)
    }

    /// Fails if the device can no longer be used.
    pub fn check(&self) -> Result<()> {
        fork::check()?;
        match self.fault.get() {
            Some(reason) => Err(failure(reason.clone())),
            None => Ok(()),
        }
    }

    /// Runs some calls of wgpu, and fails if any of them did.
    pub fn guarded<T>(&self, calls: impl FnOnce() -> T) -> Result<T> {
        self.check()?;
        let others = [ErrorFilter::Internal, ErrorFilter::Validation];
        let [internal, validation] = others.map(|filter| self.device.push_error_scope(filter));
        let memory = self.device.push_error_scope(ErrorFilter::OutOfMemory);
        let outcome = without_panic(calls);
        let errors = [memory, validation, internal].map(|scope| pollster::block_on(scope.pop()));
        let result = outcome.map_err(|error| self.give_up(error.reason))?;
        self.check()?;
        match errors.into_iter().flatten().next() {
            None => Ok(result),
            Some(wgpu::Error::OutOfMemory { .. }) => {
                Err(BackendError::out_of_memory("the GPU is out of memory"))
            }
            Some(error) => Err(failure(describe(&error))),
        }
    }

    /// Sends the commands that `record` adds to the card. The signal comes when they are done.
    pub fn submit(&self, record: impl FnOnce(&mut CommandEncoder)) -> Result<Signal> {
        let done = Signal::default();
        self.guarded(|| {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            record(&mut encoder);
            self.queue.submit([encoder.finish()]);
            let signal = done.clone();
            self.queue.on_submitted_work_done(move || signal.give(true));
        })?;
        Ok(done)
    }

    /// Returns once the signal has been given. It polls, since a wait within wgpu would hold a lock
    /// that other threads need in order to submit.
    pub fn wait(&self, signal: &Signal) -> Result<()> {
        let start = Instant::now();
        while signal.outcome().is_none() {
            self.poll()?;
            if signal.outcome().is_some() {
                break;
            }
            let waited = start.elapsed();
            if waited > LONGEST_WAIT {
                return Err(self.give_up("the GPU has stopped answering".into()));
            }
            thread::sleep((waited / NAP_SHARE).clamp(SHORTEST_NAP, LONGEST_NAP));
        }
        self.check()?;
        if signal.outcome() == Some(false) {
            return Err(failure("the GPU's memory cannot be reached".into()));
        }
        Ok(())
    }

    /// Waits until the card has done all that it was sent, and frees what has been dropped.
    pub fn settle(&self) -> Result<()> {
        self.wait(&self.submit(|_| {})?)?;
        self.poll()
    }

    /// Gives the signals that are due, and frees what the card no longer uses.
    pub fn poll(&self) -> Result<()> {
        self.check()?;
        // wgpu's own `poll` panics on the very error that this one returns.
        let Some(core) = self.device.as_core() else {
            return Err(failure("wgpu runs on no native interface".into()));
        };
        match without_panic(|| core.poll(wgpu::wgt::PollType::Poll)) {
            Ok(Ok(_)) => self.check(),
            Ok(Err(error)) => Err(self.give_up(format!("the GPU was lost ({error})"))),
            Err(error) => Err(self.give_up(error.reason)),
        }
    }

    /// A shader as the card runs it. It is compiled once in a process.
    pub fn pipeline(&self, shader: &Shader) -> Result<ComputePipeline> {
        let pipelines = || {
            self.pipelines
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        if let Some(pipeline) = pipelines().get(shader) {
            return Ok(pipeline.clone());
        }
        let pipeline = self.compile(shader.template, &shader.wgsl()?)?;
        Ok(pipelines()
            .entry(shader.clone())
            .or_insert(pipeline)
            .clone())
    }

    /// `wgsl` is one of this crate's own shaders.
    pub fn compile(&self, name: &str, wgsl: &str) -> Result<ComputePipeline> {
        let compiled = self.guarded(|| {
            let descriptor = wgpu::ShaderModuleDescriptor {
                label: Some(name),
                source: wgpu::ShaderSource::Wgsl(wgsl.into()),
            };
            // The checks that wgpu would add make some shaders many times slower.
            let unchecked = wgpu::ShaderRuntimeChecks::unchecked();
            // SAFETY: every loop in our shaders counts up to a bound, no launch has a size of zero
            // to divide by, and a script gives a launch only places that it has reserved.
            let module = unsafe {
                self.device
                    .create_shader_module_trusted(descriptor, unchecked)
            };
            self.device
                .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label: Some(name),
                    layout: Some(&self.layouts.pipeline),
                    module: &module,
                    entry_point: None,
                    compilation_options: wgpu::PipelineCompilationOptions {
                        constants: &[],
                        zero_initialize_workgroup_memory: false,
                    },
                    cache: None,
                })
        });
        compiled.map_err(|error| BackendError {
            reason: format!("the shader {name} does not compile: {}", error.reason),
            ..error
        })
    }

    fn give_up(&self, reason: String) -> BackendError {
        failure(self.fault.get_or_init(|| reason).clone())
    }
}

/// wgpu hides the kind of this error, so only its words tell a lack of memory.
fn unopened(error: wgpu::RequestDeviceError) -> BackendError {
    let words = error.to_string();
    if words == wgpu::wgc::device::DeviceError::OutOfMemory.to_string() {
        return BackendError::out_of_memory("the GPU has too little memory left to be opened")
            .fix(MORE_MEMORY);
    }
    failure(format!(
        "the GPU cannot be opened: {}",
        words.trim_end_matches('.')
    ))
}

fn failure(reason: String) -> BackendError {
    BackendError::new(reason).fix(UPDATE_THE_DRIVER)
}

/// An error's text on one line.
fn describe(error: &wgpu::Error) -> String {
    let text = error.to_string();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// wgpu asserts what it expects of a driver, and a faulty driver must not end the process.
fn without_panic<T>(calls: impl FnOnce() -> T) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(calls));
    outcome.map_err(|_| failure("the graphics driver did something that wgpu cannot handle".into()))
}
