use proptest::prelude::*;

use crate::check;
use crate::expressions::{give, refuse, seeded};

#[test]
fn numbers_are_exact() {
    give(
        "",
        &[
            (
                "Float('1e3') | ' ' | Idiv(7, 2) | Idiv(-7, 2) | ' ' | NumberToDisplayString('%.2v', 1234.5)",
                "1000 3-3 1,234.50",
            ),
            ("Value(' -1.50 ') + Value('007') + Value('')", "5.5"),
            (
                "IsNumber('-1.5') | IsNumber(' .5 ') | IsNumber('') | IsNumber('1,000') | IsNumber('1e5') | IsNumber('-')",
                "TrueTrueFalseFalseFalseFalse",
            ),
            (
                "Round(1.005, 2) | ' ' | Round(-2.5, 0) | ' ' | Round(1250, -2) | ' ' | Round(-0.001, 2)",
                "1.01 -3 1300 0",
            ),
            ("Round(1234567890123456789012345678901.5, 10)", "1234567890123456789012345678901.5"),
            ("Truncate(-1.999, 2) | ' ' | Int(-1.5) | ' ' | Integer(2.9) | ' ' | Float('0.10')", "-1.99 -1 2 0.1"),
            (
                "Mod(7, 3) | ' ' | Mod(-7, 3) | ' ' | Mod(5.5, 2) | ' ' | Mod(-9223372036854775807 - 1, -1)",
                "1 -1 1.5 0",
            ),
            ("Abs(-1.5) | ' ' | Abs(-9223372036854775807 - 1)", "1.5 9223372036854775808"),
            ("Sign(-0.1) | Sign(0) | Sign(3)", "-101"),
            ("Max(1, 2.5, 2) | ' ' | Min('10', '9') | ' ' | Product(1.5, 2, 3)", "2.5 9 9"),
            ("Fact(0) | ' ' | Fact(36)", "1 371993326789901217467999448150835200000000"),
            ("Sqrt(0) | ' ' | Sqrt(1.21) | ' ' | Sqrt(2)", "0 1.1 1.4142135623730950488016887242097"),
            ("Sqrt(12345678901234567 * 12345678901234567)", "12345678901234567"),
            ("Exp(1) | ' ' | Ln(1) | ' ' | Log10(1000)", "2.71828182845905 0 3"),
            ("Rand() >= 0 And Rand() < 1 And Rand() <> Rand()", "True"),
        ],
    );
}

#[test]
fn numbers_are_formatted() {
    for (format, number, expected) in [
        ("%8.2", "-12.345", "  -12.35"),
        ("%08.2", "-12.3", "-0012.30"),
        ("%-08.2", "1", "1.00    "),
        ("%*8.1T", "1.99", "*****1.9"),
        ("%+.0", "0.5", "+1"),
        ("%.2", "-0.001", "0.00"),
        ("%2", "1234.50", "1234.5"),
        ("%.2v", "1234567.5", "1,234,567.50"),
        ("%.2w", "-123456", "-123.456,00"),
        ("%.5", "1234567890123456789012345678901234", "1234567890123456789012345678901234.00000"),
    ] {
        check(&format!("Say('[' | NumberToString('{format}', {number}) | ']');"), &format!("[{expected}]"));
    }
}

#[test]
fn what_has_no_answer_is_an_error() {
    refuse(
        "",
        &[
            ("&n = Value('1e3')", "is not a number"),
            ("&n = Idiv(1, 0)", "division by zero"),
            ("&n = Value('1,5')", "is not a number"),
            ("&n = Value(Rept('1', 35))", "more than the 34 digits"),
            ("&n = Mod(1, 0)", "division by zero"),
            ("&n = Sqrt(-1)", "outside the range"),
            ("&n = Ln(0)", "outside the range"),
            ("&n = Fact(37)", "out of range"),
            ("&n = Round(1.5, -9999999999)", "out of range"),
            ("&n = NumberToString('%04d', 1)", "is not a number format"),
            ("&n = NumberToString('%99999999999', 1)", "is not a number format"),
        ],
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn rounding_to_cents_matches_whole_numbers(mills in -1_000_000_000_i64..1_000_000_000) {
        let cents = (mills.abs() + 5) / 10;
        let expected = format!("{}{}.{:02}", if mills < 0 && cents > 0 { "-" } else { "" }, cents / 100, cents % 100);
        let script = format!("&n = {mills} / 1000; &s = NumberToString('%.2', &n); Say(&s); Say(Value(&s) = Round(&n, 2));");
        check(&script, &format!("{expected} | True"));
    }
}
