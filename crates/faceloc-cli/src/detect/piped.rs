//! `--stdin`: one image from standard input.

use std::io::{self, BufRead, IsTerminal};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use faceloc::internal::pipeline::{self, MemoryBudget};
use faceloc_formats::starts_like_an_image;

use super::search::Searcher;
use super::{Failure, Origin, Row};
use faceloc_formats::starts_like_a_video;

pub fn check(paths: &[PathBuf]) -> Result<()> {
    ensure!(
        paths.iter().all(|path| path.as_os_str() == "-"),
        "--stdin reads its image from standard input, and takes no path"
    );
    ensure!(
        !io::stdin().is_terminal(),
        "--stdin needs an image on standard input, as in `faceloc detect --stdin < photo.jpg`"
    );
    Ok(())
}

pub fn search(searcher: &Searcher) -> Result<Row> {
    pipeline::quiet_decoder_panics();
    let origin = Origin {
        path: "-".into(),
        stamp: None,
    };
    let mut stdin = io::stdin().lock();
    let result = if stdin
        .fill_buf()
        .is_ok_and(|head| !starts_like_an_image(head) && starts_like_a_video(head))
    {
        Err(Failure::lasting(
            "this is a video; give its name, or `--live -` for a stream",
        ))
    } else {
        searcher.in_file(
            &origin.path,
            searcher.loader.open_reader(stdin, &origin.path),
            &MemoryBudget::for_workers(1),
        )?
    };
    Ok(Row {
        origin,
        moment: None,
        result,
    })
}
