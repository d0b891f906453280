//! Cuts end tracks and are marked in rows. Other sudden changes are no cuts.

use serde_json::Value;
use tempfile::TempDir;

use crate::clips::*;
use crate::support::*;

const FRAMES_IN_SHOT: u64 = 6;

/// A folder with `a.mp4`, which shows one person, another, and the first again. They are at the
/// same place before the same gray wall, for six frames each at 10 a second.
fn two_people() -> TempDir {
    let folder = folder_of(&["first.png"]);
    folder.put("second.jpg", root().join("samples/grace_hopper.jpg"));
    let still = "-loop 1 -framerate 10 -t 0.6";
    let inputs = format!("{still} -i first.png {still} -i second.jpg");
    let shot = "scale=105:112,setsar=1,pad=256:128:76:8:gray,format=gray,format=yuv420p";
    let graph = format!("[0]{shot},split[a][c];[1]crop=250:266:140:90,{shot}[b];[a][b][c]concat=3");
    let output = format!("{} a.mp4", every_frame());
    folder.ffmpeg(&format!("{inputs} -filter_complex {graph} {output}"));
    folder
}

/// The frames whose rows are marked as cuts. No other row has that field.
fn cut_frames(rows: &[Value]) -> Vec<u64> {
    let mut frames = Vec::new();
    for row in rows.iter().filter(|row| row.get("cut").is_some()) {
        assert_eq!(row["cut"], true);
        frames.push(row["frame"].as_u64().unwrap());
    }
    frames
}

fn track(row: &Value) -> u64 {
    let track = row["faces"][0]["track"].as_u64();
    track.unwrap_or_else(|| panic!("{row}"))
}

fn tracks(rows: &[Value]) -> Vec<u64> {
    rows.iter().map(track).collect()
}

#[test]
fn a_track_ends_at_a_cut_which_the_next_row_marks() {
    let folder = two_people();
    let rows = folder.rows_of("a.mp4");
    assert_eq!(cut_frames(&rows), [6, 12]);
    assert_eq!(tracks(&rows), [[0; 6], [1; 6], [2; 6]].concat());

    let rows = folder.rows_of("a.mp4 --every 0.5");
    assert_eq!(cut_frames(&rows), [10, 15]);
    assert_eq!(tracks(&rows), [0, 0, 1, 2]);

    // The two frames look alike, but the person between them was another.
    let rows = folder.rows_of("a.mp4 --every 1.5");
    assert_eq!(cut_frames(&rows), [15]);
    assert_eq!(tracks(&rows), [0, 1]);
}

#[test]
fn a_live_row_marks_a_cut_among_the_frames_that_were_dropped() {
    let folder = two_people();
    let shot = |row: &Value| row["frame"].as_u64().unwrap() / FRAMES_IN_SHOT;
    for flags in ["", "--every 0.5"] {
        let rows = folder.rows_of(&format!("--live a.mp4 {flags}"));
        assert!(rows.iter().all(|row| row["faces"][0]["track"].is_u64()));
        for (before, row) in rows.iter().zip(&rows[1..]) {
            let is_cut = shot(before) != shot(row);
            assert_eq!(row["cut"] == true, is_cut, "{rows:?}");
            assert_eq!(track(before) != track(row), is_cut, "{rows:?}");
        }
    }
}

#[test]
fn a_resumed_run_has_the_cuts_of_an_unbroken_one() {
    let folder = two_people();
    for (flags, stops) in [("", [6, 7, 13]), ("--every 0.5 --smooth", [1, 2, 3])] {
        let resume = || folder.run(&format!("detect a.mp4 -o rows --resume {flags}"));
        folder.write("rows", "");
        resume().expect(0);
        let whole = folder.text("rows");
        assert_eq!(cut_frames(&folder.rows("rows")).len(), 2);
        for row_count in stops {
            folder.write("rows", first_lines(&whole, row_count));
            resume().expect(0);
            assert_eq!(folder.text("rows"), whole, "{flags} {row_count}");
        }
    }
}

/// The cuts in 25 frames of a photo that goes through `filters`. Only every sixth frame has a row.
fn cuts_of_photo(filters: &str) -> Vec<u64> {
    let folder = empty_folder();
    folder.put("a.jpg", root().join("samples/astronaut.jpg"));
    let filters = format!("{filters},scale=192:128,setsar=1");
    folder.ffmpeg(&format!(
        "-loop 1 -i a.jpg -frames:v 25 -vf {filters} a.mp4"
    ));
    cut_frames(&folder.rows_of("a.mp4 --every 0.24"))
}

#[test]
fn flashes_fades_pans_and_captions_are_no_cuts() {
    for filters in [
        "eq=brightness=0.4:enable='eq(n,8)'",
        "eq=brightness=1:enable='between(n,8,10)'",
        "eq=brightness=-0.2:enable='gte(n,8)'",
        "fade=out:3:6:enable='lt(n,12)',fade=in:12:6:enable='gte(n,12)'",
        "crop=240:160:x='clip(40*(n-8),0,270)':y='clip(10*(n-8),60,200)'",
        "swaprect=w/2:h/6:0:5*h/6:w/2:5*h/6:enable='gte(n,8)'",
    ] {
        assert_eq!(cuts_of_photo(filters), [0; 0], "{filters}");
    }
}

#[test]
fn a_brighter_shot_a_blank_one_and_one_after_a_fade_are_cuts() {
    let other_shot = "vflip=enable='gte(n,12)'";
    for filters in [
        format!("{other_shot},eq=brightness=0.3:enable='gte(n,12)'"),
        "drawbox=color=blue:t=fill:enable='gte(n,12)'".into(),
        format!("{other_shot},fade=out:3:6:enable='lt(n,12)'"),
    ] {
        assert_eq!(cuts_of_photo(&filters), [12], "{filters}");
    }
}
