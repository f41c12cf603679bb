//! What the words around a statement say about it.

/// A set of cues.
pub(crate) type Cues = u32;

/// It names or recalls something: "let", "given".
pub(crate) const SETS_UP: Cues = 1;
/// It holds only in one case: "if", "try".
pub(crate) const SUPPOSES: Cues = 1 << 1;
/// It follows from what came before: "so", "dividing".
pub(crate) const DERIVES: Cues = 1 << 2;
/// It is the same thing in another form: "expanding".
pub(crate) const REWRITES: Cues = 1 << 3;
/// Some solutions are ruled out: "positive", "since".
pub(crate) const RESTRICTS: Cues = 1 << 4;
/// It is said to be false: "impossible", "not".
pub(crate) const DENIES: Cues = 1 << 5;
/// The writer takes something back: "mistake".
pub(crate) const RETRACTS: Cues = 1 << 6;
/// The writer thinks again: "wait".
pub(crate) const HESITATES: Cues = 1 << 7;
/// A number may be inexact: "about".
pub(crate) const ROUNDS: Cues = 1 << 8;
/// The word holds an operand or an operation: "half", "million".
pub(crate) const CARRIES: Cues = 1 << 9;
/// The word cannot be part of a unit or a name.
pub(crate) const BREAKS: Cues = 1 << 10;
/// The arithmetic may not be the usual one: "modulo", "binary".
pub(crate) const REDEFINES: Cues = 1 << 11;
/// It turns to another equation or unknown: "similarly".
pub(crate) const SHIFTS: Cues = 1 << 12;
/// Values are offered as solutions.
pub(crate) const SOLVES: Cues = 1 << 13;
/// Values are put in for variables.
pub(crate) const SUBSTITUTES: Cues = 1 << 14;

/// Something already named is being worked out.
pub(crate) const CALCULATES: Cues = 1 << 15;

/// It names an operation on an equation: "subtracting".
pub(crate) const MANIPULATES: Cues = 1 << 16;
/// It leaves the equation in hand: "the other".
pub(crate) const SWITCHES: Cues = 1 << 17;

/// A value is thrown out: "extraneous".
pub(crate) const REJECTS: Cues = 1 << 18;

/// What comes next is the writer's own choice, whatever is known: "let", "try", "for".
pub(crate) const CHOOSES: Cues = 1 << 19;
/// It is said of every value: "always".
pub(crate) const GENERALISES: Cues = 1 << 20;
/// The text is about a size, which is not negative: "hypotenuse".
pub(crate) const MEASURES: Cues = 1 << 21;

/// It is a word of some claim in words: "prime".
pub(crate) const PROPERTY: Cues = 1 << 22;
/// It names something that follows from numbers: "divisor", "midpoint".
pub(crate) const OF_NUMBERS: Cues = 1 << 23;

/// The writer turns against what was just said: "however".
pub(crate) const OBJECTS: Cues = 1 << 24;
/// The writer is not sure: "presumably".
pub(crate) const GUESSES: Cues = 1 << 25;

/// `word` in lower case, or nothing if it is too long to be a word that we know.
pub(crate) fn lowered<'a>(word: &str, buffer: &'a mut [u8; 16]) -> &'a [u8] {
    let Some(lower) = buffer.get_mut(..word.len()) else { return &[] };
    lower.copy_from_slice(word.as_bytes());
    lower.make_ascii_lowercase();
    lower
}

/// The cues of a word in lower case.
pub(crate) fn of(word: &[u8]) -> Cues {
    of_argument(word) | of_mathematics(word) | of_doubt(word)
}

fn of_doubt(word: &[u8]) -> Cues {
    match word {
        b"however" | b"wait" | b"reconsider" | b"reevaluate" | b"misunderstanding" | b"discrepancy" => OBJECTS,
        b"seems" | b"seem" | b"probably" | b"presumably" | b"perhaps" | b"maybe" | b"suggests" => GUESSES,
        _ => 0,
    }
}

#[rustfmt::skip]
fn of_mathematics(word: &[u8]) -> Cues {
    match word {
        b"prime" | b"primes" | b"composite" | b"even" | b"odd" | b"square" | b"squares" | b"cube" | b"cubes" | b"coprime"
        | b"divisor" | b"divisors" | b"factor" | b"factors" | b"divisible" | b"multiple" | b"divides" | b"sum"
        | b"product" | b"average" | b"mean" | b"root" | b"half" | b"twice" | b"reciprocal" | b"rational" | b"irrational" | b"difference" | b"remainder" | b"median" | b"digits" | b"digit" | b"roots" | b"zeros" => PROPERTY | OF_NUMBERS,
        b"power" | b"positive" | b"negative" | b"rounds" | b"rounded" | b"larger" | b"smaller" | b"there" | b"divide" | b"goes" | b"subtract" | b"subtracting" | b"than" | b"between" | b"pythagorean" | b"zero" | b"integer" | b"factorization" | b"factorisation" => PROPERTY,
        b"times" | b"plus" | b"minus" | b"exceeds" | b"below" | b"above" | b"undefined" | b"adding" | b"multiplying" | b"dividing" | b"doubling" | b"doubled" | b"halving" | b"squaring" | b"lowest" | b"simplest" | b"solution" | b"solutions" => PROPERTY,
        b"binary" | b"inverse" => PROPERTY | OF_NUMBERS,
        b"multiples" | b"gcd" | b"lcm" | b"minimum" | b"maximum" | b"midpoint"
        | b"powers" | b"slope" | b"distance" | b"quotient" | b"logarithm" | b"factorial"
        | b"largest" | b"smallest" | b"greatest" | b"least" | b"double" => OF_NUMBERS,
        _ => 0,
    }
}

