//! Every vector instruction against the CPU, both symbolically and in a replay.

use std::fmt::Write;

use fastrand::Rng;
use guard_core::{Context, Spec, Verdict, Verifier};
use guard_x86::{Code, Hex, MachineCounterexample, X86Spec};

use crate::{generate, tools};

const DATA: usize = 0x2000_0000;
/// A case's record has 8 words each of memory and of three vector registers, then `k1`, `k2`, `rax`, `rcx`, `rdx` and
/// the flags, and then the length and bytes of its code.
const WORDS: usize = 38;
const RECORD: usize = 384;

const BINARY: &str = "paddb paddw paddd paddq psubb psubw psubd psubq paddsb paddsw paddusb paddusw psubsb psubsw psubusb \
    psubusw pmullw pmulld pmulhw pmulhuw pmulhrsw pmuldq pmuludq pavgb pavgw pminsb pminsw pminsd pminub pminuw pminud \
    pmaxsb pmaxsw pmaxsd pmaxub pmaxuw pmaxud andps andpd andnps andnpd orps orpd xorps xorpd addps addpd subps subpd \
    mulps mulpd divps divpd minps minpd maxps maxpd";
const MIXING: &str = "pmaddwd pmaddubsw psadbw packsswb packssdw packuswb packusdw punpcklbw punpcklwd punpckldq \
    punpcklqdq punpckhbw punpckhwd punpckhdq punpckhqdq unpcklps unpcklpd unpckhps unpckhpd pshufb";
const OLDER: &str = "pand pandn por pxor psignb psignw psignd phaddw phaddd phaddsw phsubw phsubd phsubsw pcmpeqb pcmpeqw \
    pcmpeqd pcmpeqq pcmpgtb pcmpgtw pcmpgtd pcmpgtq addsubps addsubpd haddps haddpd hsubps hsubpd";
const SHIFTS: &str = "psllw pslld psllq psrlw psrld psrlq psraw psrad";

