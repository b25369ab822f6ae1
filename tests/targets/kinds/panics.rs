// The input's first letter chooses a panic, and its second what becomes of it.
use std::{env, fs, panic, process, thread};

#[inline(never)]
fn lookup(index: u8) -> u8 {
    [1, 2, 3][index as usize]
}

#[inline(never)]
fn header(data: &[u8]) -> u8 {
    let field = if data[0] == b'u' { *data.get(9).unwrap() } else { *data.get(8).unwrap() };
    field / 2
}

#[track_caller]
fn require(holds: bool) {
    assert!(holds, "first line\nsecond line");
}

#[inline(never)]
fn decode(data: &[u8]) -> u8 {
    require(data[0] != b'r');
    require(data[0] != b's');
    match data[0] {
        b'i' => lookup(data[2]),
        b'I' => lookup(data[2] / 2) / 2,
        b'u' | b'v' => header(data),
        _ => 0,
    }
}

fn main() {
    let data = fs::read(env::args().nth(1).unwrap()).unwrap();
    if env::args().nth(2).is_some() {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            print(info);
            process::abort();
        }));
    }
    match data.get(1) {
        Some(b'c') => process::exit(panic::catch_unwind(|| decode(&data)).is_err() as i32),
        Some(b't') => println!("{}", thread::spawn(move || decode(&data)).join().unwrap()),
        Some(b'r') => {
            if let Err(payload) = panic::catch_unwind(|| decode(&data)) {
                panic::resume_unwind(payload)
            }
        }
        Some(b'u') => println!("{}", decode(&data)),
        _ => {}
    }
}
