//! Text with a run's parameters and date in it: the values that schedules and jobs pass on, and the names of files.

use backshift_work::Request;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Piece<'t> {
    Text(&'t str),
    Bind(&'t str),
    AsOfDate,
    RunControl,
}

/// Any other `%` is text.
pub(crate) fn pieces(text: &str) -> Result<Vec<Piece<'_>>, String> {
    let (mut pieces, mut rest) = (Vec::new(), text);
    while let Some((before, after)) = rest.split_once('%') {
        let (name, tail) = after.split_at(after.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(after.len()));
        let (piece, tail) = match (name.to_ascii_lowercase().as_str(), tail.strip_prefix('(')) {
            ("bind", Some(call)) => {
                let (field, tail) = call.split_once(')').ok_or("the `(` of `%Bind` is never closed")?;
                (Piece::Bind(field.trim()), tail)
            }
            ("env", Some(_)) => {
                return Err("`%Env` is for secrets, and this value is stored; read it in the program".into());
            }
            ("asofdate", _) => (Piece::AsOfDate, tail),
            ("runcontrol", _) => (Piece::RunControl, tail),
            _ => (Piece::Text("%"), after),
        };
        pieces.extend([Piece::Text(before), piece]);
        rest = tail;
    }
    pieces.push(Piece::Text(rest));
    Ok(pieces)
}

/// A parameter that is null gives no text. `check` has refused text that cannot be read.
pub fn fill(text: &str, request: &Request) -> String {
    render(text, request, |_| String::new())
}

/// For people. A parameter that the request lacks stays as it is written, since its default is not known here.
pub fn describe(text: &str, request: &Request) -> String {
    render(text, request, |name| format!("%Bind({name})"))
}

fn render(text: &str, request: &Request, lacking: impl Fn(&str) -> String) -> String {
    let pieces = pieces(text).unwrap_or_else(|_| vec![Piece::Text(text)]);
    let texts = pieces.into_iter().map(|piece| match piece {
        Piece::Text(text) => text.to_owned(),
        Piece::Bind(name) => {
            request.params.get(&name.to_uppercase()).cloned().map_or_else(|| lacking(name), Option::unwrap_or_default)
        }
        Piece::AsOfDate => request.as_of.to_string(),
        Piece::RunControl => request.run_control.clone(),
    });
    texts.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_filled_in_once() {
        let mut request = Request::new("PAY", jiff::civil::date(2027, 1, 31));
        request.params.insert("BANK".into(), Some("%AsOfDate".into()));
        assert_eq!(fill("%bind( bank )_%AsOfDate.csv at 5% %Other", &request), "%AsOfDate_2027-01-31.csv at 5% %Other");
        assert!(pieces("%Bind(BANK").is_err() && pieces("%Env(KEY)").is_err());
    }
}
