// Panics, on the input's word.
use std::io::Read;

#[inline(never)]
fn index(bytes: &[u8]) -> u8 {
    bytes[100]
}

#[inline(never)]
fn unwrap(bytes: &[u8]) -> u8 {
    *bytes.get(100).unwrap()
}

fn main() {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input).unwrap();
    let status = match &input[..] {
        b"index" => index(&input),
        b"unwrap" => unwrap(&input),
        _ => 0,
    };
    std::process::exit(status.into());
}
