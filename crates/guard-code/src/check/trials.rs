//! Inputs to try, and smaller ones than an input that fails. Trying never proves anything.

use fastrand::Rng;
use guard_smt::{IBig, Value};

use super::sample::Sample;
use super::texts::Texts;
use crate::library::decimal;
use crate::program::{Kind, Protocol, Standard, Type};
use crate::syntax::Name;

const FLOATS: [f64; 20] = {
    let (max, inf) = (f64::MAX, f64::INFINITY);
    [
        0.0,
        1.0,
        -1.0,
        0.5,
        0.1,
        0.2,
        0.3,
        1.5,
        2.5,
        3.0,
        100.0,
        -0.0,
        1e16,
        1e200,
        5e-324,
        max,
        -max,
        inf,
        -inf,
        f64::NAN,
    ]
};
const TEXTS: [&str; 24] = [
    "a", "b", "a", "b", " ", "A", "0", "1", "-", ".", ",", "/", "_", "(", ")", "z", "Z", "9", "\n", "ß", "²", "İ", "٣",
    "é",
];

/// A deterministic source of inputs, which favours the constants in a program.
pub struct Inputs {
    random: Rng,
    numbers: Vec<IBig>,
    floats: Vec<f64>,
    texts: Vec<String>,
    formats: Texts,
    is_real: bool,
    /// Whether each outermost sequence is to be longer than Python's stack is deep.
    is_long: bool,
    /// The number of inputs so far. Later ones are larger and stranger.
    count: usize,
    /// The scalars of the input under way, which the next may repeat.
    recent: Vec<Sample>,
    /// Its objects that may be in several places, each with the number of its type. Their positions are their numbers.
    shared: Vec<(usize, Sample)>,
}

