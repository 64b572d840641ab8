//! A program's public functions as a Python module, for CPython 3.10 and later.
//!
//! The compiler supplies a description of the interface and one function for each entry, which takes its arguments
//! from a block of memory and puts its result there. Everything else is here. All of it runs with the interpreter's
//! lock, except for those functions.

mod api;
mod arrays;
mod convert;
mod interface;

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::null_mut;

use api::{Api, GetSet, Method, ModuleDef, Object, Owned, Raised, Slot, Spec, api};
use convert::{Block, Loans};
use interface::{Entry, Field, Interface, Type};

use crate::fault;

type Thunk = unsafe extern "C" fn(block: *mut u8);

/// A struct's value. Its tensors and strings are its own.
#[repr(C)]
struct Instance {
    head: [usize; 2],
    block: std::mem::ManuallyDrop<Block>,
}

fn leak<T>(value: T) -> *mut T {
    Box::into_raw(Box::new(value))
}

fn c_string(text: &str) -> *const c_char {
    CString::new(text).unwrap_or_default().into_raw()
}

fn returned(result: Result<Owned, Raised>) -> *mut Object {
    result.map_or(null_mut(), Owned::into_raw)
}

/// Puts positional and named arguments in the order of the parameters, and converts them into `block`.
unsafe fn bind(
    entry: &Entry,
    positional: &[*mut Object],
    named: &[(*mut Object, *mut Object)],
    block: &mut Block,
    loans: &mut Loans,
) -> Result<(), Raised> {
    let (api, name, parameters) = (api(), &entry.name, &entry.fields);
    if positional.len() > parameters.len() {
        return api.type_error(format!("{name}() takes {} arguments, but got {}", parameters.len(), positional.len()));
    }
    let mut given = positional.to_vec();
    given.resize(parameters.len(), null_mut());
    for &(key, value) in named {
        // SAFETY: a keyword is a live string.
        let key = String::from_utf8_lossy(unsafe { api.text(key) }?);
        match parameters.iter().position(|parameter| parameter.name == key) {
            Some(place) if given[place].is_null() => given[place] = value,
            Some(_) => return api.type_error(format!("{name}() got `{key}` twice")),
            None => return api.type_error(format!("{name}() has no parameter `{key}`")),
        }
    }
    for (parameter, value) in parameters.iter().zip(given) {
        if value.is_null() {
            return api.type_error(format!("{name}() is missing `{}`", parameter.name));
        }
        // SAFETY: the argument is live, and the block has this parameter at that offset.
        unsafe { convert::from_python(&parameter.ty, value, block.at(parameter.offset), &parameter.subject, loans) }?;
    }
    Ok(())
}