/// Forms, mnemonics and operands. The forms are `s` for SSE, `x` and `y` for AVX, and `X`, `Y` and `Z` for AVX-512.
/// `V` is a register of the form's length, `H` one of half that and `X` one of 128 bits. `E`, `G` and `F` are those
/// or memory. `S` is a first source, which SSE lacks, `K` a mask or none, `I` any byte and `B` a small one.
#[rustfmt::skip]
const FORMS: &[(&str, &str, &str)] = &[
    ("sxyYZ", BINARY, "VK, SE"),
    ("sxyZ", MIXING, "V, SE"),
    ("sxy", OLDER, "V, SE"),
    ("syZ", SHIFTS, "V, SF"),
    ("syZ", SHIFTS, "V, SB"),
    ("syZ", "pslldq psrldq", "V, SB"),
    ("syZ", "palignr", "V, SE, B"),
    ("sxyZ", "shufps shufpd", "V, SE, I"),
    ("sxy", "pblendw blendps blendpd cmpps cmppd", "V, SE, I"),
    ("sx", "pclmulqdq", "V, SE, I"),
    ("sxyZ", "pshufd pshuflw pshufhw", "V, E, I"),
    ("sxy", "roundps roundpd", "V, E, B"),
    ("sxyXZ", "pabsb pabsw pabsd movups movupd", "VK, E"),
    ("sxyZ", "movaps movapd movddup movsldup movshdup sqrtps sqrtpd cvtdq2ps cvtps2dq cvttps2dq", "V, E"),
    ("sy", "movdqa movdqu ptest", "V, E"),
    ("sy", "movdqa movdqu movaps movups movntdq movntps movntpd", "[rsi], V"),
    ("sy", "lddqu movntdqa", "V, [rsi]"),
    ("syZ", "pmovsxbw pmovsxwd pmovsxdq pmovzxbw pmovzxwd pmovzxdq cvtps2pd cvtdq2pd", "V, G"),
    ("syZ", "pmovsxbd pmovsxbq pmovsxwq pmovzxbd pmovzxbq pmovzxwq", "V, F"),
    ("syZ", "cvtpd2ps cvtpd2dq cvttpd2dq", "H, V"),
    ("sxy", "pmovmskb movmskps movmskpd", "eax, V"),
    ("s", "pblendvb blendvps blendvpd", "V, E, xmm0"),
    ("xy", "pblendvb blendvps blendvpd", "V, V, E, V"),
    ("sx", "phminposuw comiss comisd ucomiss ucomisd movq", "X, F"),
    ("sx", "pcmpistri pcmpistrm pcmpistri pcmpistrm", "X, F, I"),
    ("sx", "pcmpestri pcmpestrm", "X, F, I; sar eax, 27; sar edx, 27; @ X, F, I"),
    ("sxX", "addss addsd subss subsd mulss mulsd divss divsd minss minsd maxss maxsd sqrtss sqrtsd cvtss2sd cvtsd2ss", "X, SF"),
    ("sx", "cmpss cmpsd insertps roundss roundsd", "X, SF, I"),
    ("sx", "cvtsi2ss cvtsi2sd", "X, Srax; @ X, Secx; @ X, Sdword ptr [rsi]"),
    ("sx", "cvtss2si cvtsd2si cvttss2si cvttsd2si", "rax, F; @ ecx, F"),
    ("sx", "movss movsd movhlps movlhps", "X, SX"),
    ("sx", "movss movsd movd movq", "X, [rsi]; @ [rsi + 9], X"),
    ("sx", "movlps movlpd movhps movhpd", "X, S[rsi]; @ [rsi + 9], X"),
    ("sxX", "movd", "X, eax; @ ecx, X"),
    ("sx", "pinsrb pinsrw pinsrd", "X, Seax, I; @ X, S[rsi], I"),
    ("sx", "pinsrq", "X, Srax, I"),
    ("sx", "pextrb pextrw pextrd extractps", "eax, X, I; @ [rsi], X, I"),
    ("sx", "pextrq", "rax, X, I"),
    ("xyZ", "psllvd psllvq psrlvd psrlvq psravd fmadd132ps fmadd213pd fmadd231ps fmsub132pd fmsub231ps fnmadd213ps \
        fnmadd231pd fnmsub132ps fnmsub213pd fmaddsub213ps fmsubadd231pd", "VK, V, E"),
    ("x", "fmadd132ss fmadd213sd fmadd231sd fmsub213ss fnmadd132sd fnmsub231ss", "X, X, F"),
    ("xyZ", "pbroadcastb pbroadcastw pbroadcastd pbroadcastq broadcastss", "V, F"),
    ("y", "broadcastsd broadcasti128 broadcastf128", "V, [rsi]"),
    ("xyZ", "permilps permilpd", "V, E, I"),
    ("yZ", "permq permpd", "V, E, I"),
    ("yZ", "permd permps", "V, V, E"),
    ("y", "perm2i128 perm2f128 pblendd", "V, V, E, I"),
    ("y", "inserti128 insertf128", "V, V, F, I"),
    ("y", "extracti128 extractf128", "F, V, I"),
    ("xy", "pmaskmovd pmaskmovq maskmovps maskmovpd", "V, V, [rsi]; @ [rsi], V, V"),
    ("sxy", "mpsadbw", "V, SE, I"),
    ("xy", "testps testpd", "V, E"),
    ("xyZ", "permilps permilpd", "V, V, E"),
    ("y", "psrld", "ymm1, ymm1, 29; vpgatherdd ymm0, [rsi + 4 * ymm1 + 4], ymm2"),
    ("y", "psrad", "ymm1, ymm1, 30; vpgatherdq ymm0, [rsi + 8 * xmm1 + 16], ymm2"),
    ("y", "psrlq", "ymm1, ymm1, 61; vgatherqps xmm0, [rsi + ymm1], xmm2"),
    ("y", "psrlq", "ymm1, ymm1, 61; vpgatherqd xmm0, [rsi + 2 * xmm1], xmm2"),
    ("y", "psrlq", "ymm1, ymm1, 61; vgatherqpd ymm0, [rsi + 8 * ymm1], ymm2"),
    ("XZ", "prolvd prolvq prorvd prorvq pblendmb pblendmd pblendmq blendmps", "VK, V, E"),
    ("XZ", "prold prolq prord prorq pslld psraw psrlq", "VK, V, B"),
    ("XZ", "plzcntd plzcntq", "VK, E"),
    ("XYZ", "permi2w permi2d permi2pd permt2w permt2q permt2ps pshufb", "VK, V, V"),
    ("YZ", "shufi32x4 shuff32x4 shufi64x2 shuff64x2", "V, V, E, I"),
    ("XYZ", "pmovwb pmovdw pmovqd", "G, V"),
    ("XYZ", "pmovdb pmovqb pmovqw", "F, V"),
    ("y", "zeroupper zeroall", ""),
    ("XYZ", "pandd pandq pandnd pandnq pord porq pxord pxorq pmullq pminsq pminuq pmaxsq pmaxuq psllvw psrlvw psravw psravq", "VK, V, E"),
    ("YZ", "paddd pxorq mulps", "V, V, [rsi]N"),
    ("XYZ", "movdqu8 movdqu16 movdqu32 movdqu64 pabsq", "VK, E"),
    ("XYZ", "movdqu8 movdqu16 movdqu32 movdqu64", "[rsi]{k1}, V"),
    ("YZ", "movdqa32 movdqa64", "VK, V; @ V, [rsi]; @ [rsi], V"),
    ("XYZ", "pcmpeqb pcmpeqw pcmpeqd pcmpeqq pcmpgtb pcmpgtq ptestmb ptestmw ptestmd ptestmq ptestnmb ptestnmd", "k1{k2}, V, E; @ k2, V, V"),
    ("XYZ", "pcmpb pcmpw pcmpd pcmpq pcmpub pcmpuw pcmpud pcmpuq cmpps cmppd", "k1{k2}, V, E, I; @ k2, V, V, I"),
    ("X", "cmpss cmpsd", "k1, V, E, I"),
    ("XYZ", "pternlogd pternlogq", "VK, V, E, I"),
    ("YZ", "alignd alignq", "V, V, E, I; @ VK, V, V, I"),
    ("YZ", "permw permq permpd", "V, V, E; @ VK, V, V"),
    ("YZ", "psraq", "V, V, B"),
    ("YZ", "pbroadcastb pbroadcastw pbroadcastd", "VK, eax"),
    ("Z", "broadcasti32x4 broadcastf32x4 broadcasti64x4 broadcastf64x4", "V, [rsi]"),
    ("YZ", "inserti32x4 insertf32x4 inserti64x2 insertf64x2", "V, V, F, I"),
    ("YZ", "extracti32x4 extractf32x4 extracti64x2 extractf64x2", "F, V, I"),
    ("Z", "inserti32x8 insertf32x8 inserti64x4 insertf64x4", "V, V, G, I"),
    ("Z", "extracti32x8 extractf32x8 extracti64x4 extractf64x4", "G, V, I"),
    ("YZ", "pmovb2m pmovw2m pmovd2m pmovq2m", "k1, V"),
    ("YZ", "pmovm2b pmovm2w pmovm2d pmovm2q", "V, k1"),
    ("Z", "kaddb kaddd kandw kandq kandnd korb kord korq kxorw kxnord kxnorq kunpckbw kunpckwd kunpckdq", "k1, k2, k1"),
    ("Z", "knotb knotq kmovb kmovw kmovd kmovq ktestb ktestd ktestq kortestw kortestd kortestq", "k1, k2"),
    ("Z", "kshiftlb kshiftld kshiftrw kshiftrq", "k1, k2, B"),
    ("Z", "kmovb kmovw kmovd", "eax, k1; @ k1, ecx; @ [rsi], k2; @ k2, [rsi + 8]"),
    ("Z", "kmovq", "rax, k1; @ k1, rcx"),
];

