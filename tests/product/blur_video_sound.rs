//! The sound of a video's copy: all that was heard is kept, and nothing that was cut or muted.

use tempfile::TempDir;

use crate::clips::*;
use crate::support::*;

/// The loudness of each tenth of a second of a file's sound, from 0 to 1. That includes what an
/// edit list would skip.
fn loudness(folder: &TempDir, name: &str) -> Vec<f32> {
    let has_edit_lists = name.ends_with("mp4") || name.ends_with("mov");
    let options = if has_edit_lists {
        "-ignore_editlist 1"
    } else {
        ""
    };
    let bytes = folder.ffmpeg(&format!("{options} -i {name} -f f32le -ac 1 -ar 8000 -"));
    let (samples, _) = bytes.as_chunks();
    let peak = |tenth: &[[u8; 4]]| {
        let magnitudes = tenth.iter().map(|&sample| f32::from_le_bytes(sample).abs());
        magnitudes.fold(0.0, f32::max)
    };
    samples.chunks(800).map(peak).collect()
}

/// A file's sound is a quiet hum, with loud beeps in the parts that are to be cut.
fn has_beep(levels: &[f32]) -> bool {
    levels.iter().any(|&level| level > 0.6)
}

fn has_only_hum(levels: &[f32]) -> bool {
    levels.iter().all(|&level| level < 0.3)
}

/// Where the last box with this name starts in a part of a MOV. Its length comes before its name.
fn last_box(bytes: &[u8], name: &[u8; 4]) -> usize {
    bytes.windows(4).rposition(|word| word == name).unwrap() - 4
}

fn number_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_be_bytes(bytes[at..at + 4].try_into().unwrap())
}

/// Gives both tracks of a MOV, whose index is at its end, an edit list that plays only these
/// seconds.
fn keep_only(folder: &TempDir, name: &str, kept_seconds: &[[u32; 2]]) {
    const TIMESCALE_AT: usize = 20;
    const ENTRY_COUNT_AT: usize = 12;
    const NORMAL_SPEED: u32 = 1 << 16;

    let mut bytes = folder.bytes(name);
    let movie_timescale = number_at(&bytes, last_box(&bytes, b"mvhd") + TIMESCALE_AT);
    let mut end_of_track = bytes.len();
    for _ in 0..2 {
        let [index, track, edits, list, media] = [b"moov", b"trak", b"edts", b"elst", b"mdhd"]
            .map(|name| last_box(&bytes[..end_of_track], name));
        let timescale = number_at(&bytes, media + TIMESCALE_AT);
        let mut numbers = vec![kept_seconds.len() as u32];
        for [start, end] in kept_seconds {
            numbers.extend([
                (end - start) * movie_timescale,
                start * timescale,
                NORMAL_SPEED,
            ]);
        }
        let entries: Vec<u8> = numbers.into_iter().flat_map(u32::to_be_bytes).collect();

        let old_entries = list + ENTRY_COUNT_AT..list + number_at(&bytes, list) as usize;
        for grown_box in [index, track, edits, list] {
            let len = number_at(&bytes, grown_box) as usize + entries.len() - old_entries.len();
            bytes[grown_box..][..4].copy_from_slice(&(len as u32).to_be_bytes());
        }
        bytes.splice(old_entries, entries);
        end_of_track = track;
    }
    folder.write(name, bytes);
}

#[test]
fn sound_that_an_edit_list_has_cut_is_in_no_copy() {
    let folder = empty_folder();
    for (name, cut_second, codec, endings) in [
        ("start.mov", 0, "aac", "mp4 mkv ts"),
        ("end.mov", 2, "aac", "mkv"),
        ("middle.mov", 1, "aac", "mov mkv flv avi"),
        ("raw.mov", 1, "pcm_s16le", "mov"),
    ] {
        // Of three seconds one is cut, which has a beep just inside each of its ends.
        let is_beep = format!("between(t-{cut_second},0.08,0.2)+between(t-{cut_second},0.8,0.92)");
        let sound = format!("aevalsrc='sin(3000*t)*(0.1+0.7*({is_beep}))':s=48000:d=3");
        let inputs = format!("-f lavfi -i color=gray:64x64:r=5:d=3 -f lavfi -i {sound}");
        folder.ffmpeg(&format!("{inputs} -bf 0 -c:a {codec} {name}"));
        let mut kept_seconds = vec![[0, cut_second], [cut_second + 1, 3]];
        kept_seconds.retain(|[start, end]| start < end);
        keep_only(&folder, name, &kept_seconds);
        assert!(has_beep(&loudness(&folder, name)));

        for ending in endings.split(' ') {
            let copy = format!("{name}.{ending}");
            let ran = folder.blur(&format!("{name} -o {copy}"));
            ran.expect(0).says(&["no face is found"]);
            let levels = loudness(&folder, &copy);
            assert!((20..=22).contains(&levels.len()), "{copy}: {levels:?}");
            assert!(has_only_hum(&levels), "{copy}: {levels:?}");
            let has_no_gap = levels[1..19].iter().all(|&level| level > 0.05);
            assert!(has_no_gap, "{copy}: {levels:?}");
            assert_eq!(folder.frame_times(&copy).len(), 10, "{copy}");
        }
    }
}

