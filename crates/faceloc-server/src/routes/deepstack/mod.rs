//! DeepStack's face API, which Home Assistant, Double Take and Viseron speak.
//!
//! Its clients send fields that mean nothing here, so a field that is not known is passed over.

pub mod faces;
pub mod people;
