fn main() {
    ptx_bench::measure(|text| std::hint::black_box(thrust_ptx::parse(text)).is_ok());
}
