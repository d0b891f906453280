//! Tells a video by its first bytes, so that it is neither read nor overwritten as something else.

/// The first bytes of the containers that have a signature at their very start.
const SIGNATURES: [&[u8]; 15] = [
    b"\x1a\x45\xdf\xa3",         // Matroska
    b"\0\0\x01\xba",             // MPEG program stream
    b"\0\0\x01\xb3",             // bare MPEG-1 or MPEG-2
    b"\x30\x26\xb2\x75",         // ASF
    b"\x06\x0e\x2b\x34\x02\x05", // MXF
    b"\x1f\x07\x00\x3f",         // DV of 525 lines
    b"\x1f\x07\x00\xbf",         // DV of 625 lines
    b"FLV\x01",
    b"OggS",
    b"YUV4MPEG2",
    b"DKIF\0\0",
    b".RMF\0",
    b"nut/multimedia",
    b"DHAV\xfd", // Dahua's recorders
    b"IMKH\x01", // Hikvision's recorders
];

/// The boxes that an MP4 or a MOV may start with in place of `ftyp`.
const OTHER_FIRST_BOXES: [&[u8]; 3] = [b"moov", b"mdat", b"wide"];

/// A transport stream is a row of packets of this length, each of which starts with the same byte.
const PACKET_BYTES: usize = 188;
const SYNC_BYTE: &[u8] = b"G";

/// A camcorder puts a timestamp of this length before each packet.
const TIMESTAMP_BYTES: usize = 4;

/// This many of a file's first bytes are enough for [`starts_like_a_video`]. They reach into the
/// third packet of a transport stream.
pub const VIDEO_SIGNATURE_BYTES: u64 = 2 * PACKET_BYTES as u64 + 16;

/// Whether a file's first bytes are a video's. HEIC and AVIF start like an MP4, so rule out images
/// first.
pub fn starts_like_a_video(head: &[u8]) -> bool {
    SIGNATURES.iter().any(|start| head.starts_with(start))
        || has_at(head, 8, b"AVI ")
        || starts_like_an_mp4(head)
        || starts_like_a_transport_stream(head)
        || starts_like_bare_h264_or_hevc(head)
}

fn has_at(head: &[u8], offset: usize, bytes: &[u8]) -> bool {
    head.get(offset..offset + bytes.len()) == Some(bytes)
}

/// The weaker signs of a video, such as the word "wide" or three Gs, can also occur in a text.
fn may_be_text(head: &[u8]) -> bool {
    !head.contains(&0)
}

fn starts_like_an_mp4(head: &[u8]) -> bool {
    // A box's name follows the four bytes of its length.
    let is_first_box = |name: &[u8]| has_at(head, 4, name);
    is_first_box(b"ftyp") || (!may_be_text(head) && OTHER_FIRST_BOXES.into_iter().any(is_first_box))
}

fn starts_like_a_transport_stream(head: &[u8]) -> bool {
    let has_three_packets = |prefix_bytes: usize| {
        let period = prefix_bytes + PACKET_BYTES;
        (0..3).all(|packet| has_at(head, packet * period + prefix_bytes, SYNC_BYTE))
    };
    !may_be_text(head) && (has_three_packets(0) || has_three_packets(TIMESTAMP_BYTES))
}

/// Such a stream is a row of units, each behind a start code. One of the first is a parameter set.
fn starts_like_bare_h264_or_hevc(head: &[u8]) -> bool {
    const H264_PROFILES: [u8; 8] = [44, 66, 77, 88, 100, 110, 122, 244];
    const SEARCHED_BYTES: usize = 64;
    let is_parameter_set = |unit: &[u8]| match *unit {
        // HEVC's video parameter set.
        [0, 0, 1, 0x40, 0x01] => true,
        // H.264's sequence parameter set, at each priority that it may have.
        [0, 0, 1, 0x27 | 0x47 | 0x67, profile] => H264_PROFILES.contains(&profile),
        _ => false,
    };
    head.starts_with(b"\0\0\0\x01") && head.windows(5).take(SEARCHED_BYTES).any(is_parameter_set)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn containers_and_bare_streams_are_told_by_their_start() {
        assert!(starts_like_a_video(b"\0\0\0\x18ftypmp42"));
        assert!(starts_like_a_video(b"RIFF\0\0\0\0AVI LIST"));
        assert!(starts_like_a_video(b"\0\0\0\x01\x67\x64\0\x1f"));
        assert!(!starts_like_a_video(b"\0\0\0\x01\x67\x01\0\x1f"));
        assert!(!starts_like_a_video(b""));
    }

    #[test]
    fn a_transport_stream_is_told_with_and_without_timestamps() {
        for prefix_bytes in [0, TIMESTAMP_BYTES] {
            let mut packet = vec![0; prefix_bytes + PACKET_BYTES];
            packet[prefix_bytes] = b'G';
            assert!(starts_like_a_video(&packet.repeat(3)));
            assert!(!starts_like_a_video(&packet.repeat(2)));
        }
    }

    #[test]
    fn a_text_is_no_video_by_chance() {
        assert!(!starts_like_a_video(b"the wide world\n"));
        assert!(!starts_like_a_video(&[b'G'; 600]));
    }
}
