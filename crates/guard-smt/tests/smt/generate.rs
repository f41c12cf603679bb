//! Random terms of every sort, rich in the shapes that the fold and linear reasoning look for.

use guard_smt::{Bits, IBig, Model, Op, RBig, Range, Rounding, Sort, Term, Terms, Value};

const WIDTHS: [u32; 3] = [1, 4, 8];
const FLOATS: [f64; 10] = [0.0, -0.0, 1.0, -1.5, 2.5, 1e308, 5e-324, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];

/// The sorts that a formula may use.
#[derive(Clone, Copy, PartialEq)]
pub enum Theory {
    Integers,
    Reals,
    Words,
    FloatOrder,
    Floats,
    Strings,
}

pub struct Generator {
    pub terms: Terms,
    pub vars: Vec<Term>,
    random: fastrand::Rng,
    theory: Theory,
    made: Vec<Term>,
}

impl Generator {
    pub fn new(seed: u64, theory: Theory) -> Self {
        let terms = Terms::new(&guard_base::Context::default().certifying());
        Self { terms, vars: Vec::new(), random: fastrand::Rng::with_seed(seed), theory, made: Vec::new() }
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())]
    }

    pub fn value(&mut self, sort: Sort) -> Value {
        match sort {
            Sort::Bool => Value::Bool(self.random.bool()),
            Sort::Int => Value::Int(self.pick(&[0, 0, 1, 1, -1, 2, 3, -3, 4, 7, 8, -8, 16, 127, -128, 256]).into()),
            Sort::Real => Value::real(RBig::from_parts(self.random.i8(-4..5).into(), self.random.u8(1..3).into())),
            Sort::Bits(width) => {
                let any = self.random.i32(..);
                let value = self.pick(&[0, 1, 2, 3, 4, 12, -1, -2, -4, 1 << (width - 1), (1 << (width - 1)) - 1, any]);
                Value::Bits(Bits::wrapping(width, &value.into()))
            }
            Sort::Float => Value::float(self.pick(&FLOATS)),
            _ => Value::text(self.pick(&["", "a", "ab", "ba", "12", "\"", "\\u{41}", "é\n"])),
        }
    }

    pub fn model(&mut self) -> Model {
        let mut model = Model::default();
        for var in self.vars.clone() {
            let value = self.value(self.terms.sort(var));
            if value.as_int().is_none_or(|value| self.terms.range(var).contains(value)) {
                model.set(&self.terms, var, value);
            }
        }
        model
    }

    pub fn scalar_sort(&mut self) -> Sort {
        match self.theory {
            Theory::Integers => Sort::Int,
            Theory::Reals => self.pick(&[Sort::Real, Sort::Real, Sort::Int]),
            Theory::Words => self.pick(&[Sort::Int, Sort::Bits(1), Sort::Bits(4), Sort::Bits(8), Sort::Bits(8)]),
            Theory::FloatOrder | Theory::Floats => Sort::Float,
            Theory::Strings => self.pick(&[Sort::Str, Sort::Str, Sort::Int]),
        }
    }

    fn leaf(&mut self, sort: Sort) -> Term {
        if self.random.u8(..5) < 2 && sort != Sort::Bool {
            let value = self.value(sort);
            return self.terms.constant(value);
        }
        let known: Vec<Term> = self.vars.iter().copied().filter(|&var| self.terms.sort(var) == sort).collect();
        if known.len() >= 2 || (known.len() == 1 && self.random.bool()) {
            return self.pick(&known);
        }
        let var = match sort {
            Sort::Int if self.theory == Theory::Words || self.random.bool() => {
                let low = self.random.i8(-5..3);
                self.terms.int_var_in("n", Range::new(low, IBig::from(low) + self.random.u8(1..12)))
            }
            _ => self.terms.var("v", sort),
        };
        self.vars.push(var);
        var
    }

    pub fn term(&mut self, sort: Sort, depth: u32) -> Term {
        if sort == Sort::Regex {
            return self.language(2);
        }
        let reusable: Vec<Term> = self.made.iter().copied().filter(|&term| self.terms.sort(term) == sort).collect();
        if !reusable.is_empty() && self.random.u8(..5) == 0 {
            return self.pick(&reusable);
        }
        if depth == 0 || (sort != Sort::Bool && self.random.u8(..5) == 0) {
            return self.leaf(sort);
        }
        let (op, operands) = self.shape(sort);
        let args: Vec<Term> = operands.into_iter().map(|sort| self.term(sort, depth - 1)).collect();
        let term = self.terms.apply(op, &args);
        self.made.push(term);
        term
    }

    fn shape(&mut self, sort: Sort) -> (Op, Vec<Sort>) {
        use Op::*;
        let (word, roll) = (Sort::Bits(self.pick(&WIDTHS)), self.random.u8(..10));
        #[allow(overlapping_range_endpoints, reason = "the arms are for different sorts")]
        match (sort, self.theory, roll) {
            (_, _, 0) => (Ite, vec![Sort::Bool, sort, sort]),
            (Sort::Bool, _, 1) => (Not, vec![sort]),
            (Sort::Bool, _, 2..=3) => (self.pick(&[And, And, Or, Or, Eq]), vec![sort; 2]),
            (Sort::Bool, Theory::Floats | Theory::FloatOrder, 4) => {
                (self.pick(&[FpIsNan, FpIsNan, FpIsInfinite, FpIsNegative]), vec![Sort::Float])
            }
            (Sort::Bool, Theory::Strings, 4..=5) => (InRe, vec![Sort::Str, Sort::Regex]),
            (Sort::Bool, ..) => {
                let compared = self.scalar_sort();
                let op = match compared {
                    Sort::Bits(_) => self.pick(&[Eq, BvUlt, BvSlt]),
                    Sort::Float => self.pick(&[Eq, FpEq, FpLt, FpLe]),
                    Sort::Str => self.pick(&[Eq, StrLt, Contains, PrefixOf, SuffixOf]),
                    _ => self.pick(&[Eq, Lt, Le]),
                };
                (op, vec![compared; 2])
            }
            (Sort::Int, Theory::Words, 1..=4) => (self.pick(&[Signed, Unsigned]), vec![word]),
            (Sort::Int, Theory::Reals, 1) => (Floor, vec![Sort::Real]),
            (Sort::Int, Theory::Strings, 1..=4) => (self.pick(&[StrLen, ToCode, StrToInt]), vec![Sort::Str]),
            (Sort::Int, Theory::Strings, 5..=6) => (IndexOf, vec![Sort::Str, Sort::Str, Sort::Int]),
            (Sort::Int, ..) => (self.pick(&[Add, Add, Sub, Sub, Mul, IntDiv, Mod]), vec![sort; 2]),
            (Sort::Real, _, 1) => (ToReal, vec![Sort::Int]),
            (Sort::Real, ..) => (self.pick(&[Add, Sub, Mul, Div]), vec![sort; 2]),
            (Sort::Bits(width), _, 1) => (Wrap(width), vec![Sort::Int]),
            (Sort::Bits(width), _, 2..=4) if width < 8 => {
                let low = self.random.u32(..=8 - width);
                let low = self.pick(&[0, low, 8 - width]);
                (Extract(low + width - 1, low), vec![Sort::Bits(8)])
            }
            (Sort::Bits(8), _, 2) => (Concat, vec![Sort::Bits(4); 2]),
            (Sort::Bits(width), _, 3..=5) if width >= 4 => {
                let inner = self.pick(&[1, width / 2, width / 2]);
                (self.pick(&[ZeroExtend(width - inner), SignExtend(width - inner)]), vec![Sort::Bits(inner)])
            }
            (Sort::Bits(_), ..) => match self.random.u8(..12) {
                0 => (BvNot, vec![sort]),
                1..=2 => (self.pick(&[BvUdiv, BvUrem, BvSdiv, BvSrem]), vec![sort; 2]),
                3..=4 => (self.pick(&[BvShl, BvLshr, BvAshr]), vec![sort; 2]),
                _ => (self.pick(&[BvAdd, BvAdd, BvSub, BvMul, BvAnd, BvOr, BvXor]), vec![sort; 2]),
            },
            (Sort::Float, Theory::FloatOrder, _) => (self.pick(&[FpNeg, FpAbs]), vec![sort]),
            (Sort::Float, _, 1) => (FpFromSigned, vec![Sort::Bits(8)]),
            (Sort::Float, _, 2..=4) => {
                let rounding = self.pick(&[Rounding::Even, Rounding::Down, Rounding::Up, Rounding::Zero]);
                (self.pick(&[FpNeg, FpAbs, FpSqrt, FpRound(rounding), FpRound(rounding)]), vec![sort])
            }
            (Sort::Float, ..) => (self.pick(&[FpAdd, FpSub, FpMul, FpDiv]), vec![sort; 2]),
            (_, _, 1..=2) => (Substr, vec![sort, Sort::Int, Sort::Int]),
            (_, _, 3..=4) => (Replace, vec![sort; 3]),
            (_, _, 5) => (self.pick(&[StrFromInt, FromCode]), vec![Sort::Int]),
            _ => (StrConcat, vec![sort; 2]),
        }
    }

    fn language(&mut self, depth: u32) -> Term {
        let roll = if depth == 0 { self.random.u8(..4) } else { self.random.u8(2..10) };
        let mut part = || self.language(depth - 1);
        let (op, args) = match roll {
            0 => (Op::ReRange(97, 98), vec![]),
            1 => (self.pick(&[Op::ReAll, Op::ReNone, Op::ReRange(0, 0x10FFFF)]), vec![]),
            2 | 3 => {
                let text = self.value(Sort::Str);
                (Op::ToRe, vec![self.terms.constant(text)])
            }
            4 => (Op::ReConcat, vec![part(), part()]),
            5 => (Op::ReUnion, vec![part(), part()]),
            6 => (Op::ReInter, vec![part(), part()]),
            7 => (Op::ReComplement, vec![part()]),
            8 => (Op::ReStar, vec![part()]),
            _ => (Op::ReLoop(1, 2), vec![part()]),
        };
        self.terms.apply(op, &args)
    }
}
