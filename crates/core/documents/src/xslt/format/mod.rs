//! Numbers as text, for `format-number()` and `xsl:number`.

pub(super) mod decimal;
pub(super) mod sequence;

/// Writes ASCII `digits` in the script of `zero`, padded to `width`, with a separator between groups of a size.
fn push_digits(out: &mut String, digits: &str, width: usize, zero: char, grouping: Option<(&str, usize)>) {
    let length = digits.len().max(width);
    for (index, digit) in std::iter::repeat_n(b'0', length - digits.len()).chain(digits.bytes()).enumerate() {
        if let Some((separator, size @ 1..)) = grouping
            && index > 0
            && (length - index).is_multiple_of(size)
        {
            out.push_str(separator);
        }
        let shifted = char::from_u32(zero as u32 + u32::from(digit - b'0'));
        out.push(shifted.filter(|&c| crate::xml::chars::is_allowed(c)).unwrap_or(digit.into()));
    }
}
