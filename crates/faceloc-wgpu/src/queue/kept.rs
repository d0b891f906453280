//! Images that stay on the card, so that their chips can be cut there.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use faceloc_tensor::{BackendError, DeviceImage, Pixels, Size, VisitWindow, Window};
use wgpu::MapMode;

use super::allowance::{Allowance, SetAside};
use crate::Result;
use crate::driver::{Connection, Memory, ReadOnly};
use crate::program::{CardImage, Picture};

/// Kept images get a quarter of what the weights leave of the budget, from when the first one
/// comes.
const SHARE: usize = 4;

pub struct Keeper {
    connection: &'static Connection,
    allowance: Arc<Allowance>,
    room: Mutex<Room>,
}

struct Room {
    set_aside: SetAside,
    used: usize,
}

pub struct KeptImage {
    pub image: CardImage,
    keeper: Arc<Keeper>,
}

impl Keeper {
    pub fn new(connection: &'static Connection, allowance: &Arc<Allowance>) -> Arc<Self> {
        Arc::new(Self {
            connection,
            allowance: allowance.clone(),
            room: Mutex::new(Room {
                set_aside: allowance.set_aside(0),
                used: 0,
            }),
        })
    }

    fn room(&self) -> MutexGuard<'_, Room> {
        self.room.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An image that is yet to be filled, if there is room for it now.
    pub fn take(self: &Arc<Self>, size: Size) -> Option<Arc<KeptImage>> {
        let bytes = Picture::bytes(size);
        let mut room = self.room();
        let held = room.set_aside.bytes;
        let most = held.max((self.allowance.bytes() + held) / SHARE);
        let is_bindable =
            bytes <= Connection::largest_buffer_within(&self.connection.device.limits());
        if bytes == 0 || !is_bindable || room.used + bytes > most {
            return None;
        }
        let memory = ReadOnly::new(self.connection, bytes).ok()?;
        room.set_aside.resize(most);
        room.used += bytes;
        Some(Arc::new(KeptImage {
            image: CardImage { memory, size },
            keeper: self.clone(),
        }))
    }

    /// Gives its part back to the arena, as far as no image is using it.
    pub fn give_way(&self) {
        let mut room = self.room();
        let used = room.used;
        room.set_aside.resize(used);
    }

    /// The image behind a handle, if this keeper has made it.
    pub fn own<'a>(self: &Arc<Self>, image: &'a dyn DeviceImage) -> Option<&'a CardImage> {
        let kept = (image as &dyn std::any::Any).downcast_ref::<KeptImage>()?;
        Arc::ptr_eq(&kept.keeper, self).then_some(&kept.image)
    }
}

impl KeptImage {
    /// A window's pixels, with nothing between their rows.
    fn download(&self, window: &Window) -> Result<Vec<u8>> {
        let connection = self.keeper.connection;
        let row_bytes = Picture::row_bytes(self.image.size);
        let bytes = window.rows.len() * row_bytes;
        let copy = Memory::for_reading(connection, bytes)?;
        connection.submit(|encoder| {
            let start = (window.rows.start * row_bytes) as u64;
            let source = &self.image.memory.0.buffer;
            encoder.copy_buffer_to_buffer(source, start, &copy.buffer, 0, bytes as u64);
        })?;
        let columns = 3 * window.columns.start..3 * window.columns.end;
        copy.read(connection, &copy.map(connection, MapMode::Read)?, |rows| {
            let rows = rows[..bytes].chunks(row_bytes);
            rows.flat_map(|row| &row[columns.clone()])
                .copied()
                .collect()
        })
    }
}

impl DeviceImage for KeptImage {
    fn size(&self) -> Size {
        self.image.size
    }

    fn device(&self) -> String {
        "gpu".into()
    }

    fn read(&self, windows: &[Window], visit: &mut VisitWindow<'_>) -> Result<()> {
        for (number, window) in windows.iter().enumerate() {
            if !window.is_within(self.image.size) || window.size().area() == 0 {
                return Err(BackendError::new("a window lies outside its image"));
            }
            let bytes = self.download(window)?;
            let pixels = Pixels::rgb(&bytes, window.size());
            visit(number, pixels.expect("these are the window's bytes"));
        }
        Ok(())
    }
}

impl fmt::Debug for KeptImage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("KeptImage").field(&self.image.size).finish()
    }
}

impl Drop for KeptImage {
    fn drop(&mut self) {
        self.keeper.room().used -= Picture::bytes(self.image.size);
    }
}