/// The CPU that some forms need, and its longest registers.
#[derive(Clone, Copy)]
struct Extension {
    forms: &'static str,
    letter: char,
    parts: usize,
    third: usize,
}

fn operand(random: &mut Rng, letter: char, form: char, mnemonic: &str) -> String {
    let length = "sxXyYZ".find(form).map(|at| [0, 0, 0, 1, 1, 2][at]).unwrap();
    let is_evex = form.is_ascii_uppercase();
    let number = random.choice([0, 1, if is_evex { 17 } else { 2 }]).unwrap();
    let register = |length: usize| format!("{}mm{number}", ["x", "y", "z"][length]);
    match letter {
        'E' | 'F' | 'G' if random.u8(..4) == 0 => "[rsi]".to_owned(),
        'V' | 'E' => register(length),
        'H' | 'G' => register(length.saturating_sub(1)),
        'X' | 'F' => register(0),
        'S' if form == 's' => String::new(),
        'S' => register(length) + ", ",
        'K' if is_evex => random.choice(["", "{k1}", "{k2}{z}"]).unwrap().to_owned(),
        'K' => String::new(),
        'N' => format!("{{1to{}}}", (if mnemonic.ends_with('q') { 2 } else { 4 }) << length),
        'I' => random.u8(..).to_string(),
        'B' => random.choice([0, 1, 2, 3, 7, 8, 12, 15, 17, 31, 33, 70]).unwrap().to_string(),
        '@' => mnemonic.to_owned(),
        other => other.to_string(),
    }
}

