//! The fields of ONNX's protobuf messages that are read, by their numbers in `onnx.proto`.
//!
//! A list of messages stays encoded until it has been counted, since an empty message of two bytes
//! decodes to hundreds.

use prost::Message;
use prost::bytes::Bytes;

#[derive(Message)]
pub struct ModelProto {
    #[prost(message, optional, tag = "7")]
    pub graph: Option<GraphProto>,
}

#[derive(Message)]
pub struct GraphProto {
    /// Each is an encoded [`NodeProto`].
    #[prost(bytes = "bytes", repeated, tag = "1")]
    pub nodes: Vec<Bytes>,
    /// Each is an encoded [`TensorProto`].
    #[prost(bytes = "bytes", repeated, tag = "5")]
    pub initializers: Vec<Bytes>,
    /// Each is an encoded [`ValueInfoProto`].
    #[prost(bytes = "bytes", repeated, tag = "11")]
    pub inputs: Vec<Bytes>,
    /// Each is an encoded [`ValueInfoProto`].
    #[prost(bytes = "bytes", repeated, tag = "12")]
    pub outputs: Vec<Bytes>,
}

#[derive(Message)]
pub struct ValueInfoProto {
    #[prost(string, tag = "1")]
    pub name: String,
}

#[derive(Message)]
pub struct NodeProto {
    #[prost(string, repeated, tag = "1")]
    pub inputs: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub outputs: Vec<String>,
    #[prost(string, tag = "3")]
    pub name: String,
    #[prost(string, tag = "4")]
    pub op_type: String,
    /// Each is an encoded [`AttributeProto`].
    #[prost(bytes = "bytes", repeated, tag = "5")]
    pub attributes: Vec<Bytes>,
    #[prost(string, tag = "7")]
    pub domain: String,
}

#[derive(Message)]
pub struct AttributeProto {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(int64, tag = "3")]
    pub int: i64,
    #[prost(bytes = "bytes", tag = "4")]
    pub text: Bytes,
    #[prost(message, optional, tag = "5")]
    pub tensor: Option<TensorProto>,
    #[prost(int64, repeated, tag = "8")]
    pub ints: Vec<i64>,
}

#[derive(Message, Clone)]
pub struct TensorProto {
    #[prost(int64, repeated, tag = "1")]
    pub dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub data_type: i32,
    #[prost(float, repeated, tag = "4")]
    pub float_data: Vec<f32>,
    #[prost(int64, repeated, tag = "7")]
    pub int64_data: Vec<i64>,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(bytes = "bytes", tag = "9")]
    pub raw_data: Bytes,
    #[prost(int32, tag = "14")]
    pub data_location: i32,
}

/// Two values of a tensor's `data_type`.
const FLOAT: i32 = 1;
const INT64: i32 = 7;

/// The `data_location` of a tensor whose values are in this file.
const IN_THIS_FILE: i32 = 0;

/// Decodes a list of at most `most` messages, which errors call `what`.
pub fn decode_all<T: Message + Default>(
    list: &[Bytes],
    what: &str,
    most: usize,
) -> Result<Vec<T>, String> {
    if list.len() > most {
        return Err(format!(
            "it has {} {what}, and faceloc takes at most {most}",
            list.len()
        ));
    }
    list.iter()
        .map(|bytes| T::decode(bytes.clone()).map_err(damaged))
        .collect()
}

pub fn damaged(error: prost::DecodeError) -> String {
    format!("the ONNX file is damaged or cut short: {error}")
}

impl TensorProto {
    pub fn floats(&self) -> Result<Vec<f32>, String> {
        let values = self.values(FLOAT, "32-bit floats", &self.float_data, f32::from_le_bytes)?;
        if values.iter().any(|value| !value.is_finite()) {
            return Err(format!(
                "{:?} has values that are NaN or infinite",
                self.name
            ));
        }
        Ok(values)
    }

    /// How many values the tensor holds, if they are whole numbers.
    pub fn int_count(&self) -> usize {
        self.int64_data.len() + self.raw_data.len() / size_of::<i64>()
    }

    pub fn ints(&self) -> Result<Vec<i64>, String> {
        self.values(
            INT64,
            "64-bit integers",
            &self.int64_data,
            i64::from_le_bytes,
        )
    }

    /// Reads the values, which are either `listed` in the field for their type or in `raw_data`.
    fn values<T: Copy, const N: usize>(
        &self,
        data_type: i32,
        what: &str,
        listed: &[T],
        from_bytes: fn([u8; N]) -> T,
    ) -> Result<Vec<T>, String> {
        let name = &self.name;
        if self.data_type != data_type {
            return Err(format!("{name:?} does not hold {what}"));
        }
        if self.data_location != IN_THIS_FILE {
            return Err(format!("{name:?} is kept in another file"));
        }
        let values: Vec<T> = if listed.is_empty() {
            let (fields, _) = self.raw_data.as_chunks();
            fields.iter().copied().map(from_bytes).collect()
        } else {
            listed.into()
        };
        let times_side = |len: usize, &side: &i64| len.checked_mul(usize::try_from(side).ok()?);
        let claimed = self.dims.iter().try_fold(1, times_side);
        if claimed != Some(values.len()) {
            return Err(format!(
                "{name:?} holds {} values, which does not fit its shape",
                values.len()
            ));
        }
        Ok(values)
    }
}
