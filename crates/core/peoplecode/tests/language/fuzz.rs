//! Scripts that are nearly right must compile and run to a result or an error, never to a panic or a hang.

use backshift_peoplecode::library::{CLASSES, FUNCTIONS};
use fastrand::Rng;

use crate::Bench;

const CLASS: &str =
    "class C extends Exception method C ( &n As number ) ; method M ( &a As any out , &b As string ) Returns any ;
    property number P get set ; property array of any L ; private instance string &s ; end-class ;
    method C %Super = CreateException ( 0 , 0 , \"x\" ) ; &L = CreateArrayAny ( &n ) ; end-method ;
    method M &s = &s | &b ; &a = %This . P + 1 ; &L . Push ( &a ) ; Return %This ; end-method ;
    get P Return &L . Len ; end-get ; set P &L [ &NewValue ] = &s ; end-set ;";
const SCRIPT: &str = "Global any &g ; Local string &s = \"a,b\" ; Local integer &i ; Local array of string &a = Split ( &s , \",\" ) ;
    Function F ( &x , &y As number ) Returns any If &y > 0 And Not &x = Null Then &x = F ( &x , &y - 1 ) ; End-If ; Return &y ; End-Function ;
    &o = create P:C ( 1 ) ; &g = &o ;
    For &i = 1 To &a . Len Step 1 &s = &s | &a [ &i ] | F ( &i , 2 ) ; &o . M ( &g , &s ) . P = &i ; Break ; End-For ;
    While &a . Next ( &i ) Evaluate Mod ( &i , 2 ) When 1 Continue ; When-Other &a . Pop ( ) ; End-Evaluate ; End-While ;
    try AMOUNT . Value = - &i ** 2 / 3 ; throw &o ; catch P:C &e Say ( &e . ToString ( ) ) ; end-try ;
    Repeat &a . Push ( @ ( \"CODE\" ) ) ; Until ObjectGetProperty ( &o , \"P\" ) < Len ( &s ) ;";
const VALUES: &[&str] = &[
    "0",
    "1",
    "-1",
    "2.5",
    "99999",
    "9223372036854775807",
    "-9223372036854775807",
    "10 ** 40",
    "\"\"",
    "\"é€\"",
    "\"a,b\"",
    "\"<a>\"",
    "\"{}\"",
    "Null",
    "True",
    "%Date",
    "%Time",
    "%Datetime",
    "DUE.Value",
    "&array",
    "&json",
    "&xml",
    "&xml.DocumentElement",
    "Record.X",
];

fn mutated(text: &str, random: &mut Rng) -> String {
    let mut words: Vec<_> = text.split_whitespace().collect();
    for _ in 0..random.usize(..3) {
        let at = random.usize(..words.len());
        // A word of the same kind keeps most scripts well formed.
        let alike: Vec<_> =
            words.iter().copied().filter(|word| word.starts_with('&') == words[at].starts_with('&')).collect();
        let is_value = words[at].starts_with(['&', '"', '0', '1', '2']);
        words[at] = if is_value && random.bool() {
            VALUES[random.usize(..VALUES.len())]
        } else {
            alike[random.usize(..alike.len())]
        };
    }
    words.join(" ")
}

#[test]
fn changed_scripts_never_panic() {
    let mut ran = 0;
    for seed in 0..1500 {
        let mut random = Rng::with_seed(seed);
        let class = if seed % 3 == 0 { mutated(CLASS, &mut random) } else { CLASS.to_owned() };
        let said = Bench::new(&[("P:C", &class)]).interrupted().run(&mutated(SCRIPT, &mut random));
        ran += usize::from(said.starts_with("x at script"));
    }
    assert!(ran > 300, "only {ran} got as far as their output");
}

#[test]
fn built_ins_take_any_arguments_without_a_panic() {
    let objects =
        [("Array", "&array"), ("JsonObject", "&json"), ("XmlDoc", "&xml"), ("XmlNode", "&xml.DocumentElement")];
    let functions = FUNCTIONS.iter().flat_map(|(_, group)| *group).map(|builtin| (String::new(), builtin));
    let methods = objects.iter().flat_map(|(name, object)| {
        let class = CLASSES.iter().find(|class| class.name == *name).unwrap();
        class.methods.iter().map(move |method| (format!("{object}."), method))
    });
    let (mut random, mut worked) = (Rng::with_seed(1), 0);
    for (object, builtin) in functions.chain(methods).filter(|(_, builtin)| !builtin.name.starts_with('%')) {
        for _ in 0..25 {
            let count =
                random.usize(*builtin.arity().start()..=(*builtin.arity().end()).min(builtin.arity().start() + 2));
            let arguments: Vec<_> = (0..count).map(|_| VALUES[random.usize(..VALUES.len())]).collect();
            let script = format!(
                "&array = CreateArray(2, 1); &json = CreateJsonObject(); &xml = CreateXmlDoc(\"<a><b/></a>\"); {object}{}({});",
                builtin.name,
                arguments.join(", ")
            );
            let said = std::panic::catch_unwind(|| Bench::new(&[]).interrupted().run(&script));
            worked += usize::from(!said.unwrap_or_else(|_| panic!("{script}")).contains("error: "));
        }
    }
    assert!(worked > 500, "only {worked} calls worked");
}
