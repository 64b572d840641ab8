//! Finding the name that a misspelt one was meant to be.

const LONGEST_COMPARED: usize = 64;

/// The candidate nearest to `word`, if it is within a third of the word's length. Case counts only to break ties.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > LONGEST_COMPARED {
        return None;
    }
    let limit = word.chars().count() / 3;
    let lower = word.to_lowercase();
    candidates
        .into_iter()
        .filter(|candidate| *candidate != word && candidate.len().abs_diff(word.len()) <= limit)
        .map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= limit)
        .min_by_key(|&(distance, candidate)| (distance, strsim::osa_distance(word, candidate), candidate))
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::closest;

    #[test]
    fn offers_only_near_names() {
        assert_eq!(closest("lenght", ["width", "length"]), Some("length"));
        assert_eq!(closest("N", ["n", "m"]), Some("n"));
        assert_eq!(closest("x", ["y"]), None);
        assert_eq!(closest("height", ["total"]), None);
    }
}
