use proptest::prelude::*;

use crate::check;
use crate::expressions::{give, quoted, refuse, seeded};

#[test]
fn positions_count_characters() {
    give(
        "&s = 'né🙂né';",
        &[
            ("Len(&s) | Len('') | Len(1.50)", "503"),
            ("Find('né', &s) | Find('né', &s, 2) | Find('x', &s) | Find('', &s) | Find('é', &s, 9)", "14000"),
            ("Find('ab', Rept('a', 100) | 'b')", "100"),
            ("Substring(&s, 2, 3) | Substring(&s, 5, 9) | Substring(&s, 6, 1) | Substring(&s, 1, 0)", "é🙂né"),
            ("Left(&s, 2) | Right(&s, 3) | Left(&s) | Right(&s) | Right('ab', 9)", "né🙂nénéab"),
            ("Replace(&s, 2, 3, '-') | Replace('ab', 2, 0, '+') | Replace('ab', 9, 1, '!')", "n-éa+bab!"),
        ],
    );
}

#[test]
fn text_is_rewritten_and_tested() {
    give(
        "",
        &[
            ("Substitute('aaa.é', 'aa', 'é') | Substitute('ab', '', '-') | Substitute('a,b,', ',', '')", "éa.éabab"),
            ("Rept('0', 3) | Rept('é-', 2) | Rept('x', 0) | Len(Rept(' ', 65)) | Rept('', 1000000000000)", "000é-é-65"),
            ("'[' | LTrim('  a ') | RTrim(' b  ') | LTrim('00é10', 'é0') | RTrim('1.500', '0.') | ']'", "[a  b101.5]"),
            ("Upper('abc') | Upper('straße é') | Lower('ÀB') | Lower('AB')", "ABCSTRAßE Éàbab"),
            ("Proper('o''NEIL-émile 2nd')", "O'Neil-Émile 2Nd"),
            ("Clean('a' | Char(9) | Char(10) | 'b') | Char(8364) | Code('€x') | Code('')", "ab€83640"),
            ("Exact('a', 'A') | Exact('a', 'a')", "FalseTrue"),
            ("IsDigits('007') | IsDigits('') | IsDigits('-1') | IsDigits('٣')", "TrueFalseFalseFalse"),
            ("IsAlpha('é') | IsAlpha('a b') | IsAlphaNumeric('a1') | IsAlphaNumeric('a_')", "TrueFalseTrueFalse"),
            (
                "String(1.50) | String(True) | String(CreateArray()) | String(CreateJsonObject())",
                "1.5TrueArrayJsonObject",
            ),
            ("Quote('a\"b')", "\"a\"\"b\""),
            ("EncodeURL('/a b?c=é&d') | ' ' | EncodeURLForQueryString('a&b=/~')", "/a%20b?c=%C3%A9&d a%26b%3D%2F~"),
            ("Unencode('%C3%A9+%20%')", "é+ %"),
            ("EscapeHTML('<a b=\"''\">&')", "&lt;a b=&quot;&#39;&quot;&gt;&amp;"),
            ("EscapeJavascriptString('\"\\<' | Char(10))", r#"\"\\\u003c\n"#),
            ("Len(UuidGen()) | (UuidGen() = UuidGen())", "36False"),
        ],
    );
}

#[test]
fn blank_zero_and_an_empty_date_have_no_value() {
    give(
        "Local date &empty;",
        &[
            ("All('a', 1, %Date) | All('a', 0.0) | All(' ') | All(&empty)", "TrueFalseFalseFalse"),
            ("None('', 0, &empty, Null) | None('', 'a')", "TrueFalse"),
            ("AllOrNone(1, 2) | AllOrNone(0, '') | AllOrNone(1, 0)", "TrueTrueFalse"),
            ("OnlyOne(0, 1) | OnlyOne(0) | OnlyOneOrNone(0) | OnlyOneOrNone(1, 1)", "TrueFalseTrueFalse"),
        ],
    );
}

#[test]
fn bad_positions_and_huge_results_are_refused() {
    refuse(
        "",
        &[
            ("&s = Substring('abc', 0, 1)", "positions count from 1"),
            ("&s = Left('abc', -1)", "is negative"),
            ("&s = Rept(' ', 2 - 3)", "is negative"),
            ("&s = Char(55296)", "not the number of a Unicode character"),
            ("&s = Unencode('%FF')", "not UTF-8"),
            ("&s = Rept('ab', 9223372036854775807)", "longer than the limit"),
            ("&s = Substitute(Rept('a', 20000), 'a', Rept('b', 20000))", "longer than the limit"),
        ],
    );
}

/// At a step for each character before the position, this would take many minutes.
#[test]
fn scanning_long_text_beyond_ascii_is_linear() {
    let script = "&a = Rept('é,', 50000); &b = &a | 'x'; &same = 0;
        For &i = 1 To Len(&a)
           If Substring(&a, &i, 1) = Substring(&b, &i, 1) And Right(&a, 1) = ',' And Find(',', &a, &i) >= &i Then
              &same = &same + 1;
           End-If;
        End-For;
        Say(&same);";
    check(script, "100000");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn parts_match_a_list_of_characters(text in "[aé€🙂]{0,120}", parts in prop::collection::vec((1..130_usize, 0..40_usize), 1..8)) {
        let calls: String = parts.iter().map(|(start, length)| format!(" | Substring(&s, {start}, {length}) | ','")).collect();
        let part = |(start, length): &(usize, usize)| text.chars().skip(start - 1).take(*length).collect::<String>() + ",";
        check(&format!("&s = {}; Say(''{calls});", quoted(&text)), &parts.iter().map(part).collect::<String>());
    }

    #[test]
    fn substitute_matches_the_standard_library(text in "[abé]{0,90}", old in "[abé]{1,3}", new in "[aé]{0,2}") {
        let expected = text.replace(&old, &new);
        check(&format!("&s = Substitute('{text}', '{old}', '{new}'); Say(&s | Len(&s));"), &format!("{expected}{}", expected.chars().count()));
    }
}
