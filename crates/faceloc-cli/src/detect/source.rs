//! What the arguments say is to be searched.

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};
use faceloc_saving::paths::is_dash;
use faceloc_scan::{Inputs, PictureInputs, Videos};
use faceloc_video::{LiveSource, check_ffmpeg};

use crate::args::DetectArgs;

pub enum Source {
    Files(Inputs),
    PipedImage,
    Live(LiveSource),
}

impl Source {
    pub fn of(args: &DetectArgs) -> Result<Self> {
        if args.live {
            let certificate = args.certificate.as_deref();
            return Ok(Self::Live(LiveSource::new(&args.paths, certificate)?));
        }
        if args.stdin {
            check_piped_image(args)?;
            return Ok(Self::PipedImage);
        }
        files(args).map(Self::Files)
    }

    pub fn picture_inputs(&self) -> PictureInputs<'_> {
        match self {
            Self::Files(inputs) => PictureInputs::Files(inputs),
            Self::PipedImage => PictureInputs::PipedImage,
            Self::Live(_) => PictureInputs::Live,
        }
    }
}

fn check_piped_image(args: &DetectArgs) -> Result<()> {
    ensure!(
        args.paths.iter().all(|path| is_dash(path)),
        "--stdin reads its image from standard input, and takes no path"
    );
    ensure!(
        !io::stdin().is_terminal(),
        "--stdin needs an image on standard input, as in `faceloc detect --stdin < photo.jpg`"
    );
    Ok(())
}

fn files(args: &DetectArgs) -> Result<Inputs> {
    let mut paths = args.paths.clone();
    if paths.is_empty() {
        ensure!(
            !io::stdin().is_terminal(),
            "give files or folders to search; see `faceloc detect --help`"
        );
        paths.push("-".into());
    }
    let videos = if args.video {
        check_ffmpeg()?;
        Videos::All
    } else {
        Videos::Named
    };
    let separator = if args.null { b'\0' } else { b'\n' };
    Ok(Inputs::new(paths, videos)
        .separated_by(separator)
        .without_pictures_in(args.picture_options().folders()))
}
