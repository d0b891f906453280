//! What wgpu would panic on comes back as an error.

use std::sync::atomic::AtomicBool;

use faceloc_tensor::testing::{self, Case};
use faceloc_tensor::{ErrorKind, Graph, Program, RunOptions};

use super::subject::{IN_F32, adapter, card_on, load};
use crate::driver::ReadOnly;
use crate::queue::GpuProgram;

fn small_graph() -> Graph {
    testing::network(&[(3, 1, 1, 0)], 1)
}

#[test]
fn a_device_that_is_lost_while_threads_use_it_fails_for_each_of_them() {
    let connection = adapter().connect_anew().unwrap();
    let card = card_on(connection, None);
    let program = GpuProgram::load(&card, &small_graph(), IN_F32).unwrap();
    let case = Case::new(6, 6, 0);
    let run = || program.run(&[case.job(); 4], RunOptions::ALL_CELLS);
    let cells = run().unwrap()[0].len();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let error = loop {
                    match run() {
                        Ok(all) => assert!(all.iter().all(|found| found.len() == cells)),
                        Err(error) => break error,
                    }
                };
                assert_eq!(error.kind, ErrorKind::Failed, "{error}");
            });
        }
        let is_served = run().is_ok();
        connection.device.as_core().unwrap().destroy();
        assert!(is_served);
    });
    assert!(GpuProgram::load(&card, &small_graph(), IN_F32).is_err());
    assert_eq!(
        load(&small_graph(), IN_F32)
            .run(&[case.job()], RunOptions::ALL_CELLS)
            .unwrap()[0]
            .len(),
        cells
    );
}

#[test]
fn a_shader_that_does_not_compile_is_an_error_and_spoils_nothing() {
    let connection = adapter().connect().unwrap();
    let error = connection
        .compile("broken.wgsl", "fn main() { nonsense(); }")
        .unwrap_err();
    assert!(
        error
            .reason
            .starts_with("the shader broken.wgsl does not compile"),
        "{error}"
    );
    connection.settle().unwrap();
}

#[test]
fn a_buffer_that_is_refused_is_an_error_and_spoils_nothing() {
    let connection = adapter().connect().unwrap();
    assert!(ReadOnly::new(connection, 1 << 50).is_err());
    connection.settle().unwrap();
}

#[test]
fn a_cancelled_run_ends_and_the_next_one_works() {
    let program = load(&small_graph(), IN_F32);
    let case = Case::new(30, 30, 0);
    let options = RunOptions {
        threshold: 0.0,
        cancel: Some(&AtomicBool::new(true)),
    };
    assert_eq!(
        program.run(&[case.job()], options).unwrap_err().kind,
        ErrorKind::Cancelled
    );
    assert!(!program.run(&[case.job()], RunOptions::ALL_CELLS).unwrap()[0].is_empty());
}