fn instructions(random: &mut Rng, extension: Extension, each: usize) -> Vec<String> {
    let mut all = Vec::new();
    for (forms, mnemonics, operands) in FORMS {
        for form in forms.chars().filter(|&form| extension.forms.contains(form)) {
            for mnemonic in mnemonics.split_whitespace() {
                let mnemonic = if form == 's' || mnemonic.starts_with('k') { "" } else { "v" }.to_owned() + mnemonic;
                let mut text =
                    || format!("@ {operands}").chars().map(|one| operand(random, one, form, &mnemonic)).collect();
                all.extend((0..each).map(|_| -> String { text() }));
            }
        }
    }
    all
}

/// Vectors of integers, of text, of floats or of doubles, which often have lanes in common.
fn words(random: &mut Rng, text: &str) -> [u64; WORDS] {
    let is_floating = !text.trim_start_matches('v').starts_with(['p', 'k']) && random.u8(..5) > 0;
    let is_double =
        text.split(' ').next().is_some_and(|name| (name.ends_with('d') && !name.contains("s2")) || name.contains("d2"));
    let is_text = text.contains("str") || random.u8(..5) == 0;
    let mut words = [0; WORDS];
    for at in 0..WORDS {
        words[at] = match at {
            8..32 if random.u8(..5) == 0 => words[at - 8],
            ..32 if is_floating && is_double => guard_testing::float(64, || random.u64(..)),
            ..32 if is_floating => (0..2).fold(0, |above, _| above << 32 | guard_testing::float(32, || random.u64(..))),
            ..32 if is_text => {
                u64::from_le_bytes([(); 8].map(|()| b"\0\x01\x01\x01aaaaaaaaaabbbbbc\x80\xff"[random.usize(..22)]))
            }
            _ => generate::value(random),
        };
    }
    words[WORDS - 1] &= 0x8c5;
    words
}

/// The name and the place in a record of each register.
fn registers(extension: Extension) -> Vec<(String, usize)> {
    let mut all = Vec::new();
    for (slot, number) in [0, 1, extension.third].into_iter().enumerate() {
        for part in 0..extension.parts {
            let ending = ["lo".to_owned(), "hi".to_owned()].get(part).cloned().unwrap_or(part.to_string());
            all.push((format!("{}mm{number}_{ending}", &"xxyyzzzz"[part..=part]), 8 + 8 * slot + part));
        }
    }
    let others = ["k1", "k2", "rax", "rcx", "rdx"].into_iter().map(str::to_owned).zip(32..);
    all.extend(others.skip(if extension.parts == 8 { 0 } else { 2 }));
    all
}

