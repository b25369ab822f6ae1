// Panics whose message is hard to find. The input's first letter chooses one.
fn main() {
    let input = std::fs::read(std::env::args().nth(1).unwrap()).unwrap();
    let flood = "a line of noise\n".repeat(40000);
    match input[0] {
        b'l' => assert_eq!(vec![1u8; 200000], input),
        b'b' => {
            eprint!("{}", flood);
            panic!("between floods\n{}", flood)
        }
        b'q' => {
            std::panic::set_hook(Box::new(|_| {}));
            panic!("unheard")
        }
        _ => std::process::exit(1),
    }
}