impl Inputs {
    pub fn new<'t>(sources: impl Iterator<Item = &'t str>, is_real: bool) -> Self {
        let (numbers, floats, texts, formats, recent, shared) = Default::default();
        let mut inputs = Self {
            random: Rng::with_seed(1),
            numbers,
            floats,
            texts,
            formats,
            is_real,
            is_long: false,
            count: 0,
            recent,
            shared,
        };
        for line in sources.flat_map(str::lines).take(400) {
            for word in line
                .split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '.' | '_'))
                .filter(|word| word.len() < 40 && word.starts_with(|c: char| c.is_ascii_digit()))
            {
                let word = word.replace('_', "");
                inputs.numbers.extend(IBig::from_str_with_radix_prefix(&word).ok().map(|number| number.0));
                inputs.floats.extend(word.parse::<f64>());
            }
            inputs.formats.read(line);
            inputs.texts.extend(
                line.split(['"', '\''])
                    .skip(1)
                    .step_by(2)
                    .filter(|text| (1..32).contains(&text.len()))
                    .map(|text| text.replace("\\n", "\n")),
            );
        }
        inputs
    }

    pub fn long(is_real: bool) -> Self {
        Self { is_long: true, ..Self::new(std::iter::empty(), is_real) }
    }

    /// Just past Python's limit on recursion, or far enough for a recursion that takes two items at a time.
    fn long_length(&self) -> usize {
        if self.count <= 4 { 1_100 } else { 2_200 }
    }

    pub fn next(&mut self, types: &[Type]) -> Option<Vec<Sample>> {
        self.count += 1;
        self.recent.clear();
        self.shared.clear();
        let mut inputs: Vec<Sample> = types.iter().map(|of| self.sample(of, 0)).collect::<Option<_>>()?;
        Sample::tidy(&mut inputs);
        Some(inputs)
    }

    /// An object of the type numbered `pool`: the last one, if there is one and it `is_reused`, or else a new one.
    fn shared(&mut self, pool: usize, of: &Type, is_reused: bool, depth: usize) -> Option<Sample> {
        let known = self.shared.iter().rposition(|known| is_reused && known.0 == pool);
        if known.is_none() {
            let object = self.sample(of, depth)?;
            self.shared.push((pool, object));
        }
        let number = known.unwrap_or(self.shared.len() - 1);
        Some(Sample::Shared { number, is_first: true, object: self.shared[number].1.clone().into() })
    }

    fn chance(&mut self, one_in: u32) -> bool {
        self.random.u32(..one_in) == 0
    }

    fn integer(&mut self) -> IBig {
        let landmark = self.random.choice(&self.numbers).cloned().unwrap_or_default();
        let value = match self.random.u8(..if self.count < 8 { 8 } else { 20 }) {
            0..8 => return self.random.i8(if self.count.is_multiple_of(3) { -3..4 } else { 0..5 }).into(),
            8..12 => landmark + self.random.i8(-1..2),
            12..15 => self.random.u64(..=u64::try_from(landmark).unwrap_or(1 << 62)).into(),
            15..19 => self.random.u8(..if self.count < 100 { 13 } else { 130 }).into(),
            _ if self.count < 40 || self.chance(2) => self.random.u16(..2_000).into(),
            _ if self.chance(2) => (self.random.u64(..) >> self.random.u8(..40)).into(),
            _ => (IBig::ONE << self.random.choice([31, 53, 63, 64, 1100]).unwrap_or_default()) + self.random.u8(..2),
        };
        if self.chance(8) { -value } else { value }
    }

    fn text(&mut self) -> String {
        // A generator of its own leaves the other inputs as they are for a program that suggests no format.
        let mut random = Rng::with_seed((self.count * 8 + self.recent.len()) as u64 ^ self.random.get_seed());
        if let Some(text) = self.formats.next(&mut random, &self.texts).filter(|_| random.bool()) {
            return text;
        }
        let mut text = String::new();
        let known = if self.count < 20 {
            9
        } else if self.count.is_multiple_of(4) {
            TEXTS.len()
        } else {
            19
        };
        for _ in 0..self.random.usize(..3 + (self.count / 16).min(4)) {
            let own = self.random.choice(&self.texts).cloned().filter(|_| self.chance(2));
            let mut piece = own.unwrap_or_else(|| TEXTS[self.random.usize(..known)].to_owned());
            if self.chance(6) {
                piece = self.random.choice(piece.chars().collect::<Vec<_>>()).into_iter().collect();
            }
            let at =
                if self.chance(3) { text.floor_char_boundary(self.random.usize(..=text.len())) } else { text.len() };
            text.insert_str(at, &piece);
        }
        text
    }

    fn items(&mut self, of: &Type, depth: usize) -> Option<Vec<Sample>> {
        if self.is_long && depth == 0 {
            let item = self.sample(of, 1)?;
            let is_rising = *of == Type::Int && self.count.is_multiple_of(2);
            return Some(
                (0..self.long_length()).map(|at| if is_rising { Sample::int(at) } else { item.clone() }).collect(),
            );
        }
        if self.count % 128 == 127 && depth == 0 && !of.is_mutable() {
            return Some(vec![self.sample(of, 1)?; self.random.choice([33, 101, 257, 1_100]).unwrap_or_default()]);
        }
        let count = self.random.usize(..3 + (self.count / 8).min(4) / (depth + 1));
        let mut items: Vec<Sample> = (0..count).filter_map(|_| self.sample(of, depth + 1)).collect();
        if self.chance(3) {
            items.sort_by_key(
                |item| if let Sample::Scalar(Value::Int(value)) = item { Some(value.clone()) } else { None },
            );
        }
        Some(items)
    }

    fn sample(&mut self, of: &Type, depth: usize) -> Option<Sample> {
        let is_scalar = matches!(of, Type::Int | Type::Float | Type::Str);
        if is_scalar
            && self.chance(5)
            && let Some(again) = self.random.choice(&self.recent).filter(|again| again.fits(of))
        {
            return Some(self.formats.recased(again));
        }
        let fields = |this: &mut Self, fields: &[(Name, Type)]| {
            fields.iter().map(|(name, of)| Some((name.clone(), this.sample(of, depth)?))).collect::<Option<Vec<_>>>()
        };
        let sample = match of {
            Type::None => Sample::None,
            Type::Unbound => Sample::Omitted,
            Type::Callable(result) => Sample::Function(Box::new(match self.sample(result, depth)? {
                Sample::Scalar(Value::Float(_)) => Sample::Scalar(Value::float(self.random.u8(..3).into())),
                literal @ (Sample::None | Sample::Scalar(Value::Bool(_) | Value::Str(_))) => literal,
                Sample::Scalar(Value::Int(value)) if **result != Type::Any => Sample::int(value % 1_000),
                _ => return None,
            })),
            Type::Shared(number, of) => self.shared(*number, of, true, depth)?,
            Type::Pooled(number, of) => {
                let is_reused = self.random.bool();
                self.shared(*number, of, is_reused, depth)?
            }
            Type::Abstract(protocol, read_as) => match (self.sample(read_as, depth)?, protocol) {
                (Sample::Sequence(_, items), Protocol::Iterator) => Sample::Iterator(items),
                (Sample::Sequence(_, items), Protocol::Sequence | Protocol::Collection | Protocol::Iterable)
                    if self.chance(3) =>
                {
                    Sample::Tuple(items)
                }
                (sample, _) => sample,
            },
            Type::Sequence(Kind::Deque, item) if self.chance(4) => {
                let items = self.items(item, depth)?;
                let maxlen = items.len() + self.random.usize(..2);
                Sample::Bounded(items, maxlen.into())
            }
            Type::Literal(value) => Sample::Scalar(value.clone()),
            Type::Bool => Sample::Scalar(Value::Bool(self.random.bool())),
            Type::Int if self.is_long && depth == 0 && self.count == 2 => Sample::int(-1),
            Type::Int if self.is_long && depth == 0 && self.chance(2) => Sample::int(self.long_length()),
            Type::Str if self.is_long && depth == 0 => Sample::Scalar(Value::text(&"a".repeat(self.long_length()))),
            Type::Int | Type::Any => Sample::int(self.integer()),
            Type::Str if self.formats.encodes && self.count > 16 && self.chance(8) => {
                Sample::Scalar(Value::Str([0xd800].into()))
            }
            Type::Str => Sample::Scalar(Value::text(&self.text())),
            Type::Float => {
                let landmark = self.random.choice(&self.floats).copied().unwrap_or(1.0);
                let value = match self.random.u8(..6) {
                    _ if self.count == 2 && self.recent.is_empty() => f64::NAN,
                    0 => landmark,
                    1 => landmark * self.random.f64(),
                    2 => f64::from(self.random.i16(-100..1_000)) / 100.0,
                    _ => FLOATS[self.random.usize(..if self.count.is_multiple_of(2) { 11 } else { FLOATS.len() })],
                };
                Sample::Scalar(if self.is_real {
                    Value::real(decimal(value).unwrap_or_default())
                } else {
                    Value::float(value)
                })
            }
            Type::Standard(class) => super::made::guess(*class, &mut self.random, self.count < 24, &self.texts)?,
            Type::Enum(class) => Sample::Member(class.clone(), self.random.usize(..class.members.len().max(1))),
            Type::Union(all) => {
                let first = self.random.usize(..all.len().max(1));
                all.iter().cycle().skip(first).take(all.len()).find_map(|of| self.sample(of, depth))?
            }
            Type::Tuple(parts, class) => {
                Sample::tuple(parts.iter().map(|of| self.sample(of, depth)).collect::<Option<_>>()?, class.as_ref())
            }
            Type::Tuples(item) => Sample::Tuple(self.items(item, depth)?),
            Type::Sequence(kind, item) => Sample::Sequence(*kind, self.items(item, depth)?),
            Type::Map(kind, key, value) => Sample::map(
                *kind,
                self.items(key, depth + 1)?.into_iter().filter_map(|key| Some((key, self.sample(value, depth + 1)?))),
            ),
            Type::Keyed(own) => Sample::Map(
                Kind::Dict,
                fields(self, own)?
                    .into_iter()
                    .filter(|entry| entry.1 != Sample::Omitted)
                    .map(|(name, value)| (Sample::Scalar(Value::text(&name)), value))
                    .collect(),
            ),
            Type::Object(class, own) => {
                let given: Vec<_> = own.iter().filter(|field| class.keyword(&field.0).is_some()).cloned().collect();
                Sample::Object(class.clone(), fields(self, &given)?)
            }
            _ => return None,
        };
        self.recent.extend(is_scalar.then(|| sample.clone()));
        Some(sample)
    }
}

