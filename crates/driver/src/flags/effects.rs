//! The effects of flags that take more than an assignment.

use std::path::PathBuf;

use thrust_llvm::{DebugInfo, Denormals};

use super::Value;
use super::words::{ARTEFACTS, DENORMAL_MODES, DEVICES, SANITIZER_PARTS, SANITIZERS, SanitizerPart};
use crate::failure::fail;
use crate::{Artefact, CCompiler, FileOptions, Goal, Options, Request, Result, explain};

pub fn set<T>(option: &mut T, value: T) -> Result<()> {
    *option = value;
    Ok(())
}

pub fn set_some<T>(option: &mut Option<T>, value: T) -> Result<()> {
    set(option, Some(value))
}

pub fn extend<T>(list: &mut Vec<T>, more: impl IntoIterator<Item = T>) -> Result<()> {
    list.extend(more);
    Ok(())
}

pub fn request(options: &mut Options, request: Request) -> Result<()> {
    set_some(&mut options.request, request)
}

pub fn clean(options: &mut Options, below: &str) -> Result<()> {
    extend(&mut options.clean, [below.into()])
}

pub fn import_c(options: &mut Options, prefix: &str, value: Value<'_>) -> Result<()> {
    extend(&mut options.import_c.arguments, [format!("{prefix}{}", value.text()?)])
}

pub fn goal(options: &mut Options, value: Value<'_>, goal: Goal) -> Result<()> {
    let other = match options.goal {
        Goal::Objects => "`-c`",
        Goal::Check => "`check`",
        Goal::Run => "`run` or `-jit`",
        Goal::Executable => return set(&mut options.goal, goal),
    };
    if options.goal == goal { Ok(()) } else { fail(format!("`{}` cannot be combined with {other}", value.flag)) }
}

pub fn existing_directory(value: Value<'_>) -> Result<PathBuf> {
    if value.path().is_dir() { Ok(value.path()) } else { Err(value.invalid("there is no such directory")) }
}

pub fn add_artefacts(list: &mut Vec<Artefact>, value: Value<'_>) -> Result<()> {
    for artefact in value.words(&ARTEFACTS)? {
        if !list.contains(&artefact) {
            list.push(artefact);
        }
    }
    Ok(())
}

pub fn print(options: &mut FileOptions, value: Value<'_>) -> Result<()> {
    if !value.words(&ARTEFACTS)?.into_iter().all(Artefact::is_text) {
        return Err(value.error().note("it is not text").help("write it with `-emit`").into());
    }
    add_artefacts(&mut options.print, value)
}

pub fn link_with_prefix(options: &mut Options, prefix: &str, value: Value<'_>) -> Result<()> {
    options.link.add_joined(prefix, value.path());
    Ok(())
}

pub fn link_with(options: &mut Options, compiler: CCompiler, value: Value<'_>) -> Result<()> {
    if options.link.with.as_ref().is_some_and(|(earlier, _)| *earlier != compiler) {
        return fail("`-link-with-clang` and `-link-with-gcc` cannot be combined");
    }
    set_some(&mut options.link.with, (compiler, value.path()))
}

pub fn shared_library(value: Value<'_>) -> Result<PathBuf> {
    let path = value.path();
    if path.components().count() > 1 && !path.is_file() {
        Err(value.invalid("there is no such file"))
    } else {
        Ok(path)
    }
}

pub fn jit_libc(options: &mut Options, value: Value<'_>) -> Result<()> {
    options.run.libraries.insert(0, shared_library(value)?);
    Ok(())
}

pub fn devices(options: &mut Options, value: Value<'_>) -> Result<()> {
    set(&mut options.devices.kinds, value.words(&DEVICES)?)
}

pub fn passes(options: &mut FileOptions, value: Value<'_>) -> Result<()> {
    let text = value.text()?.trim();
    let list = match text.strip_prefix("-p{").or_else(|| text.strip_prefix('{')) {
        Some(rest) => rest.strip_suffix('}').ok_or_else(|| value.invalid("the `{` is never closed"))?,
        None => text,
    };
    set_some(&mut options.codegen.passes, list.to_owned())
}

pub fn denormals(value: Value<'_>) -> Result<Denormals> {
    match value.words(&DENORMAL_MODES)?[..] {
        [both] => Ok(Denormals { output: both, input: both }),
        [output, input] => Ok(Denormals { output, input }),
        _ => Err(value.invalid("it takes one mode, or one for results and one for inputs")),
    }
}

pub fn debug_info(options: &mut FileOptions) -> &mut DebugInfo {
    options.codegen.debug.get_or_insert_default()
}

pub fn debug(options: &mut FileOptions, _: Value<'_>) -> Result<()> {
    debug_info(options);
    Ok(())
}

pub fn sanitizer(options: &mut FileOptions, value: Value<'_>) -> Result<()> {
    match value.word(&SANITIZERS)? {
        _ if options.no_sanitizers => Ok(()),
        Some(sanitizer) => extend(&mut options.replaced_sanitizers, options.codegen.sanitizer.replace(sanitizer)),
        None => set(&mut options.check_kernels, true),
    }
}

pub fn no_sanitize(options: &mut FileOptions, value: Value<'_>) -> Result<()> {
    value.words(&SANITIZER_PARTS)?.into_iter().try_for_each(|part| match part {
        SanitizerPart::Bounds => set(&mut options.codegen.no_sanitize_bounds, true),
        SanitizerPart::Coverage => set(&mut options.codegen.no_sanitize_coverage, true),
    })
}

pub fn no_sanitizers(options: &mut FileOptions, _: Value<'_>) -> Result<()> {
    (options.no_sanitizers, options.codegen.sanitizer, options.check_kernels) = (true, None, false);
    Ok(())
}

pub fn disable_warnings(options: &mut FileOptions, value: Value<'_>) -> Result<()> {
    for item in value.items()? {
        let code = item.text()?.to_uppercase();
        if !explain::is_warning(&code) {
            let why = if code.starts_with('E') { "errors cannot be silenced" } else { "no warning has that code" };
            return Err(item.error().note(why).help("a warning shows its code, as in `warning[W0005]`").into());
        }
        options.disabled_warnings.push(code);
    }
    Ok(())
}
