//! What a row says of its pipeline's shaders, and of what the driver compiled them to.

use std::sync::Arc;

use ash::{
    khr,
    vk::{self, PipelineExecutableStatisticFormatKHR as Format},
};
use gpa_report::stage_word;

use super::Functions;
use crate::{
    measure::Attributes,
    replay::{
        Gpu,
        variant::{Bound, Differences, Variant},
    },
    state::recipe::{Recipe, stages_in},
};

/// NVIDIA's counts the bytes of all local memory, and its upper half is not to be trusted.
const LOCAL_MEMORY: &str = "Local Memory Size";

/// Each attribute, with what NVIDIA's driver, RADV, ANV and Turnip call its statistic.
const STATISTICS: [(&str, &[&str]); 3] = [
    ("registers", &["Register Count", "VGPRs", "GRF registers", "Registers used"]),
    ("spills", &[LOCAL_MEMORY, "Spilled VGPRs", "Spill Count", "Spills"]),
    ("code_size", &["Binary Size", "Code size"]),
];

pub(super) unsafe fn of(
    gpu: &Gpu,
    functions: &Functions,
    original: &Bound,
    recipes: &[Arc<Recipe>],
) -> Attributes {
    let mut stages: Vec<_> = recipes.iter().flat_map(|recipe| recipe.all_stages()).collect();
    stages.sort_by_key(|one| (one.entry.stage, one.code.hash));
    stages.dedup_by_key(|one| (one.entry.stage, one.code.hash));
    let shaders =
        stages.iter().map(|one| format!("{}={:016x}", stage_word(one.entry.stage), one.code.hash));
    let sizes = stages
        .iter()
        .filter_map(|one| gpa_spirv::describe(&one.code.words, &one.entry).ok()?.workgroup_size);
    let sizes = sizes.map(|[x, y, z]| format!("{x}x{y}x{z}"));
    let mut all = vec![
        ("shaders", Vec::from_iter(shaders).join(" ")),
        ("workgroup_size", Vec::from_iter(sizes).join(" ")),
    ];

    // The program's own pipeline has no statistics, unless it asked for them.
    let differences = Differences {
        added_flags: vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR,
        ..Differences::of_code(&|stage| Some(stage.code.words.clone()))
    };
    if let (Some(statistics), Bound::Pipeline(..)) = (&functions.statistics, original)
        && let Ok(variant) = Variant::new((gpu, functions), (original, recipes), &differences)
    {
        if let Bound::Pipeline(_, pipeline) = variant.bound {
            all.extend(compiled(statistics, pipeline));
        }
        variant.destroy(gpu, functions);
    }
    all
}

/// For each statistic, a value for each executable that has it, as in `vertex=24 fragment=40`.
unsafe fn compiled(
    functions: &khr::pipeline_executable_properties::Device,
    pipeline: vk::Pipeline,
) -> Attributes {
    let executables = functions
        .get_pipeline_executable_properties(&vk::PipelineInfoKHR::default().pipeline(pipeline));
    let mut values = STATISTICS.map(|_| Vec::new());
    for (index, executable) in (0..).zip(executables.unwrap_or_default()) {
        let info =
            vk::PipelineExecutableInfoKHR::default().pipeline(pipeline).executable_index(index);
        let own = functions.get_pipeline_executable_statistics(&info).unwrap_or_default();
        let stages = Vec::from_iter(stages_in(executable.stages).map(stage_word)).join("+");
        for ((_, names), values) in
            STATISTICS.iter().zip(&mut values).filter(|_| !stages.is_empty())
        {
            let value = own
                .iter()
                .filter(|one| matches!(one.format, Format::UINT64 | Format::INT64))
                .find_map(|one| {
                    let name = one.name_as_c_str().ok()?.to_str().ok()?;
                    let value = if name == LOCAL_MEMORY {
                        one.value.u64 & 0xFFFF_FFFF
                    } else {
                        one.value.u64
                    };
                    names.iter().any(|known| known.eq_ignore_ascii_case(name)).then_some(value)
                });
            values.extend(value.map(|value| format!("{stages}={value}")));
        }
    }
    STATISTICS.iter().zip(values).map(|((key, _), values)| (*key, values.join(" "))).collect()
}
