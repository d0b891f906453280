//! Writes rows as labels for training: a [`DataSet`] goes to [COCO](write_coco) or
//! [YOLO](write_yolo).

mod coco;
mod data_set;
mod error;
mod points;
mod yolo;
mod yolo_paths;

pub use coco::write_coco;
pub use data_set::DataSet;
pub use error::ExportError;
pub use yolo::{YoloReport, write_yolo};
