//! Structs and unions. Whatever Thrust cannot describe becomes bytes, so that sizes and offsets stay C's.

use clang::{Entity, EntityKind, Type, TypeKind};

use crate::declarations::{Spelling, Translator, distinct_names, name_of};

/// The most that `@align` takes.
const MAX_ALIGNMENT: usize = 128;

#[derive(Clone, Copy)]
pub enum Record {
    Pending,
    /// `is_faithful` if Thrust sees just the fields that C does, and so passes the value as C does.
    Written {
        is_faithful: bool,
    },
}

struct Field {
    name: String,
    ty: String,
    offset: usize,
    size: usize,
    align: usize,
}

impl Field {
    fn bytes(name: String, offset: usize, size: usize) -> Field {
        Field { name, ty: format!("array[u8; {size}]"), offset, size, align: 1 }
    }
}

impl<'tu> Translator<'tu> {
    /// Names a record, which is written later: a chain of pointers must not become a chain of calls.
    pub fn record_name(&mut self, record: Entity<'tu>, fallback: &str) -> Spelling {
        let record = record.get_canonical_entity();
        let (size, align) = record.get_type().map_or((0, 1), size_and_alignment);
        if align > MAX_ALIGNMENT || u32::try_from(size).is_err() {
            return Err(format!("a struct is aligned to more than {MAX_ALIGNMENT} bytes, or takes 4 GiB or more"));
        }
        self.records.entry(record).or_insert_with(|| {
            self.pending.push(record);
            Record::Pending
        });
        Ok(self.tag_name(record, fallback))
    }

    pub fn write_pending_records(&mut self) {
        while let Some(record) = self.pending.pop() {
            self.write_record(record);
        }
    }

    /// Whether a value of a type that has been spelled is passed as C passes it.
    pub fn is_faithful(&mut self, ty: Type<'tu>) -> bool {
        let ty = ty.get_canonical_type();
        match (ty.get_kind(), ty.get_element_type(), ty.get_declaration()) {
            (TypeKind::Record, _, Some(record)) => self.write_record(record.get_canonical_entity()),
            (_, Some(element), _) => self.is_faithful(element),
            _ => true,
        }
    }

    /// Writes it once, and tells whether it is faithful.
    fn write_record(&mut self, record: Entity<'tu>) -> bool {
        if let Some(Record::Written { is_faithful }) = self.records.get(&record) {
            return *is_faithful;
        }
        // A callback in one of its fields may take the struct itself. That field becomes a plain `ptr`.
        self.records.insert(record, Record::Written { is_faithful: false });
        let name = self.tag_name(record, "");
        let Some((definition, ty)) = record.get_definition().and_then(|found| Some((found, found.get_type()?))) else {
            self.source += &format!("struct `{name}` {{}}\n");
            return false;
        };
        let (size, align) = size_and_alignment(ty);
        let (mut fields, mut is_faithful) = match self.fields(&name, definition, ty) {
            Some(found) => found,
            None => (vec![Field::bytes("storage".into(), 0, size)], false),
        };
        let is_packed = !is_natural(&fields, size, align);
        if is_packed {
            let declared = fields.len();
            fields = padded(fields, size);
            is_faithful &= fields.len() == declared;
        }
        let natural = if is_packed { 1 } else { fields.iter().map(|field| field.align).max().unwrap_or(1) };
        let packed = if is_packed { " @packed" } else { "" };
        let aligned = if align > natural { format!(" @align({align})") } else { String::new() };
        let names = distinct_names(fields.iter().map(|field| Some(field.name.clone())), "");
        let lines: String = names.zip(&fields).map(|(name, field)| format!("    `{name}`: {},\n", field.ty)).collect();
        self.source += &format!("struct `{name}`{packed}{aligned} {{\n{lines}}}\n");
        self.records.insert(record, Record::Written { is_faithful });
        is_faithful
    }

    /// The fields and whether all are faithful, or `None` if Thrust can have none of them.
    fn fields(&mut self, name: &str, definition: Entity<'tu>, ty: Type<'tu>) -> Option<(Vec<Field>, bool)> {
        let declared = ty.get_fields()?;
        let obstacle = match definition.get_kind() {
            EntityKind::UnionDecl => Some(("W0102", "is a union")),
            _ => declared.iter().any(Entity::is_bit_field).then_some(("W0103", "has bit-fields")),
        };
        if let Some((code, what)) = obstacle {
            self.warn(code, definition, format!("`{name}` {what}: its members are skipped, and only its size is kept"));
            return None;
        }
        let (mut fields, mut is_faithful) = (Vec::new(), true);
        let names = distinct_names(declared.iter().copied().map(name_of), "field");
        for (field, field_name) in declared.iter().copied().zip(names) {
            if name_of(field).is_none() {
                self.warn("W0101", field, format!("an unnamed member of `{name}` is called `{field_name}`"));
            }
            let (ty, offset) = (field.get_type()?, field.get_offset_of_field().ok()? / 8);
            let (size, align) = size_and_alignment(ty);
            fields.push(match self.spell(ty, &format!("{name}_{field_name}")) {
                Ok(spelled) => {
                    is_faithful &= self.is_faithful(ty);
                    Field { name: field_name, ty: spelled, offset, size, align }
                }
                Err(reason) => {
                    self.warn("W0104", field, format!("`{field_name}` of `{name}` is plain bytes: {reason}"));
                    is_faithful = false;
                    Field::bytes(field_name, offset, size)
                }
            });
        }
        Some((fields, is_faithful))
    }
}

/// Without what a typedef adds, which Thrust's alias does not carry.
fn size_and_alignment(ty: Type<'_>) -> (usize, usize) {
    let ty = ty.get_canonical_type();
    (ty.get_sizeof().unwrap_or(0), ty.get_alignof().unwrap_or(1))
}

/// Whether Thrust, left alone, puts the fields where C did.
fn is_natural(fields: &[Field], size: usize, align: usize) -> bool {
    let end = fields.iter().try_fold(0, |end: usize, field| {
        (field.align <= align && end.next_multiple_of(field.align) == field.offset).then_some(field.offset + field.size)
    });
    end.is_some_and(|end| end.next_multiple_of(align) == size)
}

fn padded(fields: Vec<Field>, size: usize) -> Vec<Field> {
    let gap = |from: usize, to: usize| (to > from).then(|| Field::bytes(format!("padding{from}"), from, to - from));
    let (mut all, mut end) = (Vec::new(), 0);
    for field in fields {
        all.extend(gap(end, field.offset));
        end = field.offset + field.size;
        all.push(field);
    }
    all.extend(gap(end, size));
    all
}