#[test]
fn the_cut_start_of_a_fragmented_mp4_is_not_in_the_copy() {
    let folder = empty_folder();
    let sound = "aevalsrc='sin(3000*t)*(0.1+0.7*lt(t,0.9))':d=2";
    let inputs = format!("-f lavfi -i color=gray:64x64:r=5:d=2 -f lavfi -i {sound}");
    folder.ffmpeg(&format!("{inputs} -bf 0 long.mp4"));
    folder.ffmpeg("-ss 1 -i long.mp4 -c copy -movflags frag_keyframe+delay_moov a.mp4");
    assert!(has_beep(&loudness(&folder, "a.mp4")));

    folder.blur("a.mp4 -o b.mkv").expect(0);
    let levels = loudness(&folder, "b.mkv");
    assert!((10..=11).contains(&levels.len()), "{levels:?}");
    assert!(has_only_hum(&levels), "{levels:?}");
    assert_eq!(folder.frame_times("b.mkv").len(), 5);
}

#[test]
fn sound_tracks_keep_their_languages_and_one_that_cannot_be_read_is_named() {
    let folder = empty_folder();
    let three_tracks = "-map 2 -map 2 -c:a aac -c:a:0 alac -c:a:2 pcm_s16le";
    let labels = "-metadata:s:a:1 language=spa -metadata:s:a:2 language=fra \
                  -metadata:s:a:1 title=Secret";
    let output = format!("{three_tracks} {labels} a.mov");
    folder.make(Clip::of(3).without_face(), &output);
    // The first track now says that it has an iPhone's spatial sound.
    let mut bytes = folder.bytes("a.mov");
    while let Some(at) = find(&bytes, b"alac") {
        bytes[at..at + 4].copy_from_slice(b"apac");
    }
    folder.write("a.mov", bytes);

    for name in ["b.mp4", "b.ts"] {
        let ran = folder.blur(&format!("a.mov -o {name}"));
        ran.expect(0).says(&["sound track 1", "left out"]);
        let [_video, first, second] = &folder.streams(name)[..] else {
            panic!("{name} has other tracks")
        };
        assert_eq!(first["tags"]["language"], "spa");
        assert_eq!(first["codec_name"], "aac");
        assert_eq!(second["tags"]["language"], "fra");
        assert_eq!(second["codec_type"], "audio");
        assert!(!folder.tags(name).to_string().contains("Secret"));
    }
    assert_eq!(folder.sound_hash("a.mov", 1), folder.sound_hash("b.mp4", 0));
}

#[test]
fn muted_sound_is_left_out_and_a_second_language_is_kept() {
    // Where a track's header has these fields of two bytes, from the start of its box.
    const FLAGS: usize = 10;
    const GROUP: usize = 42;
    const VOLUME: usize = 44;

    let folder = empty_folder();
    let two_tracks = "-map 2 -disposition:a:0 default -disposition:a:1 0";
    let two_languages =
        format!("{two_tracks} -metadata:s:a:0 language=eng -metadata:s:a:1 language=fra");
    for (options, zeroed_field, kept_count, warning) in [
        ("", VOLUME, 0, Some("sound track 1 is muted")),
        ("", FLAGS, 0, Some("sound track 1 is muted")),
        (two_tracks, GROUP, 1, Some("sound track 2 is muted")),
        (two_tracks, FLAGS, 2, None),
        (&two_languages, GROUP, 2, None),
    ] {
        folder.make(Clip::of(2).without_face(), &format!("{options} a.mp4"));
        let mut bytes = folder.bytes("a.mp4");
        let field = last_box(&bytes, b"tkhd") + zeroed_field;
        bytes[field..field + 2].fill(0);
        folder.write("a.mp4", bytes);

        let messages = folder.blur("a.mp4 -o b.mp4 --overwrite").expect(0).err;
        match warning {
            Some(warning) => assert!(messages.contains(warning), "{messages}"),
            None => assert!(!messages.contains("muted"), "{messages}"),
        }
        let track_count = folder.streams("b.mp4").len();
        assert_eq!(track_count, 1 + kept_count, "{options} {zeroed_field}");
    }
}