fn program(cases: &[(String, [u64; WORDS])], extension: Extension) -> String {
    let Extension { letter, third, parts, .. } = extension;
    let vectors =
        [0, 1, third].into_iter().zip([8, 16, 24]).map(|(number, at)| ("vmovups", format!("{letter}mm{number}"), at));
    let others = registers(extension).into_iter().filter(|register| register.1 >= 32);
    let moves: Vec<_> =
        vectors.chain(others.map(|(name, at)| (if at < 34 { "kmovq" } else { "mov" }, name, at))).collect();
    let loads: String = moves.iter().map(|(mov, name, at)| format!("{mov} {name}, [rsi + 8 * {at}]; ")).collect();
    let stores: String = moves.iter().map(|(mov, name, at)| format!("{mov} [rsi + 8 * {at}], {name}; ")).collect();
    // This gives the code the registers that it is asked about.
    let marker = if parts == 8 { "{evex} vmovaps zmm3, zmm3" } else { "vmovaps ymm3, ymm3" };
    let (mut code, mut data) =
        (String::from(".intel_syntax noprefix\n.globl _start\n_start:\n"), String::from(".data\n"));
    for (number, (instruction, words)) in cases.iter().enumerate() {
        writeln!(code, "mov esi, {}; {loads} push [rsi + 8 * 37]; popf", DATA + number * RECORD).unwrap();
        writeln!(code, "{instruction}\npushf; pop [rsi + 8 * 37]; {stores}").unwrap();
        let words = words.map(|word| word.to_string()).join(", ");
        writeln!(data, ".quad {words}; .byte 9f - 8f; 8: {instruction}\n{marker}; 9: .org {}", (number + 1) * RECORD)
            .unwrap();
    }
    let size = RECORD * cases.len();
    format!(
        "{code}mov eax, 1; mov edi, 1; mov esi, {DATA}; mov edx, {size}; syscall; mov eax, 60; xor edi, edi; syscall\n{data}"
    )
}

