mod numerics;

fn main() -> Result<(), String> {
    let mut to = [4.0, 4.0, 0.0];
    numerics::blend(&[0.0, 4.0, 8.0], &mut to, 0.25)?;
    println!("kernel: {to:?}");

    let x = [[1.0, 2.0, 3.0]];
    println!("tensor: {:?}", numerics::layer(&x, &[[1.0, -1.0], [1.0, -1.0], [2.0, 0.0]])?);

    // A fault is an error, and the program lives on.
    if let Err(message) = numerics::layer(&x, &x) {
        println!("wrong shape: {message}");
    }
    Ok(())
}
