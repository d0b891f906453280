//! Where each input's copy goes. All are settled before the first is written, so that none can land on an input.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use faceloc_saving as saving;

use crate::args::BlurArgs;
use faceloc_formats::encode::Format;
use faceloc_saving::paths::{self, RealPath, case_folded, with_real_folder};
use faceloc_scan::{Input, Inputs};
use faceloc_video::{Container, is_animation};

pub struct Targets {
    /// For each input, its copy's full path or why it has none.
    places: HashMap<PathBuf, Result<PathBuf, String>>,
    /// The real path of `--output`, or of the folder that it is in.
    folder: PathBuf,
    is_one_file: bool,
}

/// An input, and its copy's path below the folder.
struct Copy {
    input: PathBuf,
    name: PathBuf,
    is_video: bool,
}

/// What is in the inputs.
#[derive(Default)]
struct Listing {
    copies: Vec<Copy>,
    /// The rest of the folders' contents, and why each is left out.
    left_out: Vec<(PathBuf, &'static str)>,
}

fn can_write(name: &Path, is_video: bool) -> bool {
    if is_video {
        Container::of(name).is_some()
    } else {
        Format::of(name).is_some()
    }
}

/// Whether `--output` names the copy itself, and not a folder.
fn is_one_file(BlurArgs { paths, output, .. }: &BlurArgs) -> Result<bool> {
    if output.is_dir() || output.to_string_lossy().ends_with(path::is_separator) {
        return Ok(false);
    }
    if matches!(&paths[..], [only] if !only.is_dir()) {
        return Ok(output.extension().is_some());
    }
    let names_a_picture = can_write(output, true) || can_write(output, false);
    ensure!(
        !names_a_picture,
        "{} cannot hold several copies; give a folder",
        output.display()
    );
    Ok(false)
}

impl Copy {
    /// It has the path below `top` that its input has below `root`, with an ending added if that format is not written.
    fn below(top: &Path, root: &Path, input: PathBuf, is_video: bool) -> Self {
        // A name that Windows reserves comes with the long form of its path.
        let below = input
            .strip_prefix(root)
            .ok()
            .or_else(|| input.strip_prefix(root.real().ok()?).ok());
        let mut name: PathBuf = top
            .iter()
            .chain(below.unwrap_or(Path::new("")))
            .map(paths::portable_name)
            .collect();
        if !can_write(&name, is_video) {
            name.add_extension(if is_video { "mp4" } else { "jpg" });
        }
        Self {
            input,
            name,
            is_video,
        }
    }

    fn name_as(&mut self, output: &Path) -> Result<()> {
        let formats = if self.is_video {
            ".mp4, .mov, .mkv, .webm or .avi"
        } else {
            ".jpg, .png, .webp or .tif"
        };
        let is_animation_as_video = Container::of(output).is_some() && is_animation(&self.input);
        ensure!(
            is_animation_as_video || can_write(output, self.is_video),
            "{}: give this copy an ending such as {formats}",
            output.display()
        );
        self.name = output.file_name().unwrap_or_default().into();
        Ok(())
    }
}

impl Targets {
    pub fn new(args: &BlurArgs, inputs: &Inputs) -> Result<Self> {
        ensure!(
            !inputs.reads_stdin(),
            "blur needs its files and folders on the command line"
        );
        ensure!(
            args.output.as_os_str() != "-",
            "blur writes files, and nothing to standard output"
        );
        let output = &args.output;
        let is_one_file = is_one_file(args)?;
        let full = with_real_folder(output).with_context(|| output.display().to_string())?;
        let folder = match is_one_file {
            true => full.parent().unwrap_or(&full).into(),
            false => full.real().unwrap_or(full),
        };
        let roots: Vec<PathBuf> = args
            .paths
            .iter()
            .filter(|path| path.is_dir())
            .filter_map(|path| path.real().ok())
            .collect();
        ensure!(
            !roots.contains(&folder),
            "{} holds the inputs; give the copies a folder of their own",
            output.display()
        );

        let folder_of_copies = if is_one_file { None } else { Some(&*folder) };
        let Listing {
            mut copies,
            left_out,
        } = Listing::of(&inputs.clone().without(folder_of_copies), roots.len() > 1);
        if let Some(only) = copies.first_mut().filter(|_| is_one_file) {
            only.name_as(output)?;
        }
        if copies.is_empty() {
            log::warn!("no photo or video is there to blur");
        }
        let places = settle(copies, &folder, &roots, args.overwrite)?;
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot make the folder {}", folder.display()))?;
        for (path, reason) in left_out {
            if !path.real().is_ok_and(|real| real == folder) {
                log::warn!("{}: {reason}, and gets no copy", path.display());
            }
        }
        Ok(Self {
            places,
            folder,
            is_one_file,
        })
    }

