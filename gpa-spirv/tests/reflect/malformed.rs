//! Code that is not SPIR-V.

use gpa_spirv::{Error, reflect};
use spirv::{MAGIC_NUMBER, Op};

use crate::compiled::{EVERY_KIND, compile};

#[test]
fn each_fault_has_its_error() {
    let module = |bound, words: &[u32]| reflect(&[&[MAGIC_NUMBER, 0, 0, bound, 0], words].concat());
    let sampler = |words: u32| words << 16 | Op::TypeSampler as u32;
    assert_eq!(reflect(&[MAGIC_NUMBER]), Err(Error::Header));
    assert_eq!(reflect(&[MAGIC_NUMBER.swap_bytes(), 0, 0, 1, 0]), Err(Error::Header));
    assert_eq!(module(u32::MAX, &[]), Err(Error::Bound(u32::MAX)));
    for words in [0, 1, 3] {
        assert_eq!(module(9, &[sampler(words), 1]), Err(Error::Instruction(5)));
    }
    for id in [0, 9] {
        assert_eq!(module(9, &[sampler(2), id]), Err(Error::Id(id)));
    }
}

#[test]
fn mutated_code_gives_an_error_or_sorted_bindings() {
    let (original, mut state, mut errors) =
        (compile(EVERY_KIND, (1, 3)), 0x2545_f491_4f6c_dd1d_u64, 0);
    let mut random = |below: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 32) as usize % below
    };
    for _ in 0..5000 {
        let mut code = original.clone();
        for _ in 0..=random(4) {
            let at = random(code.len());
            match random(5) {
                0 => code[at] ^= 1 << random(32),
                1 => code[at] = code[at] & !0xffff | random(410) as u32,
                2 => code[at] = original[random(original.len())],
                3 => code[at] = [0, u32::MAX][random(2)],
                _ => code.truncate(at + 1),
            }
        }
        match reflect(&code) {
            Ok(found) => assert!(found.written_bindings.is_sorted_by(|a, b| a < b)),
            Err(_) => errors += 1,
        }
    }
    assert!((500..4500).contains(&errors), "{errors} errors: one outcome is hardly tested");
}
