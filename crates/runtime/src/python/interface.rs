//! What a module offers, read from the words that the compiler wrote:
//!
//! ```text
//! module = NAME count entry… count entry…        the classes, each before its first use, and then the functions
//! entry  = NAME size count field… field          the last field is the result
//! field  = NAME offset type
//! type   = void | scalar kind bits | text | tensor kind bits rank extent… | array count stride type | class index
//! ```

use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use super::api::Object;
use crate::tensor::{Element, Expected, Shape};

pub enum Type {
    Void,
    Scalar(Element),
    Text,
    Tensor(Expected),
    Array { element: Box<Type>, count: usize, stride: usize },
    Class(&'static Entry),
}

pub struct Field {
    pub name: String,
    /// How messages name it.
    pub subject: String,
    pub offset: usize,
    pub ty: Type,
}

/// A function with its parameters, or a class with its fields.
pub struct Entry {
    pub name: String,
    pub size: usize,
    pub fields: Vec<Field>,
    pub result: Field,
    class: AtomicPtr<Object>,
}

pub struct Interface {
    pub name: String,
    pub classes: Vec<&'static Entry>,
    pub functions: Vec<&'static Entry>,
}

static CLASSES: Mutex<Vec<&'static Entry>> = Mutex::new(Vec::new());

pub fn class_of(class: *mut Object) -> &'static Entry {
    let classes = CLASSES.lock().unwrap_or_else(PoisonError::into_inner);
    classes.iter().find(|entry| entry.class() == class).expect("the module's classes cannot be derived from")
}

impl Entry {
    pub fn class(&self) -> *mut Object {
        self.class.load(Relaxed)
    }

    pub fn set_class(&'static self, class: *mut Object) {
        self.class.store(class, Relaxed);
        CLASSES.lock().unwrap_or_else(PoisonError::into_inner).push(self);
    }
}

struct Reader<'a> {
    words: std::str::Split<'a, char>,
    classes: Vec<&'static Entry>,
}

impl Reader<'_> {
    fn next<T: std::str::FromStr>(&mut self) -> T {
        self.words.next().and_then(|word| word.parse().ok()).expect("the compiler writes a valid description")
    }

    fn element(&mut self) -> Element {
        Element::new(self.next(), self.next()).expect("the compiler describes only types that exist")
    }

    fn ty(&mut self) -> Type {
        match self.next::<String>().as_str() {
            "scalar" => Type::Scalar(self.element()),
            "text" => Type::Text,
            "tensor" => {
                let element = self.element();
                let extents: Vec<i64> = (0..self.next::<usize>()).map(|_| self.next()).collect();
                Type::Tensor(Expected { shape: Shape::new(&extents), element })
            }
            "array" => Type::Array { count: self.next(), stride: self.next(), element: Box::new(self.ty()) },
            "class" => {
                let index: usize = self.next();
                Type::Class(self.classes[index])
            }
            _ => Type::Void,
        }
    }

    fn field(&mut self, owner: &str) -> Field {
        let name: String = self.next();
        Field { subject: format!("{owner}(): `{name}`"), name, offset: self.next(), ty: self.ty() }
    }

    fn entry(&mut self) -> &'static Entry {
        let (name, size): (String, usize) = (self.next(), self.next());
        let fields = (0..self.next::<usize>()).map(|_| self.field(&name)).collect();
        Box::leak(Box::new(Entry { result: self.field(&name), name, size, fields, class: AtomicPtr::default() }))
    }
}

impl Interface {
    pub fn parse(description: &str) -> Interface {
        let mut reader = Reader { words: description.split(' '), classes: Vec::new() };
        let name = reader.next();
        for _ in 0..reader.next::<usize>() {
            let class = reader.entry();
            reader.classes.push(class);
        }
        let functions = (0..reader.next::<usize>()).map(|_| reader.entry()).collect();
        Interface { name, classes: reader.classes, functions }
    }
}
