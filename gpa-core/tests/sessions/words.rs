//! The words that captures, catalogs and reports hold.

use std::fmt::Debug;

use gpa_core::{Accuracy, Clocks, DeviceKind, MissingKind, SampleKind, Source, ValueType};
use gpa_counters::{Combine, words::Words};

/// Checks that each word reads back as its variant, and that the released ones have not changed.
#[track_caller]
fn check<T: Words + PartialEq + Debug>(released: &str) {
    for &variant in T::ALL {
        assert_eq!(T::from_word(variant.word()), Some(variant));
    }
    assert_eq!(T::from_word("no such word"), None);
    let table = T::ALL.iter().map(|variant| format!("{variant:?}={}", variant.word()));
    assert_eq!(table.collect::<Vec<_>>().join(" "), released);
}

#[test]
fn every_word_reads_back_and_keeps_its_meaning() {
    check::<Source>("Timing=timing Software=software Hardware=hardware");
    check::<Accuracy>("Exact=exact DriverDependent=driver-dependent Varies=varies");
    check::<ValueType>("U64=u64 F64=f64");
    check::<Combine>("Sum=sum First=first Last=last Max=max Mean=mean None=none");
    check::<DeviceKind>("Discrete=discrete Integrated=integrated Cpu=cpu Other=other");
    check::<Clocks>("Stable=stable Variable=variable Unknown=unknown");
    check::<SampleKind>(
        "Region=region Draw=draw Dispatch=dispatch Transfer=transfer RenderPass=render-pass",
    );
    check::<MissingKind>(
        "DeviceLacks=device-lacks QueueCannot=queue-cannot TurnedOff=turned-off \
         Unmeasurable=unmeasurable NotRecorded=not-recorded NotReady=not-ready Invalid=invalid \
         CannotCombine=cannot-combine Undefined=undefined DriverError=driver-error",
    );
}
