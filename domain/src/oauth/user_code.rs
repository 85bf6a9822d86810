//! The short code with which a person approves a device.

use crate::secret::Digest;

/// The alphabet of user codes. It has no vowels, so that a code spells no word.
const LETTERS: &[u8; 20] = b"BCDFGHJKLMNPQRSTVWXZ";
const RANDOM_BYTES_PER_LETTER: usize = 4;
const MAX_TYPED_CHARACTERS: usize = 16;

/// The code that a device shows and a person types, such as `WDJB-MJHT`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UserCode(String);

impl UserCode {
    /// Makes a new code of eight letters.
    pub fn from_random(bytes: [u8; 32]) -> Self {
        let (chunks, _) = bytes.as_chunks::<RANDOM_BYTES_PER_LETTER>();
        let mut code = String::new();
        for chunk in chunks {
            let index = u32::from_le_bytes(*chunk) as usize % LETTERS.len();
            code.push(char::from(LETTERS[index]));
        }
        Self(code)
    }

    /// Reads a code as a person typed it. Case, spaces and hyphens do not matter.
    pub fn typed(text: &str) -> Self {
        let code: String =
            text.chars().filter(char::is_ascii_alphanumeric).take(MAX_TYPED_CHARACTERS).collect();
        Self(code.to_uppercase())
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
