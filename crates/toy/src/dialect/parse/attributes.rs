//! Reading attributes: dictionaries and constants.

use std::rc::Rc;

use super::cursor::Cursor;
use crate::dialect::{Constant, Dense, Type, joined};
use crate::{Error, Result};

/// Every attribute that the dialect has.
#[derive(Default)]
pub struct Attributes {
    pub value: Option<Constant>,
    pub index: Option<usize>,
    pub callee: Option<Rc<str>>,
    pub sym_name: Option<Rc<str>>,
    pub function_type: Option<(Vec<Type>, Option<Type>)>,
    pub private: bool,
}

impl Cursor<'_> {
    /// An optional `<{…}>`.
    pub fn properties(&mut self, attributes: &mut Attributes) -> Result<()> {
        if self.eat("<") {
            self.dictionary(attributes)?;
            self.expect(">")?;
        }
        Ok(())
    }

    /// An optional `{…}`.
    pub fn dictionary(&mut self, attributes: &mut Attributes) -> Result<()> {
        if self.sees("{") {
            self.list("{", "}", |cursor| cursor.attribute(attributes))?;
        }
        Ok(())
    }

    fn attribute(&mut self, attributes: &mut Attributes) -> Result<()> {
        let name = self.advance();
        self.expect("=")?;
        match name.text.trim_matches('"') {
            "value" => attributes.value = Some(self.constant()?),
            "callee" => attributes.callee = Some(self.symbol()?),
            "sym_name" => attributes.sym_name = Some(self.string()?),
            "sym_visibility" => attributes.private = &*self.string()? != "public",
            "function_type" => attributes.function_type = Some(self.function_type()?),
            "index" => {
                attributes.index = Some(self.index()?);
                if self.eat(":") {
                    self.expect("i64")?;
                }
            }
            other => return Err(self.error_at(&name, format!("the toy dialect has no attribute '{other}'"))),
        }
        Ok(())
    }

    pub fn constant(&mut self) -> Result<Constant> {
        if self.sees("[") {
            Ok(Constant::Struct(self.list("[", "]", Self::constant)?.into()))
        } else {
            self.dense().map(Constant::Tensor)
        }
    }

    pub fn dense(&mut self) -> Result<Dense> {
        let at = self.here();
        self.expect_all(&["dense", "<"])?;
        let (mut elements, mut written_shape) = (Vec::new(), Vec::new());
        if self.peek().starts_with('"') {
            let message = "expected string containing hex digits starting with `0x`";
            elements = hexadecimal(&self.string()?).ok_or_else(|| Error::at(&at, message))?;
        } else if !self.sees(">") {
            written_shape = self.elements(&mut elements)?;
        }
        self.expect(">")?;
        let Type::Ranked(shape) = self.type_after(":")? else {
            return Err(Error::at(&at, "elements literal type must have static shape"));
        };
        if !written_shape.is_empty() && written_shape != shape.extents() {
            let (written, declared) = (joined(written_shape), joined(shape.extents()));
            let message =
                format!("inferred shape of elements literal ([{written}]) does not match type ([{declared}])");
            return Err(Error::at(&at, message));
        }
        if elements.len() != 1 && elements.len() as u64 != shape.count() {
            return Err(Error::at(
                &at,
                format!("parsed {} elements, but '{shape}' has {}", elements.len(), shape.count()),
            ));
        }
        Ok(Dense::new(shape, &elements))
    }

    /// Appends a float or nested lists of them, and gives their shape.
    fn elements(&mut self, elements: &mut Vec<f64>) -> Result<Vec<u64>> {
        if !self.sees("[") {
            elements.push(self.float()?);
            return Ok(Vec::new());
        }
        let at = self.here();
        let shapes = self.list("[", "]", |cursor| cursor.elements(elements))?;
        if shapes.windows(2).any(|pair| pair[0] != pair[1]) {
            return Err(Error::at(&at, "tensor literal is invalid; ranks are not consistent between elements"));
        }
        Ok(std::iter::once(shapes.len() as u64).chain(shapes.into_iter().take(1).flatten()).collect())
    }

    fn float(&mut self) -> Result<f64> {
        let negative = self.eat("-");
        let token = self.advance();
        let value = match token.text.strip_prefix("0x") {
            Some(bits) => u64::from_str_radix(bits, 16).ok().map(f64::from_bits),
            None => token.text.parse().ok().filter(|_| token.text.contains('.')),
        };
        let value = value.ok_or_else(|| self.error_at(&token, "expected floating-point elements"))?;
        Ok(if negative { -value } else { value })
    }
}

/// Floats as little-endian bytes.
fn hexadecimal(text: &str) -> Option<Vec<f64>> {
    let digits = text.strip_prefix("0x").filter(|digits| digits.len() % 16 == 0)?;
    let element = |start| u64::from_str_radix(digits.get(start..start + 16)?, 16).ok();
    (0..digits.len()).step_by(16).map(|start| element(start).map(|bits| f64::from_bits(bits.swap_bytes()))).collect()
}
