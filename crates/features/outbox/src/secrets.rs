//! The secrets of one delivery: reading them from the environment, and keeping them out of its error.

use backshift_exec::handlers::Sealed;
use backshift_exec::{Error, Result};

/// Shorter runs of letters and digits tell nothing, and masking them would garble every message.
const SHORTEST_PART: usize = 4;

#[derive(Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub fn open(&mut self, sealed: &Sealed) -> Result<String> {
        sealed.open(&mut |name| {
            let value = std::env::var(name).ok().filter(|value| !value.is_empty()).ok_or_else(|| {
                Error::fatal(format!("the environment variable `{name}` is not set"))
                    .with_hint("set it where `backshift serve` runs")
            })?;
            self.0.push(value.clone());
            Ok(value)
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A server may quote a secret in any encoding, most of which leave its letters and digits alone.
    pub fn mask(&self, text: &str) -> String {
        let parts = self.0.iter().flat_map(|secret| secret.split(|c: char| !c.is_ascii_alphanumeric()));
        let mut hidden: Vec<_> = parts.filter(|part| part.len() >= SHORTEST_PART).collect();
        hidden.extend(self.0.iter().map(String::as_str));
        hidden.sort_by_key(|part| std::cmp::Reverse(part.len()));
        hidden.into_iter().fold(text.to_owned(), |text, part| text.replace(part, "***"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_in_other_encodings_too() {
        let secrets = Secrets(vec!["tiger/lily+77".into()]);
        assert_eq!(secrets.mask("bad key tiger/lily+77."), "bad key ***.");
        assert_eq!(secrets.mask("?key=tiger%2Flily%2B77"), "?key=***%2F***%2B77");
    }
}