/// Lists that are shorter than `items`, or have one simpler item.
fn fewer<T: Clone>(items: &[T], can_drop: bool, simpler: impl Fn(&T) -> Vec<T>) -> Vec<Vec<T>> {
    let mut all = Vec::new();
    if can_drop && items.len() > 3 {
        all.extend([items[..items.len() / 2].to_vec(), items[items.len() / 2..].to_vec()]);
    }
    if items.len() <= 32 {
        all.extend((0..items.len()).filter(|_| can_drop).map(|at| [&items[..at], &items[at + 1..]].concat()));
        for (at, item) in items.iter().enumerate() {
            all.extend(simpler(item).into_iter().map(|item| [&items[..at], &[item], &items[at + 1..]].concat()));
        }
    }
    all
}

/// Inputs that are like `inputs`, but simpler in one place.
pub fn simpler(inputs: &[Sample]) -> Vec<Vec<Sample>> {
    let mut all = fewer(inputs, false, simpler_than);
    all.iter_mut().for_each(|inputs| Sample::tidy(inputs));
    all
}

fn simpler_than(sample: &Sample) -> Vec<Sample> {
    let mut all: Vec<Sample> = match sample {
        Sample::Scalar(Value::Int(value)) if !(IBig::from(-9)..=9.into()).contains(value) => {
            [IBig::ZERO, value.signum(), value / 16, value / 2].map(Sample::int).into()
        }
        Sample::Scalar(Value::Float(bits)) if f64::from_bits(*bits).is_finite() && sample.to_string().len() > 6 => {
            let rounded = |digits: usize| format!("{:.digits$e}", f64::from_bits(*bits)).parse().unwrap_or_default();
            [0.0, 1.0, rounded(0), rounded(1), rounded(3)].map(|value| Sample::Scalar(Value::float(value))).into()
        }
        Sample::Scalar(Value::Str(codes)) => {
            let plainer = |&code: &u32| if (32..127).contains(&code) { Vec::new() } else { vec!['a'.into()] };
            fewer(codes, true, plainer).into_iter().map(|codes| Sample::Scalar(Value::Str(codes.into()))).collect()
        }
        Sample::Iterator(items) => fewer(items, true, simpler_than).into_iter().map(Sample::Iterator).collect(),
        Sample::Made(Standard::Bytes, args) => {
            fewer(args, false, simpler_than).into_iter().map(|args| Sample::Made(Standard::Bytes, args)).collect()
        }
        Sample::Bounded(items, _) => vec![Sample::Sequence(Kind::Deque, items.clone())],
        // The first place alone says what the object is.
        Sample::Shared { number, is_first: true, object } => {
            let shared = |object: Sample| Sample::Shared { number: *number, is_first: true, object: object.into() };
            simpler_than(object).into_iter().map(shared).collect()
        }
        Sample::Tuple(items) => fewer(items, true, simpler_than).into_iter().map(Sample::Tuple).collect(),
        Sample::Sequence(kind, items) => {
            fewer(items, true, simpler_than).into_iter().map(|items| Sample::Sequence(*kind, items)).collect()
        }
        Sample::Map(kind, entries) => {
            let entry = |(key, value): &(Sample, Sample)| {
                simpler_than(value).into_iter().map(|value| (key.clone(), value)).collect()
            };
            fewer(entries, true, entry).into_iter().map(|entries| Sample::Map(*kind, entries)).collect()
        }
        Sample::Object(class, fields) => {
            let field = |(name, value): &(Name, Sample)| {
                simpler_than(value).into_iter().map(|value| (name.clone(), value)).collect()
            };
            fewer(fields, false, field).into_iter().map(|fields| Sample::Object(class.clone(), fields)).collect()
        }
        _ => Vec::new(),
    };
    all.retain(|other| other != sample);
    all
}