    /// The folder of the copies, unless there is only one.
    pub fn folder(&self) -> Option<&Path> {
        Some(&*self.folder).filter(|_| !self.is_one_file)
    }

    pub fn of(&self, input: &Path) -> Result<&Path> {
        let place = self
            .places
            .get(input)
            .context("it has appeared since the run began")?;
        place.as_deref().map_err(|refusal| anyhow!("{refusal}"))
    }

    /// Removes what runs that were stopped have left among the copies.
    pub fn clear_unfinished(&self) {
        if self.is_one_file {
            saving::clear_folder(&self.folder)
        } else {
            saving::clear_tree(&self.folder)
        }
    }
}

impl Listing {
    /// With `names_folders`, the copies of each named folder go into a folder of its name.
    fn of(inputs: &Inputs, names_folders: bool) -> Self {
        let mut listing = Self::default();
        for root in inputs.paths() {
            let own_name = || {
                PathBuf::from(
                    with_real_folder(root)
                        .ok()
                        .as_deref()
                        .and_then(Path::file_name)
                        .unwrap_or_default(),
                )
            };
            let top = if names_folders || !root.is_dir() {
                own_name()
            } else {
                PathBuf::new()
            };
            listing.add(inputs.only(root), root, &top);
        }
        listing
    }

    fn add(&mut self, inputs: Inputs, root: &Path, top: &Path) {
        // The walk says nothing of what it passes over.
        let mut not_met = BTreeSet::new();
        for input in inputs.walk().all() {
            let (Input::Image(path)
            | Input::Video(path)
            | Input::Unreadable(path, _)
            | Input::Folder(path)
            | Input::Other(path)) = &input;
            not_met.remove(path);
            match input {
                Input::Image(input) => self.copies.push(Copy::below(top, root, input, false)),
                Input::Video(input) => self.copies.push(Copy::below(top, root, input, true)),
                Input::Other(path) => self
                    .left_out
                    .push((path, "this is no photo or video that faceloc reads")),
                Input::Folder(folder) => {
                    let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
                    not_met.extend(
                        entries.map(|entry| paths::entry_path(&folder, &entry.file_name())),
                    );
                }
                // The search reports it.
                Input::Unreadable(..) => {}
            }
        }
        let passed_over = |path: PathBuf| {
            let reason = if path.is_symlink() {
                "this link is not followed"
            } else {
                "this is hidden, or the system's own"
            };
            (path, reason)
        };
        self.left_out.extend(not_met.into_iter().map(passed_over));
    }
}

/// Fails if any copy would replace an input.
fn settle(
    copies: Vec<Copy>,
    folder: &Path,
    roots: &[PathBuf],
    overwrite: bool,
) -> Result<HashMap<PathBuf, Result<PathBuf, String>>> {
    let names_of = |path: &Path| [with_real_folder(path), path.real()].into_iter().flatten();
    let inputs: HashSet<PathBuf> = copies
        .iter()
        .flat_map(|copy| names_of(&copy.input))
        .collect();
    let mut places = HashMap::new();
    let mut taken = HashSet::new();
    for Copy { input, name, .. } in copies {
        let target = folder.join(&name);
        let shown = target.display();
        ensure!(
            !names_of(&target).any(|name| inputs.contains(&name)),
            "{shown} is an input, and is never written over"
        );
        if places.contains_key(&input) {
            continue;
        }
        let exists = fs::symlink_metadata(&target).is_ok();
        let is_among_inputs =
            || names_of(&target).any(|name| roots.iter().any(|root| name.starts_with(root)));
        let place = if !taken.insert(case_folded(&name)) {
            Err(format!(
                "another input's copy is {shown}; blur their folders instead"
            ))
        } else if exists && is_among_inputs() {
            Err(format!(
                "{shown} is there already, within a folder of inputs, where nothing is replaced"
            ))
        } else if exists && !overwrite {
            Err(format!("{shown} is there already; --overwrite replaces it"))
        } else {
            Ok(target)
        };
        places.insert(input, place);
    }
    Ok(places)
}