fn hold_against_the_cpu(extension: Extension) {
    let random = &mut Rng::with_seed(3);
    let each = guard_testing::mutants(3);
    let cases: Vec<_> = instructions(&mut Rng::with_seed(4), extension, each)
        .into_iter()
        .map(|text| {
            let words = words(random, &text);
            (text, words)
        })
        .collect();
    let flags = ["-nostdlib", "-static", "-Wl,-Tdata=0x20000000"];
    let Some(built) = tools::build("in.s", &program(&cases, extension), &flags) else { return };
    let output = built.run(b"");
    assert_eq!(output.stdout.len(), RECORD * cases.len(), "{}", output.status);

    let registers = registers(extension);
    let mut failures = Vec::new();
    for (number, ((text, before), record)) in cases.iter().zip(output.stdout.chunks(RECORD)).enumerate() {
        let address = DATA + number * RECORD;
        let code: Code = record[8 * WORDS + 1..][..record[8 * WORDS].into()].to_vec().into();
        let after = std::array::from_fn(|at| u64::from_le_bytes(record[8 * at..][..8].try_into().unwrap()));
        let state = |words: &[u64; WORDS]| {
            let flags = [("cf", 0), ("zf", 6), ("sf", 7), ("of", 11)]
                .map(|(name, bit)| (name.to_owned(), words[37] >> bit & 1));
            let others = [("parity_byte".to_owned(), !words[37] >> 2 & 1), ("rsi".to_owned(), address as u64)];
            let registers = registers.iter().map(|(name, at)| (name.clone(), words[*at]));
            registers
                .chain(flags)
                .chain(others)
                .map(|(name, value)| (name, value.cast_signed().to_string()))
                .collect::<Vec<_>>()
        };
        let describe = |words: &[u64; WORDS]| {
            let memory = (0..8).map(|at| format!("mem64({}) == {}", address + 8 * at, words[at]));
            memory.chain(state(words).into_iter().map(|(name, value)| format!("{name} == {value}"))).collect::<Vec<_>>()
        };
        let input = MachineCounterexample {
            registers: state(before).into_iter().collect(),
            memory: [(format!("{address:#x}"), Hex(before[..8].iter().flat_map(|word| word.to_le_bytes()).collect()))]
                .into(),
            ..Default::default()
        };
        let outcome = describe(&after).join(" and ");
        let denial = X86Spec::new().ensures(format!("not ({outcome})")).compile().unwrap();
        let prove = || {
            let spec = describe(&after).into_iter().fold(X86Spec::new(), X86Spec::ensures);
            // A slow machine must not change a verdict.
            let cx = Context::new(guard_core::Budget::unlimited());
            spec.requires(describe(before).join(" and ")).compile().unwrap().check(&code, &cx).unwrap()
        };
        if !denial.replay(&code, &input, &Context::default()).unwrap() || (number % 41 == 0 && !prove().is_proved()) {
            failures.push(format!("{text}: {before:x?}: {:?}", prove().outcome));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[cfg(target_arch = "x86_64")]
macro_rules! has {
    ($($feature:tt)*) => { $(std::is_x86_feature_detected!($feature))&&* };
}
#[cfg(not(target_arch = "x86_64"))]
macro_rules! has {
    ($($feature:tt)*) => {
        false
    };
}

#[test]
fn sse_and_avx_do_what_they_do_on_the_cpu() {
    if has!("avx2" "fma" "pclmulqdq") {
        hold_against_the_cpu(Extension { forms: "sxy", letter: 'y', parts: 4, third: 2 });
    } else {
        guard_testing::skip_without_hardware("AVX2");
    }
}

#[test]
fn avx_512_does_what_it_does_on_the_cpu() {
    if has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl") {
        hold_against_the_cpu(Extension { forms: "XYZ", letter: 'z', parts: 8, third: 17 });
    } else {
        guard_testing::skip_without_hardware("AVX-512");
    }
}

#[test]
fn only_the_lanes_that_a_mask_selects_are_touched() {
    // mov eax, -1; bzhi eax, eax, edx; kmovd k1, eax; vmovdqu8 [rdi]{k1}, ymm16
    let code = Code::Binary { hex: "b8ffffffff c4e268f5c0 c5fb92c8 62e17f297f07".parse().unwrap() };
    let check = |end: &str| {
        let spec = X86Spec::new().requires("0 <= rdx <= 4 and 4096 <= rdi < 8192").writable("rdi", end);
        spec.compile().unwrap().verify(&code).unwrap()
    };
    assert!(check("rdi + rdx").is_proved());
    assert_eq!(check("rdi + 3").counterexample().unwrap().registers["rdx"], "4");
}

#[test]
fn an_operand_must_be_aligned_only_where_the_encoding_says() {
    // paddd xmm0, [rdi], then vpaddd ymm0, ymm0, [rdi], then vmovdqa ymm0, [rdi]
    for (bytes, offset, faults) in
        [("660ffe07", 8, true), ("c5fdfe07", 8, false), ("c5fd6f07", 16, true), ("c5fd6f07", 32, false)]
    {
        let spec = X86Spec::new().requires(format!("rdi % 64 == {offset}")).ensures("True");
        let report = spec.compile().unwrap().verify(&Code::Binary { hex: bytes.parse().unwrap() }).unwrap();
        assert_eq!((report.counterexample().is_some(), report.is_proved()), (faults, !faults), "{bytes}");
    }
}

#[test]
fn an_instruction_whose_registers_were_not_foreseen_is_unknown() {
    // A jump into the operand of a `movabs`, which hides vpxor ymm0, ymm0, ymm0 and ret.
    let code = Code::Binary { hex: "eb02 48b8 c5fdefc0 c3909090".parse().unwrap() };
    assert!(X86Spec::new().ensures("True").compile().unwrap().verify(&code).unwrap().reason().is_some());
}

#[test]
fn a_load_under_any_mask_needs_just_the_lanes_that_it_selects() {
    // kmovd k1, edx; vmovdqu8 ymm0{k1}{z}, [rdi]
    let code = Code::Binary { hex: "c5fb92ca 62f17fa96f07".parse().unwrap() };
    let check = |limit: u32| {
        let spec = X86Spec::new().requires(format!("0 <= rdx <= {limit} and rdi == 4096")).readable("rdi", "rdi + 20");
        spec.ensures("u(xmm0_lo) % 256 == (mem8(rdi) if rdx % 2 else 0)").compile().unwrap().verify(&code).unwrap()
    };
    assert!(check((1 << 20) - 1).is_proved());
    assert_eq!(check(1 << 20).counterexample().unwrap().registers["rdx"], (1 << 20).to_string());
}
