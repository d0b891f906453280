//! Cuts end tracks and are marked in rows. Other sudden changes are no cuts.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::clips::*;
use crate::support::*;

/// Two people in turn, in the same place before the same gray wall, for six frames each at 10 a second.
fn two_people(folder: &Path, name: &str) {
    fs::copy(fixture("face.png"), folder.join("first.png")).unwrap();
    fs::copy(
        root().join("samples/grace_hopper.jpg"),
        folder.join("second.jpg"),
    )
    .unwrap();
    let shot = "scale=105:112,setsar=1,pad=256:128:76:8:gray,format=gray,format=yuv420p";
    let graph = format!("[0]{shot},split[a][c];[1]crop=250:266:140:90,{shot}[b];[a][b][c]concat=3");
    let inputs =
        "-loop 1 -framerate 10 -t 0.6 -i first.png -loop 1 -framerate 10 -t 0.6 -i second.jpg";
    ffmpeg(
        folder,
        &format!("{inputs} -filter_complex {graph} {} {name}", every_frame()),
    );
}

fn cut_frames(rows: &[Value]) -> Vec<u64> {
    let marked = rows.iter().filter(|row| row.get("cut").is_some());
    marked
        .inspect(|row| assert_eq!(row["cut"], true))
        .map(|row| row["frame"].as_u64().unwrap())
        .collect()
}

fn tracks(rows: &[Value]) -> Vec<u64> {
    rows.iter()
        .map(|row| {
            row["faces"][0]["track"]
                .as_u64()
                .unwrap_or_else(|| panic!("{row}"))
        })
        .collect()
}

#[test]
fn a_track_ends_at_a_cut_which_the_next_row_marks() {
    let folder = empty_folder();
    two_people(folder.path(), "a.mp4");
    let rows = run_in(&folder, "detect a.mp4").expect(0).rows();
    assert_eq!(cut_frames(&rows), [6, 12]);
    assert_eq!(tracks(&rows), [[0; 6], [1; 6], [2; 6]].concat());

    let rows = run_in(&folder, "detect a.mp4 --every 0.5").expect(0).rows();
    assert_eq!(cut_frames(&rows), [10, 15]);
    assert_eq!(tracks(&rows), [0, 0, 1, 2]);

    // The two frames look alike, but the person between them was another.
    let rows = run_in(&folder, "detect a.mp4 --every 1.5").expect(0).rows();
    assert_eq!(cut_frames(&rows), [15]);
    assert_eq!(tracks(&rows), [0, 1]);
}

#[test]
fn a_live_row_marks_a_cut_among_the_frames_that_were_dropped() {
    let folder = empty_folder();
    two_people(folder.path(), "a.mp4");
    for flags in ["", "--every 0.5"] {
        let rows = run_in(&folder, &format!("detect --live a.mp4 {flags}"))
            .expect(0)
            .rows();
        let shot = |row: &Value| row["frame"].as_u64().unwrap() / 6;
        for (pair, numbers) in rows.windows(2).zip(tracks(&rows).windows(2)) {
            let is_cut = shot(&pair[0]) != shot(&pair[1]);
            assert_eq!(pair[1]["cut"] == true, is_cut, "{rows:?}");
            assert_eq!(numbers[0] != numbers[1], is_cut, "{rows:?}");
        }
    }
}

#[test]
fn a_resumed_run_has_the_cuts_of_an_unbroken_one() {
    let folder = empty_folder();
    two_people(folder.path(), "a.mp4");
    for (flags, stops) in [("", [6, 7, 13]), ("--every 0.5 --smooth", [1, 2, 3])] {
        let file = folder.path().join("rows");
        fs::write(&file, "").unwrap();
        let resume =
            || run_in(&folder, &format!("detect a.mp4 -o rows --resume {flags}")).expect(0);
        resume();
        let whole = fs::read_to_string(&file).unwrap();
        assert_eq!(cut_frames(&rows_in(&file)).len(), 2);
        for rows in stops {
            fs::write(
                &file,
                whole.split_inclusive('\n').take(rows).collect::<String>(),
            )
            .unwrap();
            resume();
            assert_eq!(fs::read_to_string(&file).unwrap(), whole, "{flags} {rows}");
        }
    }
}

/// The cuts among the first 25 frames of a photo that goes through `filters`, as far as a row for every sixth tells.
fn cuts_of_photo(filters: &str) -> Vec<u64> {
    let folder = empty_folder();
    fs::copy(
        root().join("samples/astronaut.jpg"),
        folder.path().join("a.jpg"),
    )
    .unwrap();
    ffmpeg(
        folder.path(),
        &format!("-loop 1 -i a.jpg -frames:v 25 -vf {filters},scale=192:128,setsar=1 a.mp4"),
    );
    cut_frames(
        &run_in(&folder, "detect a.mp4 --every 0.24")
            .expect(0)
            .rows(),
    )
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
