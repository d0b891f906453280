//! A stream that carries out the commands of scripts.

use std::sync::Arc;
use std::time::Duration;

use faceloc_gpu::Part;

use super::script::{Command, Phase, Script};
use crate::driver::{Context, Current, Event, Stream};
use crate::kernels::cudnn::Session;
use crate::problem::Result;

pub struct Lane {
    context: Arc<Context>,
    cudnn: Option<Session>,
    pub stream: Arc<Stream>,
    /// While a group is profiled, this has an event for the end of each part.
    marks: Option<Vec<(Part, Event)>>,
}

impl Lane {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        Ok(Self {
            context: context.clone(),
            cudnn: None,
            stream: Arc::new(Stream::new(context)?),
            marks: None,
        })
    }

    /// Starts to time the parts of a group if `profile` is set, and else stops.
    pub fn set_profiling(&mut self, profile: bool, current: &Current<'_>) -> Result<()> {
        self.marks = profile.then(Vec::new);
        self.mark(Part::Upload, current)
    }

    pub fn is_profiling(&self) -> bool {
        self.marks.is_some()
    }

    /// Queues the commands of one of a script's phases.
    ///
    /// # Safety
    /// The promises of [`Slot::start`](super::Slot::start) hold for the script. It fits in the
    /// arena at this address, and the stream has waited for all that these commands read.
    pub unsafe fn send(
        &mut self,
        script: &Script<'_>,
        phase: Phase,
        arena: u64,
        current: &Current<'_>,
    ) -> Result<()> {
        let mut previous = Part::Upload;
        for (part, command) in script.commands_of(phase) {
            if *part != previous {
                self.mark(previous, current)?;
                previous = *part;
            }
            match command {
                Command::Launch(launch) => {
                    let parameter = launch.parameter(arena, script.tables_place);
                    // SAFETY: the kernel's types made the arguments and the table, and the network
                    // promises the rest.
                    unsafe {
                        self.stream
                            .launch(current, &launch.function, launch.grid, &parameter)
                    }?;
                }
                // SAFETY: the network reserved both maps, and owns the filter.
                Command::Cudnn(call) => unsafe { self.cudnn()?.run(current, call, arena) }?,
            }
        }
        self.mark(previous, current)
    }

    fn cudnn(&mut self) -> Result<&mut Session> {
        Ok(match &mut self.cudnn {
            Some(session) => session,
            empty => empty.insert(Session::new(&self.context, &self.stream)?),
        })
    }

    fn mark(&mut self, ended: Part, current: &Current<'_>) -> Result<()> {
        if let Some(marks) = &mut self.marks {
            marks.push((ended, self.stream.mark(current)?));
        }
        Ok(())
    }

    /// What each part of a finished group took on the GPU, if it was profiled.
    pub fn times(&mut self) -> Result<Vec<(Part, Duration)>> {
        let marks = self.marks.take().unwrap_or_default();
        marks
            .windows(2)
            .map(|pair| Ok((pair[1].0, pair[1].1.since(&pair[0].1)?)))
            .collect()
    }
}
