//! The short code with which a person approves a device.

use crate::secret::Digest;

/// Without vowels, so that a code spells no word.
const LETTERS: &[u8; 20] = b"BCDFGHJKLMNPQRSTVWXZ";

/// What the person types. Case, spaces and hyphens do not matter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UserCode(String);

impl UserCode {
    pub fn from_random(bytes: [u8; 32]) -> Self {
        let letter = |four: &[u8; 4]| {
            char::from(LETTERS[u32::from_le_bytes(*four) as usize % LETTERS.len()])
        };
        Self(bytes.as_chunks().0.iter().map(letter).collect())
    }

    pub fn typed(text: &str) -> Self {
        Self(
            text.chars()
                .filter(char::is_ascii_alphanumeric)
                .take(16)
                .collect::<String>()
                .to_uppercase(),
        )
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.0)
    }
}

impl std::fmt::Display for UserCode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (first, second) = self.0.split_at(self.0.len() / 2);
        write!(f, "{first}-{second}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_is_read_as_people_type_it() {
        let code = UserCode::from_random(std::array::from_fn(|n| n as u8 * 7));
        assert_eq!(code.to_string().len(), 9);
        for typed in [code.to_string(), code.to_string().to_lowercase().replace('-', " – ")] {
            assert_eq!(UserCode::typed(&typed), code);
        }
    }
}