unsafe extern "C" fn call(
    this: *mut Object,
    arguments: *const *mut Object,
    count: isize,
    names: *mut Object,
) -> *mut Object {
    let api = api();
    // SAFETY: `this` is the number that `add_function` made, and the rest follows Python's vector call protocol.
    returned((|| unsafe {
        let (entry, thunk) = *(api.PyLong_AsVoidPtr)(this).cast::<(&'static Entry, Thunk)>();
        let positional = if count == 0 { &[] } else { std::slice::from_raw_parts(arguments, count as usize) };
        let name_count = if names.is_null() { 0 } else { (api.PyTuple_Size)(names) };
        let named: Vec<_> =
            (0..name_count).map(|i| ((api.PyTuple_GetItem)(names, i), *arguments.offset(count + i))).collect();
        let mut loans = Loans::default();
        let mut block = Block::new(entry);
        bind(entry, positional, &named, &mut block, &mut loans)?;
        let thread = (api.PyEval_SaveThread)();
        fault::thrust_rt_library_enter();
        thunk(block.at(0));
        block.forget_arguments();
        let status = fault::thrust_rt_library_leave();
        (api.PyEval_RestoreThread)(thread);
        if status != 0 {
            return api.fault(status, CStr::from_ptr(fault::thrust_rt_fault_message()).to_string_lossy().into());
        }
        convert::to_python(&entry.result.ty, block.at(entry.result.offset), true)
    })())
}

unsafe extern "C" fn construct(class: *mut Object, positional: *mut Object, named: *mut Object) -> *mut Object {
    let api = api();
    // SAFETY: Python passes one of our classes, a tuple, and a dictionary or null.
    returned((|| unsafe {
        let entry = interface::class_of(class);
        let positional: Vec<_> =
            (0..(api.PyTuple_Size)(positional)).map(|i| (api.PyTuple_GetItem)(positional, i)).collect();
        let (mut pairs, mut place, mut key, mut value) = (Vec::new(), 0, null_mut(), null_mut());
        while !named.is_null() && (api.PyDict_Next)(named, &mut place, &mut key, &mut value) != 0 {
            pairs.push((key, value));
        }
        let mut loans = Loans::default();
        let mut block = Block::new(entry);
        bind(entry, &positional, &pairs, &mut block, &mut loans)?;
        convert::instance(entry, block)
    })())
}

unsafe extern "C" fn destroy(object: *mut Object) {
    let api = api();
    // SAFETY: Python calls this once for an instance, which holds a reference to its class.
    unsafe {
        std::mem::ManuallyDrop::drop(&mut (*object.cast::<Instance>()).block);
        let class = (*object).class;
        (api.PyObject_Free)(object.cast());
        (api.Py_DecRef)(class);
    }
}

unsafe extern "C" fn read_field(object: *mut Object, field: *const c_void) -> *mut Object {
    // SAFETY: `add_class` paired this getter with a field of the object's class.
    unsafe {
        let field = &*field.cast::<Field>();
        returned(convert::to_python(&field.ty, (*object.cast::<Instance>()).block.at(field.offset), false))
    }
}

/// A signature that `help` and `inspect` understand.
fn documentation(entry: &Entry) -> *const c_char {
    let names: Vec<&str> = entry.fields.iter().map(|field| field.name.as_str()).collect();
    c_string(&format!("{}({})\n--\n\n", entry.name, names.join(", ")))
}

unsafe fn add_function(api: &Api, module: &Owned, entry: &'static Entry, thunk: Thunk) -> Result<(), Raised> {
    let (name, doc) = (c_string(&entry.name), documentation(entry));
    let method = leak(Method { name, code: call as *const c_void, flags: api::FASTCALL_WITH_KEYWORDS, doc });
    // SAFETY: all that Python keeps a pointer to is leaked.
    unsafe {
        let this = Owned::new((api.PyLong_FromVoidPtr)(leak((entry, thunk)).cast()))?;
        let home = Owned::new((api.PyModule_GetNameObject)(module.get()))?;
        let function = Owned::new((api.PyCFunction_NewEx)(method, this.get(), home.get()))?;
        api::check((api.PyObject_SetAttrString)(module.get(), name, function.get()))
    }
}

unsafe fn add_class(api: &Api, module: &Owned, home: &str, entry: &'static Entry) -> Result<(), Raised> {
    let getter = |field: &Field| GetSet {
        name: c_string(&field.name),
        get: read_field as *const c_void,
        closure: std::ptr::from_ref(field).cast(),
        ..GetSet::END
    };
    let getters = entry.fields.iter().map(getter).chain([GetSet::END]).collect::<Vec<_>>().leak();
    let slots = [
        Slot(api::TP_NEW, construct as *const c_void),
        Slot(api::TP_DEALLOC, destroy as *const c_void),
        Slot(api::TP_GETSET, getters.as_ptr().cast()),
        Slot(api::TP_DOC, documentation(entry).cast()),
        Slot(0, std::ptr::null()),
    ];
    let name = c_string(&format!("{home}.{}", entry.name));
    let spec = Spec {
        name,
        size: size_of::<Instance>() as i32,
        item_size: 0,
        flags: api::IMMUTABLE_TYPE,
        slots: slots.as_ptr(),
    };
    // SAFETY: all that Python keeps a pointer to is leaked, and so is the class.
    unsafe {
        let class = Owned::new((api.PyType_FromSpec)(&spec))?.into_raw();
        entry.set_class(class);
        api::check((api.PyObject_SetAttrString)(module.get(), c_string(&entry.name), class))
    }
}

/// What the module's `PyInit_` function returns.
///
/// # Safety
/// Python is importing the module, and the compiler made both arguments, with a thunk for each function described.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn thrust_rt_python_module(description: *const c_char, thunks: *const Thunk) -> *mut Object {
    let Some(api) = api::load() else { return null_mut() };
    // SAFETY: the caller's promise.
    returned((|| unsafe {
        let interface = Interface::parse(&CStr::from_ptr(description).to_string_lossy());
        let module =
            Owned::new((api.PyModule_Create2)(leak(ModuleDef::new(c_string(&interface.name))), api::STABLE_ABI))?;
        for class in &interface.classes {
            add_class(api, &module, &interface.name, class)?;
        }
        for (index, function) in interface.functions.iter().enumerate() {
            add_function(api, &module, function, *thunks.add(index))?;
        }
        Ok(module)
    })())
}

impl Type {
    /// Visits the places in a value that hold a tensor or a string.
    fn for_each_resource(&self, offset: usize, visit: &mut dyn FnMut(&Type, usize)) {
        match self {
            Type::Void | Type::Scalar(_) => {}
            Type::Text | Type::Tensor(_) => visit(self, offset),
            Type::Array { element, count, stride } => {
                (0..*count).for_each(|index| element.for_each_resource(offset + index * stride, visit));
            }
            Type::Class(class) => class.fields.iter().for_each(|it| it.ty.for_each_resource(offset + it.offset, visit)),
        }
    }
}
