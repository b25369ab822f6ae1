// Each function asks the standard library for too much, and so panics there.
use std::collections::VecDeque;
use std::hint::black_box;

#[inline(never)]
fn bytes(count: usize) {
    let mut all = vec![1u8];
    all.reserve(count);
    black_box(all);
}

#[inline(never)]
fn text(count: usize) {
    let mut all = String::from("a");
    all.reserve(count);
    black_box(all);
}

#[inline(never)]
fn rule(count: usize) {
    black_box("--".repeat(count));
}

#[inline(never)]
fn queue(count: usize) {
    let mut all = VecDeque::from(vec![1u8]);
    all.reserve(count);
    black_box(all);
}

fn main() {
    let input = std::fs::read(std::env::args().nth(1).unwrap()).unwrap();
    let count = usize::MAX - input[1] as usize;
    match input[0] {
        b'a' => bytes(count),
        b'b' => text(count),
        b'c' => rule(count),
        _ => queue(count),
    }
}
