//! What this machine's processor is, and which of a program's versions of code it runs.

use std::io::BufRead;

pub fn name() -> String {
    let model = std::fs::File::open("/proc/cpuinfo").ok().and_then(|file| {
        let line = std::io::BufReader::new(file)
            .lines()
            .map_while(|line| line.ok())
            .find(|line| line.starts_with("model name"))?;
        Some(line.split_once(':')?.1.trim().to_owned())
    });
    model.unwrap_or_else(|| format!("{} processor", std::env::consts::ARCH))
}

/// 1 where x86-64-v3 code (AVX2) runs, 2 where x86-64-v4 code (AVX-512) does, and otherwise 0.
#[cfg(target_arch = "x86_64")]
pub fn vector_level() -> usize {
    macro_rules! has {
        ($($feature:tt),+) => { $(std::arch::is_x86_feature_detected!($feature))&&+ };
    }
    static LEVEL: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
    *LEVEL.get_or_init(|| {
        let has_avx2 = has!("avx2", "bmi1", "bmi2", "f16c", "fma", "lzcnt", "movbe", "popcnt");
        let has_avx512 = has_avx2 && has!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl");
        usize::from(has_avx2) + usize::from(has_avx512)
    })
}

#[cfg(not(target_arch = "x86_64"))]
pub fn vector_level() -> usize {
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_vector_level() -> usize {
    vector_level()
}

/// 1 if long runs of stores are faster past the caches, and else 0. They are not on Intel's server cores before Ice
/// Lake, which are the ones with AVX-512 but without its byte permutations.
#[unsafe(no_mangle)]
pub extern "C" fn thrust_rt_streams_well() -> usize {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("avx512f") && !std::arch::is_x86_feature_detected!("avx512vbmi") {
        return 0;
    }
    1
}
