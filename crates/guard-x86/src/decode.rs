//! Decoding, of only those encodings that mean the same on every x86-64 processor.

use iced_x86::{Code, Decoder, DecoderOptions, FlowControl, Instruction};

pub(crate) fn decode(bytes: &[u8], address: u64) -> Option<Instruction> {
    let decode_as = |options| Decoder::try_with_ip(64, bytes, address, options).ok().map(|mut one| one.decode());
    let instruction = decode_as(DecoderOptions::NONE).filter(|instruction| !instruction.is_invalid())?;
    let is_portable = match instruction.flow_control() {
        // Intel reads two bytes of this operand, and AMD four.
        FlowControl::Next => instruction.code() != Code::Movsxd_r16_rm16,
        // Only its length is in dispute.
        FlowControl::Exception => true,
        // With 0x66, AMD cuts a branch's operand to 16 bits, and Intel does not.
        _ => decode_as(DecoderOptions::AMD).is_some_and(|on_amd| on_amd.code() == instruction.code()),
    };
    (is_portable && has_defined_prefixes(&instruction)).then_some(instruction)
}

/// 0xf2 and 0xf3 are reserved except where a manual gives them a meaning.
fn has_defined_prefixes(instruction: &Instruction) -> bool {
    let is_transfer = !matches!(instruction.flow_control(), FlowControl::Next);
    let is_elision_hint = instruction.has_xacquire_prefix() || instruction.has_xrelease_prefix();
    if instruction.is_string_instruction() || is_elision_hint {
        true
    } else if instruction.has_rep_prefix() {
        instruction.code() == Code::Retnq
    } else {
        // `bnd`.
        !instruction.has_repne_prefix() || is_transfer
    }
}
