fn main() {
    ptx_syntax::run_with_large_stack(|| {
        ptx_bench::measure(|text| std::hint::black_box(ptx_syntax::parse_ptx(text)).is_ok());
    });
}
