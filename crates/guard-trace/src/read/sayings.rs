//! Claims in words, as a table of patterns.
//!
//! In a pattern, `#` is an expression, `##` a list of them, `~` the latest result, `@` a time of day and `U` a unit.
//! `a|b` is either word, and `a?` may be left out. A pattern that starts with `the` may stand anywhere, and any other
//! starts a clause.
//! One of its words has the cue `PROPERTY`, so that only a sentence with such a word is tried.

use crate::kernel::expr::{Expr, Formula, Op, Rel};

type Says = fn(&[Expr]) -> Option<Formula>;

pub(super) struct Saying {
    pub pattern: &'static str,
    /// What it says of the expressions in its slots.
    pub meaning: Says,
    /// What a reader would take it to say besides. A proof needs that too, but it refutes nothing.
    pub implied: Says,
    /// A true sentence and a false one.
    #[cfg_attr(not(test), expect(dead_code, reason = "the tests hold each row to its examples"))]
    examples: [&'static str; 2],
}

fn is(left: Expr, right: &Expr) -> Option<Formula> {
    Some(Formula::equal(left, right.clone()))
}

fn of(op: Op, args: &[Expr]) -> Expr {
    Expr::Op(op, args.to_vec())
}

/// That `op` of all but the last of `all` is the last.
fn gives(op: Op, all: &[Expr]) -> Option<Formula> {
    all.split_last()
        .filter(|(_, operands)| operands.len() > 1)
        .and_then(|(result, operands)| is(of(op, operands), result))
}

fn each(all: &[Expr], says: impl Fn(&Expr) -> Formula) -> Option<Formula> {
    Some(if let [only] = all { says(only) } else { Formula::All(all.iter().map(says).collect()) })
}

fn divisors(number: &Expr, rel: Rel) -> Formula {
    Formula::Rel(Op::Divisors.of([number.clone()]), rel, Expr::number(2))
}

fn leaves(number: &Expr, divisor: &Expr, rel: Rel) -> Formula {
    Formula::Rel(Op::Mod.of([number.clone(), Op::Abs.of([divisor.clone()])]), rel, Expr::number(0))
}

/// That the first is a multiple of each of the others.
fn multiple(all: &[Expr], rel: Rel) -> Option<Formula> {
    each(&all[1..], |divisor| leaves(&all[0], divisor, rel))
}

/// That each but the last divides the last.
fn divides(all: &[Expr], rel: Rel) -> Option<Formula> {
    all.split_last().and_then(|(number, divisors)| each(divisors, |divisor| leaves(number, divisor, rel)))
}

fn power(number: &Expr, index: u32, rel: Rel) -> Formula {
    let root = Op::Floor.of([Op::Root(index).of([Op::Abs.of([number.clone()])])]);
    let size = if index == 2 { number.clone() } else { Op::Abs.of([number.clone()]) };
    Formula::Rel(Op::Pow.of([root, Expr::number(index)]), rel, size)
}

fn compared(all: &[Expr], rel: Rel) -> Option<Formula> {
    Some(Formula::Rel(all[0].clone(), rel, all[1].clone()))
}

fn squared(base: &Expr, power: u8) -> Expr {
    Op::Pow.of([base.clone(), Expr::number(power)])
}

/// That the first has the others for roots.
fn roots(all: &[Expr]) -> Option<Formula> {
    let [var] = all[0].vars()[..] else { return None };
    each(&all[1..], |root| Formula::equal(all[0].with(var, root), Expr::number(0)))
}

/// That the first, a fraction, is undefined where its letter, the second, is the third.
fn undefined(all: &[Expr]) -> Option<Formula> {
    let Expr::Var(var) = all[1] else { return None };
    let domain = Formula::equal(all[0].clone(), Expr::number(0)).domain();
    (!domain.is_empty()).then(|| Formula::All(domain).negated().map(&mut |side| side.with(var, &all[2])))
}

/// That the only one is a fraction that does not cancel.
fn lowest(all: &[Expr]) -> Option<Formula> {
    let Expr::Op(Op::Mul, parts) = &all[0] else { return None };
    let [above, Expr::Op(Op::Inv, below)] = &parts[..] else { return None };
    is(Op::Gcd.of([above.clone(), below[0].clone()]), &Expr::number(1))
}

/// That the digits of the second spell the first in base two.
fn binary(all: &[Expr]) -> Option<Formula> {
    let digits = all[1].literal()?.0.to_string();
    is(all[0].clone(), &Expr::number(guard_smt::IBig::from_str_radix(&digits, 2).ok()?))
}

/// That the first has no prime factor but the others.
fn all_prime_factors(all: &[Expr]) -> Option<Formula> {
    Some(leaves(&squared(&of(Op::Mul, &all[1..]), 255), &all[0], Rel::Eq))
}

/// That a time of day is so many minutes after another. Each is its minutes and the length of its clock's round.
fn later(from: &[Expr], minutes: Expr, to: &[Expr]) -> Option<Formula> {
    let round = Op::Min.of([from[1].clone(), to[1].clone()]);
    Some(leaves(&Op::Add.of([from[0].clone(), minutes]).minus(to[0].clone()), &round, Rel::Eq))
}

fn hours(count: &Expr) -> Expr {
    count.clone().times(Expr::number(60))
}

/// That the others are all the divisors of the first, if they start with 1.
fn all_divisors(all: &[Expr]) -> Option<Formula> {
    let listed: Vec<&Expr> =
        all[1..].iter().enumerate().filter(|(at, it)| !all[1..=*at].contains(it)).map(|it| it.1).collect();
    is(of(Op::Divisors, &all[..1]), &Expr::number(listed.len())).filter(|_| listed.contains(&&Expr::number(1)))
}

/// That the first has no real root but the others.
fn all_roots(all: &[Expr]) -> Option<Formula> {
    let [var] = all[0].vars()[..] else { return None };
    let listed = Formula::Any(all[1..].iter().map(|root| Formula::equal(Expr::Var(var), root.clone())).collect());
    Some(Formula::Any(vec![Formula::equal(all[0].clone(), Expr::number(0)).negated(), listed]))
}

/// That the second is a prime factor of the first, and `bound` holds of them.
fn prime_factor(all: &[Expr], bound: Formula) -> Option<Formula> {
    Some(Formula::All(vec![divisors(&all[1], Rel::Eq), leaves(&all[0], &all[1], Rel::Eq), bound]))
}

fn between(value: &Expr, ends: &[Expr]) -> Option<Formula> {
    let product = value.clone().minus(ends[0].clone()).times(value.clone().minus(ends[1].clone()));
    Some(Formula::Rel(product, Rel::Le, Expr::number(0)))
}

/// That the second is the first, to the digits that it shows.
fn rounded(all: &[Expr]) -> Option<Formula> {
    let scale = Op::Pow.of([Expr::number(10), Expr::number(all[1].literal()?.1)]).times(Expr::number(2));
    let is_round = all[1].literal()?.0.to_string().ends_with('0');
    let error = Op::Abs.of([all[0].clone().minus(all[1].clone())]).times(scale);
    (!is_round).then(|| Formula::Rel(error, Rel::Le, Expr::number(1)))
}

/// That the last is the median of the others, which are plain numbers.
fn median(all: &[Expr]) -> Option<Formula> {
    let (result, items) = all.split_last().filter(|(_, items)| items.len() > 1)?;
    let mut sorted: Vec<_> = items.iter().map(|item| Some(item.literal()?.0)).collect::<Option<_>>()?;
    sorted.sort_unstable();
    let middle = [(sorted.len() - 1) / 2, sorted.len() / 2].map(|at| Expr::number(sorted[at].clone()));
    is(Op::Add.of(middle).over(Expr::number(2)), result)
}

/// That the digits of the first, a whole number, add up to the second.
fn digit_sum(all: &[Expr]) -> Option<Formula> {
    let digits = all[0].literal().filter(|(_, places)| *places == 0)?.0.to_string();
    let digits = digits.chars().map(|digit| digit.to_digit(10).map(Expr::number)).collect::<Option<_>>()?;
    is(Expr::Op(Op::Add, digits), &all[1])
}

/// That the others are primes, and stand in `rel` to the first, which is a small whole number.
fn listed_primes(all: &[Expr], rel: Rel) -> Option<Formula> {
    other_primes(all, rel)?;
    each(&all[1..], |n| Formula::All(vec![divisors(n, Rel::Eq), Formula::Rel(n.clone(), rel, all[0].clone())]))
}

/// That no other number that stands in `rel` to the first is a prime.
fn other_primes(all: &[Expr], rel: Rel) -> Option<Formula> {
    let bound: u8 = all[0].literal()?.0.to_string().parse().ok()?;
    let others = (1..=bound).filter(|n| rel.admits(n.cmp(&bound))).map(Expr::number).filter(|n| !all[1..].contains(n));
    each(&others.collect::<Vec<_>>(), |n| divisors(n, Rel::Ne))
}

/// That each base in the second is a prime.
fn has_prime_bases(all: &[Expr]) -> Option<Formula> {
    let factors = if let Expr::Op(Op::Mul, factors) = &all[1] { &factors[..] } else { &all[1..] };
    each(factors, |factor| divisors(if let Expr::Op(Op::Pow, parts) = factor { &parts[0] } else { factor }, Rel::Eq))
}

const fn row(pattern: &'static str, meaning: Says, right: &'static str, wrong: &'static str) -> Saying {
    Saying { pattern, meaning, implied: |_| None, examples: [right, wrong] }
}

impl Saying {
    const fn implying(self, implied: Says) -> Self {
        Self { implied, ..self }
    }
}

#[rustfmt::skip]
pub(super) const SAYINGS: &[Saying] = &[
    row("## is|are|是|为 a|an|both|all? prime|primes|质数|素数 number|numbers?", |n| each(n, |n| divisors(n, Rel::Eq)), "89 is prime.", "7 and 91 are both primes."),
    row("# is|不是 not? a? prime|质数|素数 number?", |n| each(n, |n| divisors(n, Rel::Ne)), "91不是质数。", "89 is not prime."),
    row("## is|are|是|为 a? composite|合数 number|numbers?", |n| each(n, |n| divisors(n, Rel::Gt)), "91 is composite.", "13 is composite."),
    row("## is|are|是|为 an|both|all? even|偶数 number|numbers|integer?", |n| each(n, |n| leaves(n, &Expr::number(2), Rel::Eq)), "8 is even.", "7 is even."),
    row("## is|are|是|为 an|both|all? odd|奇数 number|numbers|integer?", |n| each(n, |n| leaves(n, &Expr::number(2), Rel::Ne)), "7 is odd.", "8是奇数。"),
    row("## is|are|是 a? perfect? square|squares|完全平方数 number?", |n| each(n, |n| power(n, 2, Rel::Eq)), "169 is a perfect square.", "170 is a square."),
    row("# is not a perfect? square number?", |n| each(n, |n| power(n, 2, Rel::Ne)), "50 is not a square.", "49 is not a perfect square."),
    row("## is|are a? perfect? cube|cubes", |n| each(n, |n| power(n, 3, Rel::Eq)), "27 is a cube.", "9 is a perfect cube."),
    row("# and|和|与 # are? relatively? coprime|prime|互质", |n| is(of(Op::Gcd, n), &Expr::number(1)), "8 and 15 are coprime.", "21 and 35 are relatively prime."),
    row("## is|are both|all? positive", |n| each(n, |n| Formula::Rel(n.clone(), Rel::Gt, Expr::number(0))), "3 - 2 is positive.", "2 - 3 is positive."),
    row("## is|are both|all? negative", |n| each(n, |n| Formula::Rel(n.clone(), Rel::Lt, Expr::number(0))), "2 - 3 is negative.", "3 - 2 is negative."),
    row("# is not zero", |n| compared(&[n[0].clone(), Expr::number(0)], Rel::Ne), "38 is not zero.", "3 - 3 is not zero."),
    row("# is an integer", |n| is(of(Op::Floor, n), &n[0]), "12/4 is an integer.", "14/4 is an integer."),
    row("# is not an integer", |n| compared(&[of(Op::Floor, n), n[0].clone()], Rel::Ne), "14/4 is not an integer.", "12/4 is not an integer."),
    row("# is not less|smaller than #", |n| compared(n, Rel::Ge), "5 is not less than 5.", "4 is not less than 5."),
    row("# is not greater|larger|more than #", |n| compared(n, Rel::Le), "5 is not more than 5.", "6 is not greater than 5."),
    row("prime factorization|factorisation of # is :? #", |n| is(n[0].clone(), &n[1]), "The prime factorization of 12 is 2^2 × 3.", "The prime factorization of 12 is 2 × 3^2.").implying(has_prime_bases),
    row("median of ## is #", median, "The median of 8, 1, 2 and 4 is 3.", "The median of 3, 9 and 4 is 9."),
    row("sum of the? digits of|in # is #", digit_sum, "The sum of the digits of 407 is 11.", "The sum of the digits of 407 is 12."),
    row("# leaves|has|gives a? remainder of? # when divided #", |n| is(Op::Mod.of([n[0].clone(), n[2].clone()]), &n[1]), "17 leaves a remainder of 2 when divided by 5.", "17 leaves remainder 3 when divided by 5."),
    row("## 的最大公约数|的最大公因数 是|为 #", |n| gives(Op::Gcd, n), "8和12的最大公约数是4。", "8和12的最大公因数是2。"),
    row("## 的最小公倍数 是|为 #", |n| gives(Op::Lcm, n), "4和6的最小公倍数是12。", "4和6的最小公倍数是24。"),
    row("prime|primes numbers? less than # are :? ##", |n| listed_primes(n, Rel::Lt), "The primes less than 7 are 2, 3 and 5.", "The primes less than 7 are 2, 3, 5 and 7.").implying(|n| other_primes(n, Rel::Lt)),
    row("prime|primes numbers? less than or equal to # are :? ##", |n| listed_primes(n, Rel::Le), "The prime numbers less than or equal to 5 are 2, 3, 5.", "The primes less than or equal to 5 are 2, 4, 5.").implying(|n| other_primes(n, Rel::Le)),
    row("primes are|: ##", |n| each(n, |n| divisors(n, Rel::Eq)), "Primes: 2, 3, 5", "The primes are 2, 3 and 9."),
    row("# has exactly? # positive? divisors|factors", |n| is(of(Op::Divisors, &n[..1]), &n[1]), "12 has 6 positive divisors.", "36 has 8 positive divisors."),
    row("# is evenly? divisible by both? ##", |n| multiple(n, Rel::Eq), "84 is divisible by 7.", "84 is divisible by 4 and 5."),
    row("# is not evenly? divisible by #", |n| multiple(n, Rel::Ne), "85 is not divisible by 7.", "84 is not divisible by 7."),
    row("# is a multiple of ##", |n| multiple(n, Rel::Eq), "84 is a multiple of 7.", "85 is a multiple of 7."),
    row("# is not a multiple of #", |n| multiple(n, Rel::Ne), "85 is not a multiple of 7.", "84 is not a multiple of 7."),
    row("# 能被 # 整除", |n| multiple(n, Rel::Eq), "84能被7整除。", "85能被7整除。"),
    row("# divides|\\mid|∣ #", |n| divides(n, Rel::Eq), "7 divides 84.", "$7 \\mid 85$"),
    row("# \\nmid|∤ #", |n| divides(n, Rel::Ne), "7 ∤ 85", "$7 \\nmid 84$"),
    row("# does not divide #", |n| divides(n, Rel::Ne), "7 does not divide 85.", "7 does not divide 84."),
    row("## is|are a? factor|divisor|factors|divisors of #", |n| divides(n, Rel::Eq), "7 is a factor of 84.", "3 and 5 are divisors of 84."),
    row("factors|divisors of # are :? ##", |n| multiple(n, Rel::Eq), "The divisors of 6 are 1, 2, 3 and 6.", "The factors of 6 are 1, 2, 4 and 6.").implying(all_divisors),
    row("# goes into # exactly # times", |n| is(of(Op::Mul, &[n[0].clone(), n[2].clone()]), &n[1]), "7 goes into 84 exactly 12 times.", "7 goes into 85 exactly 12 times."),
    row("# goes into # # times", |n| is(Op::Floor.of([n[1].clone().over(n[0].clone())]), &n[2]), "7 goes into 85 12 times.", "7 goes into 85 11 times."),
    row("greatest|highest common divisor|factor of ## is :? #", |n| gives(Op::Gcd, n), "The greatest common divisor of 8 and 12 is 4.", "The greatest common factor of 8 and 12 is 2."),
    row("least|lowest common multiple of ## is :? #", |n| gives(Op::Lcm, n), "The least common multiple of 4 and 6 is 12.", "The least common multiple of 4 and 6 is 24."),
    row("sum of ## is :? #", |n| gives(Op::Add, n), "The sum of 1, 2 and 4 is 7.", "The sum of 1, 2 and 4 is 8."),
    row("product of ## is :? #", |n| gives(Op::Mul, n), "The product of 2, 3 and 4 is 24.", "The product of 2, 3 and 4 is 9."),
    row("average|mean of ## is|= #", |n| n.split_last().filter(|it| it.1.len() > 1).and_then(|(mean, all)| is(of(Op::Add, all).over(Expr::number(all.len())), mean)), "The mean of 2 and 6 is 4.", "The average of 2, 3 and 7 is 5."),
    row("difference between|of # and # is #", |n| is(Op::Abs.of([n[0].clone().minus(n[1].clone())]), &Op::Abs.of([n[2].clone()])), "The difference between 4 and 9 is 5.", "The difference of 9 and 4 is 6."),
    row("subtract|subtracting # from # ,? we? to? get|gives|leaves us? #", |n| is(n[1].clone().minus(n[0].clone()), &n[2]), "Subtract 4 from 9 to get 5.", "Subtracting 4 from 9, we get 6."),
    row("remainder when # is divided # is #", |n| gives(Op::Mod, n), "The remainder when 17 is divided by 5 is 2.", "The remainder when 17 is divided by 5 is 3."),
    row("units|unit|ones|last digit of # is #", |n| is(Op::Mod.of([n[0].clone(), Expr::number(10)]), &n[1]), "The units digit of 7^3 is 3.", "The last digit of 2^10 is 2."),
    row("square of # is|= #", |n| is(squared(&n[0], 2), &n[1]), "The square of 12 is 144.", "The square of 12 is 124."),
    row("cube of # is|= #", |n| is(squared(&n[0], 3), &n[1]), "The cube of 4 is 64.", "The cube of 4 is 12."),
    row("# 的平方 是|为|等于 #", |n| is(squared(&n[0], 2), &n[1]), "12的平方是144。", "12的平方是124。"),
    row("roots|zeros of # are ##", roots, "The roots of x^2 - 4 are 2 and -2.", "The roots of x^2 - 4 are 2 and 4.").implying(all_roots),
    row("# is greater|larger|bigger|more than #", |n| compared(n, Rel::Gt), "2/3 is greater than 3/5.", "3/5 is greater than 2/3."),
    row("# is less|smaller than #", |n| compared(n, Rel::Lt), "3/5 is less than 2/3.", "2/3 is smaller than 3/5."),
    row("# is|lies between # and #", |n| between(&n[0], &n[1..]), "√50 is between 7 and 8.", "√50 lies between 6 and 7."),
    row("square root of # is|lies between # and #", |n| between(&Op::Root(2).of([n[0].clone()]), &n[1..]), "The square root of 10 is between 3 and 4.", "The square root of 10 is between 4 and 5."),
    row("largest|greatest prime factor|divisor of # is #", |n| prime_factor(n, leaves(&squared(&Op::Factorial.of([n[1].clone()]), 255), &n[0], Rel::Eq)), "The largest prime factor of 84 is 7.", "The largest prime factor of 84 is 3."),
    row("smallest|least prime factor|divisor of # is #", |n| prime_factor(n, Formula::equal(Op::Gcd.of([n[0].clone(), Op::Factorial.of([n[1].clone().minus(Expr::number(1))])]), Expr::number(1))), "The smallest prime factor of 91 is 7.", "The smallest prime factor of 91 is 13."),
    row("# is greater|more than # but|and less than #", |n| Some(Formula::All(vec![compared(n, Rel::Gt)?, Formula::Rel(n[0].clone(), Rel::Lt, n[2].clone())])), "√10 is more than 3 but less than 4.", "√10 is more than 2 but less than 3."),
    row("smallest|least integer greater than or equal to # is #", |n| is(of(Op::Ceil, &n[..1]), &n[1]), "The least integer greater than or equal to √10 is 4.", "The least integer greater than or equal to √10 is 3."),
    row("largest|greatest integer less than or equal to # is #", |n| is(of(Op::Floor, &n[..1]), &n[1]), "The greatest integer less than or equal to √10 is 3.", "The greatest integer less than or equal to √10 is 4."),
    row("# is a power of #", |n| is(Op::Pow.of([n[1].clone(), Op::Floor.of([of(Op::Ln, &n[..1]).over(of(Op::Ln, &n[1..]))])]), &n[0]), "125 is a power of 5.", "100 is a power of 5."),
    row("half of # is #", |n| is(n[0].clone().over(Expr::number(2)), &n[1]), "Half of 10 is 5.", "Half of 10 is 3."),
    row("reciprocal of # is #", |n| is(of(Op::Inv, &n[..1]), &n[1]), "The reciprocal of 2/3 is 3/2.", "The reciprocal of 2 is 5."),
    row("larger of ## is #", |n| gives(Op::Max, n), "The larger of 3 and 5 is 5.", "The larger of 3 and 5 is 3."),
    row("smaller of ## is #", |n| gives(Op::Min, n), "The smaller of 3 and 5 is 3.", "The smaller of 3 and 5 is 5."),
    row("# more than # is #", |n| gives(Op::Add, n), "2 more than 3 is 5.", "2 more than 2 is 5."),
    row("# less than # is #", |n| is(n[1].clone().minus(n[0].clone()), &n[2]), "2 less than 7 is 5.", "2 less than 3 is 5."),
    row("# is # more|greater than #", |n| is(of(Op::Add, &n[1..]), &n[0]), "5 is 2 more than 3.", "5 is 2 more than 2."),
    row("# is # less than #", |n| is(of(Op::Add, &n[..2]), &n[2]), "5 is 2 less than 7.", "5 is 2 less than 3."),
    row("# rounds|rounded up to|is #", |n| is(of(Op::Ceil, &n[..1]), &n[1]).filter(|_| rounded(n).is_some() && !n[1].has_decimals()), "7/3 rounds up to 3.", "5/2 rounded up is 2."),
    row("# rounds|rounded down to|is #", |n| is(of(Op::Floor, &n[..1]), &n[1]).filter(|_| rounded(n).is_some() && !n[1].has_decimals()), "8/3 rounds down to 2.", "8/3 rounds down to 3."),
    row("# rounds to #", rounded, "8/3 rounds to 3.", "5/2 rounds to 5."),
    row("there are # U in a|an|one|each|every|1 U", |n| is(n[2].clone().over(n[1].clone()), &n[0]), "There are 60 minutes in an hour.", "There are 50 minutes in an hour."),
    row("the prime number? #", |n| each(n, |n| divisors(n, Rel::Eq)), "Use the prime 7.", "Use the prime 9."),
    row("the even number|integer #", |n| each(n, |n| leaves(n, &Expr::number(2), Rel::Eq)), "Use the even number 8.", "Use the even number 7."),
    row("the odd number|integer #", |n| each(n, |n| leaves(n, &Expr::number(2), Rel::Ne)), "Use the odd number 7.", "Use the odd number 8."),
    row("the perfect square #", |n| each(n, |n| power(n, 2, Rel::Eq)), "Use the perfect square 49.", "Use the perfect square 50."),
    row("( # , # , # ) is a pythagorean triple", |n| is(Op::Add.of([squared(&n[0], 2), squared(&n[1], 2)]), &squared(&n[2], 2)), "(3, 4, 5) is a Pythagorean triple.", "(3, 4, 6) is a Pythagorean triple."),
    row("# times # is|equals #", |n| gives(Op::Mul, n), "Six times seven is forty-two.", "Six times seven is forty."),
    row("# plus # is|equals #", |n| gives(Op::Add, n), "Six plus seven is thirteen.", "Six plus seven is twelve."),
    row("# minus # is|equals #", |n| is(n[0].clone().minus(n[1].clone()), &n[2]), "Nine minus seven is two.", "Nine minus seven is three."),
    row("last two digits of # are|is #", |n| is(Op::Mod.of([n[0].clone(), Expr::number(100)]), &n[1]), "The last two digits of 7^4 are 01.", "The last two digits of 7^3 are 34."),
    row("# exceeds #", |n| compared(n, Rel::Gt), "60 exceeds 50.", "40 exceeds 50."),
    row("# is above #", |n| compared(n, Rel::Gt), "60 is above 50.", "40 is above 50."),
    row("# is below #", |n| compared(n, Rel::Lt), "40 is below 50.", "60 is below 50."),
    row("# is undefined when|at|for # = #", undefined, "1/(x - 2) is undefined at x = 2.", "1/(x - 2) is undefined at x = 5."),
    row("# is already? in its? lowest|simplest terms|form", lowest, "3/8 is in lowest terms.", "6/8 is in simplest form."),
    row("# in binary is #", binary, "6 in binary is 110.", "6 in binary is 101."),
    row("inverse of # modulo # is #", |n| Some(leaves(&n[0].clone().times(n[2].clone()).minus(Expr::number(1)), &n[1], Rel::Eq)), "The inverse of 2 modulo 9 is 5.", "The inverse of 2 modulo 9 is 4."),
    row("prime factors|divisors of # are :? ##", |n| each(&n[1..], |p| Formula::All(vec![divisors(p, Rel::Eq), leaves(&n[0], p, Rel::Eq)])), "The prime factors of 20 are 2 and 5.", "The prime factors of 20 are 4 and 5.").implying(all_prime_factors),
    row("prime|primes numbers? below # are :? ##", |n| listed_primes(n, Rel::Lt), "The primes below 6 are 2, 3 and 5.", "The primes below 6 are 1, 2, 3 and 5.").implying(|n| other_primes(n, Rel::Lt)),
    row("doubling # ,? we? get|gives us? #", |n| is(n[0].clone().times(Expr::number(2)), &n[1]), "Doubling 7 gives 14.", "Doubling 7 gives 15."),
    row("halving # ,? we? get|gives us? #", |n| is(n[0].clone().over(Expr::number(2)), &n[1]), "Halving 14 gives 7.", "Halving 14 gives 8."),
    row("squaring # ,? we? get|gives us? #", |n| is(squared(&n[0], 2), &n[1]), "Squaring 7 gives 49.", "Squaring 7, we get 14."),
    row("~ adding # ,? we? get|gives us? #", |n| gives(Op::Add, n), "2 × 3 = 6. Adding 4 gives 10.", "2 × 3 = 6. Adding 4 gives 11."),
    row("~ subtracting # ,? we? get|gives|leaves us? #", |n| is(n[0].clone().minus(n[1].clone()), &n[2]), "2 × 3 = 6. Subtracting 4 leaves 2.", "2 × 3 = 6. Subtracting 4 leaves 3."),
    row("~ multiplying by # ,? we? get|gives us? #", |n| gives(Op::Mul, n), "2 × 3 = 6. Multiplying by 4 gives 24.", "2 × 3 = 6. Multiplying by 4 gives 12."),
    row("~ dividing by # ,? we? get|gives us? #", |n| is(n[0].clone().over(n[1].clone()), &n[2]), "2 × 3 = 6. Dividing by 3, we get 2.", "2 × 3 = 6. Dividing by 3, we get 3."),
    row("~ doubled is|= #", |n| is(n[0].clone().times(Expr::number(2)), &n[1]), "2 × 3 = 6, doubled is 12.", "2 × 3 = 6, doubled = 13."),
    row("~ whose digits sum|add up? to #", digit_sum, "6 × 7 = 42, whose digits sum to 6.", "6 × 7 = 42, whose digits sum to 7."),
    row("~ an even number|integer", |n| each(n, |n| leaves(n, &Expr::number(2), Rel::Eq)), "2 × 3 = 6, an even number.", "3 × 3 = 9, an even number."),
    row("~ an odd number|integer", |n| each(n, |n| leaves(n, &Expr::number(2), Rel::Ne)), "3 × 3 = 9, an odd number.", "2 × 3 = 6, an odd number."),
    row("# 的一半 是|为|等于 #", |n| is(n[0].clone().over(Expr::number(2)), &n[1]), "18的一半是9。", "18的一半是8。"),
    row("# 是|为 # 的一半", |n| is(n[1].clone().over(Expr::number(2)), &n[0]), "9是18的一半。", "8是18的一半。"),
    row("# 是|为 # 的倒数", |n| is(of(Op::Mul, n), &Expr::number(1)), "1/4是4的倒数。", "1/4是2的倒数。"),
    row("# 是|为 # 的倍数", |n| multiple(n, Rel::Eq), "18是6的倍数。", "18是4的倍数。"),
    row("# 是|为 # 的约数|的因数", |n| divides(n, Rel::Eq), "6是18的约数。", "4是18的因数。"),
    row("# 是|为 # 的算术平方根", |n| is(of(Op::Root(2), &n[1..]), &n[0]), "4是16的算术平方根。", "8是16的算术平方根。"),
    row("# 除以 # 余 #", |n| gives(Op::Mod, n), "19除以4余3。", "19除以4余2。"),
    row("@ - @ = # hour|hours", |n| later(&n[2..], hours(&n[4]), n), "4:00 PM - 10:00 AM = 6 hours", "4:00 PM - 10:00 AM = 5 hours").implying(|n| compared(&[hours(&n[4]), n[1].clone()], Rel::Le)),
    row("# hour|hours after @ is @", |n| later(&n[1..], hours(&n[0]), &n[3..]), "2 hours after 11:00 AM is 1:00 PM.", "2 hours after 11:00 AM is 2:00 PM."),
    row("from @ to @ is # minutes", |n| later(n, n[4].clone(), &n[2..]), "From 9:40 to 11:15 is 95 minutes.", "From 9:40 to 11:15 is 75 minutes.").implying(|n| compared(&[n[4].clone(), n[1].clone()], Rel::Le)),
    row("from @ to @ is # hour|hours", |n| later(n, hours(&n[4]), &n[2..]), "From 11:30 am to 1:30 pm is 2 hours.", "From 11:30 to 1:30 is 3 hours.").implying(|n| compared(&[hours(&n[4]), n[1].clone()], Rel::Le)),
    row("@ + # minutes = @", |n| later(n, n[2].clone(), &n[3..]), "9:45 + 30 minutes = 10:15", "9:45 + 30 minutes = 10:25"),
    row("@ - # minutes = @", |n| later(&n[3..], n[2].clone(), n), "6:45 - 60 minutes = 5:45", "6:45 - 30 minutes = 6:25"),
    row("@ - # hour|hours = @", |n| later(&n[3..], hours(&n[2]), n), "1:15 p.m. - 3 hours = 10:15 a.m.", "6:45 - 2 hours = 3:45"),
    row("@ + # hour|hours = @", |n| later(n, hours(&n[2]), &n[3..]), "1:15 p.m. + 3 hours = 4:15 p.m.", "1:15 + 3 hours = 5:15"),
];

#[cfg(test)]
mod tests {
    use guard_core::{Spec, Status, Verdict, Verifier};

    #[test]
    fn each_row_proves_its_true_example_and_refutes_its_false_one() {
        let verifier = crate::TraceSpec::default().compile().unwrap();
        let status = |example: &str| verifier.verify(&example.into()).unwrap().status();
        let is_wrong = |row: &&super::Saying| {
            // What a pronoun or a number in words refers to is not certain enough to refute.
            let wrong = if row.pattern.starts_with('~')
                || row.pattern.contains(" two ")
                || !row.examples[1].contains(|c: char| c.is_ascii_digit())
            {
                Status::Unknown
            } else {
                Status::Refuted
            };
            row.examples.map(status) != [Status::Proved, wrong]
        };
        let wrong: Vec<_> =
            super::SAYINGS.iter().filter(is_wrong).map(|row| (row.examples, row.examples.map(status))).collect();
        assert_eq!(wrong, []);
    }
}
