//! Gives ffmpeg an address as its input, by way of the relay where the scheme needs that.

use super::address::Address;
use super::failures::RelayFailures;
use super::gateway::Gateway;
use super::trust::TrustStore;
use super::tunnel;
use crate::error::{Error, Result};
use crate::ffmpeg::FfmpegCommand;

const RTSPS_PORT: u16 = 322;
const RTMPS_PORT: u16 = 443;

/// Adds the stream at `url` to a command line as its next input. The scheme is in lower case.
pub fn add_input(
    command: FfmpegCommand,
    url: &str,
    trust: &TrustStore,
    failures: &RelayFailures,
) -> Result<FfmpegCommand> {
    let scheme = url.split(':').next().unwrap_or_default();
    let address = Address::parse(url).ok_or(Error::InvalidAddress);
    match scheme {
        "http" | "https" => {
            address?;
            let gateway = Gateway::new(trust.clone(), failures.clone());
            let input = gateway.link_for_ffmpeg(url, false);
            // Without this option, ffmpeg 9 takes the last chunk of a body for an error.
            let command = command.args("-multiple_requests 1");
            Ok(command.through_proxy(&gateway.start()?).input(input))
        }
        // Over UDP, frames are torn wherever a packet is lost.
        "rtsp" => Ok(command.args("-rtsp_flags prefer_tcp").input(url)),
        "rtsps" => {
            let address = address?;
            let server = address.server(RTSPS_PORT);
            let entrance = tunnel::start(server, trust.clone(), failures.clone())?;
            let command = command.args("-rtsp_transport tcp");
            Ok(command.input(address.moved_to("rtsp", entrance)))
        }
        "rtmps" => {
            let address = address?;
            let server = address.server(RTMPS_PORT);
            // ffmpeg tells the server the address of its application, which must not be the
            // tunnel's.
            let application = format!("rtmps://{server}{}", rtmp_application(&address));
            let entrance = tunnel::start(server, trust.clone(), failures.clone())?;
            let command = command.option("-rtmp_tcurl", &application);
            Ok(command.input(address.moved_to("rtmp", entrance)))
        }
        _ => Ok(command.input(url)),
    }
}

/// The path without its last part, which names the stream.
fn rtmp_application<'a>(address: &Address<'a>) -> &'a str {
    let path = address.path_and_query.split('?').next().unwrap_or_default();
    let (application, _stream) = path.rsplit_once('/').unwrap_or_default();
    application
}