#[rustfmt::skip]
fn of_argument(word: &[u8]) -> Cues {
    match word {
        b"let" | b"define" | b"denote" | b"given" | b"where" | b"say" => SETS_UP | BREAKS | CHOOSES,
        b"recall" | b"know" => SETS_UP | BREAKS,
        b"set" | b"setting" | b"letting" | b"defined" | b"told" | b"condition" => SETS_UP | CHOOSES,
        b"formula" | b"theorem" | b"represent" | b"represented" | b"write" | b"written" | b"using" | b"use" | b"want"
        | b"need" => SETS_UP,
        b"if" | b"when" | b"suppose" | b"assume" | b"assuming" | b"try" | b"trying" | b"whether" | b"unless"
        | b"consider" | b"either" => SUPPOSES | BREAKS | CHOOSES,
        b"would" => SUPPOSES | BREAKS,
        b"case" | b"test" | b"testing" | b"guess" | b"example" | b"choose" | b"take" | b"pick" | b"option" => {
            SUPPOSES | CHOOSES
        }
        b"for" | b"at" => SHIFTS | CHOOSES,
        b"next" | b"now" | b"check" | b"verify" => SHIFTS,
        b"similarly" | b"other" | b"another" | b"second" | b"part" | b"convert" | b"converting" => {
            SHIFTS | SWITCHES | CHOOSES
        }
        b"also" | b"but" | b"however" | b"new" => SHIFTS | SWITCHES,
        b"all" | b"every" | b"any" | b"always" => GENERALISES,
        b"hypotenuse" | b"pythagorean" | b"radius" | b"distance" | b"width" | b"height" | b"triangle" | b"area"
        | b"volume" | b"speed" => MEASURES,
        b"so" | b"thus" | b"therefore" | b"hence" | b"then" | b"get" | b"obtain" | b"becomes" | b"implies" | b"means"
        | b"giving" | b"leaving" | b"leaves" | b"getting" => DERIVES | BREAKS,
        b"solving" | b"solve" | b"subtract" | b"subtracting" | b"add" | b"adding" | b"divide" | b"dividing"
        | b"multiply" | b"multiplying" | b"combine" | b"combining" | b"rearrange" | b"rearranging" | b"squaring"
        | b"rewrite" | b"rewriting" | b"isolate" | b"isolating" | b"sides" | b"moving" => DERIVES | MANIPULATES,
        b"substitute" | b"substituting" | b"plug" | b"plugging" => DERIVES | MANIPULATES | SUBSTITUTES | CHOOSES,
        b"expand" | b"expanding" | b"expands" | b"factor" | b"factoring" | b"factors" | b"factored" | b"factorise"
        | b"factorising" | b"distribute" | b"distributing" | b"identity" | b"simplify" | b"simplifying"
        | b"simplifies" | b"completing" => DERIVES | MANIPULATES | REWRITES,
        b"since" | b"because" | b"must" => RESTRICTS | BREAKS,
        b"positive" | b"negative" | b"nonnegative" | b"nonzero" | b"length" | b"integer" | b"integers" | b"larger"
        | b"smaller" | b"largest" | b"smallest" | b"domain" | b"valid" => RESTRICTS,
        b"reject" | b"rejected" | b"discard" | b"extraneous" | b"invalid" | b"fails" | b"exclude" | b"ruled" => {
            RESTRICTS | DENIES | REJECTS
        }
        b"impossible" | b"false" | b"contradiction" | b"contradicts" | b"absurd" | b"not" | b"no" | b"cannot"
        | b"never" | b"doesn't" | b"isn't" | b"can't" | b"don't" | b"untrue" | b"inconsistent" => DENIES | BREAKS,
        b"wrong" | b"incorrect" | b"mistake" | b"error" | b"oops" | b"correction" | b"miscalculated" | b"misread"
        | b"scratch" | b"typo" | b"mistakenly" | b"incorrectly" => RETRACTS | BREAKS,
        b"wait" | b"actually" | b"hmm" | b"sorry" | b"recheck" | b"recompute" | b"recalculate" | b"redo"
        | b"rather" | b"meant" => HESITATES,
        b"about" | b"approximately" | b"approx" | b"roughly" | b"nearly" | b"around" | b"round" | b"rounded"
        | b"rounding" | b"nearest" | b"almost" | b"whole" | b"full" | b"estimate" => ROUNDS,
        b"half" | b"halves" | b"twice" | b"thrice" | b"double" | b"doubled" | b"triple" | b"tripled" | b"third"
        | b"thirds" | b"fourths" | b"fifths" | b"tenths" | b"than" | b"root" | b"times" | b"hundred" | b"thousand"
        | b"million" | b"billion" | b"trillion" | b"dozen" | b"dozens" | b"remainder" | b"less" | b"off"
        | b"reciprocal" | b"power" | b"factorial" | b"increased" | b"decreased" | b"discount" | b"pairs"
        | b"below" | b"tens" | b"hundreds" | b"thousands" | b"am" | b"pm" | b"o'clock" => CARRIES,
        b"mod" | b"modulo" | b"modulus" | b"binary" | b"octal" | b"hexadecimal" | b"congruence" | b"xor"
        | b"boolean" | b"residue" | b"legendre" => REDEFINES,
        b"solution" | b"solutions" | b"roots" | b"answer" => SOLVES,
        b"which" | b"that" | b"be" | b"are" | b"was" | b"were" | b"has" | b"have" | b"had" | b"will" | b"we"
        | b"while" | b"as" | b"by" | b"it's" | b"that's" | b"there" | b"with" | b"clearly" | b"obviously"
        | b"indeed" | b"notice" | b"observe" | b"remember" => BREAKS,
        b"calculate" | b"compute" | b"evaluate" => CALCULATES,
        _ => 0,
    }
}
