//! Random programs against a direct evaluation.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::printed;

const FUNCTIONS: &str = "
struct Pair { var left; var right; }
def sum(Pair pair) { return pair.left + pair.right; }
def flipped(a) { return transpose(a); }
def mix(a, b) { return flipped(flipped(a) * flipped(b)) + a; }
def show(a) { print(a); }
";

#[derive(Clone, Debug)]
struct Tensor {
    shape: Vec<usize>,
    elements: Vec<f64>,
}

impl Tensor {
    fn new(shape: &[usize], seed: usize) -> Tensor {
        let elements = (0..shape.iter().product()).map(|at: usize| ((at + 1) * seed % 13) as f64 / 4.0).collect();
        Tensor { shape: shape.to_vec(), elements }
    }

    fn zip(&self, other: &Tensor, combine: fn(f64, f64) -> f64) -> Tensor {
        let elements = self.elements.iter().zip(&other.elements).map(|(&a, &b)| combine(a, b)).collect();
        Tensor { shape: self.shape.clone(), elements }
    }

    fn transposed(&self) -> Tensor {
        let source =
            |at| self.shape.iter().fold((0, at), |(from, at), extent| (from * extent + at % extent, at / extent));
        let elements = (0..self.elements.len()).map(|at| self.elements[source(at).0]).collect();
        Tensor { shape: self.shape.iter().rev().copied().collect(), elements }
    }

    fn rows(&self) -> impl Iterator<Item = Tensor> {
        let rows = self.elements.chunks(self.elements.len() / self.shape[0]);
        rows.map(|row| Tensor { shape: self.shape[1..].to_vec(), elements: row.to_vec() })
    }

    fn literal(&self) -> String {
        if self.shape.is_empty() {
            return self.elements[0].to_string();
        }
        format!("[{}]", self.rows().map(|row| row.literal()).collect::<Vec<_>>().join(", "))
    }

    fn printed(&self) -> String {
        match self.shape.len() {
            0 => format!("{:.6} ", self.elements[0]),
            rank => self.rows().map(|row| row.printed() + if rank > 1 { "\n" } else { "" }).collect(),
        }
    }
}

/// An operation, two numbers that choose its operands, and a shape for a new tensor.
type Step = (u8, usize, usize, Vec<usize>);

/// The program's text and its output.
fn evaluate(steps: &[Step]) -> (String, String) {
    let mut values = vec![Tensor::new(&[2, 3], 5)];
    let (mut text, mut output) = (format!("var v0 = {};\n", values[0].literal()), String::new());
    for (operation, first, second, shape) in steps {
        let a = first % values.len();
        let alike: Vec<_> = (0..values.len()).filter(|&at| values[at].shape == values[a].shape).collect();
        let (b, new) = (alike[second % alike.len()], values.len());
        let (x, y, fresh) = (&values[a], &values[b], Tensor::new(shape, *first));
        let (value, definition) = match operation {
            0 => (fresh.clone(), format!("= {}", fresh.literal())),
            1 => (x.zip(y, |x, y| x + y), format!("= v{a} + v{b}")),
            2 => (x.zip(y, |x, y| x * y), format!("= v{a} * v{b}")),
            3 => (x.transposed(), format!("= transpose(v{a})")),
            4 => (x.zip(y, |x, y| x * y + x), format!("= mix(v{a}, v{b})")),
            5 => {
                text += &format!("Pair p{new} = {{{0}, {0}}};\n", fresh.literal());
                (fresh.zip(&fresh, |x, y| x + y), format!("= sum(p{new})"))
            }
            _ => {
                let count = x.elements.len();
                let rows = (1..=count).filter(|rows| count % rows == 0).cycle().nth(*second).unwrap();
                (Tensor { shape: vec![rows, count / rows], ..x.clone() }, format!("<{rows}, {}> = v{a}", count / rows))
            }
        };
        text += &format!("var v{new} {definition};\n");
        if second % 3 == 0 || new == steps.len() {
            text += &format!("{}(v{new});\n", ["print", "show"][first % 2]);
            output += &value.printed();
        }
        values.push(value);
    }
    (format!("{FUNCTIONS}def main() {{\n{text}}}\n"), output)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_random_program_prints_its_value(steps in vec((0..7u8, 0..60usize, 0..60usize, vec(1..4usize, 0..4)), 1..14)) {
        let (program, output) = evaluate(&steps);
        prop_assert_eq!(&printed("", &program), &output, "{}", program);
        if steps.len() > 9 {
            prop_assert_eq!(crate::native::run(&program).out, output, "{}", program);
        }
    }
}
