//! A tensor as text, laid out as NumPy's `print` does with its default options.

use super::{Element, ElementKind};

const LINE_WIDTH: usize = 75;
/// A tensor with more elements shows only the ends of each long axis.
const THRESHOLD: i64 = 1000;
const EDGE_ITEMS: i64 = 3;
const PRECISION: usize = 8;

pub fn text(element: Element, extents: &[i64], bytes: &[u8]) -> String {
    if bytes.is_empty() {
        return "[]".into();
    }
    let is_shortened = extents.iter().product::<i64>() > THRESHOLD;
    let is_cut = |extent: i64| is_shortened && extent > 2 * EDGE_ITEMS;
    let mut places = vec![0];
    for &extent in extents {
        let shown: Vec<i64> = match is_cut(extent) {
            true => (0..EDGE_ITEMS).chain(extent - EDGE_ITEMS..extent).collect(),
            false => (0..extent).collect(),
        };
        places = places.iter().flat_map(|place| shown.iter().map(move |index| place * extent + index)).collect();
    }
    let values = places.iter().map(|&place| &bytes[place as usize * element.size()..][..element.size()]);
    let words: Vec<String> = match element.kind {
        ElementKind::Float if extents.is_empty() => return lone_float(element, element.float(bytes)),
        ElementKind::Float => floats(element, &values.map(|value| element.float(value)).collect::<Vec<_>>()),
        ElementKind::Bool => values.map(|value| if value[0] == 0 { "False" } else { " True" }.into()).collect(),
        _ => values.map(|value| element.integer(value).to_string()).collect(),
    };
    if extents.is_empty() {
        return words[0].trim().into();
    }
    let width = words.iter().map(String::len).max().unwrap_or(0);
    let mut words = words.iter().map(|word| format!("{word:>width$}"));
    let axes: Vec<(i64, bool)> = extents.iter().map(|&extent| (extent, is_cut(extent))).collect();
    let mut out = String::new();
    nest(&mut out, &axes, 1, &mut words);
    out
}

fn nest(out: &mut String, axes: &[(i64, bool)], depth: usize, words: &mut dyn Iterator<Item = String>) {
    let ((extent, is_cut), inner) = (axes[0], &axes[1..]);
    let mut column = depth;
    out.push('[');
    for item in 0..if is_cut { 2 * EDGE_ITEMS + 1 } else { extent } {
        let is_gap = is_cut && item == EDGE_ITEMS;
        if !inner.is_empty() {
            if item > 0 {
                *out += &("\n".repeat(inner.len()) + &" ".repeat(depth));
            }
            if is_gap {
                *out += "..."
            } else {
                nest(out, inner, depth + 1, words)
            }
            continue;
        }
        let word = if is_gap { "...".into() } else { words.next().unwrap_or_default() };
        // Each enclosing bracket keeps a column free to close in.
        if item > 0 && column + 1 + word.len() > LINE_WIDTH - depth {
            out.truncate(out.trim_end().len());
            *out += &format!("\n{:depth$}", "");
            column = depth;
        } else if item > 0 {
            out.push(' ');
            column += 1;
        }
        *out += &word;
        column += word.len();
    }
    out.push(']');
}

/// The fewest digits that tell the value from its neighbours.
fn shortest(element: Element, value: f64, is_scientific: bool) -> String {
    match (element.bits, is_scientific) {
        (32, true) => format!("{:e}", value as f32),
        (32, false) => format!("{}", value as f32),
        (_, true) => format!("{value:e}"),
        (_, false) => format!("{value}"),
    }
}

/// The digits before the point, those after it, and the exponent.
fn split(number: &str) -> (&str, &str, i32) {
    let (digits, exponent) = number.split_once('e').unwrap_or((number, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    (whole, fraction, exponent.parse().unwrap_or(0))
}

fn exponent_text(exponent: i32, width: usize) -> String {
    format!("e{}{:0width$}", if exponent < 0 { '-' } else { '+' }, exponent.abs())
}

fn lone_float(element: Element, value: f64) -> String {
    let limit = if element.bits == 32 { 1e6 } else { 1e16 };
    if !value.is_finite() {
        value.to_string().to_lowercase()
    } else if value == 0.0 || (1e-4..limit).contains(&value.abs()) {
        shortest(element, value, false) + if value.fract() == 0.0 { ".0" } else { "" }
    } else {
        let number = shortest(element, value, true);
        number.split('e').next().unwrap_or_default().to_owned() + &exponent_text(split(&number).2, 2)
    }
}

/// Words whose points line up once they are aligned to the right.
fn floats(element: Element, values: &[f64]) -> Vec<String> {
    let narrow = |value: f64| if element.bits == 32 { f64::from(value as f32) } else { value };
    let sizes = values.iter().filter(|value| value.is_finite() && **value != 0.0).map(|value| value.abs());
    let (least, most) = sizes.fold((f64::INFINITY, 0.0_f64), |(least, most), size| (least.min(size), most.max(size)));
    let limit = if element.bits == 32 { 1e6 } else { 1e8 };
    let is_scientific = most >= limit || least < narrow(1e-4) || narrow(most / least) > 1e3;
    let digits = |value: f64| match shortest(element, value, is_scientific) {
        number if split(&number).1.len() <= PRECISION => number,
        _ if is_scientific => format!("{value:.PRECISION$e}"),
        _ => format!("{value:.PRECISION$}"),
    };
    let numbers: Vec<String> = values.iter().filter(|value| value.is_finite()).map(|&value| digits(value)).collect();
    let places = numbers.iter().map(|number| split(number).1.trim_end_matches('0').len()).max().unwrap_or(0);
    let exponent_width = numbers.iter().map(|number| split(number).2.abs().to_string().len()).fold(2, usize::max);
    let word = |&value: &f64| {
        if !value.is_finite() {
            value.to_string().to_lowercase()
        } else if is_scientific {
            let number = format!("{value:.places$e}");
            let (whole, fraction, exponent) = split(&number);
            format!("{whole}.{fraction}{}", exponent_text(exponent, exponent_width))
        } else {
            let number = digits(value);
            let (whole, fraction, _) = split(&number);
            format!("{whole}.{:<places$}", fraction.trim_end_matches('0'))
        }
    };
    values.iter().map(word).collect()
}
