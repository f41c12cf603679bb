//! The image of a text, as a function and as a process.

use guard_core::{Error, Reason};

use crate::elf::{self, Launch, PAGE};
use crate::{Gaps, Image, Isa, Placement, Unresolved};

/// Where a linker starts a program.
const ENTRY: &str = "_start";

/// The image of a text that an assembler has made `object` of. A run may end by falling off its code.
///
/// # Errors
/// If that is not an object file with code.
pub fn from_object<I: Isa>(object: &[u8], placement: Placement) -> Result<Image, Error> {
    let (_, image) = elf::load::<I>(object, None, false, placement)?;
    Ok(Image { end: Some(image.code_sections.last().map_or(image.start, |section| section.end)), ..image })
}

/// `image` as if it were linked by itself, with no C library.
pub(crate) fn as_executable(mut image: Image) -> Image {
    let refuse = |why: &str| Some(Reason::unsupported(why).hint("Link it with `-static -no-pie`, and check that."));
    match image.symbol(ENTRY) {
        _ if image.refusal.is_some() => {}
        Err(_) => image.refusal = refuse("as a process, the text needs a label `_start`"),
        Ok(_) if image.gaps != Gaps::default() || !image.unresolved.is_empty() => {
            image.refusal = refuse("as a process, the text must define each symbol that it uses");
        }
        Ok(start) => image.start = start,
    }
    for end in image.segments.iter().map(|segment| segment.range.end).filter(|end| end % PAGE != 0) {
        image.gaps.add(end, PAGE - end % PAGE, Unresolved::Linker);
    }
    // Nothing says that the stack is not code, so a jump out of the text is no sure crash.
    let launch = Launch { heap: Image::DATA + Image::LARGEST, has_executable_stack: true, ..Launch::default() };
    Image { launch: Some(launch), end: None, ..image }
}
