//! Tests of the real binary and of the public API.
#![cfg(any(target_os = "linux", windows))]
// What only the tests for Linux use.
#![cfg_attr(windows, allow(unused))]

#[cfg(unix)]
mod any_gpu;
mod bad_input;
mod bf16;
mod blur;
mod blur_animation;
mod blur_lists;
mod blur_looks;
mod blur_people;
mod blur_transparency;
mod blur_video;
mod blur_video_leaks;
mod blur_video_sound;
mod boxes;
mod callers;
mod chips_on_card;
mod clips;
mod cluster;
mod crops;
mod cuts;
mod downloads;
mod driver;
mod edited_rows;
mod embedding;
mod encoder_commands;
mod encoders;
mod engine;
mod export;
mod faults;
mod folders;
mod formats;
mod frames;
mod help;
mod identify;
mod identify_rows;
mod jobs;
mod library;
mod live;
mod model_store;
mod models;
mod onnx;
mod output;
mod overwriting;
mod people_folders;
mod pictures;
mod pipeline;
mod proxies;
mod recognition;
#[path = "../released/mod.rs"]
mod released;
mod reports;
mod resumed_pictures;
mod retrying;
mod screen;
mod scrfd;
mod serve;
mod shortages;
#[cfg(unix)]
mod stream_servers;
#[cfg(unix)]
mod streams;
mod support;
mod update;
mod uploads;
mod video;
mod video_colors;
#[cfg(windows)]
mod windows;
mod xmp;
mod xmp_merging;
mod yunet;
