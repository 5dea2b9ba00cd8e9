//! `-m`: the sizes that double between two ends, or a list of them.

use osu_model::units::{buffer_size, sizes_to_measure};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SizeChoice {
    /// The least and the greatest size.
    Between([Option<usize>; 2]),
    /// Ascending, each once, and never empty.
    Listed(Vec<usize>),
}

impl Default for SizeChoice {
    fn default() -> Self {
        Self::Between([None; 2])
    }
}

impl SizeChoice {
    pub fn parse(text: &str) -> Result<Self, String> {
        let Some((_, later)) = text.split_once(',') else {
            return sizes_to_measure(text).map(Self::Between);
        };
        let is_thousands = |group: &str| group.len() == 3;
        if let Ok(whole) = text.replace(',', "").parse::<u64>()
            && later.split(',').all(is_thousands)
            && (whole.is_power_of_two() || text.contains(",0"))
        {
            return Err(format!(
                "that could be a list of sizes, or the one number {whole}; write a number without commas"
            ));
        }
        if text.contains(':') {
            return Err("expected either MIN:MAX or a list such as 8,1K,64K".into());
        }
        let mut sizes = (text.split(',').map(buffer_size)).collect::<Result<Vec<_>, _>>()?;
        sizes.sort_unstable();
        sizes.dedup();
        Ok(Self::Listed(sizes))
    }

    pub fn is_list(&self) -> bool {
        matches!(self, Self::Listed(_))
    }

    /// For a measurement, named `name`, that takes the two ends of `-m` as two sizes of its own.
    pub fn ends(&self, name: &str) -> Result<[Option<usize>; 2], String> {
        match self {
            Self::Between(ends) => Ok(*ends),
            Self::Listed(_) => Err(format!("{name} takes -m MIN:MAX, and no list of sizes")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_sorted_and_never_mistaken_for_a_number_with_commas() {
        for (text, sizes) in [
            ("1K,8,8,0", &[0, 8, 1024][..]),
            ("64,128,256", &[64, 128, 256]),
        ] {
            assert_eq!(
                SizeChoice::parse(text),
                Ok(SizeChoice::Listed(sizes.into()))
            );
        }
        for text in ["65,536", "1,048,576", "1,000"] {
            assert!(SizeChoice::parse(text).unwrap_err().contains("one number"));
        }
        for text in ["8,", ",8", "8,,16", "8:16,32", "8,-1"] {
            assert!(SizeChoice::parse(text).is_err(), "{text}");
        }
    }
}
