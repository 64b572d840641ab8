//! Any text is checked with every span in place. Valid text formats to a fixed point, with all its comments.
#![no_main]

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    thrust_fuzz::mutate_text(data, size, max_size, seed)
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (sources, file) = thrust_fuzz::source(bytes);
    let text = sources.file(file).text();
    let (module, errors) = thrust_ptx::parse_recovering(text);
    for found in errors.iter().chain(&thrust_ptx::check(&module)) {
        assert!(
            found.related.iter().map(|(span, _)| span).chain([&found.span]).all(|at| text.get(at.range()).is_some())
        );
    }
    thrust_ptx::stats(&module).to_string();
    let printed = module.to_string();
    if errors.is_empty() {
        serde_json::to_string(&module).expect("JSON");
        let again = thrust_ptx::parse(&printed).unwrap_or_else(|errors| panic!("{errors:?} in\n{printed}"));
        assert_eq!(again.comments.len(), module.comments.len());
        assert_eq!(again.to_string(), printed);
    }
});
